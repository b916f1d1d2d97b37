//! Artifacts, and the edges that carry them.

use super::attempts::{RanAt, comparable};
use super::facts::define_link;
use super::lists::{self, define};
use super::rule::{ATTEMPTS, Rule};
use super::{Check, Facts, Reference};
use crate::finding::{Code, Collector};
use crate::halt::Result;
use crate::index::{Id, Link, Mention, Namespace, Resolved};
use crate::json::{Json, Path, canonical};
use crate::schema::Version::V0_2;
use crate::schema::document::{ARTIFACT, EDGE};
use crate::schema::{Fields, Slot, Visibility, shown, shown_if_any};
use std::fmt;

/// The `artifacts` of an example, given the members that matter to it.
macro_rules! patch {
    ($members:literal) => {
        concat!(
            r#""artifacts": [
    {"id": "patch", "path": "a.diff", "kind": {"value": "code", "tier": "verified"}, "first_write_at": null,
     "#,
            $members,
            "}\n  ]"
        )
    };
}

const PATCH: &str =
    patch!(r#""producer": "build.1", "writers": ["build.1"], "consumers": ["check.1"], "n_writes": 1, "n_reads": 1"#);

pub(super) static E116: Rule = Rule {
    since: V0_2,
    summary: "An edge of kind `artifact` has an `artifact`.",
    mend: "Add the id of the artifact that the edge carries, or choose another `kind`.",
    example: &[
        ATTEMPTS,
        PATCH,
        r#""edges": [{"from": "build", "to": "check", "kind": "artifact", "tier": "verified",
    «|"artifact": "patch", »"from_attempt": "build.1", "to_attempt": "check.1"}]"#,
    ],
};

pub(super) static E117: Rule = Rule {
    since: V0_2,
    summary: "The `artifact` of an artifact edge is the id of an artifact.",
    mend: "Write the artifact's `id`, not its `path`, or add it to `artifacts`.",
    example: &[
        ATTEMPTS,
        PATCH,
        r#""edges": [{"from": "build", "to": "check", "kind": "artifact", "tier": "verified",
    "artifact": "«a.diff|patch»", "from_attempt": "build.1", "to_attempt": "check.1"}]"#,
    ],
};

pub(super) static E118: Rule = Rule {
    since: V0_2,
    summary: "An artifact's `producer`, `writers` and `consumers` are ids of attempts.",
    mend: "Name attempts, not nodes, or add the missing attempt.",
    example: &[
        ATTEMPTS,
        patch!(
            r#""producer": "build.1", "writers": ["build.1"], "consumers": ["«check|check.1»"], "n_writes": 1, "n_reads": 1"#
        ),
    ],
};

pub(super) static E123: Rule = Rule {
    since: V0_2,
    summary: "An edge's `from_attempt` and `to_attempt` are ids of attempts.",
    mend: "Correct the id, or add the missing attempt.",
    example: &[
        ATTEMPTS,
        r#""edges": [{"from": "build", "to": "check", "tier": "verified", "from_attempt": "build.«2|1»"}]"#,
    ],
};

pub(super) static E124: Rule = Rule {
    since: V0_2,
    summary: "An edge's `from_attempt` ran at its `from` node, and its `to_attempt` at its `to` node.",
    mend: "Make the edge's ends and its attempts agree. They are often swapped.",
    example: &[
        ATTEMPTS,
        r#""edges": [{"from": "build", "to": "check", "tier": "verified", "from_attempt": "«check|build».1"}]"#,
    ],
};

pub(super) static E125: Rule = Rule {
    since: V0_2,
    summary: "An edge of kind `artifact` has both `from_attempt` and `to_attempt`.",
    mend: "Add the attempt that produced the artifact and the one that read it.",
    example: &[
        ATTEMPTS,
        PATCH,
        r#""edges": [{"from": "build", "to": "check", "kind": "artifact", "tier": "verified",
    "artifact": "patch", "from_attempt": "build.1"«|, "to_attempt": "check.1"»}]"#,
    ],
};

pub(super) static E162: Rule = Rule {
    since: V0_2,
    summary: "An artifact's `producer` is the first of its `writers`.",
    mend: "List the writers in the order of their first write, and make the first one the producer.",
    example: &[
        ATTEMPTS,
        patch!(
            r#""producer": "«check|build».1", "writers": ["build.1", "check.1"], "consumers": [], "n_writes": 2, "n_reads": 0"#
        ),
    ],
};

pub(super) static E163: Rule = Rule {
    since: V0_2,
    summary: "An artifact's `n_writes` is at least its number of writers, and `n_reads` at least its number of consumers.",
    mend: "Count every write and read, or write `null` for a count that is not known.",
    example: &[
        ATTEMPTS,
        patch!(
            r#""producer": "build.1", "writers": ["build.1"], "consumers": ["check.1"], "n_writes": 1, "n_reads": «0|null»"#
        ),
    ],
};

