//! The buffers of the caller's thread. They outlive a small document, since making them would be much of its time.

use super::batch::{Checked, Shared, Tools};
use super::document::Document;
use crate::index::SpareTables;
use crate::json::Position;
use crate::limits::BATCH;
use crate::rules::{Facts, HeaderScanner, Member};
use std::cell::Cell;

#[derive(Default)]
pub(super) struct Scratch {
    /// The framer's buffer.
    pub window: Vec<u8>,
    pub tools: Tools,
    /// The scanner of the top-level members, which is made for the first of them.
    pub header: Option<Box<HeaderScanner>>,
    /// The results for the records that are checked where they stand in the window.
    pub checked: Checked,
    /// Takes the facts of a record that is checked again, which are not needed twice.
    pub unused: Facts,
    pub tables: SpareTables,
}

thread_local!(static SPARE: Cell<Option<Box<Scratch>>> = const { Cell::new(None) });

impl Scratch {
    pub fn take() -> Box<Self> {
        SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default()
    }

    /// Checks a member of the header, whose key is at `position` and whose value starts `padded`. Returns the value's
    /// length, unless it needs a tape.
    pub fn scan_header(
        &mut self,
        member: Member,
        padded: &[u8],
        position: Position,
        document: &mut Document<'_>,
        Shared { tuning, .. }: &Shared<'_>,
    ) -> Option<usize> {
        member.header_shape().filter(|_| !tuning.without_scanner)?;
        let header = self.header.get_or_insert_default();
        header.scanner.choose_vectors(tuning.baseline_vectors);
        let (length, fact) =
            document.check(position, |check, declared| header.check(member, padded, position, declared, check))?;
        document.learn(fact);
        Some(length)
    }

    /// Keeps the buffers for this thread's next document, unless they have grown with a large one.
    pub fn give_back(self: Box<Self>, bytes_read: u64) {
        if bytes_read <= BATCH as u64 {
            // A thread that is ending has no use for it.
            SPARE.try_with(|spare| spare.set(Some(self))).ok();
        }
    }
}
