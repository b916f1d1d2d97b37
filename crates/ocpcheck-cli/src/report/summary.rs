//! The `summary` format: one table of causes for all documents or for each of their groups, largest first.

use super::{Row, Totals, Writer, cause_name, plural, producer_at_fault, unquoted};
use crate::safe;
use clap::ValueEnum;
use ocpcheck::{Cause, Code};
use ocpcheck_files::Note;
use std::cmp::Reverse;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use time::OffsetDateTime;

/// With the heading and the totals, this many lines fill a terminal of 24.
const SCREEN: u64 = 20;
/// The fewest causes that a group is cut to, to fit the screen.
const LEAST_OF_A_GROUP: u64 = 3;
/// The widest that a column gets. A longer cell pushes the rest of its own line aside, and leaves the others as they are.
const WIDEST: usize = 48;

pub struct Summary {
    /// How many causes of a group are shown, besides the largest of each other code. `None` fills a screen.
    shown: Option<u64>,
    groups: Option<Groups>,
    table: Table,
    /// The first of the notes on each subject, and how many more there were.
    notes: Vec<(Note, u64)>,
}

/// A line of the summary.
enum TableLine {
    Cells(Vec<String>),
    Text(String),
}

impl Summary {
    pub fn new(shown: Option<u64>, keys: &[GroupKey]) -> Self {
        let groups = (!keys.is_empty()).then(|| Groups::new(keys));
        Self { shown, groups, table: Table::default(), notes: Vec::new() }
    }

    fn lines(&self) -> Vec<TableLine> {
        let causes = self.table.by_group();
        let heading = |names: &[&str]| TableLine::Cells(names.iter().map(|&name| name.into()).collect());
        let Some(groups) = &self.groups else {
            let Some(causes) = causes.get(&None) else { return Vec::new() };
            let mut lines = vec![heading(&["count", "documents", "cause", "constraint", "first"])];
            add_causes(causes, self.shown.unwrap_or(SCREEN), &mut lines);
            return lines;
        };
        let groups: Vec<_> = groups.labelled().collect();
        // Each group takes a line for its label, and one that has causes may take another for a note.
        let room = SCREEN.saturating_sub((groups.len() + causes.len()) as u64);
        let shown = self.shown.unwrap_or(LEAST_OF_A_GROUP.max(room / causes.len().max(1) as u64));
        let mut lines = vec![heading(&["count", "documents", "cause", "constraint", "earliest", "latest", "first"])];
        for (label, group) in groups {
            lines.push(TableLine::Text(format!(
                "{label}: {}, {} failed",
                plural(group.documents, "document"),
                group.failed
            )));
            add_causes(causes.get(&Some(group.number)).map_or(&[], Vec::as_slice), shown, &mut lines);
        }
        lines
    }
}

/// Adds a line for the first `shown` causes and for the first of each other code, and a note on the rest.
fn add_causes(causes: &[(&CauseKey, &CauseTally)], shown: u64, lines: &mut Vec<TableLine>) {
    let (mut listed, mut codes, mut hidden) = (0, BTreeSet::new(), BTreeMap::<Code, u64>::new());
    for &(key, tally) in causes {
        // A flood of warnings must not hide the one error.
        if codes.insert(key.code) || listed < shown {
            lines.push(TableLine::Cells(cells(key, tally)));
            listed += 1;
        } else {
            *hidden.entry(key.code).or_default() += tally.count;
        }
    }
    if !hidden.is_empty() {
        let counts: Vec<_> = hidden.iter().map(|(code, count)| format!("{count} {code}")).collect();
        let smaller = plural(causes.len() as u64 - listed, "smaller cause");
        lines.push(TableLine::Text(format!(
            "note: {smaller} not listed (see --max-findings), with {}",
            counts.join(", ")
        )));
    }
}

