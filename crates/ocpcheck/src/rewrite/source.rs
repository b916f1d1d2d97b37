//! A framer over the input, and the bytes that a producer has not yet passed on.

use super::{HELD_SHARE, Rewriter, Stop};
use crate::cancel::Cancel;
use crate::halt::{Halt, Result};
use crate::json::token::skip_space;
use crate::json::{Fault, Frame, Framer, PADDING, Position, Syntax};
use crate::limits::KIB;
use crate::rules::List;
use crate::schema::{ScanOptions, Scanned, Scanner};
use std::io::{self, ErrorKind, Read};
use std::ops::Range;

/// The first read asks for little, as most documents are small.
const FIRST_READ: usize = 8 * KIB;
pub(super) const READ: usize = 128 * KIB;
/// A record stands inside the document and its list.
const RECORD_DEPTH: usize = 2;

pub(super) struct Source<'s> {
    reader: &'s mut dyn Read,
    pub framer: Framer,
    scanner: Option<Box<Scanner>>,
    /// The input from the offset `base` on, as far as it has been read.
    bytes: Vec<u8>,
    base: u64,
    /// The bytes before this offset have been passed on or left out.
    taken: u64,
    read_size: usize,
    room: usize,
    /// Whether a NUL byte ends the input.
    pub ends_at_nul: bool,
    /// What has been read from the NUL byte on that ended the input.
    pub past_nul: Vec<u8>,
    /// Why a read failed. That looks like the end of the input, so that an earlier syntax error is still found first.
    pub error: Option<io::Error>,
    has_ended: bool,
    cancel: &'s Cancel,
}

/// A whole item of a list.
pub(super) struct Record<'r> {
    pub offset: u64,
    pub bytes: &'r [u8],
    /// The record's fields, if the scanner has read it.
    pub scanned: Option<Scanned<'r>>,
}

/// The stop of a rewrite whose reader failed at `end`.
pub(super) fn unreadable(end: Position, error: io::Error) -> Box<Stop> {
    Stop { halt: Halt::Json(Fault::Cut), end, error: Some(error) }.into()
}

impl<'s> Source<'s> {
    pub fn new(rewriter: &'s Rewriter, reader: &'s mut dyn Read) -> Self {
        Self {
            reader,
            framer: Framer::new(Vec::new(), 0),
            scanner: None,
            bytes: Vec::new(),
            base: 0,
            taken: 0,
            read_size: FIRST_READ,
            room: rewriter.room,
            ends_at_nul: false,
            past_nul: Vec::new(),
            error: None,
            has_ended: false,
            cancel: &rewriter.options().cancel,
        }
    }

    /// The next frame. At [`Frame::More`], take what can be taken, and then [`read`](Self::read).
    pub fn next(&mut self) -> Result<Frame> {
        let frame = self.framer.next()?;
        match frame {
            // The framer keeps only top-level keys, and those twice. Values are kept here.
            Frame::Root { .. } | Frame::MemberEnd => self.framer.allowance = self.room / 2,
            Frame::Member { .. } => self.framer.allowance = 0,
            Frame::End if self.error.is_some() => return Err(Halt::Json(Fault::Cut).into()),
            _ => {}
        }
        Ok(frame)
    }

    /// The offset of the next byte that the framer will read.
    pub fn offset(&self) -> u64 {
        self.framer.position().offset
    }

    /// How many bytes the framer has read that have not been taken.
    pub fn held(&self) -> usize {
        (self.offset() - self.taken) as usize
    }

