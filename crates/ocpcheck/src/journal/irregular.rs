//! The lines of a journal that are lost or suspect, in order.

use super::keys::Suspicion;
use super::text::Span;
use crate::finding::{Code, Collector};
use crate::halt::Result;
use crate::json::{Path, Position};
use crate::spill::{Pack, Spool, Store, Unpacker};

/// A line that is E001.
#[derive(Clone, Copy)]
pub(super) struct Lost<'l> {
    /// The whole line, without its line feed.
    pub line: Span,
    /// How many bytes of the line come before the fault.
    pub distance: u64,
    pub message: &'l [u8],
}

impl Lost<'_> {
    pub fn report(&self, findings: &mut Collector<'_>) {
        let message = std::fmt::from_fn(|out| out.write_str(&String::from_utf8_lossy(self.message)));
        findings.add(self.line.at(self.distance).into(), Code::E001.bucket().at(&Path::Root), message);
    }
}

/// Reports the stray line whose opening brace is at `position`.
pub(super) fn report_stray(position: Position, findings: &mut Collector<'_>) {
    let message = "the line has none of OCP's members; a record belongs in its list, as in {\"events\": [...]}";
    findings.add(position.into(), Code::X013.bucket().at(&Path::Root), message);
}

#[derive(Clone, Copy)]
pub(super) enum Irregular<'l> {
    Lost(Lost<'l>),
    Suspect {
        /// The whole line, without its line feed.
        line: Span,
        /// How many bytes of the line come before its opening brace.
        distance: u64,
        suspicion: Suspicion,
    },
}

impl Irregular<'_> {
    pub fn line(self) -> Span {
        match self {
            Irregular::Lost(Lost { line, .. }) | Irregular::Suspect { line, .. } => line,
        }
    }
}

#[derive(Default)]
pub(super) struct IrregularLines {
    spool: Spool,
    pub lost_lines: u64,
}

impl IrregularLines {
    /// Adds a line. `previous` is the number of the last line before it that is not blank, or 0.
    pub fn add(&mut self, irregular: Irregular<'_>, previous: u64, store: &Store) -> Result<()> {
        let (kind, distance, message): (u8, _, &[u8]) = match irregular {
            Irregular::Lost(Lost { distance, message, .. }) => {
                self.lost_lines += 1;
                (0, distance, message)
            }
            Irregular::Suspect { distance, suspicion: Suspicion::Stray, .. } => (1, distance, b""),
            Irregular::Suspect { distance, suspicion: Suspicion::LikeRecord, .. } => (2, distance, b""),
        };
        self.spool.append(store, |out| {
            irregular.line().pack(out);
            out.pack(distance);
            out.pack_bytes(message);
            out.pack(kind);
            out.pack(previous);
        })
    }

    /// Calls `each` with each line, and the number of the last line before it that is not blank.
    pub fn each(&self, store: &Store, mut each: impl FnMut(Irregular<'_>, u64) -> Result<()>) -> Result<()> {
        self.spool.read(store, |block| {
            let mut packed = Unpacker(block);
            while !packed.is_empty() {
                let (line, distance, message) = (Span::unpack(&mut packed), packed.number(), packed.bytes());
                let irregular = match packed.number() {
                    0 => Irregular::Lost(Lost { line, distance, message }),
                    1 => Irregular::Suspect { line, distance, suspicion: Suspicion::Stray },
                    _ => Irregular::Suspect { line, distance, suspicion: Suspicion::LikeRecord },
                };
                each(irregular, packed.number())?;
            }
            Ok(())
        })
    }

    pub fn each_lost(&self, store: &Store, mut each: impl FnMut(Lost<'_>) -> Result<()>) -> Result<()> {
        self.each(store, |irregular, _| if let Irregular::Lost(lost) = irregular { each(lost) } else { Ok(()) })
    }

    /// Calls `each` with the opening brace of each stray line.
    pub fn each_stray(&self, store: &Store, mut each: impl FnMut(Position) -> Result<()>) -> Result<()> {
        self.each(store, |irregular, _| match irregular {
            Irregular::Suspect { line, distance, suspicion: Suspicion::Stray } => each(line.at(distance)),
            _ => Ok(()),
        })
    }
}
