//! Small documents wait in batches, to be checked side by side while the caller's thread reads and reports.

use super::Checked;
use crate::content::Archive;
use crate::content::hint::Hint;
use crate::content::lines::Line;
use crate::{Document, Input};
use ocpcheck::private::{self, MAX_THREADS, OrderedPool};
use ocpcheck::{Cancel, Cause, Finding, Options, Report, Validator};
use std::fs::File;
use std::io::{self, Read};
use std::ops::ControlFlow;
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
/// The memory that a report holds beside its findings.
const REPORT: usize = 2 << 10;

/// A job of the queue.
pub(super) enum SmallDocument {
    File { input: Input, size: u64 },
    Line { document: Document, line: Line },
}

/// A checked job, with the bytes of its file if a gate wants them. A line stays in its job.
pub(super) type SmallOutcome = (Checked, Vec<u8>);

/// Checks one small document at a time, on any thread.
pub(super) struct Checker {
    /// The validator for a document that may still grow.
    growing: Validator,
    /// The validator for a line that has ended, which cannot be partial.
    ended: Validator,
    is_live: bool,
    has_gate: bool,
    /// The length of the longest document that counts as small.
    pub largest: usize,
    /// The memory that the outcomes of one batch may take.
    room_per_batch: usize,
}

/// The memory of a finding in a list. It counts twice, since the list grows by doubling.
fn memory(finding: &Finding) -> usize {
    let id = finding.record_id.as_ref().map_or(0, String::len);
    2 * (size_of::<Finding>() + finding.path.len() + finding.message.len() + id)
}

fn memory_of_cause(cause: &Cause) -> usize {
    let constraint = cause.constraint.as_ref().map_or(0, String::len);
    size_of::<Cause>() + cause.pattern.len() + constraint + memory(&cause.first)
}

impl Checker {
    pub fn validator(&self, document: &Document) -> &Validator {
        if document.may_grow { &self.growing } else { &self.ended }
    }

