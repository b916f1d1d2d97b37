//! The one writer of targets.
//!
//! A [`Target`] replaces a file in one step, or writes to it directly. Reports and baselines are written straight to one.
//! Documents go through a [`Sink`], which compresses them, keeps them whole, and can also append them.

#[cfg(unix)]
mod access;
mod appending;
#[cfg(not(unix))]
mod no_access;
mod sink;

pub use sink::Destination;
pub(crate) use sink::{Mode, Sink};

#[cfg(unix)]
pub(crate) use access::Access;
#[cfg(not(unix))]
pub(crate) use no_access::Access;

use crate::input::{TEMPORARY_PREFIX, destination};
use crate::{Blocking, waiting_bytes};
use ocpcheck::Options;
use ocpcheck::private::WaitingBytes;
use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use tempfile::{Builder, TempPath};

/// A file that is written under a temporary name beside its path, so that a failure or a kill leaves the old one whole.
///
/// Dropping it without [`commit`](Self::commit) discards what was written. Writes are not buffered. It does not know
/// the inputs: ask [`Inputs::refuse_as_targets`](crate::Inputs::refuse_as_targets) first.
#[derive(Debug)]
pub struct Target(Way);

#[derive(Debug)]
enum Way {
    /// A pipe, a device, or a file that is read while it grows.
    Direct(File),
    Staged(Box<Staged>),
    /// The bytes wait to overwrite the file at this path, since its folder takes no other file.
    Waiting(Box<WaitingBytes>, PathBuf),
}

#[derive(Debug)]
struct Staged {
    file: File,
    temporary: TempPath,
    destination: PathBuf,
    /// Whether a file that cannot be replaced may be written in place.
    may_overwrite: bool,
}

impl Target {
    /// Starts a target for `path`. A link is followed, and an existing file keeps its permissions and ACL. A pipe or a
    /// device is written directly. The options say where the bytes wait if the file's folder takes no new file.
    pub fn create(path: &Path, options: &Options) -> io::Result<Self> {
        Self::stage(path, Some(options), None)
    }

    /// A new file is no more open than `limit`.
    /// With `overwriting`, a file that cannot be replaced in one step is written in place at the end. Else that is an error.
    fn stage(path: &Path, overwriting: Option<&Options>, limit: Option<&Access>) -> io::Result<Self> {
        let Some(destination) = regular_place(path)? else { return Self::live(path) };
        let exists = destination.exists();
        if exists {
            // A rename would replace even a file that is write-protected.
            OpenOptions::new().write(true).open(&destination)?;
        }
        let mut options = Access::options(exists, limit);
        options.read(true).write(true).create_new(true);
        let mut temporaries = lock_temporaries();
        let folder = destination.parent().expect("a destination is in a folder");
        let (file, temporary) = match (temporary_name().make_in(folder, |path| options.open(path)), overwriting) {
            (Err(error), Some(options)) if exists && forbids_renaming(&error) => {
                return Ok(Self(Way::Waiting(waiting_bytes("its content", options).into(), destination)));
            }
            (made, _) => made?.into_parts(),
        };
        if let Some(paths) = &mut temporaries {
            paths.retain(|path| !matches!(path.try_exists(), Ok(false)));
            paths.push(temporary.to_path_buf());
        }
        if let Some(limit) = limit.filter(|_| !exists) {
            limit.share_with_group(&file, folder);
        }
        Ok(Self(Way::Staged(Staged { file, temporary, destination, may_overwrite: overwriting.is_some() }.into())))
    }

    /// Empties the file at once and writes it in place, for output that is read while it grows.
    ///
    /// A path that names an open file, such as `/dev/stderr`, is added to: whoever opened it has chosen what it keeps.
    pub fn live(path: &Path) -> io::Result<Self> {
        Ok(Self(Way::Direct(match destination(path)? {
            Some(_) => File::create(path)?,
            None => standard_stream(path).map_or_else(|| OpenOptions::new().append(true).open(path), Ok)?,
        })))
    }

    /// Whether what is written can still be discarded.
    fn is_staged(&self) -> bool {
        !matches!(self.0, Way::Direct(_))
    }

    /// Syncs the file and gives it its name.
    ///
    /// A file that can be written but not replaced, such as one mounted into a container, is overwritten now.
    pub fn commit(self) -> io::Result<()> {
        self.sync()?;
        if self.is_staged() { unless_ending(|| self.replace()) } else { Ok(()) }
    }

