//! Test sets that are not ours and stay out of the repository. `.ci/run` runs these; docs/contributing.md says how.

use crate::support::*;
use ocpcheck::{Code, Flows, Status, Validator};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

fn shared(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("OCPCHECK_SHARED").expect("OCPCHECK_SHARED names the outside test sets")).join(path)
}

#[test]
#[ignore = "needs OCPCHECK_SHARED"]
fn the_official_rule_pairs_give_their_codes() {
    let read = |name: &str| std::fs::read(shared("ocp/examples/golden/v0.3").join(name)).unwrap();
    let expected: BTreeMap<String, BTreeSet<String>> = serde_json::from_slice(&read("expected.json")).unwrap();
    assert_eq!(expected.len(), 16);
    for (name, codes) in expected {
        assert_eq!(
            check(read(&name)).counts.iter().map(|(code, _)| code.to_string()).collect::<BTreeSet<_>>(),
            codes,
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs OCPCHECK_SHARED"]
fn json_test_suite_cases_are_accepted_or_refused_in_a_record_and_in_ext() {
    let mut met = [0, 0];
    for path in std::fs::read_dir(shared("json-parsing")).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_name().unwrap().to_string_lossy();
        let Some(kind) = ["y_", "n_"].iter().position(|prefix| name.starts_with(prefix)) else { continue };
        met[kind] += 1;
        for members in [r#""nodes":[{"id":"a","kind":"impl","x":@}]"#, r#""nodes":[],"ext":{"x":@}"#] {
            let template = document(members);
            let (before, after) = template.split_once('@').unwrap();
            let outcome = check([before.as_bytes(), &std::fs::read(&path).unwrap(), after.as_bytes()].concat());
            match kind {
                0 => assert_eq!(outcome.status, Status::Pass, "{name}"),
                _ => assert_eq!(outcome.counts, [(Code::E001, 1)], "{name}"),
            }
        }
    }
    assert_eq!(met, [95, 186]);
}

fn of_0_4(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(shared("ocp-0.4").join(name)).unwrap()).unwrap()
}

#[test]
#[ignore = "needs OCPCHECK_SHARED"]
fn the_official_files_of_0_4_give_their_codes_and_paths() {
    let basis = [0, 1, 2, 3].map(|at| format!("attempts/{at}/cost/basis"));
    let paths = |name: &str| match name.trim_end_matches(".ocp.json") {
        "E171-fail" => basis.to_vec(),
        "E212-fail" => vec!["flow/digest".into()],
        "E213-fail" => vec!["flow/allow/pieces/writer".into()],
        "E217-fail" => vec!["run/configuration/workflow/control/checks/1".into()],
        "E218-fail" => vec!["run/flow/digest".into()],
        "W219-fail" => vec!["run/signals/1/source".into()],
        "W220-fail" => vec!["run/signals/1/value".into()],
        _ => Vec::new(),
    };
    let expected: BTreeMap<String, Vec<String>> = serde_json::from_value(of_0_4("golden/expected.json")).unwrap();
    assert_eq!(expected.len(), 13);
    for (name, codes) in expected {
        let validate =
            |name: &str| Validator::default().validate(&std::fs::read(shared("ocp-0.4").join(name)).unwrap()[..]);
        let (mut flows, mut report) = (Flows::new(&Default::default()), validate(&format!("golden/{name}")));
        if name.starts_with("E218") || name.starts_with("W219") {
            assert_eq!(report.counts().count(), 0, "{name} alone");
            flows.add(&mut validate("examples/lit-brief.flow.ocp.json"));
        }
        flows.compare(&mut report);
        let expected: Vec<_> =
            codes.iter().flat_map(|code| paths(&name).into_iter().map(move |path| format!("{code} {path}"))).collect();
        assert_eq!(Outcome::of(&report).brief(), expected, "{name}");
    }
}

#[test]
#[ignore = "needs OCPCHECK_SHARED"]
fn the_official_files_of_0_4_have_their_ids_and_digests() {
    // The message of E190 or E212 gives the computed value.
    let computed = |mut document: Value, pointer: &str, wrong: &str| {
        *document.pointer_mut(pointer).unwrap() = wrong.into();
        let findings = check(document.to_string()).findings;
        let finding = findings.iter().find(|finding| matches!(finding.code, Code::E190 | Code::E212)).unwrap();
        finding.message[finding.message.find(&wrong[..4]).unwrap()..][..16].to_owned()
    };
    let id = |run| computed(run, "/run/configuration/id", "cfg_000000000000");
    assert_eq!(id(of_0_4("examples/two-checks.ocp.json")), "cfg_f48eebb494fc");
    assert_eq!(id(of_0_4("golden/E217-fail.ocp.json")), "cfg_6560d6e1706e");
    let mut run = of_0_4("golden/E217-pass.ocp.json");
    assert_eq!(id(run.clone()), "cfg_ab15440a2d9c");
    let control = &mut run["run"]["configuration"]["workflow"]["control"];
    let check = control.as_object_mut().unwrap().remove("checks").unwrap()[0].take();
    (control["gates"], control["repair"]["review"]) = (json!(["review"]), check["on_fail"].clone());
    assert_eq!(id(run.clone()), "cfg_ab15440a2d9c");
    run["run"]["configuration"]["workflow"]["control"]["ext"] =
        json!({"dev.loopmath.gate_rules": {"review": "review_approve"}});
    assert_eq!(id(run), "cfg_6bb7a39f1532");

    let digest = |flow| computed(flow, "/flow/digest", "flw_000000000000");
    let mut flow = of_0_4("examples/lit-brief.flow.ocp.json");
    assert_eq!(digest(flow.clone()), "flw_774ab7a14c50");
    flow["flow"].as_object_mut().unwrap().retain(|key, _| !["hypothesis", "judges", "allow"].contains(&key.as_str()));
    assert_eq!(digest(flow), "flw_46363bedcd52");
    assert_eq!(digest(of_0_4("golden/E212-fail.ocp.json")), "flw_9ee850ed06c2");
}

#[test]
#[ignore = "needs OCPCHECK_SHARED"]
fn two_checks_passes_at_0_3_with_either_id() {
    for id in ["cfg_f48eebb494fc", "cfg_c94cd3025b58"] {
        let mut run = of_0_4("examples/two-checks.ocp.json");
        (run["ocp"], run["run"]["configuration"]["id"]) = ("0.3".into(), id.into());
        assert_eq!(check(run.to_string()).findings, [], "{id}");
    }
}
