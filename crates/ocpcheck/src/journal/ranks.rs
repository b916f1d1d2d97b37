//! Finds the index of a record in its assembled list, within any budget.

use super::series::{Latest, Series};
use crate::halt::Result;
use crate::spill::{ByteLog, Store};

/// The number of offsets that are read together. The first of each such page stays in memory.
const PAGE: usize = 512;
const WIDTH: usize = size_of::<u64>();

/// The offset of each record's first version. They ascend, so the rank of an offset is the index of its record.
#[derive(Default)]
pub(super) struct Ranks {
    offsets: ByteLog<{ PAGE * WIDTH }>,
    /// The first offset of each page.
    pages: Vec<u64>,
}

impl Ranks {
    /// Stores the offsets of a list's records. A table of ids may take `room` bytes meanwhile.
    pub fn new(list: &Series, store: &Store, room: usize) -> Result<Self> {
        let mut ranks = Self::default();
        list.each_latest(store, room, &mut |Latest { first: offset, .. }| {
            ranks.pages.extend(ranks.offsets.len().is_multiple_of((PAGE * WIDTH) as u64).then_some(offset));
            ranks.offsets.append(&offset.to_ne_bytes(), store)
        })?;
        Ok(ranks)
    }

    /// The index of the record whose first version stands at `offset`.
    pub fn index(&self, offset: u64, store: &Store) -> Result<u64> {
        let first = (self.pages.partition_point(|&first| first <= offset) - 1) as u64 * PAGE as u64;
        let mut page = [[0; WIDTH]; PAGE];
        let page = &mut page[..(self.offsets.len() / WIDTH as u64 - first).min(PAGE as u64) as usize];
        self.offsets.read_at(first * WIDTH as u64, page.as_flattened_mut(), store)?;
        Ok(first + page.partition_point(|&other| u64::from_ne_bytes(other) < offset) as u64)
    }
}
