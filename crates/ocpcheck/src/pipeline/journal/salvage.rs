//! Copies a journal without its lost lines, and on request without the edges and events that dangle.

use super::contents::Contents;
use super::intake::Intake;
use super::text::Span;
use super::{Assembly, BUFFERS, Feed, conclude, journal_store, refuse, run};
use crate::finding::Code;
use crate::halt::{Halt, Result};
use crate::json::{Json, Position, Raw};
use crate::limits::BATCH;
use crate::pipeline::{Input, Setup};
use crate::report::Report;
use crate::rules::{List, Member};
use crate::spill::{Cursor, Pack, Spool, Store};
use std::io::{self, Read, Write};
use std::ops::Range;

/// Is told of each lost line: its bytes, the place of its fault, and that in words.
type Lose<'l> = &'l mut dyn FnMut(Range<u64>, Position, &[u8]);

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
    let store = journal_store(setup, &budget);
    feed.open(|input, file, following| {
        let mut contents = Contents::new(file, &store);
        let read = Intake::new(input, &mut contents, following, budget, false).despite_corruption().run(None);
        let salvaged = read.and_then(|_| match contents.root {
            None if how.header.is_empty() => Ok((conclude(setup, &contents, false, None)?, None)),
            _ => mend(setup, &contents, how, out).map(|(report, account)| (report, Some(account))),
        });
        salvaged.or_else(|halt| Ok((refuse(*halt, setup, &contents)?, None)))
    })
}

fn mend(setup: &Setup, contents: &Contents<'_>, how: Mending<'_>, out: &mut dyn Write) -> Result<(Report, Account)> {
    let (mut account, mut lost) = (Account { records: contents.records, ..Account::default() }, Cuts::default());
    contents.each_lost(|it| {
        let bytes = it.line.position.offset..contents.length.min(it.line.end() + 1);
        (how.lose)(bytes.clone(), it.line.at(it.distance), it.message);
        lost.push(bytes, contents.store)
    })?;
    let (lost, ending) = ([lost], ending(contents, &how.header, &mut account)?);
    let sound = || Remainder::new(contents, &lost, &ending);
    if how.references.is_empty() {
        return Ok((deliver(setup, sound, out)?, account));
    }

    // What dangles depends on the version, which may come from the header. So the sound lines are read again.
    let budget = setup.budget();
    let (mut lines, mut mended) = (sound()?, Contents::new(None, contents.store));
    let read = Intake::new(Input::stream(&mut lines), &mut mended, None, budget, false).run(None);
    lines.halt.map_or(read, Err)?;
    let mut options = setup.options.clone();
    (options.max_findings, options.expect_ocp, options.ignore_patterns, options.baseline) = Default::default();
    options.ignore = Code::ALL.iter().copied().filter(|&code| how.references.iter().all(|it| it.0 != code)).collect();
    // If this check has no verdict, nothing is dropped, and the result's own check meets the same obstacle.
    let blamed = Assembly { setup: &Setup::new(options), contents: &mended, is_partial: false, held: 0 }.check(None)?;
    let dropped = [
        dangling(&mended, List::Edges, &blamed, &how.references, &mut account.dropped_edges)?,
        dangling(&mended, List::Events, &blamed, &how.references, &mut account.dropped_events)?,
    ];
    drop(blamed);
    // A record from the header was never counted.
    account.records = account.records.saturating_sub(account.dropped_edges + account.dropped_events);
    Ok((deliver(setup, || Remainder::new(&mended, &dropped, b""), out)?, account))
}

