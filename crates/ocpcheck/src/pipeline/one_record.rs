//! Checks the one record that the framer holds, which may be of any length.
//!
//! Each step that allocates in proportion to the record is charged first, out of the budget's growing part:
//!
//! 1. The scanner, by the record's bytes, and in strict mode by its keys.
//! 2. If the scanner declines: the tape and what rules collect from it, by the record's bytes and tokens.
//! 3. If the rules mention more ids than a batch may: those ids, which the first check has counted without keeping them.

use super::batch::{Record, catch_panic, disagreement};
use super::commit::{Commit, shown_id};
use super::reading::Reading;
use super::scratch::Scratch;
use crate::budget;
use crate::finding::Place;
use crate::halt::Result;
use crate::json::{Extent, Raw};
use crate::reader::{FARTHEST_AHEAD, Items, MEMORY_PER_BYTE};
use crate::rules::List;
use crate::stage::Stage;
use std::cell::LazyCell;

/// A record that has no tape is held in the window, and any of its strings may be unescaped.
const HELD_PER_BYTE: usize = 2;
/// In strict mode the scanner keeps a hash of each key, in a list that doubles.
const SCANNED_PER_KEY: usize = 24;

impl<'s: 'env, 'env> Reading<'_, 's, '_, '_, '_, 'env> {
    pub(super) fn one_record(&mut self, list: List, extent: Extent) -> Result<()> {
        let needs_long_tape =
            !(self.make_room_to_scan(extent)? && self.check(list, extent, self.shared.budget.large_record)?);
        if needs_long_tape {
            self.make_room(extent)?;
            if !self.check(list, extent, usize::MAX)? {
                return Err(disagreement(extent.position.offset));
            }
        }
        let has_many_ids = self.scratch.checked.facts.ids.is_overdrawn();
        if has_many_ids {
            self.check_with_all_ids(list, extent)?;
        }

        let (task, Scratch { tools, checked, unused, .. }) = (self.task(list), &mut *self.scratch);
        let (bytes, position, shared) =
            (self.reader.feed.framer.value().unwrap_or_default(), extent.position, self.shared);
        catch_panic(|| checked.prepare(bytes, task, tools, shared))?;
        let commit = Commit { checked, bytes, position, task, tools, unused, shared };
        Stage::Commit.run(|| commit.run(self.document, self.index))?;
        if needs_long_tape || has_many_ids || shared.rules.strict || extent.length > FARTHEST_AHEAD / 2 {
            self.release(extent);
        }
        Ok(())
    }

    /// Returns whether the record has been kept, and the budget holds what the scanner needs for it.
    fn make_room_to_scan(&mut self, Extent { length, tokens, .. }: Extent) -> Result<bool> {
        let Some(bytes) = self.reader.feed.framer.value() else { return Ok(false) };
        if length <= self.shared.budget.large_record {
            return Ok(true);
        }
        let keys = if self.shared.rules.strict { bytecount::count(&bytes[..length], b':').min(tokens / 2) } else { 0 };
        self.index.make_room(HELD_PER_BYTE * length + SCANNED_PER_KEY * keys)
    }

    /// Checks the record that the framer holds. Returns false if it needs a tape longer than `longest_tape`.
    fn check(&mut self, list: List, extent: Extent, longest_tape: usize) -> Result<bool> {
        let (task, Scratch { tools, checked, .. }) = (self.task(list), &mut *self.scratch);
        let bytes = self.reader.feed.framer.value().unwrap_or_default();
        let items = Items { longest_tape, ..Items::one_record(bytes, extent.length, extent.position.offset) };
        catch_panic(|| Stage::Scanning.run(|| checked.check(items, task, tools, self.shared)))?;
        Ok(!checked.records.ranges.is_empty())
    }

    /// Makes room for the ids that the first check has counted, and checks the record again to keep them. Its findings
    /// go straight to the collector, so that the commit needs no tape beside the ids.
    fn check_with_all_ids(&mut self, list: List, extent: Extent) -> Result<()> {
        let (charge, Extent { position, length, .. }) = (self.scratch.checked.facts.ids.charge(), extent);
        self.scratch.tools = Default::default();
        budget::release_freed_memory();
        let room = HELD_PER_BYTE * length + charge.bytes;
        if !self.index.make_room(room)? {
            return Err(Self::too_long(extent, room.max(MEMORY_PER_BYTE * length)));
        }

        let (task, Scratch { tools, checked, .. }) = (self.task(list), &mut *self.scratch);
        let bytes = self.reader.feed.framer.value().unwrap_or_default();
        let id = LazyCell::new(|| shown_id(list, Raw::object(&bytes[..length])));
        let place = Place { position, record: Some((list.name(), self.document.next_index)), id: &|| (*id).clone() };
        checked.marks.reset(list.name());
        checked.facts.reset(self.shared.ids);
        checked.facts.ids.grant(charge);
        let record = Record { items: &Items::one_record(bytes, length, position.offset), list, start: 0, index: 0 };
        let mut sink = self.document.findings.at(place);
        catch_panic(|| record.check_into(&mut sink, task.filter, tools, self.shared, &mut checked.facts))
    }
}
