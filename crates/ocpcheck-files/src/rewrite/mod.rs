//! Migrates, salvages and assembles inputs into files or streams, so that nothing is lost.
//!
//! A file is written under a temporary name beside its target, synced, then renamed: a failure, a full disk or a kill
//! leaves the target as it was. A target named `.gz` or `.zst` is compressed.
//!
//! ```
//! use ocpcheck::Options;
//! use ocpcheck_files::Input;
//! use ocpcheck_files::rewrite::{Destination, Rewrite};
//!
//! let input = Input::reader("old.ocp.json", &br#"{"ocp": "0.1"}"#[..]);
//! let mut bytes = Vec::new();
//! let rewritten = Rewrite::new(Options::default()).migrate(input, Destination::Stream(&mut bytes))?;
//! // A result with errors is not written.
//! assert!(rewritten.outcome.report.errors() > 0 && !rewritten.is_written && bytes.is_empty());
//! # Ok::<(), std::io::Error>(())
//! ```

mod lines;
mod plan;
mod salvage;
pub(crate) mod sink;

pub use crate::content::{Damage, DamageKind};
pub use plan::Plan;

use crate::content::Recovery;
use crate::hint::Hint;
use crate::input::Source;
use crate::{Content, Document, Input, Kind, Progress, Row, journal, wording};
use ocpcheck::rewrite::{Outcome, Rewriter, Salvage};
use ocpcheck::{Options, Status, Validator, Version};
use sink::{Release, Sink};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

/// Where a result goes.
#[non_exhaustive]
pub enum Destination<'d> {
    /// A file, which is replaced if it exists. It may not be the input, under any name or link.
    File(&'d Path),
    /// A stream, such as standard output. A result that errors would forbid waits in [`Options::temp_dir`] for its
    /// verdict.
    Stream(&'d mut dyn Write),
}

impl Destination<'_> {
    /// Whether the destination gets nothing before the result is committed. A pipe or a device gets bytes sooner.
    fn is_staged(&self) -> bool {
        matches!(self, Self::File(path) if path.metadata().ok().is_none_or(|metadata| metadata.is_file()))
    }
}

impl std::fmt::Debug for Destination<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::File(path) => out.debug_tuple("File").field(path).finish(),
            Self::Stream(_) => out.write_str("Stream"),
        }
    }
}

/// A document that has been rewritten, or could not be.
#[derive(Debug)]
#[non_exhaustive]
pub struct Rewritten {
    /// The input, or a line of it.
    pub document: Document,
    /// The report, and what the rewrite has to tell.
    pub outcome: Outcome,
    /// Whether the destination now holds the result. For a line of JSON Lines that is not known yet, and it is false.
    ///
    /// A file never gets a result that could not be checked.
    pub is_written: bool,
    /// After a salvage, what was wrong with the input's archive, in order. The first 1,000 places are listed.
    pub damage: Vec<Damage>,
    /// How many more places are damaged.
    pub omitted_damage: u64,
    /// Whether a salvage has turned a journal into its document, as the target's name asked.
    pub is_assembled: bool,
    /// What else there is to say of the result, a sentence each.
    pub notes: Vec<String>,
    /// Whether the result is a journal that fails only for what assembling it would lose.
    is_excused: bool,
}

impl Rewritten {
    fn new(document: Document, outcome: Outcome, is_written: bool) -> Self {
        Self {
            document,
            outcome,
            is_written,
            damage: Vec::new(),
            omitted_damage: 0,
            is_assembled: false,
            notes: Vec::new(),
            is_excused: false,
        }
    }

    /// Whether there is a result, it conforms, and no archive was damaged. The commands then exit with 0.
    /// X013 to X015 do not count against a journal that is salvaged as a journal.
    pub fn is_ok(&self) -> bool {
        self.outcome.is_usable && (self.outcome.report.is_ok() || self.is_excused) && self.damage.is_empty()
    }

    /// The report, under the input's name.
    pub fn row(&self) -> Row<'_> {
        Row { document: &self.document, report: &self.outcome.report }
    }
}

/// Rewrites inputs one at a time, within the threads and the memory of one [`Options`].
///
/// A bad or unreadable input gets a report like any other. An error is one of the destination, or else has the kind
/// [`InvalidInput`](ErrorKind::InvalidInput): the request was refused, and nothing was read or written.
#[derive(Clone, Debug)]
pub struct Rewrite {
    options: Options,
    progress: Option<Progress>,
    /// The version that a migration brings documents to.
    target: Version,
}

/// An input and its destination, both open.
struct Opened<'d> {
    document: Document,
    content: Content,
    sink: Sink<'d>,
    /// The options, with what the input and the destination leave of the budget.
    options: Options,
    is_staged: bool,
}

impl Opened<'_> {
    /// Runs one of the library's rewrites, and gives its result to the destination if it is usable.
    fn deliver(
        self,
        rewrite: impl FnOnce(Options, &mut Content, &mut Sink<'_>) -> io::Result<Outcome>,
    ) -> io::Result<Rewritten> {
        let Self { mut document, mut content, mut sink, options, is_staged } = self;
        let mut outcome = rewrite(options, &mut content, &mut sink)?;
        if is_staged && outcome.report.status() == Status::Unchecked {
            (outcome.is_usable, outcome.salvaged) = (false, None);
        }
        let is_written = outcome.is_usable;
        if is_written {
            sink.commit()?;
        } else if Hint::could_explain(&outcome.report) {
            document.hint = content.into_hint();
        }
        Ok(Rewritten::new(document, outcome, is_written))
    }
}

