//! Searches a list. Its records are skimmed, which checks their syntax and counts them, and only the wanted ones are read.
//!
//! As in a check, the records in the framer's window come first, and show what stands between two records. A regular file
//! is then cut there into batches for all threads. The framer takes any record that a skim gives up on.

use super::ids::Ids;
use super::matcher::{Active, Matcher};
use super::search::Search;
use crate::halt::Result;
use crate::json::{Cursor, Frame, PADDING, Path, Position, Skim};
use crate::pipeline::{Batch, Ranges, Separator, unexpected};
use crate::pool::{Job, OrderedPool};
use crate::rules::Holder;
use std::ops::Range;

/// Batches in flight for each thread: enough that none idles while the caller's thread skims one itself.
const BATCHES_PER_THREAD: usize = 3;
/// No run of batches starts within a list's first so many. After a run the pause is twice as long.
const FIRST_PAUSE: u64 = 4;

/// The ids that are wanted, and what the list's records are.
type WantedIds<'i> = Option<(&'i Ids<'i>, Holder)>;

/// The whole records at the front of some bytes, which start just after a record.
#[derive(Default)]
struct Skimmed {
    records: Vec<Range<usize>>,
    /// The indexes in `records` of those that hold a wanted id.
    holders: Vec<usize>,
    /// Where the last record ends, as if the input started with the bytes.
    end: Option<Position>,
}

impl Skimmed {
    /// The first `length` of the `padded` bytes are input.
    fn fill(&mut self, padded: &[u8], length: usize, wanted: WantedIds<'_>) {
        let (bytes, padded) = (&padded[..length], &padded[..length + PADDING]);
        let mut cursor = Cursor::after_value(bytes, 0);
        self.records.clear();
        while cursor.next_item() == Some(true)
            && matches!(bytes[cursor.at], b'{' | b'[')
            && let Ok(skim) = Skim::over(&padded[cursor.at..], None)
            && cursor.at + skim.length <= length
        {
            self.records.push(cursor.at..cursor.at + skim.length);
            cursor.at += skim.length;
        }
        self.end = self.records.last().map(|last| Position::START.after(&bytes[..last.end]));
        self.holders.clear();
        if let Some((ids, holder)) = wanted.filter(|(ids, _)| self.end.is_some() && ids.may_be_in(bytes)) {
            let holds = |&index: &usize| ids.find(holder, &bytes[self.records[index].clone()], drop);
            self.holders.extend((0..self.records.len()).filter(holds));
        }
    }
}

/// Reads and skims one batch of a file.
struct SkimJob<'j> {
    batch: Box<(Batch, Skimmed)>,
    file: Ranges<'j>,
    size: usize,
    separator: &'j Separator,
    is_first: bool,
    wanted: WantedIds<'j>,
}

impl Job for SkimJob<'_> {
    type Done = Box<(Batch, Skimmed)>;
    type Tools = ();

    fn run(mut self, (): &mut ()) -> Self::Done {
        let (batch, skimmed) = &mut *self.batch;
        batch.read(self.file, self.size, self.separator, self.is_first);
        skimmed.fill(&batch.buffer[batch.range.start..], batch.range.len(), self.wanted);
        self.batch
    }
}

/// How far the search has come in a list.
struct Progress<'p> {
    path: &'p Path<'p>,
    active: &'p Active,
    wanted_ids: WantedIds<'p>,
    /// The index of the next record.
    index: u64,
    /// The first index from there on that a path asks for.
    next_wanted: Option<u64>,
}

impl Progress<'_> {
    /// Whether the rest of the list can match.
    fn wants_more(&self) -> bool {
        self.next_wanted.is_some() || self.wanted_ids.is_some()
    }

    /// Searches the wanted records among `bytes`, which start at `start`. Returns where the last record ends.
    fn take(
        &mut self,
        skimmed: &Skimmed,
        bytes: &[u8],
        start: Position,
        matcher: &mut Matcher<'_>,
    ) -> Result<Position> {
        let (first, mut holders) = (self.index, skimmed.holders.iter().copied().peekable());
        let (mut position, mut at) = (start, 0);
        self.index += skimmed.records.len() as u64;
        loop {
            let by_path = self.next_wanted.filter(|&index| index < self.index).map(|index| (index - first) as usize);
            let Some(next) = by_path.into_iter().chain(holders.peek().copied()).min() else { break };
            holders.next_if_eq(&next);
            let (record, index) = (skimmed.records[next].clone(), first + next as u64);
            (position, at) = (position.after(&bytes[at..record.start]), record.start);
            matcher.search(
                &bytes[record],
                position,
                &self.path.index(index as usize),
                &matcher.item(self.active, index),
            )?;
            self.next_wanted = matcher.next_index(self.active, index + 1);
        }
        Ok(skimmed.end.map_or(start, |end| start.join(end)))
    }
}

