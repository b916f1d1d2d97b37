//! The receiver of a run's rows and findings.

use crate::{Document, Row};
use ocpcheck::Finding;

/// Receives the results of a [`Run`](crate::Run), on the caller's thread. An error ends the run.
///
/// A closure that takes a [`Row`] is one.
pub trait Reporter {
    /// What reporting can fail with.
    type Error;

    /// Receives a document that has been checked, and compared with the others.
    fn row(&mut self, row: &Row<'_>) -> Result<(), Self::Error>;

    /// Whether to call [`finding`](Self::finding).
    fn is_live(&self) -> bool {
        false
    }

    /// Whether rows may be kept back until the inputs end, which they are from the first run whose findings a later
    /// flow could change. If not, a run is compared only with the flows before it, and a flow that comes too late has
    /// [`uncompared_runs`](ocpcheck::Report::uncompared_runs).
    fn can_wait(&self) -> bool {
        true
    }

    /// Receives a finding once it is certain, placed in its file. An E001 comes only with the row, unless it is a
    /// syntax error or a journal's lost line.
    fn finding(&mut self, _document: &Document, _finding: &Finding) -> Result<(), Self::Error> {
        Ok(())
    }

    /// Writes buffered output. It is called when what comes next may take long.
    fn flush(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }

    /// The bytes that the reporter keeps from row to row. They are taken out of the budget for a large document.
    fn memory(&self) -> u64 {
        0
    }
}

impl<E, F: FnMut(&Row<'_>) -> Result<(), E>> Reporter for F {
    type Error = E;

    fn row(&mut self, row: &Row<'_>) -> Result<(), E> {
        self(row)
    }
}
