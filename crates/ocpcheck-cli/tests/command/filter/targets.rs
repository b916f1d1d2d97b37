//! What a gate's targets hold afterwards: by their names, without input, with late flows and under a tight budget.

use super::*;

fn indented(json: String) -> String {
    json.replace(",\"", ",\n \"") + "\n"
}

#[test]
fn targets_stay_as_they_were_without_all_of_the_input() {
    let folder = Folder::new().with("a.ocp.jsonl", mixed()).with("empty.ocp.jsonl", "").with("none/notes.txt", "");
    let folder = folder.with("kept.ocp.jsonl", "old\n").with("no", "old\n");
    for (inputs, code) in [("absent", 2), ("none", 2), ("a.ocp.jsonl absent.jsonl", 2), ("empty.ocp.jsonl", 1)] {
        let ran = filter(&folder, &format!("{inputs} -o kept.ocp.jsonl --rejects no"));
        ran.says(code, "kept.ocp.jsonl was left as it was");
        assert_eq!([folder.read("kept.ocp.jsonl"), folder.read("no")], ["old\n"; 2], "{inputs}");
    }
    assert_eq!(filter(&folder, "a.ocp.jsonl absent -o new").code, 2);
    assert_eq!(folder.read("new"), lines(&[&good(), &good()]));
}

#[test]
fn a_target_that_is_named_as_json_lines_gets_lines() {
    let folder = Folder::new().with("a.json", indented(good())).with("b.json", "{\n\"oops\n");
    assert_eq!(filter(&folder, "a.json -o day.ocp.jsonl").code, 0);
    assert_eq!(fed(&folder, "-o day.ocp.jsonl", indented(good()).as_bytes()).code, 0);
    folder.validate("day.ocp.jsonl").says(0, "2 passed");
    assert_eq!(filter(&folder, "b.json -o other --rejects bad.ndjson.gz").code, 1);
    assert_eq!(unpacked(&folder, "bad.ndjson.gz"), lines(&[r#""{\n\"oops\n""#]));
}

#[test]
fn a_target_that_is_named_as_a_document_takes_one() {
    let folder = Folder::new().with("a.json", indented(good())).with("b.json", bad()).with("j.ocp.journal", good());
    assert_eq!(filter(&folder, "a.json b.json -o one.ocp.json").code, 1);
    filter(&folder, "a.json a.json -o one.ocp.json").says(2, "would be its second");
    fed(&folder, "-o one.ocp.json", good().as_bytes()).says(2, "is not empty");
    for target in ["-o one.ocp.json", "-o day.jsonl", "--rejects day.jsonl.gz"] {
        filter(&folder, &format!("j.ocp.journal {target}")).says(2, "is a journal");
    }
    assert_eq!(folder.read("one.ocp.json"), indented(good()));
    assert_eq!(folder.path("").read_dir().unwrap().count(), 4);

    fed(&folder, "--lines -o piped.ocp.json", lines(&[&good(), &good()]).as_bytes()).says(2, "-:2 would be its second");
    assert_eq!(folder.read("piped.ocp.json"), lines(&[&good()]));
}

#[test]
fn plain_lines_are_not_appended_to_an_archive() {
    let folder = Folder::new().with("ok.jsonl", gzip(mixed()));
    fed(&folder, "--lines -o ok.jsonl", mixed().as_bytes()).says(2, "ok.jsonl");
    assert_eq!(std::fs::read(folder.path("ok.jsonl")).unwrap(), gzip(mixed()));
}

#[test]
fn documents_from_files_wait_for_their_flows() {
    let (flow, known, stranger) = (flows::flow(), flows::run("t1"), flows::run("t2"));
    let (long, short) = (lines(&[&large(3000, "")]), lines(&[&good()]));
    let runs = [&short, &known, &stranger, &long, "{oops\n"].concat() + &known.repeat(2000);
    let folder = Folder::new().with("late/a.ocp.jsonl", &runs).with("late/b.ocp.json", &stranger);
    let folder = folder.with("late/c.ocp.json", &long).with("late/the-flow.ocp.json", &flow);
    for flags in ["", "--format jsonl", "--max-memory 32MiB"] {
        let ran = filter(&folder, &format!("late --rejects no {flags}"));
        assert!(ran.code == 1 && ran.out == [&*short, &known, &long, &known.repeat(2000), &long, &flow].concat());
        assert_eq!(folder.read("no"), [&stranger, "{oops\n", &stranger].concat(), "{flags}");
    }
    assert_eq!(filter(&folder, "late --json -o ok").out, folder.validate("late --json").out);
    let ran = filter(&folder, "late --fail-fast --rejects no");
    assert_eq!((ran.code, ran.out, folder.read("no")), (1, short + &known, stranger.clone()));

    // A pipe of lines cannot wait. One document can, since its pipe has ended.
    fed(&folder, "--lines", (stranger.clone() + &flow).as_bytes()).says(2, "came later: 1 run");
    assert_eq!(fed(&folder, "- late/the-flow.ocp.json", stranger.as_bytes()).out, flow);
}

#[test]
fn a_run_whose_flow_is_damaged_does_not_go_on() {
    let folder = Folder::new().with("d/a.ocp.json", flows::run("t1")).with("d/b.ocp.json", &flows::flow()[..150]);
    let ran = filter(&folder, "d");
    assert_eq!((ran.code, &*ran.out), (2, ""));
}

#[test]
fn a_byte_order_mark_after_a_blank_does_not_go_on() {
    for document in [good(), large(3000, "")] {
        let (folder, line) = (Folder::new(), format!(" \u{feff}{document}\n"));
        let ran = fed(&folder, "--lines --max-memory 32MiB --rejects no", line.as_bytes());
        assert!((ran.code, &*ran.out, folder.read("no")) == (1, "", line));
    }
}

#[test]
fn a_budget_is_refused_before_any_writing_or_it_holds() {
    let text = lines(&[&good(), &large(1000, ""), &good()]);
    let folder = Folder::new().with("a.json", good()).with("b.jsonl.zst", zstd(&text));
    let mut has_held = false;
    for budget in (24..=44).step_by(2) {
        let filter = |inputs: &str| filter(&folder, &format!("{inputs} --max-memory {budget}MiB"));
        let ran = filter("b.jsonl.zst -o ok.zst --rejects no.zst");
        has_held |= ran.code == 0;
        if has_held {
            assert!(ran.code == 0 && unpacked(&folder, "ok.zst") == text, "{budget}: {ran:?}");
        } else {
            ran.says(2, "--max-memory");
            assert!(ran.out.is_empty() && !folder.path("ok.zst").exists() && !folder.path("no.zst").exists());
        }
        let ran = filter("a.json b.jsonl.zst --rejects other.zst");
        assert!(matches!((ran.code, ran.out.lines().count()), (0, 4) | (2, 0)), "{budget}: {}", ran.err);
    }
    assert!(has_held);
}

#[test]
fn fail_fast_does_not_alter_a_malformed_reject() {
    let twice = document(r#"{"id":"a","kind":"impl"},{"id":"a","kind":"impl"},{"id":"b c","kind":"impl"}"#);
    let (malformed, well_formed) = (twice.replace("b c", "b\nc"), twice.replace("},{", "},\n{"));
    let string = serde_json::to_string(&malformed).unwrap();
    for (text, reject) in [(&malformed, string), (&well_formed, well_formed.replace('\n', " "))] {
        let folder = Folder::new().with("d/a.ocp.json", text);
        filter(&folder, "d --fail-fast --rejects no").says(1, "E100");
        assert_eq!(folder.read("no"), lines(&[&reject]));
    }
}
