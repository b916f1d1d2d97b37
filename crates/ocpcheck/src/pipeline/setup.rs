use crate::budget::Budget;
use crate::finding::{BlameLimits, Collector, KnownCauses, Policy, Watcher};
use crate::options::Options;
use crate::rules::RuleOptions;
use crate::spill::Store;
use std::sync::Arc;

/// The options, and the parts of them that lower layers read, worked out once for any number of documents.
#[derive(Clone, Debug)]
pub(crate) struct Setup {
    pub options: Options,
    pub rules: RuleOptions,
    pub(super) policy: Arc<Policy>,
    /// Set if checks only note which records they would blame.
    blame: Option<BlameLimits>,
}

impl Setup {
    pub fn new(options: Options) -> Self {
        Self { rules: options.for_rules(), policy: Arc::new(options.for_findings()), options, blame: None }
    }

    /// Makes checks only note which records they would blame, within these limits.
    pub fn blaming(self, limits: BlameLimits) -> Self {
        Self { blame: Some(limits), ..self }
    }

    /// A store for one check, whose spools stay in memory as far as the `budget` allows.
    pub fn store(&self, budget: &Budget) -> Arc<Store> {
        Arc::new(self.options.store(budget))
    }

    /// The causes of [`Options::baseline`].
    pub fn known_causes(&self) -> KnownCauses {
        self.policy.known.clone()
    }

    /// A collector that leaves out the findings that are `known`, and spills to `store` past `allowance` bytes.
    pub fn collector<'w>(
        &self,
        known: KnownCauses,
        allowance: usize,
        store: Arc<Store>,
        watcher: Option<Watcher<'w>>,
    ) -> Collector<'w> {
        Collector::new(self.policy.clone(), known, allowance, store, watcher).blaming(self.blame)
    }

    /// The budget of a check that starts now.
    pub fn budget(&self) -> Budget {
        self.budget_beside(0)
    }

    /// The budget of a check that starts now, while so many more bytes are `held`.
    pub fn budget_beside(&self, held: usize) -> Budget {
        self.options.budget_beside(held)
    }
}
