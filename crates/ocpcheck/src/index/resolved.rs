//! The questions that the final pass asks, once every id has its number.

use super::adjacency::{self, Adjacency, Pairs};
use super::knots::Knots;
use super::sites::{Noted, Sites};
use super::spilled::Names;
use super::{Id, Index, Link, LinkKind, Namespace, Row, Site, Tangle};
use crate::budget;
use crate::halt::{Halt, Result};
use crate::limits::MAX_NUMBERED;
use crate::spill::{Spool, Store};
use fixedbitset::FixedBitSet;
use roaring::RoaringBitmap;
use std::cell::OnceCell;
use std::marker::PhantomData;
use std::sync::RwLockReadGuard;
use strum::EnumCount;

/// The bytes of a spooled link.
const PAIR: usize = 8;

impl Row {
    /// Leaves in each row the objects that count. For [`Row::Last`] that is the row's first.
    fn arrange(self, adjacency: &mut Adjacency, store: &Store) -> Result<()> {
        match self {
            Row::All => Ok(()),
            Row::Last => adjacency.each_row(store, |row| row.fill(row[row.len() - 1])),
            Row::Set => adjacency.each_row(store, |row| {
                let outdated = row.iter().rposition(|&object| object == Id::NONE.0).unwrap_or(0);
                row[..outdated].fill(Id::NONE.0);
                row.sort_unstable();
            }),
        }
    }
}

/// The links of a spool that `select` keeps, with the key that it gives them.
struct SelectedLinks<'s, F> {
    spool: &'s Spool,
    store: &'s Store,
    select: F,
}

impl<F: Fn(u32, u32) -> Option<u32>> Pairs for SelectedLinks<'_, F> {
    #[inline]
    fn each(&self, mut visit: impl FnMut(u32, u32)) -> Result<()> {
        self.spool.read(self.store, |block| {
            for pair in block.as_chunks::<4>().0.as_chunks::<2>().0 {
                let [subject, object] = pair.map(u32::from_ne_bytes);
                if let Some(key) = (self.select)(subject, object) {
                    visit(key, object);
                }
            }
            Ok(())
        })
    }
}

/// The links that are on a cycle, between the ranks of their ends.
struct Knotted<'k, P> {
    all: &'k P,
    /// The numbers of those links among `all`.
    numbers: &'k FixedBitSet,
    rank: &'k dyn Fn(u32) -> u32,
    /// Whether a pair's value is the number of its link, instead of the rank of its end.
    gives_numbers: bool,
}

impl<P: Pairs> Pairs for Knotted<'_, P> {
    fn each(&self, mut visit: impl FnMut(u32, u32)) -> Result<()> {
        each_numbered(self.all, |number, from, to| {
            if self.numbers.contains(number as usize) {
                visit((self.rank)(from), if self.gives_numbers { number } else { (self.rank)(to) });
            }
        })
    }
}

/// Calls `visit` with the number and the ends of each pair.
fn each_numbered(pairs: &impl Pairs, mut visit: impl FnMut(u32, u32, u32)) -> Result<()> {
    let mut number = 0;
    pairs.each(|from, to| {
        visit(number, from, to);
        number += 1;
    })
}

/// A link, and the index of the record that states it.
#[derive(Clone, Copy)]
pub(crate) struct Placed {
    pub record: u64,
    pub from: Id,
    pub to: Id,
}

/// Links that records expect, and that the final pass has worked out.
pub(crate) struct Expected<L>(Sites, PhantomData<L>);

impl<L> Default for Expected<L> {
    fn default() -> Self {
        Self(Sites::default(), PhantomData)
    }
}

impl<L: Link<End = Id>> Expected<L> {
    pub fn push(&mut self, index: &Resolved<'_>, site: &Site, link: L) -> Result<()> {
        self.0.push(index.index.store, site, Noted { member: 0, numbers: link.into_ends().map(|end| end.0) })
    }
}

/// The objects that count among those stated for one subject.
#[derive(Clone, Copy)]
pub(crate) struct Stated<'s>(&'s [u32]);

