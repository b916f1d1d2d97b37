//! Files, folders, archives and JSON Lines.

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
}

#[test]
fn a_folder_gives_its_documents_in_sorted_order() {
    let folder = (Folder::new().with("runs/b.ocp.json", bad()).with("runs/a/z.ocp.json.gz", gzip(good())))
        .with("runs/c.ocp.jsonl.zst", zstd(good() + "\n" + &good()))
        .with("runs/notes.json", "{")
        .with("empty/notes.txt", "");
    let rows = [
        "runs/a/z.ocp.json.gz pass",
        "runs/b.ocp.json fail",
        "runs/c.ocp.jsonl.zst:1 pass",
        "runs/c.ocp.jsonl.zst:2 pass",
    ];
    assert_eq!(folder.validate("--json runs").rows(), rows);
    folder.validate("empty").says(2, "no *.ocp.json");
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
fn archives_are_recognised_by_content_and_may_have_several_members() {
    for json in [bad(), large(20_000, r#","group":"g""#)] {
        let (head, tail) = json.split_at(json.len() / 2);
        let expected = piped("--json", &json);
        for archive in [gzip(&json), zstd(&json), [gzip(head), gzip(tail)].concat(), [zstd(head), zstd(tail)].concat()]
        {
            assert!(piped("--json", &archive) == expected);
            for name in ["plain.json", "packed.gz"] {
                let ran = Folder::new().with(name, &archive).validate(&format!("--json {name}"));
                assert!(ran.out.replace(name, "-") == expected.out);
            }
        }
    }
}

#[test]
fn a_cut_archive_passes_only_as_partial() {
    for archive in [gzip(good() + "\n"), zstd(good() + "\n")] {
        let cut = (1..archive.len())
            .fold(Folder::new(), |folder, at| folder.with(format!("{at}.ocp.json.gz"), &archive[..at]));
        assert_eq!(cut.validate("--json .").json()["passed"], 0);
        assert!(cut.validate("--json . --partial").rows().iter().all(|row| row.ends_with(" partial")));
        let cut = &archive[..archive.len() - 1];
        piped("--lines", cut).says(1, "archive ends early");
        piped("--lines --partial", cut).says(0, "PARTIAL");
    }
}

#[test]
fn a_corrupt_archive_never_passes() {
    for archive in [gzip(good() + "\n"), zstd(good() + "\n")] {
        let mut checksum = archive.clone();
        *checksum.last_mut().unwrap() ^= 1;
        for corrupt in [checksum, [&archive[..], b"and some trailing text"].concat()] {
            for flags in ["", "--partial", "--lines --partial"] {
                piped(flags, &corrupt).says(1, "corrupt");
                Folder::new().with("a.gz", &corrupt).validate(&format!("a.gz {flags}")).says(1, "corrupt");
            }
        }
    }
}

#[test]
fn a_zstd_window_past_the_budget_is_refused() {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.window_log(27).unwrap();
    std::io::Write::write_all(&mut encoder, good().as_bytes()).unwrap();
    let archive = encoder.finish().unwrap();
    piped("--max-memory 64MiB", &archive).says(2, "--max-memory");
    piped("--max-memory 1GiB", &archive).says(0, "PASS");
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
