//! What the subcommands that write documents share, and `ocpcheck assemble`, which needs nothing more.

use super::arguments::{self, Ignored, Resources, parse_ignored};
use crate::report::{ReopenedFile, parse_cap, write_entry};
use crate::{TROUBLE, progress, safe, streams};
use anyhow::{Context, Result};
use clap::{Args, ValueHint};
use ocpcheck::{Options, Status};
use ocpcheck_files::rewrite::{Destination, Rewrite, Rewritten};
use ocpcheck_files::{Input, Row};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub const CANNOT_REPORT: &str = "cannot write the report";

// The flags that `migrate`, `salvage` and `assemble` share.
#[derive(Args)]
pub struct Shared {
    /// List the first N findings of each code in each document; counts stay exact [default: 10, and 1000 in JSON]
    #[arg(long, value_name = "N|all", value_parser = parse_cap)]
    max_findings: Option<u64>,
    #[command(flatten)]
    resources: Resources,
}

impl Shared {
    fn cap(&self, is_json: bool) -> u64 {
        self.max_findings.unwrap_or(if is_json { 1000 } else { 10 })
    }

    pub fn options(&self, is_json: bool) -> Options {
        let mut options = self.resources.options();
        options.max_findings = Some(self.cap(is_json));
        options
    }

    /// The console of a report beside a document, which is on standard output unless it `has_target`.
    pub fn console(&self, has_target: bool, is_json: bool) -> Console {
        let (out, has_colour) = streams::for_report(!has_target);
        Console { out, has_colour, cap: self.cap(is_json) }
    }
}

/// Runs the rewrite of one input to its `target`, or to standard output, with a progress bar.
pub fn rewrite_one(
    input: Input,
    target: Option<&Path>,
    rewrite: impl FnOnce(Input, Destination<'_>) -> io::Result<Rewritten>,
) -> Result<Rewritten> {
    progress::prepare(|| input.size());
    let mut stdout = streams::stdout();
    let to = target.map_or(Destination::Stream(&mut stdout), Destination::File);
    progress::show_while(|| rewrite(progress::count(input), to)).map_err(|error| arguments::failure(error, target))
}

pub fn exit_code(rewritten: &Rewritten) -> u8 {
    if rewritten.outcome.report.status() == Status::Unchecked { TROUBLE } else { u8::from(!rewritten.is_ok()) }
}

/// The stream that the report goes to. Flush it after each input.
pub struct Console {
    pub out: Box<dyn Write>,
    has_colour: bool,
    pub cap: u64,
}

impl Console {
    /// Writes a verdict and its findings. `target` is the file that holds the result, if one does.
    pub fn entry(&mut self, row: &Row<'_>, target: Option<&Path>) -> io::Result<()> {
        let mut file = row.document.is_plain_file.then(|| ReopenedFile::plain(&row.document.path)).flatten();
        write_entry(&mut self.out, self.has_colour, &name(&row.document.name(), target), row, self.cap, file.as_mut())
    }

    pub fn note(&mut self, note: &str) -> io::Result<()> {
        writeln!(self.out, "  note: {}", safe::line(note))
    }

    /// Writes the whole report of a command that rewrites one input, and returns the exit code.
    pub fn conclude(mut self, rewritten: &Rewritten, target: Option<&Path>, notes: &[String]) -> Result<u8> {
        self.entry(&rewritten.row(), target.filter(|_| rewritten.is_written)).context(CANNOT_REPORT)?;
        notes.iter().chain(&rewritten.notes).try_for_each(|note| self.note(note)).context(CANNOT_REPORT)?;
        self.out.flush().context(CANNOT_REPORT).map(|()| exit_code(rewritten))
    }
}

/// How a report calls an input and the file that holds its result.
pub fn name(input: &str, target: Option<&Path>) -> String {
    target.map_or_else(|| input.into(), |target| format!("{input} -> {}", target.display()))
}

#[derive(Args)]
#[command(after_help = "A result with errors is not written.\n\
                        Exit status: 0 if it is written, 1 if it fails, 2 if it could not be checked or written.")]
pub struct Assemble {
    /// A journal, or - for standard input; plain, gzip, zstd, xz or bzip2
    #[arg(value_name = "FILE|-", value_hint = ValueHint::FilePath)]
    input: PathBuf,
    /// Where the document goes, compressed if named .gz or .zst [default: standard output]
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    out: Option<PathBuf>,
    /// Take a code, such as X014, or a cause for no error; repeatable, or comma-separated
    #[arg(long, value_name = "CODE[:PATTERN]", value_parser = parse_ignored)]
    ignore: Vec<Ignored>,

    #[command(flatten)]
    shared: Shared,
}

impl Assemble {
    pub fn run(self) -> Result<u8> {
        let (input, target) = (arguments::input(&self.input)?, arguments::target(self.out.as_deref()));
        let mut options = self.shared.options(false);
        options.ignore = self.ignore.concat();
        let rewritten = rewrite_one(input, target, |input, to| Rewrite::new(options).assemble(input, to))?;
        let note = (!rewritten.is_written).then(|| "nothing was written".into());
        self.shared.console(target.is_some(), false).conclude(&rewritten, target, note.as_slice())
    }
}
