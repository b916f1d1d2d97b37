//! `ocp`, `producer` and `privacy` may come last, so a finding carries the cases in which it holds.

use crate::schema::{Version, Versions};
use std::ops::{BitAnd, BitOr, Not};

/// Who `producer.name` says wrote the document.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Producer {
    Other,
    Dagr,
    Loopmath,
}

/// A set of cases. A case is a version's rules, whether that version is known, a producer and a privacy profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Condition(pub(super) u64);

/// The bits of one producer under one profile: the known versions, then the unknown ones by their rules.
const ROW: usize = 2 * Version::ALL.len();
const PRODUCERS: usize = 3;
const _: () = assert!(2 * PRODUCERS * ROW < 64);

impl Condition {
    pub const ALWAYS: Self = Self((1 << (2 * PRODUCERS * ROW)) - 1);
    pub const METADATA_ONLY: Self = Self((1 << (PRODUCERS * ROW)) - 1);
    /// The first bit of every row.
    const ROWS: u64 = Self::ALWAYS.0 / ((1 << ROW) - 1);

    /// The document declares one of these versions.
    pub const fn declared(versions: Versions) -> Self {
        Self(Self::ROWS * versions.bits() as u64)
    }

    /// The rules of one of these versions apply, whether or not the declared version is known.
    pub const fn ruled_by(versions: Versions) -> Self {
        let declared = Self::declared(versions).0;
        Self(declared | declared << Version::ALL.len())
    }

    /// The rules of this version apply to a document that declares no known one.
    pub fn unknown(ruling: Version) -> Self {
        Self::ruled_by(Versions::only(ruling)) & !Self::declared(Versions::ALL)
    }

    pub const fn since(version: Version) -> Self {
        Self::ruled_by(Versions::since(version))
    }

    pub const fn produced_by(producer: Producer) -> Self {
        let row = ((1 << ROW) - 1) << (producer as usize * ROW);
        Self(row | row << (PRODUCERS * ROW))
    }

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
    assumed: Condition,
}

impl Knowledge {
    pub fn new(expected: Option<Version>) -> Self {
        let assumed = Condition::declared(expected.map_or(Versions::ALL, Versions::only));
        Self { possible: Condition::ALWAYS, assumed }
    }

    pub fn learn(&mut self, fact: Condition) {
        self.possible = self.possible & fact;
        if !self.possible.overlaps(self.assumed) {
            self.assumed = Condition::ALWAYS;
        }
    }

    pub fn is_certain(self, condition: Condition) -> bool {
        !(self.possible & self.assumed).overlaps(!condition)
    }
}
