//! What a worker notes of a batch's findings: the causes, and which record has which.

use super::{Breach, Bucket, Sink};
use crate::limits::KIB;
use crate::numbering::Numbering;
use std::fmt;
use std::ops::Range;

/// Past this many bytes, a record is only marked as having findings.
const ALLOWANCE: usize = 128 * KIB;

/// One finding, as its record and its cause.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    pub record: u32,
    /// The number of the cause, or `u32::MAX` if there was no room to note it.
    cause: u32,
}

/// A cause that some of the batch's findings have.
struct MarkedCause {
    bucket: Bucket,
    /// The range of its key in [`Marks::keys`].
    key: Range<usize>,
    count: u64,
}

/// The findings of one batch, without their words.
#[derive(Default)]
pub(crate) struct Marks {
    list: &'static str,
    /// A mark for each finding, in the order of the records.
    pub marks: Vec<Mark>,
    /// The causes by their identities, which are quicker to write than their keys. Two of them may have one key.
    causes: Numbering<MarkedCause>,
    /// The keys of all causes.
    keys: String,
    /// Scratch space for the identity and the key of a cause.
    identity: Vec<u8>,
    key: String,
}

impl Marks {
    /// Forgets all marks, to take those of a batch of this list.
    pub fn reset(&mut self, list: &'static str) {
        self.list = list;
        self.marks.clear();
        self.causes.clear();
        self.keys.clear();
    }

    /// The bucket and the key of a finding's cause, if it was noted.
    pub(super) fn cause(&self, mark: Mark) -> Option<(Bucket, &str)> {
        let cause = (mark.cause != u32::MAX).then(|| self.causes.value(mark.cause as usize))?;
        Some((cause.bucket, &self.keys[cause.key.clone()]))
    }

    /// Each cause with its number of findings, if all were noted.
    pub(super) fn totals(&self) -> Option<impl Iterator<Item = (Bucket, &str, u64)> + Clone> {
        let totals = self.causes.values().map(|cause| (cause.bucket, &self.keys[cause.key.clone()], cause.count));
        self.marks.last().is_none_or(|&last| self.cause(last).is_some()).then_some(totals)
    }

    /// Each finding's record and cause, for comparing two ways of checking. Those may meet a record's findings in
    /// different orders, which the report does not show.
    #[cfg(feature = "internals")]
    pub fn describe(&self) -> Vec<impl fmt::Debug> {
        let cause = |mark| self.cause(mark).map(|(bucket, key)| (bucket.code, bucket.condition, key));
        let mut marks: Vec<_> = self.marks.iter().map(|&mark| (mark.record, cause(mark))).collect();
        marks.sort_unstable();
        marks
    }
}

impl Sink for Marks {
    fn add(&mut self, record: u32, breach: Breach<'_>, _: fmt::Arguments<'_>) {
        if size_of_val(&self.marks[..]) + self.causes.bytes() + self.keys.len() > ALLOWANCE {
            if self.marks.last().is_none_or(|last| (last.record, last.cause) != (record, u32::MAX)) {
                self.marks.push(Mark { record, cause: u32::MAX });
            }
            return;
        }
        self.identity.clear();
        breach.write_identity(&mut self.identity);
        let number = self.causes.number(&self.identity, MarkedCause { bucket: breach.bucket, key: 0..0, count: 0 });
        let cause = self.causes.value_mut(number);
        if cause.count == 0 {
            breach.write_key(Some(self.list), &mut self.key);
            cause.key = self.keys.len()..self.keys.len() + self.key.len();
            self.keys.push_str(&self.key);
        }
        cause.count += 1;
        self.marks.push(Mark { record, cause: number as u32 });
    }
}
