//! Whole lines of a journal, as a job that any thread can outline.

use super::outline::Outline;
use crate::halt::Halt;
use crate::json::Position;
use crate::pool::Job;
use std::panic::{self, AssertUnwindSafe};

pub(super) struct Chunk {
    /// The first `length` bytes are whole lines. At least [`PADDING`](crate::json::PADDING) follow.
    pub buffer: Vec<u8>,
    pub length: usize,
    pub position: Position,
    pub outline: Outline,
    /// Why the outline ends before the lines do.
    pub halt: Option<Box<Halt>>,
}

impl Default for Chunk {
    fn default() -> Self {
        Self { buffer: Vec::new(), length: 0, position: Position::START, outline: Outline::default(), halt: None }
    }
}

impl Job for Box<Chunk> {
    type Done = Self;
    type Tools = ();

    fn run(mut self, (): &mut ()) -> Self {
        self.outline.clear();
        let outline = AssertUnwindSafe(|| self.outline.add_lines(&self.buffer[..self.length], self.position));
        self.halt = panic::catch_unwind(outline).unwrap_or_else(|_| Err(Halt::panicked())).err();
        self
    }
}
