//! Splits JSON Lines into documents, without copying a short line or holding a long one.
//!
//! A gap in an archive ends its line as a failure of the input does, and the lines after it follow.

use super::hint::BYTE_ORDER_MARK;
use super::{Content, Failing, MemberOrigin, PassedLines};
use crate::wording;
use ocpcheck::{Cancel, Gap};
use serde::{Deserialize, Serialize};
use std::io::{self, Read, Write};
use std::ops::Range;
use std::sync::Arc;

/// How much is read at a time, unless lines are longer.
const READ: usize = 256 << 10;

/// A line with a longer indent is streamed, since a gate must keep the indent too.
const LONGEST_INDENT: u64 = 1 << 10;

/// Where a document starts in a JSON Lines file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Start {
    /// The number of the line, counted from 1.
    pub line: u64,
    /// How many bytes of the line come before the document.
    pub indent: u64,
    /// The offset of the document's first byte, after any decompression.
    pub offset: u64,
}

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
    /// A document starts here, and [`Lines`] reads as that line until it ends. A gap between lines is such a line too.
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
    /// Whether the input has ended, or has a gap, after the buffer's bytes.
    has_ended: bool,
    has_gap: bool,
    /// Why the input ended, unless it was read whole.
    failure: Option<Failing>,
    /// Whether a check has read up to the failure, so that its report may name it.
    pub has_met_failure: bool,
    /// Whether the failure is to be given as a line of its own, unless another line's report takes it.
    is_failure_due: bool,
    /// The member of the latest bytes, if a gate reads.
    origin: MemberOrigin,
    /// The lines that a gate has passed on, if one reads.
    passed: Option<Arc<PassedLines>>,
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
            has_gap: false,
            failure: None,
            has_met_failure: false,
            is_failure_due: false,
            origin: MemberOrigin::default(),
            passed: None,
            cancel,
        }
    }

    /// Splits for a gate. Each line of a member that is known to be corrupt fails at its end. If a member proves corrupt
    /// after some of its lines have `passed`, its failure leaves the input unchecked.
    pub fn for_gate(self, passed: Arc<PassedLines>) -> Self {
        passed.begin_member(1);
        Self { passed: Some(passed), ..self }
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
        let (size, mut origin) = (buffer.len(), None);
        while !self.has_ended && self.unread.end < size && (self.unread.end == kept || self.content.is_ready()) {
            let read = match self.cancel.is_cancelled() {
                true => Err(io::Error::other("cancelled")),
                false => self.content.read(&mut Arc::make_mut(&mut self.buffer)[self.unread.end..]),
            };
            match read {
                Ok(0) => self.has_ended = true,
                Ok(count) => {
                    self.unread.end += count;
                    origin = self.content.origin().filter(|_| self.passed.is_some()).cloned();
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => {
                    self.has_gap = Gap::of(&error).is_some();
                    self.is_failure_due = self.has_gap || self.late_corruption().is_some();
                    (self.has_ended, self.failure) = (true, Some(Failing(error)));
                }
            }
        }
        if let Some((origin, passed)) = origin.zip(self.passed.as_ref()) {
            if origin.start != self.origin.start {
                let before = &self.unread()[..self.unread.len().min((origin.start - self.at.offset) as usize)];
                passed.begin_member(self.at.line + memchr::memchr_iter(b'\n', before).count() as u64);
            }
            self.origin = origin;
        }
    }

    /// Why the member before the failure is corrupt, if a gate has had its lines from a pipe.
    fn late_corruption(&self) -> Option<&str> {
        self.content.origin().filter(|_| self.passed.is_some() && self.content.may_stall)?.corruption.as_deref()
    }

    /// Why the line of a file that ends at this offset may be altered, if it may.
    fn corruption_at(&self, end: u64) -> Option<&str> {
        self.origin.corruption.as_deref().filter(|_| end >= self.origin.start && !self.content.may_stall)
    }

    /// Whether the next bytes are missing, and others follow them.
    pub fn is_at_gap(&self) -> bool {
        self.has_gap && self.unread.is_empty()
    }

    /// Goes on after a gap, with a new line if one was open.
    fn pass_gap(&mut self) {
        (self.has_ended, self.has_gap, self.failure, self.has_met_failure) = (false, false, None, false);
        (self.at.line, self.at.indent) = (self.at.line + u64::from(self.at.indent > 0), 0);
        self.origin.corruption = None;
    }

    /// The length of the blank or the file's byte order mark that comes next, if either does.
    fn blank(&self) -> Option<usize> {
        match self.unread() {
            unread if self.at.offset == 0 && unread.starts_with(BYTE_ORDER_MARK) => Some(BYTE_ORDER_MARK.len()),
            [b' ' | b'\t' | b'\r', ..] => Some(1),
            _ => None,
        }
    }

    /// Whether it takes a read to tell if a document starts here.
    fn is_undecided(&self) -> bool {
        !self.has_ended && self.unread.len() == self.blank().unwrap_or(0)
    }

    /// Passes one white space character or the byte order mark, if the buffer goes on with one, and returns it.
    fn pass_space(&mut self) -> Option<&[u8]> {
        let length = match self.blank() {
            // A check skips a mark at the start of its bytes, so what stands before one is left to it.
            Some(length) if self.is_undecided() || self.unread().get(length) == BYTE_ORDER_MARK.first() => return None,
            Some(length) => length,
            None => self.is_at_line_break().then_some(1)?,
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
        if self.is_at_gap() && self.has_met_failure {
            self.pass_gap();
        }
        loop {
            if let Some(space) = self.pass_space() {
                out.write_all(space)?;
            } else if self.is_undecided() {
                self.refill();
            } else {
                return Ok(!self.unread.is_empty());
            }
        }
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
            if self.unread.is_empty() && self.has_ended {
                if std::mem::take(&mut self.is_failure_due) && self.failure.is_some() {
                    return (self.at, Next::Stream);
                } else if !self.has_gap {
                    return (self.at, Next::End);
                }
                self.pass_gap();
            }
            let (start, unread) = (self.at, self.unread());
            let is_last = self.has_ended && self.failure.is_none();
            let line_break = memchr::memchr(b'\n', unread);
            if let Some(length) = line_break.or(is_last.then_some(unread.len())) {
                if start.indent > LONGEST_INDENT || self.corruption_at(start.offset + length as u64).is_some() {
                    return (start, Next::Stream);
                }
                let range = self.unread.start..self.unread.start + length;
                self.consume(length);
                let line = Line { buffer: self.buffer.clone(), range, indent: 0 };
                return (start, Next::Whole { line, has_break: line_break.is_some() });
            }
            // A line whose producer pauses is checked as far as it has come.
            let is_stalled = self.may_read && !self.is_undecided() && !self.content.is_ready();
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
            let passed = self.passed.as_ref().map_or(0, |passed| passed.count());
            if let Some(cause) = self.late_corruption().filter(|_| self.has_met_failure && passed > 0) {
                let documents = wording::plural(passed, "document");
                return Err(io::Error::other(format!(
                    "{cause}; {documents} of this corrupt member went on, and may be altered"
                )));
            }
            return self.failure.as_mut().map_or(Ok(0), |failure| failure.read(out));
        }
        if let Some(cause) = self.corruption_at(self.at.offset).filter(|_| self.is_at_line_break()) {
            return Err(io::Error::new(io::ErrorKind::InvalidData, format!("{cause}, so this line may be altered")));
        }
        let bytes = &self.unread()[..self.unread.len().min(out.len())];
        let count = memchr::memchr(b'\n', bytes).unwrap_or(bytes.len());
        out[..count].copy_from_slice(&bytes[..count]);
        self.consume(count);
        Ok(count)
    }
}
