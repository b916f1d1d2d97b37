//! The reports of one run and where they go, with a file for each format.

mod concise;
mod excerpt;
mod flags;
mod github;
pub mod json;
mod junit;
mod next_step;
mod quota;
mod replace;
mod sarif;
mod summary;
mod text;

pub use flags::{Format, ReportFlags, parse_cap};
pub use ocpcheck_files::wording::plural;
pub use ocpcheck_files::{Document, Row};
pub use replace::refuse_log;
pub use text::Text;

use crate::progress::Bar;
use crate::stats::Stats;
use crate::streams;
use anyhow::{Context, Result};
use ocpcheck::{Code, Finding, Options, Status};
use ocpcheck_files::baseline::Recorder;
use ocpcheck_files::{Reporter, Target};
use std::io::{self, BufWriter, IsTerminal, LineWriter, Write};
use std::path::Path;

#[derive(Default)]
struct Totals {
    passed: u64,
    failed: u64,
    /// How many of the passed documents were checked only in part.
    partial: u64,
    /// How many of the failed documents could not be checked.
    unchecked: u64,
    /// How many findings the baseline has left out.
    baselined: u64,
    /// Findings that the baseline knows of in the checked documents, and that those no longer have.
    baseline_unused: u64,
}

impl Totals {
    fn note_baselined(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.baseline_unused > 0 {
            let unused = plural(self.baseline_unused, "known finding");
            writeln!(out, "note: the baseline has {unused} that went unused; --write-baseline brings it up to date")?;
        }
        match self.baselined {
            0 => Ok(()),
            count => writeln!(out, "note: {} left out (--baseline)", plural(count, "known finding")),
        }
    }
}

impl std::fmt::Display for Totals {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} passed, {} failed", self.passed, self.failed)
    }
}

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

impl Output {
    fn new(format: Format, out: Out, name: String, has_colour: bool, flags: &ReportFlags, options: &Options) -> Self {
        let writer: Box<dyn Writer> = match format {
            Format::Text => Box::new(text::TextReport::new(has_colour, options)),
            Format::Summary => Box::new(summary::Summary::new(flags.max_findings, &flags.group_by)),
            Format::Concise => Box::new(concise::Concise),
            Format::Json => Box::new(json::Json::default()),
            Format::Jsonl => {
                Box::new(json::Jsonl { holds_warnings: flags.failures_only, announced: Default::default() })
            }
            Format::Sarif => Box::new(sarif::Sarif::new(flags.max_findings.is_none())),
            Format::Junit => Box::new(junit::Junit::new(options, flags.max_findings.is_none())),
            Format::Github => Box::new(github::Github::new(flags.max_findings.is_none())),
        };
        let cap = flags.cap(format);
        Self { format, writer, out, name, cap, is_quiet: flags.quiet && format == Format::Text }
    }

    fn write(&mut self, write: impl FnOnce(&mut dyn Writer, &mut dyn Write, u64) -> io::Result<()>) -> Result<()> {
        write(&mut *self.writer, self.out.writer(), self.cap).with_context(|| cannot_write(&self.name))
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
    totals: Totals,
    /// How many runs came before their flow while rows could not wait.
    uncompared_runs: u64,
    failures_only: bool,
    /// Whether any document has an error.
    pub has_errors: bool,
    pub stats: Stats,
}

impl Reports {
    /// Opens every report. The main one goes to standard output, unless it `is_on_stderr`.
    pub fn create(
        flags: &ReportFlags,
        options: &Options,
        bar: &Bar,
        is_on_stderr: bool,
        recorder: Option<Recorder>,
    ) -> Result<Self> {
        use anstream::{AutoStream, ColorChoice::Never};
        let (out, name, has_colour) = match is_on_stderr {
            // An old Windows console would show the codes for colours.
            true => (Out::stderr(bar), "standard error", AutoStream::choice(&io::stderr()) != Never && !cfg!(windows)),
            false => (Out::stdout(bar), "standard output", AutoStream::choice(&io::stdout()) != Never),
        };
        let mut outputs = vec![Output::new(flags.main_format(), out, name.into(), has_colour, flags, options)];
        // Opening a live file empties it, so that waits until the other files have proved writable.
        let is_live = |format| format == Format::Jsonl;
        let mut files: Vec<_> = flags.output.iter().collect();
        files.sort_by_key(|(format, path)| is_live(*format) && path.is_file());
        for (format, path) in files {
            let name = path.display().to_string();
            let out = Out::file(path, is_live(*format), options).with_context(|| cannot_write(&name))?;
            outputs.push(Output::new(*format, out, name, false, flags, options));
        }
        let mut reports = Self {
            outputs,
            recorder,
            totals: Totals::default(),
            uncompared_runs: 0,
            failures_only: flags.failures_only,
            has_errors: false,
            stats: Stats::start(),
        };
        reports.each(|writer, out, _| writer.begin(out))?;
        Ok(reports)
    }

