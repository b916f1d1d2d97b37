//! Where a report's bytes go.

use crate::progress::Bar;
use crate::streams;
use ocpcheck::Options;
use ocpcheck_files::Target;
use std::io::{self, BufWriter, IsTerminal, LineWriter, Write};
use std::path::Path;

const BUFFER: usize = 64 << 10;

pub enum Out {
    Stream(Box<dyn Write>),
    File(BufWriter<Target>),
}

impl Out {
    pub fn stdout(bar: &Bar) -> Self {
        Self::Stream(match io::stdout().is_terminal() {
            // An old Windows console needs its colours translated.
            true if cfg!(windows) => Box::new(LineWriter::with_capacity(BUFFER, bar.around(anstream::stdout()))),
            true => Box::new(LineWriter::with_capacity(BUFFER, bar.around(streams::stdout()))),
            false => Box::new(BufWriter::with_capacity(BUFFER, streams::stdout())),
        })
    }

    pub fn stderr(bar: &Bar) -> Self {
        let stderr = bar.around(streams::stderr());
        Self::Stream(match io::stderr().is_terminal() {
            true => Box::new(LineWriter::with_capacity(BUFFER, stderr)),
            false => Box::new(BufWriter::with_capacity(BUFFER, stderr)),
        })
    }

    pub fn file(path: &Path, is_live: bool, options: &Options) -> io::Result<Self> {
        Ok(Self::File(BufWriter::new(if is_live { Target::live(path) } else { Target::create_with(path, options) }?)))
    }

    pub fn writer(&mut self) -> &mut dyn Write {
        match self {
            Out::Stream(out) => out,
            Out::File(out) => out,
        }
    }

    pub fn commit(self) -> io::Result<()> {
        match self {
            Out::Stream(mut out) => out.flush(),
            Out::File(out) => out.into_inner()?.commit(),
        }
    }
}