    /// The job's document and bytes. `None` if a file is not small after all, or fails: streaming it will say why.
    pub fn load<'a>(&self, job: &'a SmallDocument, buffer: &'a mut Vec<u8>) -> Option<(Document, &'a [u8])> {
        match job {
            SmallDocument::Line { document, line } => Some((document.clone(), line.bytes())),
            SmallDocument::File { input, size } => {
                let (bytes, is_plain) = self.read(input, *size as usize, buffer).ok()??;
                Some((Document::whole(input.path.clone(), is_plain), bytes))
            }
        }
    }

    /// Reads and decompresses a small file. Returns its bytes, and whether it was plain.
    fn read<'b>(&self, input: &Input, size: usize, buffer: &'b mut Vec<u8>) -> io::Result<Option<(&'b [u8], bool)>> {
        buffer.resize(buffer.len().max(size + 1), 0);
        // Asking for one byte more shows in a single read that the file ends where it did.
        let (mut file, mut length) = (File::open(&input.path)?, 0);
        while let count @ 1.. = file.read(&mut buffer[length..=size])? {
            length += count;
            if length >= size {
                break;
            }
        }
        if length != size {
            return Ok(None);
        }
        let max_memory = self.growing.options().max_memory;
        let Some(archive) = Archive::find(&buffer[..size], max_memory) else {
            return Ok(Some((&buffer[..size], true)));
        };
        let packed = buffer[..size].to_vec();
        buffer.clear();
        archive.decode(&packed[..], max_memory)?.take(self.largest as u64 + 1).read_to_end(buffer)?;
        Ok((buffer.len() <= self.largest).then_some((buffer, false)))
    }

    /// Checks a document, and takes the outcome's memory out of `room`. Returns `None` if its findings do not fit.
    fn check(&self, document: Document, json: &[u8], room: &mut usize) -> Option<SmallOutcome> {
        let (validator, mut announced) = (self.validator(&document), Vec::new());
        let mut used = REPORT;
        let keep = |finding: &Finding| {
            used += memory(finding);
            announced.push(finding.clone());
            if used > *room { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let report = if self.is_live { validator.watch_bytes(json, keep) } else { validator.validate(json) };
        if report.counts().next().is_some() {
            used += report.findings().flatten().map(|finding| memory(&finding)).sum::<usize>();
            used += report.causes().iter().map(memory_of_cause).sum::<usize>();
        }
        used += 2 * private::deferred_memory(&report);
        let (checked, file) = self.outcome(Checked { document, report, findings: announced }, json);
        *room = room.checked_sub(used + file.len())?;
        Some((checked, file))
    }

    pub fn outcome(&self, mut checked: Checked, json: &[u8]) -> SmallOutcome {
        add_hint(&mut checked.document, &checked.report, json);
        let file = if self.has_gate && checked.document.start.is_none() { json.to_vec() } else { Vec::new() };
        (checked, file)
    }
}

/// Gives a file the hint that could explain its report. A line has the hint of its file already.
pub(super) fn add_hint(document: &mut Document, report: &Report, json: &[u8]) {
    if document.start.is_none() && Hint::could_explain(report) {
        document.hint = Hint::of(json);
    }
}

/// Jobs, and the outcomes of the first so many. The caller's thread checks the rest, each in its turn.
pub(super) struct Batch {
    pub jobs: Vec<SmallDocument>,
    /// An outcome is `None` for a file that must be streamed.
    pub outcomes: Vec<Option<SmallOutcome>>,
    /// The memory that the outcomes take.
    pub memory: usize,
}

struct BatchJob {
    jobs: Vec<SmallDocument>,
    checker: Arc<Checker>,
}

impl private::Job for BatchJob {
    type Done = Batch;
    /// The buffer that files are read into.
    type Tools = Vec<u8>;

    fn run(self, buffer: &mut Vec<u8>) -> Batch {
        let (mut room, checker) = (self.checker.room_per_batch, self.checker);
        let mut outcomes = Vec::with_capacity(self.jobs.len());
        outcomes.extend(self.jobs.iter().map_while(|job| match checker.load(job, buffer) {
            Some((document, json)) => checker.check(document, json, &mut room).map(Some),
            None => Some(None),
        }));
        Batch { jobs: self.jobs, outcomes, memory: checker.room_per_batch - room }
    }
}

/// Gathers small documents into batches for the pool.
pub(super) struct Queue<'scope, 'env> {
    pool: OrderedPool<'scope, 'env, BatchJob>,
    pub checker: Arc<Checker>,
    /// The batch that is being filled.
    open: Vec<SmallDocument>,
    open_bytes: usize,
    /// The buffer that the caller's thread reads files into.
    buffer: Vec<u8>,
}

impl<'scope, 'env> Queue<'scope, 'env> {
    pub fn new(scope: &'scope Scope<'scope, 'env>, options: &Options, is_live: bool, has_gate: bool) -> Self {
        let budget = options.max_memory.saturating_sub(options.reserved());
        let threads = (options.threads as u64).min(budget / BUDGET_PER_THREAD).clamp(1, MAX_THREADS as u64);
        let largest = (budget / BUDGET_PER_BYTE / threads).clamp(4 << 10, 1 << 20) as usize;
        let room_per_batch = (budget / WAITING_SHARE / threads / BATCHES_PER_THREAD as u64).min(8 << 20) as usize;
        let mut growing = options.clone();
        growing.threads = 1;
        if has_gate {
            // What a gate has taken from a pipe is nowhere else, and the few documents in the queue take no time.
            growing.cancel = Cancel::default();
        }
        let mut ended = growing.clone();
        ended.partial = false;
        let [growing, ended] = [growing, ended].map(Validator::new);
        Self {
            pool: OrderedPool::new(scope, threads as usize, BATCHES_PER_THREAD),
            checker: Arc::new(Checker { growing, ended, is_live, has_gate, largest, room_per_batch }),
            open: Vec::new(),
            open_bytes: 0,
            buffer: Vec::new(),
        }
    }

    /// Whether a file of this size is likely to be small.
    pub fn takes(&self, input: &Input, size: u64) -> bool {
        input.name.expected_bytes(size) <= self.checker.largest as u64
    }

    pub fn push(&mut self, job: SmallDocument) {
        self.open_bytes += match &job {
            SmallDocument::File { input, size } => input.name.expected_bytes(*size) as usize,
            SmallDocument::Line { line, .. } => line.bytes().len(),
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
        self.pool.submit(BatchJob { jobs: std::mem::take(&mut self.open), checker: self.checker.clone() });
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
