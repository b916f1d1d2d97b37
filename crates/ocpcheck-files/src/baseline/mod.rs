//! Baselines: how many findings of each cause each document is known to have.
//!
//! A [`Recorder`] writes one from the rows of a run. [`Run::with_baseline`](crate::Run::with_baseline) then leaves
//! those findings out.
//!
//! ```
//! use ocpcheck::Options;
//! use ocpcheck_files::baseline::{Baseline, Recorder};
//! use ocpcheck_files::{Inputs, Row, Run};
//!
//! let folder = tempfile::tempdir()?;
//! let (log, known) = (folder.path().join("a.ocp.json"), folder.path().join("known.json"));
//! std::fs::write(&log, r#"{"ocp": "0.3"}"#)?;
//! let options = Options::default();
//! let mut inputs = Inputs::new(&options);
//! inputs.add(&log)?;
//!
//! let mut recorder = Recorder::create(&known, &mut inputs, &options)?;
//! Run::new(options.clone()).check(inputs.iter()?, &mut recorder)?;
//! assert!(recorder.commit()?);
//!
//! let baseline = Baseline::read(&known, &options)?;
//! Run::new(options).with_baseline(baseline).check(inputs.iter()?, &mut |row: &Row<'_>| {
//!     assert!(row.passes() && row.report.baselined() > 0);
//!     std::io::Result::Ok(())
//! })?;
//! # Ok::<(), std::io::Error>(())
//! ```

mod entries;
mod format;
mod keys;
mod recorder;

pub use recorder::Recorder;

use crate::Document;
use entries::Entries;
use keys::DocumentKeys;
use ocpcheck::{Finding, KnownCause, Options, Report, private};
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

/// A baseline that has been read from its file.
#[derive(Debug)]
pub struct Baseline {
    keys: DocumentKeys,
    entries: Entries,
    /// Each cause with each count that an entry has of it.
    counts: Vec<KnownCause>,
}

impl Baseline {
    /// Fails if the file is missing, malformed or of a later version, or needs more than a quarter of
    /// [`Options::max_memory`].
    pub fn read(path: impl AsRef<Path>, options: &Options) -> io::Result<Self> {
        let mut entries = Entries::new(options);
        format::read(File::open(&path)?, &mut entries)?;
        Ok(Self { keys: DocumentKeys::beside(path.as_ref())?, counts: entries.distinct_counts().collect(), entries })
    }

    /// The bytes that the baseline takes in memory.
    #[doc(hidden)]
    pub fn memory(&self) -> u64 {
        let in_check = self.entries.causes() * KnownCause::MEMORY_IN_CHECK;
        self.entries.memory() + (2 * size_of_val(&self.counts[..]) + in_check) as u64
    }

    /// Makes checks keep back the findings that any entry may cover.
    pub(crate) fn prepare(&self, options: &mut Options) {
        options.baseline = self.counts.iter().cloned().collect();
    }
}

/// How a document has taken an entry.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Claim {
    Free,
    /// By the document at the entry's path, which may be named more than once.
    AtPath,
    /// By a document elsewhere that has the entry's run id.
    Moved,
}

/// Decides which document each entry excuses: one at most, and by preference the one at its path.
pub(crate) struct Claims {
    baseline: Arc<Baseline>,
    keys: DocumentKeys,
    /// A claim for each entry.
    claims: Vec<Claim>,
}

impl Claims {
    pub fn new(baseline: &Arc<Baseline>) -> Self {
        let claims = vec![Claim::Free; baseline.entries.len()];
        Self { baseline: baseline.clone(), keys: baseline.keys.clone(), claims }
    }

    /// The index of the entry that has the document's path.
    fn entry_at(&mut self, document: &Document) -> Option<usize> {
        let (entries, key) = (&self.baseline.entries, self.keys.by_path(document));
        entries.at(&key).or_else(|| match document.has_path {
            true => None,
            false => entries.at(&self.keys.by_name(document)).or_else(|| entries.behind_secrets(&key)),
        })
    }

    /// The entry that fits a document, and the claim that the document would have to it.
    fn entry_for(&mut self, document: &Document, report: &Report) -> Option<(usize, Claim)> {
        let at_path = self.entry_at(document);
        let (entries, run) = (&self.baseline.entries, report.identity().and_then(|identity| identity.run_key()));
        let by_run = run.and_then(|run| entries.following(run));
        // An entry without a run id is of version 1, or was written for a log that had no `run`.
        let fits = |&index: &usize| entries.get(index).run.is_none_or(|own| Some(own) == run);
        match at_path.filter(fits) {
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
        private::excuse(report, entry.map_or(&[], |(index, _)| self.baseline.entries.get(index).causes))
    }
}
