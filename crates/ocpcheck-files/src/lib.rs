//! From paths to reports: folders, archives, JSON Lines, many documents at once, and safe output.
//!
//! [`Inputs`] expands arguments as `ocpcheck validate` does. A [`Run`] checks them within one memory budget, compares
//! their slates, and hands a [`Row`] for each document to a [`Reporter`], in order. The crate prints nothing.
//!
//! ```
//! use ocpcheck::Options;
//! use ocpcheck_files::{Input, Row, Run};
//!
//! let input = Input::reader("runs.jsonl", &b"{}\n\n{oops\n"[..]);
//! let mut names = Vec::new();
//! Run::new(Options::default()).check([input], &mut |row: &Row<'_>| {
//!     names.push(row.document.name().into_owned());
//!     std::io::Result::Ok(())
//! })?;
//! assert_eq!(names, ["runs.jsonl:1", "runs.jsonl:3"]);
//! # Ok::<(), std::io::Error>(())
//! ```

#![warn(missing_docs)]

mod advice;
mod archive;
pub mod baseline;
mod blocking;
mod content;
mod document;
pub mod filter;
mod follow;
mod gate;
mod hint;
mod identity;
mod input;
mod journal;
mod lines;
mod progress;
mod reporter;
pub mod rewrite;
mod row;
mod run;
mod show;
mod staging;
pub mod task;
#[doc(hidden)]
pub mod wording;

#[doc(hidden)]
pub use advice::Note;
#[doc(hidden)]
pub use blocking::Blocking;
#[doc(hidden)]
pub use content::Content;
pub use document::{Document, Start};
#[doc(hidden)]
pub use input::Skipped;
pub use input::{Input, Inputs, Kind};
#[doc(hidden)]
pub use journal::non_journal_form;
#[doc(hidden)]
pub use progress::Progress;
pub use reporter::Reporter;
pub use row::Row;
pub use run::Run;
#[doc(hidden)]
pub use staging::Target;
#[doc(hidden)]
pub use staging::{remove_temporaries, track_temporaries};
#[doc(hidden)]
pub use wording::waiting_bytes;
