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

pub mod baseline;
mod content;
pub mod filter;
mod gate;
mod input;
pub mod rewrite;
mod row;
mod run;
mod show;
mod staging;
pub mod task;
#[doc(hidden)]
pub mod wording;

pub use content::lines::Start;
pub use input::{Input, Inputs, Kind};
pub use row::{Document, Reporter, Row};
pub use run::Run;

// What only the command and the Python module need.
#[doc(hidden)]
pub use {
    content::{Blocking, Content, Progress, head_of, non_journal_form},
    input::{FolderRules, Skipped, path_from},
    row::Note,
    staging::{Target, remove_temporaries, track_temporaries},
    wording::waiting_bytes,
};
