//! The entry point for checking one document.

use super::{Document, Growth, Next, Reached, run};
use crate::budget::Budget;
use crate::finding::{BlameLimits, Collector, Finding, KnownCauses, Policy, Watcher};
use crate::options::Options;
use crate::reader::{Following, Input};
use crate::report::Report;
use crate::rules::RuleOptions;
use crate::spill::Store;
use std::fs::File;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::sync::Arc;

/// Checks documents, each in one pass over a reader. Several threads may share one.
///
/// A reader needs no buffering. If it fails, the report has an E001, and the kind of the error gives the status:
/// [`UnexpectedEof`](std::io::ErrorKind::UnexpectedEof) is input that is cut off,
/// [`InvalidData`](std::io::ErrorKind::InvalidData) fails the document, and any other leaves it unchecked.
#[derive(Clone, Debug)]
pub struct Validator {
    pub(crate) options: Options,
    /// The parts of the options that lower layers read, worked out once for any number of documents.
    pub(crate) rules: RuleOptions,
    pub(crate) policy: Arc<Policy>,
    /// Set if checks only note which records they would blame.
    blame: Option<BlameLimits>,
}

impl Default for Validator {
    fn default() -> Self {
        Self::new(Options::default())
    }
}

impl Validator {
    /// A validator with these options.
    pub fn new(options: Options) -> Self {
        Self { rules: options.for_rules(), policy: Arc::new(options.for_findings()), options, blame: None }
    }

    /// The options that it was made with.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Checks one document.
    pub fn validate(&self, mut reader: impl Read) -> Report {
        self.check(Input::stream(&mut reader), None)
    }

    /// Like [`validate`](Self::validate), and also hands over each finding as soon as it is certain, up to
    /// [`Options::max_findings`] of each code. `Break` ends the check.
    ///
    /// A finding is certain when it holds provided that the rest is well-formed and declares a known version, or the
    /// expected one. Findings that need every id may wait for the end. The report has the last word.
    pub fn watch(&self, mut reader: impl Read, mut watcher: impl FnMut(&Finding) -> ControlFlow<()>) -> Report {
        self.check(Input::stream(&mut reader), Some(&mut watcher))
    }

    /// Like [`watch`](Self::watch), for a document in memory. It is faster, since it may read ahead.
    #[doc(hidden)]
    pub fn watch_bytes(&self, mut json: &[u8], mut watcher: impl FnMut(&Finding) -> ControlFlow<()>) -> Report {
        self.check(Input::at_hand(&mut json), Some(&mut watcher))
    }

    /// Like [`validate`](Self::validate), for a file from its current offset. It is faster for a regular file, of
    /// which each thread reads its own part. The file's offset follows the check, for whoever shows its progress.
    pub fn validate_file(&self, file: &File) -> Report {
        Input::file(file).map_or_else(|| self.validate(file), |input| self.check(input, None))
    }

    /// Like [`watch`](Self::watch), for a file as in [`validate_file`](Self::validate_file).
    pub fn watch_file(&self, file: &File, mut watcher: impl FnMut(&Finding) -> ControlFlow<()>) -> Report {
        match Input::file(file) {
            Some(input) => self.check(input, Some(&mut watcher)),
            None => self.watch(file, watcher),
        }
    }

    /// Like [`watch`](Self::watch), for a regular file that is still being written.
    ///
    /// `wait` is called at the start, and whenever all that it has announced is checked. It returns once it can say how
    /// the check goes on. Its error counts as one of a reader.
    pub fn follow(
        &self,
        file: &File,
        mut wait: impl FnMut(Reached) -> io::Result<Next>,
        mut watcher: impl FnMut(&Finding) -> ControlFlow<()>,
    ) -> Report {
        let following = Following::default();
        let mut growth = Growth::new(file, &mut wait, &following, &self.options.cancel);
        self.check(Input::followed(&mut growth, &following), Some(&mut watcher))
    }

    pub(crate) fn check<'r>(&'r self, input: Input<'r>, watcher: Option<Watcher<'_>>) -> Report {
        let budget = self.budget();
        let store = self.store(&budget);
        let watcher = watcher.map(|watcher| watcher as Watcher<'_>);
        let findings = self.collector(self.known_causes(), budget.findings, store.clone(), watcher);
        run(self, budget, &store, input, Document::new(&self.rules, findings))
    }

    /// Makes checks only note which records they would blame, within these limits.
    pub(crate) fn blaming(self, limits: BlameLimits) -> Self {
        Self { blame: Some(limits), ..self }
    }

    /// A store for one check, whose spools stay in memory as far as the `budget` allows.
    pub(crate) fn store(&self, budget: &Budget) -> Arc<Store> {
        Arc::new(self.options.store(budget))
    }

    /// The causes of [`Options::baseline`].
    pub(crate) fn known_causes(&self) -> KnownCauses {
        self.policy.known.clone()
    }

    /// A collector that leaves out the findings that are `known`, and spills to `store` past `allowance` bytes.
    pub(crate) fn collector<'w>(
        &self,
        known: KnownCauses,
        allowance: usize,
        store: Arc<Store>,
        watcher: Option<Watcher<'w>>,
    ) -> Collector<'w> {
        Collector::new(self.policy.clone(), known, allowance, store, watcher).blaming(self.blame)
    }

    /// The budget of a check that starts now.
    pub(crate) fn budget(&self) -> Budget {
        self.budget_beside(0)
    }

    /// The budget of a check that starts now, while so many more bytes are `held`.
    pub(crate) fn budget_beside(&self, held: usize) -> Budget {
        self.options.budget_beside(held)
    }
}
