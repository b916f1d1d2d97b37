//! `ocpcheck migrate`.

mod report;

use super::resources::lease_arguments;
use super::rewriting::{self, CANNOT_REPORT, Console, Shared};
use crate::progress::Bar;
use crate::streams;
use anyhow::{Context, Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueHint};
use ocpcheck::Version;
use ocpcheck_files::rewrite::{Destination, Plan, Rewrite};
use ocpcheck_files::{Input, Kind};
use report::Report;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

#[derive(Args)]
#[command(after_help = "A result with errors is not written.\n\
                        Exit status: 0 if every result is ok, 1 if one fails, 2 if one could not be checked or written.")]
pub struct Migrate {
    /// Files, folders, or - for standard input; plain, gzip, zstd, xz or bzip2 [default: standard input]
    #[arg(value_name = "FILE|DIR|-", value_hint = ValueHint::AnyPath)]
    inputs: Vec<PathBuf>,
    /// Write each result to DIR/NAME.ocp.json; several inputs need it [default: standard output]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    out: Option<PathBuf>,
    /// The version of the results; a later document is refused, never lowered
    #[arg(long, value_name = "VERSION", default_value = "0.3")]
    #[arg(value_parser = PossibleValuesParser::new(["0.3", "0.4"]).try_map(|text| text.parse::<Version>()))]
    to: Version,
    /// Report as one JSON object; needs --out
    #[arg(long, requires = "out")]
    json: bool,
    /// One document a line, as for .jsonl and .ndjson files
    #[arg(long)]
    lines: bool,

    #[command(flatten)]
    shared: Shared,
}

type Jobs<'j> = Box<dyn Iterator<Item = io::Result<(Input, Option<PathBuf>)>> + 'j>;

impl Migrate {
    pub fn run(mut self) -> Result<u8> {
        let mut options = self.shared.options(self.json);
        let _arguments = lease_arguments(&mut options, &self.inputs);
        if self.inputs.is_empty() {
            if io::stdin().is_terminal() {
                bail!("nothing to migrate: name a file or a folder, or pipe a document in");
            }
            self.inputs.push("-".into());
        }
        let (paths, kind) = (std::mem::take(&mut self.inputs), self.lines.then_some(Kind::Lines));
        let Some(out) = &self.out else {
            let input = match &paths[..] {
                [path] if !path.is_dir() => rewriting::input(path)?,
                _ => bail!("several inputs, or a folder, need --out DIR"),
            };
            let input = if let Some(kind) = kind { input.with_kind(kind) } else { input };
            return self.migrate_all(input.size(), Box::new([Ok((input, None))].into_iter()), Rewrite::new(options));
        };
        let mut plan = Plan::new(paths, kind, out, &options).context("cannot use --out")?;
        plan.iter()?.try_for_each(|job| rewriting::spare(&job?.0))?;
        note_if_named_as_file(out);
        let size = plan.size();
        let jobs = Box::new(plan.iter()?.map(|job| job.map(|(input, target)| (input, Some(target)))));
        let code = self.migrate_all(size, jobs, Rewrite::new(options))?;
        plan.skipped().iter().for_each(streams::complain);
        Ok(code)
    }

    /// Migrates every input, and returns the exit code.
    fn migrate_all(&self, size: Option<u64>, jobs: Jobs<'_>, mut rewrite: Rewrite) -> Result<u8> {
        rewrite.to_version = self.to;
        let bar = Bar::new(|| size);
        let console = Console::new(self.out.is_some(), self.shared.cap(self.json), &bar);
        let mut report = Report::new(console, self.json, self.to).context(CANNOT_REPORT)?;
        bar.show_while(bar.is_wanted().then(|| rewrite.progress()), || {
            for job in jobs {
                let (input, target) = job.context("cannot read back the list of paths")?;
                report.begin(&input, target.as_deref()).context(CANNOT_REPORT)?;
                let written = migrate_one(&rewrite, input, target.as_deref(), &mut report, &bar);
                let written = written.inspect_err(|_| streams::give_up_stdin());
                let written = written.map_err(|error| rewriting::failure(error, target.as_deref()));
                report.end(written).context(CANNOT_REPORT)?;
            }
            anyhow::Ok(())
        })?;
        report.finish().context(CANNOT_REPORT)
    }
}

/// The `--out` of `salvage` and `assemble` names a file, so a user may expect that here too.
fn note_if_named_as_file(out: &Path) {
    let (name, shown) = (Input::file(out), out.display().to_string());
    if (name.has_json_name() || name.has_ocp_name()) && !shown.ends_with(std::path::is_separator) {
        streams::complain(format_args!(
            "note: --out is a folder, so the results go into {shown}/; for one file, redirect standard output"
        ));
    }
}

/// Migrates one input, and returns whether the result was written.
fn migrate_one(
    rewrite: &Rewrite,
    input: Input,
    target: Option<&Path>,
    report: &mut Report,
    bar: &Bar,
) -> io::Result<bool> {
    target.and_then(Path::parent).map_or(Ok(()), std::fs::create_dir_all)?;
    let mut stdout = rewriting::stdout(bar);
    let to = target.map_or(Destination::Stream(&mut stdout), Destination::File);
    if input.kind() == Kind::Lines {
        return rewrite.migrate_lines(input, to, |line| report.document(line));
    }
    let rewritten = rewrite.migrate(input, to)?;
    report.document(&rewritten).map(|()| rewritten.is_written)
}
