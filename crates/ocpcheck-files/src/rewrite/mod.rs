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

mod plan;

pub use crate::content::{Damage, DamageKind};
pub use crate::staging::Destination;
#[doc(hidden)]
pub use plan::Plan;

use crate::content::hint::Hint;
use crate::content::lines::Lines;
use crate::content::{DamageLog, Decompression};
use crate::input::{InputSource, Name};
use crate::staging::{Access, Mode, Sink};
use crate::wording::{refusal, waiting_bytes};
use crate::{Content, Document, Input, Kind, Row};
use ocpcheck::journal::Journal;
use ocpcheck::private::{Lease, WaitingBytes};
use ocpcheck::rewrite::{Outcome, Rewriter, Salvage, SalvageRequest};
use ocpcheck::{Cancel, Level, Options, Reason, Report, Status, Validator, Version};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// JSON Lines are read in pieces of this size.
const BUFFER: usize = 64 << 10;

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

    /// Whether there is a result, it conforms, and nothing was lost but a cut end. The commands then exit with 0.
    /// X013 to X015 do not count against a journal that is salvaged as a journal.
    pub fn is_ok(&self) -> bool {
        self.outcome.is_usable && (self.outcome.report.is_ok() || self.is_excused) && !self.is_damaged()
    }

    /// Whether a salvage has lost more than a cut end, or its archive was damaged.
    pub fn is_damaged(&self) -> bool {
        !self.damage.is_empty() || self.outcome.salvaged.as_ref().is_some_and(|salvaged| salvaged.is_damaged)
    }

    /// The report, under the input's name.
    pub fn row(&self) -> Row<'_> {
        Row { document: &self.document, report: &self.outcome.report }
    }
}

/// Rewrites inputs one at a time, within the threads and the memory of one [`Options`].
///
/// A bad or unreadable input gets a report like any other. An error is one of the destination, or else has the kind
/// [`InvalidInput`](io::ErrorKind::InvalidInput): the request was refused, and nothing was read or written.
#[derive(Clone, Debug)]
pub struct Rewrite {
    options: Options,
    /// The version that a migration brings documents to. None is ever lowered. Default: 0.3.
    pub to_version: Version,
    /// The file in which a salvage puts [what it loses or leaves out](Salvage::rejecting_to). It is written as safely as
    /// the result, and only with it.
    pub rejects: Option<PathBuf>,
}

/// An input and its destinations, all open.
struct Opened<'d> {
    document: Document,
    content: Content,
    sink: Sink<'d>,
    /// Where a salvage puts what it leaves out.
    rejects: Option<Sink<'d>>,
    options: Options,
    /// What the input and the destinations take of the options' budget.
    _lease: Lease,
}

impl Opened<'_> {
    /// Runs one of the library's rewrites, and gives its result to the destination if it is usable.
    fn deliver(mut self, rewrite: impl FnOnce(&mut Self) -> io::Result<Outcome>) -> io::Result<Rewritten> {
        let mut outcome = rewrite(&mut self)?;
        if !self.sink.is_live() && outcome.report.status() == Status::Unchecked {
            (outcome.is_usable, outcome.salvaged) = (false, None);
        }
        let is_written = outcome.is_usable;
        if is_written {
            // The rejects come first, so that no result is ever without them.
            Sink::finish_and_commit(self.rejects.into_iter().chain([self.sink]).collect())?;
        } else if Hint::could_explain(&outcome.report) {
            self.document.hint = self.content.into_hint();
        }
        Ok(Rewritten::new(self.document, outcome, is_written))
    }
}

/// Refuses an input of another kind than the `expected` one.
fn expect(expected: Kind, input: &Input) -> io::Result<()> {
    let cause = match input.kind() {
        kind if kind == expected => return Ok(()),
        Kind::Journal => "is a journal; assemble it first",
        Kind::Lines => "is JSON Lines, not one document",
        _ => "is not JSON Lines",
    };
    Err(refusal(format!("{} {cause}", input.path().display())))
}

/// A validator that judges a journal as finished, as the result of a rewrite is.
fn journal_validator(mut options: Options) -> Validator {
    options.partial = false;
    Validator::new(options)
}

/// Names the way past those of X013 to X015 that a journal's report has, if it has any.
fn accepting_loss(report: &Report) -> Option<String> {
    let codes = report.counts().map(|(code, _)| code).filter(|code| code.is_of_journal_lines());
    let codes = Vec::from_iter(codes.map(|code| code.as_str())).join(",");
    let sentence = format!("the journal's document loses data; to accept that, ignore the cause: --ignore {codes}");
    (!codes.is_empty()).then_some(sentence)
}

impl Rewrite {
    /// With these options, lowered to what the machine allows.
    pub fn new(mut options: Options) -> Self {
        options.fit_to_machine();
        Self { options, to_version: Version::V0_3, rejects: None }
    }

