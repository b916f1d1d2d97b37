//! Takes checked documents in order: compares them with each other, gives them to any gate, and reports them.

use super::across::{Across, Released};
use super::copy::KeptBytes;
use crate::Reporter;
use crate::follow::Follower;
use crate::gate::Gate;
use crate::{Document, Row};
use ocpcheck::journal::Journal;
use ocpcheck::{Code, Finding, Options, Reason, Report, Status, Validator};
use std::fs::File;
use std::io::{self, Read};
use std::ops::ControlFlow;

pub(super) enum Bytes<'a> {
    File(&'a File),
    Reader(&'a mut dyn Read),
    Followed(&'a mut Follower),
    Journal(Journal<'a>),
}

/// The bytes of a checked document, for a gate.
pub(super) enum Original<'a> {
    /// The row stands for what could not be read, or no gate wants the bytes.
    None,
    InMemory(&'a [u8]),
    Kept(KeptBytes),
}

/// A gate, and the rows whose documents it has not written out yet.
pub(super) struct Gated<'a, 'd, E> {
    gate: &'a mut Gate<'d>,
    /// Each row with the findings that a live reporter gets before it.
    unwritten: Vec<(Document, Vec<Finding>, Report)>,
    /// Makes the reporter's error of the gate's.
    fail: fn(io::Error) -> E,
}

impl<'a, 'd, E> Gated<'a, 'd, E> {
    pub fn new(gate: &'a mut Gate<'d>, fail: fn(io::Error) -> E) -> Self {
        Self { gate, unwritten: Vec::new(), fail }
    }
}

pub(super) struct Rows<'a, 'd, R: Reporter> {
    reporter: &'a mut R,
    options: &'a Options,
    /// The rules across documents, or `None` if another process applies them.
    across: Option<Across>,
    gated: Option<Gated<'a, 'd, R::Error>>,
    /// Whether fail-fast has met an error, or the run was cancelled.
    pub is_over: bool,
    /// Whether the document in hand has been checked before, so that a live reporter has had its findings.
    pub has_announced: bool,
}

/// Whether a finding may be reported live. The E001 of a refusal waits for the row, which adds its advice.
fn is_timely(finding: &Finding) -> bool {
    finding.code != Code::E001
}

impl<'a, 'd, R: Reporter> Rows<'a, 'd, R> {
    pub fn new(
        options: &'a Options,
        across: Option<Across>,
        gated: Option<Gated<'a, 'd, R::Error>>,
        reporter: &'a mut R,
    ) -> Self {
        Self { reporter, options, across, gated, is_over: false, has_announced: false }
    }

    pub fn is_live(&self) -> bool {
        self.reporter.is_live()
    }

    /// Whether a gate wants the documents' bytes.
    pub fn has_gate(&self) -> bool {
        self.gated.is_some()
    }

    /// Whether a gate wants the rest of a document whose check has ended early. Such a document never passes.
    pub fn wants_rest(&self, report: &Report) -> bool {
        let has_ended_early = report.flaw().is_some() || matches!(report.status(), Status::Stopped | Status::Unchecked);
        has_ended_early && self.gated.as_ref().is_some_and(|gated| gated.gate.keeps_rejects())
    }

    /// Lets the gate act, if there is one, and ends the run if that fails.
    pub fn with_gate(&mut self, act: impl FnOnce(&mut Gate<'d>) -> io::Result<()>) -> Result<(), R::Error> {
        self.gated.as_mut().map_or(Ok(()), |gated| act(gated.gate).map_err(gated.fail))
    }

    /// Checks a document, and feeds a live reporter meanwhile.
    pub fn watch(&mut self, validator: &Validator, document: &Document, bytes: Bytes<'_>) -> Result<Report, R::Error> {
        self.report_written()?;
        let (is_live, mut written) = (self.reporter.is_live() && !self.has_announced, Ok(()));
        let mut watcher = |finding: &Finding| {
            let finding = Some(finding.clone()).filter(|finding| document.is_journal || is_timely(finding));
            written = self.announce(document, finding).and_then(|()| self.reporter.flush());
            if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        let report = match bytes {
            Bytes::File(file) if is_live => validator.watch_file(file, watcher),
            Bytes::File(file) => validator.validate_file(file),
            Bytes::Reader(reader) if is_live => validator.watch(reader, watcher),
            Bytes::Reader(reader) => validator.validate(reader),
            Bytes::Followed(follower) => {
                let (file, wait) = follower.split();
                validator.follow(
                    file,
                    wait,
                    |finding| if is_live { watcher(finding) } else { ControlFlow::Continue(()) },
                )
            }
            Bytes::Journal(journal) if is_live => journal.watch(validator, watcher),
            Bytes::Journal(journal) => journal.validate(validator),
        };
        written.map(|()| report)
    }

    fn announce(&mut self, document: &Document, findings: impl IntoIterator<Item = Finding>) -> Result<(), R::Error> {
        findings.into_iter().try_for_each(|finding| self.reporter.finding(document, &document.place(finding)))
    }

    /// Takes the next checked document. `announced` are findings that a live reporter has not had yet.
    pub fn add(
        &mut self,
        document: &Document,
        announced: Vec<Finding>,
        mut report: Report,
        original: Original<'_>,
    ) -> Result<(), R::Error> {
        if self.is_over {
            return Ok(());
        }
        let (added, is_ready) = self.across.as_mut().map_or((Vec::new(), true), |it| it.admit(document, &mut report));
        let findings = announced.into_iter().chain(added);
        self.is_over = self.options.fail_fast && report.errors() > 0 || report.reason() == Some(Reason::Cancelled);
        if self.has_gate() {
            return self.put(document, findings.collect(), report, original);
        }
        self.announce_timely(document, findings)?;
        match &self.across {
            _ if is_ready => self.reporter.row(&Row { document, report: &report }),
            Some(across) if across.is_full() => self.release(),
            _ => Ok(()),
        }
    }

    /// Gives a document to the gate. Its row waits until the bytes are written out, so that no row tells of a document
    /// that a full disk has swallowed.
    fn put(
        &mut self,
        document: &Document,
        findings: Vec<Finding>,
        report: Report,
        original: Original<'_>,
    ) -> Result<(), R::Error> {
        let (row, options) = (Row { document, report: &report }, self.options);
        if !row.passes() && self.gated.as_ref().is_some_and(|gated| gated.gate.writes_rejects_at_once()) {
            self.report_written()?;
        }
        self.with_gate(|gate| match original {
            Original::None => Ok(()),
            Original::InMemory(bytes) => gate.put(&row, || Ok(io::Cursor::new(bytes))),
            Original::Kept(copy) => gate.put(&row, || copy.read_back(&document.name(), options)),
        })?;
        self.gated.as_mut().expect("only a gate is given documents").unwritten.push((
            document.clone(),
            findings,
            report,
        ));
        Ok(())
    }

    /// Writes out the gate's documents, and then reports their rows.
    pub fn report_written(&mut self) -> Result<(), R::Error> {
        self.with_gate(Gate::flush)?;
        let rows = self.gated.as_mut().map(|gated| std::mem::take(&mut gated.unwritten));
        for (document, findings, report) in rows.into_iter().flatten() {
            self.announce_timely(&document, findings)?;
            self.reporter.row(&Row { document: &document, report: &report })?;
        }
        Ok(())
    }

    /// Writes out the documents and the reports so far.
    pub fn flush(&mut self) -> Result<(), R::Error> {
        self.report_written()?;
        self.reporter.flush()
    }

    /// Reports the rows that have waited for flows.
    pub fn release(&mut self) -> Result<(), R::Error> {
        while let Some(Released { document, report, added }) = self.across.as_mut().and_then(Across::release) {
            self.announce_timely(&document, added)?;
            self.reporter.row(&Row { document: &document, report: &report })?;
        }
        self.reporter.flush()
    }

    fn announce_timely(
        &mut self,
        document: &Document,
        findings: impl IntoIterator<Item = Finding>,
    ) -> Result<(), R::Error> {
        if self.reporter.is_live() { self.announce(document, findings.into_iter().filter(is_timely)) } else { Ok(()) }
    }

    /// The bytes that are kept from row to row.
    pub fn memory(&self) -> u64 {
        self.across.as_ref().map_or(0, Across::memory) + self.reporter.memory()
    }
}
