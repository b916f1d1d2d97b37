//! Reads a journal again, without some of its bytes.

use super::contents::Contents;
use crate::halt::Result;
use crate::spill::{Cursor, Pack, Spool, Store};
use std::io::Read;
use std::ops::Range;

/// Ranges of a journal to leave out, in order.
#[derive(Default)]
pub(super) struct Cuts(Spool);

struct Cut {
    range: Range<u64>,
    /// Whether a line feed takes the place of the cut, unless one comes just before it.
    ends_line: bool,
}

impl Cuts {
    pub fn push(&mut self, range: Range<u64>, store: &Store) -> Result<()> {
        self.append(Cut { range, ends_line: false }, store)
    }

    /// Makes the byte at `offset` start a line.
    pub fn push_line_break(&mut self, offset: u64, store: &Store) -> Result<()> {
        self.append(Cut { range: offset..offset, ends_line: true }, store)
    }

    fn append(&mut self, Cut { range, ends_line }: Cut, store: &Store) -> Result<()> {
        self.0.append(store, |out| [range.start, range.end, ends_line.into()].into_iter().for_each(|it| out.pack(it)))
    }

    fn next(cursor: &mut Cursor<'_>) -> Result<Option<Cut>> {
        cursor.next(|packed| Cut { range: packed.number()..packed.number(), ends_line: packed.number() == 1 })
    }
}

/// Reads as a journal without some cuts, then a line feed if it lacks its last, then an ending.
pub(super) struct Remainder<'r> {
    contents: &'r Contents<'r>,
    /// The next cut of each sequence that has one. The cuts of different sequences may overlap.
    cuts: Vec<(Cut, Cursor<'r>)>,
    offset: u64,
    is_in_line: bool,
    ending: &'r [u8],
}

impl<'r> Remainder<'r> {
    pub fn new(contents: &'r Contents<'r>, all: &'r [Cuts], ending: &'r [u8]) -> Result<Self> {
        let mut cuts = Vec::new();
        for mut cursor in all.iter().map(|cuts| cuts.0.cursor(&contents.store)) {
            cuts.extend(Cuts::next(&mut cursor)?.map(|cut| (cut, cursor)));
        }
        Ok(Self { contents, cuts, offset: 0, is_in_line: false, ending })
    }

    /// Fills `out` as far as there are bytes, and returns how many there were.
    pub fn fill(&mut self, out: &mut [u8]) -> Result<usize> {
        let mut filled = 0;
        while filled < out.len()
            && let count @ 1.. = self.until_cut(&mut out[filled..])?
        {
            filled += count;
        }
        Ok(filled)
    }

    /// Reads up to the next cut, into a buffer that is not empty. Returns 0 at the end.
    fn until_cut(&mut self, out: &mut [u8]) -> Result<usize> {
        let mut ends_line = false;
        while let Some(at) = self.cuts.iter().position(|(cut, _)| cut.range.start <= self.offset) {
            let (cut, mut cursor) = self.cuts.swap_remove(at);
            self.offset = self.offset.max(cut.range.end);
            ends_line |= cut.ends_line;
            self.cuts.extend(Cuts::next(&mut cursor)?.map(|cut| (cut, cursor)));
        }
        let end = self.cuts.iter().map(|(cut, _)| cut.range.start).min().unwrap_or(self.contents.length);
        let count = (end - self.offset).min(out.len() as u64) as usize;
        if self.is_in_line && (ends_line || count == 0) {
            (out[0], self.is_in_line) = (b'\n', false);
            return Ok(1);
        }
        if count == 0 {
            return Ok(self.ending.read(out).unwrap_or_default());
        }
        self.contents.read(self.offset, &mut out[..count])?;
        (self.offset, self.is_in_line) = (self.offset + count as u64, out[count - 1] != b'\n');
        Ok(count)
    }
}
