//! Cuts a list into batches. Where that fails, reads it one record at a time with struson, which finds the cause.

use super::batch::{Batch, Task};
use super::document::{Document, disagreement};
use crate::halt::Result;
use crate::json::{Layout, frame, is_space};
use crate::limits::KIB;
use crate::rules::List;
use crate::stage::Stage;

/// How a list is being cut.
struct Cutter {
    list: List,
    /// The offset of the opening bracket.
    opening: u64,
    /// Up to this offset cuts are scanned for, not guessed.
    exact_until: u64,
    /// Up to this offset records are read one by one, because there is an error among them.
    careful_until: u64,
    /// See [`frame::guess`]. It grows with each wrong guess.
    margin: usize,
}

struct Cut {
    length: usize,
    guessed: bool,
}

impl Cutter {
    /// Where the whole records at the front of `window` end. It starts at `offset`, before a separator.
    fn cut(&self, window: &[u8], offset: u64) -> Option<Cut> {
        let separator = window.iter().position(|&byte| !is_space(byte))?;
        if window[separator] != if offset == self.opening { b'[' } else { b',' } {
            return None;
        }
        let items = &window[separator + 1..];
        let guess = (offset >= self.exact_until).then(|| frame::guess(items, self.margin)).flatten();
        let end =
            guess.or_else(|| frame::scan(items)).filter(|&end| !items[..end].iter().all(|&byte| is_space(byte)))?;
        Some(Cut { length: separator + 1 + end, guessed: guess.is_some() })
    }
}

impl Document<'_, '_, '_> {
    /// Reads the array at the front of the source.
    pub(super) fn list(&mut self, list: List) -> Result<()> {
        let opening = self.source.position().offset;
        // Most lists are short, and a guess would land in the next one.
        let margin = KIB.min(self.budget.batch / 8 + 1);
        let mut cutter = Cutter { list, opening, exact_until: opening + 1, careful_until: 0, margin };
        loop {
            if self.index.should_evict() {
                self.drain(&mut cutter)?;
                self.index.evict()?;
            }
            if let Some(Cut { length, guessed }) = self.next_cut(&cutter) {
                let batch = self.take(list, Layout::Items, length, guessed);
                self.pool.submit(batch);
                if self.pool.is_full() {
                    self.commit_next(&mut cutter)?;
                }
            } else if !self.drain(&mut cutter)? && !self.single_record(&cutter)? {
                self.source.advance(1);
                return Ok(());
            }
        }
    }

    /// A live check never reads here: a stalled producer must not hold up the findings of batches in flight.
    fn next_cut(&mut self, cutter: &Cutter) -> Option<Cut> {
        let offset = self.source.position().offset;
        if offset < cutter.careful_until {
            return None;
        }
        let mut size = self.budget.batch;
        loop {
            if !self.ledger.findings.is_live() {
                self.source.fill_to(size);
            }
            let window = self.source.bytes();
            let cut = cutter.cut(&window[..window.len().min(size)], offset);
            let is_closed = || window.iter().find(|&&byte| !is_space(byte)) == Some(&b']');
            if cut.is_some() || window.len() < size || size == self.budget.large_record || is_closed() {
                return cut;
            }
            size = self.budget.large_record.min(2 * size);
        }
    }

    fn take(&mut self, list: List, layout: Layout, length: usize, guessed: bool) -> Box<Batch> {
        let task = Task { list, layout, filter: self.ledger.findings.filter(), phase: self.index.phase(), guessed };
        let mut batch = self.pool.batch(task);
        batch.drafts.reset(self.ledger.findings.full_buckets());
        self.source.take(length, &mut batch.chunk);
        batch
    }

    /// Commits the oldest batch in flight. Returns false if there is none.
    ///
    /// If it did not parse, its bytes and those of all later batches go back to the source, to be cut more carefully.
    fn commit_next(&mut self, cutter: &mut Cutter) -> Result<bool> {
        let Some(mut batch) = self.pool.next() else { return Ok(false) };
        if self.commit(&mut batch)? {
            self.pool.recycle(batch);
            return Ok(true);
        }
        if batch.task.guessed {
            (cutter.exact_until, cutter.margin) = (batch.chunk.offsets().end, cutter.margin.saturating_mul(4));
        } else {
            cutter.careful_until = batch.chunk.offsets().end;
        }
        let undone: Vec<_> = std::iter::once(batch).chain(std::iter::from_fn(|| self.pool.next())).collect();
        self.source.put_back(&undone.iter().map(|batch| &batch.chunk).collect::<Vec<_>>());
        undone.into_iter().for_each(|batch| self.pool.recycle(batch));
        Ok(true)
    }

    /// Returns false if the batch did not parse.
    fn commit(&mut self, batch: &mut Batch) -> Result<bool> {
        let parsed = std::mem::replace(&mut batch.outcome, Ok(false))?;
        if parsed {
            Stage::Commit.run(|| self.ledger.commit(batch, self.index, &mut self.pool.parser, self.pool.ids))?;
        }
        Ok(parsed)
    }

    /// Leaves no batch in flight. Returns whether there was any.
    fn drain(&mut self, cutter: &mut Cutter) -> Result<bool> {
        let any = self.commit_next(cutter)?;
        while self.commit_next(cutter)? {}
        Ok(any)
    }

    /// Reads a separator and one record. Returns false, before the closing bracket, if the list has no more.
    fn single_record(&mut self, cutter: &Cutter) -> Result<bool> {
        let more = if self.source.position().offset == cutter.opening {
            self.source.advance(1);
            self.peek()? != b']'
        } else {
            self.separator(b']')?
        };
        if more {
            let length = self.measure(2)?;
            let mut batch = self.take(cutter.list, Layout::Value, length, false);
            batch.check(&mut self.pool.parser, self.pool.ids, self.ledger.options);
            if !self.commit(&mut batch)? {
                return Err(disagreement(batch.chunk.position));
            }
            if length <= self.budget.large_record {
                self.pool.recycle(batch);
            } else {
                drop(batch);
                self.release_if_large(length);
            }
        }
        Ok(more)
    }
}
