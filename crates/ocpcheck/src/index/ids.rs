//! The tables of ids, which all threads share. They are sharded by hash, so threads seldom meet.

use super::facts::{LookUp, NotedReference};
use super::mentions::Mentions;
use super::sites::{Encoder, Noted};
use super::table::Table;
use super::{Definition, Id, IdFacts, Mention, Namespace, Phase, packing};
use crate::budget::Meter;
use crate::halt::{Halt, Result};
use crate::limits::MAX_NUMBERED;
use fearless_simd::{Level, dispatch};
use fixedbitset::FixedBitSet;
use foldhash::fast::RandomState;
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard};
use strum::{EnumCount, VariantArray};

/// The shards of a document that is not small. Once the ids have spilled, one shard at a time must fit in memory.
const MAX_SHARDS: usize = 64;
/// Look-ups take each of their steps in groups of this many.
const GROUP: usize = 32;

/// Adds an id to a set. Returns whether it was there already.
#[inline]
pub(super) fn insert(set: &mut FixedBitSet, id: Id, meter: &Meter) -> bool {
    let number = id.0 as usize;
    if number >= set.len() {
        let length = (number + number / 4 + 1).next_multiple_of(128);
        meter.change(set.len() / 8, length / 8);
        set.grow(length);
    }
    set.put(number)
}

/// A table for each namespace.
pub(super) type Shard = [Table; Namespace::COUNT];

pub(super) fn bytes(shard: &Shard) -> usize {
    shard.iter().map(Table::bytes).sum()
}

/// The emptied tables and sets of a small document, which the next one on its thread need not allocate again.
#[derive(Default)]
pub(crate) struct SpareTables(Vec<Shard>, [RwLock<FixedBitSet>; Namespace::COUNT]);

