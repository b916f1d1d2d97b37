//! Takes the records of a list around the framer, in the quicker of two ways that works for the bytes at hand.
//!
//! - A *burst* of batches that are cut at a guessed separator, and examined on all threads. A guess is proved when the
//!   batch before it, which started at a proved place, ends there with a whole record.
//! - The records that stand in the framer's window, on the caller's thread. A list starts so, which teaches the guess.
//!
//! The framer gets any record that is cut off, malformed or long.

use super::frames::Reader;
use super::input::Ranges;
use super::records::{Items, NonNumbers, Records, Separator, Start};
use crate::budget::Budget;
use crate::halt::Result;
use crate::json::{PADDING, Position};
use crate::limits::MIB;
use crate::pool::{Abandoned, Job, OrderedPool};
use std::ops::Range;
use std::sync::Arc;
use std::thread::Scope;

/// Batches in flight for each thread: enough that none idles while the caller's thread examines one itself.
const BATCHES_PER_THREAD: usize = 3;
/// A burst of fewer batches has cost more than it saved.
const GOOD_BURST: u64 = 8;
/// The window is not filled further ahead than this for the sake of long records.
pub(crate) const FARTHEST_AHEAD: usize = 8 * MIB;

/// Finds the whole records at the front of some bytes, and whatever it wants to know of them. Any thread may call it.
pub(crate) trait Examiner: Sync {
    /// What it must know of the document so far.
    type Task: Copy + Send;
    /// The buffers that a thread reuses.
    type Tools: Default;
    type Examined: Default + Send + AsRef<Records>;

    fn examine(
        &self,
        items: Items<'_>,
        task: Self::Task,
        tools: &mut Self::Tools,
        into: &mut Self::Examined,
    ) -> Result<()>;
}

/// A piece of a list that was cut at guessed separators. If the guesses are right, it holds whole records.
#[derive(Default)]
struct Batch<T> {
    /// The bytes that were read, and [`PADDING`] after them.
    buffer: Vec<u8>,
    /// The records' part of the buffer, and whether a separator follows it.
    range: Range<usize>,
    is_followed: bool,
    /// The offset of `buffer[0]` in the input.
    offset: u64,
    lost: NonNumbers,
    examined: T,
}

impl<T> Batch<T> {
    /// Makes room for this many bytes of input.
    fn reserve(&mut self, length: usize) {
        self.buffer.resize(self.buffer.len().max(length + PADDING), 0);
    }

    /// Reads the records from the first separator at or after the offset, to the first one `size` bytes further on.
    /// The first batch of a burst starts at its very offset.
    fn read(&mut self, file: Ranges<'_>, size: usize, separator: &Separator, is_first: bool) {
        let (mut filled, mut end) = (0, None);
        // The next separator is nearly always close.
        for wanted in [size + size / 32, 2 * size] {
            self.reserve(wanted);
            filled += file.fill(&mut self.buffer[filled..wanted], self.offset + filled as u64);
            end = self.buffer.get(size..filled).and_then(|next| separator.first(next)).map(|end| size + end);
            if end.is_some() || filled < wanted {
                break;
            }
        }
        self.is_followed = end.is_some();
        let end = end.unwrap_or(filled);
        self.range = if is_first { 0 } else { separator.first(&self.buffer[..filled]).unwrap_or(end).min(end) }..end;
    }
}

struct BatchJob<'env, E: Examiner> {
    batch: Box<Batch<E::Examined>>,
    /// Set if the bytes are still in a file, with whether the batch is the first of its burst.
    file: Option<(Ranges<'env>, Arc<Separator>, bool)>,
    size: usize,
    /// Whether the first loss, which the reader must meet itself, is past.
    has_losses: bool,
    task: E::Task,
    examiner: &'env E,
}

impl<E: Examiner> Job for BatchJob<'_, E> {
    /// The batch, and why the reading must end if it turns out to be rightly cut.
    type Done = (Box<Batch<E::Examined>>, Result<()>);
    type Tools = E::Tools;

    fn run(self, tools: &mut E::Tools) -> Self::Done {
        let Self { mut batch, file, size, has_losses, task, examiner } = self;
        if let Some((file, separator, is_first)) = file {
            batch.read(file, size, &separator, is_first);
        }
        let items = Items {
            bytes: &batch.buffer[batch.range.start..],
            length: batch.range.len(),
            offset: batch.offset + batch.range.start as u64,
            start: Start::AfterRecord,
            is_followed: batch.is_followed,
            until: size + 1,
            longest_tape: size,
        };
        let outcome = examiner.examine(batch.lost.find(items, has_losses), task, tools, &mut batch.examined);
        (batch, outcome)
    }
}

/// What the list so far suggests about its rest.
#[derive(Default)]
struct Guesses {
    separator: Option<Arc<Separator>>,
    /// About the length of the longest of the latest records.
    longest: usize,
    /// No burst starts before this offset.
    pause_until: u64,
    /// The length of the latest pause between bursts. It doubles with each burst that breaks off early.
    pause: u64,
}

