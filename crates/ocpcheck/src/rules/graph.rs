//! The run graph: groups, nodes and edges.

use super::facts::define_link;
use super::lists::define;
use super::rule::Rule;
use super::{Check, Element, Facts, List, Lists, Reference, artifacts, attempts};
use crate::finding::{Code, Collector, Related};
use crate::halt::Result;
use crate::index::{Cycle, Id, Link, Namespace, Placed, Resolved};
use crate::json::{Path, text};
use crate::limits::{RELATED_LINKS, SHOWN_CYCLE, SHOWN_ID};
use crate::schema::Version::{V0_1, V0_2};
use crate::schema::document::{EDGE, GROUP, NODE, TIERS};
use crate::schema::{Fields, shown_id, shown_if_any};
use roaring::RoaringTreemap;

const MEND_END: &str = "Correct the id, or add the missing node to `nodes`.";

pub(super) static E110: Rule = Rule {
    since: V0_1,
    summary: "An edge's `from` is the id of a node.",
    mend: MEND_END,
    example: &[r#""edges": [{"from": "«biuld|build»", "to": "check", "tier": "verified"}]"#],
};

pub(super) static E111: Rule = Rule {
    since: V0_1,
    summary: "An edge's `to` is the id of a node.",
    mend: MEND_END,
    example: &[r#""edges": [{"from": "build", "to": "«chekc|check»", "tier": "verified"}]"#],
};

pub(super) static E115: Rule = Rule {
    since: V0_1,
    summary: "A node's `group` is the id of a group.",
    mend: "Correct the id, add the group to `groups`, or drop `group` from the node.",
    example: &[
        r#""nodes": [{"id": "build", "kind": "impl", "group": "«teem|team»"}]"#,
        r#""groups": [{"id": "team"}]"#,
    ],
};

pub(super) static E120: Rule = Rule {
    since: V0_1,
    summary: "A group's `parent` is the id of a group.",
    mend: "Correct the id or add the parent to `groups`. A group at the top has no `parent`.",
    example: &[r#""groups": [{"id": "org"}, {"id": "team", "parent": "«company|org»"}]"#],
};

pub(super) static E121: Rule = Rule {
    since: V0_1,
    summary: "No group is its own ancestor.",
    mend: "Drop or change the `parent` of the suspect, which the message names. That is the only group of the cycle whose \
           parent stands on the unusual side of it in `groups`, or else the cycle's last group in the file. `related` lists \
           the cycle, from the suspect on. Each separate knot needs a mend of its own.",
    example: &[r#""groups": [{"id": "org"«, "parent": "team"|»}, {"id": "team", "parent": "org"}]"#],
};

pub(super) static E122: Rule = Rule {
    since: V0_1,
    summary: "The `dep` and `fan_in` edges form no cycle. An edge without a `kind` is a `dep`; the other kinds may form cycles.",
    mend: "Look at the suspect first, which the message names. That is the only edge of the cycle that runs against the \
           order of `nodes`, or else the cycle's last edge in the file. `related` lists the cycle, from the suspect on. Each \
           separate knot needs a mend of its own, and `ocpcheck salvage --drop-invalid` drops suspects until no cycle is \
           left. Work that is sent back is a new attempt, not an edge.",
    example: &[r#""edges": [
    {"from": "build", "to": "check", "kind": "dep", "tier": "verified"}«,
    {"from": "check", "to": "build", "kind": "dep", "tier": "verified"}|»
  ]"#],
};

pub(super) static E160: Rule = Rule {
    since: V0_2,
    summary: "Every edge has a `tier`: `verified`, `heuristic` or `reported`.",
    mend: "Say how the edge is known: `verified` from a record, `heuristic` by inference, `reported` on somebody's word.",
    example: &[r#""edges": [{"from": "build", "to": "check"«|, "tier": "verified"»}]"#],
};

define_link! {
    /// A group has a parent. A later group with the same id replaces the link.
    Parent { group in Group, parent }, Last
}

define_link! {
    /// A `dep` or `fan_in` edge.
    Dependency { from in Node, to }, All
}

#[inline(never)]
pub(super) fn group<'t>(group: &impl Fields<'t>, check: &mut Check<'_>, facts: &mut Facts) {
    let id = define(Namespace::Group, group, const { GROUP.slot("id") }, facts);
    let parent = Reference::Parent.follow(group, const { GROUP.slot("parent") }, check, facts);
    if let (Some(group), Some(parent)) = (id, parent) {
        facts.ids.state_acyclic(Parent { group, parent });
    }
}

#[inline(always)]
pub(super) fn node<'t>(node: &impl Fields<'t>, check: &mut Check<'_>, facts: &mut Facts) {
    define(Namespace::Node, node, const { NODE.slot("id") }, facts);
    Reference::Group.follow(node, const { NODE.slot("group") }, check, facts);
}

#[inline(always)]
pub(super) fn edge<'t>(edge: &impl Fields<'t>, check: &mut Check<'_>, facts: &mut Facts) {
    let from = Reference::From.follow(edge, const { EDGE.slot("from") }, check, facts);
    let to = Reference::To.follow(edge, const { EDGE.slot("to") }, check, facts);
    let [tier, kind] = const { [EDGE.slot("tier"), EDGE.slot("kind")] };
    if !edge.is_among(tier, TIERS) {
        let tiers = std::fmt::from_fn(|out| out.write_str(&TIERS.join(", ")));
        let tier = shown_if_any("edges.tier", edge.get(tier));
        check.report(Code::E160, &Path::Root, format_args!("expected a tier, one of {tiers}; but it is {tier}"));
    }
    let element = match () {
        () if edge.is_among(kind, &["dep", "fan_in"]) || edge.get(kind).is_none() => Some(Element::EdgesDep),
        () if edge.is_among(kind, &["artifact"]) => Some(Element::EdgesArtifact),
        () if edge.is_among(kind, &["launch"]) => Some(Element::EdgesLaunch),
        () => edge.is_among(kind, &["spawn"]).then_some(Element::EdgesSpawn),
    };
    if let Some(element) = element {
        facts.elements.insert(element, check.record);
    }
    match (element, from, to) {
        (Some(Element::EdgesDep), Some(from), Some(to)) => facts.ids.state_acyclic(Dependency { from, to }),
        (Some(Element::EdgesLaunch), Some(from), Some(to)) => facts.ids.state(attempts::Launch { to, from }),
        _ => {}
    }
    let is_artifact = element == Some(Element::EdgesArtifact);
    let attempts = const { [EDGE.slot("from_attempt"), EDGE.slot("to_attempt")] };
    if is_artifact || attempts.iter().any(|&slot| edge.get(slot).is_some()) {
        artifacts::edge(edge, is_artifact, [from, to], check, facts);
    }
}

/// Reports a cycle among the groups, and one among the dependencies (E121 and E122).
pub(super) fn cycles(index: &Resolved<'_>, lists: &Lists, findings: &mut Collector<'_>) -> Result<()> {
    // A later group with the same id would replace a link. A later edge cannot undo one.
    if lists.is_complete(List::Groups) {
        cycle::<Parent>(Code::E121, List::Groups, "the groups' parents", index, lists, findings)?;
    }
    cycle::<Dependency>(Code::E122, List::Edges, "dep and fan_in edges", index, lists, findings)
}

fn cycle<L: Link>(
    code: Code,
    list: List,
    links: &str,
    index: &Resolved<'_>,
    lists: &Lists,
    findings: &mut Collector<'_>,
) -> Result<()> {
    let Some(tangle) = findings.filter().admits(code.bucket()).then(|| index.tangle::<L>()).transpose()?.flatten()
    else {
        return Ok(());
    };
    let knots = match tangle.knots {
        1 => "a cycle, in 1 knot".into(),
        count => format!("cycles, in {count} separate knots"),
    };
    let chosen = tangle.choose(|| index.proceed())?;
    let placed = index.place::<L>(&chosen.links[..chosen.links.len().min(RELATED_LINKS)])?;
    let name = |id| index.name(L::KIND.subject, id);
    let describe = |&Placed { record, from, to }: &Placed| Related {
        path: format!("$['{}'][{record}]", list.name()),
        from: text::shortened(&name(from), SHOWN_ID),
        to: text::shortened(&name(to), SHOWN_ID),
        index: record,
    };
    let related: Vec<_> = placed.iter().map(describe).collect();
    let why = match chosen.links.len() {
        1 => String::new(),
        _ if chosen.runs_against => format!(" runs against the order of the {}s and", L::KIND.subject),
        _ => " comes last in the file and".into(),
    };
    let members = placed.iter().take(SHOWN_CYCLE).map(|link| link.to.0).collect();
    let cycle = show(&Cycle { members, length: chosen.links.len() }, |number| name(Id(number)));
    let [from, to] = [placed[0].from, placed[0].to].map(|id| shown_id(&name(id)).to_string());
    let suspect = &related[0].path;
    findings.add_related(
        lists.position(list).into(),
        code.bucket().at(&Path::Root.key(list.name())),
        format_args!("{links} form {knots}; the suspect is {suspect}, from {from} to {to}, which{why} closes {cycle}"),
        &related,
    );
    Ok(())
}

impl List {
    /// The indexes of the list's records that go if the suspect of a cycle is dropped again and again, until there is no
    /// cycle or `most` have gone. The suspect that E121 or E122 names is among them.
    pub(crate) fn cycle_suspects(self, index: &Resolved<'_>, most: usize) -> Result<RoaringTreemap> {
        match self {
            List::Groups => suspects::<Parent>(index, most),
            List::Edges => suspects::<Dependency>(index, most),
            _ => Ok(RoaringTreemap::new()),
        }
    }
}

fn suspects<L: Link>(index: &Resolved<'_>, most: usize) -> Result<RoaringTreemap> {
    let Some(tangle) = index.tangle::<L>()? else { return Ok(RoaringTreemap::new()) };
    let links = index.place::<L>(&tangle.suspects(most, || index.proceed())?)?;
    Ok(links.iter().map(|link| link.record).collect())
}

pub(super) fn show<T: AsRef<[u8]>>(cycle: &Cycle, name: impl Fn(u32) -> T) -> String {
    let mut steps: Vec<_> = cycle.members.iter().map(|&member| shown_id(&name(member)).to_string()).collect();
    if cycle.length > steps.len() {
        steps.push(format!("… {} more", cycle.length - steps.len()));
    }
    steps.push(steps[0].clone());
    steps.join(" -> ")
}
