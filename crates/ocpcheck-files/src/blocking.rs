use std::io::{self, Read, Write};

/// Waits for a stream that the parent process left non-blocking, where a read or a write would otherwise fail.
///
/// It does not clear the stream's flag, because the parent shares that flag.
#[derive(Debug)]
pub struct Blocking<T>(pub T);

#[cfg(unix)]
mod system {
    use rustix::event::{PollFd, PollFlags, poll};
    use std::io;
    pub use std::os::fd::AsFd as Stream;

    pub fn wait(stream: &impl Stream, to_write: bool) -> io::Result<()> {
        let event = if to_write { PollFlags::OUT } else { PollFlags::IN };
        rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(stream, event)], None))?;
        Ok(())
    }
}

#[cfg(windows)]
mod system {
    use std::io;
    pub use std::os::windows::io::AsHandle as Stream;

    pub fn wait(_: &impl Stream, _to_write: bool) -> io::Result<()> {
        Err(io::ErrorKind::WouldBlock.into())
    }
}

impl<T: system::Stream> Blocking<T> {
    fn retry<V>(&mut self, to_write: bool, mut attempt: impl FnMut(&mut T) -> io::Result<V>) -> io::Result<V> {
        loop {
            match attempt(&mut self.0) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => system::wait(&self.0, to_write)?,
                other => return other,
            }
        }
    }
}

impl<T: Read + system::Stream> Read for Blocking<T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.retry(false, |stream| stream.read(buffer))
    }
}

impl<T: Write + system::Stream> Write for Blocking<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.retry(true, |stream| stream.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.retry(true, Write::flush)
    }
}