impl Search<'_, '_> {
    /// Searches the array whose [`Frame::Member`] has just come. It returns within the list if the search has all.
    pub fn list(&mut self, path: &Path<'_>, active: &Active) -> Result<()> {
        let holder = self.matcher.holder(active);
        let (wanted_ids, next_wanted) = (holder.map(|it| (self.matcher.ids, it)), self.matcher.next_index(active, 0));
        let mut progress = Progress { path, active, wanted_ids, index: 0, next_wanted };
        let (mut skimmed, allowance) = (Skimmed::default(), self.reader.framer.allowance);
        let mut pause = FIRST_PAUSE * self.budget.batch as u64;
        let mut pause_until = self.reader.offset() + pause;
        self.reader.framer.split();
        loop {
            if self.has_all(&progress) {
                return Ok(());
            }
            match self.next()? {
                Frame::Between { is_first: true } => {}
                Frame::Between { is_first: false } => {
                    let may_run = self.reader.offset() >= pause_until && !self.matcher.output.is_copying();
                    if let Some(separator) = self.in_window(&mut skimmed, &mut progress, may_run)? {
                        self.run(&separator, &mut progress)?;
                        pause = (2 * pause).min(256 * self.budget.batch as u64);
                        pause_until = self.reader.offset() + pause;
                    }
                }
                Frame::Value(extent) => {
                    let index = progress.index;
                    if progress.next_wanted == Some(index) || wanted_ids.is_some() {
                        self.held(extent, &path.index(index as usize), &self.matcher.item(active, index))?;
                        progress.next_wanted = self.matcher.next_index(active, index + 1);
                    }
                    progress.index += 1;
                }
                Frame::MemberEnd => {
                    self.reader.framer.allowance = allowance;
                    return Ok(());
                }
                frame => return Err(unexpected(frame)),
            }
            // The framer need not keep a long record that nobody wants.
            let is_wanted = progress.next_wanted == Some(progress.index) || wanted_ids.is_some();
            self.reader.framer.allowance = if is_wanted { allowance } else { 0 };
        }
    }

    /// Whether nothing from here on can match.
    fn has_all(&mut self, progress: &Progress<'_>) -> bool {
        if progress.wants_more() || self.matcher.output.is_copying() {
            return false;
        }
        self.matcher.pass(progress.active);
        self.matcher.has_passed_all()
    }

    /// Searches the whole records among the framer's unread bytes. Returns their separator if a run should follow.
    fn in_window(
        &mut self,
        skimmed: &mut Skimmed,
        progress: &mut Progress<'_>,
        may_run: bool,
    ) -> Result<Option<Separator>> {
        let framer = &mut self.reader.framer;
        skimmed.fill(framer.unread_padded(), framer.unread().len(), progress.wanted_ids);
        if skimmed.records.is_empty() {
            return Ok(None);
        }
        let end = progress.take(skimmed, framer.unread(), framer.position(), &mut self.matcher)?;
        let may_run = may_run && !framer.has_ended() && self.reader.input.ranges().is_some();
        let separator = may_run.then(|| Separator::learn(framer.unread(), &skimmed.records)).flatten();
        framer.skip_to(end);
        Ok(separator)
    }

    /// Searches batches that all threads skim, until one is not what it was guessed to be.
    fn run(&mut self, separator: &Separator, progress: &mut Progress<'_>) -> Result<()> {
        let Some(file) = self.reader.input.ranges() else { return Ok(()) };
        let (start, size, wanted) = (self.reader.framer.position(), self.budget.batch, progress.wanted_ids);
        let mut position = start;
        std::thread::scope(|scope| -> Result<()> {
            let mut pool = OrderedPool::new(scope, self.budget.threads, BATCHES_PER_THREAD);
            let (mut offset, mut spare) = (start.offset, None);
            while !self.has_all(progress) {
                self.reader.cancel.proceed()?;
                while !pool.is_full() {
                    let mut batch: Box<(Batch, Skimmed)> = spare.take().unwrap_or_default();
                    batch.0.offset = offset;
                    pool.submit(SkimJob { batch, file, size, separator, is_first: offset == start.offset, wanted });
                    offset += size as u64;
                }
                let Some(done) = pool.next(&mut ()) else { break };
                let (batch, skimmed) = &*done;
                if batch.offset + batch.range.start as u64 != position.offset || skimmed.records.is_empty() {
                    break;
                }
                position = progress.take(skimmed, &batch.buffer[batch.range.clone()], position, &mut self.matcher)?;
                self.matcher.output.flush()?;
                spare = Some(done);
            }
            Ok(())
        })?;
        self.reader.framer.drop_unread();
        self.reader.framer.skip_to(position);
        self.reader.input.advance_to(position.offset);
        Ok(())
    }
}
