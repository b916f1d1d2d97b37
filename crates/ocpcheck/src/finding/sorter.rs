//! A finding as the external sort holds it, so that any number of findings can be listed in order.

use super::{Condition, Finding};
use crate::spill::{self, Pack, Sortable, Unpacker};
use std::cmp::Ordering;

pub(super) type Sorter = spill::Sorter<Entry>;

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Entry {
    pub condition: Condition,
    pub finding: Finding,
    /// The key of the finding's cause. It is empty once the finding has been counted.
    pub key: Box<str>,
}

impl Sortable for Entry {
    fn weight(&self) -> usize {
        size_of::<Self>() + self.finding.weight() + self.key.len()
    }

    fn pack(&self, out: &mut Vec<u8>) {
        self.condition.pack(out);
        self.finding.pack(out);
        out.pack_bytes(self.key.as_bytes());
    }

    fn unpack(packed: &mut Unpacker<'_>) -> Self {
        Self { condition: Condition::unpack(packed), finding: Finding::unpack(packed), key: packed.text().into() }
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
