//! What a report says of who wrote its document.

use ocpcheck::{Identity, Validator};
use serde_json::{Value, json};

fn identity(json: &str) -> Option<Identity> {
    Validator::default().validate(json.as_bytes()).identity().cloned()
}

fn told(json: &str) -> Value {
    let it = identity(json).unwrap();
    json!([it.is_flow(), it.run_id(), it.started_at(), it.producer(), it.flow()])
}

#[test]
fn members_that_are_missing_or_of_another_type_are_none() {
    assert_eq!(told("{}"), json!([false, null, null, null, null]));
    assert_eq!(told(r#"{"ocp":"0.4","producer":7,"run":{"id":7,"started_at":7,"flow":7}}"#), told("{}"));
    assert_eq!(
        told(
            r#"{"producer":{"name":"p","version":1},"run":{"id":"r","started_at":"soon","flow":{"version":2.0}},"ocp":"0.4"}"#
        ),
        json!([false, "r", "soon", {"name": "p", "version": null}, {"id": null, "version": 2}])
    );
    for json in ["", "[]", r#"{"run":{"id":"r"#] {
        assert_eq!(identity(json), None, "{json}");
    }
}

#[test]
fn the_flow_is_that_of_a_flow_document_or_of_its_run_from_0_4() {
    let with = |version: &str, kind: &str| {
        let flows = r#""flow":{"id":"top","version":1},"run":{"flow":{"id":"named","version":1}}"#;
        let it = identity(&format!(r#"{{{flows},"kind":"{kind}","ocp":"{version}"}}"#)).unwrap();
        (it.is_flow(), it.flow().and_then(|flow| flow.id()).map(String::from))
    };
    assert_eq!(with("0.4", "flow"), (true, Some("top".into())));
    assert_eq!(with("0.4", "odd"), (false, Some("named".into())));
    assert_eq!(with("0.3", "flow"), (false, None));
}

#[test]
fn ids_are_cut_for_showing_but_told_apart_whole() {
    let of = |id: &str| identity(&format!(r#"{{"run":{{"id":"{id}"}}}}"#)).unwrap();
    let long = "é".repeat(200);
    assert_eq!(of(&long).run_key(), Some(&*long));
    for [one, other] in [[format!("{long}a"), format!("{long}b")], [r"\ud800".into(), r"\ud801".into()]] {
        assert_eq!(of(&one).run_id(), of(&other).run_id());
        assert_ne!(of(&one).run_key(), of(&other).run_key());
    }
}

#[test]
fn the_start_is_an_instant_in_utc() {
    let start = |at: &str| identity(&format!(r#"{{"run":{{"started_at":"{at}"}}}}"#)).unwrap().start_time();
    assert_eq!(start("1970-01-02T09:00:01.5+09:00"), Some((86_401, 500_000_000)));
    assert_eq!(start("2026-03-01T00:00:00Z"), Some((1_772_323_200, 0)));
    assert_eq!(start("2026-02-30T00:00:00Z"), None);
}
