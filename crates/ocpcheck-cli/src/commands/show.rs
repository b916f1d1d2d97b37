//! `ocpcheck show`.

use super::arguments::{self, Resources};
use crate::{TROUBLE, streams};
use anyhow::{Result, bail};
use clap::{Args, ValueHint};
use ocpcheck::show::{Obstacle, Query, Selector};
use ocpcheck::{Advice, Flaw};
use ocpcheck_files::{Kind, path_from, wording};
use std::path::{Path, PathBuf};

#[derive(Args)]
#[command(after_help = "Each match is one line of JSON: its path, line, column, offset and value.\n\
                        Exit status: 0 if every path and id has a match, 1 if one has none or the input is cut or \
                        malformed, 2 if the input could not be searched.")]
pub struct Show {
    /// A document or a journal, FILE:LINE for a line of JSON Lines, or - for standard input; plain, gzip, zstd, xz or bzip2
    #[arg(value_name = "FILE[:LINE]|-", value_hint = ValueHint::FilePath, allow_hyphen_values = true)]
    input: PathBuf,
    /// As in reports or patterns, such as "$['edges'][7]", 'events[100:105]', 'nodes[*].id' or run
    #[arg(value_name = "PATH")]
    paths: Vec<Selector>,
    /// Show the records that define this id, and those that name it; repeatable
    #[arg(long = "id", value_name = "ID")]
    ids: Vec<String>,
    /// One document a line, as for .jsonl and .ndjson files; :LINE implies it
    #[arg(long)]
    lines: bool,
    /// The input is a journal, as .ocp.journal files are
    #[arg(long, conflicts_with = "lines")]
    journal: bool,

    #[command(flatten)]
    resources: Resources,
}

impl Show {
    pub fn run(self) -> Result<u8> {
        let (path, line) = split_line(&self.input);
        if path.as_os_str() != "-" && path.as_os_str().as_encoded_bytes().starts_with(b"-") && !path.exists() {
            bail!("{} is no option of show, and no file", path.display());
        }
        if self.paths.is_empty() && self.ids.is_empty() {
            bail!("nothing to show: name a path, such as run or 'edges[7]', or an --id; the whole document is '$'");
        }
        let input = match arguments::input(&path)? {
            input if self.journal => input.with_kind(Kind::Journal),
            input if self.lines => input.with_kind(Kind::Lines),
            input => input,
        };
        let query = Query::new(self.paths, self.ids);
        let shown = input.show(&query, line, self.resources.options(), streams::stdout());
        let shown = shown.map_err(|error| arguments::failure(error, None))?;

        let name = self.input.display();
        if let Some(obstacle) = &shown.obstacle {
            streams::complain(format_args!("{name}: {}", describe(obstacle, line.is_some())));
            if obstacle.reason.is_some() {
                return Ok(TROUBLE);
            }
        }
        let scope = if shown.obstacle.is_some() { " in what could be read" } else { "" };
        wording::unmatched(&shown).for_each(|missing| streams::complain(format_args!("{name}: {missing}{scope}")));
        Ok(u8::from(!shown.is_ok()))
    }
}

/// Splits `FILE:LINE`, unless a file has that whole name.
fn split_line(argument: &Path) -> (PathBuf, Option<u64>) {
    use clap_lex::OsStrExt;
    let whole = argument.as_os_str();
    let split = || {
        let digits =
            whole.split(":").skip(1).last()?.to_str().filter(|it| it.bytes().all(|byte| byte.is_ascii_digit()))?;
        let bytes = whole.as_encoded_bytes();
        Some((path_from(bytes[..bytes.len() - digits.len() - 1].into()), Some(digits.parse().ok()?)))
    };
    split().filter(|_| !argument.exists()).unwrap_or((argument.into(), None))
}

/// An obstacle with its advice and its place.
fn describe(obstacle: &Obstacle, is_line: bool) -> String {
    let advice = match obstacle.advice {
        Some(Advice::MaxMemory(bytes)) => format!(" (try --max-memory {}MiB)", bytes >> 20),
        Some(Advice::TempDir) => " (choose another folder with --temp-dir)".into(),
        Some(Advice::SplitDocuments) if !is_line => {
            " (for JSON Lines use FILE:LINE, and for a journal --journal)".into()
        }
        _ => String::new(),
    };
    let (message, position) = (&obstacle.message, obstacle.position);
    if obstacle.flaw == Some(Flaw::Empty) || obstacle.reason.is_some() && position.offset == 0 {
        return format!("{message}{advice}");
    }
    format!("{message}{advice} [line {}, column {}]", position.line, position.column)
}
