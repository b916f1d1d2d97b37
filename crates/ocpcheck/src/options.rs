//! What a caller may choose, and the parts of that which each layer reads.

use crate::budget::{Account, Budget, Lease, Leases, Ledger, Meter, Request, Tuning};
use crate::finding::{Code, Ignored, KnownCauses, Policy};
use crate::halt::Cancel;
use crate::machine;
use crate::rules::{Catalog, RuleOptions};
use crate::schema::Version;
use crate::spill::{Store, WaitingBytes};
use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

/// How to check. Start from [`Options::default`] and set what differs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// How many findings of each code a report lists; `None` lists all. Counts are exact either way. Default: 1,000.
    pub max_findings: Option<u64>,
    /// How many threads may work on one document, the caller's included. Default: the cores available.
    pub threads: usize,
    /// The bound on the process's peak resident memory, in bytes, while it checks one document at a time.
    /// Default: half of the tightest limit among the machine's memory, the cgroups' and the address space.
    pub max_memory: u64,
    /// `max_memory` bounds only what the check itself allocates, not the process that it is a guest in. Default: false.
    pub own_memory_only: bool,
    /// Lets another thread end every check that has these options.
    pub cancel: Cancel,
    /// Where to spill. A folder that is named here is taken at its word. Default: `TMPDIR`, else `/var/tmp`, else `/tmp`;
    /// if that is a tmpfs or is not writable, memory stands in, within `max_memory`.
    pub temp_dir: Option<PathBuf>,
    /// The log is still being written: a cut-off end is no finding, nor is what the missing rest could supply.
    pub partial: bool,
    /// A journal's producer defines each id before it names it, or in the same line. A reference that dangles at its
    /// line is then certain, and `partial` does not forgive it while it still dangles. Documents are not affected.
    pub ordered: bool,
    /// Another version is E003. Findings of this version are then certain before `ocp` is read.
    pub expect_ocp: Option<Version>,
    /// Stop reading at the first certain error.
    pub fail_fast: bool,
    /// A warning fails the document.
    pub deny_warnings: bool,
    /// The codes and causes to drop from findings, counts and verdict. E001 is never dropped.
    pub ignore: Vec<Ignored>,
    /// What a baseline knows of any document. **A report lacks the findings that these causes may cover, and so has no
    /// true verdict, until it is given to [`excuse`](crate::private::excuse).**
    #[doc(hidden)]
    pub baseline: KnownCauses,
    /// Adds the warnings X001 to X006.
    pub strict: bool,
    /// Adds those of `strict` and the other `X` warnings, of which any release may have more.
    pub pedantic: bool,
    /// The workflows that a `workflow.ref` can name. Default: the built-in ones.
    pub catalog: Catalog,
    pub(crate) tuning: Tuning,
    /// The budget and the threads that [`fit_to_machine`](Self::fit_to_machine) has found room for.
    granted: (u64, usize),
    leases: Leases,
    ledger: Arc<Ledger>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            max_findings: Some(1000),
            threads: machine::cores(),
            max_memory: machine::half_the_memory(),
            own_memory_only: false,
            cancel: Cancel::default(),
            temp_dir: None,
            partial: false,
            ordered: false,
            expect_ocp: None,
            fail_fast: false,
            deny_warnings: false,
            ignore: Vec::new(),
            baseline: KnownCauses::default(),
            strict: false,
            pedantic: false,
            catalog: Catalog::default(),
            tuning: Tuning::default(),
            granted: (0, 0),
            leases: Leases::default(),
            ledger: Arc::default(),
        }
    }
}

impl Options {
    /// Lowers `max_memory` and `threads` to what the limits of this process allow, as every check does for itself.
    /// For a caller that starts threads or divides the budget on its own.
    ///
    /// Checks that ask for no more than the result are not lowered again, since what the caller maps from now on is
    /// taken to be part of it. Call this again after mapping much for other ends.
    #[doc(hidden)]
    pub fn fit_to_machine(&mut self) {
        self.granted = machine::grant(self.max_memory, self.threads);
        (self.max_memory, self.threads) = self.granted;
    }

    /// The budget and the threads of a check that starts now. What has been granted takes no system call.
    pub(crate) fn allowed(&self) -> (u64, usize) {
        let is_granted = self.max_memory <= self.granted.0 && self.threads <= self.granted.1;
        if is_granted { (self.max_memory, self.threads) } else { machine::allows(self.max_memory, self.threads) }
    }

    /// Takes bytes out of the budget of these options and of their later clones, until the lease is dropped.
    #[doc(hidden)]
    pub fn lease(&mut self, bytes: u64) -> Lease {
        self.leases.add(bytes)
    }

    /// The part of the budget that all leases take.
    #[doc(hidden)]
    pub fn reserved(&self) -> u64 {
        self.leases.total()
    }

    /// The budget of a check that starts now, while so many more bytes are `held`.
    pub(crate) fn budget_beside(&self, held: usize) -> Budget {
        let ((max_memory, threads), own_memory_only) = (self.allowed(), self.own_memory_only);
        let reserved_memory = self.reserved().saturating_add(held as u64);
        Budget::new(Request { max_memory, reserved_memory, own_memory_only, threads }, self.tuning)
    }

    /// A `max_memory` that holds a check beside all that is reserved now, unless the present one does.
    #[doc(hidden)]
    pub fn budget_needed(&self) -> Option<u64> {
        let budget = self.budget_beside(0);
        (!budget.is_workable()).then(|| budget.that_leaves(0))
    }

    /// A store for one check, whose spools stay in memory as far as the `budget` allows.
    pub(crate) fn store(&self, budget: &Budget) -> Store {
        let meter = Meter::in_ledger(self.ledger.clone(), Account::Check);
        Store::new(self.temp_dir.clone(), budget.spools, budget.state).watched_by(meter, Some(self.cancel.clone()))
    }

    /// A buffer beside the checks that have these options. Its errors call the bytes `what`, and end with the `advice`.
    #[doc(hidden)]
    pub fn waiting_bytes(&self, what: &'static str, advice: impl Into<Cow<'static, str>>) -> WaitingBytes {
        let store = Store::new(self.temp_dir.clone(), 0, self.budget_beside(0).state);
        // What has a verdict must still go on after a cancellation.
        let store = store.watched_by(Meter::in_ledger(self.ledger.clone(), Account::Waiting), None);
        WaitingBytes::new(store, (what, advice.into()))
    }

    /// Whether these options let findings of the code into a report.
    pub(crate) fn reports(&self, code: Code) -> bool {
        let is_on = self.pedantic || !code.is_pedantic() && (self.strict || !code.is_strict());
        code == Code::E001 || is_on && !self.ignore.contains(&code.into())
    }

    pub(crate) fn for_findings(&self) -> Policy {
        Policy {
            cap: self.max_findings.unwrap_or(u64::MAX),
            fail_fast: self.fail_fast,
            expected: self.expect_ocp,
            codes: Code::ALL.iter().filter(|&&code| self.reports(code)).map(|&code| 1 << code as u8).sum(),
            ignored: self.ignore.iter().filter_map(|it| Some((it.code, it.pattern.clone()?))).collect(),
            known: self.baseline.clone(),
        }
    }

    pub(crate) fn for_rules(&self) -> RuleOptions {
        RuleOptions {
            strict: self.strict || self.pedantic,
            pedantic: self.pedantic,
            expect_ocp: self.expect_ocp,
            catalog: self.catalog.clone(),
        }
    }
}
