//! The command line: the subcommands, each with its arguments and its code.

mod arguments;
mod explain;
mod migrate;
mod rewriting;
mod salvage;
mod show;
mod validate;

use crate::streams;
use anyhow::{Context, Result};
use clap::{CommandFactory, Parser};
use std::io::Write;

/// Checks OCP (Orchestration Context Protocol) documents of any size, in one pass and bounded memory.
#[derive(Parser)]
#[command(name = "ocpcheck", version, max_term_width = 110)]
pub enum Command {
    /// Check documents against the OCP schema and rules
    Validate(Box<validate::Validate>),
    /// Pass on the documents that are ok, and set the others aside
    Filter(Box<validate::Filter>),
    /// Print the values at some paths, or the records that define or name an id
    Show(show::Show),
    /// Bring older documents to OCP 0.3 or 0.4
    Migrate(migrate::Migrate),
    /// Recover every whole record of a log that is cut off or damaged
    Salvage(salvage::Salvage),
    /// Turn a journal, which has a piece of a document on each line, into that document
    Assemble(rewriting::Assemble),
    /// Say what a code such as E115 means and how to mend it, or list all codes
    Explain(explain::Explain),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

impl Command {
    /// Returns the exit code.
    pub fn run(self) -> Result<u8> {
        match self {
            Command::Validate(command) => command.run(None),
            Command::Filter(command) => command.run(),
            Command::Show(command) => command.run(),
            Command::Migrate(command) => command.run(),
            Command::Salvage(command) => command.run(),
            Command::Assemble(command) => command.run(),
            Command::Explain(command) => print(command.text().as_bytes()),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "ocpcheck", &mut script);
                print(&script)
            }
        }
    }
}

/// The whole work of a subcommand that only prints.
fn print(text: &[u8]) -> Result<u8> {
    let mut out = streams::stdout();
    out.write_all(text).and_then(|()| out.flush()).context("cannot write to standard output")?;
    Ok(0)
}
