use super::baseline::{Age, Baseline};
use super::sorter::{Entry, Sorter};
use super::{Bucket, Cause, Code, Condition, Finding, Knowledge, Policy};
use crate::halt::Result;
use crate::spill::Store;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The findings of a document whose check has ended.
pub(crate) struct Listing {
    pub counts: BTreeMap<Code, u64>,
    pub causes: Vec<Cause>,
    pub(super) cap: u64,
    pub(super) policy: Arc<Policy>,
    pub(super) baseline: Baseline,
    pub(super) knowledge: Knowledge,
    pub(super) sorter: Sorter,
    pub(super) store: Arc<Store>,
}

impl Listing {
    pub fn is_certain(&self, bucket: Bucket) -> bool {
        self.knowledge.is_certain(bucket.condition)
    }

    /// How many findings the baseline has left out.
    pub fn baselined(&self) -> u64 {
        self.baseline.left_out(self.knowledge)
    }

    /// Forgets every finding, so that an E001 stands alone.
    pub fn clear(&mut self) {
        self.counts.clear();
        self.causes.clear();
        self.sorter = Sorter::default();
        self.baseline = Baseline::default();
        self.cap = self.cap.max(1);
    }

    /// Adds a finding that comes from outside the document, with the pattern of its path. Returns whether it is listed.
    pub fn add(&mut self, finding: Finding, pattern: &str) -> bool {
        if self.policy.ignores(finding.code, pattern) {
            return false;
        }
        if let known @ Age::Known(_) = self.baseline.final_age(finding.code, pattern, self.knowledge) {
            self.baseline.note(known, Condition::ALWAYS, 1);
            return false;
        }
        match self.causes.iter_mut().find(|cause| cause.code == finding.code && cause.pattern == pattern) {
            Some(cause) if finding.order() < cause.first.order() => {
                (cause.count, cause.first) = (cause.count + 1, finding.clone())
            }
            Some(cause) => cause.count += 1,
            None => self.causes.push(Cause::new(pattern, 1, finding.clone())),
        }
        self.causes.sort_by(|left, right| left.order().cmp(&right.order()));
        let count = self.counts.entry(finding.code).or_default();
        *count += 1;
        self.sorter.push(Entry { condition: Condition::ALWAYS, finding, key: Box::default() });
        self.sorter.sort(|_| true);
        *count <= self.cap
    }

    /// The first `cap` findings of each code, in order.
    pub fn findings(&self) -> impl Iterator<Item = Result<Finding>> {
        let mut listed = [0; Code::ALL.len()];
        let within_cap = move |entry: &Result<Entry>| {
            let Ok(Entry { condition, finding, .. }) = entry else { return true };
            self.knowledge.is_certain(*condition) && {
                listed[finding.code as usize] += 1;
                listed[finding.code as usize] <= self.cap.max((finding.code == Code::E001).into())
            }
        };
        self.sorter.entries(&self.store).filter(within_cap).map(|entry| Ok(entry?.finding))
    }
}
