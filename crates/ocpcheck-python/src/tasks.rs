//! Checks in other processes. Tasks and outcomes cross as bytes, which any executor can carry.

use crate::check::refuse_late_flows;
use crate::job::{Event, Job, detached};
use crate::paths::{Found, Paths, exception};
use crate::remote::Origin;
use crate::settings::Settings;
use ocpcheck_files::Input;
use ocpcheck_files::task::{self, Plan, Task};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::io;

const ROWS_AT_A_TIME: usize = 64;

/// A task, and the origin of its input if that is no local file.
type Order = (Task, Option<Origin>);

fn pack(value: &impl Serialize) -> io::Result<Vec<u8>> {
    postcard::to_allocvec(value).map_err(io::Error::other)
}

fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> PyResult<T> {
    postcard::from_bytes(bytes).map_err(|error| {
        PyRuntimeError::new_err(format!("the driver and the workers need the same build of ocpcheck: {error}"))
    })
}

/// A job that gives each task.
#[pyfunction]
pub fn plan(settings: Settings, paths: &mut Paths, task_size: &Bound<'_, PyAny>) -> PyResult<Job> {
    let (task_size, mut arguments) = (crate::settings::size("task_size", task_size)?, paths.take());
    Job::start(&settings.options.cancel.clone(), move |outlet| {
        arguments.read_list()?;
        let send = |order: Order| outlet.send(Event::Packed(pack(&order)?));
        let planned = arguments.expand(outlet, |found| {
            loop {
                let mut remote = None;
                let locals = std::iter::from_fn(|| match found.next()? {
                    Found::Local(input) => Some(input),
                    Found::Remote(next) => {
                        remote = Some(next);
                        None
                    }
                });
                Plan::new(locals.fuse(), &settings.run, task_size).try_for_each(|task| send((task, None)))?;
                let Some(remote) = remote else { return Ok(()) };
                let unopened = Input::reader(remote.shown, io::empty()).with_kind(remote.kind);
                Plan::new([unopened], &settings.run, task_size)
                    .try_for_each(|task| send((task, Some(remote.origin.clone()))))?;
            }
        });
        planned.map_err(exception)
    })
}

/// A job that gives the task's outcome.
#[pyfunction]
pub fn run_task(settings: Settings, task: &[u8]) -> PyResult<Job> {
    let (task, origin): Order = unpack(task)?;
    Job::start(&settings.options.cancel.clone(), move |outlet| {
        let outcome =
            task.run(&settings.run, |_| origin.clone().expect("a reader travels with its origin").open(outlet))?;
        Ok(outlet.send(Event::Packed(pack(&outcome)?))?)
    })
}

#[pyclass(module = "ocpcheck._native")]
pub struct Gatherer {
    inner: task::Gatherer,
    /// Counted only under `fail_fast`, where rows cannot wait for flows.
    uncompared_runs: Option<u64>,
}

fn uncompared_runs(row: &str) -> io::Result<u64> {
    #[derive(Deserialize)]
    struct Members {
        #[serde(default)]
        uncompared_runs: u64,
    }
    Ok(serde_json::from_str::<Members>(row)?.uncompared_runs)
}

#[pymethods]
impl Gatherer {
    #[new]
    fn new(py: Python<'_>, settings: &Settings) -> PyResult<Self> {
        detached(py, || {
            Ok(Self {
                inner: task::Gatherer::for_run(&settings.run),
                uncompared_runs: settings.options.fail_fast.then_some(0),
            })
        })
    }

    /// The rows that the next task makes ready.
    fn rows(&mut self, py: Python<'_>, task: &[u8], outcome: &[u8]) -> PyResult<Vec<String>> {
        detached(py, || {
            let ((task, _), mut outcome): (Order, _) = (unpack(task)?, unpack(outcome)?);
            self.inner.compare(&task, &mut outcome);
            let rows = self.inner.rows(outcome)?;
            if let Some(count) = &mut self.uncompared_runs {
                *count += rows.iter().map(|row| uncompared_runs(row)).sum::<io::Result<u64>>()?;
            }
            Ok(rows)
        })
    }

    /// After the last task, the next of the rows that have waited for flows. Call it until it gives none.
    fn waiting_rows(&mut self, py: Python<'_>) -> PyResult<Vec<String>> {
        detached(py, || {
            let rows = std::iter::from_fn(|| self.inner.next_waiting_row().transpose());
            let rows = rows.take(ROWS_AT_A_TIME).collect::<io::Result<Vec<_>>>()?;
            if rows.is_empty() {
                refuse_late_flows(self.uncompared_runs.unwrap_or(0))?;
            }
            Ok(rows)
        })
    }

    #[getter]
    fn is_over(&self) -> bool {
        self.inner.is_over()
    }
}
