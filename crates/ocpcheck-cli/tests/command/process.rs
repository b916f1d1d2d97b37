//! Signals, full disks, named pipes and odd file names, on Linux.

use crate::support::*;
use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::{ffi::OsStrExt, fs::PermissionsExt};

/// Runs a script in which `$0` is the binary.
fn bash(folder: &Folder, script: &str) -> Ran {
    Ran::of(folder.command("bash -c").args([script, BINARY]).spawn().unwrap())
}

#[test]
fn named_pipes_and_process_substitution_work() {
    let folder = Folder::new().with("a", good()).with("b", gzip(bad()));
    bash(&folder, r#"mkfifo pipe; cat a > pipe & "$0" validate pipe <(cat b)"#).says(1, "1 passed, 1 failed");
}

#[test]
fn a_file_name_may_hold_spaces_and_any_bytes() {
    let name = OsStr::from_bytes(b"my run \xE9.ocp.json");
    let folder = Folder::new().with(name, good());
    Ran::of(folder.command("ocpcheck validate --json . ").arg(name).spawn().unwrap()).says(0, r#""passed":2"#);
}

#[test]
fn a_full_output_disk_is_exit_2() {
    let folder = Folder::new().with("a", good());
    bash(&folder, r#""$0" validate a > /dev/full"#).says(2, "No space left");
    folder.validate("a --output junit=/dev/full").says(2, "cannot write the report to /dev/full");
}

#[test]
fn a_full_spill_disk_is_exit_2() {
    let folder = Folder::new().with("a", large(80_000, "")).with("b", good());
    // A limit on file size makes writes fail partway, as a full disk does.
    let ran = bash(&folder, r#"trap '' XFSZ; ulimit -f 1000; "$0" validate a b --max-memory 24MiB --temp-dir ."#);
    for text in ["cannot spill to '.'", "--temp-dir", "1 passed, 1 failed"] {
        ran.says(2, text);
    }
}

#[test]
fn memory_stands_in_for_a_default_folder_that_is_not_writable() {
    let folder = Folder::new().with("a", large(80_000, r#","group":"g""#));
    bash(&folder, r#"TMPDIR=missing "$0" validate a --format concise --max-findings all | wc -l"#).says(0, "80000");
    bash(&folder, r#"TMPDIR=missing "$0" validate a --max-memory 24MiB"#).says(2, "cannot spill to 'missing'");
}

#[test]
fn the_spill_file_is_private_and_no_signal_leaves_it_behind() {
    let json = large(120_000, "");
    for signal in ["INT", "KILL"] {
        let folder = Folder::new();
        let mut child = folder.start("--max-memory 24MiB --temp-dir .");
        child.stdin.as_mut().unwrap().write_all(&json.as_bytes()[..json.len() - 2]).unwrap();
        let open = std::fs::read_dir(format!("/proc/{}/fd", child.id())).unwrap().map(|entry| entry.unwrap().path());
        let here = folder.path("").canonicalize().unwrap();
        let spills: Vec<_> =
            open.filter(|file| file.read_link().is_ok_and(|target| target.starts_with(&here))).collect();
        assert_eq!(spills.len(), 1);
        assert_eq!(spills[0].metadata().unwrap().permissions().mode() & 0o077, 0);

        assert_eq!(bash(&folder, &format!("kill -{signal} {}", child.id())).code, 0);
        assert!(!child.wait().unwrap().success());
        assert_eq!(std::fs::read_dir(here).unwrap().count(), 0);
    }
}
