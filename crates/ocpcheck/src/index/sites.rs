//! A packed spool of facts with the places of their records, for findings that only the end of the document can settle.

use super::{Definition, Id};
use crate::halt::Result;
use crate::json::Position;
use crate::spill::{Pack, Spool, Store, Unpacker};

/// Where a batch stands in the document.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    /// The caller's number for the batch's list.
    pub list: u8,
    /// The index of the batch's first record.
    pub first: u64,
    /// The position of the batch's first byte.
    pub position: Position,
}

/// Where a record stands in the document.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    pub list: u8,
    pub index: u64,
    pub position: Position,
    /// The id that the record defines.
    pub id: Option<Id>,
}

impl Origin {
    /// The site of one of the batch's records. `record` and `position` count from the start of the batch.
    #[inline]
    pub fn site(self, record: u32, position: Position, id: Option<Id>) -> Site {
        Site { list: self.list, index: self.first + u64::from(record), position: self.position.join(position), id }
    }

    pub(super) fn pack(self, out: &mut Vec<u8>) {
        out.pack(self.list);
        out.pack(self.first);
        out.pack_position(self.position, Position::START);
    }

    pub(super) fn unpack(packed: &mut Unpacker<'_>) -> Self {
        Self { list: packed.small() as u8, first: packed.number(), position: packed.position(Position::START) }
    }
}

/// A reference or an expected link, as it is spooled: its member, and its id and item or its two ends.
#[derive(Clone, Copy)]
pub(super) struct Noted {
    pub member: u8,
    pub numbers: [u32; 2],
}

/// The member takes the low bits of an entry's first byte. The other bits say what follows.
const HAS_RECORD: u8 = 0x80;
const HAS_RECORD_ID: u8 = 0x40;
const HAS_SECOND_NUMBER: u8 = 0x20;

/// Packs the entries of one batch, in the order of their records.
pub(super) struct Encoder<'e> {
    ids: &'e [Id],
    positions: &'e [Position],
    /// The definitions of the records that have not been passed yet.
    definitions: &'e [Definition],
    out: &'e mut Vec<u8>,
    /// The record of the latest entry.
    record: u32,
    position: Position,
}

impl<'e> Encoder<'e> {
    pub fn new(ids: &'e [Id], definitions: &'e [Definition], positions: &'e [Position], out: &'e mut Vec<u8>) -> Self {
        out.clear();
        Self { ids, positions, definitions, out, record: 0, position: Position::START }
    }

    #[inline(always)]
    pub fn push(&mut self, record: u32, noted: Noted) {
        if !self.out.is_empty() && record == self.record {
            return encode(noted, None, self.out);
        }
        while let [passed, rest @ ..] = self.definitions
            && passed.record < record
        {
            self.definitions = rest;
        }
        let id = self.definitions.first().filter(|it| it.record == record).map(|it| it.id.id(self.ids));
        let position = self.positions[record as usize];
        encode(noted, Some(Move { records: record - self.record, from: self.position, to: position, id }), self.out);
        (self.record, self.position) = (record, position);
    }
}

/// The way from the record of one entry to that of the next.
struct Move {
    records: u32,
    from: Position,
    to: Position,
    id: Option<Id>,
}

impl Move {
    /// The length of the step, if it goes to the next record, at the same column of the next line or on the same line.
    /// Its lowest bit says which. Nearly every step is such.
    #[inline(always)]
    fn usual(&self) -> Option<u16> {
        let (bytes, lines) = (self.to.offset - self.from.offset, self.to.line - self.from.line);
        let is_usual = self.records == 1 && (lines == 0 || lines == 1 && self.to.column == self.from.column);
        u16::try_from(bytes << 1 | lines).ok().filter(|_| is_usual)
    }
}

/// Undoes [`Move::usual`].
#[inline(always)]
fn after_usual(from: Position, step: u16) -> Position {
    let (bytes, lines) = (u64::from(step >> 1), u64::from(step & 1));
    Position { offset: from.offset + bytes, line: from.line + lines, column: from.column + bytes * (1 - lines) }
}

/// An entry is its first byte, its first number in four, any step and record id, and any second number. A step is two
/// bytes: a usual one, or else zero with the records and the position after it.
#[inline(always)]
fn encode(Noted { member, numbers: [first, second] }: Noted, moved: Option<Move>, out: &mut Vec<u8>) {
    debug_assert!(member < HAS_SECOND_NUMBER);
    let head = member | if second != 0 { HAS_SECOND_NUMBER } else { 0 };
    let [a, b, c, d] = first.to_ne_bytes();
    match moved {
        None => out.extend_from_slice(&[head, a, b, c, d]),
        Some(moved) => {
            let (step, has_id) = (moved.usual(), if moved.id.is_some() { HAS_RECORD_ID } else { 0 });
            let [low, high] = step.unwrap_or(0).to_ne_bytes();
            out.extend_from_slice(&[head | HAS_RECORD | has_id, a, b, c, d, low, high]);
            if step.is_none() {
                out.pack(moved.records);
                out.pack_position(moved.to, moved.from);
            }
            moved.id.inspect(|id| out.pack(id.0));
        }
    }
    if second != 0 {
        out.pack(second);
    }
}

#[derive(Default)]
pub(super) struct Sites(Spool);

impl Sites {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Appends what an [`Encoder`] wrote.
    #[inline]
    pub fn append(&mut self, store: &Store, origin: Origin, encoded: &[u8]) -> Result<()> {
        if encoded.is_empty() {
            return Ok(());
        }
        self.0.append(store, |out| {
            origin.pack(out);
            out.pack_bytes(encoded);
        })
    }

    /// Appends one entry, as a batch of its own.
    pub fn push(&mut self, store: &Store, site: &Site, noted: Noted) -> Result<()> {
        let mut encoded = Vec::with_capacity(32);
        encode(noted, Some(Move { records: 0, from: Position::START, to: Position::START, id: site.id }), &mut encoded);
        self.append(store, Origin { list: site.list, first: site.index, position: site.position }, &encoded)
    }

    #[inline]
    pub fn read(&self, store: &Store, mut each: impl FnMut(&Site, Noted) -> Result<()>) -> Result<()> {
        self.0.each(store, |batches| {
            let (origin, mut packed) = (Origin::unpack(batches), Unpacker(batches.bytes()));
            let (mut record, mut position, mut id) = (0, Position::START, None);
            while let Some((&[head, a, b, c, d], rest)) = packed.0.split_first_chunk() {
                packed.0 = rest;
                if head & HAS_RECORD != 0
                    && let Some((&step, rest)) = packed.0.split_first_chunk()
                {
                    packed.0 = rest;
                    (record, position) = match u16::from_ne_bytes(step) {
                        0 => (record + packed.small(), packed.position(position)),
                        step => (record + 1, after_usual(position, step)),
                    };
                    id = (head & HAS_RECORD_ID != 0).then(|| Id(packed.small()));
                }
                let second = if head & HAS_SECOND_NUMBER != 0 { packed.small() } else { 0 };
                let numbers = [u32::from_ne_bytes([a, b, c, d]), second];
                each(&origin.site(record, position, id), Noted { member: head % HAS_SECOND_NUMBER, numbers })?;
            }
            Ok(())
        })
    }
}
