//! The budget holds for very many inputs.

use crate::support::*;

#[track_caller]
fn assert_within(ran: &Ran, mib: f64) {
    let peak = ran.err.lines().find_map(|line| line.strip_prefix("peak memory:")?.split_whitespace().next());
    assert!(peak.unwrap().parse::<f64>().unwrap() <= mib, "{}", ran.err);
}

#[test]
fn findings_that_wait_in_the_queue_are_metered() {
    let json = format!(r#"{{{HEAD},"nodes":[],"artifacts":[{}]}}"#, ["{}"; 110].join(","));
    let folder = (0..300).fold(Folder::new(), |folder, at| folder.with(format!("{at}.ocp.json"), &json));
    let ran = folder.validate(". --format jsonl --stats --threads 4 --max-memory 32MiB");
    assert_within(&ran, 32.0);
    assert!(ran.out == folder.validate(". --format jsonl").out);
}

#[test]
fn twenty_thousand_arguments_fit_the_least_budget() {
    let folder = Folder::new().with("run.ocp.json", good()).with("large", large(2000, ""));
    let mut command = folder.command("ocpcheck validate --quiet --stats --max-memory 24MiB");
    let ran = Ran::of(command.args(vec!["run.ocp.json"; 20_000]).arg("large").spawn().unwrap());
    ran.says(0, "20001 passed");
    assert_within(&ran, 24.0);
}

#[test]
fn long_listings_and_lists_wait_on_disk() {
    let names: Vec<_> = (0..1500).map(|at| format!("r/{at:0200}.ocp.json")).collect();
    let folder = names.iter().fold(Folder::new(), |folder, name| folder.with(name, good()));
    let folder = folder.with("list", names.join("\n"));
    let rows: Vec<_> = names.iter().map(|name| format!("{name} pass")).collect();
    for (inputs, what) in [("r", "the folder's listing"), ("--files-from list", "the list of paths")] {
        let flags = format!("{inputs} --json --max-memory 24MiB --temp-dir");
        assert!(folder.validate(&format!("{flags} .")).rows() == rows);
        folder.validate(&format!("{flags} missing")).says(2, &format!("cannot spill {what} to 'missing'"));
    }
}
