//! `ocpcheck validate`, and `ocpcheck filter`, which is the same with somewhere to put the bytes.

use super::arguments::{self, Ignored, Resources, lease_arguments, parse_ignored};
use crate::report::{self, ReportFlags, Reports};
use crate::{progress, signals, streams};
use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueHint};
use clap_lex::OsStrExt;
use ocpcheck::{Options, Version};
use ocpcheck_files::baseline::{Baseline, Recorder};
use ocpcheck_files::rewrite::Destination;
use ocpcheck_files::{Input, Inputs, Kind, Run, filter};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

#[derive(Args)]
#[command(after_help = "Exit status: 0 if every document is ok, 1 if one fails, 2 if one could not be checked.\n\
                        -h shows the common options, and --help all of them.")]
pub struct Validate {
    /// Files, folders, or - for standard input; plain, gzip, zstd, xz or bzip2 [default: standard input]
    #[arg(value_name = "FILE|DIR|-", value_hint = ValueHint::AnyPath)]
    pub inputs: Vec<PathBuf>,

    /// Also check the files and folders that FILE names, one a line; - is standard input
    #[arg(long, hide_short_help = true, value_name = "FILE|-", value_hint = ValueHint::FilePath, help_heading = "Input")]
    pub files_from: Option<PathBuf>,
    /// In folders, also check the files that match GLOB, whatever they hold; repeatable
    #[arg(long, hide_short_help = true, value_name = "GLOB", help_heading = "Input")]
    pub include: Vec<String>,
    /// In folders, skip the files and subfolders that match GLOB; repeatable
    #[arg(long, hide_short_help = true, value_name = "GLOB", help_heading = "Input")]
    pub exclude: Vec<String>,
    /// Each line is a document, as in a .jsonl file
    #[arg(long, help_heading = "Input")]
    pub lines: bool,
    /// Each line is a piece of one document, as in a .ocp.journal file
    #[arg(long, hide_short_help = true, conflicts_with = "lines", help_heading = "Input")]
    pub journal: bool,
    /// Keep reading a file as it grows, until its run ends; --format jsonl shows findings as they come
    #[arg(long, hide_short_help = true, conflicts_with_all = ["lines", "files_from"], help_heading = "Input")]
    pub follow: bool,
    /// Check an unfinished log: a missing end is not an error
    #[arg(long, help_heading = "Input")]
    pub partial: bool,
    /// Report a journal's unknown ids at once; for producers that define every id before they use it
    #[arg(long, hide_short_help = true, help_heading = "Input")]
    ordered: bool,
    /// Fail any other OCP version, and report findings without waiting for the `ocp` member
    #[arg(long, hide_short_help = true, value_name = "VERSION", help_heading = "Input")]
    pub expect_ocp: Option<Version>,
    /// Stop at the first error
    #[arg(long, help_heading = "Input")]
    pub fail_fast: bool,
    /// Always read standard input to its end, so that its writer survives --fail-fast or a failed write
    #[arg(long, hide_short_help = true, help_heading = "Input")]
    pub drain: bool,
    /// What reports call standard input; x.jsonl implies --lines, and x.ocp.journal implies --journal
    #[arg(long, hide_short_help = true, value_name = "NAME", default_value = "-", help_heading = "Input")]
    pub stdin_name: PathBuf,

    #[command(flatten)]
    pub reports: ReportFlags,

    /// Fail a document that has a warning
    #[arg(long, help_heading = "Rules")]
    pub deny_warnings: bool,
    /// Leave out a code, or only its findings at a path such as 'E010:events[*].at'; repeatable
    #[arg(long, value_name = "CODE[:PATTERN]", value_parser = parse_ignored, help_heading = "Rules")]
    pub ignore: Vec<Ignored>,
    /// Report only the findings that are new since --write-baseline made FILE
    #[arg(long, hide_short_help = true, value_name = "FILE", value_hint = ValueHint::FilePath, help_heading = "Rules")]
    pub baseline: Option<PathBuf>,
    /// Record today's findings in FILE for --baseline, and exit 0
    #[arg(long, hide_short_help = true, value_name = "FILE", value_hint = ValueHint::FilePath, help_heading = "Rules")]
    #[arg(conflicts_with_all = ["baseline", "fail_fast"])]
    pub write_baseline: Option<PathBuf>,
    /// Let `workflow.ref` name the workflows in FILE, a JSON object of them by id; repeatable
    #[arg(long, hide_short_help = true, value_name = "FILE", help_heading = "Rules")]
    pub catalog: Vec<PathBuf>,
    /// Compare runs with the flow (experiment plan) in FILE, which is not itself reported on; repeatable
    #[arg(long, hide_short_help = true, value_name = "FILE", value_hint = ValueHint::FilePath, help_heading = "Rules")]
    pub flow: Vec<PathBuf>,
    /// Also warn of repeated keys, impossible dates and other likely mistakes (X001 to X006)
    #[arg(long, help_heading = "Rules")]
    pub strict: bool,
    /// Give every optional warning; a later release may add more
    #[arg(long, hide_short_help = true, help_heading = "Rules")]
    pub pedantic: bool,