pub(crate) struct Ids<'m> {
    pub(super) hasher: RandomState,
    /// Neighbouring shards under one lock. A stripe is empty until an id falls into it.
    stripes: Vec<Mutex<Vec<Shard>>>,
    /// There are 2 to this power of shards.
    shard_bits: u32,
    shard_mask: usize,
    /// A stripe has 2 to this power of shards.
    stripe_bits: u32,
    /// The defined ids of each namespace. Workers read only a closed one, and the index writes only an open one.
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
            shard_mask: shards - 1,
            stripe_bits: (shards / stripes).ilog2(),
            defined: Default::default(),
            meter,
        }
    }

    /// Starts with the `spare` tables, if the document is small.
    pub fn reusing(mut self, spare: &mut SpareTables) -> Self {
        if self.shards() == 1 {
            self.meter.change(0, spare.0.iter().map(bytes).sum());
            std::mem::swap(&mut *self.stripe(0), &mut spare.0);
            std::mem::swap(&mut self.defined, &mut spare.1);
        }
        self
    }

    /// Empties the tables of a small document, and leaves them as `spare`.
    pub fn recycle(self, spare: &mut SpareTables) {
        if self.shards() == 1 {
            spare.0 = std::mem::take(&mut *self.stripe(0));
            spare.0.as_flattened_mut().iter_mut().for_each(Table::clear);
            spare.1 = self.defined;
            spare.1.iter_mut().filter_map(|set| set.get_mut().ok()).for_each(FixedBitSet::clear);
        }
    }

    pub(super) fn shards(&self) -> usize {
        1 << self.shard_bits
    }

    /// The shard of a hash, from bits that a table does not use.
    #[inline(always)]
    pub(super) fn shard_of(&self, hash: u64) -> usize {
        (hash >> 32) as usize & self.shard_mask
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

    pub(super) fn all_defined(&self) -> [RwLockReadGuard<'_, FixedBitSet>; Namespace::COUNT] {
        std::array::from_fn(|namespace| self.defined(Namespace::VARIANTS[namespace]))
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
            const { assert!(MAX_SHARDS <= packing::MOST_SHARDS) };
            packing::pack(facts, self.shards(), |hash| self.shard_of(hash));
            return Ok(());
        }
        self.number(facts, phase)?;
        if facts.is_granted() {
            facts.by_stripe = Vec::new();
        }
        let mut closed: [Option<_>; Namespace::COUNT] = Default::default();
        for namespace in facts.referenced_namespaces.iter().filter(|&namespace| phase.closed[namespace]) {
            closed[namespace] = Some(self.defined(Namespace::VARIANTS[namespace]));
        }
        let closed = closed.each_ref().map(Option::as_deref);
        facts.renumber(|namespace, id| Some(!closed[namespace as usize]?.contains(id.0 as usize)));
        Ok(())
    }

    /// Numbers a batch's mentions, taking each stripe's lock once. A busy stripe is left for later.
    fn number(&self, facts: &mut IdFacts, phase: Phase) -> Result<()> {
        let is_granted = facts.is_granted();
        let IdFacts { mentions, ids, by_stripe, .. } = facts;
        ids.resize(mentions.entries.len(), Id::UNKNOWN);
        by_stripe.resize_with(self.stripes.len(), Vec::new);
        by_stripe.iter_mut().for_each(Vec::clear);
        if is_granted {
            // The hash spreads the mentions evenly, so these lists need not double.
            let share = ids.len() / by_stripe.len();
            by_stripe.iter_mut().for_each(|due| due.reserve_exact(share + share / 8));
        }
        let look_ups = mentions.entries.iter().zip(0..).map(|(entry, mention)| {
            let (stripe, shard) = self.locate(self.shard_of(entry.hash));
            let table = (shard * Namespace::COUNT + entry.namespace as usize) as u32;
            (stripe, LookUp { hash: entry.hash, table, mention })
        });
        match &mut by_stripe[..] {
            [only] => only.extend(look_ups.map(|(_, look_up)| look_up)),
            several => look_ups.for_each(|(stripe, look_up)| several[stripe].push(look_up)),
        }
        for is_patient in [false, true] {
            for (stripe, due) in by_stripe.iter_mut().enumerate().filter(|(_, due)| !due.is_empty()) {
                let guard = if is_patient { Some(self.stripe(stripe)) } else { self.stripes[stripe].try_lock().ok() };
                if let Some(mut shards) = guard {
                    shards.resize_with(1 << self.stripe_bits, Shard::default);
                    let tables = shards.as_flattened_mut();
                    dispatch!(Level::new(), _simd => self.look_up(tables, due, mentions, ids, phase))?;
                    due.clear();
                }
            }
        }
        Ok(())
    }

    /// Numbers the mentions that are `due` in one stripe.
    ///
    /// A look-up is two cache misses in a row. Asking for the memory of later ones early lets the misses overlap.
    #[inline(always)]
    fn look_up(
        &self,
        tables: &mut [Table],
        due: &[LookUp],
        mentions: &Mentions,
        ids: &mut [Id],
        phase: Phase,
    ) -> Result<()> {
        if self.shards() == 1 {
            // The tables of a small document are in the cache.
            for look_up in due {
                self.find_or_add(tables, look_up, mentions, ids, phase)?;
            }
            return Ok(());
        }
        for group in due.chunks(GROUP) {
            let (mut buckets, mut candidates, mut missed) = ([None; GROUP], [None; GROUP], 0u32);
            for (look_up, bucket) in group.iter().zip(&mut buckets) {
                let table = &tables[look_up.table as usize];
                *bucket = table.first_bucket(look_up.hash).map(|bucket| (table, bucket));
            }
            for ((look_up, bucket), candidate) in group.iter().zip(&buckets).zip(&mut candidates) {
                *candidate = bucket.and_then(|(table, bucket)| table.likeliest(bucket, look_up.hash));
            }
            for (index, (&LookUp { hash, mention, .. }, candidate)) in group.iter().zip(&candidates).enumerate() {
                if let Some(candidate) = candidate
                    && let Some(number) = candidate.number_of(mentions.text(Mention(mention)))
                {
                    ids[mention as usize] = self.join(self.shard_of(hash), number);
                } else {
                    missed |= 1 << index;
                }
            }
            while let Some(look_up) = group.get(missed.trailing_zeros() as usize) {
                missed &= missed - 1;
                self.find_or_add(tables, look_up, mentions, ids, phase)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn find_or_add(
        &self,
        tables: &mut [Table],
        &LookUp { hash, table, mention }: &LookUp,
        mentions: &Mentions,
        ids: &mut [Id],
        phase: Phase,
    ) -> Result<()> {
        let (table, entry) = (&mut tables[table as usize], &mentions.entries[mention as usize]);
        let text = mentions.text_of(entry);
        let number = match table.find(hash, text) {
            Some(number) => number,
            None if phase.closed[entry.namespace as usize] && !entry.is_pinned => return Ok(()),
            None => self.add(table, hash, text, self.meter)?,
        };
        ids[mention as usize] = self.join(self.shard_of(hash), number);
        Ok(())
    }

    /// Gives a number to an id that its shard's `table` lacks.
    #[inline(always)]
    pub(super) fn add(&self, table: &mut Table, hash: u64, id: &[u8], meter: &Meter) -> Result<u32> {
        let number =
            table.insert(hash, id, &self.hasher, meter).filter(|&number| (number as usize) < MAX_NUMBERED / MAX_SHARDS);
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
            .and_then(|shard| shard[namespace as usize].get(number))
            .unwrap_or_default()
            .to_vec()
    }

    pub(super) fn take_shard(&self, shard: usize) -> Shard {
        let (stripe, shard) = self.locate(shard);
        let shard = self.stripe(stripe).get_mut(shard).map(std::mem::take).unwrap_or_default();
        self.meter.change(bytes(&shard), 0);
        shard
    }
}

impl IdFacts {
    /// Brings the facts into the form in which the index keeps them, with numbers for the mentions.
    /// `dangles` knows the answer for a closed namespace.
    pub(super) fn renumber(&mut self, dangles: impl Fn(Namespace, Id) -> Option<bool>) {
        let Self { mentions, ids, references, definitions, positions, numbered, dangling, .. } = self;
        let id_of = |mention: Mention| mention.id(ids);
        let (mut any_dangles, mut is_open) = (false, [false; Namespace::COUNT]);
        numbered.awaited.clear();
        numbered.awaited.reserve(ids.len());
        for (entry, &id) in mentions.entries.iter().zip(&*ids).filter(|(entry, _)| entry.is_referenced) {
            match dangles(entry.namespace, id) {
                None => {
                    is_open[entry.namespace as usize] = true;
                    numbered.awaited.push((entry.namespace, id));
                }
                Some(dangles) => any_dangles |= dangles,
            }
        }

        let mut forward = Encoder::new(ids, definitions, positions, &mut numbered.forward);
        for &NotedReference { record, id, member, item, namespace } in
            if numbered.awaited.is_empty() { &[] } else { &references[..] }
        {
            if is_open[namespace as usize] {
                forward.push(record, Noted { member, numbers: [id_of(id).0, item] });
            }
        }
        if any_dangles {
            let is_dangling = |it: &&NotedReference| dangles(it.namespace, id_of(it.id)) == Some(true);
            dangling.reserve(references.len());
            dangling.extend(references.iter().filter(is_dangling));
        }

        // A link whose subject does not exist is never asked about.
        let ends = |ends: [Mention; 2]| Some(ends.map(|end| id_of(end).0)).filter(|ends| ends[0] != Id::UNKNOWN.0);
        for kind in self.expected_kinds.iter() {
            let (expected, mut encoder) =
                (&self.expected[kind], Encoder::new(ids, definitions, positions, &mut numbered.expected[kind]));
            for (expected, numbers) in expected.iter().filter_map(|expected| Some((expected, ends(expected.ends)?))) {
                encoder.push(expected.record, Noted { member: expected.member, numbers });
            }
        }
        for kind in self.stated_kinds.iter() {
            let (links, out) = (&self.links[kind], &mut numbered.links[kind]);
            out.clear();
            out.reserve(size_of_val(&links[..]));
            for ends in links.iter().copied().filter_map(ends) {
                out.extend_from_slice(ends.map(u32::to_ne_bytes).as_flattened());
            }
        }
    }
}
