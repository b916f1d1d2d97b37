//! Copies a journal without its lost lines, and on request without the records that dangle or are invalid.
//!
//! Each stage takes its result in as a journal of its own, and the stage before it is dropped before a check begins. So
//! a salvage works in any budget in which the same journal can be validated.

use super::assembly::{Assembly, refuse};
use super::contents::{Contents, Text};
use super::first_pass::{self, JournalInput, journal_store};
use super::recovery::{self, Recovery};
use super::series::{Found, Replaced};
use crate::halt::{Halt, Reason, Result};
use crate::json::Json;
use crate::pipeline::Setup;
use crate::report::Report;
use crate::rewrite::{Cuts, Cutter, Header, Outcome, Rejected, Rejects, Remainder, Rereadable, Selection, Spacing};
use crate::rewrite::{Salvage, SalvageRequest, Salvaged};
use crate::rules::{List, Member};
use crate::schema::Version;
use crate::spill::{Pack, Sortable, Sorter, Spool};
use crate::validator::Validator;
use serde::{Deserialize, Serialize};
use std::io::{self, Write};
use strum::VariantArray;

pub(super) fn run(
    journal: JournalInput<'_>,
    validator: &Validator,
    out: &mut dyn Write,
    SalvageRequest { how, rejects }: SalvageRequest<'_>,
) -> io::Result<Outcome> {
    let (setup, _lease) = how.setup(validator.options());
    journal.open(&setup, |mut pass| {
        let read = pass.run(None);
        let (length, mut salvaged) = (pass.contents.length, None);
        let report = read.and_then(|()| mend(&setup, pass.contents, how, out, Rejects::new(rejects), &mut salvaged));
        let report = report.or_else(|halt| refuse(*halt, &setup, length))?;
        let salvaged = salvaged.filter(|_| report.reason() != Some(Reason::Cancelled));
        Ok(Outcome { report, is_usable: salvaged.is_some(), from: None, salvaged })
    })
}

/// Writes the result and checks it. `written` is set in between.
fn mend(
    setup: &Setup,
    mut contents: Contents<'_>,
    how: &Salvage,
    out: &mut dyn Write,
    mut rejects: Rejects<'_>,
    written: &mut Option<Salvaged>,
) -> Result<Report> {
    let has_header = !how.header.members.is_empty();
    let Recovery { mut cuts, lines, mut salvaged, changes_members } = recover(setup, &contents, &how.header)?;
    if lines == 0 && !has_header {
        return Assembly::of(setup, &contents).check(None);
    }
    cuts[0]
        .each_stretch(&contents.store, |lost| rejects.write_lost(lost.clone(), |show| contents.pieces(lost, show)))?;
    let mut ending = if changes_members && has_header {
        ending(&take_in(setup, &contents, &cuts, b"")?.0, &how.header, &mut salvaged)?
    } else {
        ending(&contents, &how.header, &mut salvaged)?
    };

    if how.leaves_out_records() {
        // What is an error depends on the version, which may come from the header. So the sound lines are read again.
        let mut origins = None;
        if changes_members || contents.lost_lines > 0 || !ending.is_empty() {
            let (sound, their_origins) = take_in(setup, &contents, &cuts, &ending)?;
            (contents, ending, origins) = (sound, Vec::new(), Some(their_origins));
        }
        drop(cuts);
        cuts = [leave_out(setup, &contents, origins, how, &mut salvaged, &mut rejects)?, Cuts::default()];
    }
    rejects.flush()?;

    Remainder::new(&contents, &cuts, Some(&ending))?
        .copy_to(|bytes| Ok(out.write_all(bytes).map_err(Halt::Write)?))?;
    *written = Some(salvaged);
    let (result, _) = take_in(setup, &contents, &cuts, &ending)?;
    drop((contents, cuts));
    Assembly::of(setup, &result).check(None)
}

