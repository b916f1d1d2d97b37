//! The first pass: reads a journal once, and hands over the pieces of its lines in order.

use super::chunk::Chunk;
use super::contents::Contents;
use super::outline::{Outline, Part};
use super::text::Span;
use crate::budget::Budget;
use crate::halt::{self, Halt, Result};
use crate::json::{PADDING, Position, text};
use crate::pipeline;
use crate::pool::OrderedPool;
use crate::reader::{Following, Input, MEMORY_PER_BYTE};
use std::cell::RefCell;
use std::io;

/// The number of chunks that may be in flight for each thread.
const CHUNKS_PER_THREAD: usize = 3;

/// Is shown each piece of a line, once the first pass has added it to the contents.
pub(super) trait Observer {
    /// Takes a piece. Its `bytes`, if they are at hand, start with the piece and are padded.
    fn piece(
        &mut self,
        contents: &Contents<'_>,
        part: Part,
        span: Span,
        text: Option<&[u8]>,
        bytes: Option<&[u8]>,
    ) -> Result<()>;

    /// Is called at the end of each line that has pieces.
    fn line(&mut self, contents: &Contents<'_>) -> Result<()>;
}

pub(super) struct FirstPass<'i, 'c, 'r> {
    input: Input<'r>,
    pub contents: &'i mut Contents<'c>,
    following: Option<&'i Following>,
    pub budget: Budget,
    is_partial: bool,
    has_ended: bool,
    /// The gap that the latest read has met. If a line is open there, the reader gives a line feed next.
    gap: Option<io::Error>,
    /// The last line, if it is cut off and has not been taken in as lost.
    cut_line: Option<Span>,
    /// The chunks that have been added to the contents, and whose buffers can be filled again.
    #[expect(clippy::vec_box, reason = "chunks travel boxed")]
    spare: Vec<Box<Chunk>>,
}

type Pool<'scope, 'env> = OrderedPool<'scope, 'env, Box<Chunk>>;
type Observing<'o> = Option<&'o mut dyn Observer>;

/// The longest record or key of a line that is read piece by piece.
pub(super) fn allowance(budget: &Budget) -> usize {
    budget.large_record.max(budget.state / MEMORY_PER_BYTE / 2)
}

impl<'i, 'c, 'r> FirstPass<'i, 'c, 'r> {
    pub fn new(
        input: Input<'r>,
        contents: &'i mut Contents<'c>,
        following: Option<&'i Following>,
        budget: Budget,
        is_partial: bool,
    ) -> Self {
        Self {
            input,
            contents,
            following,
            budget,
            is_partial,
            has_ended: false,
            gap: None,
            cut_line: None,
            spare: Vec::new(),
        }
    }

    /// Takes in the lines that `fill` gives, which have been read once before, and are neither followed nor partial.
    pub fn take_in(
        fill: impl FnMut(&mut [u8]) -> Result<usize>,
        contents: &mut Contents<'_>,
        budget: Budget,
    ) -> Result<()> {
        halt::lend_reader(fill, |lines| FirstPass::new(Input::stream(lines), contents, None, budget, false).run(None))?
            .map(drop)
    }

    /// Reads every line. Returns whether the journal counts as partial.
    pub fn run(&mut self, mut observer: Observing<'_>) -> Result<bool> {
        if !self.budget.is_workable() {
            return Err(Halt::Memory { position: None, what: "the pipeline".into(), room: 0 }.into());
        }
        // A read may wait for the producer, so all that has arrived is dealt with before it.
        let may_wait = self.following.is_some() || observer.is_some() && self.input.ranges().is_none();
        let threads = if may_wait { 1 } else { self.budget.threads };
        let read =
            std::thread::scope(|scope| self.lines(&mut Pool::new(scope, threads, CHUNKS_PER_THREAD), &mut observer));
        self.spare = Vec::new();
        self.input.show_progress();
        read.map(|()| self.is_partial)
    }

