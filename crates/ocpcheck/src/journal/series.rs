//! Finds the last version of each id, in the order of the first versions, within any budget.
//!
//! Versions are spooled to shards by the hash of their id. A shard is read in the order of arrival, so its table yields
//! its ids sorted by their first version, and merging the shards takes no sort. One that is too large is divided again.

use super::settlement::Settlement;
use super::text::Span;
use crate::halt::Result;
use crate::json::Position;
use crate::numbering::Numbering;
use crate::spill::{self, Pack, Sortable, Spool, Store, Unpacker};
use foldhash::quality::RandomState;
use serde::{Deserialize, Serialize};
use std::cmp::Ordering;
use std::hash::BuildHasher;
use strum::VariantArray;

const SHARDS: usize = 16;

/// A record or member as the assembled document has it. They sort in the order of that document.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Latest {
    /// The offset of the first version of the record or member.
    pub first: u64,
    pub span: Span,
    /// Whether any version has undone the settlement of the one before it.
    pub was_undone: bool,
}

impl Latest {
    #[inline]
    fn only(span: Span) -> Self {
        Self { first: span.position.offset, span, was_undone: false }
    }

    #[inline]
    fn append_to(self, run: &mut Spool, store: &Store) -> Result<()> {
        run.append(store, |out| out.put(&self))
    }
}

impl Ord for Latest {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        self.first.cmp(&other.first)
    }
}

impl PartialOrd for Latest {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Latest {
    fn eq(&self, other: &Self) -> bool {
        self.first == other.first
    }
}

impl Eq for Latest {}

impl Sortable for Latest {}

/// A version that replaces an earlier one.
pub(super) struct Replacement<'r> {
    pub id: &'r [u8],
    pub position: Position,
    pub settlement: Settlement,
    /// The offset of the first version.
    pub first: u64,
    /// The span and the settlement of the version that it replaces.
    pub earlier: Span,
    pub earlier_settlement: Settlement,
}

/// Every version of the records of one list, or of the top-level members.
#[derive(Default)]
pub(super) struct Series {
    /// The versions that have no id, and so can never be replaced.
    without_id: Spool,
    shards: [Spool; SHARDS],
    hasher: RandomState,
}

impl Series {
    /// Adds a version. They must come in the order of the journal.
    #[inline]
    pub fn push(&mut self, id: Option<&[u8]>, span: Span, settlement: Settlement, store: &Store) -> Result<()> {
        let Some(id) = id else {
            return Latest::only(span).append_to(&mut self.without_id, store);
        };
        self.shards[self.shard_of(id)].append(store, |out| {
            out.pack_bytes(id);
            span.pack(out);
            out.pack(settlement as u8);
        })
    }

    pub fn contains(&self, id: &[u8], store: &Store) -> Result<bool> {
        let mut is_found = false;
        each_version(&self.shards[self.shard_of(id)], store, |other, _, _| {
            is_found |= other == id;
            Ok(())
        })?;
        Ok(is_found)
    }

    #[inline]
    fn shard_of(&self, id: &[u8]) -> usize {
        self.hasher.hash_one(id) as usize % SHARDS
    }

    /// Calls `each` with every version but the first of its id. Only those of one id are sure to come in order.
    pub fn each_replacement(
        &self,
        store: &Store,
        room: usize,
        each: &mut dyn FnMut(Replacement<'_>) -> Result<()>,
    ) -> Result<()> {
        for shard in &self.shards {
            // A trial shows whether the table fits, since nothing that `each` has been told can be taken back.
            if replay(shard, store, room, &mut |_| Ok(()))? {
                replay(shard, store, room, each)?;
            } else {
                divide(shard, store)?.each_replacement(store, room, each)?;
            }
        }
        Ok(())
    }

    /// Calls `each` with what the assembled document has, in its order. A table of ids may take `room` bytes.
    pub fn each_latest(&self, store: &Store, room: usize, each: &mut dyn FnMut(Latest) -> Result<()>) -> Result<()> {
        let shards = self.shards.iter().filter(|shard| !shard.is_empty());
        let runs = shards.map(|shard| resolve(shard, store, room)).collect::<Result<Vec<_>>>()?;
        spill::merge(runs.iter().chain([&self.without_id]), &[], store).try_for_each(|latest| each(latest?))
    }
}

/// Calls `each` with the id, the span and the settlement of a shard's versions.
#[inline]
fn each_version(
    shard: &Spool,
    store: &Store,
    mut each: impl FnMut(&[u8], Span, Settlement) -> Result<()>,
) -> Result<()> {
    shard.read(store, |block| {
        let mut packed = Unpacker(block);
        while !packed.is_empty() {
            each(packed.bytes(), Span::unpack(&mut packed), Settlement::VARIANTS[packed.number() as usize])?;
        }
        Ok(())
    })
}

/// The [`Latest`] of each id in a shard, sorted.
fn resolve(shard: &Spool, store: &Store, room: usize) -> Result<Spool> {
    let (mut table, mut run) = (Some(Numbering::default()), Spool::default());
    each_version(shard, store, |id, span, settlement| {
        if let Some(table) = &mut table {
            let (latest, earlier) = table.entry(id, (Latest::only(span), settlement));
            latest.was_undone |= earlier.is_undone_by(settlement);
            (latest.span, *earlier) = (span, settlement);
        }
        // Dividing a shard with one id would not shrink it.
        table.take_if(|table| table.count() > 1 && table.is_past(room));
        Ok(())
    })?;
    match table {
        Some(table) => table.into_values().try_for_each(|(latest, _)| latest.append_to(&mut run, store))?,
        None => divide(shard, store)?.each_latest(store, room, &mut |latest| latest.append_to(&mut run, store))?,
    }
    run.close(store)
}

/// Calls `each` with the replacements in a shard. Returns false if it gave up because the table outgrew its `room`.
fn replay(
    shard: &Spool,
    store: &Store,
    room: usize,
    each: &mut dyn FnMut(Replacement<'_>) -> Result<()>,
) -> Result<bool> {
    let mut table = Some(Numbering::default());
    each_version(shard, store, |id, span @ Span { position, .. }, settlement| {
        let Some(versions) = &mut table else { return Ok(()) };
        let entry = versions.entry(id, (position.offset, span, settlement));
        let (first, earlier, earlier_settlement) = *entry;
        *entry = (first, span, settlement);
        table.take_if(|table| table.count() > 1 && table.is_past(room));
        if first == position.offset {
            return Ok(());
        }
        each(Replacement { id, position, settlement, first, earlier, earlier_settlement })
    })?;
    Ok(table.is_some())
}

/// The versions of a shard, in shards of their own.
fn divide(shard: &Spool, store: &Store) -> Result<Box<Series>> {
    let mut parts = Box::<Series>::default();
    each_version(shard, store, |id, span, settlement| parts.push(Some(id), span, settlement, store))?;
    Ok(parts)
}
