//! Reports as bytes, so that they can wait on disk for the flows that may still come, or go to another process.
//!
//! A packed report is a head, and then one [`AfterHead`] after another, since its findings may not fit in memory.

use super::amend::describe;
use crate::budget::FINDINGS;
use crate::finding::{KeptFinding, Listing, Policy};
use crate::halt::Result;
use crate::limits::KIB;
use crate::report::Ending;
use crate::rules::Declared;
use crate::spill::{Pack, Spool, SpoolBookmark, Store, Unpacker};
use crate::{Options, Report};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// So many bytes of packed reports stay in memory.
const IN_MEMORY: usize = 512 * KIB;

/// A [`Report`] that can be cloned, and sent to a process of the same build. It holds every listed finding in memory.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[doc(hidden)]
pub struct PackedReport(Vec<u8>);

impl PackedReport {
    pub fn of(report: &Report) -> Self {
        let mut bytes = Vec::new();
        pack(report, |write| write(&mut bytes));
        bytes.shrink_to_fit();
        Self(bytes)
    }

    pub fn memory(&self) -> u64 {
        self.0.len() as u64
    }
}

#[derive(Serialize, Deserialize)]
enum AfterHead {
    /// A listed finding, or one that waits for the baseline.
    Finding(KeptFinding),
    End,
    /// The other findings could not be read back, for this reason.
    Failure(String),
}

/// Packs a report, by handing `append` a writer for each entry.
fn pack(report: &Report, mut append: impl FnMut(&dyn Fn(&mut Vec<u8>))) {
    let Report { ending, declared, listing, stats, whole_until, deny_warnings, uncompared_runs, is_fragment } = report;
    append(&|out| {
        out.put(&(&declared.ocp, declared.version, &declared.comparable, &declared.identity, declared.is_object));
        out.put(&(ending, stats, whole_until, deny_warnings, uncompared_runs, is_fragment));
        listing.pack_totals(out);
    });
    for kept in listing.findings().map(|finding| finding.map(KeptFinding::from)).chain(listing.undecided_findings()) {
        let entry = match kept {
            Ok(kept) => AfterHead::Finding(kept),
            Err(halt) => return append(&|out| out.put(&AfterHead::Failure(describe(&halt)))),
        };
        append(&|out| out.put(&entry));
    }
    append(&|out| out.put(&AfterHead::End));
}

fn unpack_head(packed: &mut Unpacker<'_>, mut listing: Box<Listing>) -> Report {
    let mut declared = Box::<Declared>::default();
    (declared.ocp, declared.version, declared.comparable, declared.identity, declared.is_object) = packed.take();
    let (ending, stats, whole_until, deny_warnings, uncompared_runs, is_fragment) = packed.take();
    listing.unpack_totals(packed);
    Report { ending, declared, listing, stats, whole_until, deny_warnings, uncompared_runs, is_fragment }
}

/// Takes one entry after the head into a report. Returns whether another follows.
fn unpack_entry(packed: &mut Unpacker<'_>, report: &mut Report) -> bool {
    match packed.take() {
        AfterHead::Finding(kept) => {
            // A report that has been refused meanwhile keeps only its E001.
            if (report.reason().is_none() || report.findings().next().is_none())
                && let Err(halt) = report.listing.restore(kept, FINDINGS)
            {
                report.refuse(&describe(&halt));
            }
            return true;
        }
        AfterHead::End => {}
        AfterHead::Failure(message) => drop(report.refuse(&message)),
    }
    false
}

/// A queue of reports, each with bytes of the caller's, that moves to [`Options::temp_dir`] as it grows.
#[doc(hidden)]
pub struct WaitingReports {
    policy: Arc<Policy>,
    /// Each unpacked report gets a store like this one, which stays empty.
    for_findings: Store,
    store: Store,
    spool: Spool,
    oldest: SpoolBookmark,
    count: u64,
    /// Why no more reports can wait.
    failure: Option<String>,
}

impl WaitingReports {
    pub fn new(options: &Options) -> Self {
        let (policy, budget) = (Arc::new(options.for_findings()), options.budget_beside(0));
        let for_findings = Store::new(options.temp_dir.clone(), budget.spools, budget.state);
        // Without a folder, memory stands in for as much as leaves a document room to be checked.
        let store = Store::new(options.temp_dir.clone(), IN_MEMORY, budget.state / 4);
        Self {
            policy,
            for_findings,
            store,
            spool: Spool::default(),
            oldest: SpoolBookmark::default(),
            count: 0,
            failure: None,
        }
    }

    fn empty_listing(&self) -> Box<Listing> {
        Listing::empty(self.policy.clone(), Arc::new(self.for_findings.emptied()))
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

    /// Adds a report after all others. It is kept, in memory, even if it cannot be spilled.
    pub fn push(&mut self, label: &[u8], report: &Report) {
        let mut append = |write: &dyn Fn(&mut Vec<u8>)| {
            if let Err(halt) = self.spool.append(&self.store, write) {
                self.failure.get_or_insert_with(|| describe(&halt));
            }
        };
        append(&|out| out.pack_bytes(label));
        pack(report, append);
        self.count += 1;
    }

    /// The oldest report, with its label. If the spill file cannot be read back, one unchecked report without a label
    /// stands for all that were left.
    pub fn pop(&mut self) -> Option<(Option<Vec<u8>>, Report)> {
        if self.is_empty() {
            if self.failure.take().is_some() {
                (self.store, self.spool, self.oldest) =
                    (self.store.emptied(), Spool::default(), SpoolBookmark::default());
            }
            return None;
        }
        self.count -= 1;
        Some(self.unpack_oldest().unwrap_or_else(|halt| {
            let mut report = Report::new(Ending::Complete, Box::default(), self.empty_listing());
            let lost = std::mem::take(&mut self.count) + 1;
            report.refuse(self.failure.insert(format!("the rows of {lost} documents are lost: {}", describe(&halt))));
            (None, report)
        }))
    }

    fn unpack_oldest(&mut self) -> Result<(Option<Vec<u8>>, Report)> {
        let (listing, Self { store, spool, oldest, .. }) = (self.empty_listing(), self);
        let label = spool.next(oldest, store, |packed| packed.bytes().to_vec())?;
        let mut report = spool.next(oldest, store, |packed| unpack_head(packed, listing))?.expect("a report waits");
        while spool.next(oldest, store, |packed| unpack_entry(packed, &mut report))? == Some(true) {}
        Ok((label, report))
    }

    /// Unpacks a report that was made with the same options, here or in another process.
    pub fn unpack(&self, packed: &PackedReport) -> Report {
        let mut packed = Unpacker(&packed.0);
        let mut report = unpack_head(&mut packed, self.empty_listing());
        while unpack_entry(&mut packed, &mut report) {}
        report
    }
}
