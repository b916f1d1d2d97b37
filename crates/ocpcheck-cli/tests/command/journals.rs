//! Journals, and following a file while another process writes it.

use crate::support::{Folder, HEAD, Ran, gzip, piped};
use serde_json::Value;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout};

const NODE: &str = "{\"nodes\":[{\"id\":\"a\",\"kind\":\"impl\"}]}\n";
/// Has one E010.
const BAD_NODE: &str = "{\"nodes\":[{\"id\":\"a\",\"kind\":7}]}\n";
const TORN: &str = "{\"nodes\":[{\"id\":\"b\",\"ki";

fn journal(lines: &[&str]) -> String {
    format!("{{{HEAD}}}\n{}", lines.concat())
}

/// A check in the `jsonl` format, whose lines are read as they come.
struct Live(Child, BufReader<ChildStdout>);

impl Live {
    fn start(folder: &Folder, arguments: &str) -> Self {
        let mut child = folder.start(&format!("--format jsonl {arguments}"));
        let out = BufReader::new(child.stdout.take().unwrap());
        Self(child, out)
    }

    /// The next line, as `E010 2` or as the document's status.
    fn next(&mut self) -> String {
        let mut line = String::new();
        self.1.read_line(&mut line).unwrap();
        let line: Value = serde_json::from_str(&line).unwrap();
        let finding = || format!("{} {}", line["code"].as_str().unwrap(), line["line"]);
        line["status"].as_str().map_or_else(finding, str::to_owned)
    }

    #[track_caller]
    fn ends(mut self, lines: &[&str], code: i32) {
        assert_eq!(lines.iter().map(|_| self.next()).collect::<Vec<_>>(), lines);
        assert_eq!(Ran::of(self.0).code, code);
    }
}

#[test]
fn a_name_or_a_flag_makes_a_journal() {
    let text = journal(&[BAD_NODE, NODE]);
    let folder = Folder::new().with("in/a.ocp.journal", &text).with("in/b.ocp.journal.1.gz", gzip(&text));
    let folder = folder.with("in/system.journal", &text);
    assert_eq!(folder.validate("--json in").rows(), ["in/a.ocp.journal pass", "in/b.ocp.journal.1.gz pass"]);
    folder.validate("in/system.journal").says(1, "for a journal, use --journal");
    folder.validate("--journal in/system.journal").says(0, "PASS");
    piped("--stdin-name x.ocp.journal", &text).says(0, "PASS");
    piped("--journal", "\n").says(1, "the journal is empty");
    piped("--journal", "{\n  \"ocp\": \"0.3\"\n}\n").says(1, "jq -c");
    folder.validate("--journal --lines in").says(2, "cannot be used with");
}

#[test]
fn an_ordered_journal_is_not_forgiven_a_dangling_reference() {
    let text = journal(&["{\"nodes\":[{\"id\":\"a\",\"kind\":\"impl\",\"group\":\"g\"}]}\n", TORN]);
    piped("--journal --partial", &text).says(0, "PARTIAL");
    piped("--journal --partial --ordered", &text).says(1, "E115");
}

#[test]
fn every_format_shows_a_lost_line_beside_the_other_findings() {
    let folder = Folder::new().with("a.ocp.journal", journal(&[TORN, "\n", BAD_NODE]));
    for format in ["text", "concise", "json", "jsonl", "sarif", "junit", "github", "summary"] {
        let ran = folder.validate(&format!("--format {format} a.ocp.journal"));
        ran.says(1, "the line ends before its object does");
        ran.says(1, "expected a string");
    }
    let text = folder.validate("a.ocp.journal");
    text.says(1, "(ocp 0.3; 2 errors, 0 warnings)");
    text.says(1, "[line 3, column 11]\n    | {\"id\":\"a\",\"kind\":7}");
    text.says(1, "ocpcheck salvage");
    Live::start(&folder, "a.ocp.journal").ends(&["E001 2", "E010 3", "fail"], 1);
    let counted = folder.validate("--json --max-findings 0 a.ocp.journal").json();
    assert_eq!(
        (&counted["files"][0]["omitted"], &counted["files"][0]["findings"][0]["code"]),
        (&1.into(), &"E001".into())
    );
    folder.validate("--write-baseline known.json a.ocp.journal").says(1, "was not written");
}

