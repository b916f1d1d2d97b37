//! Serves a watcher and fail-fast while a journal is read.
//!
//! Most findings come from the live check. When that cannot tell what the lines so far amount to, they get a
//! *review*: the final check, as of a partial journal.

use super::assembly::Assembly;
use super::contents::Contents;
use super::first_pass::{FirstPass, PieceObserver, journal_store};
use super::live::{self, Live};
use super::pieces::Piece;
use crate::budget::Meter;
use crate::finding::{Code, Finding, KeptFinding, Listing, Watcher};
use crate::halt::{Halt, Result};
use crate::index::Ids;
use crate::limits::MIB;
use crate::pipeline::Validator;
use crate::report::{Ending, Report};
use crate::spill::{Sorter, Store};
use std::cell::RefCell;
use std::io::Write;
use std::ops::ControlFlow;
use std::sync::Arc;

/// Reviews for new headers may together read this much, and twice the journal.
const FREE_REVIEWS: u64 = 16 * MIB as u64;

/// Runs both passes, and meanwhile tells the `watcher` of each finding that is certain.
pub(super) fn check(
    validator: &Validator,
    first_pass: &mut FirstPass<'_, '_>,
    watcher: Option<Watcher<'_>>,
    copy: Option<&mut dyn Write>,
) -> Result<Report> {
    let (options, budget, meter) = (&validator.options, first_pass.budget, Meter::default());
    let store = journal_store(validator, &budget);
    let announced = RefCell::new(Announced::new(watcher, budget.findings / 2, store.clone()));
    {
        let mut announce = |finding: &Finding| announced.borrow_mut().announce(finding);
        let mut findings =
            validator.collector(live::baseline(options), budget.findings / 2, store, Some(&mut announce));
        // Only a review may stop the check, since the rest of a line may mend its error.
        findings.collect_all();
        let ids = Ids::new(&meter, 1, true);
        let live = Live::new(validator, budget, &ids, findings);
        let stops_at_error = options.fail_fast;
        let mut watch = Watch {
            validator,
            live,
            announced: &announced,
            stops_at_error,
            reviewed: 0,
            offset: 0,
            final_review: None,
        };
        let read = first_pass.run(Some(&mut watch));
        if let Some(report) = watch.final_review {
            return Ok(report);
        }
        read?;
    }
    let report = Assembly::of(validator, &first_pass.contents).check(copy)?;
    if report.reason().is_none() {
        announced.into_inner().catch_up(&report.listing)?;
    }
    Ok(report)
}

struct Watch<'w, 'a> {
    validator: &'w Validator,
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

impl PieceObserver for Watch<'_, '_> {
    fn piece(&mut self, contents: &Contents<'_>, piece: Piece<'_>, bytes: Option<&[u8]>) -> Result<()> {
        self.offset = piece.span.end();
        match self.live.check(contents, piece, bytes) {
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
            Assembly { is_partial: true, held: self.live.memory(), ..Assembly::of(self.validator, contents) };
        let mut report = assembly.check(None)?;
        if report.reason().is_none() {
            self.announced.borrow_mut().catch_up(&report.listing)?;
            if !(self.announced.borrow().is_over() || self.validator.options.fail_fast && report.errors() > 0) {
                return Ok(());
            }
            report.ending = Ending::Stopped;
        }
        self.final_review = Some(report);
        Err(Halt::Stopped.into())
    }
}

/// What a watcher has been told, so that a later report can tell it the rest and nothing twice.
struct Announced<'w> {
    watcher: Option<Watcher<'w>>,
    told: Sorter<KeptFinding>,
    /// The E180s that have been announced for the latest `producer`. Any later line may bring one about again.
    contradictions: Vec<Finding>,
    allowance: usize,
    store: Arc<Store>,
    /// Why the watcher is told no more.
    halt: Option<Box<Halt>>,
}

impl<'w> Announced<'w> {
    fn new(watcher: Option<Watcher<'w>>, allowance: usize, store: Arc<Store>) -> Self {
        Self { watcher, told: Sorter::default(), contradictions: Vec::new(), allowance, store, halt: None }
    }

    /// Whether the watcher has asked to stop, or what it was told could not be kept.
    fn is_over(&self) -> bool {
        self.halt.is_some()
    }

    fn announce(&mut self, finding: &Finding) -> ControlFlow<()> {
        let is_due = self.halt.is_none() && !self.contradictions.contains(finding);
        if let Some(watcher) = self.watcher.as_mut().filter(|_| is_due) {
            if finding.code == Code::E180 {
                self.contradictions.retain(|earlier| earlier.position == finding.position);
                self.contradictions.push(finding.clone());
            }
            let is_abandoned = watcher(finding).is_break();
            self.halt = self.remember(finding.clone()).err().or(is_abandoned.then(|| Halt::Abandoned.into()));
        }
        if self.is_over() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn remember(&mut self, finding: Finding) -> Result<()> {
        self.told.push_within(finding.into(), self.allowance, &self.store)
    }

    /// Announces the listed findings that have not been announced.
    fn catch_up(&mut self, listing: &Listing) -> Result<()> {
        let (mut told, store) = (std::mem::take(&mut self.told), self.store.clone());
        told.sort(|_| true);
        let mut told = told.entries(&store).map(|entry| entry.map(|kept| kept.finding));
        let mut earlier = told.next().transpose()?;
        for finding in listing.findings().take(if self.watcher.is_some() { usize::MAX } else { 0 }) {
            let (finding, mut is_new) = (finding?, true);
            while is_new && let Some(passed) = earlier.take_if(|it| it.order() <= finding.order()) {
                is_new = passed.order() != finding.order();
                self.remember(passed)?;
                earlier = told.next().transpose()?;
            }
            if is_new && self.announce(&finding).is_break() {
                break;
            }
        }
        earlier.map(Ok).into_iter().chain(told).try_for_each(|finding| self.remember(finding?))?;
        self.halt.take_if(|halt| !matches!(**halt, Halt::Abandoned)).map_or(Ok(()), Err)
    }
}
