//! The members that a migration may add, and where they go.

use super::output::Output;
use crate::halt::Result;
use crate::json::{Json, Raw};
use crate::schema::Version;
use strum::VariantArray;

const NOTE: &str = "dev.loopmath.migration";

#[derive(Clone, Copy, VariantArray)]
enum Kind {
    /// An edge's `tier`.
    Tier,
    /// The old version, in `run.ext`.
    Note,
    /// `run.ext`, with the note in it.
    Ext,
}

/// A member that an object lacks, and gets if the document's version calls for it.
#[derive(Clone, Copy)]
pub(super) struct Addition {
    kind: Kind,
    /// Whether the object has no other member.
    is_alone: bool,
}

impl Addition {
    /// An addition with its offset: just after the last member of the `object`, which starts at `offset`.
    #[inline]
    fn last_in(object: &[u8], offset: u64, kind: Kind) -> (u64, Self) {
        let length = object[..object.len() - 1].trim_ascii_end().len();
        (offset + length as u64, Self { kind, is_alone: length == 1 })
    }

    /// The addition for an edge, if that is an object without a tier.
    #[inline]
    pub fn for_edge(edge: &[u8], offset: u64) -> (u64, Self) {
        Self::last_in(edge, offset, Kind::Tier)
    }

    /// The addition for a `run` that is an object. One whose `ext` is no object gets none, and its report will say why.
    pub fn for_run(run: &[u8], offset: u64) -> Option<(u64, Self)> {
        let Some(ext) = Raw::object(run).get("ext") else { return Some(Self::last_in(run, offset, Kind::Ext)) };
        let offset = offset + (ext.bytes.as_ptr().addr() - run.as_ptr().addr()) as u64;
        (ext.is_object() && ext.get(NOTE).is_none()).then(|| Self::last_in(ext.bytes, offset, Kind::Note))
    }

    pub fn to_byte(self) -> u8 {
        2 * self.kind as u8 + u8::from(self.is_alone)
    }

    pub fn from_byte(byte: u8) -> Self {
        Self { kind: Kind::VARIANTS[usize::from(byte / 2)], is_alone: byte % 2 == 1 }
    }

    /// Writes the member if the migration calls for it. With `is_spaced`, a space follows each comma and colon.
    #[inline]
    pub fn write(self, raise: Raise, is_spaced: bool, output: &mut Output<'_>) -> Result<()> {
        let (space, from) = (if is_spaced { " " } else { "" }, raise.from);
        let note = || format!(r#""{NOTE}":{space}{{"from":{space}"{from}"}}"#);
        let mut write = |text: &str| output.write(&text.as_bytes()[if self.is_alone { 1 + space.len() } else { 0 }..]);
        match self.kind {
            Kind::Tier if !raise.adds_tiers => Ok(()),
            Kind::Tier if is_spaced => write(r#", "tier": "reported""#),
            Kind::Tier => write(r#","tier":"reported""#),
            Kind::Note | Kind::Ext if !raise.changes_version => Ok(()),
            Kind::Note => write(&format!(",{space}{}", note())),
            Kind::Ext => write(&format!(r#",{space}"ext":{space}{{{}}}"#, note())),
        }
    }
}

/// What bringing a document from one version to another takes. A document of the same or a later version gets nothing.
#[derive(Clone, Copy)]
pub(super) struct Raise {
    from: Version,
    pub changes_version: bool,
    pub adds_tiers: bool,
}

impl Raise {
    pub fn new(from: Version, to: Version) -> Self {
        let mut raise = Self { from, changes_version: from < to, adds_tiers: false };
        for version in Version::ALL.into_iter().filter(|&version| from < version && version <= to) {
            // No arm is a wildcard, so that a new version does not compile until it says what raising to it takes.
            match version {
                Version::V0_2 => raise.adds_tiers = true,
                Version::V0_1 | Version::V0_3 | Version::V0_4 => {}
            }
        }
        raise
    }
}
