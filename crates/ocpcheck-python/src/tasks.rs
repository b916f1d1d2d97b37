//! Checks in other processes. Tasks and outcomes cross as bytes, which any executor can carry.

use crate::job::{Event, Job, detached};
use crate::paths::{Found, Paths, exception};
use crate::remote::Origin;
use crate::settings::Settings;
use ocpcheck_files::Input;
use ocpcheck_files::task::{self, Plan, Task};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::io;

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
pub struct Gatherer(task::Gatherer);

/// An outcome whose rows are final, and wait for their turn.
#[pyclass(module = "ocpcheck._native")]
pub struct Outcome(task::Outcome);

#[derive(IntoPyObject)]
enum Compared {
    Stands(Outcome),
    /// The task to run instead.
    Again(Vec<u8>),
}

#[derive(FromPyObject)]
enum Final<'py> {
    Stood(PyRefMut<'py, Outcome>),
    /// The outcome of a task that ran again.
    Packed(pyo3::pybacked::PyBackedBytes),
}

#[pymethods]
impl Gatherer {
    #[new]
    fn new(settings: &Settings) -> Self {
        Self(task::Gatherer::new(&settings.options))
    }

    fn compare(&mut self, py: Python<'_>, task: &[u8], outcome: &[u8]) -> PyResult<Compared> {
        detached(py, || {
            let ((task, origin), mut outcome): (Order, _) = (unpack(task)?, unpack(outcome)?);
            Ok(match self.0.compare(&task, &mut outcome) {
                Some(again) => Compared::Again(pack(&(again, origin))?),
                None => Compared::Stands(Outcome(outcome)),
            })
        })
    }

    fn rows(&mut self, py: Python<'_>, outcome: Final<'_>) -> PyResult<Vec<String>> {
        let outcome = match outcome {
            Final::Stood(mut outcome) => std::mem::take(&mut outcome.0),
            Final::Packed(bytes) => unpack(&bytes)?,
        };
        detached(py, || Ok(self.0.rows(outcome)?))
    }

    #[getter]
    fn is_over(&self) -> bool {
        self.0.is_over()
    }
}
