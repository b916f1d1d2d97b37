//! What is said of a timestamp that breaks the schema.

use crate::support::{check, completed};
use serde_json::json;

/// What the message says after it has shown the value, or `None` for a timestamp that passes.
fn faults(text: &str) -> Option<String> {
    let outcome = check(completed(&format!(r#""run":{}"#, json!({"id": "r1", "started_at": text}))));
    let message = &outcome.findings.first()?.message;
    assert_eq!(outcome.brief(), ["E010 run/started_at"]);
    Some(message.split_once(" (").unwrap().1.strip_suffix(')').unwrap().to_owned())
}

#[test]
fn the_message_names_each_fault_and_no_other() {
    let cases: &[(&str, &[&str])] = &[
        ("2026-03-01 12:00:00Z", &["a space separates"]),
        ("2026-03-01t12:00:00Z", &["'t' is in lower case"]),
        ("2026-03-01_12:00:00Z", &["no 'T'"]),
        ("2026-03-01", &["only a date"]),
        ("2026-03-01T12:00Z", &["no seconds"]),
        ("2026-03-01T12:00:00.25", &["no offset"]),
        ("2026-03-01T12:00:00+0900", &["no colon"]),
        ("2026-03-01T12:00:00-09", &["no minutes"]),
        ("2026-03-01T12:00:00+9:00", &["not hours and minutes"]),
        ("2026-03-01T12:00:00 09:00", &["no sign"]),
        ("2026-03-01T12:00:00z", &["'z' is in lower case"]),
        ("2026-03-01T12:00:00,5Z", &["a comma"]),
        ("2026-03-01T12:00:00:500Z", &["a colon"]),
        ("2026-03-01T12:00:00.Z", &["no digits"]),
        ("2026-03-01T12:00:00+00:00Z", &["both 'Z' and an offset"]),
        ("2026-03-01T12:00:00Z+00:00", &["both 'Z' and an offset"]),
        ("2026-03-01T12:00:00+01:00[Europe/Paris]", &["text follows"]),
        ("2026-03-01T12:00:00 UTC", &["a name"]),
        ("2026-03-01T02:00:00 PM", &["12-hour"]),
        ("2026-03-01T12-00-00Z", &["not hours, minutes and seconds"]),
        ("2026-3-1T9:00:00Z", &["the month and the day", "the hours"]),
        ("2026/03/01T12:00:00Z", &["need '-'"]),
        ("20260301T120000Z", &["no hyphens", "no colons"]),
        ("20260301120000", &["no separators"]),
        ("2026-03-01 12:00:00 +0900", &["a space separates", "a space precedes", "no colon"]),
        ("03/01/2026 12:00", &["year-month-day"]),
        ("1772366400", &["Unix time"]),
        ("1772366400.25", &["Unix time"]),
        ("1772366400000", &["Unix time"]),
        ("2026-03-01T12:00:00Z\n", &["white space"]),
        ("\u{a0}2026-03-01T12:00:00Z", &["white space"]),
        ("２０２６-03-01T12:00:00Z", &["digits that are not ASCII"]),
        ("2026-03-01T12:00:00\u{2212}05:00", &["dash"]),
        ("2026年03月01日", &["a character that is not ASCII"]),
        ("", &["blank"]),
    ];
    for (text, expected) in cases {
        let said = faults(text).unwrap();
        let named: Vec<_> = said.split("; ").collect();
        let agrees = named.len() == expected.len() && named.iter().zip(*expected).all(|(a, b)| a.contains(b));
        assert!(agrees, "{text:?}: {said}");
    }
}

#[test]
fn every_slip_of_one_character_gets_a_fault() {
    for good in ["2026-03-01T12:00:00Z", "2026-03-01T12:00:00.5+09:00"] {
        for at in 0..=good.len() {
            for typed in ["", "0", " ", "\t", ":", ".", "-", "Z", "é"] {
                for after in [at, good.len().min(at + 1)] {
                    let text = format!("{}{typed}{}", &good[..at], &good[after..]);
                    assert_ne!(faults(&text).as_deref(), Some(""), "{text:?}");
                }
            }
        }
    }
}

#[test]
fn a_timestamp_that_may_be_null_is_explained_too() {
    let artifact = json!({"id": "f", "path": "f", "first_write_at": "2026-03-01 12:00:00Z"});
    let outcome = check(completed(&format!(r#""artifacts":[{artifact}]"#)));
    let finding = outcome.findings.iter().find(|finding| finding.path.contains("first_write_at")).unwrap();
    assert_eq!(
        finding.message,
        "expected a timestamp such as 2026-01-31T09:30:00Z, or null; found '2026-03-01 12:00:00Z' \
         (a space separates the date and the time: write 'T')"
    );
}
