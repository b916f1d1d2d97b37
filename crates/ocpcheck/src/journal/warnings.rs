//! What a journal's lines show and its document does not: stray lines (X013), a `run.id` that changes (X014), and
//! settled attempts that are replaced (X015). The first two also get a note, whether or not their codes are reported.

use super::contents::Contents;
use super::irregular::report_stray;
use super::ranks::Ranks;
use super::settlement::Settlement;
use crate::finding::{Code, Collector, Place};
use crate::halt::Result;
use crate::options::Options;
use crate::report::Note;
use crate::rules::List;

/// Adds the findings of all lines so far. A table of ids may take `room` bytes.
pub(super) fn report(contents: &Contents<'_>, room: usize, findings: &mut Collector<'_>) -> Result<()> {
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
    if filter.admits(Code::X015.bucket()) { report_replaced_attempts(contents, room, findings) } else { Ok(()) }
}

fn report_replaced_attempts(contents: &Contents<'_>, room: usize, findings: &mut Collector<'_>) -> Result<()> {
    let (attempts, store) = (&contents.lists[List::Attempts as usize], &*contents.store);
    let mut ranks = None;
    attempts.each_replacement(store, room / 2, &mut |replacement| {
        let earlier = Settlement(replacement.earlier_tag);
        if !earlier.is_undone_by(Settlement(replacement.tag)) {
            return Ok(());
        }
        // Most journals have no such attempt, and need no indexes.
        let ranks = match &mut ranks {
            Some(ranks) => ranks,
            None => ranks.insert(Ranks::new(attempts, store, room / 2)?),
        };
        let record = Some((List::Attempts.name(), ranks.index(replacement.first, store)?));
        let place = Place { position: replacement.position, record, id: &|| Some(replacement.id.to_vec()) };
        earlier.report_undone(replacement.earlier.position.line, place, findings);
        findings.proceed()
    })
}

/// The notes of a report. Ignoring a code silences its note too.
pub(super) fn notes(contents: &Contents<'_>, options: &Options) -> Vec<Note> {
    let (strays, run_ids) = (&contents.irregular, &contents.run_ids);
    let stray = strays.first_stray.map(|line| match strays.stray_lines {
        1 => format!("1 stray line, line {line}, has none of OCP's members, so what it holds was not checked"),
        count => format!(
            "{count} stray lines have none of OCP's members, so what they hold was not checked; the first is line {line}"
        ),
    });
    let change = run_ids.first_change.as_ref().map(|change| {
        let times = if run_ids.changes == 1 { "1 time".into() } else { format!("{} times", run_ids.changes) };
        let (from, to, line) = (&change.from, &change.to, change.position.line);
        format!("run.id changes {times}, first on line {line}, from {from} to {to}; all lines count as one run")
    });
    let notes = [(Code::X013, stray), (Code::X014, change)].into_iter();
    let notes = notes.filter(|(code, _)| !options.ignore.contains(code));
    notes.filter_map(|(code, text)| Some(Note { code, text: text? })).collect()
}
