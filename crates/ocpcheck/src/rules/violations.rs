//! Turns what the schema walk meets into findings.

use super::rule::Rule;
use super::{Check, extensions, timestamps, workflow};
use crate::finding::{Code, Condition};
use crate::json::{Kind, Path, Value, text};
use crate::schema::Version::{V0_1, V0_2};
use crate::schema::{Observer, Type, Versions, Violation, Walker};
use std::fmt;

pub(super) static E010: Rule = Rule {
    since: V0_1,
    summary: "The document fits the JSON Schema of its version: required members, types, lengths and closed lists of words.",
    mend: "Change the value at the path to what the message expects, or add the member that it names.",
    example: &[r#""nodes": [{"id": «7|"7"», "kind": "impl"}]"#],
};

pub(super) static E011: Rule = Rule {
    since: V0_1,
    summary: "The checker could load the schema. ocpcheck has the schemas built in, so it never reports this.",
    mend: "If another checker reports it, reinstall that checker. The document is not at fault.",
    example: &[],
};

pub(super) static W001: Rule = Rule {
    since: V0_1,
    summary: "The checker skipped the schema for want of a library. ocpcheck needs none, so it never reports this.",
    mend: "If another checker reports it, install its JSON Schema library. The document is not at fault.",
    example: &[],
};

pub(super) static W200: Rule = Rule {
    since: V0_2,
    summary: "A word in an open vocabulary, such as `node.kind` or `event.type`, is one of the recommended ones.",
    mend: "Correct the word if it is a typo. A word of your own is valid, and the warning can then be ignored.",
    example: &[r#""nodes": [{"id": "build", "kind": "«imlp|impl»"}]"#],
};

pub(super) static X003: Rule = Rule {
    since: V0_1,
    summary: "A timestamp names a date and a time that exist. The schema checks only its shape.",
    mend: "Write the time with a date library. A leap second or hour 24 belongs to the next minute or day.",
    example: &[r#""run": {"id": "r1", "started_at": "2026-02-«30|28»T09:00:00Z"}"#],
};

impl Observer for Check<'_> {
    fn violation(&mut self, versions: Versions, path: &Path<'_>, value: Value<'_>, violation: Violation<'_>) {
        let bucket = match violation {
            Violation::NotRecommended(_) => Code::W200.when(Condition::ruled_by(versions)),
            Violation::Unreal => Code::X003.when(Condition::ruled_by(versions)),
            _ => Code::E010.when(Condition::declared(versions)),
        };
        self.report_in(bucket, path, format_args!("{}", Message { value, violation, explains: true }));
    }

    #[inline]
    fn undescribed(&mut self, value: Value<'_>) {
        self.suspects_ext |= value.texts().any(extensions::is_retired);
    }

    #[inline]
    fn wants_real_timestamps(&self) -> bool {
        self.options.strict
    }
}

const TIMESTAMP: &str = "a timestamp such as 2026-01-31T09:30:00Z";

struct Message<'a> {
    value: Value<'a>,
    violation: Violation<'a>,
    /// Whether to look inside a failed `anyOf`.
    explains: bool,
}

impl fmt::Display for Message<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = self.value;
        let count = if let Kind::Array(count) = value.kind() { count } else { 0 };
        let faults = || timestamps::faults(value.text().unwrap_or_default());
        match self.violation {
            Violation::WrongType { expected, or_null } => {
                write!(out, "expected {expected}{}, found {value}", if or_null { " or null" } else { "" })
            }
            Violation::Required(name) => write!(out, "the required member '{name}' is missing"),
            Violation::NotInEnum(words) => write!(out, "expected one of {}; found {value}", words.join(", ")),
            Violation::Pattern(form) => write!(out, "expected {form}; found {value}"),
            Violation::TimestampPattern => write!(out, "expected {TIMESTAMP}; found {value} ({})", faults()),
            Violation::AnyOf { alternatives: [Type::Timestamp, Type::Null], .. } if value.text().is_some() => {
                write!(out, "expected {TIMESTAMP}, or null; found {value} ({})", faults())
            }
            Violation::Empty => write!(out, "expected at least one character, found an empty string"),
            Violation::MaxLength(max) => {
                let length = value.text().map_or(0, text::length);
                write!(out, "expected at most {max} characters, found {length}: {value}")
            }
            Violation::Minimum(min) => write!(out, "expected at least {min}, found {value}"),
            Violation::Maximum(max) => write!(out, "expected at most {max}, found {value}"),
            Violation::MinItems(min) => write!(out, "expected {min} or more items, found {count}"),
            Violation::MaxItems(max) => write!(out, "expected at most {max} items, found {count}"),
            Violation::UniqueItems(item) => write!(out, "expected distinct items, found {item} twice"),
            Violation::AnyOf { expected, alternatives } => {
                write!(out, "expected {expected}; found {value}")?;
                let meant = alternatives.iter().filter(|alternative| matches!(alternative, Type::Object(_)));
                let meant = meant.take(1 + usize::from(workflow::is_reference(value))).last();
                match meant.filter(|_| self.explains && value.is_object()).and_then(|of| first(of, value, &Path::Root))
                {
                    Some(violation) => write!(out, " ({violation})"),
                    None => Ok(()),
                }
            }
            Violation::NotRecommended(words) => match nearest(value.text().unwrap_or_default(), words) {
                Some(word) => write!(out, "{value} is not a recommended word; did you mean '{word}'?"),
                None => write!(out, "{value} is not one of the recommended words: {}", words.join(", ")),
            },
            Violation::Unreal => write!(out, "{value} names a date, a time or an offset that does not exist"),
        }
    }
}

/// The word of which `typed` looks like a typo.
fn nearest(typed: &[u8], words: &[&'static str]) -> Option<&'static str> {
    let typed = str::from_utf8(typed).ok().filter(|typed| typed.len() <= 64)?.to_lowercase();
    let is_near = |distance, word: &str| distance <= word.len().div_ceil(4);
    // The lengths alone rule out most words.
    let length = typed.chars().count();
    let similar = words.iter().copied().filter(|word| is_near(length.abs_diff(word.len()), word));
    let distances = similar.map(|word| (strsim::osa_distance(&typed, word), word));
    distances.filter(|&(distance, word)| is_near(distance, word)).min().map(|(_, word)| word)
}

/// The first way in which a value departs from a type, after the steps to its place.
pub(super) fn first(of: &Type, value: Value<'_>, path: &Path<'_>) -> Option<String> {
    let mut first = FirstViolation(None);
    Walker::new(&mut first).value(of, value, Versions::ALL, path);
    first.0
}

struct FirstViolation(Option<String>);

impl Observer for FirstViolation {
    fn violation(&mut self, _: Versions, path: &Path<'_>, value: Value<'_>, violation: Violation<'_>) {
        self.0.get_or_insert_with(|| {
            let place = if let Path::Root = path { String::new() } else { format!("{}: ", path.steps()) };
            format!("{place}{}", Message { value, violation, explains: false })
        });
    }

    fn undescribed(&mut self, _: Value<'_>) {}

    fn wants_real_timestamps(&self) -> bool {
        false
    }
}
