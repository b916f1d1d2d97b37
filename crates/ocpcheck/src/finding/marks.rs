//! What a worker notes of a batch's findings: the causes, and which record has which.

use super::{Breach, Bucket, Sink};
use crate::limits::KIB;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use std::fmt;
use std::hash::BuildHasher;
use std::ops::Range;

/// Past this many bytes, a record is only marked as having findings.
const ALLOWANCE: usize = 128 * KIB;

/// One finding, as its record and its cause.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    pub record: u32,
    /// An index into the causes, or past them if there was no room to note it.
    cause: u32,
}

struct Marked {
    bucket: Bucket,
    key: Range<usize>,
    /// The bytes by which the cause is looked up. Two causes with the same key may differ in these.
    identity: Range<usize>,
    count: u64,
}

#[derive(Default)]
pub(crate) struct Marks {
    list: &'static str,
    /// A mark for each finding, in the order of the records.
    pub marks: Vec<Mark>,
    causes: Vec<Marked>,
    /// The keys of all causes.
    keys: String,
    identities: Vec<u8>,
    by_identity: HashTable<u32>,
    hasher: RandomState,
    /// Scratch space for the key of a cause.
    key: String,
}

impl Marks {
    /// Forgets all marks, to take those of a batch of this list.
    pub fn reset(&mut self, list: &'static str) {
        self.list = list;
        self.marks.clear();
        self.causes.clear();
        self.keys.clear();
        self.identities.clear();
        self.by_identity.clear();
    }

    /// The bucket and the key of a finding's cause, if it was noted.
    pub(super) fn cause(&self, mark: Mark) -> Option<(Bucket, &str)> {
        self.causes.get(mark.cause as usize).map(|cause| (cause.bucket, &self.keys[cause.key.clone()]))
    }

    /// Each cause with its number of findings, if all were noted.
    pub(super) fn totals(&self) -> Option<impl Iterator<Item = (Bucket, &str, u64)> + Clone> {
        let totals = self.causes.iter().map(|cause| (cause.bucket, &self.keys[cause.key.clone()], cause.count));
        self.marks.last().is_none_or(|&last| self.cause(last).is_some()).then_some(totals)
    }

    /// Each finding's record and cause, for comparing two ways of checking. Those may meet a record's findings in
    /// different orders, which the report does not show.
    #[cfg(feature = "internals")]
    pub fn describe(&self) -> Vec<impl fmt::Debug> {
        let cause = |mark| self.cause(mark).map(|(bucket, key)| (bucket.code, bucket.condition, key));
        let mut marks: Vec<_> = self.marks.iter().map(|&mark| (mark.record, cause(mark))).collect();
        marks.sort_unstable();
        marks
    }
}

impl Sink for Marks {
    fn add(&mut self, record: u32, breach: Breach<'_>, _: fmt::Arguments<'_>) {
        if size_of_val(&self.marks[..]) + size_of_val(&self.causes[..]) + self.keys.len() + self.identities.len()
            > ALLOWANCE
        {
            if self.marks.last().is_none_or(|last| (last.record, last.cause) != (record, u32::MAX)) {
                self.marks.push(Mark { record, cause: u32::MAX });
            }
            return;
        }
        let Self { causes, keys, identities, by_identity, hasher, key, .. } = self;
        let start = identities.len();
        breach.write_identity(identities);
        let of = |cause: &u32| (causes[*cause as usize].bucket, &identities[causes[*cause as usize].identity.clone()]);
        let wanted = (breach.bucket, &identities[start..]);
        let entry = by_identity.entry(hasher.hash_one(wanted), |it| of(it) == wanted, |it| hasher.hash_one(of(it)));
        let cause = *entry.or_insert(causes.len() as u32).get();
        if cause as usize == causes.len() {
            breach.write_key(Some(self.list), key);
            let (range, identity) = (keys.len()..keys.len() + key.len(), start..identities.len());
            causes.push(Marked { bucket: breach.bucket, key: range, identity, count: 0 });
            keys.push_str(key);
        } else {
            identities.truncate(start);
        }
        causes[cause as usize].count += 1;
        self.marks.push(Mark { record, cause });
    }
}
