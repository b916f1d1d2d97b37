//! Leaves out the first so many findings of each known cause.
//!
//! Most findings arrive in the order of their offsets, so counting them says whether one is among the first. The others
//! wait in a sorter until the end.

use super::pattern::ANY;
use super::types::join_key;
use super::{Bucket, Code, Condition, Knowledge};
use crate::spill::{Pack, Unpacker};

/// A cause of which a document is known to have so many findings. See [`Options::baseline`](crate::Options::baseline).
#[derive(Clone, Debug, PartialEq, Eq)]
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

struct Allowance {
    cause: KnownCause,
    /// How many findings have arrived that were not new, under any condition.
    arrived: u64,
    /// How many have been left out, by their condition.
    left_out: Vec<(Condition, u64)>,
}

impl Allowance {
    fn left_out(&self, holds: impl Fn(Condition) -> bool) -> u64 {
        self.left_out.iter().filter(|&&(condition, _)| holds(condition)).map(|&(_, count)| count).sum()
    }
}

#[derive(Default)]
pub(super) struct Baseline {
    /// The known causes, sorted by code and key.
    causes: Vec<Allowance>,
    /// Whether findings of any code may arrive out of order, because the document was gathered from the input.
    pub is_unordered: bool,
}

/// Whether findings of one cause may come from the records and from the final pass, or from a join in parts.
fn may_arrive_out_of_order(code: Code) -> bool {
    use Code::*;
    matches!(code, E110 | E111 | E112 | E118 | E119 | E120 | E123 | E124 | E161 | E164 | X015)
}

impl Baseline {
    pub fn new(known: &[KnownCause]) -> Self {
        let known = known.iter().filter(|cause| cause.code != Code::E001);
        let mut all: Vec<_> =
            known.map(|cause| Allowance { cause: cause.clone(), arrived: 0, left_out: Vec::new() }).collect();
        all.sort_by(|left, right| (left.cause.code, &left.cause.key).cmp(&(right.cause.code, &right.cause.key)));
        Self { causes: all, is_unordered: false }
    }

    fn find(&self, code: Code, key: &str) -> Option<usize> {
        let find = |key| self.causes.binary_search_by_key(&(code, key), |it| (it.cause.code, &*it.cause.key)).ok();
        find(key).or_else(|| find(ANY))
    }

    /// The age that each of the next `count` findings of a cause has.
    #[inline]
    pub fn age(&self, bucket: Bucket, key: &str, count: u64, possible: Condition) -> Age {
        let Some(index) = self.find(bucket.code, key) else { return Age::New };
        let allowance = &self.causes[index];
        let holds_too = |condition: Condition| !(bucket.condition & possible).overlaps(!condition);
        match () {
            () if self.is_unordered || may_arrive_out_of_order(bucket.code) => Age::Undecided(index),
            () if allowance.arrived + count <= allowance.cause.count => Age::Known(index),
            () if allowance.left_out(holds_too) >= allowance.cause.count => Age::New,
            () => Age::Undecided(index),
        }
    }

    /// The age of a finding that holds, once all findings before it have been decided.
    pub fn final_age(&self, code: Code, key: &str, knowledge: Knowledge) -> Age {
        let has_room = |&index: &usize| {
            self.causes[index].left_out(|it| knowledge.is_certain(it)) < self.causes[index].cause.count
        };
        self.find(code, key).filter(has_room).map_or(Age::New, Age::Known)
    }

    /// Notes findings of this age.
    pub fn note(&mut self, age: Age, condition: Condition, count: u64) {
        let (Age::Known(index) | Age::Undecided(index)) = age else { return };
        let allowance = &mut self.causes[index];
        allowance.arrived += count;
        match allowance.left_out.iter_mut().find(|(earlier, _)| *earlier == condition) {
            _ if age == Age::Undecided(index) => {}
            Some((_, left_out)) => *left_out += count,
            None => allowance.left_out.push((condition, count)),
        }
    }

    /// Packs each known cause, with how many of its findings that hold have been left out.
    pub fn pack(&self, knowledge: Knowledge, out: &mut Vec<u8>) {
        out.pack(self.causes.len() as u64);
        for allowance in &self.causes {
            out.pack(allowance.cause.code as u8);
            out.pack_bytes(allowance.cause.key.as_bytes());
            out.pack(allowance.cause.count);
            out.pack(allowance.left_out(|condition| knowledge.is_certain(condition)));
        }
    }

    pub fn unpack(packed: &mut Unpacker<'_>) -> Self {
        let causes = (0..packed.number()).map(|_| {
            let cause =
                KnownCause { code: Code::numbered(packed.number()), key: packed.text().into(), count: packed.number() };
            let left_out = packed.number();
            Allowance { cause, arrived: left_out, left_out: vec![(Condition::ALWAYS, left_out)] }
        });
        Self { causes: causes.collect(), is_unordered: false }
    }

    /// How many findings that hold have been left out.
    pub fn left_out(&self, knowledge: Knowledge) -> u64 {
        self.causes.iter().map(|allowance| allowance.left_out(|condition| knowledge.is_certain(condition))).sum()
    }
}
