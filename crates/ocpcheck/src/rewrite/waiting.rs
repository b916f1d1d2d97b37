//! Bytes that cannot be written yet. All but the first few wait in the spill file.

use super::Rewriter;
use crate::budget::Budget;
use crate::halt::{self, Result};
use crate::limits::KIB;
use crate::spill::{Block, Store};
use std::io::Read;

const BLOCK: usize = 128 * KIB;

pub(super) struct Waiting<'w> {
    rewriter: &'w Rewriter,
    /// Made with the first block.
    store: Option<Store>,
    blocks: Vec<Block>,
    tail: Vec<u8>,
}

impl<'w> Waiting<'w> {
    pub fn new(rewriter: &'w Rewriter) -> Self {
        Self { rewriter, store: None, blocks: Vec::new(), tail: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty() && self.tail.is_empty()
    }

    /// Bytes that are pushed together stay in one run, unless they are many.
    #[inline]
    pub fn push(&mut self, bytes: &[u8]) -> Result<()> {
        for piece in bytes.chunks(BLOCK) {
            if self.tail.len() + piece.len() > BLOCK {
                self.flush()?;
            }
            self.tail.extend_from_slice(piece);
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let store = self.store.get_or_insert_with(|| {
            let options = self.rewriter.options();
            let mut budget: Budget = self.rewriter.setup().budget();
            (budget.spools, budget.state) = (BLOCK, self.rewriter.room / 2);
            Store::new(options.temp_dir.clone(), &budget, options.cancel.clone())
        });
        self.blocks.push(store.put(&self.tail)?);
        self.tail.clear();
        Ok(())
    }

    /// Calls `each` with all the bytes, run by run, and forgets them.
    pub fn release(&mut self, mut each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let mut replay = self.replay();
        while replay.advance()? {
            each(&replay.run)?;
        }
        *self = Self::new(self.rewriter);
        Ok(())
    }

    /// Lends a reader of the bytes, and keeps them.
    pub fn lend_reader<T>(&self, consume: impl FnOnce(&mut dyn Read) -> T) -> Result<T> {
        let mut replay = self.replay();
        halt::lend_reader(|out| replay.fill(out), consume)
    }

    fn replay(&self) -> Replay<'_> {
        let (store, blocks) = (self.store.as_ref(), self.blocks.iter());
        Replay { store, blocks, tail: &self.tail, run: Vec::new(), at: 0 }
    }
}

struct Replay<'r> {
    store: Option<&'r Store>,
    blocks: std::slice::Iter<'r, Block>,
    tail: &'r [u8],
    run: Vec<u8>,
    at: usize,
}

impl Replay<'_> {
    /// Returns whether there is another run.
    fn advance(&mut self) -> Result<bool> {
        self.at = 0;
        match self.store.zip(self.blocks.next()) {
            Some((store, block)) => store.read(block, 0..block.len(), &mut self.run)?,
            None => self.run = std::mem::take(&mut self.tail).to_vec(),
        }
        Ok(!self.run.is_empty())
    }

    fn fill(&mut self, out: &mut [u8]) -> Result<usize> {
        if self.at == self.run.len() {
            self.advance()?;
        }
        let count = (&self.run[self.at..]).read(out).unwrap_or_default();
        self.at += count;
        Ok(count)
    }
}
