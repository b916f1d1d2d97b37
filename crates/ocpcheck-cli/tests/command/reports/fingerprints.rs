//! SARIF's `partialFingerprints`.

use crate::support::*;
use std::collections::BTreeSet;

/// Each result as `fingerprint code path`. No two share a fingerprint.
fn results(folder: Folder, arguments: &str) -> BTreeSet<String> {
    let sarif = folder.validate(&format!("{arguments} --strict --format sarif")).json();
    let (mut fingerprints, mut results) = (BTreeSet::new(), BTreeSet::new());
    for result in sarif["runs"][0]["results"].as_array().unwrap() {
        let fingerprint = result["partialFingerprints"]["primaryLocationLineHash"].as_str().unwrap();
        assert!(fingerprints.insert(fingerprint), "{result}");
        let path = result["locations"][0]["logicalLocations"][0]["fullyQualifiedName"].as_str().unwrap();
        results.insert(format!("{fingerprint} {} {path}", result["ruleId"].as_str().unwrap()));
    }
    results
}

/// Has findings that share a code and a path: in one record, and in repeated top-level members.
fn log(records: usize, separator: &str) -> String {
    let lists = ["groups", "nodes", "edges", "attempts", "artifacts", "events"];
    let records = vec![r#"{"k":1,"k":2,"k":3}"#; records].join(separator);
    format!(r#"{{{}"ocp":"0.3"}}"#, lists.map(|list| format!(r#""{list}":[{records}],"x":1,"y":1,"#)).concat())
}

#[test]
fn fingerprints_are_distinct_and_survive_appending_to_every_list() {
    let of = |records| results(Folder::new().with("a", log(records, ",\n")), "a");
    let (before, after) = (of(1), of(3));
    assert!(before.len() > 30 && before.len() < after.len() && before.is_subset(&after));
}

#[test]
fn fingerprints_tell_files_and_lines_apart_and_survive_another_line() {
    let of = |lines| {
        let text = format!("{}\n", log(1, ",")).repeat(lines);
        results(Folder::new().with("a.jsonl", &text).with("b.jsonl", &text), "a.jsonl b.jsonl")
    };
    let (before, after) = (of(2), of(3));
    assert!(before.len() / 2 == after.len() / 3 && before.is_subset(&after));
}

#[test]
fn fingerprints_stay_distinct_past_the_paths_that_are_remembered() {
    let members: String = (0..7100).map(|at| format!(r#""x{at}":1,"#)).collect();
    let folder = Folder::new().with("a", format!("{{{}{HEAD},\"nodes\":[]}}", members.repeat(3)));
    assert_eq!(results(folder, "a --max-findings all").len(), 14_200);
}

#[test]
fn a_fingerprint_is_the_same_in_every_release() {
    let expected = "bcd1e53563654c26db5652053f70ea6f:1 E115 $['nodes'][0]['group']";
    assert_eq!(results(Folder::new().with("a.json", bad()), "a.json"), [expected.into()].into());
}
