//! Leaves out the first so many findings of each known cause.
//!
//! Most findings arrive in the order of their offsets, so counting them says whether one is among the first. The others
//! wait in a sorter until the end.
//!
//! A baseline that goes by a run's id cannot say what it knows of a document before that has been read. It is then
//! *deferred*: every finding that it knows of in any document waits in that sorter, until the report is excused.

use super::pattern::ANY;
use super::types::join_key;
use super::{Bucket, Code, Condition, Knowledge};
use crate::spill::{Pack, Unpacker};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A cause of which a document is known to have so many findings. See [`Options::baseline`](crate::Options::baseline).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KnownCause {
    code: Code,
    key: Box<str>,
    count: u64,
}

impl KnownCause {
    /// From the members of a [`Cause`](crate::Cause). The pattern `*` covers the causes of its code that no other names.
    pub fn new(code: Code, pattern: &str, constraint: Option<&str>, count: u64) -> Self {
        Self { code, key: join_key(pattern, constraint).into(), count }
    }

    /// Whether its findings stand in the records of this list.
    pub(crate) fn is_in_list(&self, list: &str) -> bool {
        self.key.strip_prefix(list).is_some_and(|rest| rest.starts_with("[*]"))
    }

    /// The same cause, of which any number of findings is known.
    pub(crate) fn unlimited(&self) -> Self {
        Self { count: u64::MAX, ..self.clone() }
    }
}

/// Whether a finding is among the known ones.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Age {
    /// The finding is known, as one of the cause with this index.
    Known(usize),
    New,
    /// Earlier findings of the cause with this index may still arrive, or turn out not to hold.
    Undecided(usize),
}

/// Known causes sorted by code and key, which many documents can share.
#[derive(Clone, Debug, Default)]
pub(crate) struct KnownCauses(Arc<[KnownCause]>);

impl FromIterator<KnownCause> for KnownCauses {
    fn from_iter<I: IntoIterator<Item = KnownCause>>(causes: I) -> Self {
        let mut all: Vec<_> = causes.into_iter().filter(|cause| cause.code != Code::E001).collect();
        all.sort_by(|left, right| (left.code, &left.key).cmp(&(right.code, &right.key)));
        if all.is_empty() { Self::default() } else { Self(all.into()) }
    }
}

/// What has become of one known cause in the document at hand.
#[derive(Serialize, Deserialize)]
struct Allowance {
    /// The cause's index among the known ones.
    index: usize,
    /// How many findings have arrived that were not new, under any condition.
    arrived: u64,
    /// How many have been left out, or are kept waiting by a deferred baseline, by their condition.
    left_out: Vec<(Condition, u64)>,
}

impl Allowance {
    fn left_out(&self, holds: impl Fn(Condition) -> bool) -> u64 {
        self.left_out.iter().filter(|&&(condition, _)| holds(condition)).map(|&(_, count)| count).sum()
    }
}

#[derive(Default)]
pub(super) struct Baseline {
    known: KnownCauses,
    /// The known causes that have had a finding, sorted by index.
    allowances: Vec<Allowance>,
    /// Whether `known` only says which findings must wait, because some document's entry may turn out to cover them.
    pub is_deferred: bool,
    /// Whether findings of any code may arrive out of order, because the document was gathered from the input.
    pub is_unordered: bool,
}

/// Whether findings of one cause may come from the records and from the final pass, or from a join in parts.
fn may_arrive_out_of_order(code: Code) -> bool {
    use Code::*;
    matches!(code, E110 | E111 | E112 | E118 | E119 | E120 | E123 | E124 | E161 | E164 | X015)
}

impl Baseline {
    pub fn new(known: KnownCauses, is_deferred: bool) -> Self {
        Self { known, allowances: Vec::new(), is_deferred, is_unordered: false }
    }

