//! Ids and lists: the six arrays of records.

use super::rule::{ATTEMPTS, Rule};
use super::{Check, Element, Member, Notes, artifacts, attempts, events, graph};
use crate::finding::{Bucket, Code, Collector, Condition};
use crate::index::{Key, Namespace, Site};
use crate::json::{Path, Position, Value, text};
use crate::schema::Version::{V0_1, V0_2};
use crate::schema::document::{ARTIFACT, ATTEMPT, EDGE, EVENT, GROUP, NODE};
use crate::schema::{Members, Shape, Slot, Type};
use std::fmt;
use strum::{EnumCount, VariantArray};

const MEND_DUPLICATE: &str = "Give the later record an id of its own, or drop it if it was written twice.";

pub(super) static E100: Rule = Rule {
    since: V0_1,
    summary: "No two nodes have the same `id`.",
    mend: MEND_DUPLICATE,
    example: &[r#""nodes": [{"id": "build", "kind": "impl"}, {"id": "«build|check»", "kind": "test"}]"#],
};

pub(super) static E101: Rule = Rule {
    since: V0_1,
    summary: "No two attempts have the same `id`.",
    mend: "Give each retry a new id. When an attempt's status changes, rewrite its record instead of adding one.",
    example: &[r#""attempts": [
    {"id": "build.1", "node": "build", "status": "working"},
    {"id": "build.«1|2»", "node": "build", "status": "queued"}
  ]"#],
};

pub(super) static E102: Rule = Rule {
    since: V0_1,
    summary: "No two groups have the same `id`.",
    mend: MEND_DUPLICATE,
    example: &[r#""groups": [{"id": "team"}, {"id": "«team|other»"}]"#],
};

pub(super) static E103: Rule = Rule {
    since: V0_2,
    summary: "No two artifacts have the same `id`.",
    mend: MEND_DUPLICATE,
    example: &[
        ATTEMPTS,
        r#""artifacts": [
    {"id": "patch", "path": "a.diff", "kind": {"value": "code", "tier": "verified"}, "producer": "build.1",
     "writers": ["build.1"], "consumers": [], "first_write_at": null, "n_writes": 1, "n_reads": 0},
    {"id": "«patch|patch2»", "path": "b.diff", "kind": {"value": "code", "tier": "verified"}, "producer": "build.1",
     "writers": ["build.1"], "consumers": [], "first_write_at": null, "n_writes": 1, "n_reads": 0}
  ]"#,
    ],
};

pub(super) static E104: Rule = Rule {
    since: V0_1,
    summary: "`nodes`, `edges`, `attempts`, `events`, `groups` and, from 0.2, `artifacts` are arrays.",
    mend: "Write an empty list as `[]`, not as `null`.",
    example: &[r#""edges": «null|[]»"#],
};

#[derive(Clone, Copy, PartialEq, Eq, EnumCount, VariantArray)]
pub(crate) enum List {
    Groups,
    Nodes,
    Edges,
    Attempts,
    Artifacts,
    Events,
}

impl List {
    pub fn name(self) -> &'static str {
        ["groups", "nodes", "edges", "attempts", "artifacts", "events"][self as usize]
    }

    /// The namespace of its records' ids, and the code for a duplicate.
    fn ids(self) -> Option<(Namespace, Code)> {
        match self {
            List::Nodes => Some((Namespace::Node, Code::E100)),
            List::Attempts => Some((Namespace::Attempt, Code::E101)),
            List::Groups => Some((Namespace::Group, Code::E102)),
            List::Artifacts => Some((Namespace::Artifact, Code::E103)),
            List::Edges | List::Events => None,
        }
    }

    pub fn namespace(self) -> Option<Namespace> {
        self.ids().map(|(namespace, _)| namespace)
    }

    /// Checks a batch of the list's records.
    pub fn check<'t>(self, records: impl Iterator<Item = Value<'t>>, check: &mut Check<'_>, notes: &mut Notes) {
        check.described = check.versions & Member::List(self).field().versions;
        match self {
            List::Groups => notes.contents.insert(Element::Groups, 0),
            List::Artifacts => notes.contents.insert(Element::Artifacts, 0),
            List::Events => notes.contents.insert(Element::Events, 0),
            _ => {}
        }
        match self {
            List::Groups => each(records, &GROUP, graph::group, check, notes),
            List::Nodes => each(records, &NODE, graph::node, check, notes),
            List::Edges => each(records, &EDGE, graph::edge, check, notes),
            List::Attempts => each(records, &ATTEMPT, attempts::attempt, check, notes),
            List::Artifacts => each(records, &ARTIFACT, artifacts::artifact, check, notes),
            List::Events => each(records, &EVENT, events::event, check, notes),
        }
    }

    pub(super) fn report_not_an_array(self, found: &str, check: &mut Check<'_>) {
        let bucket = Code::E104.when(Condition::ruled_by(Member::List(self).field().versions));
        let message = format_args!("expected '{}' to be an array, found {found}", self.name());
        check.report_in(bucket, &Path::Root.key(self.name()), message);
    }
}

