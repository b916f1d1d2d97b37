//! Splits JSON Lines into documents, without copying a short line or holding a long one.

use crate::content::Failing;
use crate::hint::BYTE_ORDER_MARK;
use crate::{Content, Start};
use ocpcheck::Cancel;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::sync::Arc;

/// How much is read at a time, unless lines are longer.
const READ: usize = 256 << 10;

/// A line within a buffer that it shares with its neighbours.
pub(crate) struct Line {
    buffer: Arc<Vec<u8>>,
    range: Range<usize>,
    /// How many bytes before the `range` are the line's indent, if that has been kept.
    indent: usize,
}

impl Line {
    /// A line, or any small document, with a buffer of its own.
    pub fn new(indent: &[u8], bytes: &[u8]) -> Self {
        let buffer = [indent, bytes].concat();
        Self { range: indent.len()..buffer.len(), indent: indent.len(), buffer: Arc::new(buffer) }
    }

    /// The document with the indent that has been kept.
    pub fn with_indent(&self) -> &[u8] {
        &self.buffer[self.range.start - self.indent..self.range.end]
    }

    pub fn bytes(&self) -> &[u8] {
        &self.buffer[self.range.clone()]
    }
}

pub(crate) enum Next {
    /// A line that has been read whole. The last one may have no line break.
    Whole {
        line: Line,
        has_break: bool,
    },
    /// A document starts here, and [`Lines`] reads as that line until it ends.
    Stream,
    /// The lines in the buffer are used up. Going on takes a read.
    Spent,
    End,
}

/// The one line splitter. As a reader, it gives the rest of the current line, without its line feed.
pub(crate) struct Lines {
    pub content: Content,
    /// The place of the next byte.
    pub at: Start,
    buffer: Arc<Vec<u8>>,
    unread: Range<usize>,
    /// Earlier buffers, to be reused once no line holds them.
    retired: Vec<Arc<Vec<u8>>>,
    read_size: usize,
    /// A line of this many bytes or more is streamed.
    longest: usize,
    /// Whether `Next::Spent` has announced the next read.
    may_read: bool,
    has_ended: bool,
    /// Why the input ended, unless it was read whole.
    failure: Option<Failing>,
    /// Whether a check has read up to the failure, so that its report may name it.
    pub has_met_failure: bool,
    cancel: Cancel,
}

impl Lines {
    /// Splits an input of this `size`, if that is known. A line of `longest` bytes or more is streamed.
    pub fn new(content: Content, size: Option<u64>, longest: usize, cancel: Cancel) -> Self {
        let size = size.filter(|_| content.as_file().is_some()).unwrap_or(u64::MAX);
        Self {
            content,
            at: Start { line: 1, indent: 0, offset: 0 },
            buffer: Arc::default(),
            unread: 0..0,
            retired: Vec::new(),
            read_size: size.saturating_add(1).clamp(4 << 10, READ as u64).min(longest as u64) as usize,
            longest,
            may_read: false,
            has_ended: false,
            failure: None,
            has_met_failure: false,
            cancel,
        }
    }

    pub fn memory(&self) -> u64 {
        self.content.memory() + self.retired.iter().chain([&self.buffer]).map(|buffer| buffer.len() as u64).sum::<u64>()
    }

    fn unread(&self) -> &[u8] {
        &self.buffer[self.unread.clone()]
    }

    fn consume(&mut self, count: usize) {
        self.unread.start += count;
        self.at.indent += count as u64;
        self.at.offset += count as u64;
    }

    /// Moves what is unread to the front of a buffer that no line holds, and reads as much as has arrived.
    fn refill(&mut self) {
        let kept = self.unread.len();
        if let Some(buffer) = Arc::get_mut(&mut self.buffer) {
            buffer.copy_within(self.unread.clone(), 0);
        } else {
            let free = self.retired.iter().position(|buffer| Arc::strong_count(buffer) == 1);
            let mut next = free.map_or_else(Arc::default, |free| self.retired.swap_remove(free));
            let buffer = Arc::make_mut(&mut next);
            buffer.resize(buffer.len().max(kept), 0);
            buffer[..kept].copy_from_slice(self.unread());
            self.retired.push(std::mem::replace(&mut self.buffer, next));
        }
        let buffer = Arc::make_mut(&mut self.buffer);
        buffer.resize(buffer.len().max(self.read_size).max(self.longest.min(4 * kept)), 0);
        self.unread = 0..kept;
        while !self.has_ended && self.unread.end < buffer.len() && (self.unread.end == kept || self.content.is_ready())
        {
            let read = match self.cancel.is_cancelled() {
                true => Err(io::Error::other("cancelled")),
                false => self.content.read(&mut buffer[self.unread.end..]),
            };
            match read {
                Ok(0) => self.has_ended = true,
                Ok(count) => self.unread.end += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => (self.has_ended, self.failure) = (true, Some(Failing(error))),
            }
        }
    }

