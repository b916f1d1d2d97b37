//! Ties nodes, attempts and artifacts to the run's workflow.

use crate::finding::{Code, Collector};
use crate::halt::Result;
use crate::index::{IdFacts, Mention, Namespace, Resolved};
use crate::json::{Json, Path};
use crate::rules::link::{self, define_link};
use crate::rules::rule::Rule;
use crate::rules::workflow_vertices::{Role, Vertices};
use crate::rules::{Check, Facts, lists};
use crate::schema::Version::V0_3;
use crate::schema::shown_id;
use hashbrown::HashSet;
use std::fmt;

pub(in crate::rules) static X008: Rule = Rule {
    since: V0_3,
    summary: "The `vertex` of a node or an attempt is a piece, and that of an artifact is an artifact, of the run's \
              workflow or of one nested in it. The rule is skipped if the run has no workflow, or if the catalog lacks \
              one of these.",
    mend: "Write the id that the workflow gives the piece or the artifact, or drop `vertex`.",
    example: &[
        r#""run": {"id": "r1", "configuration": {"workflow": {"ref": "solo"}, "settings": {"implement": {}}}}"#,
        r#""nodes": [{"id": "build", "kind": "impl", "vertex": "«build|implement»"}]"#,
    ],
};

define_link! {
    /// The workflow has a vertex of this name in this role.
    Vertex { name in Artifact, role }, All
}

impl Role {
    fn link(self, name: &[u8], facts: &mut IdFacts) -> Vertex<Mention> {
        let role: &[u8] = if self == Role::Piece { b"piece" } else { b"artifact" };
        Vertex { name: link::name(name, facts), role: link::name(role, facts) }
    }
}

pub(super) fn state(vertices: &Vertices, facts: &mut IdFacts) {
    for (role, name) in &vertices.0 {
        let link = role.link(name, facts);
        facts.state(link);
    }
}

pub(super) fn expect<'t>(role: Role, vertex: Option<impl Json<'t>>, check: &Check<'_>, facts: &mut Facts) {
    if let Some(name) = vertex.and_then(Json::text).filter(|_| check.admits(Code::X008.bucket())) {
        let link = role.link(&name, &mut facts.ids);
        facts.ids.expect(link, 0);
    }
}

pub(super) fn check(index: &Resolved<'_>, findings: &mut Collector<'_>) -> Result<()> {
    let mut vertices = HashSet::new();
    index.each_stated(|Vertex { name, role }| {
        vertices.insert((name.0, role.0));
    })?;
    if vertices.is_empty() {
        return Ok(());
    }
    index.each_expected(|site, Vertex { name, role }| {
        if !vertices.contains(&(name.0, role.0)) {
            let message = fmt::from_fn(|out| {
                let [name, role] = [name, role].map(|id| index.name(Namespace::Artifact, id));
                write!(out, "no {} of the workflow has the id {}", role.escape_ascii(), shown_id(&name))
            });
            lists::report_at(site, Code::X008.bucket().at(&Path::Root.key("vertex")), message, index, findings);
        }
    })
}
