//! The standard streams. Each waits if the parent process left it non-blocking.

use crate::progress::AroundBar;
use crate::safe;
use anstream::{AutoStream, ColorChoice};
use ocpcheck_files::Blocking;
use std::io::{self, BufWriter, IsTerminal, LineWriter, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const BUFFER: usize = 64 << 10;

/// Whether standard input is an input of the command. Any other use of it is the shell's, as in a `while read` loop.
static READS_STDIN: AtomicBool = AtomicBool::new(false);

pub fn stdout() -> Box<dyn Write> {
    let stdout = Blocking(io::stdout());
    if io::stdout().is_terminal() { Box::new(AroundBar(stdout)) } else { Box::new(stdout) }
}

pub fn stderr() -> impl Write {
    Blocking(io::stderr())
}

/// Standard output or error with a buffer, and whether a report there has colours.
pub fn for_report(is_on_stderr: bool) -> (Box<dyn Write>, bool) {
    let (is_terminal, choice) = match is_on_stderr {
        true => (io::stderr().is_terminal(), AutoStream::choice(&io::stderr())),
        false => (io::stdout().is_terminal(), AutoStream::choice(&io::stdout())),
    };
    // An old Windows console would show the codes for colours. They are translated for it, on standard output only.
    let has_colour = choice != ColorChoice::Never && !(cfg!(windows) && is_on_stderr);
    let out: Box<dyn Write> = match is_on_stderr {
        true => Box::new(AroundBar(stderr())),
        false if cfg!(windows) && is_terminal => Box::new(AroundBar(anstream::stdout())),
        false => stdout(),
    };
    match is_terminal {
        true => (Box::new(LineWriter::with_capacity(BUFFER, out)), has_colour),
        false => (Box::new(BufWriter::with_capacity(BUFFER, out)), has_colour),
    }
}

/// Writes one safe line on standard error. Unlike `eprintln`, it survives a closed standard error.
pub fn complain(message: impl std::fmt::Display) {
    drop(writeln!(stderr(), "ocpcheck: {}", safe::line(&message.to_string())));
}

/// Notes an input, which may be standard input.
pub fn note_input(path: &Path) {
    READS_STDIN.fetch_or(["-", "/dev/stdin", "/dev/fd/0"].map(Path::new).contains(&path), Relaxed);
}

/// Notes that a write has failed, so that the rest of standard input would have nowhere to go.
pub fn give_up_stdin() {
    READS_STDIN.store(false, Relaxed);
}

/// Whether the command has read a pipe on standard input, whose producer would die if the rest were left unread.
pub fn has_producer() -> bool {
    #[cfg(unix)]
    let is_pipe = || {
        use std::os::{fd::AsFd, unix::fs::FileTypeExt};
        let metadata = io::stdin().as_fd().try_clone_to_owned().and_then(|it| std::fs::File::from(it).metadata());
        metadata.is_ok_and(|it| it.file_type().is_fifo() || it.file_type().is_socket())
    };
    #[cfg(not(unix))]
    let is_pipe = || ocpcheck_files::Input::stdin("-").size().is_none();
    READS_STDIN.load(Relaxed) && is_pipe()
}

pub fn drain_stdin() {
    if !io::stdin().is_terminal() {
        // If standard input cannot be read, nobody is left to spare a SIGPIPE.
        drop(io::copy(&mut Blocking(io::stdin()), &mut io::sink()));
    }
}
