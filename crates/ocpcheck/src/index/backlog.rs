//! Life without the tables in memory.
//!
//! Each batch's keys go to a spool for their shard, and its other facts to a common one. At the end the shards are
//! loaded one at a time to number their keys. The batches are then replayed, as if they had been numbered on arrival.

use super::ids::{self, SHARDS, Shard};
use super::table::Stored;
use super::{Facts, Ids, Namespace, Origin, keys};
use crate::halt::{Halt, Result};
use crate::spill::{Pack, Spool, Store, Unpacker};
use strum::{EnumCount, VariantArray};

/// The text of every id, in the store, shard after shard.
#[derive(Default)]
pub(super) struct Names(Vec<Stored>);

impl Names {
    pub fn evict(ids: &Ids<'_>, store: &Store) -> Result<Self> {
        let mut names = Self::default();
        (0..SHARDS).try_for_each(|shard| names.push(ids.take_shard(shard), store))?;
        Ok(names)
    }

    fn push(&mut self, shard: Shard, store: &Store) -> Result<()> {
        for table in shard.0 {
            self.0.push(table.store(store)?);
        }
        Ok(())
    }

    /// A name only words a message, so one that cannot be read back changes no verdict.
    pub fn get(&self, namespace: Namespace, number: u32, store: &Store) -> Vec<u8> {
        let (shard, local) = ids::split(number);
        self.0[shard * Namespace::COUNT + namespace as usize].get(local, store).unwrap_or_else(|_| b"?".to_vec())
    }
}

pub(super) struct Backlog {
    names: Names,
    /// For each shard.
    keys: Vec<Spool>,
    batches: Spool,
}

impl Backlog {
    pub fn evict(ids: &Ids<'_>, store: &Store) -> Result<Self> {
        let keys = std::iter::repeat_with(Spool::default).take(SHARDS).collect();
        Ok(Self { names: Names::evict(ids, store)?, keys, batches: Spool::default() })
    }

    pub fn push(&mut self, facts: &Facts, origin: Origin, store: &Store) -> Result<()> {
        for entry in &facts.keys.entries {
            self.keys[ids::shard_of(entry.hash)].append(store, |out| {
                out.push(entry.namespace as u8);
                out.pack_bytes(facts.keys.text_of(entry));
            })?;
        }
        self.batches.append(store, |out| {
            out.pack(origin.list);
            out.pack(origin.first);
            out.pack(facts.keys.entries.len() as u64);
            let route = |entry: &keys::Entry| ids::shard_of(entry.hash) * Namespace::COUNT + entry.namespace as usize;
            const { assert!(SHARDS * Namespace::COUNT <= 256) };
            out.extend(facts.keys.entries.iter().map(|entry| route(entry) as u8));
            facts.pack(out);
        })
    }

    /// Numbers every key, with one shard at a time in `room` bytes.
    pub fn number(self, ids: &Ids<'_>, store: &Store, room: usize) -> Result<Numbered> {
        let mut numbered = Numbered { names: Names::default(), numbers: Vec::new(), batches: self.batches };
        for (stored, keys) in self.names.0.chunks(Namespace::COUNT).zip(self.keys) {
            let mut shard = Shard::default();
            for (table, stored) in shard.0.iter_mut().zip(stored) {
                *table = stored.load(store, &ids.hasher)?;
            }
            let mut numbers = Spool::default();
            keys.read(store, |block| {
                let mut packed = Unpacker(block);
                while !packed.is_empty() {
                    let (namespace, id) = (packed.number() as usize, packed.bytes());
                    let (table, hash) = (&mut shard.0[namespace], keys::hash(&ids.hasher, id));
                    let local = table.find(hash, id).map_or_else(|| ids::add(table, hash, id, ids), Ok)?;
                    numbers.append(store, |out| out.pack(ids::join(ids::shard_of(hash), local)))?;
                }
                if shard.bytes() > room {
                    // As if every key were a new and short id.
                    let room = stored.iter().map(Stored::bytes).sum::<usize>() + 4 * keys.len();
                    return Err(Halt::Memory { position: None, what: "one shard of the ids".into(), room }.into());
                }
                Ok(())
            })?;
            numbered.numbers.push(numbers.close(store)?);
            numbered.names.push(shard, store)?;
        }
        Ok(numbered)
    }
}

pub(super) struct Numbered {
    pub names: Names,
    /// For each shard, the numbers of its keys in order.
    numbers: Vec<Spool>,
    batches: Spool,
}

impl Numbered {
    /// Calls `each` with every batch, digested.
    pub fn replay(
        &self,
        ids: &Ids<'_>,
        store: &Store,
        mut each: impl FnMut(&Facts, Origin) -> Result<()>,
    ) -> Result<()> {
        let mut numbers: Vec<_> = self.numbers.iter().map(|spool| spool.cursor(store)).collect();
        let mut facts = Facts::new(ids);
        self.batches.read(store, |block| {
            let mut packed = Unpacker(block);
            while !packed.is_empty() {
                let origin = Origin { list: packed.small() as u8, first: packed.number() };
                facts.clear();
                for route in packed.bytes().iter().map(|&route| usize::from(route)) {
                    let number = numbers[route / Namespace::COUNT].next(|packed| packed.small())?;
                    facts.numbers.push(number.ok_or_else(|| Halt::Internal("a key has no number".into()))?);
                    facts.keys.push(Namespace::VARIANTS[route % Namespace::COUNT], 0, b"");
                }
                facts.unpack(&mut packed);
                facts.digest(|_, _| None);
                each(&facts, origin)?;
            }
            Ok(())
        })
    }
}
