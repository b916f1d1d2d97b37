//! What is remembered across records: ids as numbers, and spooled facts about them. It knows no rule: the rules say
//! which kinds of [`Link`] there are, and what it means when one is missing.
//!
//! A worker gathers a batch's [`IdFacts`] and has [`Ids`] number them. [`Index`] then takes the batches in document
//! order. Numbers depend on thread timing and on the hash seed, so nothing that is reported may depend on them.

mod adjacency;
mod cycle_search;
mod facts;
mod ids;
mod knots;
mod mentions;
mod order;
mod packing;
mod resolved;
mod sites;
mod spilled;
mod suspects;
mod table;

pub(crate) use adjacency::{Adjacency, Cycle};
pub(crate) use facts::{Definition, IdFacts, LINK_KINDS, Link, LinkKind, NotedReference, Phase, Row};
pub(crate) use ids::{Ids, SpareTables};
pub(crate) use mentions::{Id, Mention, Namespace};
pub(crate) use resolved::{Expected, Placed, Resolved};
pub(crate) use sites::{Origin, Site};
pub(crate) use suspects::Tangle;

use crate::budget::{self, Budget};
use crate::halt::{Halt, Result};
use crate::json::Position;
use crate::spill::{Spool, Store};
use facts::Charge;
use fixedbitset::FixedBitSet;
use order::Order;
use sites::Sites;
use spilled::{Replayed, SpilledIds};
use strum::EnumCount;

pub(crate) struct Index<'i> {
    ids: &'i Ids<'i>,
    store: &'i Store,
    budget: Budget,
    closed: [bool; Namespace::COUNT],
    /// The ids that were named while their namespace was open.
    awaited: [FixedBitSet; Namespace::COUNT],
    /// The references to the awaited ids.
    forward: Sites,
    links: [Spool; LINK_KINDS],
    expected: [Sites; LINK_KINDS],
    order: Order,
    /// The spooled mentions, once the ids have left memory.
    spilled: Option<SpilledIds>,
    /// The highest charge of a batch so far.
    largest: Charge,
}

impl<'i> Index<'i> {
    pub fn new(ids: &'i Ids<'i>, store: &'i Store, budget: Budget) -> Self {
        Self {
            ids,
            store,
            budget,
            closed: Default::default(),
            awaited: Default::default(),
            forward: Sites::default(),
            links: Default::default(),
            expected: Default::default(),
            order: Order::default(),
            spilled: None,
            largest: Charge::default(),
        }
    }

    pub fn phase(&self) -> Phase {
        Phase { closed: self.closed, is_spilled: self.spilled.is_some() }
    }

    /// Notes that no more ids of this namespace will be defined.
    pub fn close(&mut self, namespace: Namespace) {
        self.closed[namespace as usize] = true;
    }

    /// How many ids a closed namespace has, and their texts in no order. The ids must not have spilled.
    pub fn defined_names(&self, namespace: Namespace) -> (usize, impl Iterator<Item = Vec<u8>>) {
        self.names_by(namespace, move |id| self.ids.name(namespace, id))
    }

    fn names_by(&self, namespace: Namespace, name: impl Fn(Id) -> Vec<u8>) -> (usize, impl Iterator<Item = Vec<u8>>) {
        let defined = self.ids.defined(namespace);
        let count = defined.count_ones(..);
        (count, (0..defined.len()).filter(move |&id| defined.contains(id)).map(move |id| name(Id(id as u32))))
    }

    /// The bytes of the budget's growing part that are free.
    pub fn room(&self) -> usize {
        self.budget.state.saturating_sub(self.store.meter.used())
    }

    /// Returns whether so many bytes are free, after spilling if that can help. No batch may be in flight.
    pub fn make_room(&mut self, bytes: usize) -> Result<bool> {
        if bytes > self.room() && bytes <= self.budget.state {
            self.spill()?;
        }
        Ok(bytes <= self.room())
    }

    pub fn should_spill(&self) -> bool {
        // With no folder to spill to, spilling gains nothing but the refusal.
        let is_past = |limit| self.store.meter.used() > limit;
        self.spilled.is_none()
            && is_past(self.budget.eviction)
            && (is_past(self.budget.state) || !self.store.has_no_folder())
    }

