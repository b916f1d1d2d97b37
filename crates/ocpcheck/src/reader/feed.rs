//! A framer and the input that feeds it. Whoever searches past damage can look at any byte that is still kept.

use super::input::Input;
use crate::halt::Result;
use crate::json::token::skip_space;
use crate::json::{Fault, Framer, Syntax};
use crate::limits::{BATCH, LOOK_AHEAD, MIB};
use crate::options::Options;
use crate::spill::read_in_pieces;
use std::ops::Range;

/// The framer's window holds this many bytes that may be read again, beside a held value. More go to the backlog.
const ROOM: usize = MIB + BATCH;

/// What the grammar says of the bytes where a value should start.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Measured {
    /// The value is well-formed, and ends before this offset.
    Whole(u64),
    /// The value has a syntax error at this offset, or nests too deep there.
    Broken(u64),
    /// The input ends at this offset, inside the value.
    Cut(u64),
    /// The value is longer than was asked for, and well-formed that far.
    Long,
}

pub(crate) struct Feed<'r> {
    pub framer: Framer,
    pub input: Input<'r>,
    /// Whether a read may wait for a stalled producer while somebody waits for results. If so, nothing is read before
    /// all that has arrived is dealt with.
    pub is_live: bool,
    /// The bytes from this offset on stay within reach of [`copy`](Self::copy).
    pub wanted_from: u64,
    /// The bytes from this offset on may have to be searched. By default those are the unfinished record's.
    pub(super) searched_from: Option<u64>,
    pub options: &'r Options,
    /// How much a read asks for. For a live input it grows, so that what has piled up can be checked on many threads.
    read_size: usize,
}

impl<'r> Feed<'r> {
    pub(super) fn new(input: Input<'r>, framer: Framer, options: &'r Options) -> Self {
        Self { is_live: false, wanted_from: u64::MAX, searched_from: None, read_size: BATCH, framer, input, options }
    }

    /// Ends the reading, and returns the framer's scratch space.
    pub fn finish(self) -> Vec<u8> {
        self.input.show_progress();
        self.framer.into_buffer()
    }

    /// Reads until the framer has `count` unread bytes or the input ends, unless that could mean waiting.
    pub fn fill_to(&mut self, count: usize) -> Result<()> {
        while self.framer.unread().len() < count
            && !self.framer.has_ended()
            && (!self.is_live || self.input.returned() > 0)
        {
            self.read_up_to(count - self.framer.unread().len())?;
        }
        Ok(())
    }

    /// Gives the framer more bytes, or tells it that there are none.
    pub fn read(&mut self) -> Result<()> {
        self.read_up_to(self.read_size)
    }

    fn read_up_to(&mut self, count: usize) -> Result<()> {
        self.options.cancel.proceed()?;
        let needed = self.needed_from();
        self.input.release(needed);
        self.framer.kept_from = needed;
        let room = ROOM.saturating_add(if self.framer.is_holding() { self.framer.allowance } else { 0 });
        if self.framer.offset().saturating_sub(needed.max(self.framer.at_hand().start)) > room as u64 {
            self.keep_window()?;
            self.framer.kept_from = u64::MAX;
        }
        match self.input.read_on(self.framer.spare(count))? {
            0 => self.framer.end_input(),
            count => {
                self.framer.filled(count);
                self.read_size = if self.is_live { self.read_size.max(2 * count).min(MIB) } else { BATCH };
            }
        }
        Ok(())
    }

    fn needed_from(&self) -> u64 {
        self.searched_from.unwrap_or_else(|| self.framer.unfinished().offset).min(self.wanted_from)
    }

    /// Has the input keep those of the window's bytes that may be read again.
    fn keep_window(&mut self) -> Result<()> {
        let (at_hand, needed) = (self.framer.at_hand(), self.needed_from());
        let start = needed.clamp(at_hand.start, at_hand.end);
        self.input.keep(start, self.framer.bytes_from(start), needed, self.options)
    }

    /// Hands the framer's unread bytes back to the input.
    pub(super) fn put_back_unread(&mut self) {
        self.input.put_back(self.framer.unread());
        self.framer.drop_unread();
    }

    /// Makes an `offset` that has been read before the framer's next byte.
    #[inline]
    pub(super) fn go_to(&mut self, offset: u64) -> Result<()> {
        let at_hand = self.framer.at_hand();
        if offset < at_hand.start || offset > at_hand.end {
            return self.reload_from(offset);
        }
        self.framer.move_to(offset);
        Ok(())
    }

