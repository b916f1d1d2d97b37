//! Leaves out the first so many findings of each known cause.
//!
//! Which entry of a baseline fits a document is known only once that has been read, since the run's id may come last. So
//! a check counts the findings of each cause that any entry knows, and the entry is applied to those counts afterwards.
//! Only the findings that could be listed wait in words: the first few of a cause, and those just past an entry's count.

use super::types::{ANY, join_key, split_key};
use super::{Bucket, Cause, Code, Condition, Knowledge};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

/// A cause of which a document is known to have so many findings. Clones share the cause.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[doc(hidden)]
pub struct KnownCause {
    cause: Arc<(Code, Box<str>)>,
    pub count: u64,
}

impl KnownCause {
    /// What a check holds for each known cause that it meets.
    pub const MEMORY_IN_CHECK: usize = 128;

    /// From the members of a [`Cause`]. The pattern `*` covers the causes of its code that no other names.
    pub fn new(code: Code, pattern: &str, constraint: Option<&str>, count: u64) -> Self {
        Self { cause: Arc::new((code, join_key(pattern, constraint).into())), count }
    }

    /// The code, the pattern and the constraint.
    pub fn cause(&self) -> (Code, &str, Option<&str>) {
        let (pattern, constraint) = split_key(&self.cause.1);
        (self.cause.0, pattern, constraint)
    }

    pub fn with_count(&self, count: u64) -> Self {
        Self { count, ..self.clone() }
    }

    pub(super) fn key(&self) -> (Code, &str) {
        (self.cause.0, &self.cause.1)
    }

    /// Whether its findings stand in the records of this list.
    pub(crate) fn is_in_list(&self, list: &str) -> bool {
        self.cause.1.strip_prefix(list).is_some_and(|rest| rest.starts_with("[*]"))
    }

    /// The same cause, of which any number of findings is known.
    pub(crate) fn unlimited(&self) -> Self {
        self.with_count(u64::MAX)
    }
}

/// Each cause of a baseline with each count that an entry has of it, sorted. Clones share them.
#[derive(Clone, Debug, Default)]
#[doc(hidden)]
pub struct KnownCauses(Arc<[KnownCause]>);

impl FromIterator<KnownCause> for KnownCauses {
    fn from_iter<I: IntoIterator<Item = KnownCause>>(causes: I) -> Self {
        let mut all: Vec<_> = causes.into_iter().filter(|known| known.cause.0 != Code::E001).collect();
        all.sort();
        if all.is_empty() { Self::default() } else { Self(all.into()) }
    }
}

impl std::ops::Deref for KnownCauses {
    type Target = [KnownCause];

    fn deref(&self) -> &[KnownCause] {
        &self.0
    }
}

/// Where the counts of a cause are among sorted causes.
fn range_of(known: &[KnownCause], cause: (Code, &str)) -> std::ops::Range<usize> {
    let start = known.partition_point(|it| it.key() < cause);
    start..start + known[start..].partition_point(|it| it.key() == cause)
}

/// Which of an entry's sorted causes covers this one.
pub(super) fn covering(entry: &[KnownCause], (code, key): (Code, &str)) -> Option<usize> {
    range_of(entry, (code, key)).next().or_else(|| range_of(entry, (code, ANY)).next())
}

/// What a check does with a finding, for the baseline's sake.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Treatment {
    /// No entry covers the finding.
    New,
    /// No entry would have it listed, so it is only counted, with the known cause at this index.
    Counted(usize),
    /// It waits in words. It is counted too, if its cause's findings arrive in order.
    Worded(Option<usize>),
}

/// Numbers of findings by their condition.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Counts(Vec<(Condition, u64)>);

impl Counts {
    fn sum(&self, holds: impl Fn(Condition) -> bool) -> u64 {
        self.0.iter().filter(|&&(condition, _)| holds(condition)).map(|&(_, count)| count).sum()
    }
}

/// The findings of one known cause that have arrived, and were not new.
#[derive(Default, Serialize, Deserialize)]
struct Arrivals {
    total: Counts,
    /// The total at each turn from worded findings to counted ones, or back.
    turns: Vec<Counts>,
}

/// What a baseline's entry has made of a document's findings.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Excused {
    pub left_out: u64,
    /// How many findings the entry knows of.
    pub known: u64,
    /// The indexes of the report's causes that have more findings than the entry knows of, and some that it does.
    pub outgrown: Vec<usize>,
}

