//! `ocpcheck migrate`, and its report.

use super::arguments::{self, lease_arguments};
use super::rewriting::{self, CANNOT_REPORT, Console, Shared};
use crate::report::separator;
use crate::{TROUBLE, progress, safe, streams};
use anyhow::{Context, Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueHint};
use ocpcheck::{Options, Version};
use ocpcheck_files::rewrite::{Destination, Plan, Rewrite, Rewritten};
use ocpcheck_files::wording::plural;
use ocpcheck_files::{Input, Kind};
use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};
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
                [path] if !path.is_dir() => arguments::input(path)?,
                _ => bail!("several inputs, or a folder, need --out DIR"),
            };
            let input = if let Some(kind) = kind { input.with_kind(kind) } else { input };
            return self.migrate_all(input.size(), [Ok((input, None))], options);
        };
        let mut plan = Plan::new(paths, kind, out, &options).context("cannot use --out")?;
        plan.iter()?.try_for_each(|job| arguments::spare(&job?.0))?;
        note_if_named_as_file(out);
        let size = plan.size;
        let jobs = plan.iter()?.map(|job| job.map(|(input, target)| (input, Some(target))));
        let code = self.migrate_all(size, jobs, options)?;
        plan.skipped.iter().for_each(streams::complain);
        Ok(code)
    }

    /// Migrates every input to its target, or to standard output, and returns the exit code.
    fn migrate_all(
        &self,
        size: Option<u64>,
        jobs: impl IntoIterator<Item = io::Result<(Input, Option<PathBuf>)>>,
        options: Options,
    ) -> Result<u8> {
        let mut rewrite = Rewrite::new(options);
        rewrite.to_version = self.to;
        progress::prepare(|| size);
        let console = self.shared.console(self.out.is_some(), self.json);
        let mut report = MigrationReport::new(console, self.json, self.to).context(CANNOT_REPORT)?;
        progress::show_while(|| {
            for job in jobs {
                let (input, target) = job.context("cannot read back the list of paths")?;
                report.begin(&input, target.as_deref()).context(CANNOT_REPORT)?;
                let written = migrate_one(&rewrite, progress::count(input), target.as_deref(), &mut report);
                let written = written.inspect_err(|_| streams::give_up_stdin());
                let written = written.map_err(|error| arguments::failure(error, target.as_deref()));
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
    report: &mut MigrationReport,
) -> io::Result<bool> {
    target.and_then(Path::parent).map_or(Ok(()), std::fs::create_dir_all)?;
    let mut stdout = streams::stdout();
    let to = target.map_or(Destination::Stream(&mut stdout), Destination::File);
    if input.kind() == Kind::Lines {
        return rewrite.migrate_lines(input, to, |line| report.document(line));
    }
    let rewritten = rewrite.migrate(input, to)?;
    report.document(&rewritten).map(|()| rewritten.is_written)
}

/// The report, in text or JSON. It is written as the inputs go by, and holds no finding.
struct MigrationReport {
    console: Console,
    is_json: bool,
    to: Version,
    /// How many inputs have been written, and how many not.
    written: u64,
    unwritten: u64,
    exit_code: u8,
    current: InputTally,
}

/// The counts of one input.
#[derive(Default)]
struct InputTally {
    name: String,
    target: Option<PathBuf>,
    is_lines: bool,
    documents: u64,
    failed: u64,
    errors: u64,
    warnings: u64,
    listed: u64,
    /// The versions that the input's documents declare.
    versions: BTreeSet<Option<Version>>,
    /// Why a document has no result, if the reason is not the result's errors.
    refusal: Option<String>,
}

fn refusal(rewritten: &Rewritten, to: Version) -> Option<String> {
    match rewritten.outcome.report.ocp_json() {
        _ if rewritten.row().is_refused() => rewritten.row().causes().next().map(|cause| cause.first.message),
        _ if let Some(from) = rewritten.outcome.from => {
            (from > to).then(|| format!("{from} is later than {to}, and no version is lowered; use --to {from}"))
        }
        Some(ocp) => Some(format!("the version {ocp} is unknown; only \"0.1\" to \"0.4\" can be migrated")),
        None => Some("this is no OCP document: it is not an object whose 'ocp' is a version".into()),
    }
}

impl MigrationReport {
    fn new(mut console: Console, is_json: bool, to: Version) -> io::Result<Self> {
        if is_json {
            console.out.write_all(br#"{"schema":"loopmath.ocp.migrate/1","files":["#)?;
        }
        Ok(Self { console, is_json, to, written: 0, unwritten: 0, exit_code: 0, current: InputTally::default() })
    }

    fn begin(&mut self, input: &Input, target: Option<&Path>) -> io::Result<()> {
        let (name, is_lines) = (input.path().to_string_lossy().into_owned(), input.kind() == Kind::Lines);
        if self.is_json {
            let separator = separator(self.written + self.unwritten == 0);
            write!(self.console.out, r#"{separator} {{"in":{},"findings":["#, safe::json(&name))?;
        }
        self.current = InputTally { name, target: target.map(Path::to_owned), is_lines, ..InputTally::default() };
        Ok(())
    }

    /// Reports the input's document, or that of one of its lines.
    fn document(&mut self, rewritten: &Rewritten) -> io::Result<()> {
        let (tally, row, refusal) = (&mut self.current, rewritten.row(), refusal(rewritten, self.to));
        self.exit_code = self.exit_code.max(rewriting::exit_code(rewritten));
        tally.documents += 1;
        tally.failed += u64::from(!rewritten.outcome.is_usable);
        tally.errors += row.report.errors();
        tally.warnings += row.report.warnings();
        tally.versions.insert(rewritten.outcome.from);
        if self.is_json {
            tally.refusal = tally.refusal.take().or(refusal);
            for finding in row.findings(self.console.cap) {
                write!(self.console.out, "{}  {}", separator(tally.listed == 0), safe::json(&finding?))?;
                tally.listed += 1;
            }
        } else if !tally.is_lines || row.report.counts().next().is_some() {
            self.console.entry(&row, tally.target.as_deref().filter(|_| rewritten.is_written))?;
            refusal.filter(|_| !row.is_refused()).map_or(Ok(()), |refusal| self.console.note(&refusal))?;
        }
        Ok(())
    }

    /// Ends an input with whether its result was written, or why that failed.
    fn end(&mut self, written: anyhow::Result<bool>) -> io::Result<()> {
        let (tally, ok) = (std::mem::take(&mut self.current), matches!(written, Ok(true)));
        *(if ok { &mut self.written } else { &mut self.unwritten }) += 1;
        let (target, failure) =
            (tally.target.as_deref().filter(|_| ok), written.err().map(|error| format!("{error:#}")));
        let versions: Vec<_> = tally.versions.iter().flatten().map(Version::to_string).collect();
        if self.is_json {
            let mut rest = serde_json::json!({
                "out": target.map(Path::to_string_lossy),
                "from": versions.first().filter(|_| tally.versions.len() == 1),
                "ok": ok,
                "errors": tally.errors,
                "warnings": tally.warnings,
                "omitted": tally.errors + tally.warnings - tally.listed,
            });
            if let Some(error) = failure.as_deref().or(tally.refusal.as_deref()) {
                rest["error"] = error.into();
            }
            write!(self.console.out, "],{}}}", safe::json_members(&rest))?;
        } else if failure.is_none() {
            if tally.is_lines {
                let (verdict, name) = (if ok { "PASS" } else { "FAIL" }, rewriting::name(&tally.name, target));
                let (name, documents) = (safe::line(&name), plural(tally.documents, "document"));
                writeln!(self.console.out, "{verdict}  {name}  ({documents}, {} failed)", tally.failed)?;
            }
            self.console.note(&match versions.join(" and ") {
                _ if !ok => "nothing was written".into(),
                from if from == self.to.to_string() => format!("already {from}, and copied unchanged"),
                from => format!("migrated from {from}"),
            })?;
        }
        self.console.out.flush()?;
        if let Some(failure) = failure {
            streams::complain(failure);
            self.exit_code = TROUBLE;
        }
        Ok(())
    }

    /// Returns the exit code.
    fn finish(mut self) -> io::Result<u8> {
        if self.is_json {
            writeln!(self.console.out, "\n],\"ok\":{}}}", self.unwritten == 0)?;
        } else if self.written + self.unwritten > 1 {
            writeln!(self.console.out, "{} written, {} not written", self.written, self.unwritten)?;
        }
        self.console.out.flush().map(|()| self.exit_code)
    }
}
