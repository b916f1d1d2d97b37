//! Writes a line for each match.
//!
//! A value that is streamed may have any size, and may turn out to be cut off. So the feed keeps its bytes until it
//! ends, and the matches inside it wait behind it.

use super::Locate;
use crate::budget::Budget;
use crate::halt::{Halt, Result};
use crate::json::{Path, Position};
use crate::limits::{BATCH, MIB};
use crate::options::Options;
use crate::reader::Feed;
use crate::spill::{ByteLog, Store};
use std::io::{BufWriter, Write};

/// The waiting matches stay in memory up to this size.
const IN_MEMORY: usize = 2 * MIB;

/// A waiting match is its line, column, offset and end, and the length of its path, as five words. Its path follows.
const HEAD: usize = 5;
const WORD: usize = size_of::<u64>();
const END: u64 = 3 * WORD as u64;
/// The end of a value that has not ended.
const OPEN: u64 = 0;

pub(super) struct Output<'o> {
    out: BufWriter<&'o mut dyn Write>,
    pub locate: Locate<'o>,
    options: &'o Options,
    budget: Budget,
    /// How many lines have been written, and how many of them had been at the latest flush.
    pub lines: u64,
    flushed_lines: u64,
    waiting: Option<WaitingMatches>,
}

/// The outermost streamed match, and the matches inside it, in order.
struct WaitingMatches {
    store: Store,
    log: ByteLog<BATCH>,
    /// How many callers of [`Output::begin_copy`] have not ended theirs.
    users: usize,
}

/// The place of a streamed match among the waiting ones.
pub(super) struct Ticket(u64);

impl WaitingMatches {
    fn push(&mut self, path: &Path<'_>, position: Position, end: u64) -> Result<Ticket> {
        let (ticket, path) = (Ticket(self.log.len()), path.steps());
        let head: [u64; HEAD] = [position.line, position.column, position.offset, end, path.len() as u64];
        self.log.append(head.map(u64::to_ne_bytes).as_flattened(), &self.store)?;
        self.log.append(path.as_bytes(), &self.store).map(|()| ticket)
    }
}

impl<'o> Output<'o> {
    pub fn new(out: &'o mut dyn Write, locate: Locate<'o>, options: &'o Options, budget: &Budget) -> Self {
        let (out, mut budget) = (BufWriter::with_capacity(BATCH, out), *budget);
        budget.spools = budget.spools.min(IN_MEMORY);
        Self { out, locate, options, budget, lines: 0, flushed_lines: 0, waiting: None }
    }

    /// Writes a match whose bytes are at hand, unless it must wait for a value that it stands in.
    pub fn whole(&mut self, path: &Path<'_>, position: Position, value: &[u8]) -> Result<()> {
        if let Some(waiting) = &mut self.waiting {
            return waiting.push(path, position, position.offset + value.len() as u64).map(drop);
        }
        self.begin_line(&path.steps(), position)?;
        self.write_on_one_line(value)?;
        self.end_line()
    }

    pub fn is_copying(&self) -> bool {
        self.waiting.is_some()
    }

    /// Has the feed keep the input from `offset` on, since a streamed match may come next.
    pub fn begin_copy(&mut self, offset: u64, feed: &mut Feed<'_>) {
        feed.wanted_from = feed.wanted_from.min(offset);
        let new = || WaitingMatches { store: self.options.store(&self.budget), log: ByteLog::default(), users: 0 };
        self.waiting.get_or_insert_with(new).users += 1;
    }

    /// Notes that a streamed match starts, after [`begin_copy`](Self::begin_copy).
    pub fn open(&mut self, path: &Path<'_>, position: Position) -> Result<Ticket> {
        self.waiting.as_mut().expect("a copy has begun").push(path, position, OPEN)
    }

    /// Undoes one [`begin_copy`](Self::begin_copy). The match of the `ticket` ends where the framer stands.
    pub fn end_copy(&mut self, ticket: Option<Ticket>, feed: &mut Feed<'_>) -> Result<()> {
        let waiting = self.waiting.as_mut().expect("a copy has begun");
        if let Some(Ticket(place)) = ticket {
            waiting.log.overwrite(place + END, &feed.framer.offset().to_ne_bytes(), &waiting.store)?;
        }
        waiting.users -= 1;
        if waiting.users == 0 { self.write_waiting(feed) } else { Ok(()) }
    }

    /// Writes the waiting matches that are whole, and ends the copy.
    fn write_waiting(&mut self, feed: &mut Feed<'_>) -> Result<()> {
        let Some(WaitingMatches { store, log: waiting, .. }) = self.waiting.take() else { return Ok(()) };
        let (mut place, mut buffer) = (0, Vec::new());
        while place < waiting.len() {
            let mut head = [[0; WORD]; HEAD];
            waiting.read_at(place, head.as_flattened_mut(), &store)?;
            let [line, column, offset, end, path_length] = head.map(u64::from_ne_bytes);
            buffer.resize(path_length as usize, 0);
            waiting.read_at(place + (HEAD * WORD) as u64, &mut buffer, &store)?;
            place += (HEAD * WORD) as u64 + path_length;
            if end == OPEN {
                continue;
            }
            self.begin_line(&String::from_utf8_lossy(&buffer), Position { line, column, offset })?;
            feed.copy(offset..end, |bytes| self.write_on_one_line(bytes))?;
            self.end_line()?;
        }
        feed.wanted_from = u64::MAX;
        Ok(())
    }

    fn begin_line(&mut self, steps: &str, position: Position) -> Result<()> {
        let Position { line, column, offset } = (self.locate)(position)?;
        // A path holds no control character.
        let path = steps.replace('\\', r"\\").replace('"', r#"\""#);
        let head = format_args!(r#"{{"path":"${path}","line":{line},"column":{column},"offset":{offset},"value":"#);
        Ok(self.out.write_fmt(head).map_err(Halt::Write)?)
    }

    /// In JSON a line break stands only between tokens, where a space means the same.
    fn write_on_one_line(&mut self, mut bytes: &[u8]) -> Result<()> {
        while let Some(line_break) = memchr::memchr2(b'\n', b'\r', bytes) {
            self.out.write_all(&bytes[..line_break]).and_then(|()| self.out.write_all(b" ")).map_err(Halt::Write)?;
            bytes = &bytes[line_break + 1..];
        }
        Ok(self.out.write_all(bytes).map_err(Halt::Write)?)
    }

    fn end_line(&mut self) -> Result<()> {
        self.lines += 1;
        Ok(self.out.write_all(b"}\n").map_err(Halt::Write)?)
    }

    pub fn flush(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.flushed_lines, self.lines) < self.lines {
            self.out.flush().map_err(Halt::Write)?;
        }
        Ok(())
    }

    /// Writes all that is whole, and gives up the matches that are open. Call it whenever the reading halts.
    pub fn finish(&mut self, feed: &mut Feed<'_>) -> Result<()> {
        let written = self.write_waiting(feed);
        self.flush().and(written)
    }
}