fn cells(key: &CauseKey, tally: &CauseTally) -> Vec<String> {
    let mut cells = vec![
        tally.count.to_string(),
        tally.documents.to_string(),
        cause_name(key.code, &key.pattern),
        key.constraint.as_deref().unwrap_or("-").into(),
    ];
    if key.group.is_some() {
        cells.extend([0, 1].map(|end| tally.span.as_ref().map_or("-".into(), |span| safe::line(&span[end].1).into())));
    }
    cells.push(safe::line(&tally.example).into());
    cells
}

/// Writes the cells in columns: the two counts to the right, and the others to the left.
fn write_aligned(lines: &[TableLine], out: &mut dyn Write) -> io::Result<()> {
    let mut widths = Vec::new();
    for line in lines {
        let TableLine::Cells(cells) = line else { continue };
        widths.resize(cells.len(), 0);
        for (widest, cell) in widths.iter_mut().zip(cells) {
            *widest = Some(cell.chars().count()).filter(|&width| width <= WIDEST).unwrap_or(0).max(*widest);
        }
    }
    for line in lines {
        match line {
            TableLine::Text(text) => writeln!(out, "{text}")?,
            TableLine::Cells(cells) => {
                for (column, (cell, &width)) in cells.iter().zip(&widths).enumerate() {
                    match column {
                        0 | 1 => write!(out, "{cell:>width$}  ")?,
                        _ if column + 1 < cells.len() => write!(out, "{cell:width$}  ")?,
                        _ => writeln!(out, "{cell}")?,
                    }
                }
            }
        }
    }
    Ok(())
}

impl Writer for Summary {
    fn skip(&mut self, row: &Row<'_>) {
        self.groups.iter_mut().for_each(|groups| _ = groups.add(row));
    }

    fn row(&mut self, _out: &mut dyn Write, row: &Row<'_>, _cap: u64) -> io::Result<()> {
        let group = self.groups.as_mut().map(|groups| groups.add(row));
        self.table.add(row, group);
        for new in row.notes(u64::MAX) {
            match self.notes.iter_mut().find(|(note, _)| note.subject == new.subject) {
                Some((_, more)) => *more += 1,
                None => self.notes.push((Note { text: format!("{}: {}", row.document.name(), new.text), ..new }, 0)),
            }
        }
        Ok(())
    }

    fn end(&mut self, out: &mut dyn Write, totals: &Totals) -> io::Result<()> {
        write_aligned(&self.lines(), out)?;
        for (Note { text, .. }, more) in &self.notes {
            let more = (*more > 0).then(|| format!("; likewise in {}", plural(*more, "more document")));
            writeln!(out, "note: {}{}", safe::line(text), more.unwrap_or_default())?;
        }
        totals.note_baselined(out)?;
        writeln!(out, "{}, {}\n{totals}", plural(totals.errors, "error"), plural(totals.warnings, "warning"))
    }

    fn memory(&self) -> u64 {
        self.table.memory() + self.groups.as_ref().map_or(0, |groups| groups.memory as u64)
    }
}

/// The memory for the causes of one code. Each code has its own, so that a flood of one does not crowd out another.
const BYTES_PER_CODE: usize = 1 << 20;
/// The memory for the causes in one object, whose keys must not crowd out the other causes of their code.
const BYTES_PER_OBJECT: usize = BYTES_PER_CODE / 2;
/// What a cause takes beside its text.
const OVERHEAD: usize = 320;
/// What the two times of a group's cause take.
const SPAN: usize = 160;
const REST: &str = "*";

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct CauseKey {
    /// The number of the documents' group, if the summary is divided.
    group: Option<usize>,
    code: Code,
    pattern: String,
    constraint: Option<String>,
}

struct CauseTally {
    count: u64,
    documents: u64,
    /// The first finding, as an [`example`].
    example: String,
    /// The earliest and the latest `started_at` of the documents, if the summary is divided.
    span: Option<Box<[StartedAt; 2]>>,
    /// The number of the last row that was counted in `documents`.
    last_row: u64,
}

/// A `started_at`: its instant, and its text.
type StartedAt = ((i64, u32), String);

