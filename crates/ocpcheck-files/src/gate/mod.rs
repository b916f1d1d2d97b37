//! Puts the bytes of each checked document on the side that its verdict chooses.

mod one_line;
mod side;

use crate::rewrite::Destination;
use crate::staging::AccessLimit;
use crate::{Input, Kind, Row};
use ocpcheck::Reason;
use side::Side;
use std::io::{self, BufRead, ErrorKind, Seek, Write};
use std::path::Path;

/// How a document that is a whole input is written. A line of JSON Lines is always copied as a line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Layout {
    /// Byte for byte, since it is the only one.
    #[default]
    Whole,
    /// As one line among others.
    Lines,
}

impl Layout {
    pub fn admit_journal(self, journal: &Path) -> io::Result<()> {
        let cause = "is a journal, which cannot be one of several documents; filter it alone, or assemble it first";
        match self {
            Layout::Whole => Ok(()),
            Layout::Lines => Err(io::Error::new(ErrorKind::InvalidInput, format!("{} {cause}", journal.display()))),
        }
    }
}

/// How both sides are written.
#[derive(Debug, Default)]
pub(crate) struct Writing {
    pub layout: Layout,
    pub is_appending: bool,
    /// How open a new file may be.
    pub access: AccessLimit,
}

/// The bytes of a document, from memory or from a temporary file.
pub(crate) trait Kept: BufRead + Seek {}

impl<T: BufRead + Seek> Kept for T {}

pub(crate) struct Gate<'d> {
    passed: Side<'d>,
    rejects: Option<Side<'d>>,
    layout: Layout,
    has_had_input: bool,
}

impl<'d> Gate<'d> {
    pub fn open(passed: Destination<'d>, rejects: Option<Destination<'d>>, writing: &Writing) -> io::Result<Self> {
        let passed = Side::open(passed, "the documents that pass", writing)?;
        let rejects = rejects.map(|rejects| Side::open(rejects, "the rejects", writing)).transpose()?;
        Ok(Self { passed, rejects, layout: writing.layout, has_had_input: false })
    }

    /// The bytes that buffers and compressors take.
    pub fn memory(&self) -> u64 {
        self.passed.memory() + self.rejects.as_ref().map_or(0, Side::memory)
    }

    /// Whether the bytes of a document that is not ok are wanted.
    pub fn keeps_rejects(&self) -> bool {
        self.rejects.is_some()
    }

    /// Refuses an input that the layout has no place for. A folder may have changed since the layout was chosen.
    pub fn admit(&mut self, input: &Input) -> io::Result<()> {
        if std::mem::replace(&mut self.has_had_input, true) && self.layout == Layout::Whole {
            return Err(io::Error::new(ErrorKind::InvalidInput, "the filter was prepared for one input, and has more"));
        }
        if input.kind() == Kind::Journal { self.layout.admit_journal(input.path()) } else { Ok(()) }
    }

    /// Whether the next reject is written out at once, so that the documents before it should be written out first.
    pub fn writes_rejects_at_once(&self) -> bool {
        self.rejects.as_ref().is_some_and(Side::is_live)
    }

    /// Writes a document. Its `bytes` are asked for only if it goes somewhere.
    pub fn put<K: Kept>(&mut self, row: &Row<'_>, bytes: impl FnOnce() -> io::Result<K>) -> io::Result<()> {
        let side = match &mut self.rejects {
            _ if row.passes() => &mut self.passed,
            Some(rejects) if row.report.reason() != Some(Reason::Cancelled) => rejects,
            _ => return Ok(()),
        };
        let mut bytes = bytes()?;
        if row.report.reason().is_some() && bytes.fill_buf()?.is_empty() {
            // Nothing could be read, so there is no document. Its row names the input.
            return Ok(());
        }
        let is_line = row.document.start.is_some();
        match self.layout {
            Layout::Lines if !is_line && row.is_refused() => one_line::as_string(&mut bytes, side)?,
            Layout::Lines if !is_line => one_line::with_spaces(&mut bytes, side)?,
            _ => one_line::each_piece(&mut bytes, |piece| side.write_all(piece))?,
        }
        if is_line || self.layout == Layout::Lines {
            side.write_all(b"\n")?;
        }
        // No later document may go on before this reject is safe.
        if !row.passes() && side.is_live() { side.flush() } else { Ok(()) }
    }

    /// Writes out all documents so far.
    pub fn flush(&mut self) -> io::Result<()> {
        self.rejects.as_mut().map_or(Ok(()), Side::flush)?;
        self.passed.flush()
    }

    /// Ends both sides, and only then gives the files their names, so that a full disk leaves both as they were.
    pub fn commit(self) -> io::Result<()> {
        let (rejects, passed) = (self.rejects.map(Side::finish).transpose()?, self.passed.finish()?);
        rejects.into_iter().chain([passed]).try_for_each(side::Finished::commit)
    }
}
