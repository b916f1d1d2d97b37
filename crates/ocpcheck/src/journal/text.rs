//! A journal's bytes, for reading any range of them again.

use crate::halt::{Halt, Result};
use crate::json::Position;
use crate::limits::KIB;
use crate::pipeline::{self, Ranges};
use crate::spill::{Block, Pack, Store, Unpacker};

/// A stream is copied in blocks of exactly this size.
const BLOCK: usize = 512 * KIB;

/// Some bytes on one line of a journal.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub position: Position,
    pub length: u64,
}

impl Span {
    pub fn end(self) -> u64 {
        self.position.offset + self.length
    }

    /// The position that lies `distance` bytes into the span.
    pub fn at(self, distance: u64) -> Position {
        Position { column: self.position.column + distance, offset: self.position.offset + distance, ..self.position }
    }

    #[inline]
    pub fn pack(self, out: &mut Vec<u8>) {
        let Position { line, column, offset } = self.position;
        [line, column, offset, self.length].into_iter().for_each(|number| out.pack(number));
    }

    #[inline]
    pub fn unpack(packed: &mut Unpacker<'_>) -> Self {
        let position = Position { line: packed.number(), column: packed.number(), offset: packed.number() };
        Self { position, length: packed.number() }
    }
}

pub(super) enum Text<'t> {
    File(Ranges<'t>),
    /// The bytes of a journal that is read a second time, with the same store.
    Lent(&'t Text<'t>),
    /// What has been read from a stream.
    Copy {
        blocks: Vec<Block>,
        tail: Vec<u8>,
    },
}

impl<'t> Text<'t> {
    pub fn new(file: Option<Ranges<'t>>) -> Self {
        file.map_or(Text::Copy { blocks: Vec::new(), tail: Vec::new() }, Text::File)
    }

    /// Keeps the bytes that have just been read, unless a file does.
    pub fn keep(&mut self, mut bytes: &[u8], store: &Store) -> Result<()> {
        let Text::Copy { blocks, tail } = self else { return Ok(()) };
        while let Some((filling, rest)) = bytes.split_at_checked(BLOCK - tail.len()) {
            tail.extend_from_slice(filling);
            blocks.push(store.put(tail)?);
            tail.clear();
            bytes = rest;
        }
        tail.extend_from_slice(bytes);
        Ok(())
    }

    /// Fills `out` with bytes that have been read before.
    pub fn read(&self, mut offset: u64, mut out: &mut [u8], store: &Store) -> Result<()> {
        let (blocks, tail) = match self {
            Text::File(file) if file.fill(out, offset) == out.len() => return store.proceed(),
            Text::File(_) => return Err(Halt::Read { position: Position::START, error: pipeline::shrunk() }.into()),
            Text::Lent(text) => return text.read(offset, out, store),
            Text::Copy { blocks, tail } => (blocks, tail),
        };
        while !out.is_empty() {
            let (index, start) = ((offset / BLOCK as u64) as usize, (offset % BLOCK as u64) as usize);
            let (part, rest) = out.split_at_mut(out.len().min(BLOCK - start));
            match blocks.get(index) {
                Some(block) => store.read_into(block, start, part)?,
                None => part.copy_from_slice(&tail[start..][..part.len()]),
            }
            (offset, out) = (offset + part.len() as u64, rest);
        }
        Ok(())
    }
}
