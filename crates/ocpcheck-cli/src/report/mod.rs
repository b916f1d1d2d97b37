//! The reports of one run and where they go, with a file for each format.

mod excerpt;
mod flags;
mod github;
mod json;
mod junit;
mod quota;
mod replace;
mod sarif;
mod summary;
mod text;
mod totals;

pub use excerpt::ReopenedFile;
pub use flags::{Format, ReportFlags, parse_cap};
pub use json::separator;
pub use replace::refuse_log;
pub use text::write_entry;

use crate::streams;
use anyhow::{Context, Result};
use ocpcheck::{Code, Finding, Options};
use ocpcheck_files::baseline::Recorder;
use ocpcheck_files::wording::plural;
use ocpcheck_files::{Document, Reporter, Row, Target};
use std::io::{self, BufWriter, Write};
use totals::Totals;

/// One format. It is given the rows in order, and writes to the `out` of each call.
trait Writer {
    fn begin(&mut self, _out: &mut dyn Write) -> io::Result<()> {
        Ok(())
    }

    /// Takes a finding that has just become certain, before its row.
    fn announce(&mut self, _out: &mut dyn Write, _document: &Document, _finding: &Finding) -> io::Result<()> {
        Ok(())
    }

    /// Takes a row, and lists `cap` findings of each code.
    fn row(&mut self, out: &mut dyn Write, row: &Row<'_>, cap: u64) -> io::Result<()>;

    /// Takes a row that is left out, and counts only in the totals.
    fn skip(&mut self, _row: &Row<'_>) {}

    fn end(&mut self, _out: &mut dyn Write, _totals: &Totals) -> io::Result<()> {
        Ok(())
    }

    /// The bytes that the writer keeps from row to row, if they can be many.
    fn memory(&self) -> u64 {
        0
    }
}

/// One report: its format, and where it goes.
struct Output {
    format: Format,
    writer: Box<dyn Writer>,
    out: Out,
    /// What an error message calls the destination.
    name: String,
    cap: u64,
    /// Whether passing rows are left out.
    is_quiet: bool,
}

/// Where a report's bytes go.
enum Out {
    Stream(Box<dyn Write>),
    File(BufWriter<Target>),
}

impl Output {
    fn new(format: Format, out: Out, name: String, has_colour: bool, flags: &ReportFlags, options: &Options) -> Self {
        let writer: Box<dyn Writer> = match format {
            Format::Text => Box::new(text::Text::new(has_colour, options)),
            Format::Summary => Box::new(summary::Summary::new(flags.max_findings, &flags.group_by)),
            Format::Concise => Box::new(text::Concise),
            Format::Json => Box::new(json::Json::default()),
            Format::Jsonl => {
                Box::new(json::Jsonl { holds_warnings: flags.failures_only, announced: Default::default() })
            }
            Format::Sarif => Box::new(sarif::Sarif::new(flags.max_findings.is_none())),
            Format::Junit => Box::new(junit::Junit::new(options, flags.max_findings.is_none())),
            Format::Github if flags.max_findings.is_none() => Box::new(github::Selection::new()),
            Format::Github => Box::new(github::Github),
        };
        let cap = flags.cap(format);
        Self { format, writer, out, name, cap, is_quiet: flags.quiet && format == Format::Text }
    }

    fn write(&mut self, write: impl FnOnce(&mut dyn Writer, &mut dyn Write, u64) -> io::Result<()>) -> Result<()> {
        let out: &mut dyn Write = match &mut self.out {
            Out::Stream(out) => out,
            Out::File(out) => out,
        };
        write(&mut *self.writer, out, self.cap).with_context(|| cannot_write(&self.name))
    }
}

fn cannot_write(name: &str) -> String {
    format!("cannot write the report to {name}")
}

const CANNOT_RECORD: &str = "cannot write the baseline";

/// Every report of one run, and the baseline that it writes.
pub struct Reports {
    outputs: Vec<Output>,
    recorder: Option<Recorder>,
    pub totals: Totals,
    failures_only: bool,
}

impl Reports {
    /// Opens every report. The main one goes to standard output, unless it `is_on_stderr`.
    pub fn create(
        flags: &ReportFlags,
        options: &Options,
        is_on_stderr: bool,
        recorder: Option<Recorder>,
    ) -> Result<Self> {
        let (out, has_colour) = streams::for_report(is_on_stderr);
        let name = if is_on_stderr { "standard error" } else { "standard output" }.into();
        let mut outputs = vec![Output::new(flags.main_format(), Out::Stream(out), name, has_colour, flags, options)];
        // Opening a live file empties it, so that waits until the other files have proved writable.
        let is_live = |format| format == Format::Jsonl;
        let mut files: Vec<_> = flags.output.iter().collect();
        files.sort_by_key(|(format, path)| is_live(*format) && path.is_file());
        for (format, path) in files {
            let name = path.display().to_string();
            let target = if is_live(*format) { Target::live(path) } else { Target::create(path, options) };
            let out = Out::File(BufWriter::new(target.with_context(|| cannot_write(&name))?));
            outputs.push(Output::new(*format, out, name, false, flags, options));
        }
        let mut reports = Self { outputs, recorder, totals: Totals::default(), failures_only: flags.failures_only };
        reports.each(|writer, out, _| writer.begin(out))?;
        Ok(reports)
    }

    fn each(&mut self, mut write: impl FnMut(&mut dyn Writer, &mut dyn Write, u64) -> io::Result<()>) -> Result<()> {
        self.outputs.iter_mut().try_for_each(|output| output.write(&mut write))
    }

    /// Ends every report, and only then gives the files their names. Returns the exit code.
    pub fn finish(&mut self) -> Result<u8> {
        let totals = &self.totals;
        for output in &mut self.outputs {
            output.write(|writer, out, _| writer.end(out, totals).and_then(|()| out.flush()))?;
        }
        for Output { out, name, .. } in self.outputs.drain(..) {
            if let Out::File(out) = out {
                out.into_inner()
                    .map_err(io::Error::from)
                    .and_then(Target::commit)
                    .with_context(|| cannot_write(&name))?;
            }
        }
        if totals.uncompared_runs > 0 {
            let runs = plural(totals.uncompared_runs, "run");
            streams::complain(format_args!(
                "not compared with a flow that came later: {runs}; put each flow before its runs, or give it with --flow"
            ));
            return Ok(crate::TROUBLE);
        }
        if let Some(recorder) = self.recorder.take() {
            if recorder.commit().context(CANNOT_RECORD)? {
                return Ok(0);
            }
            streams::complain("the baseline was not written, since an input has E001");
        }
        Ok(if totals.unchecked > 0 { crate::TROUBLE } else { u8::from(totals.failed > 0) })
    }
}

impl Reporter for Reports {
    type Error = anyhow::Error;

    fn row(&mut self, row: &Row<'_>) -> Result<()> {
        self.totals.add(row.report);
        if let Some(recorder) = &mut self.recorder {
            recorder.row(row).context(CANNOT_RECORD)?;
        }
        if self.failures_only && row.report.is_ok() {
            self.outputs.iter_mut().for_each(|output| output.writer.skip(row));
            return Ok(());
        }
        let mut outputs = self.outputs.iter_mut().filter(|output| !(output.is_quiet && row.passes()));
        outputs.try_for_each(|output| output.write(|writer, out, cap| writer.row(out, row, cap)))
    }

    fn is_live(&self) -> bool {
        self.outputs.iter().any(|output| output.format == Format::Jsonl)
    }

    /// Only the main report decides, so that one more `--output` changes no verdict.
    fn can_wait(&self) -> bool {
        self.outputs.first().is_none_or(|output| output.format != Format::Jsonl)
    }

    fn finding(&mut self, document: &Document, finding: &Finding) -> Result<()> {
        self.each(|writer, out, _| writer.announce(out, document, finding))
    }

    fn flush(&mut self) -> Result<()> {
        self.each(|_, out, _| out.flush())
    }

    fn memory(&self) -> u64 {
        let writers = self.outputs.iter().map(|output| output.writer.memory());
        writers.chain(self.recorder.as_ref().map(Recorder::memory)).sum()
    }
}

/// A cause as `--ignore` takes it. Only a CI runner's `##[` in a quoted key still needs an escape.
fn cause_name(code: Code, pattern: &str) -> String {
    format!("{code}:{}", pattern.replace("##[", r"##\x5b"))
}

/// The start of a rule's summary, for a list of rules.
pub fn first_sentence(code: Code) -> &'static str {
    code.summary().split_inclusive(". ").next().unwrap_or_default().trim_end()
}

/// Who wrote a failing document, such as `acme 1.1`, so that its report can be sent to its owner as it is.
fn producer_at_fault(row: &Row<'_>) -> Option<String> {
    let producer = row.report.identity().filter(|_| !row.report.is_ok())?.producer()?;
    let name = producer.name()?;
    Some(producer.version().map_or(name.into(), |version| format!("{name} {version}")))
}

/// A JSON string's text, or any other JSON as it is.
fn unquoted(json: &str) -> String {
    serde_json::from_str(json).unwrap_or_else(|_| json.into())
}
