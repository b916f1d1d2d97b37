//! The second pass: gathers the bytes of the assembled document, and hands them to the pipeline.

use super::contents::Contents;
use super::gather::Gather;
use super::layout::Layout;
use super::{BUFFERS, repeats, warnings};
use crate::budget;
use crate::halt::{self, Result};
use crate::limits::MIB;
use crate::pipeline::{self, InputKind, Setup};
use crate::reader::Input;
use crate::report::{Ending, Report};
use crate::rewrite::Selection;
use std::io::Write;

/// A check of the document that a journal's lines so far make up.
pub(super) struct Assembly<'a> {
    pub setup: &'a Setup,
    pub contents: &'a Contents<'a>,
    pub is_partial: bool,
    /// The bytes that the live check holds meanwhile.
    pub held: usize,
    /// The records that are left out of the document.
    pub without: Option<&'a Selection<'a>>,
}

impl Assembly<'_> {
    /// Writes the document to `copy`, unless a line is lost.
    pub fn check(self, copy: Option<&mut dyn Write>) -> Result<Report> {
        let Self { setup, contents, is_partial, held, without } = self;
        let loses_more = contents.has_repeats && repeats::are_lost_in(contents.version.flatten());
        let reread = loses_more.then(|| repeats::reread(contents, setup.budget_beside(held))).transpose()?;
        let contents = reread.as_ref().unwrap_or(contents);
        let copy = copy.filter(|_| !contents.has_lost_lines());
        let budget = || setup.budget_beside(BUFFERS + held + contents.store.meter.used());
        let layout = Layout::new(contents, without, &budget(), budget().join / 2)?;
        if contents.length > MIB as u64 {
            budget::release_freed_memory();
        }

        let budget = budget();
        let (store, mut locate) = (setup.store(&budget), layout.locator());
        let mut findings = setup.collector(setup.known_causes(), budget.findings, store.clone(), None);
        findings.collect_all();
        contents.irregular.each_lost(&contents.store, |lost| {
            lost.report(&mut findings);
            findings.proceed()
        })?;
        // A salvage leaves out no record for what only the lines show.
        if without.is_none() {
            warnings::report(contents, &layout, budget.join / 2, &mut findings)?;
        }
        findings.place_with(&mut locate);
        let mut gather = Gather::new(contents, &layout, copy);
        let kind =
            if is_partial { InputKind::OpenLists { has_all_ids: setup.options.ordered } } else { InputKind::Fixed };
        let mut report = halt::lend_reader(
            |out| gather.fill(out),
            |document| pipeline::run_with(setup, budget, &store, Input::stream(document), findings, kind),
        )?;

        for position in report.declared.comparable.positions() {
            *position = locate(position.offset)?;
        }
        let is_refused = matches!(report.ending, Ending::Refused { .. });
        report.whole_until = contents.whole_until.filter(|_| !is_refused);
        report.stats.bytes = contents.length;
        report.stats.spilled += contents.store.spilled();
        Ok(report)
    }
}