    /// Brings one document to a later version, as [`Rewriter::migrate`] does. A result that fails is not written.
    pub fn migrate(&self, input: Input, to: Destination<'_>) -> io::Result<Rewritten> {
        expect(Kind::Document, &input)?;
        self.open(input, to, None, None)?.deliver(|Opened { content, sink, options, .. }| {
            let mut rewriter = Rewriter::new(options.clone());
            rewriter.to_version = self.to_version;
            match content.as_file() {
                Some(file) => rewriter.migrate_file(file, sink),
                None => rewriter.migrate(content, sink),
            }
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
        let Opened { document: file, content, sink, options, _lease, .. } = self.open(input, to, None, None)?;
        let mut rewriter = Rewriter::new(options);
        rewriter.to_version = self.to_version;
        // The rewriter notices a cancellation itself.
        let mut lines = Lines::new(content, None, BUFFER, Cancel::default());
        // The sink is dropped with the first line that fails. The later ones are still reported.
        let mut sink = Some(sink);
        let mut is_first = true;
        loop {
            let out: &mut dyn Write = if let Some(sink) = &mut sink { sink } else { &mut io::sink() };
            let has_document = lines.copy_space(out)?;
            // An input that is empty, or fails between two lines, gets a report too.
            if !has_document && !is_first && !lines.has_unreported_failure() {
                break;
            }
            let start = (has_document || !is_first).then_some(lines.at);
            let outcome = rewriter.migrate(&mut lines, out)?;
            let document = Document { start, hint: lines.content.hint(), ..file.clone() };
            let line = Rewritten::new(document, outcome, false);
            each(&line)?;
            if line.outcome.report.reason() == Some(Reason::Cancelled) {
                return Ok(false);
            }
            if !line.outcome.is_usable {
                sink = None;
                let has_met_failure = lines.has_met_failure;
                lines.skip_line();
                lines.has_met_failure = has_met_failure;
            }
            is_first = false;
        }
        sink.map_or(Ok(false), |sink| Sink::finish_and_commit(vec![sink]).map(|()| true))
    }

    /// Keeps what is whole of one document or journal, as [`Rewriter::salvage`] or [`Journal::salvage`] does.
    /// The result is written even if it has errors.
    ///
    /// An archive gives all that can be decoded, and a journal goes on at the next member: see [`Rewritten::damage`].
    /// A file named `*.ocp.json`, compressed or not, gets a journal's assembled document.
    pub fn salvage(&self, input: Input, to: Destination<'_>, how: &Salvage) -> io::Result<Rewritten> {
        let is_journal = input.kind() == Kind::Journal;
        if input.kind() == Kind::Lines {
            let name = input.path().display();
            return Err(refusal(format!("{name} is JSON Lines, not one document; if it is a journal, use --journal")));
        }
        let target = to.path();
        let assembles =
            is_journal && target.map(Name::of).is_some_and(|name| name.is_ocp && name.kind == Kind::Document);
        let recovery = DamageLog::default();
        let opened = self.open(input, to, self.rejects.as_deref(), Some(recovery.clone()))?;
        let mut rewritten = opened.deliver(|Opened { content, sink, rejects, options, .. }| {
            let request = rejects.as_mut().map_or(how.into(), |rejects| how.rejecting_to(rejects));
            let options = options.clone();
            match (is_journal, content.as_file()) {
                (true, _) if assembles => salvage_and_assemble(options, content, sink, request),
                (true, _) => content.as_journal().salvage(&journal_validator(options), sink, request),
                (false, Some(file)) => Rewriter::new(options).salvage(file, sink, request),
                (false, None) => Rewriter::new(options).salvage(content, sink, request),
            }
        })?;
        // After any other end the archive has not been read through.
        if rewritten.outcome.is_usable || is_journal && rewritten.outcome.report.status() != Status::Unchecked {
            (rewritten.damage, rewritten.omitted_damage) = recovery.take();
        }
        rewritten.is_assembled = rewritten.is_written && assembles;
        if rewritten.is_written && !assembles {
            rewritten.notes.extend(target.and_then(|target| misnomer(target, is_journal)).map(String::from));
        }
        explain_errors_of_lines(&mut rewritten, &self.options);
        Ok(rewritten)
    }

    /// Turns a journal into its document, as [`Journal::assemble`] does. The input is a journal whatever its name.
    /// A result that fails is not written. [`Options::ignore`] says what is no error, such as X013 to X015.
    pub fn assemble(&self, input: Input, to: Destination<'_>) -> io::Result<Rewritten> {
        let is_file = matches!(input.source, InputSource::File { .. });
        let mut opened = self.open(input.with_kind(Kind::Journal), to, None, None)?;
        // The report's positions are those of the input.
        opened.document.is_plain_file = is_file && opened.content.as_file().is_some();
        let mut rewritten = opened.deliver(|Opened { content, sink, options, .. }| {
            content.as_journal().assemble(&journal_validator(options.clone()), sink)
        })?;
        rewritten.notes.extend(accepting_loss(&rewritten.outcome.report));
        Ok(rewritten)
    }

    /// Guards and opens the destinations, and then the input. Only a salvage has `rejects` or a `recovery`.
    fn open<'d, 'to: 'd>(
        &self,
        input: Input,
        to: Destination<'to>,
        rejects: Option<&'d Path>,
        recovery: Option<DamageLog>,
    ) -> io::Result<Opened<'d>> {
        input.refuse_as_targets(to.path().into_iter().chain(rejects))?;
        let (mut options, access) = (self.options.clone(), Access::of_input(&input));
        let open_rejects = |path: &'d Path| {
            let name = format!("the rejects to {}", path.display());
            Sink::open(Destination::File(path), Some(name), Mode::Replace, access.as_ref(), &options)
        };
        let (rejects, name) = (rejects.map(open_rejects).transpose()?, to.name());
        let mut sink = Sink::open(to, name, Mode::Replace, access.as_ref(), &options)?;
        // A salvage's result is wanted even if it has errors, so only the others wait for their verdict.
        if recovery.is_none() {
            sink.withhold(&options);
        }
        // No advice may speak of `--partial`, which only checking has.
        let document = Document { may_grow: false, is_salvaged: recovery.is_some(), ..Document::of(&input) };
        let beside = input.reserved + sink.memory() + rejects.as_ref().map_or(0, Sink::memory);
        let content =
            input.open_with(Decompression { is_rewrite: true, recovery, ..Decompression::within(options.max_memory) });
        Ok(Opened { _lease: options.lease(beside + content.memory()), document, content, sink, rejects, options })
    }
}

