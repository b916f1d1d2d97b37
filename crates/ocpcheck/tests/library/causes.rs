//! Causes, patterns, baselines, `record_id` and `whole_until`.

use crate::support::*;
use ocpcheck::{Cause, Code, Finding, KnownCause, Options, Pattern, Validator};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

/// Checks with and without threads, small batches and spilling. All must agree.
#[track_caller]
fn in_every_way(json: &str, change: impl Fn(&mut Options)) -> (Outcome, u64) {
    with_entry(json, &[], change)
}

/// Like [`in_every_way`], with an entry of a baseline whose other entries have other counts of the same causes.
#[track_caller]
fn with_entry(json: &str, entry: &[KnownCause], change: impl Fn(&mut Options)) -> (Outcome, u64) {
    let counts = |it: &KnownCause| [it.count / 3, it.count, it.count + it.count % 2 * 9].map(|n| it.with_count(n));
    let mut entry = entry.to_vec();
    entry.sort();
    let ways = [(1, None, None), (3, Some(100), None), (2, Some(700), Some(0)), (1, Some(300), Some(4000))];
    let [first, others @ ..] = ways.map(|(threads, batch, spill_past)| {
        let mut options = options(&change);
        (options.threads, options.baseline) = (threads, entry.iter().flat_map(counts).collect());
        let mut report = tuned(options, Tuning { batch, spill_past, ..Tuning::default() }).validate(json.as_bytes());
        ocpcheck::private::excuse(&mut report, &entry);
        (Outcome::of(&report), report.baselined())
    });
    others.iter().for_each(|other| assert_eq!(*other, first));
    first
}

