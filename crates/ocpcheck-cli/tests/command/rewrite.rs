//! `migrate` and `salvage`.

mod damaged;

use crate::support::*;
use serde_json::{Value, json};
use std::io::{Read, Write};

const NOTE: &str = r#""run":{"id":"r1","ext":{"dev.loopmath.migration":{"from":"0.1"}}}"#;

/// A document as one of 0.1, and what migrating that gives.
fn old_and_new(document: &str) -> [String; 2] {
    [document.replace(r#""0.3""#, r#""0.1""#), document.replace(r#""run":{"id":"r1"}"#, NOTE)]
}

impl Folder {
    fn names(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

fn gunzip(bytes: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    // What comes before a cut is still given.
    drop(flate2::read::GzDecoder::new(bytes).read_to_end(&mut plain));
    plain
}

#[test]
fn a_migrated_document_goes_to_standard_output_only_if_it_is_ok() {
    let [old, new] = old_and_new(&large(3000, ""));
    let failing = old.replace(r#""impl"}]"#, r#""impl","group":"nobody"}]"#);
    let folder = Folder::new().with("old.json.gz", gzip(old)).with("failing.json", failing);
    let ran = folder.ocpcheck("migrate old.json.gz --max-memory 32MiB");
    assert!(ran.code == 0 && ran.out == new && ran.err.contains("migrated from 0.1"), "{}", ran.err);
    let ran = folder.ocpcheck("migrate failing.json");
    assert!(ran.code == 1 && ran.out.is_empty() && ran.err.contains("E115"), "{}", ran.err);
    folder.ocpcheck("migrate old.json.gz --temp-dir missing").says(2, "--temp-dir");
}

#[test]
fn a_folder_keeps_its_subfolders_and_compression() {
    let [old, new] = old_and_new(&good());
    let folder = Folder::new().with("in/a.ocp.json", &old).with("in/sub/a.ocp.json.gz", gzip(&old));
    let folder = folder.with("in/b.ocp.json.xz", xz(&old)).with("c.json", good()).with("in/z.ocp.json", bad());
    let ran = folder.ocpcheck("migrate in c.json missing.json --out in/sub/new --json");
    let (report, read) = (ran.json(), |name| std::fs::read(folder.path("in/sub/new").join(name)).unwrap());
    assert_eq!((ran.code, &report["schema"], &report["ok"]), (2, &json!("loopmath.ocp.migrate/1"), &json!(false)));
    assert_eq!(folder.names("in/sub/new"), ["a.ocp.json", "b.ocp.json.zst", "c.ocp.json", "sub"]);
    assert_eq!([read("a.ocp.json"), read("c.ocp.json")], [new.clone(), good()].map(String::into_bytes));
    assert_eq!(gunzip(&read("sub/a.ocp.json.gz")), new.as_bytes());
    assert_eq!(::zstd::decode_all(&read("b.ocp.json.zst")[..]).unwrap(), new.as_bytes());

    let rows = report["files"].as_array().unwrap();
    let brief = |row: &Value| json!([row["from"], row["ok"], row["out"].is_string(), row["findings"][0]["code"]]);
    let migrated = json!(["0.1", true, true, null]);
    let rest =
        [json!(["0.3", false, false, "E115"]), json!(["0.3", true, true, null]), json!([null, false, false, "E001"])];
    assert_eq!(rows.iter().map(brief).collect::<Vec<_>>(), [vec![migrated; 3], rest.to_vec()].concat());
}

#[test]
fn json_lines_are_written_only_if_every_line_migrates() {
    let [old, new] = old_and_new(&good()).map(|line| format!("\u{feff}{line}\r\n\n  {line}\n{}", good()));
    let folder = Folder::new().with("a.ndjson", &old).with("b.jsonl", format!("{{oops}}\n{}\n{}\n", good(), bad()));
    let cut = gzip(format!("{}\n", good()));
    let folder = folder.with("empty.jsonl", "\n").with("cut.jsonl.gz", &cut[..cut.len() - 3]);
    let ran = folder.ocpcheck("migrate a.ndjson b.jsonl empty.jsonl cut.jsonl.gz --out new");
    for text in
        ["(3 documents, 0 failed)", "FAIL  b.jsonl:1", "FAIL  b.jsonl:3", "is empty", "is cut off", "1 written, 3 not"]
    {
        ran.says(1, text);
    }
    assert_eq!((folder.names("new"), folder.read("new/a.ocp.jsonl")), (vec!["a.ocp.jsonl".into()], new));
}

#[test]
fn refusals_name_their_cause() {
    let folder = Folder::new().with("a.json", good()).with("sub/a.ocp.json", good()).with("package.json", "{}");
    let folder = folder.with("next.json", good().replace("0.3", "0.9")).with("a.ocp.journal", good());
    for (arguments, code, cause) in [
        ("migrate next.json", 1, "the version \"0.9\" is unknown"),
        ("migrate package.json", 1, "no OCP document"),
        ("migrate a.json next.json", 2, "need --out"),
        ("migrate sub", 2, "need --out"),
        ("migrate a.json --json", 2, "--out"),
        ("migrate - --out new", 2, "standard input has no name"),
        ("migrate a.ocp.journal", 2, "is a journal"),
        ("migrate a.json sub --out new", 2, "would both be written to"),
        ("migrate sub --out sub", 2, "would overwrite an input"),
        ("salvage a.json -o a.json", 2, "would overwrite an input"),
        ("salvage a.json -o package.json --header package.json", 2, "would overwrite an input"),
        ("salvage a.json -o new.xz", 2, ".gz or .zst"),
        ("salvage a.json --header missing.json", 2, "cannot use --header"),
        ("salvage runs.jsonl", 2, "JSON Lines, not one document; if it is a journal, use --journal"),
        ("salvage missing.json -o new", 2, "nothing was salvaged"),
    ] {
        folder.ocpcheck(arguments).says(code, cause);
    }
    assert_eq!(folder.names(""), ["a.json", "a.ocp.journal", "next.json", "package.json", "sub"]);
}

#[test]
fn a_cut_document_leads_to_salvage_and_its_flags() {
    let edges = r#"{"edges":[{"from":"a","to":"b","tier":"reported"},{"from":"b","to":"c","tier":"reported"}]"#;
    let cut = format!(r#"{edges},"nodes":[{{"id":"a","kind":"impl"}},{{"id":"b","kind":"impl"}},{{"id"#);
    let folder = Folder::new().with("cut.json", &cut).with("head.json", format!("{{{HEAD}}}"));
    folder.validate("cut.json").says(1, "`ocpcheck salvage`");

    let ran = folder.ocpcheck("salvage cut.json -o saved.json");
    let lost = format!("lost 5 bytes from offset {}", cut.len() - 5);
    ["kept 4 records", &lost, "with --header", "--drop-dangling"].into_iter().for_each(|text| ran.says(1, text));
    assert_eq!(folder.read("saved.json"), format!("{}]}}\n", &cut[..cut.len() - 5]));

    let ran = folder.ocpcheck("salvage cut.json --header head.json --drop-dangling");
    ["kept 3 records", "dropped 1 edge and 0 events", "added ocp, "].into_iter().for_each(|text| ran.says(0, text));
    assert_eq!(ran.json()["edges"], json!([{"from": "a", "to": "b", "tier": "reported"}]));
}

#[test]
fn every_prefix_of_an_archive_gives_the_records_that_it_holds() {
    use ocpcheck_files::rewrite::{Destination, Rewrite};

    let nodes: Vec<_> = (0..30).map(|at| json!({"id": format!("n{}", at * 7919), "kind": "impl"})).collect();
    let (archive, rewrite) = (gzip(format!("{:#}", json!({"nodes": nodes}))), Rewrite::new(Default::default()));
    for length in 0..=archive.len() {
        let whole = gunzip(&archive[..length]).windows(5).filter(|end| end == b"    }").count();
        let input = ocpcheck_files::Input::reader("cut.gz", std::io::Cursor::new(archive[..length].to_vec()));
        let mut result = Vec::new();
        let rewritten = rewrite.salvage(input, Destination::Stream(&mut result), &Default::default()).unwrap();
        assert_eq!(serde_json::from_slice::<Value>(&result).unwrap(), json!({"nodes": nodes[..whole]}), "{length}");
        assert_eq!(rewritten.outcome.salvaged.unwrap().losses.is_empty(), length == archive.len());
    }
}

#[test]
fn nul_bytes_after_a_cut_archive_make_up_no_record() {
    use ocpcheck_files::rewrite::{Destination, Rewrite};

    let events: Vec<_> =
        (0..600).map(|at| json!({"type": "note", "node": format!("n{}", at * at % 997 % 7)})).collect();
    let (json, rewrite) = (json!({"events": events}).to_string(), Rewrite::new(Default::default()));
    for archive in [gzip(&json), xz(&json), zstd(&json), bzip2(&json)] {
        for length in (20..archive.len()).step_by(5) {
            let input = std::io::Cursor::new([&archive[..length], &[0; 64]].concat());
            let (input, mut result) = (ocpcheck_files::Input::reader("cut", input), Vec::new());
            rewrite.salvage(input, Destination::Stream(&mut result), &Default::default()).unwrap();
            let result: Value = serde_json::from_slice(&result).unwrap_or_default();
            assert!(result["events"].as_array().is_none_or(|kept| events.starts_with(kept)), "{length}");
        }
    }
}

#[test]
fn a_target_that_exists_is_replaced_only_by_a_result() {
    let folder = Folder::new().with("a.json", bad()).with("text", "hello").with("new/a.ocp.json", "earlier");
    folder.ocpcheck("migrate a.json --out new").says(1, "nothing was written");
    folder.ocpcheck("salvage text -o new/a.ocp.json").says(1, "nothing was salvaged");
    assert_eq!(folder.read("new/a.ocp.json"), "earlier");
    folder.ocpcheck("salvage a.json -o new/a.ocp.json").says(1, "copied unchanged");
    assert_eq!((folder.read("new/a.ocp.json"), folder.names("new").len()), (bad(), 1));
}

#[test]
fn a_kill_while_writing_leaves_the_target_as_it_was() {
    let folder = Folder::new().with("saved.json", "earlier");
    let mut child = folder.command("ocpcheck salvage - -o saved.json").spawn().unwrap();
    // This is more than the pipe and the buffers hold, so some of it has been written by the time that the pipe takes it.
    let (json, mut stdin) = (large(40_000, ""), child.stdin.take().unwrap());
    stdin.write_all(&json.as_bytes()[..json.len() - 9]).unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(folder.path(&folder.names("")[0]).metadata().unwrap().len() > 1 << 20);
    assert_eq!(folder.read("saved.json"), "earlier");
}

#[test]
fn a_closed_pipe_is_trouble() {
    let folder = Folder::new().with("a.json", large(3000, ""));
    for command in ["migrate", "salvage"] {
        let mut child = folder.command(&format!("ocpcheck {command} a.json")).spawn().unwrap();
        drop(child.stdout.take());
        Ran::of(child).says(2, "cannot write to standard output");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_leaves_the_target_as_it_was() {
    let folder = Folder::new().with("a.json", large(3000, "")).with("new/a.ocp.json", "earlier");
    for command in ["migrate a.json --out new", "salvage a.json -o new/a.ocp.json"] {
        folder.bash(&format!("ulimit -f 200; $0 {command}")).says(2, "cannot write new/a.ocp.json");
        assert_eq!((folder.read("new/a.ocp.json"), folder.names("new").len()), ("earlier".into(), 1));
    }
    for command in ["migrate a.json >/dev/full", "salvage a.json >/dev/full", "salvage a.json -o /dev/full"] {
        folder.bash(&format!("$0 {command}")).says(2, "No space left");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn an_input_is_never_the_target_under_any_name() {
    let folder = Folder::new().with("a.json", good()).with("b.json", good()).with("soft/other", "");
    let folder = folder.with_link("soft/a.ocp.json", "../b.json").with_link("link", "a.json");
    for script in [
        "$0 salvage a.json -o link",
        "$0 salvage link -o ./soft/../a.json",
        "ln a.json hard && $0 salvage a.json -o hard",
        "$0 salvage - -o a.json <a.json",
        "$0 salvage a.json >>a.json",
        "$0 migrate <a.json >>link",
        "$0 migrate a.json --out new >>a.json",
        "$0 migrate a.json b.json --out soft",
        "mkdir out && ln a.json out/a.ocp.json && $0 migrate a.json --out out",
        "ln b.json a.ocp.json && $0 migrate a.json b.json --out missing/..",
    ] {
        folder.bash(script).says(2, "would overwrite an input");
    }
    assert_eq!([folder.read("a.json"), folder.read("b.json")], [good(), good()]);
}

#[test]
fn what_is_invalid_goes_to_the_rejects_and_is_counted() {
    let nodes = r#"{"id":"a","kind":7},{"id":"b","kind":"impl"}"#;
    let text = format!(r#"{{{HEAD},"nodes":[{nodes}],"edges":[{{"from":"a","to":"b","tier":"reported"}}]}}"#);
    let folder = Folder::new().with("a.json.gz", gzip(&text)).with("a.ocp.journal", &text).with("head", "{}");
    for input in ["a.json.gz", "a.ocp.journal"] {
        let ran = folder.ocpcheck(&format!("salvage {input} --drop-invalid --rejects bad.jsonl -o b.ocp.json"));
        ran.says(0, "kept 1 record");
        ran.says(0, "dropped 1 node: 1 E010\n  note: dropped 1 edge: 1 E110");
        ran.says(0, "dropped 2 records in all, 1 only because others were");
        let offset = text.find(nodes).unwrap();
        let first = format!(
            r#"{{"path":"$['nodes'][0]","offset":{offset},"codes":["E010"],"round":1,"record":{{"id":"a","kind":7}}}}"#
        );
        assert_eq!(
            (folder.read("bad.jsonl").lines().next(), folder.read("bad.jsonl").lines().count()),
            (Some(&*first), 2)
        );
        folder.validate("b.ocp.json").says(0, "PASS");
        folder.ocpcheck(&format!("salvage {input} --drop-invalid --keep edges,events")).says(1, "E110");
        folder.ocpcheck(&format!("salvage {input} --drop-invalid --ignore E010")).says(0, "copied unchanged");
    }
    for (flags, cause) in [
        ("--drop-invalid --rejects ./a.ocp.journal", "input"),
        ("--drop-invalid --rejects c -o ./c", "would overwrite another output"),
        ("--drop-invalid --rejects head --header head", "head"),
        ("--drop-invalid --rejects -", "standard output"),
        ("--drop-invalid --rejects head/c -o c", "cannot write the rejects"),
        #[cfg(target_os = "linux")]
        ("--drop-invalid --rejects /dev/full -o c", "ocpcheck: cannot write the rejects to /dev/full"),
        #[cfg(target_os = "linux")]
        ("--drop-invalid --rejects c -o /dev/full", "ocpcheck: cannot write /dev/full"),
        ("--drop-invalid --keep node", "possible values"),
    ] {
        folder.ocpcheck(&format!("salvage a.ocp.journal {flags}")).says(2, cause);
    }
    folder.ocpcheck("salvage missing --drop-invalid --rejects c").says(2, "nothing was salvaged");
    assert_eq!(
        (folder.read("a.ocp.journal"), folder.read("head"), folder.path("c").exists()),
        (text, "{}".into(), false)
    );
}
