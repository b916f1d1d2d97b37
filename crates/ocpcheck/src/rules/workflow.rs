//! The shape of an inline workflow.

use super::canonical_workflow::{GATE_RULES, is_reference};
use super::rule::Rule;
use super::typos::KnownIds;
use super::{Check, graph};
use crate::finding::Code;
use crate::index::Adjacency;
use crate::json::{Json, Path, Value};
use crate::schema::Version::{V0_3, V0_4};
use crate::schema::{shown, shown_id};
use hashbrown::{HashMap, HashSet};
use std::cell::OnceCell;
use std::fmt;

pub(super) static E192: Rule = Rule {
    since: V0_3,
    summary: "In a workflow, nested ones included, pieces and artifacts all have different ids, every edge joins a piece \
              and an artifact, and the edges form no cycle.",
    mend: "Put an artifact between two pieces. Express a loop with `control.repair`, not with an edge.",
    example: &[r#""run": {"id": "r1", "configuration": {"settings": {"write": {}, "review": {}}, "workflow": {
    "pieces": [{"id": "write"}, {"id": "review"}], "artifacts": [{"id": "diff"}],
    "edges": [«["write", "review"]|["write", "diff"], ["diff", "review"]»]
  }}}"#],
};

pub(super) static E193: Rule = Rule {
    since: V0_3,
    summary: "A workflow's `control.gates` are pieces, and `control.repair` maps gates to pieces.",
    mend: "List each piece that can send work back in `gates`, and map it in `repair` to the piece that redoes the work.",
    example: &[r#""run": {"id": "r1", "configuration": {"settings": {"write": {}, "review": {}}, "workflow": {
    "pieces": [{"id": "write"}, {"id": "review"}],
    "control": {"gates": [«|"review"»], "repair": {"review": "write"}}
  }}}"#],
};

pub(super) static E217: Rule = Rule {
    since: V0_4,
    summary: "A workflow's `control.checks` have different ids, name pieces in `after` and `on_fail`, and apply no rule \
              twice after one piece. A control with `checks` has no `gates`, `repair` or `dev.loopmath.gate_rules`.",
    mend: "Write each gate as a check, and drop the older members. Name pieces in a check, not artifacts.",
    example: &[r#""run": {"id": "r1", "configuration": {"settings": {"write": {}, "review": {}}, "workflow": {
    "pieces": [{"id": "write"}, {"id": "review"}],
    "control": {"checks": [{"id": "c1", "after": "review", "rule": "review_approve", "on_fail": "«draft|write»"}]}
  }}}"#],
};

/// Pieces and artifacts, numbered in that order.
struct NumberedVertices<'t> {
    numbers: HashMap<&'t [u8], u32>,
    ids: Vec<&'t [u8]>,
    pieces: usize,
    known_pieces: OnceCell<KnownIds>,
}

impl<'t> NumberedVertices<'t> {
    fn add(&mut self, workflow: Value<'t>, list: &str, path: &Path<'_>, check: &mut Check<'_>) {
        for (index, vertex) in workflow.get_items(list).enumerate() {
            let Some(id) = vertex.get_text("id") else { continue };
            if self.numbers.try_insert(id, self.ids.len() as u32).is_ok() {
                self.ids.push(id);
            } else {
                let message = format_args!("an earlier piece or artifact already has the id {}", shown_id(id));
                check.report(Code::E192, &path.key(list).index(index).key("id"), message);
            }
        }
    }

    /// The number of the vertex that a value names, and whether it is a piece.
    fn find(&self, id: Value<'_>) -> Option<(u32, bool)> {
        self.numbers.get(id.text()?).map(|&number| (number, (number as usize) < self.pieces))
    }

    fn is_piece(&self, id: Value<'_>) -> bool {
        self.find(id).is_some_and(|(_, is_piece)| is_piece)
    }

    fn no_such_piece(&self, id: &[u8]) -> impl fmt::Display {
        let known = || KnownIds::of((self.pieces, self.ids.iter()));
        fmt::from_fn(move |out| self.known_pieces.get_or_init(known).no_such("piece", id, out))
    }
}

