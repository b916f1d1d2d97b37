//! Compares checked documents with each other, and keeps back the rows that a later document could change: a flow,
//! or one with a better claim to an entry of the baseline.

use super::Run;
use crate::baseline::Claims;
use crate::{Document, Row};
use ocpcheck::private::{PackedReport, WaitingReports};
use ocpcheck::{Finding, Flows, Report, Slates};
use std::ffi::OsStr;
use std::path::Path;

/// The rules across the documents of one run.
pub(crate) struct Across {
    slates: Slates,
    flows: Flows,
    claims: Option<Claims>,
    waiting: WaitingReports,
    /// Whether rows may be kept back. If not, a run is compared only with the flows before it.
    pub may_wait: bool,
}

/// A checked document on its way to the reporter.
pub(crate) struct Checked {
    pub document: Document,
    pub report: Report,
    /// The findings that a live reporter has not had yet.
    pub findings: Vec<Finding>,
}

impl Checked {
    pub fn new(document: Document, report: Report) -> Self {
        Self { document, report, findings: Vec::new() }
    }

    pub fn row(&self) -> Row<'_> {
        Row { document: &self.document, report: &self.report }
    }
}

impl Across {
    /// Starts with the flows that the run knows.
    pub fn new(run: &Run, may_wait: bool) -> Self {
        let options = &run.options;
        let (mut flows, waiting) = (Flows::new(options), WaitingReports::new(options));
        run.flows.iter().for_each(|flow| flows.add(&mut waiting.unpack(flow)));
        Self { slates: Slates::new(options), flows, claims: run.baseline.as_ref().map(Claims::new), waiting, may_wait }
    }

    pub fn memory(&self) -> u64 {
        self.slates.memory() + self.flows.memory() + self.waiting.memory()
    }

    pub fn unpack(&self, report: &PackedReport) -> Report {
        self.waiting.unpack(report)
    }

    /// Takes the next document, and returns whether its row is ready. If not, [`release`](Self::release) gives it later.
    pub fn admit(&mut self, checked: &mut Checked) -> bool {
        let Checked { document, report, findings } = checked;
        // Of a file that could not be opened, only the name tells what it holds.
        let is_named_flow = |name: &OsStr| name.to_string_lossy().split(['.', '-', '_']).any(|word| word == "flow");
        if report.reason().is_some() && document.start.is_none() && document.path.file_name().is_some_and(is_named_flow)
        {
            self.flows.note_if_lost(report);
        }
        self.flows.add(report);
        report.name_in_slate(|| document.name());
        findings.extend(self.slates.compare(report));
        let may_lose_entry = self.claims.as_mut().is_some_and(|claims| claims.admit(document, report));
        let is_ready = !self.may_wait || self.waiting.is_empty() && !may_lose_entry && !self.flows.could_change(report);
        if is_ready {
            self.finish(checked);
        } else {
            let label = postcard::to_allocvec(document).expect("plain data can be packed");
            self.waiting.push(&label, report);
        }
        is_ready
    }

    /// Gives a report its last findings. The baseline comes last, since it may know of the others.
    fn finish(&mut self, Checked { document, report, findings }: &mut Checked) {
        findings.extend(self.flows.compare(report));
        findings.extend(self.claims.iter_mut().flat_map(|claims| claims.excuse(document, report)));
    }

    /// Whether the rows that wait must be released before the inputs end, because they cannot be spilled.
    pub fn is_full(&self) -> bool {
        self.waiting.is_full()
    }

    /// The oldest row that waits.
    pub fn release(&mut self) -> Option<Checked> {
        let (label, mut report) = self.waiting.pop()?;
        let document = label
            .and_then(|label| postcard::from_bytes(&label).ok())
            .unwrap_or_else(|| Document::whole(Path::new("the rows that waited").into(), false));
        if self.is_full() && self.flows.could_change(&report) {
            self.waiting.give_up_on(&mut report);
        }
        let mut checked = Checked::new(document, report);
        self.finish(&mut checked);
        Some(checked)
    }
}
