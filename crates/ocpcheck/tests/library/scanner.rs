//! Which records take the fast path. That its verdicts are the tape's is a property.

use crate::oracle::records::{LISTS, STYLES, clean};
use crate::support::*;
use ocpcheck::Validator;
use ocpcheck::internals::{describe_records, tune};

/// How many of the items of a list the scanner accepts. `ocp` comes last, as when keys are sorted.
fn scanned(list: &str, items: &str, strict: bool) -> u64 {
    let json = format!(r#"{{"{list}":[{items}],{HEAD}}}"#);
    Validator::new(options(|options| options.strict = strict)).validate(json.as_bytes()).stats().scanned
}

#[test]
fn records_with_every_field_are_scanned_in_any_style() {
    for (list, name) in LISTS.iter().enumerate() {
        let spelled = STYLES.iter().chain(STYLES.iter().rev()).map(|&style| {
            let mut out = String::new();
            clean(list).write(style, &mut out);
            out
        });
        let items = spelled.collect::<Vec<_>>().join(",");
        assert_eq!([false, true].map(|strict| scanned(name, &items, strict)), [12, 12], "{name}");
    }
}

#[test]
fn odd_tokens_wrong_values_and_conditional_findings_stay_on_the_fast_path() {
    let nested = |depth| format!(r#""x":{}1{}"#, "[".repeat(depth), "]".repeat(depth));
    let text = |length| format!(r#""title":"{}""#, "x".repeat(length));
    let set = |count| format!(r#""writers":{}"#, list(count, |at| format!("\"{at:0100}\"")));
    let keys =
        format!(r#""ext":{{{}}}"#, list(20, |at| format!(r#""k{at}":{{"a":1,"b":2}}"#)).trim_matches(['[', ']']));
    for (name, members, expected) in [
        ("nodes", r#""x":123456789012345678901234567890,"y":"\ud83d","z":1e400"#, 1),
        ("nodes", r#""id":"\u00e9","k\u0069nd":"imlp","group":7,"gate":null,"labels":{},"ext":{}"#, 1),
        ("attempts", r#""role":{"value":"implementer"},"cost":{"basis":"allocated"}"#, 1),
        ("nodes", &nested(64), 1),
        ("nodes", &nested(65), 1),
        ("nodes", &nested(600), 0),
        ("nodes", &text(4094), 1),
        ("nodes", &text(4095), 0),
        ("artifacts", &set(1024), 1),
        ("artifacts", &set(1025), 0),
        ("nodes", &keys, 1),
        ("nodes", r#""id":[],"ext":{"ocp.x":1},"labels":{"a":1}"#, 1),
        ("nodes", r#""x":{"ext":{"ocp.x":1}}"#, 1),
        ("nodes", &format!(r#""id":[{}1]"#, "1,".repeat(2046)), 1),
        ("nodes", &format!(r#""id":[{}1]"#, "1,".repeat(2047)), 0),
        ("edges", r#""kind":"artifact""#, 1),
        ("attempts", r#""origin":{"external":true,"launched_by":"a"}"#, 1),
    ] {
        for strict in [false, true] {
            assert_eq!(scanned(name, &format!("{{{members}}}"), strict), expected, "{members}");
        }
    }
}

#[test]
fn a_record_one_byte_off_a_learned_one_gets_the_facts_and_findings_of_the_tape() {
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    for list in 0..LISTS.len() {
        let mut learned = String::new();
        clean(list).write(STYLES[list % 2], &mut learned);
        for (at, byte) in learned.bytes().enumerate() {
            for changed in [byte ^ 1, random.choice(*b" \"\\,:{}[]0.e-\n\x7F\xC3\0").unwrap(), random.u8(..)] {
                let mut items = [learned.as_bytes(); 3].join(&b',');
                items[learned.len() + 1 + at] = changed;
                let (baseline_vectors, strict) = (random.bool(), random.bool());
                let [(scanned, count), (taped, _)] = [false, true].map(|without_scanner| {
                    let mut options = options(|options| options.strict = strict);
                    tune(&mut options, Tuning { without_scanner, baseline_vectors, ..Tuning::default() });
                    describe_records(list, &items, &options)
                });
                assert_eq!(scanned, taped, "{}", String::from_utf8_lossy(&items));
                accepted += usize::from(count == 3);
            }
        }
    }
    assert!(accepted > 1000, "only {accepted} changed records were scanned");
}

#[test]
fn a_repeated_field_takes_a_tape_only_in_strict_mode() {
    assert_eq!([false, true].map(|strict| scanned("nodes", r#"{"id":"a","id":"b"}"#, strict)), [1, 0]);
}

#[test]
fn an_object_that_was_accepted_is_read_again_under_other_options() {
    let node = |at| format!(r#"{{"id":"n{at}","kind":"impl","ext":{{"a.b":1,"a.b":2}}}}"#);
    // An object is remembered only if enough bytes follow it.
    let json = document(&format!(r#""nodes":{}{:200}"#, list(10, node), ""));
    let findings = |strict| {
        let report = Validator::new(options(|options| options.strict = strict)).validate(json.as_bytes());
        report.errors() + report.warnings()
    };
    assert_eq!([false, true, false].map(findings), [0, 10, 0]);
}

#[test]
fn fields_that_the_version_lacks_get_the_findings_of_the_tape() {
    let long = "x".repeat(501);
    let json = document(&format!(r#""nodes":[],"artifacts":[{{"kind":{{"value":"{long}","tier":"{long}"}}}}]"#));
    let [scanned, taped] = [false, true].map(|without_scanner| {
        let validator =
            tuned(options(|options| options.strict = true), Tuning { without_scanner, ..Tuning::default() });
        Outcome::of(&validator.validate(json.replace("0.3", "0.1").as_bytes()))
    });
    assert_eq!(scanned.brief(), ["X004 artifacts/0/kind/tier", "X004 artifacts/0/kind/value"]);
    assert_eq!(scanned, taped);
}

#[test]
fn the_reader_takes_over_from_the_quick_way_through_a_small_document_at_any_byte() {
    let json = r#" {"attempts": [{"id": "a", "node": "gone", "status": "done"}], "edges": [ ],
        "nodes": [
          {"id": "n", "kind": "impl"},
          {"id": "n", "kind": "odd"}
        ], "ocp": "0.3", "privacy": {"profile": "full"},
        "producer": {"name": "x", "capabilities": {"events": false}}, "run": {"id": 1},
        "events": [{"at": "2026-03-01T09:00:00Z", "type": "note", "node": "m"}]} "#;
    let validators =
        [false, true].map(|without_scanner| tuned(options(|_| {}), Tuning { without_scanner, ..Tuning::default() }));
    assert_eq!(Outcome::of(&validators[0].validate(json.as_bytes())).findings.len(), 7);
    for at in 0..json.len() {
        let (before, after) = json.split_at(at);
        let inserted = [",", "}", "]", "\nlog\n", "\n{\"a\":1}\n", r#""x":1,"#, r#""nodes":[],"#, r#""kind":"flow","#];
        let changed = inserted.map(|text| [before, text, after].concat());
        for json in changed.into_iter().chain([before.into(), [before, &after[1..]].concat()]) {
            let [quick, usual] = validators.each_ref().map(|validator| {
                let mut watched = Vec::new();
                let report = validator.watch_bytes(json.as_bytes(), |finding| {
                    watched.push(finding.clone());
                    std::ops::ControlFlow::Continue(())
                });
                (Outcome::of(&report), report.whole_until(), report.lost(), report.stats().records, watched)
            });
            assert_eq!(quick, usual, "{json}");
        }
    }
}

#[test]
fn a_clean_record_allocates_nothing() {
    let allocations = |count| {
        // With several ids, the count would depend on which of their randomly seeded hashes collide.
        let event = |at| format!(r#"{{"at":"2026-03-01T09:00:00Z","type":"note","node":"n0","ext":{{"a":[{at:e}]}}}}"#);
        let json = document(&format!(r#""nodes":{},"events":{}"#, nodes(1), list(count, event)));
        let validator = Validator::new(options(|options| options.threads = 1));
        allocation_counter::measure(|| assert!(validator.validate(json.as_bytes()).is_ok())).count_total
    };
    // The first check makes the thread's buffers. A queue allocates once for every few dozen batches.
    let [_, few, many] = [10_000, 10_000, 110_000].map(allocations);
    assert!(many < few + 20, "{few} allocations, and {many} with 100,000 more records");
}
