//! `ocpcheck filter`.

#[cfg(target_os = "linux")]
mod interrupted;
mod property;
mod targets;

use crate::flows;
use crate::support::*;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::Child;
use std::sync::Arc;

fn start(folder: &Folder, arguments: &str) -> Child {
    folder.command(&format!("ocpcheck filter {arguments}")).spawn().unwrap()
}

fn fed(folder: &Folder, arguments: &str, bytes: &[u8]) -> Ran {
    let mut child = start(folder, arguments);
    let mut stdin = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(bytes));
        Ran::of(child)
    })
}

fn filter(folder: &Folder, arguments: &str) -> Ran {
    fed(folder, arguments, b"")
}

fn lines(documents: &[&str]) -> String {
    documents.iter().map(|document| format!("{document}\n")).collect()
}

fn mixed() -> String {
    lines(&[&good(), &bad(), "{oops", &good()])
}

fn unpacked(folder: &Folder, name: &str) -> String {
    let (bytes, mut text) = (std::fs::read(folder.path(name)).unwrap(), String::new());
    match name.ends_with(".gz") {
        true => flate2::read::MultiGzDecoder::new(&bytes[..]).read_to_string(&mut text),
        false => zstd::Decoder::new(&bytes[..]).unwrap().read_to_string(&mut text),
    }
    .unwrap();
    text
}

#[test]
fn the_report_keeps_out_of_the_documents_way() {
    let folder = Folder::new().with("a.jsonl", mixed());
    let (report, ran) = (folder.validate("a.jsonl").out, filter(&folder, "a.jsonl --rejects no"));
    assert_eq!((ran.code, ran.out, &ran.err), (1, lines(&[&good(), &good()]), &report));
    assert_eq!(folder.read("no"), lines(&[&bad(), "{oops"]));
    let ran = filter(&folder, "a.jsonl -o ok");
    assert_eq!((ran.code, ran.out, folder.read("ok")), (1, report, lines(&[&good(), &good()])));
    assert_eq!(filter(&folder, "a.jsonl --format jsonl").err, folder.validate("a.jsonl --format jsonl").out);
}

#[test]
fn one_document_or_journal_is_copied_byte_for_byte() {
    let pretty = |json: String| format!("\u{feff} {}\r\n\n", json.replace(",\"", ",\r\n \""));
    let journal = format!("{}\n\n{{\"nodes\":[]}}", good());
    for (name, text, is_ok) in [
        ("a.json", pretty(good()), true),
        ("a.json", pretty(bad()), false),
        ("a.json", pretty(large(3000, "")), true),
        ("a.json", pretty(large(3000, "")).replacen(':', "?", 1), false),
        ("a.ocp.journal", journal.clone(), true),
        ("a.ocp.journal", journal + "\n{oops\n", false),
    ] {
        for (bytes, source) in [(text.clone().into(), name), (gzip(&text), name), (zstd(&text), "--stdin-name NAME")] {
            let folder = Folder::new().with(name, &bytes);
            let ran =
                fed(&folder, &format!("{} --max-memory 48MiB --rejects no", source.replace("NAME", name)), &bytes);
            let expected = if is_ok { (0, &*text, "") } else { (1, "", &*text) };
            assert!((ran.code, &*ran.out, &*folder.read("no")) == expected, "{name} {source}: {}", ran.err);
        }
    }
}

#[test]
fn several_inputs_give_json_lines() {
    // With a space for its line break, this document would be valid.
    let broken = |json: String| json.replacen("test", "te\nst", 1);
    let spread = |json: String| json.replace(",\"", ",\r\n\"");
    let folder = Folder::new()
        .with("d/a.ocp.json", format!("\u{feff}{}\r\n", spread(good())))
        .with("d/b.ocp.json.gz", gzip(broken(good())))
        .with("d/c.ocp.jsonl", mixed())
        .with("d/d.ocp.json", spread(large(3000, "")))
        .with("d/e.ocp.json", broken(large(3000, "")))
        .with("d/f.ocp.json", spread(bad()) + "\n")
        .with("d/g.ocp.json", "");
    let ran = filter(&folder, "d missing --max-memory 48MiB --rejects no");
    ran.says(2, "FAIL  missing");
    let spaced = |json: String| json.replace(",\"", ",  \"");
    let string = |text: String| serde_json::to_string(&text).unwrap();
    assert!(ran.out == lines(&[&spaced(good()), &good(), &good(), &spaced(large(3000, ""))]));
    let rejects = [&string(broken(good())), &bad(), "{oops", &string(broken(large(3000, ""))), &spaced(bad()), "\"\""];
    assert!(folder.read("no") == lines(&rejects));
    folder.validate("--lines no").says(1, "0 passed, 6 failed");

    let folder = Folder::new().with("d/a.ocp.json", spread(good()));
    assert_eq!(filter(&folder, "d").out, lines(&[&spaced(good())]));
}

