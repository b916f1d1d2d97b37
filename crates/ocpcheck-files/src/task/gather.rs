//! Joins the outcomes of tasks into the rows of one run.

use super::renumber::renumber;
use super::{Again, Outcome, Task};
use ocpcheck::{Options, Slates};
use std::io;

/// Compares slates across tasks, and numbers the lines of byte ranges. It holds nothing but the slates.
///
/// Each outcome goes to [`compare`](Self::compare) and then to [`rows`](Self::rows). Both take them in the plan's
/// order, but the first may be any number of tasks ahead.
#[derive(Debug)]
pub struct Gatherer {
    slates: Slates,
    /// How many line feeds of the current file come before its next range. `None` once a range could not be read.
    line_feeds: Option<u64>,
    fail_fast: bool,
    is_over: bool,
}

impl Gatherer {
    /// With the options that the tasks run with.
    pub fn new(options: &Options) -> Self {
        Self { slates: Slates::new(options), line_feeds: None, fail_fast: options.fail_fast, is_over: false }
    }

    /// Compares the documents of the next task with all before them.
    ///
    /// If one differs from the first of its slate, it returns a task whose outcome takes the place of this one.
    pub fn compare(&mut self, task: &Task, outcome: &mut Outcome) -> Option<Task> {
        if let Some(range) = task.range {
            // As in one run, a failed read has one row, and ends its file.
            let Some(before) = (if range.start == 0 { Some(0) } else { self.line_feeds }) else {
                *outcome = Outcome::default();
                return None;
            };
            self.line_feeds = outcome.line_feeds.map(|count| before + count);
            outcome.shift = before as i64 - range.counted as i64;
        }
        let name = |index: usize| {
            let row = &outcome.rows[index];
            let file = task.pieces[row.piece].path.to_string_lossy();
            row.line.map_or(file.to_string(), |line| format!("{file}:{}", line.saturating_add_signed(outcome.shift)))
        };
        let firsts = self.slates.admit(std::mem::take(&mut outcome.memberships), name)?;
        Some(Task { again: Some(Again { firsts, shift: outcome.shift }), ..task.clone() })
    }

    /// The rows of the next task, each as the JSON text that the `json` format has for it.
    pub fn rows(&mut self, outcome: Outcome) -> io::Result<Vec<String>> {
        let mut rows = Vec::with_capacity(outcome.rows.len());
        for row in outcome.rows {
            if self.is_over {
                break;
            }
            self.is_over = self.fail_fast && row.has_error;
            rows.push(match row.line.filter(|_| outcome.shift != 0) {
                Some(line) => renumber(&row.json, line.saturating_add_signed(outcome.shift))?,
                None => row.json,
            });
        }
        Ok(rows)
    }

    /// Whether [`Options::fail_fast`] has met an error, so that no more rows will come.
    pub fn is_over(&self) -> bool {
        self.is_over
    }
}
