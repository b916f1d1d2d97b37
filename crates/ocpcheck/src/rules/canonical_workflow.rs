//! The part of a workflow that a configuration's id covers, as canonical JSON.

use super::canonical_checks;
use crate::json::canonical::Output;
use crate::json::{Number, Value};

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
        canonical_checks::write(list, workflow, out);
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
