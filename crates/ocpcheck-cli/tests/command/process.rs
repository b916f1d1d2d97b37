//! Signals, full disks, named pipes and odd file names, on Linux.

use crate::support::*;
use std::ffi::OsStr;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::{ffi::OsStrExt, fs::PermissionsExt, net::UnixStream};
use std::time::Duration;

#[test]
fn named_pipes_and_process_substitution_work() {
    let folder = Folder::new().with("a", good()).with("b", gzip(bad()));
    folder.bash(r#"mkfifo pipe; cat a > pipe & "$0" validate pipe <(cat b)"#).says(1, "1 passed, 1 failed");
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
    folder.bash(r#""$0" validate a > /dev/full"#).says(2, "No space left");
    folder.validate("a --output junit=/dev/full").says(2, "cannot write the report to /dev/full");
}

#[test]
fn a_full_spill_disk_is_exit_2() {
    let folder = Folder::new().with("a", large(80_000, "")).with("b", good());
    // A limit on file size makes writes fail partway, as a full disk does.
    let ran = folder.bash(r#"ulimit -f 1000; "$0" validate a b --max-memory 24MiB --temp-dir ."#);
    for text in ["cannot spill to '.'", "--temp-dir", "1 passed, 1 failed"] {
        ran.says(2, text);
    }
}

#[test]
fn memory_stands_in_for_a_default_folder_that_is_not_writable() {
    let folder = Folder::new().with("a", large(80_000, r#","group":"g""#));
    folder.bash(r#"TMPDIR=missing "$0" validate a --format concise --max-findings all | wc -l"#).says(0, "80000");
}

#[test]
fn the_default_folder_gets_the_blame_wherever_memory_runs_out_in_its_place() {
    let long = format!(r#"{{"id":"long","kind":"impl","ext":{{"a.b":[{}0]}}}}"#, "0,".repeat(40_000));
    let mut refusals = 0;
    // The memory ends in another step for each of these sizes, and with each run's hash seed.
    for count in (40_000..=100_000).step_by(5_000) {
        let log = large(count, r#","group":"g""#);
        let folder = Folder::new().with("a", &log).with("b", log.replace("}]", &format!("}},{long}]")));
        for name in ["a", "b"] {
            let ran = folder.bash(&format!(r#"TMPDIR=missing "$0" validate {name} --max-memory 24MiB"#));
            if ran.code != 1 {
                refusals += 1;
                ran.says(2, "cannot spill to 'missing'");
            }
        }
    }
    assert!(refusals > 0);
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

        assert_eq!(folder.bash(&format!("kill -{signal} {}", child.id())).code, 0);
        assert!(!child.wait().unwrap().success());
        assert_eq!(std::fs::read_dir(here).unwrap().count(), 0);
    }
}

/// Our end, and one for the child that is non-blocking, as Node.js leaves it.
fn non_blocking() -> (UnixStream, OwnedFd) {
    let (ours, theirs) = UnixStream::pair().unwrap();
    theirs.set_nonblocking(true).unwrap();
    (ours, theirs.into())
}

const PAUSE: Duration = Duration::from_millis(150);

#[test]
fn a_non_blocking_standard_input_is_waited_for() {
    let folder = Folder::new().with("a.json", good());
    for (flags, bytes) in
        [("", good().into_bytes()), ("", gzip(good())), ("--lines", good().into()), ("--files-from -", "a.json".into())]
    {
        let (mut ours, theirs) = non_blocking();
        let child = folder.command(&format!("ocpcheck validate {flags}")).stdin(theirs).spawn().unwrap();
        for part in bytes.chunks(bytes.len() / 2 + 1) {
            std::thread::sleep(PAUSE);
            ours.write_all(part).unwrap();
        }
        drop(ours);
        Ran::of(child).says(0, "1 passed");
    }
}

#[test]
fn a_non_blocking_standard_output_is_waited_for() {
    let (folder, (mut ours, theirs)) = (Folder::new().with("a", large(8000, r#","group":"g""#)), non_blocking());
    let flags = "a --json --max-findings all";
    let child = folder.command(&format!("ocpcheck validate {flags}")).stdout(theirs).spawn().unwrap();
    let mut out = vec![0];
    ours.read_exact(&mut out).unwrap();
    std::thread::sleep(PAUSE);
    ours.read_to_end(&mut out).unwrap();
    assert_eq!(Ran::of(child).code, 1);
    assert!(out == folder.validate(flags).out.as_bytes());
}
