//! Has chunks of lines outlined on any thread, and hands them back in order.

use super::outline::Outline;
use crate::halt::{Halt, Result};
use crate::json::Position;
use crossbeam_channel::{Receiver, Sender, unbounded};
use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::thread::{Builder, Scope};

/// Chunks in flight for each thread.
const WINDOW: usize = 3;

pub(super) struct Chunk {
    /// The first `length` are whole lines. At least [`PADDING`](crate::json::PADDING) follow.
    pub buffer: Vec<u8>,
    pub length: usize,
    pub position: Position,
    pub outline: Outline,
    /// Why the outline ends before the lines do.
    pub halt: Option<Box<Halt>>,
    /// Its place in the order.
    number: usize,
}

impl Chunk {
    fn outlined(mut self: Box<Self>) -> Box<Self> {
        self.outline.clear();
        let outline = || -> Result<()> { self.outline.add_lines(&self.buffer[..self.length], self.position) };
        self.halt = panic::catch_unwind(AssertUnwindSafe(outline)).unwrap_or_else(|_| Err(Halt::panicked())).err();
        self
    }
}

type Channel = (Sender<Box<Chunk>>, Receiver<Box<Chunk>>);

pub(super) struct Crew<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    threads: usize,
    workers: usize,
    jobs: Channel,
    done: Channel,
    /// `None` until the chunk has been outlined.
    in_flight: VecDeque<Option<Box<Chunk>>>,
    /// The number of the first chunk in flight.
    oldest: usize,
    #[expect(clippy::vec_box, reason = "chunks travel boxed")]
    spare: Vec<Box<Chunk>>,
}

impl<'scope, 'env> Crew<'scope, 'env> {
    pub fn new(scope: &'scope Scope<'scope, 'env>, threads: usize) -> Self {
        let (jobs, done) = (unbounded(), unbounded());
        Self { scope, threads, workers: 0, jobs, done, in_flight: VecDeque::new(), oldest: 0, spare: Vec::new() }
    }

    /// With one thread, it is full as soon as it has a chunk.
    pub fn is_full(&self) -> bool {
        self.in_flight.len() >= if self.threads == 1 { 1 } else { WINDOW * self.threads }
    }

    pub fn chunk(&mut self) -> Box<Chunk> {
        self.spare.pop().unwrap_or_else(|| {
            let (position, outline) = (Position::START, Outline::default());
            Box::new(Chunk { buffer: Vec::new(), length: 0, position, outline, halt: None, number: 0 })
        })
    }

    pub fn recycle(&mut self, chunk: Box<Chunk>) {
        self.spare.push(chunk);
    }

    pub fn submit(&mut self, mut chunk: Box<Chunk>) {
        // Threads start only as work piles up. If the system has none to give, the others do the work.
        if self.workers < self.in_flight.len().min(self.threads - 1) {
            let (jobs, done) = (self.jobs.1.clone(), self.done.0.clone());
            let work = move || jobs.iter().try_for_each(|chunk| done.send(chunk.outlined()).ok());
            drop(Builder::new().name("ocpcheck worker".into()).spawn_scoped(self.scope, work));
            self.workers += 1;
        }
        chunk.number = self.oldest + self.in_flight.len();
        self.jobs.0.send(chunk).expect("the crew holds a receiver");
        self.in_flight.push_back(None);
    }

    /// The oldest chunk in flight, once it is outlined. Meanwhile the caller's thread outlines chunks too.
    pub fn next(&mut self) -> Option<Box<Chunk>> {
        while self.in_flight.front()?.is_none() {
            let (jobs, done) = (&self.jobs.1, &self.done.1);
            let chunk = done.try_recv().or_else(|_| jobs.try_recv().map(Chunk::outlined)).or_else(|_| done.recv());
            let chunk = chunk.expect("the crew holds a sender");
            let index = chunk.number - self.oldest;
            self.in_flight[index] = Some(chunk);
        }
        self.oldest += 1;
        self.in_flight.pop_front()?
    }
}
