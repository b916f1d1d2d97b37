//! `ocpcheck show`, and the links of a cycle in each report.

use crate::support::*;
use serde_json::{Value, json};
use std::io::Write;

fn show(folder: &Folder, arguments: &str) -> Ran {
    Ran::of(folder.command(&format!("ocpcheck show {arguments}")).spawn().unwrap())
}

#[test]
fn every_codec_gives_the_same_lines() {
    let log = large(3000, "");
    let folder = Folder::new().with("a", &log).with("gz", gzip(&log)).with("zst", zstd(&log));
    let folder = folder.with("xz", xz(&log)).with("bz2", bzip2(&log));
    let ask = |name: &str| show(&folder, &format!("{name} $['nodes'][2999]['kind'] run --id {:0100}", 7));
    let plain = ask("a");
    let paths: Vec<_> =
        plain.out.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["path"].clone()).collect();
    assert_eq!(paths, ["$['run']", "$['nodes'][7]", "$['nodes'][2999]['kind']"]);
    assert!(
        plain.out.starts_with(r#"{"path":"$['run']","line":1,"column":94,"offset":93,"value":{"id":"r1"}}"#),
        "{plain:?}"
    );
    assert_eq!((plain.code, &*plain.err), (0, ""));
    ["gz", "zst", "xz", "bz2"].into_iter().for_each(|name| assert_eq!(ask(name), plain));
}

#[test]
fn what_has_no_match_is_named_and_bad_arguments_are_refused() {
    let folder = Folder::new().with("a", good()).with("zip", b"PK\x03\x04....").with("dir/b", "");
    let ran = show(&folder, "a run nodes[1] --id nobody");
    assert_eq!(ran.out.lines().count(), 1);
    ran.says(1, "a: nothing matches nodes[1]\n");
    ran.says(1, "no record defines or names the id 'nobody'");
    show(&folder, "zip run").says(1, "zip archive");
    show(&folder, "a nodes[1").says(2, "expected ']' at column 8");
    show(&folder, "a").says(2, "nothing to show");
    show(&folder, "missing run").says(2, "cannot read");
    show(&folder, "dir run").says(2, "is a folder");
    show(&folder, "--jornal a run").says(2, "--jornal is no option");
}

#[test]
fn cut_input_gives_the_matches_before_the_cut_and_says_so() {
    let log = large(3000, "");
    let packed = gzip(&log);
    let folder = Folder::new().with("a", &log[..log.len() / 2]).with("gz", &packed[..packed.len() / 2]);
    for (name, message) in [("a", "the input ends before the document does [line 1, "), ("gz", "the input is cut off")]
    {
        let ran = show(&folder, &format!("{name} nodes[*] nodes"));
        ran.says(1, message);
        assert!(
            ran.out.lines().count() > 1000 && ran.out.lines().all(|line| serde_json::from_str::<Value>(line).is_ok())
        );
        assert_eq!(show(&folder, &format!("{name} nodes[5]")).code, 0);
    }
}

#[test]
fn a_long_value_waits_in_the_temporary_folder() {
    let folder = Folder::new().with("a", large(50_000, ""));
    assert_eq!(show(&folder, "a nodes").json()["value"].as_array().unwrap().len(), 50_000);
    let ran = show(&folder, "a run nodes nodes[*] --temp-dir missing");
    ran.says(2, "choose another folder with --temp-dir");
    assert_eq!(ran.json()["path"], "$['run']");
}

