//! A finding as the external sort holds it, so that any number of findings can be listed in order.

use super::{Condition, Finding};
use crate::spill::{self, Sortable};
use serde::{Deserialize, Serialize};
use std::cmp::Ordering;

pub(super) type Sorter = spill::Sorter<Entry>;

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Entry {
    pub condition: Condition,
    #[serde(serialize_with = "Finding::pack", deserialize_with = "Finding::unpack")]
    pub finding: Finding,
    /// The key of the finding's cause. It is empty once the finding has been counted.
    pub key: Box<str>,
}

impl Sortable for Entry {
    fn weight(&self) -> usize {
        size_of::<Self>() + self.finding.weight() + self.key.len()
    }
}

impl Ord for Entry {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.finding.order(), self.condition).cmp(&(other.finding.order(), other.condition))
    }
}

impl PartialOrd for Entry {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
