//! What 0.3 and 0.4 add to `run`: the observation, its flow and its judged scores.
//!
//! These are the checks within one document. `across/flows.rs` compares a run with its flow.

use super::digest::brief;
use super::flow::{FlowName, Range};
use super::remembered::Remembered;
use super::rule::Rule;
use super::{Capabilities, Check, Element, configuration, signals, slate};
use crate::finding::{Code, Condition, Producer};
use crate::json::{Json, Path, Position};
use crate::schema::Version::{V0_3, V0_4};
use crate::schema::document::RUN;
use crate::schema::{Fields, shown};
use serde::{Deserialize, Serialize};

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

pub(super) fn check<'t>(
    run: &impl Fields<'t>,
    path: &Path<'_>,
    remembered: Option<&mut Remembered>,
    check: &mut Check<'_>,
) {
    if run.get(const { RUN.slot("receipt") }).is_some() {
        let bucket = Code::W196.when(!Condition::produced_by(Producer::Loopmath));
        let message = format_args!("expected no receipt, as the producer is not loopmath");
        check.report_in(bucket, &path.key("receipt"), message);
    }
    if let Some(value) = run.get(const { RUN.slot("configuration") }).filter(|value| value.is_object()) {
        let path = &path.key("configuration");
        match remembered.zip(value.spelling()) {
            Some((remembered, spelling)) => remembered.check_configuration(spelling, path, check),
            None => value.on_tape(|value| configuration::check(value, path, check)),
        }
    }
    signals::check(run, path, check);
    slate::check(run, path, check);
    check.only_if(Condition::since(V0_4), |check| check_flow_and_scores(run, path, check));
}

pub(super) static E218: Rule = Rule {
    since: V0_4,
    summary: "A run with `run.flow` has a `configuration`. If the flow that it names is checked with it, `run.flow.digest` \
              is that flow's computed digest, and `run.task.id` is among the flow's `inputs.ids`.",
    mend: "Add the configuration that ran. If the digest differs, the flow has changed since: check the run against the \
           flow as it was, and give the changed flow a new `version`.",
    example: &[r#""run": {"id": "r1", "flow": {"id": "f1", "version": 1}«|, "configuration": {}»}"#],
};

const FLOW_LINE: &str = r#"{"ocp": "0.4", "kind": "flow", "flow": {"id": "f1", "version": 1, "judges": [{"id": "j1", "kind": "model"}], "configuration": {}, "inputs": {"ref": "tasks.jsonl"}, "acceptance_rule": {"name": "done", "definition": "the tests pass"}, "objective": {"kind": "cost_per_accepted"}}, "producer": {"name": "example", "capabilities": {}}, "privacy": {"profile": "full"}}"#;

pub(super) static W219: Rule = Rule {
    since: V0_4,
    summary: "If a run is checked with its flow, each of its judged scores names one of the flow's judges in `source.ref`. \
              A judged score is a `score` signal whose `source.kind` is `judge` or `user`.",
    mend: "Write the judge's `id` as the flow has it, or add the judge to the flow.",
    example: &[
        FLOW_LINE,
        r#"{"ocp": "0.4", "run": {"id": "r1", "flow": {"id": "f1", "version": 1}, "signals": [{"source": {"kind": "judge", "ref": "«j2|j1»"}, "id": "s1", "kind": "score", "name": "quality", "value": 0.9, "observed_at": "2026-03-01T09:00:00Z", "tier": "reported"}], "configuration": {}}, "nodes": [], "producer": {"name": "example", "capabilities": {}}, "privacy": {"profile": "full"}}"#,
    ],
};

pub(super) static W220: Rule = Rule {
    since: V0_4,
    summary: "A judged score lies in its judge's range: the one in the signal's `ext[\"dev.loopmath.judge\"]` if the \
              signal's `scale` is `linear`, and the one in the flow if the run is checked with its flow.",
    mend: "Write the score on the judge's scale, or `null` if the judge gave none.",
    example: &[r#""run": {"id": "r1", "signals": [
    {"id": "s1", "kind": "score", "name": "quality", "value": «80|4», "scale": "linear",
     "source": {"kind": "judge", "ref": "j1"}, "ext": {"dev.loopmath.judge": {"range": [1, 5]}},
     "observed_at": "2026-03-01T09:00:00Z", "tier": "reported"}
  ]}"#],
};

