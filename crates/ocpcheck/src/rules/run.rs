//! The observation: what 0.3 adds to `run`.

use super::rule::Rule;
use super::{Capabilities, Check, Element, Membership, configuration, signals, slate};
use crate::finding::{Code, Condition, Producer};
use crate::json::{Path, Position, Value};
use crate::schema::Version::V0_3;
use crate::schema::Versions;

pub(super) static W196: Rule = Rule {
    since: V0_3,
    summary: "Only loopmath writes `run.receipt`.",
    mend: "Drop the receipt. Figures of your own belong under `ext`.",
    example: &[r#""run": {"id": "r1"«, "receipt": {}|»}"#],
};

/// Returns what the run says of its slate, for comparing with other documents.
pub(super) fn check(
    run: Value<'_>,
    position: Position,
    capabilities: &mut Capabilities,
    path: &Path<'_>,
    check: &mut Check<'_>,
) -> Option<Membership> {
    if (check.versions & Versions::since(V0_3)).is_empty() {
        return None;
    }
    for element in [Element::Task, Element::Configuration, Element::Slate, Element::Receipt] {
        if run.get(element.name()).is_some() {
            capabilities.note(element);
        }
    }
    if run.get("signals").is_some_and(Value::is_truthy) {
        capabilities.note(Element::Signals);
    }
    if run.get("receipt").is_some() {
        let bucket = Code::W196.when(!Condition::produced_by(Producer::Loopmath));
        check.report_in(
            bucket,
            &path.key("receipt"),
            format_args!("expected no receipt, as the producer is not loopmath"),
        );
    }
    if let Some(value) = run.get("configuration") {
        configuration::check(value, &path.key("configuration"), check);
    }
    signals::check(run, path, check);
    slate::check(run, path, check);
    Membership::of(run, position, check.options.strict)
}