pub(super) static E164: Rule = Rule {
    since: V0_2,
    summary: "An artifact edge runs from the artifact's `producer` to one of its `consumers`.",
    mend: "Add the reading attempt to `consumers`, or correct the edge's `from_attempt` or `to_attempt`.",
    example: &[
        ATTEMPTS,
        patch!(
            r#""producer": "build.1", "writers": ["build.1"], "consumers": [«|"check.1"»], "n_writes": 1, "n_reads": 1"#
        ),
        r#""edges": [{"from": "build", "to": "check", "kind": "artifact", "tier": "verified",
    "artifact": "patch", "from_attempt": "build.1", "to_attempt": "check.1"}]"#,
    ],
};

pub(super) static E166: Rule = Rule {
    since: V0_2,
    summary: "An artifact has at least one writer, and lists no attempt twice in `writers` or in `consumers`.",
    mend: "List each attempt once. Repeated writes and reads are counted in `n_writes` and `n_reads`.",
    example: &[
        ATTEMPTS,
        patch!(
            r#""producer": "build.1", "writers": ["build.1"«, "build.1"|»], "consumers": [], "n_writes": 2, "n_reads": 0"#
        ),
    ],
};

pub(super) static E167: Rule = Rule {
    since: V0_2,
    summary: "An artifact's `writers` and `consumers` are arrays.",
    mend: "Write an empty list as `[]`, not as `null`.",
    example: &[
        ATTEMPTS,
        patch!(r#""producer": "build.1", "writers": ["build.1"], "consumers": «null|[]», "n_writes": 1, "n_reads": 0"#),
    ],
};

define_link! {
    /// An artifact has this producer. Of artifacts with one id, the last counts.
    Produced { artifact in Artifact, attempt }, Last
}

define_link! {
    /// An artifact has this consumer. Each artifact starts its list afresh with [`Mention::NONE`].
    Consumed { artifact in Artifact, attempt }, Set
}

#[inline(never)]
pub(super) fn artifact<'t>(artifact: &impl Fields<'t>, check: &mut Check<'_>, facts: &mut Facts) {
    let id = define(Namespace::Artifact, artifact, const { ARTIFACT.slot("id") }, facts);
    let slot = const { ARTIFACT.slot("producer") };
    let attempt = Reference::Producer.follow(artifact, slot, check, facts).unwrap_or(Mention::NONE);
    let producer = artifact.get(slot);
    if let Some(artifact) = id {
        facts.ids.state(Produced { artifact, attempt });
        facts.ids.state(Consumed { artifact, attempt: Mention::NONE });
    }
    let writers = attempt_list(artifact, const { [ARTIFACT.slot("writers"), ARTIFACT.slot("n_writes")] }, check);
    let consumers = attempt_list(artifact, const { [ARTIFACT.slot("consumers"), ARTIFACT.slot("n_reads")] }, check);
    match writers.map(|writers| writers.items().next()) {
        Some(None) => {
            check.report(Code::E166, &Path::Root.key("writers"), format_args!("expected a writer, found none"))
        }
        Some(Some(first)) if !canonical::equal(Some(first), producer) => {
            let (first, producer) = (shown("artifacts.writers", first), shown_if_any("artifacts.producer", producer));
            let message = format_args!("expected the first writer, {first}, but the producer is {producer}");
            check.report(Code::E162, &Path::Root.key("producer"), message);
        }
        _ => {}
    }
    for (writer, item) in writers.into_iter().flat_map(Json::items).zip(0..) {
        Reference::Writer.follow_item(Some(writer), item, check, facts);
    }
    for (consumer, item) in consumers.into_iter().flat_map(Json::items).zip(0..) {
        if let (Some(artifact), Some(attempt)) =
            (id, Reference::Consumer.follow_item(Some(consumer), item, check, facts))
        {
            facts.ids.state(Consumed { artifact, attempt });
        }
    }
}

