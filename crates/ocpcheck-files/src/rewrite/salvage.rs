//! Salvages a document or a journal, in the form that its target's name asks for.

use super::sink::{Release, Sink};
use super::{Destination, Rewrite, Rewritten, invalid, journal_validator};
use crate::content::Recovery;
use crate::identity::{self, FileId};
use crate::input::{Name, cannot_spill, temp_dir};
use crate::{Content, Input, Kind, journal, wording};
use ocpcheck::journal::Journal;
use ocpcheck::rewrite::{Outcome, Rewriter, Salvage};
use ocpcheck::{Level, Options, Status, Validator};
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use tempfile::SpooledTempFile;

/// What waits stays in memory up to this size.
const IN_MEMORY: usize = 128 << 10;
/// A stream gets nothing of a document before its end, unless the document is longer than this.
const WITHHELD: u64 = 64 << 20;

pub(super) fn run(
    rewrite: &Rewrite,
    input: Input,
    to: Destination<'_>,
    how: &Salvage,
    rejects: Option<&Path>,
) -> io::Result<Rewritten> {
    let is_journal = input.kind() == Kind::Journal;
    if input.kind() == Kind::Lines {
        return Err(invalid(format!("{} {}", input.path().display(), wording::NOT_ONE_DOCUMENT)));
    }
    let target = if let Destination::File(path) = to { Some(path) } else { None };
    let assembles = is_journal && target.map(Name::of).is_some_and(|name| name.is_ocp && name.kind == Kind::Document);
    let (recovery, is_staged) = (Recovery::new(is_journal), to.is_staged());
    let mut rejects = rejects.map(|path| open_rejects(path, &input, target, &rewrite.options)).transpose()?;
    let mut opened = rewrite.open_recovering(input, to, Release::AtOnce, Some(recovery.clone()))?;
    opened.options.reserved_memory += rejects.as_ref().map_or(0, Sink::memory);
    let mut rewritten = opened.deliver(|options, content, sink| {
        let request = Request { how, rejects: rejects.as_mut() };
        let outcome = match is_journal {
            true if assembles => assemble(options, content, sink, request)?,
            true => request.journal(&journal_validator(options), content, sink)?,
            false if is_staged => request.document(options, content, sink)?,
            false => {
                let mut stream = Withheld { sink, waiting: Some(spool(&options)), length: 0 };
                let outcome = request.document(options, content, &mut stream)?;
                if outcome.is_usable {
                    stream.release()?;
                }
                outcome
            }
        };
        // The rejects are committed first, so that no result is ever without them.
        let has_result = outcome.is_usable && !(is_staged && outcome.report.status() == Status::Unchecked);
        rejects.filter(|_| has_result).map_or(Ok(()), Sink::commit)?;
        Ok(outcome)
    })?;
    // After any other end the archive has not been read through.
    if rewritten.outcome.is_usable || is_journal && rewritten.outcome.report.status() != Status::Unchecked {
        (rewritten.damage, rewritten.omitted_damage) = recovery.take();
    }
    rewritten.is_assembled = rewritten.is_written && assembles;
    if rewritten.is_written && !assembles {
        rewritten.notes.extend(target.and_then(|target| misnomer(target, is_journal)).map(String::from));
    }
    explain_errors_of_lines(&mut rewritten, &rewrite.options);
    Ok(rewritten)
}

/// X013 to X015 fail a salvage only if its target is a document, since a journal keeps what they are about.
fn explain_errors_of_lines(rewritten: &mut Rewritten, options: &Options) {
    let report = &rewritten.outcome.report;
    let Some(way_past) = wording::accepting_loss(report).filter(|_| rewritten.is_written) else { return };
    let fails = |code: ocpcheck::Code| code.level() == Level::Error || options.deny_warnings;
    if rewritten.is_assembled {
        rewritten.notes.extend([way_past, wording::PLACED_IN_KEPT_LINES.into()]);
    } else if report.counts().all(|(code, _)| code.is_of_journal_lines() || !fails(code)) {
        rewritten.is_excused = true;
        rewritten.notes.push(wording::LOST_ONLY_IF_ASSEMBLED.into());
    }
}

