//! How ids get their numbers once the tables have left memory.
//!
//! Each batch's mentions go to a spool for their shard, and its other facts to a common one. At the end the shards are
//! loaded, a few at a time, to number their mentions. The batches are then replayed as if they had been numbered on
//! arrival. Their references are read back only if some id stays undefined.

use super::ids::{self, Shard};
use super::packing::{Replayed, unpack};
use super::table::Stored;
use super::{Id, IdFacts, Ids, Namespace, Origin, mentions};
use crate::budget::Meter;
use crate::halt::{Halt, Result};
use crate::spill::{Pack, Spool, Store, Unpacker};
use std::sync::{Mutex, mpsc};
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
            out.extend_from_slice(&facts.packed.rest);
        })
    }

    /// Numbers every mention, with as many shards at a time as there are `threads` and `room` is sure to hold.
    pub fn number(self, ids: &Ids<'_>, store: &Store, room: usize, threads: usize) -> Result<NumberedIds> {
        let shards: Vec<_> = self.names.0.into_iter().zip(self.mentions).collect();
        let largest = shards.iter().map(|(stored, mentions)| most_bytes(stored, mentions)).max().unwrap_or(0);
        let due = Mutex::new(shards.into_iter().enumerate());
        let work = || {
            let shards = std::iter::from_fn(|| due.lock().ok()?.next());
            let number = |(shard, (stored, mentions))| Ok((shard, number_shard(stored, &mentions, ids, store, room)?));
            shards.map(number).collect::<Result<Vec<_>>>()
        };
        let mut done = thread::scope(|scope| {
            let start = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
            let helpers: Vec<_> = (1..threads.min(room / largest.max(1))).filter_map(start).collect();
            let mut done = work();
            for helper in helpers {
                let theirs = helper.join().unwrap_or_else(|_| Err(Halt::panicked()));
                done = done.and_then(|ours| Ok(ours.into_iter().chain(theirs?).collect()));
            }
            done
        })?;
        done.sort_unstable_by_key(|&(shard, _)| shard);
        let (names, numbers) = done.into_iter().map(|(_, numbered)| numbered).unzip();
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

    /// Calls `each` with every batch, numbered. Given two `threads`, another one unpacks the batches meanwhile.
    pub fn replay(
        &self,
        ids: &Ids<'_>,
        store: &Store,
        threads: usize,
        replayed: Replayed,
        each: &mut dyn FnMut(&mut IdFacts, Origin) -> Result<()>,
    ) -> Result<()> {
        const IN_FLIGHT: usize = 4;
        thread::scope(|scope| {
            let ((send_full, full), (send_spare, spare)) = (mpsc::sync_channel(IN_FLIGHT), mpsc::channel());
            let unpack = move || {
                self.each_batch(ids, store, replayed, |facts, origin| {
                    let facts = std::mem::replace(facts, spare.try_recv().unwrap_or_default());
                    send_full.send((facts, origin)).map_err(|_| Halt::Abandoned.into())
                })
            };
            let Some(helper) = (threads > 1).then(|| thread::Builder::new().spawn_scoped(scope, unpack).ok()).flatten()
            else {
                return self.each_batch(ids, store, replayed, |facts, origin| each(facts, origin));
            };
            for (mut facts, origin) in full {
                each(&mut facts, origin)?;
                drop(send_spare.send(facts));
            }
            helper.join().unwrap_or_else(|_| Err(Halt::panicked()))
        })
    }

    fn each_batch(
        &self,
        ids: &Ids<'_>,
        store: &Store,
        replayed: Replayed,
        mut each: impl FnMut(&mut Box<IdFacts>, Origin) -> Result<()>,
    ) -> Result<()> {
        let mut numbers: Vec<_> = self.numbers.iter().map(|spool| spool.cursor(store)).collect();
        let mut facts = Box::default();
        self.batches.read(store, |block| {
            let mut packed = Unpacker(block);
            while !packed.is_empty() {
                let origin = Origin::unpack(&mut packed);
                ids.reset(&mut facts);
                unpack(&mut facts, &mut packed, &mut numbers, |shard, number| ids.join(shard, number), replayed)?;
                each(&mut facts, origin)?;
            }
            Ok(())
        })
    }
}
