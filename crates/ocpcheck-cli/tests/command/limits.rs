//! The limits that batch systems set.
#![cfg(target_os = "linux")]

use crate::support::*;
use std::io::Write;

/// Runs `validate` with this many KiB of address space.
fn limited(folder: &Folder, kib: u64, arguments: &str) -> Ran {
    let script = format!(r#"ulimit -v {kib}; exec "$0" validate {arguments}"#);
    Ran::of(folder.command("bash -c").args([&script, BINARY]).spawn().unwrap())
}

/// The KiB that the binary has mapped before it checks anything large, which depends on the build.
fn mapped_at_start() -> u64 {
    let folder = Folder::new();
    let mut child = folder.start("--threads 1");
    // More than a pipe holds, so that the write ends only once the binary is reading.
    child.stdin.as_mut().unwrap().write_all(&vec![b' '; 2 << 20]).unwrap();
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    Ran::of(child);
    status.split("VmSize:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap()
}

#[test]
fn a_tight_address_space_gives_the_same_report() {
    // The ids alone are more than the address space that is left.
    let folder = Folder::new().with("a", large(300_000, r#","group":"g""#));
    let (expected, kib) = (folder.validate("a --json"), mapped_at_start() + 30_000);
    expected.says(1, r#""E115":300000"#);
    for flags in ["", "--max-memory 4GiB --threads 16"] {
        assert_eq!(limited(&folder, kib, &format!("a --json {flags}")), expected, "{flags}");
    }
}

#[test]
fn sixteen_threads_are_lowered_to_what_fits() {
    let json = large(50_000, r#","group":"g""#);
    let folder = Folder::new().with("a", &json).with("b", gzip(&json)).with("c", format!("{}\n", bad()).repeat(300));
    let arguments = "--lines c b a --json --threads 16 --max-memory 1GiB";
    let expected = folder.validate(arguments);
    expected.says(1, r#""failed":302"#);
    for more in [60_000, 150_000, 300_000, 700_000] {
        assert_eq!(limited(&folder, mapped_at_start() + more, arguments), expected, "{more}");
    }
}

#[test]
fn what_cannot_fit_is_unchecked() {
    let record = document(&format!(r#"{{"id":"a","kind":"impl","x":[{}0]}}"#, "0,".repeat(4 << 20)));
    let (folder, start) = (Folder::new().with("record", record).with("good", good()), mapped_at_start());
    let ran = limited(&folder, start + 60_000, "record good --json --max-memory 4GiB");
    assert_eq!((ran.code, ran.rows()), (2, vec!["record unchecked".into(), "good pass".into()]));
    limited(&folder, start + 8_000, "good --json").says(2, r#""reason":"memory""#);
}

/// A document of 0.2 with so many nodes of 10 kB.
fn padded(nodes: usize) -> String {
    large(nodes, &format!(r#","ext":{{"com.example.pad":"{}"}}"#, "x".repeat(10_000))).replace("0.3", "0.2")
}

#[test]
fn memory_stands_in_for_a_default_folder_that_is_a_tmpfs_or_missing() {
    let folder = Folder::new().with("small", padded(300)).with("large", padded(2500));
    let folder = folder.with("many.jsonl", format!("{}\n", bad()).repeat(2000)).with("a.ocp.journal", padded(100));
    assert_eq!(folder.bash("stat -f -c %T /dev/shm").out, "tmpfs\n", "this test needs a tmpfs at /dev/shm");
    for (place, cause) in [("/dev/shm", "it is a tmpfs"), ("missing", "cannot spill the")] {
        let run = |command: &str| folder.bash(&format!("TMPDIR={place} $0 {command} --max-memory 40MiB"));
        assert!(run("filter small").out == padded(300));
        assert!(run("migrate small").out == folder.bash("$0 migrate small").out);
        run("validate many.jsonl --format junit").says(1, r#"failures="2000""#);
        run("salvage a.ocp.journal -o a.ocp.json").says(0, "the assembled document");
        // A salvage does not need its bytes to wait.
        assert!(run("salvage large").out == padded(2500));
        for command in ["filter large", "migrate large"] {
            let ran = run(command);
            assert!(ran.code == 2 && ran.out.is_empty(), "{command}");
            assert!(ran.err.contains(cause) && ran.err.contains("--temp-dir"), "{}", ran.err);
        }
        run("filter large --json").says(2, r#""status":"unchecked""#);
    }
    assert!(folder.bash("$0 filter large --temp-dir /dev/shm --max-memory 40MiB").out == padded(2500));
}

#[test]
fn memory_stands_in_for_long_lists_of_paths() {
    let name = "n".repeat(200);
    let folder = (0..1500).fold(Folder::new(), |folder, at| folder.with(format!("d/{name}{at}.ocp.json"), good()));
    for command in ["validate d --write-baseline known", "validate --files-from <(find d -type f)"] {
        folder.bash(&format!("TMPDIR=missing $0 {command} --quiet --max-memory 32MiB")).says(0, "1500 passed");
    }
}
