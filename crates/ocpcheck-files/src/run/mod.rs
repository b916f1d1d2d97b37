//! Takes each input to its rows: small documents side by side, and a large one as a stream.

mod driver;
mod lines;
mod queue;
mod replay;
mod rows;
mod small;

use crate::baseline::Baseline;
use crate::{Document, Input, Progress, Row};
use ocpcheck::{Finding, Options, Slates};
use std::sync::Arc;

/// Receives the results of a [`Run`], on the caller's thread. An error ends the run.
///
/// A closure that takes a [`Row`] is one.
pub trait Reporter {
    /// What reporting can fail with.
    type Error;

    /// A document has been checked, and compared with the earlier ones.
    fn row(&mut self, row: &Row<'_>) -> Result<(), Self::Error>;

    /// Whether to call [`finding`](Self::finding).
    fn is_live(&self) -> bool {
        false
    }

    /// A finding has become certain, and is placed in the file. An E001 comes only with the row, unless it is a
    /// journal's lost line.
    fn finding(&mut self, _document: &Document, _finding: &Finding) -> Result<(), Self::Error> {
        Ok(())
    }

    /// What comes next may take long, so buffered output should be written.
    fn flush(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }

    /// The bytes that it keeps from row to row. They are taken out of the budget for a large document.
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

/// Checks many inputs together, within the threads and the memory of one [`Options`].
#[derive(Clone, Debug)]
pub struct Run {
    pub(crate) options: Options,
    progress: Option<Progress>,
    pub(crate) baseline: Option<Arc<Baseline>>,
}

impl Run {
    /// A run with these options, lowered to what the machine allows.
    pub fn new(mut options: Options) -> Self {
        options.fit_to_machine();
        Self { options, progress: None, baseline: None }
    }

    /// Leaves out of each document's row the findings that the baseline knows of. Its memory counts in the budget.
    pub fn with_baseline(mut self, baseline: Baseline) -> Self {
        self.options.reserved_memory += baseline.memory();
        let replaced = self.baseline.replace(Arc::new(baseline));
        self.options.reserved_memory -= replaced.map_or(0, |baseline| baseline.memory());
        self
    }

    /// Starts to count the bytes that are read, and returns the count.
    pub fn progress(&mut self) -> Progress {
        self.progress.get_or_insert_default().clone()
    }

    /// Reports a row for each document, in order, and compares those of one slate.
    ///
    /// A bad or unreadable input is a row like any other. The run ends early with the first row that has an error under
    /// [`Options::fail_fast`], or that [`Options::cancel`] left unchecked.
    pub fn check<R: Reporter>(
        &self,
        inputs: impl IntoIterator<Item = Input>,
        reporter: &mut R,
    ) -> Result<(), R::Error> {
        self.check_with(&mut Slates::new(&self.options), inputs, reporter)
    }

    /// Like [`check`](Self::check), with the caller's slates.
    pub(crate) fn check_with<R: Reporter>(
        &self,
        slates: &mut Slates,
        inputs: impl IntoIterator<Item = Input>,
        reporter: &mut R,
    ) -> Result<(), R::Error> {
        std::thread::scope(|scope| driver::Driver::new(scope, self, slates, reporter).all(inputs))
    }
}
