//! Sorts the names in a folder, however many there are.

use super::{Pack, Queue, Sortable, Sorter, Spool, Store, Unpacker};
use crate::cancel::Cancel;
use crate::halt::{Halt, Result};
use crate::limits::KIB;
use std::cmp::Reverse;
use std::io;
use std::ops::Range;
use std::path::PathBuf;

/// The size of a run's blocks. It is small, since a walk holds a sorter for each folder that it is in.
const BLOCK: usize = 4 * KIB;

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
    merged: Queue,
    store: Store,
}

impl NameSorter {
    /// A sorter that spills to `folder` when its names take more than `room` bytes.
    pub fn new(room: usize, folder: PathBuf) -> Self {
        let store = Store::with_limits(Some(folder), BLOCK, 0, Cancel::default());
        let (runs, merged) = Default::default();
        Self { bytes: Vec::new(), names: Vec::new(), room, runs, has_spilled: false, merged, store }
    }

    /// The bytes in use.
    pub fn memory(&self) -> usize {
        self.bytes.capacity() + self.names.capacity() * size_of::<Range<u32>>() + self.store.meter.used()
    }

    /// Adds a name.
    pub fn push(&mut self, name: &[u8]) -> io::Result<()> {
        let start = self.bytes.len() as u32;
        self.bytes.extend_from_slice(name);
        self.names.push(start..self.bytes.len() as u32);
        if self.bytes.len() + size_of_val(&self.names[..]) > self.room { for_io(self.spill()) } else { Ok(()) }
    }

    /// Ends the pushing.
    pub fn sort(&mut self) -> io::Result<()> {
        if self.has_spilled {
            return for_io(self.merge());
        }
        self.sort_in_memory();
        Ok(())
    }

    /// Takes out the least name.
    pub fn pop(&mut self) -> io::Result<Option<Vec<u8>>> {
        if self.merged.is_empty() {
            return Ok(self.names.pop().map(|name| slice(&self.bytes, &name).to_vec()));
        }
        for_io(self.merged.pop(&self.store, Vec::unpack)).map(Some)
    }

    fn sort_in_memory(&mut self) {
        self.names.sort_unstable_by_key(|name| Reverse(slice(&self.bytes, name)));
    }

    fn spill(&mut self) -> Result<()> {
        self.has_spilled = true;
        self.sort_in_memory();
        let mut run = Spool::default();
        for name in self.names.drain(..).rev() {
            run.append(&self.store, |out| out.pack_bytes(slice(&self.bytes, &name)))?;
        }
        self.bytes.clear();
        self.runs.add_run(run.close(&self.store)?, &self.store)
    }

    /// Merges all runs now, so that only one block is held while the names are taken out.
    fn merge(&mut self) -> Result<()> {
        self.spill()?;
        (self.bytes, self.names) = Default::default();
        for name in std::mem::take(&mut self.runs).entries(&self.store) {
            let name = name?;
            self.merged.push(&self.store, |out| out.pack_bytes(&name))?;
        }
        Ok(())
    }
}

impl Sortable for Vec<u8> {
    fn pack(&self, out: &mut Vec<u8>) {
        out.pack_bytes(self);
    }

    fn unpack(packed: &mut Unpacker<'_>) -> Self {
        packed.bytes().to_vec()
    }
}

fn slice<'b>(bytes: &'b [u8], name: &Range<u32>) -> &'b [u8] {
    &bytes[name.start as usize..name.end as usize]
}

fn for_io<T>(result: Result<T>) -> io::Result<T> {
    result.map_err(|halt| match *halt {
        Halt::Spill { error, .. } => error,
        _ => io::ErrorKind::Other.into(),
    })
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
            let mut sorter = NameSorter::new(room, std::env::temp_dir());
            for name in names() {
                sorter.push(&name).unwrap();
                assert!(sorter.memory() < 4 * room);
            }
            sorter.sort().unwrap();
            assert!(std::iter::from_fn(|| sorter.pop().unwrap()).eq(sorted.iter().cloned()));
        }
    }
}
