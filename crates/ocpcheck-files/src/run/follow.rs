//! Waits at the end of a file that is still being written.

use crate::content::{Archive, head_of};
use crate::input::{FileId, InputSource};
use crate::{Input, Kind};
use ocpcheck::{Cancel, Next, Reached};
use std::fs::File;
use std::io::{self, ErrorKind, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// Polling works on network file systems too, and at this pace takes next to no CPU.
const POLL: Duration = Duration::from_millis(100);
/// A journal whose run has ended is complete once it has not grown for this long.
const QUIET: Duration = Duration::from_secs(1);
/// A producer that starts together with the check has this long to make its file.
const START_UP: Duration = Duration::from_secs(10);
/// So many of the last bytes are remembered, to notice a file that is truncated and refilled between two looks.
const TAIL: u64 = 512;

const NOT_REGULAR: &str = "only a regular file can be followed";

/// Watches a followed file for more bytes, and for its being rewritten or rotated.
pub(super) struct Follower {
    path: Arc<Path>,
    id: FileId,
    /// A second handle on the file. It shares the offset, which the check sets before each of its reads.
    probe: File,
    quiet: Duration,
    interrupt: Arc<AtomicBool>,
    cancel: Cancel,
    /// The length that was last announced, when that was, and the bytes before it.
    length: u64,
    grown: Instant,
    tail: Vec<u8>,
    /// All that was in the file at the interruption has been announced.
    is_interrupted: bool,
}

impl Input {
    /// Makes a check wait for more at the end of this journal or document, as `tail -f` does.
    ///
    /// The check ends when a document's root closes; or when a journal's latest `run` has `ended_at`, its last byte is a
    /// line feed, and nothing has come for a second. Setting `interrupt` ends it with the report of
    /// [`Options::partial`](ocpcheck::Options::partial) on all that has been written by then.
    ///
    /// A file that does not exist yet is awaited for ten seconds. Anything but an uncompressed regular file is
    /// unchecked, as is a file that shrinks, is rewritten, or is renamed, removed or replaced before it is finished.
    ///
    /// ```
    /// use ocpcheck::{Options, Status};
    /// use ocpcheck_files::{Input, Row, Run};
    /// use std::sync::{Arc, atomic::AtomicBool};
    ///
    /// let folder = tempfile::tempdir()?;
    /// let path = folder.path().join("run.ocp.journal");
    /// std::fs::write(&path, "{\"ocp\": \"0.3\"}\n{\"nodes\": [")?;
    /// // Another thread, or a signal handler, would set this later.
    /// let interrupt = Arc::new(AtomicBool::new(true));
    /// Run::new(Options::default()).check([Input::file(path).followed(interrupt)], &mut |row: &Row<'_>| {
    ///     assert_eq!(row.report.status(), Status::Partial);
    ///     std::io::Result::Ok(())
    /// })?;
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn followed(mut self, interrupt: Arc<AtomicBool>) -> Self {
        self.interrupt = Some(interrupt);
        self
    }
}

impl Follower {
    /// Opens the file that the check reads, and starts to watch it.
    pub fn open(input: Input, interrupt: Arc<AtomicBool>, cancel: Cancel) -> io::Result<(File, Self)> {
        let quiet = match input.kind() {
            Kind::Lines => return Err(io::Error::other("JSON Lines cannot be followed, only a journal or a document")),
            Kind::Journal => QUIET,
            Kind::Document => Duration::ZERO,
        };
        match input.source {
            InputSource::File { size: Some(_), .. } => {}
            InputSource::Unreadable(error) if error.kind() == ErrorKind::NotFound && input.has_path => {}
            InputSource::Unreadable(error) if input.has_path => return Err(io::Error::other(error)),
            _ => return Err(io::Error::other(NOT_REGULAR)),
        }
        let path = input.path;
        let file = open_once_made(&path, START_UP, || interrupt.load(Relaxed) || cancel.is_cancelled())?;
        let (id, probe) = (FileId::of(&path, &file.metadata()?), file.try_clone()?);
        let (grown, tail) = (Instant::now(), Vec::new());
        Ok((file, Self { path, id, probe, quiet, interrupt, cancel, length: 0, grown, tail, is_interrupted: false }))
    }

    /// Waits until the check, which has `reached` the file's end, has more to read or may end.
    pub fn wait(&mut self, reached: Reached) -> io::Result<Next> {
        loop {
            // The check notices for itself that it has been cancelled.
            if self.is_interrupted || self.cancel.is_cancelled() {
                return Ok(Next::Interrupt);
            }
            self.is_interrupted = self.interrupt.load(Relaxed);
            // The name is looked at first, so that all that was written before a rotation is read.
            let is_gone = FileId::at(&self.path) != Some(self.id);
            if self.has_grown()? {
                return Ok(Next::ReadTo(self.length));
            }
            if is_gone && !reached.is_finished {
                return Err(io::Error::other("the file was removed or replaced before it was finished"));
            }
            if reached.is_finished && !self.is_interrupted && self.grown.elapsed() >= self.quiet {
                return Ok(Next::End);
            }
            if !self.is_interrupted {
                std::thread::sleep(POLL);
            }
        }
    }

    fn has_grown(&mut self) -> io::Result<bool> {
        let length = self.probe.metadata()?.len();
        if length < self.length || self.bytes_before(self.length)? != self.tail {
            return Err(io::Error::other("the file was truncated or rewritten while it was followed"));
        }
        if length == self.length {
            return Ok(false);
        }
        let magic = Archive::MAGIC as u64;
        if self.length < magic && length >= magic && Archive::of(&self.bytes_before(magic)?).is_some() {
            return Err(io::Error::other("a compressed file cannot be followed"));
        }
        (self.length, self.grown, self.tail) = (length, Instant::now(), self.bytes_before(length)?);
        Ok(true)
    }

    fn bytes_before(&mut self, end: u64) -> io::Result<Vec<u8>> {
        let start = self.probe.seek(SeekFrom::Start(end.saturating_sub(TAIL)))?;
        head_of(&self.probe, (end - start) as usize)
    }
}

/// Opens a regular file. It waits with some `patience` for one that does not exist, unless the check `is_called_off`.
fn open_once_made(path: &Path, patience: Duration, is_called_off: impl Fn() -> bool) -> io::Result<File> {
    let start = Instant::now();
    loop {
        // Opening a named pipe would block.
        let is_regular = path.metadata().map(|metadata| metadata.is_file());
        match is_regular
            .and_then(|is_regular| if is_regular { File::open(path) } else { Err(io::Error::other(NOT_REGULAR)) })
        {
            Err(error) if error.kind() == ErrorKind::NotFound && start.elapsed() < patience && !is_called_off() => {
                std::thread::sleep(POLL);
            }
            opened => return opened,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_never_comes_is_given_up() {
        let (folder, looks) = (tempfile::tempdir().unwrap(), std::cell::Cell::new(0));
        let is_called_off = || {
            looks.set(looks.get() + 1);
            false
        };
        let error = open_once_made(&folder.path().join("never"), POLL, is_called_off).unwrap_err();
        assert!(error.kind() == ErrorKind::NotFound && looks.get() <= 1);
    }
}
