//! What a journal's lines show and its document does not: stray lines (X013), a `run.id` that changes (X014), and
//! attempts whose ids a retry reuses (X015).

use super::contents::Contents;
use super::irregular::report_stray;
use super::layout::Layout;
use super::ranks::Ranks;
use crate::finding::{Code, Collector, Place};
use crate::halt::Result;
use crate::rules::List;

/// Adds the findings of all lines so far. A table of ids may take `room` bytes.
pub(super) fn report(
    contents: &Contents<'_>,
    layout: &Layout<'_>,
    room: usize,
    findings: &mut Collector<'_>,
) -> Result<()> {
    let filter = findings.filter();
    if filter.admits(Code::X013.bucket()) {
        contents.irregular.each_stray(&contents.store, |position| {
            report_stray(position, findings);
            findings.proceed()
        })?;
    }
    if filter.admits(Code::X014.bucket()) {
        contents.run_ids.each_change(&contents.store, |change| {
            change.report(findings);
            findings.proceed()
        })?;
    }
    if layout.has_undone_attempts && filter.admits(Code::X015.bucket()) {
        report_replaced_attempts(contents, room, findings)
    } else {
        Ok(())
    }
}

fn report_replaced_attempts(contents: &Contents<'_>, room: usize, findings: &mut Collector<'_>) -> Result<()> {
    let (attempts, store) = (&contents.lists[List::Attempts as usize], &*contents.store);
    let ranks = Ranks::new(attempts, store, room / 2)?;
    attempts.each_replacement(store, room / 2, &mut |replacement| {
        let earlier = replacement.earlier_settlement;
        if !earlier.is_undone_by(replacement.settlement) {
            return Ok(());
        }
        let record = Some((List::Attempts.name(), ranks.index(replacement.first, store)?));
        let place = Place { position: replacement.position, record, id: &|| Some(replacement.id.to_vec()) };
        earlier.report_undone(replacement.earlier.position.line, place, findings);
        findings.proceed()
    })
}
