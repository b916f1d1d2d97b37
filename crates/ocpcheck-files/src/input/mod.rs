//! From arguments to inputs.

mod arguments;
mod folder;
mod guard;
mod name;
mod walk;

pub use arguments::Inputs;
pub use folder::{FolderRules, Skipped};
pub(crate) use guard::{Clash, Guard, destination};
pub use name::Kind;
pub(crate) use name::Name;

use crate::content::{Content, Decompression, Progress};
use ocpcheck::Options;
use ocpcheck::private::WaitingBytes;
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// How the name of a target starts while it is written. No pattern makes an input of such a file.
pub(crate) const TEMPORARY_PREFIX: &str = ".ocpcheck-";

/// A file, standard input or a reader, not yet opened. One that cannot be read gets an `unchecked` row.
pub struct Input {
    pub(crate) path: Arc<Path>,
    pub(crate) source: InputSource,
    pub(crate) name: Name,
    /// Whether `path` leads to the bytes, and is not just a name for them.
    pub(crate) has_path: bool,
    /// The memory that finding the inputs takes while this one is checked.
    pub(crate) reserved: u64,
    /// The flag that ends the following, if the input is followed.
    pub(crate) interrupt: Option<Arc<AtomicBool>>,
    pub(crate) progress: Option<Progress>,
}

/// Where an input's bytes will come from.
pub(crate) enum InputSource {
    Stdin,
    /// A path. `size` is known for a regular file, not for a named pipe.
    File {
        size: Option<u64>,
        id: FileId,
    },
    Reader(Box<dyn Read + Send>),
    Unreadable(io::Error),
}

impl Input {
    /// One file or named pipe. [`Inputs`] also takes folders.
    pub fn file(path: impl AsRef<Path>) -> Self {
        Self::found(path.as_ref(), path.as_ref().metadata())
    }

    /// Standard input, which reports call `name`.
    pub fn stdin(name: impl AsRef<Path>) -> Self {
        Self::new(name.as_ref(), InputSource::Stdin)
    }

    /// Any bytes, compressed or not, which reports call `name`. Another thread may read them, a little ahead.
    pub fn reader(name: impl AsRef<Path>, reader: impl Read + Send + 'static) -> Self {
        Self::new(name.as_ref(), InputSource::Reader(Box::new(reader)))
    }

    fn new(path: &Path, source: InputSource) -> Self {
        let has_path = !matches!(source, InputSource::Stdin | InputSource::Reader(_));
        Self { path: path.into(), source, name: Name::of(path), has_path, reserved: 0, interrupt: None, progress: None }
    }

    fn found(path: &Path, metadata: io::Result<Metadata>) -> Self {
        match metadata {
            Ok(metadata) => {
                let size = metadata.is_file().then_some(metadata.len());
                Self::new(path, InputSource::File { size, id: FileId::of(path, &metadata) })
            }
            Err(error) => Self::unreadable(path, error),
        }
    }

    /// An input that is only a name, and whose row gives this error. Unlike a reader that fails, it can travel in a task.
    #[doc(hidden)]
    pub fn failing(name: &Path, error: io::Error) -> Self {
        Self { has_path: false, ..Self::unreadable(name, error).with_kind(Kind::Document) }
    }

    fn unreadable(path: &Path, error: io::Error) -> Self {
        Self::new(path, InputSource::Unreadable(error))
    }

    /// The input's path, or the name that it was given.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What the input holds. Its name says so, unless [`with_kind`](Self::with_kind) does.
    pub fn kind(&self) -> Kind {
        self.name.kind
    }

    /// Whether a folder would give any file of this name.
    #[doc(hidden)]
    pub fn has_ocp_name(&self) -> bool {
        self.name.is_ocp
    }

    /// Whether the input's name ends in `.json`, `.jsonl` or `.ndjson`, but for compression and rotation.
    #[doc(hidden)]
    pub fn has_json_name(&self) -> bool {
        self.name.is_json
    }

