//! What takes the quickest way. A value that does not is still judged rightly, so no comparison of verdicts can tell.

use super::literal::Ahead;
use super::*;
use crate::json::{Json, PADDING};
use crate::schema::document::{ARTIFACT, ATTEMPT, COST, EDGE, EVENT, NODE, ORIGIN};
use crate::schema::{Fields, Version};
use std::mem::discriminant;
use table::Accepts;

fn scanner(shape: &Shape, is_strict: bool, is_baseline: bool) -> Box<Scanner> {
    let mut scanner = Box::<Scanner>::default();
    let (versions, is_suspect_extension) = (Versions::only(Version::V0_3), |key: &[u8]| key == b"retired");
    scanner.prepare(shape, ScanOptions { versions, is_strict, checks_long_text: is_strict, is_suspect_extension });
    scanner.choose_vectors(is_baseline);
    assert!(!is_baseline || discriminant(&scanner.level) == discriminant(&Level::baseline()));
    scanner
}

fn padded(json: &str) -> Vec<u8> {
    [json.as_bytes(), &[b','; 2 * PADDING]].concat()
}

/// Whether the scanner is sure of the record, unless it declines it.
fn scan(scanner: &mut Scanner, json: &str) -> Option<bool> {
    scanner.scan(&padded(json), 0).inspect(|&(_, end)| assert_eq!(end, json.len())).map(|(record, _)| record.is_sure())
}

/// The number of a field, in the first object that has this shape.
fn number(shape: &Shape, name: &str) -> usize {
    let object = RECORDS.objects.iter().find(|object| std::ptr::eq(object.shape, shape)).unwrap();
    usize::from(object.first) + shape.slot(name).0
}

