//! Serves a watcher and fail-fast while a journal is read.
//!
//! Most findings come from the live check. When that cannot tell what the lines so far amount to, they get a
//! *review*: the final check, as of a partial journal.

use super::announced::Announced;
use super::assembly::Assembly;
use super::contents::Contents;
use super::first_pass::{FirstPass, Observer};
use super::live::{self, Live};
use super::outline::Part;
use super::text::Span;
use crate::budget::Meter;
use crate::finding::{Finding, Watcher};
use crate::halt::{Halt, Result};
use crate::index::Ids;
use crate::limits::MIB;
use crate::pipeline::{PieceChecker, Setup};
use crate::report::{Ending, Report};
use crate::spill::Store;
use std::cell::RefCell;
use std::sync::Arc;

/// Reviews for new headers may together read this much, and twice the journal.
const FREE_REVIEWS: u64 = 16 * MIB as u64;

/// How the first pass over a watched journal has ended.
pub(super) enum Watched<'w> {
    /// Fail-fast or the watcher has ended the check, with the report of a review.
    Stopped(Box<Report>),
    /// Every line has been read. The final check has still to tell the watcher what it does not know.
    ToTheEnd { is_partial: bool, announced: Box<Announced<'w>> },
}

/// Runs the first pass, and meanwhile tells the `watcher` of each finding that is certain.
pub(super) fn read<'w>(
    setup: &Setup,
    first_pass: &mut FirstPass<'_, '_, '_>,
    watcher: Option<Watcher<'w>>,
    store: Arc<Store>,
) -> Result<Watched<'w>> {
    let (options, budget, meter) = (&setup.options, first_pass.budget, Meter::default());
    let announced = RefCell::new(Announced::new(watcher, budget.findings / 2, store.clone()));
    let is_partial = {
        let mut announce = |finding: &Finding| announced.borrow_mut().announce(finding);
        let mut findings = setup.collector(live::baseline(options), budget.findings / 2, store, Some(&mut announce));
        // Only a review may stop the check, since the rest of a line may mend its error.
        findings.collect_all();
        let ids = Ids::new(&meter, 1, true);
        let live = Live::new(PieceChecker::new(setup, budget, &ids, findings), &budget, options.ordered);
        let stops_at_error = options.fail_fast;
        let mut watch =
            Watch { setup, live, announced: &announced, stops_at_error, reviewed: 0, offset: 0, final_review: None };
        let read = first_pass.run(Some(&mut watch));
        if let Some(report) = watch.final_review {
            return Ok(Watched::Stopped(report.into()));
        }
        read?
    };
    Ok(Watched::ToTheEnd { is_partial, announced: announced.into_inner().into() })
}

struct Watch<'w, 'a> {
    setup: &'w Setup,
    live: Live<'w>,
    announced: &'w RefCell<Announced<'a>>,
    /// Whether an error of the live check calls for a review.
    stops_at_error: bool,
    /// The bytes that reviews have read.
    reviewed: u64,
    /// The offset at which the latest piece ends.
    offset: u64,
    /// The review that has ended the check.
    final_review: Option<Report>,
}

impl Observer for Watch<'_, '_> {
    fn piece(
        &mut self,
        contents: &Contents<'_>,
        part: Part,
        span: Span,
        text: Option<&[u8]>,
        bytes: Option<&[u8]>,
    ) -> Result<()> {
        self.offset = span.end();
        match self.live.check(contents, part, span, text, bytes) {
            // The rest of the line still belongs in the report.
            Err(halt) if matches!(*halt, Halt::Abandoned) => Ok(()),
            checked => checked,
        }
    }

    fn line(&mut self, contents: &Contents<'_>) -> Result<()> {
        match self.live.end_line() {
            Err(halt) if !matches!(*halt, Halt::Abandoned) => return Err(halt),
            _ => {}
        }
        let has_error = self.stops_at_error && self.live.has_met_error();
        let is_due = self.live.has_new_header && self.reviewed <= FREE_REVIEWS + self.offset;
        if !has_error && !is_due && !self.announced.borrow().is_over() {
            return Ok(());
        }
        // If the error is gone, its own line has mended it. Then the final check has to find the next.
        self.stops_at_error &= !has_error;
        (self.live.has_new_header, self.reviewed) = (false, self.reviewed + self.offset);
        let assembly =
            Assembly { setup: self.setup, contents, is_partial: true, held: self.live.memory(), without: None };
        let mut report = assembly.check(None)?;
        if report.reason().is_none() {
            self.announced.borrow_mut().catch_up(&report.listing)?;
            if !(self.announced.borrow().is_over() || self.setup.options.fail_fast && report.errors() > 0) {
                return Ok(());
            }
            report.ending = Ending::Stopped;
        }
        self.final_review = Some(report);
        Err(Halt::Stopped.into())
    }
}
