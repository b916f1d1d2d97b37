//! The two kinds of document from 0.4 on: what a run needs, and what a flow document may not have.

use super::{Capabilities, Element};
use crate::finding::{Breach, Code, Collector, Condition, Constraint, DocumentKind};
use crate::json::{Path, Position, Value};
use crate::schema::{Version, Versions};

/// What `kind` says, and what waits for that, since it may come after the other members.
#[derive(Default)]
pub(super) struct KindOfDocument {
    is_flow: bool,
    flow_has_configuration: bool,
    /// The members of a run that have come and have not been reported as forbidden.
    run_members: Vec<(&'static str, Position)>,
}

/// The cases in which a member that the schema marks as required really is.
pub(super) fn requires(member: &str) -> Condition {
    match member {
        "run" | "nodes" => Condition::of_kind(DocumentKind::Run),
        "flow" => Condition::FLOW_DOCUMENT,
        _ => Condition::ALWAYS,
    }
}

impl KindOfDocument {
    /// Returns what the value of `kind` settles.
    pub fn read(&mut self, kind: Value<'_>) -> Condition {
        self.is_flow = kind.is("flow");
        Condition::of_kind(match kind.text() {
            Some(b"run") => DocumentKind::Run,
            Some(b"flow") => DocumentKind::Flow,
            _ => DocumentKind::Unknown,
        })
    }

    pub fn note_flow(&mut self, flow: Value<'_>) {
        self.flow_has_configuration = flow.get("configuration").is_some();
    }

    /// Notes `run` or a list. A journal may have one many times.
    pub fn note_run_member(&mut self, name: &'static str, position: Position) {
        self.run_members.retain(|&(earlier, _)| earlier != name);
        self.run_members.push((name, position));
    }

    /// If the document has turned out to be a flow, reports the members that it may not have, and notes its elements.
    pub fn settle(&mut self, capabilities: &mut Capabilities, findings: &mut Collector<'_>) {
        if !self.is_flow {
            return;
        }
        capabilities.note(Element::Flow);
        if self.flow_has_configuration {
            capabilities.note(Element::Configuration);
        }
        let bucket = Code::E010.when(Condition::declared(Versions::since(Version::V0_4)) & Condition::FLOW_DOCUMENT);
        for (name, position) in self.run_members.drain(..) {
            let breach = Breach { bucket, constraint: Constraint::Keyword("not"), path: &Path::Root.key(name) };
            findings.add(
                position.into(),
                breach,
                format_args!("expected no '{name}' in a document whose kind is 'flow'"),
            );
        }
    }
}
