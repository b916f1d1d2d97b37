//! What a rule has in hand while it checks one record or top-level member.

use super::Catalog;
use crate::finding::{Breach, Bucket, Code, Filter, Sink};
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
    pub(super) options: &'c RuleOptions,
    /// The versions that the document may yet turn out to have.
    pub(super) versions: Versions,
    /// The record in hand, counted from the start of its batch.
    pub(super) record: u32,
}

impl<'c> Check<'c> {
    pub fn new(sink: &'c mut dyn Sink, filter: Filter, options: &'c RuleOptions) -> Self {
        Self { sink, filter, options, versions: filter.possible.versions(), record: 0 }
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
        if self.admits(breach.bucket) {
            self.sink.add(self.record, breach, message);
        }
    }

    pub(super) fn admits(&self, bucket: Bucket) -> bool {
        self.filter.admits(bucket)
    }

    /// Whether the reading should end.
    pub(super) fn has_halted(&self) -> bool {
        self.sink.has_halted()
    }
}
