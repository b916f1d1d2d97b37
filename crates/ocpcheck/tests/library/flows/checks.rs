//! `control.checks`: E217, and what the configuration's id makes of them.

use super::flow_rules::hashed;
use super::*;

const WORKFLOW: &str = "run/configuration/workflow";

fn with_workflow() -> Value {
    let mut base = run();
    base["run"]["configuration"] = json!({"settings": {"r": {}, "t": {}, "w": {}}, "workflow": {
        "pieces": [{"id": "r", "role": "referee"}, {"id": "t", "role": "tester"}, {"id": "w"}], "artifacts": [{"id": "x"}],
    }});
    base
}

/// Checks as `id after rule on_fail`, where the last is optional.
fn checks(all: &[&str]) -> String {
    let one = |check: &&str| {
        let members = ["id", "after", "rule", "on_fail"].into_iter().zip(check.split(' '));
        Value::Object(members.map(|(key, value)| (key.into(), value.into())).collect())
    };
    format!("{WORKFLOW}/control/checks = {}", Value::Array(all.iter().map(one).collect()))
}

#[test]
fn checks_name_pieces_once_and_stand_without_gates() {
    let (control, one) = (format!("{WORKFLOW}/control"), checks(&["c w p"]));
    let at = |steps: &[&str]| steps.iter().map(|step| format!("E217 {control}{step}")).collect::<Vec<_>>().join(", ");
    let nested = r#"[{"id": "w"}, {"id": "n", "workflow": {"pieces": [{"id": "i"}],
        "control": {"checks": [{"id": "c", "after": "i", "rule": "p", "on_fail": "w"}]}}}]"#;
    expect_cases(
        &with_workflow(),
        &[
            (&checks(&["c w p t", "d w q", "e t p"]), ""),
            (&format!("{one}; {control}/gates = []; {control}/repair = {{}}"), &at(&[""])),
            (&format!("{one}; {control}/repair = {{}}"), &at(&[""])),
            (&format!("{one}; {control}/ext/dev.loopmath.gate_rules = null"), &at(&[""])),
            (
                &format!(r#"{control}/checks = 7; {control}/gates = ["z"]"#),
                &format!("E010 {WORKFLOW}, E193 {control}/gates/0, {}", at(&[""])),
            ),
            (&checks(&["c w p", "c w q", "c t p"]), &at(&["/checks/1/id", "/checks/2/id"])),
            (&checks(&["c x p z"]), &at(&["/checks/0/after", "/checks/0/on_fail"])),
            (&checks(&["c w p", "d w p t", "e w p"]), &at(&["/checks/1", "/checks/2"])),
            (&format!(r#"{control}/checks = [7, {{"after": 7, "on_fail": 7}}, {{}}]"#), &format!("E010 {WORKFLOW}")),
            (
                &format!("{WORKFLOW}/pieces = {nested}"),
                &format!("E217 {WORKFLOW}/pieces/1/workflow/control/checks/0/on_fail"),
            ),
            (&format!(r#"{}; ocp = "0.3""#, checks(&["c x p z"])), ""),
        ],
    );
}

/// Sets the id of [`with_workflow`] for a control with these canonical members.
fn id(control: &str) -> String {
    let setting = r#"{"context_policy":"fresh","effort":"default","harness":null,"model":null,"options":{}}"#;
    let pieces = r#"[{"id":"r","role":"referee","width":1},{"id":"t","role":"tester","width":1},{"id":"w","width":1}]"#;
    let canonical = format!(
        r#"{{"settings":{{"r":{setting},"t":{setting},"w":{setting}}},"workflow":{{"artifacts":[{{"id":"x"}}],"control":{{"budget":1,{control}}},"edges":[],"pieces":{pieces}}}}}"#
    );
    format!(r#"run/configuration/id = "{}""#, hashed("cfg_", &canonical))
}

#[test]
fn the_id_hashes_checks_as_gates_unless_a_piece_has_several() {
    let cases: [(&[&str], &str); 5] = [
        (&[], r#""gates":[],"repair":{}"#),
        (
            &["c w review_approve", "d t tests_pass w", "e r referee_pick"],
            r#""gates":["r","t","w"],"repair":{"t":"w"}"#,
        ),
        (&["c w tests_pass", "d t tests_pass"], r#""gate_rules":{"w":"tests_pass"},"gates":["t","w"],"repair":{}"#),
        (&["c t review_approve"], r#""gate_rules":{"t":"review_approve"},"gates":["t"],"repair":{}"#),
        (
            &["c w q", "d w p t", "e t tests_pass"],
            r#""checks":[{"after":"t","on_fail":null,"rule":"tests_pass"},{"after":"w","on_fail":"t","rule":"p"},{"after":"w","on_fail":null,"rule":"q"}]"#,
        ),
    ];
    for (written, canonical) in cases {
        expect_cases(&with_workflow(), &[(&format!("{}; {}", checks(written), id(canonical)), "")]);
    }
}

#[test]
fn below_0_4_the_id_may_leave_the_checks_out() {
    let (written, wrong) = (checks(&["c w review_approve"]), "E190 run/configuration/id");
    let (with, without) = (id(r#""gates":["w"],"repair":{}"#), id(r#""gates":[],"repair":{}"#));
    expect_cases(
        &with_workflow(),
        &[
            (&format!(r#"{written}; {with}; ocp = "0.3""#), ""),
            (&format!(r#"{written}; {without}; ocp = "0.3""#), ""),
            (&format!(r#"{written}; {}; ocp = "0.3""#, id(r#""gates":["t"],"repair":{}"#)), wrong),
            (&format!("{written}; {without}"), wrong),
        ],
    );
}

#[test]
fn odd_checks_are_hashed_as_they_are_in_the_order_of_their_printed_text() {
    let checks =
        |list: &str| format!(r#"ocp = "0.3"; {WORKFLOW}/control/gates = ["t"]; {WORKFLOW}/control/checks = {list}"#);
    let odd = checks(
        r#"[7, {"rule": "p"}, {"after": "w", "rule": [1]}, {"after": "w"}, {"after": "w", "rule": true, "ext": {}},
            {"after": "w", "rule": "O", "on_fail": ""}, {"after": "w", "rule": "O"}, {"after": "w", "rule": "O"}, {"after": "w", "rule": 7}]"#,
    );
    let sorted = [
        ("null", "7"),
        ("null", "null"),
        ("null", "\"O\""),
        ("null", "\"O\""),
        ("\"\"", "\"O\""),
        ("null", "true"),
        ("null", "[1]"),
    ];
    let sorted =
        sorted.map(|(on_fail, rule)| format!(r#"{{"after":"w","on_fail":{on_fail},"rule":{rule}}}"#)).join(",");
    expect_cases(
        &with_workflow(),
        &[
            (&format!("{odd}; {}", id(&format!(r#""checks":[{sorted}]"#))), ""),
            (
                &format!(
                    "{}; {}",
                    checks(r#"[{"after": "z"}]"#),
                    id(r#""gate_rules":{"z":null},"gates":["z"],"repair":{}"#)
                ),
                "",
            ),
            (&format!("{}; {}", checks("7"), id(r#""gates":["t"],"repair":{}"#)), ""),
        ],
    );
}

#[test]
fn the_built_in_workflows_keep_their_ids() {
    let ids = [
        ("solo", "09a7b08e6a01"),
        ("best_of_n", "ff6aa63161a0"),
        ("plan_implement", "fe0d95846906"),
        ("implement_review", "5d855fb7fd9e"),
        ("plan_implement_review", "f707697a2ae1"),
        ("swarm", "f5e0c2804274"),
    ];
    for (name, id) in ids {
        let json = changed(run(), &format!(r#"{WORKFLOW}/ref = "{name}"; run/configuration/id = "cfg_{id}""#));
        assert!(check(json).findings.iter().all(|finding| finding.code == Code::E191), "{name}");
    }
}
