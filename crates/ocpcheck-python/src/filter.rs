//! Passes on the documents that are ok, to files or through Python.

use crate::check::{input, refuse_late_flows, text};
use crate::job::{DocumentArgument, Event, Job, Notice, Outlet, in_pieces};
use crate::paths::{Arguments, Paths, exception};
use crate::requests::{Delivery, Place};
use crate::settings::Settings;
use ocpcheck_files::filter::Filter;
use ocpcheck_files::rewrite::Destination;
use ocpcheck_files::{Input, Kind, Row};
use pyo3::prelude::*;
use std::io::{self, Write};
use std::path::PathBuf;

/// How many bytes the caller's file object gets at a time.
const PIECE: usize = 256 << 10;

/// Where one side goes: to a path, or to a file object, whose own path is guarded if it has one.
#[derive(FromPyObject)]
pub struct Side(bool, Option<PathBuf>);

impl Side {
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
    passed: Side,
    rejects: Option<Side>,
) -> PyResult<Job> {
    let (mut arguments, bytes) = (paths.take(), DocumentArgument::bytes(&source));
    let job = Job::start(&settings.options.cancel.clone(), move |outlet| {
        let [mut to_passed, mut to_rejects] = [false, true].map(|is_rejected| {
            in_pieces(PIECE, move |data| outlet.ask(|reply| Event::Delivery(Delivery { is_rejected, data, reply })))
        });
        let to_rejects = rejects.as_ref().map(|side| side.destination(&mut to_rejects));
        let notify = |note: &str| drop(outlet.send(Event::Notice(Notice { message: note.into() })));
        let mut filter = Filter::new(passed.destination(&mut to_passed), to_rejects);
        filter.notify(&notify);
        settings.files.iter().for_each(|path| arguments.inputs.protect(path));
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
    });
    Ok(job?.keeping(bytes))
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
    filter.set_appending(is_pipe);
    Ok(input)
}

fn prepare_paths(filter: &mut Filter<'_>, arguments: &mut Arguments, outlet: &Outlet) -> io::Result<()> {
    filter.prepare(&mut arguments.inputs)?;
    if let Some(url) = &arguments.first_url {
        filter.set_appending(false);
        if Place::of(url, false, outlet)?.is_folder {
            filter.set_lines();
        }
    }
    Ok(())
}
