//! Work on a thread of its own, which Python polls.

use crate::requests::{Delivery, Question};
use crossbeam_channel::{Receiver, Sender, bounded, never, select};
use ocpcheck::Cancel;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;
use std::io::{self, BufWriter, Cursor, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::Duration;

/// How many events may wait for Python.
const WAITING: usize = 64;
/// Python handles signals between two polls.
const POLL: Duration = Duration::from_millis(50);
/// How long a cancelled job gets to remove its temporary files. One that is stuck in a read is left behind.
const WIND_UP: Duration = Duration::from_millis(500);
/// The stack that Rust gives a thread, which the libraries count on.
const STACK: usize = 2 << 20;
const SMALLEST_READ: usize = 64 << 10;
const LARGEST_READ: usize = 1 << 20;
/// How many written bytes Python gets at a time.
const PIECE: usize = 32 << 10;

#[derive(IntoPyObject)]
pub enum Event {
    /// A row as JSON text.
    Row(String),
    /// A task, an outcome, or a piece of a document that is written.
    Packed(Vec<u8>),
    /// How many documents have passed and failed, after the last row.
    Counts((u64, u64)),
    Delivery(Delivery),
    Read(Request),
    Question(Question),
    Release(Release),
    Notice(Notice),
}

enum Message {
    Event(Event),
    End(PyResult<()>),
}

/// Asks for the next bytes of a stream.
#[pyclass(frozen, module = "ocpcheck._native")]
pub struct Request {
    #[pyo3(get)]
    stream: u64,
    /// `None` for the caller's file object.
    #[pyo3(get)]
    url: Option<String>,
    #[pyo3(get)]
    size: usize,
    reply: Sender<io::Result<Vec<u8>>>,
}

#[pymethods]
impl Request {
    /// No bytes are the end.
    fn give(&self, bytes: &Bound<'_, PyBytes>) {
        drop(self.reply.try_send(Ok(bytes.as_bytes().to_vec())));
    }

    /// The error is of a kind that leaves the document unchecked, and is never taken for a cut.
    fn fail(&self, cause: String) {
        drop(self.reply.try_send(Err(io::Error::other(cause))));
    }
}

/// Says that a stream will not be read any more.
#[pyclass(frozen, get_all, module = "ocpcheck._native")]
pub struct Release {
    stream: u64,
}

/// What the command would say on standard error.
#[pyclass(frozen, get_all, module = "ocpcheck._native")]
pub struct Notice {
    pub message: String,
}

/// A job's way to Python.
#[derive(Clone)]
pub struct Outlet {
    messages: Sender<Message>,
    /// Disconnects when Python closes the job.
    open: Receiver<()>,
}

impl Outlet {
    /// Fails once Python has closed the job.
    pub fn send(&self, event: Event) -> io::Result<()> {
        self.messages.send(Message::Event(event)).map_err(|_| closed())
    }

    /// Sends an event that carries the way for its answer, and waits for that.
    pub fn ask<T>(&self, event: impl FnOnce(Sender<T>) -> Event) -> io::Result<T> {
        let (reply, replied) = bounded(1);
        self.send(event(reply))?;
        select! {
            recv(replied) -> answer => answer.map_err(|_| closed()),
            recv(self.open) -> _ => Err(closed()),
        }
    }

    /// Hands Python the bytes that are written to it, in pieces.
    pub fn writer(&self) -> impl Write {
        in_pieces(PIECE, |piece| self.send(Event::Packed(piece)))
    }

    /// The bytes of a URL, or of the caller's file object.
    pub fn stream(&self, url: Option<String>) -> Stream {
        static STREAMS: AtomicU64 = AtomicU64::new(0);
        let id = STREAMS.fetch_add(1, Relaxed);
        Stream { id, url, outlet: self.clone(), unread: Cursor::default(), has_ended: false }
    }
}

/// A writer that gathers its bytes into pieces of at most `size`, and hands each to `deliver`.
pub fn in_pieces(size: usize, deliver: impl Fn(Vec<u8>) -> io::Result<()>) -> impl Write {
    BufWriter::with_capacity(size, Pieces { size, deliver })
}

struct Pieces<F> {
    size: usize,
    deliver: F,
}

impl<F: Fn(Vec<u8>) -> io::Result<()>> Write for Pieces<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let piece = &bytes[..bytes.len().min(self.size)];
        (self.deliver)(piece.to_vec()).map(|()| piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn closed() -> io::Error {
    io::Error::other("cancelled")
}

/// Bytes that Python reads for us.
pub struct Stream {
    id: u64,
    url: Option<String>,
    outlet: Outlet,
    unread: Cursor<Vec<u8>>,
    has_ended: bool,
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !self.has_ended && self.unread.position() == self.unread.get_ref().len() as u64 {
            let (stream, url, size) = (self.id, self.url.clone(), buffer.len().clamp(SMALLEST_READ, LARGEST_READ));
            self.unread = Cursor::new(self.outlet.ask(|reply| Event::Read(Request { stream, url, size, reply }))??);
            self.has_ended = self.unread.get_ref().is_empty();
        }
        self.unread.read(buffer)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        drop(self.outlet.send(Event::Release(Release { stream: self.id })));
    }
}

/// The caller's bytes, which a job reads without a copy.
#[derive(Clone)]
pub struct SharedBytes(Arc<PyBackedBytes>);

impl FromPyObject<'_, '_> for SharedBytes {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(Self(Arc::new(value.extract()?)))
    }
}

