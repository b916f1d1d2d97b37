//! Syntax, encodings, odd tokens, limits and positions.

use crate::support::*;
use ocpcheck::{Advice, Code, Reason, Status, Validator, Version};

const PLAIN: &str = r#""nodes":[{"id":"a","kind":"impl"}]"#;

/// The message of the input's only E001, which must stand at `offset` however the input is read.
#[track_caller]
fn refusal(json: &[u8], offset: usize) -> String {
    let mut outcome = check(json);
    assert_eq!(Outcome::of(&Validator::default().validate(Trickle::new(json, 1))), outcome);
    outcome.findings.retain(|finding| finding.code == Code::E001);
    assert_eq!((outcome.status, outcome.only().code), (Status::Fail, Code::E001));
    assert_eq!(outcome.only().position.offset, offset as u64, "{outcome:?}");
    outcome.only().message.clone()
}

#[test]
fn files_as_people_save_them_pass() {
    let clean = std::fs::read_to_string(testdata("example.ocp.json")).unwrap().replace("\r\n", "\n");
    let saved =
        [clean.replace('\n', "\r\n"), format!("\u{FEFF}{clean}"), clean.replace("  ", "\t"), clean.trim().into()];
    for json in saved {
        assert_eq!(check(json), check(&clean));
    }
    assert_eq!(check(clean).status, Status::Pass);
}

