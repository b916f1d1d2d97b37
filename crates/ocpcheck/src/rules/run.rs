//! The observation: what 0.3 and 0.4 add to `run`.

use super::rule::Rule;
use super::{Capabilities, Check, Element, configuration, run_of_flow, signals, slate};
use crate::finding::{Code, Condition, Producer};
use crate::json::{Path, Value};
use crate::schema::Version::{V0_3, V0_4};

pub(super) static W196: Rule = Rule {
    since: V0_3,
    summary: "Only loopmath writes `run.receipt`.",
    mend: "Drop the receipt. Figures of your own belong under `ext`.",
    example: &[r#""run": {"id": "r1"«, "receipt": {}|»}"#],
};

pub(super) fn note_elements(run: Value<'_>, capabilities: &mut Capabilities) {
    use Element::*;
    for element in [Task, RunConfiguration, Configuration, Slate, Receipt, Flow] {
        if run.get(element.name()).is_some() {
            capabilities.note(element);
        }
    }
    if run.get("signals").is_some_and(Value::is_truthy) {
        capabilities.note(Signals);
    }
}

pub(super) fn check(run: Value<'_>, path: &Path<'_>, check: &mut Check<'_>) {
    if run.get("receipt").is_some() {
        let bucket = Code::W196.when(!Condition::produced_by(Producer::Loopmath));
        let message = format_args!("expected no receipt, as the producer is not loopmath");
        check.report_in(bucket, &path.key("receipt"), message);
    }
    if let Some(value) = run.get("configuration") {
        configuration::check(value, &path.key("configuration"), check);
    }
    signals::check(run, path, check);
    slate::check(run, path, check);
    check.only_if(Condition::since(V0_4), |check| run_of_flow::check(run, path, check));
}
