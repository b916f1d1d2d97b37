//! Decides which document each entry of a baseline of version 2 excuses: one at most, and by preference the one at its path.

use super::Baseline;
use crate::Document;
use ocpcheck::{Finding, Report, private};
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Claim {
    Free,
    /// By the document at the entry's path, which may be named more than once.
    AtPath,
    /// By a document elsewhere that has the entry's run id.
    Moved,
}

/// The entries that the documents of one run have taken so far.
pub(crate) struct Claims {
    baseline: Arc<Baseline>,
    /// A claim for each entry.
    claims: Vec<Claim>,
}

impl Claims {
    /// `None` for a baseline of version 1, which is applied while a document is checked.
    pub fn new(baseline: &Arc<Baseline>) -> Option<Self> {
        baseline
            .goes_by_run
            .then(|| Self { baseline: baseline.clone(), claims: vec![Claim::Free; baseline.entries.len()] })
    }

    /// The entry that fits a document, and the claim that the document would have to it.
    fn entry_for(&self, document: &Document, report: &Report) -> Option<(usize, Claim)> {
        let (entries, run) = (&self.baseline.entries, report.identity()?.run_key());
        let by_run = run.and_then(|run| entries.following(run));
        // An entry without a run id was written before the log had its `run`, or for a log that has none.
        let fits = |&index: &usize| entries.get(index).run.is_none_or(|own| Some(own) == run);
        match self.baseline.entry_at(document).filter(fits) {
            Some(index) if entries.get(index).run.is_some() || by_run.is_none() => Some((index, Claim::AtPath)),
            _ => by_run.map(|index| (index, Claim::Moved)),
        }
    }

    /// Takes the next document. Returns whether a later one could have a better claim to its entry.
    pub fn admit(&mut self, document: &Document, report: &Report) -> bool {
        match self.entry_for(document, report).filter(|&(index, _)| self.claims[index] == Claim::Free) {
            Some((index, Claim::AtPath)) => {
                self.claims[index] = Claim::AtPath;
                false
            }
            other => other.is_some(),
        }
    }

    /// Gives an admitted document its verdict. Returns the findings that the report has gained by that.
    pub fn excuse(&mut self, document: &Document, report: &mut Report) -> Vec<Finding> {
        let entry = self.entry_for(document, report).filter(|&(index, claim)| match (self.claims[index], claim) {
            (Claim::Free, claim) => {
                self.claims[index] = claim;
                true
            }
            claims => claims == (Claim::AtPath, Claim::AtPath),
        });
        private::excuse(
            report,
            entry.into_iter().flat_map(|(index, _)| self.baseline.entries.get(index).known_causes()),
        )
    }
}