#[test]
fn json_lines_need_a_line_and_keep_the_files_positions() {
    let lines = format!("{}\n\n{}\n  {}\n", good(), large(4000, ""), bad());
    let packed = gzip(&lines);
    let folder = Folder::new().with("a.jsonl", &lines).with("b.log", &packed).with("cut", &packed[..packed.len() / 2]);
    for name in ["a.jsonl", "b.log"] {
        let found = show(&folder, &format!("{name}:4 nodes[0]")).json();
        let finding = &folder.validate(&format!("{name} --lines --json")).json()["files"][2]["findings"][0];
        ["line", "column", "offset"].into_iter().for_each(|key| assert_eq!(found[key], finding[key]));
        show(&folder, &format!("{name}:3 nodes[3999].kind")).says(0, r#""value":"impl""#);
        show(&folder, &format!("{name}:2 run")).says(1, "line 2 is blank");
        show(&folder, &format!("{name}:5 run")).says(1, "there is no line 5: the input has 4 lines");
    }
    show(&folder, "cut:4 run").says(1, "cut off");
    show(&folder, "a.jsonl run").says(2, "as in a.jsonl:1");
    show(&folder, "a.jsonl:0 run").says(2, "counted from 1");
    show(&folder, "b.log --id a").says(1, "use FILE:LINE");
    #[cfg(unix)]
    show(&folder.with("c:2", good()), "c:2 run").says(0, "r1");
}

#[test]
fn a_journal_gives_the_latest_version_of_a_record() {
    let lines = format!("{}\n{}\n", bad(), r#"{"nodes":[{"id":"a","kind":"test"}]}"#);
    let folder =
        Folder::new().with("a.ocp.journal", &lines).with("gz", gzip(&lines)).with("torn", format!("{lines}{{\"no"));
    for arguments in ["a.ocp.journal", "gz --journal"] {
        let found = show(&folder, &format!("{arguments} --id a")).json();
        assert_eq!(
            [&found["line"], &found["column"], &found["value"]["kind"]],
            [&json!(2), &json!(11), &json!("test")]
        );
    }
    let torn = show(&folder, "torn --journal nodes[0]");
    torn.says(1, "this line is lost");
    torn.says(1, r#""kind":"test""#);
    show(&folder, "a.ocp.journal:1 run").says(2, "is a journal");
}

#[test]
fn a_pipe_that_stays_open_is_left_once_all_is_found() {
    in_time(|| {
        for input in ["-", "-:1"] {
            let folder = Folder::new();
            let mut child = folder.command(&format!("ocpcheck show {input} nodes[0].id")).spawn().unwrap();
            let mut stdin = child.stdin.take().unwrap();
            stdin.write_all(good().trim_end_matches("]}").as_bytes()).unwrap();
            Ran::of(child).says(0, r#""value":"a""#);
        }
    });
}

#[cfg(target_os = "linux")]
#[test]
fn standard_output_is_never_the_input_and_a_failed_write_is_trouble() {
    let folder = Folder::new().with("a", good());
    folder.bash("$0 show a run >> a").says(2, "cannot write");
    assert_eq!(folder.read("a"), good());
    folder.bash("$0 show a run > /dev/full").says(2, "cannot write to standard output");
}

#[test]
fn the_links_of_a_cycle_are_in_each_report() {
    let edges = r#"],"edges":[{"from":"b{","to":"a","tier":"verified"},{"from":"a","to":"b{","tier":"verified"}]}"#;
    let log = document(r#"{"id":"a","kind":"impl"},{"id":"b{","kind":"impl"}"#).replace("]}", edges);
    let folder = Folder::new().with("a", log).with("b", bad());
    let related =
        json!([{"path": "$['edges'][0]", "from": "b{", "to": "a"}, {"path": "$['edges'][1]", "from": "a", "to": "b{"}]);
    let files = &folder.validate("a b --json").json()["files"];
    assert_eq!(files[0]["findings"][0]["related"], related);
    assert_eq!(files[1]["findings"][0].get("related"), None);
    folder.validate("a --format jsonl").says(1, &related.to_string());
    folder.validate("a").says(1, "\n    suspect $['edges'][0]: 'b{' -> 'a'\n       then $['edges'][1]: 'a' -> 'b{'\n");
    let sarif = folder.validate("a --format sarif").json();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!((result.get("relatedLocations"), &result["properties"]["related"]), (None, &related));
}
