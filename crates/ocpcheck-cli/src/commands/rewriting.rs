//! What the subcommands that write documents share: their input, their two streams, and the exit code.

use super::resources::Resources;
use crate::progress::Bar;
use crate::report::{Row, Text, parse_cap};
use crate::{TROUBLE, safe, streams};
use anstream::{AutoStream, ColorChoice};
use anyhow::{Context, Result, anyhow, bail};
use clap::Args;
use ocpcheck::{Options, Status};
use ocpcheck_files::Input;
use ocpcheck_files::rewrite::Rewritten;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;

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
    pub fn cap(&self, is_json: bool) -> u64 {
        self.max_findings.unwrap_or(if is_json { 1000 } else { 10 })
    }

    pub fn options(&self, is_json: bool) -> Options {
        let mut options = self.resources.options();
        options.max_findings = Some(self.cap(is_json));
        options
    }
}

/// One file, or `-` for standard input.
pub fn input(path: &Path) -> Result<Input> {
    if path.is_dir() {
        bail!("{} is a folder; name one file", path.display());
    }
    let input = if path.as_os_str() == "-" { Input::stdin(path) } else { Input::file(path) };
    spare(&input)?;
    Ok(input)
}

/// The file that `-o` names, unless that is standard output.
pub fn target(out: Option<&Path>) -> Option<&Path> {
    out.filter(|path| !["-", "/dev/stdout"].map(Path::new).contains(path))
}

/// Spares an input: fails if the shell has opened it as standard output, and has a pipe read to its end.
pub fn spare(input: &Input) -> Result<()> {
    streams::note_input(input.path());
    let stdout = Path::new("/dev/stdout");
    if stdout.is_file() {
        input.refuse_as_targets([stdout]).context("cannot write to standard output")?;
    }
    Ok(())
}

/// Standard output, for a document.
pub fn stdout(bar: &Bar) -> Box<dyn Write> {
    if io::stdout().is_terminal() { Box::new(bar.around(streams::stdout())) } else { Box::new(streams::stdout()) }
}

/// Says where a result was to go, if the error is the system's own. Any other is a refusal, or names its destination.
pub fn failure(error: io::Error, target: Option<&Path>) -> anyhow::Error {
    match target {
        _ if error.raw_os_error().is_none() => error.into(),
        Some(path) => anyhow!(error).context(format!("cannot write {}", path.display())),
        None => anyhow!(error).context("cannot write to standard output"),
    }
}

pub fn exit_code(rewritten: &Rewritten) -> u8 {
    if rewritten.outcome.report.status() == Status::Unchecked { TROUBLE } else { u8::from(!rewritten.is_ok()) }
}

/// The stream that the report goes to. Flush it after each input.
pub struct Console {
    pub out: BufWriter<Box<dyn Write>>,
    text: Text,
    pub cap: u64,
}

impl Console {
    /// A console on standard output if the document `has_target` elsewhere, and else on standard error.
    pub fn new(has_target: bool, cap: u64, bar: &Bar) -> Self {
        let (out, choice): (Box<dyn Write>, _) = match has_target {
            true => (stdout(bar), AutoStream::choice(&io::stdout())),
            false => (Box::new(bar.around(streams::stderr())), AutoStream::choice(&io::stderr())),
        };
        // An old Windows console would show the codes for colours.
        Self { out: BufWriter::new(out), text: Text::new(choice != ColorChoice::Never && !cfg!(windows)), cap }
    }

    /// Writes a verdict and its findings. `target` is the file that holds the result, if one does.
    pub fn entry(&mut self, row: &Row<'_>, target: Option<&Path>) -> io::Result<()> {
        self.text.entry(&mut self.out, &name(&row.document.name(), target), row, self.cap)
    }

    pub fn note(&mut self, note: &str) -> io::Result<()> {
        writeln!(self.out, "  note: {}", safe::line(note))
    }
}

/// How a report calls an input and the file that holds its result.
pub fn name(input: &str, target: Option<&Path>) -> String {
    target.map_or_else(|| input.into(), |target| format!("{input} -> {}", target.display()))
}
