//! The standard streams. Each waits if the parent process left it non-blocking.

use crate::safe;
use ocpcheck_files::Blocking;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Whether standard input is an input of the command. Any other use of it is the shell's, as in a `while read` loop.
static READS_STDIN: AtomicBool = AtomicBool::new(false);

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
