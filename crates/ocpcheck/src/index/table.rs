//! One shard of one namespace: each id's text stored once, and numbered in the order of arrival.

use super::keys;
use super::prefetch::prefetch;
use crate::halt::Result;
use crate::json::text;
use crate::spill::{Block, Store};
use foldhash::fast::RandomState;
use hashbrown::HashTable;

#[derive(Default)]
pub(super) struct Table {
    by_hash: HashTable<u32>,
    text: Vec<u8>,
    /// Where each id ends in `text`.
    ends: Vec<u32>,
}

/// A table's ids in a store.
pub(super) struct Stored {
    text: Block,
    ends: Block,
}

/// Grows by a quarter, where `Vec` would double.
#[inline]
fn make_room<T>(vector: &mut Vec<T>, additional: usize) {
    if vector.capacity() - vector.len() < additional {
        vector.reserve_exact(additional.max(vector.len() / 4).max(16));
    }
}

impl Table {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn bytes(&self) -> usize {
        self.by_hash.allocation_size() + self.text.capacity() + 4 * self.ends.capacity()
    }

    #[inline]
    pub fn get(&self, local: u32) -> &[u8] {
        let start = local.checked_sub(1).map_or(0, |previous| self.ends[previous as usize]);
        &self.text[start as usize..self.ends[local as usize] as usize]
    }

    #[inline]
    pub fn find(&self, hash: u64, id: &[u8]) -> Option<u32> {
        self.by_hash.find(hash, |&local| text::same(self.get(local), id)).copied()
    }

    /// Loads the control byte at which a look-up starts. Unlike the look-up, it makes no branch wait for the load.
    #[inline]
    pub fn touch(&self, hash: u64) -> bool {
        self.by_hash.get_bucket(hash as usize & (self.by_hash.num_buckets() - 1)).is_some()
    }

    /// The first of three steps toward the id that most likely has this hash, each of which prefetches for the next.
    /// Gives a bucket, or `None` if no id has the hash.
    #[inline]
    pub fn seek_bucket(&self, hash: u64) -> Option<u32> {
        let bucket = self.by_hash.find_bucket_index(hash, |_| true)?;
        prefetch(self.by_hash.get_bucket(bucket)?);
        Some(bucket as u32)
    }

    /// Gives the number in a bucket.
    #[inline]
    pub fn seek_number(&self, bucket: u32) -> Option<u32> {
        let local = *self.by_hash.get_bucket(bucket as usize)?;
        prefetch(&self.ends[local as usize]);
        Some(local)
    }

    #[inline]
    pub fn seek_text(&self, local: u32) {
        if let [first, .., last] = self.get(local) {
            prefetch(first);
            prefetch(last);
        }
    }

    /// Adds an id that is not there yet. Returns `None` if the text would outgrow its 32-bit offsets.
    #[inline]
    pub fn insert(&mut self, hash: u64, id: &[u8], hasher: &RandomState) -> Option<u32> {
        let (local, end) = (self.len() as u32, u32::try_from(self.text.len() + id.len()).ok()?);
        if self.len() >= self.by_hash.capacity() {
            self.rehash(hasher);
        }
        make_room(&mut self.text, id.len());
        make_room(&mut self.ends, 1);
        self.text.extend_from_slice(id);
        self.ends.push(end);
        self.text.spare_capacity_mut().get(64).map(prefetch);
        self.by_hash.insert_unique(hash, local, |_| unreachable!("there is room"));
        Some(local)
    }

    /// Rebuilds the table from the text, which is read in order, after the old table has been freed.
    #[cold]
    fn rehash(&mut self, hasher: &RandomState) {
        self.by_hash = HashTable::new();
        let mut by_hash = HashTable::with_capacity(self.len() + 1);
        for local in 0..self.len() as u32 {
            by_hash.insert_unique(keys::hash(hasher, self.get(local)), local, |_| unreachable!("there is room"));
        }
        self.by_hash = by_hash;
    }

    pub fn store(self, store: &Store) -> Result<Stored> {
        drop(self.by_hash);
        let ends: Vec<u8> = [0].iter().chain(&self.ends).flat_map(|end| end.to_ne_bytes()).collect();
        Ok(Stored { text: store.put(&self.text)?, ends: store.put(&ends)? })
    }
}

impl Stored {
    /// At most what the table takes in memory.
    pub fn bytes(&self) -> usize {
        self.text.len() + 4 * self.ends.len()
    }

    fn ends(&self, range: std::ops::Range<usize>, store: &Store) -> Result<Vec<u32>> {
        let mut bytes = Vec::new();
        store.read(&self.ends, range, &mut bytes)?;
        Ok(bytes.as_chunks().0.iter().map(|&end| u32::from_ne_bytes(end)).collect())
    }

    pub fn load(&self, store: &Store, hasher: &RandomState) -> Result<Table> {
        let mut table = Table { ends: self.ends(4..self.ends.len(), store)?, ..Table::default() };
        store.read(&self.text, 0..self.text.len(), &mut table.text)?;
        table.rehash(hasher);
        Ok(table)
    }

    pub fn get(&self, local: u32, store: &Store) -> Result<Vec<u8>> {
        let (ends, mut id) = (self.ends(4 * local as usize..4 * local as usize + 8, store)?, Vec::new());
        store.read(&self.text, ends[0] as usize..ends[1] as usize, &mut id)?;
        Ok(id)
    }
}
