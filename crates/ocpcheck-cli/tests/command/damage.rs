//! Documents that are damaged in the middle.

use crate::support::*;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};

const TORN: &str = r#"{"id":"torn","ki"#;
const STRAY: &str = r#"{"level":"info"}"#;

/// A log with a tear, a stray line of JSON far from it, and then an id that is there twice.
fn log() -> String {
    let node = |id: &str| format!(r#"{{"id":"{id}","kind":"impl"}}"#);
    let between = String::from_iter((0..200).map(|at| node(&format!("b{at}")) + ",\n"));
    document(&format!("\n{},\n{TORN}{between}{STRAY}\n{},\n{}\n", node("a"), node("c"), node("a")))
}

#[test]
fn every_format_has_each_loss_once_and_the_finding_after_them() {
    let folder = Folder::new().with("a.ocp.json", log());
    let row = &folder.validate("--json a.ocp.json").json()["files"][0];
    assert_eq!([&row["ocp"], &row["run_id"], &row["producer"]["name"]], ["0.3", "r1", "test"]);
    assert_eq!(row["lost"], json!({"stretches": 2, "bytes": TORN.len() + STRAY.len()}));
    assert_eq!(
        (&row["counts"], &row["findings"][2]["path"]),
        (&json!({"E001": 2, "E100": 1}), &json!("$['nodes'][202]"))
    );
    assert!(row["pending"][1].as_str().unwrap().contains("nodes"));
    for (format, copies) in [("text", 0), ("concise", 0), ("jsonl", 1), ("sarif", 0), ("github", 0)] {
        let ran = folder.validate(&format!("--format {format} a.ocp.json"));
        ran.says(1, "an earlier node already has the id");
        // A row has its first E001 once more, as the first finding of its cause.
        assert_eq!(ran.out.matches("not JSON").count(), 2 + copies, "{}", ran.out);
    }
    folder.validate("--format junit a.ocp.json").says(1, "E100");
    folder.validate("--format summary a.ocp.json").says(1, "3 errors");
    let stopped = folder.validate("--json --fail-fast a.ocp.json");
    assert_eq!((stopped.code, &stopped.json()["files"][0]["counts"]), (1, &json!({"E001": 1})));
    assert_eq!(folder.validate("--json --partial a.ocp.json").json()["files"][0]["lost"], row["lost"]);
}

#[test]
fn salvage_and_show_count_as_validate_does_and_the_other_commands_fail() {
    let folder = Folder::new().with("a.ocp.json", log());
    folder.ocpcheck("show a.ocp.json nodes[201].id").says(1, r#""value":"c""#);
    folder.ocpcheck("salvage a.ocp.json --ignore E100 --rejects lost -o b.ocp.json").says(1, "kept 203 records");
    let lost = folder.read("lost");
    let texts = lost.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["text"].clone());
    assert_eq!(Vec::from_iter(texts), [TORN, STRAY]);
    folder.validate("b.ocp.json").says(1, "E100 $['nodes'][202]");
    for command in ["migrate a.ocp.json", "filter a.ocp.json --ignore E100"] {
        let ran = folder.ocpcheck(command);
        assert_eq!((ran.code, &ran.out[..]), (1, ""), "{command}");
    }
}

#[test]
fn jsonl_tells_of_the_first_loss_while_the_producer_goes_on() {
    in_time(|| {
        let (folder, log) = (Folder::new(), log());
        let (first, rest) = log.split_at(log.find(STRAY).unwrap());
        let mut child = folder.start("--format jsonl");
        let (mut stdin, stdout) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
        let mut lines = stdout.lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        stdin.write_all(first.as_bytes()).unwrap();
        assert_eq!(lines.next().unwrap()["code"], "E001");
        stdin.write_all(rest.as_bytes()).unwrap();
        drop(stdin);
        assert_eq!(lines.last().unwrap()["lost"]["stretches"], 2);
        assert_eq!(child.wait().unwrap().code(), Some(1));
    });
}
