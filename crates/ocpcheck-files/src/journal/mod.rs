//! Journals, and files that are still being written.
//!
//! An [`Input`](crate::Input) named `*.ocp.journal`, or given [`Kind::Journal`](crate::Kind::Journal), is checked as a
//! [journal](ocpcheck::journal). [`Input::followed`](crate::Input::followed) waits for more at the end of a journal or
//! a document.
//!
//! ```
//! use ocpcheck::{Options, Status};
//! use ocpcheck_files::{Input, Row, Run};
//! use std::sync::{Arc, atomic::AtomicBool};
//!
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("run.ocp.journal");
//! std::fs::write(&path, "{\"ocp\": \"0.3\"}\n{\"nodes\": [")?;
//! // Another thread, or a signal handler, would set this later.
//! let interrupt = Arc::new(AtomicBool::new(true));
//! Run::new(Options::default()).check([Input::file(path).followed(interrupt)], &mut |row: &Row<'_>| {
//!     assert_eq!(row.report.status(), Status::Partial);
//!     std::io::Result::Ok(())
//! })?;
//! # Ok::<(), std::io::Error>(())
//! ```

use crate::Content;
use crate::archive::Archive;
use crate::hint::{HEAD, Hint};
use ocpcheck::journal::Journal;
use std::fs::File;
use std::io::{self, Read};

/// Lends the journal that an input holds.
pub(crate) fn with<T>(content: &mut Content, then: impl FnOnce(Journal<'_>) -> T) -> T {
    match content.as_file() {
        Some(file) => then(Journal::file(file)),
        None => then(Journal::reader(content)),
    }
}

/// What a file that has just been opened is, if a line that is appended to it could never be read.
#[doc(hidden)]
pub fn other_form(file: &File) -> io::Result<Option<&'static str>> {
    let mut head = Vec::with_capacity(HEAD);
    file.take(file.metadata()?.len().min(HEAD as u64)).read_to_end(&mut head)?;
    let is_foreign = matches!(Hint::of(&head), Some(Hint::Foreign(_)));
    Ok(Archive::of(&head).map(|_| "compressed").or(is_foreign.then_some("compressed, or another kind of file")))
}
