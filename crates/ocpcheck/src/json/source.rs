use super::{Position, is_space};
use crate::limits::{BATCH, KIB, MIB};
use crate::stage::Stage;
use std::io::{self, Read};
use std::ops::Range;

/// A window that moves forward over a reader. It never seeks.
pub(crate) struct Source<'r> {
    reader: &'r mut dyn Read,
    /// `buffer[start..end]` has been read and not yet consumed.
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    /// Of `buffer[start]`.
    position: Position,
    /// How much a read asks for. It grows with the input, so that a small document needs only a small buffer.
    appetite: usize,
    max_appetite: usize,
    ended: bool,
    /// A failed read looks like the end of the input, so that an earlier syntax error is still found first.
    error: Option<io::Error>,
}

/// Bytes taken out of a [`Source`], in a buffer that can go back to it for reuse.
pub(crate) struct Chunk {
    buffer: Vec<u8>,
    range: Range<usize>,
    pub position: Position,
}

impl Default for Chunk {
    fn default() -> Self {
        Self { buffer: Vec::new(), range: 0..0, position: Position::START }
    }
}

impl Chunk {
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[self.range.clone()]
    }

    pub fn offsets(&self) -> Range<u64> {
        self.position.offset..self.position.offset + self.range.len() as u64
    }
}

impl<'r> Source<'r> {
    /// With `gulp`, a read asks for many batches at once.
    pub fn new(reader: &'r mut dyn Read, gulp: bool) -> Self {
        let max_appetite = if gulp { MIB } else { BATCH };
        let (buffer, position, appetite) = (Vec::new(), Position::START, 8 * KIB);
        Self { reader, buffer, start: 0, end: 0, position, appetite, max_appetite, ended: false, error: None }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    pub fn position(&self) -> Position {
        self.position
    }

    /// The position after the last byte read.
    pub fn frontier(&self) -> Position {
        self.position.after(self.bytes())
    }

    /// How many bytes have been read.
    pub fn offset_read(&self) -> u64 {
        self.position.offset + self.bytes().len() as u64
    }

    pub fn error(&self) -> Option<&io::Error> {
        self.error.as_ref()
    }

    pub fn advance(&mut self, count: usize) {
        self.position = self.position.after(&self.bytes()[..count]);
        self.start += count;
    }

    /// Reads once. Returns false at the end of the input.
    pub fn read_more(&mut self) -> bool {
        self.read_up_to(usize::MAX)
    }

    /// Reads until the window holds `count` bytes or the input ends.
    pub fn fill_to(&mut self, count: usize) {
        while self.bytes().len() < count && self.read_up_to((count - self.bytes().len()).max(KIB)) {}
    }

    fn read_up_to(&mut self, wanted: usize) -> bool {
        let wanted = wanted.min(self.appetite);
        if !self.ended && self.buffer.len() - self.end < wanted.div_ceil(2) {
            if self.start > 0 {
                self.buffer.copy_within(self.start..self.end, 0);
                (self.start, self.end) = (0, self.end - self.start);
            }
            self.buffer.resize(self.buffer.len().max(self.end + wanted), 0);
        }
        while !self.ended {
            let limit = self.buffer.len().min(self.end + wanted);
            match Stage::Reading.run(|| self.reader.read(&mut self.buffer[self.end..limit])) {
                Ok(0) => self.ended = true,
                Ok(count) => {
                    self.end += count;
                    self.appetite = self.appetite.max(2 * count).min(self.max_appetite);
                    return true;
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => (self.ended, self.error) = (true, Some(error)),
            }
        }
        false
    }

    /// Consumes white space and returns the byte after it.
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            let spaces = self.bytes().iter().take_while(|&&byte| is_space(byte)).count();
            self.advance(spaces);
            if let Some(&byte) = self.bytes().first() {
                return Some(byte);
            }
            if !self.read_more() {
                return None;
            }
        }
    }

    /// Moves `count` bytes into `chunk`. Copies them or what follows them, whichever is less.
    pub fn take(&mut self, count: usize, chunk: &mut Chunk) {
        let taken = self.start..self.start + count;
        chunk.position = self.position;
        self.advance(count);
        let rest = self.start..self.end;
        // A small chunk never walks off with a large buffer.
        let swaps = rest.len() < count && self.buffer.len() <= 4 * count;
        let copied = if swaps { rest.clone() } else { taken.clone() };
        if chunk.buffer.len() < copied.len() {
            chunk.buffer.resize(copied.len(), 0);
        }
        chunk.buffer[..copied.len()].copy_from_slice(&self.buffer[copied]);
        chunk.range = 0..count;
        if swaps {
            std::mem::swap(&mut self.buffer, &mut chunk.buffer);
            (chunk.range, self.start, self.end) = (taken, 0, rest.len());
        }
    }

    /// Undoes the latest calls of [`take`](Self::take), given their chunks in order.
    pub fn put_back(&mut self, chunks: &[&Chunk]) {
        let parts: Vec<&[u8]> = chunks.iter().map(|chunk| chunk.bytes()).chain([self.bytes()]).collect();
        self.buffer = parts.concat();
        (self.start, self.end) = (0, self.buffer.len());
        self.position = chunks.first().map_or(self.position, |chunk| chunk.position);
    }
}
