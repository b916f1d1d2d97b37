//! How a version of an attempt has ended, and X015 for a later version that says otherwise.

use crate::finding::{Code, Collector, Place};
use crate::json::{Json, Path, Raw};
use crate::rules::List;
use crate::schema::document::TERMINAL_STATUSES;

/// The terminal status of an attempt, counted from 1. It is 0 for any other status, and for any other record.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Settlement(pub u8);

impl Settlement {
    #[inline]
    pub fn of(list: List, status: Option<Raw<'_>>) -> Self {
        let status = status.filter(|_| list == List::Attempts).and_then(Json::text);
        let index = status.and_then(|status| TERMINAL_STATUSES.iter().position(|word| word.as_bytes() == &*status));
        Self(index.map_or(0, |index| index as u8 + 1))
    }

    pub fn is_undone_by(self, later: Self) -> bool {
        self.0 > 0 && later != self
    }

    /// Reports the record at `place`, which has undone this settlement of an earlier `line`.
    pub fn report_undone(self, line: u64, place: Place<'_>, findings: &mut Collector<'_>) {
        let status = TERMINAL_STATUSES[usize::from(self.0) - 1];
        let message = format_args!(
            "the attempt had settled as '{status}' on line {line}, and this replaces it with another status"
        );
        findings.add(place, Code::X015.bucket().at(&Path::Root.key("status")), message);
    }
}
