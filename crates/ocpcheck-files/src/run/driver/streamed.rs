//! Checks a document as it is read, with all threads: a whole input, a long or stalled line, or a followed file.

use super::Driver;
use crate::content::Failing;
use crate::content::hint::Hint;
use crate::content::lines::Lines;
use crate::gate::Original;
use crate::run::Checked;
use crate::run::follow::Follower;
use crate::run::rows::Rows;
use crate::{Document, Input, Kind, Reporter};
use ocpcheck::journal::Journal;
use ocpcheck::private::WaitingBytes;
use ocpcheck::{Finding, Flaw, Gap, Reason, Report, Status, Validator};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// What a check has left of a document is read in pieces of this size.
const REST: usize = 64 << 10;

/// Where a check gets its bytes.
pub(super) enum DocumentBytes<'a> {
    File(&'a File),
    Reader(&'a mut dyn Read),
    Followed(&'a File, Follower),
    /// A followed file's bytes once more. A live reporter has had their findings.
    ReadAgain(&'a mut dyn Read),
}

/// Checks a document or a journal, and feeds a live reporter meanwhile.
pub(super) fn watch<R: Reporter>(
    rows: &mut Rows<'_, '_, R>,
    validator: &Validator,
    document: &Document,
    bytes: DocumentBytes<'_>,
) -> Result<Report, R::Error> {
    rows.report_written()?;
    let (is_live, mut written) = (rows.reporter.is_live() && !matches!(bytes, DocumentBytes::ReadAgain(_)), Ok(()));
    let mut watcher = |finding: &Finding| {
        if is_live {
            written = rows.announce_now(document, finding);
        }
        if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let mut of_journal = |journal: Journal<'_>| {
        if is_live { journal.watch(validator, &mut watcher) } else { journal.validate(validator) }
    };
    let report = match bytes {
        DocumentBytes::File(file) if document.is_journal => of_journal(Journal::file(file)),
        DocumentBytes::File(file) if is_live => validator.watch_file(file, watcher),
        DocumentBytes::File(file) => validator.validate_file(file),
        DocumentBytes::Reader(reader) | DocumentBytes::ReadAgain(reader) if document.is_journal => {
            of_journal(Journal::reader(reader))
        }
        DocumentBytes::Reader(reader) if is_live => validator.watch(reader, watcher),
        DocumentBytes::Reader(reader) | DocumentBytes::ReadAgain(reader) => validator.validate(reader),
        DocumentBytes::Followed(file, mut follower) if document.is_journal => {
            of_journal(Journal::followed(file, move |reached| follower.wait(reached)))
        }
        DocumentBytes::Followed(file, mut follower) => {
            validator.follow(file, |reached| follower.wait(reached), watcher)
        }
    };
    written.map(|()| report)
}

/// A reader that adds what it gives to a copy, if there is one.
struct Tee<'c, T> {
    reader: T,
    copy: Option<&'c mut WaitingBytes>,
    has_failed: bool,
}

impl<'c, T> Tee<'c, T> {
    fn new(reader: T, copy: Option<&'c mut WaitingBytes>) -> Self {
        Self { reader, copy, has_failed: false }
    }
}

impl<T: Read> Read for Tee<'_, T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.reader.read(buffer);
        self.has_failed |= read.as_ref().is_err_and(|error| error.kind() != io::ErrorKind::Interrupted);
        read.inspect(|&count| self.copy.iter_mut().for_each(|copy| copy.keep(&buffer[..count])))
    }
}

/// Whether a check has ended at a flaw in the text itself, so that its report names no later failure of the input.
fn has_own_flaw(report: &Report) -> bool {
    matches!(report.flaw(), Some(Flaw::Syntax | Flaw::RepeatedMember | Flaw::SecondDocument))
}

impl<R: Reporter> Driver<'_, '_, '_, '_, R> {
    /// Checks a document within the budget, less `reserved` and all else that is held beside it.
    fn stream(&mut self, document: &Document, bytes: DocumentBytes<'_>, reserved: u64) -> Result<Report, R::Error> {
        self.lease.set(reserved + self.reserved_by_inputs + self.reserved_by_lines + self.rows.memory());
        watch(&mut self.rows, &self.validator, document, bytes)
    }

    /// Reads what a check has left of a document, if the rejects want it. Such a document never passes.
    fn read_rest(&mut self, report: &Report, rest: &mut Tee<'_, impl Read>) -> io::Result<()> {
        let has_ended_early = report.flaw().is_some() || matches!(report.status(), Status::Stopped | Status::Unchecked);
        if !has_ended_early || !self.rows.gate().is_some_and(|gate| gate.keeps_rejects()) {
            return Ok(());
        }
        let mut buffer = vec![0; REST];
        loop {
            match rest.read(&mut buffer) {
                Ok(0) => return Ok(()),
                _ if self.run.options.cancel.is_cancelled() => break,
                Err(error) if error.kind() != io::ErrorKind::Interrupted && Gap::of(&error).is_none() => {
                    return Err(error);
                }
                _ => {}
            }
        }
        // A document that a cancellation has cut short is no reject.
        rest.copy = None;
        Ok(())
    }

    /// Hands on a streamed document with its copy. If that could not be kept for its side, the document is unchecked.
    fn add(
        &mut self,
        document: Document,
        mut report: Report,
        mut copy: Option<&mut WaitingBytes>,
        has_failed: bool,
    ) -> Result<(), R::Error> {
        if let Some(gate) = self.rows.gate() {
            gate.has_missed_bytes |= has_failed && report.reason().is_some();
            let is_wanted = report.is_ok() || gate.keeps_rejects();
            if let Some(error) = copy.as_ref().and_then(|copy| copy.check().err()).filter(|_| is_wanted) {
                report.leave_unchecked(Reason::Spill, None, &error.to_string());
                (gate.has_missed_bytes, copy) = (true, None);
            }
        }
        self.rows.add(Checked::new(document, report), copy.map(Original::Copied))?;
        self.rows.report_written()
    }