    pub fn read(&mut self) -> Result<()> {
        self.cancel.proceed()?;
        if self.held() > self.room {
            let (what, room) = (format!("a record of more than {} bytes", self.room), 2 * HELD_SHARE * self.room);
            return Err(Halt::Memory { position: Some(self.framer.position()), what, room }.into());
        }
        self.bytes.drain(..(self.taken - self.base) as usize);
        self.base = self.taken;
        let spare = self.framer.spare(self.read_size);
        let count = read(self.reader, spare).unwrap_or_else(|error| {
            self.error = Some(error);
            0
        });
        let nul = self.ends_at_nul.then(|| memchr::memchr(0, &spare[..count])).flatten();
        let length = nul.unwrap_or(count);
        self.bytes.extend_from_slice(&spare[..length]);
        (self.has_ended, self.past_nul) = (count == 0, spare[length..count].to_vec());
        self.framer.filled(length);
        if self.has_ended || nul.is_some() {
            self.framer.end_input();
        }
        self.read_size = self.read_size.max(2 * count).min(READ);
        Ok(())
    }

    /// Reads past all that is left, and shows what is at hand from the offset `from` on. Returns the input's length.
    pub fn drain(&mut self, from: u64, mut show: impl FnMut(&[u8])) -> Result<u64> {
        show(&self.bytes[from.saturating_sub(self.base) as usize..]);
        show(&self.past_nul);
        let mut length = self.base + (self.bytes.len() + self.past_nul.len()) as u64;
        let mut buffer = vec![0; self.read_size];
        while !self.has_ended {
            self.cancel.proceed()?;
            match read(self.reader, &mut buffer) {
                Ok(count @ 1..) => {
                    show(&buffer[..count]);
                    length += count as u64;
                }
                end => (self.has_ended, self.error) = (true, end.err()),
            }
        }
        Ok(length)
    }

    /// Bytes that have not been taken.
    pub fn peek(&self, range: Range<u64>) -> &[u8] {
        &self.bytes[(range.start - self.base) as usize..(range.end - self.base) as usize]
    }

    /// The bytes up to the offset `end` that have not been taken yet.
    #[inline]
    pub fn take(&mut self, end: u64) -> &[u8] {
        let start = self.taken;
        self.taken = end.max(start);
        self.peek(start..self.taken)
    }

    /// After the [`Frame::Member`] of an array: asks for its items.
    pub fn split(&mut self, list: List) {
        self.framer.split();
        self.scanner.get_or_insert_default().prepare(list.schema().0, ScanOptions::PLACES_ONLY);
    }

    /// After [`Frame::Between`]: skips the whole records that are at hand, and shows each. The scanner proves their
    /// syntax much faster than the framer would. The framer gets the first one that is cut off or malformed.
    #[inline]
    pub fn skip_records(&mut self, is_first: bool, mut each: impl FnMut(Record<'_>)) {
        let (start, length) = (self.framer.position(), self.framer.unread().len());
        let padded = &self.framer.unread_padded()[..length + PADDING];
        let (bytes, scanner) = (&padded[..length], self.scanner.get_or_insert_default());
        let mut end = 0;
        loop {
            let mut at = skip_space(bytes, end);
            if end > 0 || !is_first {
                if bytes.get(at) != Some(&b',') {
                    break;
                }
                at = skip_space(bytes, at + 1);
            }
            let (scanned, next) = match scanner.scan(padded, at) {
                Some((scanned, next)) if next <= length => (Some(scanned), next),
                _ if let Ok(count) = Syntax::measure(&bytes[at..], RECORD_DEPTH, false) => (None, at + count),
                _ => break,
            };
            each(Record { offset: start.offset + at as u64, bytes: &bytes[at..next], scanned });
            end = next;
        }
        if end > 0 {
            self.framer.skip_to(start.after(&bytes[..end]));
        }
    }

    /// Adds to a halt what its report needs to know of the input.
    pub fn stop(&mut self, halt: Halt) -> Box<Stop> {
        Stop { halt, end: self.framer.frontier(), error: self.error.take() }.into()
    }
}

fn read(reader: &mut dyn Read, buffer: &mut [u8]) -> io::Result<usize> {
    loop {
        match reader.read(buffer) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            read => return read,
        }
    }
}
