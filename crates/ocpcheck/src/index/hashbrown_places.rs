//! The id table on hashbrown, which the benchmark `id-table` compares with the buckets of `table.rs`.
//!
//! Only the way from a hash to an entry differs. Its memory is not metered, so it is for benchmarks alone.

use hashbrown::HashTable;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_CHOSEN: AtomicBool = AtomicBool::new(false);

/// Chooses the id table of all later checks in this process. No check may be running.
pub fn use_hashbrown_for_ids(is_chosen: bool) {
    IS_CHOSEN.store(is_chosen, Relaxed);
}

#[inline(always)]
pub(super) fn is_chosen() -> bool {
    IS_CHOSEN.load(Relaxed)
}

/// Half of each id's hash, and the place of its entry. With the hash at hand, growing reads no entry.
#[derive(Default)]
pub(super) struct Places(HashTable<(u32, u32)>);

/// hashbrown takes a bucket from the low bits of a hash and a tag from the high ones, so the half stands in both.
#[inline(always)]
fn widened(half: u32) -> u64 {
    u64::from(half) << 32 | u64::from(half)
}

impl Places {
    /// The places of the entries that may hold an id with this hash.
    #[inline(always)]
    pub fn candidates(&self, hash: u64) -> impl Iterator<Item = u32> {
        self.0.iter_hash(widened(hash as u32)).filter(move |(half, _)| *half == hash as u32).map(|&(_, place)| place)
    }

    #[inline(always)]
    pub fn insert(&mut self, hash: u64, place: u32) {
        self.0.insert_unique(widened(hash as u32), (hash as u32, place), |&(half, _)| widened(half));
    }
}
