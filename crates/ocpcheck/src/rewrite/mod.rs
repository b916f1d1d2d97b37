//! Writes documents in a stream: migrates old ones, and salvages those that are damaged.
//!
//! Records are copied as their bytes, and the result is validated as it is written. Its verdict is therefore known only
//! at the end: write to a temporary place, and keep the bytes if [`Outcome::is_usable`]. The crate `ocpcheck-files`
//! does that for files.
//!
//! ```
//! use ocpcheck::rewrite::{Header, Rewriter, Salvage};
//!
//! let cut = r#"{"nodes": [{"id": "build", "kind": "impl"}, {"id": "te"#;
//! let mut salvage = Salvage::default();
//! salvage.header = Header::parse(br#"{"ocp": "0.1", "producer": {"name": "me"}, "privacy": {"profile": "full"},
//!                                     "run": {"id": "r1"}}"#)?;
//! let (rewriter, mut old, mut new) = (Rewriter::default(), Vec::new(), Vec::new());
//! let outcome = rewriter.salvage(cut.as_bytes(), &mut old, &salvage)?;
//! assert_eq!(outcome.salvaged.map(|salvaged| salvaged.records), Some(1));
//!
//! let outcome = rewriter.migrate(&old[..], &mut new)?;
//! assert_eq!(outcome.report.version(), Some(ocpcheck::Version::V0_3));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// Each rewrite is a function that writes bytes to a `ResultWriter`, and is run by `Rewriter::write`.

mod cuts;
mod draft;
mod header;
mod migrate;
mod output;
mod rejects;
mod salvage;
mod salvaged;
mod selection;
mod splice;

pub(crate) use cuts::{Cuts, Cutter, Spacing, remainder};
pub use header::{Header, HeaderError};
#[doc(hidden)]
pub use rejects::AnyText;
pub(crate) use rejects::{Rejected, Rejects};
pub use salvaged::{LeftOut, Loss, Salvage, SalvageRequest, Salvaged};
pub(crate) use selection::Selection;
pub(crate) use splice::{Rereadable, Span, Splice};

use crate::budget::Lease;
use crate::halt::{Halt, Reason, Result};
use crate::json::{Path, Position};
use crate::limits::{MAX_RECORD, MIB};
use crate::machine;
use crate::pipeline;
use crate::reader::{Input, Reader, Trust};
use crate::{Code, Options, Report, Validator, Version};
use output::{Keep, ResultWriter};
use std::fs::File;
use std::io::{self, Read, Write};
use std::sync::Arc;

/// The buffers of the reader, of the output, and of what waits in the spill file.
const BUFFERS: u64 = 2 * MIB as u64;
/// A value that must be held whole may take one part in so many of the budget.
const HELD_SHARE: usize = 24;

/// Rewrites documents, each in one pass over a reader. Several threads may share one.
///
/// The reader and the writer are used on the caller's thread only, and need no buffering. A reader's errors mean what
/// they do to a [`Validator`], and are in the report. Only a writer's error is returned as one.
#[derive(Clone, Debug)]
pub struct Rewriter {
    /// Checks the result, with what producing it leaves of the budget.
    validator: Arc<Validator>,
    /// The longest value that a producer may hold.
    room: usize,
    /// How many threads may work at a time, the producer's included.
    threads: usize,
    /// The version that [`migrate`](Self::migrate) brings documents to. Default: 0.3.
    pub to_version: Version,
    _lease: Arc<Lease>,
}

/// What a rewrite came to.
#[derive(Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The report on the result. If the input could not be rewritten, it says why instead.
    pub report: Report,
    /// Whether the bytes that were written are the result. If not, discard them.
    pub is_usable: bool,
    /// After [`Rewriter::migrate`], the version that the input declared, if that is a known one.
    pub from: Option<Version>,
    /// After a salvage that is usable, what was kept and lost.
    pub salvaged: Option<Salvaged>,
}

impl Default for Rewriter {
    fn default() -> Self {
        Self::new(Options::default())
    }
}

impl Rewriter {
    /// The options judge the result, except for [`Options::partial`]. Their budget and threads cover the rewriting too.
    pub fn new(mut options: Options) -> Self {
        options.fit_to_machine();
        let room = (options.max_memory / HELD_SHARE as u64).clamp(MIB as u64, 2 * MAX_RECORD as u64);
        let threads = options.threads;
        options.partial = false;
        // The producer takes one of the threads. If they are all the cores, the machine keeps to that bound by itself,
        // and the check can use the time that the producer leaves.
        if options.threads < machine::cores() {
            options.threads = options.threads.saturating_sub(1).max(1);
        }
        let _lease = Arc::new(options.lease(BUFFERS + room));
        Self {
            validator: Arc::new(Validator::new(options)),
            room: room as usize,
            threads,
            to_version: Version::V0_3,
            _lease,
        }
    }

