//! A baseline in memory. Many documents have the same few causes, so each cause is held once. Entries share their
//! allocations, since making and freeing some for each would take as long as parsing them.

use hashbrown::{HashMap, HashSet};
use ocpcheck::private::Numbering;
use ocpcheck::{KnownCause, Options};
use std::io;
use std::ops::Range;

/// A baseline may take one part in this many of the budget.
const SHARE: u64 = 4;
/// What a cause or a URL takes beside its text: its place in a collection that is half empty, and allocations.
const OVERHEAD: usize = 112;

/// What is known of one document.
#[derive(Clone, Copy)]
pub(super) struct BaselineEntry<'e> {
    /// The document's path from the baseline's folder, with its line in JSON Lines.
    pub key: &'e str,
    /// The document's `run.id`. Version 1 has none.
    pub run: Option<&'e str>,
    /// Whether the entry also fits its run at another path. It does not if several documents had that id.
    pub follows_run: bool,
    /// The causes are sorted once the entry has been added.
    pub causes: &'e [KnownCause],
}

/// A [`BaselineEntry`] as it is held under its key, whose number is its index.
#[derive(Debug, Default)]
struct EntryInTable {
    /// The number of the run id.
    run: Option<usize>,
    follows_run: bool,
    /// A range of all counts.
    causes: Range<usize>,
}

#[derive(Debug, Default)]
pub(super) struct Entries {
    /// Each cause once, with a count of 0.
    causes: HashSet<KnownCause>,
    counts: Vec<KnownCause>,
    entries: Numbering<EntryInTable>,
    /// The index of the first entry of each run id.
    runs: Numbering<usize>,
    /// The entries whose keys are URLs that may spell out a secret, by their line in JSON Lines.
    urls: HashMap<u64, Vec<usize>>,
    /// The memory that the causes and the URLs take.
    other_memory: usize,
    room: u64,
}

impl Entries {
    pub fn new(options: &Options) -> Self {
        Self { room: options.max_memory / SHARE, ..Self::default() }
    }

    pub fn memory(&self) -> u64 {
        // The lists grow by doubling.
        (2 * (size_of_val(&self.counts[..]) + self.entries.bytes() + self.runs.bytes()) + self.other_memory) as u64
    }

    pub fn len(&self) -> usize {
        self.entries.count()
    }

    pub fn get(&self, index: usize) -> BaselineEntry<'_> {
        let EntryInTable { run, follows_run, causes } = self.entries.value(index);
        let (key, run) = (text(self.entries.id(index)), run.map(|number| text(self.runs.id(number))));
        BaselineEntry { key, run, follows_run: *follows_run, causes: &self.counts[causes.clone()] }
    }

    pub fn at(&self, key: &str) -> Option<usize> {
        self.entries.find(key.as_bytes())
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
        let mut fitting = self.urls.get(&line)?.iter().copied().filter(|&index| stands_for(self.get(index).key));
        fitting.next().filter(|_| fitting.next().is_none())
    }

    fn first_of(&self, run: &str) -> Option<usize> {
        self.runs.find(run.as_bytes()).map(|number| *self.runs.value(number))
    }

    /// The entry that fits a run wherever it is.
    pub fn following(&self, run: &str) -> Option<usize> {
        self.first_of(run).filter(|&index| self.entries.value(index).follows_run)
    }

    /// Notes that the document with this `key` has a run id. Any other document's entry with that id then goes by path.
    pub fn note_run(&mut self, run: &str, key: &str) {
        if let Some(index) = self.first_of(run) {
            self.entries.value_mut(index).follows_run &= self.get(index).key == key;
        }
    }

    /// By file, and by the number of the line, so that the entries of a growing file are added at its end.
    pub fn sorted(&self) -> impl Iterator<Item = BaselineEntry<'_>> {
        let mut sorted = Vec::from_iter(0..self.len());
        sorted.sort_by_cached_key(|&index| (split_line(self.get(index).key), self.get(index).key));
        sorted.into_iter().map(|index| self.get(index))
    }

    /// Each cause with each count that an entry has of it.
    pub fn distinct_counts(&self) -> impl Iterator<Item = KnownCause> {
        HashSet::<_>::from_iter(&self.counts).into_iter().cloned()
    }

    /// The one copy of a cause that has a count of 0.
    pub fn share(&mut self, cause: KnownCause) -> &KnownCause {
        if !self.causes.contains(&cause) {
            let (_, pattern, constraint) = cause.cause();
            self.other_memory += OVERHEAD + pattern.len() + constraint.map_or(0, str::len);
        }
        self.causes.get_or_insert(cause)
    }

    /// How many distinct causes there are.
    pub fn causes(&self) -> usize {
        self.causes.len()
    }

    /// Adds an entry whose causes are [shared](Self::share), in any order. A key that comes twice keeps the larger count
    /// of each cause. Entries that share a run id go by path.
    pub fn add(&mut self, BaselineEntry { key, run, mut follows_run, causes }: BaselineEntry<'_>) -> io::Result<()> {
        let (count, start) = (self.len(), self.counts.len());
        let index = self.entries.number(key.as_bytes(), EntryInTable::default());
        let earlier = self.entries.value(index).causes.clone();
        self.counts.extend_from_within(earlier);
        self.counts.extend_from_slice(causes);
        if !self.counts[start..].is_sorted_by(|left, right| left.cause() < right.cause()) {
            let mut merged = self.counts.split_off(start);
            merged.sort_by(|left, right| right.cmp(left));
            merged.dedup_by(|smaller, largest| smaller.cause() == largest.cause());
            self.counts.extend(merged.into_iter().rev());
        }
        let causes = start..self.counts.len();
        if index < count {
            self.entries.value_mut(index).causes = causes;
        } else {
            let run = run.map(|run| self.runs.number(run.as_bytes(), index));
            if let Some(first) = run.map(|number| *self.runs.value(number)).filter(|&first| first != index) {
                (self.entries.value_mut(first).follows_run, follows_run) = (false, false);
            }
            if memchr::memchr2(b'?', b'@', key.as_bytes()).is_some() && key.contains("://") && !key.contains("***") {
                self.other_memory += OVERHEAD;
                self.urls.entry(split_line(key).1).or_default().push(index);
            }
            *self.entries.value_mut(index) = EntryInTable { run, follows_run, causes };
        }
        if self.memory() > self.room {
            let message = "the baseline needs more than a quarter of the memory budget (raise --max-memory)";
            return Err(io::Error::new(io::ErrorKind::OutOfMemory, message));
        }
        Ok(())
    }
}

fn text(id: &[u8]) -> &str {
    str::from_utf8(id).expect("keys and run ids are added as text")
}

/// A key's file and its line in JSON Lines, or 0 if it has none.
fn split_line(key: &str) -> (&str, u64) {
    key.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?))).unwrap_or((key, 0))
}