/// A log with faults of many kinds at random places, with `ocp` first, in the middle as sorting puts it, and last.
fn faulty_logs(seed: u64) -> [String; 3] {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut records = |make: &dyn Fn(usize, usize) -> Value| (0..60).map(|at| make(at, random.usize(..6))).collect();
    let pick = |choice: usize, values: [Value; 3]| values[choice.min(2)].clone();
    let nodes: Value = records(&|at, choice| {
        json!({"id": format!("n{at}"), "kind": pick(choice, [json!(1), json!("odd"), json!("impl")]),
               "title": if choice == 2 { json!("t".repeat(501)) } else if choice == 3 { json!(3) } else { json!("t") }})
    });
    let attempts: Value = records(&|at, choice| {
        json!({"id": format!("a{at}"), "node": format!("n{at}"), "status": if choice == 0 { "done" } else { "working" },
               "cwd": pick(choice, [json!("/"), json!(1), json!("/")])})
    });
    let edges: Value = records(&|at, choice| {
        json!({"from": pick(choice, [json!(7), json!("nobody"), json!(format!("n{at}"))]), "to": "n0", "kind": "spawn",
               "tier": "verified", "from_attempt": format!("a{}", (at + choice % 2) % 60)})
    });
    let events: Value =
        records(&|_, choice| json!({"at": "today", "type": "note", "node": format!("n{}", choice * 13)}));
    let members = format!(r#""nodes":{nodes},"attempts":{attempts},"edges":{edges},"events":{events}"#);
    let whole: Map<String, Value> = serde_json::from_str(&document(&members)).unwrap();
    let mut sorted = Value::from(whole.clone());
    sorted.sort_all_objects();
    [whole.clone().into(), sorted, whole.into_iter().rev().collect()].map(|log: Value| log.to_string())
}

type Key = (Code, String, Option<String>);

fn key_of_cause(cause: &Cause) -> Key {
    (cause.code, cause.pattern.clone(), cause.constraint.clone())
}

/// The cause of a finding in [`faulty_logs`], worked out from its path and from the value there.
fn key_of_finding(finding: &Finding, log: &Value) -> Key {
    let steps: Vec<_> = finding.path[2..].split(['[', ']', '\'']).filter(|step| !step.is_empty()).collect();
    let pattern = steps[2..].iter().fold(format!("{}[*]", steps[0]), |pattern, key| format!("{pattern}.{key}"));
    let constraint = match log.pointer(&format!("/{}", steps.join("/"))).unwrap().as_str() {
        None => "type",
        Some("today") => "pattern",
        Some(_) => "maxLength",
    };
    (finding.code, pattern, (finding.code == Code::E010).then(|| constraint.into()))
}

/// The causes of a full list of findings, as `(key, count, first)`.
fn model(findings: &[Finding], log: &Value) -> Vec<(Key, u64, Finding)> {
    let mut causes = BTreeMap::new();
    for finding in findings {
        causes.entry(key_of_finding(finding, log)).or_insert((0, finding.clone())).0 += 1;
    }
    let mut causes: Vec<_> = causes.into_iter().map(|(key, (count, first))| (key, count, first)).collect();
    causes.sort_by_key(|&(_, count, _)| std::cmp::Reverse(count));
    causes
}

fn causes(outcome: &Outcome) -> Vec<(Key, u64, Finding)> {
    outcome.causes.iter().map(|cause| (key_of_cause(cause), cause.count, cause.first.clone())).collect()
}

fn known(cause: &Cause, count: u64) -> KnownCause {
    KnownCause::new(cause.code, &cause.pattern, cause.constraint.as_deref(), count)
}

#[test]
fn causes_are_exact_under_any_cap_and_key_order() {
    let counts = faulty_logs(1).map(|json| {
        let (all, _) = in_every_way(&json, |options| options.max_findings = None);
        let expected = model(&all.findings, &serde_json::from_str(&json).unwrap());
        for cap in [0, 2] {
            assert_eq!(causes(&in_every_way(&json, |options| options.max_findings = Some(cap)).0), expected);
        }
        assert_eq!(causes(&all), expected);
        expected.into_iter().map(|(key, count, _)| (key, count)).collect::<Vec<_>>()
    });
    assert!(counts[0].len() >= 10 && counts.iter().all(|other| *other == counts[0]), "{counts:?}");
}

#[test]
fn a_baseline_leaves_out_the_first_so_many_of_each_cause() {
    for seed in 0..4 {
        let mut random = fastrand::Rng::with_seed(seed);
        for json in faulty_logs(seed) {
            let (all, log) =
                (check_with(&json, |options| options.max_findings = None), serde_json::from_str(&json).unwrap());
            assert!([Code::E110, Code::E124].iter().all(|code| all.causes.iter().any(|cause| cause.code == *code)));
            let mut room: BTreeMap<_, _> =
                all.causes.iter().map(|it| (key_of_cause(it), random.u64(..it.count + 3))).collect();
            let baseline: Vec<_> = all.causes.iter().map(|cause| known(cause, room[&key_of_cause(cause)])).collect();
            let mut new = all.findings.clone();
            new.retain(|finding| {
                let room = room.get_mut(&key_of_finding(finding, &log)).unwrap();
                std::mem::replace(room, room.saturating_sub(1)) == 0
            });
            for cap in [None, Some(1)] {
                let (outcome, baselined) = with_entry(&json, &baseline, |options| options.max_findings = cap);
                assert_eq!(causes(&outcome), model(&new, &log));
                assert_eq!(baselined as usize, all.findings.len() - new.len());
                assert_eq!(outcome.counts.iter().map(|&(_, count)| count as usize).sum::<usize>(), new.len());
                let is_listed = |&(at, it): &(usize, &Finding)| {
                    cap.is_none() || new[..at].iter().all(|before| before.code != it.code)
                };
                assert!(new.iter().enumerate().filter(is_listed).map(|(_, it)| it).eq(&outcome.findings));
            }
        }
    }
}

#[test]
fn known_findings_are_only_counted_until_their_entry_is_known() {
    let events = format!(r#""nodes":[],"events":{}"#, list(20_000, |_| r#"{"at":1,"type":"note"}"#.into()));
    let known = |count| KnownCause::new(Code::E010, "events[*].at", Some("type"), count);
    let validator = Validator::new(options(|options| {
        (options.baseline, options.max_findings) = ([5_000, 19_998, 30_000].map(known).into_iter().collect(), Some(3));
    }));
    for json in [document(&events), format!("{{{events},{HEAD}}}")] {
        for count in [0, 5_000, 19_998, 30_000] {
            let mut report = validator.validate(json.as_bytes());
            assert!(ocpcheck::private::deferred_memory(&report) < 10_000 && report.stats().spilled == 0);
            ocpcheck::private::excuse(&mut report, &[known(count)]);
            let listed: Vec<_> = report.findings().map(|finding| finding.unwrap().path).collect();
            assert_eq!(listed, Vec::from_iter((count..20_000).take(3).map(|at| format!("$['events'][{at}]['at']"))));
            assert_eq!((report.baselined(), report.errors()), (count.min(20_000), 20_000 - count.min(20_000)));
        }
    }
}

#[test]
fn a_baseline_acts_after_ignoring_and_never_on_e001() {
    let json = document(r#""nodes":[{"id":"a","kind":"impl","group":"g"}]"#);
    let (outcome, baselined) =
        with_entry(&json, &[KnownCause::new(Code::E115, "nodes[*].group", None, 1)], |options| {
            options.ignore = vec!["E115:nodes[*].group".parse().unwrap()];
        });
    assert_eq!((outcome.counts, baselined), (vec![], 0));
    let (outcome, _) = with_entry("{", &[KnownCause::new(Code::E001, "$", None, 1)], |options| {
        options.ignore = vec![Code::E001.into()];
    });
    assert_eq!(outcome.counts, [(Code::E001, 1)]);
}

#[test]
fn past_a_thousand_causes_the_rest_are_counted_by_code() {
    // Every key comes twice, far apart, and the last record has the schema's own causes.
    let node = |at: usize| match at {
        3000 => r#"{"id":"last","kind":"impl","title":1,"group":"g"}"#.into(),
        _ => format!(r#"{{"id":"n{at}","kind":"impl","labels":{{"k{}":1}}}}"#, at * 7 % 1500),
    };
    let nodes = format!(r#""nodes":{}"#, list(3001, node));
    let counts = [document(&nodes), format!("{{{nodes},{HEAD}}}")].map(|json| {
        let (outcome, _) = in_every_way(&json, |options| options.max_findings = Some(1));
        let baseline: Vec<_> = outcome.causes.iter().map(|cause| known(cause, cause.count)).collect();
        let (left, baselined) = with_entry(&json, &baseline, |_| {});
        assert_eq!((left.counts, baselined), (vec![], 3002));
        outcome.causes.into_iter().map(|cause| (cause.pattern, cause.count)).collect::<Vec<_>>()
    });
    assert_eq!((counts[0].len(), &counts[0][0]), (1001, &("*".into(), 1004)));
    assert!(counts[0][1..999].iter().all(|(_, count)| *count == 2));
    assert_eq!(counts[0][999..], [("nodes[*].title".into(), 1), ("nodes[*].group".into(), 1)]);
    assert_eq!(counts[0], counts[1]);
}

#[test]
fn every_pattern_parses_back_and_ignores_its_cause_alone() {
    let odd =
        ["", "*", "$", "[*]", "a.b", "1a", "_", "it's", r#"\""#, r#"'\""#, r"\\", r"\n\t\u0000\u001b", "é", "…", " "];
    let escaped = [r"\ud800", r"\ud83d\ude00", r"\u202e", r"\udb40\udc01", "']", r"##\\x5b"];
    let long = [2048, 2049].into_iter().flat_map(|length| ["k", "'", "é", "…"].map(|letter| letter.repeat(length)));
    let cut = [format!("{}'", "x".repeat(2048)), format!(r#"'{}\""#, "y".repeat(2047)), r"##\\x5b".repeat(400)];
    let keys: Vec<_> = odd.into_iter().chain(escaped).map(String::from).chain(long).chain(cut).collect();
    let labels = keys.iter().map(|key| format!(r#""{key}":1"#)).collect::<Vec<_>>().join(",");
    let deep =
        (0..12).fold(r#"{"k":1,"k":2}"#.into(), |inner: String, _| format!(r#"{{"{}":{inner}}}"#, "d".repeat(2000)));
    let json = format!(r#"{{"ocp":"0.3","nodes":[{{"labels":{{{labels}}}}}],"a b":[[{{"k":1,"k":2}}]],"x":{deep}}}"#);

    let all = check_with(&json, |options| options.strict = true).causes;
    assert!(all.len() >= keys.len() + 4 && all.iter().any(|cause| cause.pattern.ends_with('…')));
    for cause in &all {
        let pattern: Pattern = cause.pattern.parse().unwrap_or_else(|error| panic!("{}: {error}", cause.pattern));
        assert_eq!(pattern.to_string(), cause.pattern);
        let left = check_with(&json, |options| {
            (options.strict, options.ignore) = (true, vec![format!("{}:{pattern}", cause.code).parse().unwrap()])
        });
        let others = all.iter().filter(|other| (other.code, &other.pattern) != (cause.code, &cause.pattern));
        assert!(others.eq(&left.causes), "{}", cause.pattern);
    }
}

#[test]
fn a_finding_has_the_id_of_its_record_also_from_the_final_pass() {
    let json = document(
        r#""attempts":[{"id":"a\u0031","node":"x","status":"working","cause":{"type":"other","ref":"x"}},{"id":7,"node":"x"}],
           "events":[{"id":"e","at":"2026-03-01T09:00:00Z","type":"note","node":"x"}],
           "nodes":[{"id":"n","kind":"impl"},{"id":"gone","id":"n","kind":"odd","group":"x"}]"#,
    );
    let (outcome, _) = in_every_way(&json, |_| {});
    let ids: Vec<_> =
        outcome.findings.iter().map(|it| format!("{} {}", it.code, it.record_id.as_deref().unwrap_or("-"))).collect();
    assert_eq!(ids, ["E112 a1", "W140 a1", "E010 -", "E010 -", "E112 -", "E113 -", "E100 n", "E115 n", "W200 n"]);
}

#[test]
fn whole_until_is_the_end_of_the_last_whole_record_or_member() {
    // Each `|` marks such an end.
    let marked =
        r#"{"ocp":"0.3"| , "nodes": [{"id":"a"}| ,{"id":"]"}|]|,"x":{"y":[{}]}|,"edges":[]|, "run":{"id":"r"}| }"#;
    let json = marked.replace('|', "");
    let ends: Vec<_> = marked.match_indices('|').enumerate().map(|(before, (at, _))| (at - before) as u64).collect();
    for length in 1..json.len() {
        let expected = ends.iter().copied().rfind(|&end| end <= length as u64).or(Some(0));
        for (tail, partial) in [("", false), ("", true), ("\u{1}", false)] {
            let broken = format!("{}{tail}", &json[..length]);
            assert_eq!(in_every_way(&broken, |options| options.partial = partial).0.whole_until, expected, "{broken}");
        }
    }
    let report = Validator::default().validate(json.as_bytes());
    assert_eq!((report.whole_until(), check("").whole_until), (None, None));
}
