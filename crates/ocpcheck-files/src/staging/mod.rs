//! Writes a file under a temporary name, and gives it its own name only when it is whole.

#[cfg(unix)]
mod access;
#[cfg(not(unix))]
mod no_access;
mod temporaries;

use crate::identity::destination;
use crate::input::TEMPORARY_PREFIX;
use crate::{Blocking, Input};
#[cfg(unix)]
use access::Access;
#[cfg(not(unix))]
use no_access::Access;
use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use tempfile::{Builder, TempPath};
use temporaries::Temporaries;

/// A file that is written under a temporary name beside its path, so that a failure or a kill leaves the old one whole.
///
/// Dropping it without [`commit`](Self::commit) discards what was written. Writes are not buffered. It does not know
/// the inputs: ask [`Inputs::refuse_as_targets`](crate::Inputs::refuse_as_targets) first.
#[derive(Debug)]
pub struct Target {
    file: File,
    staged: Option<Staged>,
}

#[derive(Debug)]
struct Staged {
    temporary: TempPath,
    destination: PathBuf,
    /// Whether a file that cannot be replaced may be written in place.
    may_overwrite: bool,
}

/// How open a new target may be: no more than any of the files whose bytes it holds.
#[derive(Debug, Default)]
pub(crate) struct AccessLimit(Option<Access>);

impl AccessLimit {
    pub fn narrow_to(&mut self, input: &Input) {
        self.0 = self.0.take().into_iter().chain(Access::of_input(input)).reduce(Access::common);
    }
}

impl Target {
    /// Starts a target for `path`. A link is followed, and an existing file keeps its permissions and ACL. A pipe or a device is written directly.
    pub fn create(path: &Path) -> io::Result<Self> {
        Self::stage(path, true, &AccessLimit::default())
    }

    /// Like [`create`](Self::create), but a file that cannot be replaced in one step is an error.
    /// A new file is no more open than `input`, of which it holds the result.
    pub(crate) fn atomic(path: &Path, input: &Input) -> io::Result<Self> {
        Self::atomic_within(path, &AccessLimit(Access::of_input(input)))
    }

    /// Like [`atomic`](Self::atomic), for the result of any number of inputs.
    pub(crate) fn atomic_within(path: &Path, limit: &AccessLimit) -> io::Result<Self> {
        Self::stage(path, false, limit)
    }

    /// Adds to a file in place, and creates it if need be.
    pub(crate) fn appending(path: &Path, limit: &AccessLimit) -> io::Result<Self> {
        if destination(path)?.is_none() {
            return Self::live(path);
        }
        let mut options = OpenOptions::new();
        Access::restrict(&mut options, false, limit.0.as_ref());
        Ok(Self { file: options.append(true).create(true).open(path)?, staged: None })
    }

    fn stage(path: &Path, may_overwrite: bool, limit: &AccessLimit) -> io::Result<Self> {
        let old = path.metadata().ok();
        let is_special = old.as_ref().is_some_and(|old| !old.is_file());
        let Some(destination) = (if is_special { None } else { destination(path)? }) else {
            return Self::live(path);
        };
        if old.is_some() {
            // A rename would replace even a file that is write-protected.
            OpenOptions::new().write(true).open(&destination)?;
        }
        let (builder, limit) = (temporary_name(), limit.0.as_ref().filter(|_| old.is_none()));
        let mut options = OpenOptions::new();
        options.read(true).write(true).create_new(true);
        Access::restrict(&mut options, old.is_some(), limit);
        let mut temporaries = Temporaries::lock();
        let folder = destination.parent().expect("a destination is in a folder");
        let (file, temporary) = match builder.make_in(folder, |path| options.open(path)) {
            Err(error) if may_overwrite && old.is_some() && forbids_renaming(&error) => builder.tempfile()?,
            made => made?,
        }
        .into_parts();
        temporaries.add(&temporary);
        if let Some(limit) = limit {
            limit.share_with_group(&file, folder);
        }
        Ok(Self { file, staged: Some(Staged { temporary, destination, may_overwrite }) })
    }

    /// Empties the file at once and writes it in place, for output that is read while it grows.
    ///
    /// A path that names an open file, such as `/dev/stderr`, is added to: whoever opened it has chosen what it keeps.
    pub fn live(path: &Path) -> io::Result<Self> {
        let file = match destination(path)? {
            Some(_) => File::create(path)?,
            None => standard_stream(path).map_or_else(|| OpenOptions::new().append(true).open(path), Ok)?,
        };
        Ok(Self { file, staged: None })
    }

    /// Starts to keep a list of temporary files for [`remove_temporaries`](Self::remove_temporaries).
    /// Once `is_ending` is set, no target is committed: the signal may have cut off its input too.
    #[doc(hidden)]
    pub fn track_temporaries(is_ending: Arc<AtomicBool>) {
        temporaries::track(is_ending);
    }

    /// Removes every target's temporary file. The process must then end, since any other work on a target waits for good.
    #[doc(hidden)]
    pub fn remove_temporaries() {
        temporaries::remove_all();
    }

    /// Whether what is written can still be discarded.
    pub(crate) fn is_staged(&self) -> bool {
        self.staged.is_some()
    }

    /// Waits until a staged file is on the disk.
    pub(crate) fn sync(&self) -> io::Result<()> {
        if self.is_staged() { self.file.sync_all() } else { Ok(()) }
    }

    /// Syncs the file and gives it its name.
    ///
    /// A file that can be written but not replaced, such as one mounted into a container, is overwritten now.
    pub fn commit(mut self) -> io::Result<()> {
        let Some(Staged { temporary, destination, may_overwrite }) = self.staged else { return Ok(()) };
        if let Some(access) = Access::at(&destination) {
            access.pass_to(&self.file);
        }
        self.file.sync_all()?;
        // A signal waits for the lock, so that it leaves no file half overwritten.
        let _temporaries = Temporaries::lock();
        if temporaries::is_ending() {
            return Err(io::Error::other("interrupted by a signal"));
        }
        match temporary.persist(&destination) {
            Err(refused) if may_overwrite && forbids_renaming(&refused.error) => {
                self.file.rewind()?;
                let mut old = File::create(destination)?;
                io::copy(&mut self.file, &mut old)?;
                old.sync_all()
            }
            Err(refused) => Err(refused.error),
            Ok(()) => {
                // Makes the new name last through a power cut, where a folder can be synced.
                drop(destination.parent().map(|folder| File::open(folder)?.sync_all()));
                Ok(())
            }
        }
    }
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
    use crate::identity::FileId;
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
        Blocking(&self.file).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
