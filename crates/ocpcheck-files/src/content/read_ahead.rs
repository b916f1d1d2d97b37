use super::Failing;
use crossbeam_channel::{Receiver, Sender, bounded};
use std::io::{self, Read};

const BUFFER: usize = 128 << 10;
const BUFFERS: usize = 4;

/// Reads on a thread of its own, so that decompression overlaps validation.
///
/// Nobody waits for that thread: it may be stuck on a pipe that stays open.
pub(super) struct ReadAhead {
    /// The pieces that the thread has read. An empty one is the end. The thread's going away without one is an error.
    filled: Receiver<io::Result<Piece>>,
    spent: Sender<Vec<u8>>,
    current: Piece,
    /// What every further read gives, once the input has ended or failed.
    last: Option<Box<dyn Read + Send>>,
}

#[derive(Default)]
struct Piece {
    buffer: Vec<u8>,
    unread: std::ops::Range<usize>,
}

impl ReadAhead {
    pub const MEMORY: u64 = (BUFFERS * BUFFER) as u64;

    /// Starts the thread. What a reader that `may_stall` gives is handed on at once. Any other fills whole buffers.
    pub fn start(reader: impl Read + Send + 'static, may_stall: bool) -> Self {
        let ((sender, filled), (spent, empty)) = (bounded(BUFFERS + 1), bounded(BUFFERS));
        let thread = std::thread::Builder::new().name("ocpcheck reader".into());
        let started = thread.spawn(move || fill_buffers(reader, may_stall, &empty, &sender));
        // The piece that is current at first brings the last buffer.
        (1..BUFFERS).for_each(|_| drop(spent.send(Vec::new())));
        Self {
            filled,
            spent,
            current: Piece::default(),
            last: started.err().map(|error| Box::new(Failing(error)) as _),
        }
    }

    pub fn is_ready(&self) -> bool {
        self.last.is_some() || !self.current.unread.is_empty() || !self.filled.is_empty()
    }
}

fn fill_buffers(mut reader: impl Read, may_stall: bool, empty: &Receiver<Vec<u8>>, filled: &Sender<io::Result<Piece>>) {
    for mut buffer in empty {
        buffer.resize(BUFFER, 0);
        let (mut length, mut end) = (0, None);
        while end.is_none() && length < if may_stall { 1 } else { BUFFER } {
            match reader.read(&mut buffer[length..]) {
                Ok(0) => end = Some(Ok(Piece::default())),
                Ok(count) => length += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => end = Some(Err(error)),
            }
        }
        let (is_last, piece) = (end.is_some(), (length > 0).then_some(Ok(Piece { buffer, unread: 0..length })));
        if piece.into_iter().chain(end).any(|piece| filled.send(piece).is_err()) || is_last {
            return;
        }
    }
}

impl Read for ReadAhead {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.last.is_none() && self.current.unread.is_empty() {
            drop(self.spent.send(std::mem::take(&mut self.current.buffer)));
            match self.filled.recv().unwrap_or_else(|_| Err(io::Error::other("the reading thread stopped"))) {
                Ok(piece) if piece.unread.is_empty() => self.last = Some(Box::new(io::empty())),
                Ok(piece) => self.current = piece,
                Err(error) => self.last = Some(Box::new(Failing(error))),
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
