//! A part of a plain JSON Lines file, cut anywhere, read as whole lines.

use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::sync::{Arc, OnceLock};

/// A byte range. It has the lines that follow its line feeds, wherever they end, and at 0 also the first line.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Range {
    pub start: u64,
    /// The offset after the range. The last range has none, since the file may have grown.
    pub end: Option<u64>,
}

/// The lines of a range. Unless it starts at 0, its first line feed comes first, so that no line is taken for the
/// start of a file, which may be a byte order mark or the signature of an archive.
pub(super) struct RangeReader {
    file: BufReader<File>,
    /// The offset of the next byte.
    pub offset: u64,
    end: Option<u64>,
    is_done: bool,
    line_feeds: u64,
    /// Gets the number of the range's line feeds, once all of it has been read.
    pub total: Arc<OnceLock<u64>>,
}

fn shrunk() -> io::Error {
    io::Error::other("the file shrank while it was checked")
}

impl RangeReader {
    pub fn new(mut file: File, range: Range) -> io::Result<Self> {
        if file.metadata()?.len() < range.end.unwrap_or(range.start) {
            return Err(shrunk());
        }
        file.seek(SeekFrom::Start(range.start))?;
        let (mut file, mut offset, mut is_done) = (BufReader::new(file), range.start, false);
        while range.start > 0 && !is_done {
            let bytes = file.fill_buf()?;
            let (line_feed, length) = (memchr::memchr(b'\n', bytes), bytes.len());
            file.consume(line_feed.unwrap_or(length));
            offset += line_feed.unwrap_or(length) as u64;
            is_done = length == 0 || range.end.is_some_and(|end| offset >= end);
            if line_feed.is_some() {
                break;
            }
        }
        Ok(Self { file, offset, end: range.end, is_done, line_feeds: 0, total: Arc::default() })
    }
}

impl Read for RangeReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut count = if self.is_done { 0 } else { self.file.read(buffer)? };
        let left = self.end.map_or(u64::MAX, |end| end.saturating_sub(self.offset));
        let (inside, beyond) = buffer[..count].split_at(left.min(count as u64) as usize);
        self.line_feeds += memchr::memchr_iter(b'\n', inside).count() as u64;
        if let Some(line_feed) = memchr::memchr(b'\n', beyond) {
            (count, self.is_done) = (inside.len() + line_feed + 1, true);
        }
        if count == 0 && !buffer.is_empty() {
            if !self.is_done && self.end.is_some() && left > 0 {
                return Err(shrunk());
            }
            self.total.get_or_init(|| self.line_feeds);
        }
        self.offset += count as u64;
        Ok(count)
    }
}
