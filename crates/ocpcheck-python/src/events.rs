//! What a job tells Python or asks it for, and the answers that it waits for.

use crossbeam_channel::{Receiver, Sender, bounded, select};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use std::io::{self, BufWriter, Cursor, Read, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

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

pub enum Message {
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
    message: String,
}

/// A job's way to Python.
#[derive(Clone)]
pub struct Outlet {
    pub messages: Sender<Message>,
    /// Disconnects when Python closes the job.
    pub open: Receiver<()>,
}

impl Outlet {
    /// Fails once Python has closed the job.
    pub fn send(&self, event: Event) -> io::Result<()> {
        self.messages.send(Message::Event(event)).map_err(|_| closed())
    }

    /// Has Python warn of what the command would say on standard error.
    pub fn notify(&self, message: impl ToString) -> io::Result<()> {
        self.send(Event::Notice(Notice { message: message.to_string() }))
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

/// Bytes for one of the caller's two file objects. The job waits until they are written, so that no document counts as
/// passed on, and no file is replaced, after a write has failed.
#[pyclass(frozen, module = "ocpcheck._native")]
pub struct Delivery {
    #[pyo3(get)]
    pub is_rejected: bool,
    #[pyo3(get)]
    pub data: Vec<u8>,
    pub reply: Sender<()>,
}

#[pymethods]
impl Delivery {
    fn confirm(&self) {
        let _ = self.reply.try_send(());
    }
}

/// Asks what is at a URL.
#[pyclass(frozen, module = "ocpcheck._native")]
pub struct Question {
    #[pyo3(get)]
    pub url: String,
    /// Whether a folder is to be listed.
    #[pyo3(get)]
    pub wants_listing: bool,
    pub reply: Sender<Place>,
}

#[pymethods]
impl Question {
    fn give(&self, place: Place) {
        drop(self.reply.try_send(place));
    }
}

/// What is at a URL.
#[derive(FromPyObject)]
pub struct Place {
    /// The URL without its secrets.
    pub shown: PathBuf,
    /// The part of the URL that is the path of the file or folder.
    pub name: PathBuf,
    pub is_folder: bool,
    /// A folder's files at any depth, and the folders that could not be listed.
    pub entries: Vec<ListedFile>,
}

/// A file in the folder that a URL names, or a subfolder that could not be listed.
#[derive(FromPyObject)]
pub struct ListedFile {
    pub within: PathBuf,
    pub url: String,
    pub shown: PathBuf,
    pub size: Option<u64>,
    /// Why a folder could not be listed.
    pub fault: Option<String>,
}
