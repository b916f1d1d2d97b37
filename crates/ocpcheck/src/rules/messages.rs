//! Puts a departure from the schema in words.

use super::{canonical_workflow, timestamps};
use crate::json::{Kind, Path, Value, text};
use crate::schema::{Observer, Type, Versions, Violation, Walker};
use std::fmt;

const TIMESTAMP: &str = "a timestamp such as 2026-01-31T09:30:00Z";

pub(super) struct Message<'a> {
    pub value: Option<Value<'a>>,
    pub violation: Violation<'a>,
    /// The versions by which to look inside a failed `anyOf`, if any.
    pub explained_in: Versions,
}

impl fmt::Display for Message<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = match (self.value, self.violation) {
            (_, Violation::Required(name)) => return write!(out, "the required member '{name}' is missing"),
            (value, _) => value.ok_or(fmt::Error)?,
        };
        let count = if let Kind::Array(count) = value.kind() { count } else { 0 };
        let faults = || timestamps::faults(value.text().unwrap_or_default());
        match self.violation {
            Violation::WrongType { expected, or_null } => {
                write!(out, "expected {expected}{}, found {value}", if or_null { " or null" } else { "" })
            }
            Violation::Required(_) => Ok(()),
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
                let meant = meant.take(1 + usize::from(canonical_workflow::is_reference(value))).last();
                let meant = meant.filter(|_| value.is_object());
                match meant.and_then(|of| first(of, value, self.explained_in, &Path::Root)) {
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
pub(super) fn first(of: &Type, value: Value<'_>, versions: Versions, path: &Path<'_>) -> Option<String> {
    let mut first = FirstViolation(None);
    Walker::new(&mut first, Type::Any, versions).check(of, value, path);
    first.0
}

struct FirstViolation(Option<String>);

impl Observer for FirstViolation {
    fn violation(&mut self, _: Versions, path: &Path<'_>, value: Option<Value<'_>>, violation: Violation<'_>) {
        self.0.get_or_insert_with(|| {
            let place = if let Path::Root = path { String::new() } else { format!("{}: ", path.steps()) };
            format!("{place}{}", Message { value, violation, explained_in: Versions::NONE })
        });
    }
}
