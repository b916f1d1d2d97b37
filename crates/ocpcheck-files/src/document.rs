//! Where a document stands among the inputs.

use crate::hint::Hint;
use ocpcheck::Finding;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::borrow::Cow;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

/// Where a document comes from: a whole input, or one line of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Document {
    /// The input's path or name.
    #[serde(serialize_with = "pack_path", deserialize_with = "unpack_path")]
    pub path: Arc<Path>,
    /// Where the document starts, if it is a line of a JSON Lines file.
    pub start: Option<Start>,
    /// Whether offsets can be looked up in the file at `path`.
    pub is_plain_file: bool,
    /// Whether more of the document could still be written. It is false for a line that has ended.
    pub may_grow: bool,
    /// Whether it is the document of a journal, in whose lines its findings stand.
    pub is_journal: bool,
    /// What the input's first bytes suggest, if that could explain the report.
    pub(crate) hint: Option<Hint>,
    /// False if `path` is only a name that was given to a stream.
    pub(crate) has_path: bool,
    /// Whether the report is that of a salvage, so that advice names only the flags which that has.
    pub(crate) is_salvaged: bool,
}

/// Where a document starts in a JSON Lines file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Start {
    /// The number of the line, counted from 1.
    pub line: u64,
    /// How many bytes of the line come before the document.
    pub indent: u64,
    /// The offset of the document's first byte, after any decompression.
    pub offset: u64,
}

impl Document {
    pub(crate) fn whole(path: Arc<Path>, is_plain_file: bool) -> Self {
        Self {
            path,
            start: None,
            is_plain_file,
            may_grow: true,
            is_journal: false,
            hint: None,
            has_path: true,
            is_salvaged: false,
        }
    }

    /// Whether [`path`](Self::path) leads to the input, and is not only a name that was given to a stream.
    #[doc(hidden)]
    pub fn has_path(&self) -> bool {
        self.has_path
    }

    /// The path as text.
    pub fn file(&self) -> Cow<'_, str> {
        self.path.to_string_lossy()
    }

    /// What reports call the document: the path, with `:LINE` in JSON Lines.
    pub fn name(&self) -> Cow<'_, str> {
        self.start.map_or_else(|| self.file(), |start| format!("{}:{}", self.file(), start.line).into())
    }

    /// Makes a finding's position count from the start of the file.
    pub fn place(&self, mut finding: Finding) -> Finding {
        if let Some(start) = self.start {
            finding.position.line = start.line;
            finding.position.column += start.indent;
            finding.position.offset += start.offset;
        }
        finding
    }
}

/// A `Path` would refuse to be packed unless it is UTF-8.
fn pack_path<S: Serializer>(path: &Path, out: S) -> Result<S::Ok, S::Error> {
    path.as_os_str().serialize(out)
}

fn unpack_path<'d, D: Deserializer<'d>>(packed: D) -> Result<Arc<Path>, D::Error> {
    Ok(Path::new(&OsString::deserialize(packed)?).into())
}
