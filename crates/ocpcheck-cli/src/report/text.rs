//! The `text` format, for people. A document's line, a finding's line and the last line keep the reference's form.

use super::excerpt::{Bytes, Excerpts, Lines};
use super::{Document, Row, Totals, Writer, cause_name, next_step, plural, producer_at_fault, unquoted};
use crate::safe;
use anstyle::{AnsiColor, Style};
use ocpcheck::{Cause, Finding, Flaw, Level, Options, Reason, Status};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

const GOOD: Style = AnsiColor::Green.on_default().bold();
const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
const BAD: Style = AnsiColor::Red.on_default().bold();
const FAINT: Style = Style::new().dimmed();

/// While JSON Lines are checked, a second decompressor needs room beside the first. Below this budget there is none.
const LEAST_FOR_TWO_ARCHIVES: u64 = 64 << 20;

/// Writes the entry of one document.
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

    /// Writes a finding after `head`, with its links, and its excerpt unless that starts at `shown`, as the last one did.
    fn finding(
        &self,
        out: &mut dyn Write,
        head: &str,
        finding: &Finding,
        row: &Row<'_>,
        excerpt: Lines,
        shown: &mut Option<(u64, usize)>,
    ) -> io::Result<()> {
        let (style, faint) =
            (self.style(if finding.level == Level::Error { BAD } else { DOUBTFUL }), self.style(FAINT));
        write!(out, "  {style}{head}{style:#} {}: {}", safe::line(&finding.path), safe::line(&finding.message))?;
        if row.report.reason().is_none() || finding.position.offset > 0 {
            write!(out, " {faint}[line {}, column {}]{faint:#}", finding.position.line, finding.position.column)?;
        }
        writeln!(out)?;
        for (index, link) in finding.related.iter().enumerate() {
            let ends = format!("{}: '{}' -> '{}'", link.path, link.from, link.to);
            writeln!(out, "    {} {}", if index == 0 { "suspect" } else { "   then" }, safe::line(&ends))?;
        }
        if excerpt.start.is_some_and(|start| shown.replace(start) == Some(start)) {
            return Ok(());
        }
        excerpt.lines.iter().try_for_each(|line| writeln!(out, "    {faint}| {line}{faint:#}"))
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
        _ if row.is_refused() && row.report.identity().is_none() => "not JSON".into(),
        (_, Some(json)) => format!("ocp {}", unquoted(json)),
        (_, None) => "no ocp version".into(),
    }
}

impl Text {
    /// Writes a document's line under this name, with its findings and notes.
    pub fn entry(&self, out: &mut dyn Write, name: &str, row: &Row<'_>, cap: u64) -> io::Result<()> {
        let mut file = has_excerpts(row, cap).then(|| open_plain(row.document)).flatten();
        self.entry_with(out, name, row, cap, Excerpts::of(row, file.as_mut()))
    }

    fn entry_with(
        &self,
        out: &mut dyn Write,
        name: &str,
        row: &Row<'_>,
        cap: u64,
        mut excerpts: Excerpts<'_>,
    ) -> io::Result<()> {
        let (verdict, style) = match row.report.status() {
            Status::Pass => ("PASS", GOOD),
            Status::Partial => ("PARTIAL", DOUBTFUL),
            _ => ("FAIL", BAD),
        };
        let style = self.style(style);
        let version = version(row);
        writeln!(out, "{style}{verdict}{style:#}  {}  ({}; {})", safe::line(name), safe::line(&version), row.tally())?;
        // The start of a list says nothing of its cycle.
        let mut excerpt = |finding: &Finding| match row.report.reason() {
            None if finding.related.is_empty() => excerpts.lines(finding).unwrap_or_default(),
            _ => Lines::default(),
        };
        let is_cut = row.omitted(cap) > 0;
        let mut causes: Vec<_> =
            row.causes().take_while(|_| is_cut && cap > 0).map(|it| (it, Lines::default())).collect();
        // An archive is read only once, so the excerpts of the causes are made on the way to those of the findings.
        let mut due: Vec<_> = causes.iter_mut().collect();
        due.sort_by_key(|(cause, _)| cause.first.position.offset);
        let (mut due, mut shown) = (due.into_iter().peekable(), None);
        for finding in row.findings(cap) {
            let finding = finding?;
            while let Some((cause, lines)) = due.next_if(|it| it.0.first.position.offset <= finding.position.offset) {
                *lines = excerpt(&cause.first);
            }
            let head = format!("{} {}", finding.level, finding.code);
            self.finding(out, &head, &finding, row, excerpt(&finding), &mut shown)?;
        }
        due.for_each(|(cause, lines)| *lines = excerpt(&cause.first));
        for (mut cause, lines) in causes {
            // A cycle is the only finding of its code, so its links stand above.
            cause.first.related.clear();
            self.finding(out, &heading(&cause), &cause.first, row, lines, &mut shown)?;
        }
        row.notes(cap).iter().try_for_each(|note| writeln!(out, "  note: {note}"))
    }
}

