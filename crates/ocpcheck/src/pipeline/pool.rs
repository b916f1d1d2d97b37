//! Has batches read and checked on any thread, and hands them back in order.

use super::batch::{Checked, Items, Shared, Start, Task, Tools};
use super::input::Ranges;
use super::separator::Separator;
use crate::halt::Result;
use crate::json::PADDING;
use crossbeam_channel::{Receiver, Sender, unbounded};
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::thread::{Builder, Scope};

/// Batches in flight for each thread: enough that none idles while the caller's thread checks one itself.
const WINDOW: usize = 3;

/// Some records, if the guesses are right by which they were cut.
#[derive(Default)]
pub(super) struct Batch {
    /// It has [`PADDING`] after the input.
    pub buffer: Vec<u8>,
    /// The records' part of the buffer.
    pub range: Range<usize>,
    /// Of `buffer[0]`, in the input.
    pub offset: u64,
    pub checked: Checked,
}

/// Where a job's bytes are.
pub(super) enum Bytes {
    /// In the batch.
    Read,
    /// In the file: from the first separator at or after the batch's offset, to the first in the next batch.
    /// The first of a run starts at its very offset.
    InFile { separator: Arc<Separator>, is_first: bool },
}

pub(super) struct Job {
    pub batch: Box<Batch>,
    pub bytes: Bytes,
    pub task: Task,
}

/// A checked batch, or why the check must end if it turns out to be rightly cut.
pub(super) struct Done {
    pub batch: Box<Batch>,
    pub outcome: Result<()>,
}

impl Batch {
    /// Room for this many bytes of input.
    pub fn reserve(&mut self, length: usize) {
        self.buffer.resize(self.buffer.len().max(length + PADDING), 0);
    }

    fn read(&mut self, file: Ranges<'_>, size: usize, separator: &Separator, is_first: bool) {
        let (mut filled, mut end) = (0, None);
        // The next separator is nearly always close.
        for wanted in [size + size / 32, 2 * size] {
            self.reserve(wanted);
            filled += file.fill(&mut self.buffer[filled..wanted], self.offset + filled as u64);
            end = self.buffer.get(size..filled).and_then(|next| separator.first(next)).map(|end| size + end);
            if end.is_some() || filled < wanted {
                break;
            }
        }
        let end = end.unwrap_or(filled);
        self.range = if is_first { 0 } else { separator.first(&self.buffer[..filled]).unwrap_or(end).min(end) }..end;
    }
}

impl Job {
    fn run(self, file: Option<Ranges<'_>>, tools: &mut Tools, shared: &Shared<'_>) -> Done {
        let Self { mut batch, bytes, task } = self;
        if let (Bytes::InFile { separator, is_first }, Some(file)) = (bytes, file) {
            batch.read(file, shared.budget.batch, &separator, is_first);
        }
        let items = Items {
            bytes: &batch.buffer[batch.range.start..],
            length: batch.range.len(),
            offset: batch.offset + batch.range.start as u64,
            start: Start::AfterRecord,
            until: shared.budget.batch + 1,
            longest_tape: shared.budget.batch,
        };
        let outcome = batch.checked.fill(items, task, tools, shared);
        Done { batch, outcome }
    }
}

/// Each job and result travels with its place in the order.
type Channel<T> = (Sender<(usize, T)>, Receiver<(usize, T)>);

struct Channels {
    jobs: Channel<Job>,
    done: Channel<Done>,
}

pub(super) struct Pool<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    shared: &'env Shared<'env>,
    file: Option<Ranges<'env>>,
    /// Made for the first job, so that a small document needs none.
    channels: Option<Channels>,
    workers: usize,
    /// `None` until the batch has been checked.
    in_flight: VecDeque<Option<Done>>,
    /// The place of the first batch in flight.
    oldest: usize,
    #[expect(clippy::vec_box, reason = "batches travel boxed")]
    spare: Vec<Box<Batch>>,
}

impl<'scope, 'env> Pool<'scope, 'env> {
    pub fn new(scope: &'scope Scope<'scope, 'env>, shared: &'env Shared<'env>, file: Option<Ranges<'env>>) -> Self {
        Self {
            scope,
            shared,
            file,
            channels: None,
            workers: 0,
            in_flight: VecDeque::new(),
            oldest: 0,
            spare: Vec::new(),
        }
    }

    pub fn is_full(&self) -> bool {
        let threads = self.shared.budget.threads;
        self.in_flight.len() >= if threads == 1 { 1 } else { WINDOW * threads }
    }

    pub fn batch(&mut self) -> Box<Batch> {
        self.spare.pop().unwrap_or_default()
    }

    pub fn recycle(&mut self, batch: Box<Batch>) {
        self.spare.push(batch);
    }

    pub fn submit(&mut self, job: Job) {
        let channels = self.channels.get_or_insert_with(|| Channels { jobs: unbounded(), done: unbounded() });
        // Threads start only as work piles up.
        if self.workers < self.in_flight.len().min(self.shared.budget.threads - 1) {
            let (jobs, done, shared, file) = (channels.jobs.1.clone(), channels.done.0.clone(), self.shared, self.file);
            let work = move || {
                let mut tools = Tools::default();
                jobs.iter().try_for_each(|(place, job)| done.send((place, job.run(file, &mut tools, shared))).ok())
            };
            // If the system has no thread to give, the others do the work.
            drop(Builder::new().name("ocpcheck worker".into()).spawn_scoped(self.scope, work));
            self.workers += 1;
        }
        channels.jobs.0.send((self.oldest + self.in_flight.len(), job)).expect("the pool holds a receiver");
        self.in_flight.push_back(None);
    }

    /// The oldest batch in flight, once it is checked. Meanwhile the caller's thread checks batches with its `tools`.
    pub fn next(&mut self, tools: &mut Tools) -> Option<Done> {
        let Channels { jobs, done } = self.channels.as_ref()?;
        while self.in_flight.front()?.is_none() {
            let work = |_| jobs.1.try_recv().map(|(place, job)| (place, job.run(self.file, tools, self.shared)));
            let (place, done) =
                done.1.try_recv().or_else(work).or_else(|_| done.1.recv()).expect("the pool holds a sender");
            self.in_flight[place - self.oldest] = Some(done);
        }
        self.oldest += 1;
        self.in_flight.pop_front()?
    }

    /// Every batch in flight, in order. Those that no thread has begun are not checked.
    #[expect(clippy::vec_box, reason = "batches travel boxed")]
    pub fn abandon(&mut self) -> Vec<Box<Batch>> {
        let Some(Channels { jobs, done }) = &self.channels else { return Vec::new() };
        let mut batches: Vec<_> = self.in_flight.drain(..).map(|done| done.map(|done| done.batch)).collect();
        while batches.iter().any(Option::is_none) {
            let unchecked = jobs.1.try_recv().map(|(place, job)| (place, job.batch));
            let checked = |_| done.1.recv().map(|(place, done)| (place, done.batch));
            let (place, batch) = unchecked.or_else(checked).expect("the pool holds a sender");
            batches[place - self.oldest] = Some(batch);
        }
        batches.into_iter().flatten().collect()
    }
}
