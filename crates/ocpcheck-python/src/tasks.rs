//! Checks in other processes. Tasks and outcomes cross as bytes, which any executor can carry.

use crate::check::counts;
use crate::events::Event;
use crate::inputs::{InputOrUrl, Paths, exception};
use crate::job::{Job, detached};
use crate::settings::Settings;
use ocpcheck_files::Input;
use ocpcheck_files::task::{self, Plan, Task};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::io;

const ROWS_AT_A_TIME: usize = 64;

/// A task, and the URL of its input if that is no local file. The task has only the name.
type Order = (Task, Option<String>);

fn pack<T: Serialize>(value: &T) -> io::Result<Vec<u8>> {
    postcard::to_allocvec(value).map_err(io::Error::other)
}

fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> PyResult<T> {
    postcard::from_bytes(bytes).map_err(|error| {
        PyRuntimeError::new_err(format!("the driver and the workers need the same build of ocpcheck: {error}"))
    })
}

/// A job that gives each task.
#[pyfunction]
pub fn plan(settings: Settings, paths: &mut Paths, task_size: &Bound<'_, PyAny>, failures_only: bool) -> PyResult<Job> {
    let (task_size, mut arguments) = (crate::settings::size("task_size", task_size)?, paths.take());
    Job::start(settings.options.cancel.clone(), move |outlet| {
        arguments.complete(&settings)?;
        let send = |inputs: &mut dyn Iterator<Item = Input>, url: Option<String>| {
            let mut tasks = Plan::new(inputs, &settings.run, task_size).failures_only(failures_only);
            tasks.try_for_each(|task| outlet.send(Event::Packed(pack::<Order>(&(task, url.clone()))?)))
        };
        let planned = arguments.expand(outlet, |found| {
            loop {
                let mut remote = None;
                let locals = std::iter::from_fn(|| match found.next()? {
                    InputOrUrl::Local(input) => Some(input),
                    InputOrUrl::Remote { shown, kind, url } => {
                        remote = Some((Input::reader(shown, io::empty()).with_kind(kind), url));
                        None
                    }
                });
                send(&mut locals.fuse(), None)?;
                let Some((unopened, url)) = remote else { return Ok(()) };
                send(&mut std::iter::once(unopened), Some(url))?;
            }
        });
        planned.map_err(exception)
    })
}

/// A job that gives the task's outcome.
#[pyfunction]
pub fn run_task(settings: Settings, task: &[u8]) -> PyResult<Job> {
    let (task, url): Order = unpack(task)?;
    Job::start(settings.options.cancel.clone(), move |outlet| {
        let outcome = task.run(&settings.run, |_| Box::new(outlet.stream(url.clone())))?;
        Ok(outlet.send(Event::Packed(pack(&outcome)?))?)
    })
}

/// It is boxed, since PyO3 copies a new object several times on the caller's stack, which may be small.
#[pyclass(module = "ocpcheck._native")]
pub struct Gatherer(Box<task::Gatherer>);

#[pymethods]
impl Gatherer {
    #[new]
    fn new(py: Python<'_>, settings: &Settings) -> PyResult<Self> {
        detached(py, || Ok(Self(task::Gatherer::for_run(&settings.run).into())))
    }

    /// The rows that the next task makes ready.
    fn rows(&mut self, py: Python<'_>, task: &[u8], outcome: &[u8]) -> PyResult<Vec<String>> {
        detached(py, || {
            let ((task, _), mut outcome): (Order, _) = (unpack(task)?, unpack(outcome)?);
            self.0.compare(&task, &mut outcome);
            Ok(self.0.rows(outcome)?)
        })
    }

    /// After the last task, the next of the rows that have waited for flows. Call it until it gives none.
    fn waiting_rows(&mut self, py: Python<'_>) -> PyResult<Vec<String>> {
        let rows = std::iter::from_fn(|| self.0.next_waiting_row().transpose());
        detached(py, || Ok(rows.take(ROWS_AT_A_TIME).collect::<io::Result<_>>()?))
    }

    /// After the last row, how many documents have passed and failed.
    fn counts(&self) -> PyResult<(u64, u64)> {
        counts(self.0.totals)
    }

    #[getter]
    fn is_over(&self) -> bool {
        self.0.is_over
    }
}
