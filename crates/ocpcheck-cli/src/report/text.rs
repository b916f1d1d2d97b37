//! The formats for people: `text`, with the command to run next, and `concise`.
//!
//! In `text`, a document's line, a finding's line and the last line keep the reference's form.

use super::excerpt::{Excerpt, Excerpts, ReopenedFile};
use super::{Document, Row, Totals, Writer, cause_name, plural, producer_at_fault, unquoted};
use crate::safe;
use anstyle::{AnsiColor, Style};
use ocpcheck::private::PathStep;
use ocpcheck::rewrite::Salvage;
use ocpcheck::{Cause, Code, Finding, Flaw, Level, Options, Reason, Status};
use ocpcheck_files::{Input, Kind};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

const GOOD: Style = AnsiColor::Green.on_default().bold();
const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
const BAD: Style = AnsiColor::Red.on_default().bold();
const FAINT: Style = Style::new().dimmed();

/// While JSON Lines are checked, a second decompressor needs room beside the first. Below this budget there is none.
const LEAST_FOR_TWO_ARCHIVES: u64 = 64 << 20;

fn style_if(has_colour: bool, style: Style) -> Style {
    if has_colour { style } else { Style::new() }
}

/// Writes the findings of one row.
struct Listing<'a> {
    out: &'a mut dyn Write,
    has_colour: bool,
    row: &'a Row<'a>,
    /// Where the latest excerpt starts.
    shown: Option<(u64, usize)>,
}

