//! Copies a journal without its lost lines, and on request without the edges and events that dangle.
//!
//! Each stage takes its result in as a journal of its own, and the stage before it is dropped before a check begins. So
//! a salvage works in any budget in which the same journal can be validated.

use super::contents::Contents;
use super::intake::{self, Intake};
use super::recovery::{self, Lose, Recovery};
use super::remainder::{Cuts, Remainder};
use super::text::{Span, Text};
use super::{Assembly, Feed, conclude, journal_store, outline, refuse, repeats};
use crate::finding::Code;
use crate::halt::{Halt, Result};
use crate::json::{Json, Raw};
use crate::limits::BATCH;
use crate::pipeline::{Input, Setup};
use crate::report::Report;
use crate::rules::{List, Member};
use std::io::{self, Write};

/// What to do besides leaving out the lost lines.
pub(crate) struct Mending<'m> {
    /// The key and the bytes of each member to append if the journal lacks it.
    pub header: Vec<(&'m [u8], &'m [u8])>,
    /// The references whose records are left out if they dangle: each one's code, and its key in the record.
    pub references: Vec<(Code, &'static str)>,
    pub lose: Lose<'m>,
}

/// What a salvage has kept, added and dropped.
#[derive(Default)]
pub(crate) struct Account {
    pub records: u64,
    pub mended_lines: u64,
    pub added: Vec<String>,
    pub dropped_edges: u64,
    pub dropped_events: u64,
}

/// Returns the report on the result, and an account if `out` has been given all of it. An error is one of `out`.
pub(crate) fn salvage(
    setup: &Setup,
    feed: Feed<'_>,
    how: Mending<'_>,
    out: &mut dyn Write,
) -> io::Result<(Report, Option<Account>)> {
    let budget = setup.budget();
    feed.open(setup, |input, file, following| {
        let mut contents = Contents::new(Text::new(file), journal_store(setup, &budget));
        let read = Intake::new(input, &mut contents, following, budget, false).despite_corruption().run(None);
        let (length, mut account) = (contents.length, None);
        let report = read.and_then(|_| mend(setup, contents, how, out, &mut account));
        Ok((report.or_else(|halt| refuse(*halt, setup, length))?, account))
    })
}

/// Writes the result and checks it. `written` is set in between.
fn mend(
    setup: &Setup,
    contents: Contents<'_>,
    how: Mending<'_>,
    out: &mut dyn Write,
    written: &mut Option<Account>,
) -> Result<Report> {
    let recovery = recover(setup, &contents, &how.header, how.lose)?;
    if recovery.lines == 0 && how.header.is_empty() {
        return conclude(setup, &contents, false, None);
    }
    let mut account = Account { records: recovery.records, mended_lines: recovery.mended_lines, ..Account::default() };
    let mut ending = if recovery.changes_members && !how.header.is_empty() {
        ending(&take_in(setup, Remainder::new(&contents, &recovery.cuts, b"")?)?, &how.header, &mut account)?
    } else {
        ending(&contents, &how.header, &mut account)?
    };

    let (mut contents, mut cuts) = (contents, recovery.cuts);
    if !how.references.is_empty() {
        // What dangles depends on the version, which may come from the header. So the sound lines are read again.
        let sound = take_in(setup, Remainder::new(&contents, &cuts, &ending)?)?;
        drop(cuts);
        (contents, ending) = (sound, Vec::new());
        cuts = all_dangling(setup, &contents, &how.references, &mut account)?;
    }

    write(Remainder::new(&contents, &cuts, &ending)?, out)?;
    *written = Some(account);
    let result = take_in(setup, Remainder::new(&contents, &cuts, &ending)?)?;
    drop((contents, cuts));
    conclude(setup, &result, false, None)
}

