//! X003, X004 and X006. The others stand with the observation's tests.

use crate::support::*;

fn strict(members: &str) -> Vec<String> {
    let json = document(&format!(r#""nodes":[],{members}"#));
    assert!(check(&json).counts.iter().all(|(code, _)| !code.is_strict()));
    check_with(json, |options| options.strict = true).brief()
}

#[test]
fn a_timestamp_must_be_real() {
    let event = |at: &str| strict(&format!(r#""events":[{{"at":"{at}","type":"note"}}]"#));
    assert_eq!(event("2024-02-29T23:59:59-23:59"), [""; 0]);
    for at in ["2026-02-29T00:00:00Z", "2026-01-01T00:00:00+00:60"] {
        assert_eq!(event(at), ["X003 events/0/at"]);
    }
}

#[test]
fn a_string_that_the_schema_does_not_cap_is_short() {
    let places = r#""groups":[{"id":"g","x":["@"],"ext":{"a":"@"}}],"x":{"y":["@"]},"ext":{"a":{"b":"@"}}"#;
    for letter in ["x", "é", r"\ud83d\ude00"] {
        assert_eq!(strict(&places.replace('@', &letter.repeat(500))), [""; 0]);
        let expected = ["X004 ext/a/b", "X004 groups/0/ext/a", "X004 groups/0/x/0", "X004 x/y/0"];
        assert_eq!(strict(&places.replace('@', &letter.repeat(501))), expected);
    }
}

#[test]
fn the_schemas_own_caps_and_the_full_profile_are_left_alone() {
    let long = |members: &str| {
        let findings =
            check_with(completed(&members.replace('@', &"x".repeat(501))), |options| options.strict = true).brief();
        findings.into_iter().filter(|finding| finding.starts_with('X')).collect::<Vec<_>>()
    };
    let cwd = r#""attempts":[{"cwd":"@","status":"@","labels":{"a":"@"},"role":{"value":"@","evidence":"@"}}]"#;
    assert_eq!(long(cwd), [""; 0]);
    assert_eq!(long(&format!(r#"{cwd},"ocp":"0.2""#)), ["X004 attempts/0/cwd"]);
    assert_eq!(long(r#""artifacts":[{"writers":["@"]}],"edges":[{"kind":"@"}]"#), ["X004 edges/0/kind"]);
    assert_eq!(long(r#""ocp":"0.1","artifacts":[{"path":"@"}]"#), ["X004 artifacts/0/path"]);
    assert_eq!(long(r#""run":{"title":"@","task":{"features":{"f":"@"}}}"#), ["X004 run/task/features/f"]);
    assert_eq!(long(r#""ext":{"a":"@"},"privacy":{"profile":"full"}"#), [""; 0]);
}

#[test]
fn no_object_has_a_key_twice() {
    let members =
        r#""groups":[{"id":"g","x":[{"k":1,"j":1,"\u006b":2,"k":3}]}],"ext":{"a":[{"k":1,"k":2},{"k":1}]},"y":1,"y":2"#;
    assert_eq!(strict(members), ["X006 ext/a/0/k", "X006 groups/0/x/0/k", "X006 groups/0/x/0/k", "X006 y"]);
}

#[test]
fn the_keys_of_a_streamed_object_count_against_the_budget_only_while_it_is_open() {
    let reason = |objects: usize, keys: usize| {
        let object = (0..keys).map(|at| format!(r#""k{at}":0"#)).collect::<Vec<_>>().join(",");
        let json = document(&format!(r#""nodes":[],"x":{}"#, list(objects, |_| format!("{{{object}}}"))));
        check_with(json, |options| (options.strict, options.max_memory) = (true, 24 << 20)).reason
    };
    assert_eq!([reason(10, 10_000), reason(1, 100_000)], [None, Some(ocpcheck::Reason::Memory)]);
}

#[test]
fn no_message_or_id_shows_the_start_of_a_long_string() {
    let long = "secret ".repeat(72);
    let members = r#""ocp":"@","nodes":["@",{"id":"@","kind":"@","group":"@"},{"id":"@"}],"events":[{"at":"@"}]"#;
    for members in [members, &members[10..]] {
        let outcome = check_with(completed(&members.replace('@', &long)), |options| options.strict = true);
        assert!(outcome.findings.len() > 5 && !format!("{outcome:?}").contains("secret"), "{outcome:?}");
    }
}
