//! Takes checked documents in order: compares them with each other, and reports them.

use crate::report::{Document, Reports, Row};
use crate::stats::Stats;
use anyhow::Result;
use ocpcheck::{Code, Finding, Report, Slates, Validator};
use std::io::Read;
use std::ops::ControlFlow;

pub struct Rows {
    pub reports: Reports,
    pub slates: Slates,
    pub stats: Stats,
    pub fail_fast: bool,
    /// `--fail-fast` has met an error.
    pub is_over: bool,
}

impl Rows {
    /// Checks a document, and feeds the live reports meanwhile.
    pub fn watch(&mut self, validator: &Validator, document: &Document, reader: impl Read) -> Result<Report> {
        if !self.reports.is_live() {
            return Ok(validator.validate(reader));
        }
        let mut written = Ok(());
        let report = validator.watch(reader, |finding| {
            written = self.announce(document, std::slice::from_ref(finding)).and_then(|()| self.reports.flush());
            if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        written.map(|()| report)
    }

    /// An E001 waits for the row, which knows what advice to add to it.
    fn announce(&mut self, document: &Document, findings: &[Finding]) -> Result<()> {
        let mut findings = findings.iter().filter(|finding| finding.code != Code::E001);
        findings.try_for_each(|finding| self.reports.announce(document, &document.place(finding.clone())))
    }

    /// `announced` are findings that the live reports have not had yet.
    pub fn add(&mut self, document: &Document, announced: &[Finding], mut report: Report) -> Result<()> {
        if self.is_over {
            return Ok(());
        }
        let across = self.slates.compare(&mut report);
        self.announce(document, announced)?;
        self.announce(document, &across)?;
        self.stats.add(report.stats());
        self.is_over = self.fail_fast && report.errors() > 0;
        self.reports.row(&Row { document, report: &report })
    }
}