/// Some records that were lost, and the whole ones after them, which were examined.
pub(crate) struct Found<'f, T> {
    pub lost: &'f NonNumbers,
    pub lost_from: Position,
    pub examined: &'f mut T,
    /// The bytes among which the whole records stand, and their position.
    pub bytes: &'f [u8],
    pub position: Position,
}

/// Takes in what was found, in the order of the input. It returns whether more batches should be sent out.
trait Take<E: Examiner>: FnMut(Found<'_, E::Examined>, &mut E::Tools) -> Result<bool> {}
impl<E: Examiner, T: FnMut(Found<'_, E::Examined>, &mut E::Tools) -> Result<bool>> Take<E> for T {}

impl<'f, T> Found<'f, T> {
    /// What was found among `bytes`, which start at `lost_from`.
    fn new(lost: &'f NonNumbers, examined: &'f mut T, bytes: &'f [u8], lost_from: Position) -> Self {
        let position = lost_from.join(lost.records.end.unwrap_or(Position::START));
        Self { lost, lost_from, examined, bytes: &bytes[lost.records.consumed()..], position }
    }
}

/// The pool of one document, with the batches that it has used before.
pub(crate) struct Batches<'scope, 'env, E: Examiner> {
    examiner: &'env E,
    jobs: OrderedPool<'scope, 'env, BatchJob<'env, E>>,
    budget: Budget,
    /// Batches stay boxed, as they travel between threads.
    spare: Vec<Box<Batch<E::Examined>>>,
    guesses: Guesses,
    lost: NonNumbers,
}

impl<'scope, 'env, E: Examiner> Batches<'scope, 'env, E> {
    pub fn new(scope: &'scope Scope<'scope, 'env>, examiner: &'env E, budget: Budget) -> Self {
        let jobs = OrderedPool::new(scope, budget.threads, BATCHES_PER_THREAD);
        Self { examiner, jobs, budget, spare: Vec::new(), guesses: Guesses::default(), lost: NonNumbers::default() }
    }

    /// Notes the length of a record that the framer had to read.
    pub fn note_length(&mut self, length: usize) {
        self.guesses.longest = self.guesses.longest.max(length);
    }

    /// After [`Frame::Between`](crate::json::Frame::Between): has as many records taken as will go. No batch is in
    /// flight afterwards. The caller's thread works with the `scratch` space.
    pub fn take<'r: 'env>(
        &mut self,
        reader: &mut Reader<'r>,
        is_first: bool,
        task: E::Task,
        scratch: (&mut E::Tools, &mut E::Examined),
        mut take: impl FnMut(Found<'_, E::Examined>, &mut E::Tools) -> Result<bool>,
    ) -> Result<()> {
        let (tools, examined) = scratch;
        if is_first {
            self.guesses = Guesses::default();
        } else if self.burst(reader, task, tools, &mut take)? {
            return Ok(());
        }
        let (budget, guesses, feed) = (self.budget, &mut self.guesses, &mut reader.feed);
        let ahead = (budget.batch / 2 + guesses.longest / 4 * 5).min(FARTHEST_AHEAD.min(budget.state / 5) / 2);
        if feed.framer.unread().len() <= ahead {
            feed.fill_to(2 * ahead + 1)?;
        }
        let items = Items { until: budget.batch, longest_tape: budget.large_record, ..reader.items(is_first) };
        if items.next_record(0).is_none() {
            return Ok(());
        }
        let rest = self.lost.find(items, reader.losses.count > 0 && !is_first);
        self.examiner.examine(rest, task, tools, examined)?;
        let (ranges, among) = match &examined.as_ref().ranges[..] {
            [] => (&self.lost.records.ranges[..], items),
            ranges => (ranges, rest),
        };
        let Some(longest) = ranges.iter().map(Range::len).max() else { return Ok(()) };
        guesses.longest = longest.max(guesses.longest / 8 * 7);
        if !reader.feed.framer.has_ended() && items.offset + items.length as u64 >= guesses.pause_until {
            guesses.separator = Separator::learn(&among.bytes[..among.length], ranges).map(Arc::new);
        }
        take(Found::new(&self.lost, examined, items.bytes, reader.feed.framer.position()), tools)?;
        reader.pass_lost(&self.lost);
        reader.pass(examined.as_ref());
        Ok(())
    }

    /// Has batches examined on all threads until one is not what it was guessed to be. Returns whether any record was.
    fn burst<'r: 'env>(
        &mut self,
        reader: &mut Reader<'r>,
        task: E::Task,
        tools: &mut E::Tools,
        take: &mut impl Take<E>,
    ) -> Result<bool> {
        let (size, feed, guesses) = (self.budget.batch, &mut reader.feed, &self.guesses);
        let (start, is_file) = (feed.framer.offset(), feed.input.ranges().is_some());
        let at_hand = feed.framer.unread().len() + feed.input.returned();
        let has_input = if feed.is_live { at_hand >= 2 * size } else { !feed.framer.has_ended() };
        // The bytes of a stream can be kept only if they go through the framer's window.
        let is_promising = has_input
            && (is_file || feed.wanted_from == u64::MAX)
            && start >= guesses.pause_until
            && guesses.longest <= size / 2;
        let Some(separator) = guesses.separator.clone().filter(|_| is_promising) else { return Ok(false) };

        feed.put_back_unread();
        let broken = self.take_batches(reader, task, &separator, tools, take);
        let later = self.jobs.abandon().into_iter().map(|job| match job {
            Abandoned::NotBegun(BatchJob { batch, .. }) | Abandoned::Done((batch, _)) => batch,
        });
        let (broken, feed, guesses) = (broken?, &mut reader.feed, &mut self.guesses);
        for batch in later.rev().chain(broken) {
            if !is_file {
                feed.input.put_back(&batch.buffer[batch.range.clone()]);
            }
            self.spare.push(batch);
        }
        let end = feed.framer.offset();
        if !feed.is_live || feed.input.returned() >= size {
            let is_good = end - start >= GOOD_BURST * size as u64;
            guesses.pause = if is_good { 0 } else { (2 * guesses.pause).clamp(size as u64, 256 * size as u64) };
            (guesses.pause_until, guesses.separator) = (end + guesses.pause, None);
        }
        Ok(end > start)
    }

    /// Returns the batch that broke the burst, if one did, without the records that were taken from it.
    fn take_batches<'r: 'env>(
        &mut self,
        reader: &mut Reader<'r>,
        task: E::Task,
        separator: &Arc<Separator>,
        tools: &mut E::Tools,
        take: &mut impl Take<E>,
    ) -> Result<Option<Box<Batch<E::Examined>>>> {
        let (start, last) =
            (reader.feed.framer.offset(), reader.sure_until().saturating_sub(2 * self.budget.batch as u64));
        let mut next = Some(start);
        loop {
            while let Some(offset) = next.filter(|&offset| !self.jobs.is_full() && offset < last) {
                next = self.submit(reader, offset, offset == start, task, separator)?;
            }
            let Some((mut batch, outcome)) = self.jobs.next(tools) else { return Ok(None) };
            let position = reader.feed.framer.position();
            if batch.offset + batch.range.start as u64 != position.offset {
                return Ok(Some(batch));
            }
            outcome.and_then(|()| reader.feed.options.cancel.proceed())?;
            if batch.examined.as_ref().ranges.is_empty() && batch.lost.records.ranges.is_empty() {
                return Ok(Some(batch));
            }
            let bytes = &batch.buffer[batch.range.start..];
            let goes_on = take(Found::new(&batch.lost, &mut batch.examined, bytes, position), tools)?;
            let (lost, records) = (batch.lost.records.consumed(), batch.examined.as_ref());
            reader.pass_lost(&batch.lost);
            reader.pass_indented(records, records.indent(&bytes[lost..]));
            if reader.feed.input.ranges().is_some() {
                reader.feed.input.advance_to(reader.feed.framer.offset());
            }
            batch.range.start += lost + records.consumed();
            if !batch.range.is_empty() {
                return Ok(Some(batch));
            }
            self.spare.push(batch);
            next = next.filter(|_| goes_on);
        }
    }

    /// Sends out the batch at `offset`, and returns the offset of the next, unless no more can be cut.
    fn submit<'r: 'env>(
        &mut self,
        reader: &mut Reader<'r>,
        offset: u64,
        is_first: bool,
        task: E::Task,
        separator: &Arc<Separator>,
    ) -> Result<Option<u64>> {
        let (mut batch, size, feed) = (self.spare.pop().unwrap_or_default(), self.budget.batch, &mut reader.feed);
        let (file, mut length) = (feed.input.ranges().map(|file| (file, separator.clone(), is_first)), size);
        batch.offset = offset;
        if file.is_none() {
            batch.reserve(size);
            let mut filled = 0;
            while filled < size
                && (!feed.is_live || feed.input.returned() > 0)
                && !feed.options.cancel.is_cancelled()
                && let count @ 1.. = feed.input.read_on(&mut batch.buffer[filled..size])?
            {
                filled += count;
            }
            length = separator.last(&batch.buffer[..filled]).unwrap_or(0);
            feed.input.put_back(&batch.buffer[length..filled]);
            if length == 0 {
                self.spare.push(batch);
                return Ok(None);
            }
            (batch.range, batch.is_followed) = (0..length, true);
        }
        self.jobs.submit(BatchJob {
            batch,
            file,
            size,
            has_losses: reader.losses.count > 0,
            task,
            examiner: self.examiner,
        });
        Ok(Some(offset + length as u64))
    }
}
