//! Serves a watcher and fail-fast while a journal is read.
//!
//! Most findings come from the provisional check. When that cannot tell what the lines so far amount to, they get a
//! *review*: the final check, as of a partial journal.

use super::contents::Contents;
use super::intake::Observer;
use super::live::Live;
use super::outline::Part;
use super::text::Span;
use super::{Assembly, Setup};
use crate::finding::Announced;
use crate::halt::{Halt, Result};
use crate::limits::MIB;
use crate::report::{Ending, Report};
use std::cell::RefCell;

/// Reviews for new headers may together read this much, and twice the journal.
const FREE_REVIEWS: u64 = 16 * MIB as u64;

pub(super) struct Watch<'w, 'a> {
    pub setup: &'w Setup,
    pub live: Live<'w>,
    pub announced: &'w RefCell<Announced<'a>>,
    /// Whether an error of the provisional check calls for a review.
    pub stops_at_error: bool,
    /// The bytes that reviews have read.
    pub reviewed: u64,
    /// Where the latest piece ends.
    pub offset: u64,
    /// The review that has ended the check.
    pub last_word: Option<Report>,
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
        let has_error = self.stops_at_error && self.live.has_met_error();
        let is_due = self.live.has_new_header && self.reviewed <= FREE_REVIEWS + self.offset;
        if !has_error && !is_due && !self.announced.borrow().is_over() {
            return Ok(());
        }
        // If the error is gone, its own line has mended it. Then the final check has to find the next.
        self.stops_at_error &= !has_error;
        (self.live.has_new_header, self.reviewed) = (false, self.reviewed + self.offset);
        let assembly = Assembly { setup: self.setup, contents, is_partial: true, held: self.live.memory() };
        let mut report = assembly.check(None)?;
        if report.reason().is_none() {
            self.announced.borrow_mut().catch_up(&report.listing)?;
            if !(self.announced.borrow().is_over() || self.setup.options.fail_fast && report.errors() > 0) {
                return Ok(());
            }
            report.ending = Ending::Stopped;
        }
        self.last_word = Some(report);
        Err(Halt::Stopped.into())
    }
}
