//! Temporary files, and reading and writing at an offset from any thread.

use std::fs::File;
use std::io;
use std::path::Path;

#[cfg(unix)]
pub(crate) use std::os::unix::fs::FileExt;

pub(crate) fn private_file(folder: &Path) -> io::Result<File> {
    let file = tempfile::tempfile_in(folder)?;
    // Having no name keeps others out even where the file system knows no modes.
    #[cfg(unix)]
    drop(file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600)));
    Ok(file)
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
