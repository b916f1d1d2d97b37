//! Divides `max_memory` among the parts of the pipeline, lends some of it to callers, and meters the part that grows.

use crate::limits::{BATCH, LARGE_RECORD, MAX_THREADS, MIB, MIN_BUDGET};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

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

/// The threads of one check, and the bytes that each of its parts may take.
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
    /// The part of `max_memory` that leases take.
    pub reserved_memory: u64,
    pub own_memory_only: bool,
    pub threads: usize,
}

impl Budget {
    pub fn new(request: Request, tuning: Tuning) -> Self {
        let [total, reserved] =
            [request.max_memory, request.reserved_memory].map(|bytes| usize::try_from(bytes).unwrap_or(usize::MAX));
        let process = if request.own_memory_only { 0 } else { PROCESS };
        let threads =
            request.threads.min(total.saturating_sub(reserved) / 4 / (THREAD_PER_BYTE * BATCH)).clamp(1, MAX_THREADS);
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

/// A part of the budget that is used beside the checks. Dropping the lease gives its bytes back.
#[derive(Debug)]
#[must_use = "a lease ends when it is dropped"]
pub struct Lease(Arc<AtomicU64>);

/// The leases that one `Options` knows of. A clone shares those so far, and none that come later.
#[derive(Clone, Debug, Default)]
pub(crate) struct Leases(Vec<Arc<AtomicU64>>);

impl Leases {
    pub fn add(&mut self, bytes: u64) -> Lease {
        // A lease that only this list still holds has ended, and would make every later sum slower.
        while self.0.pop_if(|leased| Arc::strong_count(leased) == 1).is_some() {}
        Lease(self.0.push_mut(Arc::new(bytes.into())).clone())
    }

    pub fn total(&self) -> u64 {
        self.0.iter().map(|leased| leased.load(Relaxed)).fold(0, u64::saturating_add)
    }
}

impl Lease {
    /// Changes how much is leased. Checks that start from now on see it.
    pub fn set(&self, bytes: u64) {
        self.0.store(bytes, Relaxed);
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.set(0);
    }
}

/// What the checks and the waiting bytes of one job hold. Where memory stands in for a disk they grow side by side, so
/// each must see the other.
#[derive(Debug, Default)]
#[repr(align(64))]
pub(crate) struct Ledger {
    checks: AtomicUsize,
    waiting: AtomicUsize,
}

/// Whose bytes a [`Meter`] counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Account {
    Check,
    Waiting,
}

/// Counts the bytes that ids and spools hold.
#[derive(Default)]
pub(crate) struct Meter {
    own: AtomicUsize,
    ledger: Option<(Arc<Ledger>, Account)>,
    /// How much of `own` the ledger knows of.
    entered: AtomicUsize,
}

impl Meter {
    /// A check's bytes are entered in steps of this size, so that small documents do not contend for the ledger.
    const STEP: usize = MIB / 4;

    pub fn in_ledger(ledger: Arc<Ledger>, holder: Account) -> Self {
        Self { own: 0.into(), ledger: Some((ledger, holder)), entered: 0.into() }
    }

    /// A meter at zero, in the same ledger.
    pub fn emptied(&self) -> Self {
        Self { own: 0.into(), ledger: self.ledger.clone(), entered: 0.into() }
    }

    /// The meter's own bytes, and all that wait in memory beside them.
    pub fn used(&self) -> usize {
        match &self.ledger {
            None => self.own.load(Relaxed),
            Some((ledger, Account::Check)) => self.own.load(Relaxed) + ledger.waiting.load(Relaxed),
            Some((ledger, Account::Waiting)) => ledger.waiting.load(Relaxed),
        }
    }

    /// Whether so many `more` bytes keep within the `limit`.
    ///
    /// Waiting bytes take at most half of it, and leave an eighth free, since a check does not meter its read window.
    pub fn has_room(&self, more: usize, limit: usize) -> bool {
        let used = self.used() + more;
        match &self.ledger {
            Some((ledger, Account::Waiting)) => {
                used <= limit / 2 && used + ledger.checks.load(Relaxed) <= limit / 8 * 7
            }
            _ => used <= limit,
        }
    }

    /// Notes that something went from `before` to `after` bytes.
    #[inline]
    pub fn change(&self, before: usize, after: usize) {
        if before != after {
            let more = after.wrapping_sub(before);
            self.enter(self.own.fetch_add(more, Relaxed).wrapping_add(more));
        }
    }

    /// Takes the meter's bytes out of the ledger, since they have been freed.
    pub fn leave_ledger(&self) {
        self.enter(0);
    }

    fn enter(&self, own: usize) {
        let (total, own) = match &self.ledger {
            None => return,
            Some((ledger, Account::Check)) => (&ledger.checks, own - own % Self::STEP),
            Some((ledger, Account::Waiting)) => (&ledger.waiting, own),
        };
        if own != self.entered.load(Relaxed) {
            total.fetch_add(own.wrapping_sub(self.entered.swap(own, Relaxed)), Relaxed);
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.leave_ledger();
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
