//! A baseline in memory. Many documents have the same few causes, so each cause is held once.

use ocpcheck::{Code, KnownCause, Options};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;
use std::sync::Arc;

/// A baseline may take one part in this many of the budget.
const SHARE: u64 = 4;
/// What a key, a run id or a cause takes beside its text: its place in a collection that is half empty, and allocations.
const OVERHEAD: usize = 112;

/// A cause without its findings.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct CauseKey {
    pub code: Code,
    pub pattern: String,
    pub constraint: Option<String>,
}

impl CauseKey {
    fn known(&self, count: u64) -> KnownCause {
        KnownCause::new(self.code, &self.pattern, self.constraint.as_deref(), count)
    }
}

/// What is known of one document.
#[derive(Debug)]
pub(super) struct Entry {
    /// The document's path from the baseline's folder, with its line in JSON Lines.
    pub key: Arc<str>,
    /// The document's `run.id`. Version 1 has none.
    pub run: Option<Arc<str>>,
    /// Whether the entry also fits its run at another path. It does not if several documents had that id.
    pub follows_run: bool,
    /// Each cause with its count, sorted.
    pub causes: Box<[(Arc<CauseKey>, u64)]>,
}

impl Entry {
    pub fn known_causes(&self) -> impl Iterator<Item = KnownCause> {
        self.causes.iter().map(|(cause, count)| cause.known(*count))
    }
}

#[derive(Debug)]
pub(super) struct Entries {
    causes: HashSet<Arc<CauseKey>>,
    entries: Vec<Entry>,
    by_key: HashMap<Arc<str>, usize>,
    /// The first entry of each run id.
    by_run: HashMap<Arc<str>, usize>,
    /// The entries whose keys are URLs that may spell out a secret, by their line in JSON Lines.
    urls: HashMap<u64, Vec<usize>>,
    memory: u64,
    room: u64,
}

impl Entries {
    pub fn new(options: &Options) -> Self {
        let (causes, entries, by_key, by_run, urls) = Default::default();
        Self { causes, entries, by_key, by_run, urls, memory: 0, room: options.max_memory / SHARE }
    }