#[test]
fn a_syntax_error_has_its_cause_and_place() {
    // `^` marks the place.
    let cases = [
        (r#"{"nodes":[{"id":"a"}^,]}"#, "trailing comma"),
        (r#"{"nodes":[{"id":"a"^,}]}"#, "trailing comma"),
        ("{\"nodes\":[]^,\n}", "trailing comma"),
        (r#"{"ext":{"a":[1^,]}}"#, "trailing comma"),
        ("{^// note\n\"nodes\":[]}", "comment"),
        (r#"{"nodes":[{"id":^/* note */"a"}]}"#, "comment"),
        ("{^'nodes':[]}", "single quotes"),
        (r#"{"nodes":[{"id":^'a'}]}"#, "single quotes"),
        ("^```json\n{}\n```", "code fence"),
        ("^INFO starting\n{}", "log line"),
        ("^2026-03-01 starting\n{}", "log line"),
        ("[^INFO] starting\n{}", "log line"),
        (r#"{"nodes":[{"n":^NaN}]}"#, "NaN"),
        (r#"{"run":{"n":^Infinity}}"#, "Infinity"),
        (r#"{"nodes":[{"id":"a"} ^{"id":"b"}]}"#, "expected ',' or ']'"),
        (r#"{"nodes":[^,{"id":"a"}]}"#, "expected a value"),
        (r#"{"nodes" ^[]}"#, "':'"),
        ("{\"nodes\":[{\"id\":\"a^\n\"}]}", "line break"),
        (r#"{"nodes":[],^"n\u006fdes":[]}"#, "appears twice"),
        (r#"{"nodes":[]} ^x"#, "the end of the input"),
        ("{}\n^{}", "second document"),
        (r#"{"nodes":[{"id":"a"},{"id^"#, "ends before"),
        ("^", "empty"),
    ];
    for (marked, cause) in cases {
        let message = refusal(marked.replace('^', "").as_bytes(), marked.find('^').unwrap());
        assert!(message.contains(cause), "{marked}: {message}");
    }
}

#[test]
fn what_is_no_json_has_no_other_finding() {
    for json in ["INFO x", "12:00 starting", "[1,]", "{,}", "{\"a\":1} x"] {
        assert_eq!(check(json).brief(), ["E001"], "{json}");
    }
}

#[test]
fn other_encodings_are_named() {
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    for (json, offset) in [
        (utf16("\u{FEFF}{}", u16::to_le_bytes), 0),
        (utf16("\u{FEFF}{}", u16::to_be_bytes), 0),
        (utf16("{}", u16::to_le_bytes), 1),
        (b"{\"nodes\":[{\"id\":\"caf\xE9\"}]}".to_vec(), 20),
        (b"{\"ext\":{\"a\":\"caf\xE9\"}}".to_vec(), 16),
        (b"{\"run\":{\"id\":\"\xED\xA0\x80\"}}".to_vec(), 14),
    ] {
        assert!(refusal(&json, offset).contains("not UTF-8"), "{json:?}");
    }
}

#[test]
fn advice_names_what_might_help() {
    let advice = |json: &str| Validator::default().validate(json.as_bytes()).advice();
    assert_eq!(
        [advice("{}{}"), advice("{"), advice("{,")],
        [Some(Advice::SplitDocuments), Some(Advice::Partial), None]
    );
}

#[test]
fn odd_numbers_are_valid() {
    let cost = |cost: &str| {
        let attempts = format!(r#""attempts":[{{"id":"t","node":"a","status":"working","n":2e0,"cost":{{{cost}}}}}]"#);
        check(document(&format!("{PLAIN},{attempts}"))).brief()
    };
    let sum = |total: &str, short: &str, long: &str| {
        cost(&format!(
            r#""cache_creation_tokens":{total},"cache_creation_5m_tokens":{short},"cache_creation_1h_tokens":{long}"#
        ))
    };
    assert_eq!(cost(&format!(r#""usd":1e400,"requests":{},"input_tokens":5.0"#, "9".repeat(60))), [""; 0]);
    assert_eq!(
        cost(r#""usd":-1e400,"requests":-99999999999999999999"#),
        ["E010 attempts/0/cost/requests", "E010 attempts/0/cost/usd"]
    );
    assert_eq!(sum("18446744073709551616", "18446744073709551615", "1"), [""; 0]);
    assert_eq!(sum("0", "18446744073709551615", "1"), ["E170 attempts/0/cost"]);
    assert_eq!(sum("5.0", "2e0", "2"), ["E170 attempts/0/cost"]);
    assert_eq!(sum("1", "-1", "1"), ["E010 attempts/0/cost/cache_creation_5m_tokens"]);
    assert_eq!(sum("1", "0.5", "1"), ["E010 attempts/0/cost/cache_creation_5m_tokens"]);
}

#[test]
fn a_lone_surrogate_is_a_code_point_of_its_own() {
    let ids = |ids: &[&str]| {
        check(document(&format!(
            r#""nodes":{}"#,
            list(ids.len(), |at| format!(r#"{{"id":"{}","kind":"impl"}}"#, ids[at]))
        )))
        .brief()
    };
    assert_eq!(ids(&[r"\ud83d", r"\ud83e", r"\ufffd", r"\u083d", r"\ude00\ud83d", r"\\ud83d", "😀"]), [""; 0]);
    assert_eq!(ids(&[r"\ud83d", r"\uD83D", "😀", r"\ud83d\ude00"]), ["E100 nodes/1", "E100 nodes/3"]);
    assert_eq!(ids(&[&r"\ud83d".repeat(200), &r"\ud83d".repeat(201), &"😀".repeat(200)]), ["E010 nodes/1/id"]);
}

#[test]
fn of_a_repeated_key_the_last_counts() {
    let node = |members: &str| check(document(&format!(r#""nodes":[{{"id":"a",{members}}}]"#))).brief();
    assert_eq!(node(r#""kind":7,"group":"g","k\u0069nd":"impl","ext":{"ocp.x":1},"ext":{}"#), ["E115 nodes/0/group"]);
    assert_eq!(node(r#""kind":"impl","kind":7"#), ["E010 nodes/0/kind"]);
    assert_eq!(check(document(&format!(r#"{PLAIN},"other":1,"other":2"#))).status, Status::Pass);
}

#[test]
fn nesting_is_refused_just_past_the_limit() {
    let places = [
        (3, r#""nodes":[{"id":"a","kind":"impl","x":@}]"#),
        (2, r#""nodes":[],"ext":{"x":@}"#),
        (1, r#""nodes":[],"other":@"#),
    ];
    for (outer, members) in places {
        let nested = |depth: usize| {
            let value =
                r#"{"a":"#.repeat(depth - outer - 2) + r#"{"ext":{"ocp.x":1}}"# + &"}".repeat(depth - outer - 2);
            check_with(document(&members.replace('@', &value)), |options| options.strict = true)
        };
        assert_eq!(nested(1024).reason, None);
        let refused = nested(1025);
        assert_eq!((refused.status, refused.reason), (Status::Unchecked, Some(Reason::Limit)));
        assert!(refused.only().message.contains("1024"));
    }
    assert_eq!(check(format!(r#"{{"nodes":[x,{}"#, "[".repeat(2000))).status, Status::Fail);
}

#[test]
fn workflows_may_nest_as_deep_as_the_limit_allows() {
    let workflow = r#"{"pieces":[{"id":"p","workflow":"#.repeat(339) + r#"{"pieces":[]}"# + &"}]}".repeat(339);
    let run = format!(r#"{{"id":"r","configuration":{{"id":"cfg_000000000000","workflow":{workflow}}}}}"#);
    let check = move || check_with(document(PLAIN).replace(r#"{"id":"r1"}"#, &run), |options| options.strict = true);
    // The stack of a main thread on Windows.
    let outcome = std::thread::Builder::new().stack_size(1 << 20).spawn(check).unwrap().join().unwrap();
    assert_eq!(outcome.brief(), ["E010 run/configuration/workflow"]);
}

#[test]
fn a_position_is_the_start_of_the_record_or_member_in_bytes() {
    let json = format!("{{{HEAD},\r\n\"é\":1, \"edges\":null,\n\"nodes\":[\n  {{ \"id\":\"é\" }}, 7, {{}}]}}");
    let outcome = check(&json);
    let places: Vec<_> = outcome.findings.iter().map(|it| (it.code, it.position.line, it.position.column)).collect();
    use Code::{E010, E104};
    assert_eq!(places, [(E010, 2, 9), (E104, 2, 9), (E010, 4, 3), (E010, 4, 18), (E010, 4, 21), (E010, 4, 21)]);
    assert_eq!(outcome.findings[3].position.offset, json.find("7,").unwrap() as u64);
}

#[test]
fn an_unknown_version_gets_the_rules_of_its_number_and_no_schema() {
    let codes = |ocp: &str| {
        let json = format!(r#"{{{ocp}"nodes":[{{"id":7}}],"producer":{{}},"ext":{{"dev.dagr.x":1}}}}"#);
        check(json).counts.iter().map(|(code, _)| code.as_str()).collect::<Vec<_>>().join(" ")
    };
    for (ocp, expected) in [
        (r#""0.9""#, "E003 W180 W182"),
        (r#""0.10""#, "E003 W180 W182"),
        (r#""1.0""#, "E003 W180 W182"),
        (r#""00.2""#, "E003 W180"),
        (r#""0.0""#, "E003"),
        (r#""0.3.1""#, "E003"),
        (r#""1.""#, "E003"),
        ("0.3", "E003"),
    ] {
        assert_eq!(codes(&format!(r#""ocp":{ocp},"#)), expected, "{ocp}");
    }
    assert_eq!(codes(""), "E003");
}

#[test]
fn e003_says_when_the_schema_was_not_checked() {
    let message = |json: &str, expected| check_with(json, |it| it.expect_ocp = expected).findings[0].message.clone();
    let cases = [
        (r#"{"ocp":0.4}"#, None, r#"the version needs quotes: write "0.4""#),
        (r#"{"ocp":0.4}"#, Some(Version::V0_3), "expected the string '0.3', found 0.4"),
        (r#"{"ocp":"v1"}"#, Some(Version::V0_3), "expected the string '0.3', found 'v1'"),
        ("{}", None, "the version, 'ocp', is missing"),
    ];
    for (json, expected, fault) in cases {
        assert_eq!(message(json, expected), format!("{fault} (without a known version, the schema was not checked)"));
    }
    assert_eq!(message(&document(PLAIN), Some(Version::V0_4)), "expected version '0.4', found '0.3'");
}

#[test]
fn the_declared_version_is_reported_as_json() {
    for (ocp, shown) in [("\"0.3\"", "\"0.3\""), ("0.3", "0.3"), ("1e400", "\"Infinity\"")] {
        assert_eq!(check(format!(r#"{{"ocp":{ocp}}}"#)).ocp.as_deref(), Some(shown));
    }
    for hidden in ["null", "[1]", r#""two words""#, &format!(r#""{}""#, "x".repeat(41))] {
        assert_eq!(check(format!(r#"{{"ocp":{hidden}}}"#)).ocp, None);
    }
    assert_eq!(Validator::default().validate(document(PLAIN).as_bytes()).version(), Some(Version::V0_3));
}

#[test]
fn keys_are_quoted_as_python_does_and_long_values_are_shortened() {
    let path = |key: &str| check(document(&format!(r#"{PLAIN},"ext":{{"ocp.{key}":1}}"#))).only().path.clone();
    assert_eq!(path(r"it's\n"), r#"$['ext']["ocp.it's\n"]"#);
    assert_eq!(path(r#"'\"\\\u001b\u202e\ud83d é"#), r#"$['ext']['ocp.\'"\\\x1b\u202e\ud83d é']"#);
    let outcome =
        check(document(&format!(r#""nodes":[{{"id":"a","kind":"impl","group":"{}"}}]"#, "g".repeat(100_000))));
    assert!(outcome.findings.len() == 2 && outcome.findings.iter().all(|finding| finding.message.len() < 200));
}
