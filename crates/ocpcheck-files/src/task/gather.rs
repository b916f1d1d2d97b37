//! Joins the outcomes of tasks into the rows of one run.

use super::{Outcome, Task};
use crate::run::across::Across;
use crate::{Document, Row, Run};
use ocpcheck::{Options, Report};
use std::io;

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
    /// Whether a flow that comes too late is an error, as it must be for a caller that knows nothing of flows.
    refuses_late_flows: bool,
    is_over: bool,
}

impl Gatherer {
    /// A gatherer for tasks with these options. It keeps no row back, so it compares a run only with the flows before
    /// it, and [`rows`](Self::rows) fails at a flow that comes after its runs. See [`for_run`](Self::for_run).
    pub fn new(options: &Options) -> Self {
        Self { refuses_late_flows: true, ..Self::with(&Run::new(options.clone()), false) }
    }

    /// Gives the rows of [`Run::check`], with that run's flows. Rows that a later flow could change are kept back, and
    /// all after them, for [`next_waiting_row`](Self::next_waiting_row).
    pub fn for_run(run: &Run) -> Self {
        Self::with(run, true)
    }

    fn with(run: &Run, may_wait: bool) -> Self {
        Self {
            across: Across::new(run, may_wait),
            line_feeds: None,
            cap: run.options.max_findings.unwrap_or(u64::MAX),
            fail_fast: run.options.fail_fast,
            refuses_late_flows: false,
            is_over: false,
        }
    }

    /// Places the outcome of the next task after all before it. No task has to run again, so it returns `None`.
    pub fn compare(&mut self, task: &Task, outcome: &mut Outcome) -> Option<Task> {
        let range = task.range?;
        match if range.start == 0 { Some(0) } else { self.line_feeds } {
            Some(before) => {
                self.line_feeds = outcome.line_feeds.map(|count| before + count);
                outcome.shift = before as i64 - range.counted as i64;
            }
            // As in one run, a failed read has one row, and ends its file.
            None => *outcome = Outcome::default(),
        }
        None
    }

    /// The rows that the next task makes ready, each as the JSON text that the `json` format has for it.
    pub fn rows(&mut self, outcome: Outcome) -> io::Result<Vec<String>> {
        let mut rows = Vec::with_capacity(outcome.rows.len());
        for (document, report) in outcome.rows {
            if self.is_over {
                break;
            }
            let (mut document, mut report) = (document.unpack(), self.across.unpack(&report));
            if let Some(start) = &mut document.start {
                start.line = start.line.saturating_add_signed(outcome.shift);
            }
            let (_, is_ready) = self.across.admit(&document, &mut report);
            if self.refuses_late_flows && report.uncompared_runs() > 0 {
                let (name, runs) = (document.name(), report.uncompared_runs());
                return Err(io::Error::other(format!("the flow in {name} comes after {runs} of its runs")));
            }
            self.is_over = self.fail_fast && report.errors() > 0;
            if is_ready {
                rows.push(self.json(&document, &report)?);
            } else if self.across.is_full() {
                while let Some(row) = self.next_waiting_row()? {
                    rows.push(row);
                }
            }
        }
        Ok(rows)
    }

    /// After the last task, the next of the rows that were kept back. Call it until it gives `None`.
    pub fn next_waiting_row(&mut self) -> io::Result<Option<String>> {
        self.across.release().map(|row| self.json(&row.document, &row.report)).transpose()
    }

    fn json(&self, document: &Document, report: &Report) -> io::Result<String> {
        Ok(serde_json::to_string(&Row { document, report }.json(self.cap)?)?)
    }

    /// Whether [`Options::fail_fast`] has met an error, so that no more rows will come.
    pub fn is_over(&self) -> bool {
        self.is_over
    }
}

impl std::fmt::Debug for Gatherer {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Gatherer").field("is_over", &self.is_over).finish_non_exhaustive()
    }
}
