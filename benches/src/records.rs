//! The members of a generated log.

use crate::{Log, Shape};

const KINDS: [&str; 5] = ["plan", "impl", "test", "review", "gate"];
const TYPES: [&str; 4] = ["attempt_started", "artifact_written", "note", "attempt_settled"];

pub enum Member<'r> {
    Whole(&'static str),
    List(Box<dyn Iterator<Item = String> + 'r>),
}

pub struct Records {
    shape: Shape,
    nodes: u64,
    events: u64,
    faults: u64,
}

fn scatter(at: u64) -> u64 {
    ((u128::from(at) * 0x9E37_79B9_7F4A_7C15) >> 17) as u64 & 0xFFFF_FFFF_FFFF
}

fn stamp(milliseconds: u64) -> String {
    let at =
        time::UtcDateTime::from_unix_timestamp(1_790_000_000 + (milliseconds / 1000) as i64).expect("it is in range");
    format!("{}T{:02}:{:02}:{:02}.{:03}Z", at.date(), at.hour(), at.minute(), at.second(), milliseconds % 1000)
}

fn id(at: u64) -> String {
    format!("task-{:012x}-{at}", scatter(at))
}

fn earlier(at: u64, salt: u64) -> String {
    id(scatter(at * 7 + salt) % at)
}

impl Records {
    pub fn new(log: &Log) -> Self {
        let size = (log.megabytes * 1e6) as u64;
        let (nodes, events) = match log.shape {
            Shape::Mixed => ((size / 2040).max(8), 4 * (size / 2040).max(8)),
            Shape::Events => (2000, (size / 156).max(1)),
            Shape::Graph => ((size / 266).max(8), 0),
        };
        Self { shape: log.shape, nodes, events, faults: log.faults }
    }

    pub fn members(&self) -> Vec<(&'static str, Member<'_>)> {
        let producer =
            r#"{"name":"example-orchestrator","version":"1.0","capabilities":{"groups":true,"events":true}}"#;
        let mut members = vec![
            ("ocp", Member::Whole(r#""0.3""#)),
            ("producer", Member::Whole(producer)),
            ("privacy", Member::Whole(r#"{"profile":"metadata_only"}"#)),
            ("run", Member::Whole(r#"{"id":"run_large"}"#)),
            ("groups", Member::List(Box::new((0..64).map(group)))),
            ("nodes", Member::List(Box::new((0..self.nodes).map(|at| self.node(at))))),
            ("edges", Member::List(Box::new((1..self.nodes).flat_map(|at| self.edges(at))))),
        ];
        if self.shape != Shape::Graph {
            members.extend([
                ("attempts", Member::List(Box::new((0..self.nodes).map(|at| self.attempt(at))))),
                ("artifacts", Member::List(Box::new((0..self.nodes - 1).step_by(2).map(artifact)))),
                ("events", Member::List(Box::new((0..self.events).map(|at| self.event(at))))),
            ]);
        }
        members
    }

    /// True at evenly spread places of a list.
    fn is_faulty(&self, at: u64, length: u64) -> bool {
        let step = length / (self.faults + 1);
        at > 0 && at.is_multiple_of(step) && at / step <= self.faults
    }

    fn node(&self, at: u64) -> String {
        let group = if self.is_faulty(at, self.nodes) { "g-none".into() } else { format!("g{}", at % 64) };
        let more = match self.shape {
            Shape::Graph => String::new(),
            _ => format!(r#","title":"Step {at}: café build \"{}\"","state":"done""#, at % 97),
        };
        format!(r#"{{"id":"{}","kind":"{}","group":"{group}"{more}}}"#, id(at), KINDS[at as usize % 5])
    }

    fn edges(&self, at: u64) -> Vec<String> {
        let (previous, to) = (id(at - 1), id(at));
        let edge = |from: &str, kind, tier, more: &str| {
            format!(r#"{{"from":"{from}","to":"{to}","kind":"{kind}","tier":"{tier}"{more}}}"#)
        };
        let mut edges = vec![edge(&previous, "dep", "verified", ""), edge(&earlier(at, 1), "fan_in", "reported", "")];
        if self.shape != Shape::Graph && at.is_multiple_of(8) {
            edges.push(edge(&earlier(at, 2), "launch", "heuristic", ""));
        }
        if self.shape != Shape::Graph && at % 2 == 1 {
            let more =
                format!(r#","artifact":"file-{}","from_attempt":"{previous}.a1","to_attempt":"{to}.a1""#, at - 1);
            edges.push(edge(&previous, "artifact", "verified", &more));
        }
        edges
    }

    fn attempt(&self, at: u64) -> String {
        let (node, random) = (id(at), scatter(at));
        let result = if self.is_faulty(at, self.nodes) { "failed" } else { "done" };
        let launcher =
            if at > 0 && at.is_multiple_of(8) { format!(r#""{}.a1""#, earlier(at, 2)) } else { "null".into() };
        let [model, input, cached, short, long, output, micros, first, second] =
            [4, 9000, 400_000, 900, 70, 20_000, 3_000_000, 3, 5].map(|bound| random % bound);
        let (started, ended, created, usd) =
            (stamp(at * 1000), stamp(at * 1000 + 750), short + long, micros as f64 / 1e6);
        [
            &format!(r#"{{"id":"{node}.a1","node":"{node}","n":1,"actor":"developer","harness":"runner","#),
            &format!(r#""model":{{"raw":"model-large-{model}","id":"large-{model}","provider":"example","#),
            r#""tier":"reported"},"effort":"high","cause":{"type":"initial"},"origin":{"launched_by":"#,
            &launcher,
            r#","workspace":"/srv/work/widget","external":false,"how":null,"tier":"verified"},"#,
            r#""role":{"value":"dev","tier":"verified","evidence":null},"status":"done","#,
            &format!(r#""started_at":"{started}","ended_at":"{ended}","outcome":{{"result":"{result}","#),
            &format!(r#""evidence":"verified"}},"cost":{{"input_tokens":{input},"cached_input_tokens":{cached},"#),
            &format!(r#""cache_creation_tokens":{created},"cache_creation_5m_tokens":{short},"#),
            &format!(
                r#""cache_creation_1h_tokens":{long},"output_tokens":{output},"usd":{usd:.6},"basis":"measured"}},"#
            ),
            &format!(r#""ext":{{"com.example.trace":{{"span":"{random:016x}","retries":[{first},{second}]}}}}}}"#),
        ]
        .concat()
    }

    fn event(&self, at: u64) -> String {
        let (time, kind, node, step) = (stamp(at * 250), TYPES[at as usize % 4], id(at / 4 % self.nodes), at % 1000);
        let attempt = if self.is_faulty(at, self.events) { "lost".into() } else { format!("{node}.a1") };
        format!(
            r#"{{"at":"{time}","type":"{kind}","node":"{node}","attempt":"{attempt}","detail":"step {step} of 1000"}}"#
        )
    }
}

fn group(at: u64) -> String {
    match at {
        0 => r#"{"id":"g0","title":"root"}"#.into(),
        _ => format!(r#"{{"id":"g{at}","title":"team {at}","parent":"g{}"}}"#, at / 4),
    }
}

fn artifact(at: u64) -> String {
    let (writer, reader, written) = (id(at), id(at + 1), stamp(at * 1000 + 500));
    [
        format!(r#"{{"id":"file-{at}","path":"src/module_{}/part_{at}.rs","#, at % 911),
        format!(r#""kind":{{"value":"code","tier":"heuristic"}},"producer":"{writer}.a1","writers":["{writer}.a1"],"#),
        format!(r#""consumers":["{reader}.a1"],"first_write_at":"{written}","#),
        format!(r#""n_writes":{},"n_reads":{}}}"#, 1 + at % 3, 1 + at % 4),
    ]
    .concat()
}
