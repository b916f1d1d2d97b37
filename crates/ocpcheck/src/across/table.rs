//! A hash table of any size in bounded memory.
//!
//! Each document needs its answer before the next is reported, so slates and flows cannot be spooled and joined at the end
//! as ids are. A look-up reads one bucket, and one entry if the key is there.

use crate::halt::{Halt, Result};
use crate::limits::{KIB, MIN_BUDGET};
use crate::spill::{ByteLog, Store};
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;

const SLOT: usize = 16;
/// The table doubles when one bucket is full. With this many slots in each, it is about half full by then.
const BUCKET: usize = 64 * SLOT;
const BLOCK: usize = 16 * KIB;

/// A log with a store of its own, so that the file of the old buckets goes when the table doubles.
struct OwnLog {
    bytes: ByteLog<BLOCK>,
    store: Store,
}

impl OwnLog {
    /// An empty log that spills where and when this one does.
    fn emptied(&self) -> Self {
        Self { bytes: ByteLog::default(), store: self.store.emptied() }
    }

    fn memory(&self) -> usize {
        self.store.meter.used() + self.bytes.unmetered()
    }

    /// A log that outgrows its allowance moves to disk whole, which leaves its memory to the documents.
    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.bytes.append(bytes, &self.store)?;
        self.bytes.evict(&self.store)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.bytes.read_at(offset, out, &self.store)
    }

    fn overwrite(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.bytes.overwrite(offset, bytes, &self.store)
    }
}

/// A map whose keys and values are bytes, less than 64 KiB together.
pub(super) struct SpillingTable {
    /// Each key, followed by its value.
    entries: OwnLog,
    /// A power of two of buckets, or none. The low bits of a hash choose the bucket, whose used slots come first.
    buckets: OwnLog,
    /// The hasher is seeded at random, so that no input can aim its keys at one bucket.
    hasher: RandomState,
}

/// Where the entry of a key with this hash is. A free slot is all zeros.
#[derive(Clone, Copy)]
struct TableSlot {
    hash: u32,
    key_length: u16,
    length: u16,
    offset: u64,
}

impl TableSlot {
    fn to_bytes(self) -> [u8; SLOT] {
        let Self { hash, key_length, length, offset } = self;
        let low = u64::from(hash) | u64::from(key_length) << 32 | u64::from(length) << 48;
        (u128::from(low) | u128::from(offset) << 64).to_le_bytes()
    }

    fn all_in(bucket: &[u8; BUCKET]) -> impl Iterator<Item = Self> {
        let used = bucket.as_chunks().0.iter().map(|&bytes| u128::from_le_bytes(bytes)).take_while(|&bits| bits != 0);
        used.map(|bits| Self {
            hash: bits as u32,
            key_length: (bits >> 32) as u16,
            length: (bits >> 48) as u16,
            offset: (bits >> 64) as u64,
        })
    }
}

enum Lookup {
    /// The key's value, and its offset among the entries.
    Found(Vec<u8>, u64),
    /// The offset of a free slot in the key's bucket, unless that is full.
    Missing(Option<u64>),
}

impl SpillingTable {
    /// A table has two logs, and a third while it doubles. Together they stay within an eighth of `max_memory`, which
    /// leaves even the smallest budget enough to check a document. The rest goes to the `folder`.
    pub fn new(max_memory: u64, folder: Option<PathBuf>) -> Self {
        let budget = usize::try_from(max_memory).unwrap_or(usize::MAX);
        // The margin is for a log's tail and its list of blocks.
        let allowance = (budget / 32).saturating_sub(2 * BLOCK);
        let without_file = budget / 20 + budget.saturating_sub(MIN_BUDGET) / 8;
        let entries = OwnLog { bytes: ByteLog::default(), store: Store::new(folder, allowance, without_file) };
        Self { buckets: entries.emptied(), entries, hasher: RandomState::new() }
    }

    pub fn memory(&self) -> usize {
        self.entries.memory() + self.buckets.memory()
    }

