use clap::Parser;
use std::io::{self, BufWriter};

/// Writes a large OCP 0.3 log to standard output.
#[derive(Parser)]
struct Cli {
    #[command(flatten)]
    log: ocpcheck_benches::Log,
}

fn main() -> io::Result<()> {
    Cli::parse().log.write(BufWriter::with_capacity(1 << 20, io::stdout()))
}