/// Checks each record against its shape, and then by the `rules` of its list.
#[inline(never)]
fn each<'t>(
    records: impl Iterator<Item = Value<'t>>,
    shape: &'static Shape,
    rules: impl Fn(&Members<'t>, &mut Check<'_>, &mut Notes),
    check: &mut Check<'_>,
    notes: &mut Notes,
) {
    let mut records = records.peekable();
    let Some(mut members) = records.peek().copied().map(Members::none) else { return };
    for (value, record) in records.zip(0..) {
        (check.record, notes.facts.record, members.object) = (record, record, value);
        if value.is_object() {
            check.object(shape, &mut members);
            rules(&members, check, notes);
        } else {
            check.value(&Type::Any, &Type::Object(shape), value, &Path::Root);
        }
    }
}

/// Defines a record's id, if that is a string.
#[inline(always)]
pub(super) fn define(namespace: Namespace, members: &Members<'_>, id: Slot, notes: &mut Notes) -> Option<Key> {
    members.text(id).map(|id| notes.facts.define(namespace, id))
}

/// How far the document has come with each list.
#[derive(Default)]
pub(crate) struct Lists {
    positions: [Option<Position>; List::COUNT],
    complete: [bool; List::COUNT],
}

impl Lists {
    pub fn begin(&mut self, list: List, position: Position) {
        self.positions[list as usize] = Some(position);
    }

    pub fn end(&mut self, list: List) {
        self.complete[list as usize] = true;
    }

    pub fn is_complete(&self, list: List) -> bool {
        self.complete[list as usize]
    }

    pub(super) fn position(&self, list: List) -> Position {
        self.positions[list as usize].unwrap_or(Position::START)
    }
}

/// A record whose index in its list is known.
#[derive(Clone, Copy)]
pub(crate) struct Record {
    pub list: List,
    pub index: u64,
    pub position: Position,
}

impl From<&Site> for Record {
    fn from(site: &Site) -> Self {
        Self { list: List::VARIANTS[usize::from(site.list)], index: site.index, position: site.position }
    }
}

impl Record {
    /// `texts` gives the steps from the record, and the message.
    #[inline]
    pub fn report<S: fmt::Display>(
        self,
        bucket: Bucket,
        findings: &mut Collector<'_>,
        texts: impl FnOnce() -> (S, String),
    ) {
        findings.add(bucket, self.position, || {
            let (steps, message) = texts();
            (format!("$['{}'][{}]{steps}", self.list.name(), self.index), message)
        });
    }

    pub fn report_duplicate(self, id: &[u8], findings: &mut Collector<'_>) {
        let Some((namespace, code)) = self.list.ids() else { return };
        let message = || ("", format!("an earlier {namespace} already has the id {}", text::quoted(id)));
        self.report(code.bucket(), findings, message);
    }
}
