//! Files, standard input and JSON Lines.

use crate::support::*;

#[test]
fn one_bad_input_never_stops_the_others_and_the_highest_exit_code_wins() {
    let folder = Folder::new().with("good", good()).with("bad", bad()).with("torn", "{");
    assert_eq!(["good", "bad good", "good torn"].map(|names| folder.validate(names).code), [0, 1, 1]);
    let ran = folder.validate("--json missing torn bad good");
    assert_eq!(ran.rows(), ["missing unchecked", "torn fail", "bad fail", "good pass"]);
    ran.says(2, r#""reason":"unreadable""#);
}

#[test]
fn standard_input_is_the_default_and_can_be_named() {
    assert_eq!(piped("--json", good()).rows(), ["- pass"]);
    assert_eq!(piped("--json - --stdin-name run.json", bad()).rows(), ["run.json fail"]);
    assert_eq!(
        piped("--json --stdin-name a.jsonl", good() + "\n" + &bad()).rows(),
        ["a.jsonl:1 pass", "a.jsonl:2 fail"]
    );
}

#[test]
fn documents_of_one_slate_are_compared_across_files_and_lines() {
    let run = |task: &str| {
        good().replace(r#""r1""#, &format!(r#""r1","task":{{"id":"{task}"}},"slate":{{"id":"s","members":["r1"]}}"#))
    };
    let folder = Folder::new().with("a", run("t")).with("b.jsonl", run("u") + "\n" + &run("t"));
    let ran = folder.validate("--json a b.jsonl");
    assert_eq!(ran.rows(), ["a pass", "b.jsonl:1 fail", "b.jsonl:2 pass"]);
    ran.says(1, "$['run']['task']['id']");
}

#[test]
fn each_line_is_a_row_and_a_bad_one_stops_nothing() {
    let long = large(20_000, "");
    let lines =
        format!("\u{FEFF}{}\r\n\n  \r\n{{oops\n  {}\n{}x{long}\n{long}\n{}", good(), bad(), &long[..300], good());
    let expected = ["1 pass", "4 fail", "5 fail", "6 fail", "7 pass", "8 pass"];
    let folder = Folder::new().with("a.jsonl", &lines).with("a.ndjson.gz", gzip(&lines));
    for (ran, name) in [
        (folder.validate("--json a.jsonl"), "a.jsonl"),
        (folder.validate("--json a.ndjson.gz"), "a.ndjson.gz"),
        (piped("--json --lines", &lines), "-"),
    ] {
        assert_eq!(ran.rows(), expected.map(|row| format!("{name}:{row}")));
        let finding = &ran.json()["files"][2]["findings"][0];
        let (column, offset) =
            (bad().find(r#"{"id":"a""#).unwrap() + 3, lines.find(r#"{"id":"a","kind":"impl","group""#).unwrap());
        assert_eq!([&finding["line"], &finding["column"], &finding["offset"]], [5, column, offset]);
    }
    piped("", good() + "\n" + &good()).says(1, "use --lines");
    piped("--lines", "\n").says(1, "empty");
}

#[test]
fn only_the_last_line_can_be_partial() {
    for json in [good(), large(20_000, "")] {
        let cut = &json[..json.len() - 5];
        assert_eq!(
            piped("--json --lines --partial", format!("{cut}\n{json}\n{cut}")).rows(),
            ["-:1 fail", "-:2 pass", "-:3 partial"]
        );
    }
}

#[test]
fn a_partial_check_says_what_it_could_not_see() {
    let sorted = r#"{"edges":[{"from":"a","to":"b"},"#;
    piped("", sorted).says(1, "use --partial");
    piped("--partial", sorted).says(0, "'ocp' has not been read");
    piped("--partial --expect-ocp 0.3", sorted).says(1, "E160");
}

#[test]
fn a_cut_line_is_reported_from_its_own_bytes_even_under_partial() {
    for json in [good(), large(2000, "")] {
        let lines = format!("  {}\n{}\n", &json[..json.len() - 5], good());
        let folder = Folder::new().with("a.jsonl", &lines).with("a.jsonl.gz", gzip(&lines));
        let totals = |ran: Ran| (ran.code, ran.out, ran.err.lines().take(4).collect::<String>());
        let flags = "--json --stats --max-memory 24MiB";
        for name in ["a.jsonl", "a.jsonl.gz"] {
            let [whole, partial] =
                ["", "--partial"].map(|more| totals(folder.validate(&format!("{name} {flags} {more}"))));
            assert_eq!(whole, partial);
        }
        let [whole, partial] = ["", "--partial"].map(|more| totals(piped(&format!("--lines {flags} {more}"), &lines)));
        assert_eq!(whole, partial);
    }
}

#[test]
fn lines_give_the_same_report_however_they_fall_into_buffers() {
    let line = |at: usize| format!("{}{}\n", " ".repeat(at % 3), large(at * 7 % 90, [r#","group":"g""#, ""][at % 2]));
    let lines: String = (0..150).map(line).collect();
    let expected = piped("--format jsonl --lines --threads 1", &lines).out;
    let folder = Folder::new().with("a.jsonl", &lines).with("a.jsonl.zst", zstd(&lines));
    for name in ["a.jsonl", "a.jsonl.zst"] {
        for resources in ["--threads 4", "--max-memory 24MiB"] {
            let ran = folder.validate(&format!("{name} --format jsonl {resources}"));
            assert!(ran.out.replace(name, "-") == expected, "{name} {resources}");
        }
    }
}

#[test]
fn a_list_names_files_and_folders() {
    let list = "\u{FEFF}b c\r\n\nruns\nmissing\nb c";
    let folder = Folder::new().with("a", good()).with("b c", bad()).with("runs/d.ocp.json", good()).with("list", list);
    let rows = ["a pass", "b c fail", "runs/d.ocp.json pass", "missing unchecked", "b c fail"];
    assert_eq!(folder.validate("--json a --files-from list").rows(), rows);
    piped("--files-from -", "\n").says(2, "names no file");
    piped("--files-from -", "a\0b\0").says(2, "one path a line");
    piped("--files-from - -", "a").says(2, "both the list and a document");
    folder.validate("--files-from nothing").says(2, "cannot use --files-from nothing");
}

#[test]
fn quiet_leaves_passing_rows_out_of_text_only() {
    let folder = Folder::new().with("a", good()).with("b", bad()).with("c", "{");
    let ran = folder.validate("a b c --partial --quiet --output json=all");
    assert!(ran.out.starts_with("FAIL  b") && ran.out.contains("PARTIAL  c") && !ran.out.contains("PASS"), "{ran:?}");
    ran.says(1, "2 passed, 1 failed");
    assert_eq!(folder.read("all"), folder.validate("a b c --partial --json").out);
}
