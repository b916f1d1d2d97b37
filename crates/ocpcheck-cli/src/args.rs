//! The command line.

use crate::report::Format;
use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum, ValueHint};
use clap_lex::OsStrExt;
use ocpcheck::{Code, Version};
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

/// Checks OCP (Orchestration Context Protocol) documents of any size, in one pass and bounded memory.
#[derive(Parser)]
#[command(name = "ocpcheck", version, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Check documents against the schema and every numbered rule
    #[command(after_help = "Exit status: 0 if every document is ok, 1 if one fails, 2 if one could not be checked.")]
    Validate(Box<Validate>),
    /// Describe a rule and how to mend a breach of it, or list all rules
    Explain {
        /// Such as E115, in any letter case
        #[arg(value_parser = code)]
        code: Option<Code>,
        /// Print docs/rules.md
        #[arg(long, hide = true, conflicts_with = "code")]
        markdown: bool,
    },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Validate {
    /// Files, folders, or - for standard input; plain, gzip or zstd [default: standard input]
    #[arg(value_name = "FILE|DIR|-", value_hint = ValueHint::AnyPath)]
    pub inputs: Vec<PathBuf>,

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
    /// What reports call standard input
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
    /// Print bytes, records, ids, time, peak memory and spilled bytes on standard error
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

    /// [default: the cores available]
    #[arg(long, value_name = "N", help_heading = "Resources")]
    pub threads: Option<NonZeroUsize>,
    /// Peak resident memory, such as 64MiB or 2GB [default: half of the container's or machine's limit]
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = "Resources")]
    pub max_memory: Option<u64>,
    /// Where to spill [default: the system's temporary folder]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = "Resources")]
    pub temp_dir: Option<PathBuf>,
}

fn code(text: &str) -> Result<Code, String> {
    text.trim().parse().map_err(|error| format!("{error}; `ocpcheck explain` lists them all"))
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

/// `MB` is 10^6. `MiB`, `Mi` and `M` are 2^20, as in container limits.
fn size(text: &str) -> Result<u64, &'static str> {
    let is_decimal = text.to_ascii_lowercase().ends_with('b');
    let units = if is_decimal { parse_size::Config::new() } else { parse_size::Config::new().with_binary() };
    units.parse_size(text).map_err(|_| "expected a size such as 64MiB, 500MB or 2G")
}

#[cfg(test)]
mod tests {
    #[test]
    fn sizes_have_decimal_and_binary_units() {
        let sizes = [
            ("64MiB", 64 << 20),
            ("64M", 64 << 20),
            ("64Mi", 64 << 20),
            ("64mb", 64_000_000),
            ("1.5 G", 3 << 29),
            ("99", 99),
        ];
        for (text, bytes) in sizes {
            assert_eq!(super::size(text), Ok(bytes), "{text}");
        }
        for text in ["", "MiB", "-1M", "64 bananas", "99999999999GiB"] {
            assert!(super::size(text).is_err(), "{text}");
        }
    }
}
