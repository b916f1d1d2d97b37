//! "Did you mean" for dangling references.

use crate::support::*;
use ocpcheck::Validator;

/// What is suggested for an event's node among nodes with these ids. The order of the lists, the threads and spilling
/// must not change it.
fn suggestion(typed: &str, ids: &[&str], more: usize) -> Option<String> {
    let id = |at: usize| ids.get(at).map_or(format!("other-{at}"), |id| id.to_string());
    let nodes =
        format!(r#""nodes":{}"#, list(ids.len() + more, |at| format!(r#"{{"id":"{}","kind":"impl"}}"#, id(at))));
    // The first event names an id that is mentioned, and so is in the index, but that no node has.
    let event = |node: &str| format!(r#"{{"at":"2026-03-01T09:00:00Z","type":"note","node":"{node}"}}"#);
    let events = format!(r#""events":[{},{}]"#, event(&format!("{typed}!")), event(typed));
    let mut messages = Vec::new();
    for json in [format!("{nodes},{events}"), format!("{events},{nodes}")].map(|members| document(&members)) {
        for (threads, spill_past) in [(1, None), (3, None), (3, Some(0))] {
            let tuning = Tuning { batch: Some(256), spill_past, ..Tuning::default() };
            let validator: Validator = tuned(options(|it| it.threads = threads), tuning);
            messages.push(Outcome::of(&validator.validate(json.as_bytes())).findings[1].message.clone());
        }
    }
    messages.dedup();
    assert_eq!(messages.len(), 1, "{messages:?}");
    let rest = messages[0].strip_prefix(&format!("no node has the id '{typed}'")).unwrap();
    rest.split('\'').nth(1).map(String::from)
}

#[test]
fn the_one_nearest_id_is_suggested() {
    let ids = ["build", "builder", "check", "task-1", "task-2", "a"];
    let cases = [
        ("biuld", Some("build")),
        ("BUILD", Some("build")),
        ("chek", Some("check")),
        ("builds", Some("build")),
        ("bilders", Some("builder")),
        ("tsak-2", Some("task-2")),
        ("task-3", None),
        ("b", None),
        ("deploy", None),
    ];
    for (typed, expected) in cases {
        assert_eq!(suggestion(typed, &ids, 0).as_deref(), expected, "{typed}");
    }
}

#[test]
fn none_is_suggested_among_too_many() {
    assert_eq!([9999, 10_000].map(|more| suggestion("biuld", &["build"], more)), [Some("build".into()), None]);
}

#[test]
fn a_gate_gets_the_nearest_piece() {
    let workflow = r#"{"pieces":[{"id":"review"}],"artifacts":[{"id":"reviews"}],"control":{"gates":["reviewz"]}}"#;
    let run = format!(r#""run":{{"id":"r","configuration":{{"settings":{{"review":{{}}}},"workflow":{workflow}}}}}"#);
    assert_eq!(check(completed(&run)).only().message, "no piece has the id 'reviewz'; did you mean 'review'?");
}
