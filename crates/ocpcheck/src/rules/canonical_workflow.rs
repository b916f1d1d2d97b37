//! The part of a workflow that a configuration's id covers, as canonical JSON.

use crate::json::canonical::Output;
use crate::json::{Json, Kind, Number, Value, text};
use hashbrown::HashMap;
use std::borrow::Cow;
use std::fmt::{self, Write};

/// The key in a control's `ext` under which gates have their rules.
pub(super) const GATE_RULES: &str = "dev.loopmath.gate_rules";

/// What a configuration's id makes of `control.checks`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Checks {
    Hashed,
    /// The id leaves the checks out, as before 0.4. A document of an earlier version may still have such an id.
    Ignored,
}

/// Whether a workflow is to be looked up in the catalog.
pub(super) fn is_reference(workflow: Value<'_>) -> bool {
    workflow.get("ref").is_some() && workflow.get("pieces").is_none()
}

pub(super) fn pieces_with_settings(workflow: Value<'_>) -> impl Iterator<Item = &[u8]> {
    let pieces =
        workflow.get_items("pieces").filter(|piece| piece.get("workflow").is_none() || piece.get("role").is_some());
    pieces.filter_map(|piece| piece.get_text("id"))
}

/// Writes `before`, then the value or else `default`.
pub(super) fn write_or(before: &str, value: Option<Value<'_>>, default: &str, out: &mut impl Output) {
    out.put(before.as_bytes());
    match value {
        Some(value) => out.value(value),
        None => out.put(default.as_bytes()),
    }
}

/// Writes `before` and the value, if there is one.
fn write_present(before: &str, value: Option<Value<'_>>, out: &mut impl Output) {
    if value.is_some() {
        write_or(before, value, "", out);
    }
}

fn sorted<'t, K: Ord>(object: Option<Value<'t>>, list: &str, key: impl Fn(Value<'t>) -> K) -> Vec<Value<'t>> {
    let Some(list) = object.and_then(|object| object.get(list)) else { return Vec::new() };
    let mut items = Vec::with_capacity(list.items().count());
    items.extend(list.items());
    items.sort_by_cached_key(|&item| key(item));
    items
}

/// Writes the part of a workflow that its id covers. `catalog` gives the same for a reference, and if it has none
/// the result is `None`.
pub(super) fn write_workflow<'c>(
    workflow: Value<'_>,
    checks: Checks,
    catalog: &dyn Fn(Value<'_>) -> Option<&'c [u8]>,
    out: &mut impl Output,
) -> Option<()> {
    if is_reference(workflow) {
        out.put(catalog(workflow)?);
        return Some(());
    }
    out.put(br#"{"artifacts":"#);
    out.list(b"[]", sorted(Some(workflow), "artifacts", |artifact| artifact.get_text("id")), |out, artifact| {
        write_or(r#"{"id":"#, artifact.get("id"), "null", out);
        write_present(r#","kind":"#, artifact.get("kind"), out);
        out.put(b"}");
    });
    out.put(br#","control":"#);
    write_control(workflow, checks, out);
    out.put(br#","edges":"#);
    let edges = sorted(Some(workflow), "edges", |edge| [0, 1].map(|end| edge.items().nth(end)?.text()));
    out.list(b"[]", edges, Output::value);
    out.put(br#","pieces":"#);
    let mut resolved = Some(());
    out.list(b"[]", sorted(Some(workflow), "pieces", |piece| piece.get_text("id")), |out, piece| {
        write_or(r#"{"id":"#, piece.get("id"), "null", out);
        write_present(r#","role":"#, piece.get("role"), out);
        write_or(r#","width":"#, piece.get("width"), "1", out);
        if let Some(nested) = piece.get("workflow") {
            out.put(br#","workflow":"#);
            resolved = resolved.and_then(|()| write_workflow(nested, checks, catalog, out));
        }
        out.put(b"}");
    });
    out.put(b"}");
    resolved
}

fn write_control(workflow: Value<'_>, checks: Checks, out: &mut impl Output) {
    let control = workflow.get("control");
    let member = |key| control?.get(key);
    let counts = |number: Number<'_>| !matches!(number, Number::Float(_)) && number.approximate() >= 1.0;
    let is_budget = |budget: &Value<'_>| budget.number().is_some_and(counts);
    write_or(r#"{"budget":"#, member("budget").filter(is_budget), "1", out);
    if let Some(list) = member("checks").filter(|list| checks == Checks::Hashed && list.is_array()) {
        write_checks(list, workflow, out);
    } else {
        let gate_rules = member("ext").and_then(|ext| ext.get(GATE_RULES));
        write_present(r#","gate_rules":"#, gate_rules.filter(|rules| rules.is_truthy()), out);
        out.put(br#","gates":"#);
        out.list(b"[]", sorted(control, "gates", Value::text), Output::value);
        write_or(r#","repair":"#, member("repair"), "{}", out);
    }
    if let Some(rescue) = member("rescue") {
        out.put(br#","rescue":"#);
        out.list(
            b"{}",
            ["kind", "ref"].into_iter().filter_map(|key| Some((key, rescue.get(key)?))),
            |out, (key, value)| {
                out.key(key.as_bytes());
                out.value(value);
            },
        );
    }
    out.put(b"}");
}

/// A check without the members that the id leaves out. A null `rule` or `on_fail` is `None`.
struct HashedCheck<'t> {
    after: &'t [u8],
    rule: Option<Value<'t>>,
    on_fail: Option<Value<'t>>,
}

/// Writes the members that the `checks` of a `workflow` give its control, each after a comma. Checks that gates could
/// express are hashed as those gates, so that a workflow has one id in both forms.
fn write_checks(checks: Value<'_>, workflow: Value<'_>, out: &mut impl Output) {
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
        write_or(r#","on_fail":"#, check.on_fail, "null", out);
        write_or(r#","rule":"#, check.rule, "null", out);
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
            write_or("", check.rule, "null", out);
        });
    }
    out.put(br#","gates":"#);
    out.list(b"[]", checks, |out, check| out.text(check.after));
    out.put(br#","repair":"#);
    out.list(b"{}", checks.iter().filter(|check| check.on_fail.is_some()), |out, check| {
        out.key(check.after);
        write_or("", check.on_fail, "null", out);
    });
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
