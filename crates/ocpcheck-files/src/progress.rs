//! Counts the bytes that a run has read.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// How far a run has come, for another thread to poll. Clones share one read.
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<Mutex<BytesRead>>);

#[derive(Debug, Default)]
struct BytesRead {
    counted: u64,
    /// A handle that shares its offset with the regular file that is being read.
    file: Option<File>,
}

impl BytesRead {
    fn bytes(&self) -> u64 {
        self.counted + self.file.as_ref().and_then(|mut file| file.stream_position().ok()).unwrap_or(0)
    }
}

impl Progress {
    /// The bytes read from the inputs so far, before decompression.
    pub fn bytes(&self) -> u64 {
        self.read().bytes()
    }

    fn read(&self) -> MutexGuard<'_, BytesRead> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn add(&self, bytes: u64) {
        self.read().counted += bytes;
    }

    /// Counts by the file's offset, because the validator's threads read a regular file for themselves.
    pub(crate) fn follow(&self, file: &File) {
        let mut read = self.read();
        *read = BytesRead { counted: read.bytes(), file: file.try_clone().ok() };
    }
}

/// A reader that adds what it reads to the progress.
pub(crate) struct Counted<R>(pub R, pub Progress);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| self.1.add(count as u64))
    }
}
