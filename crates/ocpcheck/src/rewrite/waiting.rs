//! Bytes that cannot be written yet. All but the first few wait in the spill file.

use super::Rewriter;
use super::remainder::Stored;
use crate::halt::Result;
use crate::limits::KIB;
use crate::spill::{ByteLog, Store};

const BLOCK: usize = 128 * KIB;

/// A log of bytes with a store of its own, so that releasing the bytes frees their disk space.
pub(super) struct Waiting<'w> {
    rewriter: &'w Rewriter,
    store: Store,
    log: ByteLog<BLOCK>,
}

impl<'w> Waiting<'w> {
    pub fn new(rewriter: &'w Rewriter) -> Self {
        let options = rewriter.options();
        let store = Store::with_limits(options.temp_dir.clone(), BLOCK, rewriter.room / 2, options.cancel.clone());
        Self { rewriter, store, log: ByteLog::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.log.len() == 0
    }

    #[inline]
    pub fn push(&mut self, bytes: &[u8]) -> Result<()> {
        self.log.append(bytes, &self.store)
    }

    /// Calls `each` with all the bytes, block by block, and forgets them.
    pub fn release(&mut self, mut each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let (mut offset, mut buffer) = (0, vec![0; self.log.len().min(BLOCK as u64) as usize]);
        while let count @ 1.. = self.read_on(&mut offset, &mut buffer)? {
            each(&buffer[..count])?;
        }
        *self = Self::new(self.rewriter);
        Ok(())
    }

    /// Fills `out` from `offset` on, as far as there are bytes, and moves `offset` past them.
    fn read_on(&self, offset: &mut u64, out: &mut [u8]) -> Result<usize> {
        let count = (self.log.len() - *offset).min(out.len() as u64) as usize;
        self.log.read_at(*offset, &mut out[..count], &self.store)?;
        *offset += count as u64;
        Ok(count)
    }
}

impl Stored for Waiting<'_> {
    fn length(&self) -> u64 {
        self.log.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.log.read_at(offset, out, &self.store)
    }

    fn store(&self) -> &Store {
        &self.store
    }
}
