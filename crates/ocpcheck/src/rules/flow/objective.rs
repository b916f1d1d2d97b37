//! `flow.objective`, and how it fits the flow's acceptance rule and judges.

use crate::finding::Code;
use crate::json::{Path, Value};
use crate::rules::rule::{FLOW_KIND, Rule, flow};
use crate::rules::{Check, signals};
use crate::schema::Version::V0_4;
use crate::schema::{shown, shown_if_any};
use hashbrown::HashSet;

pub(in crate::rules) static E215: Rule = Rule {
    since: V0_4,
    summary: "A flow's objective has what its `kind` needs: a `score` and a `margin` for `cheapest_within_margin`, a `score` \
              and a positive `cost_cap_usd` for `best_under_cost`. A margin is positive, and large enough to be confirmed \
              within a million pairs of runs. No score is among the verdicts that the acceptance rule `requires`, and that \
              rule's numbers are bounded as under E195.",
    mend: "Add the member that the message names. Widen a margin that is too small, or add a judge that is no person.",
    example: &[
        FLOW_KIND,
        flow!(
            r#""inputs": {"ref": "tasks.jsonl"}"#,
            r#""objective": {"kind": "cheapest_within_margin", "score": "quality"«|, "margin": 0.1»}"#
        ),
    ],
};

const MOST_PAIRS: f64 = 1_000_000.0;
/// The normal quantiles at 0.95 and at 0.80, added: a test at the 5% level with a power of 80%.
const QUANTILES: f64 = 2.486474860524386;
/// The standard deviations that the specification assumes: of a score between runs, and of one judge's reading of it.
const RUN_DEVIATION: f64 = 0.12;
const JUDGE_DEVIATION: f64 = 0.10;

/// Whether a margin can be confirmed within [`MOST_PAIRS`]. The order of the operations decides the last bit.
fn can_confirm(margin: f64, flow: Value<'_>) -> bool {
    let is_automatic = |judge: &Value<'_>| judge.is_object() && judge.get_text("kind") != Some(b"person");
    let judges = flow.get_items("judges").filter(is_automatic).count().max(1) as f64;
    let deviation = (2.0 * (RUN_DEVIATION * RUN_DEVIATION + JUDGE_DEVIATION * JUDGE_DEVIATION / judges)).sqrt();
    let root_of_pairs = QUANTILES * deviation / margin;
    root_of_pairs * root_of_pairs - 1e-9 <= MOST_PAIRS
}

/// Checks the objective of the flow at `path`.
pub(super) fn check(flow: Value<'_>, path: &Path<'_>, check: &mut Check<'_>) {
    let rule = flow.get("acceptance_rule");
    let verdicts: HashSet<_> =
        rule.into_iter().flat_map(|rule| rule.get_items("requires")).filter_map(Value::text).collect();
    let refuse_verdict = |scored: Value<'_>, path: &Path<'_>, check: &mut Check<'_>| {
        if scored.get_text("score").is_some_and(|name| verdicts.contains(name)) {
            let message =
                format_args!("expected the name of a score, but the acceptance rule requires this as a verdict");
            check.report(Code::E215, &path.key("score"), message);
        }
    };
    if let Some(objective) = flow.get("objective") {
        self::objective(objective, flow, &path.key("objective"), check);
        refuse_verdict(objective, &path.key("objective"), check);
    }
    for (index, judge) in flow.get_items("judges").enumerate() {
        refuse_verdict(judge, &path.key("judges").index(index), check);
    }
    if let Some(rule) = rule {
        signals::bound_acceptance_rule(
            Code::E215,
            ["score", "window_days"].map(|key| rule.get(key)),
            &path.key("acceptance_rule"),
            check,
        );
    }
}

fn objective(objective: Value<'_>, flow: Value<'_>, path: &Path<'_>, check: &mut Check<'_>) {
    let needed = match objective.get_text("kind") {
        Some(b"cheapest_within_margin") => Some("margin"),
        Some(b"best_under_cost") => Some("cost_cap_usd"),
        _ => None,
    };
    if let Some(needed) = needed {
        if objective.get_text("score").is_none() {
            let score = shown_if_any("flow.objective.score", objective.get("score"));
            let message = format_args!("this kind of objective needs the name of a 'score', which is {score}");
            check.report(Code::E215, path, message);
        }
        if objective.get(needed).is_none() {
            check.report(Code::E215, path, format_args!("this kind of objective needs a '{needed}'"));
        }
    }
    for key in ["margin", "cost_cap_usd"] {
        let Some(value) = objective.get(key) else { continue };
        let (is_needed, is_margin) = (needed == Some(key), key == "margin");
        let expected = match value.number() {
            None if is_needed => "a number",
            Some(number) if !number.fits_a_float() => "a number that fits a 64-bit float",
            Some(number) if (is_margin || is_needed) && number.approximate() <= 0.0 => "a number above 0",
            Some(number) if is_margin && !can_confirm(number.approximate(), flow) => {
                "a margin that a million pairs of runs can confirm"
            }
            _ => continue,
        };
        let value = shown(if is_margin { "flow.objective.margin" } else { "flow.objective.cost_cap_usd" }, value);
        check.report(Code::E215, &path.key(key), format_args!("expected {expected}, found {value}"));
    }
}
