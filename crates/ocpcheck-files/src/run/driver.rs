//! Sends each document one of two ways, and keeps the rows in order: a small one through the queue, and any other as a
//! stream.

mod streamed;

use super::rows::Rows;
use super::small::{Queue, SmallDocument, SmallOutcome};
use super::{Checked, Run};
use crate::content::hint::HEAD;
use crate::content::lines::{Line, Lines, Next};
use crate::gate::Original;
use crate::input::InputSource;
use crate::{Content, Document, Input, Kind, Reporter};
use ocpcheck::Validator;
use ocpcheck::private::{Lease, WaitingBytes};
use std::io;
use std::thread::Scope;

pub(super) struct Driver<'scope, 'env, 'a, 'd, R: Reporter> {
    run: &'env Run,
    queue: Queue<'scope, 'env>,
    rows: Rows<'a, 'd, R>,
    /// The validator of streamed documents, which has all threads.
    validator: Validator,
    /// The memory that is held beside that validator.
    lease: Lease,
    /// The memory that finding the inputs takes at present.
    reserved_by_inputs: u64,
    /// The memory that reading the current JSON Lines takes.
    reserved_by_lines: u64,
}

impl<'scope, 'env, 'a, 'd, R: Reporter> Driver<'scope, 'env, 'a, 'd, R> {
    pub fn new(scope: &'scope Scope<'scope, 'env>, run: &'env Run, mut rows: Rows<'a, 'd, R>) -> Self {
        let mut options = run.options.clone();
        Self {
            run,
            queue: Queue::new(scope, &run.options, rows.reporter.is_live(), rows.gate().is_some()),
            rows,
            lease: options.lease(0),
            validator: Validator::new(options),
            reserved_by_inputs: 0,
            reserved_by_lines: 0,
        }
    }

    pub fn check_all(mut self, inputs: impl IntoIterator<Item = Input>) -> Result<(), R::Error> {
        for input in inputs {
            self.check_input(input)?;
            if self.rows.is_over {
                break;
            }
        }
        self.drain()?;
        self.rows.release()
    }

    fn check_input(&mut self, input: Input) -> Result<(), R::Error> {
        self.rows.with_gate(|gate| gate.admit(&input))?;
        self.reserved_by_inputs = input.reserved;
        let is_cancelled = self.run.options.cancel.is_cancelled();
        if let InputSource::File { size: Some(size), .. } = input.source
            && !is_cancelled
            && input.interrupt.is_none()
        {
            match input.kind() {
                Kind::Document if self.queue.takes(&input, size) => {
                    return self.enqueue(SmallDocument::File { input, size });
                }
                Kind::Lines => return self.check_lines(input),
                _ => {}
            }
        }
        if !self.drain()? {
            return Ok(());
        }
        match input.interrupt.clone() {
            _ if is_cancelled => self.unread(Document::whole(input.path, false), io::empty()),
            Some(interrupt) => self.follow(input, interrupt),
            None if input.kind() != Kind::Lines || matches!(input.source, InputSource::Unreadable(_)) => {
                self.stream_input(input, 0, false)
            }
            None if self.rows.gate().is_some_and(|gate| gate.is_endless(&input)) => {
                self.rows.let_wait(false)?;
                if self.drain()? {
                    self.check_lines(input)?;
                }
                self.drain()?;
                self.rows.let_wait(true)
            }
            None => self.check_lines(input),
        }
    }

    fn open(&mut self, input: Input) -> (Document, Content) {
        let (document, is_file) = (Document::of(&input), matches!(input.source, InputSource::File { .. }));
        let options = &self.run.options;
        let content = match self.rows.gate() {
            Some(gate) => {
                let waiting = (!gate.is_endless(&input)).then(|| crate::waiting_bytes("the archive", options));
                input.open_for_gate(options.max_memory, waiting)
            }
            None => input.open(options),
        };
        (Document { is_plain_file: is_file && content.as_file().is_some(), ..document }, content)
    }

    /// A place for the bytes of a document that is streamed, if a gate wants them.
    fn copy_for_gate(&mut self) -> Option<WaitingBytes> {
        self.rows.gate().map(|_| crate::waiting_bytes("the document", &self.run.options))
    }

