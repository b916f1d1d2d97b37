//! The budget, spilling and floods. Resident memory itself is the benchmarks' business.

mod growth;

use crate::support::*;
use ocpcheck::{Advice, Code, Reason, Status, Validator};
use std::io::Read;

const MIB: u64 = 1 << 20;

fn within(max_memory: u64) -> Validator {
    Validator::new(options(|options| options.max_memory = max_memory))
}

/// Edges first, so that every reference is a forward one. The last edge dangles, and closes no cycle.
fn chain(count: usize) -> String {
    let edges = list(count, |at| format!(r#"{{"from":"{at:060}","to":"{:060}","tier":"verified"}}"#, at + 1));
    let nodes = list(count + 1, |at| format!(r#"{{"id":"{:060}","kind":"impl"}}"#, at % count));
    document(&format!(r#""edges":{edges},"nodes":{nodes}"#))
}

#[test]
fn the_least_budget_spills_and_gives_the_same_report() {
    let json = chain(120_000);
    let (bounded, unbounded) = (within(24 * MIB).validate(json.as_bytes()), within(u64::MAX).validate(json.as_bytes()));
    assert!(bounded.stats().spilled > 7_000_000 && unbounded.stats().spilled == 0);
    assert_eq!(Outcome::of(&bounded), Outcome::of(&unbounded));
    assert_eq!(Outcome::of(&bounded).brief(), ["E100 nodes/120000", "E111 edges/119999/to"]);
}

#[test]
fn a_refusal_names_a_budget_that_does() {
    let record = format!(r#""nodes":[{{"id":"a","kind":"impl","x":"{}"}}]"#, "x".repeat(6 << 20));
    for (json, budget) in [(document(r#""nodes":[]"#), MIB), (document(&record), 24 * MIB)] {
        let report = within(budget).validate(json.as_bytes());
        assert_eq!((report.status(), report.reason()), (Status::Unchecked, Some(Reason::Memory)));
        let Some(Advice::MaxMemory(enough)) = report.advice() else { panic!("{:?}", report.advice()) };
        assert!(Outcome::of(&report).only().message.contains(&format!("{} MiB", enough / MIB)));
        assert_eq!(within(enough).validate(json.as_bytes()).status(), Status::Pass);
    }
}

#[test]
fn a_missing_spill_folder_matters_only_when_it_is_needed() {
    let options = options(|options| options.temp_dir = Some(testdata("no such folder")));
    let json = chain(100);
    assert_eq!(Validator::new(options.clone()).validate(json.as_bytes()).status(), Status::Fail);

    let report = tuned(options, Tuning { spill_past: Some(0), ..Tuning::default() }).validate(json.as_bytes());
    assert_eq!((report.reason(), report.advice()), (Some(Reason::Spill), Some(Advice::TempDir)));
    assert!(Outcome::of(&report).only().message.contains("no such folder"));
}

#[test]
fn a_flood_is_counted_exactly_and_hides_no_other_code() {
    let nodes = list(60_001, |at| format!(r#"{{"id":"n{}","kind":"impl","group":"g{at}"}}"#, at % 60_000));
    for members in [format!(r#""groups":[],"nodes":{nodes}"#), format!(r#""nodes":{nodes}"#)] {
        let listed = |cap| {
            check_with(document(&members), |options| (options.max_findings, options.max_memory) = (cap, 24 * MIB))
        };
        let (none, two, all) = (listed(Some(0)), listed(Some(2)), listed(None));
        assert!([&none, &two, &all].iter().all(|outcome| outcome.counts == [(Code::E100, 1), (Code::E115, 60_001)]));
        assert_eq!((none.status, none.findings.len()), (Status::Fail, 0));
        assert_eq!(two.brief(), ["E100 nodes/60000", "E115 nodes/0/group", "E115 nodes/1/group"]);
        assert_eq!(all.findings.len(), 60_002);
        assert!(all.findings.is_sorted_by_key(|finding| (finding.position.offset, finding.code)));
    }
}

#[test]
fn ext_and_unknown_members_may_be_larger_than_the_budget() {
    let filler = || std::io::repeat(b'x').take(25 * MIB);
    let (head, middle, tail) = (
        format!(r#"{{{HEAD},"nodes":[],"ext":{{"a":""#),
        r#"","ocp.x":1},"other":[""#,
        r#"",{"ext":{"dev.dagr.x":1}}]}"#,
    );
    let json = head.as_bytes().chain(filler()).chain(middle.as_bytes()).chain(filler()).chain(tail.as_bytes());
    assert_eq!(
        Outcome::of(&within(24 * MIB).validate(json)).brief(),
        ["E181 ext/ocp.x", "W182 other/1/ext/dev.dagr.x"]
    );
}

#[test]
fn a_torn_write_is_a_syntax_error_at_its_place_however_much_follows() {
    let head = format!(r#"{{{HEAD},"nodes":[{{"id":"a","kind":"impl"}},{{"id":"b","kind":"im{{""#);
    let json = head.as_bytes().chain(&b"id"[..]).chain(std::io::repeat(b' ').take(30 * MIB));
    let report = within(24 * MIB).validate(json);
    assert_eq!((report.status(), Outcome::of(&report).only().position.offset), (Status::Fail, head.len() as u64));
    assert!(report.lost().is_some_and(|lost| lost.bytes > 30 * MIB));
}

#[test]
fn an_endless_record_is_refused_at_the_limit() {
    let json = br#"{"nodes":[{"id":"a"},{"id":"#.chain(std::io::repeat(b' '));
    let outcome = Outcome::of(&within(24 * MIB).validate(json));
    assert_eq!((outcome.reason, outcome.only().position.offset), (Some(Reason::Limit), 21));
    assert!(outcome.only().message.contains("256 MiB"));
}

#[test]
fn the_budget_that_is_named_for_many_keys_does() {
    let keys = list(400_000, |at| format!(r#""k{at}":0"#));
    let json = document(&format!(r#""nodes":[],"ext":{{{}}}"#, keys.trim_matches(['[', ']'])));
    let check =
        |budget| Validator::new(options(|it| (it.strict, it.max_memory) = (true, budget))).validate(json.as_bytes());
    let report = check(24 * MIB);
    let Some(Advice::MaxMemory(enough)) = report.advice() else { panic!("{report:?}") };
    assert!(Outcome::of(&report).only().message.contains("floor"));
    assert_eq!(check(enough).status(), Status::Pass);
}

#[test]
fn a_guest_sets_nothing_aside_for_the_process() {
    let reason = |own_memory_only| {
        let mut options = options(|it| (it.max_memory, it.own_memory_only) = (24 * MIB, own_memory_only));
        let _lease = options.lease(7 * MIB);
        Validator::new(options).validate(document(r#""nodes":[]"#).as_bytes()).reason()
    };
    assert_eq!([reason(false), reason(true)], [Some(Reason::Memory), None]);
}

#[test]
fn a_long_record_allocates_no_more_than_the_budget_that_was_named_for_it() {
    for consumer in [|at| format!("\"c{at}\""), |at| format!("{at}"), |_| "\"c\"".into()] as [fn(usize) -> String; 3] {
        let json =
            document(&format!(r#""artifacts":[{{"id":"f","consumers":{}}}],"nodes":[]"#, list(66_000, consumer)));
        let check =
            |budget| Validator::new(options(|it| (it.threads, it.max_memory) = (1, budget))).validate(json.as_bytes());
        let Some(Advice::MaxMemory(enough)) = check(24 * MIB).advice() else { panic!("it was not refused") };
        let peak = allocation_counter::measure(|| assert_eq!(check(enough).status(), Status::Fail)).bytes_max;
        assert!(peak + 5 * MIB < enough, "{peak} of {enough}");
    }
}

#[test]
fn a_long_record_that_mentions_few_ids_needs_no_room_for_its_tokens() {
    let (labels, zeros) = (list(100_000, |at| format!(r#""k{at}":"""#)), list(500_000, |_| "0".into()));
    for member in [
        format!(r#""labels":{{{}}}"#, labels.trim_matches(['[', ']'])),
        format!(r#""ext":{{"com.example.a":{zeros}}}"#),
    ] {
        let json = document(&format!(r#""nodes":[{{"id":"a","kind":"impl",{member}}}]"#));
        for strict in [false, true] {
            let options = options(|it| (it.max_memory, it.pedantic, it.strict) = (24 * MIB, true, strict));
            assert_eq!(Validator::new(options).validate(json.as_bytes()).status(), Status::Pass);
        }
    }
}

#[test]
fn a_record_with_more_ids_than_a_batch_may_have_gets_the_same_findings() {
    let transfers = list(3000, |at| format!(r#""t{}":{{}}"#, at % 2900));
    let artifact = |at| {
        let (consumers, transfers) =
            (list(3000 * (at % 2), |at| format!(r#""c{at}""#)), transfers.trim_matches(['[', ']']));
        format!(r#"{{"id":"f{}","consumers":{consumers},"transfer_tokens":{{{transfers}}}}}"#, at % 3)
    };
    let (artifacts, attempts) = (list(4, artifact), r#"[{"id":"c1","node":"n0","status":"working"}]"#);
    for lists in [
        format!(r#""artifacts":{artifacts},"attempts":{attempts}"#),
        format!(r#""attempts":{attempts},"artifacts":{artifacts}"#),
    ] {
        let json = document(&format!(r#""nodes":{},{lists}"#, nodes(1)));
        let options = options(|it| (it.pedantic, it.max_findings, it.max_memory) = (true, None, 4096 * MIB));
        let whole = Outcome::of(&Validator::new(options.clone()).validate(json.as_bytes()));
        assert!(whole.counts.contains(&(Code::X007, 4 * 2900)));
        for spill_past in [None, Some(0)] {
            let validator = tuned(options.clone(), Tuning { batch: Some(256), spill_past, ..Tuning::default() });
            assert_eq!(Outcome::of(&validator.validate(json.as_bytes())), whole);
        }
    }
}
