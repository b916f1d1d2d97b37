//! The one external merge sort. Entries are sorted in memory, written to sorted runs, and merged as they are read.

use super::{Pack, Spool, SpoolReader, Store, Unpacker};
use crate::halt::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

/// This many runs of one generation are merged into one of the next.
const FAN_IN: usize = 16;

/// An entry that can be written to a sorted run.
pub(crate) trait Sortable: Ord + Clone + Serialize + DeserializeOwned {
    /// The memory that the entry takes, on the heap too.
    fn weight(&self) -> usize {
        size_of::<Self>()
    }

    fn pack(&self, out: &mut Vec<u8>) {
        out.put(self);
    }

    fn unpack(packed: &mut Unpacker<'_>) -> Self {
        packed.take()
    }
}

/// Sorts any number of entries. Its user decides when to spill, and may push more after reading.
pub(crate) struct Sorter<T> {
    buffer: Vec<T>,
    /// The memory that the entries in the buffer take.
    pub weight: usize,
    /// The sorted runs, each with its generation, oldest first.
    runs: Vec<(usize, Spool)>,
}

impl<T> Default for Sorter<T> {
    fn default() -> Self {
        Self { buffer: Vec::new(), weight: 0, runs: Vec::new() }
    }
}

impl<T: Sortable> Sorter<T> {
    pub fn push(&mut self, entry: T) {
        self.weight += entry.weight();
        self.buffer.push(entry);
    }

    /// Like [`push`](Self::push), and spills the buffer once it takes more than `allowance` bytes.
    pub fn push_within(&mut self, entry: T, allowance: usize, store: &Store) -> Result<()> {
        self.push(entry);
        if self.weight <= allowance {
            return Ok(());
        }
        self.buffer.sort_unstable();
        self.spill(store)
    }

    /// Sorts the buffer, and offers its entries to `keep` in order.
    pub fn sort(&mut self, keep: impl FnMut(&T) -> bool) {
        self.buffer.sort_unstable();
        self.buffer.retain(keep);
        self.weight = self.buffer.iter().map(T::weight).sum();
    }

    /// Moves the buffer, which must be sorted, into a run.
    pub fn spill(&mut self, store: &Store) -> Result<()> {
        self.weight = 0;
        let run = write_run(self.buffer.drain(..).map(Ok), store)?;
        self.add_run(run, store)
    }

    /// Adds a spool of packed entries that are sorted already.
    pub fn add_run(&mut self, run: Spool, store: &Store) -> Result<()> {
        self.runs.push((0, run));
        while let Some(first) = self.runs.len().checked_sub(FAN_IN)
            && self.runs[first].0 == self.runs[self.runs.len() - 1].0
        {
            let runs = self.runs.split_off(first);
            let merged = merge::<T>(runs.iter().map(|(_, run)| run), &[], store);
            self.runs.push((runs[0].0 + 1, write_run(merged, store)?));
        }
        Ok(())
    }

    /// Every entry in order. The buffer must be sorted.
    pub fn entries<'s>(&'s self, store: &'s Store) -> impl Iterator<Item = Result<T>> {
        merge(self.runs.iter().map(|(_, run)| run), &self.buffer, store)
    }
}

fn write_run<T: Sortable>(entries: impl Iterator<Item = Result<T>>, store: &Store) -> Result<Spool> {
    let mut run = Spool::default();
    for entry in entries {
        let entry = entry?;
        run.append(store, |out| entry.pack(out))?;
    }
    run.close(store)
}

/// The entries of sorted runs and of a sorted slice, in order. Equal entries come in the order of their sources, with
/// the slice last.
pub(crate) fn merge<'s, T: Sortable>(
    runs: impl IntoIterator<Item = &'s Spool>,
    in_memory: &'s [T],
    store: &'s Store,
) -> impl Iterator<Item = Result<T>> {
    let mut cursors: Vec<SpoolReader<'s>> = runs.into_iter().map(|run| run.cursor(store)).collect();
    let (mut unopened, mut in_memory) = (0..cursors.len() + 1, in_memory.iter());
    let mut next_of = move |source: usize| match cursors.get_mut(source) {
        Some(cursor) => cursor.next(T::unpack),
        None => Ok(in_memory.next().cloned()),
    };
    // The next entry of each source, with the source's index.
    let mut heads = BinaryHeap::new();
    std::iter::from_fn(move || {
        for source in unopened.by_ref() {
            match next_of(source) {
                Ok(first) => heads.extend(first.map(|entry| Reverse((entry, source)))),
                Err(halt) => return Some(Err(halt)),
            }
        }
        let mut head = heads.peek_mut()?;
        let Reverse((least, source)) = &mut *head;
        Some(match next_of(*source) {
            Ok(Some(next)) => Ok(std::mem::replace(least, next)),
            end => {
                let Reverse((least, _)) = PeekMut::pop(head);
                end.map(|_| least)
            }
        })
    })
}
