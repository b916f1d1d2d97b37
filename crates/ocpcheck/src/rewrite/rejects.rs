//! Accounts for what a salvage loses and leaves out, with a line of the rejects for each stretch and record.

use super::splice::Rereadable;
use super::{Salvaged, Selection};
use crate::finding::Code;
use crate::halt::{Halt, Result};
use crate::limits::BATCH;
use crate::rules::List;
use std::io::{self, BufWriter, Write};
use std::ops::Range;

/// A record that is left out. In a journal it is one version of a record.
pub(crate) struct Rejected {
    pub list: List,
    pub index: u64,
    /// Its bytes in what was salvaged.
    pub bytes: Range<u64>,
    /// Where it stands in the input, unless it comes from the header.
    pub offset: Option<u64>,
}

pub(crate) struct Rejects<'r> {
    /// `None` if the caller wants no rejects.
    out: Option<BufWriter<&'r mut dyn Write>>,
    /// Scratch space for the codes of a record.
    codes: Vec<Code>,
}

impl<'r> Rejects<'r> {
    pub fn new(out: Option<&'r mut dyn Write>) -> Self {
        Self { out: out.map(|out| BufWriter::with_capacity(BATCH, out)), codes: Vec::new() }
    }

    pub fn are_wanted(&self) -> bool {
        self.out.is_some()
    }

    /// Counts a `record` of the `text` among those that are left out, and writes its line.
    pub fn leave_out(
        &mut self,
        record: Rejected,
        text: &dyn Rereadable,
        selection: &Selection<'_>,
        salvaged: &mut Salvaged,
    ) -> Result<()> {
        let round = selection.explain(record.list, record.index, &mut self.codes);
        salvaged.count_left_out(record.list, &self.codes);
        salvaged.records -= u64::from(record.offset.is_some());
        salvaged.left_out_because_of_others += u64::from(round > 1);

        let Some(out) = &mut self.out else { return Ok(()) };
        let (list, index) = (record.list.name(), record.index);
        let offset = record.offset.map_or("null".into(), |offset| offset.to_string());
        let codes = Vec::from_iter(self.codes.iter().map(|code| code.as_str())).join(r#"",""#);
        write!(
            out,
            r#"{{"path":"$['{list}'][{index}]","offset":{offset},"codes":["{codes}"],"round":{round},"record":"#
        )
        .map_err(Halt::Write)?;
        text.pieces(record.bytes, &mut |bytes| {
            // No string holds these bytes unescaped.
            let mut lines = bytes.split(|byte| matches!(byte, b'\n' | b'\r'));
            Ok(lines.try_for_each(|line| out.write_all(line)).map_err(Halt::Write)?)
        })?;
        Ok(out.write_all(b"}\n").map_err(Halt::Write)?)
    }

    /// Writes the line for the lost `bytes` of the input, which `read` shows piece by piece.
    pub fn write_lost(
        &mut self,
        bytes: Range<u64>,
        read: impl FnOnce(&mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()>,
    ) -> Result<()> {
        let Some(out) = &mut self.out else { return Ok(()) };
        let (offset, length, mut text) = (bytes.start, bytes.end - bytes.start, AnyText::default());
        write!(out, r#"{{"offset":{offset},"length":{length},"codes":["E001"],"text":""#).map_err(Halt::Write)?;
        read(&mut |bytes| Ok(text.write(bytes, out).map_err(Halt::Write)?))?;
        Ok(text.finish(out).and_then(|()| out.write_all(b"\"}\n")).map_err(Halt::Write)?)
    }

    pub fn flush(&mut self) -> Result<()> {
        Ok(self.out.as_mut().map_or(Ok(()), Write::flush).map_err(Halt::Write)?)
    }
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
