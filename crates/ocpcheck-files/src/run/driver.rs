//! Sends each document to the queue or streams it, and keeps the rows in order.

mod lines;

use super::Run;
use super::copy::{KeptBytes, Tee};
use super::queue::Queue;
use super::rows::{Bytes, Original, Rows};
use super::small::{self, Checked, Job};
use crate::Reporter;
use crate::content::Failing;
use crate::follow::Follower;
use crate::hint::Hint;
use crate::input::Source;
use crate::journal;
use crate::lines::Line;
use crate::{Content, Document, Input, Kind, baseline};
use ocpcheck::journal::Journal;
use ocpcheck::{Flaw, Reason, Report, Status, Validator};
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::thread::Scope;

/// The reserved memory is rounded up to this, so that one validator serves many streams.
const RESERVE_STEP: u64 = 16 << 10;
/// Whether a check has ended at a flaw in the text itself, so that its report names no later failure of the input.
fn has_own_flaw(report: &Report) -> bool {
    matches!(report.flaw(), Some(Flaw::Syntax | Flaw::RepeatedMember | Flaw::SecondDocument))
}

pub(super) struct Driver<'scope, 'env, 'a, 'd, R: Reporter> {
    run: &'env Run,
    queue: Queue<'scope, 'env>,
    rows: Rows<'a, 'd, R>,
    /// The validator of streamed documents, which has all threads.
    validator: Validator,
    /// The memory that finding the inputs takes at present.
    reserved_by_inputs: u64,
    /// The memory that reading the current JSON Lines takes.
    reserved_by_lines: u64,
    /// The buffer that small files are read into for a gate.
    buffer: Vec<u8>,
}

impl<'scope, 'env, 'a, 'd, R: Reporter> Driver<'scope, 'env, 'a, 'd, R> {
    pub fn new(scope: &'scope Scope<'scope, 'env>, run: &'env Run, rows: Rows<'a, 'd, R>) -> Self {
        let options = &run.options;
        Self {
            run,
            queue: Queue::new(scope, run, rows.is_live()),
            rows,
            validator: Validator::new(options.clone()),
            reserved_by_inputs: 0,
            reserved_by_lines: 0,
            buffer: Vec::new(),
        }
    }

    pub fn all(mut self, inputs: impl IntoIterator<Item = Input>) -> Result<(), R::Error> {
        for input in inputs {
            self.rows.with_gate(|gate| gate.admit(&input))?;
            self.reserved_by_inputs = input.reserved;
            let size = if let Source::File { size, .. } = input.source { size } else { None };
            match (input.kind(), size) {
                _ if self.run.options.cancel.is_cancelled() => {
                    self.drain()?;
                    self.unread(&Document::whole(input.path, false), io::empty())?;
                }
                _ if let Some(interrupt) = input.interrupt.clone() => {
                    self.drain()?;
                    self.follow(input, interrupt)?;
                }
                (Kind::Document, Some(size)) if self.queue.takes(&input, size) => {
                    self.small_file(Job::File { input, size })?;
                }
                (Kind::Lines, Some(_)) => self.lines(input)?,
                (kind, _) => {
                    self.drain()?;
                    match kind {
                        _ if self.rows.is_over => {}
                        Kind::Lines if !matches!(input.source, Source::Unreadable(_)) => self.lines(input)?,
                        _ => self.stream(input, 0)?,
                    }
                }
            }
            if self.rows.is_over {
                break;
            }
        }
        self.drain()?;
        self.rows.release()
    }

    /// Queues a small file. For a gate it is read here, so that the bytes stay with the job until their verdict.
    fn small_file(&mut self, job: Job) -> Result<(), R::Error> {
        if !self.rows.has_gate() {
            return self.enqueue(job);
        }
        let loaded =
            self.queue.checker.load(&job, &mut self.buffer).map(|(document, json)| (document, Line::new(&[], json)));
        let Job::File { input, size } = job else { unreachable!("the job is a file") };
        let Some((document, line)) = loaded else {
            self.drain()?;
            return if self.rows.is_over { Ok(()) } else { self.stream(input, 0) };
        };
        self.run.progress.iter().for_each(|progress| progress.add(size));
        self.enqueue(Job::Line { document, line })
    }

    fn enqueue(&mut self, job: Job) -> Result<(), R::Error> {
        self.queue.push(job);
        self.make_room()
    }

    fn make_room(&mut self) -> Result<(), R::Error> {
        while self.queue.is_full() && self.report_batch()? {}
        Ok(())
    }

    /// Reports all that is queued. What comes next may take long, so the reports are written out too.
    fn drain(&mut self) -> Result<(), R::Error> {
        self.queue.submit();
        while self.report_batch()? {}
        self.rows.flush()
    }

    /// Reports the oldest batch. Returns whether there was one.
    fn report_batch(&mut self) -> Result<bool, R::Error> {
        let Some(batch) = (!self.rows.is_over).then(|| self.queue.pop()).flatten() else { return Ok(false) };
        let (checker, mut outcomes, mut buffer) = (self.queue.checker.clone(), batch.outcomes.into_iter(), Vec::new());
        for job in batch.jobs {
            if self.rows.is_over {
                break;
            }
            let outcome = match outcomes.next() {
                Some(outcome) => outcome,
                // Its findings found no room to wait in, so they go straight to the reporter.
                None => match checker.load(&job, &mut buffer) {
                    Some((mut document, json)) => {
                        let validator = checker.validator(&document);
                        let report = self.rows.watch(&validator, &document, Bytes::Reader(&mut &*json))?;
                        small::add_hint(&mut document, &report, json);
                        Some(Checked { document, report, announced: Vec::new() })
                    }
                    None => None,
                },
            };
            match (outcome, job) {
                (Some(Checked { document, report, announced }), job) => {
                    let original = match &job {
                        Job::Line { line, .. } => Original::InMemory(line.with_indent()),
                        Job::File { size, .. } => {
                            self.run.progress.iter().for_each(|progress| progress.add(*size));
                            Original::None
                        }
                    };
                    self.rows.add(&document, announced, report, original)?;
                }
                (None, Job::File { input, .. }) => {
                    let waiting = batch.memory + self.queue.settle();
                    self.rows.flush()?;
                    self.stream(input, waiting as u64)?;
                }
                (None, Job::Line { .. }) => unreachable!("a line is in memory already"),
            }
        }
        self.rows.report_written()?;
        if self.rows.is_live() {
            self.rows.flush()?;
        }
        Ok(true)
    }

