use super::{Failing, ODD, counts, small_budget};
use crate::support::*;
use ocpcheck::rewrite::{Outcome, Rewriter};
use ocpcheck::{Advice, Code, Flaw, Reason, Version};
use std::io::{ErrorKind, Read, Seek, Write};

const REST: &str = r#""producer":{"name":"test","capabilities":{}},"privacy":{"profile":"full"}"#;
const NODES: &str = r#""nodes":[{"id":"a","kind":"impl"},{"id":"b","kind":"impl"}]"#;

fn migrate_with(rewriter: &Rewriter, reader: impl Read) -> (Outcome, String) {
    let mut result = Vec::new();
    (rewriter.migrate(reader, &mut result).unwrap(), String::from_utf8_lossy(&result).into_owned())
}

fn migrate(json: &str) -> (Outcome, String) {
    migrate_with(&Rewriter::default(), json.as_bytes())
}

/// The input and the result that a text stands for, in which `«old|new»` marks each change.
fn sides(marked: &str) -> [String; 2] {
    [0, 1].map(|side| {
        let parts = marked.split(['«', '»']).enumerate();
        parts.map(|(at, part)| if at % 2 == 0 { part } else { part.split('|').nth(side).unwrap() }).collect()
    })
}

/// Tries the members in every rotation, forwards and backwards, and read in pieces of several sizes.
#[track_caller]
fn in_any_order(members: &[&str], is_usable: bool) {
    let mut members = members.to_vec();
    for turn in 0..2 * members.len() {
        if turn == members.len() {
            members.reverse()
        } else {
            members.rotate_left(1)
        }
        let [old, new] = sides(&format!("\u{feff} {{{}}}\r\n", members.join(",\n")));
        for size in [1, 7, usize::MAX] {
            let (outcome, result) = migrate_with(&Rewriter::default(), Trickle::new(old.as_bytes(), size));
            assert_eq!((&result, outcome.is_usable), (&new, is_usable), "{:?}", outcome.report);
        }
        assert_eq!(migrate(&new).1, new);
    }
}

