//! Reads a file that is still being written. The caller does the waiting, and says when the file has ended.

use crate::halt::Cancel;
use crate::limits::BATCH;
use crate::reader::{Following, shrunk};
use sha2::{Digest, Sha256};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

/// How far the check of a followed file has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Reached {
    /// Every byte before this offset in the file has been read.
    pub offset: u64,
    /// Whether the bytes so far are a finished log, as they are when a document's root has closed.
    pub is_finished: bool,
}

/// How the check of a followed file goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Next {
    /// The file has grown to this length.
    ReadTo(u64),
    /// The file is complete, and gets the usual verdict.
    End,
    /// The file gets the verdict of [`Options::partial`](crate::Options::partial).
    Interrupt,
}

pub(crate) type Wait<'w> = &'w mut dyn FnMut(Reached) -> io::Result<Next>;

/// A followed file as a reader, which waits at the file's end.
pub(crate) struct Growth<'g, 'w> {
    file: &'g File,
    wait: Wait<'w>,
    following: &'g Following,
    /// The bytes that are known to be in the file, and have not been read.
    unread: Option<Range<u64>>,
    /// How many bytes have been read, and their digest.
    length: u64,
    digest: Sha256,
    /// Cuts short the second reading at the end.
    cancel: &'g Cancel,
}

impl<'g, 'w> Growth<'g, 'w> {
    pub fn new(file: &'g File, wait: Wait<'w>, following: &'g Following, cancel: &'g Cancel) -> Self {
        Self { file, wait, following, unread: None, length: 0, digest: Sha256::new(), cancel }
    }

    /// Fails unless the file still has the bytes that were read up to `end`. A producer may have gone back to patch
    /// them, and the verdict would then not be the file's.
    fn confirm(&mut self, end: u64) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(end - self.length))?;
        let (mut bytes, mut buffer, mut digest) = (self.file.take(self.length), vec![0; BATCH], Sha256::new());
        while let count @ 1.. = bytes.read(&mut buffer)? {
            // The check notices for itself that it has been cancelled.
            if self.cancel.is_cancelled() {
                return Ok(());
            }
            digest.update(&buffer[..count]);
        }
        if digest.finalize() == self.digest.clone().finalize() {
            Ok(())
        } else {
            Err(io::Error::other("the file was rewritten while it was followed"))
        }
    }
}

impl Read for Growth<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let unread = match &mut self.unread {
            Some(unread) => unread,
            None => self.unread.insert(self.file.stream_position().map(|start| start..start)?),
        };
        while unread.is_empty() {
            match (self.wait)(Reached { offset: unread.start, is_finished: self.following.is_finished.get() })? {
                Next::ReadTo(end) => unread.end = end,
                next => {
                    self.following.is_interrupted.set(next == Next::Interrupt);
                    let end = unread.start;
                    return self.confirm(end).map(|()| 0);
                }
            }
        }
        // On Windows, reading an earlier range moves the file's offset.
        self.file.seek(SeekFrom::Start(unread.start))?;
        let count = self.file.take(unread.end - unread.start).read(buffer)?;
        unread.start += count as u64;
        self.length += count as u64;
        self.digest.update(&buffer[..count]);
        if count == 0 { Err(shrunk()) } else { Ok(count) }
    }
}
