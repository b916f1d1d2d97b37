//! Keeps a report within the number of findings that a CI service takes, and still lets every code in.

use super::Row;
use ocpcheck::Code;
use std::collections::BTreeMap;

/// GitHub rejects a SARIF run with more results, and GitLab a JUnit report of over 30 MB, which is about as many.
pub const MOST_FINDINGS: usize = 25_000;
/// The last of those places are kept for the codes that have fewest. The findings before them are listed as they come.
const RESERVED: usize = 1000;
/// Past this many waiting bytes, only the first entry of a kind gets a place.
const IN_MEMORY: usize = 1 << 20;

/// The places of a report, shared among kinds of entries, such as codes.
pub struct Quota<K> {
    /// How many more entries are listed as they come.
    pub open: usize,
    reserved: usize,
    shares: Vec<Share<K>>,
    /// The bytes of the waiting entries.
    bytes: usize,
}

struct Share<K> {
    kind: K,
    /// How many entries of the kind have had an open place, and how many a reserved one without waiting.
    written: [usize; 2],
    waiting: Vec<Waiting>,
}

impl<K> Share<K> {
    fn size(&self) -> usize {
        self.written[0] + self.written[1] + self.waiting.len()
    }
}

/// An entry that one of a rarer kind may yet displace: its number in the order of the report, and its text.
pub type Waiting = (u64, String);

impl Quota<Code> {
    /// The places of [`MOST_FINDINGS`], or any number unless the report `keeps_to_limit`.
    pub fn of_findings(keeps_to_limit: bool) -> Self {
        Self { open: if keeps_to_limit { MOST_FINDINGS - RESERVED } else { usize::MAX }, ..Self::new(RESERVED) }
    }

    /// Takes a place for a finding that cannot wait. Each code then has an equal share of the reserved places.
    pub fn admits_now(&mut self, code: Code) -> bool {
        let most = self.reserved / Code::ALL.len();
        self.take_open(code) || {
            let taken = &mut self.share(code).written[1];
            (*taken < most).then(|| *taken += 1).is_some()
        }
    }
}

impl<K: PartialEq + Copy> Quota<K> {
    /// So many reserved places, and no open one.
    pub fn new(reserved: usize) -> Self {
        Self { open: 0, reserved, shares: Vec::new(), bytes: 0 }
    }

    fn share(&mut self, kind: K) -> &mut Share<K> {
        match self.shares.iter().position(|share| share.kind == kind) {
            Some(index) => &mut self.shares[index],
            None => self.shares.push_mut(Share { kind, written: [0; 2], waiting: Vec::new() }),
        }
    }

    /// Takes an open place, if one is left.
    pub fn take_open(&mut self, kind: K) -> bool {
        let is_open = self.open > 0;
        self.open -= usize::from(is_open);
        self.share(kind).written[0] += usize::from(is_open);
        is_open
    }

    /// Gives the entry a reserved place: a free one, or one from a kind that has at least two more than its own.
    pub fn offer(&mut self, kind: K, entry: impl FnOnce() -> Waiting) {
        let size = self.share(kind).size();
        if size > 0 && self.bytes > IN_MEMORY || self.is_full() && !self.free_place(size + 2) {
            return;
        }
        let entry = entry();
        self.bytes += entry.1.len();
        self.share(kind).waiting.push(entry);
    }

    pub fn is_full(&self) -> bool {
        self.shares.iter().map(|share| share.waiting.len()).sum::<usize>() >= self.reserved
    }

    /// Drops the latest entry of the kind that has most, if that has `at_least` so many.
    pub fn free_place(&mut self, at_least: usize) -> bool {
        let shares = self.shares.iter_mut().filter(|share| !share.waiting.is_empty() && share.size() >= at_least);
        let dropped = shares.max_by_key(|share| share.size()).and_then(|share| share.waiting.pop());
        dropped.map(|(_, text)| self.bytes -= text.len()).is_some()
    }

    /// Each kind, with how many of it are written or have a place.
    pub fn listed(&self) -> impl Iterator<Item = (&K, u64)> {
        self.shares.iter().map(|share| (&share.kind, share.size() as u64))
    }

    /// The entries that have a place, in no order.
    pub fn waiting(&self) -> impl Iterator<Item = &Waiting> {
        self.shares.iter().flat_map(|share| &share.waiting)
    }
}

/// The exact number of findings of each code, over all documents.
#[derive(Default)]
pub struct Counts(BTreeMap<Code, u64>);

impl Counts {
    pub fn add(&mut self, row: &Row<'_>) {
        row.report.counts().for_each(|(code, count)| *self.0.entry(code).or_default() += count);
    }

    /// How many findings are not among the `listed`, and the same by code, as in `7 E115, 2 W200`.
    pub fn left_out<'q>(&self, listed: impl Iterator<Item = (&'q Code, u64)>) -> (u64, String) {
        let mut left = self.0.clone();
        for (&code, listed) in listed {
            left.entry(code).and_modify(|count| *count = count.saturating_sub(listed));
        }
        left.retain(|_, count| *count > 0);
        let by_code: Vec<_> = left.iter().map(|(code, count)| format!("{count} {code}")).collect();
        (left.values().sum(), by_code.join(", "))
    }
}
