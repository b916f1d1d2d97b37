//! The first pass: reads a journal once, outlines its lines on all threads, and adds their pieces to the contents in order.

use super::contents::{Contents, Text};
use super::outline::Outline;
use super::pieces::{Oddity, Part, Piece};
use crate::budget::Budget;
use crate::halt::{self, Flaw, Halt, Result};
use crate::json::{PADDING, Position};
use crate::pipeline::{Growth, Next, Reached, Validator, Wait};
use crate::pool::{Job, OrderedPool};
use crate::reader::{Damage, Following, Input, MEMORY_PER_BYTE, Ranges};
use crate::rewrite::Span;
use crate::schema::Version;
use crate::spill::Store;
use std::fs::File;
use std::io::{self, Read};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

/// The number of batches that may be in flight for each thread.
const BATCHES_PER_THREAD: usize = 3;

/// Where a journal's bytes come from.
pub(super) enum JournalInput<'f> {
    Reader(Box<dyn Read + 'f>),
    File(&'f File),
    Followed(&'f File, Box<dyn FnMut(Reached) -> io::Result<Next> + 'f>),
}

impl JournalInput<'_> {
    /// Lends a first pass over the input, which has not begun.
    pub fn open<T>(self, validator: &Validator, then: impl FnOnce(FirstPass<'_, '_>) -> T) -> T {
        let (budget, following) = (validator.budget(), Following::default());
        let ranges = match &self {
            JournalInput::Reader(_) => None,
            JournalInput::File(file) | JournalInput::Followed(file, _) => Ranges::of_file(file),
        };
        let text = ranges.map_or_else(|| Text::Copy(Default::default()), Text::File);
        let contents = Contents::new(text, journal_store(validator, &budget));
        match self {
            JournalInput::Reader(mut reader) => then(FirstPass::new(Input::stream(&mut reader), contents, budget)),
            JournalInput::File(mut file) => {
                let input = ranges.map_or(Input::stream(&mut file), Input::of_ranges);
                then(FirstPass::new(input, contents, budget))
            }
            JournalInput::Followed(file, mut wait) => {
                let mut growth = Growth::new(file, &mut wait as Wait<'_>, &following, &validator.options.cancel);
                then(FirstPass::new(Input::followed(&mut growth, &following), contents, budget))
            }
        }
    }
}

/// The store for what is noted of a journal's lines. It leaves half of the spools' memory to the second pass.
pub(super) fn journal_store(validator: &Validator, budget: &Budget) -> Arc<Store> {
    let mut budget = *budget;
    budget.spools /= 2;
    validator.store(&budget)
}

/// The longest record or key of a line that is read piece by piece.
pub(super) fn allowance(budget: &Budget) -> usize {
    budget.large_record.max(budget.state / MEMORY_PER_BYTE / 2)
}

/// Adds to empty `contents` the lines that `fill` gives, which have been read once before.
pub(super) fn take_in<'c>(
    fill: impl FnMut(&mut [u8]) -> Result<usize>,
    contents: Contents<'c>,
    budget: Budget,
) -> Result<Contents<'c>> {
    halt::lend_reader(fill, |lines| {
        let mut pass = FirstPass::new(Input::stream(lines), contents, budget);
        pass.run(None).map(|()| pass.contents)
    })?
}

/// Whether a line that has `kind` or `flow` twice is lost. Below OCP 0.4 those are unknown members, which may be repeated.
pub(super) fn loses_repeats(version: Option<Version>) -> bool {
    version.is_some_and(|version| version > Version::V0_3)
}

/// The contents of the same lines, if this `version` loses some for a repeat. The latest `ocp` decides, and it may come
/// in any line, so the first reading has taken them as sound.
pub(super) fn reread<'c>(
    contents: &'c Contents<'c>,
    version: Option<Version>,
    budget: Budget,
) -> Result<Option<Contents<'c>>> {
    if !(contents.has_repeats && loses_repeats(version)) {
        return Ok(None);
    }
    let mut unread = Span { position: Position::START, length: contents.length };
    let again = Contents::new(Text::Lent(contents), contents.store.clone());
    let mut again = take_in(|out| contents.read_on(&mut unread, out), again, budget)?;
    if let Some((line, message)) = &contents.broken_off {
        again.break_off(*line, message)?;
    }
    again.whole_until = again.whole_until.into_iter().chain(contents.whole_until).min();
    Ok(Some(again))
}

/// Is shown each piece of a line, once the first pass has added it to the contents.
pub(super) trait PieceObserver {
    /// Takes a piece. Its `bytes`, if they are at hand, start with the piece and are padded.
    fn piece(&mut self, contents: &Contents<'_>, piece: Piece<'_>, bytes: Option<&[u8]>) -> Result<()>;

    /// Is called at the end of each line that has pieces.
    fn line(&mut self, contents: &Contents<'_>) -> Result<()>;
}

/// Whole lines, as a job that any thread can outline.
#[derive(Default)]
struct LineBatch {
    /// The lines, and at least [`PADDING`] more bytes.
    buffer: Vec<u8>,
    outline: Outline,
}

impl Job for (LineBatch, Span) {
    /// The batch, and the offset of its lines.
    type Done = Result<(LineBatch, u64)>;
    type Tools = ();

