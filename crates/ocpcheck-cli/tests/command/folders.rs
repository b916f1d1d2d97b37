//! What a folder gives.

use crate::support::*;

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
fn compressed_and_rotated_names_are_taken_and_the_rest_are_named_once() {
    let two = good() + "\n" + &bad();
    let folder = (Folder::new().with("r/a.ocp.json.xz", xz(bad())).with("r/b.ocp.ndjson", bad()))
        .with("r/c.ocp.jsonl-20260301.bz2", bzip2(&two))
        .with("r/c.ocp.jsonl.1", &two)
        .with("r/c.ocp.jsonl.bak", "")
        .with("r/._b.ocp.ndjson", b"\0\x05\x16\x07\0\x02\0\0Mac OS X")
        .with("r/._real.ocp.json", bad());
    let ran = folder.validate("--json r");
    let rows = [
        "r/._real.ocp.json fail",
        "r/a.ocp.json.xz fail",
        "r/b.ocp.ndjson:1 fail",
        "r/c.ocp.jsonl-20260301.bz2:1 pass",
        "r/c.ocp.jsonl-20260301.bz2:2 fail",
        "r/c.ocp.jsonl.1:1 pass",
        "r/c.ocp.jsonl.1:2 fail",
    ];
    assert_eq!(ran.rows(), rows);
    let notice = "ocpcheck: skipped 2 files with .ocp. in the name: r/._b.ocp.ndjson, r/c.ocp.jsonl.bak\n";
    assert_eq!(ran.err.replace('\\', "/"), notice);
}

#[test]
#[cfg(unix)]
fn links_are_followed_and_each_file_is_checked_once() {
    let folder = (Folder::new().with("r/z/a.ocp.json", good()).with("far/b.ocp.json", bad()).with("r/blob", good()))
        .with_link("r/latest", "z")
        .with_link("r/alias.ocp.json", "z/a.ocp.json")
        .with_link("r/blob.ocp.json", "blob")
        .with_link("r/more", "../far")
        .with_link("r/more2", "../far")
        .with_link("r/n.ocp.json", "../far/b.ocp.json")
        .with_link("r/z/loop", "..")
        .with_link("r/z/up", "../..")
        .with_link("r/self", "self")
        .with_link("far/back", "../r")
        .with_link("far/loop", ".");
    let rows = ["r/blob.ocp.json pass", "r/more/b.ocp.json fail", "r/z/a.ocp.json pass"];
    assert_eq!(folder.validate("--json r").rows(), rows);
    assert_eq!(folder.validate("--json r r").rows(), [rows, rows].concat());
    // A link stands for its target if the target's own path is excluded.
    assert!(folder.validate("--json r --exclude z").rows().contains(&"r/alias.ocp.json pass".into()));
    folder.with_link("r/gone.ocp.json", "nowhere").validate("r").says(2, "r/gone.ocp.json");
}

#[test]
fn exclude_matches_names_and_paths_within_folders() {
    let folder = Folder::new().with("r/a.ocp.json", good()).with("r/old/deep/b.ocp.json", bad());
    for glob in ["old", "old/", "deep", "b.*", "old/deep", "old/**", "**/b.ocp.json", "r/old", "./r/*/deep"] {
        assert_eq!(folder.validate(&format!("--json ./r --exclude {glob}")).rows(), ["./r/a.ocp.json pass"], "{glob}");
    }
    folder.validate("r --exclude old/*.json").says(1, "1 passed, 1 failed");
    folder.validate("r/old/deep/b.ocp.json --exclude b.*").says(1, "0 passed, 1 failed");
    folder.validate("r --exclude *.json").says(2, "but for those excluded");
    folder.validate("r --exclude [a").says(2, "cannot use --exclude [a");
}

#[test]
fn the_parts_in_a_folder_with_an_ocp_name_are_json_lines() {
    let two = good() + "\n" + &bad();
    let folder = (Folder::new().with("s/day.ocp.jsonl/part-00000-c000.json", &two))
        .with("s/day.ocp.jsonl/_h=1/m=2/part-r-00001.gz", gzip(good()))
        .with("s/day.ocp.jsonl/_SUCCESS", "")
        .with("s/day.ocp.jsonl/.part-00000-c000.json.crc", "crc")
        .with("s/day.ocp.jsonl/_temporary/0/part-00002", "{")
        .with("s/day.ocp.jsonl/000000_0", "{")
        .with("s/other/part-00000", "{");
    let rows = ["_h=1/m=2/part-r-00001.gz:1 pass", "part-00000-c000.json:1 pass", "part-00000-c000.json:2 fail"];
    let under = |start: &str| rows.map(|row| format!("{start}/{row}"));
    for root in ["s", "s/day.ocp.jsonl", "s/day.ocp.jsonl/"] {
        let ran = folder.validate(&format!("--json {root}"));
        assert_eq!(ran.rows(), under("s/day.ocp.jsonl"));
        assert!(ran.err.contains("skipped 1 file") && ran.err.contains("000000_0"), "{ran:?}");
    }
    let inside = folder.command("ocpcheck validate --json .").current_dir(folder.path("s/day.ocp.jsonl")).spawn();
    assert_eq!(Ran::of(inside.unwrap()).rows(), under("."));
    assert_eq!(folder.validate("--json s/day.ocp.jsonl/part-00000-c000.json").rows(), under("s/day.ocp.jsonl")[1..]);
    folder.validate("s --output json=s/day.ocp.jsonl/part-9").says(2, "would be read as an input");

    let folder = folder.with("s/day.ocp.jsonl/part-00000-c000.json", good() + "\n" + &good());
    Ran::of(folder.command("ocpcheck migrate s --out new").spawn().unwrap()).says(0, "2 written");
    folder.validate("new").says(0, "3 passed");
}

