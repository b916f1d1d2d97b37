//! The workflows that a `workflow.ref` can name.

use super::canonical_workflow::{Checks, is_reference, pieces_with_settings, write_workflow};
use super::messages::first_violation;
use super::workflow_names::{Vertices, WorkflowOutline};
use crate::json::canonical::{self, Output};
use crate::json::{Fault, Json, Parser, Path, Syntax, Value};
use crate::limits::{MAX_CATALOG_WORKFLOW, MIB};
use crate::schema::observation::WORKFLOW;
use crate::schema::{Type, Version, Versions, Visibility, shown_id};
use once_cell::race::OnceBox;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The six built-in workflows. They are read when the first reference is looked up.
fn built_in() -> &'static Catalog {
    static BUILT_IN: OnceBox<Catalog> = OnceBox::new();
    BUILT_IN.get_or_init(|| {
        let mut catalog = Box::<Catalog>::default();
        catalog.add_json(include_bytes!("built_in.json")).expect("the built-in workflows are valid");
        catalog
    })
}

/// One version of a workflow that a catalog knows.
#[derive(Debug)]
pub(super) struct CatalogWorkflow {
    /// The [`canonical::identity`] of the workflow's version.
    version: Vec<u8>,
    /// What the configuration id covers, for each value of [`Checks`].
    canonical: [Vec<u8>; 2],
    pub outline: WorkflowOutline<'static>,
    pub pieces_with_settings: Vec<Vec<u8>>,
    vertices: Option<Vertices>,
}

/// The workflows that a `workflow.ref` can name, for E190, E191, E213 and X008. The default holds the six built-in ones.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// The added workflows by id, oldest first. Clones share them, since options are cloned often.
    added: Arc<BTreeMap<Vec<u8>, Vec<Arc<CatalogWorkflow>>>>,
}

/// Why a catalog was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct CatalogError(String);

/// Canonical JSON that gives up on a workflow whose references, resolved, make it too long.
struct Bounded(Option<Vec<u8>>);

impl Output for Bounded {
    fn put(&mut self, bytes: &[u8]) {
        match &mut self.0 {
            Some(out) if out.len() + bytes.len() <= MAX_CATALOG_WORKFLOW => out.put(bytes),
            _ => self.0 = None,
        }
    }
}

impl Catalog {
    /// Adds the workflows of a JSON object that maps ids to workflows. One without a `version` has version 1.
    /// They take precedence over earlier ones, and may refer to those and to each other.
    ///
    /// # Errors
    /// If the text is not such an object. The catalog is then unchanged.
    pub fn add_json(&mut self, json: &[u8]) -> Result<(), CatalogError> {
        let json = json.strip_prefix(crate::json::BYTE_ORDER_MARK).unwrap_or(json);
        let mut extended = self.clone();
        let added = Parser::default().parse(json, |workflows| extended.add(workflows));
        added.unwrap_or_else(|| Err(syntax_error(json))).map_err(CatalogError)?;
        *self = extended;
        Ok(())
    }

    fn add(&mut self, workflows: Value<'_>) -> Result<(), String> {
        if !workflows.is_object() {
            let found = Visibility::HIDDEN.show(workflows);
            return Err(format!("expected an object that maps ids to workflows, found {found}"));
        }
        let mut waiting = workflows.members();
        for &(id, workflow) in &waiting {
            // A catalog has no version, and to 0.3 `control.checks` may be anything.
            let (of, versions) = (Type::Object(&WORKFLOW), Versions::only(Version::V0_3));
            if let Some(violation) = first_violation(&of, workflow, versions, &Path::Root.key(id).steps()) {
                return Err(format!("${violation}"));
            }
        }
        while let Some(&(first, _)) = waiting.first() {
            // A workflow waits for those of this file that it names, which may replace earlier ones.
            let is_waiting = |id: &[u8]| waiting.binary_search_by_key(&id, |&(id, _)| id).is_ok();
            let (later, ready): (Vec<_>, Vec<_>) =
                waiting.iter().partition(|(_, workflow)| names(*workflow, &is_waiting));
            if ready.is_empty() {
                return Err(format!("the references of workflow {} lead into a cycle", shown_id(first)));
            }
            ready.into_iter().try_for_each(|(id, workflow)| self.add_workflow(id, workflow))?;
            waiting = later;
        }
        Ok(())
    }

    fn add_workflow(&mut self, id: &[u8], workflow: Value<'_>) -> Result<(), String> {
        let name = shown_id(id);
        let write = |checks| {
            let mut out = Bounded(Some(Vec::new()));
            write_workflow(workflow, checks, &|reference| self.canonical(reference, checks), &mut out)
                .ok_or_else(|| format!("workflow {name} refers to one that is unknown"))?;
            out.0.ok_or_else(|| format!("workflow {name} is longer than {} MiB", MAX_CATALOG_WORKFLOW / MIB))
        };
        let canonical = [write(Checks::Hashed)?, write(Checks::Ignored)?];
        let version = workflow
            .get("version")
            .map_or(vec![canonical::IDENTITY_MARK, b'1'], |version| canonical::identity(Some(version)));
        let pieces_with_settings = pieces_with_settings(workflow).map(<[u8]>::to_vec).collect();
        let (outline, vertices) = (WorkflowOutline::of(workflow).into_owned(), self.vertices(workflow));
        let entry = Arc::new(CatalogWorkflow { version, canonical, outline, pieces_with_settings, vertices });
        Arc::make_mut(&mut self.added).entry(id.to_vec()).or_default().push(entry);
        Ok(())
    }

    /// Whether the two are sure to hold the same workflows: both the built-in ones, or one a clone of the other.
    pub(super) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.added, &other.added) || self.added.is_empty() && other.added.is_empty()
    }

    /// The canonical form of the workflow that a reference names.
    pub(super) fn canonical(&self, reference: Value<'_>, checks: Checks) -> Option<&[u8]> {
        self.find(reference).map(|entry| &entry.canonical[checks as usize][..])
    }

    /// The vertices of a workflow, with its references looked up here.
    pub(super) fn vertices(&self, workflow: Value<'_>) -> Option<Vertices> {
        Vertices::of(workflow, &|reference| self.find(reference)?.vertices.as_ref())
    }

    pub(super) fn find(&self, reference: Value<'_>) -> Option<&CatalogWorkflow> {
        let id = reference.get_text("ref")?;
        let version = reference
            .get("version")
            .filter(|version| !version.is_null())
            .map(|version| canonical::identity(Some(version)));
        let entries =
            [self, built_in()].into_iter().filter_map(|catalog| catalog.added.get(id)).flat_map(|all| all.iter().rev());
        entries.map(|entry| &**entry).find(|entry| version.as_ref().is_none_or(|version| *version == entry.version))
    }
}

/// Whether a workflow refers, at any depth, to an id that is `wanted`.
fn names(workflow: Value<'_>, wanted: &impl Fn(&[u8]) -> bool) -> bool {
    is_reference(workflow) && workflow.get_text("ref").is_some_and(wanted)
        || workflow.get_items("pieces").filter_map(|piece| piece.get("workflow")).any(|nested| names(nested, wanted))
}

fn syntax_error(json: &[u8]) -> String {
    match Syntax::measure(json, 1, true).map_err(|fault| *fault) {
        Err(Fault::Malformed { position, cause } | Fault::Limit { position, cause }) => {
            format!("line {}, column {}: {cause}", position.line, position.column)
        }
        Err(_) => "the JSON ends early".into(),
        Ok(_) => "something follows the JSON".into(),
    }
}
