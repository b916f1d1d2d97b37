//! Keeps a gate from passing on lines that their member's checksum then disowns.
//!
//! Each member of a file is decoded to its end before any of its bytes is given. A pipe's member may never end, so
//! there the gate can only count what has gone on.

use super::MemberOrigin;
use super::members::ArchiveReader;
use std::io::{self, Cursor, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A member with less content waits in memory. Any other is decoded twice.
const WAITING: usize = 256 << 10;
/// The file is compared with its first reading in chunks of this size.
const CHUNK: u64 = 128 << 10;

/// Gives the content of a file's archive, and knows from a member's first byte on whether that is corrupt.
pub(super) struct ChecksumsFirst<F> {
    members: ArchiveReader<SameBytes<F>>,
    pub origin: MemberOrigin,
    buffer: Vec<u8>,
    waiting: Range<usize>,
    /// Whether the member is being decoded for its verdict.
    is_judging: bool,
    has_overflowed: bool,
}

impl<F: Read + Seek> ChecksumsFirst<F> {
    pub fn new(members: ArchiveReader<SameBytes<F>>) -> Self {
        let (origin, buffer) = (MemberOrigin::default(), vec![0; WAITING]);
        Self { members, origin, buffer, waiting: 0..0, is_judging: false, has_overflowed: false }
    }

    /// The memory that it takes beside the decoder, for a file of this size.
    pub fn memory(size: u64) -> u64 {
        WAITING as u64 + CHUNK + 2 * size / CHUNK * size_of::<u32>() as u64
    }

    /// Decodes the member to its end. That may take long, so it is often interrupted, to let the caller give up.
    fn judge(&mut self) -> io::Result<()> {
        while self.members.is_in_member() {
            if self.waiting.end == WAITING {
                (self.waiting, self.has_overflowed) = (0..0, true);
                return Err(ErrorKind::Interrupted.into());
            }
            self.waiting.end += self.members.step(&mut self.buffer[self.waiting.end..])?.unwrap_or(0);
        }
        (self.is_judging, self.origin) = (false, self.members.origin.clone());
        if self.members.is_given_up() {
            self.waiting = 0..0;
        } else if self.has_overflowed {
            self.waiting = 0..0;
            self.members.repeat_member();
        }
        Ok(())
    }
}

impl<F: Read + Seek> Read for ChecksumsFirst<F> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        loop {
            if self.is_judging {
                self.judge()?;
            }
            if !self.waiting.is_empty() || out.is_empty() {
                return (&self.buffer[self.waiting.clone()]).read(out).inspect(|count| self.waiting.start += count);
            }
            let was_in_member = self.members.is_in_member();
            if let Some(count) = self.members.step(out)? {
                return Ok(count);
            }
            (self.waiting, self.has_overflowed) = (0..0, false);
            self.is_judging = !was_in_member && self.members.is_in_member();
        }
    }
}

/// A file that gives the same bytes each time, or fails. What is appended after its end has been met is left out.
pub(super) struct SameBytes<F> {
    file: F,
    /// The file's offset at which the archive starts. The other offsets count from there.
    start: u64,
    offset: u64,
    end: u64,
    /// The chunk that has `offset`, unless it is used up.
    chunk: Cursor<Vec<u8>>,
    /// A checksum of each chunk that has been read.
    sums: Vec<u32>,
}

impl<F: Read + Seek> SameBytes<F> {
    pub fn new(file: F, start: u64) -> Self {
        Self { file, start, offset: 0, end: u64::MAX, chunk: Cursor::default(), sums: Vec::new() }
    }

    fn load(&mut self) -> io::Result<()> {
        let (index, mut sum) = (self.offset / CHUNK, flate2::Crc::new());
        let (first, bytes) = (index * CHUNK, self.chunk.get_mut());
        bytes.clear();
        bytes.reserve(CHUNK as usize);
        self.file.seek(SeekFrom::Start(self.start + first))?;
        if (&mut self.file).take(CHUNK.min(self.end - first)).read_to_end(bytes)? < CHUNK as usize {
            self.end = first + bytes.len() as u64;
        }
        sum.update(bytes);
        match self.sums.get(index as usize) {
            Some(&first) if first != sum.sum() => return Err(io::Error::other("the file changed while it was read")),
            Some(_) => {}
            None => self.sums.push(sum.sum()),
        }
        self.chunk.set_position(self.offset - first);
        Ok(())
    }
}

impl<F: Read + Seek> Read for SameBytes<F> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.chunk.position() >= self.chunk.get_ref().len() as u64 && self.offset < self.end {
            self.load()?;
        }
        self.chunk.read(out).inspect(|&count| self.offset += count as u64)
    }
}

impl<F> Seek for SameBytes<F> {
    /// Goes back to an offset that has been read.
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let SeekFrom::Start(offset) = to else { return Err(ErrorKind::Unsupported.into()) };
        self.chunk.get_mut().clear();
        self.offset = offset;
        Ok(offset)
    }
}

/// Counts the lines of the latest member that a gate has passed on. The splitter of lines and the gate share it.
#[derive(Default)]
pub(crate) struct PassedLines {
    first_of_member: AtomicU64,
    count: AtomicU64,
}

impl PassedLines {
    /// Notes that the document on this line goes on.
    pub fn note(&self, line: u64) {
        self.count.fetch_add((line >= self.first_of_member.load(Relaxed)).into(), Relaxed);
    }

    /// Notes that a member starts on this line, which has no verdict yet.
    pub fn begin_member(&self, line: u64) {
        self.first_of_member.store(line, Relaxed);
        self.count.store(0, Relaxed);
    }

    pub fn count(&self) -> u64 {
        self.count.load(Relaxed)
    }
}
