//! Reads a document's file once more, for its excerpts.

use ocpcheck::Options;
use ocpcheck_files::{Content, Input};
use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

/// The most bytes of a record that are read from a plain file, and from an archive.
const PLAIN_REACH: u64 = 8 << 20;
const ARCHIVE_REACH: u64 = 256 << 10;

pub enum Bytes {
    /// The file is buffered, since most excerpts stand close to the one before. `offset` is that of its next byte.
    Plain { file: BufReader<File>, offset: u64 },
    /// An archive is read from its start towards its end. `kept` has what has been decompressed from `offset` on.
    Archive { content: Box<Content>, kept: VecDeque<u8>, offset: u64 },
}

impl Bytes {
    pub fn plain(path: &Path) -> Option<Self> {
        Some(Self::Plain { file: BufReader::new(File::open(path).ok()?), offset: 0 })
    }

    /// `max_memory` bounds the decompressor's window, as it does in a check.
    pub fn archive(path: &Path, max_memory: u64) -> Self {
        let mut options = Options::default();
        options.max_memory = max_memory;
        Self::Archive { content: Input::file(path).open(&options).into(), kept: VecDeque::new(), offset: 0 }
    }

    /// The most memory that it keeps.
    pub fn memory(&self) -> u64 {
        if let Self::Archive { content, .. } = self { content.memory() + 4 * ARCHIVE_REACH } else { 0 }
    }

    /// The most bytes that may be read of one record.
    pub(super) fn reach(&self) -> u64 {
        if let Self::Plain { .. } = self { PLAIN_REACH } else { ARCHIVE_REACH }
    }

    /// Says that no byte before `start` will be read any more.
    pub(super) fn forget_before(&mut self, start: u64) {
        if let Self::Archive { content, kept, offset } = self {
            let passed = start.saturating_sub(*offset);
            let dropped = passed.min(kept.len() as u64);
            kept.drain(..dropped as usize);
            // An archive that fails ends there, and its report says so.
            drop(io::copy(&mut content.take(passed - dropped), &mut io::sink()));
            *offset += passed;
        }
    }

    /// Up to `count` bytes from `start`. They are fewer only at the end of the input.
    pub(super) fn read(&mut self, start: u64, count: u64) -> Option<Vec<u8>> {
        let mut bytes = Vec::with_capacity(count as usize);
        match self {
            Self::Plain { file, offset } => {
                file.seek_relative(start.checked_signed_diff(*offset)?).ok()?;
                let read = file.take(count).read_to_end(&mut bytes);
                *offset = start + bytes.len() as u64;
                read.ok()?;
            }
            Self::Archive { content, kept, offset } => {
                let first = start.checked_sub(*offset)?;
                drop(io::copy(&mut content.take((first + count).saturating_sub(kept.len() as u64)), kept));
                let [first, end] = [first, first + count].map(|index| kept.len().min(index as usize));
                bytes.extend(kept.range(first..end));
            }
        }
        Some(bytes)
    }
}
