//! Joins the outcomes of tasks into the rows of one run.

use super::{Outcome, Task};
use crate::run::{Across, Checked};
use crate::{Row, Run};
use ocpcheck::Report;
use std::io;

/// How many documents of a run have had each verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// The documents that are [ok](Report::is_ok).
    pub passed: u64,
    /// All other rows, those that are unchecked too.
    pub failed: u64,
    /// The sum of [`Report::uncompared_runs`].
    pub uncompared_runs: u64,
}

impl Totals {
    /// Counts a report that has its last findings.
    pub fn add(&mut self, report: &Report) {
        *if report.is_ok() { &mut self.passed } else { &mut self.failed } += 1;
        self.uncompared_runs += report.uncompared_runs();
    }
}

/// Applies the rules across documents to the outcomes of tasks, and numbers the lines of byte ranges.
///
/// Each outcome goes to [`compare`](Self::compare) and then to [`rows`](Self::rows). Both take them in the plan's
/// order, but the first may be any number of tasks ahead.
pub struct Gatherer {
    across: Across,
    /// How many line feeds of the current file come before its next range. `None` once a range could not be read.
    line_feeds: Option<u64>,
    /// How many findings of each code a row lists.
    cap: u64,
    fail_fast: bool,
    /// Whether the tasks are those of [`Plan::failures_only`](super::Plan::failures_only).
    failures_only: bool,
    /// The counts of the whole run, once [`next_waiting_row`](Self::next_waiting_row) has given `None`.
    #[doc(hidden)]
    pub totals: Totals,
    /// Whether [`Options::fail_fast`](ocpcheck::Options::fail_fast) has met an error, so that no more rows will come.
    #[doc(hidden)]
    pub is_over: bool,
}

impl Gatherer {
    /// Gives the rows of [`Run::check`], with that run's flows. Rows that a later flow could change are kept back, and
    /// all after them, for [`next_waiting_row`](Self::next_waiting_row).
    pub fn for_run(run: &Run) -> Self {
        Self {
            across: Across::new(run, !run.options.fail_fast),
            line_feeds: None,
            cap: run.options.max_findings.unwrap_or(u64::MAX),
            fail_fast: run.options.fail_fast,
            failures_only: false,
            totals: Totals::default(),
            is_over: false,
        }
    }

    /// Places the outcome of the next task after all before it.
    pub fn compare(&mut self, task: &Task, outcome: &mut Outcome) {
        self.failures_only = task.failures_only;
        let Some(range) = task.range else { return };
        match if range.start == 0 { Some(0) } else { self.line_feeds } {
            Some(before) => {
                self.line_feeds = outcome.line_feeds.map(|count| before + count);
                outcome.shift = before;
            }
            // As in one run, a failed read has one row, and ends its file.
            None => *outcome = Outcome::default(),
        }
    }

    /// The rows that the next task makes ready, each as the JSON text that the `json` format has for it.
    pub fn rows(&mut self, outcome: Outcome) -> io::Result<Vec<String>> {
        let mut rows = Vec::new();
        for (passed_before, mut document, report) in outcome.rows {
            if self.is_over {
                break;
            }
            self.totals.passed += passed_before;
            if let Some(start) = &mut document.start {
                start.line += outcome.shift;
            }
            let mut checked = Checked::new(document, self.across.unpack(&report));
            let is_ready = self.across.admit(&mut checked);
            self.is_over = self.fail_fast && checked.report.errors() > 0;
            if is_ready {
                rows.extend(self.conclude(checked.row())?);
            } else if self.across.is_full() {
                while let Some(row) = self.next_waiting_row()? {
                    rows.push(row);
                }
            }
        }
        self.totals.passed += if self.is_over { 0 } else { outcome.passed_after };
        Ok(rows)
    }

    /// After the last task, the next of the rows that were kept back. Call it until it gives `None`.
    pub fn next_waiting_row(&mut self) -> io::Result<Option<String>> {
        while let Some(released) = self.across.release() {
            if let Some(row) = self.conclude(released.row())? {
                return Ok(Some(row));
            }
        }
        Ok(None)
    }

    /// Counts a document that has its last findings, and returns its row if that is wanted.
    fn conclude(&mut self, row: Row<'_>) -> io::Result<Option<String>> {
        self.totals.add(row.report);
        if self.failures_only && row.report.is_ok() {
            return Ok(None);
        }
        Ok(Some(serde_json::to_string(&row.json(self.cap)?)?))
    }
}

impl std::fmt::Debug for Gatherer {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Gatherer").field("totals", &self.totals).finish_non_exhaustive()
    }
}
