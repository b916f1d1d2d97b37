//! A baseline that is applied once a document has been read, since it goes by the run's id and by the other documents.

use crate::{Finding, KnownCause, Options, Report};

/// Makes checks keep back the findings of `causes`, up to their counts. Those should cover what a baseline knows of any
/// document. **A report then lacks these findings, and so has no true verdict, until it is given to [`excuse`].**
pub fn defer_baseline(options: &mut Options, causes: Vec<KnownCause>) {
    (options.baseline, options.defers_baseline) = (causes, true);
}

/// Undoes [`defer_baseline`], if it was called.
pub fn end_deferring(options: &mut Options) {
    if std::mem::take(&mut options.defers_baseline) {
        options.baseline.clear();
    }
}

/// Leaves the `known` findings out of a report whose baseline was deferred, and adds the others that were kept back.
/// Returns the findings added, for a live report.
pub fn excuse(report: &mut Report, known: impl IntoIterator<Item = KnownCause>) -> Vec<Finding> {
    if report.listing.resolve_baseline(known.into_iter().collect()) { report.amend(|_| Ok(())) } else { Vec::new() }
}

/// The bytes that a report holds in the findings that it keeps back.
pub fn deferred_memory(report: &Report) -> usize {
    report.listing.undecided_memory()
}
