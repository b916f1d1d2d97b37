//! Baselines of version 2, whose entries follow their runs.

use super::*;

/// A run with so many E115, on a line.
fn run(id: &str, faults: usize) -> String {
    large(faults, DANGLING).replace("r1", id) + "\n"
}

fn known(folder: Folder) -> Folder {
    folder.validate("logs --write-baseline known.json").says(0, "");
    folder
}

fn rows(folder: &Folder, arguments: &str) -> Vec<String> {
    folder.validate(&format!("--json --baseline known.json {arguments}")).rows()
}

#[test]
fn after_a_rotation_the_known_run_passes_and_the_new_one_fails() {
    for faults in [1, 12_000] {
        let sorted = |json: String| {
            let mut value: serde_json::Value = serde_json::from_str(&json).unwrap();
            value.sort_all_objects();
            value.to_string()
        };
        for spell in [|json| json, sorted] {
            let folder = known(Folder::new().with("logs/a.ocp.json", spell(run("old", faults))));
            let folder = folder
                .with("logs/a.ocp.json.1.gz", gzip(spell(run("old", faults))))
                .with("logs/a.ocp.json", spell(run("new", faults)));
            assert_eq!(rows(&folder, "logs"), ["logs/a.ocp.json fail", "logs/a.ocp.json.1.gz pass"]);
            let [with, without] =
                ["--baseline known.json", ""].map(|flag| folder.validate(&format!("--json logs/a.ocp.json {flag}")));
            assert_eq!(with, without);
        }
    }
}

#[test]
fn a_run_stays_known_on_another_line_and_in_a_journal() {
    let folder = known(Folder::new().with("logs/a.ocp.jsonl", run("a", 1) + &run("b", 2)));
    let folder = folder.with("logs/a.ocp.jsonl", run("c", 1) + &run("a", 1)).with("b.ocp.journal", run("b", 2));
    let expected = ["logs/a.ocp.jsonl:1 fail", "logs/a.ocp.jsonl:2 pass", "b.ocp.journal pass"];
    assert_eq!(rows(&folder, "logs b.ocp.journal"), expected);
    let live = folder.validate("--format jsonl --baseline known.json logs b.ocp.journal");
    assert_eq!((live.code, live.out.matches(r#""type":"finding""#).count()), (1, 1));
    folder.validate("--fail-fast --baseline known.json logs b.ocp.journal").says(1, "0 passed, 1 failed");
}

#[test]
fn an_entry_excuses_one_document_and_prefers_the_one_at_its_path() {
    let folder = known(Folder::new().with("logs/m.ocp.json", run("r", 1)));
    let folder = folder.with("logs/a.ocp.json", run("r", 1)).with("logs/z.ocp.json", run("r", 1));
    assert_eq!(rows(&folder, "logs"), ["logs/a.ocp.json fail", "logs/m.ocp.json pass", "logs/z.ocp.json fail"]);
    assert_eq!(rows(&folder, "logs --exclude m*"), ["logs/a.ocp.json pass", "logs/z.ocp.json fail"]);
    assert_eq!(rows(&folder, "logs/m.ocp.json logs/m.ocp.json"), ["logs/m.ocp.json pass"; 2]);
    // What cannot wait gives the entry to the first.
    let live = folder.validate("--format jsonl --baseline known.json logs");
    assert_eq!(live.out.matches(r#""status":"pass""#).count(), 1);
}

#[test]
fn a_run_whose_id_another_document_had_goes_by_path() {
    for other in [run("r", 0), run("r", 1)] {
        let folder = known(Folder::new().with("logs/a.ocp.json", other).with("logs/b.ocp.json", run("r", 1)));
        let folder = folder.with("moved.json", run("r", 1));
        assert_eq!(rows(&folder, "moved.json"), ["moved.json fail"]);
        assert_eq!(rows(&folder, "logs/b.ocp.json"), ["logs/b.ocp.json pass"]);
        assert_eq!(
            rows(&folder.with("logs/b.ocp.json", run("another", 1)), "logs/b.ocp.json"),
            ["logs/b.ocp.json fail"]
        );
    }
}

#[test]
fn one_entry_does_not_lend_its_counts_to_another() {
    let folder = known(Folder::new().with("logs/a.ocp.jsonl", run("few", 2) + &run("many", 50)));
    let folder = folder.with("logs/a.ocp.jsonl", run("few", 60) + &run("many", 47));
    let ran = folder.validate("--json --baseline known.json --max-findings 3 logs");
    let [few, many] = [0, 1].map(|at| ran.json()["files"][at].clone());
    let paths: Vec<_> = few["findings"].as_array().unwrap().iter().map(|finding| finding["path"].clone()).collect();
    assert_eq!(paths, [2, 3, 4].map(|at| format!("$['nodes'][{at}]['group']")));
    assert_eq!([&few["errors"], &few["baselined"], &many["baselined"], &many["baseline_unused"]], [58, 2, 47, 3]);
    assert!(few["notes"][0].as_str().unwrap().contains("may be old ones") && many["notes"].is_null());
    let text = folder.validate("--baseline known.json logs");
    text.says(1, "fewer findings of E115:nodes[*].group; the last ones are listed, and may be old ones");
    text.says(1, "3 known findings that went unused");
}
