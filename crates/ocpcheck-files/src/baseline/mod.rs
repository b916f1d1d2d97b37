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

use crate::wording::refusal;
use crate::{Document, Inputs, Reporter, Row, Target};
use entries::{BaselineEntry, Entries};
use keys::DocumentKeys;
use ocpcheck::private::{self, WaitingBytes};
use ocpcheck::{Finding, KnownCause, Options, Report, Status};
use std::fs::File;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A baseline that has been read from its file.
#[derive(Debug)]
pub struct Baseline {
    keys: DocumentKeys,
    entries: Entries,
    /// Each cause with each count that an entry has of it. Checks keep back the findings that these may cover.
    pub(crate) counts: Vec<KnownCause>,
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
    pub(crate) fn memory(&self) -> u64 {
        let in_check = self.entries.causes() * KnownCause::MEMORY_IN_CHECK;
        self.entries.memory() + (2 * size_of_val(&self.counts[..]) + in_check) as u64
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

/// Writes a baseline from the rows that it is given as a [`Reporter`].
///
/// The file stays as it was until [`commit`](Self::commit).
#[derive(Debug)]
pub struct Recorder {
    target: Target,
    keys: DocumentKeys,
    entries: Entries,
    /// The run id and the key of each document without an entry, as JSON. A clean document may share its id too.
    other_runs: WaitingBytes,
    /// Standard input's name is a path. Any other stream's name need not be one, and is stored as it stands.
    stdin_name: PathBuf,
    /// Every row so far has counted all of its document's findings.
    is_complete: bool,
}

impl Recorder {
    /// Fails if `path` is one of the inputs, cannot be written, or holds anything but a baseline. Also fails under
    /// [`Options::fail_fast`], which leaves findings uncounted.
    pub fn create(path: impl AsRef<Path>, inputs: &mut Inputs, options: &Options) -> io::Result<Self> {
        let path = path.as_ref();
        if options.fail_fast {
            return Err(refusal(
                "a baseline needs every finding, so it cannot be written with fail-fast or a baseline",
            ));
        }
        inputs.refuse_as_targets([path])?;
        // In `--write-baseline *.json`, the first document has become the target and is no input any more.
        if path.is_file() && !format::is_replaceable(File::open(path)?)? {
            return Err(refusal("the file exists and is no baseline; remove it, or choose another name"));
        }
        let (keys, stdin_name) = (DocumentKeys::beside(path)?, inputs.stdin_name.clone());
        let (target, other_runs) = (Target::create(path, options)?, crate::waiting_bytes("the run ids", options));
        Ok(Self { target, keys, entries: Entries::new(options), other_runs, stdin_name, is_complete: true })
    }

    /// Writes the file, and returns true. If a row had E001, was stopped or had findings left out by a baseline, it
    /// writes nothing and returns false.
    pub fn commit(mut self) -> io::Result<bool> {
        if self.is_complete {
            let other_runs = serde_json::Deserializer::from_reader(&mut self.other_runs);
            for other in other_runs.into_iter::<(String, String)>() {
                let (run, key) = other?;
                self.entries.note_run(&run, &key);
            }
            let mut out = BufWriter::new(self.target);
            format::write(&self.entries, &mut out)?;
            out.into_inner()?.commit()?;
        }
        Ok(self.is_complete)
    }
}

impl Reporter for Recorder {
    type Error = io::Error;

    /// Fails once the baseline needs more than a quarter of [`Options::max_memory`].
    fn row(&mut self, row: &Row<'_>) -> io::Result<()> {
        let report = row.report;
        self.is_complete &= row.e001() == 0 && report.status() != Status::Stopped && report.baselined() == 0;
        if !self.is_complete {
            return Ok(());
        }
        let is_stdin = *row.document.path == *self.stdin_name;
        let key = if is_stdin { self.keys.by_path(row.document) } else { self.keys.by_name(row.document) };
        let run = report.identity().and_then(|identity| identity.run_key());
        let noted = if report.causes().is_empty() {
            let written = run.map_or(Ok(()), |run| serde_json::to_writer(&mut self.other_runs, &(run, key)));
            written.map_err(io::Error::from)
        } else {
            let causes = report.causes().iter().map(|cause| {
                let known = KnownCause::new(cause.code, &cause.pattern, cause.constraint.as_deref(), 0);
                self.entries.share(known).with_count(cause.count)
            });
            let causes = &Vec::from_iter(causes);
            self.entries.add(BaselineEntry { key: &key, run, follows_run: run.is_some(), causes })
        };
        noted.inspect_err(|_| self.is_complete = false)
    }

    fn memory(&self) -> u64 {
        self.entries.memory() + WaitingBytes::MEMORY
    }
}