impl Stated<'_> {
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// The subject's one object, for a kind of link of which the last counts.
    pub fn only(self) -> Option<Id> {
        self.0.first().copied().map(Id)
    }

    /// Whether this object counts. The kind of link must be one whose objects form a set, or of which the last counts.
    pub fn contains(self, object: Id) -> bool {
        self.0.binary_search(&object.0).is_ok()
    }
}

pub(crate) struct Resolved<'i> {
    index: &'i Index<'i>,
    defined: [RwLockReadGuard<'i, FixedBitSet>; Namespace::COUNT],
    /// The text of the ids, once they have left memory.
    names: OnceCell<Names>,
}

impl<'i> Resolved<'i> {
    pub(super) fn new(index: &'i Index<'i>, names: Option<Names>) -> Result<Self> {
        let defined = index.ids.all_defined();
        let resolved = Self { index, defined, names: names.map_or_else(OnceCell::new, OnceCell::from) };
        // Wording a finding copies ids, which may be as long as their record.
        if resolved.index.largest.bytes > resolved.index.budget.batch_ids() {
            resolved.make_room(2 * resolved.index.largest.text())?;
        }
        Ok(resolved)
    }

    #[inline]
    pub fn is_defined(&self, namespace: Namespace, id: Id) -> bool {
        self.defined[namespace as usize].contains(id.0 as usize)
    }

    pub fn name(&self, namespace: Namespace, id: Id) -> Vec<u8> {
        match self.names.get() {
            Some(names) => names.get(self.index.ids, namespace, id, self.index.store),
            None => self.index.ids.name(namespace, id),
        }
    }

    /// Like [`Index::defined_names`], wherever the ids are.
    pub fn defined_names(&self, namespace: Namespace) -> (usize, impl Iterator<Item = Vec<u8>>) {
        self.index.names_by(namespace, move |id| self.name(namespace, id))
    }

    /// Calls `each` with the site, member, item and id of the forward references that name nothing in a closed namespace.
    /// `target` gives the namespace that a member names.
    pub fn dangling(&self, target: impl Fn(u8) -> Namespace, mut each: impl FnMut(&Site, u8, u32, Id)) -> Result<()> {
        if self.index.awaited.iter().zip(&self.defined).all(|(awaited, defined)| awaited.is_subset(defined)) {
            return Ok(());
        }
        let missing: [RoaringBitmap; Namespace::COUNT] = std::array::from_fn(|namespace| {
            let difference = self.index.awaited[namespace].difference(&self.defined[namespace]);
            difference.take_while(|_| self.index.closed[namespace]).map(|number| number as u32).collect()
        });
        if missing.iter().all(RoaringBitmap::is_empty) {
            return Ok(());
        }
        self.index.forward.read(self.index.store, |site, Noted { member, numbers: [id, item] }| {
            if missing[target(member) as usize].contains(id) {
                each(site, member, item, Id(id));
            }
            Ok(())
        })
    }

    /// Calls `each` with every link `L` that is stated, in document order, whether or not its subject is defined.
    pub fn each_stated<L: Link<End = Id>>(&self, mut each: impl FnMut(L)) -> Result<()> {
        self.all::<L>().each(|subject, object| each(L::from_ends([subject, object].map(Id))))
    }

    /// Calls `each` with every link `L` that a record expects, and its site, in document order.
    pub fn each_expected<L: Link<End = Id>>(&self, mut each: impl FnMut(&Site, L)) -> Result<()> {
        self.index.expected[L::KIND.number].read(self.index.store, |site, Noted { numbers, .. }| {
            each(site, L::from_ends(numbers.map(Id)));
            Ok(())
        })
    }

    /// The bound on the subjects that are defined, and the number of links.
    fn size(&self, kind: LinkKind) -> Result<(usize, usize)> {
        match self.index.links[kind.number].len() / PAIR {
            0 => Ok((0, 0)),
            pairs if pairs > MAX_NUMBERED => Err(Halt::TooMany("links of one kind").into()),
            pairs => Ok((self.defined[kind.subject as usize].maximum().map_or(0, |number| number + 1), pairs)),
        }
    }