/// Opens the file for the rejects, unless that is the input or the `target`.
fn open_rejects<'d>(path: &'d Path, input: &Input, target: Option<&Path>, options: &Options) -> io::Result<Sink<'d>> {
    input.refuse_as_target(path)?;
    let place = |path| identity::destination(path).ok().flatten();
    let is_same_file = |target| path.is_file() && FileId::at(path) == FileId::at(target);
    if target.is_some_and(|target| is_same_file(target) || place(path).is_some_and(|it| Some(it) == place(target))) {
        return Err(invalid(format!("{} cannot take both the result and the rejects", path.display())));
    }
    Sink::open_for(input, Destination::File(path), Release::AtOnce, options)
        .map_err(|error| invalid(format!("cannot write the rejects to {}: {error}", path.display())))
}

/// How to salvage, and where the records go that are left out.
struct Request<'r, 'd> {
    how: &'r Salvage,
    rejects: Option<&'r mut Sink<'d>>,
}

impl Request<'_, '_> {
    fn document(self, options: Options, content: &mut Content, out: impl Write) -> io::Result<Outcome> {
        let rewriter = Rewriter::new(options);
        let salvage = |reader: &mut dyn Read| match self.rejects {
            Some(rejects) => rewriter.salvage_with_rejects(reader, out, self.how, rejects),
            None => rewriter.salvage(reader, out, self.how),
        };
        match content.as_file() {
            Some(mut file) => salvage(&mut file),
            None => salvage(content),
        }
    }

    fn journal(self, validator: &Validator, content: &mut Content, out: impl Write) -> io::Result<Outcome> {
        journal::with(content, |journal| match self.rejects {
            Some(rejects) => journal.salvage_with_rejects(validator, out, self.how, rejects),
            None => journal.salvage(validator, out, self.how),
        })
    }
}

/// Writes the document of the journal's sound lines.
fn assemble(
    mut options: Options,
    content: &mut Content,
    sink: &mut Sink<'_>,
    request: Request<'_, '_>,
) -> io::Result<Outcome> {
    // A check that stopped early would cut the document short.
    options.fail_fast = false;
    let cannot_spill = |error| cannot_spill("the salvaged journal", &options, &error);
    let temporary = || tempfile::tempfile_in(temp_dir(&options)).map_err(cannot_spill);
    let (validator, mut lines, mut document) = (journal_validator(options.clone()), temporary()?, temporary()?);
    let outcome = request.journal(&validator, content, &lines);
    let mut outcome = outcome.map_err(cannot_spill)?;
    if outcome.is_usable && outcome.report.status() != Status::Unchecked {
        lines.rewind()?;
        outcome.report = Journal::file(&lines).assemble(&validator, &document).map_err(cannot_spill)?.report;
    }
    if !outcome.is_usable || outcome.report.status() == Status::Unchecked || outcome.report.flaw().is_some() {
        (outcome.is_usable, outcome.salvaged) = (false, None);
        return Ok(outcome);
    }
    drop(lines);
    // Findings must be placed in the result, since nobody sees the salvaged journal. But X013 to X015 have no place there.
    let codes = Vec::from_iter(outcome.report.counts().map(|(code, _)| code));
    if !codes.is_empty() && !codes.iter().any(|code| code.is_of_journal_lines()) {
        document.rewind()?;
        outcome.report = validator.validate_file(&document);
    }
    document.rewind()?;
    io::copy(&mut document, sink)?;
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

fn spool(options: &Options) -> SpooledTempFile {
    tempfile::spooled_tempfile_in(IN_MEMORY, temp_dir(options))
}

/// Keeps a document from a stream, because what follows the document may yet show the input to be JSON Lines.
///
/// A salvage must work on a full disk too, so the bytes are released as soon as they cannot wait.
struct Withheld<W> {
    sink: W,
    waiting: Option<SpooledTempFile>,
    length: u64,
}

impl<W: Write> Withheld<W> {
    fn release(&mut self) -> io::Result<()> {
        let Some(mut waiting) = self.waiting.take() else { return Ok(()) };
        waiting.rewind()?;
        io::copy(&mut waiting.take(self.length), &mut self.sink).map(drop)
    }
}

impl<W: Write> Write for Withheld<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(Ok(count)) = self.waiting.as_mut().filter(|_| self.length < WITHHELD).map(|it| it.write(bytes)) {
            self.length += count as u64;
            return Ok(count);
        }
        self.release()?;
        self.sink.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
