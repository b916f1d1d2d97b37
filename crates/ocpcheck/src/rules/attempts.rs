//! Attempts and outcomes.

use super::facts::define_link;
use super::lists::{self, define};
use super::rule::Rule;
use super::{Check, Element, Facts, Reference, cost};
use crate::finding::{Code, Collector};
use crate::halt::Result;
use crate::index::{Expected, Mention, Namespace, Resolved};
use crate::json::{Json, Path, canonical};
use crate::schema::Version::{V0_1, V0_2};
use crate::schema::document::{ATTEMPT, CAUSE, ORIGIN, OUTCOME, TERMINAL_STATUSES};
use crate::schema::{Fields, Slot, shown, shown_if_any};
use std::fmt;

pub(super) static E112: Rule = Rule {
    since: V0_1,
    summary: "An attempt's `node` is the id of a node.",
    mend: "Correct the id, or add the missing node to `nodes`.",
    example: &[r#""attempts": [{"id": "build.1", "node": "«compile|build»", "status": "working"}]"#],
};

pub(super) static E130: Rule = Rule {
    since: V0_1,
    summary: "When an attempt has ended, its `outcome.result` equals its `status`.",
    mend: "Decide how the attempt ended, and write that word in both places.",
    example: &[
        r#""attempts": [{"id": "build.1", "node": "build", "status": "done", "outcome": {"result": "«failed|done»"}}]"#,
    ],
};

pub(super) static W131: Rule = Rule {
    since: V0_1,
    summary: "An attempt that has ended has an `outcome`. Every status but `queued` and `working` is an end.",
    mend: "Add an `outcome` whose `result` is the status.",
    example: &[
        r#""attempts": [{"id": "build.1", "node": "build", "status": "done"«|, "outcome": {"result": "done"}»}]"#,
    ],
};

pub(super) static W132: Rule = Rule {
    since: V0_1,
    summary: "An attempt that is still `queued` or `working` has no `outcome`.",
    mend: "Bring the status up to date, or drop the outcome until the attempt ends.",
    example: &[
        r#""attempts": [{"id": "build.1", "node": "build", "status": "«working|done»", "outcome": {"result": "done"}}]"#,
    ],
};

pub(super) static W140: Rule = Rule {
    since: V0_1,
    summary: "An attempt's `cause.ref` is the id of an attempt.",
    mend: "Correct the id, add the earlier attempt, or drop `ref`.",
    example: &[r#""attempts": [
    {"id": "check.1", "node": "check", "status": "working"},
    {"id": "build.2", "node": "build", "status": "queued", "cause": {"type": "sent_back", "ref": "«check|check.1»"}}
  ]"#],
};

pub(super) static W141: Rule = Rule {
    since: V0_1,
    summary: "An attempt's `outcome.via` is the id of a node.",
    mend: "Name the node that settled the attempt, or drop `via`.",
    example: &[r#""attempts": [
    {"id": "build.1", "node": "build", "status": "done", "outcome": {"result": "done", "via": "«ci|check»"}}
  ]"#],
};

const LAUNCH_EDGE: &str = r#""edges": [{"from": "build", "to": "check", "kind": "launch", "tier": "verified"}]"#;

pub(super) static E119: Rule = Rule {
    since: V0_2,
    summary: "An attempt's `origin.launched_by` is null or the id of another attempt.",
    mend: "Name the attempt that launched this one, not its node. Write `null` if it is not in the document.",
    example: &[
        LAUNCH_EDGE,
        r#""attempts": [
    {"id": "build.1", "node": "build", "status": "working"},
    {"id": "check.1", "node": "check", "status": "working", "origin":
      {"launched_by": "«build|build.1»", "workspace": null, "external": false, "how": null, "tier": "verified"}}
  ]"#,
    ],
};

pub(super) static E161: Rule = Rule {
    since: V0_2,
    summary: "When one attempt launched another, a `launch` edge runs from the first one's node to the second one's.",
    mend: "Add that edge, with `kind` `launch`, or correct `origin.launched_by`.",
    example: &[
        r#""edges": [{"from": "build", "to": "check", "kind": "«dep|launch»", "tier": "verified"}]"#,
        r#""attempts": [
    {"id": "build.1", "node": "build", "status": "working"},
    {"id": "check.1", "node": "check", "status": "working", "origin":
      {"launched_by": "build.1", "workspace": null, "external": false, "how": null, "tier": "verified"}}
  ]"#,
    ],
};

pub(super) static E165: Rule = Rule {
    since: V0_2,
    summary: "An `origin` that is `external` has no `launched_by`.",
    mend: "Set `external` to false if an attempt of this run was the launcher, and `launched_by` to null if not.",
    example: &[
        LAUNCH_EDGE,
        r#""attempts": [
    {"id": "build.1", "node": "build", "status": "working"},
    {"id": "check.1", "node": "check", "status": "working", "origin":
      {"launched_by": "build.1", "workspace": null, "external": «true|false», "how": null, "tier": "verified"}}
  ]"#,
    ],
};

define_link! {
    /// An attempt ran at a node. Of attempts with one id, the last counts.
    RanAt { attempt in Attempt, node }, Last
}