pub(super) static X016: Rule = Rule {
    since: V0_4,
    summary: "If a run is checked with any flow, its `run.flow` names one of them. Otherwise it is compared with none.",
    mend: "Write the `id` and the `version` as the flow has them, or check the run together with its flow.",
    example: &[
        FLOW_LINE,
        r#"{"ocp": "0.4", "run": {"id": "r1", "flow": {"id": "«fl|f1»", "version": 1}, "configuration": {}}, "nodes": [], "producer": {"name": "example", "capabilities": {}}, "privacy": {"profile": "full"}}"#,
    ],
};

/// Each judged score with its index among the signals, and its `source`.
fn judged_scores<'t, F: Fields<'t>>(run: &F) -> impl Iterator<Item = (usize, F::Value, F::Value)> {
    run.get(const { RUN.slot("signals") }).into_iter().flat_map(Json::items).enumerate().filter_map(
        |(index, signal)| {
            let [kind, source] = signal.pick(["kind", "source"]);
            let source = source.filter(|_| kind.is_some_and(|kind| kind.is("score")))?;
            source.get("kind")?.is_among(&["judge", "user"]).then_some((index, signal, source))
        },
    )
}

/// A signal's value, if it fits a float, with the form in which it is compared with a range.
fn score<'t, J: Json<'t>>(signal: J) -> Option<(J, f64)> {
    let value = signal.get("value")?;
    Some((value, Range::comparable(value.number().filter(|number| number.fits_a_float())?)))
}

fn check_flow_and_scores<'t>(run: &impl Fields<'t>, path: &Path<'_>, check: &mut Check<'_>) {
    if run.get(const { RUN.slot("flow") }).is_some_and(Json::is_object)
        && run.get(const { RUN.slot("configuration") }).is_none()
    {
        check.report(
            Code::E218,
            &path.key("flow"),
            format_args!("expected the run of a flow to have a 'configuration'"),
        );
    }
    for (index, signal, _) in
        judged_scores(run).filter(|(_, signal, _)| signal.get("scale").is_some_and(|scale| scale.is("linear")))
    {
        let range = || Range::of(signal.get("ext")?.get("dev.loopmath.judge")?.get("range")?);
        if let Some((value, _)) = score(signal).filter(|&(_, score)| range().is_some_and(|range| !range.holds(score))) {
            // The range stands in an `ext`, so it is not shown.
            let value = shown("run.signals.value", value);
            let message = format_args!("expected a score in the range that the signal's 'ext' records, found {value}");
            check.report(Code::W220, &path.key("signals").index(index).key("value"), message);
        }
    }
}

/// What a run says that its flow must agree with. Its values are [`brief`].
#[derive(Serialize, Deserialize)]
pub(crate) struct RunOfFlow {
    pub flow: FlowName,
    pub digest: Option<Box<[u8]>>,
    pub task: Option<Box<[u8]>>,
    pub scores: Vec<JudgedScore>,
    /// The position of `run`.
    pub position: Position,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct JudgedScore {
    /// The score's index among the signals.
    pub signal: usize,
    /// The judge that the signal's `source.ref` names.
    pub judge: Option<Box<[u8]>>,
    /// The value for comparing and for showing, if it fits a float.
    pub value: Option<(f64, Box<str>)>,
}

impl RunOfFlow {
    /// Reads `run`. `None` if the run names no flow, or in a way that none can match.
    pub(super) fn of<'t>(run: &impl Fields<'t>, position: Position) -> Option<Self> {
        let flow = run.get(const { RUN.slot("flow") })?;
        let kept = |value: Option<_>| value.map(|value| brief(Some(value)));
        let scores = judged_scores(run).map(|(index, signal, source)| JudgedScore {
            signal: index,
            judge: kept(source.get("ref")),
            value: score(signal).map(|(value, score)| (score, shown("run.signals.value", value).to_string().into())),
        });
        Some(Self {
            flow: FlowName::of(flow)?,
            digest: kept(flow.get("digest")),
            task: kept(run.get(const { RUN.slot("task") }).and_then(|task| task.get("id"))),
            scores: scores.collect(),
            position,
        })
    }
}
