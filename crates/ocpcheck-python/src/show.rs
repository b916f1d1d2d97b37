//! Finds values by their paths, and records by their ids.

use crate::check::input;
use crate::job::{DocumentArgument, Job};
use crate::paths::exception;
use crate::settings::{Settings, invalid};
use ocpcheck::show::{Query, Selector, Shown};
use pyo3::exceptions::{PyLookupError, PyOSError};
use pyo3::prelude::*;
use std::io::Write;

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
    let bytes = DocumentArgument::bytes(&source);
    let job = Job::start(&settings.options.cancel.clone(), move |outlet| {
        let ((input, _), mut out) = (input(source, &settings, outlet)?, outlet.writer());
        let shown = input.show(&query, line, settings.options.clone(), &mut out).map_err(exception)?;
        out.flush()?;
        refuse_missing(&shown)
    });
    Ok(job?.keeping(bytes))
}

/// A `LookupError` where the command exits with 1, and an `OSError` where the input could not be searched.
fn refuse_missing(shown: &Shown) -> PyResult<()> {
    let obstacle = shown.obstacle.as_ref();
    if let Some(obstacle) = obstacle.filter(|obstacle| obstacle.reason.is_some()) {
        return Err(PyOSError::new_err(obstacle.message.clone()));
    }
    let obstacle =
        obstacle.map(|it| format!("{} [line {}, column {}]", it.message, it.position.line, it.position.column));
    let paths = shown.unmatched_paths.iter().map(|path| format!("nothing matches {path}"));
    let ids = shown.unmatched_ids.iter().map(|id| format!("no record defines or names the id '{id}'"));
    let causes = Vec::from_iter(obstacle.into_iter().chain(paths).chain(ids));
    if causes.is_empty() { Ok(()) } else { Err(PyLookupError::new_err(causes.join("; "))) }
}
