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

    /// Appends the whole entries that `write` adds to a buffer.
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

    pub fn cursor<'s>(&'s self, store: &'s Store) -> Cursor<'s> {
        Cursor { store, blocks: self.blocks.iter(), tail: &self.tail, buffer: Vec::new(), at: 0 }
    }
}

/// Reads a spool entry by entry.
pub(crate) struct Cursor<'s> {
    store: &'s Store,
    blocks: std::slice::Iter<'s, Block>,
    tail: &'s [u8],
    buffer: Vec<u8>,
    at: usize,
}

impl Cursor<'_> {
    /// The next entry, if there is one. `unpack` must consume exactly one.
    #[inline]
    pub fn next<T>(&mut self, unpack: impl FnOnce(&mut Unpacker<'_>) -> T) -> Result<Option<T>> {
        if self.at == self.buffer.len() {
            self.at = 0;
            match self.blocks.next() {
                Some(block) => self.store.read(block, 0..block.len(), &mut self.buffer)?,
                None => self.buffer = std::mem::take(&mut self.tail).to_vec(),
            }
        }
        let mut unpacker = Unpacker(&self.buffer[self.at..]);
        let entry = (!unpacker.is_empty()).then(|| unpack(&mut unpacker));
        self.at = self.buffer.len() - unpacker.0.len();
        Ok(entry)
    }
}

/// A spool whose entries are taken out once, oldest first. Unlike a [`Cursor`], it takes more while it is read.
#[derive(Default)]
pub(crate) struct Queue {
    spool: Spool,
    /// How many of the spool's blocks have been taken out.
    taken: usize,
    /// `front[at..]` holds the oldest entries.
    front: Vec<u8>,
    at: usize,
}

impl Queue {
    pub fn is_empty(&self) -> bool {
        self.at == self.front.len() && self.taken == self.spool.blocks.len() && self.spool.tail.is_empty()
    }

    /// Appends an entry. It is kept, in memory, even if this fails.
    pub fn push(&mut self, store: &Store, write: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        self.spool.append(store, write)
    }

    /// Takes out the oldest entry. There must be one, and `unpack` must consume exactly that.
    pub fn pop<T>(&mut self, store: &Store, unpack: impl FnOnce(&mut Unpacker<'_>) -> T) -> Result<T> {
        if self.at == self.front.len() {
            self.at = 0;
            match self.spool.blocks.get(self.taken) {
                Some(block) => store.read(block, 0..block.len(), &mut self.front).map(|()| self.taken += 1)?,
                None => self.front = std::mem::take(&mut self.spool.tail),
            }
        }
        let mut unpacker = Unpacker(&self.front[self.at..]);
        let entry = unpack(&mut unpacker);
        self.at = self.front.len() - unpacker.0.len();
        Ok(entry)
    }
}
