//! Reads a list, in the quickest of three ways that works for the bytes at hand.
//!
//! - A *run* of batches that are cut by guessing, and checked on all threads.
//! - The records that stand in the framer's window, on the caller's thread. A list starts so, which teaches the guess.
//! - One record through the framer, which waits for all of it, and places its syntax error if it has one.

use super::batch::{Items, Start, Task};
use super::commit::Commit;
use super::pool::{Batch, Bytes, Done};
use super::reading::Reading;
use super::scratch::Scratch;
use super::separator::Separator;
use super::source::unexpected;
use crate::halt::Result;
use crate::json::Frame;
use crate::limits::MIB;
use crate::rules::List;
use crate::stage::Stage;
use std::sync::Arc;

/// A run of fewer batches has cost more than it saved.
const GOOD_RUN: u64 = 16;
/// The window is not filled further ahead than this for the sake of long records.
pub(super) const FARTHEST_AHEAD: usize = 8 * MIB;

/// What the list so far suggests about its rest.
#[derive(Default)]
struct Guesses {
    separator: Option<Arc<Separator>>,
    /// About the length of the longest of the latest records.
    longest: usize,
    /// No run starts before this offset.
    pause_until: u64,
    /// The length of the latest pause between runs. It doubles with each run that breaks off early.
    pause: u64,
}

impl Reading<'_, '_, '_, '_, '_, '_> {
    /// Reads the array whose [`Frame::Member`] has just come.
    pub(super) fn list(&mut self, list: List) -> Result<()> {
        self.source.framer.split();
        let mut guesses = Guesses::default();
        loop {
            let frame = self.source.next()?;
            if self.index.should_spill() {
                self.index.spill()?;
            }
            match frame {
                Frame::Between { is_first: true } => self.in_window(list, Start::AfterBracket, &mut guesses)?,
                Frame::Between { is_first: false } => {
                    if !self.run(list, &mut guesses)? {
                        self.in_window(list, Start::AfterRecord, &mut guesses)?;
                    }
                }
                Frame::Value(extent) => {
                    guesses.longest = guesses.longest.max(extent.length);
                    self.one_record(list, extent)?;
                }
                Frame::MemberEnd => return Ok(()),
                frame => return Err(unexpected(frame)),
            }
        }
    }

    pub(super) fn task(&self, list: List) -> Task {
        Task { list, filter: self.document.findings.filter(), phase: self.index.phase() }
    }

    /// Checks the whole records at the front of the framer's unread bytes, if there are any.
    fn in_window(&mut self, list: List, start: Start, guesses: &mut Guesses) -> Result<()> {
        let (budget, task) = (self.shared.budget, self.task(list));
        let ahead =
            (budget.batch / 2 + guesses.longest / 4 * 5).min(FARTHEST_AHEAD.min(self.source.framer.allowance) / 2);
        if self.source.framer.unread().len() <= ahead {
            self.source.fill_to(2 * ahead + 1);
        }
        let (framer, Scratch { tools, checked, unused, .. }) = (&mut self.source.framer, &mut *self.scratch);
        let (position, bytes, length) = (framer.position(), framer.unread_padded(), framer.unread().len());
        // In strict mode the scanner remembers keys, so a long record is charged for them first.
        let reach = if self.shared.rules.strict { budget.batch + budget.large_record } else { usize::MAX };
        let items = Items {
            bytes,
            length: length.min(reach),
            offset: position.offset,
            start,
            until: budget.batch,
            longest_tape: budget.large_record,
        };
        if items.next_record(0).is_none() {
            return Ok(());
        }
        checked.fill(items, task, tools, self.shared)?;
        let Some(longest) = checked.records.iter().map(|record| record.len()).max() else { return Ok(()) };
        guesses.longest = longest.max(guesses.longest / 8 * 7);
        if !framer.has_ended() && position.offset + length as u64 >= guesses.pause_until {
            guesses.separator = Separator::learn(&bytes[..length], &checked.records).map(Arc::new);
        }
        let commit = Commit { checked, bytes, position, task, tools, unused, shared: self.shared };
        let end = Stage::Commit.run(|| commit.run(self.document, self.index))?;
        framer.skip_to(end);
        Ok(())
    }

