//! Checks and searches in this process.

use crate::events::Event;
use crate::inputs::{InputOrUrl, Paths, exception, input};
use crate::job::{DocumentArgument, Job, detached};
use crate::settings::{Settings, invalid, unusable};
use ocpcheck::show::{Query, Selector, Shown};
use ocpcheck_files::baseline::Recorder;
use ocpcheck_files::task::Totals;
use ocpcheck_files::{Input, Kind, Reporter, Row, wording};
use pyo3::exceptions::{PyLookupError, PyOSError, PyValueError};
use pyo3::prelude::*;
use std::io::{self, Cursor, Write};
use std::path::PathBuf;

/// Checking this many bytes takes far less than a second, whatever they hold, unless they are compressed.
const SMALL: usize = 256 << 10;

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
    Job::start_on(source, settings.options.cancel.clone(), move |source, outlet| {
        let (input, is_folder) = input(source, &settings, outlet)?;
        refuse_many(&input, is_folder)?;
        // Nothing sets the flag: Ctrl-C cancels the job.
        let input = if follow { input.followed(Default::default()) } else { input };
        Ok(outlet.send(Event::Row(only_row(input, &settings)?))?)
    })
}

#[pyfunction]
pub fn check_all(
    settings: Settings,
    paths: &mut Paths,
    write_baseline: Option<PathBuf>,
    failures_only: bool,
) -> PyResult<Job> {
    let mut arguments = paths.take();
    Job::start(settings.options.cancel.clone(), move |outlet| {
        arguments.complete(&settings)?;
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
        let open = |found: InputOrUrl| found.open(outlet);
        arguments.expand(outlet, |found| settings.run.check(found.map(open), &mut report)).map_err(exception)?;
        let counts = counts(totals)?;
        if recorder.map(Recorder::commit).transpose()? == Some(false) {
            outlet.notify("no baseline was written, since an input has E001")?;
        }
        Ok(outlet.send(Event::Counts(counts))?)
    })
}

/// A job that gives the bytes of the matches, one a line, and then raises if any is missing.
#[pyfunction]
pub fn show(
    settings: Settings,
    source: Option<DocumentArgument>,
    paths: Vec<String>,
    ids: Vec<String>,
    line: Option<u64>,
) -> PyResult<Job> {
    let parse = |path: &String| path.parse::<Selector>().map_err(|error| invalid("path", format!("'{path}': {error}")));
    let query = Query::new(paths.iter().map(parse).collect::<PyResult<Vec<_>>>()?, ids);
    Job::start_on(source, settings.options.cancel.clone(), move |source, outlet| {
        let ((input, _), mut out) = (input(source, &settings, outlet)?, outlet.writer());
        let shown = input.show(&query, line, settings.options.clone(), &mut out).map_err(exception)?;
        out.flush()?;
        refuse_missing(&shown)
    })
}

/// A `LookupError` where the command exits with 1, and an `OSError` where the input could not be searched.
fn refuse_missing(shown: &Shown) -> PyResult<()> {
    let obstacle = shown.obstacle.as_ref();
    if let Some(obstacle) = obstacle.filter(|obstacle| obstacle.reason.is_some()) {
        return Err(PyOSError::new_err(obstacle.message.clone()));
    }
    let obstacle =
        obstacle.map(|it| format!("{} [line {}, column {}]", it.message, it.position.line, it.position.column));
    let causes = Vec::from_iter(obstacle.into_iter().chain(wording::unmatched(shown)));
    if causes.is_empty() { Ok(()) } else { Err(PyLookupError::new_err(causes.join("; "))) }
}
