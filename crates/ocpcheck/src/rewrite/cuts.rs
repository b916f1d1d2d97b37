//! Cuts records and losses out of a document or a journal, and reads what remains.

use crate::halt::Result;
use crate::json::token::is_space;
use crate::limits::{BATCH, KIB};
use crate::spill::{Cursor, Pack, Spool, Store, WaitingBytes, read_in_pieces};
use std::io::Read;
use std::ops::Range;

/// The bytes around a record are read in pieces of this size.
const WINDOW: u64 = 16 * KIB as u64;

/// Bytes that can be read again at any offset.
pub(crate) trait Rereadable {
    fn length(&self) -> u64;

    /// Fills `out` with the bytes from `offset` on.
    fn read(&self, offset: u64, out: &mut [u8]) -> Result<()>;

    /// Shows some of the bytes, piece by piece.
    fn pieces(&self, bytes: Range<u64>, show: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        read_in_pieces(bytes, |offset, out| self.read(offset, out), show)
    }

    /// Where notes about the bytes are spooled.
    fn store(&self) -> &Store;
}

impl Rereadable for WaitingBytes {
    fn length(&self) -> u64 {
        self.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.read_at(offset, out)
    }

    fn store(&self) -> &Store {
        self.store()
    }
}

/// Ranges of bytes to leave out, in order. An empty one makes the byte after it start a line.
#[derive(Default)]
pub(crate) struct Cuts(Spool);

impl Cuts {
    pub fn push(&mut self, cut: Range<u64>, store: &Store) -> Result<()> {
        self.0.append(store, |out| [cut.start, cut.end].into_iter().for_each(|offset| out.pack(offset)))
    }

    /// Calls `each` with the ranges in order. Those that adjoin come as one.
    pub fn each_stretch(&self, store: &Store, mut each: impl FnMut(Range<u64>) -> Result<()>) -> Result<()> {
        let (mut cursor, mut open) = (self.0.cursor(store), None::<Range<u64>>);
        while let Some(cut) = Self::next(&mut cursor)? {
            let start = open.take_if(|open| open.end == cut.start).map_or(cut.start, |open| open.start);
            open.replace(start..cut.end).map_or(Ok(()), &mut each)?;
        }
        open.map_or(Ok(()), each)
    }

    fn next(cursor: &mut Cursor<'_>) -> Result<Option<Range<u64>>> {
        cursor.next(|packed| packed.number()..packed.number())
    }
}

/// Which white space goes with a record that starts its list.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Spacing {
    /// That before it, so that the next record keeps its line break and indent, as in a document.
    Before,
    /// That after its comma, so that the next record takes its place, as in a line of a journal.
    After,
}

/// Works out the cuts that take records out of their lists, each with one comma.
pub(crate) struct Cutter<'c> {
    text: &'c dyn Rereadable,
    spacing: Spacing,
    pub cuts: Cuts,
    /// Where the latest cut ends.
    cut_until: u64,
    /// Whether no record is kept between the opening bracket and the end of that cut.
    is_at_start: bool,
    /// Some bytes of the text, and the offset of the first.
    window: (Vec<u8>, u64),
}

impl<'c> Cutter<'c> {
    pub fn new(text: &'c dyn Rereadable, spacing: Spacing) -> Self {
        Self { text, spacing, cuts: Cuts::default(), cut_until: 0, is_at_start: false, window: Default::default() }
    }

    /// Cuts out a record that stands after all earlier ones.
    pub fn cut(&mut self, record: Range<u64>) -> Result<()> {
        let before = self.space_before(record.start)?;
        self.is_at_start = if before == self.cut_until { self.is_at_start } else { self.byte(before - 1)? == b'[' };
        let cut = if self.is_at_start {
            let after = self.space_after(record.end)?;
            match (self.spacing, self.byte(after)? == b',') {
                (Spacing::Before, true) => before..after + 1,
                (Spacing::Before, false) => before..record.end,
                (Spacing::After, true) => record.start..self.space_after(after + 1)?,
                (Spacing::After, false) => record,
            }
        } else {
            self.space_before(before - 1)?..record.end
        };
        self.cut_until = cut.end;
        self.cuts.push(cut, self.text.store())
    }

