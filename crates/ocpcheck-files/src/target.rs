use crate::identity::destination;
use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};
use tempfile::{Builder, TempPath};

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
    /// A file that cannot be replaced may be written in place.
    may_overwrite: bool,
}

impl Target {
    /// A link is followed, and an existing file keeps its permissions. A pipe or a device is written directly.
    pub fn create(path: &Path) -> io::Result<Self> {
        Self::stage(path, true)
    }

    /// Like [`create`](Self::create), but a file that cannot be replaced in one step is an error.
    pub(crate) fn atomic(path: &Path) -> io::Result<Self> {
        Self::stage(path, false)
    }

    fn stage(path: &Path, may_overwrite: bool) -> io::Result<Self> {
        let old = path.metadata().ok();
        let is_special = old.as_ref().is_some_and(|old| !old.is_file());
        let Some(destination) = (if is_special { None } else { destination(path)? }) else {
            return Self::live(path);
        };
        if old.is_some() {
            // A rename would replace even a file that is write-protected.
            OpenOptions::new().write(true).open(&destination)?;
        }
        let mut builder = Builder::new();
        builder.prefix(".ocpcheck-").suffix(".tmp");
        let mut options = OpenOptions::new();
        options.read(true).write(true).create_new(true);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, if old.is_some() { 0o600 } else { 0o666 });
        let folder = destination.parent().expect("a destination is in a folder");
        let (file, temporary) = match builder.make_in(folder, |path| options.open(path)) {
            Err(error) if may_overwrite && old.is_some() && forbids_renaming(&error) => builder.tempfile()?,
            made => made?,
        }
        .into_parts();
        Ok(Self { file, staged: Some(Staged { temporary, destination, may_overwrite }) })
    }

    /// Empties the file at once and writes it in place, for output that is read while it grows.
    pub fn live(path: &Path) -> io::Result<Self> {
        Ok(Self { file: File::create(path)?, staged: None })
    }

    /// Whether what is written can still be discarded.
    pub(crate) fn is_staged(&self) -> bool {
        self.staged.is_some()
    }

    /// Syncs the file and gives it its name.
    ///
    /// A file that can be written but not replaced, such as one mounted into a container, is overwritten now.
    pub fn commit(mut self) -> io::Result<()> {
        let Some(Staged { temporary, destination, may_overwrite }) = self.staged else { return Ok(()) };
        if let Ok(old) = destination.metadata() {
            // Some file systems have no permissions to set, and only root can give a file away.
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                let keep = |owner| fchown(&self.file, owner, Some(old.gid()));
                drop(keep(Some(old.uid())).or_else(|_| keep(None)));
            }
            drop(self.file.set_permissions(old.permissions()));
        }
        self.file.sync_all()?;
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

fn forbids_renaming(error: &io::Error) -> bool {
    use ErrorKind::{CrossesDevices, PermissionDenied, ReadOnlyFilesystem, ResourceBusy};
    matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem | ResourceBusy | CrossesDevices)
}

impl Write for Target {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
