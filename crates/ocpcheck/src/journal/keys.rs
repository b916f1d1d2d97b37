//! What the top-level keys of a line say about it: whether one is repeated, and whether the line is stray.

use crate::json::{Json, Raw};
use crate::rules::Member;

/// Why a line that is a sound object may be no entry of the journal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Suspicion {
    /// The line has none of OCP's members.
    Stray,
    /// The line is `{}`, or has a key by which records are known and only such of OCP's members as a record or `run` may have.
    LikeRecord,
}

/// The keys that a line has had so far.
#[derive(Default)]
pub(super) struct Keys {
    /// A bit for each of OCP's members that the line has had.
    seen: u32,
    /// Whether the line has a member that only a document has.
    has_document_member: bool,
    /// Whether the line has `ext`, `producer` or `flow`, which records or `run` may have too.
    has_shared_member: bool,
    has_record_key: bool,
    has_any_key: bool,
}

impl Keys {
    /// Takes in a key. Returns false for one of OCP's members, in any version, that the line has had before.
    #[inline]
    pub fn add(&mut self, key: &[u8], known: Option<Member>) -> bool {
        self.has_any_key = true;
        match key {
            b"id" | b"from" | b"at" => self.has_record_key = true,
            b"ext" | b"producer" | b"flow" => self.has_shared_member = true,
            // Records have a `kind` too, so its value decides.
            b"kind" => {}
            _ => self.has_document_member |= known.is_some(),
        }
        let bit = match (known, key) {
            (Some(Member::List(list)), _) => 1 << 16 << list as u8,
            (Some(member), _) => 4 << Member::all().position(|other| other == member).unwrap_or_default(),
            (None, b"kind") => 1,
            (None, b"flow") => 2,
            (None, _) => return true,
        };
        let before = self.seen;
        self.seen |= bit;
        self.seen != before
    }

    /// Takes in the value of `kind`, as it is spelled.
    pub fn add_kind(&mut self, value: &[u8]) {
        self.has_document_member |= Raw { bytes: value, has_escapes: true }.is_among(&["run", "flow"]);
    }

    /// Why the line may be no entry, once all its keys have been taken in.
    #[inline]
    pub fn suspicion(&self) -> Option<Suspicion> {
        match self {
            Self { has_document_member: true, .. } => None,
            Self { has_shared_member: true, .. } => self.has_record_key.then_some(Suspicion::LikeRecord),
            Self { has_any_key: false, .. } => Some(Suspicion::LikeRecord),
            _ => Some(Suspicion::Stray),
        }
    }
}
