//! What tells apart the signals, the preferences, and the attempts of one node.

use crate::finding::{Code, Collector, Condition};
use crate::halt::Result;
use crate::index::{Mention, Namespace, Resolved};
use crate::json::{Json, Path, Value, canonical};
use crate::rules::link::{self, define_link};
use crate::rules::rule::Rule;
use crate::rules::{Check, Facts, lists};
use crate::schema::Version::{V0_1, V0_3};
use crate::schema::document::ATTEMPT;
use crate::schema::{Fields, Visibility, shown_id};
use hashbrown::HashSet;
use roaring::RoaringBitmap;
use std::fmt;

pub(in crate::rules) static X011: Rule = Rule {
    since: V0_1,
    summary: "No two attempts of one node have the same `n`. From 0.3, no two of `run.signals` have the same `id`, nor \
              two of `run.preferences`.",
    mend: "Number the attempts of each node from 1, and give each signal and preference an id of its own.",
    example: &[r#""attempts": [
    {"id": "build.1", "node": "build", "n": 1, "status": "working"},
    {"id": "build.2", "node": "build", "n": «1|2», "status": "queued"}
  ]"#],
};

define_link! {
    /// An attempt takes a turn: its `n` and its node, spelled as one name so that the index numbers the pair.
    Takes { turn in Artifact, nothing }, All
}

pub(super) fn ids(run: Value<'_>, path: &Path<'_>, check: &mut Check<'_>) {
    for (list, noun) in [("signals", "signal"), ("preferences", "preference")] {
        let mut seen = HashSet::new();
        for (index, item) in run.get_items(list).enumerate() {
            if let Some(id) = item.get_text("id").filter(|&id| !seen.insert(id)) {
                let message = format_args!("an earlier {noun} already has the id {}", shown_id(id));
                let bucket = Code::X011.when(Condition::since(V0_3));
                check.report_in(bucket, &path.key(list).index(index).key("id"), message);
            }
        }
    }
}

pub(super) fn note_ordinal<'t>(attempt: &impl Fields<'t>, check: &Check<'_>, facts: &mut Facts) {
    if check.admits(Code::X011.bucket())
        && let Some(n) = attempt.get(const { ATTEMPT.slot("n") }).and_then(Json::number)
        && (n.is_whole() && n.approximate() >= 1.0)
        && let Some(node) = attempt.get(const { ATTEMPT.slot("node") }).and_then(Json::text)
    {
        let name = [&[canonical::IDENTITY_MARK], n.digits().as_bytes(), b" ", &node].concat();
        let turn = link::name(&name, &mut facts.ids);
        facts.ids.expect(Takes { turn, nothing: Mention::NONE }, 0);
    }
}

/// Reports each attempt whose turn an earlier one has taken.
pub(super) fn ordinals(index: &Resolved<'_>, findings: &mut Collector<'_>) -> Result<()> {
    let mut taken = RoaringBitmap::new();
    index.each_expected(|site, Takes { turn, .. }| {
        if !taken.insert(turn.0) {
            let message = fmt::from_fn(|out| {
                let name = index.name(Namespace::Artifact, turn);
                let mut parts = name.splitn(2, |&byte| byte == b' ').map(|part| Visibility::ID.show_identity(part));
                let [n, node] = [parts.next(), parts.next()].map(Option::unwrap_or_default);
                write!(out, "an earlier attempt at node {node} already has the number {n}")
            });
            lists::report_at(site, Code::X011.bucket().at(&Path::Root.key("n")), message, index, findings);
        }
    })
}
