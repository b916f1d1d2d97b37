//! Bytes that can be appended to, read and overwritten, in memory until they outgrow it and then in a temporary file.

use crate::limits::{KIB, MIN_BUDGET};
use crate::machine::file::{FileExt, private_file};
use std::fs::File;
use std::io;
use std::path::PathBuf;

/// Once there is a file, appended bytes are written to it this many at a time.
const BUFFER: usize = 32 * KIB;

/// Where and when a [`Scratch`] spills.
#[derive(Clone)]
pub(super) struct Room {
    pub folder: PathBuf,
    /// How many bytes stay in memory.
    allowance: usize,
    /// How many do if no file can be made. Memory stands in only for the default folder.
    without_file: usize,
}

impl Room {
    /// The slates have two scratches, and a third while their table doubles. Together they stay within an eighth of
    /// the budget, which leaves even the smallest one enough to check a document.
    pub fn new(max_memory: u64, temp_dir: Option<PathBuf>) -> Self {
        let budget = usize::try_from(max_memory).unwrap_or(usize::MAX);
        let without_file = if temp_dir.is_some() { 0 } else { budget / 20 + budget.saturating_sub(MIN_BUDGET) / 8 };
        Self { folder: temp_dir.unwrap_or_else(std::env::temp_dir), allowance: budget / 32, without_file }
    }
}

/// A read or an overwrite must lie within what one [`append`](Self::append) added. A failed append changes nothing.
#[derive(Default)]
pub(super) struct Scratch {
    /// Holds the first `on_disk` bytes.
    file: Option<File>,
    on_disk: u64,
    /// The rest.
    tail: Vec<u8>,
}

impl Scratch {
    pub fn len(&self) -> u64 {
        self.on_disk + self.tail.len() as u64
    }

    pub fn memory(&self) -> usize {
        self.tail.capacity()
    }

    pub fn append(&mut self, bytes: &[u8], room: &Room) -> io::Result<()> {
        let length = self.tail.len() + bytes.len();
        if length > self.tail.capacity() {
            self.make_room(length, room)?;
        }
        self.tail.extend_from_slice(bytes);
        Ok(())
    }

    /// Lets the tail grow to `length` bytes, or else empties it into the file.
    fn make_room(&mut self, length: usize, room: &Room) -> io::Result<()> {
        let mut grow_within = |limit: usize| self.tail.reserve_exact((2 * length).min(limit) - self.tail.len());
        let file = match &self.file {
            Some(file) => file,
            None if length <= room.allowance => {
                grow_within(room.allowance);
                return Ok(());
            }
            None => match private_file(&room.folder) {
                Ok(file) => self.file.insert(file),
                Err(_) if length <= room.without_file => {
                    grow_within(room.without_file);
                    return Ok(());
                }
                Err(error) => return Err(error),
            },
        };
        file.write_all_at(&self.tail, self.on_disk)?;
        self.on_disk = self.len();
        self.tail = Vec::with_capacity(BUFFER);
        Ok(())
    }

    pub fn read(&self, offset: u64, out: &mut [u8]) -> io::Result<()> {
        match &self.file {
            Some(file) if offset < self.on_disk => return file.read_exact_at(out, offset),
            _ => out.copy_from_slice(&self.tail[(offset - self.on_disk) as usize..][..out.len()]),
        }
        Ok(())
    }

    pub fn overwrite(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        match &self.file {
            Some(file) if offset < self.on_disk => return file.write_all_at(bytes, offset),
            _ => self.tail[(offset - self.on_disk) as usize..][..bytes.len()].copy_from_slice(bytes),
        }
        Ok(())
    }
}
