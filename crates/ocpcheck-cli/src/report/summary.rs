//! One table of causes for all documents, largest first.

mod table;

use super::wording::{cause_name, plural};
use super::{Row, Totals, Writer};
use crate::safe;
use ocpcheck::{Code, Level};
use ocpcheck_files::wording;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use table::{Key, Table, Tally};

/// With the heading and the totals, this many causes fill a terminal of 24 lines.
pub const SCREEN: u64 = 20;
/// The widest that a column gets. A longer cell pushes the rest of its own line aside, and leaves the others as they are.
const WIDEST: usize = 48;

pub struct Summary {
    /// How many causes are shown, besides the largest of each other code.
    shown: u64,
    table: Table,
    notes: Vec<Note>,
}

/// The first of the notes on one subject, and how many `more` there were.
struct Note {
    subject: &'static str,
    text: String,
    more: u64,
}

impl Summary {
    pub fn new(shown: u64) -> Self {
        Self { shown, table: Table::default(), notes: Vec::new() }
    }

    fn write_causes(&self, out: &mut dyn Write) -> io::Result<()> {
        let (mut lines, mut codes, mut hidden) = (Vec::new(), BTreeSet::new(), BTreeMap::<Code, u64>::new());
        let causes = self.table.largest_first();
        for &(key, tally) in &causes {
            // A flood of warnings must not hide the one error.
            if codes.insert(key.code) || (lines.len() as u64) < self.shown {
                lines.push(cells(key, tally));
            } else {
                *hidden.entry(key.code).or_default() += tally.count;
            }
        }
        let heading = ["count", "documents", "cause", "constraint", "first"].map(String::from);
        let lines: Vec<_> = (!lines.is_empty()).then_some(heading).into_iter().chain(lines).collect();
        let [a, b, c, d] = [0, 1, 2, 3].map(|column| {
            lines.iter().map(|line| line[column].chars().count()).filter(|&width| width <= WIDEST).max().unwrap_or(0)
        });
        for [count, documents, cause, constraint, first] in &lines {
            writeln!(out, "{count:>a$}  {documents:>b$}  {cause:c$}  {constraint:d$}  {first}")?;
        }
        if !hidden.is_empty() {
            let counts: Vec<_> = hidden.iter().map(|(code, count)| format!("{count} {code}")).collect();
            let smaller = plural((causes.len() + 1 - lines.len()) as u64, "smaller cause");
            writeln!(out, "note: {smaller} not listed (see --max-findings), with {}", counts.join(", "))?;
        }
        Ok(())
    }
}

fn cells(key: &Key, tally: &Tally) -> [String; 5] {
    [
        tally.count.to_string(),
        tally.documents.to_string(),
        cause_name(key.code, &key.pattern),
        key.constraint.as_deref().unwrap_or("-").into(),
        safe::line(&tally.example).into(),
    ]
}

impl Writer for Summary {
    fn row(&mut self, _out: &mut dyn Write, row: &Row<'_>, _cap: u64) -> io::Result<()> {
        self.table.add(row);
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
        self.write_causes(out)?;
        for Note { text, more, .. } in &self.notes {
            let more = (*more > 0).then(|| format!("; likewise in {}", plural(*more, "more document")));
            writeln!(out, "note: {}{}", safe::line(text), more.unwrap_or_default())?;
        }
        totals.note_baselined(out)?;
        let [errors, warnings] = [Level::Error, Level::Warning].map(|level| self.table.count(level));
        writeln!(out, "{}, {}\n{totals}", plural(errors, "error"), plural(warnings, "warning"))
    }

    fn memory(&self) -> u64 {
        self.table.memory()
    }
}
