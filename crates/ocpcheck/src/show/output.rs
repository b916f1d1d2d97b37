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
use crate::spill::{Sortable, Sorter, Store};
use serde::{Deserialize, Serialize};
use std::io::{BufWriter, Write};

/// The waiting matches are sorted in this much memory, and their sorted runs stay in as much again.
const IN_MEMORY: usize = MIB;

pub(super) struct MatchWriter<'o> {
    out: BufWriter<&'o mut dyn Write>,
    pub locate: Locate<'o>,
    options: &'o Options,
    budget: Budget,
    /// How many lines have been written, and how many of them had been at the latest flush.
    pub lines: u64,
    flushed_lines: u64,
    waiting: Option<WaitingMatches>,
}

/// The outermost streamed match, and the matches inside it. Those that never end are not among them.
struct WaitingMatches {
    store: Store,
    matches: Sorter<Match>,
    /// How many callers of [`MatchWriter::begin_copy`] have not ended theirs.
    users: usize,
}

/// Matches sort in the order of the document.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Match {
    start: Position,
    end: u64,
    steps: String,
}

impl Sortable for Match {
    fn weight(&self) -> usize {
        size_of::<Self>() + self.steps.capacity()
    }
}

impl<'o> MatchWriter<'o> {
    pub fn new(out: &'o mut dyn Write, locate: Locate<'o>, options: &'o Options, budget: &Budget) -> Self {
        let (out, mut budget) = (BufWriter::with_capacity(BATCH, out), *budget);
        budget.spools = budget.spools.min(IN_MEMORY);
        Self { out, locate, options, budget, lines: 0, flushed_lines: 0, waiting: None }
    }

    /// Writes a match whose bytes are at hand, unless it must wait for a value that it stands in.
    pub fn whole(&mut self, path: &Path<'_>, position: Position, value: &[u8]) -> Result<()> {
        if self.is_copying() {
            return self.wait(path, position, position.offset + value.len() as u64);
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
        let new = || WaitingMatches { store: self.options.store(&self.budget), matches: Sorter::default(), users: 0 };
        self.waiting.get_or_insert_with(new).users += 1;
    }

    /// After [`begin_copy`](Self::begin_copy): notes a match, which is written when the last copy ends.
    pub fn wait(&mut self, path: &Path<'_>, start: Position, end: u64) -> Result<()> {
        let WaitingMatches { matches, store, .. } = self.waiting.as_mut().expect("a copy has begun");
        matches.push_within(Match { start, end, steps: path.steps() }, IN_MEMORY, store)
    }

    /// Undoes one [`begin_copy`](Self::begin_copy).
    pub fn end_copy(&mut self, feed: &mut Feed<'_>) -> Result<()> {
        let waiting = self.waiting.as_mut().expect("a copy has begun");
        waiting.users -= 1;
        if waiting.users == 0 { self.write_waiting(feed) } else { Ok(()) }
    }

    /// Writes the waiting matches, and ends the copy.
    fn write_waiting(&mut self, feed: &mut Feed<'_>) -> Result<()> {
        let Some(WaitingMatches { store, mut matches, .. }) = self.waiting.take() else { return Ok(()) };
        matches.sort(|_| true);
        for found in matches.entries(&store) {
            let Match { start, end, steps } = found?;
            self.begin_line(&steps, start)?;
            feed.copy(start.offset..end, |bytes| self.write_on_one_line(bytes))?;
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
