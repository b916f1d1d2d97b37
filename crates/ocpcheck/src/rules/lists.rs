//! Ids and lists: the six arrays of records.

use super::rule::{ATTEMPTS, Rule};
use super::typos::KnownIds;
use super::{Check, Facts};
use crate::finding::{Breach, Code, Collector, Condition, Place};
use crate::index::{Id, Mention, Namespace, Resolved, Site};
use crate::json::{Json, Path, Position};
use crate::schema::Version::{V0_1, V0_2};
use crate::schema::{Fields, Slot, Visibility, shown_id};
use std::cell::OnceCell;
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
    pub const NAMES: [&str; List::COUNT] = ["groups", "nodes", "edges", "attempts", "artifacts", "events"];

    pub const fn name(self) -> &'static str {
        List::NAMES[self as usize]
    }

    /// The namespace of the ids in the list, and the code for a duplicate.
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

    /// The list of a [`Site`].
    pub fn numbered(number: u8) -> Self {
        Self::VARIANTS[usize::from(number)]
    }

    pub(super) fn report_not_an_array(self, found: &str, check: &mut Check<'_>) {
        let bucket = Code::E104.when(Condition::ruled_by(self.schema().1));
        let message = format_args!("expected '{}' to be an array, found {found}", self.name());
        check.report_in(bucket, &Path::Root.key(self.name()), message);
    }

    /// Reports that the record at `place` has the id of an earlier one.
    pub fn report_duplicate(self, place: Place<'_>, findings: &mut Collector<'_>) {
        let Some((namespace, code)) = self.ids() else { return };
        let message = fmt::from_fn(|out| {
            write!(out, "an earlier {namespace} already has the id {}", shown_id(&(place.id)().unwrap_or_default()))
        });
        findings.add(place, code.bucket().at(&Path::Root), message);
    }
}

/// Defines a record's id, if that is a string.
#[inline(always)]
pub(super) fn define<'t>(
    namespace: Namespace,
    record: &impl Fields<'t>,
    id: Slot,
    facts: &mut Facts,
) -> Option<Mention> {
    #[inline(never)]
    fn define_any<'t>(namespace: Namespace, id: impl Json<'t>, facts: &mut Facts) -> Option<Mention> {
        Some(facts.ids.define(namespace, &id.text()?))
    }
    match record.plain_text(id) {
        Some(id) => Some(facts.ids.define(namespace, id)),
        None => define_any(namespace, record.get(id)?, facts),
    }
}

/// A numbered id for a message, or the value that stood where one should.
pub(super) fn show_id(index: &Resolved<'_>, namespace: Namespace, id: Id) -> String {
    Visibility::ID.show_identity(&index.name(namespace, id))
}

/// Reports on a record that has left memory.
pub(super) fn report_at(
    site: &Site,
    breach: Breach<'_>,
    message: impl fmt::Display,
    index: &Resolved<'_>,
    findings: &mut Collector<'_>,
) {
    let list = List::numbered(site.list);
    let id = || Some(index.name(list.namespace()?, site.id?));
    findings.add(Place { position: site.position, record: Some((list.name(), site.index)), id: &id }, breach, message);
}

/// How far the document has come with each list.
#[derive(Default)]
pub(crate) struct Lists {
    positions: [Option<Position>; List::COUNT],
    complete: [bool; List::COUNT],
    /// The ids of each closed namespace, once a dangling reference into it has been put in words.
    pub(super) known_ids: [OnceCell<KnownIds>; Namespace::COUNT],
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
