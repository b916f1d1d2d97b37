//! Reads an archive once more, from its start towards its end, and keeps the bytes near the latest finding.

use ocpcheck::Options;
use ocpcheck_files::{Content, Input};
use std::collections::VecDeque;
use std::io::{self, Read};
use std::path::Path;

/// No more is kept, so an excerpt reaches no further into a record.
pub const KEPT: u64 = 1 << 20;

pub struct Archive {
    content: Content,
    /// The decompressed bytes from the offset `start` on, as far as they have been read.
    bytes: VecDeque<u8>,
    start: u64,
}

impl Archive {
    /// `max_memory` bounds the decompressor's window, as it does in a check.
    pub fn open(path: &Path, max_memory: u64) -> Self {
        let mut options = Options::default();
        options.max_memory = max_memory;
        Self { content: Input::file(path).open(&options), bytes: VecDeque::new(), start: 0 }
    }

    /// The most memory that it takes.
    pub fn memory(&self) -> u64 {
        self.content.memory() + 2 * KEPT
    }

    /// Gives up the bytes before `offset`.
    pub fn advance_to(&mut self, offset: u64) {
        let passed = offset.saturating_sub(self.start);
        let kept = passed.min(self.bytes.len() as u64);
        self.bytes.drain(..kept as usize);
        // An archive that fails ends there, and its report says so.
        drop(io::copy(&mut (&mut self.content).take(passed - kept), &mut io::sink()));
        self.start += passed;
    }

    /// Appends up to `count` bytes from `offset` to `out`. They are fewer only at the end of the archive.
    pub fn read_at(&mut self, offset: u64, count: u64, out: &mut Vec<u8>) -> Option<()> {
        let first = offset.checked_sub(self.start).filter(|first| first + count <= KEPT)?;
        let missing = (first + count).saturating_sub(self.bytes.len() as u64);
        drop(io::copy(&mut (&mut self.content).take(missing), &mut self.bytes));
        let [first, end] = [first, first + count].map(|index| self.bytes.len().min(index as usize));
        out.extend(self.bytes.range(first..end));
        Some(())
    }
}
