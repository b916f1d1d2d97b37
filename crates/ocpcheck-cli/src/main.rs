//! The `ocpcheck` command.

mod commands;
mod progress;
mod report;
mod safe;
#[cfg(unix)]
mod signals;
mod stats;
mod streams;

use clap::Parser;
use commands::{Cli, Command};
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
    #[cfg(unix)]
    let signals = signals::SignalWatch::default();
    let (code, drain) = match Cli::try_parse() {
        Ok(Cli { command }) => {
            let drain = matches!(&command, Command::Validate(args) if args.drain)
                || matches!(&command, Command::Filter(args) if args.check.drain);
            #[cfg(unix)]
            match &command {
                Command::Validate(args) if args.reports.output.is_empty() && args.write_baseline.is_none() => {}
                Command::Validate(args) => signals.watch(args.follow),
                Command::Filter(args) => signals.watch(args.check.follow),
                Command::Migrate(_) | Command::Salvage(_) | Command::Assemble(_) => signals.watch(false),
                Command::Show(_) | Command::Explain(_) | Command::Completions(_) => {}
            }
            let outcome = std::panic::catch_unwind(|| command.run()).unwrap_or(Ok(TROUBLE));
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
    #[cfg(unix)]
    signals.wait_if_signalled();
    ExitCode::from(code)
}
