//! The names in a workflow that other parts of a document refer to: a flow's `allow`, and a record's `vertex`.

use super::canonical_workflow::is_reference;
use crate::json::{Json, Value};
use std::borrow::Cow;
use std::collections::BTreeSet;

type Name<'t> = Cow<'t, [u8]>;

/// What a flow's `allow` can name in its base workflow, borrowed from a document or owned by a catalog. Nested workflows
/// play no part. Each list is sorted.
#[derive(Clone, Debug)]
pub(super) struct WorkflowOutline<'t> {
    pieces: Vec<Name<'t>>,
    artifacts: Vec<Name<'t>>,
    /// Each edge that ends at an artifact, as its start and that artifact.
    writes: Vec<[Name<'t>; 2]>,
    /// Each edge that starts at an artifact, as its end and that artifact.
    reads: Vec<[Name<'t>; 2]>,
    /// The ids of the checks, or the gates if the workflow has no array of checks.
    removable: Vec<Name<'t>>,
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<_> = items.collect();
    items.sort_unstable();
    items.dedup();
    items.shrink_to_fit();
    items
}

fn has(names: &[Name<'_>], name: &[u8]) -> bool {
    names.binary_search_by(|other| (**other).cmp(name)).is_ok()
}

/// The edges of one piece.
fn of_piece<'e, 't>(edges: &'e [[Name<'t>; 2]], piece: &[u8]) -> &'e [[Name<'t>; 2]] {
    let rest = &edges[edges.partition_point(|[other, _]| **other < *piece)..];
    &rest[..rest.partition_point(|[other, _]| **other == *piece)]
}

impl<'t> WorkflowOutline<'t> {
    pub fn of(workflow: Value<'t>) -> Self {
        let ids = |object: Value<'t>, list| {
            sorted(object.get_items(list).filter_map(|it| it.get_text("id")).map(Cow::Borrowed))
        };
        let artifacts = ids(workflow, "artifacts");
        let edges = workflow.get_items("edges").filter_map(|edge| {
            let mut ends = edge.items();
            let (Some(from), Some(to), None) = (ends.next(), ends.next(), ends.next()) else { return None };
            Some([from.text()?, to.text()?].map(Cow::Borrowed))
        });
        let removable = match workflow.get("control") {
            Some(control) if control.get("checks").is_some_and(Value::is_array) => ids(control, "checks"),
            Some(control) => sorted(control.get_items("gates").filter_map(Value::text).map(Cow::Borrowed)),
            None => Vec::new(),
        };
        Self {
            pieces: ids(workflow, "pieces"),
            writes: sorted(edges.clone().filter(|[_, to]| has(&artifacts, to))),
            reads: sorted(edges.filter(|[from, _]| has(&artifacts, from)).map(|[from, to]| [to, from])),
            artifacts,
            removable,
        }
    }

    pub fn into_owned(self) -> WorkflowOutline<'static> {
        let own = |name: Name<'_>| Cow::Owned(name.into_owned());
        let [pieces, artifacts, removable] =
            [self.pieces, self.artifacts, self.removable].map(|names| names.into_iter().map(own).collect());
        let [writes, reads] =
            [self.writes, self.reads].map(|edges| edges.into_iter().map(|edge| edge.map(own)).collect());
        WorkflowOutline { pieces, artifacts, writes, reads, removable }
    }

    pub fn has_piece(&self, id: &[u8]) -> bool {
        has(&self.pieces, id)
    }

    pub fn has_artifact(&self, id: &[u8]) -> bool {
        has(&self.artifacts, id)
    }

    pub fn can_remove(&self, check: &[u8]) -> bool {
        has(&self.removable, check)
    }

    /// Whether the piece `to` reads an artifact that the piece `from` writes.
    pub fn links(&self, from: &[u8], to: &[u8]) -> bool {
        let mut sides = [of_piece(&self.writes, from), of_piece(&self.reads, to)];
        sides.sort_by_key(|edges| edges.len());
        let [fewer, more] = sides;
        fewer.iter().any(|[_, artifact]| more.binary_search_by(|[_, other]| other.cmp(artifact)).is_ok())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Piece,
    Artifact,
}

/// The vertices of a workflow and of all that are nested in it.
#[derive(Debug, Default)]
pub(super) struct Vertices(pub BTreeSet<(Role, Box<[u8]>)>);

impl Vertices {
    /// Gathers the vertices, and asks `catalog` for those of a reference. `None` if a workflow is unknown or ill-formed.
    pub fn of<'c>(workflow: Value<'_>, catalog: &impl Fn(Value<'_>) -> Option<&'c Self>) -> Option<Self> {
        let mut vertices = Self::default();
        vertices.add(workflow, catalog).map(|()| vertices)
    }

    fn add<'c>(&mut self, workflow: Value<'_>, catalog: &impl Fn(Value<'_>) -> Option<&'c Self>) -> Option<()> {
        if is_reference(workflow) {
            self.0.extend(catalog(workflow)?.0.iter().cloned());
            return Some(());
        }
        let pieces = workflow.get("pieces").filter(|pieces| pieces.is_array())?;
        if workflow.get("artifacts").is_some_and(|artifacts| !artifacts.is_array()) {
            return None;
        }
        for (role, list) in [(Role::Piece, "pieces"), (Role::Artifact, "artifacts")] {
            self.0.extend(workflow.get_items(list).filter_map(|vertex| Some((role, vertex.get_text("id")?.into()))));
        }
        let mut nested = pieces.items().filter_map(|piece| piece.get("workflow")).filter(|nested| !nested.is_null());
        nested.try_for_each(|nested| self.add(nested, catalog))
    }
}
