//! How a version of an attempt stands, and X015 for a later version that shows a retry to have reused its id.

use crate::finding::{Code, Collector, Place};
use crate::json::{Json, Path, Raw};
use crate::rules::List;
use crate::schema::document::TERMINAL_STATUSES;
use strum::VariantArray;

/// The status of an attempt, as far as X015 depends on it.
#[derive(Clone, Copy, PartialEq, Eq, VariantArray)]
pub(super) enum Settlement {
    /// The record is no attempt, or has no valid status.
    Unknown,
    /// `queued` or `working`.
    Open,
    Failed,
    /// Any other terminal status. One of these may give way to another, as `done` does to `rejected`.
    Settled,
}

impl Settlement {
    #[inline]
    pub fn of(list: List, status: Option<Raw<'_>>) -> Self {
        match status.filter(|_| list == List::Attempts) {
            Some(status) if status.is_among(&["queued", "working"]) => Self::Open,
            Some(status) if status.is_among(&["failed"]) => Self::Failed,
            Some(status) if status.is_among(TERMINAL_STATUSES) => Self::Settled,
            _ => Self::Unknown,
        }
    }

    #[inline]
    pub fn is_undone_by(self, later: Self) -> bool {
        self == Self::Failed && later != self || self == Self::Settled && later == Self::Open
    }

    /// Reports the record at `place`, which has undone this settlement of an earlier `line`.
    pub fn report_undone(self, line: u64, place: Place<'_>, findings: &mut Collector<'_>) {
        let (ended, later) = if self == Self::Failed { ("failed", "has not") } else { ("ended", "is still open") };
        let message =
            format_args!("the attempt had {ended} on line {line}, and this replaces it with one that {later}");
        findings.add(place, Code::X015.bucket().at(&Path::Root.key("status")), message);
    }
}
