//! GitHub's and GitLab's limits on results and annotations.

use crate::support::*;
use serde_json::Value;

/// A line of a JSON Lines file with so many E115.
fn flood(count: usize) -> String {
    let nodes: Vec<_> = (0..count).map(|at| format!(r#"{{"id":"{at}","kind":"impl","group":"g"}}"#)).collect();
    document(&nodes.join(",")) + "\n"
}

/// Has two E100 and three W200.
fn latecomer() -> String {
    document(&[r#"{"id":"a","kind":"odd"}"#; 3].join(","))
}

fn sarif(input: String, flags: &str) -> (Vec<Value>, String) {
    let run = piped(&format!("--lines --format sarif {flags}"), input).json()["runs"][0].take();
    let notes = run["invocations"][0]["toolExecutionNotifications"].as_array().unwrap();
    let notes = notes.iter().map(|note| note["message"]["text"].as_str().unwrap()).collect();
    (run["results"].as_array().unwrap().clone(), notes)
}

#[test]
fn sarif_keeps_to_25000_results_and_has_room_for_late_codes() {
    let (results, note) = sarif(flood(1001).repeat(26) + &latecomer(), "");
    let count = |code: &str| results.iter().filter(|result| result["ruleId"] == code).count();
    assert_eq!(["E115", "E100", "W200"].map(count), [24_995, 2, 3]);
    assert!(results.is_sorted_by_key(|result| result["properties"]["byteOffset"].as_u64().unwrap()));
    assert_eq!(
        note,
        "1031 findings (1031 E115) not listed, as GitHub takes at most 25000 results (see --max-findings)"
    );
}

#[test]
fn sarif_leaves_nothing_out_at_the_limit_or_if_a_cap_is_given() {
    for (more, flags) in [(0, ""), (1, "--max-findings 1000")] {
        let (results, note) = sarif(flood(1000).repeat(25) + &flood(more), flags);
        assert_eq!((results.len(), note.as_str()), (25_000 + more, ""));
    }
    assert_eq!(sarif(flood(1002), "").1, "2 findings not listed (see --max-findings)");
}

#[test]
fn sarif_says_how_its_columns_count() {
    let run = piped("--format sarif", bad()).json()["runs"][0].take();
    assert_eq!(run["columnKind"], "unicodeCodePoints");
    // A column in bytes would contradict that.
    assert_eq!(run["results"][0]["locations"][0]["physicalLocation"]["region"], serde_json::json!({"startLine": 1}));
}

#[test]
fn junit_keeps_to_25000_findings_and_has_room_for_late_codes() {
    let input = flood(1000).repeat(26) + &latecomer();
    let out = piped("--lines --format junit", &input).out;
    let [listed, late_errors, late_warnings] =
        ["error E115", "error E100", "warning W200"].map(|it| out.matches(it).count());
    assert!((24_000..24_995).contains(&listed) && (late_errors, late_warnings) == (2, 3));
    let notes = out.lines().filter(|line| line.contains("not listed, as the report is full"));
    let left_out: usize = notes.map(|note| note.split(' ').nth_back(10).unwrap().parse::<usize>().unwrap()).sum();
    assert_eq!(listed + left_out, 26_000);
    let xml = roxmltree::Document::parse(&out).unwrap();
    assert_eq!(xml.descendants().filter(|node| node.has_tag_name("failure")).count(), 27);
    assert_eq!(piped("--lines --format junit --max-findings 1000", input).out.matches("error E115").count(), 26_000);
}

fn github(input: String, flags: &str) -> String {
    piped(&format!("--lines --format github {flags}"), input).out
}

#[test]
fn github_spends_ten_annotations_of_a_level_on_distinct_codes_first() {
    let input = flood(1200) + &flood(1).repeat(30) + &latecomer();
    let out = github(input.clone(), "");
    assert_eq!(
        ["::error", "title=E115", "title=E100", "::warning", "::notice"].map(|text| out.matches(text).count()),
        [10, 8, 2, 3, 1]
    );
    assert!(out.contains("::notice::1222 findings (1222 E115) not listed, as GitHub shows 10"), "{out}");
    assert_eq!(github(input, "--max-findings 20").matches("::error").count(), 52);
    let out = github(flood(10), "");
    assert_eq!(["::error", "::notice"].map(|text| out.matches(text).count()), [10, 0]);
}

#[test]
fn github_keeps_to_ten_notices_with_its_own() {
    let warned = document(r#"{"id":"a","kind":"odd"}"#) + "\n";
    let out = github(warned.repeat(10), "--deny-warnings");
    assert!(out.matches("::notice file").count() == 10 && !out.contains("not listed"), "{out}");
    let out = github(warned.repeat(12) + "{", "--deny-warnings --partial");
    assert_eq!(["::warning", "::notice", "the check was partial"].map(|text| out.matches(text).count()), [10, 10, 1]);
    assert!(out.contains("::notice::2 findings (2 W200) and 4 notes not listed"), "{out}");
}
