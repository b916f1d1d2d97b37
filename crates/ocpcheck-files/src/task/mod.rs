//! One run as tasks for other processes.
//!
//! A driver makes a [`Plan`] of its inputs, has each [`Task`] run anywhere, and hands the outcomes to a [`Gatherer`] in
//! the plan's order. The rows are then those of one [`Run`](crate::Run), as the `json` format writes them. Tasks and
//! outcomes travel through serde, between processes of the same release. A task changes nothing, so it may be retried.
//!
//! ```
//! use ocpcheck::Options;
//! use ocpcheck_files::task::{Gatherer, Plan};
//! use ocpcheck_files::{Input, Run};
//!
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("runs.jsonl");
//! std::fs::write(&path, "{}\n\n{oops\n")?;
//!
//! let run = Run::new(Options::default());
//! let (mut gatherer, mut rows) = (Gatherer::for_run(&run), Vec::new());
//! // There is no reader among the inputs, so none has to be opened again.
//! let reopen = |_: &_| unreachable!();
//! for task in Plan::new([Input::file(&path)], &run, 4) {
//!     let mut outcome = task.run(&run, reopen)?;
//!     gatherer.compare(&task, &mut outcome);
//!     rows.extend(gatherer.rows(outcome)?);
//! }
//! while let Some(row) = gatherer.next_waiting_row()? {
//!     rows.push(row);
//! }
//! assert!(rows.len() == 2 && rows[1].contains("runs.jsonl:3"));
//! # Ok::<(), std::io::Error>(())
//! ```

mod gather;
mod plan;
mod range;
mod work;

pub use gather::Gatherer;
#[doc(hidden)]
pub use gather::Totals;
pub use plan::Plan;

use crate::Document;
use crate::Kind;
use ocpcheck::private::PackedReport;
use range::Range;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;

/// A group of inputs, or a byte range of a plain JSON Lines file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    /// The driver's working folder, from which relative paths start.
    folder: OsString,
    /// The task's inputs. There is only one if the task has a range.
    pieces: Vec<Piece>,
    range: Option<Range>,
    failures_only: bool,
}

/// An [`Input`](crate::Input) that can travel.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Piece {
    path: OsString,
    #[serde(with = "KindForSerde")]
    kind: Kind,
    origin: PieceSource,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Kind")]
enum KindForSerde {
    Document,
    Lines,
    Journal,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum PieceSource {
    File,
    Reader,
    /// An input that cannot be read, with the cause.
    Unreadable(String),
}

/// What a [`Task`] found, for a [`Gatherer`].
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    /// The task's rows, not yet compared with any other document. Each comes after so many that passed and were left out.
    rows: Vec<(u64, Document, PackedReport)>,
    /// How many documents passed after the last row, and were left out.
    passed_after: u64,
    /// How many line feeds are in the task's range. `None` if it could not be read to its end.
    line_feeds: Option<u64>,
    /// What to add to a row's line to make it count from the start of the file.
    shift: u64,
}