impl Excused {
    /// Notes what an `entry` knows, once only the new findings are among the `causes`.
    pub fn compare(&mut self, entry: &[KnownCause], causes: &[Cause]) {
        self.known = entry.iter().filter(|it| it.cause.0 != Code::E001).fold(0, |sum, it| sum.saturating_add(it.count));
        let is_known =
            |cause: &Cause| covering(entry, (cause.code, &cause.key())).is_some_and(|at| entry[at].count > 0);
        self.outgrown = (0..causes.len()).filter(|&index| self.left_out > 0 && is_known(&causes[index])).collect();
    }
}

/// Counts the findings that a baseline may know of. Only the counts are packed, since all documents share the causes.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct BaselineCounter {
    #[serde(skip)]
    pub known: KnownCauses,
    /// The arrivals of each cause, by the index of its first count in `known`.
    arrivals: BTreeMap<usize, Arrivals>,
    /// Whether findings of any code may arrive out of order, as they do if the document was gathered from the input.
    pub is_unordered: bool,
}

/// Whether findings of one cause may come from the records and from the final pass, or from a join in parts.
fn may_arrive_out_of_order(code: Code) -> bool {
    use Code::*;
    matches!(code, E110 | E111 | E112 | E118 | E119 | E120 | E123 | E124 | E161 | E164 | X015)
}

impl BaselineCounter {
    /// How to treat each of the next `count` findings of a cause, if `cap` findings of a code are listed.
    #[inline]
    pub fn treatment(&self, bucket: Bucket, key: &str, count: u64, cap: u64, possible: Condition) -> Treatment {
        let range = range_of(&self.known, (bucket.code, key));
        // The causes that an entry's `*` covers differ from entry to entry, so their findings cannot be counted together.
        let has_rest = !range_of(&self.known, (bucket.code, ANY)).is_empty();
        if has_rest || !range.is_empty() && (self.is_unordered || may_arrive_out_of_order(bucket.code)) {
            return Treatment::Worded(None);
        }
        // If this finding holds, the number of earlier ones that hold too is between `least` and `most`.
        let (own, arrivals) = (bucket.condition & possible, self.arrivals.get(&range.start));
        let least = arrivals.map_or(0, |it| it.total.sum(|condition| own.implies(condition)));
        let most = arrivals.map_or(0, |it| it.total.sum(|condition| own.overlaps(condition)));
        let (index, counts) = (range.start, &self.known[range]);
        if counts.last().is_none_or(|largest| least >= largest.count) {
            return Treatment::New;
        }
        // A cause's first finding is reported under any cap, and a document without an entry has a count of 0.
        let is_behind = |count: u64| count.saturating_add(cap.max(1)) <= least;
        let next = counts[counts.partition_point(|it| is_behind(it.count))].count;
        if is_behind(0) && most + count <= next { Treatment::Counted(index) } else { Treatment::Worded(Some(index)) }
    }

    /// Notes findings that get this treatment.
    pub fn note(&mut self, treatment: Treatment, condition: Condition, count: u64) {
        let (Treatment::Counted(index) | Treatment::Worded(Some(index))) = treatment else { return };
        let Arrivals { total, turns } = self.arrivals.entry(index).or_default();
        if (treatment == Treatment::Counted(index)) == turns.len().is_multiple_of(2) {
            turns.push(total.clone());
        }
        match total.0.iter_mut().find(|(earlier, _)| *earlier == condition) {
            Some((_, sum)) => *sum += count,
            None => total.0 = [&total.0[..], &[(condition, count)]].concat(),
        }
    }

    /// Applies an `entry` to the findings that were only counted. Returns how many worded findings each of its causes
    /// still covers, and how many counted findings of each cause are new.
    pub fn apply(self, entry: &[KnownCause], knowledge: Knowledge) -> (Vec<u64>, Vec<KnownCause>) {
        let (mut room, mut new) = (Vec::from_iter(entry.iter().map(|known| known.count)), Vec::new());
        for (index, Arrivals { total, turns }) in self.arrivals {
            let known = &self.known[index];
            let own = covering(entry, known.key());
            let counted_among_first = |first: u64| {
                let rank = |counts: &Counts| counts.sum(|condition| knowledge.is_certain(condition)).min(first);
                turns.chunks(2).map(|pair| rank(pair.get(1).unwrap_or(&total)) - rank(&pair[0])).sum::<u64>()
            };
            let left_out = counted_among_first(own.map_or(0, |own| entry[own].count));
            own.inspect(|&own| room[own] -= left_out);
            new.extend(Some(known.with_count(counted_among_first(u64::MAX) - left_out)).filter(|it| it.count > 0));
        }
        (room, new)
    }

    pub fn memory(&self) -> usize {
        self.arrivals.len() * KnownCause::MEMORY_IN_CHECK
    }
}
