//! No report replaces an input, and none is left half written.

use crate::support::*;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;

fn names(folder: &Folder) -> String {
    folder.bash("find . | sort").out
}

#[test]
fn no_output_replaces_an_input_or_becomes_one() {
    let folder = (Folder::new().with("r/a.ocp.json", good()).with("far/b.ocp.json", good()).with("blob", good()))
        .with("list", "r\n")
        .with("catalog", "{}")
        .with_link("r/more", "../far")
        .with_link("r/blob.ocp.json", "../blob")
        .with_link("r/later.ocp.json", "../later")
        .with_link("soft", "r/a.ocp.json")
        .with_link("dangling", "r/new.ocp.json");
    std::fs::hard_link(folder.path("r/a.ocp.json"), folder.path("hard")).unwrap();
    let before = names(&folder);
    let old = ["r/a.ocp.json", "far/../r/a.ocp.json", "soft", "hard", "far/b.ocp.json", "blob", "catalog", "list"];
    let new = ["r/new.ocp.json", "far/new.ocp.jsonl.1.gz", "dangling", "later", "unborn"];
    for target in old.iter().chain(&new) {
        for format in ["json", "jsonl"] {
            let inputs = "unborn --files-from list --catalog catalog";
            let ran = folder.validate(&format!("{inputs} --output text=first --output {format}={target}"));
            ran.says(2, "an input");
            assert_eq!(ran.out, "", "{target}");
        }
    }
    folder.bash(r#""$0" validate --output json=blob < blob"#).says(2, "would overwrite an input");
    folder.bash(r#""$0" validate r >> hard"#).says(2, "would overwrite an input");
    assert_eq!(names(&folder), before);
    assert!(["hard", "far/b.ocp.json", "blob"].iter().all(|name| folder.read(name) == good()));
    assert_eq!([folder.read("list"), folder.read("catalog")], ["r\n", "{}"]);

    folder.validate("far --output json=far/report.json --output json=far/x.ocp.json --exclude x.*").says(0, "1 passed");
}

#[test]
fn a_failed_or_killed_run_leaves_the_old_report() {
    let folder = Folder::new().with("a", large(300, r#","group":"g""#)).with("old", "old").with("live", "old");
    let before = names(&folder);
    folder.bash(r#"ulimit -f 1; "$0" validate a --output json=old"#).says(2, "cannot write the report to old");
    folder.validate("a --output json=old --output text=/dev/full").says(2, "No space left");
    folder.validate("a --output jsonl=live --output json=missing/x").says(2, "cannot write");
    assert_eq!((names(&folder), folder.read("old"), folder.read("live")), (before, "old".into(), "old".into()));

    let mut child = folder.start("--lines --output jsonl=live --output json=old --output jsonl=/dev/stderr");
    writeln!(child.stdin.as_mut().unwrap(), "{}", good()).unwrap();
    BufReader::new(child.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    while !folder.read("live").contains(r#""status":"pass""#) {
        std::thread::yield_now();
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(folder.read("old"), "old");
}

#[test]
fn a_report_keeps_its_link_and_its_permissions() {
    let folder = Folder::new().with("a", good()).with("old", "old").with_link("link", "old");
    folder.bash(r#"chmod 604 old; umask 027; "$0" validate a --output json=link --output json=new"#).says(0, "PASS");
    assert!(folder.path("link").is_symlink() && folder.read("old") == folder.read("new"));
    let modes = ["old", "new"].map(|name| folder.path(name).metadata().unwrap().permissions().mode() & 0o777);
    assert_eq!(modes, [0o604, 0o640]);
}

#[test]
fn pipes_and_devices_are_outputs() {
    let folder = Folder::new().with("a", good());
    for script in [
        r#"mkfifo pipe; cat pipe & "$0" validate a --output json=pipe > /dev/null; wait"#,
        r#""$0" validate a --output json=>(cat) --output text=/dev/null --output junit=/dev/null"#,
        r#"exec 3> file; "$0" validate a --output json=/dev/fd/3; cat /dev/fd/3"#,
    ] {
        folder.bash(script).says(0, r#""passed":1"#);
    }
}
