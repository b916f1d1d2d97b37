//! The tables of ids, which all threads share. They are sharded by hash, so threads seldom meet.

use super::facts::UNKNOWN;
use super::keys::Keys;
use super::table::Table;
use super::{Fact, Facts, Key, Namespace, Phase};
use crate::budget::Meter;
use crate::halt::{Halt, Result};
use crate::json::text;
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

#[inline]
pub(super) fn join(shard: usize, local: u32) -> u32 {
    local * SHARDS as u32 + shard as u32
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
}

/// Gives a number to an id that its shard's `table` lacks.
#[inline]
pub(super) fn add(table: &mut Table, hash: u64, id: &[u8], ids: &Ids<'_>) -> Result<u32> {
    let local = table.insert(hash, id, &ids.hasher).filter(|&local| (local as usize) < MAX_NUMBERED / SHARDS);
    local.ok_or_else(|| Halt::TooMany("distinct ids of one kind").into())
}

/// Neighbouring shards under one lock. Empty until an id falls into it.
type Stripe = Vec<Shard>;

pub(crate) struct Ids<'m> {
    pub(super) hasher: RandomState,
    stripes: Vec<Mutex<Stripe>>,
    /// A stripe has 2 to this power of shards.
    stripe_bits: u32,
    /// Workers read only those of closed namespaces, and the index writes only those of open ones.
    defined: [RwLock<FixedBitSet>; Namespace::COUNT],
    meter: &'m Meter,
}

impl<'m> Ids<'m> {
    /// Taking a lock costs a cache miss, so there are only enough of them to keep `threads` apart.
    pub fn new(meter: &'m Meter, threads: usize) -> Self {
        let count = (2 * threads).next_power_of_two().min(SHARDS);
        let (stripes, stripe_bits) = ((0..count).map(|_| Mutex::default()).collect(), (SHARDS / count).ilog2());
        Self { hasher: RandomState::default(), stripes, stripe_bits, defined: Default::default(), meter }
    }

    fn stripe(&self, stripe: usize) -> MutexGuard<'_, Stripe> {
        self.stripes[stripe].lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A shard's stripe, and its place in that.
    #[inline]
    fn locate(&self, shard: usize) -> (usize, usize) {
        (shard >> self.stripe_bits, shard & ((1 << self.stripe_bits) - 1))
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

    /// Takes each stripe's lock once, and leaves one that is taken for later.
    fn number(&self, facts: &mut Facts, phase: Phase) -> Result<()> {
        let Facts { keys, numbers, probes, .. } = facts;
        numbers.resize(keys.entries.len(), UNKNOWN);
        probes.resize_with(self.stripes.len(), Vec::new);
        for (entry, key) in keys.entries.iter().zip(0..) {
            let (stripe, shard) = self.locate(shard_of(entry.hash));
            let (hash, shard, namespace) = (entry.hash, shard as u8, entry.namespace);
            probes[stripe].push(Probe { hash, key, shard, namespace, guess: None });
        }
        for patient in [false, true] {
            for (stripe, probes) in probes.iter_mut().enumerate().filter(|(_, probes)| !probes.is_empty()) {
                let guard = if patient { Some(self.stripe(stripe)) } else { self.stripes[stripe].try_lock().ok() };
                if let Some(mut shards) = guard {
                    shards.resize_with(1 << self.stripe_bits, Shard::default);
                    self.probe(&mut shards, probes, keys, numbers, phase)?;
                }
            }
        }
        Ok(())
    }

    /// A look-up is a chain of cache misses. Taking each step for all keys at once lets the misses overlap.
    #[inline(never)]
    fn probe(
        &self,
        shards: &mut [Shard],
        probes: &mut Vec<Probe>,
        keys: &Keys,
        numbers: &mut [u32],
        phase: Phase,
    ) -> Result<()> {
        std::hint::black_box(probes.iter().filter(|probe| probe.table(shards).touch(probe.hash)).count());
        for probe in probes.iter_mut() {
            probe.guess = probe.table(shards).seek_bucket(probe.hash);
        }
        for probe in probes.iter_mut() {
            probe.guess = probe.guess.and_then(|bucket| probe.table(shards).seek_number(bucket));
        }
        for probe in probes.iter() {
            probe.guess.inspect(|&local| probe.table(shards).seek_text(local));
        }
        for probe in probes.drain(..) {
            let (table, entry) = (probe.table(shards), &keys.entries[probe.key as usize]);
            let id = keys.text_of(entry);
            // A guess may be wrong, and a missing id may have been added for an earlier key.
            let found = probe.guess.filter(|&local| text::same(table.get(local), id));
            let local = match found.or_else(|| table.find(probe.hash, id)) {
                Some(local) => local,
                None if phase.closed[entry.namespace as usize] && !entry.pinned => continue,
                None => {
                    let (before, local) = (table.bytes(), add(table, probe.hash, id, self)?);
                    self.meter.change(before, table.bytes());
                    local
                }
            };
            numbers[probe.key as usize] = join(shard_of(probe.hash), local);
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
        let (stripe, shard) = self.locate(shard);
        self.stripe(stripe).get(shard).map_or(Vec::new(), |shard| shard.0[namespace as usize].get(local).to_vec())
    }

    pub(super) fn take_shard(&self, shard: usize) -> Shard {
        let (stripe, shard) = self.locate(shard);
        let shard = self.stripe(stripe).get_mut(shard).map(std::mem::take).unwrap_or_default();
        self.meter.change(shard.bytes(), 0);
        shard
    }
}

/// A key on its way through a stripe.
pub(super) struct Probe {
    hash: u64,
    key: u32,
    shard: u8,
    namespace: Namespace,
    guess: Option<u32>,
}

impl Probe {
    #[inline]
    fn table<'s>(&self, shards: &'s mut [Shard]) -> &'s mut Table {
        &mut shards[usize::from(self.shard)].0[self.namespace as usize]
    }
}
