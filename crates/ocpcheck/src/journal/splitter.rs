//! Divides a lost line that is nothing but whole objects, NULs and white space, as a crash or a missing line feed
//! leaves one.

use super::contents::Contents;
use super::text::Span;
use crate::halt::Result;
use crate::json::{Frame, Framer, token};
use crate::limits::BATCH;

/// The framer is fed this much at a time, since what it gets beyond the end of an object is copied in vain.
const STEP: usize = 512;

/// A part of a line, with the white space after it.
#[derive(Clone, Copy)]
pub(super) enum Stretch {
    Object(Span),
    Nuls(Span),
    /// Anything else, to the end of the line.
    Other,
}

pub(super) struct Splitter<'s> {
    contents: &'s Contents<'s>,
    line: Span,
    /// The length of the longest top-level key that an object may have.
    allowance: usize,
    /// Where the next stretch starts, from the start of the line.
    distance: u64,
    /// Some bytes of the line, and the distance of the first.
    loaded: (Vec<u8>, u64),
    /// The framer's scratch space.
    window: Vec<u8>,
}

impl<'s> Splitter<'s> {
    pub fn new(contents: &'s Contents<'s>, line: Span, allowance: usize) -> Self {
        Self { contents, line, allowance, distance: 0, loaded: Default::default(), window: Vec::new() }
    }

    /// Whether the line has an object, and nothing but objects, NULs and white space.
    pub fn is_divisible(&mut self) -> Result<bool> {
        let mut has_object = false;
        while let Some(stretch) = self.next()? {
            match stretch {
                Stretch::Object(_) => has_object = true,
                Stretch::Nuls(_) => {}
                Stretch::Other => return Ok(false),
            }
        }
        self.distance = 0;
        Ok(has_object)
    }

    pub fn next(&mut self) -> Result<Option<Stretch>> {
        let (start, line) = (self.distance, self.line);
        let first = self.skip(start, token::is_space)?;
        let span = |end: u64| Span { position: line.at(start), length: end - start };
        let stretch = match self.bytes(first)?.first() {
            None => return Ok(None),
            Some(0) => {
                self.distance = self.skip(first, |byte| byte == 0 || token::is_space(byte))?;
                Stretch::Nuls(span(self.distance))
            }
            Some(_) => match self.object_end(start)? {
                Some(end) => {
                    self.distance = self.skip(end, token::is_space)?;
                    Stretch::Object(span(self.distance))
                }
                None => {
                    self.distance = line.length;
                    Stretch::Other
                }
            },
        };
        Ok(Some(stretch))
    }

    /// Where the object ends that starts at `start`, if a whole one does.
    fn object_end(&mut self, start: u64) -> Result<Option<u64>> {
        let (mut framer, mut fed) = (Framer::new(std::mem::take(&mut self.window), self.allowance), start);
        let end = loop {
            match framer.next() {
                Ok(Frame::More) => {
                    let (bytes, room) = (self.bytes(fed)?, framer.spare(STEP));
                    let count = bytes.len().min(room.len());
                    if count == 0 {
                        break None;
                    }
                    room[..count].copy_from_slice(&bytes[..count]);
                    framer.filled(count);
                    fed += count as u64;
                }
                Ok(Frame::RootEnd) => break Some(start + framer.position().offset),
                Ok(Frame::Root { first, .. }) if first != b'{' => break None,
                Ok(_) => {}
                Err(_) => break None,
            }
        };
        self.window = framer.into_buffer();
        Ok(end)
    }

    /// The distance of the first byte from `distance` on that is not skipped.
    fn skip(&mut self, mut distance: u64, is_skipped: impl Fn(u8) -> bool) -> Result<u64> {
        while let count @ 1.. = self.bytes(distance)?.iter().take_while(|&&byte| is_skipped(byte)).count() {
            distance += count as u64;
        }
        Ok(distance)
    }

    /// Some bytes of the line from `distance` on. There are none only at its end.
    fn bytes(&mut self, distance: u64) -> Result<&[u8]> {
        let (bytes, start) = &mut self.loaded;
        if distance < self.line.length && !(*start..*start + bytes.len() as u64).contains(&distance) {
            bytes.resize((self.line.length - distance).min(BATCH as u64) as usize, 0);
            self.contents.read(self.line.position.offset + distance, bytes)?;
            *start = distance;
        }
        Ok(bytes.get((distance - *start) as usize..).unwrap_or_default())
    }
}
