//! From paths, URLs and bytes to inputs. Python knows what a URL means, and is asked.

use crate::events::{Event, ListedFile, Outlet, Place, Question, closed};
use crate::job::DocumentArgument;
use crate::settings::{Settings, invalid, unusable};
use ocpcheck_files::{FolderRules, Input, Inputs, Kind, Skipped};
use pyo3::prelude::*;
use std::collections::BTreeMap;
use std::io::{self, Cursor};
use std::path::{Path, PathBuf};

/// Makes the input once the job runs, since even looking at a path may block. Also says whether it is a folder.
pub fn input(source: Option<DocumentArgument>, settings: &Settings, outlet: &Outlet) -> io::Result<(Input, bool)> {
    let (input, is_folder) = match source {
        None => (Input::reader(&settings.stdin_name, outlet.stream(None)), false),
        Some(DocumentArgument::Bytes(bytes)) => (Input::reader(&settings.stdin_name, Cursor::new(bytes)), false),
        Some(DocumentArgument::Path(path)) => match url(&path) {
            Some(url) => {
                let place = Place::of(url, false, outlet)?;
                let is_folder = place.is_folder;
                (place.file(url, None).open(outlet), is_folder)
            }
            None => (json_text(&path).unwrap_or_else(|| Input::file(&path)), path.is_dir()),
        },
    };
    Ok((settings.mark(input), is_folder))
}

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
pub enum InputOrUrl {
    Local(Input),
    /// The file at a URL. Reports call it `shown`, which has no secrets.
    Remote {
        shown: PathBuf,
        kind: Kind,
        url: String,
    },
}

impl InputOrUrl {
    pub fn open(self, outlet: &Outlet) -> Input {
        match self {
            Self::Local(input) => input,
            Self::Remote { shown, kind, url } => Input::reader(shown, outlet.stream(Some(url))).with_kind(kind),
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
    /// Protects the files that the keywords name, and adds the paths that `files_from` names. That may be a pipe, so it
    /// is done within the job.
    pub fn complete(&mut self, settings: &Settings) -> PyResult<()> {
        settings.files.iter().for_each(|path| self.inputs.protect(path));
        let Some(list) = self.files_from.take() else { return Ok(()) };
        let listed = self.inputs.add_list(&list).map_err(|error| unusable("files_from", &list, &error))?;
        if listed == 0 && self.is_empty { Err(invalid("files_from", "it names no file to check")) } else { Ok(()) }
    }

    /// Hands the inputs to `work`, then says which files were skipped.
    pub fn expand(
        &mut self,
        outlet: &Outlet,
        work: impl FnOnce(&mut dyn Iterator<Item = InputOrUrl>) -> io::Result<()>,
    ) -> io::Result<()> {
        let (kind, rules, mut skipped_in_urls) = (self.kind, self.inputs.rules.clone(), Skipped::default());
        let find = |input: Input| {
            let Some(url) = url(input.path()) else {
                return Some(vec![InputOrUrl::Local(json_text(input.path()).unwrap_or(input))]);
            };
            // Asking fails only once Python has closed the job.
            Some(match Place::of(url, true, outlet).ok()? {
                folder if folder.is_folder => walk(folder, &rules, &mut skipped_in_urls, outlet),
                file => vec![file.file(url, kind)],
            })
        };
        let mut is_closed = false;
        work(&mut self.inputs.iter()?.map(find).inspect(|it| is_closed |= it.is_none()).map_while(|it| it).flatten())?;
        if is_closed {
            return Err(closed());
        }
        let mut skipped = [&self.inputs.skipped, &skipped_in_urls].into_iter().filter(|skipped| skipped.count() > 0);
        skipped.try_for_each(|skipped| outlet.notify(skipped))
    }
}

/// A `ValueError` for a wrong argument, else an `OSError`.
pub fn exception(error: io::Error) -> PyErr {
    match error.kind() {
        io::ErrorKind::InvalidInput => pyo3::exceptions::PyValueError::new_err(error.to_string()),
        _ => error.into(),
    }
}

const JSON_TEXT: &str = "a str is a path or a URL, but this one looks like JSON text; pass text.encode() to validate";

/// An input that says what to pass, if a path that names no file is JSON text.
fn json_text(path: &Path) -> Option<Input> {
    let text = path.to_str()?.trim_start_matches('\u{feff}').trim();
    let is_json = text.starts_with(['{', '[']) && (text.contains('"') || text.ends_with(['}', ']']));
    (is_json && path.symlink_metadata().is_err()).then(|| Input::failing(path, io::Error::other(JSON_TEXT)))
}

impl Place {
    pub fn of(url: &str, wants_listing: bool, outlet: &Outlet) -> io::Result<Self> {
        outlet.ask(|reply| Event::Question(Question { url: url.into(), wants_listing, reply }))
    }

    /// The file at `url`, of the kind that its name says unless `kind` does.
    pub fn file(self, url: &str, kind: Option<Kind>) -> InputOrUrl {
        let kind = kind.unwrap_or_else(|| Input::reader(&self.name, io::empty()).kind());
        InputOrUrl::Remote { shown: self.shown, kind, url: url.into() }
    }
}

/// The inputs of a listed folder, as the `rules` would give those of a folder on disk.
fn walk(folder: Place, rules: &FolderRules, skipped: &mut Skipped, outlet: &Outlet) -> Vec<InputOrUrl> {
    let unreadable = |shown: &Path, error| InputOrUrl::Local(Input::failing(shown, error));
    let (mut files, mut inputs) = (BTreeMap::new(), BTreeMap::new());
    for entry in folder.entries {
        match entry.fault {
            None => drop(files.insert(entry.within.clone(), entry)),
            Some(_) if rules.excludes_way_to(&folder.name, &entry.within) => {}
            Some(cause) => drop(inputs.insert(entry.within, unreadable(&entry.shown, io::Error::other(cause)))),
        }
    }
    let sizes = files.values().map(|file| (file.within.clone(), file.size.unwrap_or(u64::MAX))).collect();
    match rules.select(&folder.name, sizes, |within| outlet.stream(Some(files[within].url.clone())), skipped) {
        Ok(selected) => inputs.extend(selected.into_iter().map(|(within, kind)| {
            let ListedFile { shown, url, .. } = &files[&within];
            (within, InputOrUrl::Remote { shown: shown.clone(), kind, url: url.clone() })
        })),
        Err(error) if inputs.is_empty() => return vec![unreadable(&folder.shown, error)],
        Err(_) => {}
    }
    inputs.into_values().collect()
}

/// A URL starts with a protocol, or with a chain of them such as `simplecache::s3://`.
fn url(path: &Path) -> Option<&str> {
    let is_protocol = |text: &str| {
        text.starts_with(|first: char| first.is_ascii_alphabetic())
            && text.chars().all(|it| it.is_ascii_alphanumeric() || "+-._:".contains(it))
    };
    path.to_str().filter(|text| text.split_once("://").is_some_and(|(protocol, _)| is_protocol(protocol)))
}
