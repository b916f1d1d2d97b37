use super::{Gatherer, Plan};
use crate::{Input, Row, Run};
use ocpcheck::{Code, Options};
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

/// Also returns how many tasks ran again.
fn in_tasks(paths: &[PathBuf], options: &Options, task_size: u64) -> (Vec<String>, usize) {
    let (run, mut gatherer) = (Run::new(options.clone()), Gatherer::new(options));
    let (mut rows, mut repeats) = (Vec::new(), 0);
    for task in Plan::new(paths.iter().map(Input::file), &run, task_size) {
        let check = |task| sent(sent::<super::Task>(task).run(&run, |_| unreachable!()).unwrap());
        let mut outcome = check(task.clone());
        if let Some(again) = gatherer.compare(&task, &mut outcome) {
            (outcome, repeats) = (check(again), repeats + 1);
        }
        rows.extend(gatherer.rows(outcome).unwrap());
    }
    (rows, repeats)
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
        assert_eq!(in_tasks(&paths, &options, task_size), (expected.clone(), 0), "{task_size}");
    }
}

#[test]
fn only_a_task_that_differs_from_its_slate_runs_again() {
    let folder = tempfile::tempdir().unwrap();
    let lines = ["\n".into(), in_slate("t").repeat(3), in_slate("other"), in_slate("t")].concat();
    let mut paths = files(&folder, &[("a.jsonl", lines), ("b.json", in_slate("t")), ("c.ocp.journal", in_slate("t"))]);
    paths.push(folder.path().join("missing"));
    type Change = fn(&mut Options);
    let changes: [(Change, usize); 4] = [
        (|_| {}, 1),
        (|options| options.fail_fast = true, 1),
        (|options| options.max_findings = Some(0), 1),
        (|options| options.ignore.push(Code::E194), 0),
    ];
    for (change, repeats) in changes {
        let mut options = Options::default();
        change(&mut options);
        for task_size in [100, 500, 1 << 20] {
            assert_eq!(in_tasks(&paths, &options, task_size), (in_one_run(&paths, &options), repeats));
        }
    }
}
