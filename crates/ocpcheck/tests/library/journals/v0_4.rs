//! `kind` and `flow`, which are OCP's members from 0.4.

use super::*;

const TWICE: [&str; 2] = [
    r#"{"nodes":[{"id":"x","kind":7}],"kind":"run","kind":"run"}"#,
    r#"{"nodes":[{"id":"x","kind":7}],"flow":1,"\u0066low":1}"#,
];

fn ocp(version: &str) -> String {
    format!(r#"{{"ocp" : "{version}"}}"#)
}

#[test]
fn a_line_with_kind_or_flow_twice_is_lost_only_if_the_last_version_is_0_4() {
    let (old, new) = (ocp("0.3"), ocp("0.4"));
    for (twice, batch) in TWICE.into_iter().flat_map(|twice| [(twice, None), (twice, Some(1))]) {
        let column = twice.rfind(",\"").unwrap() + 2;
        let validator = tuned(Options::default(), Tuning { batch, ..Tuning::default() });
        for (before, after, is_lost) in
            [(&old, &old, false), (&new, &old, false), (&old, &new, true), (&new, &new, true)]
        {
            let text = journal(&[before, twice, NODE, after]);
            let (told, outcome) = watch(text.as_bytes(), &validator);
            let expected = [if is_lost { format!("E001 3:{column}") } else { "E010 3:11".into() }];
            assert_eq!(places(&outcome.findings), expected, "{text}");
            assert_eq!(outcome.whole_until, text.find(twice).filter(|_| is_lost).map(|at| at as u64));
            assert!(told.contains(outcome.only()) && (before != after || told.len() == 1), "{told:?}");

            let mut document = Vec::new();
            Journal::file(&file(text.as_bytes())).assemble(&validator, &mut document).unwrap();
            assert_eq!(document.is_empty(), is_lost);
            let kept = if is_lost { journal(&[before, NODE, after]) } else { text.clone() };
            assert_eq!(salvage(&text, &Salvage::default()).0, kept);
        }
    }
}

#[test]
fn reading_again_takes_in_the_same_lines() {
    let text = journal(&[&ocp("0.4"), TWICE[0], NODE]);
    let partial = check_with(format!("{text}{{\"nod"), |options| options.partial = true);
    assert_eq!(places(&partial.findings), ["E001 3:45"]);
    let stopped = check_with(format!("{text}{BAD_NODE}\n"), |options| options.fail_fast = true);
    assert_eq!((stopped.status, places(&stopped.findings)), (Status::Stopped, vec!["E001 3:45".into()]));
}

#[test]
fn salvage_goes_by_the_version_of_its_header() {
    let mut how = Salvage::default();
    how.header = Header::parse(br#"{"ocp": "0.4"}"#).unwrap();
    let (result, ..) = salvage(&format!("{}\n{NODE}{}\n", TWICE[0], TWICE[1]), &how);
    assert_eq!(result, format!("{NODE}\n{{\"ocp\": \"0.4\"}}\n"));
}

#[test]
fn a_later_kind_replaces_an_earlier_one() {
    let (odd, run) = (r#"{"kind":"odd"}"#, r#"{"kind":"run"}"#);
    // A line with nothing but an odd `kind` is stray.
    let check = |text| check_with(text, |options| options.ignore.push(Code::X013.into()));
    assert_eq!(check(journal(&[odd, NODE, run, &ocp("0.4")])).brief(), [""; 0]);
    assert_eq!(check(journal(&[run, NODE, odd, &ocp("0.4")])).brief(), ["E010 kind"]);
    assert_eq!(check(journal(&[run, NODE, odd, r#"{"flow":7}"#])).brief(), [""; 0]);
}

/// A line for each member of a flow document, with `ocp` last. Before them come a `kind` and a `flow` that they replace.
fn flow_journal(fixture: &str) -> (String, Value) {
    let document: Value = serde_json::from_slice(&std::fs::read(testdata(fixture)).unwrap()).unwrap();
    let lines = document.as_object().unwrap().iter().rev().map(|(key, value)| format!("{}\n", json!({ key: value })));
    (format!("{{\"kind\":\"run\",\"flow\":7}}\n{}", String::from_iter(lines)), document)
}

#[test]
fn a_journal_of_a_flow_validates_assembles_and_salvages() {
    let ((text, document), mut assembled) = (flow_journal("rules/E212.pass.ocp.json"), Vec::new());
    let report = Journal::reader(text.as_bytes()).assemble(&Validator::default(), &mut assembled).unwrap().report;
    assert_eq!(report.status(), Status::Pass);
    assert_eq!(serde_json::from_slice::<Value>(&assembled).unwrap(), document);
    let (result, salvaged, status) = salvage(&format!("{text}{{\"flow\":{{\"id"), &Salvage::default());
    assert_eq!((result, salvaged.added.len(), status), (text.clone(), 0, Status::Pass));
    assert_eq!(check(format!("{text}{NODE}\n")).brief(), ["E010 nodes"]);
}

#[test]
fn the_findings_of_a_flow_are_live() {
    let (sound, _) = flow_journal("rules/E212.pass.ocp.json");
    let (_, failing) = flow_journal("rules/E212.fail.ocp.json");
    // The last line mends the one before it, so only a live check can have told of that.
    let text = format!("{sound}{}\n{}\n", json!({ "flow": failing["flow"] }), sound.lines().nth(1).unwrap());
    let (told, outcome) = watch(text.as_bytes(), &Validator::default());
    assert_eq!((places(&told), outcome.brief()), (vec!["E212 7:2".into()], vec![]));
}