    fn run(self, (): &mut ()) -> Self::Done {
        let (mut batch, Span { position, length }) = self;
        batch.outline.clear();
        let outline = AssertUnwindSafe(|| batch.outline.add_lines(&batch.buffer, length as usize, position));
        panic::catch_unwind(outline).unwrap_or_else(|_| Err(Halt::panicked()))?;
        Ok((batch, position.offset))
    }
}

type Pool<'scope, 'env> = OrderedPool<'scope, 'env, (LineBatch, Span)>;
type Observing<'o> = Option<&'o mut dyn PieceObserver>;

pub(super) struct FirstPass<'r, 'c> {
    input: Input<'r>,
    pub contents: Contents<'c>,
    pub budget: Budget,
    has_ended: bool,
    /// The gap that the latest read has met. If a line is open there, the reader gives a line feed next.
    gap: Option<Damage>,
    /// The last line, if it is cut off and has not been taken in as lost.
    cut_line: Option<Span>,
    /// The batches that have been added to the contents, and whose buffers can be filled again.
    spare: Vec<LineBatch>,
}

impl<'r, 'c> FirstPass<'r, 'c> {
    fn new(input: Input<'r>, contents: Contents<'c>, budget: Budget) -> Self {
        let (has_ended, gap, cut_line, spare) = Default::default();
        Self { input, contents, budget, has_ended, gap, cut_line, spare }
    }

    /// Reads every line.
    pub fn run(&mut self, mut observer: Observing<'_>) -> Result<()> {
        if !self.budget.is_workable() {
            return Err(Halt::Memory { position: None, what: "the pipeline".into(), room: 0 }.into());
        }
        // A read may wait for the producer, so all that has arrived is dealt with before it.
        let may_wait = self.input.following.is_some() || observer.is_some() && self.input.may_wait;
        let threads = if may_wait { 1 } else { self.budget.threads };
        let read =
            std::thread::scope(|scope| self.lines(&mut Pool::new(scope, threads, BATCHES_PER_THREAD), &mut observer));
        self.spare = Vec::new();
        self.input.show_progress();
        read
    }

    fn lines(&mut self, pool: &mut Pool<'_, '_>, observer: &mut Observing<'_>) -> Result<()> {
        let (mut batch, mut position) = (LineBatch::default(), Position::START);
        // The batch starts at `position`. So many of its bytes are filled, and so many are known to hold no line feed.
        let (mut filled, mut searched) = (0, 0);
        while !self.has_ended {
            if filled == searched {
                self.input.following.inspect(|it| it.is_finished.set(self.contents.has_ended && filled == 0));
                filled += self.read(&mut batch, filled)?;
            }
            let last = memchr::memrchr(b'\n', &batch.buffer[searched..filled]).map(|at| searched + at + 1);
            if let Some(end) = last.or(self.has_ended.then_some(filled)) {
                let (mut next, lines) = (self.spare.pop().unwrap_or_default(), Span { position, length: end as u64 });
                next.buffer.resize(next.buffer.len().max(filled - end), 0);
                next.buffer[..filled - end].copy_from_slice(&batch.buffer[end..filled]);
                batch.outline.loses_repeats = self.contents.earlier().is_some();
                (position, filled) = (position.after(&batch.buffer[..end]), filled - end);
                pool.submit((std::mem::replace(&mut batch, next), lines));
                while pool.is_full() && self.commit_next(pool, observer)? {}
            } else if filled >= self.budget.large_record || self.gap.is_some() {
                while self.commit_next(pool, observer)? {}
                (position, filled) = self.open_line(&mut batch, Span { position, length: filled as u64 }, observer)?;
                searched = 0;
                continue;
            }
            searched = filled;
        }
        while self.commit_next(pool, observer)? {}
        self.end(position)
    }

    /// Reads once, after the first `filled` bytes of the batch.
    fn read(&mut self, batch: &mut LineBatch, filled: usize) -> Result<usize> {
        let end = filled + self.budget.batch;
        batch.buffer.resize(batch.buffer.len().max(end + PADDING), 0);
        let count = self.input.read(&mut batch.buffer[filled..end]);
        self.contents.store.proceed()?;
        self.contents.keep(&batch.buffer[filled..filled + count])?;
        self.gap = self.input.pass_gap().and_then(|gap| Damage::of_error(Position::START, &gap));
        self.has_ended = count == 0 && self.gap.is_none();
        self.contents.is_partial |= self.input.following.is_some_and(|following| following.is_interrupted.get());
        Ok(count)
    }

    /// Adds the oldest batch in flight to the contents. Returns whether there was one.
    fn commit_next(&mut self, pool: &mut Pool<'_, '_>, observer: &mut Observing<'_>) -> Result<bool> {
        let Some((batch, offset)) = pool.next(&mut ()).transpose()? else { return Ok(false) };
        self.commit(&batch.outline, Some((offset, &batch.buffer)), observer)?;
        self.spare.push(batch);
        Ok(true)
    }

