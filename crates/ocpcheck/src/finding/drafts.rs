use super::{Bucket, Sink};
use crate::json::Path;
use crate::limits::KIB;
use std::fmt;

/// Past this many bytes of drafts, a batch is checked again straight into the collector.
const ALLOWANCE: usize = 256 * KIB;

/// A finding whose record does not know its index in the list yet.
pub(crate) struct Draft {
    pub record: u32,
    pub bucket: Bucket,
    pub steps: String,
    pub message: String,
}

/// The findings of one batch, on their way from a worker to the collector.
#[derive(Default)]
pub(crate) struct Drafts {
    pub written: Vec<Draft>,
    /// Buckets that list no more findings, and how many each gained.
    pub counted: Vec<(Bucket, u64)>,
    bytes: usize,
}

impl Drafts {
    pub fn reset(&mut self, full: impl Iterator<Item = Bucket>) {
        self.written.clear();
        self.counted.clear();
        self.counted.extend(full.map(|bucket| (bucket, 0)));
        self.bytes = 0;
    }

    pub fn overflowed(&self) -> bool {
        self.bytes > ALLOWANCE
    }
}

impl Sink for Drafts {
    fn add(&mut self, record: u32, bucket: Bucket, path: &Path<'_>, message: fmt::Arguments<'_>) {
        if let Some((_, count)) = self.counted.iter_mut().find(|(full, _)| *full == bucket) {
            *count += 1;
        } else if !self.overflowed() {
            let draft = Draft { record, bucket, steps: path.steps(), message: message.to_string() };
            self.bytes += 2 * size_of::<Draft>() + draft.steps.capacity() + draft.message.capacity();
            self.written.push(draft);
        }
    }
}
