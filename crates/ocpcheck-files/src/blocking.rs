//! Reads and writes standard streams whose parent process has made them non-blocking.

use std::io::{self, Read, Write};
#[cfg(unix)]
use std::os::fd::AsFd as Stream;
#[cfg(windows)]
use std::os::windows::io::AsHandle as Stream;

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