    fn lines(&mut self, pool: &mut Pool<'_, '_>, observer: &mut Observing<'_>) -> Result<()> {
        let (mut chunk, mut position) = (self.spare.pop().unwrap_or_default(), Position::START);
        // The chunk starts at `position`. So many of its bytes are filled, and so many are known to hold no line feed.
        let (mut filled, mut searched) = (0, 0);
        while !self.has_ended {
            if filled == searched {
                if let Some(following) = self.following {
                    following.is_finished.set(self.contents.has_ended && filled == 0);
                }
                filled += self.read(&mut chunk, filled)?;
            }
            if let Some(gap) = self.gap.take() {
                while self.commit_next(pool, observer)? {}
                position = self.lose_at_gap(Span { position, length: filled as u64 }, &gap, observer)?;
                (filled, searched) = (0, 0);
                continue;
            }
            let last = memchr::memrchr(b'\n', &chunk.buffer[searched..filled]).map(|at| searched + at + 1);
            if let Some(end) = last.or(self.has_ended.then_some(filled)) {
                let mut next = self.spare.pop().unwrap_or_default();
                next.buffer.resize(next.buffer.len().max(filled - end), 0);
                next.buffer[..filled - end].copy_from_slice(&chunk.buffer[end..filled]);
                (chunk.length, chunk.position) = (end, position);
                chunk.outline.loses_repeats = self.contents.loses_repeats;
                (position, filled) = (position.after(&chunk.buffer[..end]), filled - end);
                pool.submit(std::mem::replace(&mut chunk, next));
                while pool.is_full() && self.commit_next(pool, observer)? {}
            } else if filled >= self.budget.large_record {
                while self.commit_next(pool, observer)? {}
                (position, filled) = self.long_line(&mut chunk, position, filled, observer)?;
                searched = 0;
                continue;
            }
            searched = filled;
        }
        while self.commit_next(pool, observer)? {}
        self.end(position)
    }

    /// Reads once, after the first `filled` bytes of the chunk.
    fn read(&mut self, chunk: &mut Chunk, filled: usize) -> Result<usize> {
        let end = filled + self.budget.batch;
        chunk.buffer.resize(chunk.buffer.len().max(end + PADDING), 0);
        let count = self.input.read(&mut chunk.buffer[filled..end]);
        self.contents.store.proceed()?;
        self.contents.text.keep(&chunk.buffer[filled..filled + count], &self.contents.store)?;
        self.contents.length += count as u64;
        self.gap = self.input.pass_gap();
        self.has_ended = count == 0 && self.gap.is_none();
        self.is_partial |= self.following.is_some_and(|following| following.is_interrupted.get());
        Ok(count)
    }

    /// Loses the line that a gap cuts off, which may be empty. Returns the position after it.
    #[cold]
    fn lose_at_gap(&mut self, line: Span, gap: &io::Error, observer: &mut Observing<'_>) -> Result<Position> {
        let (part, message) = (Part::Lost { distance: line.length, is_cut: false }, blame(gap));
        // An empty line shares its number with the next, and so would not be counted.
        self.contents.lines += u64::from(line.length == 0);
        self.contents.add(part, line, Some(message.as_bytes()))?;
        if let Some(observer) = observer {
            observer.piece(self.contents, part, line, Some(message.as_bytes()), None)?;
            observer.line(self.contents)?;
        }
        Ok(line.at(line.length))
    }

    /// Adds the oldest chunk in flight to the contents. Returns whether there was one.
    fn commit_next(&mut self, pool: &mut Pool<'_, '_>, observer: &mut Observing<'_>) -> Result<bool> {
        let Some(mut chunk) = pool.next(&mut ()) else { return Ok(false) };
        let halt = chunk.halt.take();
        if halt.is_none() {
            self.commit(&chunk.outline, Some((chunk.position.offset, &chunk.buffer)), observer)?;
        }
        self.spare.push(chunk);
        halt.map_or(Ok(true), Err)
    }

