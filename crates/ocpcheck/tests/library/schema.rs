//! Each keyword of the schema walk. The parity comparison sweeps the tables themselves.

use crate::support::*;
use ocpcheck::Code;

/// The messages of the E010 findings for `template` with `value` in place of `@`.
fn errors(template: &str, value: &str) -> String {
    let findings = check(completed(&template.replace('@', value))).findings.into_iter();
    findings.filter(|finding| finding.code == Code::E010).map(|finding| finding.message).collect::<Vec<_>>().join(" | ")
}

fn run(member: &str) -> String {
    format!(r#""run":{{"id":"r",{member}}}"#)
}

#[test]
fn each_keyword_has_its_message() {
    let origin = r#""attempts":[{"id":"t","node":"a","status":"working","origin":
        {"launched_by":null,"workspace":null,"external":null,"how":null,"tier":"verified",@}}]"#;
    let attempt = r#""attempts":[{"id":"t","node":"a","status":"working",@}]"#;
    let level = run(r#""receipt":{"before":{"predicted":{"tokens":{"mean":1,"level":@}}}}"#);
    let edge = run(r#""configuration":{"workflow":{"pieces":[{"id":"p"}],"edges":[@]}}"#);
    let signal = run(
        r#""signals":[{"id":"s","kind":"event","name":"n","observed_at":"2026-03-01T09:00:00Z","tier":"verified","value":@}]"#,
    );
    let (id, feature) = (run(r#""configuration":{"id":@}"#), run(r#""task":{"id":"t","features":{"f":@}}"#));
    let (members, workflow) = (run(r#""slate":{"id":"s","members":@}"#), run(r#""configuration":{"workflow":@}"#));
    let no_workflow = "expected a workflow with 'pieces', or a reference with 'ref'; found";
    let cases: &[(&str, &str, &str)] = &[
        (attempt, r#""id":"""#, "expected at least one character, found an empty string"),
        (attempt, r#""actor":"","n":1.0,"ext":{},"labels":{"a":""}"#, ""),
        (attempt, r#""n":0"#, "expected at least 1, found 0"),
        (attempt, r#""n":0.5"#, "expected an integer, found 0.5 | expected at least 1, found 0.5"),
        (attempt, r#""n":true"#, "expected an integer, found true"),
        (attempt, r#""actor":1"#, "expected a string, found 1"),
        (attempt, r#""actor":18446744073709551615"#, "expected a string, found 18446744073709551615"),
        (attempt, r#""labels":{"a":null}"#, "expected a string, found null"),
        (attempt, r#""cost":7"#, "expected an object, found 7"),
        (attempt, r#""ext":[]"#, "expected an object, found an array"),
        (attempt, r#""cost":{"usd":"1"}"#, "expected a number, found a string of 1 character"),
        (attempt, r#""cause":{}"#, "the required member 'type' is missing"),
        (attempt, r#""model":{"tier":7}"#, "expected one of verified, heuristic, reported; found 7"),
        (attempt, r#""ended_at":"2026-99-99T99:99:99+99:99""#, ""),
        (origin, r#""external":1"#, "expected true or false or null, found 1"),
        (origin, r#""how":1"#, "expected a string of at most 500 characters, or null; found 1"),
        (origin, r#""external":true,"launched_by":"x""#, "expected null, found 'x'"),
        (origin, r#""external":false,"launched_by":"x""#, ""),
        (&level, "1", ""),
        (&level, "0", ""),
        (&level, "1.5", "expected at most 1, found 1.5"),
        (&id, r#""cfg_0123456789ab""#, ""),
        (&id, r#""cfg_0123456789AB""#, "expected 'cfg_' and 12 lower-case hex digits; found 'cfg_0123456789AB'"),
        (&id, r#""cfg_0""#, "expected 'cfg_' and 12 lower-case hex digits; found 'cfg_0'"),
        (&feature, r#""x""#, ""),
        (&feature, "null", "expected a string, a number or a boolean, found null"),
        (&signal, "null", ""),
        (&signal, "true", "expected a string, a number or null, found true"),
        (&members, "{}", "expected an array, found an object"),
        (&members, "[]", "expected 1 or more items, found 0"),
        (&members, r#"["r","r"]"#, "expected distinct items, found 'r' twice"),
        (
            &members,
            "[1,1.0]",
            "expected distinct items, found 1.0 twice | expected a string, found 1 | expected a string, found 1.0",
        ),
        (&run(r#""acceptance_rule":{"name":"n","definition":"d","requires":@}"#), r#"["r","r"]"#, ""),
        (&workflow, "7", &format!("{no_workflow} 7")),
        (&workflow, "{}", &format!("{no_workflow} an object (the required member 'pieces' is missing)")),
        (&workflow, r#"{"ref":7}"#, &format!("{no_workflow} an object (['ref']: expected a string, found 7)")),
        (&edge, r#"["a"]"#, &format!("{no_workflow} an object (['edges'][0]: expected 2 or more items, found 1)")),
        (
            &edge,
            r#"["a","b",7]"#,
            &format!("{no_workflow} an object (['edges'][0]: expected at most 2 items, found 3)"),
        ),
        (&edge, r#"["a",7]"#, &format!("{no_workflow} an object (['edges'][0][1]: expected a string, found 7)")),
    ];
    for (template, value, expected) in cases {
        assert_eq!(errors(template, value), *expected, "{value}");
    }
}

#[test]
fn lengths_count_code_points() {
    for template in [
        r#""groups":[{"id":"@"}]"#,
        r#""edges":[{"from":"@","to":"b","tier":"verified"}]"#,
        &run(r#""slate":{"id":"s","members":["@"]}"#),
    ] {
        for letter in ["x", "é", "😀"] {
            assert_eq!(errors(template, &letter.repeat(200)), "");
            assert!(errors(template, &letter.repeat(201)).starts_with("expected at most 200 characters, found 201"));
        }
    }
    assert!(errors(r#""nodes":[{"id":"a","kind":"@"}]"#, &"x".repeat(101)).starts_with("expected at most 100"));
}

#[test]
fn the_version_may_come_first_or_last() {
    let members = r#""producer":{"name":"x","capabilities":{}},"privacy":{"profile":"full"},"run":{"id":"r","task":7},
        "nodes":[{"id":"a","kind":"impl","gate":{"rule":7}}],"edges":[{"from":"a","to":"a","kind":"launch"}],
        "events":[{"at":"2026-03-01T09:00:00Z","type":"run_finished"}]"#;
    let versions: [(_, &[_]); 3] = [
        ("0.1", &["E010 edges/0/kind"]),
        ("0.2", &["E010 edges/0", "E160 edges/0", "W200 events/0/type"]),
        ("0.3", &["E010 edges/0", "E010 nodes/0/gate/rule", "E010 run/task", "E160 edges/0"]),
    ];
    for (ocp, expected) in versions {
        assert_eq!(check(format!(r#"{{"ocp":"{ocp}",{members}}}"#)).brief(), expected);
        assert_eq!(check(format!(r#"{{{members},"ocp":"{ocp}"}}"#)).brief(), expected);
    }
}

#[test]
fn an_ocp_that_is_not_the_documents_own_hides_no_finding() {
    let members = r#""producer":{"name":"p","capabilities":{}},"privacy":{"profile":"full"},"run":{"id":"r"},
        "nodes":[{"id":"a","kind":"impl"}],
        "attempts":[{"id":"b","node":"a","status":"working","role":{"value":"tester","tier":"verified","evidence":null}}]"#;
    for (last, expected) in [
        (r#""ocp" : "0.3""#, ""),
        (r#""ocp":"0.2""#, "W200 attempts/0/role/value"),
        (r#""x":{"ocp":"0.3"},"ocp":"0.2""#, "W200 attempts/0/role/value"),
        (r#""ocp":"0.2","x":{"ocp":"0.3"}"#, "W200 attempts/0/role/value"),
        (r#""x":{"ocp":"0.3"},"\u006Fcp":"0.2""#, "W200 attempts/0/role/value"),
        (r#""x":{"ocp":"0.3"},"oc\u0070":"0.2""#, "W200 attempts/0/role/value"),
        (r#""edges":[{"from":"a","to":"z"}],"x":{"ocp":"0.3"}"#, "E003 ocp, E111 edges/0/to"),
    ] {
        assert_eq!(check(format!("{{{members},{last}}}")).brief().join(", "), expected, "{last}");
    }
}
