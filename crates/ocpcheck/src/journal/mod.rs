//! Journals: logs in which each line is a piece of one document, so that a producer only ever appends.
//!
//! The six lists are appended to. A group, node, attempt or artifact whose `id` its list already has replaces that
//! record and keeps its index, and any other member replaces the earlier one. A journal's findings are those of its
//! assembled document, with that document's paths and the journal's positions. The format is ocpcheck's own, and no part
//! of OCP.
//!
//! ```
//! use ocpcheck::{Validator, journal::Journal};
//!
//! let lines = r#"{"ocp": "0.1", "producer": {"name": "me"}, "privacy": {"profile": "full"}, "run": {"id": "r1"}}
//!     {"nodes": [{"id": "build", "kind": "impl", "group": "nobody"}]}
//!     {"nodes": [{"id": "build", "kind": "impl"}]}"#;
//! let mut document = Vec::new();
//! let outcome = Journal::reader(lines.as_bytes()).assemble(&Validator::default(), &mut document)?;
//! assert!(outcome.is_usable);
//! assert!(!String::from_utf8_lossy(&document).contains("nobody"));
//! # Ok::<(), std::io::Error>(())
//! ```

mod assembly;
mod contents;
mod first_pass;
mod live;
mod outline;
mod pieces;
mod recovery;
mod salvage;
mod series;
mod watch;

use crate::finding::Watcher;
use crate::json::Position;
use crate::limits::MIB;
use crate::rewrite::{Outcome, SalvageRequest};
use crate::show::{Query, Shown};
use crate::{Finding, Next, Reached, Report, Validator};
use assembly::Assembly;
use first_pass::JournalInput;
use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::ControlFlow;

/// What the second pass holds of a journal besides the blocks of its store: a section, and the tails of its spools.
const BUFFERS: usize = 5 * MIB / 2;

/// A journal that has not been read yet.
///
/// A line that is no JSON object, has one of OCP's members twice, or has a list that is no array, is *lost*: it is E001,
/// beside the findings of the other lines. Such a report has neither a [`flaw`](Report::flaw) nor a
/// [`reason`](Report::reason). Lines by which the assembled document loses data are the errors X013 to X015.
pub struct Journal<'j>(JournalInput<'j>);

impl<'j> Journal<'j> {
    /// A journal in any bytes. They are needed twice, so all but the first few MiB are copied to
    /// [`Options::temp_dir`](crate::Options::temp_dir).
    pub fn reader(reader: impl Read + 'j) -> Self {
        Self(JournalInput::Reader(Box::new(reader)))
    }

    /// A file from its current offset. A regular file is not copied, and may only be appended to meanwhile.
    pub fn file(file: &'j File) -> Self {
        Self(JournalInput::File(file))
    }

    /// A regular file that is still being written. For `wait`, see [`Validator::follow`].
    ///
    /// A journal [is finished](Reached::is_finished) when its latest `run` has `ended_at`, and its last byte is a line
    /// feed.
    pub fn followed(file: &'j File, wait: impl FnMut(Reached) -> io::Result<Next> + 'j) -> Self {
        Self(JournalInput::Followed(file, Box::new(wait)))
    }

    /// Checks the journal.
    pub fn validate(self, validator: &Validator) -> Report {
        self.check(validator, None, None).expect("nothing is written")
    }

    /// Like [`validate`](Self::validate), and also hands over each finding as soon as it is certain. `Break` ends the
    /// check.
    ///
    /// A finding is certain when it holds provided that nothing is replaced later, so the report may lack some that were
    /// handed over. Those that need every id wait for the end. Each that the report lists is handed over once, unless
    /// the report has a flaw or a reason.
    pub fn watch(self, validator: &Validator, mut watcher: impl FnMut(&Finding) -> ControlFlow<()>) -> Report {
        self.check(validator, Some(&mut watcher), None).expect("nothing is written")
    }

    /// Checks the journal, and meanwhile writes its document, in which each record has its bytes from the journal.
    ///
    /// The report has the journal's positions. What has been written is usable only if that is ok, and is nothing if a
    /// line is lost. [`Options::ignore`](crate::Options::ignore) gets past X013 to X015. An error is one of `out`.
    pub fn assemble(self, validator: &Validator, mut out: impl Write) -> io::Result<Outcome> {
        let report = self.check(validator, None, Some(&mut out))?;
        Ok(Outcome { is_usable: report.is_ok(), report, from: None, salvaged: None })
    }

    /// Checks the journal, and writes its document to `copy` unless it has lost lines. An error is one of `copy`.
    fn check(
        self,
        validator: &Validator,
        watcher: Option<Watcher<'_>>,
        copy: Option<&mut dyn Write>,
    ) -> io::Result<Report> {
        self.0.open(validator, |mut pass| {
            pass.contents.is_partial = validator.options.partial;
            let checked = if watcher.is_some() || validator.options.fail_fast {
                watch::check(validator, &mut pass, watcher, copy)
            } else {
                pass.run(None).and_then(|()| Assembly::of(validator, &pass.contents).check(copy))
            };
            checked.or_else(|halt| assembly::refuse(*halt, validator, pass.contents.length))
        })
    }

    /// Writes the matches in the assembled document, as [`Query::show`] does, with the journal's positions. A lost line
    /// is an [`obstacle`](Shown::obstacle). An error is one of `out`.
    pub fn show(self, validator: &Validator, query: &Query, mut out: impl Write) -> io::Result<Shown> {
        self.0.open(validator, |mut pass| {
            let shown = pass.run(None).and_then(|()| Assembly::of(validator, &pass.contents).search(query, &mut out));
            let end = Position { offset: pass.contents.length, ..Position::START };
            shown.or_else(|halt| query.unsearched(*halt, validator, end))
        })
    }

    /// Writes a journal of the lines that are not lost, and then checks that. An error is one of `out`.
    ///
    /// A lost line that is nothing but whole objects, NULs and white space gives each object a line of its own. A line
    /// with none of OCP's members that adjoins something lost is lost with it.
    ///
    /// The members of the header that the journal lacks go into a last line. Any id that the result lacks counts as
    /// lost, for [`drop_dangling`](crate::rewrite::Salvage::drop_dangling). The result is usable even if it has errors. There is none if the input
    /// passes a limit, cannot be read for another cause than a cut or corruption, or has no sound line and no header.
    pub fn salvage<'r>(
        self,
        validator: &Validator,
        mut out: impl Write,
        how: impl Into<SalvageRequest<'r>>,
    ) -> io::Result<Outcome> {
        salvage::run(self.0, validator, &mut out, how.into())
    }
}

impl std::fmt::Debug for Journal<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Journal").finish_non_exhaustive()
    }
}
