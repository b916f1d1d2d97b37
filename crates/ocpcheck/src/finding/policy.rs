//! Which findings the caller wants.

use super::types::split_key;
use super::{Bucket, Code, Condition, KnownCauses, Pattern};
use crate::schema::Version;

/// The options that concern the collection of findings.
///
/// It is aligned, so that it shares no cache line with its count of references, which each document changes.
#[derive(Debug)]
#[repr(align(64))]
pub(crate) struct Policy {
    /// How many findings of each code are listed.
    pub cap: u64,
    pub fail_fast: bool,
    pub expected: Option<Version>,
    /// A bit for each code that is reported.
    pub codes: u128,
    /// The causes that are left out of codes that are reported.
    pub ignored: Vec<(Code, Pattern)>,
    pub known: KnownCauses,
}

impl Policy {
    pub(super) fn ignores(&self, code: Code, key: &str) -> bool {
        let matches = |(ignored, pattern): &(Code, Pattern)| *ignored == code && pattern.matches(split_key(key).0);
        self.ignored.iter().any(matches)
    }
}

/// Which findings can still matter.
#[derive(Clone, Copy)]
pub(crate) struct Filter {
    /// A bit for each code that is reported.
    pub codes: u128,
    pub possible: Condition,
    /// The cases that the bytes yet to be read leave open. They only spare work: no finding is certain any sooner.
    pub foreseen: Condition,
}

impl Filter {
    #[inline]
    pub fn admits(self, bucket: Bucket) -> bool {
        self.codes >> bucket.code as u8 & 1 == 1 && bucket.condition.overlaps(self.possible & self.foreseen)
    }
}
