//! Sorts the names in a folder, however many there are.

use super::{Pack, Sortable, Sorter, Spool, SpoolBookmark, WaitingBytes};
use crate::halt::Result;
use std::cmp::Reverse;
use std::io;
use std::ops::Range;

/// Sorts byte strings: push every name, [`sort`](Self::sort), then [`pop`](Self::pop) them.
pub struct NameSorter {
    /// The names in memory stand end to end, which takes half of what a `Sorter`'s buffer of vectors would.
    bytes: Vec<u8>,
    /// The range of each name in `bytes`. Once they are sorted, the least is last.
    names: Vec<Range<u32>>,
    /// The most memory that `bytes` and `names` may fill.
    room: usize,
    runs: Sorter<Vec<u8>>,
    has_spilled: bool,
    /// All names in order, if they did not fit in memory.
    merged: Spool,
    next: SpoolBookmark,
    /// Has the store of the runs, and words its errors.
    waiting: WaitingBytes,
}

impl NameSorter {
    /// A sorter that spills where these `waiting` bytes would, once its names take more than `room` bytes.
    pub fn new(room: usize, waiting: WaitingBytes) -> Self {
        let (bytes, names, runs, merged, next) = Default::default();
        Self { bytes, names, room, runs, has_spilled: false, merged, next, waiting }
    }

    /// The bytes that the names take in memory.
    pub fn memory(&self) -> usize {
        self.bytes.capacity() + self.names.capacity() * size_of::<Range<u32>>()
    }

    /// Adds a name.
    pub fn push(&mut self, name: &[u8]) -> io::Result<()> {
        let start = self.bytes.len() as u32;
        self.bytes.extend_from_slice(name);
        self.names.push(start..self.bytes.len() as u32);
        let is_full = self.bytes.len() + size_of_val(&self.names[..]) > self.room;
        if is_full { self.spill().map_err(|halt| self.waiting.describe(&halt)) } else { Ok(()) }
    }

    /// Ends the pushing.
    pub fn sort(&mut self) -> io::Result<()> {
        if self.has_spilled {
            return self.merge().map_err(|halt| self.waiting.describe(&halt));
        }
        self.sort_in_memory();
        Ok(())
    }

    /// Takes out the least name.
    pub fn pop(&mut self) -> io::Result<Option<Vec<u8>>> {
        if self.merged.is_empty() {
            return Ok(self.names.pop().map(|name| slice(&self.bytes, &name).to_vec()));
        }
        let name = self.merged.next(&mut self.next, self.waiting.store(), |packed| packed.take());
        name.map_err(|halt| self.waiting.describe(&halt))
    }

    fn sort_in_memory(&mut self) {
        self.names.sort_unstable_by_key(|name| Reverse(slice(&self.bytes, name)));
    }

    fn spill(&mut self) -> Result<()> {
        self.has_spilled = true;
        self.sort_in_memory();
        let mut run = Spool::default();
        for name in self.names.drain(..).rev() {
            run.append(self.waiting.store(), |out| out.put(&slice(&self.bytes, &name)))?;
        }
        self.bytes.clear();
        self.runs.add_run(run.close(self.waiting.store())?, self.waiting.store())
    }

    /// Merges all runs now, so that only one block is held while the names are taken out.
    fn merge(&mut self) -> Result<()> {
        self.spill()?;
        (self.bytes, self.names) = Default::default();
        for name in std::mem::take(&mut self.runs).entries(self.waiting.store()) {
            let name = name?;
            self.merged.append(self.waiting.store(), |out| out.put(&name))?;
        }
        Ok(())
    }
}

impl Sortable for Vec<u8> {}

fn slice<'b>(bytes: &'b [u8], name: &Range<u32>) -> &'b [u8] {
    &bytes[name.start as usize..name.end as usize]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_sorted_in_any_room_and_keep_to_it() {
        let names = || (0..20_000u64).map(|at| format!("{}.ocp.json", at * 7919 % 20_011).into_bytes());
        let mut sorted: Vec<_> = names().collect();
        sorted.sort();
        for room in [16 << 10, 1 << 20] {
            let mut sorter = NameSorter::new(room, crate::Options::default().waiting_bytes("the names", ""));
            for name in names() {
                sorter.push(&name).unwrap();
                assert!(sorter.memory() < 4 * room);
            }
            sorter.sort().unwrap();
            assert!(std::iter::from_fn(|| sorter.pop().unwrap()).eq(sorted.iter().cloned()));
        }
    }
}
