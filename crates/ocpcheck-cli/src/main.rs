//! The `ocpcheck` command.

mod commands;
mod progress;
mod report;
mod safe;
mod signals;
mod streams;

use clap::Parser;
use commands::Command;
use signals::Interruption::{EndsCommand, EndsFollowing, Unwatched};
use std::process::ExitCode;
#[cfg(unix)]
use std::sync::{Arc, atomic::AtomicBool};
use streams::complain;

/// The exit code without a verdict: for wrong arguments, an input that could not be checked, or a report that could not be written.
const TROUBLE: u8 = 2;

fn main() -> ExitCode {
    std::panic::set_hook(Box::new(|panic| complain(format_args!("internal error: {panic}"))));
    // Once the signal is caught, a write past `ulimit -f` fails like one to a full disk, and is reported.
    #[cfg(unix)]
    drop(signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::new(AtomicBool::new(false))));
    let (code, drain) = match Command::try_parse() {
        Ok(command) => {
            let check = match &command {
                Command::Validate(args) => Some(&**args),
                Command::Filter(args) => Some(&args.check),
                _ => None,
            };
            let (drain, follow, fail_fast) =
                check.map_or_else(Default::default, |it| (it.drain, it.follow, it.fail_fast));
            match &command {
                Command::Validate(args) if args.reports.output.is_empty() && args.write_baseline.is_none() => {}
                Command::Show(_) | Command::Explain(_) | Command::Completions { .. } => {}
                Command::Validate(_) if follow => signals::watch(Unwatched),
                _ => signals::watch(if follow { EndsFollowing } else { EndsCommand }),
            }
            let is_search = matches!(command, Command::Show(_));
            let outcome = std::panic::catch_unwind(|| command.run()).unwrap_or(Ok(TROUBLE));
            // A search that has found all it wants leaves its pipe, as `head` does.
            let spares_producer = outcome.as_ref().is_ok_and(|&code| !(fail_fast || is_search && code == 0));
            let drain = drain || spares_producer && streams::has_producer();
            (outcome.inspect_err(|error| complain(format_args!("{error:#}"))).unwrap_or(TROUBLE), drain)
        }
        Err(error) => {
            let code = if error.print().is_err() || error.use_stderr() { TROUBLE } else { 0 };
            (code, std::env::args_os().any(|arg| arg == "--drain"))
        }
    };
    if drain {
        streams::drain_stdin();
    }
    signals::wait_if_signalled();
    ExitCode::from(code)
}
