//! Bytes that are appended, and read again at any offset.

use super::{Block, Store};
use crate::budget;
use crate::halt::{self, Halt, Result};
use crate::limits::{BATCH, KIB, MIB};
use std::borrow::Cow;
use std::io::{self, BufRead, Read, Seek, SeekFrom, Write};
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

/// Shows a `range` of bytes piece by piece. `read` fills a buffer with those at an offset.
pub(crate) fn read_in_pieces(
    range: Range<u64>,
    mut read: impl FnMut(u64, &mut [u8]) -> Result<()>,
    mut show: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut buffer = Vec::new();
    range.clone().step_by(BATCH).try_for_each(|start| {
        buffer.resize((range.end - start).min(BATCH as u64) as usize, 0);
        read(start, &mut buffer).and_then(|()| show(&buffer))
    })
}

/// The size of the blocks of [`WaitingBytes`]. Fewer bytes never touch the disk.
const WAITING: usize = 128 * KIB;

/// Bytes that cannot go on yet. Writes add to the end, and reading has a position of its own, which starts at 0.
///
/// They wait in a temporary file of their own. Where there is no disk, memory stands in, and checks get that much less.
pub struct WaitingBytes {
    log: ByteLog<WAITING>,
    store: Store,
    /// What an error calls the bytes, and what it advises.
    wording: (&'static str, Cow<'static, str>),
    /// Why [`keep`](Self::keep) has given up.
    failure: Option<Box<Halt>>,
    position: u64,
    /// The index and the bytes of the block that was last read from the file.
    read_back: (Option<usize>, Vec<u8>),
}

impl WaitingBytes {
    /// The memory to reserve: a block that is filled, and one that is read back. All else is metered.
    pub const MEMORY: u64 = 2 * WAITING as u64;

    pub(crate) fn new(mut store: Store, wording: (&'static str, Cow<'static, str>)) -> Self {
        // The store keeps no block in memory, and a spool beside the bytes must not write for each entry.
        store.short_block = WAITING;
        Self { log: ByteLog::default(), store, wording, failure: None, position: 0, read_back: (None, vec![]) }
    }

    /// How many bytes wait.
    pub fn len(&self) -> u64 {
        self.log.len()
    }

    /// Whether no byte waits.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// All the bytes, if they are few enough to be in one piece.
    pub fn as_slice(&self) -> Option<&[u8]> {
        (self.log.blocks.is_empty() && self.failure.is_none()).then_some(&self.log.tail)
    }

    /// Adds bytes that may never be needed. If they cannot wait, all are dropped, and [`check`](Self::check) says why.
    #[inline]
    pub fn keep(&mut self, bytes: &[u8]) {
        if self.failure.is_none()
            && let Err(halt) = self.append(bytes)
        {
            self.clear();
            self.failure = Some(halt);
        }
    }

    /// Fails if [`keep`](Self::keep) has dropped the bytes. Reading fails then too.
    pub fn check(&self) -> io::Result<()> {
        self.failure.as_ref().map_or(Ok(()), |halt| Err(self.describe(halt)))
    }

    /// Like [`check`](Self::check), for a caller that halts.
    pub(crate) fn take_failure(&mut self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }

    /// Forgets the bytes and any failure, and frees their disk space.
    pub fn clear(&mut self) {
        self.log.tail.clear();
        (self.failure, self.position, self.read_back.0) = (None, 0, None);
        self.free_blocks();
        if self.store.has_been_used() {
            self.store = self.store.emptied();
        }
    }

    /// Writes all the bytes to `out`, a block at a time.
    pub fn copy_to(&mut self, out: &mut (impl Write + ?Sized)) -> io::Result<()> {
        self.position = 0;
        while let bytes @ [_, ..] = self.fill_buf()? {
            out.write_all(bytes)?;
            self.position += bytes.len() as u64;
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.log.append(bytes, &self.store)
    }

    /// Fills `out` with bytes that have been added.
    pub(crate) fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.log.read_at(offset, out, &self.store)
    }

    /// The store, for spools that describe these bytes. It is replaced when they are cleared.
    pub(crate) fn store(&self) -> &Store {
        &self.store
    }

    fn free_blocks(&mut self) {
        let blocks = std::mem::take(&mut self.log.blocks);
        if blocks.into_iter().filter(|block| matches!(block, Block::Memory(_))).count() * WAITING > MIB {
            budget::release_freed_memory();
        }
    }

    pub(super) fn describe(&self, halt: &Halt) -> io::Error {
        let (what, advice) = &self.wording;
        io::Error::other(match halt {
            Halt::Spill { folder, error } => {
                let failure = halt::cannot_spill(folder, error).replacen("spill", &format!("spill {what}"), 1);
                format!("{failure} ({advice})")
            }
            _ => "the work was cancelled".into(),
        })
    }
}

impl Drop for WaitingBytes {
    fn drop(&mut self) {
        self.free_blocks();
    }
}

impl Write for WaitingBytes {
    /// Takes no byte if it fails, so the caller knows exactly which ones wait.
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.log.tail.len() == WAITING {
            self.append(&[]).map_err(|halt| self.describe(&halt))?;
        }
        let count = bytes.len().min(WAITING - self.log.tail.len());
        self.log.extend_tail(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl BufRead for WaitingBytes {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.check()?;
        let (index, start) = ((self.position / WAITING as u64) as usize, (self.position % WAITING as u64) as usize);
        Ok(match self.log.blocks.get(index) {
            _ if self.position >= self.len() => &[],
            None => &self.log.tail[start..],
            Some(Block::Memory(bytes)) => &bytes[start..],
            Some(block) => {
                if self.read_back.0.take() != Some(index) {
                    self.store.read(block, 0..WAITING, &mut self.read_back.1).map_err(|halt| self.describe(&halt))?;
                }
                self.read_back.0 = Some(index);
                &self.read_back.1[start..]
            }
        })
    }

    fn consume(&mut self, count: usize) {
        self.position += count as u64;
    }
}

impl Read for WaitingBytes {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?.read(out).inspect(|&count| self.consume(count))
    }
}

impl Seek for WaitingBytes {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
            SeekFrom::End(step) => self.len().checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

impl std::fmt::Debug for WaitingBytes {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("WaitingBytes").field("len", &self.len()).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spool_beside_waiting_bytes_fills_a_block_before_it_writes() {
        let (bytes, mut spool) = (crate::Options::default().waiting_bytes("", ""), crate::spill::Spool::default());
        (0..100).for_each(|entry| spool.append(bytes.store(), |out| out.push(entry)).unwrap());
        assert!(!bytes.store().has_been_used());
    }

    #[test]
    fn a_log_holds_what_a_vector_would() {
        let mut random = fastrand::Rng::with_seed(1);
        for (allowance, evicts) in [(0, false), (100, false), (100, true), (usize::MAX, true)] {
            let store = Store::new(None, allowance, 0);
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
