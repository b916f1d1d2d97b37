//! Records that have every field, and small changes to them that fall on both sides of each limit.

use super::Choices;
use serde_json::{Value, json};

/// JSON in a form that can hold a key twice, and any spelling of a token.
#[derive(Clone)]
pub enum Tree {
    Token(String),
    Array(Vec<Tree>),
    Object(Vec<(String, Tree)>),
}

impl From<&Value> for Tree {
    fn from(value: &Value) -> Self {
        match value {
            Value::Array(items) => Tree::Array(items.iter().map(Tree::from).collect()),
            Value::Object(members) => {
                Tree::Object(members.iter().map(|(key, value)| (format!("\"{key}\""), value.into())).collect())
            }
            scalar => Tree::Token(scalar.to_string()),
        }
    }
}

pub const LISTS: [&str; 6] = ["groups", "nodes", "edges", "attempts", "artifacts", "events"];

/// A conforming record of one of the [`LISTS`].
pub fn clean(list: usize) -> Tree {
    let steps = json!([{"n": 12, "a key that is as long as this": "x"}, {"n": 0, "a key that is as long as this": {}}]);
    let ext = json!({"a.b": {"k": [1, "x", {"ext": {"ocp.x": null}}], "j": true}, "c.d": steps});
    let at = "2026-03-01T09:00:00Z";
    let model = json!({"raw": "m", "id": "m", "family": "f", "provider": "p", "tier": "reported"});
    Tree::from(&match LISTS[list] {
        "groups" => json!({"id": "g", "title": "t", "parent": "h", "ext": ext}),
        "nodes" => json!({
            "id": "a", "kind": "impl", "title": "é", "group": "g", "state": "settled_unverified", "vertex": "v",
            "labels": {"k": "v", "l": "w"}, "gate": {"rule": "r", "disposition": {"rubric": "r"}, "command": "c"}, "ext": ext,
        }),
        "edges" => json!({
            "from": "a", "to": "b", "kind": "artifact", "tier": "verified", "artifact": "f", "from_attempt": "a1",
            "to_attempt": "b1", "evidence": "e",
        }),
        "attempts" => json!({
            "id": "a1", "node": "a", "n": 1, "actor": "x", "model": model, "cause": {"type": "initial", "ref": "b1"},
            "origin": {"launched_by": "b1", "workspace": null, "external": false, "how": null, "tier": "verified"},
            "role": {"value": "dev", "tier": "verified", "evidence": null}, "status": "done", "started_at": at,
            "phase": {"value": null, "tier": "heuristic", "evidence": "e"},
            "outcome": {"result": "done", "evidence": "asserted", "via": "b"}, "cwd": "/",
            "cost": {
                "cache_creation_tokens": 12, "cache_creation_5m_tokens": 12, "cache_creation_1h_tokens": 0, "usd": 0.5,
                "basis": "allocated", "tariff": {"date": "d"},
                "ext": {"dev.loopmath.logmatch": {"tier": "verified", "shared_session": {"k": 1}}},
            },
            "setting": {"model": {"id": "m"}, "options": {"o": {"ext": {"k": 1}}}},
        }),
        "artifacts" => json!({
            "id": "f", "path": "p", "kind": {"value": "code", "tier": "verified"}, "producer": "a1", "writers": ["a1", "b1"],
            "consumers": ["b1"], "first_write_at": at, "n_writes": 2, "n_reads": 1, "version": 1,
            "transfer_tokens": {"b1": {"input": 1, "cache_read": 0}},
        }),
        _ => json!({"at": at, "type": "note", "node": "a", "attempt": "a1", "actor": "x", "detail": "d"}),
    })
}

/// Scalars, among them some that are not JSON.
const TOKENS: &str = r#"null true false 0 1 2 12 -0 -1 0.0 -0.0 1.0 1.5 -0.5 1e0 12E0 1e400 1e-2 999999999999999 1000000000000000
    18446744073709551616 123456789012345678901234567890123456789012345 00 01 1. .5 1e - +1 nul nulll tru truee NaN
    1.5e3 1.e3 0.5.5 01.5 0.000000000000000000000000000001 0.1234567890123456789012345678901234567890 1+ 1x falsy {"a":1] [1}
    "" "a" "b" "a1" "b1" "a\u0031" "2026-03-01T09:00:59.999Z" "2026-03-01T09:00:60Z" "2026-03-01T09:00:0xZ"
    "\ud83d" "\ud83d\ude00" "😀" "\"" "\\" "\/" "\x" "\u12" "\u12g4" "	" "\t" "dep" "fan_in" "launch"
    "spawn" "artifact" "artif\u0061ct" "artifacts" "done" "d\u006fne" "Done" "don" "lost" "queued" "verified" "heuristic"
    "asserted" "measured" "allocated" "implementer" "diff" "run_finished" "attempt_started" "attempt_settled" "attempt_xettled"
    "2026-03-01T08:00:00Z" "2026-03-01T09:00:00.5+01:00" "2026-02-30T09:00:00Z" "2026-03-01T09:00:00+00:60" "2026-03-01T09:00:00"
    "2026-03-01T09:00:00\u005a" "2026-03-01T09:00:00Zx" [] {} ["a1"] ["a1","a1"] ["a1","\u00611"] [1] [null] {"ocp.x":1}"#;

