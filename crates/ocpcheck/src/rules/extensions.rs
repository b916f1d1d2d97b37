//! The keys of every `ext`.

use super::Check;
use super::rule::Rule;
use crate::finding::Code;
use crate::json::Path;
use crate::schema::Version::{V0_1, V0_3};
use crate::schema::shown_id;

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

/// Each retired prefix of a key, with its code and its successor.
const RETIRED: [(&str, Code, &str); 3] = [
    ("dagr.", Code::E181, "'dev.loopmath.', or 'dev.dagr.' before 0.3"),
    ("ocp.", Code::E181, "'io.orchestrationcontextprotocol.'"),
    ("dev.dagr.", Code::W182, "'dev.loopmath.'"),
];

#[inline(always)]
fn retired(key: &[u8]) -> Option<&'static (&'static str, Code, &'static str)> {
    RETIRED.iter().find(|(prefix, ..)| key.starts_with(prefix.as_bytes()))
}

/// A function that tells whether a key of an `ext` may draw a finding in this document.
pub(super) fn suspect_keys(check: &Check<'_>) -> fn(&[u8]) -> bool {
    match check.admits(Code::W182.bucket()) {
        true => |key| retired(key).is_some(),
        false => |key| retired(key).is_some_and(|&(_, code, _)| code != Code::W182),
    }
}

#[inline]
pub(super) fn is_retired(key: &[u8]) -> bool {
    retired(key).is_some()
}

pub(super) fn check_key(key: &[u8], path: &Path<'_>, check: &mut Check<'_>) {
    if let Some((prefix, code, successor)) = retired(key) {
        let message = format_args!("{} has the retired prefix '{prefix}'; expected {successor}", shown_id(key));
        check.report(*code, path, message);
    }
}
