//! A run of whole records, with all that checking them yields.

use crate::Options;
use crate::finding::{Drafts, Filter, Sink};
use crate::halt::{Halt, Result};
use crate::index::{Ids, Phase};
use crate::json::{Chunk, Layout, Parser, Starts};
use crate::rules::{Check, List, Notes};
use crate::stage::Stage;
use std::panic::{self, AssertUnwindSafe};

/// What the document's state means for a batch.
#[derive(Clone, Copy)]
pub(super) struct Task {
    pub list: List,
    pub layout: Layout,
    pub filter: Filter,
    pub phase: Phase,
    /// The chunk's end is a guess, so failing to parse proves nothing about the input.
    pub guessed: bool,
}

pub(super) struct Batch {
    pub task: Task,
    pub chunk: Chunk,
    pub notes: Notes,
    pub drafts: Drafts,
    /// Of each record, in the chunk.
    starts: Starts,
    /// Whether the chunk parsed.
    pub outcome: Result<bool>,
}

impl Batch {
    pub fn new(task: Task, ids: &Ids<'_>) -> Self {
        let (chunk, drafts, starts) = Default::default();
        Self { task, chunk, notes: Notes::new(ids), drafts, starts, outcome: Ok(false) }
    }

    pub fn records(&self) -> u64 {
        self.starts.len() as u64
    }

    /// A panic becomes the outcome, so that the thread that waits for the batch always gets it.
    pub fn check(&mut self, parser: &mut Parser, ids: &Ids<'_>, options: &Options) {
        self.outcome =
            panic::catch_unwind(AssertUnwindSafe(|| Stage::Tape.run(|| self.try_check(parser, ids, options))))
                .unwrap_or_else(|_| Err(Halt::Internal("a worker panicked".into()).into()));
    }

    fn try_check(&mut self, parser: &mut Parser, ids: &Ids<'_>, options: &Options) -> Result<bool> {
        let Self { task, chunk, notes, drafts, starts, .. } = self;
        assert!(
            options.tuning.panic_at.is_none_or(|offset| !chunk.offsets().contains(&offset)),
            "a test asked for this"
        );
        notes.clear();
        let parsed = parser.parse(chunk.bytes(), task.layout, |tape| {
            Stage::Schema.run(|| task.list.check(tape.values(), &mut Check::new(drafts, task.filter, options), notes));
            tape.locate(chunk.bytes(), starts);
        });
        if parsed.is_none() {
            return Ok(false);
        }
        if !self.drafts.written.is_empty() || self.notes.facts.needs_positions(self.task.phase) {
            self.locate();
        }
        Stage::Interning.run(|| ids.digest(&mut self.notes.facts, self.task.phase))?;
        Ok(true)
    }

    /// Works out the position of each record, unless that has been done.
    pub fn locate(&mut self) {
        let (json, positions) = (self.chunk.bytes(), &mut self.notes.facts.positions);
        if positions.is_empty() {
            self.chunk.position.each_after(json, self.starts.offsets(json), positions);
        }
    }

    /// Checks the records again, for the findings that did not fit among the drafts.
    pub fn replay(&self, sink: &mut dyn Sink, parser: &mut Parser, ids: &Ids<'_>, options: &Options) {
        parser.parse(self.chunk.bytes(), self.task.layout, |tape| {
            self.task.list.check(tape.values(), &mut Check::new(sink, self.task.filter, options), &mut Notes::new(ids));
        });
    }
}
