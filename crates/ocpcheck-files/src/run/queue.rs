//! Small documents wait here in batches, to be checked side by side while the caller's thread reads and reports.

use super::Run;
use super::small::{Checked, Checker, Job};
use crate::Input;
use ocpcheck::private::{self, MAX_THREADS, OrderedPool};
use std::sync::Arc;
use std::thread::Scope;

const BATCH_JOBS: usize = 32;
const BATCH_BYTES: usize = 256 << 10;
const BATCHES_PER_THREAD: usize = 4;
const BUDGET_PER_THREAD: u64 = 8 << 20;
/// Checking can take 500 times a document's bytes, and the threads together may have a quarter of the budget.
const BUDGET_PER_BYTE: u64 = 2048;
/// Outcomes that wait may take one part in this many of the budget.
const WAITING_SHARE: u64 = 16;

/// Jobs, and the outcomes of the first so many. The caller's thread checks the rest, each in its turn.
pub(super) struct Batch {
    pub jobs: Vec<Job>,
    /// An outcome is `None` for a file that must be streamed.
    pub outcomes: Vec<Option<Checked>>,
    /// The memory that the outcomes take.
    pub memory: usize,
}

struct BatchJob {
    jobs: Vec<Job>,
    checker: Arc<Checker>,
    /// The memory that the outcomes may take.
    room: usize,
}

impl private::Job for BatchJob {
    type Done = Batch;
    /// The buffer that files are read into.
    type Tools = Vec<u8>;

    fn run(self, buffer: &mut Vec<u8>) -> Batch {
        let (checker, mut room) = (self.checker, self.room);
        let mut outcomes = Vec::with_capacity(self.jobs.len());
        outcomes.extend(self.jobs.iter().map_while(|job| match checker.load(job, buffer) {
            Some((document, json)) => checker.check(document, json, &mut room).map(Some),
            None => Some(None),
        }));
        Batch { jobs: self.jobs, outcomes, memory: self.room - room }
    }
}

/// Gathers small documents into batches for the pool.
pub(super) struct Queue<'scope, 'env> {
    pool: OrderedPool<'scope, 'env, BatchJob>,
    pub checker: Arc<Checker>,
    room_per_batch: usize,
    /// The batch that is being filled.
    open: Vec<Job>,
    open_bytes: usize,
    /// The buffer that the caller's thread reads files into.
    buffer: Vec<u8>,
}

impl<'scope, 'env> Queue<'scope, 'env> {
    pub fn new(scope: &'scope Scope<'scope, 'env>, run: &Run, is_live: bool, has_gate: bool) -> Self {
        let options = &run.options;
        let budget = options.max_memory.saturating_sub(options.reserved());
        let threads = (options.threads as u64).min(budget / BUDGET_PER_THREAD).clamp(1, MAX_THREADS as u64);
        let largest = (budget / BUDGET_PER_BYTE / threads).clamp(4 << 10, 1 << 20) as usize;
        let room = budget / WAITING_SHARE / threads / BATCHES_PER_THREAD as u64;
        Self {
            pool: OrderedPool::new(scope, threads as usize, BATCHES_PER_THREAD),
            checker: Arc::new(Checker::new(run, is_live, has_gate, largest)),
            room_per_batch: room.min(8 << 20) as usize,
            open: Vec::new(),
            open_bytes: 0,
            buffer: Vec::new(),
        }
    }

    pub fn takes(&self, input: &Input, size: u64) -> bool {
        input.name.expected_bytes(size) <= self.checker.largest as u64
    }

    pub fn push(&mut self, job: Job) {
        self.open_bytes += match &job {
            Job::File { input, size } => input.name.expected_bytes(*size) as usize,
            Job::Line { line, .. } => line.bytes().len(),
        };
        self.open.reserve_exact(BATCH_JOBS - self.open.len());
        self.open.push(job);
        if self.open.len() == BATCH_JOBS || self.open_bytes >= BATCH_BYTES {
            self.submit();
        }
    }

    /// Lets the threads have the open batch.
    pub fn submit(&mut self) {
        if self.open.is_empty() {
            return;
        }
        let (jobs, checker) = (std::mem::take(&mut self.open), self.checker.clone());
        self.pool.submit(BatchJob { jobs, checker, room: self.room_per_batch });
        self.open_bytes = 0;
    }

    pub fn is_full(&self) -> bool {
        self.pool.is_full()
    }

    /// Waits for the oldest batch.
    pub fn pop(&mut self) -> Option<Batch> {
        self.pool.next(&mut self.buffer)
    }

    /// Waits until no thread is at work, and returns the memory that the waiting outcomes take.
    pub fn settle(&mut self) -> usize {
        self.pool.finish_all(&mut self.buffer).map(|batch| batch.memory).sum()
    }
}
