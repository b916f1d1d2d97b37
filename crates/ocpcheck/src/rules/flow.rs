//! The `flow` of a flow document: its digest, inputs, allowed changes, judges and objective, and what its runs are
//! compared with.

use super::canonical_workflow::{is_reference, write_or};
use super::digest::{Hasher, brief_text};
use super::rule::{FLOW_KIND, Rule, flow};
use super::workflow_names::WorkflowOutline;
use super::{Check, configuration, signals};
use crate::finding::Code;
use crate::json::canonical::Output;
use crate::json::{Json, Number, Path, Value, text};
use crate::schema::Version::V0_4;
use crate::schema::{Visibility, shown, shown_id, shown_if_any};
use crate::spill::Pack;
use hashbrown::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::fmt;

pub(super) static E212: Rule = Rule {
    since: V0_4,
    summary: "A flow's `digest` is the one computed from its `acceptance_rule`, `allow`, `hypothesis`, `inputs`, `judges` \
              and `objective`, and from its configuration's `id`.",
    mend: "Write the digest that the message gives. If the flow has changed since its runs were made, raise its `version` too.",
    example: &[FLOW_KIND, flow!(r#""digest": "«flw_000000000000|flw_9d0bb01024dd»""#)],
};

pub(super) static E216: Rule = Rule {
    since: V0_4,
    summary: "Neither `inputs.ids` nor `inputs.holdout` has an id twice, and if a flow has `ids`, its holdout is among them.",
    mend: "List each input once in `ids`, the held-out ones too.",
    example: &[
        FLOW_KIND,
        flow!(
            r#""inputs": {"ref": "tasks.jsonl", "ids": ["t1"«|, "t2"»], "holdout": ["t2"]}"#,
            r#""objective": {"kind": "cost_per_accepted"}"#
        ),
    ],
};

/// Checks a flow. Returns what the flow's runs are compared with, if a run can name it.
pub(super) fn check(flow: Value<'_>, path: &Path<'_>, check: &mut Check<'_>) -> Option<FlowFacts> {
    if let Some(value) = flow.get("configuration") {
        configuration::check(value, &path.key("configuration"), check);
    }
    let digest = digest(flow, None);
    if let Some((found, expected)) = flow.get("digest").filter(|found| found.text().is_some()).zip(digest.as_ref())
        && !found.is(expected)
    {
        let found = shown("flow.digest", found);
        // The digest covers the configuration's id, so the advice must hold once E190 is mended too.
        let id = flow.get("configuration").and_then(|value| configuration::advised_id(value, check));
        let mended = id.as_deref().and_then(|id| self::digest(flow, Some(id)));
        let (expected, when) =
            mended.as_ref().map_or((expected, ""), |it| (it, " once its configuration has the right id"));
        let message = format_args!("expected '{expected}', the digest of this flow{when}; found {found}");
        check.report(Code::E212, &path.key("digest"), message);
    }
    check_allow(flow, &path.key("allow"), check);
    check_judges(flow, &path.key("judges"), check);
    check_objective(flow, path, check);
    let inputs = flow.get("inputs");
    inputs.inspect(|&inputs| self::inputs(inputs, &path.key("inputs"), check));
    Some(FlowFacts {
        name: FlowName::of(flow)?,
        digest: digest?,
        inputs: inputs.and_then(|inputs| inputs.get("ids")).filter(|ids| ids.is_array()).map(pack_texts),
        judges: judges_ranges(flow),
    })
}

/// The digest of a flow, with `other_id` in place of its configuration's. `None` if the hashed part has a lone surrogate.
fn digest(flow: Value<'_>, other_id: Option<&str>) -> Option<String> {
    let mut out = Hasher::default();
    let keys = ["acceptance_rule", "allow", "configuration", "hypothesis", "inputs", "judges", "objective"];
    out.list(b"{}", keys, |out, key| {
        out.key(key.as_bytes());
        match (key, other_id) {
            ("configuration", Some(id)) => out.text(id.as_bytes()),
            ("configuration", None) => write_or("", flow.get(key).and_then(|value| value.get("id")), "null", out),
            _ => write_or("", flow.get(key), "null", out),
        }
    });
    Some(format!("flw_{:012x}", out.finish()? >> 16))
}

fn inputs(inputs: Value<'_>, path: &Path<'_>, check: &mut Check<'_>) {
    let mut distinct = |list, among: Option<&HashSet<&[u8]>>| {
        let mut seen = HashSet::with_capacity(inputs.get_items(list).count());
        for (index, id) in inputs.get_items(list).enumerate().filter_map(|(index, id)| Some((index, id.text()?))) {
            let fault = match () {
                () if !seen.insert(id) => "is listed twice",
                () if among.is_some_and(|ids| !ids.contains(id)) => "is held out, but is not among the flow's 'ids'",
                () => continue,
            };
            check.report(Code::E216, &path.key(list).index(index), format_args!("{} {fault}", shown_id(id)));
        }
        seen
    };
    let ids = distinct("ids", None);
    distinct("holdout", inputs.get("ids").is_some_and(Value::is_array).then_some(&ids));
}

fn pack_texts(list: Value<'_>) -> Vec<u8> {
    let mut packed = Vec::new();
    list.items().filter_map(Value::text).for_each(|text| packed.pack_bytes(&brief_text(text)));
    packed.shrink_to_fit();
    packed
}

/// The id and the version by which a run names a flow. It prints for a message.
#[derive(Serialize, Deserialize)]
pub(crate) struct FlowName {
    pub id: Box<[u8]>,
    /// The version's digits, so that `1.0` equals `1`.
    pub version: Box<[u8]>,
}

impl FlowName {
    /// The name in `flow` or `run.flow`. `None` unless the id is a string and the version a whole number.
    pub(super) fn of<'t>(flow: impl Json<'t>) -> Option<Self> {
        let version = flow.get("version")?.number().filter(|version| version.is_whole())?.digits();
        Some(Self { id: brief_text(&flow.get("id")?.text()?).into(), version: brief_text(version.as_bytes()).into() })
    }
}

impl fmt::Display for FlowName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let version = text::shortened(&self.version, crate::limits::SHOWN_VALUE);
        write!(out, "version {version} of flow {}", Visibility::ID.show_brief(&self.id))
    }
}

