//! Cuts records and losses out of a document or a journal.

use super::splice::{Rereadable, Span, Splice};
use crate::halt::Result;
use crate::json::Position;
use crate::json::token::is_space;
use crate::limits::{BATCH, KIB};
use crate::spill::{Pack, Spool, SpoolReader, Store};
use std::ops::Range;

/// The bytes around a record are read in pieces of this size.
const WINDOW: u64 = 16 * KIB as u64;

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

    fn next(cursor: &mut SpoolReader<'_>) -> Result<Option<Range<u64>>> {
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

/// What remains of a text without `all` these cuts, which may overlap. With an `ending` it is whole lines, and then that.
pub(crate) fn remainder(text: &dyn Rereadable, all: &[Cuts], ending: Option<&[u8]>) -> Result<Splice> {
    // The next cut of each sequence that has one.
    let (store, mut cuts) = (text.store(), Vec::new());
    for mut cursor in all.iter().map(|cuts| cuts.0.cursor(store)) {
        cuts.extend(Cuts::next(&mut cursor)?.map(|cut| (cut, cursor)));
    }
    let (mut splice, mut kept_until) = (Splice::new(Position::START, BATCH), 0);
    loop {
        let (mut offset, mut ends_line, mut last_kept) = (kept_until, false, [b'\n']);
        while let Some(at) = cuts.iter().position(|(cut, _)| cut.start <= offset) {
            let (cut, mut cursor) = cuts.swap_remove(at);
            (offset, ends_line) = (offset.max(cut.end), ends_line || cut.is_empty());
            cuts.extend(Cuts::next(&mut cursor)?.map(|cut| (cut, cursor)));
        }
        let end = cuts.iter().map(|(cut, _)| cut.start).min().unwrap_or(text.length());
        if kept_until > 0 && (ends_line || offset == end && ending.is_some()) {
            text.read(kept_until - 1, &mut last_kept)?;
        }
        let line_feed = if last_kept == *b"\n" { &b""[..] } else { b"\n" };
        if offset == end {
            return splice.finish(&[line_feed, ending.unwrap_or_default()].concat(), store);
        }
        splice.add(
            line_feed,
            Span { position: Position { offset, ..Position::START }, length: end - offset },
            store,
        )?;
        kept_until = end;
    }
}
