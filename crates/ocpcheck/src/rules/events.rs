//! Events.

use super::rule::{ATTEMPTS, Rule};
use super::{Check, Early, Facts, Reference};
use crate::finding::{Code, Collector, Place};
use crate::json::{Json, Path, Raw};
use crate::schema::Version::V0_1;
use crate::schema::document::EVENT;
use crate::schema::timestamp::{Instant, Timestamp};
use crate::schema::{Fields, shown_if_any};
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

#[inline(always)]
pub(super) fn event<'t>(event: &impl Fields<'t>, check: &mut Check<'_>, facts: &mut Facts) {
    Reference::EventNode.follow(event, const { EVENT.slot("node") }, check, facts);
    Reference::EventAttempt.follow(event, const { EVENT.slot("attempt") }, check, facts);
    let at = const { EVENT.slot("at") };
    let instant = match event.plain_text(at) {
        Some(text) => facts.instants.of(text),
        None => event.get(at).and_then(Json::text).and_then(|text| Timestamp::parse(&text)?.instant()),
    };
    let Some(instant) = instant else { return };
    match facts.times.last.replace(instant) {
        Some(previous) if previous <= instant => {}
        None => facts.times.first = Some((check.record, instant)),
        previous => facts.times.early.extend(early(check.record, instant, previous)),
    }
}

#[inline(always)]
fn early(record: u32, instant: Instant, previous: Option<Instant>) -> Option<Early> {
    previous.filter(|&previous| instant < previous).map(|previous| Early { record, by: previous.since(instant) })
}

/// The time of the latest event so far that has one.
#[derive(Default)]
pub(crate) struct Clock(Option<Instant>);

impl Clock {
    /// Moves on past a batch, and returns its events that break W150.
    pub fn advance<'f>(&mut self, facts: &'f Facts) -> impl Iterator<Item = Early> + use<'f> {
        let first = facts.times.first.and_then(|(record, instant)| early(record, instant, self.0));
        self.0 = facts.times.last.or(self.0);
        first.into_iter().chain(facts.times.early.iter().copied())
    }
}

impl Early {
    /// Reports on the `event` at `place`.
    pub fn report(self, event: Raw<'_>, place: Place<'_>, findings: &mut Collector<'_>) {
        let message = fmt::from_fn(|out| {
            let at = shown_if_any("events.at", event.get("at"));
            write!(out, "expected ascending times, but {at} is {:?} before the previous event", self.by)
        });
        findings.add(place, Code::W150.bucket().at(&Path::Root.key("at")), message);
    }
}
