//! A configuration: its id, and a setting for each piece.

use super::canonical_workflow::{Checks, is_reference, pieces_with_settings, write_or, write_workflow};
use super::digest::Hasher;
use super::rule::Rule;
use super::{Catalog, Check, workflow};
use crate::finding::{Bucket, Code, Condition};
use crate::json::canonical::Output;
use crate::json::{Json, Path, Value};
use crate::schema::Version::{V0_3, V0_4};
use crate::schema::observation::{CONFIGURATION, WORKFLOW};
use crate::schema::{Departure, Type, Versions, shown_id, shown_if_any};

pub(super) static E190: Rule = Rule {
    since: V0_3,
    summary: "A configuration's `id` is the one computed from its workflow and settings. The rule is skipped if the \
              workflow has a `ref` that the catalog lacks, or if what the id covers breaks the schema. \
              Below 0.4 the id may leave out `control.checks`.",
    mend: "Write the id that the message gives. It changes whenever the workflow's structure or a setting does.",
    example: &[r#""run": {"id": "r1", "configuration": {
    "id": "«cfg_000000000000|cfg_a8d4e388f2ce»", "workflow": {"ref": "solo"}, "settings": {"implement": {"effort": "high"}}
  }}"#],
};

pub(super) static E191: Rule = Rule {
    since: V0_3,
    summary: "A configuration's `settings` has an object for every top-level piece of the workflow, but for a piece that \
              holds a nested workflow and has no `role`.",
    mend: "Add a setting under the piece's id. An empty object stands for the defaults.",
    example: &[
        r#""run": {"id": "r1", "configuration": {"workflow": {"ref": "solo"}, "settings": {«|"implement": {}»}}}"#,
    ],
};

pub(super) fn check(configuration: Value<'_>, path: &Path<'_>, check: &mut Check<'_>) {
    let Some(workflow) = configuration.get("workflow").filter(|workflow| workflow.is_object()) else { return };
    workflow::check(workflow, &path.key("workflow"), check);

    let catalog = &check.options.catalog;
    let settings = configuration.get("settings").map(Value::members).unwrap_or_default();
    let pieces: Vec<&[u8]> = match is_reference(workflow).then(|| catalog.find(workflow)) {
        Some(None) => return,
        Some(Some(entry)) => entry.pieces_with_settings.iter().map(Vec::as_slice).collect(),
        None => pieces_with_settings(workflow).collect(),
    };
    for piece in pieces {
        if !settings.binary_search_by_key(&piece, |&(id, _)| id).is_ok_and(|at| settings[at].1.is_object()) {
            let message = format_args!("expected a setting for the piece {}", shown_id(piece));
            check.report(Code::E191, &path.key("settings"), message);
        }
    }

    if let Some((expected, bucket)) = right_id(configuration, &settings, catalog) {
        let found = shown_if_any("run.configuration.id", configuration.get("id"));
        let message = format_args!("expected '{expected}', the id of this workflow and these settings; found {found}");
        check.report_in(bucket, &path.key("id"), message);
    }
}

/// The id that E190 asks of this configuration, if it reports one.
pub(super) fn advised_id(configuration: Value<'_>, check: &Check<'_>) -> Option<String> {
    let settings = configuration.get("settings").map(Value::members).unwrap_or_default();
    let (id, bucket) = right_id(configuration, &settings, &check.options.catalog)?;
    check.admits(bucket).then_some(id)
}

/// The computed id if the declared one differs, with the cases in which that is a finding.
fn right_id(configuration: Value<'_>, settings: &[(&[u8], Value<'_>)], catalog: &Catalog) -> Option<(String, Bucket)> {
    let workflow = configuration.get("workflow").filter(|workflow| workflow.is_object())?;
    let found = configuration.get("id").filter(|id| id.text().is_some())?;
    let expected = id(workflow, settings, Checks::Hashed, catalog).filter(|expected| !found.is(expected))?;
    let is_earlier_id = id(workflow, settings, Checks::Ignored, catalog).is_none_or(|earlier| found.is(&earlier));
    let broken = unhashable_in(&Type::Object(&CONFIGURATION), configuration, Versions::ALL);
    let cases = if is_earlier_id { Condition::since(V0_4) } else { Condition::ALWAYS };
    Some((expected, Code::E190.when(cases & !Condition::ruled_by(broken))))
}

/// The versions in which a value that the id covers breaks the schema. Mending that value would change the id again.
fn unhashable_in(of: &Type, value: Value<'_>, versions: Versions) -> Versions {
    let mut all = Versions::NONE;
    of.judge(value, versions, |&Departure { versions, path, value, .. }| {
        let broken = match (path, value) {
            (Path::Key(Path::Root, b"workflow"), Some(workflow)) if !is_reference(workflow) => {
                unhashable_in(&Type::Object(&WORKFLOW), workflow, versions)
            }
            (Path::Key(Path::Key(_, b"settings" | b"repair"), _), _) => versions,
            (Path::Key(Path::Root, b"id" | b"version" | b"source" | b"rec"), _)
            | (Path::Key(_, b"ext" | b"title" | b"family" | b"provider" | b"tier" | b"cost_usd"), _) => Versions::NONE,
            _ => versions,
        };
        all = all | broken;
    });
    all
}

fn id(workflow: Value<'_>, settings: &[(&[u8], Value<'_>)], checks: Checks, catalog: &Catalog) -> Option<String> {
    let mut out = Hasher::default();
    out.put(br#"{"settings":"#);
    out.list(b"{}", settings, |out, &(piece, setting)| {
        out.key(piece);
        write_setting(setting, out);
    });
    out.put(br#","workflow":"#);
    write_workflow(workflow, checks, &|reference| catalog.canonical(reference, checks), &mut out)?;
    out.put(b"}");
    Some(format!("cfg_{:012x}", out.finish()? >> 16))
}

fn write_setting(setting: Value<'_>, out: &mut impl Output) {
    let name = |model: Value<'_>, key| model.get(key).is_some_and(Value::is_truthy);
    let model =
        setting.get("model").and_then(|model| model.get(["id", "raw"].into_iter().find(|&key| name(model, key))?));
    write_or(r#"{"context_policy":"#, setting.get("context_policy"), r#""fresh""#, out);
    write_or(r#","effort":"#, setting.get("effort"), r#""default""#, out);
    write_or(r#","harness":"#, setting.get("harness"), "null", out);
    write_or(r#","model":"#, model, "null", out);
    write_or(r#","options":"#, setting.get("options"), "{}", out);
    out.put(b"}");
}