    /// Moves the tables to the store if that is needed to free `bytes`. By now they only word messages.
    fn make_room(&self, bytes: usize) -> Result<()> {
        if self.names.get().is_none() && bytes > self.index.room() / 4 * 3 {
            let names = Names::store(self.index.ids, self.index.store)?;
            self.names.get_or_init(|| names);
            budget::release_freed_memory();
        }
        Ok(())
    }

    fn fit(&self, bytes: usize, what: &str) -> Result<()> {
        if bytes > self.index.room() {
            return Err(Halt::Memory {
                position: None,
                what: what.into(),
                room: bytes + self.index.store.meter.used(),
            }
            .into());
        }
        Ok(())
    }

    /// Calls `each` with the site and the member of every link `L` that a record expects, the link, and the objects that
    /// links `S` state for its subject. A subject that is not defined has none. The order is not the document's.
    pub fn join<L: Link<End = Id>, S: Link>(
        &self,
        each: impl FnMut(&Site, u8, L, Stated<'_>) -> Result<()>,
    ) -> Result<()> {
        self.join_sites(&self.index.expected[L::KIND.number], S::KIND, each)
    }

    /// Like [`join`](Self::join), for links that the final pass has worked out.
    pub fn join_expected<L: Link<End = Id>>(
        &self,
        expected: &Expected<L>,
        each: impl FnMut(&Site, u8, L, Stated<'_>) -> Result<()>,
    ) -> Result<()> {
        self.join_sites(&expected.0, L::KIND, each)
    }

    fn join_sites<L: Link<End = Id>>(
        &self,
        expected: &Sites,
        stated: LinkKind,
        mut each: impl FnMut(&Site, u8, L, Stated<'_>) -> Result<()>,
    ) -> Result<()> {
        if expected.is_empty() {
            return Ok(());
        }
        let (spool, store) = (&self.index.links[stated.number], self.index.store);
        let (keys, pairs) = self.size(stated)?;
        self.make_room(Adjacency::bytes(keys, pairs))?;
        // Half the room is aimed at, because parts are uneven.
        let aim = self.index.room().min(self.index.budget.join) / 2;
        let parts = Adjacency::bytes(keys, pairs).div_ceil(aim.max(1)).next_power_of_two().min(64) as u32;
        let (mask, shift) = (parts - 1, parts.ilog2());
        for part in 0..parts {
            let select =
                |key, _| (key & mask == part && self.is_defined(stated.subject, Id(key))).then(|| key >> shift);
            let keys = keys.div_ceil(parts as usize);
            let admit = |pairs| self.fit(Adjacency::bytes(keys, pairs), "the links of one id");
            let mut adjacency = Adjacency::new(keys, &SelectedLinks { spool, store, select }, admit)?;
            stated.row.arrange(&mut adjacency, store)?;
            expected.read(store, |site, Noted { member, numbers }| match numbers[0] & mask == part {
                true => each(site, member, L::from_ends(numbers.map(Id)), Stated(adjacency.row(numbers[0] >> shift))),
                false => Ok(()),
            })?;
        }
        Ok(())
    }

    /// Fails once the check has been cancelled.
    pub fn proceed(&self) -> Result<()> {
        self.index.store.proceed()
    }

    /// Every link `L` that is stated, in document order.
    fn all<L: Link>(&self) -> impl Pairs {
        SelectedLinks {
            spool: &self.index.links[L::KIND.number],
            store: self.index.store,
            select: |from, _| Some(from),
        }
    }

    fn reserve_for_cycles(&self, bytes: usize) -> Result<()> {
        self.make_room(bytes)?;
        self.fit(bytes, "the search for cycles")
    }

    /// The knots among the links whose ends are both defined, in one namespace, if there are any.
    fn knots<L: Link>(&self, keys: usize, pairs: usize) -> Result<Option<Knots>> {
        let (defined, store) = (&*self.defined[L::KIND.subject as usize], self.index.store);
        if pairs == 0 || !adjacency::may_have_cycle(keys, &self.all::<L>())? {
            return Ok(None);
        }
        let select = |from, to| (defined.contains(from as usize) && defined.contains(to as usize)).then_some(from);
        let links = SelectedLinks { spool: &self.index.links[L::KIND.number], store, select };
        self.reserve_for_cycles(Adjacency::bytes(keys, pairs) + Knots::bytes(keys, pairs))?;
        let mut adjacency = Adjacency::new(keys, &links, |_| Ok(()))?;
        L::KIND.row.arrange(&mut adjacency, store)?;
        Ok(Some(Knots::find(&adjacency, || self.proceed())?).filter(|knots| knots.count > 0))
    }

    /// The links `L` that are on some cycle, if any is. They must have been stated as acyclic.
    pub fn tangle<L: Link>(&self) -> Result<Option<Tangle>> {
        let (keys, pairs) = self.size(L::KIND)?;
        let Some(knots) = self.knots::<L>(keys, pairs)? else { return Ok(None) };
        let (namespace, order, store) = (L::KIND.subject, &self.index.order, self.index.store);
        let (knotted, runs_forward) = self.knotted::<L>(&knots, keys, pairs)?;
        let (ranks, vertices) = order.ranks(namespace, keys, |id| knots.contains(id), store)?;
        let (count, links) = (knots.count, knotted.count_ones(..));
        drop(knots);
        budget::release_freed_memory();
        let to_build = 4 * keys + pairs / 8 + 2 * Adjacency::bytes(vertices as usize, links);
        self.reserve_for_cycles(to_build.max(Tangle::bytes(vertices as usize, links)))?;
        let rank = |id: u32| if runs_forward { ranks[id as usize] } else { vertices - 1 - ranks[id as usize] };
        let build = |gives_numbers| {
            let pairs = Knotted { all: &self.all::<L>(), numbers: &knotted, rank: &rank, gives_numbers };
            Adjacency::new(vertices as usize, &pairs, |_| Ok(()))
        };
        Ok(Some(Tangle { numbers: build(true)?.into_values(), links: build(false)?, knots: count }))
    }

    /// The numbers of the links `L` that are on a cycle, and whether most links run forward in the order of the records.
    fn knotted<L: Link>(&self, knots: &Knots, keys: usize, pairs: usize) -> Result<(FixedBitSet, bool)> {
        let namespace = L::KIND.subject;
        let are_defined = |from, to| self.is_defined(namespace, Id(from)) && self.is_defined(namespace, Id(to));
        let mut latest = vec![0; if L::KIND.row == Row::Last { keys } else { 0 }];
        if !latest.is_empty() {
            each_numbered(&self.all::<L>(), |number, from, to| {
                if are_defined(from, to) {
                    latest[from as usize] = number;
                }
            })?;
        }
        let (ranks, _) = self.index.order.ranks(namespace, keys, |_| true, self.index.store)?;
        let (mut knotted, mut lead) = (FixedBitSet::with_capacity(pairs), 0i64);
        each_numbered(&self.all::<L>(), |number, from, to| {
            if are_defined(from, to) && latest.get(from as usize).is_none_or(|&latest| latest == number) {
                lead += ranks[to as usize].cmp(&ranks[from as usize]) as i64;
                knotted.set(number as usize, knots.joins(from, to));
            }
        })?;
        Ok((knotted, lead >= 0))
    }

    /// The links `L` that have these numbers in a [`Tangle`], in the same order.
    pub fn place<L: Link>(&self, numbers: &[u32]) -> Result<Vec<Placed>> {
        let wanted: RoaringBitmap = numbers.iter().collect();
        let mut records = self.index.order.records(L::KIND.subject, &wanted, self.index.store)?.into_iter();
        let (mut placed, mut due) = (Vec::new(), wanted.iter().peekable());
        each_numbered(&self.all::<L>(), |number, from, to| {
            let record = due.next_if_eq(&number).and_then(|_| records.next());
            placed.extend(record.map(|record| Placed { record, from: Id(from), to: Id(to) }));
        })?;
        let in_order = numbers.iter().map(|&number| placed.get(wanted.rank(number) as usize - 1).copied());
        in_order.collect::<Option<_>>().ok_or_else(|| Halt::Internal("a link has no record".into()).into())
    }
}
