//! A journal's bytes, for reading any range of them again.

use crate::halt::{Halt, Result};
use crate::json::Position;
use crate::limits::KIB;
use crate::reader::{self, Ranges};
use crate::spill::{ByteLog, Pack, Store, Unpacker};
use serde::{Deserialize, Serialize};

/// A stream is copied in blocks of exactly this size.
const BLOCK: usize = 512 * KIB;

/// Some bytes on one line of a journal.
#[derive(Clone, Copy, Serialize, Deserialize)]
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
    Copy(ByteLog<BLOCK>),
}

impl<'t> Text<'t> {
    pub fn new(file: Option<Ranges<'t>>) -> Self {
        file.map_or(Text::Copy(ByteLog::default()), Text::File)
    }

    /// Keeps the bytes that have just been read, unless a file does.
    pub fn keep(&mut self, bytes: &[u8], store: &Store) -> Result<()> {
        if let Text::Copy(log) = self { log.append(bytes, store) } else { Ok(()) }
    }

    /// Fills `out` with bytes that have been read before.
    pub fn read(&self, offset: u64, out: &mut [u8], store: &Store) -> Result<()> {
        match self {
            Text::File(file) if file.fill(out, offset) == out.len() => store.proceed(),
            Text::File(_) => Err(Halt::Read { position: Position::START, error: reader::shrunk() }.into()),
            Text::Lent(text) => text.read(offset, out, store),
            Text::Copy(log) => log.read_at(offset, out, store),
        }
    }
}
