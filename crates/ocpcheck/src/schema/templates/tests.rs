//! What takes the quickest way. A value that does not is still judged rightly, so no comparison of verdicts can tell.

use super::learning::MOST_STEPS;
use super::*;
use crate::json::{Json, PADDING};
use crate::limits::METADATA;
use crate::schema::document::{ARTIFACT, ATTEMPT, EDGE, EVENT, NODE, RUN};
use crate::schema::{Fields, Version, Versions};

fn scanner(shape: &'static Shape, is_strict: bool) -> Scanner {
    let mut scanner = Scanner::default();
    let (versions, is_suspect_extension) = (Versions::only(Version::V0_3), |key: &[u8]| key == b"retired");
    scanner.prepare(shape, ScanOptions { versions, is_strict, checks_long_text: is_strict, is_suspect_extension });
    scanner
}

fn padded(json: &str) -> Vec<u8> {
    [json.as_bytes(), &[b','; 2 * PADDING]].concat()
}

/// Whether the scanner is sure of the record, unless it declines it.
fn scan(scanner: &mut Scanner, json: &str) -> Option<bool> {
    scanner.scan(&padded(json), 0).inspect(|&(_, end)| assert_eq!(end, json.len())).map(|(record, _)| record.is_sure())
}

fn text(length: usize) -> String {
    format!(r#""{}""#, "x".repeat(length))
}

#[test]
fn valid_values_need_no_walker() {
    let attempt = |members: &str| format!(r#"{{"id":"a","node":"n","status":"done",{members}}}"#);
    let artifact = |writers: &str| {
        let members = r#""kind":{"value":"code","tier":"verified"},"producer":"a","first_write_at":null,"n_writes":1"#;
        format!(r#"{{"id":"f","path":"p",{members},"n_reads":0,"consumers":[],"writers":{writers}}}"#)
    };
    let set = |count| artifact(&format!("{:?}", (0..count).map(|at| format!("w{at}")).collect::<Vec<_>>()));
    let session = |length| attempt(&format!(r#""session":{}"#, text(length)));
    let cases = [
        (&ATTEMPT, attempt(r#""actor":"é\n","started_at":"2026-03-01T09:00:00.5+01:00""#), true),
        (&ATTEMPT, attempt(r#""cost":{"usd":1e-3},"labels":{"a":"b","c":"é"},"x":[{"y":-1},true]"#), true),
        (&ATTEMPT, attempt(r#""ext":{"a.b":[1,{"retired":{"ext":{"retired":"x"}}}]}"#), true),
        (&ATTEMPT, attempt(r#""setting":{"options":{"retired":1}}"#), true),
        (&ATTEMPT, attempt(&format!(r#""n":{:100}1{:100}"#, "", "")), true),
        (&ATTEMPT, attempt(r#""n":0"#), false),
        (&ATTEMPT, attempt(r#""ext":{"retired":1}"#), false),
        (&ATTEMPT, attempt(r#""labels":{"ext":"b"}"#), false),
        (&ATTEMPT, attempt(r#""cause":{}"#), false),
        (&ATTEMPT, session(500), true),
        (&ATTEMPT, session(501), false),
        (&ATTEMPT, session(500).replace('x', "あ"), true),
        (&ATTEMPT, session(501).replace('x', "あ"), false),
        (&ATTEMPT, session(500).replace('x', r"\u3042"), true),
        (&ATTEMPT, session(501).replace('x', r"\u3042"), false),
        (&ATTEMPT, attempt(r#""x":{"ext":{"retired":1}}"#), false),
        (&EDGE, r#"{"from":"a","to":"b","tier":"verified","kind":"dep"}"#.into(), true),
        (&EDGE, r#"{"from":"a","to":"b","tier":"verified","kind":"artifact"}"#.into(), false),
        (&ARTIFACT, set(1024), true),
        (&ARTIFACT, set(0), false),
        (&ARTIFACT, artifact(r#"["a","a"]"#), false),
    ];
    for is_strict in [false, true] {
        for (shape, json, is_sure) in &cases {
            let mut scanner = scanner(shape, is_strict);
            // The second time, the steps are known.
            assert_eq!([(); 2].map(|()| scan(&mut scanner, json)), [Some(*is_sure); 2], "{json}");
        }
    }
}

#[test]
fn untyped_values_are_sure_up_to_their_limits() {
    let keys = |count, last: &str| {
        format!(r#"{{{}"{last}":1}}"#, (0..count).map(|at| format!(r#""k{at}":1,"#)).collect::<String>())
    };
    let nested = |depth| format!("{}1{}", r#"{"k":"#.repeat(depth), "}".repeat(depth));
    let mut scanner = scanner(&NODE, true);
    let mut scan = |name, value: &str| scan(&mut scanner, &format!(r#"{{"id":"a","kind":"impl","{name}":{value}}}"#));
    for (within, past) in [
        (keys(3, "k"), keys(3, "k1")),
        (keys(20, "k"), keys(20, "k7")),
        (text(METADATA), text(METADATA + 1)),
        (nested(64), nested(65)),
    ] {
        assert_eq!([scan("x", &within), scan("x", &past)], [Some(true), Some(false)], "{past}");
    }
    assert_eq!(scan("title", &("[".repeat(1023) + &"]".repeat(1023))), None);
}

#[test]
fn values_keys_that_are_data_and_wrong_words_add_no_step() {
    let mut scanner = scanner(&EVENT, false);
    let counts = (1..50).map(|at| {
        let (detail, time) = ("é".repeat(at), "1".repeat(at));
        let members = format!(r#""detail":"{detail}","k{at}":{at},"ext":{{"k{at}":[{at}]}}"#);
        scan(&mut scanner, &format!(r#"{{"at":"2026-03-01T09:00:00.{time}Z","type":"w{at}",{members}}}"#));
        scanner.templates.steps.len()
    });
    let counts: Vec<_> = counts.collect();
    assert_eq!(counts, [counts[0]; 49]);
    // The step for wrong words does not hide the right ones.
    assert_eq!(scan(&mut scanner, r#"{"at":"2026-03-01T09:00:00Z","type":"note"}"#), Some(true));
}

#[test]
fn the_steps_are_bounded_whatever_the_spelling() {
    let (mut scanner, mut random, mut most) = (scanner(&ATTEMPT, false), fastrand::Rng::with_seed(1), 0);
    let texts =
        ["id", "node", "actor", "harness", "effort", "session", "vertex", "cwd"].map(|key| format!(r#""{key}":"x""#));
    let tokens =
        ["input", "cached_input", "cache_creation", "output", "reasoning"].map(|key| format!(r#""{key}_tokens":1"#));
    let model = ["raw", "id", "family", "provider"].map(|key| format!(r#""{key}":"x""#));
    for _ in 0..2000 {
        let mut object = |members: &[String]| {
            let spaced = members.iter().map(|member| format!("{:1$}{member}", "", random.usize(..40)));
            format!("{{{}}}", spaced.collect::<Vec<_>>().join(","))
        };
        let inner =
            [("cost", &tokens[..]), ("model", &model)].map(|(key, members)| format!(r#""{key}":{}"#, object(members)));
        let json = object(&[&texts[..], &inner, &[r#""status":"done""#.into()]].concat());
        let json = json.replace(':', &format!("{:1$}:", "", random.usize(..3)));
        assert_eq!(scan(&mut scanner, &json), Some(true), "{json}");
        most = most.max(scanner.templates.steps.len());
    }
    assert!((MOST_STEPS - 30..=MOST_STEPS).contains(&most), "{most}");
}

#[test]
fn each_option_reaches_into_objects_that_were_accepted_before() {
    let node = |payload: &str| format!(r#"{{"id":"a","kind":"impl","ext":{{"a.b":{payload}}}}}"#);
    let (repeated, long) = (node(r#"{"k":1,"k":2}"#), node(&format!("[{}]", text(METADATA + 1))));
    let mut scanner = scanner(&NODE, false);
    for (is_strict, checks_long_text) in [(false, false), (true, false), (false, true)] {
        scanner.prepare(&NODE, ScanOptions { is_strict, checks_long_text, ..scanner.values.options });
        let sure = [&repeated, &long, &repeated].map(|json| scan(&mut scanner, json));
        assert_eq!(sure, [!is_strict, !checks_long_text, !is_strict].map(Some));
    }
}

#[test]
fn a_configuration_is_passed_over_only_if_it_was_sure_under_the_same_options() {
    let run = |members| format!(r#"{{"id":"r","configuration":{{"rec":{},{members}}}}}"#, text(200));
    let (repeated, wrong) = (run(r#""source":"usual","source":"habit""#), run(r#""source":"usual","source":"habiT""#));
    let mut scanner = scanner(&RUN, false);
    assert_eq!(
        [&repeated, &repeated, &wrong, &wrong].map(|json| scan(&mut scanner, json)),
        [true, true, false, false].map(Some)
    );
    assert!(scanner.values.recall(&repeated.as_bytes()[26..]).is_some());
    scanner.prepare(&RUN, ScanOptions { is_strict: true, ..scanner.values.options });
    assert_eq!(scan(&mut scanner, &repeated), None);
}

#[test]
fn the_last_value_of_a_field_counts() {
    let mut scanner = scanner(&NODE, false);
    let json = padded(r#"{"id":"\n","title":1,"group":"\n","id":"\t","title":"é","group":"g","kind":"impl"}"#);
    let (record, _) = scanner.scan(&json, 0).unwrap();
    let field = |name| record.get(NODE.slot(name)).and_then(Json::text).unwrap().to_vec();
    assert_eq!(["id", "title", "group"].map(field), ["\t", "é", "g"].map(str::as_bytes));
}
