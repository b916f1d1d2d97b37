//! The rules on references, joins, order and cycles, as plainly as they can be said: on a whole document, by search.

use super::generator::TIMES;
use ocpcheck::Code::{self, *};
use serde_json::Value;

#[rustfmt::skip]
pub const CODES: [Code; 23] = [
    E100, E101, E102, E103, E110, E111, E112, E113, E114, E115, E117, E118, E119, E120, E121, E122, E123, E124,
    E161, E164, W140, W141, W150,
];

struct Model<'d> {
    document: &'d Value,
    findings: Vec<(Code, String)>,
}

/// Sorted.
pub fn findings(document: &Value) -> Vec<(Code, String)> {
    let mut model = Model { document, findings: Vec::new() };
    model.duplicates();
    model.references();
    model.cycles();
    model.order();
    model.launches();
    model.edge_attempts();
    let is_first_version = document["ocp"] == "0.1";
    model
        .findings
        .retain(|(code, _)| !is_first_version || ![E103, E117, E118, E119, E123, E124, E161, E164].contains(code));
    model.findings.sort();
    model.findings
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn has_cycle(links: &[(&Value, &Value)]) -> bool {
    let mut links = links.to_vec();
    // A link from a vertex that no link enters is on no cycle.
    while let Some(loose) = links.iter().position(|(from, _)| links.iter().all(|(_, to)| to != from)) {
        links.remove(loose);
    }
    !links.is_empty()
}

impl<'d> Model<'d> {
    /// A list's objects, each with its path.
    fn records(&self, list: &str) -> Vec<(String, &'d Value)> {
        let records = items(&self.document[list]).iter().enumerate().filter(|(_, record)| record.is_object());
        records.map(|(index, record)| (format!("$['{list}'][{index}]"), record)).collect()
    }

    /// The last record with this id.
    fn find(&self, list: &str, id: &Value) -> Option<&'d Value> {
        items(&self.document[list]).iter().rfind(|record| id.is_string() && record["id"] == *id)
    }

    fn report_if(&mut self, is_wrong: bool, code: Code, path: String) {
        self.findings.extend(is_wrong.then_some((code, path)));
    }

    fn duplicates(&mut self) {
        for (list, code) in [("nodes", E100), ("attempts", E101), ("groups", E102), ("artifacts", E103)] {
            let records = self.records(list);
            for (index, (path, record)) in records.iter().enumerate() {
                let is_repeated = records[..index].iter().any(|(_, earlier)| earlier["id"] == record["id"]);
                self.report_if(record["id"].is_string() && is_repeated, code, path.clone());
            }
        }
    }

    fn references(&mut self) {
        type Counts = fn(&Value) -> bool;
        let (always, if_set, if_string): (Counts, Counts, Counts) = (|_| true, |id| !id.is_null(), Value::is_string);
        let references = [
            (E110, "edges", "from", "nodes", always),
            (E111, "edges", "to", "nodes", always),
            (E112, "attempts", "node", "nodes", always),
            (E113, "events", "node", "nodes", if_string),
            (E114, "events", "attempt", "attempts", if_string),
            (E115, "nodes", "group", "groups", if_string),
            (E117, "edges", "artifact", "artifacts", if_string),
            (E118, "artifacts", "producer", "attempts", always),
            (E119, "attempts", "origin/launched_by", "attempts", if_set),
            (E120, "groups", "parent", "groups", if_set),
            (E123, "edges", "from_attempt", "attempts", if_set),
            (E123, "edges", "to_attempt", "attempts", if_set),
            (W140, "attempts", "cause/ref", "attempts", if_string),
            (W141, "attempts", "outcome/via", "nodes", if_string),
        ];
        for (code, list, keys, target, counts) in references {
            for (path, record) in self.records(list) {
                let id = keys.split('/').fold(record, |value, key| &value[key]);
                let applies = counts(id) && (code != E117 || record["kind"] == "artifact");
                let dangles = self.find(target, id).is_none() || code == E119 && *id == record["id"];
                self.report_if(applies && dangles, code, format!("{path}['{}']", keys.replace('/', "']['")));
            }
        }
        for (path, artifact) in self.records("artifacts") {
            for key in ["writers", "consumers"] {
                for (index, id) in items(&artifact[key]).iter().enumerate() {
                    self.report_if(self.find("attempts", id).is_none(), E118, format!("{path}['{key}'][{index}]"));
                }
            }
        }
    }

    /// The ends of the edges between existing nodes whose kind is among `kinds`.
    fn links(&self, kinds: &[&str]) -> Vec<(&'d Value, &'d Value)> {
        let edges = self.records("edges").into_iter().map(|(_, edge)| edge);
        edges
            .filter(|edge| kinds.contains(&edge["kind"].as_str().unwrap_or("dep")))
            .map(|edge| (&edge["from"], &edge["to"]))
            .filter(|(from, to)| self.find("nodes", from).is_some() && self.find("nodes", to).is_some())
            .collect()
    }

    fn cycles(&mut self) {
        self.report_if(has_cycle(&self.links(&["dep", "fan_in"])), E122, "$['edges']".into());
        let mut parents: Vec<(&Value, &Value)> = Vec::new();
        for (_, group) in self.records("groups") {
            if group["id"].is_string() && self.find("groups", &group["parent"]).is_some() {
                parents.retain(|&(id, _)| *id != group["id"]);
                parents.push((&group["id"], &group["parent"]));
            }
        }
        self.report_if(has_cycle(&parents), E121, "$['groups']".into());
    }

    fn order(&mut self) {
        let mut previous = None;
        for (path, event) in self.records("events") {
            if let Some(&(_, rank @ Some(_))) = TIMES.iter().find(|(at, _)| event["at"] == *at) {
                self.report_if(rank < previous, W150, format!("{path}['at']"));
                previous = rank;
            }
        }
    }

    fn launches(&mut self) {
        for (path, attempt) in self.records("attempts") {
            let id = &attempt["origin"]["launched_by"];
            if let Some(launcher) = self.find("attempts", id).filter(|_| *id != attempt["id"]) {
                let has_edge = self.links(&["launch"]).contains(&(&launcher["node"], &attempt["node"]));
                self.report_if(!has_edge, E161, format!("{path}['origin']['launched_by']"));
            }
        }
    }

    fn edge_attempts(&mut self) {
        for (path, edge) in self.records("edges") {
            let artifact = self.find("artifacts", &edge["artifact"]).filter(|_| edge["kind"] == "artifact");
            for end in ["from", "to"] {
                let (id, path) = (&edge[format!("{end}_attempt")], format!("{path}['{end}_attempt']"));
                let Some(attempt) = self.find("attempts", id) else { continue };
                self.report_if(attempt["node"] != edge[end], E124, path.clone());
                let fits = |artifact: &Value| match end {
                    "from" => artifact["producer"] == *id,
                    _ => items(&artifact["consumers"]).contains(id),
                };
                self.report_if(!artifact.is_none_or(fits), E164, path);
            }
        }
    }
}
