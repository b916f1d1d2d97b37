//! The reports, with a file for each format.

mod concise;
mod excerpt;
mod github;
mod json;
mod jsonl;
mod junit;
mod row;
mod sarif;
mod text;

pub use row::{Document, Row};

use crate::args::Validate;
use crate::progress::Progress;
use anyhow::{Context, Result, bail};
use ocpcheck::{Finding, Status};
use same_file::Handle;
use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, LineWriter, Write};
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Concise,
    Json,
    Jsonl,
    Sarif,
    Junit,
    Github,
}

#[derive(Default)]
struct Totals {
    passed: u64,
    failed: u64,
    /// Among the passed.
    partial: u64,
    /// Among the failed.
    unchecked: u64,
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
}

struct Output {
    format: Format,
    writer: Box<dyn Writer>,
    out: Box<dyn Write>,
    /// For an error message.
    name: String,
    cap: u64,
}

impl Output {
    fn new(format: Format, out: Box<dyn Write>, name: String, has_colour: bool, args: &Validate) -> Self {
        let writer: Box<dyn Writer> = match format {
            Format::Text => Box::new(text::Text::new(has_colour)),
            Format::Concise => Box::new(concise::Concise),
            Format::Json => Box::new(json::Json::default()),
            Format::Jsonl => Box::new(jsonl::Jsonl),
            Format::Sarif => Box::new(sarif::Sarif::new(args.max_findings.is_none())),
            Format::Junit => Box::new(junit::Junit::new(args.temp_dir.as_deref())),
            Format::Github => Box::new(github::Github::new(args.max_findings.is_none())),
        };
        let cap = args.max_findings.unwrap_or(if format == Format::Text { 10 } else { 1000 });
        Self { format, writer, out, name, cap }
    }
}

/// Every report of one run.
pub struct Reports {
    outputs: Vec<Output>,
    totals: Totals,
}

impl Reports {
    /// `inputs` are the arguments, which no report may overwrite.
    pub fn create(args: &Validate, inputs: &[PathBuf], progress: &Progress) -> Result<Self> {
        let stdout = io::stdout();
        let has_colour = anstream::AutoStream::choice(&stdout) != anstream::ColorChoice::Never;
        let out: Box<dyn Write> = match stdout.is_terminal() {
            true => Box::new(LineWriter::with_capacity(1 << 16, progress.around(anstream::stdout()))),
            false => Box::new(BufWriter::with_capacity(1 << 16, stdout)),
        };
        let format = if args.json { Format::Json } else { args.format };
        let mut outputs = vec![Output::new(format, out, "standard output".into(), has_colour, args)];
        for (index, (format, path)) in args.output.iter().enumerate() {
            let earlier = args.output[..index].iter().map(|(_, path)| path);
            if overwrites(path, inputs.iter().chain(&args.catalog).chain(earlier)) {
                bail!("--output {} would overwrite an input or another report", path.display());
            }
            let file = File::create(path).with_context(|| format!("cannot write the report to {}", path.display()))?;
            outputs.push(Output::new(*format, Box::new(BufWriter::new(file)), path.display().to_string(), false, args));
        }
        let mut reports = Self { outputs, totals: Totals::default() };
        reports.each(|writer, out, _| writer.begin(out))?;
        Ok(reports)
    }

    /// The most findings of one code that any report lists.
    pub fn cap(&self) -> u64 {
        self.outputs.iter().map(|output| output.cap).max().unwrap_or(0)
    }

    pub fn is_live(&self) -> bool {
        self.outputs.iter().any(|output| output.format == Format::Jsonl)
    }

    fn each(&mut self, mut write: impl FnMut(&mut dyn Writer, &mut dyn Write, u64) -> io::Result<()>) -> Result<()> {
        self.outputs.iter_mut().try_for_each(|Output { writer, out, name, cap, .. }| {
            write(&mut **writer, out, *cap).with_context(|| format!("cannot write the report to {name}"))
        })
    }

    pub fn announce(&mut self, document: &Document, finding: &Finding) -> Result<()> {
        self.each(|writer, out, _| writer.announce(out, document, finding))
    }

    pub fn row(&mut self, row: &Row<'_>) -> Result<()> {
        let status = row.report.status();
        *(if row.report.is_ok() { &mut self.totals.passed } else { &mut self.totals.failed }) += 1;
        self.totals.partial += u64::from(status == Status::Partial);
        self.totals.unchecked += u64::from(status == Status::Unchecked);
        self.each(|writer, out, cap| writer.row(out, row, cap))
    }

    pub fn flush(&mut self) -> Result<()> {
        self.each(|_, out, _| out.flush())
    }

    /// Returns the exit code.
    pub fn finish(mut self) -> Result<u8> {
        let totals = std::mem::take(&mut self.totals);
        self.each(|writer, out, _| writer.end(out, &totals).and_then(|()| out.flush()))?;
        Ok(if totals.unchecked > 0 { crate::TROUBLE } else { u8::from(totals.failed > 0) })
    }
}

/// Only regular files are opened to be compared: opening a named pipe would disturb its other end.
fn overwrites<'p>(output: &Path, mut others: impl Iterator<Item = &'p PathBuf>) -> bool {
    let handle = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    let Some(output) = handle(output) else { return false };
    others.any(|other| {
        if other.as_os_str() == "-" { Handle::stdin().ok() } else { handle(other) }.as_ref() == Some(&output)
    })
}
