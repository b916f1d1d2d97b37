//! Decides which blocks stay in memory, and keeps the others in a temporary file.

use crate::budget::Meter;
use crate::halt::{Cancel, Halt, Result};
use crate::machine::file::{FileExt, temporary_file};
use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

/// Bytes that a [`Store`] keeps.
pub(crate) enum Block {
    Memory(Box<[u8]>),
    Disk { offset: u64, length: usize },
}

impl Block {
    pub fn len(&self) -> usize {
        match self {
            Block::Memory(bytes) => bytes.len(),
            Block::Disk { length, .. } => *length,
        }
    }
}

/// Keeps blocks: the first ones in memory, the rest in one file that has no name.
pub(crate) struct Store {
    pub meter: Meter,
    folder: Option<PathBuf>,
    /// How many bytes stay in memory.
    allowance: usize,
    /// A spool ends its block early at this many bytes, so that open blocks keep to a small allowance.
    pub(super) short_block: usize,
    /// How far memory stands in for a default folder that is not writable, or is a tmpfs.
    limit: usize,
    /// The folder that was tried, and the spill file or why there is none. The file is used outside the lock.
    file: OnceLock<(PathBuf, io::Result<File>)>,
    state: Mutex<StoreUsage>,
}

/// The bytes that a store holds, in memory and in its file.
#[derive(Default)]
struct StoreUsage {
    in_memory: usize,
    on_disk: u64,
    /// Every long loop of a check reads or writes blocks, so this is where it notices a cancellation.
    cancel: Option<Cancel>,
}

impl StoreUsage {
    fn proceed(&self) -> Result<()> {
        self.cancel.as_ref().map_or(Ok(()), Cancel::proceed)
    }
}

impl Store {
    /// A store that keeps `allowance` bytes in memory, or up to `limit` if it has no folder and the default one fails.
    pub fn new(folder: Option<PathBuf>, allowance: usize, limit: usize) -> Self {
        let (meter, file, state) = Default::default();
        Self { meter, folder, allowance, short_block: allowance, limit, file, state }
    }

    /// Counts the store's memory with this meter, and fails its reads and writes after a cancellation.
    pub fn watched_by(self, meter: Meter, cancel: Option<Cancel>) -> Self {
        Self { meter, state: Mutex::new(StoreUsage { cancel, ..StoreUsage::default() }), ..self }
    }

    /// An empty store like this one, which no cancellation concerns.
    pub fn emptied(&self) -> Self {
        let (file, state) = Default::default();
        Self { meter: self.meter.emptied(), folder: self.folder.clone(), file, state, ..*self }
    }

    /// Whether a block has been put, or the folder tried.
    pub(super) fn has_been_used(&self) -> bool {
        self.file.get().is_some() || self.state().in_memory > 0
    }

    /// Fails once the check has been cancelled.
    pub fn proceed(&self) -> Result<()> {
        self.state().proceed()
    }

    /// Notes that the check has ended. Its findings stay readable even if later checks are cancelled.
    pub fn end_check(&self) {
        self.state().cancel = None;
        self.meter.leave_ledger();
    }

    pub fn spilled(&self) -> u64 {
        self.state().on_disk
    }

    /// Whether memory must stand in for the folder. This tries to make the file, so ask only when it is needed.
    pub fn has_no_folder(&self) -> bool {
        self.folder.is_none() && self.open().is_err()
    }

    /// The true cause of a `halt`. Memory that runs out while it stands in for the folder is the folder's fault, unless
    /// one value needs more than there is. Which step notices the lack first depends on the hash seed.
    pub fn explain(&self, halt: Box<Halt>) -> Box<Halt> {
        let could_spill =
            matches!(*halt, Halt::Memory { position, room, .. } if position.is_none() || room <= self.limit);
        match self.file.get() {
            Some((_, Err(error))) if could_spill && self.folder.is_none() => self.halt(error),
            _ => halt,
        }
    }

    pub fn put(&self, bytes: &[u8]) -> Result<Block> {
        let mut state = self.state();
        state.proceed()?;
        // Twice, because the vector that lists the blocks grows by doubling.
        self.meter.change(0, 2 * size_of::<Block>());
        if state.in_memory + bytes.len() > self.allowance {
            match self.open() {
                Ok(file) => return self.write(file, state, bytes),
                Err(_) if self.folder.is_none() && self.meter.has_room(bytes.len(), self.limit) => {}
                Err(error) => return Err(self.halt(error)),
            }
        }
        state.in_memory += bytes.len();
        self.meter.change(0, bytes.len());
        Ok(Block::Memory(bytes.into()))
    }

    /// Moves a block from memory to the file, if there is one. Its memory is not given to later blocks.
    pub fn evict(&self, block: &mut Block) -> Result<()> {
        if let (Block::Memory(bytes), Some(file)) = (&*block, self.opened()) {
            *block = self.write(file, self.state(), bytes)?;
            self.meter.change(block.len(), 0);
        }
        Ok(())
    }

    fn write(&self, file: &File, mut state: MutexGuard<'_, StoreUsage>, bytes: &[u8]) -> Result<Block> {
        let offset = state.on_disk;
        state.on_disk += bytes.len() as u64;
        drop(state);
        file.write_all_at(bytes, offset).map_err(|error| self.halt(&error))?;
        Ok(Block::Disk { offset, length: bytes.len() })
    }

    /// Replaces the contents of `out` with a range of a block.
    pub fn read(&self, block: &Block, range: Range<usize>, out: &mut Vec<u8>) -> Result<()> {
        out.resize(range.len(), 0);
        self.read_into(block, range.start, out)
    }

    /// Fills `out` with the bytes of a block from `start` on.
    pub fn read_into(&self, block: &Block, start: usize, out: &mut [u8]) -> Result<()> {
        self.proceed()?;
        let read = match (block, self.opened()) {
            (Block::Memory(bytes), _) => (&bytes[start..]).read_exact(out),
            (Block::Disk { offset, .. }, Some(file)) => file.read_exact_at(out, offset + start as u64),
            (Block::Disk { .. }, None) => Err(io::ErrorKind::NotFound.into()),
        };
        read.map_err(|error| self.halt(&error))
    }

    /// Replaces the bytes of a block from `start` on.
    pub fn overwrite(&self, block: &mut Block, start: usize, bytes: &[u8]) -> Result<()> {
        let written = match (block, self.opened()) {
            (Block::Memory(old), _) => (&mut old[start..]).write_all(bytes),
            (Block::Disk { offset, .. }, Some(file)) => file.write_all_at(bytes, *offset + start as u64),
            (Block::Disk { .. }, None) => Err(io::ErrorKind::NotFound.into()),
        };
        written.map_err(|error| self.halt(&error))
    }

    fn state(&self) -> MutexGuard<'_, StoreUsage> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn open(&self) -> &io::Result<File> {
        &self.file.get_or_init(|| temporary_file(self.folder.as_deref())).1
    }

    fn opened(&self) -> Option<&File> {
        self.file.get()?.1.as_ref().ok()
    }

    fn halt(&self, error: &io::Error) -> Box<Halt> {
        let folder = self.file.get().map(|(folder, _)| folder.clone()).unwrap_or_default();
        Halt::Spill { folder, error: io::Error::new(error.kind(), error.to_string()) }.into()
    }
}
