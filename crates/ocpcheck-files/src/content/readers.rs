//! The readers that wrap an input: to wait for it, to count its bytes, or to read it on another thread.

use super::MemberOrigin;
use crossbeam_channel::{Receiver, Sender, bounded};
use ocpcheck::Gap;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
#[cfg(unix)]
use std::os::fd::AsFd as Stream;
#[cfg(windows)]
use std::os::windows::io::AsHandle as Stream;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Up to `length` of a reader's next bytes.
pub fn head_of(reader: impl Read, length: usize) -> io::Result<Vec<u8>> {
    let mut head = Vec::with_capacity(length);
    reader.take(length as u64).read_to_end(&mut head).map(|_| head)
}

/// A reader that only fails, so that the failure gets a report like any other.
pub(crate) struct Failing(pub io::Error);

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(copy_of(&self.0))
    }
}

fn copy_of(error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), error.to_string())
}

/// Waits for a stream that the parent process left non-blocking, where a read or a write would otherwise fail.
///
/// It does not clear the stream's flag, because the parent shares that flag.
#[derive(Debug)]
pub struct Blocking<T>(pub T);

impl<T: Stream> Blocking<T> {
    #[cfg_attr(not(unix), allow(unused_variables, clippy::never_loop))]
    fn retry<V>(&mut self, to_write: bool, mut attempt: impl FnMut(&mut T) -> io::Result<V>) -> io::Result<V> {
        loop {
            match attempt(&mut self.0) {
                #[cfg(unix)]
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    use rustix::event::{PollFd, PollFlags, poll};
                    let event = if to_write { PollFlags::OUT } else { PollFlags::IN };
                    rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&self.0, event)], None))?;
                }
                other => return other,
            }
        }
    }
}

impl<T: Read + Stream> Read for Blocking<T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.retry(false, |stream| stream.read(buffer))
    }
}

impl<T: Write + Stream> Write for Blocking<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.retry(true, |stream| stream.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.retry(true, Write::flush)
    }
}

/// How far a run has come, for another thread to poll. Clones share one count.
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
    pub(super) fn follow(&self, file: &File) {
        let mut read = self.read();
        *read = BytesRead { counted: read.bytes(), file: file.try_clone().ok() };
    }
}

/// A reader that adds what it reads to the progress.
pub(super) struct Counted<R>(pub R, pub Progress);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| self.1.add(count as u64))
    }
}

const BUFFER: usize = 128 << 10;
const BUFFERS: usize = 4;

/// Reads on a thread of its own, so that decompression overlaps validation.
///
/// Nobody waits for that thread: it may be stuck on a pipe that stays open.
pub(super) struct ReadAhead {
    /// The pieces that the thread has read. The thread's going away before the last is an error.
    filled: Receiver<FilledBuffer>,
    spent: Sender<Vec<u8>>,
    current: FilledBuffer,
}

#[derive(Default)]
struct FilledBuffer {
    buffer: Vec<u8>,
    unread: std::ops::Range<usize>,
    /// The origin of the last byte.
    origin: MemberOrigin,
    /// The end of the input or the error that follows the bytes. Every further read gives it, unless it [`is_passing`].
    then: Option<io::Result<()>>,
}

impl ReadAhead {
    pub const MEMORY: u64 = (BUFFERS * BUFFER) as u64;

    /// Starts the thread. What a reader that `may_stall` gives is handed on at once. Any other fills whole buffers.
    pub fn start<R: Read + Send + 'static>(reader: R, origin: fn(&R) -> MemberOrigin, may_stall: bool) -> Self {
        let ((sender, filled), (spent, empty)) = (bounded(BUFFERS), bounded(BUFFERS));
        let thread = std::thread::Builder::new().name("ocpcheck reader".into());
        let started = thread.spawn(move || fill_buffers(reader, origin, may_stall, &empty, &sender));
        // The piece that is current at first brings the last buffer.
        (1..BUFFERS).for_each(|_| drop(spent.send(Vec::new())));
        Self { filled, spent, current: FilledBuffer { then: started.err().map(Err), ..FilledBuffer::default() } }
    }

    pub fn is_ready(&self) -> bool {
        !self.current.unread.is_empty() || self.current.then.is_some() || !self.filled.is_empty()
    }

    /// The origin of the latest byte that was read, or of one that comes after it and before any error.
    pub fn origin(&self) -> &MemberOrigin {
        &self.current.origin
    }
}

/// Whether reading goes on after this error.
fn is_passing(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::Interrupted || Gap::of(error).is_some()
}

fn fill_buffers<R: Read>(
    mut reader: R,
    origin: fn(&R) -> MemberOrigin,
    may_stall: bool,
    empty: &Receiver<Vec<u8>>,
    filled: &Sender<FilledBuffer>,
) {
    for mut buffer in empty {
        buffer.resize(BUFFER, 0);
        let (mut length, mut then) = (0, None);
        while then.is_none() && length < if may_stall { 1 } else { BUFFER } {
            match reader.read(&mut buffer[length..]) {
                Ok(count @ 1..) => length += count,
                other => then = Some(other.map(drop)),
            }
        }
        let is_last = then.as_ref().is_some_and(|then| !then.as_ref().is_err_and(is_passing));
        if filled.send(FilledBuffer { buffer, unread: 0..length, origin: origin(&reader), then }).is_err() || is_last {
            return;
        }
    }
}

impl Read for ReadAhead {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.unread.is_empty() {
            match &mut self.current.then {
                Some(Ok(())) => return Ok(0),
                Some(Err(error)) if !is_passing(error) => return Err(copy_of(error)),
                then @ Some(Err(_)) => then.take().unwrap_or(Ok(()))?,
                None => {
                    drop(self.spent.send(std::mem::take(&mut self.current.buffer)));
                    match self.filled.recv() {
                        Ok(piece) => self.current = piece,
                        Err(_) => self.current.then = Some(Err(io::Error::other("the reading thread stopped"))),
                    }
                }
            }
        }
        let count = (&self.current.buffer[self.current.unread.clone()]).read(buffer)?;
        self.current.unread.start += count;
        Ok(count)
    }
}