impl AsRef<[u8]> for SharedBytes {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// Turns a panic into an ordinary exception. PyO3's own would pass every `except Exception`.
fn guarded<T>(work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref().copied());
        Err(PyRuntimeError::new_err(format!("internal error in ocpcheck: {}", text.unwrap_or("a panic"))))
    })
}

/// Works on the caller's thread without the GIL. `threading.stack_size` may have made its stack too small.
pub fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> PyResult<T> + Send) -> PyResult<T> {
    py.detach(|| stacker::maybe_grow(STACK, STACK, || guarded(work)))
}

#[pyclass(module = "ocpcheck._native")]
pub struct Job {
    /// The other ends of the [`Outlet`]. `None` once the job is closed.
    inlet: Option<(Receiver<Message>, Sender<()>)>,
    /// Held back until the events before it have been handed over.
    end: Option<PyResult<()>>,
    /// Disconnects when the thread is done.
    running: Receiver<()>,
    thread: Option<JoinHandle<()>>,
    bytes: Option<SharedBytes>,
    cancel: Cancel,
    /// The thread is not there in a child of `fork`.
    process: u32,
}

impl Job {
    pub fn start(cancel: &Cancel, work: impl FnOnce(&Outlet) -> PyResult<()> + Send + 'static) -> PyResult<Self> {
        let ((sender, messages), (keep_open, open), (alive, running)) = (bounded(WAITING), bounded(0), bounded(0));
        let thread = std::thread::Builder::new().name("ocpcheck".into()).spawn(move || {
            let outlet = Outlet { messages: sender, open };
            let end = guarded(|| work(&outlet));
            drop(alive);
            drop(outlet.messages.send(Message::End(end)));
        })?;
        Ok(Self {
            inlet: Some((messages, keep_open)),
            end: None,
            running,
            thread: Some(thread),
            bytes: None,
            cancel: cancel.clone(),
            process: std::process::id(),
        })
    }

    /// Has the bytes released on Python's thread. On any other PyO3 takes a lock, which a child of `fork` could find held.
    pub fn keeping(mut self, bytes: Option<SharedBytes>) -> Self {
        self.bytes = bytes;
        self
    }

    /// For a child of `fork`, where the thread is gone and may have held a channel's lock.
    fn abandon(&mut self) {
        std::mem::forget((self.inlet.take(), self.thread.take(), std::mem::replace(&mut self.running, never())));
    }
}

#[pymethods]
impl Job {
    /// The events that have come, after a short wait for the first. `None` at the end, unless the job's error is raised.
    fn poll(&mut self, py: Python<'_>) -> PyResult<Option<Vec<Event>>> {
        if self.process != std::process::id() {
            return Err(PyRuntimeError::new_err("a check that began before a fork cannot go on in the child"));
        }
        let (Some((messages, _)), None) = (&self.inlet, &self.end) else {
            return self.end.replace(Ok(())).unwrap_or(Ok(())).map(|()| None);
        };
        let (first, mut events) = (py.detach(|| messages.recv_timeout(POLL)), Vec::new());
        for message in first.into_iter().chain(messages.try_iter().take(WAITING)) {
            match message {
                Message::Event(event) => events.push(event),
                Message::End(end) => self.end = Some(end),
            }
        }
        Ok(Some(events))
    }

    /// Cancels what is left of the work.
    fn close(&mut self, py: Python<'_>) {
        if self.process != std::process::id() {
            return self.abandon();
        }
        let Some(inlet) = self.inlet.take() else { return };
        if self.end.is_none() {
            self.cancel.cancel();
        }
        drop(inlet);
        py.detach(|| {
            // A thread that lingered would make Python warn of the caller's next fork.
            if self.running.recv_timeout(WIND_UP).is_err_and(|error| error.is_disconnected()) {
                drop(self.thread.take().map(JoinHandle::join));
            }
        });
    }
}

impl Drop for Job {
    /// An exception may come between starting a job and the `try` that closes it.
    fn drop(&mut self) {
        if self.process != std::process::id() {
            self.abandon();
        } else if self.end.is_none() {
            self.cancel.cancel();
        }
    }
}

/// For the test that a panic does not end the interpreter. No input is known to cause one.
#[pyfunction]
pub fn panic_in_job() -> PyResult<Job> {
    Job::start(&Cancel::default(), |_| panic!("asked for by a test"))
}

/// One document or journal, as Python passes it. `None` stands for the caller's file object.
#[derive(FromPyObject)]
pub enum DocumentArgument {
    Bytes(SharedBytes),
    Path(PathBuf),
}

impl DocumentArgument {
    pub fn bytes(source: &Option<Self>) -> Option<SharedBytes> {
        if let Some(Self::Bytes(bytes)) = source { Some(bytes.clone()) } else { None }
    }
}
