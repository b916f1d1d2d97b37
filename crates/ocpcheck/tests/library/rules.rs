//! The corners of the rules on records. The model in `oracle` covers references, joins, order and cycles.

use crate::support::*;
use ocpcheck::{Code, Status};

fn attempt(members: &str) -> String {
    format!(r#""attempts":[{{"id":"t","node":"a",{members}}}]"#)
}

fn artifact(members: &str) -> String {
    let plain = r#""id":"f","path":"f","kind":{"value":"code","tier":"verified"},"first_write_at":null,
        "producer":"a1","writers":["a1"],"consumers":[],"n_writes":null,"n_reads":null"#;
    format!(r#""artifacts":[{{{plain},{members}}}]"#)
}

#[test]
fn a_list_that_is_no_array_counts_as_empty() {
    for (value, found) in
        [("{}", "an object"), (r#""x""#, "a string"), ("true", "a boolean"), ("-1", "a number"), ("null", "null")]
    {
        let outcome =
            check(completed(&format!(r#""nodes":{value},"attempts":[],"edges":[{{"from":"a","tier":"verified"}}]"#)));
        assert_eq!(
            outcome.brief(),
            ["E010 edges/0", "E010 nodes", "E104 nodes", "E110 edges/0/from", "E111 edges/0/to"]
        );
        assert!(outcome.findings[0].message.ends_with(found));
    }
    expect(r#""ocp":"0.1","artifacts":null"#, &[]);
    expect(r#""ext":[{"ocp.x":1}]"#, &["E010 ext"]);
    assert_eq!(check(r#"{"ocp":"0.3"}"#).brief(), ["E010"; 4]);
    assert!(check("7").only().message.ends_with("a single value"));
}

#[test]
fn outcomes() {
    expect(&attempt(r#""outcome":{"result":"done"}"#), &["E010 attempts/0", "W132 attempts/0/outcome"]);
    expect(&attempt(r#""status":"lost","outcome":{}"#), &["E010 attempts/0/outcome", "E130 attempts/0/outcome/result"]);
    expect(&attempt(r#""status":"lost","outcome":null"#), &["E010 attempts/0/outcome", "W131 attempts/0"]);
}

#[test]
fn artifacts() {
    expect(&artifact(r#""writers":[]"#), &["E010 artifacts/0/writers", "E166 artifacts/0/writers"]);
    expect(&artifact(r#""writers":["a1","b1"],"n_writes":2,"consumers":["b1"],"n_reads":1.0"#), &[]);
    expect(&artifact(r#""writers":["a1","b1"],"n_writes":1.0"#), &["E163 artifacts/0/n_writes"]);
    expect(&artifact(r#""consumers":["a1"],"n_reads":0.5"#), &["E010 artifacts/0/n_reads"]);
    let many =
        artifact(&format!(r#""consumers":{}"#, list(10, |at| format!(r#""{}1""#, if at == 0 { 'a' } else { 'b' }))));
    assert_eq!(check(completed(&many)).counts, [(Code::E010, 1), (Code::E166, 8)]);
    let containers = check(completed(&artifact(r#""consumers":[[],[]]"#)));
    assert_eq!(containers.counts, [(Code::E010, 3), (Code::E118, 2)]);
}

#[test]
fn artifact_edges() {
    let edge = |members: &str| format!(r#""edges":[{{"from":"a","to":"b",{members}}}]"#);
    let codes = |members: &str| check(completed(&edge(members))).counts;
    assert_eq!(codes(r#""tier":"verified","kind":"artifact""#), [(Code::E010, 3), (Code::E116, 1), (Code::E125, 2)]);
    let unset = r#""tier":"verified","kind":"artifact","artifact":7,"from_attempt":null,"to_attempt":"b1""#;
    assert_eq!(codes(unset), [(Code::E010, 2), (Code::E116, 1), (Code::E125, 1)]);
    expect(&edge(r#""tier":"verified","artifact":"none","to_attempt":"b1""#), &[]);
    expect(&edge(r#""tier":"asserted""#), &["E010 edges/0/tier", "E160 edges/0"]);
}

#[test]
fn an_edge_to_a_missing_artifact_or_attempt_is_not_also_blamed_for_its_flow() {
    let edge = |artifact: &str, to: &str| {
        let ends = format!(r#""artifact":"{artifact}","from_attempt":"a1","to_attempt":"{to}""#);
        format!(r#""edges":[{{"from":"a","to":"b","kind":"artifact","tier":"verified",{ends}}}]"#)
    };
    expect(&format!("{},{}", artifact(r#""id":"f""#), edge("f", "none")), &["E123 edges/0/to_attempt"]);
    expect(&edge("none", "b1"), &["E117 edges/0/artifact"]);
}

#[test]
fn events_are_compared_within_batches_and_across_them() {
    let seconds = ["05", "05", "04", "99", "03", "06", "06"];
    let events = list(seconds.len(), |at| format!(r#"{{"at":"2026-03-01T09:00:{}Z","type":"note"}}"#, seconds[at]));
    let json = completed(&format!(r#""events":{events}"#));
    for batch in [None, Some(1), Some(100)] {
        let report = tuned(options(|_| {}), Tuning { batch, ..Tuning::default() }).validate(json.as_bytes());
        assert_eq!(Outcome::of(&report).brief(), ["W150 events/2/at", "W150 events/4/at"]);
    }
}

#[test]
fn a_long_cycle_is_shortened() {
    let groups = list(9, |at| format!(r#"{{"id":"{at}","parent":"{}"}}"#, (at + 1) % 9));
    assert!(check(completed(&format!(r#""groups":{groups}"#))).only().message.ends_with("'7' -> … 1 more -> '0'"));
}

#[test]
fn findings_that_depend_on_late_or_missing_members() {
    let run = format!(r#""nodes":[],"run":{{"id":"r","task":{{"id":"t"}},"receipt":{{}},"x":"{}"}}"#, "x".repeat(501));
    let strict = |rest: &str| check_with(format!("{{{run},{rest}}}"), |options| options.strict = true).brief();
    assert_eq!(strict(r#""ocp":"0.3""#), ["E010", "E010", "W196 run/receipt"]);
    assert_eq!(strict(r#""producer":{"name":"x","capabilities":{"task":false}},"ocp":"0.2""#), ["E010"]);
    assert_eq!(check_with(completed(r#""ocp":"0.3""#), |options| options.expect_ocp = "0.3".parse().ok()).counts, []);
}

#[test]
fn who_must_measure_costs() {
    let is_blamed = |ocp: &str, name: &str, cost: &str| {
        let attempt = attempt(&format!(r#""status":"working","cost":{{{cost}}}"#));
        !check(completed(&format!(r#"{attempt},"ocp":"{ocp}","producer":{{"name":"{name}","capabilities":{{}}}}"#)))
            .counts
            .is_empty()
    };
    for (name, must) in
        [("loopmath", true), ("dagr-cli", true), ("loopmath_x", false), ("loopmathé", false), ("x", false)]
    {
        assert_eq!(is_blamed("0.3", name, ""), must, "{name}");
        assert!(!is_blamed("0.3", name, r#""basis":"measured""#));
    }
    let allocated = |logmatch: &str| format!(r#""basis":"allocated","ext":{{"dev.loopmath.logmatch":{{{logmatch}}}}}"#);
    for excuse in [r#""tier":"heuristic""#, r#""shared_session":true"#, r#""shared_session":{"n":2}"#].map(allocated) {
        assert!(!is_blamed("0.3", "loopmath", &excuse));
        assert!(is_blamed("0.2", "loopmath", &excuse) && is_blamed("0.3", "dagr", &excuse));
        assert!(is_blamed("0.3", "loopmath", &excuse.replace(r#""basis":"allocated","#, "")));
    }
    for none in [r#""tier":"verified""#, r#""shared_session":false"#, r#""shared_session":{}"#, r#""shared_session":1"#]
    {
        assert!(is_blamed("0.3", "loopmath", &allocated(none)), "{none}");
    }
}

#[test]
fn each_capability_speaks_of_its_own_element() {
    let edge = |kind: &str| format!(r#""edges":[{{"from":"a","to":"b"{kind}}}]"#);
    let run = |member: &str| format!(r#""run":{{"id":"r",{member}}}"#);
    let elements = [
        ("groups", r#""groups":[{"id":"g"}]"#.to_owned()),
        ("events", r#""events":[{}]"#.into()),
        ("artifacts", r#""artifacts":[{}]"#.into()),
        ("edges_dep", edge("")),
        ("edges_dep", edge(r#","kind":"fan_in""#)),
        ("edges_spawn", edge(r#","kind":"spawn""#)),
        ("edges_launch", edge(r#","kind":"launch""#)),
        ("edges_artifact", edge(r#","kind":"artifact""#)),
        ("cost_usd", attempt(r#""cost":{"usd":0,"requests":1,"odd_tokens":1}"#)),
        ("cost_tokens", attempt(r#""cost":{"output_tokens":0}"#)),
        ("outcome_evidence", attempt(r#""outcome":{"evidence":"verified"}"#)),
        ("task", run(r#""task":{}"#)),
        ("configuration", run(r#""configuration":{}"#)),
        ("signals", run(r#""signals":[{}]"#)),
        ("slate", run(r#""slate":{}"#)),
        ("receipt", run(r#""receipt":{}"#)),
    ];
    let denied = elements.each_ref().map(|(name, _)| format!(r#""{name}":false"#)).join(",");
    let contradicted = |ocp: &str, members: &str| {
        let json =
            completed(&format!(r#""ocp":"{ocp}","producer":{{"name":"x","capabilities":{{{denied}}}}},{members}"#));
        let findings = check(json).brief();
        findings.iter().filter_map(|it| it.strip_prefix("E180 producer/capabilities/")).collect::<Vec<_>>().join(" ")
    };
    for (index, (name, members)) in elements.iter().enumerate() {
        assert_eq!(contradicted("0.3", members), *name);
        assert_eq!(contradicted("0.2", members), if index < 11 { name } else { "" });
    }
    let empty = format!(
        r#""groups":[],"events":[],{},{},{}"#,
        run(r#""signals":[]"#),
        attempt(r#""outcome":{}"#),
        edge(r#","kind":"odd""#)
    );
    assert_eq!(contradicted("0.3", &empty), "");
    expect(r#""producer":7"#, &["E010 producer"]);
}

#[test]
fn ext_keys_count_at_any_depth_but_not_in_a_payload() {
    let value = r#"[{"ext":{"dagr.a":{"ext":{"ocp.b":1}},"dev.dagr.c":[{"ext":{"ocp.d":1}}],"ocpx":1}},{"ocp.e":{"ext":[{"ocp.f":1}]}}]"#;
    expect(&format!(r#""x":{value}"#), &["E181 x/0/ext/dagr.a", "W182 x/0/ext/dev.dagr.c"]);
    expect(
        &format!(r#""groups":[{{"id":"g","x":{value}}}]"#),
        &["E181 groups/0/x/0/ext/dagr.a", "W182 groups/0/x/0/ext/dev.dagr.c"],
    );
    expect(
        r#""groups":[{"id":{"ext":{"ocp.x":1}}},[{"ext":{"ocp.x":1}}]]"#,
        &["E010 groups/0/id", "E010 groups/1", "E181 groups/0/id/ext/ocp.x", "E181 groups/1/0/ext/ocp.x"],
    );
    expect(r#""ocp":"0.1","run":{"id":"r","task":{"ext":{"ocp.x":1}}}"#, &["E181 run/task/ext/ocp.x"]);
    expect(r#""groups":[{"id":"g","ext":{"ocp.x":1},"y":{}}]"#, &["E181 groups/0/ext/ocp.x"]);
}

#[test]
fn a_typo_gets_the_nearest_word() {
    let message = |kind: &str| {
        check(completed(&format!(r#""attempts":[],"nodes":[{{"id":"a","kind":"{kind}"}}]"#))).only().message.clone()
    };
    assert!(message("Reveiw").ends_with("did you mean 'review'?"));
    assert!(message("banana").contains("recommended words: impl, review"));
}

#[test]
fn ignoring_and_denying_change_the_verdict() {
    let json = completed(r#""attempts":[],"nodes":[{"id":"a","kind":"odd","group":"g"}]"#);
    let status = |ignore: &[Code], deny| {
        check_with(&json, |options| (options.ignore, options.deny_warnings) = (ignoring(ignore), deny)).status
    };
    assert_eq!(status(&[Code::W200], false), Status::Fail);
    assert_eq!(status(&[Code::E115], false), Status::Pass);
    assert_eq!(status(&[Code::E115], true), Status::Fail);
    assert_eq!(status(&[Code::E115, Code::W200], true), Status::Pass);
    assert_eq!(check_with("{", |options| options.ignore = vec![Code::E001.into()]).status, Status::Fail);
}
