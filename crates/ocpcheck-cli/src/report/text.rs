//! For people. A document's line, a finding's line and the last line keep the reference's form.

use super::excerpt::Excerpts;
use super::{Row, Totals, Writer};
use crate::safe;
use anstyle::{AnsiColor, Style};
use ocpcheck::{Flaw, Level, Reason, Status};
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

impl Writer for Text {
    fn row(&mut self, out: &mut dyn Write, row: &Row<'_>, cap: u64) -> io::Result<()> {
        let (verdict, style) = match row.report.status() {
            Status::Pass => ("PASS", GOOD),
            Status::Partial => ("PARTIAL", DOUBTFUL),
            _ => ("FAIL", BAD),
        };
        let (style, faint) = (self.style(style), self.style(FAINT));
        let (name, version) = (row.document.name(), version(row));
        writeln!(out, "{style}{verdict}{style:#}  {}  ({}; {})", safe::line(&name), safe::line(&version), row.tally())?;
        let mut excerpts = Excerpts::of(row.document);
        for finding in row.findings(cap) {
            let finding = finding?;
            let style = self.style(if finding.level == Level::Error { BAD } else { DOUBTFUL });
            let (path, message) = (safe::line(&finding.path), safe::line(&finding.message));
            write!(out, "  {style}{} {}{style:#} {path}: {message}", finding.level, finding.code)?;
            if row.report.reason().is_none() || finding.position.offset > 0 {
                write!(out, " {faint}[line {}, column {}]{faint:#}", finding.position.line, finding.position.column)?;
            }
            writeln!(out)?;
            for line in excerpts.lines(&finding).into_iter().filter(|_| row.report.reason().is_none()) {
                writeln!(out, "    {faint}| {line}{faint:#}")?;
            }
        }
        row.notes(cap).iter().try_for_each(|note| writeln!(out, "  note: {note}"))
    }

    fn end(&mut self, out: &mut dyn Write, totals: &Totals) -> io::Result<()> {
        writeln!(out, "{totals}")
    }
}
