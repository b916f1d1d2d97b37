//! Findings: their codes, the conditions under which they hold, and their capped, sorted collection.

mod code;
mod collector;
mod condition;
mod drafts;
mod listing;
mod sorter;

pub use code::{Code, Level, ParseCodeError};
pub(crate) use collector::{Collector, Watcher};
pub(crate) use condition::{Condition, Knowledge, Producer};
pub(crate) use drafts::Drafts;
pub(crate) use listing::Listing;

use crate::halt::Result;
use crate::json::{Path, Position};
use serde::Serialize;
use std::fmt;

/// One breach of one rule. Its texts hold no control character, and long values in them are shortened.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The level of `code`.
    pub level: Level,
    /// The rule.
    pub code: Code,
    /// Such as `$['nodes'][3]['group']`.
    pub path: String,
    /// For people: its wording may change in any release.
    pub message: String,
    /// The start of the record, else of the top-level member, or the place of a syntax error.
    #[serde(flatten)]
    pub position: Position,
}

impl Finding {
    pub(crate) fn new(code: Code, position: Position, path: String, message: String) -> Self {
        Self { level: code.level(), code, path, message, position }
    }
}

/// Findings that are counted together: whether they hold is settled for all of them at once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Bucket {
    pub code: Code,
    pub condition: Condition,
}

/// Which findings can still matter.
#[derive(Clone, Copy)]
pub(crate) struct Filter {
    /// A bit for each code that is reported.
    codes: u128,
    pub possible: Condition,
}

impl Filter {
    pub fn admits(self, bucket: Bucket) -> bool {
        self.codes >> bucket.code as u8 & 1 == 1 && bucket.condition.overlaps(self.possible)
    }
}

/// Where a rule puts its findings. `record` counts from the start of the batch, and `path` from that record.
pub(crate) trait Sink {
    fn add(&mut self, record: u32, bucket: Bucket, path: &Path<'_>, message: fmt::Arguments<'_>);

    /// Fails once the reading should end.
    fn proceed(&mut self) -> Result<()> {
        Ok(())
    }
}