    /// Gives a staged file the access of the one that it replaces, and waits until it is on the disk.
    fn sync(&self) -> io::Result<()> {
        let Way::Staged(staged) = &self.0 else { return Ok(()) };
        Access::at(&staged.destination).inspect(|access| access.pass_to(&staged.file));
        staged.file.sync_all()
    }

    fn replace(self) -> io::Result<()> {
        let Staged { mut file, temporary, destination, may_overwrite } = match self.0 {
            Way::Direct(_) => return Ok(()),
            Way::Waiting(mut bytes, destination) => return overwrite(&destination, &mut *bytes),
            Way::Staged(staged) => *staged,
        };
        match temporary.persist(&destination) {
            Err(refused) if may_overwrite && forbids_renaming(&refused.error) => overwrite(&destination, &mut file),
            Err(refused) => Err(refused.error),
            Ok(()) => {
                // Makes the new name last through a power cut, where a folder can be synced.
                drop(destination.parent().map(|folder| File::open(folder)?.sync_all()));
                Ok(())
            }
        }
    }
}

/// Where a regular file is or would be. `None` for a pipe, a device, or a path that names an open file.
fn regular_place(path: &Path) -> io::Result<Option<PathBuf>> {
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) { Ok(None) } else { destination(path) }
}

fn overwrite(path: &Path, bytes: &mut (impl Read + Seek)) -> io::Result<()> {
    bytes.rewind()?;
    let mut old = File::create(path)?;
    io::copy(bytes, &mut old)?;
    old.sync_all()
}

fn temporary_name() -> Builder<'static, 'static> {
    let mut builder = Builder::new();
    builder.prefix(TEMPORARY_PREFIX).suffix(".tmp");
    builder
}

/// A second handle on standard output or error, if the path leads to one. It shares the stream's position, so neither
/// overwrites what the other has written, and it works for a socket, which cannot be opened again.
#[cfg(unix)]
fn standard_stream(path: &Path) -> Option<File> {
    use crate::input::FileId;
    use std::os::fd::AsFd;
    let wanted = FileId::at(path)?;
    let streams = [io::stdout().as_fd().try_clone_to_owned(), io::stderr().as_fd().try_clone_to_owned()];
    let mut files = streams.into_iter().flatten().map(File::from);
    files.find(|file| file.metadata().is_ok_and(|metadata| FileId::of(path, &metadata) == wanted))
}

#[cfg(not(unix))]
fn standard_stream(_: &Path) -> Option<File> {
    None
}

fn forbids_renaming(error: &io::Error) -> bool {
    use ErrorKind::{CrossesDevices, PermissionDenied, ReadOnlyFilesystem, ResourceBusy};
    matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem | ResourceBusy | CrossesDevices)
}

impl Write for Target {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.0 {
            Way::Direct(file) => Blocking(file).write(bytes),
            Way::Staged(staged) => staged.file.write(bytes),
            Way::Waiting(waiting, _) => waiting.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

static IS_ENDING: OnceLock<Arc<AtomicBool>> = OnceLock::new();
static TEMPORARIES: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Locks the list of all targets' temporary files, so that [`remove_temporaries`] waits. There is no list and no lock
/// unless the program has asked for them, so a host that forks is not affected.
fn lock_temporaries() -> Option<MutexGuard<'static, Vec<PathBuf>>> {
    IS_ENDING.get().map(|_| TEMPORARIES.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Starts to list temporary files, for a program that removes them when a signal ends it.
/// Once `is_ending` is set, no target is replaced: the signal may have cut off its input too.
pub fn track_temporaries(is_ending: Arc<AtomicBool>) {
    IS_ENDING.get_or_init(|| is_ending);
}

/// Replaces files, unless a signal has come. One that comes now waits, so that all of them are replaced, and whole.
fn unless_ending(replace: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let _temporaries = lock_temporaries();
    let is_ending = IS_ENDING.get().is_some_and(|flag| flag.load(Ordering::SeqCst));
    if is_ending { Err(io::Error::other("interrupted by a signal")) } else { replace() }
}

/// Removes the temporary files. The process must then end, since any other work on a target waits for good.
pub fn remove_temporaries() {
    let temporaries = lock_temporaries();
    for path in temporaries.iter().flat_map(|paths| paths.iter()) {
        drop(std::fs::remove_file(path));
    }
    std::mem::forget(temporaries);
}
