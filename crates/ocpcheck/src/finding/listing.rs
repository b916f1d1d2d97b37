//! The findings of a document as they are kept: counted by bucket, and sorted for listing.

use super::baseline::{BaselineCounter, Excused};
use super::causes::{self, Causes};
use super::{Blame, Bucket, Cause, Code, Condition, Finding, Knowledge, Level, Policy};
use crate::halt::Result;
use crate::spill::{Pack, Sortable, Sorter, Store, Unpacker};
use serde::{Deserialize, Serialize};
use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::mem::take;
use std::sync::Arc;

/// What a [`Collector`](super::Collector) fills and a report keeps. The rules across documents reopen it.
pub(crate) struct Listing {
    /// The totals of the buckets that hold. These two are empty while a collector has the listing.
    pub counts: BTreeMap<Code, u64>,
    pub causes: Vec<Cause>,
    /// After a check that only blames records, the records whose findings hold.
    pub blame: Option<Box<Blame>>,
    pub excused: Excused,
    pub(super) policy: Arc<Policy>,
    pub(super) knowledge: Knowledge,
    pub(super) tallies: Vec<Tally>,
    /// The findings that may be listed.
    pub(super) sorter: Sorter<KeptFinding>,
    pub(super) baseline: BaselineCounter,
    /// The findings that wait for a baseline's entry. No tally counts them.
    pub(super) undecided: Sorter<KeptFinding>,
    pub(super) store: Arc<Store>,
}

impl Listing {
    pub fn empty(policy: Arc<Policy>, store: Arc<Store>) -> Box<Self> {
        Box::new(Self {
            counts: BTreeMap::new(),
            causes: Vec::new(),
            blame: None,
            excused: Excused::default(),
            knowledge: Knowledge::new(policy.expected),
            policy,
            tallies: Vec::new(),
            sorter: Sorter::default(),
            baseline: BaselineCounter::default(),
            undecided: Sorter::default(),
            store,
        })
    }

    /// Takes the listing, and leaves an empty one in its place.
    pub fn take(self: &mut Box<Self>) -> Box<Self> {
        std::mem::replace(self, Self::empty(self.policy.clone(), self.store.clone()))
    }

    /// The tally of a bucket, which is made for its first finding.
    pub(super) fn tally(&mut self, bucket: Bucket) -> &mut Tally {
        let index = self.tallies.iter().position(|tally| tally.bucket == bucket).unwrap_or_else(|| {
            let is_certain = self.knowledge.is_certain(bucket.condition);
            self.tallies.push(Tally { bucket, count: 0, kept: 0, horizon: 0, is_certain, causes: Causes::default() });
            self.tallies.len() - 1
        });
        &mut self.tallies[index]
    }

    /// Sorts the findings in memory, and drops those that can no longer be listed.
    pub(super) fn prune(&mut self) {
        let mut seen = vec![0; self.tallies.len()];
        self.sorter.sort(|kept| {
            let Some(index) = self.tallies.iter().position(|tally| tally.bucket == kept.bucket()) else { return false };
            seen[index] += 1;
            let cap = self.policy.cap_of(kept.finding.code);
            if seen[index] == cap {
                self.tallies[index].horizon = kept.finding.position.offset;
            }
            seen[index] <= cap && kept.condition.overlaps(self.knowledge.possible)
        });
    }

    /// Drops what does not hold for certain, and moves the totals of the rest to `counts` and `causes`.
    pub(super) fn close(&mut self) {
        self.prune();
        self.tallies.retain(|tally| self.knowledge.is_certain(tally.bucket.condition));
        self.undecided.sort(|kept| self.knowledge.is_certain(kept.condition));
        if let Some(blame) = &mut self.blame {
            blame.sets.retain(|set| self.knowledge.is_certain(set.bucket.condition));
        }
        self.tallies.iter().for_each(|tally| *self.counts.entry(tally.bucket.code).or_default() += tally.count);
        self.causes = causes::list(self.tallies.iter_mut().map(|tally| (tally.bucket.code, take(&mut tally.causes))));
    }

    /// The first findings of each code, up to the cap, in order.
    pub fn findings(&self) -> impl Iterator<Item = Result<Finding>> {
        let mut listed = [0; Code::ALL.len()];
        let is_within_cap = move |kept: &Result<KeptFinding>| {
            let Ok(KeptFinding { finding, .. }) = kept else { return true };
            listed[finding.code as usize] += 1;
            listed[finding.code as usize] <= self.policy.cap_of(finding.code)
        };
        self.certain(&self.sorter).filter(is_within_cap).map(|kept| Ok(kept?.finding))
    }

