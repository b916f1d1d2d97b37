//! Cuts the selected records out of what was salvaged, counts them, and writes them and what was lost to
//! the rejects.

use super::remainder::{Cuts, Stored};
use super::{LeftOut, Salvaged, Selection};
use crate::finding::Code;
use crate::halt::{Halt, Result};
use crate::json::token::is_space;
use crate::limits::{BATCH, KIB};
use crate::rules::List;
use std::io::{self, BufWriter, Write};
use std::ops::Range;

/// The bytes around a record are read in pieces of this size.
const WINDOW: u64 = 16 * KIB as u64;

/// A record that is left out. In a journal it is one version of a record.
pub(crate) struct Rejected {
    pub list: List,
    pub index: u64,
    /// Its bytes in what was salvaged.
    pub bytes: Range<u64>,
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
    text: &'c dyn Stored,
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
    pub fn new(text: &'c dyn Stored, spacing: Spacing) -> Self {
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

/// Counts the records that are left out, and writes a line for each to the rejects.
pub(crate) struct Ledger<'l, 'w> {
    text: &'l dyn Stored,
    selection: &'l Selection<'l>,
    salvaged: &'l mut Salvaged,
    pub rejects: Option<BufWriter<&'l mut (dyn Write + 'w)>>,
    /// Scratch space for the codes of a record.
    codes: Vec<Code>,
}

impl<'l, 'w> Ledger<'l, 'w> {
    pub fn new(
        text: &'l dyn Stored,
        selection: &'l Selection<'l>,
        salvaged: &'l mut Salvaged,
        rejects: Option<&'l mut (dyn Write + 'w)>,
    ) -> Self {
        salvaged.stopped.clone_from(&selection.stopped);
        let rejects = rejects.map(|rejects| BufWriter::with_capacity(BATCH, rejects));
        Self { text, selection, salvaged, rejects, codes: Vec::new() }
    }

    /// Enters a record that stands at `offset` in the input. One that comes from the header has no offset.
    pub fn enter(&mut self, record: &Rejected, offset: Option<u64>) -> Result<()> {
        let round = self.selection.explain(record.list, record.index, &mut self.codes);
        self.count(record.list, round, offset.is_some());
        let Some(rejects) = &mut self.rejects else { return Ok(()) };
        let (list, index) = (record.list.name(), record.index);
        let offset = offset.map_or("null".into(), |offset| offset.to_string());
        let codes = Vec::from_iter(self.codes.iter().map(|code| code.as_str())).join(r#"",""#);
        write!(
            rejects,
            r#"{{"path":"$['{list}'][{index}]","offset":{offset},"codes":["{codes}"],"round":{round},"record":"#
        )
        .map_err(Halt::Write)?;
        self.text.pieces(record.bytes.clone(), &mut |bytes| {
            // No string holds these bytes unescaped.
            let mut lines = bytes.split(|byte| matches!(byte, b'\n' | b'\r'));
            Ok(lines.try_for_each(|line| rejects.write_all(line)).map_err(Halt::Write)?)
        })?;
        Ok(rejects.write_all(b"}\n").map_err(Halt::Write)?)
    }

    fn count(&mut self, list: List, round: u8, is_from_input: bool) {
        let salvaged = &mut *self.salvaged;
        salvaged.records -= u64::from(is_from_input);
        salvaged.left_out_because_of_others += u64::from(round > 1);
        let number = salvaged.left_out.iter().position(|it| it.list == list.name()).unwrap_or_else(|| {
            salvaged.left_out.push(LeftOut { list: list.name(), records: 0, codes: Vec::new() });
            salvaged.left_out.len() - 1
        });
        let left_out = &mut salvaged.left_out[number];
        left_out.records += 1;
        for &code in &self.codes {
            match left_out.codes.binary_search_by_key(&code, |&(code, _)| code) {
                Ok(at) => left_out.codes[at].1 += 1,
                Err(at) => left_out.codes.insert(at, (code, 1)),
            }
        }
    }

    pub fn finish(self) -> Result<()> {
        Ok(self.rejects.map_or(Ok(()), |mut rejects| rejects.flush()).map_err(Halt::Write)?)
    }
}

/// Writes the line of the rejects for the lost `bytes` of the input, which `read` shows piece by piece.
pub(crate) fn write_lost(
    rejects: &mut impl Write,
    bytes: Range<u64>,
    read: impl FnOnce(&mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()>,
) -> Result<()> {
    let (offset, length) = (bytes.start, bytes.end - bytes.start);
    write!(rejects, r#"{{"offset":{offset},"length":{length},"codes":["E001"],"text":""#).map_err(Halt::Write)?;
    let mut text = AnyText::default();
    read(&mut |bytes| Ok(text.write(bytes, rejects).map_err(Halt::Write)?))?;
    Ok(text.finish(rejects).and_then(|()| rejects.write_all(b"\"}\n")).map_err(Halt::Write)?)
}

/// Spells any bytes as the inside of one JSON string. A byte that is no UTF-8 becomes `\udcXX`, as in Python's
/// `surrogateescape`, so that nothing is lost.
#[derive(Default)]
pub struct AnyText(Vec<u8>);

impl AnyText {
    /// Writes the next piece, but for a last character that a further piece may complete.
    pub fn write(&mut self, piece: &[u8], out: &mut impl Write) -> io::Result<()> {
        self.0.extend_from_slice(piece);
        let last_start = self.0.iter().rev().take(3).position(|&byte| byte >= 0xC0);
        let rest = self.0.split_off(self.0.len() - last_start.map_or(0, |back| back + 1));
        Self(std::mem::replace(&mut self.0, rest)).finish(out)
    }

    /// Writes what is left.
    pub fn finish(self, out: &mut impl Write) -> io::Result<()> {
        self.0.utf8_chunks().try_for_each(|chunk| {
            let quoted = serde_json::to_vec(chunk.valid())?;
            out.write_all(&quoted[1..quoted.len() - 1])?;
            chunk.invalid().iter().try_for_each(|byte| write!(out, "\\udc{byte:02x}"))
        })
    }
}