    /// Adds an outline to the contents. `lines` are the offset and the bytes of its lines, if it is of whole ones.
    fn commit(&mut self, outline: &Outline, lines: Option<(u64, &[u8])>, observer: &mut Observing<'_>) -> Result<()> {
        self.contents.root = self.contents.root.or(outline.root);
        for line in outline.pieces.chunk_by(|left, right| left.span.position.line == right.span.position.line) {
            for piece in line {
                let (part, span, text) = (piece.part, piece.span, outline.text(piece));
                let is_last = self.has_ended && span.end() == self.contents.length;
                // A reader that fails gets the blame for the line that it cuts off.
                if is_last
                    && matches!(part, Part::Lost { is_cut: true, .. })
                    && (self.is_partial || self.input.error().is_some())
                {
                    self.contents.whole_until.get_or_insert(span.position.offset);
                    self.cut_line = Some(span);
                    continue;
                }
                self.contents.add(part, span, text)?;
                if let Some(observer) = observer {
                    let bytes = lines.map(|(offset, bytes)| &bytes[(span.position.offset - offset) as usize..]);
                    observer.piece(self.contents, part, span, text, bytes)?;
                }
            }
            if let Some(observer) = observer.as_mut().filter(|_| lines.is_some()) {
                observer.line(self.contents)?;
            }
        }
        Ok(())
    }

    /// Takes in a line that is too long to hold, of which `length` bytes have been read.
    /// Returns where the next line starts, and how many bytes from there on are in the chunk.
    #[cold]
    fn long_line(
        &mut self,
        chunk: &mut Chunk,
        position: Position,
        length: usize,
        observer: &mut Observing<'_>,
    ) -> Result<(Position, usize)> {
        let mut line = Span { position, length: length as u64 };
        let next = loop {
            if let Some(following) = self.following {
                following.is_finished.set(false);
            }
            let count = self.read(chunk, 0)?;
            let end = memchr::memchr(b'\n', &chunk.buffer[..count]);
            line.length += end.unwrap_or(count) as u64;
            if let Some(end) = end {
                chunk.buffer.copy_within(end + 1..count, 0);
                break (Position { line: position.line + 1, column: 1, offset: line.end() + 1 }, count - end - 1);
            } else if self.has_ended {
                break (line.at(line.length), 0);
            } else if let Some(gap) = self.gap.take() {
                return Ok((self.lose_at_gap(line, &gap, observer)?, 0));
            }
        };
        // A line counts whole or not at all, so it is read once for its syntax, and again for its pieces.
        let mut outline = Outline::default();
        outline.loses_repeats = self.contents.loses_repeats;
        for is_trial in [true, false] {
            let allowance = allowance(&self.budget);
            let (first_pass, mut unread) = (RefCell::new(&mut *self), line);
            let read = |out: &mut [u8]| first_pass.borrow().contents.read_on(&mut unread, out);
            let pass_on = |outline: &mut Outline| {
                if outline.is_full() {
                    if !is_trial {
                        first_pass.borrow_mut().commit(outline, None, observer)?;
                    }
                    outline.clear();
                }
                Ok(())
            };
            let loss = outline.frame(line, allowance, read, pass_on)?;
            if is_trial {
                outline.clear();
            }
            if let Some(loss) = loss {
                outline.lose(line, loss);
                break;
            } else if is_trial {
                outline.mark_repeat(line, 0);
            }
        }
        self.commit(&outline, None, observer)?;
        observer.as_mut().map_or(Ok(()), |observer| observer.line(self.contents))?;
        Ok(next)
    }

    /// Ends the pass. If the reader has failed, at `position`, that loses a line or halts the check.
    fn end(&mut self, position: Position) -> Result<()> {
        let Some(error) = self.input.error() else { return Ok(()) };
        let is_corrupt = error.kind() == io::ErrorKind::InvalidData;
        if !pipeline::is_cut(error) && !is_corrupt {
            return Err(Halt::Read { position, error: io::Error::new(error.kind(), error.to_string()) }.into());
        }
        if self.is_partial && !is_corrupt {
            return Ok(());
        }
        let line = self.cut_line.unwrap_or(Span { position, length: 0 });
        self.contents.break_off(line, &blame(error))
    }
}

/// The message of the line that a reader's error cuts off.
fn blame(error: &io::Error) -> String {
    format!("the input is {}: {}", if pipeline::is_cut(error) { "cut off" } else { "corrupt" }, text::plain(error))
}
