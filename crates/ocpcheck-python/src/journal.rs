//! All that `Journal` does while it holds the file's lock.
//!
//! Python runs no signal handler or finalizer within these calls, so one that appends never waits for its own thread.

use crate::job::detached;
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

/// Makes the journal if need be, and refuses a file that cannot take lines.
#[pyfunction]
pub fn open_journal(py: Python<'_>, path: PathBuf) -> PyResult<()> {
    with_lock(py, &path, |_| Ok(()))
}

/// Appends a line. With `sync`, it is on the disk on return.
#[pyfunction]
pub fn append_line(py: Python<'_>, path: PathBuf, line: &[u8], sync: bool) -> PyResult<()> {
    with_lock(py, &path, |mut file| {
        let mut last = *b"\n";
        if file.metadata()?.len() > 0 {
            file.seek(SeekFrom::End(-1))?;
            file.read_exact(&mut last)?;
        }
        // Any writer may have been killed in the middle of a line, and this one must not be glued to it.
        file.write_all(if last == *b"\n" { b"" } else { b"\n" })?;
        file.write_all(line)?;
        if sync { file.sync_all() } else { Ok(()) }
    })
}

/// Copies the journal at a moment when no line is being written. On SMB only the locked descriptor can read it then.
#[pyfunction]
pub fn copy_journal(py: Python<'_>, path: PathBuf, copy: PathBuf) -> PyResult<()> {
    with_lock(py, &path, |mut file| {
        file.rewind()?;
        io::copy(&mut file, &mut File::create(&copy)?).map(drop)
    })
}

fn with_lock(py: Python<'_>, path: &Path, work: impl Fn(&File) -> io::Result<()> + Sync) -> PyResult<()> {
    loop {
        match detached(py, || Ok(try_with_lock(path, &work)))? {
            Ok(None) => return Ok(()),
            Ok(Some(form)) => {
                return Err(PyValueError::new_err(format!("{} is no plain journal: it is {form}", path.display())));
            }
            // A signal has ended the wait for the lock, so its handler runs while none is held.
            Err(error) if error.kind() == ErrorKind::Interrupted => py.check_signals()?,
            Err(error) => {
                let numbered = |number| PyOSError::new_err((number, error.to_string(), path.as_os_str().to_owned()));
                return Err(error.raw_os_error().map(numbered).unwrap_or_else(|| error.into()));
            }
        }
    }
}

/// Does the `work`, or else says what other form the file has. The file is opened anew each time, so that its lock also
/// holds between threads, and after a fork.
fn try_with_lock(path: &Path, work: impl Fn(&File) -> io::Result<()>) -> io::Result<Option<&'static str>> {
    let file = File::options().read(true).append(true).create(true).open(path)?;
    file.lock()?;
    let done = ocpcheck_files::non_journal_form(&file).and_then(|form| match form {
        None => work(&file).map(|()| None),
        form => Ok(form),
    });
    // A child that was forked meanwhile shares the lock, and would keep it if the file were only closed.
    file.unlock().and(done)
}