const KEYS: &str = r#"x y ext \u0065xt ocp.x \u006fcp.x dagr.x dev.dagr.x dev.x id \u0069d i idd kind tier k l input at
    launched_by external basis é \ud83d"#;

fn word(words: &str, choices: &mut Choices<'_>) -> String {
    choices.pick(&words.split([' ', '\n']).filter(|word| !word.is_empty()).collect::<Vec<_>>()).into()
}

fn value(choices: &mut Choices<'_>) -> Tree {
    let length = choices.pick(&[30, 40, 62, 100, 200, 500, 1000, 4094]) + choices.below(3) - 1;
    match choices.below(16) {
        15 => Tree::Token(format!("\"{}\"", choices.pick(&["x", "é", r"\n"]).repeat(length))),
        14 => Tree::Token(format!("\"2026-03-01T09:00:00.{}Z\"", "1".repeat(length - 21))),
        13 => Tree::Array((0..choices.pick(&[9, 64, 65])).map(|at| Tree::Token(format!("\"{at}\""))).collect()),
        12 => Tree::Object(
            (0..choices.pick(&[2, 8, 9, 20])).map(|at| (format!("\"k{at}\""), Tree::Token("\"v\"".into()))).collect(),
        ),
        11 => (0..choices.pick(&[1, 63, 64, 65])).fold(Tree::Token("1".into()), |inner, _| Tree::Array(vec![inner])),
        10 => Tree::Object(vec![(format!("\"{}\"", word(KEYS, choices)), value(choices))]),
        _ => Tree::Token(word(TOKENS, choices)),
    }
}

impl Tree {
    /// Changes one thing, at some depth.
    pub fn mutate(&mut self, choices: &mut Choices<'_>) {
        match self {
            Tree::Object(members) if !members.is_empty() && !choices.one_in(12) => {
                let (at, other) = (choices.below(members.len()), choices.below(members.len()));
                match choices.below(12) {
                    11 => drop(members.remove(at)),
                    10 => members.swap(at, other),
                    9 => members.insert(other, members[at].clone()),
                    8 => members.insert(other, (members[at].0.clone(), value(choices))),
                    7 => members.insert(at, (format!("\"{}\"", word(KEYS, choices)), value(choices))),
                    6 => members[at].0 = format!("\"{}\"", word(KEYS, choices)),
                    _ => members[at].1.mutate(choices),
                }
            }
            Tree::Array(items) if !items.is_empty() && !choices.one_in(3) => {
                let at = choices.below(items.len());
                if choices.one_in(3) { items.push(items[at].clone()) } else { items[at].mutate(choices) }
            }
            _ => *self = value(choices),
        }
    }

    /// `style` has what follows an opening bracket, a colon and a comma, and what precedes a comma or a closing bracket.
    pub fn write(&self, style: [&str; 4], out: &mut String) {
        let [opening, colon, comma, before] = style;
        let (brackets, contents): (_, Vec<_>) = match self {
            Tree::Token(token) => return *out += token,
            Tree::Array(items) => (["[", "]"], items.iter().map(|item| (None, item)).collect()),
            Tree::Object(members) => (["{", "}"], members.iter().map(|(key, value)| (Some(key), value)).collect()),
        };
        out.extend([brackets[0], opening]);
        for (index, (key, value)) in contents.into_iter().enumerate() {
            out.extend(if index == 0 { [""; 3] } else { [before, ",", comma] });
            out.extend(key.into_iter().flat_map(|key| [key, before, ":", colon]));
            value.write(style, out);
        }
        out.extend([before, brackets[1]]);
    }
}

pub const STYLES: [[&str; 4]; 6] = [
    ["", "", "", ""],
    ["", " ", " ", ""],
    ["", "  ", " ", ""],
    ["\n    ", " ", "\n    ", ""],
    ["\r\n\t", " ", "\r\n                        ", "\t"],
    [" ", "", "", " "],
];
