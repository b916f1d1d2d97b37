//! Attempts and outcomes.

use super::lists::define;
use super::rule::Rule;
use super::{Check, Element, Notes, Reference, cost};
use crate::finding::{Code, Collector};
use crate::halt::Result;
use crate::index::{Claim, Journal, Key, Namespace, Relation, Resolved, Row, Site};
use crate::json::{Path, Shown, Value, canonical};
use crate::schema::Members;
use crate::schema::Version::{V0_1, V0_2};
use crate::schema::document::{ATTEMPT, TERMINAL_STATUSES};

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

#[inline]
pub(super) fn attempt(attempt: &Members<'_>, check: &mut Check<'_>, notes: &mut Notes) {
    let id = define(Namespace::Attempt, attempt, const { ATTEMPT.slot("id") }, notes);
    let node = attempt.get(const { ATTEMPT.slot("node") });
    let node = comparable(Reference::AttemptNode.follow(node, check, notes), node, notes);
    if let Some(id) = id {
        notes.facts.relate(Relation::AttemptNode, id, node);
    }
    outcome(attempt, check, notes);
    if let Some(cause) = attempt.object(const { ATTEMPT.slot("cause") }) {
        Reference::Cause.follow(cause.get("ref"), check, notes);
    }
    if let Some(origin) = attempt.object(const { ATTEMPT.slot("origin") })
        && let Some(launcher) = origin.get("launched_by").filter(|launcher| !launcher.is_null())
    {
        let path = Path::Root.key("origin");
        if origin.get("external").and_then(Value::boolean) == Some(true) {
            check.report(Code::E165, &path, format_args!("the origin is external, yet launched by {launcher}"));
        }
        if id.is_some() && launcher.text() == attempt.text(const { ATTEMPT.slot("id") }) {
            let message = format_args!("expected another attempt, but {launcher} is this one");
            check.report(Code::E119, &path.key("launched_by"), message);
        } else if let Some(launcher) = Reference::LaunchedBy.follow(Some(launcher), check, notes) {
            notes.facts.claim(Claim::Launched, 0, launcher, node);
        }
    }
    if let Some(cost) = attempt.object(const { ATTEMPT.slot("cost") }) {
        cost::check(cost, check, notes);
    }
}

/// A key by which a member that should name a node can be compared with another, whatever either holds.
#[inline]
pub(super) fn comparable(key: Option<Key>, value: Option<Value<'_>>, notes: &mut Notes) -> Key {
    let keys = &mut notes.facts.keys;
    let key = key.unwrap_or_else(|| keys.add(Namespace::Node, &canonical::identity(value)));
    keys.pin(key)
}

#[inline]
fn outcome(attempt: &Members<'_>, check: &mut Check<'_>, notes: &mut Notes) {
    let status = attempt.get(const { ATTEMPT.slot("status") });
    let is_terminal = status.is_some_and(|status| status.is_among(TERMINAL_STATUSES));
    let path = Path::Root.key("outcome");
    let Some(outcome) = attempt.object(const { ATTEMPT.slot("outcome") }) else {
        if is_terminal {
            check.report(
                Code::W131,
                &Path::Root,
                format_args!("expected an outcome, as the status is {}", Shown(status)),
            );
        }
        return;
    };
    let result = outcome.get("result");
    if !is_terminal {
        let message = format_args!("expected no outcome before the end, and the status is {}", Shown(status));
        check.report(Code::W132, &path, message);
    } else if !canonical::equal(result, status) {
        let message = format_args!("expected the status, {}, but the result is {}", Shown(status), Shown(result));
        check.report(Code::E130, &path.key("result"), message);
    }
    Reference::Via.follow(outcome.get("via"), check, notes);
    if notes.contents.lacks(Element::OutcomeEvidence) && outcome.get("evidence").is_some() {
        notes.contents.insert(Element::OutcomeEvidence, check.record);
    }
}

/// E161 takes two joins: from the launcher to its node, then from the two nodes to an edge.
pub(super) fn launches(index: &Resolved<'_>, findings: &mut Collector<'_>) -> Result<()> {
    let mut between_nodes = Journal::default();
    index.join(index.claims(Claim::Launched), Relation::AttemptNode, Row::Last, |site, nodes| match nodes.first() {
        Some(&from) => between_nodes.push(index.store(), &Site { first: site.second, second: from, ..*site }),
        None => Ok(()),
    })?;
    index.join(&between_nodes, Relation::Launch, Row::Set, |site, launchers| {
        if !index.is_defined(Namespace::Node, site.second) || launchers.binary_search(&site.second).is_err() {
            Reference::LaunchedBy.report(Code::E161, site.into(), 0, findings, || {
                let [from, to] =
                    [site.second, site.first].map(|node| canonical::show(&index.name(Namespace::Node, node)));
                format!("expected a launch edge from the launcher's node, {from}, to this attempt's node, {to}")
            });
        }
        Ok(())
    })
}
