//! Copies a journal without its lost lines, and on request without the records that dangle or are invalid.
//!
//! Each stage takes its result in as a journal of its own, and the stage before it is dropped before a check begins. So
//! a salvage works in any budget in which the same journal can be validated.

use super::assembly::{Assembly, refuse};
use super::contents::{Contents, Text};
use super::first_pass::{self, JournalInput, journal_store};
use super::recovery::{self, Recovery};
use super::series::{RecordVersion, Replaced};
use crate::halt::{Reason, Result};
use crate::json::Json;
use crate::pipeline::Validator;
use crate::report::Report;
use crate::rewrite::{Cuts, Cutter, Header, Outcome, Rejected, Rejects, Rereadable, Selection, Spacing, remainder};
use crate::rewrite::{Salvage, SalvageRequest, Salvaged, Splice};
use crate::rules::{List, Member};
use crate::schema::Version;
use crate::spill::{Sortable, Sorter};
use serde::{Deserialize, Serialize};
use std::io::{self, Write};
use std::ops::Range;
use strum::VariantArray;

pub(super) fn run(
    journal: JournalInput<'_>,
    validator: &Validator,
    out: &mut dyn Write,
    SalvageRequest { how, rejects }: SalvageRequest<'_>,
) -> io::Result<Outcome> {
    let (validator, _lease) = how.validator(&validator.options);
    journal.open(&validator, |mut pass| {
        let read = pass.run(None);
        let (length, mut salvaged) = (pass.contents.length, None);
        let report =
            read.and_then(|()| mend(&validator, pass.contents, how, out, Rejects::new(rejects), &mut salvaged));
        let report = report.or_else(|halt| refuse(*halt, &validator, length))?;
        let salvaged = salvaged.filter(|_| report.reason() != Some(Reason::Cancelled));
        Ok(Outcome { report, is_usable: salvaged.is_some(), from: None, salvaged })
    })
}

/// Writes the result and checks it. `written` is set in between.
fn mend(
    validator: &Validator,
    mut contents: Contents<'_>,
    how: &Salvage,
    out: &mut dyn Write,
    mut rejects: Rejects<'_>,
    written: &mut Option<Salvaged>,
) -> Result<Report> {
    let has_header = !how.header.members.is_empty();
    let Recovery { cuts, lines, mut salvaged, changes_members } = recover(validator, &contents, &how.header)?;
    if lines == 0 && !has_header {
        return Assembly::of(validator, &contents).check(None);
    }
    let write_lost = |lost: Range<u64>| rejects.write_lost(lost.clone(), |show| contents.pieces(lost, show));
    cuts[0].each_stretch(&contents.store, write_lost)?;
    let ending = if changes_members && has_header {
        ending(&take_in(validator, &contents, &remainder(&contents, &cuts, Some(b""))?)?, &how.header, &mut salvaged)?
    } else {
        ending(&contents, &how.header, &mut salvaged)?
    };
    let mut kept = remainder(&contents, &cuts, Some(&ending))?;
    drop(cuts);

    if how.leaves_out_records() {
        let (store, added_from) = (contents.store.clone(), kept.length - ending.len() as u64);
        // What is an error depends on the version, which may come from the header. So the sound lines are read again.
        if changes_members || contents.lost_lines > 0 || !ending.is_empty() {
            contents = take_in(validator, &contents, &kept)?;
        }
        let mut locate = kept.locator(&store);
        let in_input = move |offset| Ok(Some(locate(offset)?.offset).filter(|_| offset < added_from));
        let cuts = leave_out(validator, &contents, in_input, how, &mut salvaged, &mut rejects)?;
        kept = remainder(&contents, &[cuts], Some(b""))?;
    }
    rejects.flush()?;

    kept.copy_to(&contents, out)?;
    *written = Some(salvaged);
    let result = take_in(validator, &contents, &kept)?;
    drop((contents, kept));
    Assembly::of(validator, &result).check(None)
}