    fn open(&self, input: Input) -> (Document, Content) {
        let (path, is_file) = (input.path.clone(), matches!(input.source, Source::File { .. }));
        let has_path = input.has_path;
        let is_journal = input.kind() == Kind::Journal;
        let content = input.open_with(self.run.options.max_memory, self.run.progress.as_ref());
        (Document { has_path, is_journal, ..Document::whole(path, is_file && content.as_file().is_some()) }, content)
    }

    /// Leaves the validator the budget less all that is held beside it.
    fn reserve(&mut self, more: u64) {
        let held = more
            + self.buffer.capacity() as u64
            + self.reserved_by_inputs
            + self.reserved_by_lines
            + self.rows.memory();
        let reserved = self.run.options.reserved_memory + held.next_multiple_of(RESERVE_STEP);
        if reserved != self.validator.options().reserved_memory {
            let mut options = self.run.options.clone();
            options.reserved_memory = reserved;
            self.validator = Validator::new(options);
        }
    }

    /// Checks one document as it is read, with all threads.
    fn stream(&mut self, input: Input, reserved: u64) -> Result<(), R::Error> {
        let (mut document, mut content) = self.open(input);
        self.reserve(reserved + content.memory());
        let validator = baseline::apply(self.run.baseline.as_deref(), &self.validator, &document);
        let mut copy = self.rows.has_gate().then(|| KeptBytes::new(&self.run.options));
        let report = match (content.as_file(), &mut copy) {
            // A gate passes on the very bytes that were checked, and a file could change before a second reading.
            (_, Some(copy)) => {
                let reader = &mut Tee::new(&mut content, Some(copy));
                let bytes =
                    if document.is_journal { Bytes::Journal(Journal::reader(reader)) } else { Bytes::Reader(reader) };
                self.rows.watch(&validator, &document, bytes)?
            }
            _ if document.is_journal => {
                journal::with(&mut content, |journal| self.rows.watch(&validator, &document, Bytes::Journal(journal)))?
            }
            (Some(file), _) => self.rows.watch(&validator, &document, Bytes::File(file))?,
            (None, _) => self.rows.watch(&validator, &document, Bytes::Reader(&mut content))?,
        };
        let rest =
            self.rows.wants_rest(&report).then(|| Tee::new(&mut content, copy.as_mut()).read_rest(&self.run.options));
        let unnamed_failure =
            rest.and_then(Result::err).filter(|_| has_own_flaw(&report) || report.reason() == Some(Reason::Limit));
        document.hint = Hint::could_explain(&report).then(|| content.into_hint()).flatten();
        self.rows.add(&document, Vec::new(), report, copy.map_or(Original::None, Original::Kept))?;
        if let Some(error) = unnamed_failure {
            // The check ended before this failure, so its row does not say that the reject lacks its end.
            self.unread(&Document { is_journal: false, hint: None, ..document }, Failing(error))?;
        }
        self.rows.report_written()
    }

    /// Checks a journal or a document while it is written.
    fn follow(&mut self, input: Input, interrupt: Arc<AtomicBool>) -> Result<(), R::Error> {
        if self.rows.is_over {
            return Ok(());
        }
        let is_journal = input.kind() == Kind::Journal;
        let document = Document { is_journal, ..Document::whole(input.path.clone(), true) };
        let mut follower = match Follower::open(input, interrupt, self.run.options.cancel.clone()) {
            Ok(follower) => follower,
            Err(error) => return self.unread(&document, Failing(error)),
        };
        self.reserve(0);
        let validator = baseline::apply(self.run.baseline.as_deref(), &self.validator, &document);
        let report = if is_journal {
            let (file, wait) = follower.split();
            self.rows.watch(&validator, &document, Bytes::Journal(Journal::followed(file, wait)))?
        } else {
            self.rows.watch(&validator, &document, Bytes::Followed(&mut follower))?
        };
        match report.status() {
            _ if !self.rows.has_gate() => {}
            Status::Unchecked => {}
            Status::Partial => {
                let message = format!("interrupted before {} was finished, so nothing was written", document.name());
                return self.rows.with_gate(|_| Err(io::Error::new(io::ErrorKind::Interrupted, message)));
            }
            // Following keeps no bytes, so the finished file is checked again as it is copied.
            _ => {
                drop(report);
                self.rows.has_announced = true;
                let kind = if is_journal { Kind::Journal } else { Kind::Document };
                let streamed = self.stream(Input::file(&document.path).with_kind(kind), 0);
                self.rows.has_announced = false;
                return streamed;
            }
        }
        self.rows.add(&document, Vec::new(), report, Original::None)
    }

    /// Gives a row to what could not be read, or is empty.
    fn unread(&mut self, document: &Document, reader: impl io::Read) -> Result<(), R::Error> {
        self.rows.add(document, Vec::new(), self.queue.checker.validator(document).validate(reader), Original::None)
    }
}
