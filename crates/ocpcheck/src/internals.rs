//! Hooks for this repository's tests, fuzz targets and benchmarks. No part of the stable API.

mod sample;

pub use crate::budget::Tuning;
pub use crate::pipeline::describe_records;
pub use crate::stage::{Stage, clock::time_stages};
pub use sample::{SAMPLE_NAME, sample_document};

pub fn tune(options: &mut crate::Options, tuning: Tuning) {
    options.tuning = tuning;
}

/// The bytes of the budget that are left for all that grows with the document.
pub fn growing_part(options: &crate::Options) -> u64 {
    crate::pipeline::Setup::new(options.clone()).budget().state as u64
}
