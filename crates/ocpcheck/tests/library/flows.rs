//! OCP 0.4 within one document: kinds, flows, checks, and the older rules that it changes.

mod across;
mod checks;
mod flow_rules;

use crate::support::*;
use ocpcheck::{Code, Reason, Status, Version};
use serde_json::{Value, json};

/// A flow document with nothing optional in it.
fn flow() -> Value {
    json!({
        "ocp": "0.4", "kind": "flow", "producer": {"name": "test", "capabilities": {}}, "privacy": {"profile": "full"},
        "flow": {
            "id": "f", "version": 1, "configuration": {}, "inputs": {"ref": "tasks.jsonl"},
            "acceptance_rule": {"name": "done", "definition": "it works", "requires": ["tests"]},
            "objective": {"kind": "cost_per_accepted"},
        },
    })
}

fn run() -> Value {
    json!({
        "ocp": "0.4", "producer": {"name": "test", "capabilities": {}}, "privacy": {"profile": "full"},
        "run": {"id": "r"}, "nodes": [],
    })
}

/// The document with changes such as `flow/inputs/ids = ["a"]; -kind`, as text.
///
/// A value goes into the text as it is written, so it may be one that serde_json cannot hold.
fn changed(mut document: Value, changes: &str) -> String {
    let mut values = Vec::new();
    for change in changes.split("; ").map(str::trim).filter(|change| !change.is_empty()) {
        let (path, value) = change.split_once(" = ").unwrap_or((&change[1..], ""));
        let (parents, key) = path.rsplit_once('/').unwrap_or(("", path));
        let parent = parents.split_terminator('/').fold(&mut document, |parent, key| &mut parent[key]);
        match value {
            "" => drop(parent.as_object_mut().unwrap().shift_remove(key).unwrap()),
            _ => {
                parent[key] = serde_json::from_str(value).ok().filter(Value::is_object).unwrap_or_else(|| {
                    values.push(value);
                    format!("@{}", values.len() - 1).into()
                })
            }
        }
    }
    (values.iter().enumerate())
        .fold(document.to_string(), |text, (at, value)| text.replace(&format!("\"@{at}\""), value))
}

/// The same document with `ocp` and `kind` first, and with them last.
fn in_both_orders(text: &str) -> [String; 2] {
    let members: std::collections::BTreeMap<String, &serde_json::value::RawValue> = serde_json::from_str(text).unwrap();
    let mut members: Vec<_> = members.iter().map(|(key, value)| format!("{key:?}:{value}")).collect();
    members.sort_by_key(|member| (!member.starts_with("\"ocp\""), !member.starts_with("\"kind\"")));
    let first = format!("{{{}}}", members.join(","));
    members.reverse();
    // The padding makes it too long for its version to be looked up beforehand.
    [first, format!("{{{}{}}}", members.join(","), " ".repeat(70_000))]
}

/// Each case is the changes to `base`, and the findings as `E214 flow/judges/0, E010 …`.
#[track_caller]
fn expect_cases(base: &Value, cases: &[(&str, &str)]) {
    for (changes, expected) in cases {
        let mut expected: Vec<_> = expected.split_terminator(", ").collect();
        expected.sort_unstable();
        for text in in_both_orders(&changed(base.clone(), changes)) {
            assert_eq!(check(&text).brief(), expected, "{changes} in {}", text.replace("  ", ""));
        }
    }
}

#[test]
fn codes_sort_by_name() {
    assert!(Code::ALL.is_sorted_by_key(|code| code.as_str()));
    assert!(
        Code::ALL
            .iter()
            .all(|code| code.is_pedantic() == (code.as_str() > "X006" && code.level() == ocpcheck::Level::Warning))
    );
}

