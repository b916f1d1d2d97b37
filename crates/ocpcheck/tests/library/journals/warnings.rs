//! X013 to X015, the errors by which assembling a journal loses data.

use super::*;

fn attempt(id: &str, status: &str) -> String {
    format!(r#"{{"attempts":[{{"id":"{id}","node":"a","status":"{status}"}}]}}"#)
}

#[test]
fn a_line_without_a_member_of_ocp_is_stray() {
    let lines = [
        (r#"{"at":"yesterday","type":"note"}"#, true),
        (r#"{"event":[{"nodes":[]}]}"#, true),
        (r#"{"id":"b","kind":"impl"}"#, true),
        (r#"{"kind":["run"],"x":"run"}"#, true),
        (r#"{"\u0078":1}"#, true),
        ("{}", false),
        ("{ }", false),
        (r#"{"kind":"run"}"#, false),
        (r#"{"\u006bind":"fl\u006fw"}"#, false),
        (r#"{"flow":{}}"#, false),
        (r#"{"id":"b","ext":{}}"#, false),
        (r#"{"x":1,"edges":[]}"#, false),
        (" ", false),
    ];
    for (line, is_stray) in lines {
        let text = journal(&[NODE, &format!(" {line}")]);
        for batch in [None, Some(1)] {
            let validator = tuned(Options::default(), Tuning { batch, ..Tuning::default() });
            let (told, outcome) = watch(text.as_bytes(), &validator);
            for mut findings in [told, outcome.findings] {
                findings.retain(|finding| finding.code == Code::X013);
                assert_eq!(places(&findings), Vec::from_iter(is_stray.then_some("X013 3:2")), "{line}");
            }
        }
        assert_eq!(check(&text).status, if is_stray { Status::Fail } else { Status::Pass }, "{line}");
    }
    // Nothing in a lost line counts.
    assert_eq!(check(journal(&[NODE, r#"{"x":1}{"run":{"id":"r2"}}"#])).brief(), ["E001"]);
}

#[test]
fn the_errors_are_live() {
    let (failed, done) = (attempt("t", "failed"), attempt("t", "done"));
    let text = journal(&[NODE, &failed, &done, r#"{"run":{"id":"r2"}}"#, r#"{"event":[]}"#]);
    let validator = Validator::new(options(|it| it.ignore = vec![Code::W131.into()]));
    let (file, told) = (file(text.as_bytes()), std::cell::RefCell::new(Vec::new()));
    let wait = |reached: ocpcheck::Reached| {
        if reached.offset == 0 {
            return Ok(Next::ReadTo(text.len() as u64));
        }
        assert_eq!(places(&told.borrow()), ["X015 4:14", "X014 5:2", "X013 6:1"]);
        Ok(Next::End)
    };
    let report = Journal::followed(&file, wait).watch(&validator, |finding| {
        told.borrow_mut().push(finding.clone());
        ControlFlow::Continue(())
    });
    assert_eq!(Outcome::of(&report).findings, told.into_inner());
}

#[test]
fn the_errors_are_those_of_a_plain_reading_in_any_budget() {
    for seed in 0..12 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (mut lines, mut expected) = (vec![NODE.to_owned()], Vec::new());
        let (mut attempts, mut run) = (Vec::<(String, &str)>::new(), "r1");
        let (count, ids) = if seed < 2 { (2500, 1500) } else { (100, 20) };
        for line in 3..count {
            let (id, status) =
                (format!("t{}", rng.usize(..ids)), ["working", "done", "failed", "rejected"][rng.usize(..4)]);
            if rng.u8(..10) == 0 {
                let earlier = std::mem::replace(&mut run, ["r1", "r2"][rng.usize(..2)]);
                lines.push(format!(r#"{{"run":{{"id":"{run}"}}}}"#));
                expected.extend((earlier != run).then(|| (line, "$['run']['id']".to_owned())));
                continue;
            }
            lines.push(attempt(&id, status));
            let Some(index) = attempts.iter().position(|(other, _)| *other == id) else {
                attempts.push((id, status));
                continue;
            };
            let earlier = std::mem::replace(&mut attempts[index].1, status);
            let is_undone = earlier != status && (earlier == "failed" || status == "working");
            expected.extend(is_undone.then(|| (line, format!("$['attempts'][{index}]['status']"))));
        }
        let text = journal(&Vec::from_iter(lines.iter().map(String::as_str)));
        let (batch, spill_past) = [(None, None), (Some(8), Some(600)), (Some(100), Some(0))][seed as usize % 3];
        let check = |baseline: Vec<KnownCause>| {
            let mut options = options(|options| options.max_findings = None);
            (options.ignore, options.baseline) = (vec![Code::W131.into()], baseline.into_iter().collect());
            let validator = tuned(options, Tuning { batch, spill_past, ..Tuning::default() });
            let (mut told, outcome) = watch(text.as_bytes(), &validator);
            told.sort_by_key(|finding| finding.position.offset);
            assert_eq!(told, outcome.findings, "seed {seed}");
            Vec::from_iter(told.into_iter().map(|finding| (finding.position.line, finding.path)))
        };
        assert_eq!(check(Vec::new()), expected, "seed {seed}");

        // A baseline leaves out the first of them, by their offsets.
        let mut attempts = 0;
        expected.retain(|(_, path)| {
            attempts += usize::from(path.contains("attempts"));
            !path.contains("attempts") || attempts > 5
        });
        assert_eq!(check(vec![KnownCause::new(Code::X015, "attempts[*].status", None, 5)]), expected, "seed {seed}");
    }
}

#[test]
fn only_a_retry_that_reuses_an_id_is_x015() {
    let statuses = ["done", "failed", "rejected", "canceled", "settled_unverified", "lost", "queued", "working", "odd"];
    for (earlier, later) in (0..9).flat_map(|earlier| (0..9).map(move |later| (earlier, later))) {
        let is_retry = earlier < 6 && (6..8).contains(&later) || earlier == 1 && later != 1;
        let text = journal(&[NODE, &attempt("t", statuses[earlier]), &attempt("t", statuses[later])]);
        let (told, outcome) = watch(text.as_bytes(), &Validator::default());
        for findings in [told, outcome.findings] {
            assert_eq!(findings.iter().filter(|it| it.code == Code::X015).count(), usize::from(is_retry), "{text}");
        }
    }
}

#[test]
fn every_way_of_checking_fails_them_unless_they_are_ignored() {
    let retried = format!("{}\n{}", attempt("t", "failed"), attempt("t", "working"));
    for (code, lines) in
        [(Code::X013, r#"{"event":[]}"#), (Code::X014, r#"{"run":{"id":"r2"}}"#), (Code::X015, &retried)]
    {
        let text = journal(&[NODE, lines, NODE]);
        for (partial, fail_fast, status) in
            [(false, false, Status::Fail), (true, false, Status::Fail), (false, true, Status::Stopped)]
        {
            let outcome = check_with(&text, |it| (it.partial, it.fail_fast) = (partial, fail_fast));
            assert_eq!((outcome.status, outcome.counts), (status, vec![(code, 1)]));
            let ignored =
                check_with(&text, |it| (it.partial, it.fail_fast, it.ignore) = (partial, fail_fast, vec![code.into()]));
            assert_eq!(ignored.status, if partial { Status::Partial } else { Status::Pass });
        }
        let assembles = |ignore: Vec<Code>| {
            let validator = Validator::new(options(|it| it.ignore = ignoring(&ignore)));
            Journal::reader(text.as_bytes()).assemble(&validator, io::sink()).unwrap().is_usable
        };
        assert!(!assembles(vec![]) && assembles(vec![code]));
        let mut how = Salvage::default();
        how.drop_invalid = true;
        assert_eq!(salvage(&text, &how).0, text);
    }
    let before_the_header = check_with("{\"event\":[]}\n", |it| it.partial = true);
    assert_eq!(before_the_header.brief(), ["X013"]);
}
