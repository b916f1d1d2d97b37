//! Reads a streamed line for a second time.
//!
//! Under `partial` a long line is checked before it is known whether a line break ends it. If one does, and the
//! document is cut off, then it will not grow, and its bytes are checked again as a finished line.

use crate::content::Failing;
use crate::input::{cannot_spill, temp_dir};
use crate::{Document, Start};
use ocpcheck::Options;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use tempfile::SpooledTempFile;

const IN_MEMORY: usize = 64 << 10;

pub(super) struct Replay<R> {
    reader: R,
    /// A copy of the line, unless it is in a file or will not be needed. An error matters only once it is needed.
    copy: Option<io::Result<SpooledTempFile>>,
    length: u64,
}

impl<R: Read> Replay<R> {
    pub fn new(reader: R, document: &Document, options: &Options) -> Self {
        let needs_copy = options.partial && !document.is_plain_file;
        Self {
            reader,
            copy: needs_copy.then(|| Ok(tempfile::spooled_tempfile_in(IN_MEMORY, temp_dir(options)))),
            length: 0,
        }
    }

    /// Ends the first reading, and keeps the means to read the same bytes again.
    pub fn finish(self) -> Replay<()> {
        Replay { reader: (), copy: self.copy, length: self.length }
    }
}

impl Replay<()> {
    pub fn open(self, document: &Document, start: Start, options: &Options) -> Box<dyn Read> {
        let reader: io::Result<Box<dyn Read>> = match self.copy {
            Some(copy) => (copy.and_then(|mut copy| copy.rewind().map(|()| Box::new(copy) as _)))
                .map_err(|error| cannot_spill("a long line", options, &error)),
            None => File::open(&document.path).and_then(|mut file| {
                file.seek(SeekFrom::Start(start.offset))?;
                Ok(Box::new(file.take(self.length)) as _)
            }),
        };
        reader.unwrap_or_else(|error| Box::new(Failing(io::Error::other(error))))
    }
}

impl<R: Read> Read for Replay<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.length += count as u64;
        if let Some(Ok(copy)) = &mut self.copy
            && let Err(error) = copy.write_all(&buffer[..count])
        {
            self.copy = Some(Err(error));
        }
        Ok(count)
    }
}
