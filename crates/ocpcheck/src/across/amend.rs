//! Changes a report after its check has ended. The new findings go through a collector, as all others did.

use crate::budget::FINDINGS;
use crate::finding::Collector;
use crate::halt::{self, Advice, Halt, Reason};
use crate::json::{Path, Position};
use crate::report::Ending;
use crate::{Code, Finding, KnownCause, Report};
use std::ops::ControlFlow;

impl Report {
    /// Adds what `compare` finds, and returns those findings that are listed. If something cannot be spilled, the
    /// document becomes unchecked.
    pub(crate) fn amend(&mut self, compare: impl FnOnce(&mut Collector<'_>) -> halt::Result<()>) -> Vec<Finding> {
        let mut added = Vec::new();
        let mut keep = |finding: &Finding| {
            added.push(finding.clone());
            ControlFlow::Continue(())
        };
        let mut findings = Collector::reopen(self.listing.take(), FINDINGS, Some(&mut keep));
        let compared = compare(&mut findings).and_then(|()| findings.proceed());
        self.listing = findings.finish();
        compared.map_or_else(|halt| self.refuse(&describe(&halt)), |()| added)
    }

    /// Leaves the document unchecked because something could not be spilled. Returns its one finding.
    pub(super) fn refuse(&mut self, message: &str) -> Vec<Finding> {
        self.leave_unchecked(Reason::Spill, Some(Advice::TempDir), message)
    }

    /// Takes back the verdict. Returns the one finding that says why.
    #[doc(hidden)]
    pub fn leave_unchecked(&mut self, reason: Reason, advice: Option<Advice>, message: &str) -> Vec<Finding> {
        self.declared.comparable = self.declared.comparable.without_facts();
        self.ending = Ending::Refused { reason: Some(reason), advice, flaw: None };
        let mut findings = Collector::reopen(self.listing.take(), FINDINGS, None);
        findings.clear();
        findings.add(Position::START.into(), Code::E001.bucket().at(&Path::Root), message);
        self.listing = findings.finish();
        self.findings().flatten().collect()
    }
}

/// Applies a baseline's `entry`, whose causes are sorted and among those of [`Options::baseline`](crate::Options::baseline).
/// The report gains the findings that were kept back and are new. It returns those that are listed, for a live report.
pub fn excuse(report: &mut Report, entry: &[KnownCause]) -> Vec<Finding> {
    let has_waiting = report.listing.undecided_findings().next().is_some();
    let added = has_waiting.then(|| report.amend(|findings| findings.excuse(entry)));
    report.listing.excused.compare(entry, &report.listing.causes);
    added.unwrap_or_default()
}

/// The bytes that a report holds for [`excuse`].
pub fn deferred_memory(report: &Report) -> usize {
    report.listing.undecided_memory()
}

/// The message of the E001 for what could not be written to a spill file, or read back.
pub(super) fn describe(halt: &Halt) -> String {
    match halt {
        Halt::Spill { folder, error } => halt::cannot_spill(folder, error),
        other => format!("cannot keep the findings: {other:?}"),
    }
}
