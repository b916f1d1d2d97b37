//! The pieces into which a journal's lines are divided, and the findings that only the lines show.

use crate::finding::{Code, Collector, Place};
use crate::halt::Result;
use crate::json::{Json, Path, Raw};
use crate::rewrite::Span;
use crate::rules::{List, Member};
use crate::schema::Version;
use crate::schema::document::TERMINAL_STATUSES;
use crate::spill::{Pack, Spool, Store};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

/// Something that a line holds. The [`Part`] says what the span and the text are.
#[derive(Clone, Copy)]
pub(super) struct Piece<'p> {
    pub part: Part,
    pub span: Span,
    pub text: Option<&'p [u8]>,
}

#[derive(Clone, Copy)]
pub(super) enum Part {
    /// An item of a list. Its text is its id, if its list has ids and that is a string.
    Record(List, Settlement),
    /// The key of a list. Its span is empty.
    Opening(List),
    /// A member that is no list, from its key to the end of its value. Its text is its key.
    Member(Option<Member>),
    /// The version that an `ocp` names. It follows that member, and has its span.
    Version(Option<Version>),
    /// What a `run` says. It follows that member, and has its span. Its text is the run's id, if that is a string.
    Run { has_ended: bool },
    /// An oddity, which stands this many bytes into the span.
    Odd(Oddity, u64),
}

/// What is wrong with a line, or may be. Unless it says otherwise, its span is the line without its line feed.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Oddity {
    /// The line is E001, and the text is the message. It `is_cut` if more bytes could make it whole.
    Lost { is_cut: bool },
    /// The line has `kind` or `flow` twice, and so is lost from OCP 0.4. This comes before the line's other pieces.
    Repeat,
    /// The line has none of OCP's members (X013).
    Stray,
    /// The line is `{}`, or has a key by which records are known and only such of OCP's members as a record or `run` may have.
    LikeRecord,
    /// The `run` at the span has another id than the one before it (X014). The text is the message.
    RunChange,
    /// The attempt at the span, whose id is the text, has undone the settlement of an earlier line (X015).
    Undone { index: u64, line: u64, earlier: Settlement },
}

/// A piece that is an [`Oddity`].
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Odd<'o> {
    pub oddity: Oddity,
    pub span: Span,
    pub distance: u64,
    pub text: &'o [u8],
}

impl Odd<'_> {
    pub fn is_lost(self) -> bool {
        matches!(self.oddity, Oddity::Lost { .. })
    }

    pub fn report(self, findings: &mut Collector<'_>) {
        let (position, text) = (self.span.at(self.distance), String::from_utf8_lossy(self.text));
        let (root, place) = (Path::Root, position.into());
        match self.oddity {
            Oddity::Lost { .. } | Oddity::Repeat => findings.add(place, Code::E001.bucket().at(&root), text),
            Oddity::Stray => {
                let message =
                    "the line has none of OCP's members; a record belongs in its list, as in {\"events\": [...]}";
                findings.add(place, Code::X013.bucket().at(&root), message);
            }
            Oddity::LikeRecord => {}
            Oddity::RunChange => findings.add(place, Code::X014.bucket().at(&root.key("run").key("id")), text),
            Oddity::Undone { index, line, earlier } => {
                let (ended, later) =
                    if earlier == Settlement::Failed { ("failed", "has not") } else { ("ended", "is still open") };
                let message =
                    format_args!("the attempt had {ended} on line {line}, and this replaces it with one that {later}");
                let record = Some((List::Attempts.name(), index));
                let place = Place { position, record, id: &|| Some(self.text.to_vec()) };
                findings.add(place, Code::X015.bucket().at(&root.key("status")), message);
            }
        }
    }
}

/// Oddities in the order of their arrival, each with the number of the last line before it that is not blank, or 0.
#[derive(Default)]
pub(super) struct Oddities(Spool);

impl Oddities {
    pub fn add(&mut self, odd: Odd<'_>, previous_line: u64, store: &Store) -> Result<()> {
        self.0.append(store, |out| out.put(&(odd, previous_line)))
    }

    pub fn each(&self, store: &Store, mut each: impl FnMut(Odd<'_>, u64) -> Result<()>) -> Result<()> {
        self.0.each(store, |packed| each(packed.take(), packed.take()))
    }
}

/// The status of an attempt, as far as X015 depends on it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, VariantArray, Serialize, Deserialize)]
pub(super) enum Settlement {
    /// The record is no attempt, or has no valid status.
    Unknown,
    /// `queued` or `working`.
    Open,
    Failed,
    /// Any other terminal status. One of these may give way to another, as `done` does to `rejected`.
    Settled,
}

impl Settlement {
    #[inline]
    pub fn of(status: Raw<'_>) -> Self {
        match status.text().as_deref() {
            Some(b"queued" | b"working") => Self::Open,
            Some(b"failed") => Self::Failed,
            Some(status) if TERMINAL_STATUSES.iter().any(|word| word.as_bytes() == status) => Self::Settled,
            _ => Self::Unknown,
        }
    }

    /// Whether a `later` version of the attempt shows a retry to have reused its id.
    #[inline]
    pub fn is_undone_by(self, later: Self) -> bool {
        self == Self::Failed && later != self || self == Self::Settled && later == Self::Open
    }
}
