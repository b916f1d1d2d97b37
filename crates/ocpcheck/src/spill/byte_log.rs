//! Bytes that are appended, and read again at any offset.

use super::{Block, Store};
use crate::halt::Result;
use std::ops::Range;

/// Bytes in blocks of exactly `BLOCK`, so that an offset tells its block. Every call must be given the same [`Store`].
#[derive(Default)]
pub(crate) struct ByteLog<const BLOCK: usize> {
    blocks: Vec<Block>,
    /// The bytes after the last block. There are never more than `BLOCK`.
    tail: Vec<u8>,
}

impl<const BLOCK: usize> ByteLog<BLOCK> {
    pub fn len(&self) -> u64 {
        self.blocks.len() as u64 * BLOCK as u64 + self.tail.len() as u64
    }

    /// The memory that the log takes beside what its store has metered.
    pub fn unmetered(&self) -> usize {
        self.tail.capacity()
    }

    /// If this fails, some of the bytes may have been added. All earlier ones can still be read.
    #[inline]
    pub fn append(&mut self, mut bytes: &[u8], store: &Store) -> Result<()> {
        while let Some((filling, rest)) = bytes.split_at_checked(BLOCK - self.tail.len()) {
            self.extend_tail(filling);
            self.blocks.push(store.put(&self.tail)?);
            self.tail.clear();
            bytes = rest;
        }
        self.extend_tail(bytes);
        Ok(())
    }

    /// The tail grows by doubling, but never past a block.
    #[inline]
    fn extend_tail(&mut self, bytes: &[u8]) {
        let length = self.tail.len() + bytes.len();
        if length > self.tail.capacity() {
            self.tail.reserve_exact((2 * length).min(BLOCK) - self.tail.len());
        }
        self.tail.extend_from_slice(bytes);
    }

    /// Fills `out` with bytes that have been appended.
    pub fn read_at(&self, offset: u64, out: &mut [u8], store: &Store) -> Result<()> {
        for (index, start, part) in Self::parts(offset, out.len()) {
            let out = &mut out[part];
            match self.blocks.get(index) {
                Some(block) => store.read_into(block, start, out)?,
                None => out.copy_from_slice(&self.tail[start..][..out.len()]),
            }
        }
        Ok(())
    }

    /// Replaces bytes that have been appended.
    pub fn overwrite(&mut self, offset: u64, bytes: &[u8], store: &Store) -> Result<()> {
        for (index, start, part) in Self::parts(offset, bytes.len()) {
            let bytes = &bytes[part];
            match self.blocks.get_mut(index) {
                Some(block) => store.overwrite(block, start, bytes)?,
                None => self.tail[start..][..bytes.len()].copy_from_slice(bytes),
            }
        }
        Ok(())
    }

    /// Frees the memory of the first blocks, once later ones have gone to the store's file.
    pub fn evict(&mut self, store: &Store) -> Result<()> {
        if let [Block::Memory(_), .., Block::Disk { .. }] = self.blocks[..] {
            self.blocks.iter_mut().try_for_each(|block| store.evict(block))?;
        }
        Ok(())
    }

    /// Cuts `length` bytes at `offset` where blocks end. Each part has its block's index, its start in that block, and
    /// its range among the `length` bytes.
    fn parts(offset: u64, length: usize) -> impl Iterator<Item = (usize, usize, Range<usize>)> {
        let mut done = 0;
        std::iter::from_fn(move || {
            let at = offset + done as u64;
            let (index, start) = ((at / BLOCK as u64) as usize, (at % BLOCK as u64) as usize);
            let part = done..length.min(done + BLOCK - start);
            done = part.end;
            (!part.is_empty()).then_some((index, start, part))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cancel::Cancel;

    #[test]
    fn a_log_holds_what_a_vector_would() {
        let mut random = fastrand::Rng::with_seed(1);
        for (allowance, evicts) in [(0, false), (100, false), (100, true), (usize::MAX, true)] {
            let store = Store::with_limits(None, allowance, 0, Cancel::default());
            let (mut log, mut model) = (ByteLog::<16>::default(), Vec::new());
            for _ in 0..300 {
                let bytes: Vec<u8> = (0..random.usize(..40)).map(|_| random.u8(..)).collect();
                log.append(&bytes, &store).unwrap();
                model.extend(&bytes);
                let at = random.usize(..=model.len() - bytes.len());
                log.overwrite(at as u64, &bytes, &store).unwrap();
                model[at..][..bytes.len()].copy_from_slice(&bytes);
                if evicts {
                    log.evict(&store).unwrap();
                }
                let at = random.usize(..=model.len());
                let mut rest = vec![0; log.len() as usize - at];
                log.read_at(at as u64, &mut rest, &store).unwrap();
                assert_eq!(rest, model[at..]);
            }
        }
    }
}
