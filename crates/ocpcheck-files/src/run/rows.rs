//! Takes checked documents in order: compares them with each other, gives them to any gate, and reports them.

use super::across::{Across, Checked};
use crate::gate::{Gate, Original};
use crate::{Document, Reporter};
use ocpcheck::{Code, Finding, Options, Reason};
use std::io;

/// Rows that have waited are reported once they and their findings are so many.
const RELEASED_AT_ONCE: u64 = 64;

/// A gate, for a reporter whose errors are `E`.
pub(crate) struct Gated<'a, 'd, E> {
    pub gate: &'a mut Gate<'d>,
    /// Makes the reporter's error of the gate's.
    pub fail: fn(io::Error) -> E,
}

pub(super) struct Rows<'a, 'd, R: Reporter> {
    pub reporter: &'a mut R,
    pub options: &'a Options,
    /// The rules across documents, or `None` if another process applies them.
    pub across: Option<Across>,
    pub gated: Option<Gated<'a, 'd, R::Error>>,
    /// The rows whose documents the gate has not written out yet.
    pub unwritten: Vec<Checked>,
    /// Whether fail-fast has met an error, or the run was cancelled.
    pub is_over: bool,
}

/// Whether a finding may be reported live. An E001 waits for the row, which adds its advice, unless it is a syntax error
/// past the first bytes, which tell another kind of file. The check goes on after that, perhaps for hours.
fn is_timely(finding: &Finding) -> bool {
    finding.code != Code::E001 || finding.position.offset >= 32 && finding.message.starts_with("not JSON")
}

impl<'d, R: Reporter> Rows<'_, 'd, R> {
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

    /// Gives a live reporter the findings that it has not had yet.
    fn announce(&mut self, Checked { document, findings, .. }: &mut Checked) -> Result<(), R::Error> {
        findings.drain(..).filter(is_timely).try_for_each(|finding| match self.reporter.is_live() {
            true => self.reporter.finding(document, &document.place(finding)),
            false => Ok(()),
        })
    }

    fn report(&mut self, mut checked: Checked) -> Result<(), R::Error> {
        self.announce(&mut checked)?;
        self.reporter.row(&checked.row())
    }

    /// Takes the next checked document, and its bytes if it has any for a gate.
    pub fn add(&mut self, mut checked: Checked, original: Option<Original<'_>>) -> Result<(), R::Error> {
        if self.is_over {
            return Ok(());
        }
        let is_ready = self.across.as_mut().is_none_or(|across| across.admit(&mut checked));
        if let Some((gate, start)) = self.gate().zip(checked.document.start).filter(|_| checked.report.is_ok()) {
            gate.passed_lines.note(start.line);
        }
        if is_ready {
            return self.put(checked, original);
        }
        self.is_over = checked.report.reason() == Some(Reason::Cancelled);
        self.report_written()?;
        self.with_gate(|gate| gate.hold(original))?;
        self.announce(&mut checked)?;
        if self.across.as_ref().is_some_and(Across::is_full) { self.release() } else { Ok(()) }
    }

    /// Takes a document whose verdict is final. With a gate its row waits until the bytes are written out, so that no
    /// row tells of a document that a full disk has swallowed.
    fn put(&mut self, checked: Checked, original: Option<Original<'_>>) -> Result<(), R::Error> {
        let (row, report) = (checked.row(), &checked.report);
        self.is_over |= self.options.fail_fast && report.errors() > 0 || report.reason() == Some(Reason::Cancelled);
        let Some(gate) = self.gate() else { return self.report(checked) };
        gate.set_underway(true);
        if gate.writes_rejects_at_once() && !row.passes() {
            self.report_written()?;
        }
        if let Err(error) = self.with_gate(|gate| original.map_or(Ok(()), |original| gate.put(&row, original))) {
            // The documents before this one still go on, if they can.
            drop(self.report_written());
            return Err(error);
        }
        self.unwritten.push(checked);
        Ok(())
    }

    /// Writes out the gate's documents, and then reports their rows.
    pub fn report_written(&mut self) -> Result<(), R::Error> {
        let rows = std::mem::take(&mut self.unwritten);
        if !rows.is_empty() {
            self.with_gate(Gate::write_out)?;
        }
        rows.into_iter().try_for_each(|checked| self.report(checked))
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
            && let Some(checked) = self.across.as_mut().and_then(Across::release)
        {
            unreported += 1 + checked.report.errors() + checked.report.warnings();
            self.put(checked, Some(Original::Held))?;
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