impl CauseTally {
    fn add_start(&mut self, start: &StartedAt) {
        let [earliest, latest] = &mut **self.span.get_or_insert_with(|| Box::new([start.clone(), start.clone()]));
        if start < earliest {
            earliest.clone_from(start);
        } else if start > latest {
            latest.clone_from(start);
        }
    }
}

#[derive(Default)]
struct UsedMemory {
    bytes: usize,
    by_object: BTreeMap<(Option<usize>, String), usize>,
}

/// Adds up causes over any number of documents, in bounded memory.
///
/// Users' keys make the number of causes unbounded. One that finds no room when it first comes never finds any, and is
/// counted under its code and the pattern `*`. So every count is exact.
#[derive(Default)]
struct Table {
    tallies: BTreeMap<CauseKey, CauseTally>,
    used: BTreeMap<Code, UsedMemory>,
    rows: u64,
    /// The memory of the groups' causes under the pattern `*`.
    rest_memory: usize,
}

/// Names the object that a cause is in: the pattern before its first quoted key, or else before its last key.
fn object(pattern: &str) -> &str {
    let quoted = pattern.find(['\'', '"']).map(|quote| quote.saturating_sub(1));
    &pattern[..quoted.or_else(|| pattern.rfind('.')).unwrap_or(0)]
}

/// The place of a cause's first finding, with its record's id, its producer and its message.
fn example(row: &Row<'_>, cause: &Cause) -> String {
    let first = row.first(cause);
    let place = format!("{}:{}:{}", row.document.file(), first.position.line, first.position.column);
    let id = first.record_id.map(|id| format!("id {id:?}"));
    let about: Vec<_> = id.into_iter().chain(producer_at_fault(row).map(|it| format!("by {it}"))).collect();
    let about = if about.is_empty() { String::new() } else { format!(" ({})", about.join(", ")) };
    format!("{place}{about}: {}", first.message)
}

fn start(row: &Row<'_>) -> Option<StartedAt> {
    let identity = row.report.identity()?;
    identity.start_time().zip(identity.started_at().map(String::from))
}

impl Table {
    fn add(&mut self, row: &Row<'_>, group: Option<usize>) {
        self.rows += 1;
        let start = group.filter(|_| !row.report.causes().is_empty()).and_then(|_| start(row));
        for cause in row.report.causes() {
            let (code, example) = (cause.code, || example(row, cause));
            let mut key =
                CauseKey { group, code, pattern: cause.pattern.clone(), constraint: cause.constraint.clone() };
            if !self.tallies.contains_key(&key) && !self.make_room(&key, example) {
                key = CauseKey { group, code, pattern: REST.into(), constraint: None };
                if !self.tallies.contains_key(&key) {
                    self.rest_memory += OVERHEAD + SPAN + example().len();
                }
            }
            let new = || CauseTally { count: 0, documents: 0, example: example(), span: None, last_row: 0 };
            let tally = self.tallies.entry(key).or_insert_with(new);
            tally.count += cause.count;
            tally.documents += u64::from(std::mem::replace(&mut tally.last_row, self.rows) != self.rows);
            start.iter().for_each(|start| tally.add_start(start));
        }
    }

    fn make_room(&mut self, key: &CauseKey, example: impl Fn() -> String) -> bool {
        let (used, object) = (self.used.entry(key.code).or_default(), (key.group, object(&key.pattern).to_owned()));
        if used.bytes >= BYTES_PER_CODE || used.by_object.get(&object).is_some_and(|&bytes| bytes >= BYTES_PER_OBJECT) {
            return false;
        }
        let bytes = OVERHEAD + key.group.map_or(0, |_| SPAN) + key.pattern.len() + object.1.len() + example().len();
        used.bytes += bytes;
        *used.by_object.entry(object).or_default() += bytes;
        true
    }

