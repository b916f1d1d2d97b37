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
    // An old Windows console would show the codes for colours. On standard output they are translated for it.
    let (out, is_terminal, choice): (Box<dyn Write>, _, _) = match (is_on_stderr, io::stdout().is_terminal()) {
        (true, _) if cfg!(windows) => (Box::new(AroundBar(stderr())), io::stderr().is_terminal(), ColorChoice::Never),
        (true, _) => (Box::new(AroundBar(stderr())), io::stderr().is_terminal(), AutoStream::choice(&io::stderr())),
        (_, true) if cfg!(windows) => {
            (Box::new(AroundBar(anstream::stdout())), true, AutoStream::choice(&io::stdout()))
        }
        (_, is_terminal) => (stdout(), is_terminal, AutoStream::choice(&io::stdout())),
    };
    let out: Box<dyn Write> = match is_terminal {
        true => Box::new(LineWriter::with_capacity(BUFFER, out)),
        false => Box::new(BufWriter::with_capacity(BUFFER, out)),
    };
    (out, choice != ColorChoice::Never)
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