    /// Where the white space starts that ends at `offset`, and that has not been cut.
    fn space_before(&mut self, mut offset: u64) -> Result<u64> {
        while offset > self.cut_until && is_space(self.byte(offset - 1)?) {
            offset -= 1;
        }
        Ok(offset)
    }

    /// Where the white space ends that starts at `offset`, within a list.
    fn space_after(&mut self, mut offset: u64) -> Result<u64> {
        while is_space(self.byte(offset)?) {
            offset += 1;
        }
        Ok(offset)
    }

    fn byte(&mut self, offset: u64) -> Result<u8> {
        let (bytes, start) = &mut self.window;
        if !(*start..*start + bytes.len() as u64).contains(&offset) {
            *start = offset.saturating_sub(WINDOW / 16);
            bytes.resize((self.text.length() - *start).min(WINDOW) as usize, 0);
            self.text.read(*start, bytes)?;
        }
        Ok(bytes[(offset - *start) as usize])
    }
}

/// Reads as some bytes without their cuts.
pub(crate) struct Remainder<'r> {
    text: &'r dyn Rereadable,
    /// The next cut of each sequence that has one. The cuts of different sequences may overlap.
    cuts: Vec<(Range<u64>, Cursor<'r>)>,
    offset: u64,
    is_in_line: bool,
    /// For a journal, what comes after its last line, which gets a line feed if it lacks one.
    ending: Option<&'r [u8]>,
}

impl<'r> Remainder<'r> {
    /// With an `ending`, it reads as whole lines and then as that.
    pub fn new(text: &'r dyn Rereadable, all: &'r [Cuts], ending: Option<&'r [u8]>) -> Result<Self> {
        let mut cuts = Vec::new();
        for mut cursor in all.iter().map(|cuts| cuts.0.cursor(text.store())) {
            cuts.extend(Cuts::next(&mut cursor)?.map(|cut| (cut, cursor)));
        }
        Ok(Self { text, cuts, offset: 0, is_in_line: false, ending })
    }

    /// Calls `write` with all the bytes, piece by piece.
    pub fn copy_to(mut self, mut write: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let mut buffer = vec![0; 2 * BATCH];
        while let count @ 1.. = self.fill(&mut buffer)? {
            write(&buffer[..count])?;
        }
        Ok(())
    }

    /// Fills `out` as far as there are bytes, and returns how many there were.
    pub fn fill(&mut self, out: &mut [u8]) -> Result<usize> {
        let mut filled = 0;
        while filled < out.len()
            && let (count @ 1.., _) = self.until_cut(&mut out[filled..])?
        {
            filled += count;
        }
        Ok(filled)
    }

    /// Reads up to the next cut, into a buffer that is not empty. Returns how many bytes it gave, which is 0 at the
    /// end, and their offset in the text unless they were added.
    pub fn until_cut(&mut self, out: &mut [u8]) -> Result<(usize, Option<u64>)> {
        let mut ends_line = false;
        while let Some(at) = self.cuts.iter().position(|(cut, _)| cut.start <= self.offset) {
            let (cut, mut cursor) = self.cuts.swap_remove(at);
            self.offset = self.offset.max(cut.end);
            ends_line |= cut.is_empty();
            self.cuts.extend(Cuts::next(&mut cursor)?.map(|cut| (cut, cursor)));
        }
        let end = self.cuts.iter().map(|(cut, _)| cut.start).min().unwrap_or(self.text.length());
        let count = (end - self.offset).min(out.len() as u64) as usize;
        if self.is_in_line && (ends_line || count == 0 && self.ending.is_some()) {
            (out[0], self.is_in_line) = (b'\n', false);
            return Ok((1, None));
        }
        if count == 0 {
            return Ok((self.ending.as_mut().map_or(0, |ending| ending.read(out).unwrap_or_default()), None));
        }
        self.text.read(self.offset, &mut out[..count])?;
        (self.offset, self.is_in_line) = (self.offset + count as u64, out[count - 1] != b'\n');
        Ok((count, Some(self.offset - count as u64)))
    }
}
