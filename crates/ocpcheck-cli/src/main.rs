//! The `ocpcheck` command.

mod args;
mod explain;
mod input;
mod progress;
mod report;
mod safe;
mod stats;
mod validate;

use anyhow::Context;
use args::{Cli, Command};
use clap::{CommandFactory, Parser};
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

/// No verdict: wrong arguments, an input that could not be checked, or a report that could not be written.
const TROUBLE: u8 = 2;

fn main() -> ExitCode {
    std::panic::set_hook(Box::new(|panic| complain(format_args!("internal error: {panic}"))));
    let (code, drain) = match Cli::try_parse() {
        Ok(Cli { command }) => {
            let drain = matches!(&command, Command::Validate(args) if args.drain);
            let outcome = std::panic::catch_unwind(|| run(command)).unwrap_or(Ok(TROUBLE));
            (outcome.inspect_err(|error| complain(format_args!("{error:#}"))).unwrap_or(TROUBLE), drain)
        }
        Err(error) => {
            let code = if error.print().is_err() || error.use_stderr() { TROUBLE } else { 0 };
            (code, std::env::args_os().any(|arg| arg == "--drain"))
        }
    };
    if drain && !io::stdin().is_terminal() {
        // If standard input cannot be read, nobody is left to spare a SIGPIPE.
        drop(io::copy(&mut io::stdin(), &mut io::sink()));
    }
    ExitCode::from(code)
}

fn run(command: Command) -> anyhow::Result<u8> {
    let text = match command {
        Command::Validate(args) => return validate::run(&args),
        Command::Explain { markdown: true, .. } => explain::markdown().into_bytes(),
        Command::Explain { code: Some(code), .. } => explain::rule(code).into_bytes(),
        Command::Explain { code: None, .. } => explain::list().into_bytes(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "ocpcheck", &mut script);
            script
        }
    };
    io::stdout().write_all(&text).context("cannot write to standard output")?;
    Ok(0)
}

/// Unlike `eprintln`, survives a closed standard error.
fn complain(message: std::fmt::Arguments<'_>) {
    drop(writeln!(io::stderr(), "ocpcheck: {}", safe::line(&message.to_string())));
}