pub(super) fn check(workflow: Value<'_>, path: &Path<'_>, check: &mut Check<'_>) {
    if !workflow.is_object() || is_reference(workflow) {
        return;
    }
    // Room for the vertices of a usual workflow, since growing would take longer than checking them.
    let (numbers, ids) = (HashMap::with_capacity(14), Vec::with_capacity(14));
    let mut vertices = NumberedVertices { numbers, ids, pieces: 0, known_pieces: OnceCell::new() };
    vertices.add(workflow, "pieces", path, check);
    vertices.pieces = vertices.ids.len();
    vertices.add(workflow, "artifacts", path, check);
    edges(workflow, &vertices, &path.key("edges"), check);
    if let Some(value) = workflow.get("control") {
        control(value, &vertices, &path.key("control"), check);
        checks(value, &vertices, &path.key("control"), check);
    }
    for (index, piece) in workflow.get_items("pieces").enumerate() {
        if let Some(nested) = piece.get("workflow") {
            self::check(nested, &path.key("pieces").index(index).key("workflow"), check);
        }
    }
}

fn edges(workflow: Value<'_>, vertices: &NumberedVertices<'_>, path: &Path<'_>, check: &mut Check<'_>) {
    let mut pairs = Vec::new();
    for (index, edge) in workflow.get_items("edges").enumerate() {
        let mut ends = edge.items();
        let (Some(from), Some(to), None) = (ends.next(), ends.next(), ends.next()) else { continue };
        match (vertices.find(from), vertices.find(to)) {
            (Some((from, from_piece)), Some((to, to_piece))) if from_piece != to_piece => pairs.push((from, to)),
            _ => {
                let [from, to] = [from, to].map(|end| shown("run.configuration.workflow.edges", end));
                let message = format_args!("expected a piece and an artifact of this workflow, found {from} and {to}");
                check.report(Code::E192, &path.index(index), message);
            }
        }
    }
    if let Some(cycle) = Adjacency::cycle_among(vertices.ids.len(), &pairs) {
        let cycle = graph::show(&cycle, |number| vertices.ids[number as usize]);
        check.report(Code::E192, path, format_args!("the edges form a cycle: {cycle}"));
    }
}

fn control(control: Value<'_>, vertices: &NumberedVertices<'_>, path: &Path<'_>, check: &mut Check<'_>) {
    for (index, gate) in control.get_items("gates").enumerate() {
        if let Some(id) = gate.text().filter(|_| !vertices.is_piece(gate)) {
            check.report(Code::E193, &path.key("gates").index(index), format_args!("{}", vertices.no_such_piece(id)));
        }
    }
    let gates: HashSet<_> = control.get_items("gates").filter_map(Value::text).collect();
    let repair = path.key("repair");
    for (gate, piece) in control.get("repair").map(Value::members).unwrap_or_default() {
        if !gates.contains(gate) {
            check.report(Code::E193, &repair.key(gate), format_args!("{} is not one of the gates", shown_id(gate)));
        }
        if !vertices.is_piece(piece) {
            let piece = shown("run.configuration.workflow.control.repair.*", piece);
            check.report(Code::E193, &repair.key(gate), format_args!("expected the id of a piece, found {piece}"));
        }
    }
}

fn checks(control: Value<'_>, vertices: &NumberedVertices<'_>, path: &Path<'_>, check: &mut Check<'_>) {
    let Some(checks) = control.get("checks") else { return };
    let gate_rules = control.get("ext").and_then(|ext| ext.get(GATE_RULES)).map(|_| GATE_RULES);
    if let Some(older) = ["gates", "repair"].into_iter().find(|key| control.get(key).is_some()).or(gate_rules) {
        check.report(Code::E217, path, format_args!("expected 'checks' or '{older}', found both"));
    }
    let (list, mut ids, mut rules) = (path.key("checks"), HashSet::new(), HashSet::new());
    for (index, item) in checks.items().enumerate() {
        let path = list.index(index);
        if let Some(id) = item.get_text("id").filter(|&id| !ids.insert(id)) {
            let message = format_args!("an earlier check already has the id {}", shown_id(id));
            check.report(Code::E217, &path.key("id"), message);
        }
        for key in ["after", "on_fail"] {
            if let Some(piece) = item.get(key).filter(|&piece| !vertices.is_piece(piece)).and_then(Value::text) {
                check.report(Code::E217, &path.key(key), format_args!("{}", vertices.no_such_piece(piece)));
            }
        }
        if let Some(pair) = item.get_text("after").zip(item.get_text("rule")).filter(|&pair| !rules.insert(pair)) {
            let after = shown_id(pair.0);
            check.report(Code::E217, &path, format_args!("an earlier check already applies this rule after {after}"));
        }
    }
}