    /// The findings that wait for a baseline's entry.
    pub fn undecided_findings(&self) -> impl Iterator<Item = Result<KeptFinding>> {
        self.certain(&self.undecided)
    }

    /// The bytes that wait for a baseline's entry in memory.
    pub fn undecided_memory(&self) -> usize {
        self.undecided.weight + self.baseline.memory()
    }

    /// The findings of a sorter that hold. Those on disk may have been ruled out since they were written.
    fn certain<'l>(&'l self, sorter: &'l Sorter<KeptFinding>) -> impl Iterator<Item = Result<KeptFinding>> {
        let is_ruled_out = |kept: &KeptFinding| !self.knowledge.is_certain(kept.condition);
        sorter.entries(&self.store).filter(move |kept| !kept.as_ref().is_ok_and(is_ruled_out))
    }

    /// Packs all but the listed and the undecided findings, which may be too many for one piece.
    pub fn pack_totals(&self, out: &mut Vec<u8>) {
        let causes = self.causes.iter().map(|cause| (cause.key(), cause.count, KeptFinding::from(cause.first.clone())));
        out.put(&(self.knowledge.likely(), &self.baseline, &self.excused, causes.collect::<Vec<_>>()));
    }

    /// Fills an empty listing from [`pack_totals`](Self::pack_totals). Its findings come by [`restore`](Self::restore).
    pub fn unpack_totals(&mut self, packed: &mut Unpacker<'_>) {
        (self.knowledge, self.baseline, self.excused) =
            (Knowledge::settled(packed.take()), packed.take(), packed.take());
        self.baseline.known = self.policy.known.clone();
        for (key, count, first) in packed.take::<Vec<(&str, u64, KeptFinding)>>() {
            self.tally(first.bucket()).count += count;
            *self.counts.entry(first.finding.code).or_default() += count;
            self.causes.push(Cause::new(key, count, first.finding));
        }
    }

    /// Puts back the next listed or undecided finding, which is known to hold. Past `allowance` bytes they spill.
    pub fn restore(&mut self, kept: KeptFinding, allowance: usize) -> Result<()> {
        let sorter = if kept.key.is_empty() { &mut self.sorter } else { &mut self.undecided };
        sorter.push_within(KeptFinding { condition: Condition::ALWAYS, ..kept }, allowance, &self.store)
    }
}

/// The findings of one bucket.
pub(super) struct Tally {
    pub bucket: Bucket,
    pub count: u64,
    /// How many of the bucket's findings went to the sorter.
    pub kept: u64,
    /// Once `kept` reaches the cap, no finding past this offset can be among the first.
    pub horizon: u64,
    pub is_certain: bool,
    pub causes: Causes,
}

impl Tally {
    /// Counts findings that are neither listed nor the first of their cause.
    pub fn add_unworded(&mut self, key: &str, count: u64) {
        self.count += count;
        self.causes.update(key, |group| group.count += count);
    }

    /// Whether a finding at this offset may be among the first `cap`.
    pub fn may_list(&self, offset: u64, cap: u64) -> bool {
        cap > 0 && (self.kept < cap || offset <= self.horizon)
    }

    pub fn is_certain_error(&self) -> bool {
        self.is_certain && self.bucket.code.level() == Level::Error
    }
}

/// A finding as it is spooled and sorted, so that any number of them can be listed in order.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct KeptFinding {
    pub condition: Condition,
    #[serde(serialize_with = "Finding::pack", deserialize_with = "Finding::unpack")]
    pub finding: Finding,
    /// The key of the finding's cause. It is empty once the finding has been counted.
    pub key: Box<str>,
}

impl KeptFinding {
    pub(super) fn bucket(&self) -> Bucket {
        Bucket { code: self.finding.code, condition: self.condition }
    }
}

impl From<Finding> for KeptFinding {
    /// A finding that holds, and has been counted.
    fn from(finding: Finding) -> Self {
        Self { condition: Condition::ALWAYS, finding, key: Box::default() }
    }
}

impl Sortable for KeptFinding {
    fn weight(&self) -> usize {
        size_of::<Self>() + self.finding.weight() + self.key.len()
    }
}

impl Ord for KeptFinding {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.finding.order(), self.condition).cmp(&(other.finding.order(), other.condition))
    }
}

impl PartialOrd for KeptFinding {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
