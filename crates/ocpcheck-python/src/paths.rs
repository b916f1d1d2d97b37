//! From paths and URLs to inputs.

use crate::job::{Event, Notice, Outlet};
use crate::settings::{Settings, invalid, unusable};
use ocpcheck_files::{Input, Inputs, Kind};
use pyo3::prelude::*;
use std::io;
use std::path::{Path, PathBuf};

/// The arguments of one `validate_all`. Any number of them fits the budget.
#[pyclass(module = "ocpcheck._native")]
pub struct Paths(Option<Arguments>);

pub struct Arguments {
    pub inputs: Inputs,
    files_from: Option<PathBuf>,
    /// Overrides what names say.
    kind: Option<Kind>,
    is_empty: bool,
}

#[pymethods]
impl Paths {
    #[new]
    fn new(settings: &Settings, exclude: Vec<String>, lines: bool, files_from: Option<PathBuf>) -> PyResult<Self> {
        let kind = match (lines, settings.journal) {
            (true, true) => return Err(invalid("lines", "it cannot be used with journal")),
            (true, false) => Some(Kind::Lines),
            (false, journal) => journal.then_some(Kind::Journal),
        };
        let mut inputs = Inputs::new(&settings.options);
        for glob in exclude {
            inputs.exclude(&glob).map_err(|error| invalid("exclude", format!("{glob}: {error}")))?;
        }
        kind.inspect(|&kind| inputs.set_kind(kind));
        inputs.set_stdin_name(&settings.stdin_name);
        Ok(Self(Some(Arguments { inputs, files_from, kind, is_empty: true })))
    }

    fn add(&mut self, path: PathBuf) -> PyResult<()> {
        let arguments = self.0.as_mut().expect("a job has not taken the paths yet");
        arguments.is_empty = false;
        arguments.inputs.add(path).map_err(exception)
    }
}

impl Paths {
    pub fn take(&mut self) -> Arguments {
        self.0.take().expect("only one job takes the paths")
    }
}

impl Arguments {
    /// Adds the paths that `files_from` names. That may be a pipe, so it is done within the job.
    pub fn read_list(&mut self) -> PyResult<()> {
        let Some(list) = self.files_from.take() else { return Ok(()) };
        let listed = self.inputs.add_list(&list).map_err(|error| unusable("files_from", &list, &error))?;
        if listed == 0 && self.is_empty { Err(invalid("files_from", "it names no file to check")) } else { Ok(()) }
    }

    /// Hands the inputs to `work`, then says which files were skipped. `open` gives a URL its reader.
    pub fn expand<R: io::Read + Send + 'static>(
        &mut self,
        outlet: &Outlet,
        open: impl Fn(&str) -> R,
        work: impl FnOnce(&mut dyn Iterator<Item = Input>) -> io::Result<()>,
    ) -> io::Result<()> {
        let kind = self.kind;
        work(&mut self.inputs.iter()?.map(|input| match url(input.path()) {
            Some(url) => Input::reader(url, open(url)).with_kind(kind.unwrap_or_else(|| kind_of_url(url))),
            None => input,
        }))?;
        match self.inputs.skipped() {
            skipped if skipped.count() > 0 => outlet.send(Event::Notice(Notice { message: skipped.to_string() })),
            _ => Ok(()),
        }
    }
}

/// A URL starts with a protocol, or with a chain of them such as `simplecache::s3://`.
pub fn url(path: &Path) -> Option<&str> {
    let is_protocol = |text: &str| {
        text.starts_with(|first: char| first.is_ascii_alphabetic())
            && text.chars().all(|it| it.is_ascii_alphanumeric() || "+-._:".contains(it))
    };
    path.to_str().filter(|text| text.split_once("://").is_some_and(|(protocol, _)| is_protocol(protocol)))
}

/// The query of a signed link is no part of the file's name.
pub fn kind_of_url(url: &str) -> Kind {
    let name = if url.starts_with("http") { url.split(['?', '#']).next().unwrap_or(url) } else { url };
    Input::reader(name, io::empty()).kind()
}

/// A `ValueError` for a wrong argument, else an `OSError`.
pub fn exception(error: io::Error) -> PyErr {
    match error.kind() {
        io::ErrorKind::InvalidInput => pyo3::exceptions::PyValueError::new_err(error.to_string()),
        _ => error.into(),
    }
}