/// Decides what is kept, by the version that the result will have.
fn recover(setup: &Setup, contents: &Contents<'_>, header: &Header) -> Result<Recovery> {
    let of_header = || Version::named(&header.get("ocp")?.text()?);
    let (budget, version) = (setup.budget(), contents.version.unwrap_or_else(of_header));
    let reread = first_pass::reread(contents, version, budget)?;
    let contents = reread.as_ref().unwrap_or(contents);
    let recovery = recovery::decide(contents, &budget, &setup.options, first_pass::loses_repeats(version))?;
    Ok(Recovery { changes_members: recovery.changes_members || reread.is_some(), ..recovery })
}

/// Where the bytes of a stage's result come from: the length of each piece, and its offset in the journal before the
/// stage, unless the piece was added.
struct Origins(Spool);

/// The first pass over the result of a stage, which is a journal without some cuts, and then an ending.
fn take_in(
    setup: &Setup,
    journal: &Contents<'_>,
    cuts: &[Cuts],
    ending: &[u8],
) -> Result<(Contents<'static>, Origins)> {
    let (budget, mut lines, mut origins) =
        (setup.budget(), Remainder::new(journal, cuts, Some(ending))?, Spool::default());
    let store = journal_store(setup, &budget);
    let fill = |out: &mut [u8]| {
        let mut filled = 0;
        while filled < out.len()
            && let (count @ 1.., origin) = lines.until_cut(&mut out[filled..])?
        {
            origins.append(&store, |out| out.put(&(count as u64, origin)))?;
            filled += count;
        }
        Ok(filled)
    };
    let contents = first_pass::take_in(fill, Contents::new(Text::Copy(Default::default()), store.clone()), budget)?;
    Ok((contents, Origins(origins)))
}

/// Selects the records to leave out of some sound lines, accounts for them, and returns their cuts. The lines are the
/// input itself, unless they have `origins`.
fn leave_out(
    setup: &Setup,
    contents: &Contents<'_>,
    origins: Option<Origins>,
    how: &Salvage,
    salvaged: &mut Salvaged,
    rejects: &mut Rejects<'_>,
) -> Result<Cuts> {
    let mut check = |setup: &Setup, selection: &Selection<'_>| {
        Assembly { without: Some(selection), ..Assembly::of(setup, contents) }.check(None)
    };
    let mut selection = Selection::new(&setup.options, how);
    let first = check(&selection.setup(), &selection)?;
    salvaged.stopped = selection.choose(first, |_| true, &mut check)?;

    let mut cutter = Cutter::new(contents, Spacing::After);
    let mut origins = origins.as_ref().map(|Origins(pieces)| pieces.cursor(&contents.store));
    // The piece of the origins that has been read last: its bytes among the sound lines, and its offset in the input.
    let mut piece = if origins.is_some() { (0..0, None) } else { (0..u64::MAX, Some(0)) };
    for version in selected_versions(setup, contents, &selection)?.entries(&contents.store) {
        let Selected { offset, length, list, index } = version?;
        while let Some(pieces) = origins.as_mut().filter(|_| piece.0.end <= offset)
            && let Some((length, origin)) = pieces.next(|packed| packed.take::<(u64, Option<u64>)>())?
        {
            piece = (piece.0.end..piece.0.end + length, origin);
        }
        let (list, bytes, in_input) =
            (List::numbered(list), offset..offset + length, piece.1.map(|it| it + offset - piece.0.start));
        cutter.cut(bytes.clone())?;
        rejects.leave_out(Rejected { list, index, bytes, offset: in_input }, contents, &selection, salvaged)?;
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
fn selected_versions(setup: &Setup, contents: &Contents<'_>, selection: &Selection<'_>) -> Result<Sorter<Selected>> {
    let (store, budget, mut versions) = (&*contents.store, setup.budget(), Sorter::default());
    for &list in List::VARIANTS.iter().filter(|&&list| !selection.of(list).is_empty()) {
        contents.lists[list as usize].each(store, budget.join / 4, true, |index, version| {
            let (Found::Latest(span) | Found::Replaced(Replaced { span, .. })) = version;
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
