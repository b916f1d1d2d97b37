//! Reads a document or a journal again, without some of its bytes.

use crate::halt::Result;
use crate::limits::BATCH;
use crate::spill::{Cursor, Pack, Spool, Store, read_in_pieces};
use std::io::Read;
use std::ops::Range;

/// Bytes that can be read again at any offset.
pub(crate) trait Stored {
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

/// Ranges of bytes to leave out, in order.
#[derive(Default)]
pub(crate) struct Cuts(Spool);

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

    /// Calls `each` with the ranges in order. Those that adjoin come as one.
    pub fn each_stretch(&self, store: &Store, mut each: impl FnMut(Range<u64>) -> Result<()>) -> Result<()> {
        let (mut cursor, mut open) = (self.0.cursor(store), None::<Range<u64>>);
        while let Some(Cut { range, .. }) = Self::next(&mut cursor)? {
            let start = open.take_if(|open| open.end == range.start).map_or(range.start, |open| open.start);
            open.replace(start..range.end).map_or(Ok(()), &mut each)?;
        }
        open.map_or(Ok(()), each)
    }

    fn append(&mut self, Cut { range, ends_line }: Cut, store: &Store) -> Result<()> {
        self.0.append(store, |out| [range.start, range.end, ends_line.into()].into_iter().for_each(|it| out.pack(it)))
    }

    fn next(cursor: &mut Cursor<'_>) -> Result<Option<Cut>> {
        cursor.next(|packed| Cut { range: packed.number()..packed.number(), ends_line: packed.number() == 1 })
    }
}

/// Reads as some bytes without their cuts.
pub(crate) struct Remainder<'r> {
    text: &'r dyn Stored,
    /// The next cut of each sequence that has one. The cuts of different sequences may overlap.
    cuts: Vec<(Cut, Cursor<'r>)>,
    offset: u64,
    is_in_line: bool,
    /// For a journal, what comes after its last line, which gets a line feed if it lacks one.
    ending: Option<&'r [u8]>,
}

impl<'r> Remainder<'r> {
    pub fn new(text: &'r dyn Stored, all: &'r [Cuts]) -> Result<Self> {
        let mut cuts = Vec::new();
        for mut cursor in all.iter().map(|cuts| cuts.0.cursor(text.store())) {
            cuts.extend(Cuts::next(&mut cursor)?.map(|cut| (cut, cursor)));
        }
        Ok(Self { text, cuts, offset: 0, is_in_line: false, ending: None })
    }

    /// Makes it read as whole lines, and then as `ending`.
    pub fn ended_by(self, ending: &'r [u8]) -> Self {
        Self { ending: Some(ending), ..self }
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
        while let Some(at) = self.cuts.iter().position(|(cut, _)| cut.range.start <= self.offset) {
            let (cut, mut cursor) = self.cuts.swap_remove(at);
            self.offset = self.offset.max(cut.range.end);
            ends_line |= cut.ends_line;
            self.cuts.extend(Cuts::next(&mut cursor)?.map(|cut| (cut, cursor)));
        }
        let end = self.cuts.iter().map(|(cut, _)| cut.range.start).min().unwrap_or(self.text.length());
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
