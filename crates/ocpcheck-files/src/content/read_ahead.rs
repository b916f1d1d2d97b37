//! Lets decompression, or the reading of a pipe, run beside the check.

use super::{Failing, MemberOrigin};
use crossbeam_channel::{Receiver, Sender, bounded};
use ocpcheck::Gap;
use std::io::{self, Read};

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
    /// What every further read gives, once the input has ended or failed.
    last: Option<Box<dyn Read + Send>>,
}

#[derive(Default)]
struct FilledBuffer {
    buffer: Vec<u8>,
    unread: std::ops::Range<usize>,
    /// The origin of the last byte.
    origin: MemberOrigin,
    /// The end of the input or the error that follows the bytes, if either does.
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
        Self {
            filled,
            spent,
            current: FilledBuffer::default(),
            last: started.err().map(|error| Box::new(Failing(error)) as _),
        }
    }

    pub fn is_ready(&self) -> bool {
        self.last.is_some() || !self.current.unread.is_empty() || self.current.then.is_some() || !self.filled.is_empty()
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
        while self.last.is_none() && self.current.unread.is_empty() {
            match self.current.then.take() {
                Some(Ok(())) => self.last = Some(Box::new(io::empty())),
                Some(Err(error)) if is_passing(&error) => return Err(error),
                Some(Err(error)) => self.last = Some(Box::new(Failing(error))),
                None => {
                    drop(self.spent.send(std::mem::take(&mut self.current.buffer)));
                    match self.filled.recv() {
                        Ok(piece) => self.current = piece,
                        Err(_) => self.current.then = Some(Err(io::Error::other("the reading thread stopped"))),
                    }
                }
            }
        }
        if let Some(last) = &mut self.last {
            return last.read(buffer);
        }
        let count = (&self.current.buffer[self.current.unread.clone()]).read(buffer)?;
        self.current.unread.start += count;
        Ok(count)
    }
}
