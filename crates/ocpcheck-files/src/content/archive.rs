//! Chooses an archive's decoder, and says how much memory that may take.

use super::bzip2::Bzip2;
use super::codec::{Codec, MIB, TABLES};
use super::gzip::Gzip;
use super::xz::{self, Xz};
use super::zstd::Zstd;
use crate::archive::Archive;
use std::io;

/// The memory of bzip2's decoder: four bytes for each byte of the largest block.
const BZIP2_BLOCK: u64 = 3_600_000;

/// The budget that bounds a decoder's window, and the least one that a refusal may advise.
#[derive(Clone, Copy)]
pub(super) struct DecoderBudget {
    pub max_memory: u64,
    pub least_advised: u64,
}

impl DecoderBudget {
    pub fn to_check(max_memory: u64) -> Self {
        Self { max_memory, least_advised: 32 * MIB }
    }

    /// The budget of a rewrite, whose buffers and compressor must fit beside the window too.
    pub fn to_rewrite(max_memory: u64) -> Self {
        Self { max_memory, least_advised: 48 * MIB }
    }
}

impl Archive {
    /// The most earlier output that the decoder may keep under this budget.
    fn window(self, max_memory: u64) -> u64 {
        match self {
            Archive::Gzip => 0,
            Archive::Zstd => 1 << (max_memory / 8).clamp(2 * MIB, 2048 * MIB).ilog2(),
            Archive::Xz => xz::window(max_memory),
            Archive::Bzip2 => BZIP2_BLOCK,
        }
    }

    pub fn memory(self, max_memory: u64) -> u64 {
        self.window(max_memory) + if let Archive::Zstd | Archive::Xz = self { TABLES } else { TABLES / 3 }
    }

    pub(super) fn codec(self, budget: DecoderBudget) -> io::Result<Box<dyn Codec>> {
        let window = self.window(budget.max_memory);
        Ok(match self {
            Archive::Gzip => Box::new(Gzip::new()),
            Archive::Zstd => Box::new(Zstd::new(window, budget.least_advised)?),
            Archive::Xz => Box::new(Xz::new(window, budget.least_advised)),
            Archive::Bzip2 => Box::new(Bzip2::new()),
        })
    }
}
