//! From URLs to inputs. Python knows what a URL means, and is asked.

use crate::job::{Event, Outlet};
use crate::requests::{ListedFile, Place, Question};
use ocpcheck_files::{Input, Inputs, Kind, Skipped};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

const JSON_TEXT: &str = "a str is a path or a URL, but this one looks like JSON text; pass text.encode() to validate";

/// Where the bytes of an input that is no local file come from. It travels beside a task, which has only the name.
#[derive(Clone, Serialize, Deserialize)]
pub enum Origin {
    Url(String),
    /// With the cause.
    Unreadable(String),
}

impl Origin {
    pub fn open(self, outlet: &Outlet) -> Box<dyn Read + Send> {
        match self {
            Self::Url(url) => Box::new(outlet.stream(Some(url))),
            Self::Unreadable(cause) => Box::new(Failing(cause)),
        }
    }
}

struct Failing(String);

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::other(self.0.clone()))
    }
}

/// An input that is no local file.
pub struct Remote {
    pub shown: PathBuf,
    pub kind: Kind,
    pub origin: Origin,
}

impl Remote {
    fn unreadable(shown: PathBuf, cause: impl ToString) -> Self {
        Self { shown, kind: Kind::Document, origin: Origin::Unreadable(cause.to_string()) }
    }

    /// An input that says what to pass, if a path that names no file is JSON text.
    pub fn json_text(path: &Path) -> Option<Self> {
        let text = path.to_str()?.trim_start_matches('\u{feff}').trim();
        let is_json = text.starts_with(['{', '[']) && (text.contains('"') || text.ends_with(['}', ']']));
        (is_json && path.symlink_metadata().is_err()).then(|| Self::unreadable(path.into(), JSON_TEXT))
    }

    pub fn open(self, outlet: &Outlet) -> Input {
        Input::reader(self.shown, self.origin.open(outlet)).with_kind(self.kind)
    }
}

impl Place {
    pub fn of(url: &str, wants_listing: bool, outlet: &Outlet) -> io::Result<Self> {
        outlet.ask(|reply| Event::Question(Question { url: url.into(), wants_listing, reply }))
    }

    /// The file at `url`, of the kind that its name says unless `kind` does.
    pub fn file(self, url: &str, kind: Option<Kind>) -> Remote {
        let kind = kind.unwrap_or_else(|| Input::reader(&self.name, io::empty()).kind());
        Remote { shown: self.shown, kind, origin: Origin::Url(url.into()) }
    }
}

/// Gives the inputs of a listed folder, as `local` would give those of a folder on disk.
pub fn walker(local: &Inputs, outlet: Outlet) -> impl Fn(Place, &mut Skipped) -> Vec<Remote> + use<> {
    let rules = local.folder_rules();
    move |folder, skipped| {
        let (mut files, mut inputs) = (BTreeMap::new(), BTreeMap::new());
        for entry in folder.entries {
            match entry.fault {
                None => drop(files.insert(entry.within.clone(), entry)),
                Some(_) if rules.excludes_way_to(&folder.name, &entry.within) => {}
                Some(cause) => drop(inputs.insert(entry.within, Remote::unreadable(entry.shown, cause))),
            }
        }
        let sizes = files.values().map(|file| (file.within.clone(), file.size.unwrap_or(u64::MAX))).collect();
        match rules.select(&folder.name, sizes, |within| outlet.stream(Some(files[within].url.clone())), skipped) {
            Ok(selected) => inputs.extend(selected.into_iter().map(|(within, kind)| {
                let ListedFile { shown, url, .. } = &files[&within];
                (within, Remote { shown: shown.clone(), kind, origin: Origin::Url(url.clone()) })
            })),
            Err(error) if inputs.is_empty() => return vec![Remote::unreadable(folder.shown, error)],
            Err(_) => {}
        }
        inputs.into_values().collect()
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
