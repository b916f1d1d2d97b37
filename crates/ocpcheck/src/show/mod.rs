//! Finds values in a document by their paths, and records by the ids that they define or name.
//!
//! Each match is written as one line of JSON, in the document's order. The search makes one pass, checks no rule, and
//! stops as soon as it has all. It goes past damage as a check does, so both count the same records.
//!
//! ```
//! use ocpcheck::{Options, show::Query};
//!
//! let document = r#"{"nodes": [{"id": "build"}, {"id": "check"}]}"#;
//! let query = Query::new(["nodes[1].id".parse()?], ["deploy"]);
//! let mut lines = Vec::new();
//! let shown = query.show(Options::default(), document.as_bytes(), &mut lines)?;
//! assert_eq!(
//!     String::from_utf8(lines)?.trim_end(),
//!     r#"{"path":"$['nodes'][1]['id']","line":1,"column":36,"offset":35,"value":"check"}"#
//! );
//! assert_eq!(shown.unmatched_ids, ["deploy"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod ids;
mod matcher;
mod output;
mod search;
mod selector;

pub use selector::{ParseSelectorError, Selector};

use crate::budget::Budget;
use crate::halt::{Advice, Flaw, Halt, Reason, Result};
use crate::json::Position;
use crate::options::Options;
use crate::pipeline::{Validator, damaged, refused};
use crate::reader::{Batches, Input, Reader, Trust};
use crate::report::Report;
use ids::WantedIds;
use matcher::Matcher;
use output::MatchWriter;
use search::Searcher;
use std::fs::File;
use std::io::{self, Read, Write};

/// Turns a position in a document into one in the input that holds the document.
pub(crate) type Locate<'l> = &'l mut dyn FnMut(Position) -> Result<Position>;

/// What to look for.
///
/// A match is the line `{"path", "line", "column", "offset", "value"}`. The position is that of the value's first byte,
/// and the value has its own bytes, with a space for each line break. No line is begun before its value has ended: a long
/// one waits in [`Options::temp_dir`].
#[derive(Clone, Debug)]
pub struct Query {
    paths: Vec<Selector>,
    ids: Vec<String>,
}

/// How a search ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Shown {
    /// How many lines were written.
    pub matches: u64,
    /// The paths that matched nothing, as they were spelt.
    pub unmatched_paths: Vec<String>,
    /// The ids that no record defines or names.
    pub unmatched_ids: Vec<String>,
    /// Set if some of the input could not be searched, so that matches may be missing. Of several losses it is the first.
    pub obstacle: Option<Obstacle>,
}

/// Why some of the input could not be searched. It has either a flaw or a reason, unless it is a journal's lost line.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Obstacle {
    /// For people: its wording may change in any release.
    pub message: String,
    /// Where it stands in the input.
    pub position: Position,
    /// What is wrong with the input, if that is at fault.
    pub flaw: Option<Flaw>,
    /// Why the search failed, if the input is not at fault.
    pub reason: Option<Reason>,
    /// What might get past it.
    pub advice: Option<Advice>,
}

impl Shown {
    /// Whether every path and id has a match, and the search met no obstacle.
    pub fn is_ok(&self) -> bool {
        self.unmatched_paths.is_empty() && self.unmatched_ids.is_empty() && self.obstacle.is_none()
    }
}

impl Query {
    /// Asks for the values at `paths`, and for the records that define or name one of `ids`.
    pub fn new(paths: impl IntoIterator<Item = Selector>, ids: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { paths: paths.into_iter().collect(), ids: ids.into_iter().map(Into::into).collect() }
    }

    /// Writes the matches in one document to `out`. Neither needs buffering. An error is one of `out`.
    ///
    /// Of the options, only those for threads, memory, spilling and cancelling count.
    pub fn show(&self, options: Options, mut reader: impl Read, mut out: impl Write) -> io::Result<Shown> {
        let validator = Validator::new(options);
        self.search(&validator, validator.budget(), Input::stream(&mut reader), &mut Ok, &mut out)
    }

