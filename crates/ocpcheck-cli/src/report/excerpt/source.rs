//! Reads windows from the middle of a file or an archive, within limits, and tells which strings are too long to show.

use super::archive::{self, Archive};
use super::plain::Plain;

/// X004 takes a string of more characters than this for private.
const METADATA: usize = 500;
/// The most bytes that a string of [`METADATA`] characters takes, even if each is spelled as two `\u` escapes.
pub const METADATA_BYTES: usize = 12 * METADATA;

/// The window with which a pass starts.
const FIRST_WINDOW: u64 = 1 << 10;
/// The most bytes that one pass over a record reads.
const REACH: u64 = 8 << 20;
/// The bytes that the excerpts of a document may read together, so that huge records stay quick.
const ALLOWANCE: u64 = 8 * REACH;
/// What a pass may read once the allowance is spent.
const SHORT_REACH: u64 = 16 << 10;

/// Where a document's bytes are read again.
pub enum Bytes {
    Plain(Plain),
    Archive(Box<Archive>),
}

/// A document's bytes, and how many of them the excerpts have read.
pub struct Source<'a> {
    pub bytes: &'a mut Bytes,
    pub spent: u64,
}

impl Source<'_> {
    /// The most bytes that the next pass may read.
    pub fn reach(&self) -> u64 {
        // A pass over a field starts inside the reach of the pass over its record.
        let most = if let Bytes::Plain(_) = self.bytes { REACH } else { archive::KEPT / 4 };
        ALLOWANCE.saturating_sub(self.spent).clamp(SHORT_REACH, most)
    }

    /// Appends up to `count` bytes from `offset` to `out`. They are fewer only at the end of the input.
    pub fn read_at(&mut self, offset: u64, count: u64, out: &mut Vec<u8>) -> Option<()> {
        out.reserve_exact(count as usize);
        match self.bytes {
            Bytes::Plain(file) => file.read_at(offset, count, out),
            Bytes::Archive(archive) => archive.read_at(offset, count, out),
        }
    }

    /// One pass from `offset`, as far as the [`reach`](Self::reach).
    pub fn read<T>(&mut self, offset: u64, pass: impl FnMut(&[u8]) -> (T, usize)) -> Option<T> {
        self.read_at_most(offset, self.reach(), pass)
    }

    /// Gives `pass` the bytes from `offset`. It returns what it found and how many bytes it used. If it used all, it runs
    /// again on a larger window, until that has the end of the file or `reach` bytes.
    pub fn read_at_most<T>(&mut self, offset: u64, reach: u64, mut pass: impl FnMut(&[u8]) -> (T, usize)) -> Option<T> {
        let (mut window, mut size) = (Vec::new(), FIRST_WINDOW.min(reach));
        loop {
            let length = window.len() as u64;
            self.read_at(offset + length, size - length, &mut window)?;
            let (found, used) = pass(&window);
            if used < size as usize || size == reach {
                self.spent += used as u64;
                return Some(found);
            }
            size = reach.min(2 * size);
        }
    }
}

/// The index of the first byte from `at` on that is no white space, or else the length.
pub fn skip_space(bytes: &[u8], at: usize) -> usize {
    bytes.len() - bytes[at..].trim_ascii_start().len()
}

/// Whether the bytes between two quotes may be text that X004 hides. A malformed string is measured in bytes.
pub fn is_private(raw: &[u8]) -> bool {
    let decoded = || serde_json::from_slice::<String>(&[b"\"", raw, b"\""].concat()).ok();
    raw.len() > METADATA_BYTES || raw.len() > METADATA && decoded().is_none_or(|text| text.chars().count() > METADATA)
}
