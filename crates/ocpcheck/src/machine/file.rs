//! Temporary files, and reading and writing at an offset from any thread.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

#[cfg(unix)]
pub(crate) use std::os::unix::fs::FileExt;

/// The folders for temporary files, best first: the `chosen` one, else `TMPDIR`, else the system's. There is at least one.
pub(crate) fn temporary_folders(chosen: Option<&Path>) -> Vec<PathBuf> {
    match (chosen, std::env::var_os("TMPDIR").filter(|folder| !folder.is_empty())) {
        (Some(folder), _) => vec![folder.into()],
        _ if !cfg!(unix) => vec![std::env::temp_dir()],
        (None, Some(folder)) => vec![folder.into()],
        // `/var/tmp` is on a disk on many systems whose `/tmp` is not.
        (None, None) => vec!["/var/tmp".into(), "/tmp".into()],
    }
}

/// Makes a file without a name in the first folder that takes one. Returns that folder, or else the last with its error.
///
/// A default folder that is itself in memory is refused, since its bytes would escape the budget.
pub(crate) fn temporary_file(chosen: Option<&Path>) -> (PathBuf, io::Result<File>) {
    let mut folders = temporary_folders(chosen).into_iter().peekable();
    loop {
        let folder = folders.next().expect("the last folder ends the loop");
        let file = match chosen.is_none() && is_in_memory(&folder) {
            true => Err(io::Error::other("it is a tmpfs, which counts as memory, and the budget is used up")),
            false => private_file(&folder),
        };
        if file.is_ok() || folders.peek().is_none() {
            return (folder, file);
        }
    }
}

fn private_file(folder: &Path) -> io::Result<File> {
    // The temporary file's random name would only mislead in an error.
    let file = tempfile::tempfile_in(folder)
        .map_err(|error| error.raw_os_error().map_or(error.kind().into(), io::Error::from_raw_os_error))?;
    // Having no name keeps others out even where the file system knows no modes.
    #[cfg(unix)]
    drop(file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600)));
    Ok(file)
}

#[cfg(target_os = "linux")]
fn is_in_memory(folder: &Path) -> bool {
    const TMPFS: u32 = 0x0102_1994;
    const RAMFS: u32 = 0x8584_58F6;
    rustix::fs::statfs(folder).is_ok_and(|system| matches!(system.f_type as u32, TMPFS | RAMFS))
}

#[cfg(not(target_os = "linux"))]
fn is_in_memory(_: &Path) -> bool {
    false
}

/// Reading and writing at an offset, as the standard library has them for Unix.
#[cfg(windows)]
pub(crate) trait FileExt: std::os::windows::fs::FileExt {
    fn read_at(&self, out: &mut [u8], offset: u64) -> io::Result<usize> {
        self.seek_read(out, offset)
    }

    fn read_exact_at(&self, out: &mut [u8], offset: u64) -> io::Result<()> {
        (self.seek_read(out, offset)? == out.len()).then_some(()).ok_or(io::ErrorKind::UnexpectedEof.into())
    }

    fn write_all_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        (self.seek_write(bytes, offset)? == bytes.len()).then_some(()).ok_or(io::ErrorKind::WriteZero.into())
    }
}

#[cfg(windows)]
impl FileExt for File {}
