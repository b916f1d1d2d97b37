//! Reads a plain file once more, through a buffer, since most excerpts stand close to the one before.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

pub struct Plain {
    file: BufReader<File>,
    /// The offset of the next byte, unless a read has failed.
    offset: Option<u64>,
}

impl Plain {
    pub fn open(path: &Path) -> Option<Self> {
        Some(Self { file: BufReader::new(File::open(path).ok()?), offset: Some(0) })
    }

    /// Appends up to `count` bytes from `offset` to `out`. They are fewer only at the end of the file.
    pub fn read_at(&mut self, offset: u64, count: u64, out: &mut Vec<u8>) -> Option<()> {
        self.file.seek_relative(offset.checked_signed_diff(self.offset.take()?)?).ok()?;
        self.offset = Some(offset + (&mut self.file).take(count).read_to_end(out).ok()? as u64);
        Some(())
    }
}
