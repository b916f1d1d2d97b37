//! Fits the budget and the threads into RLIMIT_AS (`ulimit -v`). Past that limit an allocation fails, and Rust aborts.
//!
//! The limit counts all that is mapped, touched or not, so it runs out long before resident memory would.

use crate::limits::{MIB, MIN_BUDGET};
use std::sync::RwLock;

/// A thread's stack, with its guard page and its signal stack.
const STACK: u64 = 2 * MIB as u64 + MIB as u64 / 4;
/// glibc reserves this much for each thread's allocations, and for a moment twice as much, to align it.
/// A thread that is refused its arena makes system calls for every allocation, so it is not worth starting.
const ARENA: u64 = if cfg!(target_env = "gnu") { 64 * MIB as u64 } else { 0 };
/// The address space of each thread. It counts twice, as small documents may have a pool beside a large one's.
const PER_THREAD: u64 = 2 * (STACK + ARENA);
/// What a check maps in the smallest budget, part of which is for code that is mapped already.
const SMALLEST_CHECK: u64 = 20 * MIB as u64;

/// The last result of [`grant`]. Nobody waits for the lock: in a child of `fork` its holder may be gone.
static GRANTED: RwLock<Option<Grant>> = RwLock::new(None);

#[derive(Clone, Copy)]
struct Grant {
    limit: u64,
    max_memory: u64,
    threads: usize,
}

/// The limit in bytes. Only on Linux do batch systems set one.
pub(super) fn limit() -> Option<u64> {
    cfg_select! {
        target_os = "linux" => rustix::process::getrlimit(rustix::process::Resource::As).current,
        _ => None,
    }
}

/// The budget and the threads that fit beside all that is mapped now. Without a limit, this costs one system call.
pub(crate) fn allows(max_memory: u64, threads: usize) -> (u64, usize) {
    let Some(limit) = limit() else { return (max_memory, threads) };
    let granted = GRANTED.try_read().ok().and_then(|granted| *granted);
    match granted {
        // Measuring again would count the caller's threads and buffers twice: as mapped, and as part of the grant.
        Some(grant) if grant.limit == limit && max_memory <= grant.max_memory && threads <= grant.threads => {
            (max_memory, threads)
        }
        _ => divide(limit.saturating_sub(mapped()), max_memory, threads),
    }
}

/// Like [`allows`], and remembers the result for the checks that follow.
pub(crate) fn grant(max_memory: u64, threads: usize) -> (u64, usize) {
    let Some(limit) = limit() else { return (max_memory, threads) };
    let (max_memory, threads) = divide(limit.saturating_sub(mapped()), max_memory, threads);
    if let Ok(mut granted) = GRANTED.try_write() {
        *granted = Some(Grant { limit, max_memory, threads });
    }
    (max_memory, threads)
}

/// The bytes that the process has mapped. Without /proc, a little more than the command starts with.
fn mapped() -> u64 {
    let statm = std::fs::read_to_string("/proc/self/statm").unwrap_or_default();
    let pages = statm.split(' ').next().and_then(|pages| pages.parse::<u64>().ok());
    let page = cfg_select! { target_os = "linux" => rustix::param::page_size() as u64, _ => 0 };
    pages.map_or(12 * MIB as u64, |pages| pages * page)
}

/// Divides `free` bytes of address space. Memory decides whether there is a verdict, so it comes first: threads get
/// what it leaves, or else a quarter.
fn divide(free: u64, max_memory: u64, threads: usize) -> (u64, usize) {
    // Even with one thread, the caller may decompress on another. That one gets an arena only if there is room.
    let free = free.saturating_sub(STACK);
    let free = free.saturating_sub(ARENA).max(free.min(ARENA));
    // Buffers have capacity that they never touch, and the heap has holes: a byte of budget maps up to one and a half.
    let for_threads = free.saturating_sub(max_memory.saturating_add(max_memory / 2)).max(free / 4);
    let more_threads = (for_threads / PER_THREAD).min(threads.saturating_sub(1) as u64);
    let for_memory = free - more_threads * PER_THREAD;
    let smallest = if for_memory >= SMALLEST_CHECK { MIN_BUDGET as u64 } else { 0 };
    (max_memory.min((for_memory / 3 * 2).max(smallest)), threads.min(1 + more_threads as usize))
}

#[cfg(all(test, target_env = "gnu"))]
mod tests {
    use super::*;

    fn in_mib(free: u64, max_memory: u64, threads: usize) -> (u64, usize) {
        let (max_memory, threads) = divide(free << 20, max_memory << 20, threads);
        (max_memory >> 20, threads)
    }

    #[test]
    fn threads_give_way_before_memory_does() {
        assert_eq!(in_mib(8000, 1000, 16), (1000, 16));
        assert_eq!(in_mib(2000, 1000, 16), (1000, 4));
        assert_eq!(in_mib(2000, 8000, 16), (1024, 4));
        assert_eq!(in_mib(2000, 8000, 1), (1289, 1));
        assert_eq!(in_mib(30, 8000, 16), (24, 1));
        assert_eq!(in_mib(30, 10, 0), (10, 0));
        assert_eq!(in_mib(0, 8000, 16), (0, 1));
        assert_eq!(divide(u64::MAX, u64::MAX, 64).1, 64);
    }

    #[test]
    fn more_address_space_never_takes_away_the_smallest_budget() {
        assert!((23..5000).all(|free| in_mib(free, 24, 64).0 == 24 && in_mib(free, 1 << 20, 64).0 >= 24));
    }
}
