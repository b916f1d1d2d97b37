//! Writes documents, to files or through Python: those that a filter passes on, and the result of a rewrite.

use crate::check::{refuse_late_flows, text};
use crate::events::{Delivery, Event, Outlet, Place, in_pieces};
use crate::inputs::{Arguments, Paths, exception, input};
use crate::job::{DocumentArgument, Job, detached};
use crate::settings::{Settings, invalid};
use ocpcheck::Version;
use ocpcheck::rewrite::{Header, LeftOut, Salvage, Salvaged};
use ocpcheck_files::filter::Filter;
use ocpcheck_files::rewrite::{Destination, Rewrite, Rewritten};
use ocpcheck_files::{Input, Kind, Row};
use pyo3::prelude::*;
use serde_json::{Value, json};
use std::io::{self, Write};
use std::path::PathBuf;

/// How many bytes the caller's file object gets at a time.
const PIECE: usize = 256 << 10;

/// Where one side goes: to a path, or to a file object, whose own path is guarded if it has one.
#[derive(FromPyObject)]
pub struct SideArgument(bool, Option<PathBuf>);

impl SideArgument {
    fn destination<'d>(&'d self, stream: &'d mut dyn Write) -> Destination<'d> {
        match self {
            Self(false, Some(path)) => Destination::File(path),
            _ => Destination::Stream(stream),
        }
    }
}

/// A job that gives the rows. Its inputs are the `paths`, or else `source`.
#[pyfunction]
pub fn filter(
    settings: Settings,
    paths: &mut Paths,
    source: Option<DocumentArgument>,
    passed: SideArgument,
    rejects: Option<SideArgument>,
) -> PyResult<Job> {
    let mut arguments = paths.take();
    Job::start_on(source, settings.options.cancel.clone(), move |source, outlet| {
        let [mut to_passed, mut to_rejects] = [false, true].map(|is_rejected| {
            in_pieces(PIECE, move |data| outlet.ask(|reply| Event::Delivery(Delivery { is_rejected, data, reply })))
        });
        let to_rejects = rejects.as_ref().map(|side| side.destination(&mut to_rejects));
        let notify = |note: &str| drop(outlet.notify(note));
        let mut filter = Filter::new(passed.destination(&mut to_passed), to_rejects);
        filter.writing.notify = Some(&notify);
        arguments.complete(&settings)?;
        let targets = [Some(&passed), rejects.as_ref()].into_iter().flatten().filter_map(|side| side.1.as_deref());
        arguments.inputs.refuse_as_targets(targets).map_err(exception)?;

        let mut uncompared_runs = 0;
        let mut report = |row: &Row<'_>| {
            uncompared_runs += row.report.uncompared_runs();
            outlet.send(Event::Row(text(row, &settings)?))
        };
        let filtered = if arguments.is_empty {
            let input = prepare_source(&mut filter, source, arguments.kind, &settings, outlet);
            input.and_then(|input| filter.run(&settings.run, [input], &mut report))
        } else {
            prepare_paths(&mut filter, &mut arguments, outlet).and_then(|()| {
                arguments
                    .expand(outlet, |found| filter.run(&settings.run, found.map(|it| it.open(outlet)), &mut report))
            })
        };
        filtered.map_err(exception)?;
        refuse_late_flows(uncompared_runs)
    })
}

/// Bytes can be filtered again, as a file can, so they replace the targets. A file object is taken for a pipe.
fn prepare_source(
    filter: &mut Filter<'_>,
    source: Option<DocumentArgument>,
    kind: Option<Kind>,
    settings: &Settings,
    outlet: &Outlet,
) -> io::Result<Input> {
    let is_pipe = source.is_none();
    let (input, _) = input(source, settings, outlet)?;
    let input = if let Some(kind) = kind { input.with_kind(kind) } else { input };
    filter.prepare_input(&input)?;
    filter.writing.is_appending = is_pipe;
    Ok(input)
}

fn prepare_paths(filter: &mut Filter<'_>, arguments: &mut Arguments, outlet: &Outlet) -> io::Result<()> {
    filter.prepare(&mut arguments.inputs)?;
    if let Some(url) = &arguments.first_url {
        filter.writing.is_appending = false;
        filter.writing.has_several_inputs |= Place::of(url, false, outlet)?.is_folder;
    }
    Ok(())
}

/// A job that gives the result's bytes if there is no `target`, then its row, then what else there is to tell.
fn start(
    settings: Settings,
    source: Option<DocumentArgument>,
    target: Option<PathBuf>,
    work: impl FnOnce(Rewrite, Input, Destination<'_>) -> io::Result<Rewritten> + Send + 'static,
) -> PyResult<Job> {
    Job::start_on(source, settings.options.cancel.clone(), move |source, outlet| {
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
    })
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