    /// Adds the row of a reader that has no byte, and may fail.
    pub(super) fn add_unread(&mut self, document: Document, reader: impl Read) -> Result<(), R::Error> {
        let report = self.queue.checker.validator(&document).validate(reader);
        self.add(document, report, None, true)
    }

    /// Checks a whole input. If it `is_read_again`, a live reporter has had its findings.
    pub(super) fn stream_input(&mut self, input: Input, reserved: u64, is_read_again: bool) -> Result<(), R::Error> {
        let ((mut document, mut content), mut copy) = (self.open(input), self.copy_for_gate());
        self.rows.with_gate(|_| crate::run::require_budget(&self.run.options, content.memory()))?;
        let reserved = reserved + content.memory();
        // A gate passes on the very bytes that were checked, and a file could change before a second reading.
        let (report, rest, has_failed, copy) = match content.as_file().filter(|_| copy.is_none()) {
            Some(file) => (self.stream(&document, DocumentBytes::File(file), reserved)?, Ok(()), false, None),
            None => {
                let mut tee = Tee::new(&mut content, copy.as_mut());
                let bytes =
                    if is_read_again { DocumentBytes::ReadAgain(&mut tee) } else { DocumentBytes::Reader(&mut tee) };
                let report = self.stream(&document, bytes, reserved)?;
                let rest = self.read_rest(&report, &mut tee);
                (report, rest, tee.has_failed, tee.copy)
            }
        };
        // The check ended before such a failure, so its row does not say that the reject lacks its end.
        let unnamed_failure = rest.err().filter(|_| has_own_flaw(&report) || report.reason() == Some(Reason::Limit));
        let unread = unnamed_failure.map(|error| (Document { is_journal: false, ..document.clone() }, Failing(error)));
        document.hint = Hint::could_explain(&report).then(|| content.into_hint()).flatten();
        self.add(document, report, copy, has_failed)?;
        unread.map_or(Ok(()), |(document, failure)| self.add_unread(document, failure))
    }

    /// Checks a line as it is read. If a gate wants the line, the `copy` has its indent.
    pub(super) fn stream_line(
        &mut self,
        mut document: Document,
        lines: &mut Lines,
        copy: Option<&mut WaitingBytes>,
    ) -> Result<(), R::Error> {
        if !self.drain()? {
            return Ok(());
        }
        self.reserved_by_lines = lines.memory();
        let (options, offset) = (&self.run.options, lines.at.offset);
        let may_be_replayed = options.partial && !document.is_plain_file;
        let mut for_replay = may_be_replayed.then(|| crate::waiting_bytes("a long line", options));
        let mut tee = Tee::new(lines, copy.or(for_replay.as_mut()));
        let reserved = u64::from(may_be_replayed) * WaitingBytes::MEMORY;
        let mut report = self.stream(&document, DocumentBytes::Reader(&mut tee), reserved)?;
        document.may_grow = !tee.reader.is_at_line_break();
        if !document.may_grow && report.pending().contains(&ocpcheck::Pending::Rest) {
            // Only now is it known that the line has ended. It will not grow, so it is checked again as a finished one.
            drop(report);
            let length = tee.reader.at.offset - offset;
            report = self.check_as_finished(match tee.copy.take() {
                Some(copy) => Ok(Box::new(copy)),
                None => File::open(&document.path).and_then(|mut file| {
                    file.seek(SeekFrom::Start(offset))?;
                    Ok(Box::new(file.take(length)) as _)
                }),
            });
        }
        if tee.reader.has_met_failure && !has_own_flaw(&report) {
            // This line's row reports it.
            tee.reader.take_failure();
        }
        // A failure is kept, and gets a row of its own.
        drop(self.read_rest(&report, &mut tee));
        document.hint = tee.reader.content.hint();
        self.add(document, report, tee.copy, tee.has_failed)?;
        if self.drain()? {
            tee.reader.skip_line();
        }
        Ok(())
    }

    fn check_as_finished(&self, line: io::Result<Box<dyn Read + '_>>) -> Report {
        let mut options = self.validator.options().clone();
        options.partial = false;
        Validator::new(options).validate(line.unwrap_or_else(|error| Box::new(Failing(io::Error::other(error)))))
    }

    /// Checks a journal or a document while it is written.
    pub(super) fn follow(&mut self, input: Input, interrupt: Arc<AtomicBool>) -> Result<(), R::Error> {
        let kind = input.kind();
        let document = Document { is_journal: kind == Kind::Journal, ..Document::whole(input.path.clone(), true) };
        let report = match Follower::open(input, interrupt.clone(), self.run.options.cancel.clone()) {
            Ok((file, follower)) => self.stream(&document, DocumentBytes::Followed(&file, follower), 0)?,
            Err(error) => return self.add_unread(document, Failing(error)),
        };
        let message = match report.status() {
            _ if self.rows.gate().is_none() => return self.add(document, report, None, false),
            Status::Unchecked => return self.add(document, report, None, true),
            Status::Partial => format!("interrupted before {} was finished, so nothing was written", document.name()),
            // Following keeps no bytes, so the finished file is checked again as it is copied.
            _ => {
                drop(report);
                let finished = Input::file(&document.path).with_kind(kind);
                self.stream_input(finished, 0, true)?;
                if !interrupt.load(Relaxed) {
                    return Ok(());
                }
                format!("interrupted while {} was copied, so no file was replaced", document.name())
            }
        };
        self.rows.with_gate(|_| Err(io::Error::new(io::ErrorKind::Interrupted, message)))
    }
}
