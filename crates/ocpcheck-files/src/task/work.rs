//! Runs a task, in any process. A byte range is read as whole lines.

use super::{Outcome, Piece, PieceSource, Range, Task};
use crate::content::hint::{HEAD, Hint};
use crate::content::{Failing, head_of};
use crate::{Document, Input, Kind, Row, Run};
use ocpcheck::Status;
use ocpcheck::private::PackedReport;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

/// How the bytes that are checked for a range lie in its file.
#[derive(Default)]
struct Placement {
    /// The offset in the file of the first byte.
    offset: u64,
    /// What the start of the file shows it to be.
    hint: Option<Hint>,
    line_feeds: Arc<OnceLock<u64>>,
}

impl Task {
    /// Checks the task's documents. `reopen` gives the bytes of an [`Input::reader`], from its name.
    ///
    /// A bad or unreadable input is a row.
    pub fn run(&self, run: &Run, mut reopen: impl FnMut(&Path) -> Box<dyn Read + Send>) -> io::Result<Outcome> {
        let mut placement = None;
        let open = |piece: &Piece| match (&piece.origin, self.range) {
            (PieceSource::File, Some(range)) => {
                let path = self.locate(piece);
                let (reader, placed) = open_range(&path, range)
                    .unwrap_or_else(|error| (Box::new(Failing(io::Error::other(error))), Placement::default()));
                placement = Some(placed);
                Input { has_path: true, ..Input::reader(path, reader).with_kind(Kind::Lines) }
            }
            (PieceSource::File, None) => Input::file(self.locate(piece)).with_kind(piece.kind),
            (PieceSource::Reader, _) => Input::reader(&piece.path, reopen(piece.path.as_ref())).with_kind(piece.kind),
            (PieceSource::Unreadable(cause), _) => Input::reader(&piece.path, Failing(io::Error::other(cause.clone()))),
        };
        let inputs: Vec<_> = self.pieces.iter().map(open).collect();
        let opened: Vec<_> = inputs.iter().map(|input| input.path.clone()).collect();
        let names: Vec<Arc<Path>> = self.pieces.iter().map(|piece| Path::new(&piece.path).into()).collect();

        // Which document an entry of a baseline excuses depends on all the others.
        let may_leave_out = self.failures_only && run.baseline.is_none();
        let (mut piece, mut rows, mut passed) = (0, Vec::new(), 0);
        let mut keep = |row: &Row<'_>| {
            let is_blank_range = placement.is_some() && row.document.start.is_none();
            if is_blank_range && row.report.status() != Status::Unchecked {
                // The range has no document, but its file has.
                return Ok(());
            } else if may_leave_out && row.report.is_ok() && !row.report.concerns_others() {
                passed += 1;
                return Ok(());
            }
            while !Arc::ptr_eq(&opened[piece], &row.document.path) {
                piece += 1;
            }
            let mut document = Document { path: names[piece].clone(), ..row.document.clone() };
            if let Some((placement, start)) = placement.as_ref().zip(document.start.as_mut()) {
                start.offset += placement.offset;
                document.hint = placement.hint.clone();
            }
            rows.push((std::mem::take(&mut passed), document, PackedReport::of(row.report)));
            io::Result::Ok(())
        };
        run.drive(None, None, inputs, &mut keep)?;
        let line_feeds = placement.and_then(|placement| placement.line_feeds.get().copied());
        Ok(Outcome { rows, passed_after: passed, line_feeds, shift: 0 })
    }

    /// The path of a piece for this process, which may have another working folder than the driver.
    fn locate(&self, piece: &Piece) -> PathBuf {
        Path::new(&self.folder).join(&piece.path)
    }
}

fn open_range(path: &Path, range: Range) -> io::Result<(Box<dyn Read + Send>, Placement)> {
    let file = File::open(path)?;
    let head = head_of(&file, HEAD)?;
    let lines = RangeReader::new(file, range)?;
    let placement = Placement { offset: lines.offset, hint: Hint::of(&head), line_feeds: lines.total.clone() };
    Ok((Box::new(lines), placement))
}

/// The lines of a range. Unless it starts at 0, its first line feed comes first, so that no line is taken for the
/// start of a file, which may be a byte order mark or the signature of an archive.
struct RangeReader {
    file: BufReader<File>,
    /// The offset of the next byte.
    offset: u64,
    end: Option<u64>,
    is_done: bool,
    line_feeds: u64,
    /// Gets the number of the range's line feeds, once all of it has been read.
    total: Arc<OnceLock<u64>>,
}

fn shrunk() -> io::Error {
    io::Error::other("the file shrank while it was checked")
}

impl RangeReader {
    fn new(mut file: File, range: Range) -> io::Result<Self> {
        if file.metadata()?.len() < range.end.unwrap_or(range.start) {
            return Err(shrunk());
        }
        file.seek(SeekFrom::Start(range.start))?;
        let (mut file, mut offset, mut is_done) = (BufReader::new(file), range.start, false);
        while range.start > 0 && !is_done {
            let bytes = file.fill_buf()?;
            let (line_feed, length) = (memchr::memchr(b'\n', bytes), bytes.len());
            file.consume(line_feed.unwrap_or(length));
            offset += line_feed.unwrap_or(length) as u64;
            is_done = length == 0 || range.end.is_some_and(|end| offset >= end);
            if line_feed.is_some() {
                break;
            }
        }
        Ok(Self { file, offset, end: range.end, is_done, line_feeds: 0, total: Arc::default() })
    }
}

impl Read for RangeReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut count = if self.is_done { 0 } else { self.file.read(buffer)? };
        let left = self.end.map_or(u64::MAX, |end| end.saturating_sub(self.offset));
        let (inside, beyond) = buffer[..count].split_at(left.min(count as u64) as usize);
        self.line_feeds += memchr::memchr_iter(b'\n', inside).count() as u64;
        if let Some(line_feed) = memchr::memchr(b'\n', beyond) {
            (count, self.is_done) = (inside.len() + line_feed + 1, true);
        }
        if count == 0 && !buffer.is_empty() {
            if !self.is_done && self.end.is_some() && left > 0 {
                return Err(shrunk());
            }
            self.total.get_or_init(|| self.line_feeds);
        }
        self.offset += count as u64;
        Ok(count)
    }
}