    pub fn memory(&self) -> u64 {
        self.memory
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn get(&self, index: usize) -> &Entry {
        &self.entries[index]
    }

    pub fn at(&self, key: &str) -> Option<usize> {
        self.by_key.get(key).copied()
    }

    /// The one entry whose key is a URL that `shown` stands for. The Python package shows a URL with `***` for each
    /// secret, but stored keys may have them spelled out.
    pub fn behind_secrets(&self, shown: &str) -> Option<usize> {
        const MARKS: [char; 6] = ['/', ':', '@', '?', '&', '='];
        if !shown.contains("***") {
            return None;
        }
        let (url, line) = split_line(shown);
        let stands_for = |key: &str| {
            let (mut parts, mut stored) = (url.split("***"), split_line(key).0);
            let Some(rest) = parts.next().and_then(|start| stored.strip_prefix(start)) else { return false };
            stored = rest;
            // A secret runs up to the mark that starts the next part, or to the end.
            parts.all(|part| match part.chars().next().filter(|mark| MARKS.contains(mark)) {
                Some(mark) => {
                    stored.find(mark).and_then(|at| stored[at..].strip_prefix(part)).map(|rest| stored = rest).is_some()
                }
                None => part.is_empty() && !std::mem::take(&mut stored).contains('&'),
            }) && stored.is_empty()
        };
        let mut fitting = self.urls.get(&line)?.iter().copied().filter(|&index| stands_for(&self.entries[index].key));
        fitting.next().filter(|_| fitting.next().is_none())
    }

    /// The entry that fits a run wherever it is.
    pub fn following(&self, run: &str) -> Option<usize> {
        self.by_run.get(run).copied().filter(|&index| self.entries[index].follows_run)
    }

    /// Notes that the document with this `key` has a run id. Any other document's entry with that id then goes by path.
    pub fn note_run(&mut self, run: &str, key: &str) {
        if let Some(entry) = self.by_run.get(run).map(|&index| &mut self.entries[index]) {
            entry.follows_run &= *entry.key == *key;
        }
    }

    /// By file, and by the number of the line, so that the entries of a growing file are added at its end.
    pub fn sorted(&self) -> Vec<&Entry> {
        let mut sorted: Vec<_> = self.entries.iter().collect();
        sorted.sort_by_cached_key(|entry| (split_line(&entry.key), &entry.key));
        sorted
    }

    /// Each cause with the largest count that any document has of it. A `*` may stand for any cause of its code.
    pub fn largest_counts(&self) -> Vec<KnownCause> {
        let with_rest: HashSet<Code> = self.causes.iter().filter(|it| it.pattern == "*").map(|it| it.code).collect();
        let mut largest = HashMap::<*const CauseKey, (&CauseKey, u64)>::new();
        for (cause, count) in self.entries.iter().flat_map(|entry| &entry.causes) {
            let (_, most) = largest.entry(Arc::as_ptr(cause)).or_insert((cause, 0));
            *most = if with_rest.contains(&cause.code) { u64::MAX } else { *count.max(most) };
        }
        largest.into_values().map(|(cause, count)| cause.known(count)).collect()
    }

    /// The one copy of a cause.
    pub fn share(&mut self, cause: CauseKey) -> Arc<CauseKey> {
        self.causes.get(&cause).cloned().unwrap_or_else(|| {
            let text = cause.pattern.len() + cause.constraint.as_ref().map_or(0, String::len);
            self.memory += (OVERHEAD + size_of::<CauseKey>() + text) as u64;
            let cause = Arc::new(cause);
            self.causes.insert(cause.clone());
            cause
        })
    }

    /// Adds an entry whose causes are [shared](Self::share), in any order. A key that comes twice keeps the larger count
    /// of each cause. Entries that share a run id go by path.
    pub fn add(&mut self, mut entry: Entry) -> io::Result<()> {
        let index = *self.by_key.entry(entry.key.clone()).or_insert(self.entries.len());
        self.memory += size_of_val(&*entry.causes) as u64;
        if let Some(earlier) = self.entries.get_mut(index) {
            earlier.causes = merged(earlier.causes.iter().chain(&entry.causes).cloned());
        } else {
            self.memory += (2 * size_of::<Entry>() + OVERHEAD / 2 + entry.key.len()) as u64;
            if !entry.causes.is_sorted_by(|(left, _), (right, _)| left < right) {
                entry.causes = merged(entry.causes.into_iter());
            }
            if let Some(run) = &entry.run {
                self.memory += (OVERHEAD / 2 + run.len()) as u64;
                let first = *self.by_run.entry(run.clone()).or_insert(index);
                if let Some(first) = self.entries.get_mut(first) {
                    (first.follows_run, entry.follows_run) = (false, false);
                }
            }
            if entry.key.contains("://") && entry.key.contains(['?', '@']) && !entry.key.contains("***") {
                self.memory += OVERHEAD as u64;
                self.urls.entry(split_line(&entry.key).1).or_default().push(index);
            }
            self.entries.push(entry);
        }
        if self.memory > self.room {
            let message = "the baseline needs more than a quarter of the memory budget (raise --max-memory)";
            return Err(io::Error::new(io::ErrorKind::OutOfMemory, message));
        }
        Ok(())
    }
}

/// A key's file and its line in JSON Lines, or 0 if it has none.
fn split_line(key: &str) -> (&str, u64) {
    key.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?))).unwrap_or((key, 0))
}

/// Each cause once, with its largest count.
fn merged(causes: impl Iterator<Item = (Arc<CauseKey>, u64)>) -> Box<[(Arc<CauseKey>, u64)]> {
    let mut merged = BTreeMap::<_, u64>::new();
    for (cause, count) in causes {
        let largest = merged.entry(cause).or_default();
        *largest = count.max(*largest);
    }
    merged.into_iter().collect()
}
