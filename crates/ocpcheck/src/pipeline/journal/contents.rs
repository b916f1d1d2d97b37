//! What the lines so far hold, and where.

use super::outline::Part;
use super::series::Series;
use super::text::{Span, Text};
use crate::finding::{Code, Collector};
use crate::halt::Result;
use crate::json::{Path, Position};
use crate::pipeline::input::Ranges;
use crate::rules::{List, Member};
use crate::spill::{Pack, Spool, Store, Unpacker};
use strum::EnumCount;

pub(super) struct Contents<'c> {
    pub store: &'c Store,
    pub text: Text<'c>,
    /// The opening brace of the first line that is an object.
    pub root: Option<Position>,
    /// The key of each list, where it first appears.
    pub openings: [Option<Position>; List::COUNT],
    pub lists: Box<[Series; List::COUNT]>,
    /// A list stands among them as the empty span of its opening.
    pub members: Box<Series>,
    lost: Spool,
    /// The offset of the first line that is lost, or that is cut off and forgiven.
    pub whole_until: Option<u64>,
    /// The latest `run` has `ended_at`.
    pub has_ended: bool,
    /// Of all lists, counting each version.
    pub records: u64,
    /// How many bytes have been read.
    pub length: u64,
}

/// A line that is E001.
pub(super) struct Lost<'l> {
    /// Without its line feed.
    pub line: Span,
    pub distance: u64,
    pub message: &'l [u8],
}

impl Lost<'_> {
    pub fn report(&self, findings: &mut Collector<'_>) {
        let message = std::fmt::from_fn(|out| out.write_str(&String::from_utf8_lossy(self.message)));
        findings.add(self.line.at(self.distance).into(), Code::E001.bucket().at(&Path::Root), message);
    }
}

impl<'c> Contents<'c> {
    pub fn new(file: Option<Ranges<'c>>, store: &'c Store) -> Self {
        Self {
            store,
            text: Text::new(file),
            root: None,
            openings: Default::default(),
            lists: Box::default(),
            members: Box::default(),
            lost: Spool::default(),
            whole_until: None,
            has_ended: false,
            records: 0,
            length: 0,
        }
    }

    #[inline]
    pub fn add(&mut self, part: Part, span: Span, text: Option<&[u8]>) -> Result<()> {
        match part {
            Part::Record(list) => {
                self.records += 1;
                self.lists[list as usize].push(text, span, self.store)
            }
            Part::Opening(list) if self.openings[list as usize].is_some() => Ok(()),
            Part::Opening(list) => {
                self.openings[list as usize] = Some(span.position);
                self.members.push(None, span, self.store)
            }
            Part::Member { known, ends_run } => {
                self.has_ended = if known == Some(Member::Run) { ends_run } else { self.has_ended };
                self.members.push(text, span, self.store)
            }
            Part::Lost { distance, .. } => {
                self.whole_until.get_or_insert(span.position.offset);
                self.lost.append(self.store, |out| {
                    span.pack(out);
                    out.pack(distance);
                    out.pack_bytes(text.unwrap_or_default());
                })
            }
        }
    }

    pub fn has_lost_lines(&self) -> bool {
        !self.lost.is_empty()
    }

    pub fn each_lost(&self, mut each: impl FnMut(Lost<'_>) -> Result<()>) -> Result<()> {
        self.lost.read(self.store, |block| {
            let mut packed = Unpacker(block);
            while !packed.is_empty() {
                each(Lost { line: Span::unpack(&mut packed), distance: packed.number(), message: packed.bytes() })?;
            }
            Ok(())
        })
    }

    /// Fills `out` with bytes that have been read before.
    pub fn read(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.text.read(offset, out, self.store)
    }
}
