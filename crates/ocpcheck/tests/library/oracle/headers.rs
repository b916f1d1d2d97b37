//! The header's scanner and its memory against the tape, on sequences of documents that share a configuration.

use super::records::{STYLES, Tree};
use super::{Choices, Outcome, tuned};
use ocpcheck::internals::Tuning;
use ocpcheck::{Code, Options, Validator};
use serde_json::{Value, json};
use std::sync::LazyLock;

fn workflow(last: &str) -> Value {
    json!({
        "id": "w", "version": 1, "pieces": [{"id": "a", "role": "implementer", "width": 1}, {"id": last}],
        "artifacts": [{"id": "d", "kind": "diff"}], "edges": [["a", "d"], ["d", last]],
        "control": {"gates": [last], "repair": {last: "a"}, "budget": 1, "rescue": {"kind": "none"}},
    })
}

/// Configurations whose fate depends on the version, the catalog, the options and the profile. The first is clean.
static CONFIGURATIONS: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let setting = json!({"harness": "h", "model": {"id": "m"}, "options": {"o": 1}});
    let mut clean = json!({"id": "cfg_000000000000", "workflow": workflow("b"), "settings": {"a": setting, "b": {}}});
    let json = json!({"ocp": "0.3", "run": {"configuration": clean}}).to_string();
    let findings = Outcome::of(&Validator::default().validate(json.as_bytes())).findings;
    let message = &findings.iter().find(|finding| finding.code == Code::E190).unwrap().message;
    clean["id"] = message.split('\'').nth(1).into();
    let mut all = vec![clean; 7];
    all[1]["workflow"]["control"]["checks"] = json!([{"id": "c", "after": "b", "rule": "r", "on_fail": null}]);
    all[2]["workflow"] = json!({"ref": "w"});
    all[3]["ext"] = json!({"dev.dagr.x": "x".repeat(501)});
    all[4]["workflow"]["pieces"][0]["workflow"] = workflow("b");
    all[5]["workflow"]["control"]["checks"] = json!([{"id": "c", "after": "nothing"}]);
    all[6]["id"] = "cfg_000000000000".into();
    all
});

fn run(configuration: &Value) -> Value {
    let at = "2026-03-01T09:00:00Z";
    let score = json!({
        "id": "s", "kind": "score", "name": "q", "value": 0.5, "scale": "linear", "target": 1, "observed_at": at,
        "source": {"kind": "judge", "ref": "j"}, "tier": "verified", "ext": {"dev.loopmath.judge": {"range": [0, 1]}},
    });
    let verdict =
        json!({"id": "v", "kind": "verdict", "name": "a", "value": "pass", "observed_at": at, "tier": "reported"});
    json!({
        "id": "a1", "started_at": at, "configuration": configuration, "signals": [score, verdict],
        "task": {"id": "t", "base_commit": "b", "groups": [{"level": "l", "id": "g"}], "features": {"f": true, "g": -1}},
        "acceptance_rule": {
            "name": "n", "definition": "d", "requires": ["a"], "window_days": 1,
            "score": {"name": "q", "target": 0.5, "better": "higher", "scale": "fraction"},
        },
        "slate": {"id": "s", "members": ["a1", "b1"], "base_commit": "b"},
        "preferences": [{"id": "p", "slate": "s", "winner": "b1", "members": ["a1", "b1"]}],
        "flow": {"id": "f", "version": 1, "digest": "flw_0123456789ab"}, "ext": {"dev.loopmath.simulate": {}},
    })
}

fn document(configuration: &Value, usual: [&str; 4], choices: &mut Choices<'_>) -> Vec<u8> {
    let mut run = run(configuration);
    if choices.one_in(8) {
        run["receipt"] = json!({"after": {"tokens": 1}});
    }
    let capabilities = json!({choices.pick(&["receipt", "signals", "configuration"]): false, "task": true});
    let parsed = |(key, json)| (key, serde_json::from_str::<Value>(json).unwrap());
    let mut members = [
        ("ocp", choices.pick(&["0.3", "0.4", "0.3", "0.4", "0.2", "0.1", "9"]).into()),
        ("producer", json!({"name": choices.pick(&["loopmath", "dagr", "x"]), "capabilities": capabilities})),
        ("privacy", json!({"profile": choices.pick(&["full", "metadata_only"])})),
        ("nodes", json!([{"id": "n", "kind": "impl"}])),
        ("run", run),
        ("events", json!([{"at": "2026-03-01T09:00:00Z", "type": "note", "node": choices.pick(&["n", "n", "m"])}])),
        parsed(choices.pick(&[("edges", "[]"), ("edges", "[]"), ("ext", "{}"), ("kind", r#""run""#), ("x", "1")])),
    ]
    .map(|(key, value)| (format!("\"{key}\""), Tree::from(&value)));
    for _ in 0..choices.pick(&[0, 0, 1, 1, 2, 3]) {
        members[choices.pick(&[4, 4, 4, 4, 1, 2, 3, 5])].1.mutate(choices);
    }
    members.rotate_left(choices.below(7));
    let mut out = String::new();
    Tree::Object(members.into()).write(if choices.one_in(6) { choices.pick(&STYLES) } else { usual }, &mut out);
    let mut bytes = out.into_bytes();
    if choices.one_in(4) {
        let at = (choices.below(256) * 256 + choices.below(256)) % bytes.len();
        match choices.below(4) {
            0 => bytes.truncate(at),
            1 => bytes[at] = choices.below(256) as u8,
            _ => bytes[at] ^= 1,
        }
    }
    bytes
}

/// Each document of a sequence gets the report that it gets on tapes, which remember nothing. The bytes choose the
/// documents, and the options for each. Returns how many of them had no error.
pub fn headers_agree(bytes: &[u8]) -> usize {
    let choices = &mut Choices::new(bytes);
    let (configuration, style) = (&CONFIGURATIONS[choices.below(CONFIGURATIONS.len())], choices.pick(&STYLES));
    let mut passed = 0;
    for _ in 0..2 + choices.below(4) {
        let mut options = Options::default();
        (options.threads, options.strict, options.pedantic) = (1, choices.one_in(3), choices.one_in(4));
        if let Some(last) = choices.pick(&[None, None, Some("b"), Some("c")]) {
            options.catalog.add_json(json!({"w": workflow(last)}).to_string().as_bytes()).unwrap();
        }
        let (baseline_vectors, json) = (choices.one_in(3), document(configuration, style, choices));
        let [scanned, taped] = [false, true].map(|without_scanner| {
            let tuning = Tuning { without_scanner, baseline_vectors, ..Tuning::default() };
            let report = tuned(options.clone(), tuning).validate(&json[..]);
            (Outcome::of(&report), report.identity().cloned(), report.errors())
        });
        assert_eq!(scanned, taped, "{}", String::from_utf8_lossy(&json));
        passed += usize::from(scanned.2 == 0);
    }
    passed
}
