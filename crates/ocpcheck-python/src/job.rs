//! Work on a thread of its own, which Python polls.

use crossbeam_channel::{Receiver, Sender, bounded, select};
use ocpcheck::Cancel;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use std::io::{self, Cursor, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// How many events may wait for Python.
const WAITING: usize = 64;
/// Python handles signals between two polls.
const POLL: Duration = Duration::from_millis(50);
/// How long a cancelled job gets to remove its temporary files. One that is stuck in a read is left behind.
const WIND_UP: Duration = Duration::from_millis(500);
const SMALLEST_READ: usize = 64 << 10;
const LARGEST_READ: usize = 1 << 20;

#[derive(IntoPyObject)]
pub enum Event {
    /// A row as JSON text.
    Row(String),
    /// A task, an outcome, or a piece of a document that is written.
    Packed(Vec<u8>),
    Read(Request),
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

    /// The bytes of a URL, or of the caller's file object.
    pub fn stream(&self, url: Option<String>) -> Stream {
        static STREAMS: AtomicU64 = AtomicU64::new(0);
        let id = STREAMS.fetch_add(1, Relaxed);
        Stream { id, url, outlet: self.clone(), unread: Cursor::default(), has_ended: false }
    }
}

fn closed() -> io::Error {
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
            let ((reply, replied), size) = (bounded(1), buffer.len().clamp(SMALLEST_READ, LARGEST_READ));
            self.outlet.send(Event::Read(Request { stream: self.id, url: self.url.clone(), size, reply }))?;
            self.unread = Cursor::new(select! {
                recv(replied) -> bytes => bytes.map_err(|_| closed())??,
                recv(self.outlet.open) -> _ => return Err(closed()),
            });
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

/// Turns a panic into an ordinary exception. PyO3's own would pass every `except Exception`.
pub fn guarded<T>(work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref().copied());
        Err(PyRuntimeError::new_err(format!("internal error in ocpcheck: {}", text.unwrap_or("a panic"))))
    })
}

#[pyclass(module = "ocpcheck._native")]
pub struct Job {
    /// The other ends of the [`Outlet`]. `None` once the job is closed.
    inlet: Option<(Receiver<Message>, Sender<()>)>,
    /// Held back until the events before it have been handed over.
    end: Option<PyResult<()>>,
    /// Disconnects when the thread is done.
    running: Receiver<()>,
    cancel: Cancel,
    /// The thread is not there in a child of `fork`.
    process: u32,
}

impl Job {
    pub fn start(cancel: &Cancel, work: impl FnOnce(&Outlet) -> PyResult<()> + Send + 'static) -> PyResult<Self> {
        let ((sender, messages), (keep_open, open), (alive, running)) = (bounded(WAITING), bounded(0), bounded(0));
        std::thread::Builder::new().name("ocpcheck".into()).spawn(move || {
            let outlet = Outlet { messages: sender, open };
            let end = guarded(|| work(&outlet));
            drop(alive);
            drop(outlet.messages.send(Message::End(end)));
        })?;
        Ok(Self {
            inlet: Some((messages, keep_open)),
            end: None,
            running,
            cancel: cancel.clone(),
            process: std::process::id(),
        })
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
            // Another thread may have held the channel's lock at the fork.
            return std::mem::forget(self.inlet.take());
        }
        let Some(inlet) = self.inlet.take().filter(|_| self.end.is_none()) else { return };
        self.cancel.cancel();
        drop(inlet);
        py.detach(|| self.running.recv_timeout(WIND_UP).ok());
    }
}

impl Drop for Job {
    /// An exception may come between starting a job and the `try` that closes it.
    fn drop(&mut self) {
        if self.end.is_none() {
            self.cancel.cancel();
        }
    }
}

/// For the test that a panic does not end the interpreter. No input is known to cause one.
#[pyfunction]
pub fn panic_in_job() -> PyResult<Job> {
    Job::start(&Cancel::default(), |_| panic!("asked for by a test"))
}