/// Checks `writers` or `consumers`, and its count. Returns the list if it is an array.
#[inline]
fn attempt_list<'t, F: Fields<'t>>(artifact: &F, [slot, count]: [Slot; 2], check: &mut Check<'_>) -> Option<F::Value> {
    let (name, list) = (ARTIFACT.field(slot).name, artifact.get(slot)?);
    let path = Path::Root.key(name);
    if !list.is_array() {
        let list = Visibility::of(ARTIFACT.field(slot).of).show(list);
        check.report(Code::E167, &path, format_args!("expected an array of attempt ids, found {list}"));
        return None;
    }
    let distinct = artifact.distinct_items(slot);
    let length = distinct.unwrap_or_else(|| list.items().count());
    if distinct.is_none() && length > 1 {
        for (index, item) in canonical::repeats(list).filter(|(_, item)| !item.is_array() && !item.is_object()) {
            let item = Visibility::of(ARTIFACT.field(slot).of).item().show(item);
            check.report(Code::E166, &path.index(index), format_args!("{item} is already among the {name}"));
        }
    }
    if let Some(value) = artifact.get(count)
        && value.number().is_some_and(|number| number.is_whole() && number.approximate() < length as f64)
    {
        let value = Visibility::of(ARTIFACT.field(count).of).show(value);
        let message = format_args!("expected at least {length}, the number of {name}; found {value}");
        check.report(Code::E163, &Path::Root.key(ARTIFACT.field(count).name), message);
    }
    Some(list)
}

/// Checks an edge's attempts, and what it carries if it `is_artifact`. `nodes` are its `from` and `to`.
#[inline(never)]
pub(super) fn edge<'t>(
    edge: &impl Fields<'t>,
    is_artifact: bool,
    nodes: [Option<Mention>; 2],
    check: &mut Check<'_>,
    facts: &mut Facts,
) {
    let named = const { EDGE.slot("artifact") };
    let artifact = if is_artifact { Reference::Artifact.follow(edge, named, check, facts) } else { None };
    if is_artifact && artifact.is_none() {
        let named = shown_if_any("edges.artifact", edge.get(named));
        let message = format_args!("expected an artifact edge to name its artifact, but that is {named}");
        check.report(Code::E116, &Path::Root, message);
    }
    let mut end = |reference: Reference, [attempt, node]: [Slot; 2], node_id| {
        if is_artifact && edge.get(attempt).is_none_or(Json::is_null) {
            let name = EDGE.field(attempt).name;
            check.report(Code::E125, &Path::Root, format_args!("expected an artifact edge to have a '{name}'"));
        }
        let attempt = reference.follow(edge, attempt, check, facts)?;
        let node = comparable(node_id, edge, node, facts);
        facts.ids.expect(RanAt { attempt, node }, reference as u8);
        Some(attempt)
    };
    let producer = end(Reference::FromAttempt, const { [EDGE.slot("from_attempt"), EDGE.slot("from")] }, nodes[0]);
    let consumer = end(Reference::ToAttempt, const { [EDGE.slot("to_attempt"), EDGE.slot("to")] }, nodes[1]);
    if let Some((artifact, attempt)) = artifact.zip(producer) {
        facts.ids.expect(Produced { artifact, attempt }, Reference::FromAttempt as u8);
    }
    if let Some((artifact, attempt)) = artifact.zip(consumer) {
        facts.ids.expect(Consumed { artifact, attempt }, Reference::ToAttempt as u8);
    }
}

/// Checks that the attempts of each edge ran at its nodes (E124).
pub(super) fn edge_ends(index: &Resolved<'_>, findings: &mut Collector<'_>) -> Result<()> {
    index.join::<RanAt, RanAt>(|site, member, expected, nodes| {
        if let Some(node) = nodes.only().filter(|&node| node != expected.node) {
            let message = fmt::from_fn(|out| {
                let attempt = lists::show_id(index, Namespace::Attempt, expected.attempt);
                let [end, node] = [expected.node, node].map(|node| lists::show_id(index, Namespace::Node, node));
                write!(out, "expected an attempt at node {end}, but {attempt} ran at {node}")
            });
            Reference::numbered(member).report_at(site, Code::E124, message, index, findings);
        }
        Ok(())
    })
}

/// Checks each `artifact` edge against its artifact's producer and consumers (E164).
pub(super) fn flow(index: &Resolved<'_>, findings: &mut Collector<'_>) -> Result<()> {
    flow_end::<Produced>("the producer", index, findings)?;
    flow_end::<Consumed>("a consumer", index, findings)
}

fn flow_end<L: Link<End = Id>>(role: &str, index: &Resolved<'_>, findings: &mut Collector<'_>) -> Result<()> {
    index.join::<L, L>(|site, member, expected, attempts| {
        let [artifact, attempt] = expected.into_ends();
        let both_exist = !attempts.is_empty() && index.is_defined(Namespace::Attempt, attempt);
        if both_exist && !attempts.contains(attempt) {
            let message = fmt::from_fn(|out| {
                let artifact = lists::show_id(index, Namespace::Artifact, artifact);
                let attempt = lists::show_id(index, Namespace::Attempt, attempt);
                write!(out, "expected {role} of artifact {artifact}, but {attempt} is not")
            });
            Reference::numbered(member).report_at(site, Code::E164, message, index, findings);
        }
        Ok(())
    })
}
