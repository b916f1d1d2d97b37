//! From paths and URLs to inputs.

use crate::job::{Event, Notice, Outlet, closed};
use crate::remote::{Remote, url, walker};
use crate::requests::Place;
use crate::settings::{Settings, invalid, unusable};
use ocpcheck_files::{Input, Inputs, Kind, Skipped};
use pyo3::prelude::*;
use std::io;
use std::path::PathBuf;

/// The arguments of one `validate_all` or `filter`. Any number of them fits the budget.
#[pyclass(module = "ocpcheck._native")]
pub struct Paths(Option<Arguments>);

pub struct Arguments {
    pub inputs: Inputs,
    files_from: Option<PathBuf>,
    /// Overrides what names say.
    pub kind: Option<Kind>,
    pub is_empty: bool,
    pub first_url: Option<String>,
}

/// An input, or what it takes to make one in any process.
pub enum Found {
    Local(Input),
    Remote(Remote),
}

impl Found {
    pub fn open(self, outlet: &Outlet) -> Input {
        match self {
            Self::Local(input) => input,
            Self::Remote(remote) => remote.open(outlet),
        }
    }
}

#[pymethods]
impl Paths {
    #[new]
    fn new(
        settings: &Settings,
        include: Vec<String>,
        exclude: Vec<String>,
        lines: bool,
        files_from: Option<PathBuf>,
    ) -> PyResult<Self> {
        let kind = match (lines, settings.journal) {
            (true, true) => return Err(invalid("lines", "it cannot be used with journal")),
            (true, false) => Some(Kind::Lines),
            (false, journal) => journal.then_some(Kind::Journal),
        };
        let mut inputs = Inputs::new(&settings.options);
        for glob in include {
            inputs.include(&glob).map_err(|error| invalid("include", format!("{glob}: {error}")))?;
        }
        for glob in exclude {
            inputs.exclude(&glob).map_err(|error| invalid("exclude", format!("{glob}: {error}")))?;
        }
        kind.inspect(|&kind| inputs.set_kind(kind));
        inputs.set_stdin_name(&settings.stdin_name);
        Ok(Self(Some(Arguments { inputs, files_from, kind, is_empty: true, first_url: None })))
    }

    fn add(&mut self, path: PathBuf) -> PyResult<()> {
        let arguments = self.0.as_mut().expect("a job has not taken the paths yet");
        arguments.is_empty = false;
        arguments.first_url = arguments.first_url.take().or_else(|| url(&path).map(String::from));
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

    /// Hands the inputs to `work`, then says which files were skipped.
    pub fn expand(
        &mut self,
        outlet: &Outlet,
        work: impl FnOnce(&mut dyn Iterator<Item = Found>) -> io::Result<()>,
    ) -> io::Result<()> {
        let (kind, walk, mut skipped_in_urls) = (self.kind, walker(&self.inputs, outlet.clone()), Skipped::default());
        let find = |input: Input| {
            let Some(url) = url(input.path()) else {
                return Some(vec![Remote::json_text(input.path()).map_or(Found::Local(input), Found::Remote)]);
            };
            // Asking fails only once Python has closed the job.
            let remotes = match Place::of(url, true, outlet).ok()? {
                folder if folder.is_folder => walk(folder, &mut skipped_in_urls),
                file => vec![file.file(url, kind)],
            };
            Some(remotes.into_iter().map(Found::Remote).collect())
        };
        let mut is_closed = false;
        work(&mut self.inputs.iter()?.map(find).inspect(|it| is_closed |= it.is_none()).map_while(|it| it).flatten())?;
        if is_closed {
            return Err(closed());
        }
        let mut skipped = [self.inputs.skipped(), &skipped_in_urls].into_iter().filter(|skipped| skipped.count() > 0);
        skipped.try_for_each(|skipped| outlet.send(Event::Notice(Notice { message: skipped.to_string() })))
    }
}

/// A `ValueError` for a wrong argument, else an `OSError`.
pub fn exception(error: io::Error) -> PyErr {
    match error.kind() {
        io::ErrorKind::InvalidInput => pyo3::exceptions::PyValueError::new_err(error.to_string()),
        _ => error.into(),
    }
}
