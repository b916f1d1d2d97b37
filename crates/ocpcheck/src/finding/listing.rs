use super::sorter::{Entry, Sorter};
use super::{Bucket, Code, Condition, Finding, Knowledge};
use crate::halt::Result;
use crate::spill::Store;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The findings of a document whose check has ended.
pub(crate) struct Listing {
    pub counts: BTreeMap<Code, u64>,
    pub cap: u64,
    pub(super) knowledge: Knowledge,
    pub(super) sorter: Sorter,
    pub(super) store: Arc<Store>,
}

impl Listing {
    pub fn is_certain(&self, bucket: Bucket) -> bool {
        self.knowledge.is_certain(bucket.condition)
    }

    pub fn clear(&mut self) {
        (self.counts, self.sorter) = Default::default();
        self.cap = self.cap.max(1);
    }

    /// Adds a finding that comes from outside the document. Returns whether it is within the cap.
    pub fn add(&mut self, finding: Finding) -> bool {
        let count = self.counts.entry(finding.code).or_default();
        *count += 1;
        self.sorter.push(Entry { condition: Condition::ALWAYS, finding });
        self.sorter.sort(|_| true);
        *count <= self.cap
    }

    /// The first `cap` findings of each code, in order.
    pub fn findings(&self) -> impl Iterator<Item = Result<Finding>> {
        let mut listed = [0; Code::ALL.len()];
        let within_cap = move |entry: &Result<Entry>| {
            let Ok(Entry { condition, finding }) = entry else { return true };
            self.knowledge.is_certain(*condition) && {
                listed[finding.code as usize] += 1;
                listed[finding.code as usize] <= self.cap
            }
        };
        self.sorter.entries(&self.store).filter(within_cap).map(|entry| Ok(entry?.finding))
    }
}
