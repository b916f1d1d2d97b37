//! The flags that choose the reports.

use super::summary::GroupKey;
use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Args, ValueEnum};
use clap_lex::OsStrExt;
use std::ffi::OsString;
use std::path::PathBuf;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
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

#[derive(Args)]
pub struct ReportFlags {
    /// The report on standard output
    #[arg(long, default_value = "text", help_heading = "Reports")]
    pub format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format", help_heading = "Reports")]
    pub json: bool,
    /// Also write a report to a file, such as sarif=ocp.sarif; repeatable
    #[arg(long, hide_short_help = true, value_name = "FORMAT=FILE", value_parser = OsStringValueParser::new().try_map(parse_output), help_heading = "Reports")]
    pub output: Vec<(Format, PathBuf)>,
    /// List at most N findings of each code in a document; all are counted [default: 1000; 10 in text]
    #[arg(long, value_name = "N|all", value_parser = parse_cap, help_heading = "Reports")]
    pub max_findings: Option<u64>,
    /// Print only the documents that do not pass
    #[arg(long, help_heading = "Reports")]
    pub quiet: bool,
    /// Like --quiet, in every format, and for unfinished logs without errors too
    #[arg(long, hide_short_help = true, help_heading = "Reports")]
    pub failures_only: bool,
    /// Divide --format summary by one or more of these, with commas
    #[arg(long, hide_short_help = true, value_name = "KEY", value_delimiter = ',', help_heading = "Reports")]
    pub group_by: Vec<GroupKey>,
    /// Print sizes, time and peak memory on standard error
    #[arg(long, hide_short_help = true, help_heading = "Reports")]
    pub stats: bool,
}

impl ReportFlags {
    /// The format of the report that has no file of its own.
    pub fn main_format(&self) -> Format {
        if self.json { Format::Json } else { self.format }
    }

    /// Fails if there are groups, and no summary to divide.
    pub fn refuse_idle_grouping(&self) -> anyhow::Result<()> {
        let mut formats = self.output.iter().map(|&(format, _)| format).chain([self.main_format()]);
        anyhow::ensure!(
            self.group_by.is_empty() || formats.any(|format| format == Format::Summary),
            "--group-by divides the summary; add --format summary, or --output summary=FILE"
        );
        Ok(())
    }

    /// How many findings of each code a format lists for a document.
    pub fn cap(&self, format: Format) -> u64 {
        match format {
            Format::Summary => 0,
            Format::Text => self.max_findings.unwrap_or(10),
            _ => self.max_findings.unwrap_or(1000),
        }
    }

    /// The most findings of one code that any report lists.
    pub fn largest_cap(&self) -> u64 {
        self.output.iter().map(|&(format, _)| self.cap(format)).fold(self.cap(self.main_format()), u64::max)
    }
}

pub fn parse_cap(text: &str) -> Result<u64, &'static str> {
    if text == "all" { Ok(u64::MAX) } else { text.parse().map_err(|_| "expected a whole number, or all") }
}

fn parse_output(text: OsString) -> Result<(Format, PathBuf), String> {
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
