//! Work on a thread of its own, which Python polls.

use crate::events::{Event, Message, Outlet};
use crossbeam_channel::{Receiver, Sender, bounded, never};
use ocpcheck::Cancel;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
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

/// One document or journal, as Python passes it. `None` stands for the caller's file object.
#[derive(FromPyObject)]
pub enum DocumentArgument {
    Bytes(SharedBytes),
    Path(PathBuf),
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
    pub fn start(cancel: Cancel, work: impl FnOnce(&Outlet) -> PyResult<()> + Send + 'static) -> PyResult<Self> {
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
            cancel,
            process: std::process::id(),
        })
    }

    /// Starts work on a `source`. Its bytes are released on Python's thread: on any other PyO3 takes a lock, which a
    /// child of `fork` could find held.
    pub fn start_on(
        source: Option<DocumentArgument>,
        cancel: Cancel,
        work: impl FnOnce(Option<DocumentArgument>, &Outlet) -> PyResult<()> + Send + 'static,
    ) -> PyResult<Self> {
        let bytes = if let Some(DocumentArgument::Bytes(bytes)) = &source { Some(bytes.clone()) } else { None };
        let mut job = Self::start(cancel, move |outlet| work(source, outlet))?;
        job.bytes = bytes;
        Ok(job)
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
    Job::start(Cancel::default(), |_| panic!("asked for by a test"))
}
