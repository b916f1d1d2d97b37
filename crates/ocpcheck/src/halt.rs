//! Why reading ended before the document did.

use crate::json::Position;
use serde::Serialize;
use std::{io, path::PathBuf};

/// Why a document has no verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Reason {
    /// The input could not be opened or read.
    Unreadable,
    /// It nests too deep, or has a record that is too long.
    Limit,
    /// The memory budget is too small for it.
    Memory,
    /// The spill folder is missing or full.
    Spill,
    /// A fault in ocpcheck itself.
    Internal,
    /// [`Cancel::cancel`](crate::Cancel::cancel) was called.
    Cancelled,
}

/// What is wrong with an input that fails with E001.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flaw {
    /// It has no byte.
    Empty,
    /// It ends before the document does.
    Cut,
    /// Its reader calls it invalid, as a decompressor does.
    Corrupt,
    /// It is not JSON.
    Syntax,
    /// It is JSON, but has one of OCP's top-level members twice.
    RepeatedMember,
    /// Another document follows the first.
    SecondDocument,
}

/// What might get past an E001, for a front end to put in the words of its own options.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
}

#[derive(Debug)]
pub(crate) enum Halt {
    /// The bytes are not JSON.
    Malformed {
        position: Position,
        cause: String,
    },
    /// The input ends inside the document, or the reader failed: the source knows which.
    Cut,
    /// One of OCP's top-level members comes for the second time.
    RepeatedMember {
        position: Position,
        name: &'static str,
    },
    /// Another document follows the first.
    SecondDocument(Position),
    /// A limit of `limits.rs`.
    Limit {
        position: Position,
        cause: String,
    },
    /// There are more of these than can be numbered.
    TooMany(&'static str),
    /// `what` takes `room` bytes, which the budget does not leave.
    Memory {
        position: Option<Position>,
        what: String,
        room: usize,
    },
    /// The keys that a streamed member has open exceed their allowance by this much.
    Keys {
        position: Position,
        shortfall: usize,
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

pub(crate) type Result<T> = std::result::Result<T, Box<Halt>>;
