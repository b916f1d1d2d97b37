//! An external merge sort, so that any number of findings can be listed in order.

use super::{Condition, Finding};
use crate::halt::Result;
use crate::spill::{Cursor, Pack, Spool, Store, Unpacker};
use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

/// This many runs of one generation are merged into one of the next.
const FAN_IN: usize = 16;

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Entry {
    pub condition: Condition,
    pub finding: Finding,
    /// Of its cause. Empty once it has been counted.
    pub key: Box<str>,
}

impl Entry {
    fn weight(&self) -> usize {
        let Finding { path, message, record_id, .. } = &self.finding;
        let texts = path.capacity() + message.capacity() + record_id.as_ref().map_or(0, String::capacity);
        size_of::<Self>() + texts + self.key.len() + 48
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

#[derive(Default)]
pub(super) struct Sorter {
    buffer: Vec<Entry>,
    /// Of the buffer.
    pub weight: usize,
    /// Sorted runs, each with its generation, oldest first.
    runs: Vec<(usize, Spool)>,
}

impl Sorter {
    pub fn push(&mut self, entry: Entry) {
        self.weight += entry.weight();
        self.buffer.push(entry);
    }

    /// Sorts the buffer, and offers its entries to `keep` in order.
    pub fn sort(&mut self, keep: impl FnMut(&Entry) -> bool) {
        self.buffer.sort_unstable();
        self.buffer.retain(keep);
        self.weight = self.buffer.iter().map(Entry::weight).sum();
    }

    /// Moves the buffer, which must be sorted, into a run.
    pub fn spill(&mut self, store: &Store) -> Result<()> {
        self.weight = 0;
        self.runs.push((0, write_run(self.buffer.drain(..).map(Ok), store)?));
        while let Some(first) = self.runs.len().checked_sub(FAN_IN)
            && self.runs[first].0 == self.runs[self.runs.len() - 1].0
        {
            let runs = self.runs.split_off(first);
            self.runs.push((runs[0].0 + 1, write_run(merge(&runs, &[], store), store)?));
        }
        Ok(())
    }

    /// Every entry in order. The buffer must be sorted.
    pub fn entries<'s>(&'s self, store: &'s Store) -> impl Iterator<Item = Result<Entry>> {
        merge(&self.runs, &self.buffer, store)
    }
}

fn write_run(entries: impl Iterator<Item = Result<Entry>>, store: &Store) -> Result<Spool> {
    let mut run = Spool::default();
    for entry in entries {
        let entry = entry?;
        run.append(store, |out| entry.pack(out))?;
    }
    run.close(store)
}

fn merge<'s>(runs: &'s [(usize, Spool)], buffer: &'s [Entry], store: &'s Store) -> impl Iterator<Item = Result<Entry>> {
    let mut cursors: Vec<Cursor<'s>> = runs.iter().map(|(_, run)| run.cursor(store)).collect();
    let mut buffer = buffer.iter().cloned();
    let mut heads = BinaryHeap::new();
    // The sources that have no entry on the heap. The buffer comes after the runs.
    let mut due = 0..=runs.len();
    std::iter::from_fn(move || {
        for source in due.by_ref() {
            let next = match cursors.get_mut(source).map(|cursor| cursor.next(Entry::unpack)) {
                Some(Err(halt)) => return Some(Err(halt)),
                Some(Ok(entry)) => entry,
                None => buffer.next(),
            };
            heads.extend(next.map(|entry| Reverse((entry, source))));
        }
        let Reverse((entry, source)) = heads.pop()?;
        due = source..=source;
        Some(Ok(entry))
    })
}
