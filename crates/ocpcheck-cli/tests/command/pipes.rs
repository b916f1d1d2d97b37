//! A producer at the other end of a pipe. If the binary waited for the pipe to close, these tests would reach their time limit.

use crate::support::*;
use serde_json::Value;
use std::io::{BufRead, BufReader, Write};

const OPEN: &str = r#"{"nodes":[{"id":"a","kind":"impl"},{"id":"a","kind":"impl"}"#;

#[test]
fn jsonl_reports_a_finding_while_the_producer_stalls_in_a_list() {
    in_time(|| {
        for pack in [|text: &str| text.as_bytes().to_vec(), |text: &str| gzip(text), |text: &str| zstd(text)] {
            let folder = Folder::new();
            let mut child = folder.start("--format jsonl");
            let (mut stdin, stdout) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
            let mut lines = stdout.lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
            stdin.write_all(&pack(OPEN)).unwrap();
            let finding = lines.next().unwrap();
            assert_eq!([&finding["type"], &finding["file"], &finding["code"]], ["finding", "-", "E100"]);

            stdin.write_all(&pack(&format!("],{HEAD}}}"))).unwrap();
            drop(stdin);
            let summary = lines.next().unwrap();
            assert_eq!([&summary["type"], &summary["status"]], ["document", "fail"]);
            assert_eq!((lines.next(), child.wait().unwrap().code()), (None, Some(1)));
        }
    });
}

#[test]
fn a_line_is_reported_before_the_next_one_comes() {
    in_time(|| {
        let folder = Folder::new();
        let mut child = folder.start("--format jsonl --lines");
        writeln!(child.stdin.as_mut().unwrap(), "{}", good()).unwrap();
        assert!(
            BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap().contains(r#""path":"-:1""#)
        );
        assert_eq!(Ran::of(child).code, 0);
    });
}

#[test]
fn fail_fast_does_not_wait_for_the_pipe_to_close() {
    in_time(|| {
        let folder = Folder::new().with("later", good());
        for (flags, bytes, row) in [
            ("", OPEN.into(), "- stopped"),
            ("", gzip(OPEN), "- stopped"),
            ("--lines", (bad() + "\n").into(), "-:1 stopped"),
        ] {
            let mut child = folder.start(&format!("--json --fail-fast {flags} - later"));
            let mut stdin = child.stdin.take().unwrap();
            stdin.write_all(&bytes).unwrap();
            let ran = Ran::of(child);
            assert_eq!((ran.code, ran.rows()), (1, vec![row.to_owned()]));
        }
    });
}

#[test]
fn a_producer_survives_a_check_that_ends_early() {
    in_time(|| {
        let (folder, rest) = (Folder::new().with("a.json", good()), vec![b' '; 4 << 20]);
        let too_deep = format!(r#"{OPEN},{{"ext":{}"#, "[".repeat(5000));
        let survives = |command: &str, head: &[u8]| {
            let mut child = folder.command(&format!("ocpcheck {command}")).spawn().unwrap();
            let written = child.stdin.take().unwrap().write_all(&[head, &rest].concat());
            (written.is_ok(), Ran::of(child).code)
        };
        for command in ["validate", "filter", "show - run", "salvage - -o b", "migrate"] {
            for head in [too_deep.clone().into_bytes(), gzip(&too_deep), zstd(&too_deep), xz(&too_deep)] {
                assert_eq!(survives(command, &head), (true, 2), "{command}");
            }
        }
        assert!(survives("assemble -", &[&zstd("{}")[..6], b"oops"].concat()).0);
        for (flags, outcome) in [
            ("--fail-fast --expect-ocp 0.3", (false, 1)),
            ("--wrong", (false, 2)),
            ("a.json", (false, 0)),
            ("--drain --fail-fast --expect-ocp 0.3", (true, 1)),
            ("--drain --wrong", (true, 2)),
        ] {
            assert_eq!(survives(&format!("validate {flags}"), OPEN.as_bytes()), outcome, "{flags}");
        }
    });
}

#[test]
fn the_row_of_a_check_that_ends_early_does_not_wait_for_the_pipe_to_close() {
    in_time(|| {
        for command in ["validate", "filter -o ok"] {
            let folder = Folder::new();
            let mut child = folder.command(&format!("ocpcheck {command}")).spawn().unwrap();
            write!(child.stdin.as_mut().unwrap(), r#"{{"ext":{}"#, "[".repeat(200_000)).unwrap();
            let row = BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
            assert!(row.starts_with("FAIL") && child.try_wait().unwrap().is_none(), "{row}");
            assert_eq!(Ran::of(child).code, 2);
        }
    });
}

#[test]
fn a_closed_output_pipe_is_exit_2() {
    in_time(|| {
        for format in ["text", "json", "jsonl", "sarif", "junit", "github"] {
            let folder = Folder::new();
            let (reader, writer) = std::io::pipe().unwrap();
            drop(reader);
            let mut child =
                folder.command(&format!("ocpcheck validate --format {format}")).stdout(writer).spawn().unwrap();
            // The first write may fail before any input is read.
            drop(child.stdin.take().unwrap().write_all(good().as_bytes()));
            let ran = Ran::of(child);
            ran.says(2, "cannot write the report to standard output");
            assert_eq!(ran.err.lines().count(), 1);
        }
    });
}