/// What a flow document leaves for the rules across documents. Its texts are [brief](brief_text).
#[derive(Serialize, Deserialize)]
pub(crate) struct FlowFacts {
    pub name: FlowName,
    /// The flow's digest as computed, whatever the flow says.
    pub digest: String,
    /// The ids of the inputs, packed one after another, if the flow lists them.
    pub inputs: Option<Vec<u8>>,
    /// Each judge's id, with its range if it has one.
    pub judges: Vec<(Box<[u8]>, Option<Range>)>,
}

pub(super) static E213: Rule = Rule {
    since: V0_4,
    summary: "A flow's `allow` fits its base workflow. It names only pieces of the base, and removes only its checks or \
              gates. A piece that may be wider than 1 has a `select`. Merges have different ids, and each replaces two \
              or more pieces, of which each reads what the one before it writes, by a piece with a new id.",
    mend: "Use the ids that `configuration.workflow` gives its pieces and checks, and list the pieces of a merge in the \
           order of the work.",
    example: &[FLOW_KIND, flow!(r#""allow": {"pieces": {"«build|implement»": {"efforts": ["low", "high"]}}}"#)],
};

/// Checks the changes to the base workflow that an experiment may try.
fn check_allow(flow: Value<'_>, path: &Path<'_>, check: &mut Check<'_>) {
    let Some(allow) = flow.get("allow") else { return };
    let workflow = flow.get("configuration").and_then(|configuration| configuration.get("workflow"));
    let base = workflow.filter(|workflow| workflow.is_object()).and_then(|workflow| match is_reference(workflow) {
        true => check.options.catalog.find(workflow).map(|entry| Cow::Borrowed(&entry.outline)),
        false => Some(Cow::Owned(WorkflowOutline::of(workflow))),
    });
    let base = base.as_deref();
    pieces(allow, base, &path.key("pieces"), check);
    merges(allow, base, &path.key("merges"), check);
    let Some((base, checks)) = base.zip(allow.get("checks")) else { return };
    for (index, name) in checks.get_items("remove").enumerate() {
        if name.text().is_some_and(|name| !base.can_remove(name)) {
            let name = shown("flow.allow.checks.remove", name);
            let message = format_args!("the base workflow has no check or gate {name} to remove");
            check.report(Code::E213, &path.key("checks").key("remove").index(index), message);
        }
    }
}

fn pieces(allow: Value<'_>, base: Option<&WorkflowOutline<'_>>, path: &Path<'_>, check: &mut Check<'_>) {
    for (id, changes) in allow.get("pieces").map(Value::members).unwrap_or_default() {
        let path = path.key(id);
        if base.is_some_and(|base| !base.has_piece(id)) {
            check.report(Code::E213, &path, format_args!("the base workflow has no piece {}", shown_id(id)));
        }
        let is_wide = |width: &Value<'_>| width.number().is_some_and(|width| width.approximate() > 1.0);
        if let Some(width) = changes.get_items("widths").find(is_wide)
            && !changes.get("select").is_some_and(Value::is_object)
        {
            let width = shown("flow.allow.pieces.*.widths", width);
            let message =
                format_args!("a width of {width} needs a 'select', the setting that chooses among the results");
            check.report(Code::E213, &path.key("widths"), message);
        }
    }
}

fn merges<'t>(allow: Value<'t>, base: Option<&WorkflowOutline<'_>>, path: &Path<'_>, check: &mut Check<'_>) {
    // Looking for a link takes as long as a piece has edges, so each pair is looked for once.
    let (mut ids, mut links) = (HashSet::new(), HashMap::<[&'t [u8]; 2], bool>::new());
    for (index, merge) in allow.get_items("merges").enumerate() {
        let path = path.index(index);
        if let Some(id) = merge.get_text("id").filter(|&id| !ids.insert(id)) {
            let message = format_args!("an earlier merge already has the id {}", shown_id(id));
            check.report(Code::E213, &path.key("id"), message);
        }
        let Some(base) = base else { continue };
        if let Some(replaced) = merge.get("replace").filter(|replaced| replaced.is_array()) {
            let is_linked =
                |[from, to]: [&'t [u8]; 2]| *links.entry([from, to]).or_insert_with(|| base.links(from, to));
            chain(replaced, base, is_linked, &path.key("replace"), check);
        }
        if let Some(id) = merge.get("into").and_then(|into| into.get_text("id"))
            && (base.has_piece(id) || base.has_artifact(id))
        {
            let message = format_args!("expected a new id, but the base workflow has {}", shown_id(id));
            check.report(Code::E213, &path.key("into").key("id"), message);
        }
    }
}

/// Checks the pieces that one merge replaces.
fn chain<'t>(
    replaced: Value<'t>,
    base: &WorkflowOutline<'_>,
    mut is_linked: impl FnMut([&'t [u8]; 2]) -> bool,
    path: &Path<'_>,
    check: &mut Check<'_>,
) {
    let count = replaced.items().count();
    if count < 2 {
        check.report(Code::E213, path, format_args!("expected two or more pieces to merge, found {count}"));
    }
    let mut previous = None;
    for (index, entry) in replaced.items().enumerate() {
        let piece = entry.text().filter(|id| base.has_piece(id));
        let entry = shown("flow.allow.merges.replace", entry);
        match (std::mem::replace(&mut previous, piece), piece) {
            (_, None) => {
                let message = format_args!("expected a piece of the base workflow, found {entry}");
                check.report(Code::E213, &path.index(index), message);
            }
            (Some(from), Some(to)) if !is_linked([from, to]) => {
                let message = format_args!("{entry} reads no artifact that {} writes", shown_id(from));
                check.report(Code::E213, &path.index(index), message);
            }
            _ => {}
        }
    }
}

pub(super) static E214: Rule = Rule {
    since: V0_4,
    summary: "A flow's judges have different ids, and a `rate` from 0 to 1. A judge whose `scale` is `linear` has a \
              `range` of two ascending numbers, neither beyond 2^53.",
    mend: "Write the range as `[lowest, highest]`, and the rate as the fraction of the runs that the judge sees.",
    example: &[
        FLOW_KIND,
        flow!(r#""judges": [{"id": "j1", "kind": "model", "scale": "linear", "range": [«5, 1|1, 5»]}]"#),
    ],
};

/// The largest end of a range. Up to it, a float holds every integer.
const LARGEST_BOUND: i128 = 1 << 53;

/// The lowest and the highest score of a judge.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Range(pub [f64; 2]);

impl Range {
    /// Reads a judge's `range`. `None` unless the value is a good one.
    pub(super) fn of<'t, J: Json<'t>>(value: J) -> Option<Self> {
        let bound = |end: J| Some(Self::comparable(end.number()?)).filter(|end| end.abs() <= LARGEST_BOUND as f64);
        let mut ends = value.items();
        let (Some(low), Some(high), None) = (ends.next(), ends.next(), ends.next()) else { return None };
        Some(Self([bound(low)?, bound(high)?])).filter(|Self([low, high])| low < high)
    }

    /// A float that compares with the ends of any range exactly as the number does.
    pub(super) fn comparable(number: Number<'_>) -> f64 {
        match number {
            Number::Integer(integer) if integer.unsigned_abs() > LARGEST_BOUND as u128 => {
                f64::MAX.copysign(integer as f64)
            }
            number => number.approximate(),
        }
    }

    /// Whether a [comparable](Self::comparable) score lies in the range.
    pub fn holds(self, score: f64) -> bool {
        (self.0[0]..=self.0[1]).contains(&score)
    }
}

impl fmt::Display for Range {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [low, high] =
            self.0.map(|end| if end.fract() == 0.0 { Number::Integer(end as i128) } else { Number::Float(end) });
        write!(out, "from {low} to {high}")
    }
}

fn is_linear(judge: Value<'_>) -> bool {
    judge.get_text("scale") == Some(b"linear")
}

fn check_judges(flow: Value<'_>, path: &Path<'_>, check: &mut Check<'_>) {
    let mut ids = HashSet::new();
    for (index, judge) in flow.get_items("judges").enumerate() {
        let path = path.index(index);
        if let Some(id) = judge.get_text("id").filter(|&id| !ids.insert(id)) {
            let message = format_args!("an earlier judge already has the id {}", shown_id(id));
            check.report(Code::E214, &path.key("id"), message);
        }
        if let Some(rate) = judge.get("rate")
            && rate.number().is_some_and(|rate| !(0.0..=1.0).contains(&rate.approximate()))
        {
            let rate = shown("flow.judges.rate", rate);
            check.report(Code::E214, &path.key("rate"), format_args!("expected a rate from 0 to 1, found {rate}"));
        }
        match judge.get("range") {
            _ if !is_linear(judge) => {}
            None => check.report(Code::E214, &path, format_args!("expected a 'range', as the scale is linear")),
            Some(range) if Range::of(range).is_none() => {
                let message = format_args!("expected two numbers, the lower one first and neither beyond 2^53");
                check.report(Code::E214, &path.key("range"), message);
            }
            Some(_) => {}
        }
    }
}

/// Each judge's id with its range. Of judges with one id, only the first that has a range keeps it.
fn judges_ranges(flow: Value<'_>) -> Vec<(Box<[u8]>, Option<Range>)> {
    let mut with_range = HashSet::new();
    let judges = flow.get_items("judges").filter_map(|judge| {
        let id = judge.get_text("id")?;
        let range = judge.get("range").filter(|_| is_linear(judge)).and_then(Range::of);
        Some((brief_text(id).into(), range.filter(|_| with_range.insert(id))))
    });
    judges.collect()
}

pub(super) static E215: Rule = Rule {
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
fn check_objective(flow: Value<'_>, path: &Path<'_>, check: &mut Check<'_>) {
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
