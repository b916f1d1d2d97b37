//! Shares a limited number of places in a report among kinds of entries, such as codes.

use crate::report::Row;
use ocpcheck::Code;
use std::collections::BTreeMap;

/// Past this many waiting bytes, only the first entry of a kind gets a place.
const IN_MEMORY: usize = 1 << 20;

/// Entries that wait for the end of the report, because one of a rarer kind may yet take their place.
pub struct Quota<K> {
    places: usize,
    shares: Vec<Share<K>>,
    bytes: usize,
}

struct Share<K> {
    kind: K,
    /// How many entries of the kind were written without waiting.
    written: usize,
    waiting: Vec<Entry>,
}

impl<K> Share<K> {
    fn size(&self) -> usize {
        self.written + self.waiting.len()
    }
}

/// The place of a text in the order of the report, and the text.
pub type Entry = (u64, String);

impl<K: PartialEq> Quota<K> {
    pub fn new(places: usize) -> Self {
        Self { places, shares: Vec::new(), bytes: 0 }
    }

    fn share(&mut self, kind: K) -> usize {
        self.shares.iter().position(|share| share.kind == kind).unwrap_or_else(|| {
            self.shares.push(Share { kind, written: 0, waiting: Vec::new() });
            self.shares.len() - 1
        })
    }

    /// Counts an entry that needed no place here towards the share of its kind.
    pub fn count_written(&mut self, kind: K) {
        let share = self.share(kind);
        self.shares[share].written += 1;
    }

    /// Gives the entry a free place, or one from a kind that has at least two more than its own.
    pub fn offer(&mut self, kind: K, entry: impl FnOnce() -> Entry) {
        let share = self.share(kind);
        let size = self.shares[share].size();
        if size > 0 && self.bytes > IN_MEMORY || self.is_full() && !self.free_place(size + 2) {
            return;
        }
        let entry = entry();
        self.bytes += entry.1.len();
        self.shares[share].waiting.push(entry);
    }

    pub fn is_full(&self) -> bool {
        self.shares.iter().map(|share| share.waiting.len()).sum::<usize>() >= self.places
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
    pub fn waiting(&self) -> impl Iterator<Item = &Entry> {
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
