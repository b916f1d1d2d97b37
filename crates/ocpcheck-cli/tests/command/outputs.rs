//! No report replaces an input, and none is left half written.

use crate::support::*;
use rustix::fs::{XattrFlags, getxattr, setxattr};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;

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

#[test]
fn a_report_replaces_a_file_with_an_ocp_name_only_if_that_is_a_report() {
    let folder = (Folder::new().with("good", good()).with("bad", bad()).with("cut", "{").with("a.ocp.json", good()))
        .with("b.ocp.jsonl.1.gz", gzip(good()))
        .with("c.ocp.journal", r#"{"x":"a:1:1: E115 quoted"}"#)
        .with("d.ocp.jsonl/part-0", good())
        .with_link("link", "a.ocp.json");
    let logs = ["a.ocp.json", "b.ocp.jsonl.1.gz", "c.ocp.journal", "d.ocp.jsonl/part-0", "link"];
    let contents = || logs.map(|name| std::fs::read(folder.path(name)).unwrap());
    let before = contents();
    for log in logs {
        for format in ["json", "jsonl"] {
            folder.validate(&format!("--output {format}={log} good")).says(2, "has an OCP name and is no report");
        }
    }
    assert_eq!(contents(), before);
    for format in ["text", "summary", "concise", "json", "jsonl", "sarif", "junit", "github"] {
        // Each run replaces the report of the one before it.
        for (input, code) in [("good", 0), ("bad", 1), ("cut --partial", 0), ("good --quiet", 0), ("good", 0)] {
            folder.validate(&format!("{input} --output {format}=report.ocp.json")).says(code, "passed");
        }
    }
}

#[test]
fn an_open_file_keeps_what_it_has() {
    let folder = Folder::new().with("r/a.ocp.json", good()).with("r/b.json", "");
    for command in [
        "validate r --output jsonl=/dev/stderr 2>>log",
        "validate r --output json=/dev/stdout >>log",
        "validate r --output json=/dev/fd/3 3>>log",
        "salvage r/a.ocp.json -o /proc/self/fd/3 3>>log",
    ] {
        assert_eq!(folder.bash(&format!(r#"echo before > log; "$0" {command}"#)).code, 0);
        let log = folder.read("log");
        assert!(log.starts_with("before\n") && log.contains(r#""ocp":"0.3""#), "{command}: {log}");
    }
    folder.bash(r#"{ echo before >&2; "$0" validate r --output jsonl=/dev/stderr; echo after >&2; } 2>log"#);
    let starts: Vec<_> = folder.read("log").lines().map(|line| line[..5].to_owned()).collect();
    assert_eq!(starts, ["befor", "{\"typ", "ocpch", "after"]);
}

fn mode(folder: &Folder, name: &str) -> u32 {
    folder.path(name).metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn a_new_target_is_no_more_open_than_its_input() {
    let cases = [
        (0o600, 0o22, 0o600),
        (0o664, 0o2, 0o664),
        (0o660, 0o22, 0o640),
        (0o640, 0o77, 0o600),
        (0o755, 0, 0o644),
        (0o444, 0o27, 0o640),
    ];
    for (input, umask, expected) in cases {
        let folder = Folder::new().with("a.ocp.json", good()).with("b.ocp.jsonl", good()).with("c.ocp.journal", good());
        let script = format!(
            r#"set -e; chmod {input:o} *; umask {umask:o}; "$0" migrate a.ocp.json b.ocp.jsonl --out new
            "$0" salvage a.ocp.json -o new/s.gz; "$0" salvage - -o new/stdin < a.ocp.json; "$0" assemble c.* -o new/c"#
        );
        folder.bash(&script).says(0, "PASS");
        let modes =
            ["a.ocp.json", "b.ocp.jsonl", "s.gz", "stdin", "c"].map(|name| mode(&folder, &format!("new/{name}")));
        assert_eq!(modes, [expected; 5], "{input:o}");
        assert!(!names(&folder).contains(".tmp"));
    }
}

const ACCESS_ACL: &str = "system.posix_acl_access";

/// An ACL as Linux stores it, in which the owner and one more user may read and write, and the group may not.
fn acl() -> Vec<u8> {
    let entries = [(0x01, 6, u32::MAX), (0x02, 6, 4242), (0x04, 0, u32::MAX), (0x10, 6, u32::MAX), (0x20, 0, u32::MAX)];
    let entries = entries.into_iter().flat_map(|(tag, rights, id)| [tag | rights << 16, id]);
    [2].into_iter().chain(entries).flat_map(u32::to_le_bytes).collect()
}

fn acl_of(folder: &Folder, name: &str) -> Option<Vec<u8>> {
    let mut bytes = [0; 256];
    getxattr(folder.path(name), ACCESS_ACL, &mut bytes).ok().map(|length| bytes[..length].to_vec())
}

#[test]
fn nobody_gains_access_through_an_acl() {
    let folder = Folder::new().with("a", good()).with("shared", good()).with("old", "").with("team/plain", "");
    let set = |name, attribute| setxattr(folder.path(name), attribute, &acl(), XattrFlags::empty());
    set("old", ACCESS_ACL).expect("this test needs POSIX ACLs: point TMPDIR at a file system that has them");
    set("shared", ACCESS_ACL).and_then(|()| set("team", "system.posix_acl_default")).unwrap();
    folder.bash("chmod 640 a team/plain");
    for command in ["validate a --write-baseline ", "validate a --output json=", "salvage a -o "] {
        folder.bash(&format!(r#""$0" {command}old && "$0" {command}team/plain"#)).says(0, "PASS");
        assert_eq!((acl_of(&folder, "old"), mode(&folder, "old")), (Some(acl()), 0o660));
        assert_eq!((acl_of(&folder, "team/plain"), mode(&folder, "team/plain")), (None, 0o640));
    }
    folder.bash(r#""$0" salvage shared -o new && "$0" salvage a -o team/new"#).says(0, "PASS");
    assert_eq!((mode(&folder, "new"), acl_of(&folder, "team/new")), (0o600, None));
}

/// Starts a command that waits for its input, and returns once it has so many temporary files.
fn writing(folder: &Folder, command: &str, temporaries: usize) -> std::process::Child {
    let child = folder.command(command).spawn().unwrap();
    while names(folder).matches(".ocpcheck-").count() < temporaries {
        std::thread::yield_now();
    }
    child
}

#[test]
fn a_signal_leaves_no_temporary_file() {
    in_time(|| {
        let folder = Folder::new().with("old", "old");
        folder.bash("mkfifo pipe; mkdir new");
        let before = names(&folder);
        let commands = [
            ("validate --output json=old --output sarif=new/a --write-baseline known", 3),
            ("migrate pipe --out new", 1),
            ("salvage - -o old", 1),
            ("assemble - -o new/a.gz", 1),
        ];
        for (command, temporaries) in commands {
            for (signal, number) in [("HUP", 1), ("INT", 2), ("TERM", 15)] {
                // The tests themselves may have been started with a signal ignored.
                let mut child = writing(&folder, &format!("env --default-signal ocpcheck {command}"), temporaries);
                folder.bash(&format!("kill -{signal} {}", child.id()));
                // Waiting closes standard input, as the same signal does when it ends the producer.
                assert_eq!(child.wait().unwrap().signal(), Some(number), "{command}");
                assert_eq!((&names(&folder), &*folder.read("old")), (&before, "old"), "{command}");
            }
        }
    });
}

#[test]
fn an_ignored_signal_stays_ignored() {
    in_time(|| {
        let folder = Folder::new();
        let mut child = writing(&folder, "env --ignore-signal=HUP,INT ocpcheck validate --output json=report", 1);
        folder.bash(&format!("kill -HUP {0}; kill -INT {0}", child.id()));
        child.stdin.take().unwrap().write_all(good().as_bytes()).unwrap();
        Ran::of(child).says(0, "1 passed");
        assert!(folder.read("report").contains(r#""passed":1"#));
    });
}
