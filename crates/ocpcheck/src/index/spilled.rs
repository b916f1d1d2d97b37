//! How ids get their numbers once the tables have left memory.
//!
//! Each batch's mentions go to a spool for their shard, and its other facts to a common one. At the end the shards are
//! loaded, a few at a time, to number their mentions. The batches are then replayed as if they had been numbered on
//! arrival. Their references are read back only if some id stays undefined.

use super::ids::{self, Shard};
use super::packing::{unpack_ids, unpack_rest};
use super::table::Stored;
use super::{Id, IdFacts, Ids, Namespace, Origin, mentions};
use crate::budget::Meter;
use crate::halt::{Halt, Result};
use crate::pool::OrderedPool;
use crate::spill::{Pack, Spool, Store, Unpacker};
use fixedbitset::FixedBitSet;
use std::sync::RwLockReadGuard;
use std::thread;

type StoredShard = Vec<Stored>;

fn store_shard(shard: Shard, store: &Store) -> Result<StoredShard> {
    shard.into_iter().map(|table| table.store(store)).collect()
}

/// The text of every id, in the store.
pub(super) struct Names(Vec<StoredShard>);

impl Names {
    /// Moves every table from memory to the store.
    pub fn store(ids: &Ids<'_>, store: &Store) -> Result<Self> {
        (0..ids.shards()).map(|shard| store_shard(ids.take_shard(shard), store)).collect::<Result<_>>().map(Self)
    }

    /// How many ids there are, defined or not.
    pub fn count(&self) -> u64 {
        self.0.iter().flatten().map(|table| u64::from(table.len)).sum()
    }

    /// The text of an id. A name only words a message, so one that cannot be read back changes no verdict.
    pub fn get(&self, ids: &Ids<'_>, namespace: Namespace, id: Id, store: &Store) -> Vec<u8> {
        let (shard, number) = ids.split(id);
        self.0[shard][namespace as usize].get(number, store).unwrap_or_else(|| b"?".to_vec())
    }
}

pub(super) struct SpilledIds {
    names: Names,
    /// The namespace and the text of each mention, by shard.
    mentions: Vec<Spool>,
    batches: Spool,
}

impl SpilledIds {
    pub fn new(ids: &Ids<'_>, store: &Store) -> Result<Self> {
        let mentions = std::iter::repeat_with(Spool::default).take(ids.shards()).collect();
        Ok(Self { names: Names::store(ids, store)?, mentions, batches: Spool::default() })
    }

    pub fn push(&mut self, facts: &IdFacts, origin: Origin, store: &Store) -> Result<()> {
        for (spool, packed) in self.mentions.iter_mut().zip(&facts.packed.mentions) {
            spool.append(store, |out| out.extend_from_slice(packed))?;
        }
        self.batches.append(store, |out| {
            origin.pack(out);
            out.pack_bytes(&facts.packed.rest);
        })
    }

    /// Numbers every mention, with as many shards at a time as there are `threads` and `room` is sure to hold.
    pub fn number(self, ids: &Ids<'_>, store: &Store, room: usize, threads: usize) -> Result<NumberedIds> {
        let shards: Vec<_> = self.names.0.into_iter().zip(self.mentions).collect();
        let largest = shards.iter().map(|(stored, mentions)| most_bytes(stored, mentions)).max().unwrap_or(0);
        let (names, numbers) = thread::scope(|scope| {
            let mut pool = OrderedPool::new(scope, threads.min(room / largest.max(1)).max(1), shards.len());
            for (stored, mentions) in shards {
                pool.submit(move || number_shard(stored, &mentions, ids, store, room));
            }
            std::iter::from_fn(|| pool.next(&mut ())).collect::<Result<_>>()
        })?;
        Ok(NumberedIds { names: Names(names), numbers, batches: self.batches })
    }
}

