//! What the writers and `show` promise for any bytes at all, which the fuzzer spoils in ways that no crash would.

use super::Trickle;
use ocpcheck::journal::Journal;
use ocpcheck::rewrite::{Header, Outcome, Rewriter, Salvage};
use ocpcheck::show::Query;
use ocpcheck::{Options, Reason, Report, Validator, Version};
use std::io::Cursor;

fn options() -> Options {
    let mut options = Options::default();
    (options.threads, options.max_memory) = (1, 64 << 20);
    options
}

fn validate(bytes: &[u8], is_journal: bool) -> Report {
    let validator = Validator::new(options());
    if is_journal { Journal::reader(bytes).validate(&validator) } else { validator.validate(bytes) }
}

/// Runs a writer on the bytes at once and in pieces, which must come to the same. Returns a result that passes.
fn passing(bytes: &[u8], is_journal: bool, write: impl Fn(Trickle, &mut Vec<u8>) -> Outcome) -> Option<Vec<u8>> {
    let [whole, pieces] = [usize::MAX, 1 + bytes.len() % 40].map(|size| {
        let mut result = Vec::new();
        let outcome = write(Trickle(Cursor::new(bytes.into()), size), &mut result);
        assert_ne!(outcome.report.reason(), Some(Reason::Internal));
        outcome.is_usable.then_some((result, outcome.report.is_ok()))
    });
    assert!(whole == pieces, "the size of the reads matters");
    let (result, is_ok) = whole?;
    assert_eq!(validate(&result, is_journal).is_ok(), is_ok, "the verdict is not that on the result");
    is_ok.then_some(result)
}

fn salvage(bytes: &[u8], is_journal: bool, how: &Salvage) -> Option<Vec<u8>> {
    passing(bytes, is_journal, |input, out| match is_journal {
        true => {
            Journal::reader(input).salvage(&Validator::new(options()), out, how.rejecting_to(&mut Vec::new())).unwrap()
        }
        false => Rewriter::new(options()).salvage(input, out, how.rejecting_to(&mut Vec::new())).unwrap(),
    })
}

fn show(bytes: &[u8], is_journal: bool) {
    let paths = ["run", "nodes[1:3]", "edges[*].to", "ext"].map(|path| path.parse().unwrap());
    let query = Query::new(paths, ["build", "build.1"]);
    let [whole, pieces] = [usize::MAX, 1 + bytes.len() % 40].map(|size| {
        let (input, mut lines) = (Trickle(Cursor::new(bytes.into()), size), Vec::new());
        let shown = match is_journal {
            true => Journal::reader(input).show(&Validator::new(options()), &query, &mut lines),
            false => query.show(options(), input, &mut lines),
        };
        (shown.unwrap().is_ok(), lines)
    });
    assert!(whole == pieces, "the size of the reads matters");
}

/// Nothing panics, the size of the reads does not matter, a result's verdict is true, and what passes is left as it is.
pub fn any_bytes(bytes: &[u8]) {
    let (is_journal, mut how) = (bytes.len() % 2 == 1, Salvage::default());
    match bytes.len() / 2 % 4 {
        0 => {}
        1 => (how.drop_dangling, how.header) = (true, Header::parse(br#"{"ocp":"0.1","run":{"id":"r"}}"#).unwrap()),
        _ => how.drop_invalid = true,
    }
    let salvaged = salvage(bytes, is_journal, &how);
    if !is_journal && validate(bytes, false).is_ok() {
        assert!(salvaged.as_deref() == Some(bytes), "a valid document has changed");
    }
    if let Some(first) = salvaged {
        assert!(salvage(&first, is_journal, &how) == Some(first), "a second salvage has changed the result");
    }
    passing(bytes, false, |input, out| match is_journal {
        true => Journal::reader(input).assemble(&Validator::new(options()), out).unwrap(),
        false => {
            let mut rewriter = Rewriter::new(options());
            rewriter.to_version = Version::V0_4;
            rewriter.migrate(input, out).unwrap()
        }
    });
    show(bytes, is_journal);
}