    fn each(&mut self, mut write: impl FnMut(&mut dyn Writer, &mut dyn Write, u64) -> io::Result<()>) -> Result<()> {
        self.outputs.iter_mut().try_for_each(|output| output.write(&mut write))
    }

    /// Ends every report, and only then gives the files their names. Returns the exit code.
    pub fn finish(&mut self) -> Result<u8> {
        let totals = std::mem::take(&mut self.totals);
        self.each(|writer, out, _| writer.end(out, &totals).and_then(|()| out.flush()))?;
        for Output { out, name, .. } in self.outputs.drain(..) {
            out.commit().with_context(|| cannot_write(&name))?;
        }
        if self.uncompared_runs > 0 {
            let runs = plural(self.uncompared_runs, "run");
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
        let status = row.report.status();
        *(if row.report.is_ok() { &mut self.totals.passed } else { &mut self.totals.failed }) += 1;
        self.totals.partial += u64::from(status == Status::Partial);
        self.totals.unchecked += u64::from(status == Status::Unchecked);
        self.totals.baseline_unused = self.totals.baseline_unused.saturating_add(row.report.baseline_unused());
        self.totals.baselined += row.report.baselined();
        self.uncompared_runs += row.report.uncompared_runs();
        self.has_errors |= row.report.errors() > 0;
        self.stats.add(row.report.stats());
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

const BUFFER: usize = 64 << 10;

/// Where a report's bytes go.
enum Out {
    Stream(Box<dyn Write>),
    File(BufWriter<Target>),
}

impl Out {
    fn stdout(bar: &Bar) -> Self {
        Self::Stream(match io::stdout().is_terminal() {
            // An old Windows console needs its colours translated.
            true if cfg!(windows) => Box::new(LineWriter::with_capacity(BUFFER, bar.around(anstream::stdout()))),
            true => Box::new(LineWriter::with_capacity(BUFFER, bar.around(streams::stdout()))),
            false => Box::new(BufWriter::with_capacity(BUFFER, streams::stdout())),
        })
    }

    fn stderr(bar: &Bar) -> Self {
        let stderr = bar.around(streams::stderr());
        Self::Stream(match io::stderr().is_terminal() {
            true => Box::new(LineWriter::with_capacity(BUFFER, stderr)),
            false => Box::new(BufWriter::with_capacity(BUFFER, stderr)),
        })
    }

    fn file(path: &Path, is_live: bool, options: &Options) -> io::Result<Self> {
        Ok(Self::File(BufWriter::new(if is_live { Target::live(path) } else { Target::create(path, options) }?)))
    }

    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Out::Stream(out) => out,
            Out::File(out) => out,
        }
    }

    fn commit(self) -> io::Result<()> {
        match self {
            Out::Stream(mut out) => out.flush(),
            Out::File(out) => out.into_inner()?.commit(),
        }
    }
}
