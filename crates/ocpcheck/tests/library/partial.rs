//! Logs that are still being written.

use crate::oracle::{self, Choices};
use crate::support::*;
use ocpcheck::{Code, Status, Version};

fn partial(json: impl AsRef<[u8]>) -> Outcome {
    check_with(json, |options| options.partial = true)
}

#[test]
fn no_prefix_of_a_conforming_document_has_an_error() {
    for (name, json) in [files(".", ".json"), files("rules", "4.pass.ocp.json")].concat() {
        let mut sorted: serde_json::Value = serde_json::from_slice(&json).unwrap();
        sorted.sort_all_objects();
        for json in [json.trim_ascii(), format!("\u{FEFF}{sorted}").as_bytes()] {
            for length in 0..json.len() {
                let outcome = partial(&json[..length]);
                assert_eq!((outcome.status, outcome.counts), (Status::Partial, vec![]), "{name} cut at {length}");
            }
            assert_eq!(partial(json).status, Status::Pass);
        }
    }
}

#[test]
fn without_the_option_every_prefix_is_refused() {
    let json = std::fs::read(testdata("example.ocp.json")).unwrap();
    for length in 0..json.trim_ascii().len() {
        let outcome = check(&json[..length]);
        assert_eq!((outcome.status, outcome.only().code), (Status::Fail, Code::E001));
        assert_eq!(outcome.only().position.offset, length as u64);
    }
}

#[test]
fn what_a_prefix_is_blamed_for_holds_in_the_whole() {
    for noise in (0..150).map(noise) {
        let choices = &mut Choices::new(&noise);
        let json = oracle::spell(&oracle::document(choices), choices);
        let whole = check(&json).places();
        for length in (0..json.len()).step_by(97) {
            let places = partial(&json[..length]).places();
            assert!(places.iter().all(|place| whole.contains(place)), "{}", String::from_utf8_lossy(&json[..length]));
        }
    }
}

#[test]
fn what_no_continuation_could_mend_fails() {
    let nodes = r#"{"nodes":[{"id":"a","kind":"impl"}],"#;
    for (rest, expected) in [
        (r#""edges":[{"from":"a","to":"b"}"#, "E111 edges/0/to"),
        (r#""edges":[{"from":"a","to":"a"},{"fr"#, "E122 edges"),
        (r#""groups":[{"id":"g"},{"id":"g"},"#, "E102 groups/1"),
        (r#""ext":{"ocp.x":[1,"#, "E181 ext/ocp.x"),
        (r#""edges":[{"from":"a"]"#, "E001"),
    ] {
        let outcome = partial(format!("{nodes}{rest}"));
        assert_eq!((outcome.status, outcome.brief()), (Status::Fail, vec![expected.to_owned()]));
    }
    // A later group with the same id could replace the link.
    assert_eq!(partial(r#"{"groups":[{"id":"g","parent":"g"},"#).status, Status::Partial);
    assert_eq!(partial(r#"[{"ocp""#).brief(), ["E002"]);
}

#[test]
fn an_expected_version_settles_what_would_wait_for_ocp() {
    let json = r#"{"edges":[{"from":"a","to":"b"},"#;
    let waiting = partial(json);
    assert_eq!(waiting.status, Status::Partial);
    assert!(waiting.pending[1].contains("'ocp' has not been read") && waiting.pending[2].contains("nodes"));
    assert_eq!(waiting.pending[3], "the rules that depend on 'producer' or 'privacy'");

    let expecting =
        |json| check_with(json, |options| (options.partial, options.expect_ocp) = (true, Some(Version::V0_3)));
    assert_eq!(expecting(json).brief(), ["E010 edges/0", "E160 edges/0"]);
    assert_eq!(expecting(r#"{"ocp":"0.2","#).brief(), ["E003 ocp"]);
}