impl Listing<'_> {
    /// Writes a finding after `head`, with its links, and its excerpt unless that starts where the last one did.
    fn finding(&mut self, head: &str, finding: &Finding, excerpt: Excerpt) -> io::Result<()> {
        let Self { out, has_colour, row, shown } = self;
        let (style, faint) = (
            style_if(*has_colour, if finding.level == Level::Error { BAD } else { DOUBTFUL }),
            style_if(*has_colour, FAINT),
        );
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

/// Writes a document's line under this name, with its findings and notes. The excerpts come from `bytes`.
pub fn write_entry(
    out: &mut dyn Write,
    has_colour: bool,
    name: &str,
    row: &Row<'_>,
    cap: u64,
    bytes: Option<&mut ReopenedFile>,
) -> io::Result<()> {
    let (verdict, style) = match row.report.status() {
        Status::Pass => ("PASS", GOOD),
        Status::Partial => ("PARTIAL", DOUBTFUL),
        _ => ("FAIL", BAD),
    };
    let (style, version, mut excerpts) = (style_if(has_colour, style), version(row), Excerpts::of(row, bytes));
    writeln!(out, "{style}{verdict}{style:#}  {}  ({}; {})", safe::line(name), safe::line(&version), row.tally())?;
    // The start of a list says nothing of its cycle.
    let mut excerpt = |finding: &Finding| match row.report.reason() {
        None if finding.related.is_empty() => excerpts.lines(finding).unwrap_or_default(),
        _ => Excerpt::default(),
    };
    let is_cut = row.omitted(cap) > 0;
    let mut causes: Vec<_> =
        row.causes().take_while(|_| is_cut && cap > 0).map(|it| (it, Excerpt::default())).collect();
    // An archive is read only once, so the excerpts of the causes are made on the way to those of the findings.
    let mut due: Vec<_> = causes.iter_mut().collect();
    due.sort_by_key(|(cause, _)| cause.first.position.offset);
    let (mut due, mut listing) = (due.into_iter().peekable(), Listing { out, has_colour, row, shown: None });
    for finding in row.findings(cap) {
        let finding = finding?;
        while let Some((cause, lines)) = due.next_if(|it| it.0.first.position.offset <= finding.position.offset) {
            *lines = excerpt(&cause.first);
        }
        listing.finding(&format!("{} {}", finding.level, finding.code), &finding, excerpt(&finding))?;
    }
    due.for_each(|(cause, lines)| *lines = excerpt(&cause.first));
    for (mut cause, lines) in causes {
        // A cycle is the only finding of its code, so its links stand above.
        cause.first.related.clear();
        listing.finding(&heading(&cause), &cause.first, lines)?;
    }
    row.notes(cap).iter().try_for_each(|note| writeln!(out, "  note: {}", note.text))
}

/// The report of a check, whose positions are those of its inputs.
pub struct Text {
    has_colour: bool,
    options: Options,
    lines: Option<OpenLines>,
}

/// The file of JSON Lines that the latest excerpt came from. It stays open for those of later lines.
struct OpenLines {
    path: Arc<Path>,
    bytes: ReopenedFile,
    /// The offset of that excerpt's line.
    offset: u64,
}

/// Whether a row lists findings that stand in its input.
fn has_excerpts(row: &Row<'_>, cap: u64) -> bool {
    row.report.reason().is_none() && row.report.counts().map(|(_, count)| count).sum::<u64>() > row.omitted(cap)
}

impl Text {
    pub fn new(has_colour: bool, options: &Options) -> Self {
        Self { has_colour, options: options.clone(), lines: None }
    }

    /// Opens a document's file again, if it has one, and there is room for its decompressor.
    fn open(&self, document: &Document) -> Option<ReopenedFile> {
        let budget = match (document.start, self.options.max_memory) {
            _ if document.is_plain_file => return ReopenedFile::plain(&document.path),
            (None, budget) => budget,
            (Some(_), budget) => (budget >= LEAST_FOR_TWO_ARCHIVES).then_some(budget / 4)?,
        };
        let is_archive = document.has_path && document.path.is_file();
        is_archive.then(|| ReopenedFile::archive(&document.path, budget))
    }
}

impl Writer for Text {
    fn row(&mut self, out: &mut dyn Write, row: &Row<'_>, cap: u64) -> io::Result<()> {
        let document = row.document;
        let is_later_line = |offset: u64| document.start.is_some_and(|start| start.offset > offset);
        self.lines.take_if(|lines| !is_later_line(lines.offset) || lines.path != document.path);
        let reopen = || self.lines.take().map(|lines| lines.bytes).or_else(|| self.open(document));
        let mut bytes = has_excerpts(row, cap).then(reopen).flatten();
        write_entry(out, self.has_colour, &document.name(), row, cap, bytes.as_mut())?;
        if let Some((bytes, start)) = bytes.zip(document.start) {
            self.lines = Some(OpenLines { path: document.path.clone(), bytes, offset: start.offset });
        }
        if row.omitted(cap) > 0 {
            writeln!(out, "  note: for one table of the causes, use --format summary")?;
        }
        if let Some(producer) = producer_at_fault(row) {
            writeln!(out, "  producer: {}", safe::line(&producer))?;
        }
        next_step(row, &self.options).map_or(Ok(()), |command| writeln!(out, "  next: {command}"))
    }

    fn memory(&self) -> u64 {
        self.lines.as_ref().map_or(0, |lines| lines.bytes.memory())
    }

    fn end(&mut self, out: &mut dyn Write, totals: &Totals) -> io::Result<()> {
        totals.note_baselined(out)?;
        writeln!(out, "{totals}")
    }
}

/// A document with fewer records is more likely mended in an editor.
const FEWEST_RECORDS: u64 = 100;
/// Where errors are more than one in so many records, the producer must be mended, and dropping them would gut the log.
const RECORDS_PER_ERROR: u64 = 10;

/// The command for a POSIX shell to run after a large document has failed: `salvage --drop-invalid` if a few records have
/// all the errors, and else `show` for the suspect of a cycle, which has no excerpt. There is none for an input that cannot
/// be read again, or whose E001 has its own advice.
fn next_step(row: &Row<'_>, options: &Options) -> Option<String> {
    let (report, document, records) = (row.report, row.document, row.report.stats().records);
    let errors = || report.causes().iter().map(|cause| &cause.first).filter(|first| first.level == Level::Error);
    let has_failed = report.status() == Status::Fail && report.errors() > 0;
    let is_file = || document.has_path && (document.is_plain_file || document.path.is_file());
    if !has_failed || records < FEWEST_RECORDS || errors().any(|error| error.code == Code::E001) || !is_file() {
        return None;
    }
    // A salvage takes neither a line of JSON Lines nor a baseline, and would end a log that is still being written.
    let can_salvage = document.start.is_none() && report.baselined() == 0 && !options.partial;
    let are_few = report.errors() <= records / RECORDS_PER_ERROR;
    let file = file_argument(document)?;
    let mut words = if can_salvage && are_few && errors().all(|error| record(error).is_some()) {
        let mut words = vec!["salvage".into(), file.clone(), "--drop-invalid".into(), "-o".into(), mended(&file)?];
        words.extend(options.ignore.iter().flat_map(|ignored| ["--ignore".into(), ignored.to_string()]));
        words
    } else {
        let suspect = errors().find(|error| !error.related.is_empty()).and_then(record)?;
        let line = document.start.map(|start| format!(":{}", start.line)).unwrap_or_default();
        vec!["show".into(), file + &line, suspect]
    };
    if document.is_journal && Input::file(&document.path).kind() != Kind::Journal {
        words.push("--journal".into());
    }
    let command = shlex::try_join(words.iter().map(String::as_str)).ok()?;
    // Escaping a character for the terminal would make it another command.
    (safe::line(&command) == command).then(|| format!("ocpcheck {command}"))
}

/// The document's path as an argument that cannot be taken for an option.
fn file_argument(document: &Document) -> Option<String> {
    let path = document.path.to_str()?;
    Some(if path.starts_with('-') { format!("./{path}") } else { path.into() })
}

/// A name beside a file for its salvaged document.
fn mended(file: &str) -> Option<String> {
    let name = Path::new(file).file_name()?.to_str()?;
    let stem = name.rfind(".ocp").or_else(|| name.rfind(".json")).map_or(name, |end| &name[..end]);
    Some(format!("{}{stem}.mended.ocp.json", file.strip_suffix(name)?))
}

/// The path of the record that a finding is in, or of the suspect of its cycle.
fn record(finding: &Finding) -> Option<String> {
    let mut steps = finding.steps().chain(finding.related.first().map(|suspect| PathStep::Index(suspect.index)));
    let (PathStep::Key(key), PathStep::Index(index)) = (steps.next()?, steps.next()?) else { return None };
    Salvage::LISTS.iter().find(|list| list.as_bytes() == key).map(|list| format!("{list}[{index}]"))
}

/// `file:line:column: CODE message`, for editors and grep.
pub struct Concise;

impl Writer for Concise {
    fn row(&mut self, out: &mut dyn Write, row: &Row<'_>, cap: u64) -> io::Result<()> {
        let file = row.document.file();
        // A line that starts with two colons is a command to a CI runner.
        let file = format!("{}{}", if file.trim_start().starts_with("::") { "./" } else { "" }, safe::line(&file));
        for finding in row.findings(cap) {
            let finding = finding?;
            let (at, message, path) = (finding.position, safe::line(&finding.message), safe::line(&finding.path));
            writeln!(out, "{file}:{}:{}: {} {message} [{path}]", at.line, at.column, finding.code)?;
        }
        let line = row.document.start.map_or(1, |start| start.line);
        row.notes(cap).iter().try_for_each(|note| writeln!(out, "{file}:{line}:1: note: {}", note.text))
    }
}