define_link! {
    /// An attempt launched one that ran at `node`.
    LaunchedBy { launcher in Attempt, node }, All
}

define_link! {
    /// A `launch` edge. Its subject is `to`, because one node may launch millions.
    Launch { to in Node, from }, Set
}

#[inline(never)]
pub(super) fn attempt<'t>(attempt: &impl Fields<'t>, check: &mut Check<'_>, facts: &mut Facts) {
    let [own_id, node] = const { [ATTEMPT.slot("id"), ATTEMPT.slot("node")] };
    let id = define(Namespace::Attempt, attempt, own_id, facts);
    let node = comparable(Reference::AttemptNode.follow(attempt, node, check, facts), attempt, node, facts);
    if let Some(attempt) = id {
        facts.ids.state(RanAt { attempt, node });
    }
    outcome(attempt, check, facts);
    if let Some(cause) = attempt.object(const { ATTEMPT.slot("cause") }) {
        Reference::Cause.follow(&cause, const { CAUSE.slot("ref") }, check, facts);
    }
    if let Some(origin) = attempt.object(const { ATTEMPT.slot("origin") })
        && let Some(launcher) = origin.get(const { ORIGIN.slot("launched_by") }).filter(|launcher| !launcher.is_null())
    {
        let path = Path::Root.key("origin");
        if origin.get(const { ORIGIN.slot("external") }).and_then(Json::boolean) == Some(true) {
            let launcher = shown("attempts.origin.launched_by", launcher);
            check.report(Code::E165, &path, format_args!("the origin is external, yet launched by {launcher}"));
        }
        if id.is_some() && launcher.text() == attempt.get(own_id).and_then(Json::text) {
            let launcher = shown("attempts.origin.launched_by", launcher);
            let message = format_args!("expected another attempt, but {launcher} is this one");
            check.report(Code::E119, &path.key("launched_by"), message);
        } else if let Some(launcher) = Reference::LaunchedBy.follow_item(Some(launcher), 0, check, facts) {
            facts.ids.expect(LaunchedBy { launcher, node }, Reference::LaunchedBy as u8);
        }
    }
    if let Some(cost) = attempt.object(const { ATTEMPT.slot("cost") }) {
        cost::check(&cost, check, facts);
    }
}

/// An id by which a member that should name a node can be compared with another, whatever either holds.
#[inline(always)]
pub(super) fn comparable<'t>(id: Option<Mention>, record: &impl Fields<'t>, slot: Slot, facts: &mut Facts) -> Mention {
    let id = id.unwrap_or_else(|| facts.ids.mention(Namespace::Node, &canonical::identity(record.get(slot))));
    facts.ids.pin(id)
}

#[inline(always)]
fn outcome<'t>(attempt: &impl Fields<'t>, check: &mut Check<'_>, facts: &mut Facts) {
    let status = attempt.get(const { ATTEMPT.slot("status") });
    let is_terminal = attempt.is_among(const { ATTEMPT.slot("status") }, TERMINAL_STATUSES);
    let (path, shown_status) = (Path::Root.key("outcome"), move || shown_if_any("attempts.status", status));
    let Some(outcome) = attempt.object(const { ATTEMPT.slot("outcome") }) else {
        if is_terminal {
            let message = format_args!("expected an outcome, as the status is {}", shown_status());
            check.report(Code::W131, &Path::Root, message);
        }
        return;
    };
    let result = outcome.get(const { OUTCOME.slot("result") });
    if !is_terminal {
        let message = format_args!("expected no outcome before the end, and the status is {}", shown_status());
        check.report(Code::W132, &path, message);
    } else if !canonical::equal(result, status) {
        let result = shown_if_any("attempts.outcome.result", result);
        let message = format_args!("expected the status, {}, but the result is {result}", shown_status());
        check.report(Code::E130, &path.key("result"), message);
    }
    Reference::Via.follow(&outcome, const { OUTCOME.slot("via") }, check, facts);
    if outcome.get(const { OUTCOME.slot("evidence") }).is_some() {
        facts.elements.insert(Element::OutcomeEvidence, check.record);
    }
}

/// E161 takes two joins: from the launcher to its node, then from the two nodes to an edge.
pub(super) fn launches(index: &Resolved<'_>, findings: &mut Collector<'_>) -> Result<()> {
    let mut edges = Expected::default();
    index.join::<LaunchedBy, RanAt>(|site, _, launched, nodes| match nodes.only() {
        Some(from) => edges.push(index, site, Launch { to: launched.node, from }),
        None => Ok(()),
    })?;
    index.join_expected(&edges, |site, _, Launch { to, from }, launchers| {
        if !index.is_defined(Namespace::Node, from) || !launchers.contains(from) {
            let message = fmt::from_fn(|out| {
                let [from, to] = [from, to].map(|node| lists::show_id(index, Namespace::Node, node));
                write!(out, "expected a launch edge from the launcher's node, {from}, to this attempt's node, {to}")
            });
            Reference::LaunchedBy.report_at(site, Code::E161, message, index, findings);
        }
        Ok(())
    })
}
