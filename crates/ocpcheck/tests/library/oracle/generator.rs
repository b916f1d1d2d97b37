//! Small documents over so few ids that duplicates, joins and cycles are common.

use super::Choices;
use serde_json::{Map, Value, json};

/// Lengths on both sides of those at which hashing and comparing change their way, and text that looks like a cut.
const IDS: [&str; 8] = [
    "a",
    "b",
    "c😀",
    "},{\"id\":\"d\"}]",
    "0123456789abcdef",
    "0123456789abcdef-x-0123456789abcdef",
    "0123456789abcdef-y-0123456789abcdef",
    "",
];

/// Each with its rank in time, if it has one.
pub const TIMES: [(&str, Option<u8>); 8] = [
    ("2026-03-01T09:00:00Z", Some(1)),
    ("2026-03-01T18:00:00.000+09:00", Some(1)),
    ("2026-03-01T09:00:00.000000001Z", Some(2)),
    ("2026-02-28T23:59:59-10:00", Some(3)),
    ("2026-03-01T09:30:00+01:00", Some(0)),
    ("2026-02-30T09:00:00Z", None),
    ("2026-03-01T24:00:00Z", None),
    ("yesterday", None),
];

type Make = fn(&mut Generator<'_, '_>) -> Value;

struct Generator<'c, 'b> {
    choices: &'c mut Choices<'b>,
    /// How many of [`IDS`] are in use.
    ids: usize,
}

impl Generator<'_, '_> {
    fn id(&mut self) -> Value {
        match self.choices.below(24) {
            21 => Value::Null,
            22 => json!(7),
            23 => json!(["a"]),
            index => json!(IDS[index % self.ids]),
        }
    }

    fn word(&mut self, words: &[&str]) -> Value {
        json!(self.choices.pick(words))
    }

    fn list(&mut self, most: usize, item: Make) -> Value {
        match self.choices.one_in(30) {
            true => Value::Null,
            false => (0..self.choices.below(most + 1)).map(|_| item(self)).collect(),
        }
    }

    /// Each member comes with the odds, in 16, that it is left out.
    fn object(&mut self, members: &[(&str, usize, Make)]) -> Value {
        let mut object = Map::new();
        for &(key, absence, make) in members {
            if self.choices.below(16) < 16 - absence {
                object.insert(key.into(), make(self));
            }
        }
        if self.choices.one_in(40) { json!("no object") } else { object.into() }
    }
}

pub fn document(choices: &mut Choices<'_>) -> Value {
    let (ids, version) = (2 + choices.below(IDS.len() - 1), choices.pick(&["0.3", "0.2", "0.1", "0.3"]));
    let mut document = json!({
        "ocp": version,
        "producer": {"name": choices.pick(&["test", "loopmath"]), "capabilities": {"events": !choices.one_in(4)}},
        "privacy": {"profile": "metadata_only"},
        "run": {"id": "r1"},
    });
    let lists: [(&str, Make); 6] = [
        ("groups", group),
        ("nodes", node),
        ("edges", edge),
        ("attempts", attempt),
        ("artifacts", artifact),
        ("events", event),
    ];
    let generator = &mut Generator { choices, ids };
    for (name, record) in lists {
        if !generator.choices.one_in(12) {
            document[name] = generator.list(7, record);
        }
    }
    document
}

const ID: Make = |generator| generator.id();

fn group(generator: &mut Generator<'_, '_>) -> Value {
    generator.object(&[("id", 1, ID), ("parent", 5, ID)])
}

fn node(generator: &mut Generator<'_, '_>) -> Value {
    generator.object(&[
        ("id", 1, ID),
        ("kind", 1, |generator| generator.word(&["impl", "imlp"])),
        ("group", 8, ID),
        ("ext", 13, |_| json!({"ocp.x": [{"a": 1}, {"b": 2}, {"c": u64::MAX}]})),
    ])
}

fn edge(generator: &mut Generator<'_, '_>) -> Value {
    generator.object(&[
        ("from", 1, ID),
        ("to", 1, ID),
        ("kind", 2, |generator| {
            generator.word(&["dep", "artifact", "launch", "fan_in", "artifact", "launch", "spawn"])
        }),
        ("tier", 1, |generator| generator.word(&["verified"])),
        ("artifact", 4, ID),
        ("from_attempt", 6, ID),
        ("to_attempt", 6, ID),
    ])
}

fn attempt(generator: &mut Generator<'_, '_>) -> Value {
    generator.object(&[
        ("id", 1, ID),
        ("node", 1, ID),
        ("status", 1, |generator| generator.word(&["done", "working"])),
        ("cause", 10, |generator| generator.object(&[("ref", 2, ID)])),
        ("outcome", 10, |generator| generator.object(&[("via", 2, ID)])),
        ("origin", 6, |generator| generator.object(&[("launched_by", 1, ID)])),
        ("cost", 13, |_| json!({"basis": "allocated"})),
    ])
}

fn artifact(generator: &mut Generator<'_, '_>) -> Value {
    let ids: Make = |generator| generator.list(3, ID);
    generator.object(&[("id", 1, ID), ("producer", 1, ID), ("writers", 2, ids), ("consumers", 2, ids)])
}

fn event(generator: &mut Generator<'_, '_>) -> Value {
    generator.object(&[
        ("at", 1, |generator| json!(generator.choices.pick(&TIMES).0)),
        ("node", 6, ID),
        ("attempt", 6, ID),
    ])
}
