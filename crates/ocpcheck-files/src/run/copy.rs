//! Keeps the bytes of a streamed document, for a second check or for a gate.

use crate::input::{cannot_spill, temp_dir};
use ocpcheck::Options;
use std::io::{self, BufReader, Read, Seek, Write};
use std::path::PathBuf;
use tempfile::SpooledTempFile;

/// A copy stays in memory up to this size, and is read back in pieces of this size.
pub(super) const IN_MEMORY: usize = 128 << 10;

/// Bytes that start in memory and move to a temporary file. A failure to keep them matters only once they are needed.
pub(super) struct KeptBytes {
    recent: Vec<u8>,
    /// All bytes before the `recent` ones, if there are any.
    earlier: Option<io::Result<SpooledTempFile>>,
    folder: PathBuf,
}

impl KeptBytes {
    pub fn new(options: &Options) -> Self {
        Self { recent: Vec::new(), earlier: None, folder: temp_dir(options) }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        if self.recent.len() + bytes.len() <= IN_MEMORY {
            return self.recent.extend_from_slice(bytes);
        }
        let file = self.earlier.take().unwrap_or_else(|| Ok(tempfile::spooled_tempfile_in(IN_MEMORY, &self.folder)));
        let write = |mut file: SpooledTempFile| {
            file.write_all(&self.recent).and_then(|()| file.write_all(bytes)).map(|()| file)
        };
        self.earlier = Some(file.and_then(write));
        self.recent.clear();
    }

    pub fn clear(&mut self) {
        self.recent.clear();
        self.earlier = None;
    }

    /// All the bytes, if they are in memory.
    pub fn as_slice(&self) -> Option<&[u8]> {
        self.earlier.is_none().then_some(&self.recent)
    }

    /// Reads the bytes from their start. `what` names them in an error.
    pub fn read_back(self, what: &str, options: &Options) -> io::Result<BufReader<SpooledTempFile>> {
        let file = self.earlier.unwrap_or_else(|| Ok(tempfile::spooled_tempfile_in(IN_MEMORY, &self.folder)));
        let file = file.and_then(|mut file| file.write_all(&self.recent).and_then(|()| file.rewind()).map(|()| file));
        let file = file.map_err(|error| cannot_spill(what, options, &error))?;
        Ok(BufReader::with_capacity(IN_MEMORY, file))
    }
}

/// A reader that counts what it gives, and adds it to a copy if there is one.
pub(super) struct Tee<'c, R> {
    reader: R,
    copy: Option<&'c mut KeptBytes>,
    pub length: u64,
}

impl<'c, R: Read> Tee<'c, R> {
    pub fn new(reader: R, copy: Option<&'c mut KeptBytes>) -> Self {
        Self { reader, copy, length: 0 }
    }

    /// Reads what a check has left, so that the copy is whole.
    pub fn read_rest(mut self, options: &Options) -> io::Result<()> {
        let mut buffer = vec![0; IN_MEMORY];
        while !options.cancel.is_cancelled() {
            match self.read(&mut buffer) {
                Ok(0) => break,
                Err(error) if error.kind() != io::ErrorKind::Interrupted => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }
}

impl<R: Read> Read for Tee<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.length += count as u64;
        if let Some(copy) = &mut self.copy {
            copy.push(&buffer[..count]);
        }
        Ok(count)
    }
}
