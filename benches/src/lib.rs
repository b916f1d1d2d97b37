//! Large OCP 0.3 logs, written in constant memory. The same description always gives the same bytes.

mod lines;
mod records;

pub use lines::parse_lines;

use clap::{Args, ValueEnum};
use records::Records;
use std::io::{self, Write};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Shape {
    /// Every list, with records sized like those of real runs
    #[default]
    Mixed,
    /// A long event log over 2,000 nodes
    Events,
    /// Small nodes and edges only, with references far apart: the most ids per byte
    Graph,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Order {
    /// `ocp` first, and every list before those that refer to it
    #[default]
    Spec,
    /// Top-level keys sorted, as real producers write them
    Sorted,
}

/// A log that conforms and draws no warning, unless it has `faults`.
#[derive(Args, Clone, Copy, Default)]
pub struct Log {
    /// The rough size
    pub megabytes: f64,
    #[arg(long, default_value = "mixed")]
    pub shape: Shape,
    #[arg(long, default_value = "spec")]
    pub order: Order,
    /// No line break between records
    #[arg(long)]
    pub one_line: bool,
    /// Plant this many each of E115, E130 and E114
    #[arg(long, default_value_t = 0)]
    pub faults: u64,
}

impl Log {
    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        let records = Records::new(self);
        let mut members = records.members();
        if self.order == Order::Sorted {
            members.sort_by_key(|&(name, _)| name);
        }
        let comma = if self.one_line { "," } else { ",\n" };
        for (index, (name, value)) in members.into_iter().enumerate() {
            write!(out, r#"{}"{name}":"#, if index == 0 { "{" } else { comma })?;
            match value {
                records::Member::Whole(json) => out.write_all(json.as_bytes())?,
                records::Member::List(items) => {
                    for (index, item) in items.enumerate() {
                        write!(out, "{}{item}", if index == 0 { "[" } else { comma })?;
                    }
                    out.write_all(b"]")?;
                }
            }
        }
        writeln!(out, "}}").and_then(|()| out.flush())
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write(&mut bytes).expect("a vector takes any bytes");
        bytes
    }
}
