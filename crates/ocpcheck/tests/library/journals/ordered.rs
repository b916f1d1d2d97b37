//! A producer that defines each id before it names it.

use super::*;

const EDGE: &str = r#"{"edges":[{"from":"a","to":"b","tier":"reported"}]}"#;
const LATER: &str = r#"{"nodes":[{"id":"b","kind":"impl"}]}"#;
const SAME_LINE: &str = r#"{"edges":[{"from":"a","to":"c","tier":"reported"}],"nodes":[{"id":"c","kind":"impl"}]}"#;

#[test]
fn a_reference_that_dangles_at_its_line_is_told_at_once_and_once() {
    for batch in [None, Some(1)] {
        let validator = tuned(options(|options| options.ordered = true), Tuning { batch, ..Tuning::default() });
        let (told, outcome) = watch(journal(&[NODE, SAME_LINE, EDGE, LATER]).as_bytes(), &validator);
        assert_eq!((places(&told), outcome.status), (vec!["E111 4:11".into()], Status::Pass));
        let (told, outcome) = watch(journal(&[NODE, EDGE, BAD_NODE]).as_bytes(), &validator);
        assert_eq!((places(&told), told), (vec!["E111 3:11".into(), "E010 4:11".into()], outcome.findings));
    }
}

#[test]
fn fail_fast_stops_at_it_and_partial_forgives_it_only_once_it_is_mended() {
    let stopped = check_with(journal(&[NODE, SAME_LINE, EDGE, LATER]), |it| (it.ordered, it.fail_fast) = (true, true));
    assert_eq!((stopped.status, places(&stopped.findings)), (Status::Stopped, vec!["E111 4:11".into()]));

    let partial = |lines: &[&str], ordered| check_with(journal(lines), |it| (it.ordered, it.partial) = (ordered, true));
    assert_eq!(partial(&[NODE, EDGE], false).status, Status::Partial);
    assert_eq!(partial(&[NODE, EDGE], true).brief(), ["E111 edges/0/to"]);
    assert_eq!(partial(&[EDGE], true).brief(), ["E110 edges/0/from", "E111 edges/0/to"]);
    assert_eq!(partial(&[NODE, EDGE, LATER], true).status, Status::Partial);
}

#[test]
fn the_report_on_a_finished_journal_does_not_change() {
    for seed in 0..40 {
        let text = String::from_iter(generated(seed).iter().map(|line| format!("{line}\n")));
        let validator = Validator::new(options(|options| options.ordered = true));
        let (told, outcome) = watch(text.as_bytes(), &validator);
        assert_eq!(outcome, check(&text), "seed {seed}");
        for finding in &outcome.findings {
            let times = |among: &[Finding]| among.iter().filter(|&other| other == finding).count();
            assert_eq!(times(&told), times(&outcome.findings), "seed {seed}: {finding:?}");
        }
    }
}
