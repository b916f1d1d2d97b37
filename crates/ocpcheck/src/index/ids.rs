//! The tables of ids, which all threads share. They are sharded by hash, so threads seldom meet.

use super::mentions::Mentions;
use super::table::Table;
use super::{Definition, Id, IdFacts, Mention, Namespace, Phase, spilled};
use crate::budget::Meter;
use crate::halt::{Halt, Result};
use crate::limits::MAX_NUMBERED;
use fixedbitset::FixedBitSet;
use foldhash::fast::RandomState;
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard};
use strum::{EnumCount, VariantArray};

/// Once the ids have spilled, one shard at a time must fit in memory.
pub(super) const MAX_SHARDS: usize = 64;
/// A look-up's bucket is asked for twice this many look-ups ahead, and its entry this many.
const AHEAD: usize = 8;

/// Adds an id to a set. Returns whether it was there already.
#[inline]
pub(super) fn insert(set: &mut FixedBitSet, id: Id, meter: &Meter) -> bool {
    let number = id.0 as usize;
    if number >= set.len() {
        let length = (number + number / 4 + 1).next_multiple_of(512);
        meter.change(set.len() / 8, length / 8);
        set.grow(length);
    }
    set.put(number)
}

/// A table for each namespace.
#[derive(Default)]
pub(super) struct Shard(pub [Table; Namespace::COUNT]);

impl Shard {
    pub fn bytes(&self) -> usize {
        self.0.iter().map(Table::bytes).sum()
    }
}

pub(crate) struct Ids<'m> {
    pub(super) hasher: RandomState,
    /// Neighbouring shards under one lock. A stripe is empty until an id falls into it.
    stripes: Vec<Mutex<Vec<Shard>>>,
    /// There are 2 to this power of shards.
    shard_bits: u32,
    /// A stripe has 2 to this power of them.
    stripe_bits: u32,
    /// Workers read only those of closed namespaces, and the index writes only those of open ones.
    defined: [RwLock<FixedBitSet>; Namespace::COUNT],
    meter: &'m Meter,
}

impl<'m> Ids<'m> {
    /// A document that `is_small` gets one shard, which is quicker to set up.
    pub fn new(meter: &'m Meter, threads: usize, is_small: bool) -> Self {
        let shards = if is_small { 1 } else { MAX_SHARDS };
        // Taking a lock costs a cache miss, so there are only enough of them to keep the threads apart.
        let stripes = (2 * threads - 1).next_power_of_two().min(shards);
        Self {
            hasher: RandomState::default(),
            stripes: (0..stripes).map(|_| Mutex::default()).collect(),
            shard_bits: shards.ilog2(),
            stripe_bits: (shards / stripes).ilog2(),
            defined: Default::default(),
            meter,
        }
    }

    pub(super) fn shards(&self) -> usize {
        1 << self.shard_bits
    }

    /// Uses bits of the hash that a table does not.
    #[inline(always)]
    pub(super) fn shard_of(&self, hash: u64) -> usize {
        (hash >> 32) as usize & (self.shards() - 1)
    }

    /// An id's shard, and its number within that.
    pub(super) fn split(&self, id: Id) -> (usize, u32) {
        (id.0 as usize & (self.shards() - 1), id.0 >> self.shard_bits)
    }

    #[inline(always)]
    pub(super) fn join(&self, shard: usize, number: u32) -> Id {
        Id(number << self.shard_bits | shard as u32)
    }

    /// A shard's stripe, and its place in that.
    #[inline(always)]
    fn locate(&self, shard: usize) -> (usize, usize) {
        (shard >> self.stripe_bits, shard & ((1 << self.stripe_bits) - 1))
    }