    #[command(flatten)]
    pub resources: Resources,
}

/// Where `filter` puts the documents.
#[derive(Clone, Copy)]
pub struct FilterTargets<'t> {
    /// `None` for standard output.
    pub passed: Option<&'t Path>,
    pub rejects: Option<&'t Path>,
}

impl Validate {
    /// Checks the inputs, and for `filter` also writes their documents to the `targets`.
    pub fn run(mut self, targets: Option<FilterTargets<'_>>) -> Result<u8> {
        self.reports.refuse_idle_grouping()?;
        let mut options = self.options()?;
        let _arguments = lease_arguments(&mut options, &self.inputs);
        if targets.is_some() {
            options.cancel = signals::CANCEL.clone();
        }
        let interrupt = self.follow.then(|| self.prepare_following()).transpose()?;
        let mut inputs = self.take_inputs(&options)?;
        self.guard(&mut inputs, targets)?;
        let baseline = self.baseline.as_deref().map(|path| read_baseline(path, &options)).transpose()?;
        let recorder = self.write_baseline.as_deref().map(|path| record(path, &mut inputs, &options)).transpose()?;

        options.max_findings = Some(self.reports.largest_cap());
        let mut run = self.flow.iter().try_fold(Run::new(options.clone()), add_flow)?;
        if !self.follow {
            progress::prepare(|| inputs.iter().ok()?.map(|input| input.size()).sum());
        }
        let mut stdout = streams::stdout();
        let mut filter = targets.map(|FilterTargets { passed, rejects }| {
            let passed = passed.map_or(Destination::Stream(&mut stdout), Destination::File);
            filter::Filter::new(passed, rejects.map(Destination::File))
        });
        if let Some(filter) = &mut filter {
            filter.writing.notify = Some(&|note| streams::complain(note));
            filter.writing.underway = Some(&signals::UNDERWAY);
            filter.prepare(&mut inputs)?;
        }
        let is_on_stderr = targets.is_some_and(|targets| targets.passed.is_none());
        let mut reports = Reports::create(&self.reports, &options, is_on_stderr, recorder)?;
        let (started, found) = (Instant::now(), inputs.iter()?.map(progress::count));
        let found = found.map(|input| if let Some(flag) = &interrupt { input.followed(flag.clone()) } else { input });
        if let Some(baseline) = baseline {
            run = run.with_baseline(baseline);
        }
        progress::show_while(|| match filter {
            Some(filter) => filter.run(&run, found, &mut reports),
            None => run.check(found, &mut reports),
        })?;
        signals::wait_if_signalled();

        let code = reports.finish()?;
        if targets.is_some() && self.fail_fast && reports.totals.errors > 0 {
            streams::complain(
                "stopped at the first error (--fail-fast); any later document was neither passed on nor rejected",
            );
        }
        if inputs.skipped.count() > 0 {
            streams::complain(&inputs.skipped);
        }
        if self.reports.stats {
            reports.totals.write_stats(&mut streams::stderr(), started.elapsed())?;
        }
        Ok(code)
    }

    fn options(&self) -> Result<Options> {
        let mut options = self.resources.options();
        options.partial = self.partial;
        options.ordered = self.ordered;
        options.expect_ocp = self.expect_ocp;
        options.fail_fast = self.fail_fast;
        options.deny_warnings = self.deny_warnings;
        options.ignore = self.ignore.concat();
        options.strict = self.strict;
        options.pedantic = self.pedantic;
        for path in &self.catalog {
            let mut add = || Ok::<_, anyhow::Error>(options.catalog.add_json(&std::fs::read(path)?)?);
            add().with_context(|| format!("cannot use the catalog {}", path.display()))?;
        }
        Ok(options)
    }

