//! Reads a file that is still being written. The caller does the waiting, and says when the file has ended.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

/// How far the check of a followed file has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Reached {
    /// Every byte before this offset in the file has been read.
    pub offset: u64,
    /// A document's root has closed; or a journal's latest `run` has `ended_at`, and its last byte is a line feed.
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

/// What a check and the reader of its followed file tell each other.
#[derive(Default)]
pub(crate) struct Following {
    pub(super) is_finished: Cell<bool>,
    pub(super) is_interrupted: Cell<bool>,
}

pub(super) struct Growth<'g, 'w> {
    file: &'g File,
    wait: Wait<'w>,
    following: &'g Following,
    /// The bytes that are known to be in the file, and have not been read.
    unread: Option<std::ops::Range<u64>>,
}

impl<'g, 'w> Growth<'g, 'w> {
    pub fn new(file: &'g File, wait: Wait<'w>, following: &'g Following) -> Self {
        Self { file, wait, following, unread: None }
    }
}

/// The error for bytes that were in a file, and no longer are.
pub(super) fn shrunk() -> io::Error {
    io::Error::other("the file has shrunk while it was checked")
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
                    return Ok(0);
                }
            }
        }
        // On Windows, reading an earlier range moves the file's offset.
        self.file.seek(SeekFrom::Start(unread.start))?;
        let count = self.file.take(unread.end - unread.start).read(buffer)?;
        unread.start += count as u64;
        if count == 0 { Err(shrunk()) } else { Ok(count) }
    }
}
