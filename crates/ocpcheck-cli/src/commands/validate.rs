//! `ocpcheck validate`.

use super::explain::code;
use super::resources::Resources;
use crate::progress::Bar;
use crate::report::{Format, Reports};
use crate::streams;
use anyhow::{Context, Result, bail};
use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Args, ValueEnum, ValueHint};
use clap_lex::OsStrExt;
use ocpcheck::{Code, Options, Version};
use ocpcheck_files::{Inputs, Kind, Run};
use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

#[derive(Args)]
#[command(after_help = "Exit status: 0 if every document is ok, 1 if one fails, 2 if one could not be checked.")]
pub struct Validate {
    /// Files, folders, or - for standard input; plain, gzip, zstd, xz or bzip2 [default: standard input]
    #[arg(value_name = "FILE|DIR|-", value_hint = ValueHint::AnyPath)]
    pub inputs: Vec<PathBuf>,

    /// Also check the files and folders that FILE names, one a line; - is standard input
    #[arg(long, value_name = "FILE|-", value_hint = ValueHint::FilePath, help_heading = "Input")]
    pub files_from: Option<PathBuf>,
    /// Within folders, skip the files and folders whose name or path matches; repeatable
    #[arg(long, value_name = "GLOB", help_heading = "Input")]
    pub exclude: Vec<String>,
    /// One document a line, as for .jsonl and .ndjson files
    #[arg(long, help_heading = "Input")]
    pub lines: bool,
    /// The log is still being written: report only what no continuation could mend
    #[arg(long, help_heading = "Input")]
    pub partial: bool,
    /// Another version is E003; lets findings be certain before `ocp` is read
    #[arg(long, value_name = "VERSION", help_heading = "Input")]
    pub expect_ocp: Option<Version>,
    /// Stop reading at the first certain error
    #[arg(long, help_heading = "Input")]
    pub fail_fast: bool,
    /// Read standard input to its end whatever happens, so that the producer never gets SIGPIPE
    #[arg(long, help_heading = "Input")]
    pub drain: bool,
    /// What reports call standard input; a name such as x.jsonl implies --lines
    #[arg(long, value_name = "NAME", default_value = "-", help_heading = "Input")]
    pub stdin_name: PathBuf,

    /// The report on standard output
    #[arg(long, default_value = "text", help_heading = "Reports")]
    pub format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format", help_heading = "Reports")]
    pub json: bool,
    /// One more report from the same pass; repeatable
    #[arg(long, value_name = "FORMAT=FILE", value_parser = OsStringValueParser::new().try_map(output), help_heading = "Reports")]
    pub output: Vec<(Format, PathBuf)>,
    /// List the first N findings of each code in each document; counts stay exact [default: 1000, and 10 in text]
    #[arg(long, value_name = "N|all", value_parser = cap, help_heading = "Reports")]
    pub max_findings: Option<u64>,
    /// Leave passing documents out of text reports
    #[arg(long, help_heading = "Reports")]
    pub quiet: bool,
    /// Print bytes, records, ids, time, fast path, peak memory and spilled bytes on standard error
    #[arg(long, help_heading = "Reports")]
    pub stats: bool,

    /// A warning fails the document
    #[arg(long, help_heading = "Rules")]
    pub deny_warnings: bool,
    /// Drop a code from findings, counts and verdict; repeatable, or comma-separated
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = ignorable, help_heading = "Rules")]
    pub ignore: Vec<Code>,
    /// More workflows for `workflow.ref`: a JSON object that maps ids to workflows; repeatable
    #[arg(long, value_name = "FILE", help_heading = "Rules")]
    pub catalog: Vec<PathBuf>,
    /// Add the warnings X001 to X006
    #[arg(long, help_heading = "Rules")]
    pub strict: bool,

    #[command(flatten)]
    pub resources: Resources,
}

