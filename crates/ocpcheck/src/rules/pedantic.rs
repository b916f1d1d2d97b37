//! The pedantic warnings: what the schema's descriptions say and no rule of the specification checks.

pub(super) mod bounds;
pub(super) mod names;
pub(super) mod uniqueness;
pub(super) mod vertices;

use super::workflow_vertices::{Role, Vertices};
use super::{Check, Facts, Reference};
use crate::finding::{Code, Collector};
use crate::halt::Result;
use crate::index::{Index, Resolved};
use crate::json::{Path, Position, Value};
use crate::schema::Fields;
use crate::schema::document::{ARTIFACT, ATTEMPT, NODE};

#[inline(never)]
pub(super) fn node<'t>(node: &impl Fields<'t>, check: &mut Check<'_>, facts: &mut Facts) {
    vertices::expect(Role::Piece, node.get(const { NODE.slot("vertex") }), check, facts);
}

#[inline(never)]
pub(super) fn attempt<'t>(attempt: &impl Fields<'t>, check: &mut Check<'_>, facts: &mut Facts) {
    vertices::expect(Role::Piece, attempt.get(const { ATTEMPT.slot("vertex") }), check, facts);
    let times = const { [ATTEMPT.slot("started_at"), ATTEMPT.slot("ended_at")] };
    bounds::period(times.map(|slot| attempt.get(slot)), &Path::Root, check);
    if let Some(cost) = attempt.object(const { ATTEMPT.slot("cost") }) {
        bounds::cost(&cost, check);
    }
    uniqueness::note_ordinal(attempt, check, facts);
}

#[inline(never)]
pub(super) fn artifact<'t>(artifact: &impl Fields<'t>, check: &mut Check<'_>, facts: &mut Facts) {
    vertices::expect(Role::Artifact, artifact.get(const { ARTIFACT.slot("vertex") }), check, facts);
    names::artifact(artifact, check, facts);
}

/// What `run` says that must be compared with the lists, which may come before or after it.
pub(super) struct RunFacts {
    position: Position,
    /// Each `at_attempt`, with the index of its signal.
    attempts: Vec<(u32, Box<[u8]>)>,
    /// The vertices of the run's workflow. `None` if that is not wholly known.
    vertices: Option<Vertices>,
}

pub(super) fn run(run: Value<'_>, position: Position, path: &Path<'_>, check: &mut Check<'_>) -> RunFacts {
    bounds::period(["started_at", "ended_at"].map(|key| run.get(key)), path, check);
    for (index, signal) in run.get_items("signals").enumerate() {
        bounds::score(signal, &path.key("signals").index(index), check);
    }
    uniqueness::ids(run, path, check);
    let signals = (0..).zip(run.get_items("signals"));
    let attempts = signals.filter_map(|(index, signal)| Some((index, signal.get_text("at_attempt")?.into())));
    let workflow = run.get("configuration").and_then(|configuration| configuration.get("workflow"));
    let vertices = workflow.and_then(|workflow| check.options.catalog.vertices(workflow));
    RunFacts { position, attempts: attempts.collect(), vertices }
}

impl RunFacts {
    pub fn commit(self, index: &mut Index<'_>) -> Result<()> {
        index.commit_member(self.position, |facts| {
            self.attempts.into_iter().for_each(|(signal, id)| Reference::AtAttempt.note(&id, signal, facts));
            self.vertices.inspect(|vertices| vertices::state(vertices, facts));
        })
    }
}

/// Runs the pedantic rules that need every id. Their findings hold however a document that is cut off goes on.
pub(super) fn final_pass(index: &Resolved<'_>, findings: &mut Collector<'_>) -> Result<()> {
    if findings.filter().admits(Code::X008.bucket()) {
        vertices::check(index, findings)?;
    }
    uniqueness::ordinals(index, findings)
}
