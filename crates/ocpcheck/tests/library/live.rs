//! Findings as they become certain, and fail-fast.

use crate::oracle::{self, Choices};
use crate::support::*;
use ocpcheck::{Code, Status, Validator};
use std::cell::Cell;
use std::io::{self, Read};
use std::ops::ControlFlow;

/// Stands for a producer that stalls: notes that it has been waited for.
struct Stall<'c>(&'c Cell<bool>);

impl Read for Stall<'_> {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.set(true);
        Ok(0)
    }
}

/// The codes that are announced before the check waits for more than `json`.
fn before_the_stall(json: &str) -> Vec<Code> {
    let (stalled, mut codes) = (Cell::new(false), Vec::new());
    Validator::new(options(|options| options.threads = 4)).watch(json.as_bytes().chain(Stall(&stalled)), |finding| {
        codes.extend((!stalled.get()).then_some(finding.code));
        ControlFlow::Continue(())
    });
    codes
}

#[test]
fn a_stall_in_a_list_holds_back_no_finding() {
    for count in [1, 20_000] {
        for tail in ["", ",", r#",{"id":"n"#] {
            let json = format!(r#"{{"nodes":{},{{"id":"n0","kind":"impl"}}{tail}"#, nodes(count).trim_end_matches(']'));
            assert_eq!(before_the_stall(&json), [Code::E100]);
        }
    }
}

#[test]
fn a_finding_waits_for_what_it_depends_on() {
    let attempts = r#"{"attempts":[{"id":"t","node":"a","status":"working","cost":{}}]"#;
    assert_eq!(before_the_stall(attempts), []);
    assert_eq!(before_the_stall(&format!(r#"{attempts},"ocp":"0.3""#)), []);
    assert_eq!(
        before_the_stall(&format!(r#"{attempts},"ocp":"0.3","producer":{{"name":"dagr"}}"#)),
        [Code::W180, Code::E171]
    );
}

#[test]
fn the_announced_findings_are_those_of_the_report() {
    let validator = Validator::default();
    for noise in (0..300).map(noise) {
        let choices = &mut Choices::new(&noise);
        let (json, mut announced) = (oracle::spell(&oracle::document(choices), choices), Vec::new());
        let mut outcome = Outcome::of(&validator.watch(&json[..], |finding| {
            announced.push(finding.clone());
            ControlFlow::Continue(())
        }));
        let listed = outcome.places();
        outcome.findings = announced;
        assert_eq!(outcome.places(), listed);
    }
}

#[test]
fn fail_fast_stops_at_the_first_certain_error_and_reads_no_more() {
    let open = format!(
        r#"{{"nodes":[{{"id":"w","kind":"odd"}},{}"#,
        &list(50_000, |_| r#"{"id":"a","kind":"impl"}"#.into())[1..]
    );
    let ext = r#"{"ext":{"ocp.x":[1,2,3"#;
    let closed = document(r#""nodes":[{"id":"a","kind":"impl","group":"g"}]"#);
    for (json, expected) in [(open, "E100 nodes/2"), (ext.into(), "E181 ext/ocp.x"), (closed, "E115 nodes/0/group")] {
        for threads in [1, 3] {
            let validator = Validator::new(options(|options| (options.fail_fast, options.threads) = (true, threads)));
            let stalled = Cell::new(false);
            let outcome = Outcome::of(&validator.validate(json.as_bytes().chain(Stall(&stalled))));
            assert_eq!(
                (outcome.status, outcome.brief(), stalled.get()),
                (Status::Stopped, vec![expected.into()], false)
            );
        }
    }
}

#[test]
fn a_check_that_the_watcher_ends_is_no_pass() {
    let json = document(r#""nodes":[{"id":"a","kind":"odd"}]"#);
    assert_eq!(Validator::default().watch(json.as_bytes(), |_| ControlFlow::Break(())).status(), Status::Stopped);
}

#[test]
fn a_join_in_parts_announces_the_first_findings() {
    let attempts = list(300, |at| format!(r#"{{"id":"t{at}","node":"n0","status":"working"}}"#));
    let edges = list(300, |at| format!(r#"{{"from":"n1","to":"n2","tier":"verified","from_attempt":"t{at}"}}"#));
    let json = document(&format!(r#""nodes":{},"attempts":{attempts},"edges":{edges}"#, nodes(3)));
    let tuning = Tuning { spill_past: Some(200), ..Tuning::default() };
    let mut announced = Vec::new();
    let report = tuned(options(|options| options.max_findings = Some(20)), tuning).watch(json.as_bytes(), |finding| {
        announced.push(finding.clone());
        ControlFlow::Continue(())
    });
    assert_eq!((report.errors(), &announced[19].path[..]), (300, "$['edges'][19]['from_attempt']"));
    assert_eq!(announced, Outcome::of(&report).findings);
}
