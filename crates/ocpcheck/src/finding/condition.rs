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

/// A set of cases, with a bit for each. A case is one way in which the top-level members may turn out: a version's
/// rules, whether that version is known, a kind, a producer and a privacy profile.
///
/// The bits form a table. A column is a version with a kind, first as declared and then as the one whose rules apply to
/// an unknown version. A row is a producer under a profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Condition(u128);

/// A version that has `kind` takes a column for each.
const KINDS: usize = 3;
const WITHOUT_KIND: usize = Version::V0_4 as usize;
const DECLARED_COLUMNS: usize = WITHOUT_KIND + KINDS * (Version::ALL.len() - WITHOUT_KIND);
const COLUMNS: usize = 2 * DECLARED_COLUMNS;
/// The rows of one profile: a row for each producer, and one for loopmath when it simulates the run.
const PRODUCER_ROWS: usize = 4;
const _: () = assert!(2 * PRODUCER_ROWS * COLUMNS < 128);

impl Condition {
    pub const ALWAYS: Self = Self((1 << (2 * PRODUCER_ROWS * COLUMNS)) - 1);
    pub const METADATA_ONLY: Self = Self((1 << (PRODUCER_ROWS * COLUMNS)) - 1);
    /// The producer is loopmath, and `run.ext` says that the run is simulated.
    pub const SIMULATED_BY_LOOPMATH: Self = Self::row(3);
    /// The producer is loopmath, and the run is not simulated.
    const MEASURED_BY_LOOPMATH: Self = Self::row(2);
    /// The rules of flow documents apply, in place of those of runs.
    pub const FLOW_DOCUMENT: Self = Self(Self::of_kind(DocumentKind::Flow).0 & Self::since(Version::V0_4).0);
    /// The first bit of every row.
    const ROWS: u128 = Self::ALWAYS.0 / ((1 << COLUMNS) - 1);

    const fn row(index: usize) -> Self {
        let row = ((1 << COLUMNS) - 1) << (index * COLUMNS);
        Self(row | row << (PRODUCER_ROWS * COLUMNS))
    }

    /// The document declares one of these versions.
    #[inline]
    pub const fn declared(versions: Versions) -> Self {
        let (mut columns, mut version) = (versions.bits() as u32 & ((1 << WITHOUT_KIND) - 1), WITHOUT_KIND);
        while version < Version::ALL.len() {
            let kinds = (versions.bits() as u32 >> version & 1) * ((1 << KINDS) - 1);
            columns |= kinds << (WITHOUT_KIND + KINDS * (version - WITHOUT_KIND));
            version += 1;
        }
        Self(Self::ROWS * columns as u128)
    }

    /// The rules of one of these versions apply, whether or not the declared version is known.
    #[inline]
    pub const fn ruled_by(versions: Versions) -> Self {
        let declared = Self::declared(versions).0;
        Self(declared | declared << DECLARED_COLUMNS)
    }

    /// The rules of this version apply to a document that declares no known one.
    pub fn unknown(ruling: Version) -> Self {
        Self::ruled_by(Versions::only(ruling)) & !Self::declared(Versions::ALL)
    }

    #[inline]
    pub const fn since(version: Version) -> Self {
        Self::ruled_by(Versions::since(version))
    }

    /// `kind` has this value. That rules out no case of a version to which `kind` is an unknown member.
    pub const fn of_kind(kind: DocumentKind) -> Self {
        let (mut columns, mut column) = ((1 << WITHOUT_KIND) - 1, WITHOUT_KIND + kind as usize);
        while column < DECLARED_COLUMNS {
            columns |= 1 << column;
            column += KINDS;
        }
        Self(Self::ROWS * (columns | columns << DECLARED_COLUMNS))
    }

    pub const fn produced_by(producer: Producer) -> Self {
        match producer {
            Producer::Other => Self::row(0),
            Producer::Dagr => Self::row(1),
            Producer::Loopmath => Self(Self::MEASURED_BY_LOOPMATH.0 | Self::SIMULATED_BY_LOOPMATH.0),
        }
    }

    /// `run.ext` does, or does not, say that the run is simulated. That rules out no case of another producer.
    pub fn simulated(is_simulated: bool) -> Self {
        !(if is_simulated { Self::MEASURED_BY_LOOPMATH } else { Self::SIMULATED_BY_LOOPMATH })
    }

    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// The versions whose rules apply in some case.
    pub fn versions(self) -> Versions {
        Version::ALL.into_iter().filter(|&version| self.overlaps(Self::ruled_by(Versions::only(version)))).collect()
    }
}

impl BitAnd for Condition {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Condition {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Not for Condition {
    type Output = Self;

    fn not(self) -> Self {
        Self(!self.0 & Self::ALWAYS.0)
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
        !self.likely().overlaps(!condition)
    }

    /// The possible cases that agree with what is taken for granted.
    pub fn likely(self) -> Condition {
        self.possible & self.assumed_versions & self.assumed_kind
    }
}