    /// Checks batches on all threads until one is not what it was guessed to be. Returns whether any record was checked.
    fn run(&mut self, list: List, guesses: &mut Guesses) -> Result<bool> {
        let (size, start) = (self.shared.budget.batch, self.source.framer.position().offset);
        let at_hand = self.source.framer.unread().len() + self.source.input.returned();
        let has_input = if self.source.is_live { at_hand >= 2 * size } else { !self.source.framer.has_ended() };
        let is_promising = has_input && start >= guesses.pause_until && guesses.longest <= size / 2;
        let Some(separator) = guesses.separator.clone().filter(|_| is_promising) else { return Ok(false) };

        self.source.put_back_unread();
        let broken = self.commit_batches(self.task(list), &separator);
        let later = self.pool.abandon();
        let (broken, end) = (broken?, self.source.framer.position().offset);
        for batch in later.rev().chain(broken) {
            if self.source.input.ranges().is_none() {
                self.source.input.put_back(&batch.buffer[batch.range.clone()]);
            }
            self.pool.recycle(batch);
        }
        if !self.source.is_live || self.source.input.returned() >= size {
            let is_good = end - start >= GOOD_RUN * size as u64;
            guesses.pause = if is_good { 0 } else { (2 * guesses.pause).clamp(size as u64, 256 * size as u64) };
            (guesses.pause_until, guesses.separator) = (end + guesses.pause, None);
        }
        Ok(end > start)
    }

    /// Returns the batch that broke the run, if one did, without the records that were taken from it.
    fn commit_batches(&mut self, task: Task, separator: &Arc<Separator>) -> Result<Option<Box<Batch>>> {
        let start = self.source.framer.position().offset;
        let mut next = Some(start);
        loop {
            while let Some(offset) = next.filter(|_| !self.pool.is_full()) {
                next = self.submit(offset, offset == start, task, separator);
            }
            let Some(Done { mut batch, outcome }) = self.pool.next(&mut self.scratch.tools) else { return Ok(None) };
            let position = self.source.framer.position();
            if batch.offset + batch.range.start as u64 != position.offset {
                return Ok(Some(batch));
            }
            outcome.and_then(|()| self.source.cancel.proceed())?;
            if batch.checked.records.is_empty() {
                return Ok(Some(batch));
            }
            let (Scratch { tools, unused, .. }, bytes) = (&mut *self.scratch, &batch.buffer[batch.range.start..]);
            let commit =
                Commit { checked: &mut batch.checked, bytes, position, task, tools, unused, shared: self.shared };
            let end = Stage::Commit.run(|| commit.run(self.document, self.index))?;
            self.source.framer.skip_to(end);
            if self.source.input.ranges().is_some() {
                self.source.input.advance_to(end.offset);
            }
            batch.range.start += batch.checked.consumed();
            if !batch.range.is_empty() {
                return Ok(Some(batch));
            }
            self.pool.recycle(batch);
            next = next.filter(|_| !self.index.should_spill());
        }
    }

    /// Sends out the batch at `offset`, and returns the offset of the next, unless no more can be cut.
    fn submit(&mut self, offset: u64, is_first: bool, task: Task, separator: &Arc<Separator>) -> Option<u64> {
        let (mut batch, size, source) = (self.pool.batch(), self.shared.budget.batch, &mut *self.source);
        batch.offset = offset;
        if source.input.ranges().is_some() {
            self.pool.submit(batch, Bytes::InFile { separator: separator.clone(), is_first }, task);
            return Some(offset + size as u64);
        }
        batch.reserve(size);
        let mut filled = 0;
        while filled < size
            && (!source.is_live || source.input.returned() > 0)
            && !source.cancel.is_cancelled()
            && let count @ 1.. = source.input.read(&mut batch.buffer[filled..size])
        {
            filled += count;
        }
        let end = separator.last(&batch.buffer[..filled]);
        source.input.put_back(&batch.buffer[end.unwrap_or(0)..filled]);
        let Some(end) = end else {
            self.pool.recycle(batch);
            return None;
        };
        batch.range = 0..end;
        self.pool.submit(batch, Bytes::Read, task);
        Some(offset + end as u64)
    }
}
