//! Runs the `console` examples of the README and of docs/, and compares what they print with what the pages show.
//!
//! docs/contributing.md says how to add an example.

use crate::support::*;
use snapbox::filter::NormalizeToExpected;
use snapbox::{Data, assert_data_eq};
use std::path::{Path, PathBuf};

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// Runs a line with the functions of testdata/manual.sh. Its standard error is part of its output.
fn run(folder: &Folder, line: &str) -> Ran {
    folder.bash(&format!("exec 2>&1; set -o pipefail; . testdata/manual.sh\n{line}"))
}

/// What a command prints, with the elisions of the `shown` text wherever they still fit. If none is shown, nothing.
fn output(folder: &Folder, command: &str, shown: &str) -> String {
    let ran = run(folder, command);
    if shown.is_empty() && ran.code < 2 {
        return String::new();
    }
    assert!(!shown.is_empty(), "{command}: {ran:?}");
    NormalizeToExpected::new().redact().normalize(Data::text(ran.out), &Data::text(shown)).render().unwrap()
}

/// A page as it should be, and how many commands it has. They all run in one folder.
fn refreshed(page: &str) -> (String, usize) {
    let folder = Folder::new().with_link("testdata", repository().join("testdata").to_str().unwrap());
    let (mut lines, mut text, mut commands) = (page.split_inclusive('\n').peekable(), String::new(), 0);
    while let Some(line) = lines.next() {
        text += line;
        if let Some(setup) = line.strip_prefix("<!-- $ ").and_then(|rest| rest.strip_suffix("-->\n")) {
            let ran = run(&folder, setup);
            assert_eq!(ran.code, 0, "{setup}: {ran:?}");
        }
        while let Some(command) = lines.next_if(|next| line == "```console\n" && *next != "```\n") {
            let is_output = |next: &&str| !next.starts_with("$ ") && *next != "```\n";
            let shown: String = std::iter::from_fn(|| lines.next_if(is_output)).collect();
            text += command;
            text += &output(&folder, command.strip_prefix("$ ").expect("an example starts with `$ `"), &shown);
            commands += 1;
        }
    }
    (text, commands)
}

#[test]
fn every_example_prints_what_its_page_shows() {
    let docs = std::fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut commands = 0;
    for path in
        docs.filter(|path| path.extension().is_some_and(|it| it == "md")).chain([repository().join("README.md")])
    {
        let (text, count) = refreshed(&std::fs::read_to_string(&path).unwrap());
        assert_data_eq!(text, Data::read_from(&path, None).raw());
        commands += count;
    }
    assert!(commands > 10);
}
