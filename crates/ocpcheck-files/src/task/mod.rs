//! One run as tasks for other processes.
//!
//! A driver makes a [`Plan`] of its inputs, has each [`Task`] run anywhere, and hands the outcomes to a [`Gatherer`] in
//! the plan's order. The rows are then those of one [`Run`], as the `json` format writes them. Tasks and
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
mod work;

pub use gather::Gatherer;
#[doc(hidden)]
pub use gather::Totals;

use crate::content::head_of;
use crate::content::hint::{HEAD, is_plain, without_mark};
use crate::input::InputSource;
use crate::{Document, Input, Kind, Run};
use ocpcheck::private::PackedReport;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::fs::File;
use std::iter::Peekable;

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

/// An [`Input`] that can travel.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Piece {
    path: OsString,
    kind: Kind,
    origin: PieceSource,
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

/// A byte range of plain JSON Lines, cut anywhere.
/// It has the lines that follow its line feeds, wherever they end, and at 0 also the first line.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Range {
    start: u64,
    /// The offset after the range. The last range has none, since the file may have grown.
    end: Option<u64>,
}

const MAX_PIECES: usize = 1000;
/// Paths that mean something else in each process.
const OF_THIS_PROCESS: [&str; 3] = ["/dev/stdin", "/dev/fd", "/proc/self"];
const ONLY_HERE: &str = "a pipe or standard input cannot be sent to another process; save it as a file";

/// The tasks of a run, in order: groups of small files, large files, and byte ranges of plain JSON Lines.
///
/// Of an [`Input::reader`] only the name travels, in a task of its own. A pipe cannot travel, and is `unchecked`.
#[derive(Debug)]
pub struct Plan<I: Iterator<Item = Input>> {
    inputs: Peekable<I>,
    task_size: u64,
    folder: OsString,
    failures_only: bool,
    /// The file that is being divided into ranges, and its bytes that no task has yet.
    divided: Option<(Piece, std::ops::Range<u64>)>,
}

impl<I: Iterator<Item = Input>> Plan<I> {
    /// Plans the inputs, with about `task_size` bytes in a task.
    pub fn new(inputs: impl IntoIterator<IntoIter = I>, _: &Run, task_size: u64) -> Self {
        Self {
            inputs: inputs.into_iter().peekable(),
            task_size: task_size.max(1),
            folder: std::env::current_dir().unwrap_or_default().into(),
            failures_only: false,
            divided: None,
        }
    }

    /// With `true`, a [`Gatherer`] gives only the rows that are not ok, and counts the others. Tasks then
    /// send nothing but a count for the documents that pass whatever the other tasks find.
    pub fn failures_only(self, failures_only: bool) -> Self {
        Self { failures_only, ..self }
    }

    fn task(&self, pieces: Vec<Piece>, range: Option<Range>) -> Task {
        Task { folder: self.folder.clone(), pieces, range, failures_only: self.failures_only }
    }

    /// The task of the first range of the `rest` of a file.
    fn divide(&mut self, piece: Piece, rest: std::ops::Range<u64>) -> Task {
        let end = Some(rest.start.saturating_add(self.task_size)).filter(|&end| end < rest.end);
        self.divided = end.map(|end| (piece.clone(), end..rest.end));
        self.task(vec![piece], Some(Range { start: rest.start, end }))
    }
}

impl<I: Iterator<Item = Input>> Iterator for Plan<I> {
    type Item = Task;

    fn next(&mut self) -> Option<Task> {
        if let Some((piece, rest)) = self.divided.take() {
            return Some(self.divide(piece, rest));
        }
        let first = self.inputs.next()?;
        let piece = Piece::of(&first);
        if let Some(size) = first.size().filter(|&size| size > self.task_size && piece.can_be_divided()) {
            return Some(self.divide(piece, 0..size));
        }
        let (mut room, mut pieces) = (self.task_size.saturating_sub(weight(&first)), vec![piece]);
        while pieces.len() < MAX_PIECES
            && let Some(input) = self.inputs.next_if(|input| weight(input) < room)
        {
            room -= weight(&input);
            pieces.push(Piece::of(&input));
        }
        Some(self.task(pieces, None))
    }
}

/// How many bytes there are likely to be to check.
fn weight(input: &Input) -> u64 {
    input.name.expected_bytes(input.size().unwrap_or(u64::MAX))
}

impl Piece {
    /// Whether it is a plain file of JSON Lines. One with no document has a row of its own, which no range could tell.
    fn can_be_divided(&self) -> bool {
        let has_plain_document = |head: Vec<u8>| !without_mark(&head).trim_ascii().is_empty() && is_plain(&head);
        matches!((self.kind, &self.origin), (Kind::Lines, PieceSource::File))
            && File::open(&self.path).and_then(|file| head_of(file, HEAD)).is_ok_and(has_plain_document)
    }

    fn of(input: &Input) -> Self {
        let is_shared = || !OF_THIS_PROCESS.iter().any(|start| input.path().starts_with(start));
        let origin = match &input.source {
            InputSource::File { size: Some(_), .. } if is_shared() => PieceSource::File,
            InputSource::File { .. } | InputSource::Stdin => PieceSource::Unreadable(ONLY_HERE.into()),
            InputSource::Reader(_) => PieceSource::Reader,
            InputSource::Unreadable(error) => PieceSource::Unreadable(error.to_string()),
        };
        Self { path: input.path().into(), kind: input.kind(), origin }
    }
}
