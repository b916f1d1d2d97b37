//! Finds the last version of each id, in the order of the first versions, within any budget.
//!
//! Versions are spooled to shards by the hash of their id. A shard is read in the order of arrival, so its table yields
//! its ids sorted by their first version, and merging the shards takes no sort. The ids for which the table has no room
//! go to shards of their own.

use super::pieces::Settlement;
use crate::halt::Result;
use crate::limits::MIB;
use crate::numbering::Numbering;
use crate::rewrite::Span;
use crate::spill::{self, Pack, Sortable, Sorter, Spool, Store, Unpacker};
use foldhash::quality::RandomState;
use serde::{Deserialize, Serialize};
use std::hash::BuildHasher;
use strum::VariantArray;

const SHARDS: usize = 16;

/// A record or member as the assembled document has it. They sort in the order of that document.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Latest {
    /// The offset of the first version of the record or member.
    first: u64,
    span: Span,
}

impl Sortable for Latest {
    #[inline]
    fn pack(&self, out: &mut Vec<u8>) {
        self.span.pack(out);
        out.pack(self.span.position.offset - self.first);
    }

    #[inline]
    fn unpack(packed: &mut Unpacker<'_>) -> Self {
        let span = Span::unpack(packed);
        Self { first: span.position.offset - packed.number(), span }
    }
}

/// A version that a later one has replaced. They sort in the order of their records.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Replaced {
    first: u64,
    pub span: Span,
    pub settlement: Settlement,
    /// The next version and the record's id, if that version has undone the settlement.
    pub undone_by: Option<(Span, Box<[u8]>)>,
}

impl Sortable for Replaced {
    fn weight(&self) -> usize {
        size_of::<Self>() + self.undone_by.as_ref().map_or(0, |(_, id)| id.len())
    }
}

/// One version of a record or member.
pub(super) enum RecordVersion {
    Latest(Span),
    Replaced(Replaced),
}

/// Every version of the records of one list, or of the top-level members.
#[derive(Default)]
pub(super) struct Series {
    /// The versions that have no id, and so can never be replaced.
    without_id: Spool,
    shards: [Spool; SHARDS],
    hasher: RandomState,
}

impl Series {
    /// Adds a version. They must come in the order of the journal.
    #[inline]
    pub fn push(&mut self, id: Option<&[u8]>, span: Span, settlement: Settlement, store: &Store) -> Result<()> {
        let Some(id) = id else {
            return self.without_id.append(store, |out| Latest { first: span.position.offset, span }.pack(out));
        };
        self.shards[self.hasher.hash_one(id) as usize % SHARDS].append(store, |out| {
            out.pack_bytes(id);
            span.pack(out);
            out.pack(settlement as u8);
        })
    }

    pub fn contains(&self, id: &[u8], store: &Store) -> Result<bool> {
        let mut is_found = false;
        each_version(&self.shards[self.hasher.hash_one(id) as usize % SHARDS], store, |other, _, _| {
            is_found |= other == id;
            Ok(())
        })?;
        Ok(is_found)
    }

    /// Calls `each` with what the assembled document has, in its order and with its index. After a record come its
    /// versions whose settlement was undone, or all earlier ones if it `wants_all`. A table of ids may take `room` bytes.
    #[inline]
    pub fn each(
        &self,
        store: &Store,
        room: usize,
        wants_all: bool,
        mut each: impl FnMut(u64, RecordVersion) -> Result<()>,
    ) -> Result<()> {
        let mut search = LatestSearch { store, room, wants_all, replaced: Sorter::default() };
        let (runs, mut index) = (search.runs(self)?, 0);
        search.replaced.sort(|_| true);
        let mut replaced = search.replaced.entries(store);
        let mut next = replaced.next().transpose()?;
        let mut show = |Latest { first, span }| {
            each(index, RecordVersion::Latest(span))?;
            while let Some(version) = next.take_if(|version| version.first == first) {
                each(index, RecordVersion::Replaced(version))?;
                next = replaced.next().transpose()?;
            }
            index += 1;
            Ok(())
        };
        if runs.is_empty() {
            return self.without_id.each(store, |packed| show(Latest::unpack(packed)));
        }
        spill::merge(runs.iter().chain([&self.without_id]), &[], store).try_for_each(|latest| show(latest?))
    }
}

/// Calls `each` with the id, the span and the settlement of a shard's versions.
#[inline]
fn each_version(
    shard: &Spool,
    store: &Store,
    mut each: impl FnMut(&[u8], Span, Settlement) -> Result<()>,
) -> Result<()> {
    shard.each(store, |it| each(it.bytes(), Span::unpack(it), Settlement::VARIANTS[it.number() as usize]))
}

/// A search for the latest versions, which sorts the replaced ones that are wanted on its way.
struct LatestSearch<'s> {
    store: &'s Store,
    room: usize,
    wants_all: bool,
    replaced: Sorter<Replaced>,
}

impl LatestSearch<'_> {
    /// A sorted run for each shard that has an id.
    fn runs(&mut self, series: &Series) -> Result<Vec<Spool>> {
        series.shards.iter().filter(|shard| !shard.is_empty()).map(|shard| self.run(shard)).collect()
    }

    /// The [`Latest`] of each id in a shard, sorted.
    fn run(&mut self, shard: &Spool) -> Result<Spool> {
        let (store, mut table, mut others) = (self.store, Numbering::default(), None::<Box<Series>>);
        each_version(shard, store, |id, later, status| {
            if table.count() > 0 && table.is_past(self.room) && table.find(id).is_none() {
                return others.get_or_insert_default().push(Some(id), later, status, store);
            }
            let entry = table.entry(id, (Latest { first: later.position.offset, span: later }, status));
            let (Latest { first, span }, settlement) = *entry;
            *entry = (Latest { first, span: later }, status);
            let undone_by = settlement.is_undone_by(status).then(|| (later, id.into()));
            if undone_by.is_some() || self.wants_all && span != later {
                let replaced = Replaced { first, span, settlement, undone_by };
                self.replaced.push_within(replaced, MIB.min(self.room / 4), store)?;
            }
            Ok(())
        })?;
        let mut run = Spool::default();
        let mut append = |latest: Latest| run.append(store, |out| latest.pack(out));
        table.into_values().try_for_each(|(latest, _)| append(latest))?;
        // The other ids came when the table was full, and so after all of its own.
        let runs = others.map_or(Ok(Vec::new()), |others| self.runs(&others))?;
        spill::merge(&runs, &[], store).try_for_each(|latest| append(latest?))?;
        run.close(store)
    }
}
