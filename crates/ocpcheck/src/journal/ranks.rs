//! Finds the index of a record in its assembled list, within any budget.

use super::series::Series;
use crate::halt::Result;
use crate::spill::{Block, Store};

/// The number of offsets in a block. The first offset of each block stays in memory.
const PER_BLOCK: usize = 512;

/// The offset of each record's first version. They ascend, so the rank of an offset is the index of its record.
pub(super) struct Ranks<'r> {
    store: &'r Store,
    /// The blocks of offsets, each with its first offset.
    blocks: Vec<(u64, Block)>,
    buffer: Vec<u8>,
}

impl<'r> Ranks<'r> {
    /// Stores the offsets of a list's records. A table of ids may take `room` bytes meanwhile.
    pub fn new(list: &Series, store: &'r Store, room: usize) -> Result<Self> {
        let (mut ranks, mut offsets) = (Self { store, blocks: Vec::new(), buffer: Vec::new() }, Vec::new());
        list.each_first(store, room, |offset| {
            offsets.push(offset.to_be_bytes());
            if offsets.len() == PER_BLOCK { ranks.put(&mut offsets) } else { Ok(()) }
        })?;
        ranks.put(&mut offsets)?;
        Ok(ranks)
    }

    fn put(&mut self, offsets: &mut Vec<[u8; 8]>) -> Result<()> {
        if let Some(&first) = offsets.first() {
            self.blocks.push((u64::from_be_bytes(first), self.store.put(offsets.as_flattened())?));
        }
        offsets.clear();
        Ok(())
    }

    /// The index of the record whose first version stands at `offset`.
    pub fn index(&mut self, offset: u64) -> Result<u64> {
        let number = self.blocks.partition_point(|&(first, _)| first <= offset) - 1;
        let block = &self.blocks[number].1;
        self.store.read(block, 0..block.len(), &mut self.buffer)?;
        let within = self.buffer.as_chunks().0.partition_point(|&other| u64::from_be_bytes(other) < offset);
        Ok((number * PER_BLOCK + within) as u64)
    }
}
