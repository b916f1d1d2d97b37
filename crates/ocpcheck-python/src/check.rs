//! Checks in this process.

use crate::job::{DocumentArgument, Event, Job, Notice, Outlet, detached};
use crate::paths::{Found, Paths, exception};
use crate::remote::{Remote, url};
use crate::requests::Place;
use crate::settings::{Settings, unusable};
use ocpcheck_files::baseline::Recorder;
use ocpcheck_files::task::Totals;
use ocpcheck_files::{Input, Kind, Reporter, Row};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use std::io::{self, Cursor};
use std::path::PathBuf;

/// Checking this many bytes takes far less than a second, whatever they hold, unless they are compressed.
const SMALL: usize = 256 << 10;

/// Makes the input once the job runs, since even looking at a path may block. Also says whether it is a folder.
pub fn input(source: Option<DocumentArgument>, settings: &Settings, outlet: &Outlet) -> io::Result<(Input, bool)> {
    let (input, is_folder) = match source {
        None => (Input::reader(&settings.stdin_name, outlet.stream(None)), false),
        Some(DocumentArgument::Bytes(bytes)) => (Input::reader(&settings.stdin_name, Cursor::new(bytes)), false),
        Some(DocumentArgument::Path(path)) => match (url(&path), Remote::json_text(&path)) {
            (Some(url), _) => {
                let place = Place::of(url, false, outlet)?;
                let is_folder = place.is_folder;
                (place.file(url, None).open(outlet), is_folder)
            }
            (None, Some(mistake)) => (mistake.open(outlet), false),
            (None, None) => (Input::file(&path), path.is_dir()),
        },
    };
    Ok((settings.mark(input), is_folder))
}

fn refuse_many(input: &Input, is_folder: bool) -> PyResult<()> {
    let what = match input.kind() {
        _ if is_folder => "a folder",
        Kind::Lines => "JSON Lines",
        _ => return Ok(()),
    };
    Err(PyValueError::new_err(format!("'{}' is {what}, not one document; use validate_all", input.path().display())))
}

/// Runs that were never compared with their flow must not look like runs that passed.
pub fn refuse_late_flows(uncompared_runs: u64) -> PyResult<()> {
    let runs = match uncompared_runs {
        0 => return Ok(()),
        1 => "1 run was".into(),
        count => format!("{count} runs were"),
    };
    let advice = "put each flow before its runs, or give it with flow=";
    Err(PyValueError::new_err(format!("{runs} not compared with a flow that came later; {advice}")))
}

/// How many documents of a whole run have passed and failed.
pub fn counts(totals: Totals) -> PyResult<(u64, u64)> {
    refuse_late_flows(totals.uncompared_runs).map(|()| (totals.passed, totals.failed))
}

pub fn text(row: &Row<'_>, settings: &Settings) -> io::Result<String> {
    Ok(serde_json::to_string(&row.json(settings.options.max_findings.unwrap_or(u64::MAX))?)?)
}

fn only_row(input: Input, settings: &Settings) -> PyResult<String> {
    let mut only = String::new();
    settings.run.check([input], &mut |row: &Row<'_>| text(row, settings).map(|text| only = text))?;
    Ok(only)
}

/// The row of a small document, checked on the caller's thread, which saves starting one. `None` for any other.
#[pyfunction]
pub fn check_small(py: Python<'_>, settings: &Settings, bytes: &[u8]) -> PyResult<Option<String>> {
    if bytes.len() > SMALL || !bytes.trim_ascii_start().starts_with(b"{") {
        return Ok(None);
    }
    let input = settings.mark(Input::reader(&settings.stdin_name, Cursor::new(bytes.to_vec())));
    refuse_many(&input, false)?;
    let check = || match settings.run.check_alone(&input, bytes, |row| text(row, settings)) {
        Some(row) => Ok(row?),
        None => only_row(input, settings),
    };
    detached(py, check).map(Some)
}

#[pyfunction]
pub fn check_one(settings: Settings, source: Option<DocumentArgument>, follow: bool) -> PyResult<Job> {
    let bytes = DocumentArgument::bytes(&source);
    let job = Job::start(&settings.options.cancel.clone(), move |outlet| {
        let (input, is_folder) = input(source, &settings, outlet)?;
        refuse_many(&input, is_folder)?;
        // Nothing sets the flag: Ctrl-C cancels the job.
        let input = if follow { input.followed(Default::default()) } else { input };
        Ok(outlet.send(Event::Row(only_row(input, &settings)?))?)
    });
    Ok(job?.keeping(bytes))
}

#[pyfunction]
pub fn check_all(
    settings: Settings,
    paths: &mut Paths,
    write_baseline: Option<PathBuf>,
    failures_only: bool,
) -> PyResult<Job> {
    let mut arguments = paths.take();
    Job::start(&settings.options.cancel.clone(), move |outlet| {
        arguments.read_list()?;
        settings.files.iter().for_each(|path| arguments.inputs.protect(path));
        let create = |path: PathBuf| {
            Recorder::create(&path, &mut arguments.inputs, &settings.options)
                .map_err(|error| unusable("write_baseline", &path, &error))
        };
        let mut recorder = write_baseline.map(create).transpose()?;
        let mut totals = Totals::default();
        let mut report = |row: &Row<'_>| {
            totals.add(row.report);
            recorder.as_mut().map_or(Ok(()), |recorder| recorder.row(row))?;
            if failures_only && row.report.is_ok() { Ok(()) } else { outlet.send(Event::Row(text(row, &settings)?)) }
        };
        let open = |found: Found| found.open(outlet);
        arguments.expand(outlet, |found| settings.run.check(found.map(open), &mut report)).map_err(exception)?;
        let counts = counts(totals)?;
        if recorder.map(Recorder::commit).transpose()? == Some(false) {
            outlet
                .send(Event::Notice(Notice { message: "no baseline was written, since an input has E001".into() }))?;
        }
        Ok(outlet.send(Event::Counts(counts))?)
    })
}
