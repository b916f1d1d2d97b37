//! Salvages a document or a journal, in the form that its target's name asks for.

use super::{Destination, Opened, Rewrite, Rewritten, accepting_loss, journal_validator};
use crate::content::DamageLog;
use crate::input::Name;
use crate::staging::Sink;
use crate::wording::{refusal, waiting_bytes};
use crate::{Content, Input, Kind};
use ocpcheck::journal::Journal;
use ocpcheck::private::WaitingBytes;
use ocpcheck::rewrite::{Outcome, Rewriter, Salvage, SalvageRequest};
use ocpcheck::{Level, Options, Status};
use std::io;
use std::path::Path;

impl Rewrite {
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
                (true, _) if assembles => assemble(options, content, sink, request),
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
fn assemble(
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
