//! Turns a halt into the document's status and an E001.

use super::Validator;
use super::document::Document;
use crate::budget::Budget;
use crate::finding::{Code, Collector};
use crate::halt::{self, Advice, Flaw, Halt, Reason};
use crate::json::{Fault, Path, Position, text};
use crate::limits::MAX_NUMBERED;
use crate::machine;
use crate::reader::{Damage, MEMORY_PER_BYTE, Reader};
use crate::report::{Ending, Report, Stats};
use std::io::{self, ErrorKind};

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

impl From<Damage> for Refusal {
    fn from(Damage { position, flaw, message, advice }: Damage) -> Self {
        Self { position, message, blame: Ok(flaw), advice }
    }
}

pub(super) fn of(halt: Halt, reader: &Reader<'_>, document: &mut Document<'_>, budget: &Budget) -> Ending {
    let refusal = refusal(halt, reader.feed.framer.frontier(), reader.feed.input.error(), budget);
    match refusal {
        // Damage is a verdict, whatever keeps the rest from being checked.
        _ if document.damage.is_some() && refusal.as_ref().is_none_or(|it| it.blame != Err(Reason::Cancelled)) => {
            refusal.map(|refusal| refusal.report(&mut document.findings));
            document.ending(false)
        }
        Some(mut refusal) => {
            refusal.position = document.findings.locate(refusal.position).unwrap_or(Position::START);
            document.findings.clear();
            refusal.report(&mut document.findings)
        }
        None => Ending::Stopped,
    }
}

/// The report on an input that has damage, and nothing else.
pub(crate) fn damaged(validator: &Validator, damage: Damage) -> Report {
    alone(validator, damage.position, |_| Some(damage.into()))
}

/// The report on an input that halted outside the pipeline. It was read up to `end`, where its reader gave `error`.
pub(crate) fn refused(validator: &Validator, halt: Halt, end: Position, error: Option<&io::Error>) -> Report {
    alone(validator, end, |budget| refusal(halt, end, error, budget))
}

fn alone(validator: &Validator, end: Position, refusal: impl FnOnce(&Budget) -> Option<Refusal>) -> Report {
    let budget = validator.budget();
    let mut findings = validator.collector(Default::default(), budget.findings, validator.store(&budget), None);
    let ending = refusal(&budget).map_or(Ending::Stopped, |refusal| refusal.report(&mut findings));
    let (listing, stats) = (findings.finish(), Stats { bytes: end.offset, ..Stats::default() });
    Report { stats, ..Report::new(ending, Box::default(), listing) }
}

fn refusal(halt: Halt, end: Position, error: Option<&io::Error>, budget: &Budget) -> Option<Refusal> {
    let start = Position::START;
    Some(match halt {
        Halt::Stopped | Halt::Abandoned => return None,
        Halt::Empty(message) => Refusal::from(Damage::new(Flaw::Empty, start, message)).advising(Advice::Partial),
        Halt::Read { position, error } => failed_read(position, &error),
        Halt::Write(error) => Refusal::unchecked(Reason::Internal, start, text::plain(error)),
        Halt::Json(Fault::Limit { position, cause }) => Refusal::unchecked(Reason::Limit, position, cause),
        Halt::Json(Fault::LongKey { position, length }) => {
            too_small(position, &format!("a key of {length} bytes"), MEMORY_PER_BYTE * length, budget)
        }
        Halt::Json(Fault::Cut) if let Some(error) = error => failed_read(end, error),
        Halt::Json(fault) => Damage::of(&fault, || end, None)?.into(),
        Halt::RepeatedMember { position, name } => Damage::repeated(position, name).into(),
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

/// The input's reader has failed at `end`.
fn failed_read(end: Position, error: &io::Error) -> Refusal {
    Damage::of_error(end, error).map(Refusal::from).unwrap_or_else(|| {
        let reason = if error.kind() == ErrorKind::OutOfMemory { Reason::Memory } else { Reason::Unreadable };
        Refusal::unchecked(reason, end, format!("cannot read the input: {}", text::plain(error)))
    })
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
