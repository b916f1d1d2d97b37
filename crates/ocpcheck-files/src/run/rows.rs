//! Takes checked documents in order: compares them with each other, and reports them.

use super::Reporter;
use super::across::{Across, Released};
use crate::follow::Follower;
use crate::{Document, Row};
use ocpcheck::journal::Journal;
use ocpcheck::{Code, Finding, Reason, Report, Validator};
use std::fs::File;
use std::io::Read;
use std::ops::ControlFlow;

pub(super) enum Bytes<'a> {
    File(&'a File),
    Reader(&'a mut dyn Read),
    Followed(&'a mut Follower),
    Journal(Journal<'a>),
}

pub(super) struct Rows<'a, R> {
    pub reporter: &'a mut R,
    /// The rules across documents, or `None` if another process applies them.
    pub across: Option<Across>,
    pub fail_fast: bool,
    /// Whether fail-fast has met an error, or the run was cancelled.
    pub is_over: bool,
}

/// Whether a finding may be reported live. The E001 of a refusal waits for the row, which adds its advice.
fn is_timely(finding: &Finding) -> bool {
    finding.code != Code::E001
}

impl<R: Reporter> Rows<'_, R> {
    /// Checks a document, and feeds a live reporter meanwhile.
    pub fn watch(&mut self, validator: &Validator, document: &Document, bytes: Bytes<'_>) -> Result<Report, R::Error> {
        let (is_live, mut written) = (self.reporter.is_live(), Ok(()));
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
    pub fn add(&mut self, document: &Document, announced: Vec<Finding>, mut report: Report) -> Result<(), R::Error> {
        if self.is_over {
            return Ok(());
        }
        let (added, is_ready) = self.across.as_mut().map_or((Vec::new(), true), |it| it.admit(document, &mut report));
        self.announce_timely(document, announced.into_iter().chain(added))?;
        self.is_over = self.fail_fast && report.errors() > 0 || report.reason() == Some(Reason::Cancelled);
        match &self.across {
            _ if is_ready => self.reporter.row(&Row { document, report: &report }),
            Some(across) if across.is_full() => self.release(),
            _ => Ok(()),
        }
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
