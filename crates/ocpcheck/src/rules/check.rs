//! What a rule has in hand while it checks one record or top-level member.

use super::Catalog;
use crate::finding::{Breach, Bucket, Code, Condition, Filter, Sink};
use crate::json::Path;
use crate::schema::{Version, Versions};
use std::fmt;

/// The options that rules read.
#[derive(Clone, Debug)]
pub(crate) struct RuleOptions {
    pub strict: bool,
    pub pedantic: bool,
    pub expect_ocp: Option<Version>,
    pub catalog: Catalog,
}

pub(crate) struct Check<'c> {
    sink: &'c mut dyn Sink,
    filter: Filter,
    /// The cases to which the rules in hand are confined.
    scope: Condition,
    pub(super) options: &'c RuleOptions,
    /// The versions that the document may yet turn out to have.
    pub(super) versions: Versions,
    /// The record in hand, counted from the start of its batch.
    pub(super) record: u32,
    /// How often a rule has found fault or been skipped, whether or not this document gets a finding for it.
    pub(super) doubts: usize,
}

impl<'c> Check<'c> {
    pub fn new(sink: &'c mut dyn Sink, filter: Filter, options: &'c RuleOptions) -> Self {
        Self {
            sink,
            filter,
            scope: Condition::ALWAYS,
            options,
            versions: filter.possible.versions(),
            record: 0,
            doubts: 0,
        }
    }

    /// Runs rules whose findings hold only in the cases of `scope`, unless none of those is possible.
    pub fn only_if<T>(&mut self, scope: Condition, rules: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let (outer, scope) = (self.scope, self.scope & scope);
        if !scope.overlaps(self.filter.possible & self.filter.foreseen) {
            self.doubts += 1;
            return None;
        }
        self.scope = scope;
        let result = rules(self);
        self.scope = outer;
        Some(result)
    }

    /// Makes every later finding hold only in the cases of `scope`.
    pub fn confine(&mut self, scope: Condition) {
        self.scope = self.scope & scope;
    }

    /// Reports a finding that holds wherever its rule applies.
    #[cold]
    pub(super) fn report(&mut self, code: Code, path: &Path<'_>, message: fmt::Arguments<'_>) {
        self.report_in(code.bucket(), path, message);
    }

    #[cold]
    pub(super) fn report_in(&mut self, bucket: Bucket, path: &Path<'_>, message: fmt::Arguments<'_>) {
        self.report_breach(bucket.at(path), message);
    }

    pub(super) fn report_breach(&mut self, breach: Breach<'_>, message: fmt::Arguments<'_>) {
        self.doubts += 1;
        let bucket = self.confined(breach.bucket);
        if self.filter.admits(bucket) {
            self.sink.add(self.record, Breach { bucket, ..breach }, message);
        }
    }

    /// Those of the `versions` in which a finding can still matter.
    pub(super) fn open_versions(&self, versions: Versions) -> Versions {
        versions & (self.filter.possible & self.filter.foreseen).versions()
    }

    /// Whether the bytes of the whole document rule these `cases` out. A journal's `ocp` does not, as it may be replaced.
    pub(super) fn is_ruled_out(&self, cases: Condition) -> bool {
        !cases.overlaps(self.filter.foreseen)
    }

    pub(super) fn admits(&self, bucket: Bucket) -> bool {
        self.filter.admits(self.confined(bucket))
    }

    fn confined(&self, bucket: Bucket) -> Bucket {
        Bucket { condition: bucket.condition & self.scope, ..bucket }
    }

    /// Whether the reading should end.
    pub(super) fn has_halted(&self) -> bool {
        self.sink.has_halted()
    }
}
