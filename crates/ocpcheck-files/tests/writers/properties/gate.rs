//! What `validate` and `filter` promise for JSON Lines in a damaged archive.

use super::archive::{Codec, Damaged, Harm};
use super::{Choices, input, options};
use ocpcheck::Status;
use ocpcheck_files::filter::Filter;
use ocpcheck_files::rewrite::Destination;
use ocpcheck_files::{Input, Row, Run};
use std::io;

/// Runs that are much alike, so that codes which are made up give runs that look real.
pub fn runs(ids: impl Iterator<Item = usize>) -> String {
    let header = r#""ocp":"0.1","producer":{"name":"p"},"privacy":{"profile":"full"}"#;
    ids.map(|id| format!("{{{header},\"run\":{{\"id\":\"r{id}\"}},\"nodes\":[]}}\n")).collect()
}

/// The status of each row, and the lines of the runs that pass.
#[derive(Default, PartialEq)]
pub struct Verdicts {
    pub statuses: Vec<Status>,
    pub passed: String,
    /// The messages of all findings.
    pub messages: String,
}

impl Verdicts {
    fn add(&mut self, row: &Row<'_>) -> io::Result<()> {
        self.statuses.push(row.report.status());
        self.messages.extend(row.causes().map(|cause| cause.first.message));
        Ok(())
    }

    pub fn of_validate(input: Input) -> Self {
        let mut verdicts = Self::default();
        let mut add = |row: &Row<'_>| {
            let id = row.report.identity().and_then(|identity| identity.run_id()).filter(|_| row.passes());
            let number = |id: &str| id.strip_prefix('r').and_then(|id| id.parse().ok()).unwrap_or(usize::MAX);
            verdicts.passed += &runs(id.map(number).into_iter());
            verdicts.add(row)
        };
        Run::new(options()).check([input], &mut add).unwrap();
        verdicts
    }

    pub fn of_filter(input: Input) -> Self {
        let (mut verdicts, mut passed) = (Self::default(), Vec::new());
        let mut filter = Filter::new(Destination::Stream(&mut passed), None);
        filter.prepare_input(&input).unwrap();
        filter.run(&Run::new(options()), [input], &mut |row: &Row<'_>| verdicts.add(row)).unwrap();
        Self { passed: String::from_utf8(passed).unwrap(), ..verdicts }
    }

    /// Whether each run that passes is one of the `text`, and in its order.
    pub fn is_original(&self, text: &str) -> bool {
        let mut original = text.lines();
        self.passed.lines().all(|line| original.any(|original| original == line))
    }

    /// Whether each whole line of a part of the `text` passes.
    fn has_all(&self, text: &str, part: std::ops::Range<usize>) -> bool {
        let start = text[..part.start].rfind('\n').map_or(0, |end| end + 1);
        let mut lines = text[start..part.end.max(start)].split_inclusive('\n').skip(usize::from(start < part.start));
        lines.all(|line| !line.ends_with('\n') || self.passed.contains(line))
    }
}

/// No run is invented, the whole members after the damage are reached, and no altered run of a file goes on.
pub fn lines(bytes: &[u8]) {
    let choices = &mut Choices::new(bytes);
    let (count, stride) = (choices.pick(&[3, 1, 12, 60, 250]), choices.pick(&[1, 7919]));
    let text = runs((0..count).map(|index| index * stride));
    let damaged = Damaged::new(text.as_bytes(), choices);
    let file = tempfile::Builder::new().suffix(".jsonl").tempfile().unwrap();
    std::fs::write(&file, &damaged.bytes).unwrap();

    let checked = Verdicts::of_validate(input("a.jsonl", &damaged.bytes, choices));
    assert!(checked == Verdicts::of_validate(Input::file(&file)), "a file differs from a pipe: {damaged:?}");
    let may_be_unnoticed = damaged.may_go_unnoticed(checked.messages.contains("cut off"));
    assert!(damaged.alters() || checked.is_original(&text), "{damaged:?}");
    assert!(checked.has_all(&text, 0..damaged.decodable), "{damaged:?}");
    let reaches_rest = !may_be_unnoticed && !checked.statuses.contains(&Status::Unchecked);
    assert!(!reaches_rest || checked.has_all(&text, damaged.after.clone()), "{damaged:?}");

    let from_file = Verdicts::of_filter(Input::file(&file));
    assert!(from_file.is_original(&text) || may_be_unnoticed, "{damaged:?}");
    assert!(!reaches_rest || from_file.has_all(&text, damaged.after.clone()), "{damaged:?}");
    if matches!(damaged.harm, Harm::None | Harm::Stray | Harm::Cut { nuls: 0 } | Harm::Torn { nuls: 0 }) {
        assert!(from_file.passed == checked.passed, "{damaged:?}");
    }

    let from_pipe = Verdicts::of_filter(input("a.jsonl", &damaged.bytes, choices));
    let has_warned = from_pipe.statuses.contains(&Status::Unchecked);
    assert!(from_pipe.passed == from_file.passed || has_warned || damaged.codec == Codec::Plain, "{damaged:?}");
}
