//! Takes checked documents in order: compares them with each other, gives them to any gate, and reports them.

use super::across::{Across, Released};
use crate::gate::{Gate, Original};
use crate::{Document, Reporter, Row};
use ocpcheck::{Code, Finding, Options, Reason, Report};
use std::io;

/// Rows that have waited are reported once they and their findings are so many.
const RELEASED_AT_ONCE: u64 = 64;

/// A gate, and the rows whose documents it has not written out yet.
pub(super) struct Gated<'a, 'd, E> {
    pub gate: &'a mut Gate<'d>,
    /// Each row with the findings that a live reporter gets before it.
    pub unwritten: Vec<(Document, Vec<Finding>, Report)>,
    /// Makes the reporter's error of the gate's.
    pub fail: fn(io::Error) -> E,
}

pub(super) struct Rows<'a, 'd, R: Reporter> {
    reporter: &'a mut R,
    options: &'a Options,
    /// The rules across documents, or `None` if another process applies them.
    across: Option<Across>,
    gated: Option<Gated<'a, 'd, R::Error>>,
    /// Whether fail-fast has met an error, or the run was cancelled.
    pub is_over: bool,
}

/// Whether a finding may be reported live. An E001 waits for the row, which adds its advice, unless it is a syntax error
/// past the first bytes, which tell another kind of file. The check goes on after that, perhaps for hours.
fn is_timely(finding: &Finding) -> bool {
    finding.code != Code::E001 || finding.position.offset >= 32 && finding.message.starts_with("not JSON")
}

impl<'a, 'd, R: Reporter> Rows<'a, 'd, R> {
    pub fn new(
        options: &'a Options,
        across: Option<Across>,
        gated: Option<Gated<'a, 'd, R::Error>>,
        reporter: &'a mut R,
    ) -> Self {
        Self { reporter, options, across, gated, is_over: false }
    }

    pub fn is_live(&self) -> bool {
        self.reporter.is_live()
    }

    pub fn gate(&mut self) -> Option<&mut Gate<'d>> {
        self.gated.as_mut().map(|gated| &mut *gated.gate)
    }

    /// Lets the gate act, if there is one, and ends the run if that fails.
    pub fn with_gate(&mut self, act: impl FnOnce(&mut Gate<'d>) -> io::Result<()>) -> Result<(), R::Error> {
        self.gated.as_mut().map_or(Ok(()), |gated| act(gated.gate).map_err(gated.fail))
    }

    /// Says whether a gate's documents may wait for flows while this input is read. If not, those that wait go now.
    pub fn let_wait(&mut self, may_wait: bool) -> Result<(), R::Error> {
        self.across.iter_mut().for_each(|across| across.may_wait = may_wait);
        if may_wait { Ok(()) } else { self.release() }
    }

    /// Gives a live reporter a finding of the document that is being checked.
    pub fn announce_now(&mut self, document: &Document, finding: &Finding) -> Result<(), R::Error> {
        if document.is_journal || is_timely(finding) {
            self.reporter.finding(document, &document.place(finding.clone()))?;
        }
        self.reporter.flush()
    }

    fn announce(&mut self, document: &Document, findings: Vec<Finding>) -> Result<(), R::Error> {
        let mut timely = findings.into_iter().filter(is_timely);
        timely.try_for_each(|finding| match self.reporter.is_live() {
            true => self.reporter.finding(document, &document.place(finding)),
            false => Ok(()),
        })
    }

    /// Takes the next checked document, and its bytes if it has any for a gate. `findings` are those that a live
    /// reporter has not had yet.
    pub fn add(
        &mut self,
        document: Document,
        mut findings: Vec<Finding>,
        mut report: Report,
        original: Option<Original<'_>>,
    ) -> Result<(), R::Error> {
        if self.is_over {
            return Ok(());
        }
        let (added, is_ready) = self.across.as_mut().map_or((Vec::new(), true), |it| it.admit(&document, &mut report));
        findings.extend(added);
        if let Some((gate, start)) = self.gate().zip(document.start).filter(|_| report.is_ok()) {
            gate.passed_lines.note(start.line);
        }
        if is_ready {
            return self.put(document, findings, report, original);
        }
        self.is_over = report.reason() == Some(Reason::Cancelled);
        self.report_written()?;
        self.with_gate(|gate| gate.hold(original))?;
        self.announce(&document, findings)?;
        if self.across.as_ref().is_some_and(Across::is_full) { self.release() } else { Ok(()) }
    }

    /// Takes a document whose verdict is final. With a gate its row waits until the bytes are written out, so that no
    /// row tells of a document that a full disk has swallowed.
    fn put(
        &mut self,
        document: Document,
        findings: Vec<Finding>,
        report: Report,
        original: Option<Original<'_>>,
    ) -> Result<(), R::Error> {
        self.is_over |= self.options.fail_fast && report.errors() > 0 || report.reason() == Some(Reason::Cancelled);
        let row = Row { document: &document, report: &report };
        let Some(gate) = self.gate() else {
            self.announce(&document, findings)?;
            return self.reporter.row(&row);
        };
        gate.set_underway(true);
        if gate.writes_rejects_at_once() && !row.passes() {
            self.report_written()?;
        }
        if let Err(error) = self.with_gate(|gate| original.map_or(Ok(()), |original| gate.put(&row, original))) {
            // The documents before this one still go on, if they can.
            drop(self.report_written());
            return Err(error);
        }
        self.gated.as_mut().expect("there is a gate").unwritten.push((document, findings, report));
        Ok(())
    }

    /// Writes out the gate's documents, and then reports their rows.
    pub fn report_written(&mut self) -> Result<(), R::Error> {
        let Some(gated) = self.gated.as_mut().filter(|gated| !gated.unwritten.is_empty()) else { return Ok(()) };
        let rows = std::mem::take(&mut gated.unwritten);
        self.with_gate(Gate::write_out)?;
        rows.into_iter().try_for_each(|(document, findings, report)| {
            self.announce(&document, findings)?;
            self.reporter.row(&Row { document: &document, report: &report })
        })
    }

    /// Writes out the documents and the reports so far.
    pub fn flush(&mut self) -> Result<(), R::Error> {
        self.report_written()?;
        self.reporter.flush()
    }

    /// Takes the rows that have waited for flows. Once a gate's run is cut short, their flows may be yet to come.
    pub fn release(&mut self) -> Result<(), R::Error> {
        let mut unreported = 0;
        while !(self.gated.is_some() && (self.is_over || self.options.cancel.is_cancelled()))
            && let Some(Released { document, report, added }) = self.across.as_mut().and_then(Across::release)
        {
            unreported += 1 + report.errors() + report.warnings();
            self.put(document, added, report, Some(Original::Held))?;
            if unreported >= RELEASED_AT_ONCE {
                unreported = 0;
                self.report_written()?;
            }
        }
        self.gate().into_iter().for_each(Gate::forget_held);
        self.flush()
    }

    /// The bytes that are kept from row to row.
    pub fn memory(&self) -> u64 {
        self.across.as_ref().map_or(0, Across::memory) + self.reporter.memory()
    }
}
