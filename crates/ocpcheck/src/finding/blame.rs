//! Which records have which errors, for a caller that wants to leave records out and needs no finding in words.

use super::Bucket;
use roaring::RoaringTreemap;

/// The sets are compressed and measured after this many findings.
const MEASURED_EVERY: u32 = 1 << 14;

/// What a check that only blames records may spend.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BlameLimits {
    /// The bytes that the sets of records may take.
    pub room: usize,
    /// The most suspects of cycles to find in one list.
    pub suspects: usize,
}

/// The records of one list that have a finding of one bucket.
pub(crate) struct Blamed {
    pub bucket: Bucket,
    pub list: &'static str,
    /// Whether the fault is in the record by itself, and not in how it relates to other records.
    pub is_own: bool,
    /// The indexes of the records in their list.
    pub records: RoaringTreemap,
}

/// The records that a check has blamed so far.
pub(crate) struct Blame {
    pub limits: BlameLimits,
    pub sets: Vec<Blamed>,
    /// The records without which a list would have no cycle.
    pub suspects: Vec<Blamed>,
    /// Whether the sets have outgrown their room, and lack records.
    pub has_overflowed: bool,
    /// How many findings have been noted since the sets were measured.
    unmeasured: u32,
}

impl Blame {
    pub fn new(limits: BlameLimits) -> Self {
        Self { limits, sets: Vec::new(), suspects: Vec::new(), has_overflowed: false, unmeasured: 0 }
    }

    /// Notes a finding in the record at `index` of a `list`.
    pub fn note(&mut self, bucket: Bucket, (list, index): (&'static str, u64), is_own: bool) {
        if self.has_overflowed {
            return;
        }
        let found = self.sets.iter().position(|set| (set.bucket, set.list, set.is_own) == (bucket, list, is_own));
        let number = found.unwrap_or_else(|| {
            self.sets.push(Blamed { bucket, list, is_own, records: RoaringTreemap::new() });
            self.sets.len() - 1
        });
        self.sets[number].records.insert(index);
        self.unmeasured += 1;
        if self.unmeasured == MEASURED_EVERY {
            let bytes: usize = self.sets.iter_mut().map(|set| compress(&mut set.records)).sum();
            (self.has_overflowed, self.unmeasured) = (bytes > self.limits.room, 0);
        }
    }
}

/// Compresses a set of records, and returns about how many bytes it then takes.
pub(crate) fn compress(records: &mut RoaringTreemap) -> usize {
    records.optimize();
    records.serialized_size()
}
