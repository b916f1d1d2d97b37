//! `ocpcheck completions`.

use clap::{Args, CommandFactory};

#[derive(Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self) -> anyhow::Result<u8> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut super::Cli::command(), "ocpcheck", &mut script);
        super::print(&script)
    }
}
