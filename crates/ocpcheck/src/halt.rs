//! Why reading ends before the document does: a fault, a limit or a cancellation.

use crate::json::{Fault, Position, text};
use crate::limits::SHOWN_KEY;
use serde::{Deserialize, Serialize};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Why a document has no verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Reason {
    /// The input could not be opened or read.
    Unreadable,
    /// The document nests too deep, or has a record that is too long.
    Limit,
    /// The memory budget is too small for the document.
    Memory,
    /// The spill folder is missing or full.
    Spill,
    /// A fault in ocpcheck itself.
    Internal,
    /// [`Cancel::cancel`] was called.
    Cancelled,
}

/// What is wrong with an input that fails with E001.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Flaw {
    /// The input has no byte, or is a journal of blank lines.
    Empty,
    /// The input ends before the document does.
    Cut,
    /// The input's reader calls it invalid, as a decompressor does.
    Corrupt,
    /// The input is not JSON.
    Syntax,
    /// The input is JSON, but has one of OCP's top-level members twice.
    RepeatedMember,
    /// Another document follows the first.
    SecondDocument,
}

/// What might get past an E001, for a front end to put in the words of its own options.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Advice {
    /// Raise [`Options::max_memory`](crate::Options::max_memory) to this many bytes.
    MaxMemory(u64),
    /// Choose another [`Options::temp_dir`](crate::Options::temp_dir).
    TempDir,
    /// The input holds several documents: check them one by one.
    SplitDocuments,
    /// If the log is still being written, set [`Options::partial`](crate::Options::partial).
    Partial,
    /// NUL bytes cut the document, as after a crash. [`Rewriter::salvage`](crate::rewrite::Rewriter::salvage) keeps
    /// what is whole.
    Salvage,
}

#[derive(Debug)]
pub(crate) enum Halt {
    /// The input is no JSON document. If it is cut, its reader may have failed.
    Json(Fault),
    /// One of OCP's top-level members comes for the second time.
    RepeatedMember {
        position: Position,
        name: &'static str,
    },
    /// The input holds nothing to check. This is the message of its E001.
    Empty(&'static str),
    /// A reader that feeds no framer has failed.
    Read {
        position: Position,
        error: io::Error,
    },
    /// The result of a rewrite could not be written.
    Write(io::Error),
    /// There are more ids or edges, as named here, than can be numbered.
    TooMany(&'static str),
    /// `what` takes `room` bytes, which the budget does not leave.
    Memory {
        position: Option<Position>,
        what: String,
        room: usize,
    },
    Spill {
        folder: PathBuf,
        error: io::Error,
    },
    Internal(String),
    Cancelled,
    /// Fail-fast met an error.
    Stopped,
    /// The watcher asked to stop.
    Abandoned,
}

impl Halt {
    #[cold]
    pub fn panicked() -> Box<Self> {
        Self::Internal("a worker panicked".into()).into()
    }
}

impl From<Box<Fault>> for Box<Halt> {
    fn from(fault: Box<Fault>) -> Self {
        Halt::Json(*fault).into()
    }
}

/// Lends a reader whose bytes come from `fill`. [`Read`](io::Read) cannot carry a halt, so the reader fails with an
/// error that says nothing, and the halt is returned here in place of what `consume` made of that error.
pub(crate) fn lend_reader<T>(
    fill: impl FnMut(&mut [u8]) -> Result<usize>,
    consume: impl FnOnce(&mut dyn io::Read) -> T,
) -> Result<T> {
    struct Lent<F>(F, Option<Box<Halt>>);
    impl<F: FnMut(&mut [u8]) -> Result<usize>> io::Read for Lent<F> {
        fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
            (self.0)(out).map_err(|halt| {
                self.1.get_or_insert(halt);
                io::ErrorKind::Other.into()
            })
        }
    }
    let mut reader = Lent(fill, None);
    let consumed = consume(&mut reader);
    reader.1.map_or(Ok(consumed), Err)
}

/// The message of an E001 for a spill folder that is missing or full.
pub(crate) fn cannot_spill(folder: &Path, error: &io::Error) -> String {
    let folder = text::Quoted { text: folder.as_os_str().as_encoded_bytes(), limit: SHOWN_KEY };
    format!("cannot spill to {folder}: {error}")
}

pub(crate) type Result<T> = std::result::Result<T, Box<Halt>>;

/// A place where an archive lacks bytes, with its cause in words. A reader returns it once, as an error, and then goes
/// on with the bytes after it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Gap(pub String);

impl Gap {
    /// The gap that a reader's error stands for, if it is one.
    pub fn of(error: &io::Error) -> Option<&Self> {
        error.get_ref()?.downcast_ref()
    }
}

impl From<Gap> for io::Error {
    fn from(gap: Gap) -> Self {
        Self::new(io::ErrorKind::InvalidData, gap)
    }
}

/// Ends checks from another thread. Clones share one state, and it is never reset.
///
/// A check ends within a second, or when its blocked `read` returns. It is then
/// [`Unchecked`](crate::Status::Unchecked), for the reason [`Cancelled`](Reason::Cancelled).
///
/// ```
/// use ocpcheck::{Options, Reason, Validator};
/// use std::io::{Read, repeat};
///
/// let options = Options::default();
/// let cancel = options.cancel.clone();
/// let endless = std::thread::spawn(|| Validator::new(options).validate(b"{".chain(repeat(b' '))));
/// cancel.cancel();
/// assert_eq!(endless.join().unwrap().reason(), Some(Reason::Cancelled));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<Flag>);

/// The flag has its own cache line, because each document changes the count of references while other threads read it.
#[derive(Debug, Default)]
#[repr(align(64))]
struct Flag(AtomicBool);

impl Cancel {
    /// Ends the checks that are running, and those that start later.
    pub fn cancel(&self) {
        self.0.0.store(true, Relaxed);
    }

    /// Whether [`cancel`](Self::cancel) has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.0.load(Relaxed)
    }

    /// Fails once the check should end.
    pub(crate) fn proceed(&self) -> Result<()> {
        if self.is_cancelled() { Err(Halt::Cancelled.into()) } else { Ok(()) }
    }
}
