//! X007 to X012.

use crate::support::*;
use ocpcheck::{Code, Finding, Options, Validator};
use serde_json::{Map, Value, json};

fn pedantic() -> Options {
    options(|options| (options.pedantic, options.max_findings) = (true, None))
}

fn pedantic_only(validator: &Validator, json: &str) -> Outcome {
    let mut outcome = Outcome::of(&validator.validate(json.as_bytes()));
    assert_eq!(outcome.reason, None);
    outcome.findings.retain(|finding| finding.code.is_pedantic());
    outcome
}

/// Validators that differ in all that must not matter.
fn validators(options: &Options) -> impl Iterator<Item = Validator> {
    let ways =
        [(1, None, None, false), (1, None, None, true), (3, Some(64), None, false), (2, Some(200), Some(0), false)];
    ways.into_iter().map(|(threads, batch, spill_past, without_scanner)| {
        let mut options = options.clone();
        options.threads = threads;
        tuned(options, Tuning { batch, spill_past, without_scanner, ..Tuning::default() })
    })
}

/// Completes `members`, and expects these findings with the top-level members in three orders.
#[track_caller]
fn finds(members: &str, expected: &[&str]) {
    let whole: Map<String, Value> = serde_json::from_str(&completed(members)).unwrap();
    let mut sorted = whole.clone();
    sorted.sort_keys();
    for order in [whole.clone(), whole.into_iter().rev().collect(), sorted] {
        let json = Value::from(order).to_string();
        let outcomes: Vec<_> = validators(&pedantic()).map(|validator| pedantic_only(&validator, &json)).collect();
        assert_eq!(outcomes[0].brief(), expected, "{json}");
        assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]), "{json}");
        assert_eq!(pedantic_only(&Validator::new(options(|options| options.strict = true)), &json).findings, []);
    }
}

