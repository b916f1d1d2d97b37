//! Workflow commands, which GitHub Actions shows as annotations.

use super::quota::{Counts, Quota};
use super::{Row, Totals, Writer, plural};
use crate::safe;
use ocpcheck::{Code, Finding, Level, Status};
use ocpcheck_files::Note;
use std::io::{self, Write};

/// GitHub shows this many errors, as many warnings and as many notices of one step.
const LIMIT: usize = 10;

/// Lists every annotation as it comes.
pub struct Github;

/// Keeps to GitHub's limit. The annotations that have a place so far wait for the end.
pub struct Selection {
    errors: Quota<Code>,
    warnings: Quota<Code>,
    /// The notices, by status and by their index among a row's notes. Documents of one status have like notes, in the same order.
    notices: Quota<(Status, usize)>,
    counts: Counts,
    notes: u64,
    offered: u64,
}

impl Selection {
    pub fn new() -> Self {
        let (errors, warnings, notices) = (Quota::new(LIMIT), Quota::new(LIMIT), Quota::new(LIMIT));
        Self { errors, warnings, notices, counts: Counts::default(), notes: 0, offered: 0 }
    }
}

fn data(text: &str) -> String {
    safe::line(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")).into_owned()
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

fn annotation(row: &Row<'_>, finding: &Finding) -> String {
    let Finding { level, code, path, message, position, .. } = finding;
    let (file, message) = (property(&row.document.file()), data(&format!("{path}: {message}")));
    format!("::{level} file={file},line={},col={},title={code}::{message}", position.line, position.column)
}

fn notice(row: &Row<'_>, note: &Note) -> String {
    let line = row.document.start.map_or(1, |start| start.line);
    format!("::notice file={},line={line}::{}", property(&row.document.file()), data(&note.text))
}

impl Writer for Selection {
    fn row(&mut self, _out: &mut dyn Write, row: &Row<'_>, cap: u64) -> io::Result<()> {
        self.counts.add(row);
        for finding in row.findings(cap) {
            let finding = finding?;
            let quota = if finding.level == Level::Error { &mut self.errors } else { &mut self.warnings };
            self.offered += 1;
            quota.offer(finding.code, || (self.offered, annotation(row, &finding)));
        }
        // The last notice counts all that is not listed, so no document needs a note about its cap.
        for (index, note) in row.notes(u64::MAX).iter().enumerate() {
            self.offered += 1;
            self.notes += 1;
            self.notices.offer((row.report.status(), index), || (self.offered, notice(row, note)));
        }
        Ok(())
    }

    fn end(&mut self, out: &mut dyn Write, totals: &Totals) -> io::Result<()> {
        let (findings, by_code) = self.counts.left_out(self.errors.listed().chain(self.warnings.listed()));
        // Saying what was left out takes a notice too.
        if self.notices.is_full() && (findings > 0 || self.notes > LIMIT as u64) {
            self.notices.free_place(1);
        }
        let notes = self.notes - self.notices.waiting().count() as u64;
        let mut entries: Vec<_> =
            self.errors.waiting().chain(self.warnings.waiting()).chain(self.notices.waiting()).collect();
        entries.sort();
        entries.iter().try_for_each(|(_, command)| writeln!(out, "{command}"))?;

        let findings = (findings > 0).then(|| format!("{} ({by_code})", plural(findings, "finding")));
        let left_out: Vec<_> = findings.into_iter().chain((notes > 0).then(|| plural(notes, "note"))).collect();
        if !left_out.is_empty() {
            let why = format!("GitHub shows {LIMIT} annotations of a level in a step (see --max-findings)");
            writeln!(out, "::notice::{} not listed, as {why}", left_out.join(" and "))?;
        }
        writeln!(out, "{totals}")
    }
}

impl Writer for Github {
    fn row(&mut self, out: &mut dyn Write, row: &Row<'_>, cap: u64) -> io::Result<()> {
        row.findings(cap).try_for_each(|finding| writeln!(out, "{}", annotation(row, &finding?)))?;
        row.notes(cap).iter().try_for_each(|note| writeln!(out, "{}", notice(row, note)))
    }

    fn end(&mut self, out: &mut dyn Write, totals: &Totals) -> io::Result<()> {
        writeln!(out, "{totals}")
    }
}
