//! The encoding of all that is spooled: numbers in seven bits a byte, and bytes after their length.

use crate::json::Position;

pub(crate) trait Pack {
    fn pack(&mut self, number: impl Into<u64>);

    fn pack_bytes(&mut self, bytes: &[u8]);

    /// A number in four bytes, which is quicker where most are large.
    fn pack_word(&mut self, number: u32);

    fn pack_optional_text(&mut self, text: Option<&str>) {
        self.pack(text.is_some());
        text.inspect(|text| self.pack_bytes(text.as_bytes()));
    }

    /// A position, as its distance from an earlier one.
    #[inline(always)]
    fn pack_position(&mut self, position: Position, previous: Position) {
        self.pack(position.offset - previous.offset);
        self.pack(position.line - previous.line);
        if position.line != previous.line {
            self.pack(position.column);
        }
    }
}

impl Pack for Vec<u8> {
    #[inline]
    fn pack(&mut self, number: impl Into<u64>) {
        let mut number: u64 = number.into();
        while number >= 0x80 {
            self.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.push(number as u8);
    }

    #[inline]
    fn pack_word(&mut self, number: u32) {
        self.extend_from_slice(&number.to_ne_bytes());
    }

    #[inline]
    fn pack_bytes(&mut self, bytes: &[u8]) {
        self.pack(bytes.len() as u64);
        self.extend_from_slice(bytes);
    }
}

/// Reads back what [`Pack`] wrote.
pub(crate) struct Unpacker<'a>(pub &'a [u8]);

impl<'a> Unpacker<'a> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn number(&mut self) -> u64 {
        let (mut number, mut shift) = (0, 0);
        while let Some(&byte) = self.0.split_off_first() {
            number |= u64::from(byte & 0x7F) << shift;
            shift += 7;
            if byte < 0x80 {
                break;
            }
        }
        number
    }

    #[inline]
    pub fn small(&mut self) -> u32 {
        self.number() as u32
    }

    #[inline]
    pub fn word(&mut self) -> u32 {
        let (word, rest) = self.0.split_first_chunk().expect("it was packed");
        self.0 = rest;
        u32::from_ne_bytes(*word)
    }

    #[inline]
    pub fn bytes(&mut self) -> &'a [u8] {
        let length = self.number() as usize;
        let (bytes, rest) = self.0.split_at(length);
        self.0 = rest;
        bytes
    }

    pub fn text(&mut self) -> String {
        String::from_utf8_lossy(self.bytes()).into_owned()
    }

    pub fn optional_text(&mut self) -> Option<String> {
        (self.number() == 1).then(|| self.text())
    }

    #[inline(always)]
    pub fn position(&mut self, previous: Position) -> Position {
        let (bytes, lines) = (self.number(), self.number());
        let column = if lines == 0 { previous.column + bytes } else { self.number() };
        Position { offset: previous.offset + bytes, line: previous.line + lines, column }
    }
}
