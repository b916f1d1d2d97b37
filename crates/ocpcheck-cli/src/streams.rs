//! The standard streams. Each waits if the parent process left it non-blocking.

use crate::safe;
use ocpcheck_files::Blocking;
use std::io::{self, IsTerminal, Write};

pub fn stdout() -> impl Write {
    Blocking(io::stdout())
}

pub fn stderr() -> impl Write {
    Blocking(io::stderr())
}

/// Writes one safe line on standard error. Unlike `eprintln`, it survives a closed standard error.
pub fn complain(message: impl std::fmt::Display) {
    drop(writeln!(stderr(), "ocpcheck: {}", safe::line(&message.to_string())));
}

pub fn drain_stdin() {
    if !io::stdin().is_terminal() {
        // If standard input cannot be read, nobody is left to spare a SIGPIPE.
        drop(io::copy(&mut Blocking(io::stdin()), &mut io::sink()));
    }
}