    /// Says what the input holds, whatever its name says.
    pub fn with_kind(mut self, kind: Kind) -> Self {
        self.name.kind = kind;
        self
    }

    /// Has the bytes that are read of the input counted in `progress`.
    #[doc(hidden)]
    pub fn counted_in(self, progress: Option<Progress>) -> Self {
        Self { progress, ..self }
    }

    /// The input's size before decompression. A pipe or a reader has no size.
    pub fn size(&self) -> Option<u64> {
        match self.source {
            InputSource::Stdin => {
                stdin().ok()?.metadata().ok().filter(Metadata::is_file).map(|metadata| metadata.len())
            }
            InputSource::File { size, .. } => size,
            InputSource::Reader(_) => None,
            InputSource::Unreadable(_) => Some(0),
        }
    }

    /// Opens the input, and waits for its first bytes. The options' budget bounds a decompressor's window.
    #[doc(hidden)]
    pub fn open(self, options: &Options) -> Content {
        self.open_with(Decompression::within(options.max_memory))
    }

    /// Opens the input for a gate. A compressed file of JSON Lines tells of a corrupt member before it gives its bytes.
    /// Any other input has one verdict, which comes after its last checksum.
    ///
    /// A reader that is no live pipe, such as a download, counts as a file: its archive is first copied to `waiting`.
    pub(crate) fn open_for_gate(self, max_memory: u64, waiting: Option<WaitingBytes>) -> Content {
        let has_checksums_first = self.kind() == Kind::Lines;
        let waiting = waiting.filter(|_| has_checksums_first && matches!(self.source, InputSource::Reader(_)));
        self.open_with(Decompression { has_checksums_first, waiting, ..Decompression::within(max_memory) })
    }

    pub(crate) fn open_with(self, how: Decompression) -> Content {
        let (how, progress) =
            (Decompression { is_journal: self.kind() == Kind::Journal, ..how }, self.progress.as_ref());
        let content = match self.source {
            InputSource::Reader(reader) => Ok(Content::of_stream(reader, None, how, progress)),
            InputSource::Stdin => stdin().and_then(|file| Content::of_file(file, how, progress)),
            InputSource::File { .. } => File::open(&self.path).and_then(|file| Content::of_file(file, how, progress)),
            InputSource::Unreadable(error) => Err(error),
        };
        content.unwrap_or_else(|error| Content::failing(io::Error::other(error), false))
    }
}

impl std::fmt::Debug for Input {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Input").field("path", &self.path).field("kind", &self.kind()).finish_non_exhaustive()
    }
}

/// Tells whether two names lead to one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FileId {
    pub device: u64,
    pub number: u64,
}

impl FileId {
    #[cfg(unix)]
    pub fn of(_: &Path, metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self { device: metadata.dev(), number: metadata.ino() }
    }

    #[cfg(not(unix))]
    pub fn of(path: &Path, _: &Metadata) -> Self {
        use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
        let path = path.canonicalize().unwrap_or_else(|_| path.into());
        Self { device: 0, number: BuildHasherDefault::<DefaultHasher>::default().hash_one(path) }
    }

    pub fn at(path: &Path) -> Option<Self> {
        Some(Self::of(path, &path.metadata().ok()?))
    }
}

/// A second handle on standard input, which has no buffer and can seek.
fn stdin() -> io::Result<File> {
    #[cfg(unix)]
    let handle = std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned()?;
    #[cfg(windows)]
    let handle = std::os::windows::io::AsHandle::as_handle(&io::stdin()).try_clone_to_owned()?;
    Ok(handle.into())
}

/// The path that has these bytes. Where paths are no bytes, they are taken for UTF-8.
pub fn path_from(bytes: Vec<u8>) -> PathBuf {
    #[cfg(unix)]
    let path: std::ffi::OsString = std::os::unix::ffi::OsStringExt::from_vec(bytes);
    #[cfg(not(unix))]
    let path = String::from_utf8_lossy(&bytes).into_owned();
    path.into()
}
