use super::Failing;
use std::io::{self, Read};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

const BUFFER: usize = 128 << 10;
const BUFFERS_AHEAD: usize = 4;

/// Reads on a thread of its own, so that decompression overlaps validation.
///
/// Nobody waits for that thread: it may be stuck on a pipe that stays open.
pub struct Pump {
    /// An empty buffer is the end. The thread's going away without one is an error.
    filled: Receiver<io::Result<Vec<u8>>>,
    current: io::Cursor<Vec<u8>>,
    /// What every further read gives.
    last: Option<Box<dyn Read>>,
}

impl Pump {
    pub fn start(reader: impl Read + Send + 'static) -> Self {
        let (sender, filled) = sync_channel(BUFFERS_AHEAD);
        let started =
            std::thread::Builder::new().name("ocpcheck decompressor".into()).spawn(move || pump(reader, &sender));
        Self { filled, current: io::Cursor::default(), last: started.err().map(|error| Box::new(Failing(error)) as _) }
    }
}

fn pump(mut reader: impl Read, sender: &SyncSender<io::Result<Vec<u8>>>) {
    let mut buffer = vec![0; BUFFER];
    loop {
        let read = match reader.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            read => read.map(|count| buffer[..count].to_vec()),
        };
        let is_last = !read.as_ref().is_ok_and(|bytes| !bytes.is_empty());
        if sender.send(read).is_err() || is_last {
            return;
        }
    }
}

impl Read for Pump {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.last.is_none() && self.current.position() == self.current.get_ref().len() as u64 {
            match self.filled.recv().unwrap_or_else(|_| Err(io::Error::other("the decompressor stopped"))) {
                Ok(bytes) if bytes.is_empty() => self.last = Some(Box::new(io::empty())),
                Ok(bytes) => self.current = io::Cursor::new(bytes),
                Err(error) => self.last = Some(Box::new(Failing(error))),
            }
        }
        match &mut self.last {
            Some(last) => last.read(buffer),
            None => self.current.read(buffer),
        }
    }
}
