//! The `flow` of a flow document: its digest and its inputs, and what its runs are compared with.

pub(super) mod allow;
pub(super) mod judges;
pub(super) mod objective;

use super::canonical_workflow::write_or;
use super::digest::{Hasher, brief_text};
use super::rule::{FLOW_KIND, Rule, flow};
use super::{Check, configuration};
use crate::finding::Code;
use crate::json::canonical::Output;
use crate::json::{Json, Path, Value, text};
use crate::schema::Version::V0_4;
use crate::schema::{Visibility, shown, shown_id};
use crate::spill::Pack;
use hashbrown::HashSet;
use judges::Range;
use serde::{Deserialize, Serialize};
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
    allow::check(flow, &path.key("allow"), check);
    judges::check(flow, &path.key("judges"), check);
    objective::check(flow, path, check);
    let inputs = flow.get("inputs");
    inputs.inspect(|&inputs| self::inputs(inputs, &path.key("inputs"), check));
    Some(FlowFacts {
        name: FlowName::of(flow)?,
        digest: digest?,
        inputs: inputs.and_then(|inputs| inputs.get("ids")).filter(|ids| ids.is_array()).map(pack_texts),
        judges: judges::ranges(flow),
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
