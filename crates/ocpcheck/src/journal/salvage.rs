//! Copies a journal without its lost lines, and on request without the records that dangle or are invalid.
//!
//! Each stage takes its result in as a journal of its own, and the stage before it is dropped before a check begins. So
//! a salvage works in any budget in which the same journal can be validated.

use super::assembly::{Assembly, refuse};
use super::contents::{Contents, Text};
use super::first_pass::{self, JournalInput, journal_store};
use super::outline;
use super::recovery::{self, Recovery};
use super::series::{Found, Replaced};
use crate::halt::{Halt, Result};
use crate::json::{Json, Raw};
use crate::pipeline::Setup;
use crate::report::Report;
use crate::rewrite::{Cuts, Cutter, Ledger, Rejected, Remainder, Salvage, Salvaged, Selection, Spacing};
use crate::rules::{List, Member};
use crate::spill::{Pack, Sortable, Sorter, Spool};
use serde::{Deserialize, Serialize};
use std::io::{self, Write};
use strum::VariantArray;

/// Returns the report on the result, and what was kept and lost if `out` has been given all of it. An error is one of
/// `out` or `rejects`.
pub(super) fn salvage(
    setup: &Setup,
    journal: JournalInput<'_>,
    how: &Salvage,
    out: &mut dyn Write,
    rejects: Option<&mut dyn Write>,
) -> io::Result<(Report, Option<Salvaged>)> {
    journal.open(setup, |mut pass| {
        let read = pass.run(None);
        let (length, mut salvaged) = (pass.contents.length, None);
        let report = read.and_then(|()| mend(setup, pass.contents, how, out, rejects, &mut salvaged));
        Ok((report.or_else(|halt| refuse(*halt, setup, length))?, salvaged))
    })
}

/// Writes the result and checks it. `written` is set in between.
fn mend(
    setup: &Setup,
    mut contents: Contents<'_>,
    how: &Salvage,
    out: &mut dyn Write,
    mut rejects: Option<&mut dyn Write>,
    written: &mut Option<Salvaged>,
) -> Result<Report> {
    let header = how.header.members();
    let Recovery { mut cuts, lines, mut salvaged, changes_members } = recover(setup, &contents, &header)?;
    if lines == 0 && header.is_empty() {
        return Assembly::of(setup, &contents).check(None);
    }
    if let Some(rejects) = &mut rejects {
        recovery::write_losses(&contents, &cuts[0], rejects)?;
    }
    let mut ending = if changes_members && !header.is_empty() {
        ending(&take_in(setup, &contents, &cuts, b"")?.0, &header, &mut salvaged)?
    } else {
        ending(&contents, &header, &mut salvaged)?
    };

    if how.leaves_out_records() {
        // What is an error depends on the version, which may come from the header. So the sound lines are read again.
        let mut origins = None;
        if changes_members || contents.lost_lines > 0 || !ending.is_empty() {
            let (sound, their_origins) = take_in(setup, &contents, &cuts, &ending)?;
            (contents, ending, origins) = (sound, Vec::new(), Some(their_origins));
        }
        drop(cuts);
        cuts = [leave_out(setup, &contents, origins, how, &mut salvaged, rejects)?, Cuts::default()];
    }

    Remainder::new(&contents, &cuts)?
        .ended_by(&ending)
        .copy_to(|bytes| Ok(out.write_all(bytes).map_err(Halt::Write)?))?;
    *written = Some(salvaged);
    let (result, _) = take_in(setup, &contents, &cuts, &ending)?;
    drop((contents, cuts));
    Assembly::of(setup, &result).check(None)
}

/// Decides what is kept, by the version that the result will have.
fn recover(setup: &Setup, contents: &Contents<'_>, header: &[(&[u8], &[u8])]) -> Result<Recovery> {
    let of_header = || {
        let object = [b"{", header.iter().find(|(key, _)| *key == b"ocp")?.1, b"}"].concat();
        outline::version(Raw::object(&object).get("ocp")?.bytes)
    };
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
        (setup.budget(), Remainder::new(journal, cuts)?.ended_by(ending), Spool::default());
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
    rejects: Option<&mut dyn Write>,
) -> Result<Cuts> {
    let mut check = |setup: &Setup, selection: &Selection<'_>| {
        Assembly { without: Some(selection), ..Assembly::of(setup, contents) }.check(None)
    };
    let mut selection = Selection::new(&setup.options, how);
    let first = check(&selection.setup(), &selection)?;
    selection.choose(first, |_| true, &mut check)?;

    let (mut cutter, mut ledger) =
        (Cutter::new(contents, Spacing::After), Ledger::new(contents, &selection, salvaged, rejects));
    let mut origins = origins.as_ref().map(|Origins(pieces)| pieces.cursor(&contents.store));
    // The piece of the origins that has been read last: its bytes among the sound lines, and its offset in the input.
    let mut piece = if origins.is_some() { (0..0, None) } else { (0..u64::MAX, Some(0)) };
    for version in selected_versions(setup, contents, &selection)?.entries(&contents.store) {
        let Selected { offset, length, list, index } = version?;
        let record = Rejected { list: List::numbered(list), index, bytes: offset..offset + length };
        while let Some(pieces) = origins.as_mut().filter(|_| piece.0.end <= record.bytes.start)
            && let Some((length, origin)) = pieces.next(|packed| packed.take::<(u64, Option<u64>)>())?
        {
            piece = (piece.0.end..piece.0.end + length, origin);
        }
        cutter.cut(record.bytes.clone())?;
        ledger.enter(&record, piece.1.map(|origin| origin + record.bytes.start - piece.0.start))?;
    }
    ledger.finish()?;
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
fn ending(contents: &Contents<'_>, header: &[(&[u8], &[u8])], salvaged: &mut Salvaged) -> Result<Vec<u8>> {
    let mut line = Vec::new();
    for &(key, member) in header {
        let has_own = match Member::named(key) {
            Some(Member::List(list)) => contents.openings[list as usize].is_some(),
            _ => contents.members.contains(key, &contents.store)?,
        };
        if !has_own {
            line.push(if line.is_empty() { b'{' } else { b',' });
            // No string holds these bytes unescaped.
            line.extend(member.iter().filter(|byte| !matches!(byte, b'\n' | b'\r')));
            salvaged.added.push(String::from_utf8_lossy(key).into_owned());
        }
    }
    line.extend(if line.is_empty() { &b""[..] } else { b"}\n" });
    Ok(line)
}
