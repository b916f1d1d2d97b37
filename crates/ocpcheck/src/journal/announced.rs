//! Remembers what a journal's watcher has been told, so that a later report can tell it the rest and nothing twice.

use crate::finding::{Code, Finding, Listing, Watcher};
use crate::halt::{Halt, Result};
use crate::spill::{Sortable, Sorter, Store};
use serde::{Deserialize, Serialize};
use std::cmp::Ordering;
use std::ops::ControlFlow;
use std::sync::Arc;

/// A finding that the watcher has been told of. They sort in the order of a report.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Told(#[serde(serialize_with = "Finding::pack", deserialize_with = "Finding::unpack")] Finding);

impl Sortable for Told {
    fn weight(&self) -> usize {
        size_of::<Self>() + self.0.weight()
    }
}

impl Ord for Told {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.order().cmp(&other.0.order())
    }
}

impl PartialOrd for Told {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

pub(super) struct Announced<'w> {
    watcher: Option<Watcher<'w>>,
    told: Sorter<Told>,
    /// The E180s that have been announced for the latest `producer`. Any later line may bring one about again.
    contradictions: Vec<Finding>,
    allowance: usize,
    store: Arc<Store>,
    /// Why the watcher is told no more.
    halt: Option<Box<Halt>>,
}

impl<'w> Announced<'w> {
    pub fn new(watcher: Option<Watcher<'w>>, allowance: usize, store: Arc<Store>) -> Self {
        Self { watcher, told: Sorter::default(), contradictions: Vec::new(), allowance, store, halt: None }
    }

    /// Whether the watcher has asked to stop, or what it was told could not be kept.
    pub fn is_over(&self) -> bool {
        self.halt.is_some()
    }

    pub fn announce(&mut self, finding: &Finding) -> ControlFlow<()> {
        let is_due = self.halt.is_none() && !self.contradictions.contains(finding);
        if let Some(watcher) = self.watcher.as_mut().filter(|_| is_due) {
            if finding.code == Code::E180 {
                self.contradictions.retain(|earlier| earlier.position == finding.position);
                self.contradictions.push(finding.clone());
            }
            let is_abandoned = watcher(finding).is_break();
            self.halt = self.remember(finding.clone()).err().or(is_abandoned.then(|| Halt::Abandoned.into()));
        }
        if self.is_over() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn remember(&mut self, finding: Finding) -> Result<()> {
        self.told.push(Told(finding));
        if self.told.weight > self.allowance {
            self.told.sort(|_| true);
            self.told.spill(&self.store)?;
        }
        Ok(())
    }

    /// Announces the listed findings that have not been announced.
    pub fn catch_up(&mut self, listing: &Listing) -> Result<()> {
        let (mut told, store) = (std::mem::take(&mut self.told), self.store.clone());
        told.sort(|_| true);
        let mut told = told.entries(&store).map(|entry| entry.map(|Told(finding)| finding));
        let mut earlier = told.next().transpose()?;
        for finding in listing.findings().take(if self.watcher.is_some() { usize::MAX } else { 0 }) {
            let (finding, mut is_new) = (finding?, true);
            while is_new && let Some(passed) = earlier.take_if(|it| it.order() <= finding.order()) {
                is_new = passed.order() != finding.order();
                self.remember(passed)?;
                earlier = told.next().transpose()?;
            }
            if is_new && self.announce(&finding).is_break() {
                break;
            }
        }
        earlier.map(Ok).into_iter().chain(told).try_for_each(|finding| self.remember(finding?))?;
        self.halt.take_if(|halt| !matches!(**halt, Halt::Abandoned)).map_or(Ok(()), Err)
    }
}