/// Decides what is kept, by the version that the result will have.
fn recover(validator: &Validator, contents: &Contents<'_>, header: &Header) -> Result<Recovery> {
    let of_header = || Version::named(&header.get("ocp")?.text()?);
    let (budget, version) = (validator.budget(), contents.version.unwrap_or_else(of_header));
    let reread = first_pass::reread(contents, version, budget)?;
    let contents = reread.as_ref().unwrap_or(contents);
    let recovery = recovery::decide(contents, &budget, &validator.options, first_pass::loses_repeats(version))?;
    Ok(Recovery { changes_members: recovery.changes_members || reread.is_some(), ..recovery })
}

/// The first pass over the result of a stage, which is what it has `kept` of a journal.
fn take_in(validator: &Validator, journal: &Contents<'_>, kept: &Splice) -> Result<Contents<'static>> {
    let contents = Contents::new(Text::Copy(Default::default()), journal_store(validator, &validator.budget()));
    first_pass::take_in(kept.reader(journal, io::sink()), contents, validator.budget())
}

/// Selects the records to leave out of some sound lines, accounts for them, and returns their cuts. `in_input` says
/// where an offset among them stands in the input, unless it is of the header.
fn leave_out(
    validator: &Validator,
    contents: &Contents<'_>,
    mut in_input: impl FnMut(u64) -> Result<Option<u64>>,
    how: &Salvage,
    salvaged: &mut Salvaged,
    rejects: &mut Rejects<'_>,
) -> Result<Cuts> {
    let mut check = |validator: &Validator, selection: &Selection<'_>| {
        Assembly { without: Some(selection), ..Assembly::of(validator, contents) }.check(None)
    };
    let mut selection = Selection::new(&validator.options, how);
    let first = check(&selection.validator(), &selection)?;
    salvaged.stopped = selection.choose(first, |_| true, &mut check)?;

    let mut cutter = Cutter::new(contents, Spacing::After);
    for version in selected_versions(validator, contents, &selection)?.entries(&contents.store) {
        let Selected { offset, length, list, index } = version?;
        let record =
            Rejected { list: List::numbered(list), index, bytes: offset..offset + length, offset: in_input(offset)? };
        cutter.cut(record.bytes.clone())?;
        rejects.leave_out(record, contents, &selection, salvaged)?;
    }
    Ok(cutter.cuts)
}

/// One version of a record that is left out. They sort in the order of the journal.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Selected {
    offset: u64,
    length: u64,
    list: u8,
    index: u64,
}

impl Sortable for Selected {}

/// Sorts every version of the records of a `selection`, since no earlier one may come back in place of the latest.
fn selected_versions(
    validator: &Validator,
    contents: &Contents<'_>,
    selection: &Selection<'_>,
) -> Result<Sorter<Selected>> {
    let (store, budget, mut versions) = (&*contents.store, validator.budget(), Sorter::default());
    for &list in List::VARIANTS.iter().filter(|&&list| !selection.of(list).is_empty()) {
        contents.lists[list as usize].each(store, budget.join / 4, true, |index, version| {
            let (RecordVersion::Latest(span) | RecordVersion::Replaced(Replaced { span, .. })) = version;
            let selected = Selected { offset: span.position.offset, length: span.length, list: list as u8, index };
            if selection.of(list).contains(index) {
                versions.push_within(selected, budget.findings / 2, store)
            } else {
                Ok(())
            }
        })?;
    }
    versions.sort(|_| true);
    Ok(versions)
}

/// The line with the members of the header that the journal lacks, if it lacks any.
fn ending(contents: &Contents<'_>, header: &Header, salvaged: &mut Salvaged) -> Result<Vec<u8>> {
    let mut line = Vec::new();
    for member in &header.members {
        let key = &member.key;
        let has_own = match Member::named(key) {
            Some(Member::List(list)) => contents.openings[list as usize].is_some(),
            _ => contents.members.contains(key, &contents.store)?,
        };
        if !has_own {
            line.push(if line.is_empty() { b'{' } else { b',' });
            // No string holds these bytes unescaped.
            line.extend(member.bytes.iter().filter(|byte| !matches!(byte, b'\n' | b'\r')));
            salvaged.added.push(String::from_utf8_lossy(key).into_owned());
        }
    }
    line.extend(if line.is_empty() { &b""[..] } else { b"}\n" });
    Ok(line)
}
