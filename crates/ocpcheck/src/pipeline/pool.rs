//! Has batches checked on any thread, and hands them back in order.

use super::batch::{Batch, Task};
use crate::Options;
use crate::index::Ids;
use crate::json::Parser;
use crossbeam_channel::{Receiver, Sender, unbounded};
use std::collections::VecDeque;
use std::thread::{Builder, Scope};

/// Batches in flight for each thread: enough that none idles while the caller's thread checks one itself.
const WINDOW: usize = 2;

/// A batch and its place in the order.
type Job = (usize, Box<Batch>);

pub(super) struct Pool<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    pub ids: &'env Ids<'env>,
    options: &'env Options,
    /// The caller's own.
    pub parser: Parser,
    threads: usize,
    running: usize,
    jobs: (Sender<Job>, Receiver<Job>),
    done: (Sender<Job>, Receiver<Job>),
    /// `None` until the batch has been checked.
    in_flight: VecDeque<Option<Box<Batch>>>,
    /// The place of the first batch in flight.
    oldest: usize,
    #[expect(clippy::vec_box, reason = "batches travel boxed")]
    spare: Vec<Box<Batch>>,
}

impl<'scope, 'env> Pool<'scope, 'env> {
    pub fn new(
        scope: &'scope Scope<'scope, 'env>,
        ids: &'env Ids<'env>,
        options: &'env Options,
        threads: usize,
    ) -> Self {
        let (parser, in_flight, spare) = Default::default();
        let (jobs, done) = (unbounded(), unbounded());
        Self { scope, ids, options, parser, threads, running: 1, jobs, done, in_flight, oldest: 0, spare }
    }

    pub fn is_full(&self) -> bool {
        self.in_flight.len() > if self.threads == 1 { 0 } else { WINDOW * self.threads - 1 }
    }

    pub fn batch(&mut self, task: Task) -> Box<Batch> {
        let mut batch = self.spare.pop().unwrap_or_else(|| Box::new(Batch::new(task, self.ids)));
        batch.task = task;
        batch
    }

    pub fn recycle(&mut self, batch: Box<Batch>) {
        self.spare.push(batch);
    }

    pub fn submit(&mut self, batch: Box<Batch>) {
        // Threads start only as work piles up, so a small document starts none.
        if self.running < self.threads.min(self.in_flight.len() + 1) {
            self.start_worker();
        }
        self.jobs.0.send((self.oldest + self.in_flight.len(), batch)).expect("the pool holds a receiver");
        self.in_flight.push_back(None);
    }

    fn start_worker(&mut self) {
        let (jobs, done, ids, options) = (self.jobs.1.clone(), self.done.0.clone(), self.ids, self.options);
        let work = move || {
            let mut parser = Parser::default();
            jobs.iter().try_for_each(|(place, mut batch)| {
                batch.check(&mut parser, ids, options);
                done.send((place, batch)).ok()
            })
        };
        // If the system has no thread to give, the others do the work.
        drop(Builder::new().name("ocpcheck worker".into()).spawn_scoped(self.scope, work));
        self.running += 1;
    }

    /// The oldest batch in flight, once it is checked. Meanwhile the caller's thread checks batches too.
    pub fn next(&mut self) -> Option<Box<Batch>> {
        while self.in_flight.front()?.is_none() {
            let work = |_| {
                let (place, mut batch) = self.jobs.1.try_recv()?;
                batch.check(&mut self.parser, self.ids, self.options);
                Ok::<_, crossbeam_channel::TryRecvError>((place, batch))
            };
            let job = self.done.1.try_recv().or_else(work).or_else(|_| self.done.1.recv());
            let (place, batch) = job.expect("the pool holds a sender");
            self.in_flight[place - self.oldest] = Some(batch);
        }
        self.oldest += 1;
        self.in_flight.pop_front()?
    }
}
