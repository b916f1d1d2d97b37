//! `ocpcheck assemble`.

use super::ignore::Ignored;
use super::rewriting::{self, CANNOT_REPORT, Console, Shared};
use crate::progress::Bar;
use anyhow::{Context, Result};
use clap::{Args, ValueHint};
use ocpcheck_files::rewrite::{Destination, Rewrite};
use std::io::{self, Write};
use std::path::PathBuf;

#[derive(Args)]
#[command(after_help = "A result with errors is not written.\n\
                        Exit status: 0 if it is written, 1 if it fails, 2 if it could not be checked or written.")]
pub struct Assemble {
    /// A journal, or - for standard input; plain, gzip, zstd, xz or bzip2
    #[arg(value_name = "FILE|-", value_hint = ValueHint::FilePath)]
    input: PathBuf,
    /// Where the document goes, compressed if named .gz or .zst [default: standard output]
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    out: Option<PathBuf>,
    /// Take a code, such as X014, or a cause for no error; repeatable, or comma-separated
    #[arg(long, value_name = "CODE[:PATTERN]", value_parser = Ignored::parse)]
    ignore: Vec<Ignored>,

    #[command(flatten)]
    shared: Shared,
}

impl Assemble {
    pub fn run(self) -> Result<u8> {
        let (input, target) = (rewriting::input(&self.input)?, rewriting::target(self.out.as_deref()));
        let mut options = self.shared.options(false);
        self.ignore.iter().for_each(|ignored| ignored.add_to(&mut options));
        let (bar, mut rewrite) = (Bar::new(|| input.size()), Rewrite::new(options));
        let (progress, mut stdout) = (bar.is_wanted().then(|| rewrite.progress()), rewriting::stdout(&bar));
        let to = target.map_or(Destination::Stream(&mut stdout), Destination::File);
        let rewritten = bar.show_while(progress, || rewrite.assemble(input, to));
        let rewritten = rewritten.map_err(|error| rewriting::failure(error, target))?;

        let mut console = Console::new(target.is_some(), self.shared.cap(false), &bar);
        let mut report = || -> io::Result<()> {
            console.entry(&rewritten.row(), target.filter(|_| rewritten.is_written))?;
            if !rewritten.is_written {
                console.note("nothing was written")?;
            }
            rewritten.notes.iter().try_for_each(|note| console.note(note))?;
            console.out.flush()
        };
        report().context(CANNOT_REPORT)?;
        Ok(rewriting::exit_code(&rewritten))
    }
}
