//! What the machine and the batch system allow this process: the defaults for threads and memory.

#[cfg(target_os = "linux")]
mod address_space;
#[cfg(target_os = "linux")]
mod memory;

#[cfg(not(target_os = "linux"))]
use elsewhere::{address_space, memory};

use crate::Options;
use crate::limits::MIN_BUDGET;
use std::sync::LazyLock;

/// The budget and the threads that a check really gets, of those that were asked for.
pub(crate) use address_space::allows;

impl Options {
    /// Lowers `max_memory` and `threads` to what the limits of this process allow, as every check does for itself.
    /// For a caller that starts threads or divides the budget on its own.
    ///
    /// Checks that ask for no more than the result are not lowered again, since what the caller maps from now on is
    /// taken to be part of it. Call this again after mapping much for other ends.
    pub fn fit_to_machine(&mut self) {
        (self.max_memory, self.threads) = address_space::grant(self.max_memory, self.threads);
    }
}

pub(crate) fn cores() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// Half of the tightest limit: the machine's memory, a cgroup's, or the address space.
pub(crate) fn half_the_memory() -> u64 {
    static MEMORY: LazyLock<Option<u64>> = LazyLock::new(memory::limit);
    let tightest = MEMORY.iter().copied().chain(address_space::limit()).min();
    tightest.map_or(u64::MAX, |limit| limit / 2).max(MIN_BUDGET as u64)
}

/// Other systems have no cgroups, and no limit on address space that batch systems use.
#[cfg(not(target_os = "linux"))]
mod elsewhere {
    pub mod address_space {
        pub use allows as grant;

        pub fn limit() -> Option<u64> {
            None
        }

        pub fn allows(max_memory: u64, threads: usize) -> (u64, usize) {
            (max_memory, threads)
        }
    }

    pub mod memory {
        pub fn limit() -> Option<u64> {
            let mut system = sysinfo::System::new().ok()?;
            system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
            Some(system.total_memory())
        }
    }
}
