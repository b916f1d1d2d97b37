//! Chooses an archive's decoder, and says how much memory that may take.

use super::bzip2::Bzip2;
use super::codec::{Codec, MIB, TABLES};
use super::gzip::Gzip;
use super::xz::Xz;
use super::zstd::Zstd;
use crate::archive::Archive;
use crate::wording::window_too_large;
use std::io::{self, ErrorKind};

/// The memory of bzip2's decoder: four bytes for each byte of the largest block.
const BZIP2_BLOCK: u64 = 3_600_000;
/// The largest window that any budget allows.
const MAX_WINDOW: u64 = if usize::BITS > 32 { 2048 * MIB } else { 1024 * MIB };
/// From this budget on, an xz dictionary may take a quarter of it. xz uses 8 MiB by default.
const ROOMY_BUDGET: u64 = 32 * MIB;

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

/// The largest window that may be mapped, of which a short member touches little. A limit on address space counts it all.
fn mappable() -> u64 {
    #[cfg(target_os = "linux")]
    if let Some(limit) = rustix::process::getrlimit(rustix::process::Resource::As).current {
        return MAX_WINDOW.min(limit / 8);
    }
    MAX_WINDOW
}

impl Archive {
    /// The most earlier output that the decoder may keep under this budget.
    pub(super) fn window(self, max_memory: u64) -> u64 {
        let share = |parts: u64| (max_memory / parts).clamp(2 * MIB, MAX_WINDOW);
        match self {
            Archive::Gzip => 0,
            Archive::Xz if max_memory >= ROOMY_BUDGET => share(4),
            Archive::Xz => share(8),
            // zstd's tool gives windows in powers of two, so any more would be reserved in vain.
            Archive::Zstd => 1 << share(8).ilog2(),
            Archive::Bzip2 => BZIP2_BLOCK,
        }
    }

    pub fn memory(self, max_memory: u64) -> u64 {
        self.window(max_memory) + if let Archive::Zstd | Archive::Xz = self { TABLES } else { TABLES / 3 }
    }

    pub(super) fn codec(self, budget: DecoderBudget) -> io::Result<Box<dyn Codec>> {
        let largest = || self.window(budget.max_memory).max(mappable());
        Ok(match self {
            Archive::Gzip => Box::new(Gzip::new()),
            Archive::Zstd => Box::new(Zstd::new(largest())?),
            Archive::Xz => Box::new(Xz::new(largest())),
            Archive::Bzip2 => Box::new(Bzip2::new()),
        })
    }

    /// Refuses a member whose `window` does not fit, and names a budget that holds it.
    pub(super) fn refuse_window(self, window: u64, budget: DecoderBudget) -> io::Error {
        let (what, enough) = match self {
            Archive::Xz => ("its xz dictionary", 4 * window),
            _ => ("its zstd window", 8 * window.next_power_of_two()),
        };
        if window > MAX_WINDOW {
            return io::Error::new(ErrorKind::Unsupported, window_too_large(what, None));
        }
        let needs = format!("{what} takes {} MiB, which is too much of the budget", window.div_ceil(MIB));
        io::Error::new(ErrorKind::OutOfMemory, window_too_large(&needs, Some(enough.max(budget.least_advised))))
    }
}
