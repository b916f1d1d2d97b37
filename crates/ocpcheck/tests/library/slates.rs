//! The rules across documents, and the spilling of slates.

use crate::support::*;
use ocpcheck::{Advice, Reason, Report, Slates, Status, Validator};

fn run(members: &str) -> String {
    document(r#""nodes":[]"#).replace(r#"{"id":"r1"}"#, &format!(r#"{{"id":"r1",{members}}}"#))
}

/// The report on a run of this slate and task, before it is compared.
fn member(slate: impl std::fmt::Display, task: impl std::fmt::Display) -> Report {
    let json = run(&format!(r#""slate":{{"id":"s{slate}","members":["r1"]}},"task":{{"id":"t{task}"}}"#));
    Validator::default().validate(json.as_bytes())
}

fn messages(slates: &mut Slates, mut report: Report, name: &str) -> Vec<String> {
    report.name_in_slate(|| name.into());
    slates.compare(&mut report).into_iter().map(|finding| finding.message).collect()
}

#[test]
fn each_document_is_compared_with_the_first_of_its_slate() {
    let validator = Validator::default();
    let mut slates = Slates::new(validator.options());
    let mut compare = |ocp: &str, slate: &str, task: &str| {
        let json = run(&format!(r#""slate":{{"members":["r1"],{slate}}},"task":{{{task}}}"#)).replace("0.3", ocp);
        let mut report = validator.validate(json.as_bytes());
        assert_eq!(slates.compare(&mut report).len() as u64, report.errors());
        Outcome::of(&report).brief().join(" ").replace("E194 run/task/", "")
    };
    assert_eq!(compare("0.2", r#""id":"s""#, r#""id":"ignored""#), "");
    assert_eq!(compare("0.3", r#""id":"s","base_commit":"c""#, r#""id":"t""#), "");
    assert_eq!(compare("0.3", r#""id":"s""#, r#""id":"u""#), "base_commit id");
    assert_eq!(compare("0.3", r#""id":"s""#, r#""id":"t","base_commit":"c""#), "");
    // These differ only past what a message shows.
    let long = |last: char| format!(r#""id":"{}{last}""#, "😀".repeat(150));
    assert_eq!(compare("0.3", &long('a'), &long('a')), "");
    assert_eq!(compare("0.3", &long('b'), &long('b')), "");
    assert_eq!(compare("0.3", &long('a'), &long('b')), "id");
}

#[test]
fn a_finding_names_the_first_document() {
    let validator = Validator::new(options(|options| options.strict = true));
    let report = |task: &str, other: &str| {
        let members = format!(r#""slate":{{"id":"s","members":["r1","{other}"]}},"task":{{"id":"{task}"}}"#);
        validator.validate(run(&members).as_bytes())
    };
    let long = format!("/{}/run.ocp.jsonl:7", "é".repeat(100_000));
    let shortened = format!(", '/{}…{}/run.ocp.jsonl:7'", "é".repeat(39), "é".repeat(144));
    for (name, shown) in [
        ("runs/a.ocp.json", ", 'runs/a.ocp.json'"),
        ("a\n\x1b[2J\u{202e}", r", 'a\n\x1b[2J\u202e'"),
        (&long, &shortened),
        ("", ""),
    ] {
        let mut slates = Slates::new(validator.options());
        assert_eq!(messages(&mut slates, report("t", "r2"), name), [""; 0]);
        assert_eq!(messages(&mut slates, report("t", "r2"), "second"), [""; 0]);
        let expected = [
            format!("expected 't', as in the first document of slate 's'{shown}; found 'u'"),
            format!("expected slate 's' to be the same as in its first document{shown}"),
        ];
        assert_eq!(messages(&mut slates, report("u", "r3"), "third"), expected);
    }
}

#[test]
fn any_budget_gives_exact_findings_in_bounded_memory() {
    const COUNT: usize = 4000;
    for (max_memory, memory) in [(0, 1..=64 << 10), (2 << 20, 1..=128 << 10), (1 << 30, COUNT as u64 * 40..=1 << 20)] {
        let mut slates = Slates::new(&options(|options| options.max_memory = max_memory));
        for at in 0..COUNT {
            assert_eq!(messages(&mut slates, member(at, at), &format!("first {at}")), [""; 0]);
            assert_eq!(messages(&mut slates, member(at / 2, at / 2), "agrees"), [""; 0]);
            assert!(slates.memory() <= *memory.end());
        }
        for at in 0..COUNT {
            let expected =
                format!("expected 't{at}', as in the first document of slate 's{at}', 'first {at}'; found 'tx'");
            assert_eq!(messages(&mut slates, member(at, "x"), "differs"), [expected]);
        }
        assert!(memory.contains(&slates.memory()), "{slates:?}");
    }
}

#[test]
fn a_long_value_is_not_kept_whole() {
    let (mut slates, long) = (Slates::new(&options(|_| {})), "x".repeat(100_000));
    slates.compare(&mut member(&long, &long));
    assert!((700..5000).contains(&slates.memory()), "{slates:?}");
}

#[test]
fn without_a_folder_only_documents_of_new_slates_are_unchecked() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("missing");
    let mut slates = Slates::new(&options(|options| {
        options.max_memory = 256 << 10;
        options.temp_dir = Some(folder.clone());
    }));
    let mut compare = |slate: usize, task: &str| {
        let mut report = member(slate, task);
        slates.compare(&mut report);
        report
    };
    let lost = (0..2000).find(|&at| !compare(at, "").is_ok()).unwrap();
    assert!(lost > 100);

    // The folder comes too late: the slate's true first document is gone, so no other may take its place.
    std::fs::create_dir(&folder).unwrap();
    let report = compare(lost, "x");
    let expected = (Status::Unchecked, Some(Reason::Spill), Some(Advice::TempDir));
    assert_eq!((report.status(), report.reason(), report.advice()), expected);
    let outcome = Outcome::of(&report);
    assert!(outcome.only().message.starts_with("cannot spill to '") && outcome.only().message.contains("missing': "));
    assert!((0..lost).all(|at| compare(at, "").is_ok() && compare(at, "x").status() == Status::Fail));
}
