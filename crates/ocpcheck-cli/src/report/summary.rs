//! One table of causes for all documents or for each of their groups, largest first.

mod groups;
mod table;

pub use groups::GroupKey;

use super::wording::{cause_name, plural};
use super::{Row, Totals, Writer};
use crate::safe;
use groups::Groups;
use ocpcheck::Code;
use ocpcheck_files::wording;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use table::{Key, Table, Tally};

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
    notes: Vec<Note>,
    errors: u64,
    warnings: u64,
}

/// A line of the summary.
enum Line {
    Cells(Vec<String>),
    Text(String),
}

/// The first of the notes on one subject, and how many `more` there were.
struct Note {
    subject: &'static str,
    text: String,
    more: u64,
}

impl Summary {
    pub fn new(shown: Option<u64>, keys: &[GroupKey]) -> Self {
        let groups = (!keys.is_empty()).then(|| Groups::new(keys));
        Self { shown, groups, table: Table::default(), notes: Vec::new(), errors: 0, warnings: 0 }
    }

    /// Counts a document in the totals, and returns the number of its group.
    fn count(&mut self, row: &Row<'_>) -> Option<usize> {
        self.errors += row.report.errors();
        self.warnings += row.report.warnings();
        self.groups.as_mut().map(|groups| groups.add(row))
    }

    fn lines(&self) -> Vec<Line> {
        let causes = self.table.by_group();
        let heading = |names: &[&str]| Line::Cells(names.iter().map(|&name| name.into()).collect());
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
            lines.push(Line::Text(format!(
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
fn add_causes(causes: &[(&Key, &Tally)], shown: u64, lines: &mut Vec<Line>) {
    let (mut listed, mut codes, mut hidden) = (0, BTreeSet::new(), BTreeMap::<Code, u64>::new());
    for &(key, tally) in causes {
        // A flood of warnings must not hide the one error.
        if codes.insert(key.code) || listed < shown {
            lines.push(Line::Cells(cells(key, tally)));
            listed += 1;
        } else {
            *hidden.entry(key.code).or_default() += tally.count;
        }
    }
    if !hidden.is_empty() {
        let counts: Vec<_> = hidden.iter().map(|(code, count)| format!("{count} {code}")).collect();
        let smaller = plural(causes.len() as u64 - listed, "smaller cause");
        lines.push(Line::Text(format!("note: {smaller} not listed (see --max-findings), with {}", counts.join(", "))));
    }
}

fn cells(key: &Key, tally: &Tally) -> Vec<String> {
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
fn write_aligned(lines: &[Line], out: &mut dyn Write) -> io::Result<()> {
    let mut widths = Vec::new();
    for line in lines {
        let Line::Cells(cells) = line else { continue };
        widths.resize(cells.len(), 0);
        for (widest, cell) in widths.iter_mut().zip(cells) {
            *widest = Some(cell.chars().count()).filter(|&width| width <= WIDEST).unwrap_or(0).max(*widest);
        }
    }
    for line in lines {
        match line {
            Line::Text(text) => writeln!(out, "{text}")?,
            Line::Cells(cells) => {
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
        self.count(row);
    }

    fn row(&mut self, _out: &mut dyn Write, row: &Row<'_>, _cap: u64) -> io::Result<()> {
        let group = self.count(row);
        self.table.add(row, group);
        for new in row.typed_notes(u64::MAX) {
            let subject = new.subject();
            match self.notes.iter_mut().find(|note| note.subject == subject) {
                Some(note) => note.more += 1,
                None => {
                    let text = format!("{}: {}", row.document.name(), wording::note(&new));
                    self.notes.push(Note { subject, text, more: 0 });
                }
            }
        }
        Ok(())
    }

    fn end(&mut self, out: &mut dyn Write, totals: &Totals) -> io::Result<()> {
        write_aligned(&self.lines(), out)?;
        for Note { text, more, .. } in &self.notes {
            let more = (*more > 0).then(|| format!("; likewise in {}", plural(*more, "more document")));
            writeln!(out, "note: {}{}", safe::line(text), more.unwrap_or_default())?;
        }
        totals.note_baselined(out)?;
        writeln!(out, "{}, {}\n{totals}", plural(self.errors, "error"), plural(self.warnings, "warning"))
    }

    fn memory(&self) -> u64 {
        self.table.memory() + self.groups.as_ref().map_or(0, |groups| groups.memory as u64)
    }
}