#[test]
#[cfg(unix)]
fn a_link_can_give_a_folder_of_parts_its_name() {
    let folder = (Folder::new().with("r/data/part-0", bad()).with("r/data/a.ocp.json", good()))
        .with("far.ocp.jsonl/part-0", bad())
        .with_link("r/day.ocp.jsonl", "data")
        .with_link("r/latest", "../far.ocp.jsonl");
    let rows = ["r/data/a.ocp.json pass", "r/day.ocp.jsonl/part-0:1 fail", "r/latest/part-0:1 fail"];
    assert_eq!(folder.validate("--json r").rows(), rows);
}

#[test]
fn other_json_is_counted_as_skipped() {
    let names =
        ["a.JSON", "b.ndjson.1", "c.jsonl.gz", "d.jsonl.lz4", "e.json.zst", "f.jsonl", "notes.txt", "x.journal"];
    let folder = names.iter().fold(Folder::new(), |folder, name| folder.with(format!("r/{name}"), r#"{"nodes":3}"#));
    let folder = folder.with("r/run.ocp.jsonl-20260301+0000", good());
    let notice = "ocpcheck: skipped 6 files that could be meant as input: \
                  r/a.JSON, r/b.ndjson.1, r/c.jsonl.gz, r/d.jsonl.lz4, r/e.json.zst and 1 more\n";
    for command in ["validate r", "migrate r --out new"] {
        let ran = Ran::of(folder.command(&format!("ocpcheck {command}")).spawn().unwrap());
        assert_eq!((ran.code, ran.err.replace('\\', "/")), (0, notice.into()));
    }
    assert_eq!(folder.validate("r --exclude ?.*").err, "");
}

#[test]
fn json_without_an_ocp_name_is_taken_if_it_shows_a_document() {
    let events = vec![r#"{"at":"2026-03-01T09:00:00Z","type":"note"}"#; 2000].join(",");
    let folder = (Folder::new().with("r/a.JSON", bad()).with("r/b.ndjson.1", format!("torn\"}}\n{}\n", good())))
        .with("r/c.jsonl-20260301.gz", gzip(bad()))
        .with("r/cut.json.gz", gzip(bad()).split_last_chunk::<4>().unwrap().0)
        .with("r/late.json", format!(r#"{{"ext":{{"x.y":[{events}]}},{}"#, &bad()[1..]))
        .with("r/notes.txt", bad())
        .with("r/out/_temporary/0/part-1.json", bad())
        .with("r/out/part-0.json", good() + "\n" + &good())
        .with("r/out/part-2.json", good().replace(',', ",\n"))
        .with("r/package.json", r#"{"name":"kiln","nodes":3}"#)
        .with("r/sorted.json.zst", zstd(format!(r#"{{"events":[{events}],{}"#, &bad()[1..])));
    let ran = folder.validate("--json r");
    let rows = [
        "r/a.JSON fail",
        "r/b.ndjson.1:1 fail",
        "r/b.ndjson.1:2 pass",
        "r/c.jsonl-20260301.gz:1 fail",
        "r/cut.json.gz fail",
        "r/out/part-0.json:1 pass",
        "r/out/part-0.json:2 pass",
        "r/out/part-2.json pass",
        "r/sorted.json.zst fail",
    ];
    assert_eq!(ran.rows(), rows);
    ran.says(1, "skipped 3 files");
    Ran::of(folder.command("ocpcheck migrate r/out --out new").spawn().unwrap()).says(0, "2 written");
}

#[test]
#[cfg(target_os = "linux")]
fn a_command_does_not_take_its_own_files() {
    let folder = Folder::new().with("r/a.json", good()).with("r/b.json", bad());
    for _ in 0..2 {
        folder.bash("$0 filter r >> r/good.jsonl").says(1, "1 passed, 1 failed");
    }
    assert_eq!(folder.read("r/good.jsonl").lines().count(), 2);
    std::fs::remove_file(folder.path("r/good.jsonl")).unwrap();
    let folder = folder.with("r/flow.json", crate::flows::flow());
    for _ in 0..2 {
        let outputs = "-o r/ok.jsonl.gz --rejects r/no.jsonl --output json=r/report.json";
        folder.bash(&format!("$0 filter r --flow r/flow.json {outputs}")).says(1, "1 passed, 1 failed");
    }
    folder.validate("r --output json=r/b.json").says(2, "holds an OCP document");
    assert_eq!(folder.read("r/b.json"), bad());
}

#[test]
#[cfg(target_os = "linux")]
fn pipes_sockets_and_devices_in_a_folder_are_skipped() {
    in_time(|| {
        let folder = Folder::new().with("r/a.ocp.json", good()).with_link("r/zero.ocp.jsonl", "/dev/zero");
        let _socket = std::os::unix::net::UnixListener::bind(folder.path("r/socket.ocp.json")).unwrap();
        folder.bash("mkfifo r/pipe.ocp.journal r/pipe.json").says(0, "");
        for command in ["validate r", "validate r --include pipe.*", "filter r", "migrate r --out new"] {
            Ran::of(folder.command(&format!("ocpcheck {command}")).spawn().unwrap()).says(0, "skipped 4 files");
        }
    });
}

#[test]
fn empty_json_lines_get_no_row_in_a_folder_that_has_documents() {
    for empty in [vec![], b"\xEF\xBB\xBF \r\n\n".to_vec(), gzip(""), zstd("\n"), xz(""), bzip2("")] {
        let folder = Folder::new().with("r/a.ocp.jsonl", &empty).with("r/b.ocp.jsonl/part-0", &empty);
        let ran = folder.validate("--json r");
        assert_eq!(ran.rows(), ["r/a.ocp.jsonl fail", "r/b.ocp.jsonl/part-0 fail"]);
        assert_eq!((ran.code, &*ran.err), (1, ""));

        let folder = folder.with("r/z/a.ocp.jsonl.1", good());
        let ran = folder.validate("--json r --write-baseline known");
        assert_eq!(ran.rows(), ["r/z/a.ocp.jsonl.1:1 pass"]);
        ran.says(0, "skipped 2 files");
        ran.says(0, "a.ocp.jsonl (empty)");
        assert!(folder.path("known").exists());
        Ran::of(folder.command("ocpcheck migrate r --out new").spawn().unwrap()).says(0, "skipped 2 files");
        folder.validate("r/a.ocp.jsonl r/z").says(1, "1 passed, 1 failed");
        folder.validate("r --output jsonl=r/a.ocp.jsonl").says(2, "would overwrite an input");
    }
    let folder = (Folder::new().with("r/a.ocp.json", "").with("r/b.ocp.journal", ""))
        .with("r/cut.ocp.jsonl.gz", &gzip(good())[..10])
        .with("r/nul.ocp.jsonl", [0; 9])
        .with("r/z.ocp.json", good());
    folder.validate("r").says(1, "1 passed, 4 failed");
}

#[test]
#[cfg(target_os = "linux")]
fn the_pre_commit_hook_matches_what_a_folder_gives() {
    let hooks = include_str!("../../../../.pre-commit-hooks.yaml");
    let pattern = hooks.lines().find_map(|line| line.strip_prefix("  files: ")).unwrap().trim_matches('\'');
    let endings = ["", ".GZ", ".1.zst", ".bz2.2", "-20260301+0000", ".2026-03-01T12:00:00Z", "_-0500", ".bak", ".7z"];
    let parts = ["part-0", "a=1/_b=2/part-0.json.gz", "_SUCCESS", "_temporary/part-0", ".part-0.crc", "data"];
    let mut folder = Folder::new().with("pattern", pattern);
    for stem in ["a.ocp", "a.OCP.1", "a.ocp-20260301+0100", "a"] {
        for extension in ["json", "jsonl", "ndjson", "journal", "txt"] {
            let files = endings.map(|ending| format!("r/files/{stem}.{extension}{ending}"));
            for name in files.into_iter().chain(parts.map(|part| format!("r/parts/{stem}.{extension}/{part}"))) {
                folder = folder.with(name, "x");
            }
        }
    }
    let rows = folder.validate("--json r").rows();
    let mut given: Vec<_> = rows.iter().map(|row| row.trim_end_matches(" fail").trim_end_matches(":1")).collect();
    given.sort();
    let matched = folder.bash("find r -type f | grep -P -f pattern | LC_ALL=C sort").out;
    assert_eq!(matched.lines().collect::<Vec<_>>(), given);
    assert_eq!(given.len(), 3 * (4 * 7 + 3 * 2));
}

#[test]
fn migrate_notes_that_out_is_a_folder() {
    let folder = Folder::new().with("a.ocp.json", good());
    for (out, has_note) in [("x.ocp.json", true), ("x.jsonl.gz", true), ("y.ocp.json/", false), ("v0.3", false)] {
        let ran = Ran::of(folder.command(&format!("ocpcheck migrate a.ocp.json --out {out}")).spawn().unwrap());
        assert_eq!((ran.code, ran.err.contains("note: --out is a folder")), (0, has_note), "{out}");
        assert!(folder.path(out).join("a.ocp.json").is_file());
    }
}
