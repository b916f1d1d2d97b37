//! Turns a halt into the document's status and its one E001.

use super::Ledger;
use crate::budget::Budget;
use crate::finding::Code;
use crate::halt::{Advice, Flaw, Halt, Reason};
use crate::json::{Position, Source, text};
use crate::limits::{MAX_NUMBERED, MIB};
use crate::report::Ending;
use std::io::{self, ErrorKind};

/// Whether a reader says that its own input ends early, as a decompressor does.
pub(super) fn is_cut(error: &io::Error) -> bool {
    error.kind() == ErrorKind::UnexpectedEof
}

struct Refusal {
    position: Position,
    message: String,
    reason: Option<Reason>,
    advice: Option<Advice>,
}

pub(super) fn of(halt: Halt, source: &mut Source<'_>, ledger: &mut Ledger<'_>, budget: &Budget) -> Ending {
    let flaw = match (&halt, source.error().map(io::Error::kind)) {
        (Halt::Malformed { .. }, _) => Some(Flaw::Syntax),
        (Halt::RepeatedMember { .. }, _) => Some(Flaw::RepeatedMember),
        (Halt::SecondDocument(_), _) => Some(Flaw::SecondDocument),
        (Halt::Cut, None) if source.frontier().offset == 0 => Some(Flaw::Empty),
        (Halt::Cut, None | Some(ErrorKind::UnexpectedEof)) => Some(Flaw::Cut),
        (Halt::Cut, Some(ErrorKind::InvalidData)) => Some(Flaw::Corrupt),
        _ => None,
    };
    let halt = if ledger.options.cancel.is_cancelled() { Halt::Cancelled } else { halt };
    let Some(Refusal { position, message, reason, advice }) = refusal(halt, source, budget) else {
        return Ending::Stopped;
    };
    ledger.declared = Default::default();
    ledger.findings.clear();
    ledger.findings.add(Code::E001.bucket(), position, || ("$".into(), message));
    Ending::Refused { reason, advice, flaw: flaw.filter(|_| reason.is_none()) }
}

fn refusal(halt: Halt, source: &Source<'_>, budget: &Budget) -> Option<Refusal> {
    let refuse = |position, message, reason, advice| Some(Refusal { position, message, reason, advice });
    let too_small = |position: Option<Position>, what: &str, room| {
        let enough = budget.that_leaves(room);
        let message = format!(
            "the memory budget is too small for {what}; {} MiB would do for that, but is a floor: the rest may need more",
            enough / MIB as u64
        );
        refuse(position.unwrap_or(Position::START), message, Some(Reason::Memory), Some(Advice::MaxMemory(enough)))
    };
    let end = source.frontier();
    match halt {
        Halt::Stopped | Halt::Abandoned => None,
        Halt::Malformed { position, cause } => refuse(position, format!("not JSON: {cause}"), None, None),
        Halt::RepeatedMember { position, name } => {
            refuse(position, format!("the top-level member '{name}' appears twice"), None, None)
        }
        Halt::Cancelled => refuse(Position::START, "the check was cancelled".into(), Some(Reason::Cancelled), None),
        Halt::SecondDocument(position) => {
            refuse(position, "a second document follows the first".into(), None, Some(Advice::SplitDocuments))
        }
        Halt::Cut => match source.error().map(|error| (error.kind(), text::plain(error))) {
            None if end.offset == 0 => refuse(end, "the input is empty".into(), None, None),
            None => refuse(end, "the input ends before the document does".into(), None, Some(Advice::Partial)),
            Some((ErrorKind::UnexpectedEof, error)) => {
                refuse(end, format!("the input is cut off: {error}"), None, Some(Advice::Partial))
            }
            Some((ErrorKind::InvalidData, error)) => refuse(end, format!("the input is corrupt: {error}"), None, None),
            Some((kind, error)) => {
                let reason = if kind == ErrorKind::OutOfMemory { Reason::Memory } else { Reason::Unreadable };
                refuse(end, format!("cannot read the input: {error}"), Some(reason), None)
            }
        },
        Halt::Limit { position, cause } => refuse(position, cause, Some(Reason::Limit), None),
        Halt::TooMany(what) => refuse(
            Position::START,
            format!("there are more {what} than the limit of {MAX_NUMBERED}"),
            Some(Reason::Limit),
            None,
        ),
        Halt::Memory { position, what, room } => too_small(position, &what, room),
        Halt::Keys { position, shortfall } => {
            too_small(Some(position), "the keys read so far in this member", 2 * (budget.state + shortfall))
        }
        Halt::Spill { folder, error } => {
            let folder = text::Quoted { text: folder.as_os_str().as_encoded_bytes(), limit: crate::limits::SHOWN_KEY };
            // The temporary file's random name would only mislead.
            let cause = error.raw_os_error().map_or(error.kind().into(), io::Error::from_raw_os_error);
            refuse(
                Position::START,
                format!("cannot spill to {folder}: {cause}"),
                Some(Reason::Spill),
                Some(Advice::TempDir),
            )
        }
        Halt::Internal(cause) => refuse(
            Position::START,
            format!("a fault in ocpcheck: {}", text::plain(cause)),
            Some(Reason::Internal),
            None,
        ),
    }
}