/// The memory that a shard takes while it is numbered and stored, if every mention is a new id of a usual length.
fn most_bytes(stored: &[Stored], mentions: &Spool) -> usize {
    2 * stored.iter().map(Stored::bytes).sum::<usize>() + 3 * mentions.len()
}

/// Returns the shard with its new ids, and the number of each mention.
fn number_shard(
    stored: StoredShard,
    mentions: &Spool,
    ids: &Ids<'_>,
    store: &Store,
    room: usize,
) -> Result<(StoredShard, Spool)> {
    let (mut shard, mut numbers, most) = (Shard::default(), Spool::default(), most_bytes(&stored, mentions));
    for (table, stored) in shard.iter_mut().zip(stored) {
        *table = stored.load(store, &ids.hasher)?;
    }
    // The shard is measured against `room` instead.
    let unmetered = Meter::default();
    mentions.read(store, |block| {
        let mut packed = Unpacker(block);
        while !packed.is_empty() {
            let (table, id) = (&mut shard[packed.number() as usize], packed.bytes());
            let hash = mentions::hash(&ids.hasher, id);
            let number = table.find(hash, id).map_or_else(|| ids.add(table, hash, id, &unmetered), Ok)?;
            numbers.append(store, |out| out.pack_word(number))?;
        }
        if ids::bytes(&shard) > room {
            return Err(Halt::Memory { position: None, what: "one shard of the ids".into(), room: 2 * most }.into());
        }
        Ok(())
    })?;
    Ok((store_shard(shard, store)?, numbers.close(store)?))
}

/// The facts that a replay is for.
#[derive(Clone, Copy)]
pub(super) enum Replayed<'r> {
    AllButReferences,
    /// The references to the ids that are not among those `defined` in their namespace.
    References {
        defined: &'r [RwLockReadGuard<'r, FixedBitSet>],
    },
}

impl Replayed<'_> {
    /// Unpacks the rest of a batch whose mentions have their numbers.
    fn unpack(self, mut facts: Box<IdFacts>) -> Box<IdFacts> {
        unpack_rest(&mut facts, matches!(self, Self::References { .. }));
        facts.renumber(|namespace, id| match self {
            Self::AllButReferences => None,
            Self::References { defined } => defined[namespace as usize].contains(id.0 as usize).then_some(false),
        });
        facts
    }
}

pub(super) struct NumberedIds {
    pub names: Names,
    /// The numbers of each shard's mentions, in order.
    numbers: Vec<Spool>,
    batches: Spool,
}

impl NumberedIds {
    pub fn into_names(self) -> Names {
        self.names
    }

    /// Calls `each` with every batch in order, numbered. Other `threads` unpack the next batches meanwhile.
    pub fn replay(
        &self,
        ids: &Ids<'_>,
        store: &Store,
        threads: usize,
        replayed: Replayed<'_>,
        each: &mut dyn FnMut(&IdFacts, Origin) -> Result<()>,
    ) -> Result<()> {
        let mut numbers: Vec<_> = self.numbers.iter().map(|spool| spool.cursor(store)).collect();
        thread::scope(|scope| {
            // The caller's share of the work keeps no more threads busy.
            let (mut pool, mut spare) = (OrderedPool::new(scope, threads.min(3), 2), None);
            self.batches.each(store, |packed| {
                let (origin, mut facts): (_, Box<IdFacts>) = (Origin::unpack(packed), spare.take().unwrap_or_default());
                ids.reset(&mut facts);
                unpack_ids(&mut facts, Unpacker(packed.bytes()), &mut numbers, |shard, number| {
                    ids.join(shard, number)
                })?;
                pool.submit(move || (replayed.unpack(facts), origin));
                let done = pool.is_full().then(|| pool.next(&mut ())).flatten();
                done.map_or(Ok(()), |(facts, origin)| each(spare.insert(facts), origin))
            })?;
            std::iter::from_fn(|| pool.next(&mut ())).try_for_each(|(facts, origin)| each(&facts, origin))
        })
    }
}