    pub fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        Ok(if let Lookup::Found(value, _) = self.find(self.hash(key), key)? { Some(value) } else { None })
    }

    /// The value of a key. If the key is new, it gets the value that `write` appends to a buffer.
    pub fn get_or_insert(&mut self, key: &[u8], write: impl FnOnce(&mut Vec<u8>)) -> Result<Option<Vec<u8>>> {
        Ok(self.find_or_insert(key, write)?.map(|(value, _)| value))
    }

    /// Gives a key a value, which must be as long as any that it had. Returns whether the key is new.
    pub fn set(&mut self, key: &[u8], value: &[u8]) -> Result<bool> {
        let found = self.find_or_insert(key, |out| out.extend_from_slice(value))?;
        found.map_or(Ok(true), |(_, offset)| self.entries.overwrite(offset, value).map(|()| false))
    }

    fn hash(&self, key: &[u8]) -> u32 {
        self.hasher.hash_one(key) as u32
    }

    fn find(&self, hash: u32, key: &[u8]) -> Result<Lookup> {
        let Some(last) = self.bucket_count().checked_sub(1) else { return Ok(Lookup::Missing(None)) };
        let (index, mut used) = (u64::from(hash) & last, 0);
        for slot in TableSlot::all_in(&self.bucket(index)?) {
            used += SLOT;
            if slot.hash == hash && usize::from(slot.key_length) == key.len() {
                let mut entry = vec![0; slot.length.into()];
                self.entries.read(slot.offset, &mut entry)?;
                if entry.starts_with(key) {
                    entry.drain(..key.len());
                    return Ok(Lookup::Found(entry, slot.offset + key.len() as u64));
                }
            }
        }
        Ok(Lookup::Missing((used < BUCKET).then(|| index * BUCKET as u64 + used as u64)))
    }

    /// Finds a key's value and its offset, or else adds the key, which must not be empty. After a failure, the earlier
    /// keys can still be found.
    fn find_or_insert(&mut self, key: &[u8], write: impl FnOnce(&mut Vec<u8>)) -> Result<Option<(Vec<u8>, u64)>> {
        let hash = self.hash(key);
        let free = loop {
            match self.find(hash, key)? {
                Lookup::Found(value, offset) => return Ok(Some((value, offset))),
                Lookup::Missing(Some(free)) => break free,
                Lookup::Missing(None) => self.double()?,
            }
        };
        let mut entry = Vec::with_capacity(key.len() + 128);
        entry.extend_from_slice(key);
        write(&mut entry);
        let length =
            u16::try_from(entry.len()).map_err(|_| Halt::Internal("an entry is too long for its table".into()))?;
        let slot = TableSlot { hash, key_length: key.len() as u16, length, offset: self.entries.bytes.len() };
        self.entries.append(&entry)?;
        self.buckets.overwrite(free, &slot.to_bytes()).map(|()| None)
    }

    /// Splits each bucket by one more bit of the hash. It reads and writes in order, which suits a disk.
    fn double(&mut self) -> Result<()> {
        let (count, mut doubled) = (self.bucket_count(), self.buckets.emptied());
        if count == 0 {
            return self.buckets.append(&[0; BUCKET]);
        }
        for index in 0..2 * count {
            let (old, mut new) = (self.bucket(index % count)?, [0; BUCKET]);
            let slots = TableSlot::all_in(&old).filter(|slot| u64::from(slot.hash) & count == index & count);
            new.as_chunks_mut().0.iter_mut().zip(slots).for_each(|(bytes, slot)| *bytes = slot.to_bytes());
            doubled.append(&new)?;
        }
        self.buckets = doubled;
        Ok(())
    }

    fn bucket_count(&self) -> u64 {
        self.buckets.bytes.len() / BUCKET as u64
    }

    fn bucket(&self, index: u64) -> Result<[u8; BUCKET]> {
        let mut bucket = [0; BUCKET];
        self.buckets.read(index * BUCKET as u64, &mut bucket).map(|()| bucket)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Among this many keys, about ten pairs share their 32 bits of hash.
    #[test]
    fn keys_with_one_hash_are_told_apart() {
        let mut table = SpillingTable::new(128 << 20, None);
        let keys = || (0..300_000_u32).map(u32::to_le_bytes);
        assert!(keys().all(|key| table.set(&key, &key.repeat(4)).unwrap()), "each key is new");
        assert!(keys().all(|key| table.get(&key).unwrap() == Some(key.repeat(4))));
    }
}
