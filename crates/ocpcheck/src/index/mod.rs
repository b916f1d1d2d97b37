//! What is remembered across records: ids as numbers, and spooled facts about them. Knows no rule.
//!
//! A worker gathers a batch's [`Facts`] and has [`Ids`] number them. [`Index`] then takes the batches in document
//! order. Numbers depend on thread timing and on the hash seed, so nothing that is reported may depend on them.

mod adjacency;
mod backlog;
mod facts;
mod ids;
mod journal;
mod keys;
mod prefetch;
mod resolved;
mod table;

pub(crate) use adjacency::{Adjacency, Cycle};
pub(crate) use facts::{Claim, Fact, Facts, Relation};
pub(crate) use ids::Ids;
pub(crate) use journal::{Journal, Origin, Site};
pub(crate) use keys::Key;
pub(crate) use resolved::{Resolved, Row};

use crate::budget::{self, Budget};
use crate::halt::{Halt, Result};
use crate::spill::{Spool, Store};
use backlog::Backlog;
use fixedbitset::FixedBitSet;
use strum::{EnumCount, VariantArray};

/// Ids are unique within their namespace.
#[derive(Clone, Copy, PartialEq, Eq, EnumCount, VariantArray)]
pub(crate) enum Namespace {
    Node,
    Attempt,
    Group,
    Artifact,
}

/// What a worker must know of the index. It changes only while no batch is in flight.
#[derive(Clone, Copy, Default)]
pub(crate) struct Phase {
    /// For each namespace, whether all its ids have been defined.
    closed: [bool; Namespace::COUNT],
    /// The ids have left memory, and are numbered only at the end.
    evicted: bool,
}

pub(crate) struct Index<'i> {
    ids: &'i Ids<'i>,
    store: &'i Store,
    budget: Budget,
    closed: [bool; Namespace::COUNT],
    /// The ids that were named while their namespace was open.
    referenced: [FixedBitSet; Namespace::COUNT],
    references: Journal,
    claims: [Journal; Claim::COUNT],
    relations: [Spool; Relation::COUNT],
    backlog: Option<Backlog>,
}

impl<'i> Index<'i> {
    pub fn new(ids: &'i Ids<'i>, store: &'i Store, budget: Budget) -> Self {
        let (closed, referenced, references, claims, relations) = Default::default();
        Self { ids, store, budget, closed, referenced, references, claims, relations, backlog: None }
    }

    pub fn phase(&self) -> Phase {
        Phase { closed: self.closed, evicted: self.backlog.is_some() }
    }

    pub fn close(&mut self, namespace: Namespace) {
        self.closed[namespace as usize] = true;
    }

    /// The bytes of the budget's growing part that are free.
    pub fn room(&self) -> usize {
        self.budget.state.saturating_sub(self.store.meter.used())
    }

    pub fn should_evict(&self) -> bool {
        // With no folder to spill to, evicting gains nothing but the refusal.
        let limit = if self.store.has_no_folder() { self.budget.state } else { self.budget.eviction };
        self.backlog.is_none() && self.store.meter.used() > limit
    }

    /// Moves the ids to the store. No batch may be in flight.
    pub fn evict(&mut self) -> Result<()> {
        if self.backlog.is_none() {
            self.backlog = Some(Backlog::evict(self.ids, self.store)?);
            budget::release_freed_memory();
        }
        Ok(())
    }

    /// Takes in the next batch, and calls `duplicate` with each definition of an id that was defined before.
    pub fn commit(&mut self, facts: &Facts, origin: Origin, duplicate: impl FnMut(&Fact)) -> Result<()> {
        match &mut self.backlog {
            Some(backlog) => backlog.push(facts, origin, self.store).and_then(|()| self.stay_within_budget()),
            None => self.take(facts, origin, duplicate),
        }
    }

    /// Even with the ids evicted, their sets and the spools' lists of blocks grow a little.
    fn stay_within_budget(&self) -> Result<()> {
        match self.room() {
            0 => {
                Err(Halt::Memory { position: None, what: "the index so far".into(), room: 4 * self.budget.state }
                    .into())
            }
            _ => Ok(()),
        }
    }

    fn take(&mut self, facts: &Facts, origin: Origin, duplicate: impl FnMut(&Fact)) -> Result<()> {
        self.ids.define(facts, duplicate);
        for &(namespace, number) in &facts.digest.awaited {
            ids::insert(&mut self.referenced[namespace as usize], number, &self.store.meter);
        }
        self.references.append(self.store, origin, &facts.digest.references)?;
        for (journal, sites) in self.claims.iter_mut().zip(&facts.digest.claims) {
            journal.append(self.store, origin, sites)?;
        }
        for (spool, pairs) in self.relations.iter_mut().zip(&facts.digest.relations) {
            spool.append(self.store, |out| out.extend_from_slice(pairs))?;
        }
        Ok(())
    }

    /// Ends the reading. If the ids were evicted, numbers the backlog, and calls `duplicate` as `commit` would have.
    pub fn resolve(mut self, mut duplicate: impl FnMut(&Site, &[u8])) -> Result<Resolved<'i>> {
        let (ids, store) = (self.ids, self.store);
        let mut names = None;
        if let Some(backlog) = self.backlog.take() {
            let numbered = backlog.number(ids, store, self.room())?;
            numbered.replay(ids, store, |facts, origin| {
                self.take(facts, origin, |fact| {
                    let site = facts.site(fact, origin);
                    duplicate(&site, &numbered.names.get(facts.keys.namespace(Key(fact.first)), site.first, store));
                })?;
                self.stay_within_budget()
            })?;
            names = Some(numbered.names);
        }
        Resolved::new(self, names)
    }
}
