//! Reads JSON from the middle of a file, in little memory and without letting a long string through.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Take};

/// X004 takes a string of more characters than this for private.
const METADATA: usize = 500;
/// No string of that many characters takes more bytes, even if each is spelled as two `\u` escapes.
pub const METADATA_BYTES: usize = 12 * METADATA;

/// The most bytes that one pass over a record reads.
const REACH: u64 = 8 << 20;
/// The bytes that the excerpts of a document may read together, so that huge records stay quick.
const ALLOWANCE: u64 = 8 * REACH;
/// What a pass may read once the allowance is spent.
const SHORT_REACH: u64 = 16 << 10;

/// A document's file, and how much of it the excerpts have read.
pub struct Source {
    pub file: File,
    pub spent: u64,
}

impl Source {
    /// One pass from `offset`, which is not inside a string.
    pub fn read<T>(&mut self, offset: u64, pass: impl FnOnce(&mut Tokens<'_>) -> Option<T>) -> Option<T> {
        self.read_at_most(offset, ALLOWANCE.saturating_sub(self.spent).clamp(SHORT_REACH, REACH), pass)
    }

    pub fn read_at_most<T>(
        &mut self,
        offset: u64,
        reach: u64,
        pass: impl FnOnce(&mut Tokens<'_>) -> Option<T>,
    ) -> Option<T> {
        let mut tokens = Tokens::new(&self.file, offset, reach)?;
        let outcome = pass(&mut tokens);
        self.spent += tokens.offset() - offset;
        outcome
    }
}

/// The value of a string, from the bytes between its quotes.
pub fn decode(raw: &[u8]) -> Option<String> {
    serde_json::from_slice(&[b"\"", raw, b"\""].concat()).ok()
}

/// Whether the bytes between two quotes may be text that X004 hides. A malformed string is measured in bytes.
pub fn is_private(raw: &[u8]) -> bool {
    raw.len() > METADATA && decode(raw).is_none_or(|text| text.chars().count() > METADATA)
}

pub enum Token {
    /// The bytes between a string's quotes.
    Text(Vec<u8>),
    /// A string that is too long to show, or whose end was not reached.
    Private,
    /// One byte of punctuation, of a number or of a word.
    Byte(u8),
}

pub struct Tokens<'f> {
    reader: BufReader<Take<&'f File>>,
    offset: u64,
    end: u64,
}

impl<'f> Tokens<'f> {
    /// Reads at most `reach` bytes from `offset`, which is not inside a string.
    fn new(mut file: &'f File, offset: u64, reach: u64) -> Option<Self> {
        file.seek(SeekFrom::Start(offset)).ok()?;
        Some(Self { reader: BufReader::with_capacity(2048, file.take(reach)), offset, end: offset + reach })
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    pub fn is_out_of_reach(&self) -> bool {
        self.offset == self.end
    }

    /// The next byte, which may be white space.
    pub fn peek_byte(&mut self) -> Option<u8> {
        self.reader.fill_buf().ok()?.first().copied()
    }

    fn advance(&mut self, count: usize) {
        self.reader.consume(count);
        self.offset += count as u64;
    }

    /// Skips white space, and returns the first byte of the next token.
    pub fn peek(&mut self) -> Option<u8> {
        while self.peek_byte()?.is_ascii_whitespace() {
            self.advance(1);
        }
        self.peek_byte()
    }

    pub fn next(&mut self) -> Option<Token> {
        let byte = self.peek()?;
        self.advance(1);
        Some(match byte {
            b'"' => self.string().filter(|raw| !is_private(raw)).map_or(Token::Private, Token::Text),
            _ => Token::Byte(byte),
        })
    }

    /// Reads past the closing quote. Of a long string it keeps only enough to tell that it is long.
    fn string(&mut self) -> Option<Vec<u8>> {
        let (mut raw, mut is_escaped) = (Vec::new(), false);
        loop {
            let bytes = self.reader.fill_buf().ok().filter(|bytes| !bytes.is_empty())?;
            if bytes[0] == b'"' && !is_escaped {
                self.advance(1);
                return Some(raw);
            }
            let plain = if is_escaped { 1 } else { memchr::memchr2(b'"', b'\\', bytes).unwrap_or(bytes.len()) };
            is_escaped = plain == 0;
            let count = plain.max(1);
            if raw.len() <= METADATA_BYTES {
                raw.extend_from_slice(&bytes[..count]);
            }
            self.advance(count);
        }
    }
}