#[test]
fn a_cut_archive_gives_what_was_checked_and_says_so() {
    let (members, cut) = (gzip(lines(&[&good(), &bad()])), gzip(lines(&[&large(300, "")])));
    let folder = Folder::new().with("a.jsonl", [&members[..], &cut[..cut.len() / 2]].concat());
    let ran = filter(&folder, "a.jsonl --rejects no");
    ran.says(1, "FAIL  a.jsonl:3");
    assert_eq!((ran.out, ran.err), (lines(&[&good()]), folder.validate("a.jsonl").out));
    let rejects = folder.read("no");
    let [first, torn] = rejects.lines().collect::<Vec<_>>()[..] else { panic!("{rejects}") };
    assert!(first == bad() && torn.len() > 1000 && large(300, "").starts_with(torn));

    // The check ends at the syntax error, and only the copy meets the cut.
    let archive = gzip(large(30_000, "").replacen(':', "?", 1));
    let folder = Folder::new().with("a.json", &archive[..archive.len() - 100]);
    let ran = filter(&folder, "a.json --json -o ok --rejects no");
    assert_eq!((ran.code, ran.rows()), (1, vec!["a.json fail".to_owned(); 2]));
}

#[test]
fn files_are_replaced_from_files_and_appended_to_from_a_pipe() {
    let (passed, rejects) = (lines(&[&good(), &good()]), lines(&[&bad(), "{oops"]));
    let folder = Folder::new().with("a.jsonl", mixed()).with("ok", "old\n").with("no", "{\"torn");
    fed(&folder, "--lines -o ok --rejects no", mixed().as_bytes()).says(1, "2 passed, 2 failed");
    assert_eq!([folder.read("ok"), folder.read("no")], [format!("old\n{passed}"), format!("{{\"torn\n{rejects}")]);
    filter(&folder, "a.jsonl -o ok --rejects no").says(1, "2 passed, 2 failed");
    assert_eq!([folder.read("ok"), folder.read("no")], [&*passed, &*rejects]);

    filter(&folder, "a.jsonl -o ok.zst --rejects no.gz").says(1, "2 passed, 2 failed");
    fed(&folder, "--lines -o ok.zst --rejects no.gz", mixed().as_bytes()).says(1, "2 passed, 2 failed");
    assert_eq!([unpacked(&folder, "ok.zst"), unpacked(&folder, "no.gz")], [passed.repeat(2), rejects.repeat(2)]);
    filter(&folder, "--lines ok.zst --rejects no.gz").says(0, "4 passed, 0 failed");
    assert_eq!(unpacked(&folder, "no.gz"), "");
}

#[test]
fn a_good_line_goes_on_while_its_producer_stalls() {
    in_time(|| {
        let folder = Folder::new();
        let mut child = start(&folder, "--lines --rejects no.gz");
        let (mut producer, mut consumer) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
        let mut next_line = || consumer.by_ref().lines().next().map(Result::unwrap);
        let other = good().replace("r1", "r2");
        write!(producer, "{}\n{}\n{}", bad(), good(), &other[..50]).unwrap();
        assert_eq!(next_line(), Some(good()));
        assert_eq!(unpacked(&folder, "no.gz"), lines(&[&bad()]));
        writeln!(producer, "{}", &other[50..]).unwrap();
        assert_eq!(next_line(), Some(other));
        drop(producer);
        assert_eq!(next_line(), None);
        Ran::of(child).says(1, "2 passed, 1 failed");
    });
}

