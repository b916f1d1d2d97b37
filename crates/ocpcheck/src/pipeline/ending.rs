//! Turns a halt into the document's status and its one E001.

use super::Setup;
use super::document::Document;
use super::source::{MEMORY_PER_BYTE, Source};
use crate::budget::Budget;
use crate::finding::{Code, Collector};
use crate::halt::{self, Advice, Flaw, Halt, Reason};
use crate::json::{Fault, Framer, Path, Position, text};
use crate::limits::MAX_NUMBERED;
use crate::machine;
use crate::report::{Ending, Report, Stats};
use crate::spill::Store;
use std::io::{self, ErrorKind};
use std::sync::Arc;

/// Whether a reader says that its own input ends early, as a decompressor does.
pub(crate) fn is_cut(error: &io::Error) -> bool {
    error.kind() == ErrorKind::UnexpectedEof
}

struct Refusal {
    position: Position,
    message: String,
    /// Whether the input is at fault, or has no verdict.
    blame: Result<Flaw, Reason>,
    advice: Option<Advice>,
}

impl Refusal {
    fn flawed(flaw: Flaw, position: Position, message: impl Into<String>) -> Self {
        Self { position, message: message.into(), blame: Ok(flaw), advice: None }
    }

    fn unchecked(reason: Reason, position: Position, message: impl Into<String>) -> Self {
        Self { position, message: message.into(), blame: Err(reason), advice: None }
    }

    fn advising(self, advice: Advice) -> Self {
        Self { advice: Some(advice), ..self }
    }

    fn report(self, findings: &mut Collector<'_>) -> Ending {
        findings.add(self.position.into(), Code::E001.bucket().at(&Path::Root), self.message);
        Ending::Refused { reason: self.blame.err(), advice: self.advice, flaw: self.blame.ok() }
    }
}

pub(super) fn of(halt: Halt, source: &Source<'_>, document: &mut Document<'_>, budget: &Budget) -> Ending {
    let Some(mut refusal) = refusal(halt, source.framer.frontier(), source.input.error(), budget) else {
        return Ending::Stopped;
    };
    if refusal.blame == Ok(Flaw::Syntax) && is_cut_by_nuls(&source.framer, refusal.position) {
        refusal.advice = Some(Advice::Salvage);
    }
    document.declared.comparable = std::mem::take(&mut document.declared).comparable.without_facts();
    refusal.position = document.findings.locate(refusal.position).unwrap_or(Position::START);
    document.findings.clear();
    refusal.report(&mut document.findings)
}

/// Whether the syntax error at `fault` is a NUL that follows something whole. In UTF-16 one comes sooner.
fn is_cut_by_nuls(framer: &Framer, fault: Position) -> bool {
    // The fault may be placed at the start of the literal, escape or character that the NUL cuts short.
    const LONGEST_CUT: usize = r"\u000".len();
    let distance = fault.offset.saturating_sub(framer.position().offset) as usize;
    framer.whole_until() > 0 && framer.unread().iter().skip(distance).take(LONGEST_CUT + 1).any(|&byte| byte == 0)
}

/// The report on an input that halted outside the pipeline. It was read up to `end`, where its reader gave `error`.
pub(crate) fn refused(setup: &Setup, halt: Halt, end: Position, error: Option<&io::Error>) -> Report {
    let budget = setup.budget();
    let store = Arc::new(Store::new(setup.options.temp_dir.clone(), &budget, Default::default()));
    let mut findings = setup.collector(Default::default(), budget.findings, store, None);
    let ending = refusal(halt, end, error, &budget).map_or(Ending::Stopped, |refusal| refusal.report(&mut findings));
    let (listing, stats) = (findings.finish(), Stats { bytes: end.offset, ..Stats::default() });
    Report { stats, ..Report::new(ending, listing) }
}

fn refusal(halt: Halt, end: Position, error: Option<&io::Error>, budget: &Budget) -> Option<Refusal> {
    let start = Position::START;
    Some(match halt {
        Halt::Stopped | Halt::Abandoned => return None,
        Halt::Json(Fault::Malformed { position, cause }) => {
            Refusal::flawed(Flaw::Syntax, position, format!("not JSON: {cause}"))
        }
        Halt::Json(Fault::SecondDocument(position)) => {
            Refusal::flawed(Flaw::SecondDocument, position, "a second document follows the first")
                .advising(Advice::SplitDocuments)
        }
        Halt::Json(Fault::Cut) => cut(end, error),
        Halt::Empty(message) => Refusal::flawed(Flaw::Empty, start, message).advising(Advice::Partial),
        Halt::Read { position, error } => cut(position, Some(&error)),
        Halt::Write(error) => Refusal::unchecked(Reason::Internal, start, text::plain(error)),
        Halt::Json(Fault::Limit { position, cause }) => Refusal::unchecked(Reason::Limit, position, cause),
        Halt::Json(Fault::LongKey { position, length }) => {
            too_small(position, &format!("a key of {length} bytes"), MEMORY_PER_BYTE * length, budget)
        }
        Halt::RepeatedMember { position, name } => {
            Refusal::flawed(Flaw::RepeatedMember, position, format!("the top-level member '{name}' appears twice"))
        }
        Halt::TooMany(what) => {
            Refusal::unchecked(Reason::Limit, start, format!("there are more {what} than the limit of {MAX_NUMBERED}"))
        }
        Halt::Memory { position, what, room } => too_small(position.unwrap_or(start), &what, room, budget),
        Halt::Spill { folder, error } => {
            Refusal::unchecked(Reason::Spill, start, halt::cannot_spill(&folder, &error)).advising(Advice::TempDir)
        }
        Halt::Internal(cause) => {
            Refusal::unchecked(Reason::Internal, start, format!("a fault in ocpcheck: {}", text::plain(cause)))
        }
        Halt::Cancelled => Refusal::unchecked(Reason::Cancelled, start, "the check was cancelled"),
    })
}

/// The input ends at `end`, inside the document or because its reader failed.
fn cut(end: Position, error: Option<&io::Error>) -> Refusal {
    match error.map(|error| (error.kind(), text::plain(error))) {
        None if end.offset == 0 => Refusal::flawed(Flaw::Empty, end, "the input is empty"),
        None => Refusal::flawed(Flaw::Cut, end, "the input ends before the document does").advising(Advice::Partial),
        Some((ErrorKind::UnexpectedEof, error)) => {
            Refusal::flawed(Flaw::Cut, end, format!("the input is cut off: {error}")).advising(Advice::Partial)
        }
        Some((ErrorKind::InvalidData, error)) => {
            Refusal::flawed(Flaw::Corrupt, end, format!("the input is corrupt: {error}"))
        }
        Some((kind, error)) => {
            let reason = if kind == ErrorKind::OutOfMemory { Reason::Memory } else { Reason::Unreadable };
            Refusal::unchecked(reason, end, format!("cannot read the input: {error}"))
        }
    }
}

/// `what` takes `room` bytes, which the budget does not leave.
fn too_small(position: Position, what: &str, room: usize, budget: &Budget) -> Refusal {
    let enough = budget.that_leaves(room);
    let message = format!(
        "the memory budget is too small for {what}; {} MiB would do for that, but is a floor: the rest may need more",
        enough >> 20
    );
    match machine::allows(enough, 1) {
        (allowed, _) if allowed < enough => Refusal::unchecked(
            Reason::Memory,
            position,
            message + "; first raise the limit on address space, ulimit -v",
        ),
        _ => Refusal::unchecked(Reason::Memory, position, message).advising(Advice::MaxMemory(enough)),
    }
}
