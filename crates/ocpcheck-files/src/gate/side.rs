//! One destination of a gate, with a buffer. Its errors say which destination it is.

use super::Writing;
use crate::Target;
use crate::rewrite::Destination;
use crate::rewrite::sink::{Outlet, Sink};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

const BUFFER: usize = 256 << 10;

pub(super) struct Side<'d> {
    /// `None` after a failure.
    sink: Option<Sink<'d>>,
    /// Unlike a `BufWriter`'s, these bytes are not written when the side is dropped after a failure.
    buffer: Vec<u8>,
    /// Whether anything has been written since the last flush.
    is_dirty: bool,
    name: String,
}

/// A side that has all its bytes, and lacks only its name.
pub(super) struct Finished<'d> {
    outlet: Outlet<'d>,
    name: String,
}

fn cannot_write(name: &str, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot write {name}: {error}"))
}

/// Whether a file ends within a line, as it does after a crash or a full disk.
fn is_torn(path: &Path) -> bool {
    let last_byte = || {
        let (mut file, mut byte) = (File::open(path)?, [0]);
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut byte).map(|()| byte)
    };
    path.is_file() && last_byte().is_ok_and(|byte| byte != *b"\n")
}

impl<'d> Side<'d> {
    /// `content` names a stream in errors.
    pub fn open(to: Destination<'d>, content: &str, writing: &Writing) -> io::Result<Self> {
        let (name, appended) = match to {
            Destination::File(path) => (path.display().to_string(), Some(path).filter(|_| writing.is_appending)),
            Destination::Stream(_) => (content.into(), None),
        };
        let open = if writing.is_appending { Target::appending } else { Target::atomic_within };
        let sink = Sink::open(to, |path| open(path, &writing.access)).map_err(|error| cannot_write(&name, error))?;
        let mut buffer = Vec::with_capacity(BUFFER);
        if !sink.is_compressed() && appended.is_some_and(is_torn) {
            // The line feed waits for the first document, which the torn line would otherwise swallow.
            buffer.push(b'\n');
        }
        Ok(Self { sink: Some(sink), buffer, is_dirty: false, name })
    }

    pub fn memory(&self) -> u64 {
        BUFFER as u64 + self.sink.as_ref().map_or(0, Sink::memory)
    }

    /// Whether others see the bytes as they are written, and not only once they are committed.
    pub fn is_live(&self) -> bool {
        self.sink.as_ref().is_some_and(|sink| !sink.is_staged())
    }

    /// Writes the buffer, and lets `then` do more. After an error the side takes nothing more.
    fn with_sink<T>(&mut self, then: impl FnOnce(Sink<'d>) -> io::Result<T>) -> io::Result<T> {
        let sink = self.sink.take().ok_or_else(|| io::Error::other("an earlier write failed"));
        let buffer = if self.is_dirty { &self.buffer[..] } else { &[] };
        let written = sink.and_then(|mut sink| sink.write_all(buffer).and_then(|()| then(sink)));
        self.buffer.clear();
        written.map_err(|error| cannot_write(&self.name, error))
    }

    pub fn finish(mut self) -> io::Result<Finished<'d>> {
        let outlet = self.with_sink(|sink| sink.finish()?.sync())?;
        Ok(Finished { outlet, name: self.name })
    }
}

impl Write for Side<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.is_dirty = true;
        if self.buffer.len() == BUFFER {
            self.sink = Some(self.with_sink(Ok)?);
        }
        let count = bytes.len().min(BUFFER - self.buffer.len());
        self.buffer.extend_from_slice(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.is_dirty {
            self.sink = Some(self.with_sink(Sink::write_out)?);
            self.is_dirty = false;
        }
        Ok(())
    }
}

impl Finished<'_> {
    pub fn commit(self) -> io::Result<()> {
        self.outlet.commit().map_err(|error| cannot_write(&self.name, error))
    }
}
