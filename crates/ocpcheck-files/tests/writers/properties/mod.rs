//! What the writers promise for any cut, flipped bit, run of NULs or appended member, in each codec: each record that is
//! kept with exit 0 is a record of the original, and every whole record that can be decoded before the damage is kept.
//!
//! The tests and the fuzz targets share these properties. Each takes the bytes from which its choices are drawn.

pub mod any_bytes;
pub mod archive;
#[path = "../../../../ocpcheck/tests/library/oracle/choices.rs"]
mod choices;
pub mod gate;

use archive::{Codec, Damaged, Harm};
use choices::Choices;
use ocpcheck::Options;
use ocpcheck_files::rewrite::{Destination, Rewrite, Rewritten};
use ocpcheck_files::{Input, Row, Run};
use serde_json::Value;
use std::io::{self, Cursor, Read};
use std::ops::Range;

const HEADER: &str = r#""ocp":"0.1","producer":{"name":"p"},"privacy":{"profile":"full"},"run":{"id":"r"}"#;

/// A text, and where each of its nodes can be known to be whole.
#[derive(Default)]
struct Log {
    text: String,
    nodes: Vec<(Range<usize>, Value)>,
}

impl Log {
    /// Nodes that are much alike, so that codes which are made up give nodes that look real.
    fn push_nodes(&mut self, choices: &mut Choices<'_>, (before, after): (&str, &str), separator: &str) {
        let (count, stride) = (choices.pick(&[3, 1, 12, 60, 250]), choices.pick(&[1, 7919]));
        let title = "so ".repeat(choices.pick(&[0, 0, 2, 30]));
        for index in 0..count {
            self.text += if index > 0 { separator } else { "" };
            let (start, node) =
                (self.text.len(), format!(r#"{{"id":"n{}","kind":"impl","title":"{title}"}}"#, index * stride));
            self.text.extend([before, &node, after]);
            self.nodes.push((start..self.text.len(), serde_json::from_str(&node).unwrap()));
        }
    }

    fn journal(choices: &mut Choices<'_>) -> Self {
        let mut log = Self { text: format!("{{{HEADER},\"nodes\":[]}}\n"), ..Self::default() };
        log.push_nodes(choices, (r#"{"nodes":["#, "]}"), "\n");
        log.text.push('\n');
        log
    }

    fn document(choices: &mut Choices<'_>, separator: &str) -> Self {
        let mut log = Self { text: format!("{{{HEADER},\"nodes\":["), ..Self::default() };
        log.push_nodes(choices, ("", ""), separator);
        log.text += "]}\n";
        log
    }

    fn assert_original(&self, kept: &[Value], damaged: &Damaged) {
        let made_up = kept.iter().find(|kept| self.nodes.iter().all(|(_, node)| node != *kept));
        assert_eq!(made_up, None, "{damaged:?}");
    }

    fn assert_kept(&self, part: Range<usize>, kept: &[Value], damaged: &Damaged) {
        let whole = self.nodes.iter().filter(|(bytes, _)| part.start <= bytes.start && bytes.end <= part.end);
        assert_eq!(whole.map(|(_, node)| node).find(|node| !kept.contains(node)), None, "{damaged:?}");
    }
}

/// Gives so many bytes at a time, as a pipe may.
struct Trickle(Cursor<Vec<u8>>, usize);

impl Read for Trickle {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = out.len().min(self.1);
        self.0.read(&mut out[..count])
    }
}

fn input(name: &str, bytes: &[u8], choices: &mut Choices<'_>) -> Input {
    Input::reader(name, Trickle(Cursor::new(bytes.into()), choices.pick(&[usize::MAX, usize::MAX, 100, 7, 1])))
}

fn options() -> Options {
    let mut options = Options::default();
    (options.threads, options.max_memory) = (1, 64 << 20);
    options
}

fn rewrite() -> Rewrite {
    Rewrite::new(options())
}

fn salvaged(input: Input) -> (Rewritten, Vec<u8>) {
    let mut result = Vec::new();
    (rewrite().salvage(input, Destination::Stream(&mut result), &Default::default()).unwrap(), result)
}

/// The nodes of a document or a journal. An altered one may hold what serde_json refuses, such as half a surrogate.
fn nodes<'j>(objects: impl IntoIterator<Item = &'j [u8]>) -> Vec<Value> {
    let objects = objects.into_iter().flat_map(|json| serde_json::Deserializer::from_slice(json).into_iter::<Value>());
    objects.flatten().flat_map(|object| object["nodes"].as_array().cloned().unwrap_or_default()).collect()
}

/// Returns whether the harm may have gone unnoticed.
fn assert_honest(log: &Log, damaged: &Damaged, rewritten: &Rewritten, kept: &[Value]) -> bool {
    let losses = rewritten.outcome.salvaged.as_ref().map_or(&[][..], |salvaged| &salvaged.losses);
    let may_be_unnoticed = damaged.may_go_unnoticed(losses.iter().any(|loss| loss.cause.contains("cut off")));
    if !damaged.alters() || rewritten.is_ok() && !may_be_unnoticed {
        log.assert_original(kept, damaged);
    }
    if kept.len() < log.nodes.len() && rewritten.is_ok() && !may_be_unnoticed {
        // A cut between two lines or members leaves no trace.
        assert!(!losses.is_empty() || matches!(damaged.harm, Harm::Cut { .. } | Harm::Hole { .. }), "{damaged:?}");
    }
    match damaged.harm {
        Harm::None => assert!(rewritten.is_ok() && losses.is_empty(), "{damaged:?}"),
        Harm::Cut { nuls: 0 } => assert_eq!(rewritten.damage, [], "{damaged:?}"),
        Harm::Stray if damaged.codec != Codec::Plain => assert!(!rewritten.is_ok(), "{damaged:?}"),
        Harm::Torn { .. } if !damaged.after.is_empty() => {
            assert!(!rewritten.is_ok() || kept.len() == log.nodes.len(), "{damaged:?}")
        }
        _ => {}
    }
    may_be_unnoticed
}

/// `salvage` and `assemble` of a journal. A salvage also keeps the lines of the whole members after the damage.
pub fn journal(bytes: &[u8]) {
    let choices = &mut Choices::new(bytes);
    let log = Log::journal(choices);
    let damaged = Damaged::new(log.text.as_bytes(), choices);
    let (rewritten, result) = salvaged(input("a.ocp.journal", &damaged.bytes, choices));
    let kept = nodes(result.split(|&byte| byte == b'\n'));
    let may_be_unnoticed = assert_honest(&log, &damaged, &rewritten, &kept);
    // A line is whole once its line feed is. Before that, altered bytes may join it.
    log.assert_kept(0..damaged.decodable.saturating_sub(damaged.alters().into()), &kept, &damaged);
    // A header that asks for more memory than there is gets a refusal, which names the budget.
    if !may_be_unnoticed && rewritten.outcome.report.reason().is_none() {
        log.assert_kept(damaged.after.clone(), &kept, &damaged);
    }

    let mut rows = Vec::new();
    let mut note = |row: &Row<'_>| {
        rows.push(row.passes());
        io::Result::Ok(())
    };
    Run::new(options()).check([input("a.ocp.journal", &damaged.bytes, choices)], &mut note).unwrap();
    assert!(rows == [false] || rewritten.damage.is_empty(), "{damaged:?}");

    let mut document = Vec::new();
    let assembled =
        rewrite().assemble(input("a", &damaged.bytes, choices), Destination::Stream(&mut document)).unwrap();
    assert_eq!(assembled.is_ok(), !document.is_empty(), "{damaged:?}");
    if assembled.is_ok() && !damaged.may_go_unnoticed(false) {
        assert_eq!((nodes([&document[..]]), rewritten.outcome.report.is_ok()), (kept, true), "{damaged:?}");
    }
}

/// `salvage` of a document.
pub fn salvage(bytes: &[u8]) {
    let choices = &mut Choices::new(bytes);
    let separator = choices.pick(&[",", ",\n"]);
    let log = Log::document(choices, separator);
    let damaged = Damaged::new(log.text.as_bytes(), choices);
    let (rewritten, result) = salvaged(input("a.ocp.json", &damaged.bytes, choices));
    let kept = nodes([&result[..]]);
    assert_honest(&log, &damaged, &rewritten, &kept);
    log.assert_kept(0..damaged.decodable, &kept, &damaged);
}

/// `migrate` of a document or of JSON Lines. It writes whole documents or nothing, and reports each whole line.
pub fn migrate(bytes: &[u8]) {
    let choices = &mut Choices::new(bytes);
    let count = choices.pick(&[1, 1, 2, 5]);
    let text: String = (0..count).map(|_| Log::document(choices, ",").text).collect();
    let damaged = Damaged::new(text.as_bytes(), choices);
    let mut migrate = |bytes: &[u8]| {
        let (input, mut result, mut passed) =
            (input(["a.json", "a.jsonl"][usize::from(count > 1)], bytes, choices), Vec::new(), 0);
        let to = Destination::Stream(&mut result);
        let is_ok = if count > 1 {
            let count_passed = |line: &Rewritten| {
                passed += usize::from(line.is_ok());
                Ok(())
            };
            rewrite().migrate_lines(input, to, count_passed).unwrap()
        } else {
            rewrite().migrate(input, to).unwrap().is_ok()
        };
        assert_eq!(is_ok, !result.is_empty(), "{damaged:?}");
        (result, passed)
    };
    let ((expected, _), (result, passed)) = (migrate(text.as_bytes()), migrate(&damaged.bytes));
    assert_eq!(nodes([&expected[..]]), nodes([text.as_bytes()]));
    if damaged.harm == Harm::None {
        assert!(result == expected, "{damaged:?}");
    } else if !damaged.may_go_unnoticed(false) {
        let lines = |bytes: &[u8]| String::from_utf8_lossy(bytes).lines().map(String::from).collect::<Vec<_>>();
        let (expected, result) = (lines(&expected), lines(&result));
        assert!(result.iter().all(|line| expected.contains(line)), "{damaged:?}");
    }
    if count > 1 {
        assert!(passed >= text[..damaged.decodable].matches('\n').count(), "{damaged:?}");
    }
}