    fn find(&self, code: Code, key: &str) -> Option<usize> {
        let find = |key| self.known.0.binary_search_by_key(&(code, key), |it| (it.code, &*it.key)).ok();
        find(key).or_else(|| find(ANY))
    }

    fn allowance(&self, index: usize) -> Option<&Allowance> {
        self.allowances.binary_search_by_key(&index, |it| it.index).ok().map(|at| &self.allowances[at])
    }

    /// Whether as many findings of a cause as are known have been left out, of those that `hold`.
    fn is_used_up(&self, index: usize, holds: impl Fn(Condition) -> bool) -> bool {
        self.allowance(index).map_or(0, |allowance| allowance.left_out(holds)) >= self.known.0[index].count
    }

    /// The age that each of the next `count` findings of a cause has.
    #[inline]
    pub fn age(&self, bucket: Bucket, key: &str, count: u64, possible: Condition) -> Age {
        let Some(index) = self.find(bucket.code, key) else { return Age::New };
        let arrived = self.allowance(index).map_or(0, |allowance| allowance.arrived);
        let holds_too = |condition: Condition| (bucket.condition & possible).implies(condition);
        match () {
            () if self.is_unordered || may_arrive_out_of_order(bucket.code) => Age::Undecided(index),
            () if !self.is_deferred && arrived + count <= self.known.0[index].count => Age::Known(index),
            () if self.is_used_up(index, holds_too) => Age::New,
            () => Age::Undecided(index),
        }
    }

    /// The age of a finding that holds, once all findings before it have been decided.
    pub fn final_age(&self, code: Code, key: &str, knowledge: Knowledge) -> Age {
        let has_room = |&index: &usize| !self.is_used_up(index, |condition| knowledge.is_certain(condition));
        self.find(code, key).filter(has_room).map_or(Age::New, Age::Known)
    }

    /// Notes findings of this age.
    pub fn note(&mut self, age: Age, condition: Condition, count: u64) {
        let (Age::Known(index) | Age::Undecided(index)) = age else { return };
        let at = self.allowances.binary_search_by_key(&index, |it| it.index).unwrap_or_else(|at| {
            self.allowances.insert(at, Allowance { index, arrived: 0, left_out: Vec::new() });
            at
        });
        let allowance = &mut self.allowances[at];
        allowance.arrived += count;
        match allowance.left_out.iter_mut().find(|(earlier, _)| *earlier == condition) {
            _ if age == Age::Undecided(index) && !self.is_deferred => {}
            Some((_, left_out)) => *left_out += count,
            None => allowance.left_out.push((condition, count)),
        }
    }

    /// A deferred baseline packs nothing of its causes, since all documents share them.
    pub fn pack(&self, out: &mut Vec<u8>) {
        out.put(&(!self.is_deferred).then_some((&*self.known.0, &self.allowances)));
    }

    pub fn unpack(packed: &mut Unpacker<'_>, deferred: &KnownCauses) -> Self {
        match packed.take::<Option<(Vec<KnownCause>, _)>>() {
            Some((known, allowances)) => Self { allowances, ..Self::new(known.into_iter().collect(), false) },
            None => Self { is_unordered: true, ..Self::new(deferred.clone(), true) },
        }
    }

    /// How many findings that hold have been left out.
    pub fn left_out(&self, knowledge: Knowledge) -> u64 {
        let allowances = self.allowances.iter().filter(|_| !self.is_deferred);
        allowances.map(|allowance| allowance.left_out(|condition| knowledge.is_certain(condition))).sum()
    }

    /// How many findings are known in all.
    pub fn total(&self) -> u64 {
        self.known.0.iter().filter(|_| !self.is_deferred).fold(0, |sum, cause| sum.saturating_add(cause.count))
    }

    /// Whether some findings of a cause are known.
    pub fn knows(&self, code: Code, key: &str) -> bool {
        !self.is_deferred && self.find(code, key).is_some_and(|index| self.known.0[index].count > 0)
    }
}