    fn check_lines(&mut self, input: Input) -> Result<(), R::Error> {
        let size = input.size();
        let (mut file, content) = self.open(input);
        let content = content.read_ahead();
        self.rows.with_gate(|_| super::require_budget(&self.run.options, content.memory()))?;
        let mut lines = Lines::new(content, size, self.queue.checker.largest, self.run.options.cancel.clone());
        if let Some(gate) = self.rows.gate() {
            lines = lines.for_gate(gate.passed_lines.clone());
        }
        // A gate passes a line on with the white space before its document, so the copy starts with that.
        let (mut copy, mut is_empty) = (self.copy_for_gate(), true);
        while !self.rows.is_over {
            let (start, next) = lines.next(|space| match &mut copy {
                Some(copy) if space != b'\n' => copy.keep(&[space]),
                Some(copy) if copy.as_slice() != Some(&[]) => copy.clear(),
                _ => {}
            });
            if start.offset < HEAD as u64 {
                file.hint = lines.content.hint();
            }
            match next {
                Next::End => break,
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
                    continue;
                }
                Next::Whole { line, has_break } => {
                    let document = Document { start: Some(start), may_grow: !has_break, ..file.clone() };
                    let line = match copy.as_ref().and_then(WaitingBytes::as_slice) {
                        Some(indent @ [_, ..]) => Line::new(indent, line.bytes()),
                        _ => line,
                    };
                    self.enqueue(SmallDocument::Line { document, line })?;
                }
                Next::Stream => {
                    self.stream_line(Document { start: Some(start), ..file.clone() }, &mut lines, copy.as_mut())?;
                    copy.iter_mut().for_each(WaitingBytes::clear);
                }
            }
            is_empty = false;
        }
        self.reserved_by_lines = 0;
        let document = Document { start: (!is_empty).then_some(lines.at), ..file };
        match lines.take_failure() {
            Some(failure) => self.unread(document, failure),
            // A file with no line at all gets the report of an empty one.
            None if is_empty => self.unread(document, io::empty()),
            None => Ok(()),
        }
    }

    fn enqueue(&mut self, job: SmallDocument) -> Result<(), R::Error> {
        if let Some(gate) = self.rows.gate() {
            gate.set_underway(true);
        }
        self.queue.push(job);
        self.make_room()
    }

    fn make_room(&mut self) -> Result<(), R::Error> {
        while self.queue.is_full() && self.report_batch()? {}
        Ok(())
    }

    /// Reports all that is queued, and writes it out. It comes before every read that may stall, so a signal can end a
    /// gate within such a read. Returns whether the run goes on.
    fn drain(&mut self) -> Result<bool, R::Error> {
        self.queue.submit();
        while self.report_batch()? {}
        self.rows.flush()?;
        if let Some(gate) = self.rows.gate() {
            gate.set_underway(false);
        }
        Ok(!self.rows.is_over)
    }

    /// Reports the oldest batch. Returns whether there was one.
    fn report_batch(&mut self) -> Result<bool, R::Error> {
        let Some(batch) = (!self.rows.is_over).then(|| self.queue.pop()).flatten() else { return Ok(false) };
        let mut outcomes = batch.outcomes.into_iter();
        for job in batch.jobs {
            if self.rows.is_over {
                break;
            }
            let outcome = match outcomes.next() {
                Some(outcome) => outcome,
                None => self.check_in_turn(&job)?,
            };
            match (outcome, job) {
                (Some((checked, file)), SmallDocument::File { input, size }) => {
                    input.progress.inspect(|progress| progress.add(size));
                    self.rows.add(checked, Some(Original::InMemory(&file)))?;
                }
                (Some((checked, _)), SmallDocument::Line { line, .. }) => {
                    self.rows.add(checked, Some(Original::InMemory(line.with_indent())))?;
                }
                (None, SmallDocument::File { input, .. }) => {
                    let waiting = batch.memory + self.queue.settle();
                    self.rows.flush()?;
                    self.stream_input(input, waiting as u64, false)?;
                }
                (None, SmallDocument::Line { .. }) => unreachable!("a line is in memory already"),
            }
        }
        if self.rows.reporter.is_live() { self.rows.flush() } else { self.rows.report_written() }.map(|()| true)
    }

    /// Checks a small document whose findings found no room to wait in, so that they go straight to the reporter.
    fn check_in_turn(&mut self, job: &SmallDocument) -> Result<Option<SmallOutcome>, R::Error> {
        let (checker, mut buffer) = (self.queue.checker.clone(), Vec::new());
        let Some((document, json)) = checker.load(job, &mut buffer) else { return Ok(None) };
        let bytes = streamed::DocumentBytes::Reader(&mut &*json);
        let report = streamed::watch(&mut self.rows, checker.validator(&document), &document, bytes)?;
        Ok(Some(checker.outcome(Checked::new(document, report), json)))
    }

    /// Gives a row to what could not be read, or is empty.
    fn unread(&mut self, document: Document, reader: impl io::Read) -> Result<(), R::Error> {
        self.drain()?;
        self.add_unread(document, reader)
    }
}