    #[cold]
    fn reload_from(&mut self, offset: u64) -> Result<()> {
        self.keep_window()?;
        self.framer.empty_at(offset);
        self.input.go_to(offset)
    }

    /// Goes on after a gap in an archive, at which the input has seemed to end.
    pub(super) fn pass_gap(&mut self) {
        self.input.pass_gap();
        self.framer.move_to(self.framer.at_hand().end);
        self.framer.drop_unread();
    }

    /// At least `count` bytes from an `offset` that has been reached before, unless the input ends first.
    #[inline]
    pub fn peek(&mut self, offset: u64, count: usize) -> Result<&[u8]> {
        self.go_to(offset)?;
        while self.framer.unread().len() < count && !self.framer.has_ended() {
            self.read()?;
        }
        Ok(self.framer.unread())
    }

    /// The first byte from `offset` on that is no white space, with its offset. It is `None` at the end of the input.
    #[inline]
    pub fn token_at(&mut self, offset: u64) -> Result<(u64, Option<u8>)> {
        self.token_before(offset, u64::MAX)
    }

    /// Like [`token_at`](Self::token_at), but gives up after much white space, as if the input ended there.
    pub(super) fn token_near(&mut self, offset: u64) -> Result<(u64, Option<u8>)> {
        self.token_before(offset, offset + LOOK_AHEAD as u64)
    }

    #[inline]
    fn token_before(&mut self, mut offset: u64, end: u64) -> Result<(u64, Option<u8>)> {
        loop {
            let bytes = self.peek(offset, 1)?;
            let bytes = &bytes[..(bytes.len() as u64).min(end - offset) as usize];
            let space = skip_space(bytes, 0);
            offset += space as u64;
            if space < bytes.len() || bytes.is_empty() {
                return Ok((offset, bytes.get(space).copied()));
            }
        }
    }

    /// Like [`token_at`](Self::token_at), after a bracket that may end the document. A followed file is not awaited.
    pub(super) fn token_after_root(&mut self, offset: u64) -> Result<(u64, Option<u8>)> {
        let was_finished = self.input.following.map(|following| following.is_finished.replace(true));
        let token = self.token_at(offset);
        self.input.following.zip(was_finished).inspect(|(following, was)| following.is_finished.set(*was));
        token
    }

    /// Reads at most `longest` bytes of the value at `start`, which stands inside `depth` arrays and objects.
    pub fn measure(&mut self, start: u64, depth: usize, longest: usize) -> Result<Measured> {
        let (mut syntax, mut at, mut wanted, until) = (Syntax::new(depth), start, 1, start + longest as u64);
        loop {
            let bytes = self.peek(at, wanted)?;
            let is_last = bytes.len() < wanted;
            let bytes = &bytes[..bytes.len().min((until - at) as usize)];
            let end = at + bytes.len() as u64;
            match syntax.read_value(bytes, at, depth, is_last).map_err(|fault| *fault) {
                Ok((count, true)) => return Ok(Measured::Whole(at + count as u64)),
                Ok(_) if is_last => return Ok(Measured::Cut(end)),
                Ok(_) if end == until => return Ok(Measured::Long),
                Ok((count, false)) => (at, wanted) = (at + count as u64, bytes.len() - count + 1),
                Err(Fault::Malformed { position, .. } | Fault::Limit { position, .. }) => {
                    return Ok(Measured::Broken(position.offset));
                }
                Err(_) => return Ok(Measured::Broken(at)),
            }
        }
    }

    /// Shows the [wanted](Self::wanted_from) bytes before `end`, which then are no longer wanted.
    #[inline]
    pub fn pass_on(&mut self, end: u64, show: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        if self.wanted_from < end {
            self.copy(self.wanted_from..end, show)?;
            self.wanted_from = end;
        }
        Ok(())
    }

    /// A few bytes that have been read and are still kept.
    pub fn bytes(&mut self, range: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.copy(range, |piece| {
            bytes.extend_from_slice(piece);
            Ok(())
        })?;
        Ok(bytes)
    }

    /// Shows bytes that have been read and are still kept, piece by piece.
    #[inline]
    pub fn copy(&mut self, range: Range<u64>, mut show: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let at_hand = self.framer.at_hand();
        if at_hand.start <= range.start && range.end <= at_hand.end {
            return show(&self.framer.bytes_from(range.start)[..(range.end - range.start) as usize]);
        }
        self.keep_window()?;
        read_in_pieces(range, |offset, out| self.input.read_again(offset, out), show)
    }
}
