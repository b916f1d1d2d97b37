//! Reports that wait, in order, for the flows that may still come.

use super::amend;
use super::packed_report::{self, PackedReport, Unpacking};
use crate::limits::KIB;
use crate::spill::{Pack, Queue, Store};
use crate::{Cancel, Options, Report};

/// So many bytes of packed reports stay in memory.
const IN_MEMORY: usize = 512 * KIB;

/// A queue of reports, each with bytes of the caller's, that moves to [`Options::temp_dir`] as it grows.
#[doc(hidden)]
pub struct WaitingReports {
    unpacking: Unpacking,
    store: Store,
    queue: Queue,
    count: u64,
    /// Why no more reports can wait.
    failure: Option<String>,
}

impl WaitingReports {
    pub fn new(options: &Options) -> Self {
        let unpacking = Unpacking::new(options);
        let store = Self::store(&unpacking);
        Self { unpacking, store, queue: Queue::default(), count: 0, failure: None }
    }

    fn store(unpacking: &Unpacking) -> Store {
        // Without a folder, memory stands in for as much as leaves a document room to be checked.
        Store::with_limits(unpacking.temp_dir.clone(), IN_MEMORY, unpacking.budget.state / 4, Cancel::default())
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn memory(&self) -> u64 {
        self.store.meter.used() as u64
    }

    /// Whether the spill folder is missing or full. Every report is still there, and should be taken out now.
    pub fn is_full(&self) -> bool {
        self.failure.is_some()
    }

    /// Leaves unchecked a report that had to go before its turn, since the queue [`is_full`](Self::is_full).
    pub fn give_up_on(&self, report: &mut Report) {
        self.failure.as_ref().inspect(|failure| drop(report.refuse(failure)));
    }

    pub fn push(&mut self, label: &[u8], report: &Report) {
        let mut append = |write: &dyn Fn(&mut Vec<u8>)| {
            if let Err(halt) = self.queue.push(&self.store, write) {
                self.failure.get_or_insert_with(|| amend::describe(&halt));
            }
        };
        append(&|out| out.pack_bytes(label));
        packed_report::pack(report, append);
        self.count += 1;
    }

    /// The oldest report, with its label. If the spill file cannot be read back, one unchecked report without a label
    /// stands for all that were left.
    pub fn pop(&mut self) -> Option<(Option<Vec<u8>>, Report)> {
        if self.is_empty() {
            if self.failure.take().is_some() {
                (self.store, self.queue) = (Self::store(&self.unpacking), Queue::default());
            }
            return None;
        }
        let (queue, store) = (&mut self.queue, &self.store);
        let popped = queue.pop(store, |packed| packed.bytes().to_vec()).and_then(|label| {
            let mut report = queue.pop(store, |packed| self.unpacking.head(packed))?;
            while queue.pop(store, |packed| Unpacking::entry(&mut report, packed))? {}
            Ok((Some(label), report))
        });
        self.count -= 1;
        Some(popped.unwrap_or_else(|halt| {
            let (mut report, lost) = (self.unpacking.blank(), std::mem::take(&mut self.count) + 1);
            report.refuse(
                self.failure.insert(format!("the rows of {lost} documents are lost: {}", amend::describe(&halt))),
            );
            (None, report)
        }))
    }

    /// Unpacks a report that was made with the same options, here or in another process.
    pub fn unpack(&self, packed: &PackedReport) -> Report {
        self.unpacking.whole(packed)
    }
}
