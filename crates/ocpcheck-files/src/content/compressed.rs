//! An archive's compressed bytes, with a look ahead.

use super::Failing;
use memchr::memmem::Finder;
use std::fs::File;
use std::io::{ErrorKind, Read, Seek, SeekFrom};

const READ: usize = 32 << 10;
/// A run of this many zeros may be a hole that a crash has left.
pub(super) const HOLE: usize = 16;
/// The first bytes stay in the buffer up to this offset, so that they can be decoded again.
const KEPT_START: u64 = 1 << 10;

/// An input whose next bytes may not have been written yet. Only a pipe, of which this is a handle, can tell.
pub(super) struct LiveInput(pub Option<File>);

impl LiveInput {
    /// Whether nothing arrives for a tenth of a second, so that the writer has most likely said all that it has to say.
    pub fn pauses(&self) -> bool {
        #[cfg(unix)]
        if let Some(pipe) = &self.0 {
            use rustix::event::{PollFd, PollFlags, Timespec, poll};
            let pause = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };
            return rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(pipe, PollFlags::IN)], Some(&pause))) == Ok(0);
        }
        false
    }
}

/// Hands out compressed bytes in portions. A portion ends where a member may start, and before zeros that may be a crash's.
pub(super) struct CompressedBytes<R> {
    reader: R,
    live: Option<LiveInput>,
    buffer: Vec<u8>,
    /// Where the unread bytes start and end in the buffer, and where the current portion ends.
    start: usize,
    end: usize,
    portion_end: usize,
    offset: u64,
    /// The last four bytes that were read past, as a little-endian number.
    pub last_word: u32,
    has_ended: bool,
    /// The error of a read that failed. Such a read looks like the end, so that the bytes before it are still decoded.
    pub failure: Option<Failing>,
    signature: Finder<'static>,
    hole: Finder<'static>,
}

impl<R: Read> CompressedBytes<R> {
    /// A reader of an archive whose every member starts with `signature`. Its `head` has been read already.
    pub fn new(head: Vec<u8>, reader: R, live: Option<LiveInput>, signature: &'static [u8]) -> Self {
        Self {
            reader,
            live,
            start: 0,
            end: head.len(),
            buffer: head,
            portion_end: 0,
            offset: 0,
            last_word: 0,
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
            if self.start > 0 && self.offset > KEPT_START {
                self.buffer.copy_within(self.start..self.end, 0);
                self.portion_end = self.portion_end.saturating_sub(self.start);
                (self.start, self.end) = (0, self.end - self.start);
            }
            if self.buffer.len() < self.end + READ / 2 {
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
        for &byte in &self.buffer[self.start + count.saturating_sub(4)..self.start + count] {
            self.last_word = self.last_word >> 8 | u32::from(byte) << 24;
        }
        self.start += count;
        self.offset += count as u64;
    }

    /// What is left of the current portion. This never waits for input.
    pub fn portion(&self) -> &[u8] {
        &self.buffer[self.start..self.portion_end.max(self.start)]
    }

    /// Begins a portion with the next byte, whatever that is.
    pub fn begin_portion(&mut self) {
        let (bytes, signature) = (&self.buffer[self.start..self.end], self.signature.needle());
        let Some(rest) = bytes.get(1..bytes.len().min(READ)) else { return };
        let begun = |length: &usize| rest.ends_with(&signature[..*length]);
        let end = self.signature.find(rest);
        let end = end.unwrap_or_else(|| rest.len() - (1..signature.len()).rev().find(begun).unwrap_or(0));
        let end = self.hole.find(&rest[..end]).unwrap_or(end);
        self.portion_end = self.start + 1 + rest[..end].iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    }

    pub fn is_live(&self) -> bool {
        self.live.is_some()
    }

    /// Whether a pipe has paused with fewer unread bytes than a signature has.
    pub fn has_paused(&self) -> bool {
        self.end - self.start < self.signature.needle().len() && self.live.as_ref().is_some_and(LiveInput::pauses)
    }

    /// Makes a portion of a few zeros or a part of a signature, if a pipe pauses after them. They then end a flush: a
    /// writer pauses neither within a signature nor within a crash's zeros. Returns whether it has.
    pub fn begin_portion_before_pause(&mut self) -> bool {
        let mut wanted = 1;
        while self.is_live() && self.peek(wanted).len() >= wanted {
            let (bytes, signature) = (&self.buffer[self.start..self.end], self.signature.needle());
            let rest = &bytes[bytes.iter().take(HOLE).take_while(|&&byte| byte == 0).count()..];
            if bytes.len() >= HOLE || rest.len() >= signature.len() || !signature.starts_with(rest) {
                break;
            } else if self.live.as_ref().is_some_and(LiveInput::pauses) {
                self.portion_end = self.end;
                return true;
            }
            wanted = bytes.len() + 1;
        }
        false
    }

    /// Lets `look` read from the archive's first byte, unless that has been given up.
    pub fn look_from_start<T>(&mut self, look: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let read = (self.offset <= KEPT_START && self.start as u64 == self.offset).then_some(self.start)?;
        (self.start, self.offset) = (0, 0);
        let seen = look(self);
        self.consume(read);
        Some(seen)
    }

    /// Reads past zeros, and counts them.
    pub fn skip_zeros(&mut self) -> u64 {
        let start = self.offset;
        while let count @ 1.. = self.peek(1).iter().take_while(|&&byte| byte == 0).count() {
            self.consume(count);
        }
        self.offset - start
    }

    /// Reads past the next byte, which has been peeked at, and on to where a member may start. This never waits.
    pub fn skip_portion(&mut self) {
        self.begin_portion();
        self.consume(self.portion().len());
        self.consume(self.buffer[self.start..self.end].iter().take_while(|&&byte| byte == 0).count());
    }

    /// Whether the next bytes are the signature. It waits for more only while they may be.
    pub fn is_at_signature(&mut self) -> bool {
        (0..self.signature.needle().len())
            .all(|at| self.peek(at + 1).get(at).copied() == Some(self.signature.needle()[at]))
    }
}

impl<R: Read + Seek> CompressedBytes<R> {
    /// Goes on at this offset.
    pub fn seek(&mut self, offset: u64) {
        (self.start, self.end, self.portion_end, self.offset) = (0, 0, 0, offset);
        self.failure = self.reader.seek(SeekFrom::Start(offset)).err().map(Failing);
        self.has_ended = self.failure.is_some();
    }
}
