//! Causes in rows and in `text`, the summary, and `--ignore` with a pattern.

use crate::support::*;
use serde_json::{Value, json};

/// Thirty E010 of one cause, then one of another.
fn flood() -> String {
    large(30, r#","title":7"#).replace("}]}", r#"},{"id":"last"}]}"#)
}

/// A node with an E010 at each of these labels.
fn labelled(keys: impl IntoIterator<Item = String>) -> String {
    let labels: serde_json::Map<_, _> = keys.into_iter().map(|key| (key, json!([]))).collect();
    document(&json!({"id": "a", "kind": "impl", "labels": labels}).to_string())
}

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

#[test]
fn text_shows_every_cause_once_it_leaves_findings_out() {
    let ran = piped("", flood());
    ran.says(1, "\n  cause E010:nodes[*].title (type), 30 errors, first at $['nodes'][0]['title']: ");
    ran.says(1, "\n  cause E010:nodes[*] (required:kind), 1 error, first at $['nodes'][30]: ");
    ran.says(1, "--format summary");
    let uncapped = piped("--max-findings all", flood()).out;
    assert!(!uncapped.contains("cause") && !uncapped.contains("note"), "{uncapped}");
    assert!(!piped("--max-findings 0", flood()).out.contains("cause E010"));
}

#[test]
fn rows_of_json_lines_place_causes_and_cuts_in_the_file() {
    let cut = bad().replace("]}", r#",{"id":"#);
    let lines = format!("{}\n  {}\n{cut}", good(), bad());
    let rows = piped("--lines --json", &lines).json()["files"].take();
    assert_eq!((&rows[0]["causes"], rows[0].get("whole_until")), (&json!([]), None));
    assert_eq!(rows[1]["causes"][0]["first"], rows[1]["findings"][0]);
    assert_eq!(rows[1]["causes"][0]["first"]["offset"], lines.find(r#"{"id":"a","kind":"impl","group""#).unwrap());
    assert_eq!(rows[2]["whole_until"], lines.len() - r#",{"id":"#.len());
    assert_eq!(rows[2]["causes"][0]["first"], rows[2]["findings"][0]);
    assert!(rows[2]["causes"][0]["first"]["message"].as_str().unwrap().contains("--partial"));

    let live = piped("--lines --format jsonl --max-findings 0", &lines).out;
    let live = live.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let causes: Vec<_> = live.filter_map(|line| line.get("causes").cloned()).collect();
    assert_eq!(causes, [0, 1, 2].map(|row| rows[row]["causes"].clone()));
}

#[test]
fn the_summary_adds_up_documents() {
    let folder = Folder::new().with("a.json", flood()).with("b.jsonl", [good(), bad(), bad()].join("\n"));
    let ran = folder.validate("a.json b.jsonl --format summary");
    let lines: Vec<_> = ran.out.lines().collect();
    assert_eq!(words(lines[0]), ["count", "documents", "cause", "constraint", "first"]);
    assert_eq!(words(lines[1])[..4], ["30", "1", "E010:nodes[*].title", "type"]);
    let example = format!(r#"b.jsonl:2:{} (id "a", by test): no group has the id 'nobody'"#, HEAD.len() + 12);
    assert_eq!(words(lines[2]).join(" "), format!("2 2 E115:nodes[*].group - {example}"));
    assert_eq!((ran.code, &lines[4..]), (1, &["33 errors, 0 warnings", "1 passed, 3 failed"][..]));
    assert_eq!(piped("--format summary", good()).out, "0 errors, 0 warnings\n1 passed, 0 failed\n");
}

#[test]
fn the_summary_fits_a_screen_and_hides_no_code() {
    let json = labelled((0..50).map(|at| format!("k{at}"))).replace(r#""impl""#, r#""impl","group":"g""#);
    let ran = piped("--format summary", &json);
    ran.says(1, "E115:nodes[*].group");
    ran.says(1, "note: 30 smaller causes not listed (see --max-findings), with 30 E010\n");
    assert_eq!(ran.out.lines().count(), 25);
    assert_eq!(piped("--format summary --max-findings all", &json).out.lines().count(), 54);
}

#[test]
fn the_summary_counts_exactly_past_its_room_and_still_takes_other_causes() {
    let keys = |line| (0..100).map(move |at| format!("k{line}_{at}"));
    let lines: Vec<_> = (0..40).map(|line| labelled(keys(line))).chain([flood()]).collect();
    let out = piped("--lines --format summary --max-findings all", lines.join("\n")).out;
    let causes: Vec<_> = out.lines().map(words).filter(|line| line[2].starts_with("E010:")).collect();
    assert!(causes.len() < 2000);
    assert_eq!([causes[0][2], causes[1][2]], ["E010:*", "E010:nodes[*].title"]);
    assert_eq!(causes.iter().map(|line| line[0].parse::<u64>().unwrap()).sum::<u64>(), 4031);
}

#[test]
fn a_cause_in_the_summary_can_be_pasted_into_ignore() {
    let keys = ["a,b", "it's", "'\",", "\\", "##[error]", "\x1b[2J", "*", "é:"].map(String::from);
    let keys = keys.into_iter().chain(["##[".repeat(1000)]);
    let folder = Folder::new().with("a.json", labelled(keys));
    let out = folder.validate("a.json --format summary").out;
    assert!(!out.contains("##[") && !out.contains('\x1b'));
    let causes: Vec<_> = out.split_whitespace().filter(|word| word.starts_with("E010:")).collect();
    let ignoring = |causes: &[&str]| {
        Ran::of(folder.command("ocpcheck validate a.json --ignore").arg(causes.join(",")).spawn().unwrap())
    };
    assert_eq!(causes.len(), 9);
    ignoring(&causes).says(0, "0 errors");
    ignoring(&causes[1..]).says(1, " 1 error,");
}

#[test]
fn a_pattern_matches_exactly_and_a_wrong_one_gets_an_example() {
    piped("--ignore e010:nodes[*].title", flood()).says(1, " 1 error,");
    piped("--ignore E010:nodes[*]", flood()).says(1, " 30 errors,");
    piped("--ignore E115:nodes[*].title", flood()).says(1, " 31 errors,");
    piped("--ignore E010:*", flood()).says(0, " 0 errors,");
    for wrong in ["E010:", "E010:nodes[3]", "E010:nodes.", "E010:a['b,E115", "nodes[*].title"] {
        piped(&format!("--ignore {wrong}"), flood()).says(2, "events[*].at");
    }
    piped("--ignore E001:$", "{").says(2, "cannot be ignored");
}
