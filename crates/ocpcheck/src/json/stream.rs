//! Reads one value of any size in constant memory, with struson. It also finds the exact place of syntax errors.

use super::odd::SurrogateMender;
use super::{Position, Source, cause, is_space, text};
use crate::halt::{Halt, Result};
use crate::limits::{KIB, MAX_DEPTH, MAX_RECORD, MIB};
use std::io::{self, Read};
use struson::reader::{JsonReader, JsonStreamReader, ReaderError, ReaderSettings, ValueType};

/// The window keeps this much behind struson, which reads ahead and places some errors at their token's start.
const LOOK_BACK: u64 = 8 * KIB as u64;

pub(crate) enum Token {
    Object,
    Array,
    Text,
    Other,
}

/// The size of a value.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub length: usize,
    /// At least the number of values and keys in it.
    pub tokens: usize,
    /// Whether the value's bytes are at the front of the source. They are dropped if they outgrow the allowance.
    pub kept: bool,
}

/// Hands a source's bytes to struson.
struct Feed<'s, 'r> {
    source: &'s mut Source<'r>,
    /// The offset of the next byte to hand over.
    next: u64,
    /// The start of the value or key being measured.
    measured: Option<u64>,
    /// How many of its bytes may stay in the window.
    allowance: usize,
    tokens: usize,
    mender: SurrogateMender,
    /// The last byte that left the window and was not white space.
    last_dropped: Position,
    hit_end: bool,
}

impl Feed<'_, '_> {
    fn index(&self, offset: u64) -> Option<usize> {
        offset.checked_sub(self.source.position().offset).map(|index| index as usize)
    }

    fn position_of(&self, offset: u64) -> Position {
        match self.index(offset) {
            Some(index) => self.source.position().after(&self.source.bytes()[..index]),
            // What struson blames from so far back is a comma before white space, or the start of a long number.
            None => {
                let back = self.last_dropped.offset.saturating_sub(offset);
                Position { offset, column: self.last_dropped.column.saturating_sub(back), ..self.last_dropped }
            }
        }
    }

    fn drop_what_is_done(&mut self) {
        let kept = self.measured.filter(|start| self.next - start <= self.allowance as u64);
        let count = self.index(kept.unwrap_or(u64::MAX).min(self.next.saturating_sub(LOOK_BACK))).unwrap_or(0);
        if let Some(last) = self.source.bytes()[..count].iter().rposition(|&byte| !is_space(byte)) {
            self.last_dropped = self.source.position().after(&self.source.bytes()[..last]);
        }
        self.source.advance(count);
    }

    fn is_past_limit(&self) -> bool {
        self.measured.is_some_and(|start| self.next - start > MAX_RECORD as u64)
    }
}

impl Read for Feed<'_, '_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.is_past_limit() {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        if self.index(self.next) == Some(self.source.bytes().len()) {
            self.drop_what_is_done();
            self.hit_end = !self.source.read_more();
        }
        let count = (&self.source.bytes()[self.index(self.next).unwrap_or(0)..]).read(out)?;
        for byte in &mut out[..count] {
            self.tokens += usize::from(matches!(byte, b',' | b':' | b'[' | b'{'));
            self.mender.feed(byte);
        }
        self.next += count as u64;
        Ok(count)
    }
}

/// A pull parser over the value at the front of a source.
pub(crate) struct Stream<'s, 'r> {
    reader: JsonStreamReader<Feed<'s, 'r>>,
    start: Position,
}

impl<'s, 'r> Stream<'s, 'r> {
    /// The value stands inside `depth` arrays and objects. The window may grow to `allowance` bytes for it.
    pub fn new(source: &'s mut Source<'r>, depth: usize, allowance: usize) -> Self {
        let start = source.position();
        let feed = Feed {
            source,
            next: start.offset,
            measured: None,
            allowance,
            tokens: 0,
            mender: SurrogateMender::default(),
            last_dropped: start,
            hit_end: false,
        };
        let max_nesting_depth = Some((MAX_DEPTH - depth) as u32);
        let settings = ReaderSettings { track_path: false, max_nesting_depth, ..ReaderSettings::default() };
        Self { reader: JsonStreamReader::new_custom(feed, settings), start }
    }

    /// Checks the whole value's syntax, and leaves it in the source if the allowance permits.
    pub fn measure(mut self) -> Result<Extent> {
        self.measure_with(JsonReader::skip_value).map(|(extent, _)| extent)
    }

    /// Consumes the value from the source, once it has been read to its end.
    pub fn finish(mut self) {
        let end = self.offset();
        let feed = self.reader.reader_mut();
        feed.source.advance(feed.index(end).unwrap_or(0));
    }

    pub fn peek(&mut self) -> Result<Token> {
        Ok(match self.attempt(JsonReader::peek)? {
            ValueType::Object => Token::Object,
            ValueType::Array => Token::Array,
            ValueType::String => Token::Text,
            _ => Token::Other,
        })
    }

