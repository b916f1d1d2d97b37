//! A framer and its input, which lets the output copy what it has passed.

use super::output::Output;
use crate::budget::Budget;
use crate::cancel::Cancel;
use crate::halt::{Halt, Result};
use crate::json::{Fault, Frame, Framer, Interest, Position, Spelling, Token, text};
use crate::limits::BATCH;
use crate::pipeline::{Input, MEMORY_PER_BYTE};
use std::io;

pub(super) struct Reader<'r> {
    pub framer: Framer,
    pub input: Input<'r>,
    pub cancel: Cancel,
    /// The text of the latest key that [`token`](Self::token) has read, unless it was too long to keep.
    pub key: Option<Vec<u8>>,
}

impl<'r> Reader<'r> {
    pub fn new(input: Input<'r>, budget: &Budget, cancel: Cancel) -> Self {
        let framer = Framer::new(Vec::new(), budget.large_record.max(budget.state / MEMORY_PER_BYTE));
        Self { framer, input, cancel, key: None }
    }

    /// The offset of the next byte to be read.
    pub fn offset(&self) -> u64 {
        self.framer.position().offset
    }

    /// The position up to which the input has been read.
    pub fn end(&self) -> Position {
        self.framer.frontier()
    }

    pub fn error(&self) -> Option<&io::Error> {
        self.input.error()
    }

    /// The next frame other than [`Frame::More`].
    pub fn next(&mut self, output: &mut Output<'_>) -> Result<Frame> {
        self.next_with(output, |_, _| Interest::Nothing)
    }

    fn next_with(
        &mut self,
        output: &mut Output<'_>,
        mut visit: impl FnMut(Token, Spelling<'_>) -> Interest,
    ) -> Result<Frame> {
        loop {
            self.cancel.proceed()?;
            match self.framer.next_with(&mut visit) {
                Ok(Frame::More) => {
                    // The framer is about to drop bytes, and the read may wait for long.
                    output.copy_from(&self.framer)?;
                    output.flush()?;
                    match self.input.read(self.framer.spare(BATCH)) {
                        0 => self.framer.end_input(),
                        count => self.framer.filled(count),
                    }
                }
                Ok(Frame::End) if self.error().is_some() => return Err(Halt::Json(Fault::Cut).into()),
                Ok(frame) => return Ok(frame),
                Err(fault) => return output.copy_from(&self.framer).and(Err(fault.into())),
            }
        }
    }

    /// Reads one token of a streamed value, and returns where it starts.
    pub fn token(&mut self, output: &mut Output<'_>) -> Result<(Token, Position)> {
        let (mut read, mut key, mut may_be_number) = ((Token::Close, 0), None, false);
        self.next_with(output, |token, Spelling { length, bytes }| {
            read = (token, length as u64);
            match (token, bytes) {
                (Token::Key, Some([_, inside @ .., _])) => key = Some(text::unescape(inside)),
                (Token::Scalar, _) => may_be_number = !matches!(bytes, Some([b't' | b'f' | b'n', ..])),
                _ => {}
            }
            Interest::Pause
        })?;
        if may_be_number {
            self.refuse_cut_number()?;
        }
        let ((token, length), end) = (read, self.framer.position());
        self.key = key;
        Ok((token, Position { column: end.column - length, offset: end.offset - length, ..end }))
    }

    /// A number that has just been read may have lost digits if the input ends with it.
    pub fn refuse_cut_number(&self) -> Result<()> {
        let is_last = self.framer.has_ended() && self.framer.unread().is_empty();
        if is_last { Err(Halt::Json(Fault::Cut).into()) } else { Ok(()) }
    }

    /// Passes over streamed tokens until `open` more brackets have closed. With none, that is one value, or else the
    /// bracket that ends its array, for which it returns false.
    pub fn skip(&mut self, open: usize, output: &mut Output<'_>) -> Result<bool> {
        let mut depth = open as isize;
        self.next_with(output, |token, _| {
            depth += isize::from(token.opens()) - isize::from(token == Token::Close);
            if depth > 0 { Interest::Nothing } else { Interest::Pause }
        })?;
        Ok(depth == 0)
    }
}
