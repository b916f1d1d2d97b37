//! From keywords to options.
//!
//! Sizes, versions and the items of `ignore` are parsed as the command parses them. Only the conversion of Python's values,
//! with Python's exceptions, is this module's own.

use crate::job::{DocumentArgument, detached};
use ocpcheck::{Ignored, Options};
use ocpcheck_files::baseline::Baseline;
use ocpcheck_files::{Input, Kind, Run, wording};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use std::fmt::Display;
use std::io::{self, Cursor};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

const SMALLEST_SHARE: u64 = 256 << 20;

/// The keywords of one call. Closing one of its jobs cancels them all.
#[pyclass(frozen, from_py_object, module = "ocpcheck._native")]
#[derive(Clone)]
pub struct Settings {
    pub options: Options,
    pub run: Run,
    /// What reports call bytes and file objects.
    pub stdin_name: PathBuf,
    /// Every input is a journal, whatever its name.
    pub journal: bool,
    /// The catalogs, the flows and the baseline, which nothing may overwrite.
    pub files: Vec<PathBuf>,
}

#[pymethods]
impl Settings {
    #[new]
    #[pyo3(signature = (keywords, is_for_task = false))]
    fn new(py: Python<'_>, keywords: &Bound<'_, PyDict>, is_for_task: bool) -> PyResult<Self> {
        let (mut options, mut stdin_name, mut journal) = (Options::default(), PathBuf::from("-"), false);
        let (mut files, mut baseline) = (Vec::<PathBuf>::new(), None::<PathBuf>);
        let mut flows = Vec::<DocumentArgument>::new();
        let (cores, mut max_memory) = (options.threads as u64, None);
        options.own_memory_only = true;
        for (key, value) in keywords {
            let (key, value) = (key.cast::<PyString>()?.to_cow()?, &value);
            let key = &*key;
            match key {
                "partial" => options.partial = get(key, value)?,
                "fail_fast" => options.fail_fast = get(key, value)?,
                "deny_warnings" => options.deny_warnings = get(key, value)?,
                "strict" => options.strict = get(key, value)?,
                "pedantic" => options.pedantic = get(key, value)?,
                "ordered" => options.ordered = get(key, value)?,
                "journal" => journal = get(key, value)?,
                "stdin_name" => stdin_name = get(key, value)?,
                "temp_dir" => options.temp_dir = get(key, value)?,
                "baseline" => baseline = get(key, value)?,
                "catalog" => files = get(key, value)?,
                "flow" => flows = get(key, value)?,
                "ignore" => {
                    let parse = |item: &String| {
                        item.parse::<Ignored>().map_err(|error| invalid(key, format!("'{item}': {error}")))
                    };
                    options.ignore = get::<Vec<String>>(key, value)?.iter().map(parse).collect::<PyResult<_>>()?;
                }
                "expect_ocp" | "threads" | "max_memory" | "max_findings" if value.is_none() => {}
                "expect_ocp" => {
                    options.expect_ocp = Some(get::<String>(key, value)?.parse().map_err(|error| invalid(key, error))?);
                }
                "threads" => options.threads = get::<NonZeroUsize>(key, value)?.get(),
                "max_memory" => max_memory = Some(size(key, value)?),
                "max_findings" if value.eq("all")? => options.max_findings = None,
                "max_findings" => options.max_findings = Some(get(key, value)?),
                _ => return Err(PyTypeError::new_err(format!("unexpected keyword argument '{key}'"))),
            }
        }
        // Each of a worker's cores may run a task, so by default a task has only its threads' share of the budget.
        let share = (options.max_memory / cores).saturating_mul(options.threads as u64).max(SMALLEST_SHARE);
        options.max_memory = max_memory.unwrap_or(options.max_memory.min(if is_for_task { share } else { u64::MAX }));
        detached(py, || {
            for path in &files {
                let added =
                    std::fs::read(path).and_then(|json| options.catalog.add_json(&json).map_err(io::Error::other));
                added.map_err(|error| unusable("catalog", path, &error))?;
            }
            let mut run = Run::new(options.clone());
            for flow in &flows {
                run = match flow {
                    DocumentArgument::Bytes(bytes) => run
                        .with_flow(Input::reader("flow", Cursor::new(bytes.clone())))
                        .map_err(|error| invalid("flow", error))?,
                    DocumentArgument::Path(path) => {
                        files.push(path.clone());
                        path.metadata()
                            .and_then(|_| run.with_flow(Input::file(path)))
                            .map_err(|error| unusable("flow", path, &error))?
                    }
                };
            }
            if let Some(path) = baseline {
                let read = Baseline::read(&path, &options);
                run = run.with_baseline(read.map_err(|error| unusable("baseline", &path, &error))?);
                files.push(path);
            }
            Ok(Self { options, run, stdin_name, journal, files })
        })
    }

    #[getter]
    fn max_memory(&self) -> u64 {
        self.options.max_memory
    }
}

impl Settings {
    /// The input, as the kind that the keywords say.
    pub fn mark(&self, input: Input) -> Input {
        if self.journal { input.with_kind(Kind::Journal) } else { input }
    }
}

/// Converts a keyword's value, and names the keyword if that fails.
fn get<'py, T: FromPyObjectOwned<'py>>(key: &str, value: &Bound<'py, PyAny>) -> PyResult<T> {
    value.extract::<T>().map_err(Into::into).map_err(|error: PyErr| {
        let (py, cause) = (value.py(), error.value(value.py()).to_string());
        if error.is_instance_of::<PyTypeError>(py) {
            PyTypeError::new_err(format!("{key}: {cause}"))
        } else {
            invalid(key, cause)
        }
    })
}

pub fn invalid(key: &str, cause: impl Display) -> PyErr {
    PyValueError::new_err(format!("{key}: {cause}"))
}

/// For a keyword that names a file: the system's error, or a `ValueError` about the content.
pub fn unusable(key: &str, path: &Path, error: &io::Error) -> PyErr {
    let cause = format!("cannot use '{}': {error}", path.display());
    match error.kind() {
        kind @ (io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied | io::ErrorKind::IsADirectory) => {
            io::Error::new(kind, format!("{key}: {cause}")).into()
        }
        _ => invalid(key, cause),
    }
}

/// A number of bytes, or a size as the command takes it.
pub fn size(key: &str, value: &Bound<'_, PyAny>) -> PyResult<u64> {
    let Ok(text) = value.extract::<String>() else { return get(key, value) };
    wording::parse_size(&text).map_err(|expected| invalid(key, format!("{expected}, found '{text}'")))
}
