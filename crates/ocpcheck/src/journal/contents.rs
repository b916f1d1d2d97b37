//! What the lines so far hold, and where.

use super::pieces::{Odd, Oddities, Oddity, Part, Piece, Settlement};
use super::series::Series;
use crate::halt::{Halt, Result};
use crate::json::{Position, text};
use crate::limits::KIB;
use crate::reader::{self, Ranges};
use crate::rewrite::{Rereadable, Span};
use crate::rules::List;
use crate::schema::Version;
use crate::spill::{ByteLog, Store};
use sha2::{Digest, Sha256};
use std::sync::Arc;
use strum::EnumCount;

/// A journal's bytes, for reading any range of them again.
pub(super) enum Text<'t> {
    File(Ranges<'t>),
    /// The bytes of a journal that is read a second time.
    Lent(&'t Contents<'t>),
    /// What has been read from a stream.
    Copy(ByteLog<{ 512 * KIB }>),
}

pub(super) struct Contents<'c> {
    pub store: Arc<Store>,
    text: Text<'c>,
    /// How many bytes have been read.
    pub length: u64,
    /// Whether the journal may still grow, so that a last line that is cut off is forgiven.
    pub is_partial: bool,
    /// The opening brace of the first line that is an object.
    pub root: Option<Position>,
    /// The key of each list, where it first appears.
    pub openings: [Option<Position>; List::COUNT],
    pub lists: Box<[Series; List::COUNT]>,
    /// Every version of the top-level members. A list stands among them as the empty span of its first key.
    pub members: Box<Series>,
    pub oddities: Oddities,
    pub lost_lines: u64,
    /// The offset of the first line that is lost, or that is cut off and forgiven.
    pub whole_until: Option<u64>,
    /// Set once there is an `ocp`: the version that the latest declares, if that is a known one.
    pub version: Option<Option<Version>>,
    /// Whether a line that has `kind` or `flow` twice has been taken as sound.
    pub has_repeats: bool,
    /// If the reader has failed: what it gave of a last line, and the message of that line's E001.
    pub broken_off: Option<(Span, String)>,
    /// The offset of the piece that starts last.
    pub last_piece: u64,
    /// The latest `run.id` that is a string: its digest, since it may be of any length, and how a message shows it.
    run_id: Option<([u8; 32], String)>,
    /// Whether the latest `run` has `ended_at`.
    pub has_ended: bool,
    /// How many records the lists have been given, counting each version.
    pub records: u64,
    /// How many lines have been taken in, blank ones aside.
    pub lines: u64,
    /// The numbers of the last two lines that were not blank, the latest last.
    last_lines: [u64; 2],
}

impl<'c> Contents<'c> {
    pub fn new(text: Text<'c>, store: Arc<Store>) -> Self {
        Self {
            store,
            text,
            length: 0,
            is_partial: false,
            root: None,
            openings: Default::default(),
            lists: Box::default(),
            members: Box::default(),
            oddities: Oddities::default(),
            lost_lines: 0,
            whole_until: None,
            version: None,
            has_repeats: false,
            broken_off: None,
            last_piece: 0,
            run_id: None,
            has_ended: false,
            records: 0,
            lines: 0,
            last_lines: [0; 2],
        }
    }

    /// For a journal that is read a second time, the contents of the first.
    pub fn earlier(&self) -> Option<&'c Contents<'c>> {
        if let Text::Lent(earlier) = self.text { Some(earlier) } else { None }
    }

    /// Takes in the bytes that have just been read, and keeps them unless a file does.
    pub fn keep(&mut self, bytes: &[u8]) -> Result<()> {
        self.length += bytes.len() as u64;
        if let Text::Copy(log) = &mut self.text { log.append(bytes, &self.store) } else { Ok(()) }
    }

    #[inline]
    pub fn add(&mut self, Piece { part, span, text }: Piece<'_>) -> Result<()> {
        if span.position.line != self.last_lines[1] {
            self.begin_line(span);
        }
        self.last_piece = self.last_piece.max(span.position.offset);
        match part {
            Part::Record(list, settlement) => {
                self.records += 1;
                self.lists[list as usize].push(text, span, settlement, &self.store)?;
            }
            Part::Opening(list) if self.openings[list as usize].is_some() => {}
            Part::Opening(list) => {
                self.openings[list as usize] = Some(span.position);
                self.members.push(None, span, Settlement::Unknown, &self.store)?;
            }
            Part::Member(_) => self.members.push(text, span, Settlement::Unknown, &self.store)?,
            Part::Version(version) => self.version = Some(version),
            Part::Run { has_ended } => self.has_ended = has_ended,
            Part::Odd(Oddity::Repeat, _) => self.has_repeats = true,
            Part::Odd(oddity, distance) => self.note(Odd { oddity, span, distance, text: text.unwrap_or_default() })?,
        }
        Ok(())
    }

    fn begin_line(&mut self, span: Span) {
        self.lines += 1;
        self.last_lines = [self.last_lines[1], span.position.line];
    }

    fn note(&mut self, odd: Odd<'_>) -> Result<()> {
        if odd.is_lost() {
            self.whole_until.get_or_insert(odd.span.position.offset);
            self.lost_lines += 1;
        }
        self.oddities.add(odd, self.last_lines[0], &self.store)
    }

    /// Takes in the id of a `run`. Returns the message of X014, if the one before it had another.
    pub fn change_run_id(&mut self, id: &[u8]) -> Option<String> {
        let (digest, to) = (Sha256::digest(id).into(), text::quoted(id));
        let (earlier, from) = self.run_id.replace((digest, to.to_string()))?;
        (earlier != digest).then(|| format!("the run's id changes from {from} to {to}"))
    }

    /// The reader has failed after `line`, which is what it gave of a last line, and may be empty.
    pub fn break_off(&mut self, line: Span, message: &str) -> Result<()> {
        self.begin_line(line);
        self.broken_off = Some((line, message.into()));
        let (oddity, text) = (Oddity::Lost { is_cut: true }, message.as_bytes());
        self.note(Odd { oddity, span: line, distance: line.length, text })
    }

    /// Gives the bytes of a span piece by piece, as a reader does.
    pub fn read_on(&self, unread: &mut Span, out: &mut [u8]) -> Result<usize> {
        let count = unread.length.min(out.len() as u64);
        self.read(unread.position.offset, &mut out[..count as usize])?;
        *unread = unread.part(count, unread.length);
        Ok(count as usize)
    }
}

impl Rereadable for Contents<'_> {
    fn length(&self) -> u64 {
        self.length
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        match &self.text {
            Text::File(file) if file.fill(out, offset) == out.len() => self.store.proceed(),
            Text::File(_) => Err(Halt::Read { position: Position::START, error: reader::shrunk() }.into()),
            Text::Lent(earlier) => earlier.read(offset, out),
            Text::Copy(log) => log.read_at(offset, out, &self.store),
        }
    }

    fn store(&self) -> &Store {
        &self.store
    }
}
