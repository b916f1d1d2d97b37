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
