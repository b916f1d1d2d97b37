//! Has batches read and checked on any thread, and hands them back in order.

use super::batch::{Checked, Items, Shared, Start, Task, Tools};
use super::input::Ranges;
use super::separator::Separator;
use crate::halt::Result;
use crate::json::PADDING;
use crate::pool::{Abandoned, Job, OrderedPool};
use std::ops::Range;
use std::sync::Arc;
use std::thread::Scope;

/// Batches in flight for each thread: enough that none idles while the caller's thread checks one itself.
const BATCHES_PER_THREAD: usize = 3;

/// A piece of a list that was cut at guessed separators. If the guesses are right, it holds whole records.
#[derive(Default)]
pub(crate) struct Batch {
    /// The bytes that were read, and [`PADDING`] after them.
    pub buffer: Vec<u8>,
    /// The records' part of the buffer.
    pub range: Range<usize>,
    /// The offset of `buffer[0]` in the input.
    pub offset: u64,
    pub(super) checked: Checked,
}

/// Where a job's bytes are.
pub(super) enum Bytes {
    /// The bytes are in the batch already.
    Read,
    /// The bytes are still in the file: from the first separator at or after the batch's offset, to the first in the
    /// next batch. The first batch of a run starts at its very offset.
    InFile { separator: Arc<Separator>, is_first: bool },
}

struct BatchJob<'env> {
    batch: Box<Batch>,
    bytes: Bytes,
    task: Task,
    file: Option<Ranges<'env>>,
    shared: &'env Shared<'env>,
}

/// A checked batch, or why the check must end if it turns out to be rightly cut.
pub(super) struct Done {
    pub batch: Box<Batch>,
    pub outcome: Result<()>,
}

impl Batch {
    /// Makes room for this many bytes of input.
    pub fn reserve(&mut self, length: usize) {
        self.buffer.resize(self.buffer.len().max(length + PADDING), 0);
    }

    /// Reads the records from the first separator at or after the offset, to the first one `size` bytes further on.
    pub fn read(&mut self, file: Ranges<'_>, size: usize, separator: &Separator, is_first: bool) {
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

impl Job for BatchJob<'_> {
    type Done = Done;
    type Tools = Tools;

    fn run(self, tools: &mut Tools) -> Done {
        let Self { mut batch, bytes, task, file, shared } = self;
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

/// The pool of one document, with the batches that it has used before.
pub(super) struct Pool<'scope, 'env> {
    jobs: OrderedPool<'scope, 'env, BatchJob<'env>>,
    shared: &'env Shared<'env>,
    file: Option<Ranges<'env>>,
    /// Batches stay boxed, as they travel between threads.
    spare: Vec<Box<Batch>>,
}

impl<'scope, 'env> Pool<'scope, 'env> {
    pub fn new(scope: &'scope Scope<'scope, 'env>, shared: &'env Shared<'env>, file: Option<Ranges<'env>>) -> Self {
        Self {
            jobs: OrderedPool::new(scope, shared.budget.threads, BATCHES_PER_THREAD),
            shared,
            file,
            spare: Vec::new(),
        }
    }

    pub fn is_full(&self) -> bool {
        self.jobs.is_full()
    }

    pub fn batch(&mut self) -> Box<Batch> {
        self.spare.pop().unwrap_or_default()
    }

    pub fn recycle(&mut self, batch: Box<Batch>) {
        self.spare.push(batch);
    }

    pub fn submit(&mut self, batch: Box<Batch>, bytes: Bytes, task: Task) {
        self.jobs.submit(BatchJob { batch, bytes, task, file: self.file, shared: self.shared });
    }

    /// The oldest batch in flight, once it is checked. Meanwhile the caller's thread checks batches with its `tools`.
    pub fn next(&mut self, tools: &mut Tools) -> Option<Done> {
        self.jobs.next(tools)
    }

    /// Takes back every batch in flight, in order. A batch that no thread has begun is not checked.
    pub fn abandon(&mut self) -> impl DoubleEndedIterator<Item = Box<Batch>> + use<'env> {
        self.jobs.abandon().into_iter().map(|job| match job {
            Abandoned::NotBegun(BatchJob { batch, .. }) | Abandoned::Done(Done { batch, .. }) => batch,
        })
    }
}
