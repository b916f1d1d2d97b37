//! `ocp`, `kind`, `producer`, `privacy` and `run` may come last, so a finding carries the cases in which it holds.

use crate::schema::{Version, Versions};
use serde::{Deserialize, Serialize};
use std::ops::{BitAnd, BitOr, Not};

/// Who `producer.name` says wrote the document.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Producer {
    Other,
    Dagr,
    Loopmath,
}

/// What the top-level `kind` says.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum DocumentKind {
    /// `"run"`, or no `kind`.
    Run,
    Flow,
    /// Any other value.
    Unknown,
}

/// A set of cases. A case is one way in which the top-level members may turn out: a version's rules, whether that version
/// is known, a kind, a producer and a privacy profile.
///
/// Each member says something of only one of the two factors, so the set is kept as their product. A finding whose
/// cases are no product is reported in two buckets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Condition {
    /// A byte of [`Versions`] for each kind, first as declared and then as those whose rules apply to an unknown version.
    formats: u64,
    /// A bit for each producer, and one for loopmath when it simulates the run; first under `metadata_only`, then not.
    writers: u8,
}

/// The lowest bit of each byte of the declared versions, and of the versions that rule an unknown one.
const DECLARED: u64 = 0x01_01_01;
const UNKNOWN: u64 = DECLARED << 24;

impl Condition {
    pub const ALWAYS: Self = Self::ruled_by(Versions::ALL);
    pub const METADATA_ONLY: Self = Self::of_writers(0x0F);
    /// The producer is loopmath, and `run.ext` says that the run is simulated.
    const SIMULATED_BY_LOOPMATH: Self = Self::of_writers(0x88);
    /// The producer is loopmath, and the run is not simulated.
    const MEASURED_BY_LOOPMATH: Self = Self::of_writers(0x44);
    /// The rules of flow documents apply, in place of those of runs.
    pub const FLOW_DOCUMENT: Self =
        Self::of_formats(Self::of_kind(DocumentKind::Flow).formats & Self::since(Version::V0_4).formats);

    const fn of_formats(formats: u64) -> Self {
        Self { formats, writers: u8::MAX }
    }

    const fn of_writers(writers: u8) -> Self {
        Self { writers, ..Self::ALWAYS }
    }

    /// The document declares one of these versions.
    pub const fn declared(versions: Versions) -> Self {
        Self::of_formats(DECLARED * versions.bits() as u64)
    }

    /// The rules of one of these versions apply, whether or not the declared version is known.
    pub const fn ruled_by(versions: Versions) -> Self {
        Self::of_formats((DECLARED | UNKNOWN) * versions.bits() as u64)
    }

    /// The rules of this version apply to a document that declares no known one.
    pub const fn unknown(ruling: Version) -> Self {
        Self::of_formats(UNKNOWN * Versions::only(ruling).bits() as u64)
    }

    pub const fn since(version: Version) -> Self {
        Self::ruled_by(Versions::since(version))
    }

    /// `kind` has this value. That rules out no case of a version to which `kind` is an unknown member.
    pub const fn of_kind(kind: DocumentKind) -> Self {
        let its_bytes = Self::ALWAYS.formats & (0xFF_00_00_FF << (8 * kind as u32));
        Self::of_formats(its_bytes | Self::ruled_by(Versions::before(Version::V0_4)).formats)
    }

    pub const fn produced_by(producer: Producer) -> Self {
        Self::of_writers(match producer {
            Producer::Other => 0x11,
            Producer::Dagr => 0x22,
            Producer::Loopmath => Self::MEASURED_BY_LOOPMATH.writers | Self::SIMULATED_BY_LOOPMATH.writers,
        })
    }

    /// `run.ext` does, or does not, say that the run is simulated. That rules out no case of another producer.
    pub fn simulated(is_simulated: bool) -> Self {
        !(if is_simulated { Self::MEASURED_BY_LOOPMATH } else { Self::SIMULATED_BY_LOOPMATH })
    }

    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        self.formats & other.formats != 0 && self.writers & other.writers != 0
    }

    /// Whether each of these cases is among the `other` ones.
    pub fn implies(self, other: Self) -> bool {
        self & other == self || !self.overlaps(self)
    }

    /// Bytes that are equal only for equal conditions.
    pub(super) fn to_bytes(self) -> [u8; 16] {
        (u128::from(self.formats) << 8 | u128::from(self.writers)).to_le_bytes()
    }

    /// The versions whose rules apply in some case.
    pub fn versions(self) -> Versions {
        Version::ALL.into_iter().filter(|&version| self.overlaps(Self::ruled_by(Versions::only(version)))).collect()
    }
}

impl BitAnd for Condition {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self { formats: self.formats & other.formats, writers: self.writers & other.writers }
    }
}

impl BitOr for Condition {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        debug_assert!(self.formats == other.formats || self.writers == other.writers, "the union is no product");
        Self { formats: self.formats | other.formats, writers: self.writers | other.writers }
    }
}

impl Not for Condition {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        if self.writers == u8::MAX {
            return Self::of_formats(Self::ALWAYS.formats & !self.formats);
        }
        debug_assert!(self.formats == Self::ALWAYS.formats, "the complement is no product");
        Self::of_writers(!self.writers)
    }
}

/// The cases that what has been read leaves open.
#[derive(Clone, Copy)]
pub(crate) struct Knowledge {
    pub possible: Condition,
    /// The versions taken for granted until `ocp` says otherwise.
    assumed_versions: Condition,
    /// A document is taken for a run until `kind` says otherwise, since most runs have no `kind`. What only a flow
    /// document would be spared stands in a member that a flow document may not have, so it fails either way.
    assumed_kind: Condition,
}

impl Knowledge {
    pub fn new(expected: Option<Version>) -> Self {
        Self {
            possible: Condition::ALWAYS,
            assumed_versions: Condition::declared(expected.map_or(Versions::ALL, Versions::only)),
            assumed_kind: const { Condition::of_kind(DocumentKind::Run) },
        }
    }

    /// These cases are open, and nothing is taken for granted.
    pub fn settled(possible: Condition) -> Self {
        Self { possible, assumed_versions: Condition::ALWAYS, assumed_kind: Condition::ALWAYS }
    }

    pub fn learn(&mut self, fact: Condition) {
        self.possible = self.possible & fact;
        if !self.possible.overlaps(self.assumed_versions) {
            self.assumed_versions = Condition::ALWAYS;
        }
        if !self.possible.overlaps(self.assumed_kind & Condition::since(Version::V0_4)) {
            self.assumed_kind = Condition::ALWAYS;
        }
    }

    pub fn is_certain(self, condition: Condition) -> bool {
        self.likely().implies(condition)
    }

    /// The possible cases that agree with what is taken for granted.
    pub fn likely(self) -> Condition {
        self.possible & self.assumed_versions & self.assumed_kind
    }
}