#[test]
fn the_kind_says_which_members_a_document_needs_and_may_have() {
    expect_cases(
        &run(),
        &[
            ("", ""),
            (r#"kind = "run""#, ""),
            ("-run; -nodes", "E010, E010"),
            (r#"kind = "plan"; -run; -nodes"#, "E010 kind"),
            ("kind = null; run/configuration/workflow/ref = \"solo\"", "E010 kind, E191 run/configuration/settings"),
            // Only the schema reads a `flow` in a run.
            (
                r#"flow = {"id": "f", "version": 1, "configuration": {"workflow": {"ref": "solo"}}, "digest": "flw_000000000000",
            "inputs": {"ref": "t", "ids": ["a", "a"]}, "acceptance_rule": {"name": "n", "definition": "d"}}"#,
                "E010 flow",
            ),
        ],
    );
    expect_cases(
        &flow(),
        &[
            ("", ""),
            ("-flow", "E010"),
            ("flow = 7", "E010 flow"),
            ("-kind", "E010, E010"),
            ("run = {}", "E010 run, E010 run"),
            ("nodes = null", "E010 nodes, E010 nodes, E104 nodes"),
            (
                "edges = []; attempts = []; artifacts = []; events = []; groups = []",
                "E010 edges, E010 attempts, E010 artifacts, E010 events, E010 groups",
            ),
            (r#"nodes = [{"id": "a", "kind": "impl", "group": "g"}]"#, "E010 nodes, E115 nodes/0/group"),
            // A forbidden `run` is spared the rules of runs, but not E180 and W200.
            (
                r#"run = {"id": "r", "receipt": {}, "flow": {"id": "f", "version": 1}, "task": {"id": "t", "type": "odd"},
            "slate": {"id": "s", "members": ["x"]}}; producer/capabilities/task = false"#,
                "E010 run, E180 producer/capabilities/task, W200 run/task/type",
            ),
            (
                r#"flow/configuration/workflow/ref = "solo"; flow/configuration/id = "cfg_000000000000""#,
                "E190 flow/configuration/id, E191 flow/configuration/settings",
            ),
            (
                r#"flow/configuration = {"settings": {"a": {}}, "workflow": {"pieces": [{"id": "a"}], "edges": [["a", "a"]],
            "control": {"gates": ["b"]}}}"#,
                "E192 flow/configuration/workflow/edges/0, E193 flow/configuration/workflow/control/gates/0",
            ),
            (r#"flow/ext = {"dev.dagr.x": 1, "ocp.x": 1}"#, "E181 flow/ext/ocp.x, W182 flow/ext/dev.dagr.x"),
            (r#"ocp = "0.9"; run = {}; flow/inputs/ids = ["a", "a"]"#, "E003 ocp, E216 flow/inputs/ids/1"),
        ],
    );
}

#[test]
fn below_0_4_the_new_members_are_unknown_ones() {
    expect_cases(
        &run(),
        &[
            (r#"ocp = "0.3"; kind = "flow"; flow = {"inputs": {"ids": ["a", "a"]}}; run/flow = 7"#, ""),
            (r#"ocp = "0.3"; kind = "flow"; -run; -nodes; producer/capabilities/flow = false"#, "E010, E010"),
            (r#"ocp = "0.3"; flow = [{"ext": {"ocp.x": 1}}]"#, "E181 flow/0/ext/ocp.x"),
            (
                r#"ocp = "0.3"; run/configuration = {"settings": {"a": {}}, "workflow": {"pieces": [{"id": "a"}], "control": {"checks": 7, "gates": []}}}"#,
                "",
            ),
        ],
    );
}

#[test]
fn kind_and_flow_may_repeat_only_below_0_4() {
    for (key, version, is_last) in ["kind", "flow"].into_iter().flat_map(|key| {
        ["0.3", "0.4"].into_iter().flat_map(move |version| [false, true].map(|is_last| (key, version, is_last)))
    }) {
        let (ocp, rest) = (format!(r#""ocp":"{version}""#), changed(run(), "-ocp"));
        let twice = format!(r#""{key}":"run","{key}":"run",{}"#, &rest[1..rest.len() - 1]);
        let json = if is_last { format!("{{{twice},{ocp}}}") } else { format!("{{{ocp},{twice}}}") };
        let expected = if version == "0.3" { format!("X006 {key}") } else { "E001".into() };
        assert_eq!(check_with(&json, |options| options.strict = true).brief(), [expected], "{json}");
    }
}

#[test]
fn a_flow_too_large_to_hold_matters_only_from_0_4() {
    let padding = list(400_000, |at| format!(r#"{{"id":"{at:020}"}}"#));
    // One is too long to keep, and one has too many tokens for a tape.
    for padding in [padding, list(100_000, |_| "0".into())] {
        for (version, status) in [("0.3", Status::Pass), ("0.4", Status::Unchecked)] {
            let json = changed(run(), &format!(r#"-ocp; flow = {{"x":{padding}}}; ocp = "{version}""#));
            let report =
                ocpcheck::Validator::new(options(|options| options.max_memory = 24 << 20)).validate(json.as_bytes());
            assert_eq!(report.status(), status, "{version}");
            assert_eq!(report.reason(), (status == Status::Unchecked).then_some(Reason::Memory));
        }
    }
}

#[test]
fn only_loopmath_simulating_a_run_may_simulate_costs() {
    let mut base = run();
    base["nodes"] = json!([{"id": "a", "kind": "impl"}]);
    base["attempts"] = json!([{"id": "a1", "node": "a", "status": "working", "cost": {"basis": "simulated"}}]);
    let (loopmath, simulate) = (r#"producer/name = "loopmath/sim""#, "run/ext/dev.loopmath.simulate");
    expect_cases(
        &base,
        &[
            ("", ""),
            (r#"ocp = "0.3""#, "W200 attempts/0/cost/basis"),
            (loopmath, "E171 attempts/0/cost/basis"),
            (&format!("{loopmath}; {simulate} = {{}}"), ""),
            (&format!("{loopmath}; {simulate} = true"), "E171 attempts/0/cost/basis"),
            (&format!("{loopmath}; -run"), "E010, E171 attempts/0/cost/basis"),
            (&format!(r#"producer/name = "dagr"; {simulate} = {{}}"#), "E171 attempts/0/cost/basis"),
            (
                &format!(r#"{loopmath}; {simulate} = {{}}; ocp = "0.3""#),
                "E171 attempts/0/cost/basis, W200 attempts/0/cost/basis",
            ),
        ],
    );
}

#[test]
fn capabilities_cover_flows_and_their_configurations() {
    let deny = r#"producer/capabilities = {"flow": false, "configuration": false}"#;
    let both = "E180 producer/capabilities/configuration, E180 producer/capabilities/flow";
    expect_cases(
        &flow(),
        &[
            (deny, both),
            (&format!("{deny}; -flow/configuration"), "E010 flow, E180 producer/capabilities/flow"),
            (&format!(r#"{deny}; run = {{"id": "r", "configuration": {{}}}}"#), &format!("E010 run, {both}")),
            (&format!(r#"{deny}; -kind; run/id = "r"; nodes = []"#), ""),
        ],
    );
    let of_flow = r#"run/flow = {"id": "f", "version": 1}; run/configuration = {}"#;
    expect_cases(
        &run(),
        &[
            (&format!("{deny}; {of_flow}"), both),
            (&format!(r#"{deny}; {of_flow}; ocp = "0.3""#), "E180 producer/capabilities/configuration"),
        ],
    );
}

#[test]
fn no_new_word_is_held_to_a_vocabulary() {
    expect_cases(
        &flow(),
        &[(r#"flow/inputs/type = "odd"; flow/objective/kind = "odd"; flow/judges = [{"id": "j", "kind": "odd"}]"#, "")],
    );
    expect_cases(&run(), &[(r#"run/flow = {"id": "f", "version": 1, "split": "odd"}; run/configuration = {}"#, "")]);
}

/// A `score` signal with more members.
fn score(members: &str) -> String {
    format!(
        r#"{{"id":"s","kind":"score","name":"q","observed_at":"2026-03-01T09:00:00Z","tier":"verified",{members}}}"#
    )
}

/// 2^1024 - 2^970, the least integer that rounds to infinity.
const TOO_LARGE: &str = "179769313486231580793728971405303415079934132710037826936173778980444968292764750946649017\
    97758720709633028641669288791094655554785194040263065748867150582068190890200070838367627385484581771153176447\
    5730270069855571366959622842914819860834936475292719074168444365510704342711559699508093042880177904174497792";

#[test]
fn scores_targets_and_windows_are_bounded_from_0_3() {
    let signals = |members: &str| format!("run/signals = [{}]", score(members));
    let rule = |members: &str| {
        format!(
            r#"run/acceptance_rule/name = "n"; run/acceptance_rule/definition = "d"; run/acceptance_rule/{members}"#
        )
    };
    let target = |value: &str| rule(&format!(r#"score = {{"name": "q", "better": "higher", "target": {value}}}"#));
    let (value, days) = ("E195 run/signals/0/value", "E195 run/acceptance_rule/window_days");
    for version in ["0.3", "0.4"] {
        let mut base = run();
        base["ocp"] = version.into();
        expect_cases(
            &base,
            &[
                (&signals(r#""value":1e400"#), value),
                (&signals(r#""value":-1e400,"scale":"fraction""#), value),
                (&signals(&format!(r#""value":{TOO_LARGE}"#)), value),
                (&signals(&format!(r#""value":{}1"#, &TOO_LARGE[..TOO_LARGE.len() - 1])), ""),
                (&signals(r#""value":1e308,"target":1e400"#), ""),
                (&signals(r#""value":1e-400"#), ""),
                (&target("1e400"), "E195 run/acceptance_rule/score/target"),
                (&target("1e308"), ""),
                (&rule("window_days = 999999999"), ""),
                (&rule("window_days = 1000000000.0"), days),
                (&rule("window_days = 1e300"), days),
                (&rule(&format!("window_days = {}", "9".repeat(5000))), days),
                (&rule("window_days = 1000000000.5"), "E010 run/acceptance_rule/window_days"),
                (&rule("window_days = -1"), "E010 run/acceptance_rule/window_days"),
                (&rule("window_days = 1e400"), "E010 run/acceptance_rule/window_days"),
            ],
        );
    }
}

#[test]
fn a_run_alone_needs_a_configuration_and_scores_in_their_recorded_range() {
    let judged = |kind: &str, range: &str, rest: &str| {
        let members =
            format!(r#""source":{{"kind":"{kind}"}},"ext":{{"dev.loopmath.judge":{{"range":{range}}}}},{rest}"#);
        format!("run/signals = [{}]", score(&members))
    };
    let linear = |range: &str, value: &str| judged("judge", range, &format!(r#""scale":"linear","value":{value}"#));
    let outside = "W220 run/signals/0/value";
    expect_cases(
        &run(),
        &[
            (r#"run/flow = {"id": "f", "version": 1}"#, "E218 run/flow"),
            (r#"run/flow = {"id": "f", "version": 1}; run/configuration = null"#, "E010 run/configuration"),
            ("run/flow = 7", "E010 run/flow"),
            (&linear("[1,5]", "5.5"), outside),
            (&linear("[1,5]", "0"), outside),
            (&linear("[1,5]", "1"), ""),
            (&linear("[1,5]", "5.0"), ""),
            (&linear("[1,5]", "null"), ""),
            (&linear("[1,5]", "1e400"), "E195 run/signals/0/value"),
            (&linear("[5,1]", "9"), ""),
            (&linear("[0,9007199254740992]", "9007199254740993"), outside),
            (&linear("[0,9007199254740992]", "9007199254740993.0"), ""),
            (&judged("user", "[1,5]", r#""scale":"linear","value":9"#), outside),
            (&judged("ci", "[1,5]", r#""scale":"linear","value":9"#), ""),
            (&judged("judge", "[1,5]", r#""value":9"#), ""),
            (&format!(r#"{}; ocp = "0.3""#, linear("[1,5]", "9")), ""),
        ],
    );
}

#[test]
fn a_run_without_a_kind_has_its_findings_while_it_is_still_written() {
    let json = changed(run(), r#"run/configuration/workflow/ref = "solo""#);
    let cut = &json[..json.len() - 1];
    assert_eq!(check_with(cut, |options| options.partial = true).brief(), ["E191 run/configuration/settings"]);
    let flow_so_far = changed(flow(), r#"-kind; flow/inputs/ids = ["a", "a"]"#);
    assert_eq!(
        check_with(&flow_so_far[..flow_so_far.len() - 1], |options| options.partial = true).status,
        Status::Partial
    );
}

#[test]
fn the_flags_apply_to_flows() {
    let json = changed(flow(), &format!(r#"privacy/profile = "metadata_only"; flow/notes = "{}""#, "x".repeat(501)));
    for json in in_both_orders(&json.replace(r#""id":"f""#, r#""id":"e","id":"f""#)) {
        assert_eq!(check_with(&json, |options| options.pedantic = true).brief(), ["X004 flow/notes", "X006 flow/id"]);
        assert!(check_with(&json, |options| options.expect_ocp = Some(Version::V0_4)).findings.is_empty());
        assert_eq!(check_with(&json, |options| options.expect_ocp = Some(Version::V0_3)).brief(), ["E003 ocp"]);
    }
}

#[test]
fn a_log_stays_on_the_fast_path_wherever_its_version_stands() {
    let attempts = list(2000, |at| {
        format!(r#"{{"id":"a{at}","node":"n{at}","status":"working","cost":{{"basis":"simulated"}}}}"#)
    });
    for json in
        in_both_orders(&changed(run(), &format!(r#"kind = "run"; nodes = {}; attempts = {attempts}"#, nodes(2000))))
    {
        let report = ocpcheck::Validator::default().validate(json.as_bytes());
        assert_eq!((report.status(), report.warnings(), report.stats().scanned), (Status::Pass, 0, 4000));
    }
}
