//! Sends each document to the queue or streams it, and keeps the rows in order.

use super::across::Across;
use super::queue::Queue;
use super::replay::Replay;
use super::rows::{Bytes, Rows};
use super::small::{self, Checked, Job};
use super::{Reporter, Run};
use crate::content::Failing;
use crate::follow::Follower;
use crate::hint::{HEAD, Hint};
use crate::input::Source;
use crate::input::lines::{Lines, Next};
use crate::journal;
use crate::{Content, Document, Input, Kind, Start, baseline};
use ocpcheck::journal::Journal;
use ocpcheck::{Flaw, Validator};
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::thread::Scope;

/// The reserved memory is rounded up to this, so that one validator serves many streams.
const RESERVE_STEP: u64 = 16 << 10;

pub(super) struct Driver<'scope, 'env, R> {
    run: &'env Run,
    queue: Queue<'scope, 'env>,
    rows: Rows<'env, R>,
    /// The validator of streamed documents, which has all threads.
    validator: Validator,
    /// The memory that finding the inputs takes at present.
    reserved_by_inputs: u64,
    /// The memory that reading the current JSON Lines takes.
    reserved_by_lines: u64,
}

impl<'scope, 'env, R: Reporter> Driver<'scope, 'env, R> {
    pub fn new(
        scope: &'scope Scope<'scope, 'env>,
        run: &'env Run,
        across: Option<Across>,
        reporter: &'env mut R,
    ) -> Self {
        let options = &run.options;
        Self {
            run,
            queue: Queue::new(scope, run, reporter.is_live()),
            rows: Rows { reporter, across, fail_fast: options.fail_fast, is_over: false },
            validator: Validator::new(options.clone()),
            reserved_by_inputs: 0,
            reserved_by_lines: 0,
        }
    }

    pub fn all(mut self, inputs: impl IntoIterator<Item = Input>) -> Result<(), R::Error> {
        for input in inputs {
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
                    self.enqueue(Job::File { input, size })?;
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
        self.rows.reporter.flush()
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
                    if let (Some(progress), Job::File { size, .. }) = (&self.run.progress, job) {
                        progress.add(size);
                    }
                    self.rows.add(&document, announced, report)?;
                }
                (None, Job::File { input, .. }) => {
                    let waiting = batch.memory + self.queue.settle();
                    self.rows.reporter.flush()?;
                    self.stream(input, waiting as u64)?;
                }
                (None, Job::Line { .. }) => unreachable!("a line is in memory already"),
            }
        }
        if self.rows.reporter.is_live() {
            self.rows.reporter.flush()?;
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
        let held = more + self.reserved_by_inputs + self.reserved_by_lines + self.rows.memory();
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
        let report = match content.as_file() {
            _ if document.is_journal => {
                journal::with(&mut content, |journal| self.rows.watch(&validator, &document, Bytes::Journal(journal)))?
            }
            Some(file) => self.rows.watch(&validator, &document, Bytes::File(file))?,
            None => self.rows.watch(&validator, &document, Bytes::Reader(&mut content))?,
        };
        document.hint = Hint::could_explain(&report).then(|| content.into_hint()).flatten();
        self.rows.add(&document, Vec::new(), report)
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
        self.rows.add(&document, Vec::new(), report)
    }

    /// Gives a row to what could not be read, or is empty.
    fn unread(&mut self, document: &Document, reader: impl io::Read) -> Result<(), R::Error> {
        self.rows.add(document, Vec::new(), self.queue.checker.validator(document).validate(reader))
    }

    fn lines(&mut self, input: Input) -> Result<(), R::Error> {
        let size = input.size();
        let (mut file, content) = self.open(input);
        let mut lines =
            Lines::new(content.read_ahead(), size, self.queue.checker.largest, self.run.options.cancel.clone());
        let mut is_empty = true;
        while !self.rows.is_over {
            let (start, next) = lines.next();
            if start.offset < HEAD as u64 {
                file.hint = lines.content.hint();
            }
            is_empty &= matches!(next, Next::Spent | Next::End);
            match next {
                Next::End => break,
                Next::Whole { line, has_break } => {
                    let document = Document { start: Some(start), may_grow: !has_break, ..file.clone() };
                    self.enqueue(Job::Line { document, line })?;
                }
                Next::Spent => {
                    self.reserved_by_lines = lines.memory();
                    // A batch then holds on to one buffer at most.
                    if start.offset > 0 {
                        self.queue.submit();
                        self.make_room()?;
                    }
                    while !lines.content.is_ready() && self.report_batch()? {}
                    if !lines.content.is_ready() {
                        self.drain()?;
                    }
                }
                Next::Stream => self.stream_line(&file, start, &mut lines)?,
            }
        }
        self.reserved_by_lines = 0;
        let (failure, document) = (lines.take_failure(), Document { start: (!is_empty).then_some(lines.at), ..file });
        if failure.is_some() || is_empty {
            self.drain()?;
        }
        match failure {
            Some(failure) => self.unread(&document, failure),
            // A file with no line at all gets the report of an empty one.
            None if is_empty => self.unread(&document, io::empty()),
            None => Ok(()),
        }
    }

    fn stream_line(&mut self, file: &Document, start: Start, lines: &mut Lines) -> Result<(), R::Error> {
        self.drain()?;
        if self.rows.is_over {
            return Ok(());
        }
        self.reserved_by_lines = lines.memory();
        self.reserve(0);
        let mut document = Document { start: Some(start), ..file.clone() };
        let mut line = Replay::new(&mut *lines, &document, &self.run.options);
        let validator = baseline::apply(self.run.baseline.as_deref(), &self.validator, &document);
        let mut report = self.rows.watch(&validator, &document, Bytes::Reader(&mut line))?;
        let line = line.finish();
        document.may_grow = !lines.is_at_line_break();
        if !document.may_grow && !report.pending_checks().is_empty() {
            drop(report);
            let mut options = validator.options().clone();
            options.partial = false;
            let bytes = line.open(&document, start, &options);
            report = Validator::new(options).validate(bytes);
        }
        let has_earlier_flaw =
            matches!(report.flaw(), Some(Flaw::Syntax | Flaw::RepeatedMember | Flaw::SecondDocument));
        if lines.has_met_failure && !has_earlier_flaw {
            // This line's row reports it.
            lines.take_failure();
        }
        document.hint = lines.content.hint();
        self.rows.add(&document, Vec::new(), report)?;
        if !self.rows.is_over {
            self.rows.reporter.flush()?;
            lines.skip_line();
        }
        Ok(())
    }
}
