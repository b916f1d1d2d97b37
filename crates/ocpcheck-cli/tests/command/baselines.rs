//! `--write-baseline` and `--baseline`.

use crate::support::*;
use serde_json::json;

mod runs;

const STORED: &str = include_str!("../../../../testdata/baselines/version-1.json");
const STORED_2: &str = include_str!("../../../../testdata/baselines/version-2.json");
const DANGLING: &str = r#","group":"g""#;

/// The documents of which [`STORED`] was made.
fn project() -> Folder {
    let lines = [vec![good(), bad()], vec![good(); 7], vec![document(r#"{"id":"a","labels":{"it's":[]}}"#)]].concat();
    let folder = Folder::new().with("p/logs/a.ocp.json", large(3, DANGLING)).with("p/clean.ocp.json", good());
    folder.with("p/b.ocp.jsonl", lines.join("\n") + "\n")
}

fn keys(folder: &Folder, name: &str) -> Vec<String> {
    let baseline: serde_json::Value = serde_json::from_str(&folder.read(name)).unwrap();
    baseline["documents"].as_object().unwrap().keys().cloned().collect()
}

#[test]
#[cfg(target_os = "linux")]
fn many_causes_take_no_more_than_a_quarter_of_the_budget() {
    let peak = |count: usize| {
        let cause =
            |at| json!({"code": "E010", "pattern": format!("nodes[*].labels.k{at}"), "constraint": "type", "count": 1});
        let entry = json!({"run": "r0", "by": "run", "causes": Vec::from_iter((0..count).map(cause))});
        let known = json!({"baseline": "ocpcheck", "version": 2, "documents": {"other": entry}});
        let folder = Folder::new().with("known.json", known.to_string()).with("a.ocp.json", large(3000, ""));
        let ran = folder.validate("a.ocp.json --baseline known.json --max-memory 64MiB --stats");
        ran.says(0, "PASS");
        let peak = ran.err.lines().find_map(|line| line.strip_prefix("peak memory:")?.split_whitespace().next());
        peak.unwrap().parse::<f64>().unwrap()
    };
    assert!(peak(32_000) - peak(1) < 16.0);
}

#[test]
fn version_1_is_read() {
    let stored = STORED.replace("\r\n", "\n");
    for text in [stored.clone(), format!("\u{feff}{}", stored.replace('\n', "\r\n"))] {
        let folder = project().with("p/known.json", text);
        folder.validate("p --baseline p/known.json").says(0, "note: 6 known findings left out (--baseline)\n12 passed");
        // It goes by path alone.
        let folder = folder.with("p/logs/a.ocp.json", large(3, DANGLING).replace("r1", "another"));
        folder.validate("p --baseline p/known.json").says(0, "12 passed");
    }
}

#[test]
fn version_2_is_read_and_written() {
    let stored = STORED_2.replace("\r\n", "\n");
    let folder = project().with("p/logs/a.ocp.json", large(3, DANGLING).replace("r1", "own"));
    let folder = folder.with("p/no-id.ocp.json", good().replace(r#""id":"r1""#, ""));
    for text in [stored.clone(), format!("\u{feff}{}", stored.replace('\n', "\r\n"))] {
        std::fs::write(folder.path("p/known.json"), text).unwrap();
        folder.validate("p --baseline p/known.json").says(0, "note: 7 known findings left out (--baseline)\n13 passed");
        for inputs in ["p", "p/logs ./p/logs/../b.ocp.jsonl p/no-id.ocp.json p/logs/a.ocp.json --threads 1"] {
            folder.validate(&format!("{inputs} --write-baseline p/known.json")).says(0, "FAIL");
            assert_eq!(folder.read("p/known.json"), stored);
        }
    }
}

#[test]
fn only_what_was_appended_is_reported() {
    for (name, count) in [("small.json", 3), ("large.json", 12_000), ("short.jsonl", 3), ("long.jsonl", 12_000)] {
        let folder = Folder::new().with(name, large(count, DANGLING));
        assert_eq!(folder.validate(&format!("{name} --write-baseline known.json")).code, 0);
        let folder = folder.with(name, large(count + 1, DANGLING));
        let ran = folder.validate(&format!("{name} --baseline known.json --json --output jsonl=live"));
        let (row, path) = (&ran.json()["files"][0], format!("$['nodes'][{count}]['group']"));
        assert_eq!((ran.code, &row["counts"], &row["baselined"]), (1, &json!({"E115": 1}), &json!(count)));
        assert_eq!([&row["findings"][0]["path"], &row["causes"][0]["first"]["path"]], [&path, &path]);
        assert_eq!(folder.read("live").lines().count(), 2);
    }
}

#[test]
fn a_baseline_covers_only_its_own_documents_wherever_the_project_is() {
    let folder = project().with("p/known.json", STORED);
    std::fs::rename(folder.path("p"), folder.path("moved")).unwrap();
    let mut inside = folder.command("ocpcheck validate a.ocp.json .. --baseline ../known.json");
    Ran::of(inside.current_dir(folder.path("moved/logs")).spawn().unwrap()).says(0, "13 passed");
    let folder = folder.with("moved/a.ocp.json", large(3, DANGLING));
    folder.validate("moved --baseline moved/known.json").says(1, "12 passed, 1 failed");
}

#[test]
#[cfg(target_os = "linux")]
fn keys_of_links_streams_and_odd_names() {
    let folder = project().with("far/c.ocp.json", bad()).with_link("link", "p").with_link("p/far", "../far");
    folder.validate("link/logs link/far far --write-baseline p/known.json").says(0, "3 failed");
    assert_eq!(keys(&folder, "p/known.json"), ["../far/c.ocp.json", "far/c.ocp.json", "logs/a.ocp.json"]);

    let piped = "$0 validate --stdin-name x/y.json < far/c.ocp.json";
    folder.bash(&format!("{piped} --write-baseline p/known.json && {piped} --baseline p/known.json")).says(0, "PASS");
    assert_eq!(keys(&folder, "p/known.json"), ["../x/y.json"]);

    let copies = r"cp far/c.ocp.json $'\xfe'; cp far/c.ocp.json $'\xff'";
    let script = format!(r"{copies}; $0 validate $'\xfe' --write-baseline k; $0 validate $'\xff' $'\xfe' --baseline k");
    folder.bash(&script).says(1, "1 passed, 1 failed");
}

#[test]
fn an_input_with_e001_leaves_the_old_baseline() {
    let folder = project().with("known.json", STORED).with("cut.json", "{");
    folder.validate("p cut.json --write-baseline known.json").says(1, "the baseline was not written");
    folder.validate("p missing --write-baseline known.json").says(2, "the baseline was not written");
    assert_eq!(folder.read("known.json"), STORED);
    assert_eq!(folder.path("").read_dir().unwrap().count(), 3);
}

#[test]
fn a_baseline_never_replaces_another_file() {
    let folder = project().with("known.json", STORED);
    for (arguments, cause) in [
        ("p --write-baseline p/clean.ocp.json", "would overwrite an input"),
        ("p --write-baseline p/new.ocp.json", "would be read as an input"),
        ("--write-baseline p/clean.ocp.json p/logs/a.ocp.json", "is no baseline"),
        ("p --write-baseline x --output json=x", "would overwrite another output"),
        ("p --baseline known.json --output json=known.json", "would overwrite an input"),
        ("p --write-baseline missing/x", "cannot write the baseline missing/x"),
        ("p --write-baseline -", "needs a file"),
        ("p --write-baseline x --baseline known.json", "cannot be used with"),
        ("p --write-baseline x --fail-fast", "cannot be used with"),
    ] {
        let ran = folder.validate(arguments);
        ran.says(2, cause);
        assert_eq!(ran.out, "");
    }
    assert_eq!([folder.read("p/clean.ocp.json"), folder.read("known.json")], [good(), STORED.into()]);
}

#[test]
fn a_baseline_that_cannot_be_used_is_exit_2_with_the_cause() {
    project().validate("p --baseline missing.json").says(2, "cannot use the baseline missing.json");
    for (text, cause) in [
        (String::new(), "line 1"),
        (good(), "this is no baseline"),
        ("[]".into(), "expected a baseline"),
        (STORED[..STORED.len() / 2].into(), "EOF"),
        (STORED.replace(r#""version": 1"#, r#""version": 3"#), "it has version 3"),
        (STORED.replace(r#""version": 1"#, r#""version": 2"#), "entries of version 1"),
        (STORED_2.replace(r#""by": "run""#, r#""by": "name""#), "name"),
        (STORED.replace(r#""version": 1,"#, ""), "missing field `version`"),
        (STORED.replace("E115", "E999"), "no rule has the code"),
        (STORED.replace("nodes[*].group", "nodes[0]"), "a pattern looks like"),
        (STORED.replace(r#""count": 3"#, r#""count": -3"#), "-3"),
        (STORED.replace("jsonl:10", "jsonl:2"), "comes twice"),
    ] {
        let ran = project().with("known.json", text).validate("p --baseline known.json");
        ran.says(2, cause);
        assert_eq!(ran.out, "");
    }
}

#[test]
fn the_name_of_standard_input_is_a_path_like_any_other() {
    let folder = Folder::new().with("logs/a.ocp.json", bad()).with("logs/b.ocp.jsonl", bad()).with("ci/keep", "");
    let with_stdin = |name: &std::path::Path, flags: &str| {
        let mut command = folder.command(&format!("ocpcheck validate {flags} --stdin-name"));
        let stdin = std::fs::File::open(folder.path("logs/a.ocp.json")).unwrap();
        Ran::of(command.arg(name).stdin(stdin).spawn().unwrap()).code
    };
    folder.validate("logs --write-baseline ci/known.json").says(0, "2 failed");
    let absolute = folder.path("logs/a.ocp.json");
    for name in ["logs/a.ocp.json".as_ref(), "./logs/a.ocp.json".as_ref(), &*absolute, "logs/b.ocp.jsonl".as_ref()] {
        assert_eq!(with_stdin(name, "--baseline ci/known.json"), 0, "{name:?}");
    }
    assert_eq!(with_stdin("logs/c.ocp.json".as_ref(), "--baseline ci/known.json"), 1);

    for (name, key) in [("-", "-"), ("s3://b/a", "s3://b/a"), ("gone/a", "../gone/a"), ("./logs/a", "../logs/a")] {
        assert_eq!(with_stdin(name.as_ref(), "--write-baseline ci/new.json"), 0);
        assert_eq!(keys(&folder, "ci/new.json"), [key]);
        assert_eq!(with_stdin(name.as_ref(), "--baseline ci/new.json"), 0);
    }

    // A key that was stored as a plain name still serves standard input, and no file of that name.
    let cause = json!({"code": "E115", "pattern": "nodes[*].group", "constraint": null, "count": 1});
    let keys = ["logs/a.ocp.json", "https://me:pw@host/a?sig=1&id=7", "https://host/b?sig=1", "https://host/b?sig=2"];
    let documents = serde_json::Map::from_iter(keys.map(|key| (key.to_owned(), json!([cause]))));
    let old = json!({"baseline": "ocpcheck", "version": 1, "documents": documents});
    std::fs::write(folder.path("ci/old.json"), old.to_string()).unwrap();
    // So does a URL whose secrets were stored, for the name that hides them, unless that name fits several.
    for (name, code) in [("me:***@host/a?sig=***&id=7", 0), ("me:***@host/a?sig=***&id=8", 1), ("host/b?sig=***", 1)] {
        assert_eq!(with_stdin(format!("https://{name}").as_ref(), "--baseline ci/old.json"), code, "{name}");
    }
    assert_eq!(with_stdin("logs/a.ocp.json".as_ref(), "--baseline ci/old.json"), 0);
    folder.validate("logs/a.ocp.json --baseline ci/old.json").says(1, "1 failed");
}