#[test]
fn lines_that_lose_data_fail_whatever_makes_the_document() {
    let attempt = |status| format!("{{\"attempts\":[{{\"id\":\"t\",\"node\":\"a\",\"status\":\"{status}\"}}]}}\n");
    let retried = attempt("failed") + &attempt("working");
    for (code, lines) in [("X013", "{\"event\":[]}\n"), ("X014", "{\"run\":{\"id\":\"r2\"}}\n"), ("X015", &retried)] {
        let text = journal(&[NODE, "{}\n", lines]);
        let folder = Folder::new().with("a.ocp.journal", &text).with("bad.ocp.journal", text.clone() + BAD_NODE);
        let run = |arguments: &str| Ran::of(folder.command(&format!("ocpcheck {arguments}")).spawn().unwrap());
        let row = &folder.validate("--json a.ocp.journal").json()["files"][0];
        assert!(row["errors"] == 1 && row["findings"][0]["code"] == code && row["notes"].is_null(), "{row}");
        Live::start(&folder, "--ignore W131 a.ocp.journal")
            .ends(&[&format!("{code} {}", text.lines().count()), "fail"], 1);
        let filtered = run("filter a.ocp.journal");
        assert_eq!((filtered.code, &*filtered.out), (1, ""));
        assert_eq!(run(&format!("filter --ignore {code} a.ocp.journal")).out, text);

        run("assemble a.ocp.journal -o a.ocp.json").says(1, &format!("--ignore {code}"));
        run(&format!("assemble --ignore {code} a.ocp.journal -o a.ocp.json")).says(0, "PASS");
        run("salvage a.ocp.journal -o b.ocp.json").says(1, &format!("--ignore {code}"));
        assert_eq!(folder.read("b.ocp.json"), folder.read("a.ocp.json"));
        run(&format!("salvage --ignore {code} a.ocp.journal -o b.ocp.json")).says(0, "PASS");
        run("salvage --drop-invalid a.ocp.journal -o b.ocp.journal").says(0, "do not fail the salvage");
        assert_eq!(folder.read("b.ocp.journal"), text);
        run("salvage a.ocp.journal").says(0, code);
        run("salvage bad.ocp.journal -o b.ocp.journal").says(1, "E010");

        folder.validate("--write-baseline known.json a.ocp.journal");
        folder.validate("--baseline known.json a.ocp.journal").says(0, "PASS");
    }
}

#[test]
fn a_journal_that_is_read_as_json_lines_gets_advice() {
    let folder = Folder::new().with("x.jsonl", journal(&[NODE, "{\"ocp\":\"0.3\",\"nodes\":[]}\n"]));
    for format in ["text", "summary", "json", "jsonl", "sarif"] {
        folder.validate(&format!("--format {format} x.jsonl")).says(1, "--journal");
    }
    let rows = folder.validate("--json x.jsonl").json();
    assert_eq!([0, 1, 2].map(|row| rows["files"][row].to_string().contains("--journal")), [false, true, true]);
    assert!(!piped("--lines", "{\"level\":\"info\"}\n").out.contains("--journal"));
}

