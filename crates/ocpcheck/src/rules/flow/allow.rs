//! `flow.allow`: the changes to the base workflow that an experiment may try.

use crate::finding::Code;
use crate::json::{Path, Value};
use crate::rules::Check;
use crate::rules::canonical_workflow::is_reference;
use crate::rules::rule::{FLOW_KIND, Rule, flow};
use crate::rules::workflow_outline::Outline;
use crate::schema::Version::V0_4;
use crate::schema::{shown, shown_id};
use hashbrown::{HashMap, HashSet};
use std::borrow::Cow;

pub(in crate::rules) static E213: Rule = Rule {
    since: V0_4,
    summary: "A flow's `allow` fits its base workflow. It names only pieces of the base, and removes only its checks or \
              gates. A piece that may be wider than 1 has a `select`. Merges have different ids, and each replaces two \
              or more pieces, of which each reads what the one before it writes, by a piece with a new id.",
    mend: "Use the ids that `configuration.workflow` gives its pieces and checks, and list the pieces of a merge in the \
           order of the work.",
    example: &[FLOW_KIND, flow!(r#""allow": {"pieces": {"«build|implement»": {"efforts": ["low", "high"]}}}"#)],
};

pub(super) fn check(flow: Value<'_>, path: &Path<'_>, check: &mut Check<'_>) {
    let Some(allow) = flow.get("allow") else { return };
    let workflow = flow.get("configuration").and_then(|configuration| configuration.get("workflow"));
    let base = workflow.filter(|workflow| workflow.is_object()).and_then(|workflow| match is_reference(workflow) {
        true => check.options.catalog.find(workflow).map(|entry| Cow::Borrowed(&entry.outline)),
        false => Some(Cow::Owned(Outline::of(workflow))),
    });
    let base = base.as_deref();
    pieces(allow, base, &path.key("pieces"), check);
    merges(allow, base, &path.key("merges"), check);
    let Some((base, checks)) = base.zip(allow.get("checks")) else { return };
    for (index, name) in checks.get_items("remove").enumerate() {
        if name.text().is_some_and(|name| !base.can_remove(name)) {
            let name = shown("flow.allow.checks.remove", name);
            let message = format_args!("the base workflow has no check or gate {name} to remove");
            check.report(Code::E213, &path.key("checks").key("remove").index(index), message);
        }
    }
}

fn pieces(allow: Value<'_>, base: Option<&Outline<'_>>, path: &Path<'_>, check: &mut Check<'_>) {
    for (id, changes) in allow.get("pieces").map(Value::members).unwrap_or_default() {
        let path = path.key(id);
        if base.is_some_and(|base| !base.has_piece(id)) {
            check.report(Code::E213, &path, format_args!("the base workflow has no piece {}", shown_id(id)));
        }
        let is_wide = |width: &Value<'_>| width.number().is_some_and(|width| width.approximate() > 1.0);
        if let Some(width) = changes.get_items("widths").find(is_wide)
            && !changes.get("select").is_some_and(Value::is_object)
        {
            let width = shown("flow.allow.pieces.*.widths", width);
            let message =
                format_args!("a width of {width} needs a 'select', the setting that chooses among the results");
            check.report(Code::E213, &path.key("widths"), message);
        }
    }
}

fn merges<'t>(allow: Value<'t>, base: Option<&Outline<'_>>, path: &Path<'_>, check: &mut Check<'_>) {
    // Looking for a link takes as long as a piece has edges, so each pair is looked for once.
    let (mut ids, mut links) = (HashSet::new(), HashMap::<[&'t [u8]; 2], bool>::new());
    for (index, merge) in allow.get_items("merges").enumerate() {
        let path = path.index(index);
        if let Some(id) = merge.get_text("id").filter(|&id| !ids.insert(id)) {
            let message = format_args!("an earlier merge already has the id {}", shown_id(id));
            check.report(Code::E213, &path.key("id"), message);
        }
        let Some(base) = base else { continue };
        if let Some(replaced) = merge.get("replace").filter(|replaced| replaced.is_array()) {
            let is_linked =
                |[from, to]: [&'t [u8]; 2]| *links.entry([from, to]).or_insert_with(|| base.links(from, to));
            chain(replaced, base, is_linked, &path.key("replace"), check);
        }
        if let Some(id) = merge.get("into").and_then(|into| into.get_text("id"))
            && (base.has_piece(id) || base.has_artifact(id))
        {
            let message = format_args!("expected a new id, but the base workflow has {}", shown_id(id));
            check.report(Code::E213, &path.key("into").key("id"), message);
        }
    }
}

/// Checks the pieces that one merge replaces.
fn chain<'t>(
    replaced: Value<'t>,
    base: &Outline<'_>,
    mut is_linked: impl FnMut([&'t [u8]; 2]) -> bool,
    path: &Path<'_>,
    check: &mut Check<'_>,
) {
    let count = replaced.items().count();
    if count < 2 {
        check.report(Code::E213, path, format_args!("expected two or more pieces to merge, found {count}"));
    }
    let mut previous = None;
    for (index, entry) in replaced.items().enumerate() {
        let piece = entry.text().filter(|id| base.has_piece(id));
        let entry = shown("flow.allow.merges.replace", entry);
        match (std::mem::replace(&mut previous, piece), piece) {
            (_, None) => {
                let message = format_args!("expected a piece of the base workflow, found {entry}");
                check.report(Code::E213, &path.index(index), message);
            }
            (Some(from), Some(to)) if !is_linked([from, to]) => {
                let message = format_args!("{entry} reads no artifact that {} writes", shown_id(from));
                check.report(Code::E213, &path.index(index), message);
            }
            _ => {}
        }
    }
}
