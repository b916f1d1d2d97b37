//! The questions that the final pass asks, once every id has its number.

use super::adjacency::{self, Adjacency, Cycle, Pairs};
use super::backlog::Names;
use super::facts::NOTHING;
use super::{Claim, Index, Journal, Namespace, Relation, Site};
use crate::budget;
use crate::halt::{Halt, Result};
use crate::limits::MAX_NUMBERED;
use crate::spill::{Spool, Store};
use fixedbitset::FixedBitSet;
use roaring::RoaringBitmap;
use std::sync::RwLockReadGuard;
use strum::{EnumCount, VariantArray};

/// The bytes of a spooled pair.
const PAIR: usize = 8;

/// How to read the values that a relation has for one id.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Row {
    /// Every value, in document order.
    All,
    /// Only the last value counts, and it stands first.
    Last,
    /// The values since the last [`Key::NONE`](super::Key::NONE), sorted.
    Set,
}

impl Row {
    fn arrange(self, adjacency: &mut Adjacency) {
        match self {
            Row::All => {}
            Row::Last => adjacency.each_row(|row| row.fill(row[row.len() - 1])),
            Row::Set => adjacency.each_row(|row| {
                let outdated = row.iter().rposition(|&value| value == NOTHING).unwrap_or(0);
                row[..outdated].fill(NOTHING);
                row.sort_unstable();
            }),
        }
    }
}

/// The pairs of a spool that `select` keeps, with the key that it gives them.
struct Selection<'s, F> {
    spool: &'s Spool,
    store: &'s Store,
    select: F,
}

impl<F: Fn(u32, u32) -> Option<u32>> Pairs for Selection<'_, F> {
    #[inline]
    fn each(&self, mut visit: impl FnMut(u32, u32)) -> Result<()> {
        self.spool.read(self.store, |block| {
            for pair in block.as_chunks::<4>().0.as_chunks::<2>().0 {
                let [key, value] = pair.map(u32::from_ne_bytes);
                if let Some(key) = (self.select)(key, value) {
                    visit(key, value);
                }
            }
            Ok(())
        })
    }
}

pub(crate) struct Resolved<'i> {
    index: Index<'i>,
    defined: [RwLockReadGuard<'i, FixedBitSet>; Namespace::COUNT],
    /// Set if the ids have left memory.
    names: Option<Names>,
}

impl<'i> Resolved<'i> {
    pub(super) fn new(index: Index<'i>, names: Option<Names>) -> Result<Self> {
        let defined = std::array::from_fn(|namespace| index.ids.defined(Namespace::VARIANTS[namespace]));
        let mut resolved = Self { index, defined, names };
        let mut need = 0;
        for &relation in Relation::VARIANTS {
            let (keys, pairs) = resolved.size(relation);
            if pairs > MAX_NUMBERED {
                return Err(Halt::TooMany("links of one kind").into());
            }
            need = need.max(Adjacency::bytes(keys, pairs) + Adjacency::search_bytes(keys, pairs));
        }
        // From here on the tables only word messages, which the store can do too.
        if resolved.names.is_none() && need > resolved.index.room() / 4 * 3 {
            resolved.names = Some(Names::evict(resolved.index.ids, resolved.index.store)?);
        }
        if resolved.names.is_some() {
            budget::release_freed_memory();
        }
        Ok(resolved)
    }

    pub fn store(&self) -> &'i Store {
        self.index.store
    }

    #[inline]
    pub fn is_defined(&self, namespace: Namespace, number: u32) -> bool {
        self.defined[namespace as usize].contains(number as usize)
    }

    pub fn name(&self, namespace: Namespace, number: u32) -> Vec<u8> {
        match &self.names {
            Some(names) => names.get(namespace, number, self.index.store),
            None => self.index.ids.name(namespace, number),
        }
    }

    pub fn claims(&self, claim: Claim) -> &Journal {
        &self.index.claims[claim as usize]
    }

    /// Calls `each` with the forward references to ids that their closed namespace, given by `target`, never defined.
    pub fn dangling(&self, target: impl Fn(&Site) -> Namespace, mut each: impl FnMut(&Site)) -> Result<()> {
        let missing: [RoaringBitmap; Namespace::COUNT] = std::array::from_fn(|namespace| {
            let difference = self.index.referenced[namespace].difference(&self.defined[namespace]);
            difference.take_while(|_| self.index.closed[namespace]).map(|number| number as u32).collect()
        });
        if missing.iter().all(RoaringBitmap::is_empty) {
            return Ok(());
        }
        self.index.references.read(self.index.store, |site| {
            if missing[target(site) as usize].contains(site.first) {
                each(site);
            }
            Ok(())
        })
    }

    /// The bound on a relation's defined keys, and its number of pairs.
    fn size(&self, relation: Relation) -> (usize, usize) {
        match self.index.relations[relation as usize].len() / PAIR {
            0 => (0, 0),
            pairs => (self.defined[relation.namespace() as usize].maximum().map_or(0, |number| number + 1), pairs),
        }
    }

    fn fit(&self, bytes: usize, what: &str) -> Result<()> {
        if bytes > self.index.room() {
            return Err(Halt::Memory { position: None, what: what.into(), room: bytes }.into());
        }
        Ok(())
    }

    /// Calls `each` with every claim, and the relation's row for its first id. An id that is not defined has no values.
    pub fn join(
        &self,
        claims: &Journal,
        relation: Relation,
        row: Row,
        mut each: impl FnMut(&Site, &[u32]) -> Result<()>,
    ) -> Result<()> {
        if claims.is_empty() {
            return Ok(());
        }
        let (spool, store) = (&self.index.relations[relation as usize], self.index.store);
        let (keys, pairs) = self.size(relation);
        // Half the room is aimed at, because parts are uneven.
        let aim = self.index.room().min(self.index.budget.join) / 2;
        let parts = Adjacency::bytes(keys, pairs).div_ceil(aim.max(1)).next_power_of_two().min(64) as u32;
        let (mask, shift) = (parts - 1, parts.ilog2());
        for part in 0..parts {
            let select =
                |key, _| (key & mask == part && self.is_defined(relation.namespace(), key)).then(|| key >> shift);
            let keys = keys.div_ceil(parts as usize);
            let admit = |pairs| self.fit(Adjacency::bytes(keys, pairs), "the links of one id");
            let mut adjacency = Adjacency::new(keys, &Selection { spool, store, select }, admit)?;
            row.arrange(&mut adjacency);
            claims.read(store, |site| match site.first & mask == part {
                true => each(site, adjacency.row(site.first >> shift)),
                false => Ok(()),
            })?;
        }
        Ok(())
    }

    /// A cycle among the pairs whose ids are both defined.
    pub fn cycle(&self, relation: Relation, row: Row) -> Result<Option<Cycle>> {
        let (keys, pairs) = self.size(relation);
        let bytes = Adjacency::bytes(keys, pairs) + Adjacency::search_bytes(keys, pairs);
        let defined = &*self.defined[relation.namespace() as usize];
        let select = |key, value| (defined.contains(key as usize) && defined.contains(value as usize)).then_some(key);
        let pairs = Selection { spool: &self.index.relations[relation as usize], store: self.index.store, select };
        if !adjacency::may_have_cycle(keys, &pairs)? {
            return Ok(None);
        }
        self.fit(bytes, "the search for cycles")?;
        let mut adjacency = Adjacency::new(keys, &pairs, |_| Ok(()))?;
        row.arrange(&mut adjacency);
        adjacency.cycle(&pairs)
    }
}