    /// Like [`show`](Self::show), for a file from its current offset. A regular file is searched on several threads.
    pub fn show_file(&self, options: Options, file: &File, mut out: impl Write) -> io::Result<Shown> {
        let Some(input) = Input::file(file) else { return self.show(options, file, out) };
        let validator = Validator::new(options);
        self.search(&validator, validator.budget(), input, &mut Ok, &mut out)
    }

    /// Like [`show`](Self::show), for a line of JSON Lines that starts at this line, column and offset of its file.
    #[doc(hidden)]
    pub fn show_line(
        &self,
        options: Options,
        [line, column, offset]: [u64; 3],
        mut reader: impl Read,
        mut out: impl Write,
    ) -> io::Result<Shown> {
        let (validator, start) = (Validator::new(options), Position { line, column, offset });
        self.search(&validator, validator.budget(), Input::stream(&mut reader), &mut |it| Ok(start.join(it)), &mut out)
    }

    pub(crate) fn search<'r>(
        &self,
        validator: &'r Validator,
        budget: Budget,
        input: Input<'r>,
        locate: Locate<'_>,
        out: &mut dyn Write,
    ) -> io::Result<Shown> {
        let (ids, output) = (WantedIds::new(&self.ids), MatchWriter::new(out, locate, &validator.options, &budget));
        let (mut matcher, mut damage) = (Matcher::new(&self.paths, &ids, output), None);
        let mut reader = Reader::new(input, Vec::new(), &budget, &validator.options, Trust::Wary);
        // Matches are written as soon as their bytes have come.
        reader.feed.is_live = reader.feed.input.may_wait;
        let searched = std::thread::scope(|scope| {
            let batches = Batches::new(scope, &ids, budget);
            Searcher { reader: &mut reader, matcher: &mut matcher, batches, index: 0 }.run(&mut damage)
        });
        let mut obstacle = match (searched, damage) {
            (Err(halt), _) => {
                Some(Obstacle::of(*halt, validator, reader.feed.framer.frontier(), reader.feed.input.error())?)
            }
            (Ok(()), damage) => damage.map(|damage| Obstacle::in_report(&damaged(validator, damage))).transpose()?,
        };
        if let Some(Obstacle { position, .. }) = &mut obstacle {
            *position = (matcher.output.locate)(*position).unwrap_or(Position::START);
        }
        let paths = self.paths.iter().enumerate().filter(|&(number, _)| !matcher.has_matched(number));
        Ok(Shown {
            matches: matcher.output.lines,
            unmatched_paths: paths.map(|(_, path)| path.to_string()).collect(),
            unmatched_ids: self.ids.iter().filter(|id| !matcher.has_found(id)).cloned().collect(),
            obstacle,
        })
    }

    /// The end of a search that halted before it had a document.
    pub(crate) fn unsearched(&self, halt: Halt, validator: &Validator, end: Position) -> io::Result<Shown> {
        Ok(Shown {
            matches: 0,
            unmatched_paths: self.paths.iter().map(Selector::to_string).collect(),
            unmatched_ids: self.ids.clone(),
            obstacle: Some(Obstacle::of(halt, validator, end, None)?),
        })
    }
}

impl Obstacle {
    /// Words a halt as a check would. The input was read up to `end`, where its reader gave `error`.
    fn of(halt: Halt, validator: &Validator, end: Position, error: Option<&io::Error>) -> io::Result<Self> {
        match halt {
            Halt::Write(error) => Err(error),
            halt => Self::in_report(&refused(validator, halt, end, error)),
        }
    }

    fn in_report(report: &Report) -> io::Result<Self> {
        let finding = report.findings().next().ok_or_else(|| io::Error::other("a refusal has no finding"))??;
        Ok(Self {
            message: finding.message,
            position: finding.position,
            flaw: report.flaw(),
            reason: report.reason(),
            advice: report.advice().filter(|&advice| advice != Advice::Partial),
        })
    }
}
