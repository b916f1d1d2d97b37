//! The `text` format, for people. A document's line, a finding's line and the last line keep the reference's form.

use super::excerpt::Excerpts;
use super::wording::{cause_name, plural};
use super::{Row, Totals, Writer};
use crate::safe;
use anstyle::{AnsiColor, Style};
use ocpcheck::{Cause, Finding, Flaw, Level, Reason, Status};
use std::io::{self, Write};

const GOOD: Style = AnsiColor::Green.on_default().bold();
const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
const BAD: Style = AnsiColor::Red.on_default().bold();
const FAINT: Style = Style::new().dimmed();

pub struct Text {
    has_colour: bool,
}

impl Text {
    pub fn new(has_colour: bool) -> Self {
        Self { has_colour }
    }

    fn style(&self, style: Style) -> Style {
        if self.has_colour { style } else { Style::new() }
    }

    /// Writes a finding after `head`, and its excerpt.
    fn finding(
        &self,
        out: &mut dyn Write,
        head: &str,
        finding: &Finding,
        row: &Row<'_>,
        excerpts: &mut Excerpts<'_>,
    ) -> io::Result<()> {
        let (style, faint) =
            (self.style(if finding.level == Level::Error { BAD } else { DOUBTFUL }), self.style(FAINT));
        write!(out, "  {style}{head}{style:#} {}: {}", safe::line(&finding.path), safe::line(&finding.message))?;
        if row.report.reason().is_none() || finding.position.offset > 0 {
            write!(out, " {faint}[line {}, column {}]{faint:#}", finding.position.line, finding.position.column)?;
        }
        writeln!(out)?;
        let mut lines = excerpts.lines(finding).into_iter().filter(|_| row.report.reason().is_none());
        lines.try_for_each(|line| writeln!(out, "    {faint}| {line}{faint:#}"))
    }
}

/// What stands before the first finding of a cause.
fn heading(cause: &Cause) -> String {
    let constraint = cause.constraint.as_ref().map(|constraint| format!(" ({constraint})")).unwrap_or_default();
    let count = plural(cause.count, &cause.code.level().to_string());
    format!("cause {}{constraint}, {count}, first at", cause_name(cause.code, &cause.pattern))
}

fn version(row: &Row<'_>) -> String {
    match (row.report.reason(), row.report.ocp_json()) {
        (Some(Reason::Unreadable), _) => "not a file".into(),
        (Some(_), _) => "not checked".into(),
        _ if row.report.flaw() == Some(Flaw::RepeatedMember) => "repeated key".into(),
        _ if row.is_refused() => "not JSON".into(),
        (_, Some(json)) => format!("ocp {}", serde_json::from_str::<String>(json).as_deref().unwrap_or(json)),
        (_, None) => "no ocp version".into(),
    }
}

impl Text {
    /// Writes a document's line under this name, with its findings and notes.
    pub fn entry(&self, out: &mut dyn Write, name: &str, row: &Row<'_>, cap: u64) -> io::Result<()> {
        let (verdict, style) = match row.report.status() {
            Status::Pass => ("PASS", GOOD),
            Status::Partial => ("PARTIAL", DOUBTFUL),
            _ => ("FAIL", BAD),
        };
        let style = self.style(style);
        let version = version(row);
        writeln!(out, "{style}{verdict}{style:#}  {}  ({}; {})", safe::line(name), safe::line(&version), row.tally())?;
        let mut excerpts = Excerpts::of(row.document);
        for finding in row.findings(cap) {
            let finding = finding?;
            self.finding(out, &format!("{} {}", finding.level, finding.code), &finding, row, &mut excerpts)?;
        }
        let is_cut = row.omitted(cap) > 0;
        for cause in row.causes().take_while(|_| is_cut && cap > 0) {
            self.finding(out, &heading(&cause), &cause.first, row, &mut excerpts)?;
        }
        row.notes(cap).iter().try_for_each(|note| writeln!(out, "  note: {note}"))
    }
}

impl Writer for Text {
    fn row(&mut self, out: &mut dyn Write, row: &Row<'_>, cap: u64) -> io::Result<()> {
        self.entry(out, &row.document.name(), row, cap)?;
        if row.omitted(cap) > 0 {
            writeln!(out, "  note: for one table of the causes, use --format summary")?;
        }
        Ok(())
    }

    fn end(&mut self, out: &mut dyn Write, totals: &Totals) -> io::Result<()> {
        totals.note_baselined(out)?;
        writeln!(out, "{totals}")
    }
}
