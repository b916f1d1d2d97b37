//! The encoding of all that is spooled. Whole values go through serde and postcard. The index, whose spools are hot,
//! writes its own numbers, in seven bits a byte, and bytes after their length.

use crate::json::Position;
use serde::{Deserialize, Serialize};

pub(crate) trait Pack {
    /// Appends a value, which [`Unpacker::take`] reads back as any type of the same shape.
    fn put(&mut self, value: &impl Serialize);

    fn pack(&mut self, number: impl Into<u64>);

    fn pack_bytes(&mut self, bytes: &[u8]);

    /// A number in four bytes, which is quicker where most are large.
    fn pack_word(&mut self, number: u32);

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
    fn put(&mut self, value: &impl Serialize) {
        *self = postcard::to_extend(value, std::mem::take(self)).expect("plain data can be packed");
    }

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
#[derive(Clone)]
pub(crate) struct Unpacker<'a>(pub &'a [u8]);

impl<'a> Unpacker<'a> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn take<T: Deserialize<'a>>(&mut self) -> T {
        let (value, rest) = postcard::take_from_bytes(self.0).expect("it was packed");
        self.0 = rest;
        value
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

    #[inline(always)]
    pub fn position(&mut self, previous: Position) -> Position {
        let (bytes, lines) = (self.number(), self.number());
        let column = if lines == 0 { previous.column + bytes } else { self.number() };
        Position { offset: previous.offset + bytes, line: previous.line + lines, column }
    }
}
