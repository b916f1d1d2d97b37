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

mod counts;
mod format;
mod keys;
mod recorder;

pub use recorder::Recorder;

use crate::Document;
use counts::Counts;
use keys::Keys;
use ocpcheck::{KnownCause, Options, Validator};
use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::path::Path;

/// A baseline that has been read from its file.
#[derive(Debug)]
pub struct Baseline {
    keys: Keys,
    counts: Counts,
}

impl Baseline {
    /// Fails if the file is missing, malformed or of a later version, or needs more than a quarter of
    /// [`Options::max_memory`].
    pub fn read(path: impl AsRef<Path>, options: &Options) -> io::Result<Self> {
        let mut counts = Counts::new(options);
        format::read(File::open(&path)?, &mut counts)?;
        Ok(Self { keys: Keys::beside(path.as_ref())?, counts })
    }

    /// What [`Options::baseline`] should be for this document.
    pub fn known_causes(&self, document: &Document) -> Vec<KnownCause> {
        let mut key = self.keys.by_path(document);
        if !document.has_path && !self.counts.has(&key) {
            key = self.keys.by_name(document);
        }
        self.counts
            .of(&key)
            .map(|(kind, count)| KnownCause::new(kind.code, &kind.pattern, kind.constraint.as_deref(), count))
            .collect()
    }

    /// The bytes that the baseline takes in memory.
    pub fn memory(&self) -> u64 {
        self.counts.memory()
    }
}

/// `validator`, with what the baseline knows of the document.
pub(crate) fn apply<'v>(baseline: Option<&Baseline>, validator: &'v Validator, to: &Document) -> Cow<'v, Validator> {
    match baseline.map(|baseline| baseline.known_causes(to)) {
        Some(known) if !known.is_empty() => {
            let mut options = validator.options().clone();
            options.baseline = known;
            Cow::Owned(Validator::new(options))
        }
        _ => Cow::Borrowed(validator),
    }
}
