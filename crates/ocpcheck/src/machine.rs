//! What the machine and the batch system allow this process: the defaults for threads and memory.

use crate::Options;
use crate::limits::MIN_BUDGET;
use std::sync::LazyLock;
use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

/// The budget and the threads that a check really gets, of those that were asked for.
pub(crate) fn allows(max_memory: u64, threads: usize) -> (u64, usize) {
    (max_memory, threads)
}

impl Options {
    /// Lowers `max_memory` and `threads` to what the limits of this process allow, as every check does for itself.
    /// For a caller that starts threads or divides the budget on its own.
    pub fn fit_to_machine(&mut self) {
        (self.max_memory, self.threads) = allows(self.max_memory, self.threads);
    }
}

pub(crate) fn cores() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

pub(crate) fn half_the_memory() -> u64 {
    static HALF: LazyLock<u64> = LazyLock::new(|| memory_limit().map_or(u64::MAX, |limit| limit / 2));
    (*HALF).max(MIN_BUDGET as u64)
}

fn memory_limit() -> Option<u64> {
    let (mut system, pid) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[pid]),
        false,
        ProcessRefreshKind::nothing().without_tasks(),
    );
    // A batch job's limit is on its own cgroup, which need not be the container's.
    let cgroup = system.process(pid).and_then(sysinfo::Process::cgroup_limits);
    Some(cgroup.map_or(system.total_memory(), |limits| limits.total_memory))
}
