//! An archive's compressed bytes, with a look ahead.

use super::Failing;
use memchr::memmem::Finder;
use std::io::{ErrorKind, Read};

const READ: usize = 32 << 10;
/// A run of this many zeros may be a hole that a crash has left.
pub(super) const HOLE: usize = 16;

/// Hands out compressed bytes in stretches. A stretch ends where a member may start, and before zeros that may be a crash's.
pub(super) struct CompressedBytes<R> {
    reader: R,
    buffer: Vec<u8>,
    /// Where the unread bytes start and end in the buffer, and where the current stretch ends.
    start: usize,
    end: usize,
    stretch_end: usize,
    offset: u64,
    has_ended: bool,
    /// The error of a read that failed. Such a read looks like the end, so that the bytes before it are still decoded.
    pub failure: Option<Failing>,
    signature: Finder<'static>,
    hole: Finder<'static>,
}

impl<R: Read> CompressedBytes<R> {
    /// A reader of an archive whose every member starts with `signature`.
    pub fn new(reader: R, signature: &'static [u8]) -> Self {
        Self {
            reader,
            buffer: vec![0; READ],
            start: 0,
            end: 0,
            stretch_end: 0,
            offset: 0,
            has_ended: false,
            failure: None,
            signature: Finder::new(signature),
            hole: Finder::new(&[0; HOLE]),
        }
    }

    /// The offset of the next byte.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The unread bytes. There are at least `count`, unless the input ends first.
    pub fn peek(&mut self, count: usize) -> &[u8] {
        while self.end - self.start < count && !self.has_ended {
            if self.start > 0 {
                self.buffer.copy_within(self.start..self.end, 0);
                self.stretch_end = self.stretch_end.saturating_sub(self.start);
                (self.start, self.end) = (0, self.end - self.start);
            }
            if self.end == self.buffer.len() {
                self.buffer.resize(self.end + READ, 0);
            }
            match self.reader.read(&mut self.buffer[self.end..]) {
                Ok(count) => (self.end, self.has_ended) = (self.end + count, count == 0),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => (self.has_ended, self.failure) = (true, Some(Failing(error))),
            }
        }
        &self.buffer[self.start..self.end]
    }

    pub fn is_at_end(&mut self) -> bool {
        self.peek(1).is_empty()
    }

    pub fn consume(&mut self, count: usize) {
        self.start += count;
        self.offset += count as u64;
    }

    /// What is left of the current stretch. This never waits for input.
    pub fn stretch(&self) -> &[u8] {
        &self.buffer[self.start..self.stretch_end.max(self.start)]
    }

    /// Begins a stretch with the next byte, whatever that is.
    pub fn begin_stretch(&mut self) {
        let (bytes, signature) = (&self.buffer[self.start..self.end], self.signature.needle());
        let Some(rest) = bytes.get(1..bytes.len().min(READ)) else { return };
        let begun = |length: &usize| rest.ends_with(&signature[..*length]);
        let end = self.signature.find(rest);
        let end = end.unwrap_or_else(|| rest.len() - (1..signature.len()).rev().find(begun).unwrap_or(0));
        let end = self.hole.find(&rest[..end]).unwrap_or(end);
        self.stretch_end = self.start + 1 + rest[..end].iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    }

    /// Reads past zeros, and counts them.
    pub fn skip_zeros(&mut self) -> u64 {
        let start = self.offset;
        while let count @ 1.. = self.peek(1).iter().take_while(|&&byte| byte == 0).count() {
            self.consume(count);
        }
        self.offset - start
    }

    /// Reads past the next byte, which has been peeked at, and on to where a member may start.
    pub fn skip_stretch(&mut self) {
        self.begin_stretch();
        self.consume(self.stretch().len());
        self.skip_zeros();
    }

    /// Whether the next bytes are the signature. It waits for more only while they may be.
    pub fn is_at_signature(&mut self) -> bool {
        (0..self.signature.needle().len())
            .all(|at| self.peek(at + 1).get(at).copied() == Some(self.signature.needle()[at]))
    }

    /// Reads past all that is left.
    pub fn drain(&mut self) {
        while let count @ 1.. = self.peek(1).len() {
            self.consume(count);
        }
    }
}
