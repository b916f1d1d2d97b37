//! Copies a journal without its lost lines, and on request without the edges and events that dangle.
//!
//! Each stage takes its result in as a journal of its own, and the stage before it is dropped before a check begins. So
//! a salvage works in any budget in which the same journal can be validated.

use super::assembly::Assembly;
use super::check::{JournalInput, conclude, journal_store, refuse};
use super::contents::Contents;
use super::first_pass::{self, FirstPass};
use super::recovery::{self, Recovery};
use super::remainder::{Cuts, Remainder};
use super::text::{Span, Text};
use super::{outline, repeats};
use crate::halt::{Halt, Result};
use crate::json::{Json, Raw};
use crate::limits::BATCH;
use crate::pipeline::Setup;
use crate::report::Report;
use crate::rewrite::{Dangling, Salvage, Salvaged};
use crate::rules::{List, Member};
use std::io::{self, Write};

/// Returns the report on the result, and what was kept and lost if `out` has been given all of it. An error is one of `out`.
pub(super) fn salvage(
    setup: &Setup,
    journal: JournalInput<'_>,
    how: &Salvage,
    out: &mut dyn Write,
) -> io::Result<(Report, Option<Salvaged>)> {
    let budget = setup.budget();
    journal.open(setup, |input, file, following| {
        let mut contents = Contents::new(Text::new(file), journal_store(setup, &budget));
        let read = FirstPass::new(input, &mut contents, following, budget, false).despite_corruption().run(None);
        let (length, mut salvaged) = (contents.length, None);
        let report = read.and_then(|_| mend(setup, contents, how, out, &mut salvaged));
        Ok((report.or_else(|halt| refuse(*halt, setup, length))?, salvaged))
    })
}

/// Writes the result and checks it. `written` is set in between.
fn mend(
    setup: &Setup,
    mut contents: Contents<'_>,
    how: &Salvage,
    out: &mut dyn Write,
    written: &mut Option<Salvaged>,
) -> Result<Report> {
    let header = how.header.members();
    let Recovery { mut cuts, lines, mut salvaged, changes_members } = recover(setup, &contents, &header)?;
    if lines == 0 && header.is_empty() {
        return conclude(setup, &contents, false, None);
    }
    let mut ending = if changes_members && !header.is_empty() {
        ending(&take_in(setup, Remainder::new(&contents, &cuts, b"")?)?, &header, &mut salvaged)?
    } else {
        ending(&contents, &header, &mut salvaged)?
    };

    if how.drop_dangling {
        // What dangles depends on the version, which may come from the header. So the sound lines are read again.
        let sound = take_in(setup, Remainder::new(&contents, &cuts, &ending)?)?;
        drop(cuts);
        (contents, ending) = (sound, Vec::new());
        let check = |setup: &Setup| Assembly { setup, contents: &contents, is_partial: false, held: 0 }.check(None);
        let dangling = Dangling::find(&setup.options, |_| true, check)?;
        let mut cut_out = |list| cut_out(&contents, list, &dangling, &mut salvaged);
        cuts = [cut_out(List::Edges)?, cut_out(List::Events)?];
    }

    write(Remainder::new(&contents, &cuts, &ending)?, out)?;
    *written = Some(salvaged);
    let result = take_in(setup, Remainder::new(&contents, &cuts, &ending)?)?;
    drop((contents, cuts));
    conclude(setup, &result, false, None)
}

/// Decides what is kept, by the version that the result will have.
fn recover(setup: &Setup, contents: &Contents<'_>, header: &[(&[u8], &[u8])]) -> Result<Recovery> {
    let of_header = || {
        let object = [b"{", header.iter().find(|(key, _)| *key == b"ocp")?.1, b"}"].concat();
        outline::version(Raw::object(&object).get("ocp")?.bytes)
    };
    let (budget, loses_repeats) = (setup.budget(), repeats::are_lost_in(contents.version.unwrap_or_else(of_header)));
    let reread = (loses_repeats && contents.has_repeats).then(|| repeats::reread(contents, budget)).transpose()?;
    let recovery =
        recovery::decide(reread.as_ref().unwrap_or(contents), first_pass::allowance(&budget), loses_repeats)?;
    Ok(Recovery { changes_members: recovery.changes_members || reread.is_some(), ..recovery })
}

/// The first pass over the result of a stage.
fn take_in(setup: &Setup, mut lines: Remainder<'_>) -> Result<Contents<'static>> {
    let budget = setup.budget();
    let mut contents = Contents::new(Text::new(None), journal_store(setup, &budget));
    FirstPass::take_in(|out| lines.fill(out), &mut contents, budget)?;
    Ok(contents)
}

fn write(mut result: Remainder<'_>, out: &mut dyn Write) -> Result<()> {
    let mut buffer = vec![0; 4 * BATCH];
    while let count @ 1.. = result.fill(&mut buffer)? {
        out.write_all(&buffer[..count]).map_err(Halt::Write)?;
    }
    Ok(())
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

/// What must be cut to leave out the records of a list that are `dangling`. They are counted in `salvaged`.
fn cut_out(contents: &Contents<'_>, list: List, dangling: &Dangling, salvaged: &mut Salvaged) -> Result<Cuts> {
    let (store, mut cuts, mut index) = (&*contents.store, Cuts::default(), 0);
    // A record is cut with the comma before it. If no kept record precedes it in its line, it takes the one after it.
    let (mut previous, mut leading) = (None::<Span>, None);
    contents.lists[list as usize].each_latest(store, 0, |record| {
        let start = record.position.offset;
        let read = || {
            let mut bytes = vec![0; record.length as usize];
            contents.read(start, &mut bytes).map(|()| bytes.into())
        };
        let dangles = dangling.leaves_out((list, index), read, salvaged)?;
        index += 1;
        let before = previous.replace(record);
        let neighbour = before.filter(|before| before.position.line == record.position.line);
        if let Some((first, before)) = leading.take_if(|_| neighbour.is_none() || !dangles).zip(before) {
            cuts.push(first..if neighbour.is_some() { start } else { before.end() }, store)?;
        }
        match neighbour {
            _ if !dangles || leading.is_some() => {}
            Some(neighbour) => cuts.push(neighbour.end()..record.end(), store)?,
            None => leading = Some(start),
        }
        Ok(())
    })?;
    leading.zip(previous).map_or(Ok(()), |(first, last)| cuts.push(first..last.end(), store))?;
    Ok(cuts)
}
