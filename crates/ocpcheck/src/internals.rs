//! Hooks for this repository's tests, fuzz targets and benchmarks. No part of the stable API.

pub use crate::budget::Tuning;
pub use crate::pipeline::describe_records;
pub use crate::stage::{Stage, clock::time_stages};

pub fn tune(options: &mut crate::Options, tuning: Tuning) {
    options.tuning = tuning;
}