#[test]
fn pedantic_includes_strict() {
    let json = document(r#""nodes":[],"x":1,"x":2"#);
    assert_eq!(check_with(json, |options| options.pedantic = true).brief(), ["X006 x"]);
    assert_eq!(Code::ALL.iter().filter(|code| code.is_strict()).count(), 6);
}

#[test]
fn the_references_of_0_3_name_records() {
    let members = r#""run":{"signals":[{"at_attempt":"a1"},{"at_attempt":"a"},{"at_attempt":7},3,{"at_attempt":"a"}]},
        "artifacts":[{"id":"v1","supersedes":"v2","transfer_tokens":{"b1":{},"v1":{},"c.1":{}}},
                     {"id":"v2","supersedes":"a1","transfer_tokens":["x"]},{"id":"v3","supersedes":null}]"#;
    let expected = [
        "X007 artifacts/0/transfer_tokens/c.1",
        "X007 artifacts/0/transfer_tokens/v1",
        "X007 artifacts/1/supersedes",
        "X007 run/signals/1/at_attempt",
        "X007 run/signals/4/at_attempt",
    ];
    finds(members, &expected);
    finds(&format!(r#"{members},"ocp":"0.2""#), &[]);
}

#[test]
fn a_key_of_transfer_tokens_counts_once_however_it_is_spelled() {
    let keys = r#""transfer_tokens":{"x":{},"\u0078":{},"\u00611":{}},"supersedes""#;
    let json = completed(
        r#""artifacts":[{"id":"v","path":"p","kind":{"value":"code","tier":"verified"},"producer":"a1","writers":["a1"],
            "consumers":[],"first_write_at":null,"n_writes":1,"n_reads":0,"supersedes":"v"}]"#,
    );
    for validator in validators(&pedantic()) {
        let outcome = pedantic_only(&validator, &json.replace(r#""supersedes""#, keys));
        assert_eq!(outcome.brief(), ["X007 artifacts/0/transfer_tokens/x"]);
    }
}

#[test]
fn a_vertex_is_in_the_workflow_or_one_nested_in_it() {
    let with = |workflow: &str| {
        format!(
            r#""run":{{"configuration":{{"workflow":{workflow}}}}},
            "nodes":[{{"id":"a","kind":"impl","vertex":"implement"}},{{"id":"b","kind":"impl","vertex":"diff"}},{{"vertex":1}}],
            "attempts":[{{"id":"a1","node":"a","status":"working","vertex":"outer"}}],
            "artifacts":[{{"id":"diff","vertex":"diff"}},{{"id":"outer","vertex":"outer"}}]"#
        )
    };
    let nesting = |nested: &str| with(&format!(r#"{{"pieces":[{{"id":"outer","workflow":{nested}}}]}}"#));
    let swapped = ["X008 artifacts/1/vertex", "X008 nodes/1/vertex"];
    finds(&nesting(r#"{"ref":"solo"}"#), &swapped);
    finds(&nesting(r#"{"pieces":[{"id":"implement"}],"artifacts":[{"id":"diff"}]}"#), &swapped);
    finds(&with(r#"{"ref":"solo"}"#), &[swapped[0], "X008 attempts/0/vertex", swapped[1]]);
    for unknown in [nesting(r#"{"ref":"ours"}"#), with(r#"{"ref":"solo","version":9}"#), with("null"), with("{}")] {
        finds(&unknown, &[]);
    }

    let mut options = pedantic();
    options.catalog.add_json(br#"{"ours":{"pieces":[{"id":"p","workflow":{"ref":"solo"}}]}}"#).unwrap();
    assert_eq!(pedantic_only(&Validator::new(options), &completed(&nesting(r#"{"ref":"ours"}"#))).brief(), swapped);
}

#[test]
fn a_vertex_does_not_define_an_artifact() {
    let members =
        r#""run":{"configuration":{"workflow":{"ref":"solo"}}},"artifacts":[{"vertex":"diff","supersedes":"diff"}]"#;
    finds(members, &["X007 artifacts/0/supersedes"]);
}

#[test]
fn no_part_of_a_cost_exceeds_its_total() {
    let cost = |cost: &str| format!(r#""attempts":[{{"id":"a1","node":"a","status":"working","cost":{{{cost}}}}}]"#);
    for (part, total, exceeds) in [
        ("5", "5.0", false),
        ("6.0", "5", true),
        ("9007199254740993", "9007199254740992.0", true),
        ("9", "1e40", false),
        ("5.5", "5", false),
        ("5", "-1", false),
        ("5", "null", false),
    ] {
        let expected: &[_] = if exceeds { &["X009 attempts/0/cost/reasoning_tokens"] } else { &[] };
        finds(&cost(&format!(r#""reasoning_tokens":{part},"output_tokens":{total}"#)), expected);
    }
    let lone = r#""cache_creation_tokens":1,"cache_creation_1h_tokens":2"#;
    finds(&cost(lone), &["X009 attempts/0/cost/cache_creation_1h_tokens"]);
    finds(&cost(&lone.replace("1h", "5m")), &["X009 attempts/0/cost/cache_creation_5m_tokens"]);
    finds(&cost(&format!(r#"{lone},"cache_creation_5m_tokens":0"#)), &[]);
    finds(&format!(r#"{},"ocp":"0.1""#, cost(lone)), &[]);
}

#[test]
fn nothing_ends_before_it_starts() {
    for (end, is_early) in
        [("08:59:59.999Z", true), ("09:30:00+01:00", true), ("08:00:00-01:00", false), ("08:61:00Z", false)]
    {
        let times = format!(r#""started_at":"2026-03-01T09:00:00Z","ended_at":"2026-03-01T{end}""#);
        let members = format!(r#""run":{{{times}}},"attempts":[{{"id":"a1","node":"a","status":"working",{times}}}]"#);
        finds(&members, if is_early { &["X010 attempts/0/ended_at", "X010 run/ended_at"] } else { &[] });
    }
}

#[test]
fn signals_preferences_and_the_attempts_of_a_node_differ() {
    let run = r#""run":{"signals":[{"id":"s"},{"id":1},{"id":1},{"id":"s"}],"preferences":[{"id":"s"},{"id":"p"},{"id":"p"}]}"#;
    finds(run, &["X011 run/preferences/2/id", "X011 run/signals/3/id"]);
    finds(&format!(r#"{run},"ocp":"0.2""#), &[]);
    let turns = json!([
        ["a", 1],
        ["b", 1],
        ["a", 1.0],
        ["1 a", 1],
        ["a", "1"],
        ["a", "1"],
        ["a", 11],
        ["a", 1],
        [7, 1],
        [7, 1]
    ]);
    let attempts =
        list(10, |at| format!(r#"{{"id":"t{at}","node":{},"n":{},"status":"working"}}"#, turns[at][0], turns[at][1]));
    finds(&format!(r#""attempts":{attempts}"#), &["X011 attempts/2/n", "X011 attempts/7/n"]);
}

#[test]
fn a_score_on_a_log_scale_is_positive() {
    let signals = json!([
        {"kind": "score", "scale": "log", "value": 0}, {"kind": "score", "scale": "log", "value": -0.5},
        {"kind": "score", "scale": "log", "value": 1e-300}, {"kind": "score", "scale": "log", "value": null},
        {"kind": "score", "value": 0}, {"kind": "event", "scale": "log", "value": 0},
    ]);
    finds(&format!(r#""run":{{"signals":{signals}}}"#), &["X012 run/signals/0/value", "X012 run/signals/1/value"]);
}

#[test]
fn a_cut_log_has_only_findings_that_the_whole_one_has() {
    let members = [
        r#""run":{"id":"r","configuration":{"workflow":{"ref":"solo"}},"signals":[{"at_attempt":"a2"},{"at_attempt":"x"}]}"#,
        r#""artifacts":[{"id":"v1","supersedes":"v2","transfer_tokens":{"a2":{},"x":{}}},{"id":"v2","supersedes":"x"}]"#,
        r#""attempts":[{"id":"a1","node":"a","n":1,"vertex":"x"},{"id":"a2","node":"a","n":1,"vertex":"implement"}]"#,
    ];
    let mut options = pedantic();
    options.partial = true;
    for order in [[0, 1, 2], [2, 1, 0]] {
        let json = format!(r#"{{"ocp":"0.3",{},"nodes":[]}}"#, order.map(|at| members[at]).join(","));
        for validator in validators(&options) {
            let findings = |length: usize| -> Vec<Finding> { pedantic_only(&validator, &json[..length]).findings };
            let whole = findings(json.len());
            assert_eq!((whole.len(), &findings(json.len() - 3)), (5, &whole));
            for length in (1..json.len()).step_by(11) {
                assert!(findings(length).iter().all(|finding| whole.contains(finding)), "{}", &json[..length]);
            }
        }
    }
}
