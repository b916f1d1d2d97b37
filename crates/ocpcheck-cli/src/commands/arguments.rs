//! The arguments that several subcommands take: resources, `--ignore`, one input and one target.

use crate::streams;
use anyhow::{Context, Result, anyhow, bail};
use clap::{Args, ValueHint};
use ocpcheck::private::Lease;
use ocpcheck::{Options, ParsePatternError};
use ocpcheck_files::Input;
use std::io;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

#[derive(Args)]
pub struct Resources {
    /// How many threads to use [default: the cores available]
    #[arg(long, value_name = "N", help_heading = "Resources")]
    pub threads: Option<NonZeroUsize>,
    /// Use at most this much memory, such as 64MiB [default: half of the container or machine]
    #[arg(long, value_name = "SIZE", value_parser = ocpcheck_files::wording::parse_size, help_heading = "Resources")]
    pub max_memory: Option<u64>,
    /// Where to put what does not fit in memory [default: TMPDIR, else /var/tmp, else /tmp]
    #[arg(long, hide_short_help = true, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = "Resources")]
    pub temp_dir: Option<PathBuf>,
}

impl Resources {
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.threads = self.threads.map_or(options.threads, usize::from);
        options.max_memory = self.max_memory.unwrap_or(options.max_memory);
        options.temp_dir.clone_from(&self.temp_dir);
        options
    }
}

/// Leases the memory of the system's copy of these arguments: each with a NUL and a pointer.
pub fn lease_arguments(options: &mut Options, paths: &[PathBuf]) -> Lease {
    options.lease(paths.iter().map(|path| path.as_os_str().len() as u64 + 9).sum())
}

/// The comma-separated items of one `--ignore`.
pub type Ignored = Vec<ocpcheck::Ignored>;

/// Splits the items at the commas outside quoted keys.
pub fn parse_ignored(text: &str) -> Result<Ignored, ParsePatternError> {
    let (mut quote, mut is_escaped) = (None, false);
    let items = text.split(|scalar| {
        match (quote, scalar) {
            _ if is_escaped => is_escaped = false,
            (Some(_), '\\') => is_escaped = true,
            (Some(open), _) if open == scalar => quote = None,
            (None, '\'' | '"') => quote = Some(scalar),
            _ => {}
        }
        quote.is_none() && scalar == ','
    });
    items.map(str::parse).collect()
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

/// Says where a result was to go, if the error is the system's own. Any other is a refusal, or names its destination.
pub fn failure(error: io::Error, target: Option<&Path>) -> anyhow::Error {
    match target {
        _ if error.raw_os_error().is_none() => error.into(),
        Some(path) => anyhow!(error).context(format!("cannot write {}", path.display())),
        None => anyhow!(error).context("cannot write to standard output"),
    }
}