    /// Passes one white space character or the byte order mark, if the buffer goes on with one, and returns it.
    fn pass_space(&mut self) -> Option<&[u8]> {
        let length = match self.unread() {
            unread if self.at.offset == 0 && unread.starts_with(BYTE_ORDER_MARK) => BYTE_ORDER_MARK.len(),
            [b' ' | b'\t' | b'\r' | b'\n', ..] => 1,
            _ => return None,
        };
        self.consume(length);
        let space = &self.buffer[self.unread.start - length..self.unread.start];
        if space == b"\n" {
            (self.at.line, self.at.indent) = (self.at.line + 1, 0);
        }
        Some(space)
    }

    /// Copies blank lines and indentation. Returns whether a document follows, which is then read as a stream.
    pub fn copy_space(&mut self, out: &mut dyn Write) -> io::Result<bool> {
        while self.has_more() {
            let Some(space) = self.pass_space() else { return Ok(true) };
            out.write_all(space)?;
        }
        Ok(false)
    }

    /// Whether the input has another byte. It reads if the buffer is used up.
    fn has_more(&mut self) -> bool {
        if self.unread.is_empty() && !self.has_ended {
            self.refill();
        }
        !self.unread.is_empty()
    }

    /// Skips blank lines, and returns what follows them with its start. `skipped` is shown each byte of white space.
    pub fn next(&mut self, mut skipped: impl FnMut(u8)) -> (Start, Next) {
        loop {
            while let Some(space) = self.pass_space() {
                if let &[byte] = space {
                    skipped(byte);
                }
            }
            let (start, unread) = (self.at, self.unread());
            if unread.is_empty() && self.has_ended {
                return (start, Next::End);
            }
            let is_last = self.has_ended && self.failure.is_none();
            let line_break = memchr::memchr(b'\n', unread);
            if let Some(length) = line_break.or(is_last.then_some(unread.len())) {
                let range = self.unread.start..self.unread.start + length;
                self.consume(length);
                let line = Line { buffer: self.buffer.clone(), range, indent: 0 };
                return (start, Next::Whole { line, has_break: line_break.is_some() });
            }
            // A line whose producer pauses is checked as far as it has come.
            let is_stalled = self.may_read && !unread.is_empty() && !self.content.is_ready();
            if self.has_ended || unread.len() >= self.longest || is_stalled {
                return (start, Next::Stream);
            }
            self.may_read = !self.may_read;
            if self.may_read {
                return (start, Next::Spent);
            }
            self.refill();
        }
    }

    /// Whether a streamed line has been read up to its line break.
    pub fn is_at_line_break(&self) -> bool {
        self.unread().first() == Some(&b'\n')
    }

    /// Discards what a check left of a streamed line.
    pub fn skip_line(&mut self) {
        self.may_read = false;
        // A failure is kept, and gets a row of its own.
        drop(io::copy(self, &mut io::sink()));
    }

    /// Whether the input has failed, and no line's reader has been given the error.
    pub fn has_unreported_failure(&self) -> bool {
        self.failure.is_some() && !self.has_met_failure
    }

    /// Takes the error that ended the input, as a reader that fails with it.
    pub fn take_failure(&mut self) -> Option<Failing> {
        self.failure.take()
    }
}

impl Read for Lines {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if !self.has_more() {
            self.has_met_failure = self.failure.is_some();
            return self.failure.as_mut().map_or(Ok(0), |failure| failure.read(out));
        }
        let bytes = &self.unread()[..self.unread.len().min(out.len())];
        let count = memchr::memchr(b'\n', bytes).unwrap_or(bytes.len());
        out[..count].copy_from_slice(&bytes[..count]);
        self.consume(count);
        Ok(count)
    }
}