#[test]
fn only_the_version_the_tiers_and_the_note_change() {
    let edges = format!(
        r#""edges":[{{"from":"a","to":"b"«|,"tier":"reported"»}} , {{"t\u0069er":"verified","from":"a","to":"b"}},
           {{"from":"a","to":"b",{ODD},"more":{{"tier":1}}«|,"tier":"reported"»
           }},{{"from":"a","from":"a","to":"b"«|,"tier":"reported"» }}]"#
    );
    let run = r#""run":{"id":"r"«|,"ext":{"dev.loopmath.migration":{"from":"0.1"}}» }"#;
    let odd = ODD.replace(" : ", ":");
    in_any_order(&[r#""ocp":«"0.\u0031"|"0.3"»"#, REST, run, NODES, &edges, &odd], true);
}

#[test]
fn the_note_goes_last_in_the_ext_that_counts_unless_it_is_there() {
    let note = r#""dev.loopmath.migration":{"from":"0.2"}"#;
    for (run, is_usable) in [
        (format!(r#""id":"r","ext":{{«|{note}» }}"#), true),
        (format!(r#""ext":{{"a.b":1}},"ext":{{"c.d":{{}}«|,{note}»}},"id":"r""#), true),
        (r#""id":"r","ext":{"dev.loopmath.migration":null}"#.into(), true),
        (r#""id":"r","ext":[]"#.into(), false),
        (format!(r#"«|"ext":{{{note}}}»"#), false),
    ] {
        in_any_order(&[r#""ocp":«"0.2"|"0.3"»"#, REST, &format!(r#""run":{{{run}}}"#), NODES], is_usable);
    }
}

#[test]
fn only_edges_of_0_1_that_are_objects_get_a_tier() {
    let (run, edges) =
        (r#""run":{"id":"r","ext":{"dev.loopmath.migration":{}}}"#, r#""edges":[{"from":"a","to":"b"}]"#);
    in_any_order(&[r#""ocp":«"0.2"|"0.3"»"#, REST, run, NODES, edges], false);
    in_any_order(&[r#""ocp":"0.\u0033""#, REST, r#""run":{"id":"r"}"#, NODES, edges], false);
    let edges = r#""edges":[{«|"tier":"reported"» },7,[{}],{"tier":null}]"#;
    in_any_order(&[r#""ocp":«"0.1"|"0.3"»"#, REST, run, NODES, edges], false);
}

#[test]
fn additions_are_spaced_as_the_document_is() {
    let [old, new] = sides(
        r#"{"edges": [{"to": "a"«|, "tier": "reported"»}], "ocp": «"0.1"|"0.3"»,
            "run": {"id": "r"«|, "ext": {"dev.loopmath.migration": {"from": "0.1"}}»}}"#,
    );
    assert_eq!(migrate_with(&Rewriter::default(), Trickle::new(old.as_bytes(), 1)).1, new);
}

#[test]
fn a_current_document_is_copied_and_judged_as_validate_does() {
    for (name, json) in fixtures() {
        let (expected, (outcome, result)) = (check(&json), migrate_with(&Rewriter::default(), &json[..]));
        if outcome.from == Some(Version::V0_3) {
            assert_eq!(result.as_bytes(), json, "{name}");
        }
        if outcome.from.is_none_or(|version| version == Version::V0_3) {
            assert_eq!(crate::support::Outcome::of(&outcome.report).findings, expected.findings, "{name}");
        }
    }
}

#[test]
fn what_has_no_known_version_is_refused_even_if_that_is_ignored() {
    let lenient = Rewriter::new(options(|options| options.ignore = ignoring(Code::ALL)));
    let with = |ocp: &str| format!(r#"{{"run":{{"id":"r"}},{NODES},{ocp}{REST}}}"#);
    for (json, code) in [
        (with(r#""ocp":"0.9","#), Code::E003),
        (with(r#""ocp":0.1,"#), Code::E003),
        (with(""), Code::E003),
        (with(r#""ocp":"0.1","ocp":"0.1","#), Code::E001),
        ("[]".into(), Code::E002),
        (String::new(), Code::E001),
    ] {
        let (outcome, _) = migrate(&json);
        assert_eq!((counts(&outcome), outcome.from), (vec![(code, 1)], None), "{json}");
        assert!(!outcome.is_usable && !migrate_with(&lenient, json.as_bytes()).0.is_usable, "{json}");
    }
}

/// A sorted document of 0.1 with so many edges, and its result.
fn sorted(count: usize, after: &str) -> [String; 2] {
    let edges = list(count, |at| format!(r#"{{"from":"n{at}","to":"n{}"«|,"tier":"reported"»}}"#, at + 1));
    let run = r#""run":{"id":"r"«|,"ext":{"dev.loopmath.migration":{"from":"0.1"}}»}"#;
    sides(&format!(r#"{{"edges":{edges},"nodes":{},"ocp":«"0.1"|"0.3"»,{REST},{run}{after}}}"#, nodes(count + 1)))
}

#[test]
fn a_fault_has_its_place_in_the_input() {
    let [old, _] = sorted(10_000, "");
    for broken in [&old[..old.len() / 3], &old[..old.len() - 1], &old.replace(r#""n9000"}"#, r#""n9000",}"#)] {
        let (outcome, _) = migrate(broken);
        assert_eq!(crate::support::Outcome::of(&outcome.report).findings, check(broken).findings);
        assert!(!outcome.is_usable);
    }
    let (outcome, _) = migrate_with(&Rewriter::default(), old.as_bytes().chain(Failing(ErrorKind::InvalidData)));
    assert_eq!((outcome.report.flaw(), outcome.is_usable), (Some(Flaw::Corrupt), false));
}

#[test]
fn a_stream_waits_on_disk_for_its_version_and_a_file_need_not() {
    let [old, new] = sorted(30_000, r#","z":{"a":1,"ocp":"0.2"},"zz":",\"ocp""#);
    for threads in [1, 2, 4] {
        let (outcome, result) = migrate_with(&small_budget(threads), old.as_bytes());
        assert!(outcome.is_usable && result == new, "{:?}", outcome.report);
    }
    let diskless = Rewriter::new(options(|options| options.temp_dir = Some("/no/such/folder".into())));
    assert_eq!(migrate_with(&diskless, old.as_bytes()).0.report.reason(), Some(Reason::Spill));

    let (mut file, mut result) = (tempfile::tempfile().unwrap(), Vec::new());
    file.write_all(old.as_bytes()).and_then(|()| file.rewind()).unwrap();
    assert!(diskless.migrate_file(&file, &mut result).unwrap().is_usable && result == new.as_bytes());
}

#[test]
fn an_addition_may_wait_at_any_place_in_a_block() {
    let [old, new] = sorted(4500, "");
    // An edge takes fewer than 32 bytes while it waits, so one of these shifts puts its addition across two blocks.
    for shift in 0..32 {
        let shifted = |json: &str| json.replacen(r#"{"from":"n1","#, &format!(r#"{:shift$}{{"from":"n1","#, ""), 1);
        assert!(migrate(&shifted(&old)).1 == shifted(&new), "{shift}");
    }
}

#[test]
fn an_edge_past_the_budget_is_refused_with_a_budget_that_does() {
    let edges = format!(r#""edges":[{{"from":"a","to":"b","more":"{}"}}]"#, "x".repeat(1_500_000));
    let json = format!(r#"{{"ocp":"0.1",{REST},"run":{{"id":"r"}},{NODES},{edges}}}"#);
    let Some(Advice::MaxMemory(enough)) = migrate_with(&small_budget(2), json.as_bytes()).0.report.advice() else {
        panic!("no advice")
    };
    assert!(migrate_with(&Rewriter::new(options(|options| options.max_memory = enough)), json.as_bytes()).0.is_usable);
}
