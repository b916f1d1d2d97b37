//! Writes a baseline from the rows of a run.

use super::entries::{BaselineEntry, Entries};
use super::format;
use super::keys::DocumentKeys;
use crate::{Inputs, Reporter, Row, Target};
use ocpcheck::private::WaitingBytes;
use ocpcheck::{KnownCause, Options, Status};
use std::fs::File;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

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
        let refuse = |cause: &str| Err(io::Error::new(io::ErrorKind::InvalidInput, cause));
        if options.fail_fast {
            return refuse("a baseline needs every finding, so it cannot be written with fail-fast or a baseline");
        }
        inputs.refuse_as_targets([path])?;
        // In `--write-baseline *.json`, the first document has become the target and is no input any more.
        if path.is_file() && !format::is_replaceable(File::open(path)?)? {
            return refuse("the file exists and is no baseline; remove it, or choose another name");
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