impl Validate {
    pub fn run(mut self) -> Result<u8> {
        let mut options = self.options()?;
        let mut inputs = self.take_inputs(&options)?;
        self.guard(&mut inputs)?;

        let bar = Bar::new(|| inputs.iter().ok()?.map(|input| input.size()).sum());
        let mut reports = Reports::create(&self, &bar)?;
        options.max_findings = Some(reports.cap());
        let (mut run, found) = (Run::new(options), inputs.iter()?);
        let progress = bar.is_wanted().then(|| run.progress());
        bar.show_while(progress, || run.check(found, &mut reports))?;

        let code = reports.finish()?;
        if inputs.skipped().count() > 0 {
            streams::complain(inputs.skipped());
        }
        if self.stats {
            write!(streams::stderr(), "{}", reports.stats)?;
        }
        Ok(code)
    }

    fn options(&self) -> Result<Options> {
        let mut options = self.resources.options();
        // The system's copy of the arguments stays in memory: each with a NUL and a pointer.
        options.reserved_memory = self.inputs.iter().map(|path| path.as_os_str().len() as u64 + 9).sum();
        options.partial = self.partial;
        options.expect_ocp = self.expect_ocp;
        options.fail_fast = self.fail_fast;
        options.deny_warnings = self.deny_warnings;
        options.ignore.clone_from(&self.ignore);
        options.strict = self.strict;
        for path in &self.catalog {
            let mut add = || Ok::<_, anyhow::Error>(options.catalog.add_json(&std::fs::read(path)?)?);
            add().with_context(|| format!("cannot use the catalog {}", path.display()))?;
        }
        Ok(options)
    }

    /// Takes the paths out of the arguments, so that their memory is free for checking.
    fn take_inputs(&mut self, options: &Options) -> Result<Inputs> {
        let (mut inputs, has_arguments) = (Inputs::new(options), !self.inputs.is_empty());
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
            inputs.add("-")?;
        }
        for glob in &self.exclude {
            inputs.exclude(glob).with_context(|| format!("cannot use --exclude {glob}"))?;
        }
        if self.lines {
            inputs.set_kind(Kind::Lines);
        }
        inputs.set_stdin_name(&self.stdin_name);
        Ok(inputs)
    }

    /// Refuses every report that would damage an input.
    fn guard(&self, inputs: &mut Inputs) -> Result<()> {
        self.catalog.iter().for_each(|path| inputs.protect(path));
        inputs.refuse_as_targets(self.output.iter().map(|(_, path)| path.as_path())).context("cannot use --output")?;
        // The shell may have opened an input as standard output. An empty file of another name is not worth a walk.
        let stdout = Path::new("/dev/stdout");
        let could_be_input = |file: std::fs::Metadata| {
            let has_ocp_name =
                |path: PathBuf| path.file_name().is_some_and(|name| name.to_ascii_lowercase().contains(".ocp"));
            file.is_file() && (file.len() > 0 || stdout.canonicalize().is_ok_and(has_ocp_name))
        };
        if stdout.metadata().is_ok_and(could_be_input) {
            inputs.refuse_as_targets([stdout]).context("cannot write the report to standard output")?;
        }
        Ok(())
    }
}

fn ignorable(text: &str) -> Result<Code, String> {
    match code(text)? {
        Code::E001 => Err("E001 cannot be ignored: it means that the document was not checked".into()),
        code => Ok(code),
    }
}

fn cap(text: &str) -> Result<u64, &'static str> {
    if text == "all" { Ok(u64::MAX) } else { text.parse().map_err(|_| "expected a whole number, or all") }
}

fn output(text: OsString) -> Result<(Format, PathBuf), String> {
    let parts = text.split_once("=").filter(|(_, file)| !file.is_empty() && *file != "-");
    let (format, file) =
        parts.ok_or("expected FORMAT=FILE, such as sarif=report.sarif; --format is for standard output")?;
    let format = Format::from_str(&format.to_string_lossy(), false).map_err(|_| {
        let names = Format::value_variants()
            .iter()
            .filter_map(|format| Some(format.to_possible_value()?.get_name().to_owned()));
        format!("the formats are {}", names.collect::<Vec<_>>().join(", "))
    })?;
    Ok((format, file.into()))
}