/// Decides what is kept, by the version that the result will have.
fn recover(setup: &Setup, contents: &Contents<'_>, header: &[(&[u8], &[u8])], lose: Lose<'_>) -> Result<Recovery> {
    let of_header = || {
        let object = [b"{", header.iter().find(|(key, _)| *key == b"ocp")?.1, b"}"].concat();
        outline::version(Raw::object(&object).get("ocp")?.bytes)
    };
    let (budget, loses_repeats) = (setup.budget(), repeats::are_lost_in(contents.version.unwrap_or_else(of_header)));
    let reread = (loses_repeats && contents.has_repeats).then(|| repeats::reread(contents, budget)).transpose()?;
    let recovery =
        recovery::plan(reread.as_ref().unwrap_or(contents), intake::allowance(&budget), loses_repeats, lose)?;
    Ok(Recovery { changes_members: recovery.changes_members || reread.is_some(), ..recovery })
}

/// The first pass over the result of a stage.
fn take_in(setup: &Setup, mut lines: Remainder<'_>) -> Result<Contents<'static>> {
    let budget = setup.budget();
    let mut contents = Contents::new(Text::new(None), journal_store(setup, &budget));
    let read = Intake::new(Input::stream(&mut lines), &mut contents, None, budget, false).run(None);
    lines.halt.map_or(read, Err)?;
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
fn ending(contents: &Contents<'_>, header: &[(&[u8], &[u8])], account: &mut Account) -> Result<Vec<u8>> {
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
            account.added.push(String::from_utf8_lossy(key).into_owned());
        }
    }
    line.extend(if line.is_empty() { &b""[..] } else { b"}\n" });
    Ok(line)
}

/// What must be cut to leave out the edges, and the events, that name a missing id.
fn all_dangling(
    setup: &Setup,
    contents: &Contents<'_>,
    references: &[(Code, &str)],
    account: &mut Account,
) -> Result<[Cuts; 2]> {
    let mut options = setup.options.clone();
    (options.max_findings, options.expect_ocp, options.ignore_patterns, options.baseline) = Default::default();
    options.ignore = Code::ALL.iter().copied().filter(|&code| references.iter().all(|it| it.0 != code)).collect();
    // If this check has no verdict, nothing is dropped, and the result's own check meets the same obstacle.
    let blamed = Assembly { setup: &Setup::new(options), contents, is_partial: false, held: 0 }.check(None)?;
    let cuts = [
        dangling(contents, List::Edges, &blamed, references, &mut account.dropped_edges)?,
        dangling(contents, List::Events, &blamed, references, &mut account.dropped_events)?,
    ];
    // A record from the header was never counted.
    account.records = account.records.saturating_sub(account.dropped_edges + account.dropped_events);
    Ok(cuts)
}

/// What must be cut to leave out the records of a list that are `blamed` for naming a missing id. It `count`s them.
fn dangling(
    contents: &Contents<'_>,
    list: List,
    blamed: &Report,
    references: &[(Code, &str)],
    count: &mut u64,
) -> Result<Cuts> {
    let (store, mut findings, mut cuts) = (&*contents.store, blamed.listing.findings(), Cuts::default());
    let mut next = findings.next().transpose()?;
    // A record is cut with the comma before it. Those that no kept one precedes in their line take the comma after them.
    let (mut previous, mut leading) = (None::<Span>, None);
    contents.lists[list as usize].each_latest(store, 0, |record| {
        let (start, mut dangles) = (record.position.offset, false);
        while let Some(finding) = next.take_if(|finding| finding.position.offset <= start) {
            next = findings.next().transpose()?;
            let key = finding.path.rsplit('\'').nth(1).filter(|&key| references.contains(&(finding.code, key)));
            if let Some(key) = key.filter(|_| finding.position.offset == start && !dangles) {
                let mut bytes = vec![0; record.length as usize];
                contents.read(start, &mut bytes)?;
                // A member that is missing or no string is blamed too, but names nothing.
                dangles = Raw::object(&bytes).get(key).and_then(Json::text).is_some();
            }
        }
        *count += u64::from(dangles);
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