/// The report of a check, whose positions are those of its inputs.
pub struct TextReport {
    text: Text,
    options: Options,
    lines: Option<OpenLines>,
}

/// The file of JSON Lines that the latest excerpt came from. It stays open for those of later lines.
struct OpenLines {
    path: Arc<Path>,
    bytes: Bytes,
    /// The offset of that excerpt's line.
    offset: u64,
}

/// Whether a row lists findings that stand in its input.
fn has_excerpts(row: &Row<'_>, cap: u64) -> bool {
    row.report.reason().is_none() && row.report.counts().map(|(_, count)| count).sum::<u64>() > row.omitted(cap)
}

fn open_plain(document: &Document) -> Option<Bytes> {
    document.is_plain_file.then(|| Bytes::plain(&document.path))?
}

impl TextReport {
    pub fn new(has_colour: bool, options: &Options) -> Self {
        Self { text: Text::new(has_colour), options: options.clone(), lines: None }
    }

    /// Opens a document's file again, if it has one, and there is room for its decompressor.
    fn open(&self, document: &Document) -> Option<Bytes> {
        let budget = match (document.start, self.options.max_memory) {
            _ if document.is_plain_file => return open_plain(document),
            (None, budget) => budget,
            (Some(_), budget) => (budget >= LEAST_FOR_TWO_ARCHIVES).then_some(budget / 4)?,
        };
        let is_archive = document.has_path() && document.path.is_file();
        is_archive.then(|| Bytes::archive(&document.path, budget))
    }
}

impl Writer for TextReport {
    fn row(&mut self, out: &mut dyn Write, row: &Row<'_>, cap: u64) -> io::Result<()> {
        let document = row.document;
        let is_later_line = |offset: u64| document.start.is_some_and(|start| start.offset > offset);
        self.lines.take_if(|lines| !is_later_line(lines.offset) || lines.path != document.path);
        let reopen = || self.lines.take().map(|lines| lines.bytes).or_else(|| self.open(document));
        let mut bytes = has_excerpts(row, cap).then(reopen).flatten();
        self.text.entry_with(out, &document.name(), row, cap, Excerpts::of(row, bytes.as_mut()))?;
        if let Some((bytes, start)) = bytes.zip(document.start) {
            self.lines = Some(OpenLines { path: document.path.clone(), bytes, offset: start.offset });
        }
        if row.omitted(cap) > 0 {
            writeln!(out, "  note: for one table of the causes, use --format summary")?;
        }
        if let Some(producer) = producer_at_fault(row) {
            writeln!(out, "  producer: {}", safe::line(&producer))?;
        }
        next_step::command(row, &self.options).map_or(Ok(()), |command| writeln!(out, "  next: {command}"))
    }

    fn memory(&self) -> u64 {
        self.lines.as_ref().map_or(0, |lines| lines.bytes.memory())
    }

    fn end(&mut self, out: &mut dyn Write, totals: &Totals) -> io::Result<()> {
        totals.note_baselined(out)?;
        writeln!(out, "{totals}")
    }
}
