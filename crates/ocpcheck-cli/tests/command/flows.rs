//! Flows and their runs among the inputs of one command, and `migrate --to`.

use crate::support::*;

const HEAD: &str = r#""ocp":"0.4","producer":{"name":"test","capabilities":{}},"privacy":{"profile":"full"}"#;

/// A flow document whose only input is `t1`.
pub fn flow() -> String {
    let rest = r#""configuration":{},"acceptance_rule":{"name":"n","definition":"d"},"objective":{"kind":"k"}"#;
    format!(r#"{{{HEAD},"kind":"flow","flow":{{"id":"f","version":1,"inputs":{{"ref":"r","ids":["t1"]}},{rest}}}}}"#)
        + "\n"
}

pub fn run(task: &str) -> String {
    let run =
        format!(r#""run":{{"id":"r","flow":{{"id":"f","version":1}},"configuration":{{}},"task":{{"id":"{task}"}}}}"#);
    format!(r#"{{{HEAD},{run},"nodes":[]}}"#) + "\n"
}

fn folder() -> Folder {
    Folder::new().with("flow.json", flow()).with("in.json", run("t1")).with("out.json", run("t2"))
}

#[test]
fn a_run_is_compared_with_its_flow_in_any_order() {
    let folder = folder()
        .with("flow.json.gz", gzip(flow()))
        .with("flow.ocp.journal", flow())
        .with("out.ocp.journal", "\n".to_owned() + &run("t2"));
    assert_eq!(folder.validate("--json out.json").rows(), ["out.json pass"]);
    let expected = folder.validate("--json flow.json out.json").json()["files"][1].clone();
    assert_eq!(expected["findings"][0]["path"], "$['run']['task']['id']");
    for arguments in [
        "out.json flow.json",
        "out.json in.json flow.json.gz",
        "out.json flow.ocp.journal",
        "--flow flow.json.gz out.json",
    ] {
        let ran = folder.validate(&format!("--json {arguments}"));
        assert_eq!((ran.code, &ran.json()["files"][0]), (1, &expected), "{arguments}");
    }
    assert_eq!(folder.validate("--json --flow flow.json in.json").rows(), ["in.json pass"]);
    assert_eq!(folder.validate("--json out.ocp.journal flow.json").json()["files"][0]["findings"][0]["line"], 2);
}

#[test]
fn a_misspelled_flow_is_a_pedantic_warning_once_any_flow_is_given() {
    let folder = folder().with("typo.json", run("t1").replace(r#""id":"f""#, r#""id":"ff""#));
    let counts =
        |arguments: &str| folder.validate(&format!("--json {arguments}")).json()["files"][0]["counts"].to_string();
    for arguments in ["typo.json flow.json", "--flow flow.json typo.json"] {
        assert_eq!([counts(arguments), counts(&format!("--pedantic {arguments}"))], ["{}", r#"{"X016":1}"#]);
    }
    assert_eq!([counts("--pedantic typo.json"), counts("--pedantic in.json flow.json")], ["{}"; 2]);
}

#[test]
fn rows_that_wait_are_the_rows_that_did_not() {
    let cut = &good()[..50];
    let folder =
        folder().with("a.jsonl", [run("t2"), bad(), "\n  [{}]\n{oops\n".into(), large(3, r#","group":"g""#)].concat());
    let folder = folder
        .with("cut.json", cut)
        .with("zip.json", "PK\x03\x04")
        .with("bare.ocp.journal", good() + "\n{\"x\":1}\n{\n");
    folder.validate("--write-baseline known.json out.json flow.json").says(0, "");
    let inputs = "out.json a.jsonl cut.json zip.json bare.ocp.journal missing.json";
    for flags in [
        "",
        "--partial",
        "--max-findings 1",
        "--baseline known.json",
        "--ignore E218:run.task.id",
        "--pedantic --deny-warnings",
    ] {
        for format in ["text", "summary", "concise", "json", "sarif", "junit", "github"] {
            let validate = |inputs: String| folder.validate(&format!("--format {format} {flags} {inputs}"));
            let waited = validate(format!("{inputs} flow.json"));
            assert_eq!(waited, validate(format!("--flow flow.json {inputs} flow.json")), "{format} {flags}");
        }
        let documents = |ran: Ran| -> Vec<_> {
            ran.out.lines().filter(|line| line.contains(r#""type":"document""#)).map(String::from).collect()
        };
        let at_once = folder.validate(&format!("--format jsonl --flow flow.json {flags} {inputs} flow.json"));
        folder.validate(&format!("--output jsonl=waited.jsonl {flags} {inputs} flow.json"));
        let waited = Ran { out: folder.read("waited.jsonl"), ..folder.validate("--help") };
        let lines = |ran: &Ran| ran.out.lines().map(String::from).collect::<std::collections::BTreeSet<_>>();
        assert_eq!(lines(&waited), lines(&at_once), "{flags}");
        assert_eq!(documents(waited), documents(at_once), "{flags}");
    }
}

#[test]
fn what_cannot_wait_refuses_a_flow_that_comes_late() {
    let folder = folder();
    for flag in ["--format jsonl", "--fail-fast"] {
        let ran = folder.validate(&format!("{flag} in.json out.json flow.json"));
        assert!(ran.code == 2 && ran.err.contains("2 runs") && ran.err.contains("--flow"), "{ran:?}");
        folder.validate(&format!("{flag} flow.json out.json")).says(1, "E218");
        folder.validate(&format!("{flag} --flow flow.json out.json flow.json")).says(1, "E218");
        assert_eq!(folder.validate(&format!("{flag} flow.json in.json flow.json")).code, 0);
    }
    folder.validate("--output jsonl=live.jsonl out.json flow.json").says(1, "E218");
}

#[test]
fn flow_takes_only_flow_documents_and_guards_them() {
    let folder = folder().with("cut.json", &flow()[..90]).with("faulty.json", flow().replace(r#""kind":"k""#, ""));
    folder.validate("--flow in.json out.json").says(2, "no flow document");
    folder.validate("--flow cut.json --partial out.json").says(2, "cannot use --flow cut.json");
    folder.validate("--flow missing.json out.json").says(2, "cannot use --flow missing.json");
    folder.validate("--flow faulty.json out.json").says(1, "E218");
    folder.validate("--flow flow.json --output json=flow.json out.json").says(2, "would overwrite an input");
    assert_eq!(folder.read("flow.json"), flow());
}

#[test]
fn many_runs_wait_on_disk_and_none_passes_unchecked_without_one() {
    let folder = Folder::new().with("all.jsonl", run("t1").repeat(8000) + &run("t2") + &flow());
    folder.validate("--quiet --max-memory 24MiB all.jsonl").says(1, "8001 passed, 1 failed");
    let ran = folder.validate("--json --max-memory 24MiB --temp-dir nowhere all.jsonl");
    let rows = ran.rows();
    assert_eq!(
        (ran.code, rows.len(), &*rows[0], &*rows[8000]),
        (2, 8002, "all.jsonl:1 unchecked", "all.jsonl:8001 fail")
    );
}

#[test]
fn migrate_raises_to_the_version_that_is_asked_for_and_never_lowers() {
    let old = good().replace("0.3", "0.1").replace("]}", r#"],"edges":[{"from":"a","to":"a","kind":"spawn"}]}"#);
    let folder = folder().with("old.json", old).with("three.json", good());
    let migrate = |arguments: &str| Ran::of(folder.command(&format!("ocpcheck migrate {arguments}")).spawn().unwrap());
    let raised = migrate("--to 0.4 three.json").json();
    assert_eq!(
        (&raised["ocp"], &raised["run"]["ext"]["dev.loopmath.migration"]["from"]),
        (&"0.4".into(), &"0.3".into())
    );
    assert_eq!(migrate("--to 0.4 old.json").out, migrate("old.json").out.replace("0.3", "0.4"));
    for name in ["flow.json", "in.json"] {
        assert_eq!(migrate(&format!("--to 0.4 {name}")).out, folder.read(name));
        let refused = migrate(name);
        assert!(
            refused.code == 1
                && refused.out.is_empty()
                && refused.err.contains("FAIL")
                && refused.err.contains("--to 0.4"),
            "{refused:?}"
        );
    }
    migrate("--to 0.2 old.json").says(2, "0.3, 0.4");
    let folder = Folder::new().with("own.json", good().replace(r#""nodes""#, r#""kind":"mine","nodes""#));
    Ran::of(folder.command("ocpcheck migrate --to 0.4 own.json").spawn().unwrap()).says(1, "E010 $['kind']");
}

#[test]
fn salvage_adds_no_nodes_to_a_flow_document() {
    let flow = flow();
    let open = &flow[..flow.len() - 2];
    let without_kind = open.replace(r#""kind":"flow","#, "");
    let folder =
        Folder::new().with("cut.json", open).with("lost.json", without_kind).with("header.json", r#"{"kind":"flow"}"#);
    let folder = folder.with("old.json", open.replace("0.4", "0.3"));
    let salvage = |arguments: &str| Ran::of(folder.command(&format!("ocpcheck salvage {arguments}")).spawn().unwrap());
    for arguments in ["cut.json", "lost.json --header header.json"] {
        let ran = salvage(arguments);
        assert_eq!((ran.code, ran.json()), (0, serde_json::from_str(&flow).unwrap()), "{arguments}");
    }
    assert!(salvage("old.json").json()["nodes"].is_array());
}

#[test]
fn a_run_whose_flow_was_given_but_could_not_be_checked_is_unchecked() {
    let too_deep = |json: String| json.replace("}}\n", &format!(r#"}},"ext":{{"a.b":{}}}}}"#, "[".repeat(5000)));
    let sorted = r#"{"flow":{"id":"f","inputs":{"ids":["t"#;
    let folder = folder().with("deep.json", too_deep(flow())).with("cut.json", sorted).with("plain.json", good());
    for lost in ["deep.json", "cut.json", "absent.flow.ocp.json"] {
        for (arguments, at) in [(format!("in.json plain.json {lost}"), 0), (format!("{lost} in.json plain.json"), 1)] {
            let ran = folder.validate(&format!("--json {arguments}"));
            ran.says(2, "a flow that was given could not be checked");
            assert_eq!(ran.rows()[at..at + 2], ["in.json unchecked", "plain.json pass"], "{arguments}");
        }
        assert_eq!(folder.validate(&format!("--json in.json {lost} flow.json")).rows()[0], "in.json pass");
    }
    // Trouble with what is no flow stops no other input.
    let folder = folder.with("cut-run.json", &run("t1")[..150]).with("stray.json", "{oops");
    assert_eq!(folder.validate("--json in.json cut-run.json stray.json absent.json").rows()[0], "in.json pass");
}
