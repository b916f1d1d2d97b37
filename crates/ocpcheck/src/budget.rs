//! Divides `max_memory` among the parts of the pipeline, and meters the part that grows.

use crate::limits::{BATCH, LARGE_RECORD, MAX_THREADS, MIB, MIN_BUDGET};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The code of the process, its main stack, and the allocator's slack. A guest leaves these to its host.
const PROCESS: usize = 5 * MIB;
/// The read window, the workers' stacks, and the causes.
const BASE: usize = 3 * MIB;
/// Findings are sorted in memory up to this size.
pub(crate) const FINDINGS: usize = 2 * MIB;
/// Spools move to disk past this size.
const SPOOLS: usize = 4 * MIB;
/// The least memory that the growing part needs.
const MIN_STATE: usize = 4 * MIB;
/// A thread's tape and its batches in flight, per byte of the densest batch.
const THREAD_PER_BYTE: usize = 72;
/// The part of [`THREAD_PER_BYTE`] that the ids of one batch may be charged.
const IDS_PER_BYTE: usize = 48;

/// Overrides that let a test reach, with a small document, what a large one would.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tuning {
    /// The size of a batch. A record of four times this size counts as large.
    pub batch: Option<usize>,
    /// Findings, spools and joins get this many bytes of memory, and the ids leave memory past it.
    pub spill_past: Option<usize>,
    /// Findings get this many bytes of memory.
    pub findings: Option<usize>,
    /// Every record gets a tape.
    pub without_scanner: bool,
    /// The scanner uses the vectors that every processor has.
    pub baseline_vectors: bool,
    /// Checking the batch that holds this offset panics.
    pub panic_at: Option<u64>,
}

#[derive(Clone, Copy)]
pub(crate) struct Budget {
    pub threads: usize,
    pub batch: usize,
    /// A longer record that needs a tape is checked alone, out of `state`.
    pub large_record: usize,
    pub findings: usize,
    pub spools: usize,
    /// The memory for all that grows with the document: ids, spools, a large record, the final pass.
    pub state: usize,
    /// The ids leave memory when the metered bytes pass this.
    pub eviction: usize,
    /// A join that needs more bytes than this is done in parts.
    pub join: usize,
    request: Request,
}

/// The memory and the threads that the caller allows.
#[derive(Clone, Copy)]
pub(crate) struct Request {
    pub max_memory: u64,
    pub reserved_memory: u64,
    pub own_memory_only: bool,
    pub threads: usize,
}

impl Budget {
    pub fn new(request: Request, tuning: Tuning) -> Self {
        let [total, reserved] =
            [request.max_memory, request.reserved_memory].map(|bytes| usize::try_from(bytes).unwrap_or(usize::MAX));
        let process = if request.own_memory_only { 0 } else { PROCESS };
        let threads = request.threads.min(total / 4 / (THREAD_PER_BYTE * BATCH)).clamp(1, MAX_THREADS);
        let large_record = (total / 8 / threads / THREAD_PER_BYTE).clamp(BATCH, LARGE_RECORD);
        let fixed = process + BASE + FINDINGS * 3 / 2 + threads * THREAD_PER_BYTE * large_record;
        let state = total.saturating_sub(fixed).saturating_sub(reserved);
        Self {
            threads,
            batch: tuning.batch.unwrap_or(BATCH),
            large_record: tuning.batch.map_or(large_record, |batch| 4 * batch),
            findings: tuning.findings.or(tuning.spill_past).unwrap_or(FINDINGS),
            spools: tuning.spill_past.unwrap_or(SPOOLS.min(state / 4)),
            state,
            // Batches in flight still add ids, and growing tables leave holes in the heap.
            eviction: tuning.spill_past.unwrap_or(state / 4 * 3),
            join: tuning.spill_past.unwrap_or(state),
            request,
        }
    }

    /// The memory that the ids of one batch may take. A record that mentions more is checked alone, out of `state`.
    #[inline(always)]
    pub fn batch_ids(&self) -> usize {
        IDS_PER_BYTE * self.large_record
    }

    pub fn is_workable(&self) -> bool {
        self.request.max_memory >= MIN_BUDGET as u64 && self.state >= MIN_STATE
    }

    /// A larger `max_memory`, in whole MiB, that leaves `room` bytes beside the spools.
    pub fn that_leaves(&self, room: usize) -> u64 {
        let mut total = ((self.request.max_memory >> 20) + 1).max((MIN_BUDGET / MIB) as u64);
        loop {
            let larger = Self::new(Request { max_memory: total << 20, ..self.request }, Tuning::default());
            // The margin is for what a longer run adds: sets of ids, and the spools' lists of blocks.
            if larger.is_workable() && larger.state >= room + room / 8 + larger.spools {
                return total << 20;
            }
            total += total.div_ceil(16);
        }
    }
}

/// Counts the bytes that ids and spools hold.
#[derive(Default)]
pub(crate) struct Meter(AtomicUsize);

impl Meter {
    pub fn used(&self) -> usize {
        self.0.load(Relaxed)
    }

    /// Notes that something went from `before` to `after` bytes.
    #[inline]
    pub fn change(&self, before: usize, after: usize) {
        if before != after {
            self.0.fetch_add(after.wrapping_sub(before), Relaxed);
        }
    }
}

/// Hands freed memory back to the system. glibc would keep it resident, in the arena of the thread that allocated it.
pub(crate) fn release_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    // SAFETY: `malloc_trim` takes no pointer, is thread-safe, and touches only free chunks.
    unsafe {
        libc::malloc_trim(0);
    }
}
