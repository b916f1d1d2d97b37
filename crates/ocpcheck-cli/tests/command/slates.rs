//! Slates across the documents of one command.

use crate::support::*;

/// A line with a run of this slate and task.
pub fn member(slate: usize, task: &str) -> String {
    let run = format!(r#"{{"id":"r1","slate":{{"id":"{slate:0300}","members":["r1"]}},"task":{{"id":"{task}"}}}}"#);
    good().replace(r#"{"id":"r1"}"#, &run) + "\n"
}

/// More slates than the smallest budget keeps in memory. The last two lines differ from their slates' first.
fn archive() -> Folder {
    let firsts = (0..8000).map(|slate| member(slate, "t"));
    Folder::new().with("a.jsonl", firsts.chain([member(0, "u"), member(7999, "u")]).collect::<String>())
}

#[test]
fn spilled_slates_give_the_same_report() {
    let folder = archive();
    let spilled = folder.validate("a.jsonl --format concise --max-memory 24MiB --temp-dir .");
    assert_eq!((spilled.code, spilled.out.matches("E194").count()), (1, 2));
    spilled.says(1, "', 'a.jsonl:1'; found 'u'");
    spilled.says(1, "', 'a.jsonl:8000'; found 'u'");
    assert_eq!(spilled, folder.validate("a.jsonl --format concise --max-memory 1GiB --temp-dir missing"));
}

#[test]
fn slates_that_cannot_spill_say_why() {
    let ran = archive().validate("a.jsonl --format concise --max-memory 24MiB --temp-dir missing");
    for text in ["cannot spill to 'missing'", "--temp-dir", "E194"] {
        ran.says(2, text);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_reported_and_memory_stands_in_for_the_default_folder() {
    let folder = archive();
    let bash = |setting: &str, budget: &str| {
        let script = format!(r#"{setting}; "$0" validate a.jsonl --format concise --max-memory {budget}"#);
        Ran::of(folder.command("bash -c").args([&script, BINARY]).spawn().unwrap())
    };
    // A limit on file size makes writes fail partway, as a full disk does.
    let full = bash("trap '' XFSZ; ulimit -f 1500", "24MiB");
    full.says(2, "File too large");
    assert_eq!(full.out.matches("E194").count(), 1);
    assert_eq!(bash("export TMPDIR=missing", "48MiB").code, 1);
    bash("export TMPDIR=missing", "24MiB").says(2, "cannot spill to 'missing'");
}
