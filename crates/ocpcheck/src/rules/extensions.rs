//! The keys of every `ext`, in a value on a tape or in one that is streamed.

use super::rule::Rule;
use super::{Check, strict};
use crate::finding::Code;
use crate::halt::Result;
use crate::json::{Path, Stream, Token, Value, text};
use crate::schema::Version::{V0_1, V0_3};

pub(super) static E181: Rule = Rule {
    since: V0_1,
    summary: "No `ext` key starts with the retired prefixes `dagr.` or `ocp.`.",
    mend: "For `dagr.` write `dev.loopmath.`, or `dev.dagr.` before 0.3. For `ocp.` write `io.orchestrationcontextprotocol.`.",
    example: &[r#""ext": {"«ocp|io.orchestrationcontextprotocol».note": 1}"#],
};

pub(super) static W182: Rule = Rule {
    since: V0_3,
    summary: "No `ext` key starts with `dev.dagr.`, which was loopmath's prefix before 0.3.",
    mend: "Write `dev.loopmath.` instead.",
    example: &[r#""ext": {"dev.«dagr|loopmath».note": 1}"#],
};

/// Each prefix with its code and its successor.
const RETIRED: [(&str, Code, &str); 3] = [
    ("dagr.", Code::E181, "'dev.loopmath.', or 'dev.dagr.' before 0.3"),
    ("ocp.", Code::E181, "'io.orchestrationcontextprotocol.'"),
    ("dev.dagr.", Code::W182, "'dev.loopmath.'"),
];

#[inline]
pub(super) fn is_retired(key: &[u8]) -> bool {
    RETIRED.iter().any(|(prefix, ..)| key.starts_with(prefix.as_bytes()))
}

fn check_key(key: &[u8], path: &Path<'_>, check: &mut Check<'_>) {
    if let Some((prefix, code, successor)) = RETIRED.iter().find(|(prefix, ..)| key.starts_with(prefix.as_bytes())) {
        let message = format_args!("{} has the retired prefix '{prefix}'; expected {successor}", text::quoted(key));
        check.report(*code, path, message);
    }
}

/// Where a walk stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Within {
    Document,
    /// In the value of an `ext` member, whose keys are checked.
    Ext,
    /// Below that, where an `ext` is somebody else's business.
    Payload,
}

impl Within {
    fn member(self, key: &[u8]) -> Self {
        match self {
            Within::Document if key == b"ext" => Within::Ext,
            Within::Document => Within::Document,
            Within::Ext | Within::Payload => Within::Payload,
        }
    }

    fn item(self) -> Self {
        if self == Within::Document { Within::Document } else { Within::Payload }
    }
}

#[cold]
pub(super) fn check(value: Value<'_>, path: &Path<'_>, check: &mut Check<'_>) {
    walk(value, Within::Document, path, check);
}

fn walk(value: Value<'_>, within: Within, path: &Path<'_>, check: &mut Check<'_>) {
    if within == Within::Payload {
        return;
    }
    for (index, item) in value.items().enumerate() {
        walk(item, within.item(), &path.index(index), check);
    }
    for (key, member) in value.members() {
        if within == Within::Ext {
            check_key(key, &path.key(key), check);
        }
        walk(member, within.member(key), &path.key(key), check);
    }
}

/// Reads the value of the top-level member `key`, of any size.
pub(crate) fn check_streamed(stream: &mut Stream<'_, '_>, key: &[u8], check: &mut Check<'_>) -> Result<()> {
    walk_streamed(stream, Within::Document.member(key), &Path::Root.key(key), check)
}

fn walk_streamed(stream: &mut Stream<'_, '_>, within: Within, path: &Path<'_>, check: &mut Check<'_>) -> Result<()> {
    let strict = check.options.strict;
    if within == Within::Payload && !strict {
        return stream.skip();
    }
    match stream.peek()? {
        Token::Array => stream.items(|stream, index| walk_streamed(stream, within.item(), &path.index(index), check)),
        Token::Object => {
            let mut keys = strict::StreamedKeys::default();
            stream.members(|stream, key| {
                let path = path.key(key);
                if within == Within::Ext {
                    check_key(key, &path, check);
                }
                stream.hold(keys.insert(key, &path, check))?;
                check.proceed()?;
                walk_streamed(stream, within.member(key), &path, check)
            })?;
            stream.release(keys.bytes);
            Ok(())
        }
        Token::Text if strict => strict::streamed_text(stream, path, check),
        Token::Text | Token::Other => stream.skip(),
    }
}