#[test]
fn no_byte_of_a_large_document_goes_on_before_its_verdict() {
    let text = large(20_000, "").replace("}]}", r#","group":"nobody"}]}"#);
    for flag in ["", "--lines"] {
        let folder = Folder::new();
        let ran = fed(&folder, &format!("{flag} --max-memory 24MiB --temp-dir . --rejects no"), text.as_bytes());
        assert_eq!((ran.code, &*ran.out), (1, ""));
        assert!(folder.read("no").trim_end() == text);
        let ran = fed(&folder, &format!("{flag} --temp-dir missing --max-memory 64MiB"), large(3000, "").as_bytes());
        ran.says(2, "--temp-dir");
        assert!(ran.out.is_empty() && !ran.err.contains("PASS"));
    }
}

#[test]
fn a_run_is_compared_with_its_flows() {
    let folder =
        Folder::new().with("flow.json", flows::flow()).with("runs.jsonl", flows::run("t1") + &flows::run("t2"));
    assert_eq!(filter(&folder, "flow.json runs.jsonl").out, flows::flow() + &flows::run("t1"));
    assert_eq!(filter(&folder, "--flow flow.json runs.jsonl").out, flows::run("t1"));
    assert_eq!(filter(&folder, "runs.jsonl flow.json").out, flows::run("t1") + &flows::flow());
}

#[test]
fn the_options_of_validate_choose_the_side() {
    let warned = good().replace("impl", "imlp");
    let folder = Folder::new().with("a.jsonl", lines(&[&warned, &bad(), &good()])).with("a.json", good());
    assert_eq!(filter(&folder, "a.jsonl --deny-warnings --ignore E115").out, lines(&[&bad(), &good()]));
    let ran = filter(&folder, "a.jsonl --fail-fast --rejects no");
    ran.says(1, "neither passed on nor rejected");
    assert_eq!([ran.out, folder.read("no")], [lines(&[&warned]), lines(&[&bad()])]);
    assert_eq!(filter(&folder, "a.json --follow").out, good());

    let known = bad().replace("r1", "known");
    let folder = Folder::new().with("a.jsonl", &known);
    folder.validate("a.jsonl --write-baseline known.json").says(0, "1 failed");
    let ran = fed(&folder, "--lines --baseline known.json", lines(&[&bad(), &known]).as_bytes());
    assert_eq!((ran.code, ran.out), (1, lines(&[&known])));
}

#[test]
fn a_followed_file_that_is_interrupted_is_not_passed_on() {
    use ocpcheck_files::{Input, Row, Run, filter::Filter, rewrite::Destination};
    let folder = Folder::new().with("a.json", &good()[..100]).with("ok", "old");
    let (input, target) = (Input::file(folder.path("a.json")).followed(Arc::new(true.into())), folder.path("ok"));
    let mut filter = Filter::new(Destination::File(&target), None);
    filter.prepare_input(&input).unwrap();
    let ended = filter.run(&Run::new(Default::default()), [input], &mut |_: &Row<'_>| std::io::Result::Ok(()));
    assert_eq!((ended.unwrap_err().kind(), &*folder.read("ok")), (std::io::ErrorKind::Interrupted, "old"));
}

#[test]
fn what_would_lose_documents_is_refused_before_a_byte_is_written() {
    let folder = Folder::new().with("d/a.ocp.jsonl", mixed()).with("j/a.ocp.journal", good()).with("old", "old");
    for (arguments, cause) in [
        ("d -o d/a.ocp.jsonl", "would overwrite an input"),
        ("d --rejects d/bad.ocp.jsonl", "would be read as an input"),
        ("d --include *.txt --rejects d/bad.txt", "would be read as an input"),
        ("d -o old --rejects old", "would overwrite another output"),
        ("d --rejects old --output json=old", "would overwrite another output"),
        ("d --rejects -", "needs a file"),
        ("d -o old --rejects no.xz", ".gz or .zst"),
        ("d -o old --rejects missing/no", "cannot write missing/no"),
        ("d j/a.ocp.journal -o old", "is a journal"),
        ("j", "is a journal"),
        ("d --partial", "--partial"),
        ("d --write-baseline known", "--write-baseline"),
    ] {
        let ran = filter(&folder, arguments);
        ran.says(2, cause);
        assert_eq!([ran.out, folder.read("old"), folder.read("d/a.ocp.jsonl")], ["", "old", &mixed()], "{arguments}");
    }
    assert_eq!(folder.path("").read_dir().unwrap().count(), 3);
}

#[test]
fn a_consumer_that_goes_away_is_exit_2() {
    let folder = Folder::new();
    let mut child = start(&folder, "--lines");
    drop(child.stdout.take());
    // Another test's child may hold the pipe for a moment, so more is written than a pipe takes.
    drop(child.stdin.take().unwrap().write_all(lines(&[&good()]).repeat(1000).as_bytes()));
    Ran::of(child).says(2, "cannot write the documents that pass");
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_exit_2_and_counts_nothing_that_was_not_written() {
    let folder = Folder::new().with("a.jsonl", mixed().repeat(100)).with("ok", "old").with("no", "old");
    let ran = filter(&folder, "a.jsonl -o /dev/full --rejects no");
    ran.says(2, "cannot write /dev/full");
    assert_eq!([ran.out, folder.read("no")], ["", "old"]);

    let ran = fed(&folder, "--lines --rejects /dev/full", mixed().as_bytes());
    ran.says(2, "cannot write /dev/full");
    assert_eq!((ran.out, ran.err.matches("PASS").count(), ran.err.contains("passed")), (lines(&[&good()]), 1, false));

    let ran = folder.bash("ulimit -f 20; $0 filter a.jsonl -o ok --rejects no");
    ran.says(2, "cannot write ok");
    assert!(!ran.out.contains("passed") && folder.read("ok") == "old" && folder.read("no") == "old");
    folder.bash("$0 filter a.jsonl >> a.jsonl").says(2, "would overwrite an input");
    folder.bash("$0 filter a.jsonl --rejects no >> no").says(2, "would overwrite another output");
}

#[test]
#[cfg(target_os = "linux")]
fn a_new_target_is_no_more_open_than_any_input() {
    let folder = Folder::new().with("a", good()).with("b", bad());
    let script =
        "umask 022; chmod 644 a; chmod 600 b; $0 filter a -o x; $0 filter a b -o y --rejects z; stat -c %a x y z";
    assert!(folder.bash(script).out.ends_with("644\n600\n600\n"));
}