    /// Returns the flag that SIGINT and SIGTERM set.
    fn prepare_following(&self) -> Result<Arc<AtomicBool>> {
        if !matches!(&self.inputs[..], [path] if path != "-" && !path.is_dir()) {
            bail!("--follow takes exactly one file; a pipe needs no --follow");
        }
        let interrupt = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            flag::register(signal, interrupt.clone())?;
        }
        Ok(interrupt)
    }

    /// Takes the paths out of the arguments, so that their memory is free for checking.
    fn take_inputs(&mut self, options: &Options) -> Result<Inputs> {
        let (mut inputs, has_arguments) = (Inputs::new(options), !self.inputs.is_empty());
        self.inputs.iter().for_each(|path| streams::note_input(path));
        std::mem::take(&mut self.inputs).into_iter().try_for_each(|path| inputs.add(path))?;
        if let Some(list) = &self.files_from {
            let listed =
                inputs.add_list(list).with_context(|| format!("cannot use --files-from {}", list.display()))?;
            if listed == 0 && !has_arguments {
                bail!("nothing to check: --files-from {} names no file", list.display());
            }
        } else if !has_arguments {
            if io::stdin().is_terminal() {
                bail!("nothing to check: name a file or a folder, or pipe a document in");
            }
            streams::note_input("-".as_ref());
            inputs.add("-")?;
        }
        for glob in &self.include {
            inputs.include(glob).with_context(|| format!("cannot use --include {glob}"))?;
        }
        for glob in &self.exclude {
            inputs.exclude(glob).with_context(|| format!("cannot use --exclude {glob}"))?;
        }
        if self.lines || self.journal {
            inputs.set_kind(if self.lines { Kind::Lines } else { Kind::Journal });
        }
        inputs.set_stdin_name(&self.stdin_name);
        Ok(inputs)
    }

    /// Refuses every report that would damage an input.
    fn guard(&self, inputs: &mut Inputs, targets: Option<FilterTargets<'_>>) -> Result<()> {
        self.catalog.iter().chain(&self.baseline).chain(&self.flow).for_each(|path| inputs.protect(path));
        // A baseline guards itself against the inputs, but knows nothing of the reports.
        let baseline = self.write_baseline.as_deref().filter(|_| !self.reports.output.is_empty());
        let flags = if baseline.is_some() { "--output and --write-baseline" } else { "--output" };
        let outputs = self.reports.output.iter().map(|(_, path)| path.as_path()).chain(baseline);
        inputs.refuse_as_targets(outputs).with_context(|| format!("cannot use {flags}"))?;
        self.reports.output.iter().try_for_each(|(_, path)| report::refuse_log(path)).context("cannot use --output")?;
        // The shell may have opened an input as standard output. An empty file of another name is not worth a walk.
        let stdout = Path::new("/dev/stdout");
        let could_be_input = |file: std::fs::Metadata| {
            let has_ocp_name = |path: PathBuf| {
                path.file_name().is_some_and(|name| name.to_ascii_lowercase().contains(".ocp"))
                    || Input::file(path).has_ocp_name()
            };
            file.is_file()
                && (file.len() > 0 || !self.include.is_empty() || stdout.canonicalize().is_ok_and(has_ocp_name))
        };
        if stdout.metadata().is_ok_and(could_be_input) {
            let what = if targets.is_some() { "" } else { " the report" };
            inputs.refuse_as_targets([stdout]).with_context(|| format!("cannot write{what} to standard output"))?;
        }
        if let Some(FilterTargets { passed, rejects }) = targets {
            // The filter guards its files against the inputs, but knows nothing of the other outputs.
            let outputs = self.reports.output.iter().map(|(_, path)| path.as_path());
            let outputs = passed.into_iter().chain(rejects).chain(outputs).chain([stdout]);
            Inputs::new(&Options::default()).refuse_as_targets(outputs)?;
        }
        Ok(())
    }
}

fn add_flow(run: Run, path: &PathBuf) -> Result<Run> {
    if path == "-" || path.is_dir() {
        bail!("--flow takes a file, and {} is none", path.display());
    }
    run.with_flow(Input::file(path)).with_context(|| format!("cannot use --flow {}", path.display()))
}

fn read_baseline(path: &Path, options: &Options) -> Result<Baseline> {
    Baseline::read(path, options).with_context(|| format!("cannot use the baseline {}", path.display()))
}

fn record(path: &Path, inputs: &mut Inputs, options: &Options) -> Result<Recorder> {
    if path == "-" {
        bail!("--write-baseline needs a file, since a baseline's paths start from its folder");
    }
    Recorder::create(path, inputs, options).with_context(|| format!("cannot write the baseline {}", path.display()))
}

#[derive(Args)]
#[command(after_help = "The report goes to standard error, or to standard output with -o.\n\
                        Exit status: 0 if every document is ok, 1 if one fails, 2 if one could not be checked or written.")]
#[command(mut_arg("partial", |flag| flag.hide(true)), mut_arg("write_baseline", |flag| flag.hide(true)))]
#[command(mut_arg("format", |flag| flag.help("The report on standard error, or with -o on standard output")))]
pub struct Filter {
    /// Where the documents that are ok go: lines if named .jsonl, one document if .ocp.json, compressed if .gz or .zst;
    /// appended to if an input is a pipe, and else replaced at the end [default: standard output]
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    out: Option<PathBuf>,
    /// Where all other documents go, likewise [default: nowhere]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    rejects: Option<PathBuf>,

    #[command(flatten)]
    pub check: Validate,
}

impl Filter {
    pub fn run(self) -> Result<u8> {
        ensure!(!self.check.partial, "filter takes no --partial: only a whole document can be passed on");
        ensure!(self.check.write_baseline.is_none(), "filter takes no --write-baseline; write one with validate");
        let rejects = self.rejects.as_deref();
        ensure!(
            rejects.is_none_or(|path: &Path| arguments::target(Some(path)).is_some()),
            "--rejects needs a file, since standard output has the documents that pass, or the report"
        );
        self.check.run(Some(FilterTargets { passed: arguments::target(self.out.as_deref()), rejects }))
    }
}
