//! What the lines so far hold, and where.

use super::irregular::{Irregular, IrregularLines, Lost};
use super::outline::Part;
use super::run_ids::RunIds;
use super::series::Series;
use super::settlement::Settlement;
use super::text::{Span, Text};
use crate::halt::Result;
use crate::json::Position;
use crate::rewrite::Stored;
use crate::rules::{List, Member};
use crate::schema::Version;
use crate::spill::Store;
use std::sync::Arc;
use strum::EnumCount;

pub(super) struct Contents<'c> {
    pub store: Arc<Store>,
    pub text: Text<'c>,
    /// The opening brace of the first line that is an object.
    pub root: Option<Position>,
    /// The key of each list, where it first appears.
    pub openings: [Option<Position>; List::COUNT],
    pub lists: Box<[Series; List::COUNT]>,
    /// Every version of the top-level members. A list stands among them as the empty span of its first key.
    pub members: Box<Series>,
    pub irregular: IrregularLines,
    pub run_ids: RunIds,
    /// The offset of the first line that is lost, or that is cut off and forgiven.
    pub whole_until: Option<u64>,
    /// Set once there is an `ocp`: the version that the latest declares, if that is a known one.
    pub version: Option<Option<Version>>,
    /// Whether a line that has `kind` or `flow` twice is lost.
    pub loses_repeats: bool,
    /// Whether a line that has `kind` or `flow` twice has been taken as sound.
    pub has_repeats: bool,
    /// If the reader has failed: what it gave of a last line, and the message of that line's E001.
    pub broken_off: Option<(Span, String)>,
    pub last_piece: Span,
    /// Whether the latest `run` has `ended_at`.
    pub has_ended: bool,
    /// How many records the lists have been given, counting each version.
    pub records: u64,
    /// How many lines have been taken in, blank ones aside.
    pub lines: u64,
    /// The numbers of the last two lines that were not blank, the latest last.
    last_lines: [u64; 2],
    /// How many bytes have been read.
    pub length: u64,
}

impl<'c> Contents<'c> {
    pub fn new(text: Text<'c>, store: Arc<Store>) -> Self {
        Self {
            store,
            text,
            root: None,
            openings: Default::default(),
            lists: Box::default(),
            members: Box::default(),
            irregular: IrregularLines::default(),
            run_ids: RunIds::default(),
            whole_until: None,
            version: None,
            loses_repeats: false,
            has_repeats: false,
            broken_off: None,
            last_piece: Span { position: Position::START, length: 0 },
            has_ended: false,
            records: 0,
            lines: 0,
            last_lines: [0; 2],
            length: 0,
        }
    }

    #[inline]
    pub fn add(&mut self, part: Part, span: Span, text: Option<&[u8]>) -> Result<()> {
        if span.position.line != self.last_lines[1] {
            self.begin_line(span);
        }
        self.last_piece = span;
        match part {
            Part::Record(list, settlement) => {
                self.records += 1;
                self.lists[list as usize].push(text, span, settlement, &self.store)
            }
            Part::Opening(list) if self.openings[list as usize].is_some() => Ok(()),
            Part::Opening(list) => {
                self.openings[list as usize] = Some(span.position);
                self.members.push(None, span, Settlement::Unknown, &self.store)
            }
            Part::Member { known, ends_run } => {
                self.has_ended = if known == Some(Member::Run) { ends_run } else { self.has_ended };
                self.members.push(text, span, Settlement::Unknown, &self.store)
            }
            Part::Version(version) => {
                self.version = Some(version);
                Ok(())
            }
            Part::Repeat { .. } => {
                self.has_repeats = true;
                Ok(())
            }
            Part::RunId => self.run_ids.add(text.unwrap_or_default(), span.position, &self.store),
            Part::Suspect { distance, suspicion } => {
                let suspect = Irregular::Suspect { line: span, distance, suspicion };
                self.irregular.add(suspect, self.last_lines[0], &self.store)
            }
            Part::Lost { distance, .. } => self.lose(Lost { line: span, distance, message: text.unwrap_or_default() }),
        }
    }

    fn begin_line(&mut self, span: Span) {
        self.lines += 1;
        self.last_lines = [self.last_lines[1], span.position.line];
    }

    fn lose(&mut self, lost: Lost<'_>) -> Result<()> {
        self.whole_until.get_or_insert(lost.line.position.offset);
        self.irregular.add(Irregular::Lost(lost), self.last_lines[0], &self.store)
    }

    /// The reader has failed after `line`, which is what it gave of a last line, and may be empty.
    pub fn break_off(&mut self, line: Span, message: &str) -> Result<()> {
        self.begin_line(line);
        self.broken_off = Some((line, message.into()));
        self.lose(Lost { line, distance: line.length, message: message.as_bytes() })
    }

    pub fn has_lost_lines(&self) -> bool {
        self.irregular.lost_lines > 0
    }

    /// Fills `out` with bytes that have been read before.
    pub fn read(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.text.read(offset, out, &self.store)
    }

    /// Gives the bytes of a span piece by piece, as a reader does.
    pub fn read_on(&self, unread: &mut Span, out: &mut [u8]) -> Result<usize> {
        let count = unread.length.min(out.len() as u64);
        self.read(unread.position.offset, &mut out[..count as usize])?;
        *unread = Span { position: unread.at(count), length: unread.length - count };
        Ok(count as usize)
    }
}

impl Stored for Contents<'_> {
    fn length(&self) -> u64 {
        self.length
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        Contents::read(self, offset, out)
    }

    fn store(&self) -> &Store {
        &self.store
    }
}
