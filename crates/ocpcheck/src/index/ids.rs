//! The tables of ids, which all threads share. They are sharded by hash, so threads seldom meet.

use super::facts::UNKNOWN;
use super::table::Table;
use super::{Fact, Facts, Key, Namespace, Phase};
use crate::budget::Meter;
use crate::halt::{Halt, Result};
use crate::limits::MAX_NUMBERED;
use fixedbitset::FixedBitSet;
use foldhash::fast::RandomState;
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard};
use strum::{EnumCount, VariantArray};

pub(super) const SHARDS: usize = 64;

/// Uses bits of the hash that a table does not.
#[inline]
pub(super) fn shard_of(hash: u64) -> usize {
    (hash >> 32) as usize % SHARDS
}

/// An id's shard, and its number within that.
pub(super) fn split(number: u32) -> (usize, u32) {
    (number as usize % SHARDS, number / SHARDS as u32)
}

/// Adds a number to a set. Returns whether it was there already.
#[inline]
pub(super) fn insert(set: &mut FixedBitSet, number: u32, meter: &Meter) -> bool {
    let number = number as usize;
    if number >= set.len() {
        let length = (number + number / 4 + 1).next_multiple_of(512);
        meter.change(set.len() / 8, length / 8);
        set.grow(length);
    }
    set.put(number)
}

#[derive(Default)]
pub(super) struct Shard(pub [Table; Namespace::COUNT]);

impl Shard {
    pub fn bytes(&self) -> usize {
        self.0.iter().map(Table::bytes).sum()
    }

    /// The number of an id. One that is new gets a number only if `add` is set.
    #[inline]
    pub fn number(&mut self, namespace: Namespace, hash: u64, id: &[u8], add: bool, ids: &Ids<'_>) -> Result<u32> {
        let table = &mut self.0[namespace as usize];
        let local = match table.find(hash, id) {
            Some(local) => local,
            None if !add => return Ok(UNKNOWN),
            None => (table.insert(hash, id, &ids.hasher).filter(|&local| (local as usize) < MAX_NUMBERED / SHARDS))
                .ok_or(Halt::TooMany("distinct ids of one kind"))?,
        };
        Ok(local * SHARDS as u32 + shard_of(hash) as u32)
    }
}

pub(crate) struct Ids<'m> {
    pub(super) hasher: RandomState,
    shards: Vec<Mutex<Option<Box<Shard>>>>,
    /// Workers read only those of closed namespaces, and the index writes only those of open ones.
    defined: [RwLock<FixedBitSet>; Namespace::COUNT],
    meter: &'m Meter,
}

impl<'m> Ids<'m> {
    pub fn new(meter: &'m Meter) -> Self {
        let shards = std::iter::repeat_with(Mutex::default).take(SHARDS).collect();
        Self { hasher: RandomState::default(), shards, defined: Default::default(), meter }
    }

    fn shard(&self, shard: usize) -> MutexGuard<'_, Option<Box<Shard>>> {
        self.shards[shard].lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn defined(&self, namespace: Namespace) -> RwLockReadGuard<'_, FixedBitSet> {
        self.defined[namespace as usize].read().unwrap_or_else(PoisonError::into_inner)
    }

    /// How many ids have been defined.
    pub fn count(&self) -> u64 {
        Namespace::VARIANTS.iter().map(|&namespace| self.defined(namespace).count_ones(..) as u64).sum()
    }

    /// Numbers a batch's ids and digests its facts, unless the ids have been evicted.
    pub fn digest(&self, facts: &mut Facts, phase: Phase) -> Result<()> {
        if phase.evicted {
            return Ok(());
        }
        self.number(facts, phase)?;
        let closed: [_; Namespace::COUNT] =
            std::array::from_fn(|index| phase.closed[index].then(|| self.defined(Namespace::VARIANTS[index])));
        facts.digest(|namespace, number| Some(!closed[namespace as usize].as_ref()?.contains(number as usize)));
        Ok(())
    }

    /// Takes each shard's lock once. That also lets the probes' cache misses overlap.
    fn number(&self, facts: &mut Facts, phase: Phase) -> Result<()> {
        let Facts { keys, numbers, .. } = facts;
        // Until a key has its number, its place holds the next key of the same shard.
        let mut heads = [Key::NONE.0; SHARDS];
        numbers.extend(
            (keys.entries.iter().zip(0..)).map(|(entry, key)| std::mem::replace(&mut heads[shard_of(entry.hash)], key)),
        );
        // Batches start at different shards, so that threads do not queue behind each other.
        let first = keys.entries.first().map_or(0, |entry| shard_of(entry.hash));
        for shard in (first..SHARDS).chain(0..first).filter(|&shard| heads[shard] != Key::NONE.0) {
            let mut guard = self.shard(shard);
            let tables = guard.get_or_insert_default();
            let (mut key, before) = (heads[shard] as usize, tables.bytes());
            while let Some(entry) = keys.entries.get(key) {
                let add = entry.pinned || !phase.closed[entry.namespace as usize];
                let number = tables.number(entry.namespace, entry.hash, keys.text_of(entry), add, self)?;
                key = std::mem::replace(&mut numbers[key], number) as usize;
            }
            self.meter.change(before, tables.bytes());
        }
        Ok(())
    }

    pub(super) fn define(&self, facts: &Facts, mut duplicate: impl FnMut(&Fact)) {
        // A batch comes from one list, so all its definitions share a namespace.
        let Some(first) = facts.definitions.first() else { return };
        let defined = &self.defined[facts.keys.namespace(Key(first.first)) as usize];
        let mut defined = defined.write().unwrap_or_else(PoisonError::into_inner);
        for fact in &facts.definitions {
            if insert(&mut defined, facts.numbers[fact.first as usize], self.meter) {
                duplicate(fact);
            }
        }
    }

    pub(super) fn name(&self, namespace: Namespace, number: u32) -> Vec<u8> {
        let (shard, local) = split(number);
        self.shard(shard).as_ref().map_or(Vec::new(), |shard| shard.0[namespace as usize].get(local).to_vec())
    }

    pub(super) fn take_shard(&self, shard: usize) -> Shard {
        let shard = self.shard(shard).take().unwrap_or_default();
        self.meter.change(shard.bytes(), 0);
        *shard
    }
}
