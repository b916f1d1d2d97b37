//! What the machine and the batch system allow this process: the defaults for threads and memory.

#[cfg(target_os = "linux")]
mod address_space;
pub(crate) mod file;
#[cfg(target_os = "linux")]
mod memory;

#[cfg(not(target_os = "linux"))]
use elsewhere::{address_space, memory};

use crate::lazy::Lazy;
use crate::limits::MIN_BUDGET;

/// The budget and the threads that a check really gets, of those that were asked for.
pub(crate) use address_space::allows;
/// Like [`allows`], and sets that much aside for the checks to come.
pub(crate) use address_space::grant;

pub(crate) fn cores() -> usize {
    static CORES: Lazy<usize> = Lazy::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// Half of the tightest limit: the machine's memory, a cgroup's, or the address space.
pub(crate) fn half_the_memory() -> u64 {
    static MEMORY: Lazy<Option<u64>> = Lazy::new(memory::limit);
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