    /// Adds an outline to the contents. `lines` are the offset and the bytes of its lines, if it is of whole ones.
    fn commit(&mut self, outline: &Outline, lines: Option<(u64, &[u8])>, observer: &mut Observing<'_>) -> Result<()> {
        self.contents.root = self.contents.root.or(outline.root);
        // A second reading leaves out what the first had only read ahead.
        let last_piece = self.contents.earlier().map_or(u64::MAX, |earlier| earlier.last_piece);
        let mut pieces = outline.pieces().take_while(|piece| piece.span.position.offset <= last_piece).peekable();
        while let Some(piece @ Piece { part, span, text }) = pieces.next() {
            // A reader that fails gets the blame for the line that it cuts off.
            if let Part::Odd(Oddity::Lost { is_cut: true }, _) = part
                && self.has_ended
                && span.end() == self.contents.length
                && (self.contents.is_partial || self.input.error().is_some())
            {
                self.contents.whole_until.get_or_insert(span.position.offset);
                self.cut_line = Some(span);
                continue;
            }
            self.add(piece, lines, observer)?;
            if let (Part::Run { .. }, Some(id)) = (part, text)
                && let Some(message) = self.contents.change_run_id(id)
            {
                let part = Part::Odd(Oddity::RunChange, 0);
                self.add(Piece { part, span, text: Some(message.as_bytes()) }, lines, observer)?;
            }
            if let Some(observer) = observer.as_mut().filter(|_| lines.is_some())
                && pieces.peek().is_none_or(|next| next.span.position.line != span.position.line)
            {
                observer.line(&self.contents)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn add(&mut self, piece: Piece<'_>, lines: Option<(u64, &[u8])>, observer: &mut Observing<'_>) -> Result<()> {
        self.contents.add(piece)?;
        let Some(observer) = observer else { return Ok(()) };
        let bytes = lines.map(|(offset, bytes)| &bytes[(piece.span.position.offset - offset) as usize..]);
        observer.piece(&self.contents, piece, bytes)
    }

    /// Takes in a line that is too long to hold or that a gap cuts off, of which `line` has been read.
    /// Returns where the next line starts, and how many bytes from there on are in the batch.
    #[cold]
    fn open_line(
        &mut self,
        batch: &mut LineBatch,
        mut line: Span,
        observer: &mut Observing<'_>,
    ) -> Result<(Position, usize)> {
        let mut next = None;
        while next.is_none() && self.gap.is_none() && !self.has_ended {
            self.input.following.inspect(|following| following.is_finished.set(false));
            let count = self.read(batch, 0)?;
            let end = memchr::memchr(b'\n', &batch.buffer[..count]);
            line.length += end.unwrap_or(count) as u64;
            if let Some(end) = end {
                batch.buffer.copy_within(end + 1..count, 0);
                next = Some((
                    Position { line: line.position.line + 1, column: 1, offset: line.end() + 1 },
                    count - end - 1,
                ));
            }
        }
        if let Some(gap) = self.gap.take() {
            // An empty line shares its number with the next, and so would not be counted.
            self.contents.lines += u64::from(line.length == 0);
            let part = Part::Odd(Oddity::Lost { is_cut: false }, line.length);
            self.add(Piece { part, span: line, text: Some(gap.message.as_bytes()) }, None, observer)?;
        } else {
            self.long_line(line, observer)?;
        }
        observer.as_mut().map_or(Ok(()), |observer| observer.line(&self.contents))?;
        Ok(next.unwrap_or((line.at(line.length), 0)))
    }

    /// A line counts whole or not at all, so a long one is read once for its syntax, and again for its pieces.
    fn long_line(&mut self, line: Span, observer: &mut Observing<'_>) -> Result<()> {
        let (mut outline, allowance, mut unread) = (Outline::default(), allowance(&self.budget), [line; 2]);
        outline.loses_repeats = self.contents.earlier().is_some();
        let loss = outline.frame(line, allowance, |outline, out| {
            outline.clear();
            self.contents.read_on(&mut unread[0], out)
        })?;
        outline.clear();
        let is_sound = loss.as_ref().is_none_or(|loss| loss.oddity == Oddity::Repeat);
        loss.into_iter().for_each(|loss| outline.push_loss(line, loss, 0));
        if is_sound {
            outline.frame(line, allowance, |outline, out| {
                self.commit(outline, None, observer)?;
                outline.clear();
                self.contents.read_on(&mut unread[1], out)
            })?;
        }
        self.commit(&outline, None, observer)
    }

    /// Ends the pass. If the reader has failed, at `position`, that loses a line or halts the check.
    fn end(&mut self, position: Position) -> Result<()> {
        let Some(error) = self.input.error() else { return Ok(()) };
        match Damage::of_error(position, error) {
            None => Err(Halt::Read { position, error: io::Error::new(error.kind(), error.to_string()) }.into()),
            Some(Damage { flaw: Flaw::Cut, .. }) if self.contents.is_partial => Ok(()),
            Some(damage) => {
                self.contents.break_off(self.cut_line.unwrap_or(Span { position, length: 0 }), &damage.message)
            }
        }
    }
}
