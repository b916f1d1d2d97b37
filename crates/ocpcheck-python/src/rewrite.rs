//! Writes a document, to a file or through Python.

use crate::check::{input, text};
use crate::job::{DocumentArgument, Event, Job, detached};
use crate::paths::exception;
use crate::settings::{Settings, invalid};
use ocpcheck::Version;
use ocpcheck::rewrite::{Header, LeftOut, Salvage, Salvaged};
use ocpcheck_files::Input;
use ocpcheck_files::rewrite::{Destination, Rewrite, Rewritten};
use pyo3::prelude::*;
use serde_json::{Value, json};
use std::io::{self, Write};
use std::path::PathBuf;

/// A job that gives the result's bytes if there is no `target`, then its row, then what else there is to tell.
fn start(
    settings: Settings,
    source: Option<DocumentArgument>,
    target: Option<PathBuf>,
    work: impl FnOnce(Rewrite, Input, Destination<'_>) -> io::Result<Rewritten> + Send + 'static,
) -> PyResult<Job> {
    let bytes = DocumentArgument::bytes(&source);
    let job = Job::start(&settings.options.cancel.clone(), move |outlet| {
        let mut stream = outlet.writer();
        let to = target.as_deref().map_or(Destination::Stream(&mut stream), Destination::File);
        let rewrite = Rewrite::new(settings.options.clone());
        let (input, _) = input(source, &settings, outlet)?;
        let rewritten = work(rewrite, input, to).map_err(exception)?;
        stream.flush()?;
        outlet.send(Event::Row(text(&rewritten.row(), &settings)?))?;
        let more = json!({
            "written": rewritten.is_written,
            "salvaged": rewritten.outcome.salvaged.as_ref().map(|salvaged| account(salvaged, &rewritten)),
            "ok": rewritten.is_ok(),
            "notes": Vec::from_iter(rewritten.damage.iter().map(ToString::to_string).chain(rewritten.notes.clone())),
        });
        Ok(outlet.send(Event::Row(more.to_string()))?)
    });
    Ok(job?.keeping(bytes))
}

fn account(salvaged: &Salvaged, rewritten: &Rewritten) -> Value {
    let losses = salvaged.losses.iter();
    let of_list = |it: &LeftOut| {
        let codes = Value::from_iter(it.codes.iter().map(|(code, count)| (code.to_string(), *count)));
        json!({"list": it.list, "records": it.records, "codes": codes})
    };
    json!({
        "records": salvaged.records,
        "added": salvaged.added,
        "left_out": Value::from_iter(salvaged.left_out.iter().map(of_list)),
        "left_out_because_of_others": salvaged.left_out_because_of_others,
        "stopped": salvaged.stopped,
        "omitted_losses": salvaged.omitted_losses,
        "mended_lines": salvaged.mended_lines,
        "assembled": rewritten.is_assembled,
        "damage": rewritten.damage,
        "omitted_damage": rewritten.omitted_damage,
        "losses": Value::from_iter(losses.map(|it| json!({"offset": it.offset, "length": it.length, "cause": it.cause}))),
    })
}

#[pyfunction]
pub fn migrate(
    settings: Settings,
    source: Option<DocumentArgument>,
    target: Option<PathBuf>,
    to: &str,
) -> PyResult<Job> {
    let version = to.parse().ok().filter(|&version| version >= Version::V0_3);
    let version = version.ok_or_else(|| invalid("to", format!("expected '0.3' or '0.4', found '{to}'")))?;
    start(settings, source, target, move |mut rewrite, input, to| {
        rewrite.to_version = version;
        let mut rewritten = rewrite.migrate(input, to)?;
        if let Some(from) = rewritten.outcome.from.filter(|&from| from > version) {
            rewritten.notes.push(format!("{from} is later than {version}, and no version is lowered; use to='{from}'"));
        }
        Ok(rewritten)
    })
}

#[pyfunction]
pub fn assemble(settings: Settings, source: Option<DocumentArgument>, target: Option<PathBuf>) -> PyResult<Job> {
    start(settings, source, target, |rewrite, input, to| rewrite.assemble(input, to))
}

#[pyfunction]
pub fn salvage(
    py: Python<'_>,
    settings: Settings,
    source: Option<DocumentArgument>,
    target: Option<PathBuf>,
    header: Option<&[u8]>,
    dropping: (bool, bool, Vec<String>),
    rejects: Option<PathBuf>,
) -> PyResult<Job> {
    let mut how = Salvage::default();
    how.header = detached(py, || header.map(Header::parse).transpose().map_err(|error| invalid("header", error)))?
        .unwrap_or_default();
    (how.drop_dangling, how.drop_invalid, how.keep) = dropping;
    if let Some(list) = how.keep.iter().find(|list| !Salvage::LISTS.contains(&list.as_str())) {
        return Err(invalid("keep", format!("expected one of {}, found '{list}'", Salvage::LISTS.join(", "))));
    }
    start(settings, source, target, move |mut rewrite, input, to| {
        rewrite.rejects = rejects;
        rewrite.salvage(input, to, &how)
    })
}
