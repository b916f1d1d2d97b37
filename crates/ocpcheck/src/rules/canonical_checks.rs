//! `control.checks` as a configuration's id covers it.
//!
//! Checks that gates could express are hashed as those gates, so that a workflow has one id in both forms.

use crate::json::canonical::Output;
use crate::json::{Kind, Number, Value, text};
use hashbrown::HashMap;
use std::borrow::Cow;
use std::fmt::{self, Write};

/// A check without the members that the id leaves out. A null `rule` or `on_fail` is `None`.
struct HashedCheck<'t> {
    after: &'t [u8],
    rule: Option<Value<'t>>,
    on_fail: Option<Value<'t>>,
}

/// Writes the members that the `checks` of a `workflow` give its control, each after a comma.
pub(super) fn write(checks: Value<'_>, workflow: Value<'_>, out: &mut impl Output) {
    let mut hashed = Vec::with_capacity(checks.items().filter(|check| check.get_text("after").is_some()).count());
    hashed.extend(checks.items().filter_map(|check| {
        let set = |key| check.get(key).filter(|value| !value.is_null());
        Some(HashedCheck { after: check.get_text("after")?, rule: set("rule"), on_fail: set("on_fail") })
    }));
    hashed.sort_by_cached_key(|check| {
        (check.after, sort_text(check.rule), check.on_fail.map(|piece| sort_text(Some(piece))))
    });
    if hashed.windows(2).all(|pair| pair[0].after != pair[1].after) {
        return write_as_gates(&hashed, workflow, out);
    }
    out.put(br#","checks":"#);
    out.list(b"[]", &hashed, |out, check| {
        out.put(br#"{"after":"#);
        out.text(check.after);
        out.put(br#","on_fail":"#);
        write_nullable(check.on_fail, out);
        out.put(br#","rule":"#);
        write_nullable(check.rule, out);
        out.put(b"}");
    });
}

fn write_as_gates(checks: &[HashedCheck<'_>], workflow: Value<'_>, out: &mut impl Output) {
    let roles: HashMap<_, _> = workflow
        .get_items("pieces")
        .filter_map(|piece| Some((piece.get_text("id")?, piece.get_text("role"))))
        .collect();
    let has_own_rule = |check: &&HashedCheck<'_>| {
        let default = match roles.get(check.after).copied().flatten() {
            Some(b"tester") => "tests_pass",
            Some(b"referee") => "referee_pick",
            _ => "review_approve",
        };
        !check.rule.is_some_and(|rule| rule.is(default))
    };
    if checks.iter().any(|check| has_own_rule(&check)) {
        out.put(br#","gate_rules":"#);
        out.list(b"{}", checks.iter().filter(has_own_rule), |out, check| {
            out.key(check.after);
            write_nullable(check.rule, out);
        });
    }
    out.put(br#","gates":"#);
    out.list(b"[]", checks, |out, check| out.text(check.after));
    out.put(br#","repair":"#);
    out.list(b"{}", checks.iter().filter(|check| check.on_fail.is_some()), |out, check| {
        out.key(check.after);
        write_nullable(check.on_fail, out);
    });
}

fn write_nullable(value: Option<Value<'_>>, out: &mut impl Output) {
    match value {
        Some(value) => out.value(value),
        None => out.put(b"null"),
    }
}

/// What a member sorts by: a string is itself, and any other value is the text that Python prints for it.
fn sort_text(value: Option<Value<'_>>) -> Cow<'_, [u8]> {
    let Some(value) = value else { return Cow::Borrowed(b"None") };
    value
        .text()
        .map_or_else(|| fmt::from_fn(|out| print_as_python(value, out)).to_string().into_bytes().into(), Cow::Borrowed)
}

fn print_as_python(value: Value<'_>, out: &mut fmt::Formatter<'_>) -> fmt::Result {
    let quoted = |text| text::Quoted { text, limit: text.len() };
    let separator = |index| if index == 0 { "" } else { ", " };
    match value.kind() {
        Kind::Null => out.write_str("None"),
        Kind::Bool(truth) => out.write_str(if truth { "True" } else { "False" }),
        Kind::Number(Number::Float(float)) if float.is_infinite() => write!(out, "{float}"),
        Kind::Number(number) => write!(out, "{number}"),
        Kind::Text(text) => write!(out, "{}", quoted(text)),
        Kind::Array(_) => {
            out.write_char('[')?;
            for (index, item) in value.items().enumerate() {
                out.write_str(separator(index))?;
                print_as_python(item, out)?;
            }
            out.write_char(']')
        }
        Kind::Object(_) => {
            // A repeated key keeps its first place and its last value.
            let mut unprinted: HashMap<_, _> = value.written_members().collect();
            let members = value.written_members().filter_map(|(key, _)| unprinted.remove_entry(key));
            out.write_char('{')?;
            for (index, (key, member)) in members.enumerate() {
                write!(out, "{}{}: ", separator(index), quoted(key))?;
                print_as_python(member, out)?;
            }
            out.write_char('}')
        }
    }
}
