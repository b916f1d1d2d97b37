//! The names in one folder, in sorted order. A listing that outgrows its memory is sorted on disk.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

/// How much of each sorted run is read at a time.
const READ: u64 = 512;

/// Push every entry, [`sort`](Self::sort), then [`pop`](Self::pop) them.
#[derive(Default)]
pub(super) struct Listing {
    bytes: Vec<u8>,
    /// Places in `bytes`. Once sorted, the smallest is last.
    entries: Vec<Range<u32>>,
    file: Option<File>,
    runs: Vec<SortedRun>,
    /// The next entry of each run, with the run's index.
    heads: BinaryHeap<Reverse<(Vec<u8>, usize)>>,
}

struct SortedRun {
    unread: Range<u64>,
    buffer: Vec<u8>,
}

impl Listing {
    pub fn memory(&self) -> usize {
        self.bytes.capacity() + self.entries.capacity() * size_of::<Range<u32>>() + self.runs.len() * 2 * READ as usize
    }

    /// `room` is the most memory that the unsorted entries may fill.
    pub fn push(&mut self, entry: &[u8], room: usize, temp_dir: &Path) -> io::Result<()> {
        let start = self.bytes.len() as u32;
        self.bytes.extend_from_slice(entry);
        self.entries.push(start..self.bytes.len() as u32);
        if self.bytes.len() + size_of_val(&self.entries[..]) > room { self.spill(temp_dir) } else { Ok(()) }
    }

    fn sort_in_memory(&mut self) {
        let bytes = &self.bytes;
        self.entries.sort_unstable_by_key(|entry| Reverse(slice(bytes, entry)));
    }

    /// Writes the entries in memory as one sorted run, each after its length.
    fn spill(&mut self, temp_dir: &Path) -> io::Result<()> {
        self.sort_in_memory();
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile_in(temp_dir)?),
        };
        let (start, mut out) = (file.stream_position()?, BufWriter::new(file));
        for entry in self.entries.drain(..).rev() {
            out.write_all(&(entry.end - entry.start).to_le_bytes())?;
            out.write_all(slice(&self.bytes, &entry))?;
        }
        out.flush()?;
        self.runs.push(SortedRun { unread: start..out.stream_position()?, buffer: Vec::new() });
        self.bytes.clear();
        Ok(())
    }

    pub fn sort(&mut self, temp_dir: &Path) -> io::Result<()> {
        if self.runs.is_empty() {
            self.sort_in_memory();
            return Ok(());
        }
        self.spill(temp_dir)?;
        (self.bytes, self.entries) = Default::default();
        (0..self.runs.len()).try_for_each(|run| self.advance(run))
    }

    pub fn pop(&mut self) -> io::Result<Option<Vec<u8>>> {
        match self.heads.pop() {
            Some(Reverse((entry, run))) => self.advance(run).map(|()| Some(entry)),
            None => Ok(self.entries.pop().map(|entry| slice(&self.bytes, &entry).to_vec())),
        }
    }

    fn advance(&mut self, index: usize) -> io::Result<()> {
        let (run, file) = (&mut self.runs[index], self.file.as_mut().expect("a run is in the file"));
        loop {
            if let Some((length, rest)) = run.buffer.split_first_chunk()
                && let Some(entry) = rest.get(..u32::from_le_bytes(*length) as usize)
            {
                let taken = length.len() + entry.len();
                self.heads.push(Reverse((entry.to_vec(), index)));
                run.buffer.drain(..taken);
                return Ok(());
            }
            if run.unread.is_empty() {
                return Ok(());
            }
            let (held, count) = (run.buffer.len(), READ.min(run.unread.end - run.unread.start));
            run.buffer.resize(held + count as usize, 0);
            file.seek(SeekFrom::Start(run.unread.start))?;
            file.read_exact(&mut run.buffer[held..])?;
            run.unread.start += count;
        }
    }
}

fn slice<'b>(bytes: &'b [u8], entry: &Range<u32>) -> &'b [u8] {
    &bytes[entry.start as usize..entry.end as usize]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_is_sorted_in_any_room_and_keeps_to_it() {
        let names = || (0..20_000u64).map(|at| format!("{}.ocp.json", at * 7919 % 20_011).into_bytes());
        let mut sorted: Vec<_> = names().collect();
        sorted.sort();
        for room in [16 << 10, 1 << 20] {
            let (mut listing, folder) = (Listing::default(), std::env::temp_dir());
            for name in names() {
                listing.push(&name, room, &folder).unwrap();
                assert!(listing.memory() < 4 * room);
            }
            listing.sort(&folder).unwrap();
            assert!(std::iter::from_fn(|| listing.pop().unwrap()).eq(sorted.iter().cloned()));
        }
    }
}