    pub fn skip(&mut self) -> Result<()> {
        self.attempt(JsonReader::skip_value)
    }

    /// Skips a string, and says whether it has more than `limit` code points.
    pub fn is_longer_than(&mut self, limit: usize) -> Result<bool> {
        // An escaped surrogate pair is the longest spelling of one code point.
        let longest = 12 * limit + 2;
        debug_assert!(longest + KIB < LOOK_BACK as usize);
        let (start, (), end) = (self.offset(), self.skip()?, self.offset());
        let length = (end - start) as usize;
        Ok(length > longest || length > limit && text::length(&self.string_at(start, length)) > limit)
    }

    /// Calls `each` before every item of an array. It must consume the item.
    pub fn items(&mut self, mut each: impl FnMut(&mut Self, usize) -> Result<()>) -> Result<()> {
        self.attempt(JsonReader::begin_array)?;
        let mut index = 0;
        while self.attempt(JsonReader::has_next)? {
            each(self, index)?;
            index += 1;
        }
        self.attempt(JsonReader::end_array)
    }

    /// Calls `each` with every key of an object. It must consume the member's value.
    pub fn members(&mut self, mut each: impl FnMut(&mut Self, &[u8]) -> Result<()>) -> Result<()> {
        self.attempt(JsonReader::begin_object)?;
        while self.attempt(JsonReader::has_next)? {
            let (extent, start) = self.measure_with(JsonReader::skip_name)?;
            self.hold(extent.length)?;
            let key = self.string_at(start, extent.length);
            each(self, &key)?;
            self.release(extent.length);
        }
        self.attempt(JsonReader::end_object)
    }

    /// Takes `bytes` out of the allowance, for something that the caller keeps.
    pub fn hold(&mut self, bytes: usize) -> Result<()> {
        let allowance = &mut self.reader.reader_mut().allowance;
        match allowance.checked_sub(bytes) {
            Some(left) => *allowance = left,
            None => return Err(Halt::Keys { position: self.start, shortfall: bytes - *allowance }.into()),
        }
        Ok(())
    }

    pub fn release(&mut self, bytes: usize) {
        self.reader.reader_mut().allowance += bytes;
    }

    fn offset(&self) -> u64 {
        self.start.offset + self.reader.current_position(false).data_pos.unwrap_or(0)
    }

    /// Decodes a string from the window, where its surrogate escapes are intact.
    fn string_at(&mut self, start: u64, length: usize) -> Vec<u8> {
        let feed = self.reader.reader_mut();
        text::unescape(&feed.source.bytes()[feed.index(start).unwrap_or(0)..][1..length - 1])
    }

    fn measure_with(&mut self, skip: Step<'s, 'r, ()>) -> Result<(Extent, u64)> {
        let start = self.offset();
        self.reader.reader_mut().measured = Some(start);
        self.attempt(skip)?;
        let length = (self.offset() - start) as usize;
        if length > MAX_RECORD {
            return Err(self.too_long());
        }
        let feed = self.reader.reader_mut();
        feed.measured = None;
        Ok((Extent { length, tokens: feed.tokens + 1, kept: feed.index(start).is_some() }, start))
    }

    fn attempt<T>(&mut self, step: Step<'s, 'r, T>) -> Result<T> {
        step(&mut self.reader).map_err(|error| self.halt(error))
    }

    fn too_long(&self) -> Box<Halt> {
        let cause = format!("a record or key is longer than the limit of {} MiB", MAX_RECORD / MIB);
        Halt::Limit { position: self.start, cause }.into()
    }

    #[cold]
    fn halt(&mut self, error: ReaderError) -> Box<Halt> {
        let start = self.start.offset;
        let feed = &*self.reader.reader_mut();
        let place = |at: Option<u64>| feed.position_of((start + at.unwrap_or(0)).min(feed.next));
        Box::new(match error {
            _ if feed.hit_end => Halt::Cut,
            ReaderError::SyntaxError(error) => {
                let position = place(error.location.data_pos);
                let byte = feed.index(position.offset).and_then(|index| feed.source.bytes().get(index));
                Halt::Malformed { position, cause: cause::of(error.kind, byte.copied().unwrap_or(b'?')) }
            }
            ReaderError::MaxNestingDepthExceeded { location, .. } => {
                let cause = format!("arrays and objects nest deeper than the limit of {MAX_DEPTH}");
                Halt::Limit { position: place(location.data_pos), cause }
            }
            ReaderError::IoError { error, location } if error.kind() == io::ErrorKind::InvalidData => {
                Halt::Malformed { position: place(location.data_pos), cause: cause::NOT_UTF8.into() }
            }
            ReaderError::IoError { .. } => return self.too_long(),
            other => Halt::Internal(other.to_string()),
        })
    }
}

type Step<'s, 'r, T> = fn(&mut JsonStreamReader<Feed<'s, 'r>>) -> std::result::Result<T, ReaderError>;