/// X013 to X015 fail a salvage only if its target is a document, since a journal keeps what they are about.
fn explain_errors_of_lines(rewritten: &mut Rewritten, options: &Options) {
    let report = &rewritten.outcome.report;
    let Some(way_past) = accepting_loss(report).filter(|_| rewritten.is_written) else { return };
    let fails = |code: ocpcheck::Code| code.level() == Level::Error || options.deny_warnings;
    if rewritten.is_assembled {
        let placing = "the positions are in the journal, and count only the lines that were kept";
        rewritten.notes.extend([way_past, placing.into()]);
    } else if report.counts().all(|(code, _)| code.is_of_journal_lines() || !fails(code)) {
        rewritten.is_excused = true;
        let excuse = "these errors lose data only when the journal is assembled, so they do not fail the salvage";
        rewritten.notes.push(excuse.into());
    }
}

/// Writes the document of the journal's sound lines.
fn salvage_and_assemble(
    mut options: Options,
    content: &mut Content,
    sink: &mut Sink<'_>,
    request: SalvageRequest<'_>,
) -> io::Result<Outcome> {
    // A check that stopped early would cut the document short.
    options.fail_fast = false;
    let _lease = options.lease(2 * WaitingBytes::MEMORY);
    let [mut lines, mut document] = ["the salvaged journal", "the result"].map(|what| waiting_bytes(what, &options));
    let validator = journal_validator(options);
    let mut outcome = content.as_journal().salvage(&validator, &mut lines, request)?;
    if outcome.is_usable && outcome.report.status() != Status::Unchecked {
        outcome.report = Journal::reader(&mut lines).assemble(&validator, &mut document)?.report;
    }
    if !outcome.is_usable || outcome.report.status() == Status::Unchecked || outcome.report.flaw().is_some() {
        (outcome.is_usable, outcome.salvaged) = (false, None);
        return Ok(outcome);
    }
    drop(lines);
    // Findings must be placed in the result, since nobody sees the salvaged journal. But X013 to X015 have no place there.
    let codes = Vec::from_iter(outcome.report.counts().map(|(code, _)| code));
    if !codes.is_empty() && !codes.iter().any(|code| code.is_of_journal_lines()) {
        outcome.report = validator.validate(&mut document);
    }
    document.copy_to(sink)?;
    Ok(outcome)
}

/// A note on a target whose name would make `validate` take it for something else.
fn misnomer(target: &Path, is_journal: bool) -> Option<&'static str> {
    let says_json = target.file_name()?.to_string_lossy().to_ascii_lowercase().contains(".json");
    match (is_journal, Name::of(target).kind) {
        (true, kind) if kind == Kind::Lines || kind == Kind::Document && says_json => Some(
            "the result is a journal, although its name says otherwise: check it with --journal, \
             or name it *.ocp.journal, or *.ocp.json for the assembled document",
        ),
        (false, Kind::Lines | Kind::Journal) => {
            Some("the result is one document, although its name says otherwise: name it *.ocp.json")
        }
        _ => None,
    }
}
