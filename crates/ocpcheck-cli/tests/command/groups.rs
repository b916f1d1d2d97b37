//! Who wrote a document: the members of its row, `--group-by` and `--failures-only`. Also `--include`.

use crate::flows;
use crate::support::*;
use serde_json::json;

fn written(json: String, version: &str, started_at: &str) -> String {
    let run = format!(r#""id":"r1","started_at":"{started_at}""#);
    json.replace(r#""test""#, &format!(r#""test","version":"{version}""#)).replace(r#""id":"r1""#, &run) + "\n"
}

fn archive() -> String {
    [
        written(good(), "1.0", "2026-03-01T10:00:00Z"),
        written(bad(), "1.1", "2026-03-02T23:30:00-02:00"),
        written(bad(), "1.1", "2026-03-03T01:00:00Z"),
        written(good().replace("impl", "imlp"), "1.1", "2026-03-04T00:00:00Z"),
        "{oops\n".into(),
    ]
    .concat()
}

fn squeezed(ran: Ran) -> Vec<String> {
    ran.out.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn a_row_says_who_wrote_its_document() {
    let odd = good().replace(r#""test""#, "7").replace("r1", &"é".repeat(300));
    let input = [written(good(), "1.0", "today"), flows::flow(), flows::run("t1"), odd, "\n[]\n{oops".into()].concat();
    let report = piped("--lines --json", input).json();
    let members = |row: &serde_json::Value| {
        json!(["kind", "run_id", "started_at", "producer", "flow"].map(|name| row.get(name).unwrap()))
    };
    let (producer, flow) = (json!({"name": "test", "version": null}), json!({"id": "f", "version": 1}));
    let expected = [
        json!(["run", "r1", "today", {"name": "test", "version": "1.0"}, null]),
        json!(["flow", null, null, producer, flow]),
        json!(["run", "r", null, producer, flow]),
        json!(["run", "é".repeat(200), null, {"name": null, "version": null}, null]),
        json!([null, null, null, null, null]),
        json!([null, null, null, null, null]),
    ];
    assert_eq!(report["files"].as_array().unwrap().iter().map(members).collect::<Vec<_>>(), expected);
}

#[test]
fn the_summary_says_which_producer_causes_what_and_since_when() {
    let expected = [
        "count documents cause constraint earliest latest first",
        "producer -: 1 document, 1 failed",
        "1 1 E001:$ - - - -:5:2: not JSON: expected a key in double quotes, found 'o'",
        "producer test 1.0: 1 document, 0 failed",
        "producer test 1.1: 3 documents, 2 failed",
        "2 2 E115:nodes[*].group - 2026-03-03T01:00:00Z 2026-03-02T23:30:00-02:00 -:2:COLUMN (id \"a\", by test 1.1): no group has the id 'nobody'",
    ];
    let column = archive().lines().nth(1).unwrap().find(r#"{"id":"a""#).unwrap() + 1;
    let lines = squeezed(piped("--lines --format summary --group-by producer", archive()));
    assert_eq!(lines[..6], expected.map(|line| line.replace("COLUMN", &column.to_string())));
    assert!(lines[6].starts_with("1 1 W200:"));
    assert_eq!(lines[7..], ["3 errors, 1 warning", "2 passed, 3 failed"]);

    let by_day = piped("--lines --format summary --group-by day,ocp,flow", archive());
    by_day.says(1, "\nday 2026-03-03, ocp 0.3, flow -: 2 documents, 2 failed\n");
    piped("--format summary --group-by flow", flows::run("t1")).says(0, "\nflow f 1: 1 document, 0 failed\n");
    piped("--group-by day", good()).says(2, "--format summary");
}

#[test]
fn groups_past_a_thousand_are_one_and_their_names_stay_text() {
    let input: String = (0..1002).map(|at| written(bad(), &format!(r"\n::{at}"), "2026-03-01T10:00:00Z")).collect();
    let ran = piped("--lines --format summary --group-by producer", input);
    ran.says(1, "\n*: 2 documents, 2 failed\n");
    assert_eq!((ran.out.matches("E115:nodes[*].group").count(), ran.out.contains("\n::")), (1001, false));
}

#[test]
fn failures_only_leaves_the_rows_that_are_ok_out_of_every_format() {
    let warned = |json: String| json.replace("impl", "imlp");
    let folder = Folder::new().with("fine.json", warned(good())).with("wrong.json", warned(bad()));
    for format in ["text", "summary", "concise", "json", "jsonl", "sarif", "junit", "github"] {
        let ran = folder.validate(&format!("fine.json wrong.json --failures-only --format {format}"));
        assert!(
            ran.code == 1
                && !ran.out.contains("fine.json")
                && ran.out.contains("wrong.json")
                && ran.out.contains("imlp"),
            "{ran:?}"
        );
    }
    let run = |flags: &str| folder.validate(&format!("fine.json wrong.json --failures-only {flags}"));
    assert_eq!(run("--json").json()["passed"], 1);
    assert_eq!(run("--format jsonl").out.lines().count(), 3);
    run("--format summary --group-by ocp").says(1, "ocp 0.3: 2 documents, 1 failed");
    run("--format summary").says(1, "1 error, 2 warnings\n1 passed, 1 failed");
}

#[test]
fn include_takes_more_files_and_exclude_wins() {
    let names = ["d/a.ocp.json", "d/b.jsonl", "d/old/d.jsonl", "d/raw/000", "d/raw/.ocpcheck-1.tmp"];
    let folder = names.iter().fold(Folder::new(), |folder, name| folder.with(name, good())).with("d/c.json", "{}");
    let ran = folder.validate("d --json --include *.jsonl --include raw/* --exclude old");
    assert_eq!(ran.rows(), ["d/a.ocp.json pass", "d/b.jsonl:1 pass", "d/raw/000 pass"]);
    ran.says(0, "skipped 1 file");
    folder.validate("d --include *.json --output json=d/report.json").says(2, "would be read as an input");
    #[cfg(unix)]
    assert_eq!(
        folder.with_link("d/link.jsonl", "b.jsonl").validate("d --json --include d/*.jsonl --exclude old").rows().len(),
        2
    );
}
