//! Entries that are appended, and read again in order.

use super::{Block, Store, Unpacker};
use crate::halt::Result;
use crate::limits::KIB;

/// The size of a spool's blocks. It is small, because a spool per shard is open at once.
const BLOCK: usize = 16 * KIB;
/// The tail starts with room for all that a small document appends, since growing it takes longer than filling it.
const FIRST_TAIL: usize = 256;

/// A sequence of entries, written once and read any number of times.
///
/// Unlike a [`ByteLog`](super::ByteLog), it ends a block only between entries, so each is unpacked where it stands.
#[derive(Default)]
pub(crate) struct Spool {
    blocks: Vec<Block>,
    tail: Vec<u8>,
}

impl Spool {
    pub fn len(&self) -> usize {
        self.blocks.iter().map(Block::len).sum::<usize>() + self.tail.len()
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty() && self.tail.is_empty()
    }

    /// Appends the whole entries that `write` adds to a buffer. They are kept, in memory, even if this fails.
    #[inline]
    pub fn append(&mut self, store: &Store, write: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        if self.tail.capacity() == 0 {
            self.tail = Vec::with_capacity(FIRST_TAIL);
        }
        write(&mut self.tail);
        if self.tail.len() < BLOCK.min(store.short_block) { Ok(()) } else { self.flush(store) }
    }

    fn flush(&mut self, store: &Store) -> Result<()> {
        if !self.tail.is_empty() {
            self.blocks.push(store.put(&self.tail)?);
        }
        self.tail.clear();
        self.tail.shrink_to(4 * BLOCK);
        Ok(())
    }

    /// Gives up the write buffer.
    pub fn close(mut self, store: &Store) -> Result<Self> {
        self.flush(store)?;
        Ok(Self { blocks: self.blocks, tail: Vec::new() })
    }

    /// Calls `each` with runs of whole entries, in order.
    pub fn read(&self, store: &Store, mut each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let mut buffer = Vec::new();
        for block in &self.blocks {
            store.read(block, 0..block.len(), &mut buffer)?;
            each(&buffer)?;
        }
        each(&self.tail)
    }

    /// Calls `each` for every entry, in order. It must consume exactly one.
    #[inline]
    pub fn each(&self, store: &Store, mut each: impl FnMut(&mut Unpacker<'_>) -> Result<()>) -> Result<()> {
        self.read(store, |block| {
            let mut packed = Unpacker(block);
            while !packed.is_empty() {
                each(&mut packed)?;
            }
            Ok(())
        })
    }

    /// The entry at a bookmark, which moves past it. `unpack` must consume exactly one.
    #[inline]
    pub fn next<T>(
        &self,
        bookmark: &mut SpoolBookmark,
        store: &Store,
        unpack: impl FnOnce(&mut Unpacker<'_>) -> T,
    ) -> Result<Option<T>> {
        let SpoolBookmark { block, bytes, at } = bookmark;
        if *at == bytes.len() {
            if self.blocks.get(*block).is_some_and(|block| block.len() == *at) {
                (*block, *at) = (*block + 1, 0);
            }
            match self.blocks.get(*block) {
                Some(block) => store.read(block, 0..block.len(), bytes)?,
                None => bytes.clone_from(&self.tail),
            }
        }
        let mut packed = Unpacker(&bytes[*at..]);
        let entry = (!packed.is_empty()).then(|| unpack(&mut packed));
        *at = bytes.len() - packed.0.len();
        Ok(entry)
    }

    pub fn cursor<'s>(&'s self, store: &'s Store) -> SpoolReader<'s> {
        SpoolReader(self, store, SpoolBookmark::default())
    }
}

/// How far a spool has been read. It stays true while entries are appended, since the tail becomes the next block.
#[derive(Default)]
pub(crate) struct SpoolBookmark {
    /// The index of a block, or of the tail; its bytes; and the offset of the next entry in them.
    block: usize,
    bytes: Vec<u8>,
    at: usize,
}

/// Reads a spool entry by entry.
pub(crate) struct SpoolReader<'s>(&'s Spool, &'s Store, SpoolBookmark);

impl SpoolReader<'_> {
    /// The next entry, if there is one. `unpack` must consume exactly one.
    #[inline]
    pub fn next<T>(&mut self, unpack: impl FnOnce(&mut Unpacker<'_>) -> T) -> Result<Option<T>> {
        self.0.next(&mut self.2, self.1, unpack)
    }
}
