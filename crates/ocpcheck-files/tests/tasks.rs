//! A run as tasks gives the rows of one local run.

use ocpcheck::{Code, Options};
use ocpcheck_files::baseline::{Baseline, Recorder};
use ocpcheck_files::task::{Gatherer, Plan};
use ocpcheck_files::{Input, Inputs, Row, Run};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::path::PathBuf;

fn sent<T: Serialize + DeserializeOwned>(value: T) -> T {
    serde_json::from_str(&serde_json::to_string(&value).unwrap()).unwrap()
}

fn in_one_run(paths: &[PathBuf], options: &Options) -> Vec<String> {
    let mut rows = Vec::new();
    let mut keep = |row: &Row<'_>| {
        row.json(options.max_findings.unwrap()).map(|json| rows.push(serde_json::to_string(&json).unwrap()))
    };
    Run::new(options.clone()).check(paths.iter().map(Input::file), &mut keep).unwrap();
    rows
}

fn in_tasks(paths: &[PathBuf], options: &Options, task_size: u64) -> Vec<String> {
    gather(paths, &Run::new(options.clone()), task_size)
}

/// All rows. A second run for the failures alone must give those of them that are not ok, and the same totals.
fn gather(paths: &[PathBuf], run: &Run, task_size: u64) -> Vec<String> {
    let [(rows, totals), (failures, same_totals)] = [false, true].map(|failures_only| {
        let (mut gatherer, mut rows) = (Gatherer::for_run(run), Vec::new());
        for task in Plan::new(paths.iter().map(Input::file), run, task_size).failures_only(failures_only) {
            let mut outcome = sent(sent(task.clone()).run(run, |_| unreachable!()).unwrap());
            gatherer.compare(&task, &mut outcome);
            rows.extend(gatherer.rows(outcome).unwrap());
        }
        rows.extend(std::iter::from_fn(|| gatherer.next_waiting_row().unwrap()));
        (rows, gatherer.totals)
    });
    assert!(rows.iter().filter(|row| row.contains(r#""ok":false"#)).eq(&failures));
    assert_eq!((totals.passed + totals.failed, totals.failed), (rows.len() as u64, failures.len() as u64));
    assert_eq!(totals, same_totals);
    rows
}

fn alone() -> String {
    in_slate("t").replace("slate", "other") + "\n"
}

fn in_slate(task: &str) -> String {
    let head = r#""ocp":"0.3","producer":{"name":"me","capabilities":{}},"privacy":{"profile":"full"},"nodes":[]"#;
    format!(r#"{{{head},"run":{{"id":"r","task":{{"id":"{task}"}},"slate":{{"id":"s","members":["r"]}}}}}}"#) + "\n"
}

fn files(folder: &tempfile::TempDir, contents: &[(&str, String)]) -> Vec<PathBuf> {
    let write = |(name, text): &(&str, String)| {
        std::fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name)
    };
    contents.iter().map(write).collect()
}

#[test]
fn a_range_may_end_at_any_byte() {
    let (folder, options) = (tempfile::tempdir().unwrap(), Options::default());
    let paths =
        files(&folder, &[("a.jsonl", "\u{feff}{}\n\n {}\r\n\u{feff}{}\nBZh9\n\n\n{\"ocp\":{\"line\":1}}\n{".into())]);
    let expected = in_one_run(&paths, &options);
    assert_eq!(expected.len(), 6);
    for task_size in 1..48 {
        assert_eq!(in_tasks(&paths, &options, task_size), expected, "{task_size}");
    }
}

#[test]
fn slates_are_compared_across_tasks() {
    let folder = tempfile::tempdir().unwrap();
    let lines = ["\n".into(), alone(), in_slate("t"), alone(), in_slate("other"), alone(), in_slate("t")].concat();
    let mut paths = files(&folder, &[("a.jsonl", lines), ("b.json", in_slate("t")), ("c.ocp.journal", in_slate("t"))]);
    paths.push(folder.path().join("missing"));
    type Change = fn(&mut Options);
    let changes: [Change; 4] = [
        |_| {},
        |options| options.fail_fast = true,
        |options| options.max_findings = Some(0),
        |options| options.ignore.push(Code::E194.into()),
    ];
    for (index, change) in changes.into_iter().enumerate() {
        let mut options = Options::default();
        change(&mut options);
        let expected = in_one_run(&paths, &options);
        assert_eq!(expected[3].contains("E194"), index < 3);
        for task_size in [100, 500, 1 << 20] {
            assert_eq!(in_tasks(&paths, &options, task_size), expected);
        }
    }
}

#[test]
fn the_outcome_of_passing_documents_is_only_their_count() {
    let (folder, run) = (tempfile::tempdir().unwrap(), Run::new(Options::default()));
    let paths = files(&folder, &[("a.jsonl", alone().repeat(1000))]);
    let task = Plan::new(paths.iter().map(Input::file), &run, u64::MAX).failures_only(true).next().unwrap();
    let outcome = serde_json::to_string(&task.run(&run, |_| unreachable!()).unwrap()).unwrap();
    assert!(outcome.len() < 100 && outcome.contains("1000"), "{outcome}");
}

#[test]
fn runs_are_compared_with_a_flow_in_a_later_task() {
    let run = r#"{"ocp":"0.4","run":{"flow":{"id":"f","version":1}}}"#.to_owned() + "\n";
    let flow = r#"{"ocp":"0.4","kind":"flow","flow":{"id":"f","version":1,"inputs":{"ids":[]}}}"#;
    let (folder, options) = (tempfile::tempdir().unwrap(), Options::default());
    let paths =
        files(&folder, &[("a.jsonl", in_slate("t") + &run.repeat(5) + &in_slate("other")), ("flow.json", flow.into())]);
    let expected = in_one_run(&paths, &options);
    assert_eq!(expected.iter().filter(|row| row.contains("run.task.id")).count(), 6);
    for task_size in [60, 1 << 20] {
        assert_eq!(in_tasks(&paths, &options, task_size), expected);
    }
}

#[test]
fn a_baseline_follows_its_runs_across_tasks() {
    let run = |id: usize, faults: usize| {
        format!(r#"{{"ocp":"0.3","run":{{"id":"r{id}"}},"nodes":[{}]}}"#, vec!["{}"; faults].join(",")) + "\n"
    };
    let (folder, options) = (tempfile::tempdir().unwrap(), Options::default());
    let paths = files(&folder, &[("a.jsonl", (0..6).map(|id| run(id, id)).collect())]);
    let (known, mut inputs) = (folder.path().join("known.json"), Inputs::new(&options));
    let mut recorder = Recorder::create(&known, &mut inputs, &options).unwrap();
    Run::new(options.clone()).check(paths.iter().map(Input::file), &mut recorder).unwrap();
    assert!(recorder.commit().unwrap());

    files(&folder, &[("a.jsonl", [run(3, 3), run(4, 5), run(9, 1), run(3, 3), run(5, 5)].concat())]);
    let run = Run::new(options.clone()).with_baseline(Baseline::read(&known, &options).unwrap());
    let (mut expected, mut errors) = (Vec::new(), Vec::new());
    let mut keep = |row: &Row<'_>| {
        errors.push(row.report.errors());
        row.json(1000).map(|json| expected.push(serde_json::to_string(&json).unwrap()))
    };
    run.check(paths.iter().map(Input::file), &mut keep).unwrap();
    assert_eq!(errors, [8, 2, 4, 0, 0]);
    for task_size in [40, 1 << 20] {
        assert_eq!(gather(&paths, &run, task_size), expected);
    }
}
