//! The findings of a document as they are kept: counted by bucket, and sorted for listing.

use super::baseline::BaselineCounter;
use super::causes::Causes;
use super::{Blame, Bucket, Cause, Code, Condition, Finding, Knowledge, KnownCause, Level, Policy};
use crate::halt::Result;
use crate::spill::{self, Pack, Sortable, Store, Unpacker};
use serde::{Deserialize, Serialize};
use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::Arc;

/// What a [`Collector`](super::Collector) leaves. The rules across documents reopen it.
pub(crate) struct Listing {
    pub counts: BTreeMap<Code, u64>,
    pub causes: Vec<Cause>,
    /// After a check that only blames records, the records whose findings hold.
    pub blame: Option<Box<Blame>>,
    /// The buckets that hold. Their causes have moved to `causes`.
    pub(super) tallies: Vec<Tally>,
    pub(super) policy: Arc<Policy>,
    pub(super) baseline: BaselineCounter,
    pub(super) knowledge: Knowledge,
    pub(super) sorter: Sorter,
    /// The findings that wait for a baseline's entry. Nothing else in the listing counts them.
    pub(super) undecided: Sorter,
    pub(super) store: Arc<Store>,
}

/// A [`Cause`] with all of its first finding.
#[derive(Serialize, Deserialize)]
struct PackedCause(
    String,
    Option<String>,
    u64,
    #[serde(serialize_with = "Finding::pack", deserialize_with = "Finding::unpack")] Finding,
);

impl Listing {
    pub fn empty(policy: Arc<Policy>, store: Arc<Store>) -> Self {
        Self {
            counts: BTreeMap::new(),
            causes: Vec::new(),
            blame: None,
            tallies: Vec::new(),
            baseline: BaselineCounter::default(),
            knowledge: Knowledge::new(None),
            sorter: Sorter::default(),
            undecided: Sorter::default(),
            policy,
            store,
        }
    }

    /// Leaves an empty listing in its place.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::empty(self.policy.clone(), self.store.clone()))
    }

    /// How many findings the baseline has left out.
    pub fn baselined(&self) -> u64 {
        self.baseline.excused.left_out
    }

    /// How many more findings the baseline would have left out.
    pub fn unused_allowances(&self) -> u64 {
        self.baseline.excused.known.saturating_sub(self.baselined())
    }

    /// The causes that have more findings than the baseline knows of, and some that it does.
    pub fn outgrown_causes(&self) -> impl Iterator<Item = &Cause> {
        self.baseline.excused.outgrown.iter().filter_map(|&index| self.causes.get(index))
    }

    /// Notes what a baseline's entry knows, once its findings have been left out.
    pub fn note_entry(&mut self, entry: &[KnownCause]) {
        self.baseline.excused.compare(entry, &self.causes);
    }

    /// The findings that wait for a baseline's entry, each with the key of its cause.
    pub fn undecided_findings(&self) -> impl Iterator<Item = Result<(Finding, Box<str>)>> {
        let holds =
            |entry: &Result<KeptFinding>| !entry.as_ref().is_ok_and(|it| !self.knowledge.is_certain(it.condition));
        self.undecided.entries(&self.store).filter(holds).map(|entry| entry.map(|entry| (entry.finding, entry.key)))
    }

    /// The bytes that those findings take in memory.
    pub fn undecided_memory(&self) -> usize {
        self.undecided.weight + self.baseline.memory()
    }

    /// The first `cap` findings of each code, in order.
    pub fn findings(&self) -> impl Iterator<Item = Result<Finding>> {
        let mut listed = [0; Code::ALL.len()];
        let within_cap = move |entry: &Result<KeptFinding>| {
            let Ok(KeptFinding { condition, finding, .. }) = entry else { return true };
            self.knowledge.is_certain(*condition) && {
                listed[finding.code as usize] += 1;
                listed[finding.code as usize] <= self.policy.cap.max((finding.code == Code::E001).into())
            }
        };
        self.sorter.entries(&self.store).filter(within_cap).map(|entry| Ok(entry?.finding))
    }

    /// Packs all but the [`findings`](Self::findings), which may be too many for one piece.
    pub fn pack_totals(&self, out: &mut Vec<u8>) {
        let causes = self.causes.iter().cloned().map(|it| PackedCause(it.pattern, it.constraint, it.count, it.first));
        out.put(&(self.knowledge.likely(), causes.collect::<Vec<_>>()));
        self.baseline.pack(out);
    }

    /// Fills an empty listing from [`pack_totals`](Self::pack_totals). Its findings come by [`restore`](Self::restore).
    pub fn unpack_totals(&mut self, packed: &mut Unpacker<'_>) {
        self.knowledge = Knowledge::settled(packed.take());
        for PackedCause(pattern, constraint, count, first) in packed.take::<Vec<_>>() {
            *self.counts.entry(first.code).or_default() += count;
            self.causes.push(Cause { code: first.code, pattern, constraint, count, first });
        }
        let tally = |(&code, &count)| Tally::settled(Bucket { code, condition: Condition::ALWAYS }, count);
        self.tallies = self.counts.iter().map(tally).collect();
        self.baseline = BaselineCounter::unpack(packed, &self.policy.known);
    }

    /// Puts back the next listed finding, or the next undecided one if it has a `key`. Past `allowance` bytes they spill.
    pub fn restore(&mut self, finding: Finding, key: Box<str>, allowance: usize) -> Result<()> {
        let sorter = if key.is_empty() { &mut self.sorter } else { &mut self.undecided };
        sorter.push(KeptFinding { condition: Condition::ALWAYS, finding, key });
        if sorter.weight > allowance { sorter.spill(&self.store) } else { Ok(()) }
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
    /// A bucket that is known to hold, with findings that were counted earlier.
    pub fn settled(bucket: Bucket, count: u64) -> Self {
        Self { bucket, count, kept: 0, horizon: 0, is_certain: true, causes: Causes::default() }
    }

    /// Counts findings that are neither listed nor the first of their cause.
    pub fn add_unworded(&mut self, key: &str, count: u64) {
        self.count += count;
        self.causes.update(key, |group| group.count += count);
    }

    pub fn may_list(&self, offset: u64, cap: u64) -> bool {
        cap > 0 && (self.kept < cap || offset <= self.horizon)
    }

    pub fn is_certain_error(&self) -> bool {
        self.is_certain && self.bucket.code.level() == Level::Error
    }
}

pub(super) type Sorter = spill::Sorter<KeptFinding>;

/// A finding as the external sort holds it, so that any number of them can be listed in order.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct KeptFinding {
    pub condition: Condition,
    #[serde(serialize_with = "Finding::pack", deserialize_with = "Finding::unpack")]
    pub finding: Finding,
    /// The key of the finding's cause. It is empty once the finding has been counted.
    pub key: Box<str>,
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
