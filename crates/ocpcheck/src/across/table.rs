//! A hash table of any size in bounded memory.
//!
//! Each document needs its answer before the next is reported, so slates and flows cannot be spooled and joined at the end
//! as ids are. A look-up reads one bucket, and one entry if the key is there.

use crate::halt::{Cancel, Halt, Result};
use crate::limits::{KIB, MIN_BUDGET};
use crate::spill::{ByteLog, Store};
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;

const SLOT: usize = 16;
/// The table doubles when one bucket is full. With this many slots in each, it is about half full by then.
const BUCKET: usize = 64 * SLOT;
const BLOCK: usize = 16 * KIB;

/// Where and when a [`Table`] spills.
pub(super) struct Room {
    folder: Option<PathBuf>,
    /// How many bytes of each log stay in memory.
    allowance: usize,
    /// How many bytes of each log stay in memory if the default folder cannot be written to.
    without_file: usize,
}

impl Room {
    /// A table has two logs, and a third while it doubles. Together they stay within an eighth of the budget, which
    /// leaves even the smallest one enough to check a document.
    pub fn new(max_memory: u64, folder: Option<PathBuf>) -> Self {
        let budget = usize::try_from(max_memory).unwrap_or(usize::MAX);
        let without_file = budget / 20 + budget.saturating_sub(MIN_BUDGET) / 8;
        // The margin is for a log's tail and its list of blocks.
        Self { folder, allowance: (budget / 32).saturating_sub(2 * BLOCK), without_file }
    }
}

/// A log with a store of its own, so that the file of the old buckets goes when the table doubles.
struct Log {
    bytes: ByteLog<BLOCK>,
    store: Store,
}

impl Log {
    fn new(room: &Room) -> Self {
        let store = Store::with_limits(room.folder.clone(), room.allowance, room.without_file, Cancel::default());
        Self { bytes: ByteLog::default(), store }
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
pub(super) struct Table {
    room: Room,
    /// Each key, followed by its value.
    entries: Log,
    /// A power of two of buckets, or none. The low bits of a hash choose the bucket, whose used slots come first.
    buckets: Log,
    /// The hasher is seeded at random, so that no input can aim its keys at one bucket.
    hasher: RandomState,
}

/// Where the entry of a key with this hash is. A free slot is all zeros.
#[derive(Clone, Copy)]
struct Slot {
    hash: u32,
    key_length: u16,
    length: u16,
    offset: u64,
}

impl Slot {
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

pub(super) enum Lookup {
    Found(Vec<u8>),
    Missing(Vacancy),
}

/// The place for a missing key, until the table next changes.
pub(super) struct Vacancy {
    hash: u32,
    /// The offset of a free slot in the key's bucket.
    slot: Option<u64>,
}

impl Table {
    pub fn new(room: Room) -> Self {
        Self { entries: Log::new(&room), buckets: Log::new(&room), room, hasher: RandomState::new() }
    }

    pub fn memory(&self) -> usize {
        self.entries.memory() + self.buckets.memory()
    }

    pub fn find(&self, key: &[u8]) -> Result<Lookup> {
        self.locate(key).map(|(lookup, _)| lookup)
    }

    pub fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        Ok(if let Lookup::Found(value) = self.find(key)? { Some(value) } else { None })
    }

    /// Gives a key a value, which must be as long as any that it had. Returns whether the key is new.
    pub fn set(&mut self, key: &[u8], value: &[u8]) -> Result<bool> {
        match self.locate(key)? {
            (Lookup::Found(_), offset) => self.entries.overwrite(offset, value).map(|()| false),
            (Lookup::Missing(vacancy), _) => self.insert(vacancy, key, value).map(|()| true),
        }
    }

    /// Looks up a key. If it is found, the number is the offset of its value among the entries.
    fn locate(&self, key: &[u8]) -> Result<(Lookup, u64)> {
        let hash = self.hasher.hash_one(key) as u32;
        let Some(last) = self.bucket_count().checked_sub(1) else {
            return Ok((Lookup::Missing(Vacancy { hash, slot: None }), 0));
        };
        let index = u64::from(hash) & last;
        let mut used = 0;
        for slot in Slot::all_in(&self.bucket(index)?) {
            used += SLOT;
            if slot.hash == hash && usize::from(slot.key_length) == key.len() {
                let mut entry = vec![0; slot.length.into()];
                self.entries.read(slot.offset, &mut entry)?;
                if entry.starts_with(key) {
                    entry.drain(..key.len());
                    return Ok((Lookup::Found(entry), slot.offset + key.len() as u64));
                }
            }
        }
        let slot = (used < BUCKET).then(|| index * BUCKET as u64 + used as u64);
        Ok((Lookup::Missing(Vacancy { hash, slot }), 0))
    }

    /// Adds a missing key, which must not be empty. After a failure, the earlier keys can still be found.
    pub fn insert(&mut self, vacancy: Vacancy, key: &[u8], value: &[u8]) -> Result<()> {
        let Some(free) = vacancy.slot else {
            self.double()?;
            return match self.find(key)? {
                Lookup::Missing(vacancy) => self.insert(vacancy, key, value),
                Lookup::Found(_) => Ok(()),
            };
        };
        let entry = [key, value].concat();
        let length =
            u16::try_from(entry.len()).map_err(|_| Halt::Internal("an entry is too long for its table".into()))?;
        let slot = Slot { hash: vacancy.hash, key_length: key.len() as u16, length, offset: self.entries.bytes.len() };
        self.entries.append(&entry)?;
        self.buckets.overwrite(free, &slot.to_bytes())
    }

    /// Splits each bucket by one more bit of the hash. It reads and writes in order, which suits a disk.
    fn double(&mut self) -> Result<()> {
        let (count, mut doubled) = (self.bucket_count(), Log::new(&self.room));
        if count == 0 {
            return self.buckets.append(&[0; BUCKET]);
        }
        for index in 0..2 * count {
            let (old, mut new) = (self.bucket(index % count)?, [0; BUCKET]);
            let slots = Slot::all_in(&old).filter(|slot| u64::from(slot.hash) & count == index & count);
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
        let mut table = Table::new(Room::new(128 << 20, None));
        let keys = || (0..300_000_u32).map(u32::to_le_bytes);
        for key in keys() {
            let Lookup::Missing(vacancy) = table.find(&key).unwrap() else { panic!("{key:?} is new") };
            table.insert(vacancy, &key, &key.repeat(4)).unwrap();
        }
        assert!(keys().all(|key| matches!(table.find(&key), Ok(Lookup::Found(value)) if value == key.repeat(4))));
    }
}
