use foldhash::fast::RandomState;
use hashbrown::HashTable;
use std::hash::BuildHasher;

/// Numbers distinct ids in the order of their arrival, and keeps a value for each.
pub(super) struct Numbering<T> {
    numbers: HashTable<u32>,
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
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// The bytes that the table holds. Growing takes up to three times as much for a moment.
    pub fn bytes(&self) -> usize {
        self.numbers.allocation_size() + size_of_val(&self.values[..]) + self.ids.len()
    }

    /// Whether the table should take no more ids, if it may hold `room` bytes at any moment.
    pub fn is_past(&self, room: usize) -> bool {
        self.bytes() > room / 3 || self.len() >= u32::MAX as usize
    }

    /// The value of an id, which is `first` if the id is new.
    #[inline]
    pub fn entry(&mut self, id: &[u8], first: T) -> &mut T {
        let Self { numbers, values, ids, hasher } = self;
        let text = |&number: &u32| text(values, ids, number);
        let entry = numbers.entry(hasher.hash_one(id), |it| text(it) == id, |it| hasher.hash_one(text(it)));
        let number = *entry.or_insert(values.len() as u32).get() as usize;
        if number == values.len() {
            ids.extend_from_slice(id);
            values.push((ids.len(), first));
        }
        &mut values[number].1
    }

    pub fn contains(&self, id: &[u8]) -> bool {
        self.numbers.find(self.hasher.hash_one(id), |&number| text(&self.values, &self.ids, number) == id).is_some()
    }

    pub fn into_values(self) -> impl Iterator<Item = T> {
        self.values.into_iter().map(|(_, value)| value)
    }
}

/// The id with this number.
#[inline]
fn text<'i, T>(values: &[(usize, T)], ids: &'i [u8], number: u32) -> &'i [u8] {
    let start = (number as usize).checked_sub(1).map_or(0, |before| values[before].0);
    &ids[start..values[number as usize].0]
}