    /// Moves the ids to the store. No batch may be in flight.
    pub fn spill(&mut self) -> Result<()> {
        if self.spilled.is_none() {
            self.spilled = Some(SpilledIds::new(self.ids, self.store)?);
            budget::release_freed_memory();
        }
        Ok(())
    }

    /// Takes in the next batch, and calls `duplicate` with each definition of an id that was defined before.
    pub fn commit(&mut self, facts: &IdFacts, origin: Origin, duplicate: impl FnMut(Definition)) -> Result<()> {
        self.largest = std::cmp::max_by_key(self.largest, facts.charge(), |charge| charge.bytes);
        match &mut self.spilled {
            Some(spilled) => spilled.push(facts, origin, self.store).and_then(|()| self.stay_within_budget()),
            None => self.take(facts, origin, duplicate),
        }
    }

    /// Takes in the references and links of the top-level member at `position`. They are settled in the final pass,
    /// where their site has only that position. The room that was made for the member's tape holds them.
    pub fn commit_member(&mut self, position: Position, gather: impl FnOnce(&mut IdFacts)) -> Result<()> {
        let mut facts = IdFacts::default();
        self.ids.reset(&mut facts);
        facts.allowance = usize::MAX;
        gather(&mut facts);
        facts.positions.push(Position::START);
        self.ids.prepare(&mut facts, Phase { closed: Default::default(), ..self.phase() })?;
        self.commit(&facts, Origin { list: u8::MAX, first: 0, position }, |_| {})
    }

    /// Fails if no room is left. Even with the ids spilled, their sets and the spools' lists of blocks grow a little.
    fn stay_within_budget(&self) -> Result<()> {
        if self.room() == 0 {
            let what = "the index so far".into();
            return Err(Halt::Memory { position: None, what, room: 4 * self.budget.state }.into());
        }
        Ok(())
    }

    fn take(&mut self, facts: &IdFacts, origin: Origin, duplicate: impl FnMut(Definition)) -> Result<()> {
        let numbered = &facts.numbered;
        self.ids.define(facts, duplicate);
        self.order.take(facts, origin, self.store)?;
        self.take_references(facts, origin)?;
        for kind in facts.expected_kinds.iter() {
            self.expected[kind].append(self.store, origin, &numbered.expected[kind])?;
        }
        for kind in facts.stated_kinds.iter().filter(|&kind| !numbered.links[kind].is_empty()) {
            self.links[kind].append(self.store, |out| out.extend_from_slice(&numbered.links[kind]))?;
        }
        Ok(())
    }

    fn take_references(&mut self, facts: &IdFacts, origin: Origin) -> Result<()> {
        for &(namespace, id) in &facts.numbered.awaited {
            ids::insert(&mut self.awaited[namespace as usize], id, &self.store.meter);
        }
        self.forward.append(self.store, origin, &facts.numbered.forward)
    }

    /// Ends the reading. If the ids were spilled, numbers them, and calls `duplicate` with the site of each definition
    /// that `commit` would have reported, and a way to read that id back.
    pub fn resolve(&mut self, mut duplicate: impl FnMut(&Site, &dyn Fn() -> Vec<u8>)) -> Result<Resolved<'_>> {
        let (ids, store) = (self.ids, self.store);
        let Some(spilled) = self.spilled.take() else { return Resolved::new(self, None) };
        let numbered = spilled.number(ids, store, self.room(), self.budget.threads)?;
        // A second thread keeps several batches in flight, and a long record has been charged only for itself.
        let threads = if self.largest.bytes > self.budget.batch_ids() { 1 } else { self.budget.threads };
        budget::release_freed_memory();
        numbered.replay(ids, store, threads, Replayed::AllButReferences, &mut |facts, origin| {
            self.take(facts, origin, |definition| {
                let (namespace, id) = (facts.mentions.namespace(definition.id), facts.id(definition.id));
                let site = origin.site(definition.record, facts.positions[definition.record as usize], Some(id));
                duplicate(&site, &|| numbered.names.get(ids, namespace, id, store));
            })?;
            self.stay_within_budget()
        })?;
        if numbered.names.count() > ids.count() {
            let defined = ids.all_defined();
            numbered.replay(
                ids,
                store,
                threads,
                Replayed::References { defined: &defined },
                &mut |facts, origin| self.take_references(facts, origin).and_then(|()| self.stay_within_budget()),
            )?;
        }
        let names = numbered.into_names();
        budget::release_freed_memory();
        Resolved::new(self, Some(names))
    }
}
