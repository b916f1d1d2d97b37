//! Where a document's bytes come from: a stream, or something of which any thread can read any range.

use crate::halt::{Gap, Halt, Result};
use crate::json::Position;
use crate::limits::MIB;
use crate::machine::file::FileExt;
use crate::options::Options;
use crate::spill::{WaitingBytes, read_in_pieces};
use crate::stage::Stage;
use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

/// The offset of a file is brought up to date after this many bytes.
const PROGRESS: u64 = 4 * MIB as u64;
/// A backlog is copied to a new file once at least this many of its bytes, and half of them, are of no more use.
const STALE: u64 = 64 * MIB as u64;

/// Bytes of which any thread can read any range.
#[derive(Clone, Copy)]
pub(crate) enum Ranges<'r> {
    /// A regular file, from the offset at which the document starts.
    File { file: &'r File, start: u64 },
    /// Reads some bytes at an offset, as a file does.
    Gathered(&'r (dyn Fn(&mut [u8], u64) -> io::Result<usize> + Sync)),
}

impl<'r> Ranges<'r> {
    /// A regular file from its current offset. It is `None` for a pipe or a device.
    pub fn of_file(mut file: &'r File) -> Option<Self> {
        file.metadata().ok().filter(|metadata| metadata.is_file())?;
        Some(Self::File { start: file.stream_position().ok()?, file })
    }

    fn read_at(self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        match self {
            Self::File { file, start } => file.read_at(buffer, start + offset),
            Self::Gathered(read_at) => read_at(buffer, offset),
        }
    }

    /// Reads until the buffer is full. Whatever stops it earlier, the caller's thread will meet too.
    pub fn fill(self, buffer: &mut [u8], offset: u64) -> usize {
        let mut filled = 0;
        while filled < buffer.len()
            && let Ok(count @ 1..) = Stage::Reading.run(|| self.read_at(&mut buffer[filled..], offset + filled as u64))
        {
            filled += count;
        }
        filled
    }
}

/// What a check and the reader of its followed file tell each other.
#[derive(Default)]
pub(crate) struct Following {
    /// Whether the document seems finished, so that the input may end.
    pub is_finished: Cell<bool>,
    /// Whether the input was ended while the document could still grow.
    pub is_interrupted: Cell<bool>,
}

enum Supply<'r> {
    Stream(&'r mut dyn Read),
    Ranges(Ranges<'r>),
}

/// Bytes of a stream that have left memory, and may have to be read again. That they could not be kept matters only then.
struct Backlog {
    bytes: WaitingBytes,
    /// The offsets at which the bytes start and end.
    start: u64,
    end: u64,
}

impl Backlog {
    fn new(start: u64, options: &Options) -> Box<Self> {
        Box::new(Self { bytes: options.waiting_bytes("the input", ""), start, end: start })
    }

    /// Adds those of the `bytes` at `offset` that it does not have yet.
    fn add(&mut self, offset: u64, bytes: &[u8]) {
        let new = bytes.get((self.end - offset) as usize..).unwrap_or_default();
        self.end += new.len() as u64;
        self.bytes.keep(new);
    }

    fn read_at(&mut self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.bytes.take_failure().and_then(|()| self.bytes.read_at(offset - self.start, out))
    }
}

pub(crate) struct Input<'r> {
    supply: Supply<'r>,
    /// Whether a read may have to wait for a producer.
    pub may_wait: bool,
    /// Set if the input is a file that is still being written.
    pub following: Option<&'r Following>,
    /// `returned[at..]` was read from a stream and put back, and comes before the rest of it.
    returned: Vec<u8>,
    at: usize,
    backlog: Option<Box<Backlog>>,
    /// The offset of the next byte to take from the backlog or the supply.
    offset: u64,
    has_ended: bool,
    /// Why a read failed. That looks like the end of the input, so that an earlier syntax error is still found first.
    error: Option<io::Error>,
}

impl<'r> Input<'r> {
    pub fn stream(reader: &'r mut dyn Read) -> Self {
        Self::new(Supply::Stream(reader))
    }

    /// Bytes that are all in memory.
    pub fn at_hand(bytes: &'r mut &[u8]) -> Self {
        Self { may_wait: false, ..Self::stream(bytes) }
    }

    pub fn followed(growth: &'r mut dyn Read, following: &'r Following) -> Self {
        Self { following: Some(following), ..Self::stream(growth) }
    }

    /// A regular file from its current offset. It is `None` for a pipe or a device.
    pub fn file(file: &'r File) -> Option<Self> {
        Ranges::of_file(file).map(Self::of_ranges)
    }

    pub fn of_ranges(ranges: Ranges<'r>) -> Self {
        Self::new(Supply::Ranges(ranges))
    }

    fn new(supply: Supply<'r>) -> Self {
        let (following, returned, backlog, error) = Default::default();
        let may_wait = matches!(supply, Supply::Stream(_));
        Self { supply, may_wait, following, returned, at: 0, backlog, offset: 0, has_ended: false, error }
    }

    pub(crate) fn ranges(&self) -> Option<Ranges<'r>> {
        if let Supply::Ranges(ranges) = self.supply { Some(ranges) } else { None }
    }

    pub(crate) fn error(&self) -> Option<&io::Error> {
        self.error.as_ref()
    }

    pub(crate) fn bytes_read(&self) -> u64 {
        self.offset
    }

    /// How many bytes of a stream can be read without waiting.
    pub(super) fn returned(&self) -> usize {
        self.returned.len() - self.at
    }

    /// Reads once into a buffer that is not empty. Returns 0 at the end of the input.
    pub(crate) fn read(&mut self, buffer: &mut [u8]) -> usize {
        let count = self.returned().min(buffer.len());
        if count > 0 {
            buffer[..count].copy_from_slice(&self.returned[self.at..][..count]);
            self.at += count;
            return count;
        }
        while !self.has_ended {
            let read = Stage::Reading.run(|| match &mut self.supply {
                Supply::Stream(reader) => reader.read(buffer),
                Supply::Ranges(ranges) => ranges.read_at(buffer, self.offset),
            });
            match read {
                Ok(0) => self.has_ended = true,
                Ok(count) => {
                    self.advance_to(self.offset + count as u64);
                    return count;
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => (self.has_ended, self.error) = (true, Some(error)),
            }
        }
        0
    }

    /// Like [`read`](Self::read), for an input that may have [gone back](Self::go_to).
    pub(super) fn read_on(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let is_due = self.returned() == 0;
        let Some(backlog) = self.backlog.as_mut().filter(|backlog| is_due && self.offset < backlog.end) else {
            return Ok(self.read(buffer));
        };
        let count = (backlog.end - self.offset).min(buffer.len() as u64) as usize;
        backlog.read_at(self.offset, &mut buffer[..count])?;
        self.offset += count as u64;
        Ok(count)
    }

    /// Whether the input has stopped at a [`Gap`].
    pub(super) fn is_at_gap(&self) -> bool {
        self.error.as_ref().and_then(Gap::of).is_some()
    }

    /// Goes on after the gap at which the bytes have ended, if they have at one, and returns its error.
    pub(crate) fn pass_gap(&mut self) -> Option<io::Error> {
        self.error.take_if(|error| Gap::of(error).is_some()).inspect(|_| self.has_ended = false)
    }

    /// Keeps the `bytes` at `offset` of a stream, after those that were kept before. None before `needed` is of use.
    pub(super) fn keep(&mut self, offset: u64, bytes: &[u8], needed: u64, options: &Options) -> Result<()> {
        if let Supply::Ranges(_) = self.supply {
            return Ok(());
        }
        self.release(needed);
        let backlog = self.backlog.get_or_insert_with(|| Backlog::new(offset, options));
        let stale = needed.saturating_sub(backlog.start);
        if stale > STALE.max(backlog.bytes.len() / 2) && backlog.bytes.check().is_ok() {
            let mut fresh = Backlog::new(needed, options);
            let add = |piece: &[u8]| {
                fresh.add(fresh.end, piece);
                Ok(())
            };
            read_in_pieces(needed..backlog.end, |at, out| backlog.read_at(at, out), add)?;
            *backlog = fresh;
        }
        backlog.add(offset, bytes);
        Ok(())
    }

    /// Frees the backlog if it has no byte from the offset `needed` on, and none that is yet to be read.
    #[inline]
    pub(super) fn release(&mut self, needed: u64) {
        let next = self.offset - self.returned() as u64;
        self.backlog.take_if(|backlog| backlog.end <= needed.min(next));
    }

    /// Goes on at an `offset` that has been read before. Of a stream, all that was read from there on must have been
    /// [kept](Self::keep).
    pub(super) fn go_to(&mut self, offset: u64) -> Result<()> {
        let returned = (self.offset - self.returned() as u64, std::mem::take(&mut self.returned));
        match &mut self.backlog {
            Some(backlog) => {
                backlog.add(returned.0, &returned.1[std::mem::take(&mut self.at)..]);
                backlog.bytes.take_failure()?;
            }
            None => (self.has_ended, self.error) = (false, None),
        }
        self.offset = offset;
        Ok(())
    }

    /// Fills `out` with bytes that have been read before, and [kept](Self::keep).
    pub(super) fn read_again(&mut self, offset: u64, out: &mut [u8]) -> Result<()> {
        match (&mut self.backlog, &self.supply) {
            (Some(backlog), _) => backlog.read_at(offset, out),
            (None, Supply::Ranges(ranges)) if ranges.fill(out, offset) == out.len() => Ok(()),
            _ => Err(Halt::Read { position: Position { offset, ..Position::START }, error: shrunk() }.into()),
        }
    }

    /// Undoes the reading of the latest bytes.
    pub(super) fn put_back(&mut self, bytes: &[u8]) {
        if let Supply::Ranges(_) = self.supply {
            self.offset -= bytes.len() as u64;
            self.has_ended = self.error.is_some() && bytes.is_empty();
            self.error.take_if(|_| !self.has_ended);
        } else if let Some(start) = self.at.checked_sub(bytes.len()) {
            self.returned[start..self.at].copy_from_slice(bytes);
            self.at = start;
        } else {
            self.returned.splice(..self.at, bytes.iter().copied());
            self.at = 0;
        }
    }

    /// In a file, goes on at `offset`, up to which workers have read it.
    pub(crate) fn advance_to(&mut self, offset: u64) {
        let has_progressed = self.offset / PROGRESS != offset / PROGRESS;
        self.offset = offset;
        if has_progressed {
            self.show_progress();
        }
    }

    /// Sets a file's own offset to that of the check. No read depends on it.
    pub(crate) fn show_progress(&self) {
        if let Supply::Ranges(Ranges::File { mut file, start }) = self.supply {
            drop(file.seek(SeekFrom::Start(start + self.offset)));
        }
    }
}

/// The error for bytes that were in a file, and no longer are.
pub(crate) fn shrunk() -> io::Error {
    io::Error::other("the file has shrunk while it was checked")
}