    /// Brings an earlier document to [`to_version`](Self::to_version), and copies one
    /// of that version unchanged. One of a later version is never lowered, and fails with E003.
    ///
    /// It sets `ocp`, gives each edge of 0.1 that has no `tier` the tier `reported`, and notes the old version under
    /// `dev.loopmath.migration` in `run.ext`. It adds no line, so the lines of findings are those of the input too.
    /// A result that fails is not usable, nor is that of an input without a known version.
    ///
    /// If `run` or an edge without a tier comes before `ocp`, all up to `ocp` waits in [`Options::temp_dir`].
    pub fn migrate(&self, mut reader: impl Read, mut writer: impl Write) -> io::Result<Outcome> {
        self.migrate_foreseeing(&mut reader, &mut writer, Ok(None))
    }

    /// Like [`migrate`](Self::migrate), for a file from its current offset. It looks for `ocp` near the end of a regular
    /// file first, so that a document with sorted keys need not wait for it.
    pub fn migrate_file(&self, mut file: &File, mut writer: impl Write) -> io::Result<Outcome> {
        let foreseen = migrate::foresee_version(file);
        self.migrate_foreseeing(&mut file, &mut writer, foreseen)
    }

    fn migrate_foreseeing(
        &self,
        reader: &mut dyn Read,
        writer: &mut dyn Write,
        foreseen: io::Result<Option<Version>>,
    ) -> io::Result<Outcome> {
        let (mut outcome, declared) = self.write(&self.validator, writer, Keep::IfOk, |output| {
            migrate::run(
                self,
                reader,
                foreseen.map_err(|error| Halt::Read { position: Position::START, error })?,
                output,
            )
        })?;
        let (declared, target) = (declared.flatten(), self.to_version);
        if let Some((from, position)) =
            declared.filter(|&(from, _)| from > target && outcome.report.version().is_some())
        {
            let message =
                format!("expected version '{target}' or an earlier one, as no version is lowered; found '{from}'");
            let bucket = Code::E003.bucket();
            outcome.report.amend(|findings| {
                findings.add(position.into(), bucket.at(&Path::Root.key("ocp")), message);
                Ok(())
            });
        }
        Ok(Outcome { from: declared.map(|(from, _)| from), ..outcome })
    }

    /// Keeps every whole record and top-level member, with its bytes. A whole document is copied unchanged.
    ///
    /// The result is usable even if it has errors. There is none if the input has no document, passes a limit, or cannot
    /// be read for another cause than a cut or corruption.
    pub fn salvage<'r>(
        &self,
        mut reader: impl Read,
        mut writer: impl Write,
        how: impl Into<SalvageRequest<'r>>,
    ) -> io::Result<Outcome> {
        salvage::run(self, &mut reader, &mut writer, how.into())
    }

    /// Has a `validator` check what `produce` writes, while it does. Also returns what that returns, unless it gave up.
    fn write<T>(
        &self,
        validator: &Arc<Validator>,
        writer: &mut dyn Write,
        keep: Keep,
        produce: impl FnOnce(&mut ResultWriter<'_>) -> Result<T>,
    ) -> io::Result<(Outcome, Option<T>)> {
        let mut output = ResultWriter::new(validator, self.threads, writer, keep);
        let value = match produce(&mut output).map_err(|halt| *halt) {
            Ok(value) => Some(value),
            Err(Halt::Write(error)) => return Err(error),
            // The output knows why it took no more.
            Err(Halt::Abandoned) => None,
            Err(halt) => {
                output.refuse(pipeline::refused(&self.validator, halt, Position::START, None));
                None
            }
        };
        let is_whole = value.is_some() && !output.is_withheld();
        let report = output.finish()?;
        let is_kept = if keep == Keep::IfOk { report.is_ok() } else { report.reason() != Some(Reason::Cancelled) };
        Ok((Outcome { report, is_usable: is_whole && is_kept, from: None, salvaged: None }, value))
    }

    /// A reader whose bytes are all wanted, and that holds values as long as there is room for.
    fn reader<'r>(&'r self, reader: &'r mut dyn Read, trust: Trust) -> Reader<'r> {
        let options = self.validator.options();
        let mut reader = Reader::new(Input::stream(reader), Vec::new(), &options.budget_beside(0), options, trust);
        (reader.feed.wanted_from, reader.feed.framer.allowance) = (0, self.room / 2);
        reader
    }

    /// Gives up the `output` for a `halt`. The report on a fault of the JSON says how far the reader had come.
    fn stop(&self, halt: Box<Halt>, Reader { feed, .. }: &Reader<'_>, output: &mut ResultWriter<'_>) -> Box<Halt> {
        let Halt::Json(_) = *halt else { return halt };
        output.refuse(pipeline::refused(&self.validator, *halt, feed.framer.frontier(), feed.input.error()))
    }
}
