//! The reports, with a file for each format.

mod concise;
mod excerpt;
mod github;
mod json;
mod jsonl;
mod junit;
mod out;
mod replace;
mod row;
mod sarif;
mod summary;
mod text;

pub use ocpcheck_files::{Document, Row};
pub use replace::refuse_log;
pub use row::plural;
pub use text::Text;

use crate::commands::validate::Validate;
use crate::progress::Bar;
use crate::stats::Stats;
use crate::streams;
use anyhow::{Context, Result};
use ocpcheck::{Finding, Status};
use ocpcheck_files::Reporter;
use ocpcheck_files::baseline::Recorder;
use out::Out;
use std::io::{self, Write};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Summary,
    Concise,
    Json,
    Jsonl,
    Sarif,
    Junit,
    Github,
}

impl Format {
    /// How many findings of each code it lists for a document.
    fn cap(self, args: &Validate) -> u64 {
        match self {
            Format::Summary => 0,
            Format::Text => args.max_findings.unwrap_or(10),
            _ => args.max_findings.unwrap_or(1000),
        }
    }

    fn of_standard_output(args: &Validate) -> Self {
        if args.json { Format::Json } else { args.format }
    }
}

#[derive(Default)]
struct Totals {
    passed: u64,
    failed: u64,
    /// Among the passed.
    partial: u64,
    /// Among the failed.
    unchecked: u64,
    /// Findings that the baseline has left out.
    baselined: u64,
}

impl Totals {
    fn note_baselined(&self, out: &mut dyn Write) -> io::Result<()> {
        match self.baselined {
            0 => Ok(()),
            count => writeln!(out, "note: {} left out (--baseline)", row::plural(count, "known finding")),
        }
    }
}

impl std::fmt::Display for Totals {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} passed, {} failed", self.passed, self.failed)
    }
}

trait Writer {
    fn begin(&mut self, _out: &mut dyn Write) -> io::Result<()> {
        Ok(())
    }

    /// A finding that has just become certain.
    fn announce(&mut self, _out: &mut dyn Write, _document: &Document, _finding: &Finding) -> io::Result<()> {
        Ok(())
    }

    /// Lists `cap` findings of each code.
    fn row(&mut self, out: &mut dyn Write, row: &Row<'_>, cap: u64) -> io::Result<()>;

    fn end(&mut self, _out: &mut dyn Write, _totals: &Totals) -> io::Result<()> {
        Ok(())
    }

    /// The bytes that it keeps from row to row, if they can be many.
    fn memory(&self) -> u64 {
        0
    }
}

struct Output {
    format: Format,
    writer: Box<dyn Writer>,
    out: Out,
    /// For an error message.
    name: String,
    cap: u64,
    /// Passing rows are left out.
    is_quiet: bool,
}

impl Output {
    fn new(format: Format, out: Out, name: String, has_colour: bool, args: &Validate) -> Self {
        let writer: Box<dyn Writer> = match format {
            Format::Text => Box::new(text::Text::new(has_colour)),
            Format::Summary => Box::new(summary::Summary::new(args.max_findings.unwrap_or(summary::SCREEN))),
            Format::Concise => Box::new(concise::Concise),
            Format::Json => Box::new(json::Json::default()),
            Format::Jsonl => Box::new(jsonl::Jsonl),
            Format::Sarif => Box::new(sarif::Sarif::new(args.max_findings.is_none())),
            Format::Junit => {
                Box::new(junit::Junit::new(args.resources.temp_dir.as_deref(), args.max_findings.is_none()))
            }
            Format::Github => Box::new(github::Github::new(args.max_findings.is_none())),
        };
        let cap = format.cap(args);
        Self { format, writer, out, name, cap, is_quiet: args.quiet && format == Format::Text }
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
    pub stats: Stats,
}

impl Reports {
    pub fn create(args: &Validate, bar: &Bar, recorder: Option<Recorder>) -> Result<Self> {
        let has_colour = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
        let format = Format::of_standard_output(args);
        let mut outputs = vec![Output::new(format, Out::stdout(bar), "standard output".into(), has_colour, args)];
        // Opening a live file empties it, so that waits until the other files have proved writable.
        let is_live = |format| format == Format::Jsonl;
        let mut files: Vec<_> = args.output.iter().collect();
        files.sort_by_key(|(format, path)| is_live(*format) && path.is_file());
        for (format, path) in files {
            let name = path.display().to_string();
            let out = Out::file(path, is_live(*format)).with_context(|| cannot_write(&name))?;
            outputs.push(Output::new(*format, out, name, false, args));
        }
        let mut reports =
            Self { outputs, recorder, totals: Totals::default(), uncompared_runs: 0, stats: Stats::start() };
        reports.each(|writer, out, _| writer.begin(out))?;
        Ok(reports)
    }

    /// The most findings of one code that any report lists.
    pub fn cap(args: &Validate) -> u64 {
        args.output
            .iter()
            .map(|(format, _)| format.cap(args))
            .fold(Format::of_standard_output(args).cap(args), u64::max)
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
            let runs = row::plural(self.uncompared_runs, "run");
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
        self.totals.baselined += row.report.baselined();
        self.uncompared_runs += row.report.uncompared_runs();
        self.stats.add(row.report.stats());
        if let Some(recorder) = &mut self.recorder {
            recorder.row(row).context(CANNOT_RECORD)?;
        }
        let mut outputs = self.outputs.iter_mut().filter(|output| !(output.is_quiet && row.passes()));
        outputs.try_for_each(|output| output.write(|writer, out, cap| writer.row(out, row, cap)))
    }

    fn is_live(&self) -> bool {
        self.outputs.iter().any(|output| output.format == Format::Jsonl)
    }

    /// Only the report on standard output decides, so that one more `--output` changes no verdict.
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
