//! Takes JSON Lines to their rows: a short line through the queue, and a long or stalled one as a stream.

use super::{Driver, has_own_flaw};
use crate::hint::HEAD;
use crate::lines::{Line, Lines, Next};
use crate::run::copy::{KeptBytes, Tee};
use crate::run::replay;
use crate::run::rows::{Bytes, Original};
use crate::run::small::Job;
use crate::{Document, Input, Reporter, Start, baseline};
use ocpcheck::Validator;
use std::io;

/// The longest indent that waits in the queue with its line.
const QUEUED_INDENT: usize = 1 << 10;

impl<R: Reporter> Driver<'_, '_, '_, '_, R> {
    pub(super) fn lines(&mut self, input: Input) -> Result<(), R::Error> {
        let size = input.size();
        let (mut file, content) = self.open(input);
        let mut lines =
            Lines::new(content.read_ahead(), size, self.queue.checker.largest, self.run.options.cancel.clone());
        let mut is_empty = true;
        // A gate copies a line with the white space before its document.
        let mut indent = self.rows.has_gate().then(|| KeptBytes::new(&self.run.options));
        while !self.rows.is_over {
            let (start, next) = lines.next(|space| match &mut indent {
                Some(indent) if space == b'\n' => indent.clear(),
                Some(indent) => indent.push(&[space]),
                None => {}
            });
            if start.offset < HEAD as u64 {
                file.hint = lines.content.hint();
            }
            is_empty &= matches!(next, Next::Spent | Next::End);
            match next {
                Next::End => break,
                Next::Whole { line, has_break } => {
                    let document = Document { start: Some(start), may_grow: !has_break, ..file.clone() };
                    match indent.as_ref().map_or(Some(&[][..]), KeptBytes::as_slice) {
                        Some([]) => self.enqueue(Job::Line { document, line })?,
                        Some(indent) if indent.len() <= QUEUED_INDENT => {
                            self.enqueue(Job::Line { document, line: Line::new(indent, line.bytes()) })?;
                        }
                        _ => self.indented_line(&document, &line, self.take_copy(&mut indent))?,
                    }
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
                Next::Stream => self.stream_line(&file, start, &mut lines, self.take_copy(&mut indent))?,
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

    /// Takes a line's indent as the start of its copy, and leaves an empty one for the next line.
    fn take_copy(&self, indent: &mut Option<KeptBytes>) -> Option<KeptBytes> {
        indent.as_mut().map(|indent| std::mem::replace(indent, KeptBytes::new(&self.run.options)))
    }

    /// Checks a short line whose indent is too long to wait in the queue.
    fn indented_line(&mut self, document: &Document, line: &Line, mut copy: Option<KeptBytes>) -> Result<(), R::Error> {
        self.drain()?;
        if self.rows.is_over {
            return Ok(());
        }
        copy.iter_mut().for_each(|copy| copy.push(line.bytes()));
        let report =
            self.rows.watch(&self.queue.checker.validator(document), document, Bytes::Reader(&mut line.bytes()))?;
        self.rows.add(document, Vec::new(), report, copy.map_or(Original::None, Original::Kept))
    }

    /// Checks a line as it is read. `copy` has its indent, if a gate wants the line.
    fn stream_line(
        &mut self,
        file: &Document,
        start: Start,
        lines: &mut Lines,
        copy: Option<KeptBytes>,
    ) -> Result<(), R::Error> {
        self.drain()?;
        if self.rows.is_over {
            return Ok(());
        }
        self.reserved_by_lines = lines.memory();
        self.reserve(0);
        let mut document = Document { start: Some(start), ..file.clone() };
        let mut copy = copy.or_else(|| replay::copy_for(&document, &self.run.options));
        let mut line = Tee::new(&mut *lines, copy.as_mut());
        let validator = baseline::apply(self.run.baseline.as_deref(), &self.validator, &document);
        let mut report = self.rows.watch(&validator, &document, Bytes::Reader(&mut line))?;
        let length = line.length;
        document.may_grow = !lines.is_at_line_break();
        if !document.may_grow && !report.pending_checks().is_empty() {
            drop(report);
            let mut options = validator.options().clone();
            options.partial = false;
            let bytes = replay::open(copy.take(), &document, start, length, &options);
            report = Validator::new(options).validate(bytes);
        }
        if lines.has_met_failure && !has_own_flaw(&report) {
            // This line's row reports it.
            lines.take_failure();
        }
        if self.rows.wants_rest(&report) {
            // A failure is kept, and gets a row of its own.
            drop(Tee::new(&mut *lines, copy.as_mut()).read_rest(&self.run.options));
        }
        document.hint = lines.content.hint();
        self.rows.add(&document, Vec::new(), report, copy.map_or(Original::None, Original::Kept))?;
        if !self.rows.is_over {
            self.rows.flush()?;
            lines.skip_line();
        }
        Ok(())
    }
}