#[test]
fn the_commonest_scalars_are_short() {
    let text = |length| format!("\"{}\"", "x".repeat(length));
    let texts = [1, 30, 31, 62].map(text).join(" ");
    let cases = [
        (&EVENT, "detail", &*format!(r#""" {texts}"#), &*format!(r#"{} "\n" "é" null 1 x""#, text(63))),
        (&NODE, "id", r#""a""#, r#""""#),
        (&NODE, "state", r#""done" "settled_unverified""#, r#""don" "done_" "d\u006fne""#),
        (
            &EVENT,
            "at",
            r#""1999-12-31T23:59:59.999999-08:00""#,
            r#""1999-12-31T23:59:59Z" "1999-12-31T23:59:5:.999999-08:00""#,
        ),
        (&ATTEMPT, "n", "1 90 999999999999999", "0 01 1.0 1e1 1E1 -1 1000000000000000"),
        (&COST, "input_tokens", "0 10", "00"),
        (&COST, "usd", "0 0.5 12.25 999999999999999.5", "1. .5 00.5 1.5e1 1.5.5 -0.5"),
        (&ORIGIN, "external", "true false null", "nil tru 1"),
    ];
    for is_baseline in [false, true] {
        let mut scanner = scanner(&EVENT, false, is_baseline);
        assert_eq!(scan(&mut scanner, r#"{"at":"2026-03-01T09:00:00.000000-01:00","type":"note"}"#), Some(true));
        for (shape, name, short, others) in cases {
            let is_short = |value: &str| {
                let (ahead, of): (Ahead, _) =
                    (*padded(value).first_chunk().unwrap(), &RECORDS.types[number(shape, name)]);
                let length = dispatch!(scanner.level, simd => scanner.short_value(simd, &ahead, of));
                length.inspect(|&length| assert_eq!(length as usize, value.len(), "{value}")).is_some()
            };
            short.split(' ').for_each(|value| assert!(is_short(value), "{name}: {value}"));
            others.split(' ').for_each(|value| assert!(!is_short(value), "{name}: {value}"));
        }
    }
}

#[test]
fn a_short_string_has_any_plain_byte_and_a_short_boolean_is_not_null() {
    let scanner = scanner(&EVENT, false, false);
    let length = |value: &[u8], accepts| {
        let ahead: Ahead = *[value, &padded("")].concat().first_chunk().unwrap();
        dispatch!(scanner.level, simd => scanner.short_value(simd, &ahead, &FieldType { accepts, or_null: false }))
    };
    for byte in 0..=u8::MAX {
        let is_plain = (b' '..=0x7F).contains(&byte) && !b"\"\\".contains(&byte);
        assert_eq!(length(&[b'"', byte, b'"'], Accepts::Text { min: 0, max: 9 }) == Some(3), is_plain, "{byte}");
    }
    assert_eq!([b"true", b"null"].map(|word| length(word, Accepts::Boolean)), [Some(4), None]);
}

#[test]
fn untyped_values_are_sure_up_to_their_limits() {
    let keys = |count, last: &str| {
        format!(r#"{{{}"{last}":1}}"#, (0..count).map(|at| format!(r#""k{at}":1,"#)).collect::<String>())
    };
    let text = |length| format!(r#""{}""#, "x".repeat(length));
    let nested = |depth| format!("{}1{}", r#"{"k":"#.repeat(depth), "}".repeat(depth));
    let mut scanner = scanner(&NODE, true, false);
    let mut scan = |name, value: &str| scan(&mut scanner, &format!(r#"{{"id":"a","kind":"impl","{name}":{value}}}"#));
    for (within, past) in [
        (keys(3, "k"), keys(3, "k1")),
        (keys(20, "k"), keys(20, "k7")),
        (text(METADATA), text(METADATA + 1)),
        (nested(64), nested(65)),
    ] {
        assert_eq!(
            [scan("x", &within), scan("x", &past)],
            [Some(true), Some(false).filter(|_| past.starts_with('{'))],
            "{past}"
        );
    }
    let command = |length| format!(r#"{{"command":{}}}"#, text(length));
    assert_eq!([METADATA, METADATA + 1].map(|length| scan("gate", &command(length))), [Some(true), Some(false)]);
    assert_eq!(scan("title", &("[".repeat(1023) + &"]".repeat(1023))), None);
}

#[test]
fn other_valid_values_need_no_walker() {
    let attempt = |members: &str| format!(r#"{{"id":"a","node":"n","status":"done",{members}}}"#);
    let artifact = |writers: &str| {
        let members = r#""kind":{"value":"code","tier":"verified"},"producer":"a","first_write_at":null,"n_writes":1"#;
        format!(r#"{{"id":"f","path":"p",{members},"n_reads":0,"consumers":[],"writers":{writers}}}"#)
    };
    let set = |count| artifact(&format!("{:?}", (0..count).map(|at| format!("w{at}")).collect::<Vec<_>>()));
    let session = |length| attempt(&format!(r#""session":"{}""#, "x".repeat(length)));
    let cases = [
        (&ATTEMPT, attempt(r#""actor":"é\n","started_at":"2026-03-01T09:00:00.5+01:00""#), true),
        (&ATTEMPT, attempt(r#""cost":{"usd":1e-3},"labels":{"a":"b","c":"é"},"x":[{"y":-1},true]"#), true),
        (&ATTEMPT, attempt(r#""ext":{"a.b":[1,{"retired":{"ext":{"retired":"x"}}}]}"#), true),
        (&ATTEMPT, attempt(r#""setting":{"options":{"retired":1}}"#), true),
        (&ATTEMPT, attempt(r#""ext":{"retired":1}"#), false),
        (&ATTEMPT, attempt(r#""labels":{"ext":"b"}"#), false),
        (&ATTEMPT, attempt(r#""cause":{}"#), false),
        (&ATTEMPT, session(500), true),
        (&ATTEMPT, session(501), false),
        (&ATTEMPT, session(500).replace('x', "あ"), true),
        (&ATTEMPT, session(501).replace('x', "あ"), false),
        (&ATTEMPT, session(500).replace('x', r"\u3042"), true),
        (&ATTEMPT, session(501).replace('x', r"\u3042"), false),
        (&ATTEMPT, attempt(r#""x":{"ext":{"retired":1}}"#), false),
        (&EDGE, r#"{"from":"a","to":"b","tier":"verified","kind":"dep"}"#.into(), true),
        (&EDGE, r#"{"from":"a","to":"b","tier":"verified","kind":"artifact"}"#.into(), false),
        (&ARTIFACT, set(1024), true),
        (&ARTIFACT, set(0), false),
        (&ARTIFACT, artifact(r#"["a","a"]"#), false),
    ];
    for is_strict in [false, true] {
        for (shape, json, is_sure) in &cases {
            let mut scanner = scanner(shape, is_strict, false);
            // The second time, gaps and objects are known.
            assert_eq!([(); 2].map(|()| scan(&mut scanner, json)), [Some(*is_sure); 2], "{json}");
        }
    }
}

#[test]
fn it_learns_two_gaps_after_a_field_and_no_unknown_member() {
    let (mut scanner, id) = (scanner(&NODE, false, false), number(&NODE, "id"));
    let mut gaps_after = |json| {
        assert!(scan(&mut scanner, json).is_some());
        scanner.gaps[id].map(|gap| gap.spelling.length())
    };
    let (kind, title, never) = (8, 11, Literal::<1>::NEVER.length());
    assert_eq!(gaps_after(r#"{"id":"a","kind":"impl"}"#), [kind, never]);
    assert_eq!(gaps_after(r#"{"id":"a", "title": "t"}"#), [title, kind]);
    assert_eq!(gaps_after(r#"{"id":"a","kind":"impl"}"#), [title, kind]);
    assert_eq!(gaps_after(r#"{"id":"a","x":1}"#), [never, title]);
    assert_eq!(gaps_after(r#"{"id":"a","x":1}"#), [never, title]);
    assert_eq!(scanner.gaps[id - 1][0].field, CLOSED);
    assert_eq!(scanner.gaps[id - 1][0].spelling.length(), 1);
}

#[test]
fn each_option_reaches_into_payloads_and_objects_that_were_accepted_before() {
    let node = |payload: &str| format!(r#"{{"id":"a","kind":"impl","ext":{{"a.b":{payload}}}}}"#);
    let (repeated, long) = (node(r#"{"k":1,"k":2}"#), node(&format!(r#"["{}"]"#, "x".repeat(METADATA + 1))));
    let mut scanner = scanner(&NODE, false, false);
    for (is_strict, checks_long_text) in [(false, false), (true, false), (false, true)] {
        scanner.prepare(&NODE, ScanOptions { is_strict, checks_long_text, ..scanner.options });
        let sure = [&repeated, &long, &repeated].map(|json| scan(&mut scanner, json));
        assert_eq!(sure, [!is_strict, !checks_long_text, !is_strict].map(Some));
    }
}

#[test]
fn the_last_value_of_a_field_counts() {
    let mut scanner = scanner(&NODE, false, false);
    let json = padded(r#"{"id":"\n","title":1,"group":"\n","id":"\t","title":"é","group":"g","kind":"impl"}"#);
    let (record, _) = scanner.scan(&json, 0).unwrap();
    let field = |name| record.get(NODE.slot(name)).map(|raw| (raw.text().unwrap().to_vec(), raw.has_escapes)).unwrap();
    assert_eq!(["id", "title", "group"].map(field), [("\t".into(), true), ("é".into(), false), ("g".into(), false)]);
    assert!(record.is_sure());
}

#[test]
fn a_short_object_is_not_read_again() {
    let (mut scanner, cost) = (scanner(&ATTEMPT, false, false), number(&ATTEMPT, "cost"));
    let Accepts::Object(object) = RECORDS.types[cost].accepts else { panic!("a cost is an object") };
    for (spaces, is_read_again) in [(0, false), (119, false), (120, true), (300, true)] {
        let json = padded(&format!(r#"{{"cost":{{"usd":1{}}}}}"#, " ".repeat(spaces)));
        assert!(scanner.scan(&json, 0).is_some());
        scanner.found[usize::from(object)].present = 0;
        scanner.prepare(&ATTEMPT, scanner.options);
        let (record, _) = scanner.scan(&json, 0).unwrap();
        assert_eq!(record.object(ATTEMPT.slot("cost")).unwrap().get(COST.slot("usd")).is_some(), is_read_again);
    }
}
