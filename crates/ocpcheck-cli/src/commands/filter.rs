//! `ocpcheck filter`: `validate`, with somewhere to put the bytes.

use super::rewriting;
use super::validate::{Targets, Validate};
use anyhow::{Result, ensure};
use clap::{Args, ValueHint};
use std::path::{Path, PathBuf};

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
            rejects.is_none_or(|path: &Path| rewriting::target(Some(path)).is_some()),
            "--rejects needs a file, since standard output has the documents that pass, or the report"
        );
        self.check.run(Some(Targets { passed: rewriting::target(self.out.as_deref()), rejects }))
    }
}
