//! Turns what the schema walk meets into findings, and puts them in words.

use super::rule::Rule;
use super::{Check, canonical_workflow, extensions, strict, timestamps};
use crate::finding::{Breach, Code, Condition, Constraint};
use crate::json::{Kind, Path, Value, text};
use crate::schema::Version::{V0_1, V0_2};
use crate::schema::{Observer, Type, Versions, Violation, Visibility, Walker};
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
    fn violation(
        &mut self,
        versions: Versions,
        root: &Type,
        path: &Path<'_>,
        value: Option<Value<'_>>,
        violation: Violation<'_>,
    ) {
        let error = |constraint| Breach { bucket: Code::E010.when(Condition::declared(versions)), constraint, path };
        let keyword = |keyword| error(Constraint::Keyword(keyword));
        let breach = match violation {
            Violation::NotRecommended(_) => Code::W200.when(Condition::ruled_by(versions)).at(path),
            Violation::Unreal => Code::X003.when(Condition::ruled_by(versions)).at(path),
            Violation::Required(name) => error(Constraint::Required(name)),
            Violation::WrongType { .. } => keyword("type"),
            Violation::NotInEnum(_) => keyword("enum"),
            Violation::Pattern(_) | Violation::TimestampPattern => keyword("pattern"),
            Violation::Empty => keyword("minLength"),
            Violation::MaxLength(_) => keyword("maxLength"),
            Violation::Minimum(_) => keyword("minimum"),
            Violation::Maximum(_) => keyword("maximum"),
            Violation::MinItems(_) => keyword("minItems"),
            Violation::MaxItems(_) => keyword("maxItems"),
            Violation::UniqueItems(_) => keyword("uniqueItems"),
            Violation::AnyOf { .. } => keyword("anyOf"),
        };
        let message = Message { root, path, value, violation, explained_in: versions };
        self.report_breach(breach, format_args!("{message}"));
    }

    fn extension(&mut self, key: &[u8], path: &Path<'_>) {
        extensions::check_key(key, path, self);
    }

    #[inline]
    fn is_strict(&self) -> bool {
        self.options.strict
    }

    fn repeated_key(&mut self, key: &[u8], path: &Path<'_>) {
        strict::report_repeated_key(key, path, self);
    }

    fn long_text(&mut self, uncapped: Versions, path: &Path<'_>) {
        strict::report_long_text(uncapped, path, self);
    }
}

const TIMESTAMP: &str = "a timestamp such as 2026-01-31T09:30:00Z";

/// A departure from the schema, in words.
struct Message<'a> {
    /// The type of the value at which `path` starts.
    root: &'a Type,
    path: &'a Path<'a>,
    value: Option<Value<'a>>,
    violation: Violation<'a>,
    /// The versions by which to look inside a failed `anyOf`, if any.
    explained_in: Versions,
}

impl fmt::Display for Message<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = match (self.value, self.violation) {
            (_, Violation::Required(name)) => return write!(out, "the required member '{name}' is missing"),
            (value, _) => value.ok_or(fmt::Error)?,
        };
        let count = if let Kind::Array(count) = value.kind() { count } else { 0 };
        let faults = || timestamps::faults(value.text().unwrap_or_default());
        let place = Visibility::of(*self.root).along(self.path);
        let found = place.show(value);
        match self.violation {
            Violation::WrongType { expected, or_null } => {
                write!(out, "expected {expected}{}, found {found}", if or_null { " or null" } else { "" })
            }
            Violation::Required(_) => Ok(()),
            Violation::NotInEnum(words) => write!(out, "expected one of {}; found {found}", words.join(", ")),
            Violation::Pattern(form) => write!(out, "expected {form}; found {found}"),
            Violation::TimestampPattern => write!(out, "expected {TIMESTAMP}; found {found} ({})", faults()),
            Violation::AnyOf { alternatives: [Type::Timestamp, Type::Null], .. } if value.text().is_some() => {
                write!(out, "expected {TIMESTAMP}, or null; found {found} ({})", faults())
            }
            Violation::Empty => write!(out, "expected at least one character, found an empty string"),
            Violation::MaxLength(max) => {
                let length = value.text().map_or(0, text::length);
                write!(out, "expected at most {max} characters, found {length}")
            }
            Violation::Minimum(min) => write!(out, "expected at least {min}, found {found}"),
            Violation::Maximum(max) => write!(out, "expected at most {max}, found {found}"),
            Violation::MinItems(min) => write!(out, "expected {min} or more items, found {count}"),
            Violation::MaxItems(max) => write!(out, "expected at most {max} items, found {count}"),
            Violation::UniqueItems(item) => {
                write!(out, "expected distinct items, found {} twice", place.item().show(item))
            }
            Violation::AnyOf { expected, alternatives } => {
                write!(out, "expected {expected}; found {found}")?;
                let meant = alternatives.iter().filter(|alternative| matches!(alternative, Type::Object(_)));
                let meant = meant.take(1 + usize::from(canonical_workflow::is_reference(value))).last();
                let meant = meant.filter(|_| value.is_object());
                match meant.and_then(|of| first_violation(of, value, self.explained_in, "")) {
                    Some(violation) => write!(out, " ({violation})"),
                    None => Ok(()),
                }
            }
            Violation::NotRecommended(words) => match nearest(value.text().unwrap_or_default(), words) {
                Some(word) => write!(out, "{found} is not a recommended word; did you mean '{word}'?"),
                None => write!(out, "{found} is not one of the recommended words: {}", words.join(", ")),
            },
            Violation::Unreal => write!(out, "{found} names a date, a time or an offset that does not exist"),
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

/// The first way in which a value departs from a type, after `prefix` and the steps to its place.
pub(super) fn first_violation(of: &Type, value: Value<'_>, versions: Versions, prefix: &str) -> Option<String> {
    let mut first = FirstViolation(None);
    Walker::new(&mut first, *of, versions).check(of, value, &Path::Root);
    let (steps, message) = first.0?;
    Some(if prefix.is_empty() && steps.is_empty() { message } else { format!("{prefix}{steps}: {message}") })
}

/// The steps to the violation, and its message.
struct FirstViolation(Option<(String, String)>);

impl Observer for FirstViolation {
    fn violation(
        &mut self,
        _: Versions,
        root: &Type,
        path: &Path<'_>,
        value: Option<Value<'_>>,
        violation: Violation<'_>,
    ) {
        let message = Message { root, path, value, violation, explained_in: Versions::NONE };
        self.0.get_or_insert_with(|| (path.steps(), message.to_string()));
    }
}
