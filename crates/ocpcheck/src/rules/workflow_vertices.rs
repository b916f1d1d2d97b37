//! The pieces and artifacts of a workflow, which a `vertex` can name.

use super::canonical_workflow::is_reference;
use crate::json::Value;
use std::collections::BTreeSet;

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