fn invalid(message: impl Into<String>) -> io::Error {
    io::Error::new(ErrorKind::InvalidInput, message.into())
}

/// Refuses an input of another kind than the `expected` one.
fn expect(expected: Kind, input: &Input) -> io::Result<()> {
    let cause = match input.kind() {
        kind if kind == expected => return Ok(()),
        Kind::Journal => "is a journal; assemble it first",
        Kind::Lines => "is JSON Lines, not one document",
        _ => "is not JSON Lines",
    };
    Err(invalid(format!("{} {cause}", input.path().display())))
}

/// A validator that judges a journal as finished, as the result of a rewrite is.
fn journal_validator(mut options: Options) -> Validator {
    options.partial = false;
    Validator::new(options)
}

impl Rewrite {
    /// With these options, lowered to what the machine allows.
    pub fn new(mut options: Options) -> Self {
        options.fit_to_machine();
        Self { options, progress: None, target: Version::V0_3 }
    }

    /// Makes the migrations bring documents to this version, in place of 0.3. None is ever lowered.
    pub fn migrating_to(self, target: Version) -> Self {
        Self { target, ..self }
    }

    /// Starts to count the bytes that are read, and returns the count.
    pub fn progress(&mut self) -> Progress {
        self.progress.get_or_insert_default().clone()
    }

    /// Brings one document to a later version, as [`Rewriter::migrate`] does. A result that fails is not written.
    pub fn migrate(&self, input: Input, to: Destination<'_>) -> io::Result<Rewritten> {
        expect(Kind::Document, &input)?;
        self.open(input, to, Release::AfterVerdict)?.deliver(|options, content, sink| match content.as_file() {
            Some(file) => Rewriter::new(options).migrating_to(self.target).migrate_file(file, sink),
            None => Rewriter::new(options).migrating_to(self.target).migrate(content, sink),
        })
    }

    /// Migrates each document of JSON Lines, and shows it to `each`. An error of that ends the work.
    ///
    /// The result is written only if every line migrates. Returns whether it was.
    pub fn migrate_lines(
        &self,
        input: Input,
        to: Destination<'_>,
        mut each: impl FnMut(&Rewritten) -> io::Result<()>,
    ) -> io::Result<bool> {
        expect(Kind::Lines, &input)?;
        lines::migrate(self.open(input, to, Release::AfterVerdict)?, self.target, &mut each)
    }

    /// Keeps what is whole of one document or journal, as [`Rewriter::salvage`] or [`Journal::salvage`](ocpcheck::journal::Journal::salvage) does.
    /// The result is written even if it has errors.
    ///
    /// An archive gives all that can be decoded, and a journal goes on at the next member: see [`Rewritten::damage`].
    /// A file named `*.ocp.json`, compressed or not, gets a journal's assembled document.
    pub fn salvage(&self, input: Input, to: Destination<'_>, how: &Salvage) -> io::Result<Rewritten> {
        salvage::run(self, input, to, how, None)
    }

    /// Like [`salvage`](Self::salvage), and writes the records that are left out to the file `rejects`, as
    /// [`Rewriter::salvage_with_rejects`] does. That file is written as safely as the result, and only with it.
    pub fn salvage_with_rejects(
        &self,
        input: Input,
        to: Destination<'_>,
        how: &Salvage,
        rejects: &Path,
    ) -> io::Result<Rewritten> {
        salvage::run(self, input, to, how, Some(rejects))
    }

    /// Turns a journal into its document, as [`Journal::assemble`](ocpcheck::journal::Journal::assemble) does. The input is a journal whatever its name.
    /// A result that fails is not written. [`Options::ignore`] says what is no error, such as X013 to X015.
    pub fn assemble(&self, input: Input, to: Destination<'_>) -> io::Result<Rewritten> {
        let is_file = matches!(input.source, Source::File { .. });
        let mut is_plain_file = false;
        let mut rewritten = self.open(input.with_kind(Kind::Journal), to, Release::AfterVerdict)?.deliver(
            |options, content, sink| {
                is_plain_file = is_file && content.as_file().is_some();
                journal::with(content, |journal| journal.assemble(&journal_validator(options), sink))
            },
        )?;
        // The report's positions are those of the input.
        rewritten.document.is_plain_file = is_plain_file;
        rewritten.notes.extend(wording::accepting_loss(&rewritten.outcome.report));
        Ok(rewritten)
    }

    fn open<'d>(&self, input: Input, to: Destination<'d>, release: Release) -> io::Result<Opened<'d>> {
        self.open_recovering(input, to, release, None)
    }

    fn open_recovering<'d>(
        &self,
        input: Input,
        to: Destination<'d>,
        release: Release,
        recovery: Option<Recovery>,
    ) -> io::Result<Opened<'d>> {
        if let Destination::File(path) = to {
            input.refuse_as_target(path)?;
        }
        let is_staged = to.is_staged();
        let sink = Sink::open_for(&input, to, release, &self.options)?;
        // No advice may speak of `--partial`, which only checking has.
        let document = Document {
            may_grow: false,
            is_salvaged: recovery.is_some(),
            is_journal: input.kind() == Kind::Journal,
            ..Document::whole(input.path.clone(), false)
        };
        let mut options = self.options.clone();
        options.reserved_memory += input.reserved + sink.memory();
        let content = input.open_to_rewrite(options.max_memory, self.progress.as_ref(), recovery);
        options.reserved_memory += content.memory();
        Ok(Opened { document, content, sink, options, is_staged })
    }
}
