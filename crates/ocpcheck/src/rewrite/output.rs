//! Where a producer's bytes go: to the caller's writer, and to a thread that validates them.

use super::splice::{Rereadable, Splice};
use crate::halt::{Halt, Result};
use crate::limits::KIB;
use crate::pipeline::Validator;
use crate::report::Report;
use crossbeam_channel::{Receiver, Sender, bounded};
use std::io::{self, Cursor, Read, Write};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

const CHUNK: usize = 128 * KIB;
const CHUNKS: usize = 8;

/// Which results are usable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keep {
    IfOk,
    Always,
}

pub(super) struct ResultWriter<'o> {
    validator: &'o Arc<Validator>,
    /// How many threads may work at a time, the producer's included.
    threads: usize,
    /// The caller's writer. It is `None` once the result is withheld.
    writer: Option<&'o mut dyn Write>,
    keep: Keep,
    chunk: Vec<u8>,
    /// The thread that validates. It starts with the first full chunk, since a shorter result is not worth a thread.
    checker: Option<Checker>,
    /// The report on a result that was [copied](Self::copy) or [refused](Self::refuse).
    verdict: Option<Report>,
}

struct Checker {
    filled: Sender<Vec<u8>>,
    spent: Receiver<Vec<u8>>,
    thread: JoinHandle<Report>,
}

/// The checker's end of the channels.
struct Chunks {
    filled: Receiver<Vec<u8>>,
    spent: Sender<Vec<u8>>,
    current: Option<Cursor<Vec<u8>>>,
}

impl Read for Chunks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if let Some(count @ 1..) = self.current.as_mut().map(|chunk| chunk.read(buffer)).transpose()? {
                return Ok(count);
            }
            drop(self.current.take().map(|chunk| self.spent.send(chunk.into_inner())));
            let Ok(chunk) = self.filled.recv() else { return Ok(0) };
            self.current = Some(Cursor::new(chunk));
        }
    }
}

impl Checker {
    fn start(validator: Arc<Validator>, threads: usize) -> io::Result<Self> {
        let ((filled, to_check), (to_fill, spent)) = (bounded(CHUNKS), bounded(CHUNKS));
        // With no chunk to spare, the producer waits while its only one is checked.
        let spare = if threads <= 1 { 0 } else { CHUNKS - 1 };
        (0..spare).for_each(|_| drop(to_fill.send(Vec::with_capacity(CHUNK))));
        let chunks = Chunks { filled: to_check, spent: to_fill, current: None };
        let thread = thread::Builder::new().name("ocpcheck checker".into()).spawn(move || validator.validate(chunks));
        let thread = thread.map_err(|error| io::Error::new(error.kind(), format!("cannot start a thread: {error}")))?;
        Ok(Self { filled, spent, thread })
    }

    /// Returns an empty chunk for a full one, unless the check has ended.
    fn exchange(&self, chunk: Vec<u8>) -> Option<Vec<u8>> {
        self.filled.send(chunk).ok()?;
        let mut chunk = self.spent.recv().ok()?;
        chunk.clear();
        Some(chunk)
    }

    fn join(self) -> thread::Result<Report> {
        drop(self.filled);
        self.thread.join()
    }
}

impl<'o> ResultWriter<'o> {
    pub fn new(validator: &'o Arc<Validator>, threads: usize, writer: &'o mut dyn Write, keep: Keep) -> Self {
        Self { validator, threads, writer: Some(writer), keep, chunk: Vec::new(), checker: None, verdict: None }
    }

    /// Fails with [`Halt::Abandoned`] once more bytes are of no use. The producer must then return that.
    #[inline]
    pub fn write(&mut self, mut bytes: &[u8]) -> Result<()> {
        while let Some((fitting, rest @ [_, ..])) = bytes.split_at_checked(CHUNK - self.chunk.len()) {
            self.chunk.extend_from_slice(fitting);
            self.hand_over()?;
            bytes = rest;
        }
        self.chunk.extend_from_slice(bytes);
        Ok(())
    }

    /// Whether this is the latest byte that was written.
    pub fn ends_with(&self, byte: u8) -> bool {
        self.chunk.last() == Some(&byte)
    }

    /// Takes a splice of a `text` as the whole result, in place of any [`write`](Self::write). That needs no thread for
    /// a producer, so the check gets them all.
    pub fn copy(&mut self, splice: &Splice, text: &dyn Rereadable) -> Result<()> {
        let mut options = self.validator.options().clone();
        options.threads = self.threads;
        let (validator, writer) = (Validator::new(options), self.writer.as_mut().expect("nothing has been withheld"));
        self.verdict =
            Some(splice.lend_input(text, &validator, Some(writer), |validator, input| validator.check(input, None))?);
        Ok(())
    }

    /// Gives up the result. The bytes are only validated from here on, so that the report says why.
    pub fn withhold(&mut self) {
        self.writer = None;
    }

    pub fn is_withheld(&self) -> bool {
        self.writer.is_none()
    }

    /// Gives up the result, since the input cannot be rewritten, as the `report` says. The producer must return the halt.
    pub fn refuse(&mut self, report: Report) -> Box<Halt> {
        (self.writer, self.verdict) = (None, Some(report));
        Halt::Abandoned.into()
    }

    /// Writes the chunk, which is full, and has it checked.
    fn hand_over(&mut self) -> Result<()> {
        if let Some(writer) = &mut self.writer {
            writer.write_all(&self.chunk).map_err(Halt::Write)?;
        }
        let checker = match &mut self.checker {
            Some(checker) => checker,
            none => none.insert(Checker::start(self.validator.clone(), self.threads).map_err(Halt::Write)?),
        };
        match checker.exchange(std::mem::take(&mut self.chunk)) {
            Some(next) => self.chunk = next,
            None if self.keep == Keep::Always => {}
            None => return Err(Halt::Abandoned.into()),
        }
        Ok(())
    }

    /// Writes what is left, and waits for the verdict. The error is the writer's.
    pub fn finish(mut self) -> io::Result<Report> {
        if let Some(writer) = &mut self.writer {
            writer.write_all(&self.chunk)?;
            writer.flush()?;
        }
        if let Some(verdict) = self.verdict.take() {
            return Ok(verdict);
        }
        let Some(checker) = self.checker.take() else { return Ok(self.validator.validate(&self.chunk[..])) };
        drop(checker.filled.send(std::mem::take(&mut self.chunk)));
        Ok(checker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    }
}

impl Drop for ResultWriter<'_> {
    /// The checker's memory is free by the time that the rewrite returns.
    fn drop(&mut self) {
        drop(self.checker.take().map(Checker::join));
    }
}
