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
use ocpcheck::journal::Journal;

/// Lends the journal that an input holds.
pub(crate) fn with<T>(content: &mut Content, then: impl FnOnce(Journal<'_>) -> T) -> T {
    match content.as_file() {
        Some(file) => then(Journal::file(file)),
        None => then(Journal::reader(content)),
    }
}
