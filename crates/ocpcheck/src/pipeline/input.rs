//! Where a document's bytes come from: a stream, or a regular file of which any thread can read any range.

use crate::halt::Gap;
use crate::limits::MIB;
use crate::machine::file::FileExt;
use crate::stage::Stage;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

/// The offset of a file is brought up to date after this many bytes.
const PROGRESS: u64 = 4 * MIB as u64;

/// A regular file, from the offset at which the document starts.
#[derive(Clone, Copy)]
pub(crate) struct Ranges<'r> {
    file: &'r File,
    start: u64,
}

impl Ranges<'_> {
    fn read_at(self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.file.read_at(buffer, self.start + offset)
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

enum Origin<'r> {
    Stream(&'r mut dyn Read),
    File(Ranges<'r>),
}

pub(crate) struct Input<'r> {
    origin: Origin<'r>,
    /// `returned[at..]` was read from a stream and put back, and comes before the rest of it.
    returned: Vec<u8>,
    at: usize,
    /// The offset of the next byte to take from the origin.
    offset: u64,
    has_ended: bool,
    /// Why a read failed. That looks like the end of the input, so that an earlier syntax error is still found first.
    error: Option<io::Error>,
}

impl<'r> Input<'r> {
    pub fn stream(reader: &'r mut dyn Read) -> Self {
        Self::new(Origin::Stream(reader))
    }

    /// A regular file from its current offset. It is `None` for a pipe or a device.
    pub fn file(mut file: &'r File) -> Option<Self> {
        file.metadata().ok().filter(|metadata| metadata.is_file())?;
        Some(Self::new(Origin::File(Ranges { start: file.stream_position().ok()?, file })))
    }

    fn new(origin: Origin<'r>) -> Self {
        Self { origin, returned: Vec::new(), at: 0, offset: 0, has_ended: false, error: None }
    }

    pub(crate) fn ranges(&self) -> Option<Ranges<'r>> {
        if let Origin::File(ranges) = self.origin { Some(ranges) } else { None }
    }

    pub(crate) fn error(&self) -> Option<&io::Error> {
        self.error.as_ref()
    }

    /// Goes on after the gap at which the bytes have ended, if they have at one, and returns its error.
    pub(crate) fn pass_gap(&mut self) -> Option<io::Error> {
        self.error.take_if(|error| Gap::of(error).is_some()).inspect(|_| self.has_ended = false)
    }

    pub(super) fn bytes_read(&self) -> u64 {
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
            let read = Stage::Reading.run(|| match &mut self.origin {
                Origin::Stream(reader) => reader.read(buffer),
                Origin::File(ranges) => ranges.read_at(buffer, self.offset),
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

    /// Undoes the reading of the latest bytes.
    pub(super) fn put_back(&mut self, bytes: &[u8]) {
        if let Origin::File(_) = self.origin {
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
        if let Origin::File(Ranges { mut file, start }) = self.origin {
            drop(file.seek(SeekFrom::Start(start + self.offset)));
        }
    }
}
