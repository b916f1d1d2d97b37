//! A packed log of facts with their sites, for findings that only the end of the document can settle.

use super::Fact;
use crate::halt::Result;
use crate::json::Position;
use crate::spill::{Pack, Spool, Store, Unpacker};

/// Where a batch stands in the document.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub list: u8,
    /// The index of its first record.
    pub first: u64,
}

/// A fact with its ids numbered, and the record that states it.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    pub list: u8,
    pub index: u64,
    pub position: Position,
    pub tag: u8,
    pub first: u32,
    pub second: u32,
}

/// Tags take the low bits of a byte. The others say what follows it.
const NEW_RECORD: u8 = 0x80;
const HAS_SECOND: u8 = 0x40;

/// Replaces `out` with the facts of one batch.
#[inline]
pub(super) fn encode(facts: impl Iterator<Item = Fact>, positions: &[Position], out: &mut Vec<u8>) {
    out.clear();
    let (mut record, mut position) = (0, Position::START);
    for fact in facts {
        debug_assert!(fact.tag < HAS_SECOND);
        let is_new = out.is_empty() || fact.record != record;
        out.push(fact.tag | if is_new { NEW_RECORD } else { 0 } | if fact.second != 0 { HAS_SECOND } else { 0 });
        if is_new {
            out.pack(fact.record - record);
            out.pack_position(positions[fact.record as usize], position);
            (record, position) = (fact.record, positions[fact.record as usize]);
        }
        out.pack(fact.first);
        if fact.second != 0 {
            out.pack(fact.second);
        }
    }
}

#[derive(Default)]
pub(crate) struct Journal(Spool);

impl Journal {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Appends what [`encode`] wrote.
    pub(super) fn append(&mut self, store: &Store, origin: Origin, encoded: &[u8]) -> Result<()> {
        if encoded.is_empty() {
            return Ok(());
        }
        self.0.append(store, |out| {
            out.pack(origin.list);
            out.pack(origin.first);
            out.pack_bytes(encoded);
        })
    }

    pub fn push(&mut self, store: &Store, site: &Site) -> Result<()> {
        let fact = Fact { record: 0, tag: site.tag, first: site.first, second: site.second };
        let mut encoded = Vec::with_capacity(64);
        encode([fact].into_iter(), &[site.position], &mut encoded);
        self.append(store, Origin { list: site.list, first: site.index }, &encoded)
    }

    #[inline]
    pub(super) fn read(&self, store: &Store, mut each: impl FnMut(&Site) -> Result<()>) -> Result<()> {
        self.0.read(store, |block| {
            let mut batches = Unpacker(block);
            while !batches.is_empty() {
                let (list, index) = (batches.small() as u8, batches.number());
                let mut site = Site { list, index, position: Position::START, tag: 0, first: 0, second: 0 };
                let mut packed = Unpacker(batches.bytes());
                while let Some(&head) = packed.0.split_off_first() {
                    if head & NEW_RECORD != 0 {
                        site.index += packed.number();
                        site.position = packed.position(site.position);
                    }
                    (site.tag, site.first) = (head % HAS_SECOND, packed.small());
                    site.second = if head & HAS_SECOND != 0 { packed.small() } else { 0 };
                    each(&site)?;
                }
            }
            Ok(())
        })
    }
}
