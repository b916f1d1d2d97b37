//! The flags for threads, memory and spilling, for every subcommand that reads documents.

use clap::{Args, ValueHint};
use ocpcheck::Options;
use ocpcheck::private::Lease;
use std::num::NonZeroUsize;
use std::path::PathBuf;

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
