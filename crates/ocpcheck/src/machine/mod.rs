//! What the machine and the batch system allow this process: the defaults for threads and memory.

mod address_space;
pub(crate) mod file;
#[cfg(target_os = "linux")]
mod memory;

pub(crate) use address_space::{allows, grant};

use crate::limits::MIN_BUDGET;
use once_cell::race::{OnceBox, OnceNonZeroUsize};
use std::num::NonZero;

pub(crate) fn cores() -> usize {
    static CORES: OnceNonZeroUsize = OnceNonZeroUsize::new();
    CORES.get_or_init(|| std::thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN)).get()
}

/// Half of the tightest limit: the machine's memory, a cgroup's, or the address space.
pub(crate) fn half_the_memory() -> u64 {
    static MEMORY: OnceBox<Option<u64>> = OnceBox::new();
    let tightest = MEMORY.get_or_init(|| memory_limit().into()).iter().copied().chain(address_space::limit()).min();
    tightest.map_or(u64::MAX, |limit| limit / 2).max(MIN_BUDGET as u64)
}

#[cfg(target_os = "linux")]
use memory::limit as memory_limit;

/// Other systems have no cgroups.
#[cfg(not(target_os = "linux"))]
fn memory_limit() -> Option<u64> {
    let mut system = sysinfo::System::new().ok()?;
    system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
    Some(system.total_memory())
}
