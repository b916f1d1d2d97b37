//! E218, W219 and W220 between a run and its flows.

use super::*;
use ocpcheck::{Flows, Report, Validator};

fn run_of_flow(changes: &str) -> String {
    changed(run(), &format!(r#"run/flow = {{"id": "f", "version": 1}}; run/configuration = {{}}; {changes}"#))
}

fn validate(json: &str) -> Report {
    Validator::default().validate(json.as_bytes())
}

/// The findings of a run beside flows, in either order of the flows, without E010. Also whether they could change.
#[track_caller]
fn compared(flow_changes: &[&str], run_changes: &str) -> (String, bool) {
    let [forward, backward] = [false, true].map(|is_reversed| {
        let (mut flows, mut all) = (Flows::new(&Default::default()), flow_changes.to_vec());
        if is_reversed {
            all.reverse();
        }
        all.iter().for_each(|changes| flows.add(&mut validate(&changed(flow(), changes))));
        let mut report = validate(&run_of_flow(run_changes));
        let could_change = flows.could_change(&report);
        flows.compare(&mut report);
        (Outcome::of(&report), could_change)
    });
    assert_eq!(forward, backward);
    (forward.0.brief().into_iter().filter(|it| !it.starts_with("E010")).collect::<Vec<_>>().join(", "), forward.1)
}

#[track_caller]
fn expect_compared(cases: &[(&[&str], &str, &str)]) {
    for (flows, run, expected) in cases {
        assert_eq!(compared(flows, run).0, *expected, "{flows:?} and {run}");
    }
}

const ONLY_A: &str = r#"flow/inputs/ids = ["a"]; flow/inputs/holdout = ["a"]"#;
const NO_TASK: &str = "E218 run/task/id";

#[test]
fn a_run_matches_the_flows_with_its_id_and_version() {
    let only_a = |more: &str| format!("{ONLY_A}; {more}");
    expect_compared(&[
        (&[], "", ""),
        (&[ONLY_A], "", NO_TASK),
        (&[ONLY_A], "run/flow/version = 1.0", NO_TASK),
        (&[ONLY_A], r#"kind = "odd""#, NO_TASK),
        (&[&only_a("flow/version = 1e0; -flow/objective")], "", NO_TASK),
        (&[&only_a(r#"ocp = "0.9""#)], r#"ocp = "0.8""#, "E003 ocp, E218 run/task/id"),
        (&[ONLY_A], "run/flow/version = 2", ""),
        (&[ONLY_A], "run/flow/version = true", ""),
        (&[ONLY_A], r#"run/flow/id = "g""#, ""),
        (&[ONLY_A], r#"ocp = "0.3""#, ""),
        (&[ONLY_A], r#"kind = "flow""#, ""),
        (&[&only_a(r#"ocp = "0.3""#)], "", ""),
        (&[&only_a(r#"kind = "run""#)], "", ""),
        (&[&only_a("flow/version = 1.5")], "run/flow/version = 1.5", ""),
        (&[&only_a(r#"flow/hypothesis = "\ud83d""#)], "", ""),
    ]);
}

#[test]
fn a_run_has_a_digest_and_a_task_of_its_flows() {
    let stale = r#"flow/digest = "flw_000000000000""#;
    let message = validate(&changed(flow(), &format!("{ONLY_A}; {stale}"))).findings().next().unwrap().unwrap().message;
    let computed = format!(r#"run/flow/digest = "{}""#, &message[message.find("flw_").unwrap()..][..16]);
    let (only_b, wrong) = (r#"flow/inputs/ids = ["b", 7, null]"#, "E218 run/flow/digest");
    let long = "x".repeat(1000);
    expect_compared(&[
        (&[&format!("{ONLY_A}; {stale}")], &format!(r#"{computed}; run/task/id = "a"; run/flow/split = "train""#), ""),
        (&[stale], r#"run/flow/digest = "flw_000000000000""#, wrong),
        (&[""], "run/flow/digest = null", wrong),
        (&[ONLY_A, only_b], &format!(r#"{computed}; run/task/id = "b""#), ""),
        (&[ONLY_A, only_b], r#"run/task/id = "c""#, NO_TASK),
        (&[ONLY_A, ""], r#"run/task/id = "c""#, ""),
        (&["flow/inputs/ids = 7"], r#"run/task/id = "c""#, ""),
        (&["flow/inputs/ids = []"], r#"run/task/id = "c""#, NO_TASK),
        (&[only_b], "run/task/id = 7", NO_TASK),
        (&[only_b], "run/task = {}", NO_TASK),
        (&[&format!(r#"flow/inputs/ids = ["{long}a"]"#)], &format!(r#"run/task/id = "{long}a""#), ""),
        (&[&format!(r#"flow/inputs/ids = ["{long}a"]"#)], &format!(r#"run/task/id = "{long}b""#), NO_TASK),
    ]);
}

fn judged(judge: &str, members: &str) -> String {
    format!("run/signals = [{}]", score(&format!(r#""source":{{"kind":"judge"{judge}}},{members}"#)))
}

fn judges(ranges: &[&str]) -> String {
    let judge = |range: &&str| format!(r#"{{"id":"j","kind":"person","scale":"linear","range":{range}}}"#);
    format!("flow/judges = [{}]", ranges.iter().map(judge).collect::<Vec<_>>().join(","))
}

#[test]
fn judged_scores_name_a_judge_and_lie_in_a_range_of_it() {
    let by_j = |value: &str| judged(r#","ref":"j""#, &format!(r#""value":{value}"#));
    let (unknown, outside) = ("W219 run/signals/0/source", "W220 run/signals/0/value");
    let (low, high, none) = (judges(&["[1,5]"]), judges(&["[6,9]"]), judges(&["[]"]));
    let recorded = r#""value":7,"scale":"linear","ext":{"dev.loopmath.judge":{"range":[0,1]}}"#;
    expect_compared(&[
        (&[""], &by_j("null"), unknown),
        (&[&low], &judged("", r#""value":1"#), unknown),
        (&[&low], &judged(r#","ref":7"#, r#""value":1"#), unknown),
        (&[&low], &judged(r#","ref":"k""#, r#""value":99"#), unknown),
        (&["", &low], &by_j("5"), ""),
        (&[&low], &by_j("7"), outside),
        (&[&low], &by_j("null"), ""),
        (&[&low], &by_j("1e400"), "E195 run/signals/0/value"),
        (&[&low, &high], &by_j("7"), ""),
        (&[&low, &high], &by_j("5.5"), outside),
        (&[&none], &by_j("7"), ""),
        (&[&low, &none], &by_j("7"), outside),
        (&[&judges(&["[]", "[1,5]", "[6,9]"])], &by_j("7"), outside),
        (&[&low.replace("linear", "fraction")], &by_j("7"), ""),
        (&[&low], &judged(r#","ref":"j""#, recorded), &format!("{outside}, {outside}")),
        (&[""], &by_j("7").replace("judge", "ci"), ""),
    ]);
}

#[test]
fn only_a_run_that_its_flows_wholly_admit_is_settled() {
    let by_j = judged(r#","ref":"j""#, r#""value":3"#);
    assert!(compared(&[], "").1 && compared(&[ONLY_A], "").1 && compared(&[&judges(&["[]"])], &by_j).1);
    assert!(!compared(&[""], "").1 && !compared(&[&judges(&["[1,5]"])], &by_j).1 && !compared(&[], "-run/flow").1);
}

#[test]
fn a_flow_counts_the_runs_that_it_came_too_late_for() {
    let mut flows = Flows::new(&Default::default());
    let add = |flows: &mut Flows, changes| {
        let mut report = validate(&changed(flow(), changes));
        flows.add(&mut report);
        report.uncompared_runs()
    };
    for changes in ["", "", "run/flow/version = 2"] {
        flows.compare(&mut validate(&run_of_flow(changes)));
    }
    assert_eq!(add(&mut flows, ONLY_A), 2);
    flows.compare(&mut validate(&run_of_flow("")));
    assert_eq!([add(&mut flows, ONLY_A), add(&mut flows, "")], [0, 1]);
}

#[test]
fn findings_across_documents_are_capped_ignored_and_known_like_any_other() {
    let signals = list(3000, |_| score(r#""source":{"kind":"judge"},"value":1"#));
    let json = run_of_flow(&format!("run/signals = {signals}"));
    let compared = |change: &dyn Fn(&mut ocpcheck::Options)| {
        let validator = Validator::new(options(change));
        let (mut flows, mut report) = (Flows::new(validator.options()), validator.validate(json.as_bytes()));
        flows.add(&mut validate(&changed(flow(), "")));
        let added = flows.compare(&mut report).len();
        let added = added + ocpcheck::private::excuse(&mut report, &validator.options().baseline).len();
        (added, report.findings().count(), report.warnings(), report.baselined())
    };
    let pattern = "run.signals[*].source";
    assert_eq!(compared(&|options| options.max_findings = Some(7)), (7, 7, 3000, 0));
    assert_eq!(compared(&|options| options.ignore.push(format!("W219:{pattern}").parse().unwrap())), (0, 0, 0, 0));
    let known = ocpcheck::KnownCause::new(Code::W219, pattern, None, 2998);
    assert_eq!(compared(&|options| options.baseline = [known.clone()].into_iter().collect()), (2, 2, 2, 2998));
}
