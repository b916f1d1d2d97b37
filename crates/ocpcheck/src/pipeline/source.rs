//! A framer, and the input that feeds it.

use super::Input;
use crate::budget::Budget;
use crate::cancel::Cancel;
use crate::halt::{Halt, Result};
use crate::json::{Fault, Frame, Framer, Interest, Spelling, Token};
use crate::limits::{BATCH, MIB};

/// What a record takes while it is checked on a tape: copies of its bytes; and for its tokens, their nodes and
/// whatever the walker and the rules collect of them. tests/library/memory/growth.rs holds every rule to this.
pub(crate) const MEMORY_PER_BYTE: usize = 5;
pub(crate) const MEMORY_PER_TOKEN: usize = 128;

pub(super) struct Source<'r> {
    pub framer: Framer,
    pub input: Input<'r>,
    /// Whether a read may wait for a stalled producer while somebody waits for findings. If so, nothing is read before
    /// all that has arrived is checked.
    pub is_live: bool,
    /// How much a read asks for. For a live input it grows, so that what has piled up can be checked on many threads.
    read_size: usize,
    pub cancel: &'r Cancel,
}

impl<'r> Source<'r> {
    /// A source that has read nothing yet. `buffer` is scratch space for its framer.
    pub fn new(input: Input<'r>, buffer: Vec<u8>, budget: &Budget, is_watched: bool, cancel: &'r Cancel) -> Self {
        let framer = Framer::new(buffer, budget.large_record.max(budget.state / MEMORY_PER_BYTE));
        Self { framer, is_live: is_watched && input.ranges().is_none(), input, read_size: BATCH, cancel }
    }

    /// Ends the reading, and returns the framer's scratch space.
    pub fn finish(self) -> Vec<u8> {
        self.input.show_progress();
        self.framer.into_buffer()
    }

    pub fn bytes_read(&self) -> u64 {
        self.input.bytes_read()
    }

    /// Whether the whole input is known to be shorter than this.
    pub fn is_shorter_than(&mut self, count: usize) -> bool {
        self.fill_to(count);
        self.framer.has_ended()
    }

    /// Reads until the framer has `count` unread bytes or the input ends, unless that could mean waiting.
    pub fn fill_to(&mut self, count: usize) {
        while self.framer.unread().len() < count
            && !self.framer.has_ended()
            && (!self.is_live || self.input.returned() > 0)
            && !self.cancel.is_cancelled()
        {
            self.read(count - self.framer.unread().len());
        }
    }

    fn read(&mut self, count: usize) {
        match self.input.read(self.framer.spare(count)) {
            0 => self.framer.end_input(),
            count => {
                self.framer.filled(count);
                self.read_size = if self.is_live { self.read_size.max(2 * count).min(MIB) } else { BATCH };
            }
        }
    }

    /// Hands the framer's unread bytes back to the input.
    pub fn put_back_unread(&mut self) {
        self.input.put_back(self.framer.unread());
        self.framer.drop_unread();
    }

    /// The next frame other than [`Frame::More`].
    pub fn next(&mut self) -> Result<Frame> {
        self.next_with(|_, _| Interest::Nothing)
    }

    /// Like [`next`](Self::next), and shows the tokens of a streamed value to `visit`.
    pub fn next_with(&mut self, mut visit: impl FnMut(Token, Spelling<'_>) -> Interest) -> Result<Frame> {
        loop {
            self.cancel.proceed()?;
            match self.framer.next_with(&mut visit)? {
                Frame::More => self.read(self.read_size),
                Frame::End if self.input.error().is_some() => return Err(Halt::Json(Fault::Cut).into()),
                frame => return Ok(frame),
            }
        }
    }

    /// Reads on to a frame that is the only one that can come.
    pub fn expect(&mut self, expected: Frame) -> Result<()> {
        match self.next()? {
            frame if frame == expected => Ok(()),
            frame => Err(unexpected(frame)),
        }
    }
}

#[cold]
pub(crate) fn unexpected(frame: Frame) -> Box<Halt> {
    Halt::Internal(format!("the framer gave {frame:?} out of turn")).into()
}
