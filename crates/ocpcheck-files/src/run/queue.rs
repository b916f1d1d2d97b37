//! Small documents wait here in batches, to be checked side by side while the caller's thread reads and reports.

use super::Run;
use super::small::{Checked, Checker, Job};
use crate::Input;
use crossbeam_channel::{Receiver, Sender, bounded, unbounded};
use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::Scope;

const BATCH_JOBS: usize = 32;
const BATCH_BYTES: usize = 256 << 10;
const BATCHES_PER_THREAD: usize = 4;
const MAX_THREADS: u64 = 64;
const BUDGET_PER_THREAD: u64 = 8 << 20;
/// Checking can take 500 times a document's bytes, and the threads together may have a quarter of the budget.
const BUDGET_PER_BYTE: u64 = 2048;
/// Outcomes that wait may take one part in this many of the budget.
const WAITING_SHARE: u64 = 16;
/// How many times its size an archive is assumed to hold.
const EXPANSION: u64 = 16;

/// Jobs, and the outcomes of the first so many. The caller's thread checks the rest, each in its turn.
pub(super) struct Batch {
    pub jobs: Vec<Job>,
    /// `None` for a file that must be streamed.
    pub outcomes: Vec<Option<Checked>>,
    /// What the outcomes take.
    pub memory: usize,
}

struct Task {
    jobs: Vec<Job>,
    /// For the outcomes.
    room: usize,
    done: Sender<Batch>,
}

impl Task {
    fn run(self, checker: &Checker, buffer: &mut Vec<u8>) {
        let mut room = self.room;
        let mut outcomes = Vec::with_capacity(self.jobs.len());
        outcomes.extend(self.jobs.iter().map_while(|job| match checker.load(job, buffer) {
            Some((document, json)) => checker.check(document, json, &mut room).map(Some),
            None => Some(None),
        }));
        // Nobody waits for the batch once the run is over.
        drop(self.done.send(Batch { jobs: self.jobs, outcomes, memory: self.room - room }));
    }
}

enum Slot {
    Running(Receiver<Batch>),
    Done(Batch),
}

pub(super) struct Queue<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    pub checker: Arc<Checker>,
    /// The caller's included.
    threads: usize,
    workers: usize,
    room_per_batch: usize,
    /// The batch that is being filled.
    open: Vec<Job>,
    open_bytes: usize,
    /// Every batch that is not yet reported, in order.
    slots: VecDeque<Slot>,
    sender: Sender<Task>,
    tasks: Receiver<Task>,
    buffer: Vec<u8>,
}

impl<'scope, 'env> Queue<'scope, 'env> {
    pub fn new(scope: &'scope Scope<'scope, 'env>, run: &Run, is_live: bool) -> Self {
        let options = &run.options;
        let budget = options.max_memory.saturating_sub(options.reserved_memory);
        let threads = (options.threads as u64).min(budget / BUDGET_PER_THREAD).clamp(1, MAX_THREADS);
        let largest = (budget / BUDGET_PER_BYTE / threads).clamp(4 << 10, 1 << 20) as usize;
        let room = budget / WAITING_SHARE / threads / BATCHES_PER_THREAD as u64;
        let (sender, tasks) = unbounded();
        Self {
            scope,
            checker: Arc::new(Checker::new(run, is_live, largest)),
            threads: threads as usize,
            workers: 0,
            room_per_batch: room.min(8 << 20) as usize,
            open: Vec::new(),
            open_bytes: 0,
            slots: VecDeque::new(),
            sender,
            tasks,
            buffer: Vec::new(),
        }
    }

    fn expected_bytes(input: &Input, size: u64) -> u64 {
        if input.name.looks_compressed { size.saturating_mul(EXPANSION) } else { size }
    }

    pub fn takes(&self, input: &Input, size: u64) -> bool {
        Self::expected_bytes(input, size) <= self.checker.largest as u64
    }

    pub fn push(&mut self, job: Job) {
        self.open_bytes += match &job {
            Job::File { input, size } => Self::expected_bytes(input, *size) as usize,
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
        let (done, outcome) = bounded(1);
        drop(self.sender.send(Task { jobs: std::mem::take(&mut self.open), room: self.room_per_batch, done }));
        self.slots.push_back(Slot::Running(outcome));
        self.open_bytes = 0;
        if self.workers + 1 < self.threads.min(self.slots.len()) {
            let (checker, tasks) = (self.checker.clone(), self.tasks.clone());
            let work = move || {
                let mut buffer = Vec::new();
                tasks.iter().for_each(|task| task.run(&checker, &mut buffer));
            };
            // If the system has no thread to give, the caller's does the work.
            drop(std::thread::Builder::new().name("ocpcheck worker".into()).spawn_scoped(self.scope, work));
            self.workers += 1;
        }
    }

    pub fn is_full(&self) -> bool {
        self.slots.len() >= self.threads * BATCHES_PER_THREAD
    }

    /// The oldest batch.
    pub fn pop(&mut self) -> Option<Batch> {
        let slot = self.slots.pop_front()?;
        Some(self.wait(slot))
    }

    /// Rather than idle, the caller's thread checks batches too.
    fn wait(&mut self, slot: Slot) -> Batch {
        let outcome = match slot {
            Slot::Done(batch) => return batch,
            Slot::Running(outcome) => outcome,
        };
        while outcome.is_empty()
            && let Ok(task) = self.tasks.try_recv()
        {
            task.run(&self.checker, &mut self.buffer);
        }
        outcome.recv().expect("a worker has panicked")
    }

    /// Waits until no thread is at work, and returns the memory that the waiting outcomes take.
    pub fn settle(&mut self) -> usize {
        let batches: Vec<_> = std::mem::take(&mut self.slots).into_iter().map(|slot| self.wait(slot)).collect();
        let memory = batches.iter().map(|batch| batch.memory).sum();
        self.slots.extend(batches.into_iter().map(Slot::Done));
        memory
    }
}

impl Drop for Queue<'_, '_> {
    /// A run that ends early does not wait for batches that no thread has begun.
    fn drop(&mut self) {
        self.tasks.try_iter().for_each(drop);
    }
}
