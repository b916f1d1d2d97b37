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
