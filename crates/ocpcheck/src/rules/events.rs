//! Events.

use super::rule::{ATTEMPTS, Rule};
use super::{Check, Notes, Record, Reference};
use crate::finding::{Code, Collector};
use crate::json::Path;
use crate::schema::Members;
use crate::schema::Version::V0_1;
use crate::schema::document::EVENT;
use crate::schema::timestamp::{Instant, Timestamp};
use std::fmt;

pub(super) static E113: Rule = Rule {
    since: V0_1,
    summary: "An event's `node` is the id of a node.",
    mend: "Correct the id, add the missing node, or drop `node` from an event about the whole run.",
    example: &[r#""events": [{"at": "2026-03-01T09:00:00Z", "type": "note", "node": "«deploy|build»"}]"#],
};

pub(super) static E114: Rule = Rule {
    since: V0_1,
    summary: "An event's `attempt` is the id of an attempt.",
    mend: "Correct the id, add the missing attempt, or drop `attempt` from the event.",
    example: &[ATTEMPTS, r#""events": [{"at": "2026-03-01T09:00:00Z", "type": "note", "attempt": "build.«2|1»"}]"#],
};

pub(super) static W150: Rule = Rule {
    since: V0_1,
    summary: "No event is earlier than the one before it. Instants are compared, so offsets may differ.",
    mend: "Sort the events by `at`. A jump of whole hours points to a wrong offset.",
    example: &[r#""events": [
    {"at": "2026-03-01T09:00:00Z", "type": "note"},
    {"at": "2026-03-01T09:30:00«+01:00|Z»", "type": "note"}
  ]"#],
};

/// The ends of a run of events, for comparing it with its neighbours.
#[derive(Default)]
pub(crate) struct Order {
    /// The first usable timestamp: its record, its instant, and how a message shows it.
    first: Option<(u32, Instant, String)>,
    last: Option<Instant>,
}

struct Earlier<T> {
    at: T,
    instant: Instant,
    previous: Instant,
}

impl<T: fmt::Display> fmt::Display for Earlier<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gap = self.previous.since(self.instant);
        write!(out, "expected ascending times, but {} is {gap:?} before the previous event", self.at)
    }
}

impl Order {
    /// The record of the batch `next` that is earlier than the last event before that batch.
    pub fn break_before(&self, next: &Order) -> Option<u32> {
        next.first.as_ref().filter(|(_, instant, _)| Some(*instant) < self.last).map(|&(record, ..)| record)
    }

    pub fn report_break(&self, next: &Order, record: Record, findings: &mut Collector<'_>) {
        let (Some(previous), Some((_, instant, at))) = (self.last, &next.first) else { return };
        let message = Earlier { at, instant: *instant, previous };
        record.report(Code::W150.bucket(), findings, || ("['at']", message.to_string()));
    }

    pub fn extend(&mut self, next: &Order) {
        self.last = next.last.or(self.last);
    }
}

#[inline]
pub(super) fn event(event: &Members<'_>, check: &mut Check<'_>, notes: &mut Notes) {
    Reference::EventNode.follow(event.get(const { EVENT.slot("node") }), check, notes);
    Reference::EventAttempt.follow(event.get(const { EVENT.slot("attempt") }), check, notes);
    let Some(at) = event.get(const { EVENT.slot("at") }) else { return };
    let Some(instant) = at.text().and_then(Timestamp::parse).and_then(Timestamp::instant) else { return };
    match notes.order.last.replace(instant) {
        None => notes.order.first = Some((check.record, instant, at.to_string())),
        Some(previous) if instant < previous => {
            check.report(Code::W150, &Path::Root.key("at"), format_args!("{}", Earlier { at, instant, previous }));
        }
        Some(_) => {}
    }
}