/// The line with the members of the header that the journal lacks, if it lacks any.
fn ending(contents: &Contents<'_>, header: &[(&[u8], &[u8])], account: &mut Account) -> Result<Vec<u8>> {
    let mut line = Vec::new();
    for &(key, member) in header {
        let has_own = match Member::named(key) {
            Some(Member::List(list)) => contents.openings[list as usize].is_some(),
            _ => contents.members.contains(key, contents.store)?,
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

/// Writes the result, and then checks it.
fn deliver<'r>(setup: &Setup, result: impl Fn() -> Result<Remainder<'r>>, out: &mut dyn Write) -> Result<Report> {
    let (mut bytes, mut buffer) = (result()?, vec![0; 4 * BATCH]);
    while let count @ 1.. = bytes.fill(&mut buffer)? {
        out.write_all(&buffer[..count]).map_err(Halt::Write)?;
    }
    let (mut options, mut bytes) = (setup.options.clone(), result()?);
    options.partial = false;
    options.reserved_memory += (BUFFERS / 2 + bytes.contents.store.meter.used()) as u64;
    let report = run(&Setup::new(options), Feed::Reader(Box::new(&mut bytes)), None, None).map_err(Halt::Write)?;
    bytes.halt.map_or(Ok(report), Err)
}

/// What must be cut to leave out the records of a list that are `blamed` for naming a missing id. It `count`s them.
fn dangling(
    contents: &Contents<'_>,
    list: List,
    blamed: &Report,
    references: &[(Code, &str)],
    count: &mut u64,
) -> Result<Cuts> {
    let (store, mut findings, mut cuts) = (contents.store, blamed.listing.findings(), Cuts::default());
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

/// Ranges of a journal, in order.
#[derive(Default)]
struct Cuts(Spool);

impl Cuts {
    fn push(&mut self, range: Range<u64>, store: &Store) -> Result<()> {
        self.0.append(store, |out| [range.start, range.end].into_iter().for_each(|offset| out.pack(offset)))
    }

    fn next(cursor: &mut Cursor<'_>) -> Result<Option<Range<u64>>> {
        cursor.next(|packed| packed.number()..packed.number())
    }
}

/// Reads as a journal without some cuts, then a line feed if it lacks its last, then an ending.
struct Remainder<'r> {
    contents: &'r Contents<'r>,
    /// The next cut of each sequence that has one.
    cuts: Vec<(Range<u64>, Cursor<'r>)>,
    offset: u64,
    is_in_line: bool,
    ending: &'r [u8],
    /// Why reading failed. The error that a read returns says nothing.
    halt: Option<Box<Halt>>,
}

impl<'r> Remainder<'r> {
    fn new(contents: &'r Contents<'r>, all: &'r [Cuts], ending: &'r [u8]) -> Result<Self> {
        let mut cuts = Vec::new();
        for mut cursor in all.iter().map(|cuts| cuts.0.cursor(contents.store)) {
            cuts.extend(Cuts::next(&mut cursor)?.map(|cut| (cut, cursor)));
        }
        Ok(Self { contents, cuts, offset: 0, is_in_line: false, ending, halt: None })
    }

    /// Returns 0 at the end.
    fn fill(&mut self, out: &mut [u8]) -> Result<usize> {
        while let Some(at) = self.cuts.iter().position(|(cut, _)| cut.start == self.offset) {
            let (cut, mut cursor) = self.cuts.swap_remove(at);
            self.offset = cut.end;
            self.cuts.extend(Cuts::next(&mut cursor)?.map(|cut| (cut, cursor)));
        }
        let end = self.cuts.iter().map(|(cut, _)| cut.start).min().unwrap_or(self.contents.length);
        let count = (end - self.offset).min(out.len() as u64) as usize;
        if count == 0 {
            let rest = if std::mem::take(&mut self.is_in_line) { &mut &b"\n"[..] } else { &mut self.ending };
            return Ok(rest.read(out).unwrap_or_default());
        }
        self.contents.read(self.offset, &mut out[..count])?;
        (self.offset, self.is_in_line) = (self.offset + count as u64, out[count - 1] != b'\n');
        Ok(count)
    }
}

impl Read for Remainder<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.fill(out).map_err(|halt| {
            self.halt = Some(halt);
            io::ErrorKind::Other.into()
        })
    }
}
