//! Counts the findings of one bucket, and knows which of them can still be listed.

use super::causes::Causes;
use super::{Bucket, Level};

/// The findings of one bucket.
pub(super) struct Tally {
    pub bucket: Bucket,
    pub count: u64,
    /// How many of the bucket's findings went to the sorter.
    pub kept: u64,
    /// Once `kept` reaches the cap, no finding past this offset can be among the first.
    pub horizon: u64,
    pub is_certain: bool,
    pub causes: Causes,
}

impl Tally {
    /// A bucket that is known to hold, with findings that were counted earlier.
    pub fn settled(bucket: Bucket, count: u64) -> Self {
        Self { bucket, count, kept: 0, horizon: 0, is_certain: true, causes: Causes::default() }
    }

    /// Counts findings that are neither listed nor the first of their cause.
    pub fn add_unworded(&mut self, key: &str, count: u64) {
        self.count += count;
        self.causes.update(key, |group| group.count += count);
    }

    pub fn may_list(&self, offset: u64, cap: u64) -> bool {
        cap > 0 && (self.kept < cap || offset <= self.horizon)
    }

    pub fn is_certain_error(&self) -> bool {
        self.is_certain && self.bucket.code.level() == Level::Error
    }
}
