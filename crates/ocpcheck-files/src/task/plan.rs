//! Divides inputs into tasks of about one size.

use super::range::Range;
use super::{Piece, PieceSource, Task};
use crate::hint::{BYTE_ORDER_MARK, HEAD, is_plain};
use crate::input::InputSource;
use crate::{Input, Kind, Run};
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::iter::Peekable;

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
    split: Option<Split>,
}

/// A file that is being divided into ranges.
#[derive(Debug)]
struct Split {
    piece: Piece,
    size: u64,
    /// The offset of the next range.
    start: u64,
}

impl<I: Iterator<Item = Input>> Plan<I> {
    /// Plans the inputs, with about `task_size` bytes in a task.
    pub fn new(inputs: impl IntoIterator<IntoIter = I>, _: &Run, task_size: u64) -> Self {
        Self {
            inputs: inputs.into_iter().peekable(),
            task_size: task_size.max(1),
            folder: std::env::current_dir().unwrap_or_default().into(),
            failures_only: false,
            split: None,
        }
    }

    /// With `true`, a [`Gatherer`](super::Gatherer) gives only the rows that are not ok, and counts the others. Tasks then
    /// send nothing but a count for the documents that pass whatever the other tasks find.
    pub fn failures_only(self, failures_only: bool) -> Self {
        Self { failures_only, ..self }
    }

    fn task(&self, pieces: Vec<Piece>, range: Option<Range>) -> Task {
        Task { folder: self.folder.clone(), pieces, range, failures_only: self.failures_only }
    }

    fn next_range(&mut self, split: Split) -> Task {
        let end = Some(split.start.saturating_add(self.task_size)).filter(|&end| end < split.size);
        let task = self.task(vec![split.piece.clone()], Some(Range { start: split.start, end }));
        self.split = end.map(|start| Split { start, ..split });
        task
    }
}

impl<I: Iterator<Item = Input>> Iterator for Plan<I> {
    type Item = Task;

    fn next(&mut self) -> Option<Task> {
        if let Some(split) = self.split.take() {
            return Some(self.next_range(split));
        }
        let first = self.inputs.next()?;
        if let Some(split) = Split::of(&first, self.task_size) {
            return Some(self.next_range(split));
        }
        let (mut room, mut pieces) = (self.task_size.saturating_sub(weight(&first)), vec![Piece::of(&first)]);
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

impl Split {
    fn of(input: &Input, task_size: u64) -> Option<Self> {
        let piece = Piece::of(input);
        let is_file_of_lines = input.kind() == Kind::Lines && matches!(piece.origin, PieceSource::File);
        let size = input.size().filter(|&size| is_file_of_lines && size > task_size)?;
        let mut head = Vec::new();
        File::open(input.path()).ok()?.take(HEAD as u64).read_to_end(&mut head).ok()?;
        // A file with no document has a row of its own, which no range could tell.
        let has_document = !head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&head).trim_ascii().is_empty();
        (has_document && is_plain(&head)).then_some(Self { piece, size, start: 0 })
    }
}

impl Piece {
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
