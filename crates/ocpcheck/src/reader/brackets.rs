//! Pairs quotes and brackets in bytes that need not be JSON. A `NaN`, a bad escape or a comment does not stop it, but
//! the signs of a torn or overwritten value do.

use super::feed::Feed;
use crate::halt::Result;
use crate::json::token::skip_plain;
use crate::limits::MAX_DEPTH;

pub(super) enum Landmark {
    /// An object starts at this offset.
    Object(u64),
    /// A key starts at this offset. It is marked only if keys are asked for.
    Key(u64),
    /// The value has ended.
    Closed,
    /// The value breaks off. What comes next cannot start before this offset.
    Broken(u64),
    /// The value is open at this offset, and longer or deeper than may be read.
    Limit(u64),
}

/// A place in an array, an object or a string.
pub(super) struct Brackets {
    /// The offset of the next byte to read.
    pub at: u64,
    /// The offset and the byte of each bracket that is open.
    pub open: Vec<(u64, u8)>,
    until: u64,
    wants_keys: bool,
    /// The latest byte outside a string that is no white space.
    previous: u8,
    /// Where the latest string starts, and where it ends if it has.
    string: (u64, Option<u64>),
    is_escaped: bool,
}

impl Brackets {
    /// Stands before the bracket or quote at `start`, and will read at most `longest` bytes.
    pub fn new(start: u64, longest: usize) -> Self {
        Self {
            at: start,
            open: Vec::new(),
            until: start + longest as u64,
            wants_keys: false,
            previous: b':',
            string: (0, Some(u64::MAX)),
            is_escaped: false,
        }
    }

    pub fn with_keys(self) -> Self {
        Self { wants_keys: true, ..self }
    }

    /// Reads on until the value has closed or broken off, or a limit is met.
    pub fn pair(&mut self, feed: &mut Feed<'_>) -> Result<Landmark> {
        loop {
            match self.next(feed)? {
                Landmark::Object(_) | Landmark::Key(_) => {}
                end => return Ok(end),
            }
        }
    }

    pub fn next(&mut self, feed: &mut Feed<'_>) -> Result<Landmark> {
        loop {
            if self.at >= self.until {
                return Ok(Landmark::Limit(self.at));
            }
            let bytes = feed.peek(self.at, 1)?;
            if bytes.is_empty() {
                return Ok(Landmark::Broken(if self.string.1.is_none() { self.string.0 + 1 } else { self.at }));
            }
            let (mut index, base) = (0, self.at);
            let mark = self.read(&bytes[..bytes.len().min((self.until - base) as usize)], &mut index, base);
            self.at = base + index as u64;
            if let Some(mark) = mark {
                return Ok(mark);
            }
        }
    }

    #[inline(always)]
    fn read(&mut self, bytes: &[u8], index: &mut usize, base: u64) -> Option<Landmark> {
        loop {
            while self.string.1.is_none() {
                if !self.is_escaped {
                    *index = skip_plain(bytes, *index);
                }
                let byte = *bytes.get(*index)?;
                *index += 1;
                match (byte, std::mem::take(&mut self.is_escaped)) {
                    (0 | b'\n', _) => return Some(Landmark::Broken(self.string.0 + 1)),
                    (b'"', false) => self.string.1 = Some(base + *index as u64),
                    (b'\\', false) => self.is_escaped = true,
                    _ => {}
                }
                if self.string.1.is_some() && self.open.is_empty() {
                    return Some(Landmark::Closed);
                }
            }
            let (byte, offset) = (*bytes.get(*index)?, base + *index as u64);
            *index += 1;
            let previous = std::mem::replace(&mut self.previous, byte);
            match byte {
                b' ' | b'\n' | b'\r' | b'\t' => self.previous = previous,
                b':' if self.wants_keys && previous == b'"' => return Some(Landmark::Key(self.string.0)),
                b'}' | b']' if self.open.last().is_some_and(|&(_, opening)| opening + 2 == byte) => {
                    self.open.pop();
                    if self.open.is_empty() {
                        return Some(Landmark::Closed);
                    }
                }
                b'}' | b']' | 0 => return Some(Landmark::Broken(offset)),
                b':' | b',' | b'/' => {}
                // A string that broke off has taken the first quote of what was written next for its last.
                _ if self.string.1 == Some(offset) => return Some(Landmark::Broken(self.string.0 + 1)),
                b'"' => self.string = (offset, None),
                b'{' | b'[' => {
                    let is_in_array = self.open.last().is_some_and(|&(_, opening)| opening == b'[');
                    if !(matches!(previous, b':' | b'[' | b'/') || previous == b',' && is_in_array) {
                        return Some(Landmark::Broken(offset));
                    } else if self.open.len() == MAX_DEPTH {
                        return Some(Landmark::Limit(offset));
                    }
                    self.open.push((offset, byte));
                    if byte == b'{' {
                        return Some(Landmark::Object(offset));
                    }
                }
                _ => {}
            }
        }
    }
}
