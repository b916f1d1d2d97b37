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

mod claims;
mod entries;
mod format;
mod keys;
mod recorder;

pub(crate) use claims::Claims;
pub use recorder::Recorder;

use crate::Document;
use entries::Entries;
use keys::Keys;
use ocpcheck::{KnownCause, Options, Validator, private};
use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::path::Path;

/// A baseline that has been read from its file.
#[derive(Debug)]
pub struct Baseline {
    keys: Keys,
    entries: Entries,
    /// Whether entries are matched by run id, as from version 2. If not, they go by path alone.
    pub(crate) goes_by_run: bool,
}

impl Baseline {
    /// Fails if the file is missing, malformed or of a later version, or needs more than a quarter of
    /// [`Options::max_memory`].
    pub fn read(path: impl AsRef<Path>, options: &Options) -> io::Result<Self> {
        let mut entries = Entries::new(options);
        let version = format::read(File::open(&path)?, &mut entries)?;
        Ok(Self { keys: Keys::beside(path.as_ref())?, entries, goes_by_run: version >= 2 })
    }

    /// What [`Options::baseline`] should be for this document, going by its path alone. Only a [`Run`](crate::Run) also
    /// goes by the run's id, which is not known before the document is read.
    pub fn known_causes(&self, document: &Document) -> Vec<KnownCause> {
        self.entry_at(document).into_iter().flat_map(|index| self.entries.get(index).known_causes()).collect()
    }

    /// The index of the entry that has the document's path.
    fn entry_at(&self, document: &Document) -> Option<usize> {
        let key = self.keys.by_path(document);
        self.entries.at(&key).or_else(|| match document.has_path {
            true => None,
            false => self.entries.at(&self.keys.by_name(document)).or_else(|| self.entries.behind_secrets(&key)),
        })
    }

    /// The bytes that the baseline takes in memory.
    pub fn memory(&self) -> u64 {
        self.entries.memory()
    }

    /// Makes the checks of a run keep back what the baseline may excuse, if it goes by run id. Options that have known
    /// causes of their own need those for the documents without an entry, so the baseline then goes by path.
    pub(crate) fn prepare(&mut self, options: &mut Options) {
        private::end_deferring(options);
        self.goes_by_run &= options.baseline.is_empty();
        if self.goes_by_run {
            private::defer_baseline(options, self.entries.largest_counts());
        }
    }
}

/// `validator`, with what a baseline that goes by path knows of the document.
pub(crate) fn apply<'v>(baseline: Option<&Baseline>, validator: &'v Validator, to: &Document) -> Cow<'v, Validator> {
    match baseline.filter(|baseline| !baseline.goes_by_run).map(|baseline| baseline.known_causes(to)) {
        Some(known) if !known.is_empty() => {
            let mut options = validator.options().clone();
            options.baseline = known;
            Cow::Owned(Validator::new(options))
        }
        _ => Cow::Borrowed(validator),
    }
}
