//! The observation: what 0.3 and 0.4 add to `run`.

use super::rule::Rule;
use super::{Capabilities, Check, Element, run_of_flow, signals, slate};
use crate::finding::{Code, Condition, Producer};
use crate::json::{Json, Path};
use crate::schema::Fields;
use crate::schema::Version::{V0_3, V0_4};
use crate::schema::document::RUN;

pub(super) static W196: Rule = Rule {
    since: V0_3,
    summary: "Only loopmath writes `run.receipt`.",
    mend: "Drop the receipt. Figures of your own belong under `ext`.",
    example: &[r#""run": {"id": "r1"«, "receipt": {}|»}"#],
};

pub(super) fn note_elements<'t>(run: &impl Fields<'t>, capabilities: &mut Capabilities) {
    use Element::*;
    let slots = const {
        [
            (Task, RUN.slot("task")),
            (RunConfiguration, RUN.slot("configuration")),
            (Configuration, RUN.slot("configuration")),
            (Slate, RUN.slot("slate")),
            (Receipt, RUN.slot("receipt")),
            (Flow, RUN.slot("flow")),
        ]
    };
    for (element, slot) in slots {
        if run.get(slot).is_some() {
            capabilities.note(element);
        }
    }
    if run.get(const { RUN.slot("signals") }).is_some_and(Json::is_truthy) {
        capabilities.note(Signals);
    }
}

/// Checks a run, and has `configuration` check that member.
pub(super) fn check<'t, F: Fields<'t>>(
    run: &F,
    path: &Path<'_>,
    configuration: impl FnOnce(F::Value, &Path<'_>, &mut Check<'_>),
    check: &mut Check<'_>,
) {
    if run.get(const { RUN.slot("receipt") }).is_some() {
        let bucket = Code::W196.when(!Condition::produced_by(Producer::Loopmath));
        let message = format_args!("expected no receipt, as the producer is not loopmath");
        check.report_in(bucket, &path.key("receipt"), message);
    }
    if let Some(value) = run.get(const { RUN.slot("configuration") }) {
        configuration(value, &path.key("configuration"), check);
    }
    signals::check(run, path, check);
    slate::check(run, path, check);
    check.only_if(Condition::since(V0_4), |check| run_of_flow::check(run, path, check));
}
