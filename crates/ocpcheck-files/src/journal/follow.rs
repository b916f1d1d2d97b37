//! Waits at the end of a file that is still being written.

use crate::content::Archive;
use crate::identity::FileId;
use crate::input::Source;
use crate::{Input, Kind};
use ocpcheck::{Cancel, Next, Reached};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// Polling works on network file systems too, and at this pace takes next to no CPU.
const POLL: Duration = Duration::from_millis(100);
/// A journal whose run has ended is complete once it has not grown for this long.
const QUIET: Duration = Duration::from_secs(1);
/// So many of the last bytes are remembered, to notice a file that is truncated and refilled between two looks.
const TAIL: u64 = 512;

pub(crate) struct Follower {
    file: File,
    state: State,
}

struct State {
    path: Arc<Path>,
    id: FileId,
    /// A handle with an offset of its own.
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
    /// Anything but an uncompressed regular file is unchecked, as is a file that shrinks or is replaced.
    pub fn followed(mut self, interrupt: Arc<AtomicBool>) -> Self {
        self.interrupt = Some(interrupt);
        self
    }
}

impl Follower {
    pub fn open(input: Input, interrupt: Arc<AtomicBool>, cancel: Cancel) -> io::Result<Self> {
        let quiet = match input.kind() {
            Kind::Lines => return Err(io::Error::other("JSON Lines cannot be followed, only a journal or a document")),
            Kind::Journal => QUIET,
            Kind::Document => Duration::ZERO,
        };
        match input.source {
            Source::File { size: Some(_), .. } => {}
            Source::Unreadable(error) => return Err(io::Error::other(error)),
            _ => return Err(io::Error::other("only a regular file can be followed")),
        }
        let (path, file) = (input.path.clone(), File::open(&input.path)?);
        let (id, probe) = (FileId::of(&path, &file.metadata()?), File::open(&path)?);
        let (grown, tail) = (Instant::now(), Vec::new());
        let state = State { path, id, probe, quiet, interrupt, cancel, length: 0, grown, tail, is_interrupted: false };
        Ok(Self { file, state })
    }

    /// The file, and the way to wait for it.
    pub fn split(&mut self) -> (&File, impl FnMut(Reached) -> io::Result<Next>) {
        (&self.file, |reached| self.state.wait(reached))
    }
}

impl State {
    fn wait(&mut self, reached: Reached) -> io::Result<Next> {
        loop {
            // The check notices for itself that it has been cancelled.
            if self.is_interrupted || self.cancel.is_cancelled() {
                return Ok(Next::Interrupt);
            }
            self.is_interrupted = self.interrupt.load(Relaxed);
            if self.has_grown()? {
                return Ok(Next::ReadTo(self.length));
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
        if FileId::at(&self.path) != Some(self.id) {
            return Err(io::Error::other("the file was removed or replaced while it was followed"));
        }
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
        let (start, mut bytes) = (end.saturating_sub(TAIL), Vec::with_capacity(TAIL as usize));
        self.probe.seek(SeekFrom::Start(start))?;
        (&self.probe).take(end - start).read_to_end(&mut bytes).map(|_| bytes)
    }
}