#[test]
fn a_document_that_nuls_cut_gets_advice() {
    let text = format!(r#"{{{HEAD},"nodes":[{{"id":"é\u00e9","kind":"impl","x":[false, -1.5e3]}}]}}"#);
    let folder = (20..text.len()).fold(Folder::new(), |folder, at| {
        folder.with(format!("{at}.ocp.json"), [&text.as_bytes()[..at], &[0; 50]].concat())
    });
    for row in folder.validate("--json .").json()["files"].as_array().unwrap() {
        assert!(row["findings"][0]["message"].as_str().unwrap().contains("`ocpcheck salvage`"), "{row}");
    }
    let utf_16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(!piped("", utf_16).out.contains("salvage"));
}

#[test]
fn salvage_drops_what_dangles_in_the_smallest_budget() {
    let line = |at| format!("{{\"nodes\":[{{\"id\":\"{at:0100}\",\"kind\":\"impl\"}}]}}\n");
    let sound = journal(&[&(0..30_000).map(line).collect::<String>()]);
    let text = format!("{sound}{{\"edges\":[{{\"from\":\"x\",\"to\":\"y\",\"tier\":\"reported\"}}]}}\n{TORN}");
    let folder = Folder::new().with("a.ocp.journal", &text).with("a.ocp.journal.gz", gzip(&text));
    for input in ["a.ocp.journal", "a.ocp.journal.gz"] {
        let command = format!("ocpcheck salvage {input} --drop-dangling --max-memory 24MiB -o b.ocp.journal");
        Ran::of(folder.command(&command).spawn().unwrap()).says(0, "dropped 1 edge");
        assert!(folder.read("b.ocp.journal") == format!("{sound}{{\"edges\":[]}}\n"));
    }
}

#[test]
fn a_flow_and_its_run_are_compared_when_both_are_journals() {
    let fixture = include_str!("../../../../testdata/rules/W219.fail.ocp.jsonl");
    let journals = Vec::from_iter(fixture.lines().map(|document| {
        let members: serde_json::Map<_, _> = serde_json::from_str(document).unwrap();
        String::from_iter(members.iter().rev().map(|(key, value)| format!("{}\n", serde_json::json!({ key: value }))))
    }));
    let folder = Folder::new().with("flow.ocp.journal", &journals[0]).with("run.ocp.journal", &journals[1]);
    let line = journals[1].lines().position(|line| line.starts_with("{\"run\"")).unwrap() + 1;
    for inputs in ["flow.ocp.journal run.ocp.journal", "run.ocp.journal flow.ocp.journal"] {
        let ran = folder.validate(&format!("--format concise {inputs}"));
        assert!(
            ran.out.lines().any(|it| it.starts_with(&format!("run.ocp.journal:{line}:2:")) && it.contains("W219")),
            "{ran:?}"
        );
    }
}

#[test]
fn a_piped_journal_is_live() {
    let folder = Folder::new();
    let mut live = Live::start(&folder, "--journal");
    let mut pipe = live.0.stdin.take().unwrap();
    pipe.write_all(journal(&[BAD_NODE]).as_bytes()).unwrap();
    assert_eq!(live.next(), "E010 2");
    pipe.write_all(NODE.as_bytes()).unwrap();
    drop(pipe);
    live.ends(&["pass"], 0);
}

#[test]
fn only_one_plain_file_can_be_followed() {
    let folder = Folder::new().with("a.ocp.journal.gz", gzip(journal(&[]))).with("a.jsonl", "{}\n");
    folder.validate("--follow a.ocp.journal.gz").says(2, "a compressed file cannot be followed");
    folder.validate("--follow a.jsonl").says(2, "JSON Lines cannot be followed");
    folder.validate("--follow a.jsonl/a.ocp.journal").says(2, "cannot read the input");
    for inputs in ["", "-", ".", "a.jsonl a.jsonl"] {
        folder.validate(&format!("--follow {inputs}")).says(2, "exactly one file");
    }
}

#[cfg(target_os = "linux")]
mod following {
    use super::*;

    const ENDED: &str = "{\"run\":{\"id\":\"r1\",\"ended_at\":\"2026-03-01T12:00:00Z\"}}\n";

    /// A process that appends to a file, and a check that follows it and has reported its first finding.
    struct Scene {
        folder: Folder,
        writer: Child,
        live: Live,
    }

    impl Scene {
        fn new(name: &str, start: &str, first: &str) -> Self {
            let folder = Folder::new().with(name, "");
            let writer = folder.command("sh -c").arg(format!("exec cat >> {name}")).spawn().unwrap();
            let mut scene = Self { live: Live::start(&folder, &format!("--follow {name}")), writer, folder };
            scene.write(start);
            assert_eq!(scene.live.next(), first);
            scene
        }

        fn of_journal() -> Self {
            Self::new("a.ocp.journal", &journal(&[BAD_NODE]), "E010 2")
        }

        fn write(&mut self, text: &str) {
            self.writer.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
        }

        /// Waits until the writer has written all and ended.
        fn close(&mut self) {
            self.writer.wait().unwrap();
        }

        fn signal(&self, name: &str) {
            assert_eq!(self.folder.bash(&format!("kill -{name} {}", self.live.0.id())).code, 0);
        }
    }

    #[test]
    fn a_writer_stalls_in_a_line_mends_its_fault_and_finishes() {
        let mut scene = Scene::of_journal();
        // The run has ended, but a line has begun.
        scene.write(&format!("{ENDED}{}", &NODE[..20]));
        std::thread::sleep(std::time::Duration::from_millis(1300));
        assert!(scene.live.0.try_wait().unwrap().is_none());
        scene.write(&NODE[20..]);
        scene.close();
        scene.live.ends(&["pass"], 0);
    }

    #[test]
    fn a_signal_gives_the_partial_report_once_the_writer_is_killed() {
        for (signal, last, status, code) in [("INT", NODE, "partial", 0), ("TERM", "", "fail", 1)] {
            let mut scene = Scene::of_journal();
            scene.write(&format!("{last}{TORN}"));
            while !scene.folder.read("a.ocp.journal").ends_with(TORN) {
                std::thread::yield_now();
            }
            scene.writer.kill().unwrap();
            scene.close();
            scene.signal(signal);
            scene.live.ends(&[status], code);
        }
    }

    #[test]
    fn a_file_that_is_truncated_or_rotated_is_unchecked() {
        let changes = [": > $f", "mv $f old; cp old $f", "rm $f", "printf '%1000s' '' 1<> $f"];
        for change in changes {
            let mut scene = Scene::of_journal();
            scene.close();
            scene.folder.bash(&format!("f=a.ocp.journal; {change}"));
            scene.live.ends(&["E001 3", "unchecked"], 2);
        }
    }

    #[test]
    fn a_finished_log_may_be_renamed_compressed_or_removed_at_once() {
        let document = format!("{{{HEAD},\"nodes\":[\n{{\"id\":\"a\",\"kind\":\"odd\"}}");
        for change in ["mv $f old", "gzip $f", "mv $f old; : > $f"] {
            for (name, mut scene, rest) in [
                ("a.ocp.journal", Scene::of_journal(), format!("{NODE}{ENDED}")),
                ("a.ocp.json", Scene::new("a.ocp.json", &document, "W200 2"), "]}".into()),
            ] {
                // The check sees neither the last bytes nor the change until both have happened.
                scene.signal("STOP");
                scene.write(&rest);
                scene.close();
                assert_eq!(scene.folder.bash(&format!("f={name}; {change}")).code, 0);
                scene.signal("CONT");
                scene.live.ends(&["pass"], 0);
            }
        }
    }

    #[test]
    fn a_file_that_does_not_exist_yet_is_awaited() {
        let folder = Folder::new();
        let late = Live::start(&folder, "--follow logs/a.ocp.journal");
        std::thread::sleep(std::time::Duration::from_millis(500));
        let _folder = folder.with("logs/a.ocp.journal", journal(&[NODE, ENDED]));
        late.ends(&["pass"], 0);
    }

    #[test]
    fn a_document_whose_start_is_patched_is_unchecked() {
        let padding = " ".repeat(2000);
        let start = format!("{{{HEAD},{padding}\"nodes\":[\n{{\"id\":\"a\",\"kind\":\"odd\"}}");
        let mut scene = Scene::new("a.ocp.json", &start, "W200 2");
        scene.folder.bash(r#"printf '{"ocp":"9.9"' 1<> a.ocp.json"#);
        scene.write("]}");
        scene.close();
        scene.live.ends(&["E001 2", "unchecked"], 2);
    }

    #[test]
    fn a_document_is_followed_until_its_root_closes_or_a_signal_comes() {
        let start = format!("{{{HEAD},\"nodes\":[\n{{\"id\":\"a\",\"kind\":\"odd\"}}");
        let mut scene = Scene::new("a.ocp.json", &start, "W200 2");
        scene.write("]}");
        scene.close();
        scene.live.ends(&["pass"], 0);

        let mut scene = Scene::new("a.ocp.json", &start, "W200 2");
        scene.close();
        scene.signal("TERM");
        scene.live.ends(&["partial"], 0);
    }
}

#[test]
fn assemble_writes_only_a_sound_result_and_salvage_makes_one() {
    let text = journal(&[BAD_NODE, TORN, "\n", NODE]);
    let folder = Folder::new().with("a.ocp.journal", &text).with("log.gz", gzip(&text)).with("out.json", "old");
    let run = |arguments: &str| Ran::of(folder.command(&format!("ocpcheck {arguments}")).spawn().unwrap());
    run("assemble a.ocp.journal -o out.json").says(1, "ocpcheck salvage");
    assert_eq!((folder.read("out.json"), run("assemble a.ocp.journal").out), ("old".into(), String::new()));
    run("assemble a.ocp.journal -o ./a.ocp.journal").says(2, "input");

    run("salvage a.ocp.journal -o b.ocp.journal").says(1, &format!("lost {} bytes", TORN.len() + 1));
    assert_eq!(folder.read("b.ocp.journal"), journal(&[BAD_NODE, NODE]));
    assert_eq!(run("salvage --journal log.gz").out, journal(&[BAD_NODE, NODE]));

    run("assemble b.ocp.journal -o out.json").says(0, "PASS");
    assert_eq!(run("assemble b.ocp.journal").out, folder.read("out.json"));
    run("assemble b.ocp.journal -o out.json.zst").says(0, "PASS");
    assert_eq!(folder.validate("--json out.json out.json.zst").rows(), ["out.json pass", "out.json.zst pass"]);
    assert_eq!(folder.read("a.ocp.journal"), text);
}
