//! Finds the last version of each id, in the order of the first versions, within any budget.
//!
//! Versions are spooled to shards by the hash of their id. A shard is read in the order of arrival, so its table yields
//! its ids sorted by their first version, and merging the shards takes no sort. One that is too large is divided again.

use super::numbering::Numbering;
use super::text::Span;
use crate::halt::Result;
use crate::spill::{Pack, Spool, Store, Unpacker};
use foldhash::quality::RandomState;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::hash::BuildHasher;

const SHARDS: usize = 16;

/// A record or member as the assembled document has it.
#[derive(Clone, Copy)]
struct Latest {
    /// The offset of its first version.
    first: u64,
    span: Span,
}

impl Latest {
    #[inline]
    fn append_to(self, run: &mut Spool, store: &Store) -> Result<()> {
        run.append(store, |out| {
            self.span.pack(out);
            out.pack(self.span.position.offset - self.first);
        })
    }

    #[inline]
    fn unpack(packed: &mut Unpacker<'_>) -> Self {
        let span = Span::unpack(packed);
        Self { first: span.position.offset - packed.number(), span }
    }
}

/// Every version of the records of one list, or of the top-level members.
#[derive(Default)]
pub(super) struct Series {
    /// Those that nothing can replace.
    without_id: Spool,
    shards: [Spool; SHARDS],
    hasher: RandomState,
}

impl Series {
    /// Versions must come in the order of the journal.
    #[inline]
    pub fn push(&mut self, id: Option<&[u8]>, span: Span, store: &Store) -> Result<()> {
        let Some(id) = id else {
            return Latest { first: span.position.offset, span }.append_to(&mut self.without_id, store);
        };
        self.shards[self.shard_of(id)].append(store, |out| {
            out.pack_bytes(id);
            span.pack(out);
        })
    }

    pub fn contains(&self, id: &[u8], store: &Store) -> Result<bool> {
        let mut is_found = false;
        each_version(&self.shards[self.shard_of(id)], store, |other, _| {
            is_found |= other == id;
            Ok(())
        })?;
        Ok(is_found)
    }

    #[inline]
    fn shard_of(&self, id: &[u8]) -> usize {
        self.hasher.hash_one(id) as usize % SHARDS
    }

    /// Calls `each` with the spans of the assembled document, in its order. A table of ids may take `room` bytes.
    pub fn each_latest(&self, store: &Store, room: usize, mut each: impl FnMut(Span) -> Result<()>) -> Result<()> {
        self.merge(store, room, &mut |latest| each(latest.span))
    }

    fn merge(&self, store: &Store, room: usize, each: &mut dyn FnMut(Latest) -> Result<()>) -> Result<()> {
        let shards = self.shards.iter().filter(|shard| !shard.is_empty());
        let runs = shards.map(|shard| resolve(shard, store, room)).collect::<Result<Vec<_>>>()?;
        let mut heads = Vec::new();
        for run in runs.iter().chain([&self.without_id]) {
            let mut cursor = run.cursor(store);
            heads.extend(cursor.next(Latest::unpack)?.map(|latest| (latest, cursor)));
        }
        let mut order: BinaryHeap<_> = heads.iter().enumerate().map(|(at, head)| Reverse((head.0.first, at))).collect();
        while let Some(mut top) = order.peek_mut() {
            let (latest, cursor) = &mut heads[top.0.1];
            each(*latest)?;
            match cursor.next(Latest::unpack)? {
                Some(next) => (*latest, top.0.0) = (next, next.first),
                None => drop(PeekMut::pop(top)),
            }
        }
        Ok(())
    }
}

/// Calls `each` with the id and the span of a shard's versions.
#[inline]
fn each_version(shard: &Spool, store: &Store, mut each: impl FnMut(&[u8], Span) -> Result<()>) -> Result<()> {
    shard.read(store, |block| {
        let mut packed = Unpacker(block);
        while !packed.is_empty() {
            each(packed.bytes(), Span::unpack(&mut packed))?;
        }
        Ok(())
    })
}

/// The [`Latest`] of each id in a shard, sorted.
fn resolve(shard: &Spool, store: &Store, room: usize) -> Result<Spool> {
    let (mut table, mut run) = (Some(Numbering::default()), Spool::default());
    each_version(shard, store, |id, span| {
        if let Some(table) = &mut table {
            table.entry(id, Latest { first: span.position.offset, span }).span = span;
        }
        // Dividing a shard with one id would not shrink it.
        table.take_if(|table| table.len() > 1 && table.is_past(room));
        Ok(())
    })?;
    match table {
        Some(table) => table.into_values().try_for_each(|latest| latest.append_to(&mut run, store))?,
        None => {
            let mut parts = Box::<Series>::default();
            each_version(shard, store, |id, span| parts.push(Some(id), span, store))?;
            parts.merge(store, room, &mut |latest| latest.append_to(&mut run, store))?;
        }
    }
    run.close(store)
}
