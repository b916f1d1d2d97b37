use crate::budget::Tuning;
use crate::{Cancel, Catalog, Code, Version, machine};
use std::path::PathBuf;

/// How to check. Start from [`Options::default`] and set what differs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// How many findings of each code a report lists; `None` lists all. Counts are exact either way. Default: 1,000.
    pub max_findings: Option<u64>,
    /// How many threads may work on one document, the caller's included. Default: the cores available.
    pub threads: usize,
    /// The bound on the process's peak resident memory, in bytes, while it checks one document at a time.
    /// Default: half of the container's or machine's limit.
    pub max_memory: u64,
    /// The part of `max_memory` that the caller uses for itself, such as a decompressor's window. Default: 0.
    pub reserved_memory: u64,
    /// `max_memory` bounds only what the check itself allocates, not the process that it is a guest in. Default: false.
    pub own_memory_only: bool,
    /// Lets another thread end every check that has these options.
    pub cancel: Cancel,
    /// Where to spill. Default: the system's temporary folder, or memory if that is not writable.
    pub temp_dir: Option<PathBuf>,
    /// The log is still being written: a cut-off end is no finding, nor is what the missing rest could supply.
    pub partial: bool,
    /// Another version is E003. Findings of this version are then certain before `ocp` is read.
    pub expect_ocp: Option<Version>,
    /// Stop reading at the first certain error.
    pub fail_fast: bool,
    /// A warning fails the document.
    pub deny_warnings: bool,
    /// Codes to drop from findings, counts and verdict. E001 is never dropped.
    pub ignore: Vec<Code>,
    /// Adds the warnings X001 to X006.
    pub strict: bool,
    /// The workflows that a `workflow.ref` can name. Default: the built-in ones.
    pub catalog: Catalog,
    pub(crate) tuning: Tuning,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            max_findings: Some(1000),
            threads: machine::cores(),
            max_memory: machine::half_the_memory(),
            reserved_memory: 0,
            own_memory_only: false,
            cancel: Cancel::default(),
            temp_dir: None,
            partial: false,
            expect_ocp: None,
            fail_fast: false,
            deny_warnings: false,
            ignore: Vec::new(),
            strict: false,
            catalog: Catalog::default(),
            tuning: Tuning::default(),
        }
    }
}

impl Options {
    pub(crate) fn reports(&self, code: Code) -> bool {
        code == Code::E001 || !self.ignore.contains(&code) && (self.strict || !code.is_strict())
    }
}