    fn stripe(&self, stripe: usize) -> MutexGuard<'_, Vec<Shard>> {
        self.stripes[stripe].lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn defined(&self, namespace: Namespace) -> RwLockReadGuard<'_, FixedBitSet> {
        self.defined[namespace as usize].read().unwrap_or_else(PoisonError::into_inner)
    }

    /// How many ids have been defined.
    pub fn count(&self) -> u64 {
        Namespace::VARIANTS.iter().map(|&namespace| self.defined(namespace).count_ones(..) as u64).sum()
    }

    /// Empties `facts`, to gather those of another batch.
    pub fn reset(&self, facts: &mut IdFacts) {
        facts.reset(&self.hasher);
    }

    /// Does for a batch's facts all that can be done out of order: numbers their ids, or packs them if the ids have spilled.
    pub fn prepare(&self, facts: &mut IdFacts, phase: Phase) -> Result<()> {
        if phase.is_spilled {
            spilled::pack(facts, self);
            return Ok(());
        }
        self.number(facts, phase)?;
        let closed: [_; Namespace::COUNT] =
            std::array::from_fn(|index| phase.closed[index].then(|| self.defined(Namespace::VARIANTS[index])));
        facts.renumber(|namespace, id| Some(!closed[namespace as usize].as_ref()?.contains(id.0 as usize)));
        Ok(())
    }

    /// Takes each stripe's lock once. One that another thread holds is left for later.
    fn number(&self, facts: &mut IdFacts, phase: Phase) -> Result<()> {
        let IdFacts { mentions, ids, by_stripe, .. } = facts;
        ids.resize(mentions.entries.len(), Id::UNKNOWN);
        by_stripe.resize_with(self.stripes.len(), Vec::new);
        by_stripe.iter_mut().for_each(Vec::clear);
        for (entry, index) in mentions.entries.iter().zip(0..) {
            by_stripe[self.locate(self.shard_of(entry.hash)).0].push(Mention(index));
        }
        for is_patient in [false, true] {
            for (stripe, due) in by_stripe.iter_mut().enumerate().filter(|(_, due)| !due.is_empty()) {
                let guard = if is_patient { Some(self.stripe(stripe)) } else { self.stripes[stripe].try_lock().ok() };
                if let Some(mut shards) = guard {
                    shards.resize_with(1 << self.stripe_bits, Shard::default);
                    self.look_up(&mut shards, due, mentions, ids, phase)?;
                    due.clear();
                }
            }
        }
        Ok(())
    }

    /// A look-up is two cache misses in a row. Asking for the memory of later ones early lets the misses overlap.
    #[inline(never)]
    fn look_up(
        &self,
        shards: &mut [Shard],
        due: &[Mention],
        mentions: &Mentions,
        ids: &mut [Id],
        phase: Phase,
    ) -> Result<()> {
        let target = |at: usize| {
            let entry = &mentions.entries[due.get(at)?.0 as usize];
            Some((entry, self.locate(self.shard_of(entry.hash)).1))
        };
        let mut grown = 0isize;
        for lead in 0..due.len() + 2 * AHEAD {
            if let Some((entry, shard)) = target(lead) {
                shards[shard].0[entry.namespace as usize].prefetch_bucket(entry.hash);
            }
            if let Some((entry, shard)) = target(lead.wrapping_sub(AHEAD)) {
                shards[shard].0[entry.namespace as usize].prefetch_entry(entry.hash);
            }
            let at = lead.wrapping_sub(2 * AHEAD);
            let Some((entry, shard)) = target(at) else { continue };
            let (table, text) = (&mut shards[shard].0[entry.namespace as usize], mentions.text_of(entry));
            let number = match table.find(entry.hash, text) {
                Some(number) => number,
                None if phase.closed[entry.namespace as usize] && !entry.is_pinned => continue,
                None => {
                    let (before, number) = (table.bytes(), self.add(table, entry.hash, text)?);
                    grown += table.bytes().wrapping_sub(before).cast_signed();
                    number
                }
            };
            ids[due[at].0 as usize] = self.join(self.shard_of(entry.hash), number);
        }
        self.meter.change(0, grown.cast_unsigned());
        Ok(())
    }

    /// Gives a number to an id that its shard's `table` lacks.
    #[inline(always)]
    pub(super) fn add(&self, table: &mut Table, hash: u64, id: &[u8]) -> Result<u32> {
        let number =
            table.insert(hash, id, &self.hasher).filter(|&number| (number as usize) < MAX_NUMBERED / MAX_SHARDS);
        number.ok_or_else(|| Halt::TooMany("distinct ids of one kind").into())
    }

    pub(super) fn define(&self, facts: &IdFacts, mut duplicate: impl FnMut(Definition)) {
        // A batch comes from one list, so all its definitions share a namespace.
        let Some(first) = facts.definitions.first() else { return };
        let defined = &self.defined[facts.mentions.namespace(first.id) as usize];
        let mut defined = defined.write().unwrap_or_else(PoisonError::into_inner);
        for &definition in &facts.definitions {
            if insert(&mut defined, facts.id(definition.id), self.meter) {
                duplicate(definition);
            }
        }
    }

    pub(super) fn name(&self, namespace: Namespace, id: Id) -> Vec<u8> {
        let (shard, number) = self.split(id);
        let (stripe, shard) = self.locate(shard);
        self.stripe(stripe)
            .get(shard)
            .and_then(|shard| shard.0[namespace as usize].get(number))
            .unwrap_or_default()
            .to_vec()
    }

    pub(super) fn take_shard(&self, shard: usize) -> Shard {
        let (stripe, shard) = self.locate(shard);
        let shard = self.stripe(stripe).get_mut(shard).map(std::mem::take).unwrap_or_default();
        self.meter.change(shard.bytes(), 0);
        shard
    }
}
