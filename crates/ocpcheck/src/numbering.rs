//! A table of distinct texts that keeps their order, and allocates nothing for each.

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use std::hash::BuildHasher;

/// Numbers distinct ids in the order of their arrival, and keeps a value for each.
#[derive(Debug)]
pub struct Numbering<T> {
    /// Each number with half the hash of its id, so that growing reads no id.
    numbers: HashTable<(u32, u32)>,
    /// The values in the order of their ids, each with the end of its id in `ids`.
    values: Vec<(usize, T)>,
    ids: Vec<u8>,
    hasher: RandomState,
}

impl<T> Default for Numbering<T> {
    fn default() -> Self {
        Self { numbers: HashTable::new(), values: Vec::new(), ids: Vec::new(), hasher: RandomState::default() }
    }
}

impl<T> Numbering<T> {
    /// How many ids have a number.
    pub fn count(&self) -> usize {
        self.values.len()
    }

    /// The bytes that the table holds. Growing takes up to three times as much for a moment.
    pub fn bytes(&self) -> usize {
        self.numbers.allocation_size() + size_of_val(&self.values[..]) + self.ids.len()
    }

    /// Whether the table should take no more ids, if it may hold `room` bytes at any moment.
    pub fn is_past(&self, room: usize) -> bool {
        self.bytes() > room / 3 || self.count() >= u32::MAX as usize
    }

    /// The number of an id. A new id gets the value `first`.
    #[inline]
    pub fn number(&mut self, id: &[u8], first: T) -> usize {
        let Self { numbers, values, ids, hasher } = self;
        let half = hasher.hash_one(id) as u32;
        let is_id = |&(number, other): &(u32, u32)| other == half && text(values, ids, number as usize) == id;
        let entry = numbers.entry(whole(half), is_id, |&(_, half)| whole(half));
        let number = entry.or_insert((values.len() as u32, half)).get().0 as usize;
        if number == values.len() {
            ids.extend_from_slice(id);
            values.push((ids.len(), first));
        }
        number
    }

    /// The value of an id, which is `first` if the id is new.
    #[inline]
    pub fn entry(&mut self, id: &[u8], first: T) -> &mut T {
        let number = self.number(id, first);
        self.value_mut(number)
    }

    /// The number of an id, if it has one.
    pub fn find(&self, id: &[u8]) -> Option<usize> {
        let half = self.hasher.hash_one(id) as u32;
        let is_id = |&(number, other): &(u32, u32)| other == half && self.id(number as usize) == id;
        self.numbers.find(whole(half), is_id).map(|&(number, _)| number as usize)
    }

    /// The id with this number.
    pub fn id(&self, number: usize) -> &[u8] {
        text(&self.values, &self.ids, number)
    }

    /// The value of the id with this number.
    pub fn value(&self, number: usize) -> &T {
        &self.values[number].1
    }

    /// Like [`value`](Self::value), to change it.
    #[inline]
    pub fn value_mut(&mut self, number: usize) -> &mut T {
        &mut self.values[number].1
    }

    /// Forgets all ids, and keeps the memory.
    #[inline]
    pub fn clear(&mut self) {
        self.numbers.clear();
        self.values.clear();
        self.ids.clear();
    }

    /// The values in the order of their ids.
    pub fn values(&self) -> impl Iterator<Item = &T> + Clone {
        self.values.iter().map(|(_, value)| value)
    }

    /// Like [`values`](Self::values), to keep them.
    pub fn into_values(self) -> impl Iterator<Item = T> {
        self.values.into_iter().map(|(_, value)| value)
    }
}

/// A hash for the table, which takes its buckets from the low bits and its tags from the high ones.
#[inline]
fn whole(half: u32) -> u64 {
    u64::from(half) << 32 | u64::from(half)
}

#[inline]
fn text<'i, T>(values: &[(usize, T)], ids: &'i [u8], number: usize) -> &'i [u8] {
    &ids[number.checked_sub(1).map_or(0, |before| values[before].0)..values[number].0]
}