    /// The causes of each group, largest first.
    fn by_group(&self) -> BTreeMap<Option<usize>, Vec<(&CauseKey, &CauseTally)>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        self.tallies.iter().for_each(|cause| groups.entry(cause.0.group).or_default().push(cause));
        groups.values_mut().for_each(|causes| causes.sort_by_key(|(_, tally)| Reverse(tally.count)));
        groups
    }

    fn memory(&self) -> u64 {
        self.used.values().map(|used| used.bytes as u64).sum::<u64>() + self.rest_memory as u64
    }
}

/// The documents of any further group count in one, `*`.
const MAX_GROUPS: usize = 1000;
/// What a group takes beside its text.
const GROUP_OVERHEAD: usize = 256;

/// What `--group-by` takes. A doc comment on a variant would spread all of `--help` over twice the lines.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum GroupKey {
    Producer,
    Day,
    Ocp,
    Flow,
}

/// What a document has for one key: a name or a day, and a version. Either may be missing.
type KeyValue = [Option<String>; 2];

impl GroupKey {
    fn value(self, row: &Row<'_>) -> KeyValue {
        let Some(identity) = row.report.identity() else { return KeyValue::default() };
        let value = match self {
            GroupKey::Producer => {
                identity.producer().map(|it| [it.name(), it.version()].map(|it| it.map(String::from)))
            }
            GroupKey::Flow => {
                identity.flow().map(|it| [it.id().map(String::from), it.version().map(|version| version.to_string())])
            }
            GroupKey::Ocp => Some([row.report.ocp_json().map(unquoted), None]),
            GroupKey::Day => {
                let time =
                    identity.start_time().and_then(|(seconds, _)| OffsetDateTime::from_unix_timestamp(seconds).ok());
                Some([time.map(|time| time.date().to_string()), None])
            }
        };
        value.unwrap_or_default()
    }

    /// Such as `producer loopmath 0.3.2`.
    fn label(self, [name, version]: &KeyValue) -> String {
        let key = self.to_possible_value().expect("no key is hidden");
        let words: Vec<_> =
            [key.get_name(), name.as_deref().unwrap_or("-")].into_iter().chain(version.as_deref()).collect();
        safe::line(&words.join(" ")).into()
    }
}

struct Group {
    /// Tells the group's causes from those of other groups.
    number: usize,
    documents: u64,
    failed: u64,
}

/// Divides the documents by who wrote them, or when.
struct Groups {
    keys: Vec<GroupKey>,
    named: BTreeMap<Vec<KeyValue>, Group>,
    /// The documents that found no room for a group of their own.
    rest: Group,
    memory: usize,
}

impl Groups {
    fn new(given: &[GroupKey]) -> Self {
        let keys =
            given.iter().enumerate().filter(|&(at, key)| !given[..at].contains(key)).map(|(_, &key)| key).collect();
        Self { keys, named: BTreeMap::new(), rest: Group { number: MAX_GROUPS, documents: 0, failed: 0 }, memory: 0 }
    }

    /// Counts a document, and returns the number of its group.
    fn add(&mut self, row: &Row<'_>) -> usize {
        let (values, number): (Vec<_>, _) = (self.keys.iter().map(|key| key.value(row)).collect(), self.named.len());
        let group = match self.named.entry(values) {
            Entry::Occupied(group) => group.into_mut(),
            Entry::Vacant(_) if number == MAX_GROUPS => &mut self.rest,
            Entry::Vacant(place) => {
                self.memory += GROUP_OVERHEAD + place.key().iter().flatten().flatten().map(String::len).sum::<usize>();
                place.insert(Group { number, documents: 0, failed: 0 })
            }
        };
        group.documents += 1;
        group.failed += u64::from(!row.report.is_ok());
        group.number
    }

    /// Each group with its label, in the order of their values, and `*` last.
    fn labelled(&self) -> impl Iterator<Item = (String, &Group)> {
        let label = |values: &[KeyValue]| {
            self.keys.iter().zip(values).map(|(key, value)| key.label(value)).collect::<Vec<_>>().join(", ")
        };
        let rest = (self.rest.documents > 0).then(|| ("*".into(), &self.rest));
        self.named.iter().map(move |(values, group)| (label(values), group)).chain(rest)
    }
}
