//! Finds the inputs in a folder: depth first, in sorted order, through links, each file once.

use super::listing::Listing;
use super::{Input, Name, cannot_spill, path_from, room, temp_dir};
use crate::hint::APPLE_DOUBLE;
use crate::identity::FileId;
use glob::{MatchOptions, Pattern};
use ocpcheck::Options;
use roaring::RoaringTreemap;
use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

/// A listing's entry is a name, a NUL and one of these. The NUL keeps the order that of the names.
const FILE: u8 = b'f';
const FOLDER: u8 = b'd';
const LINK: u8 = b'l';
/// A folder this small is listed in memory, however much its parents hold.
const MIN_ROOM: usize = 32 << 10;
const SKIPPED_SHOWN: usize = 5;

/// The files in folders that have `.ocp.` in their names but are no inputs. It prints as a sentence.
#[derive(Clone, Debug, Default)]
pub struct Skipped {
    count: u64,
    first: Vec<PathBuf>,
}

impl Skipped {
    /// How many there are.
    pub fn count(&self) -> u64 {
        self.count
    }

    fn add(&mut self, path: PathBuf) {
        self.count += 1;
        self.first.extend((self.first.len() < SKIPPED_SHOWN).then_some(path));
    }
}

impl std::fmt::Display for Skipped {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let paths: Vec<_> = self.first.iter().map(|path| path.to_string_lossy()).collect();
        let files = if self.count == 1 { "file" } else { "files" };
        write!(out, "skipped {} {files} with .ocp. in the name: {}", self.count, paths.join(", "))?;
        match self.count - paths.len() as u64 {
            0 => Ok(()),
            more => write!(out, " and {more} more"),
        }
    }
}

pub(super) enum Found {
    Input(Input),
    /// The walk has entered this folder.
    Folder(PathBuf),
}

struct Level {
    path: PathBuf,
    /// A link leads here, or to a folder above.
    is_linked: bool,
    /// `None` until the folder is read.
    listing: Option<Listing>,
}

pub(super) struct Walk<'a> {
    root: PathBuf,
    real_root: Option<PathBuf>,
    exclude: &'a [Pattern],
    options: &'a Options,
    levels: Vec<Level>,
    /// The numbers, by device, of the root and of what links led to. All else has only one path from the root.
    visited: HashMap<u64, RoaringTreemap>,
    visits: u64,
    visited_memory: usize,
    has_input: bool,
}

impl<'a> Walk<'a> {
    pub fn new(root: PathBuf, metadata: &Metadata, exclude: &'a [Pattern], options: &'a Options) -> Self {
        let id = FileId::of(&root, metadata);
        Self {
            levels: vec![Level { path: root.clone(), is_linked: false, listing: None }],
            real_root: root.canonicalize().ok(),
            root,
            exclude,
            options,
            visited: HashMap::from([(id.device, RoaringTreemap::from_iter([id.number]))]),
            visits: 0,
            visited_memory: 0,
            has_input: false,
        }
    }

    pub fn memory(&self) -> usize {
        self.visited_memory + self.levels.iter().flat_map(|level| &level.listing).map(Listing::memory).sum::<usize>()
    }

    /// Whether a file at this path, in a folder that the walk has entered, would be an input.
    pub fn would_take(&self, path: &Path) -> bool {
        Name::of(path).is_ocp && !self.excludes(path)
    }

    /// A pattern may match the name, the path within the root, or the path as reports show it.
    fn excludes(&self, path: &Path) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        self.exclude.iter().any(|pattern| {
            let shown = path.strip_prefix(".").unwrap_or(path);
            let forms = [path.file_name().map(Path::new), path.strip_prefix(&self.root).ok(), Some(shown)];
            forms.into_iter().flatten().any(|form| pattern.matches_with(&form.to_string_lossy(), options))
        })
    }

    pub fn next(&mut self, skipped: &mut Skipped) -> Option<Found> {
        while let Some(level) = self.levels.last() {
            let found = self.step(level.is_linked, skipped).unwrap_or_else(|error| {
                self.levels.pop().map(|level| Found::Input(Input::unreadable(&level.path, error)))
            });
            self.has_input |= matches!(found, Some(Found::Input(_)));
            if found.is_some() {
                return found;
            }
        }
        let but = if self.exclude.is_empty() { "" } else { ", but for those excluded" };
        (!std::mem::replace(&mut self.has_input, true)).then(|| {
            let message =
                format!("the folder has no *.ocp.json, *.ocp.jsonl or *.ocp.journal file, compressed or not{but}");
            Found::Input(Input::unreadable(&self.root, io::Error::other(message)))
        })
    }

    /// Lists the innermost folder, or takes its next entry. An error is that folder's.
    fn step(&mut self, is_linked: bool, skipped: &mut Skipped) -> io::Result<Option<Found>> {
        if self.options.cancel.is_cancelled() {
            return Err(io::Error::other("cancelled"));
        }
        let last = self.levels.len() - 1;
        let Some(listing) = &mut self.levels[last].listing else {
            self.levels[last].listing = Some(self.list(&self.levels[last].path)?);
            return Ok(Some(Found::Folder(self.levels[last].path.clone())));
        };
        let Some(mut name) = listing.pop()? else {
            self.levels.pop();
            return Ok(None);
        };
        let kind = name[name.len() - 1];
        name.truncate(name.len() - 2);
        let path = self.levels[last].path.join(path_from(name));
        Ok(if self.excludes(&path) { None } else { self.visit(path, kind, is_linked, skipped).map(Found::Input) })
    }

    fn list(&self, folder: &Path) -> io::Result<Listing> {
        let room = room(self.options).saturating_sub(self.memory() - self.visited_memory).max(MIN_ROOM);
        let (mut listing, temp_dir) = (Listing::default(), temp_dir(self.options));
        let cannot_spill = |error| cannot_spill("the folder's listing", self.options, &error);
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let mut name = entry.file_name().into_encoded_bytes();
            let kind = match entry.file_type() {
                Ok(kind) if kind.is_dir() => FOLDER,
                Ok(kind) if !kind.is_symlink() => FILE,
                // Following it will show what it is, or why that is unknown.
                _ => LINK,
            };
            if kind != FILE || mentions(&name, b".ocp") {
                name.extend([0, kind]);
                listing.push(&name, room, &temp_dir).map_err(cannot_spill)?;
            }
        }
        listing.sort(&temp_dir).map_err(cannot_spill)?;
        Ok(listing)
    }

    fn visit(&mut self, path: PathBuf, kind: u8, is_linked: bool, skipped: &mut Skipped) -> Option<Input> {
        let (is_linked, metadata) = (is_linked || kind == LINK, path.metadata());
        let is_folder = metadata.as_ref().map_or(kind == FOLDER, Metadata::is_dir);
        // A link that may not be followed could lead to a folder of documents.
        let is_hidden =
            kind == LINK && metadata.as_ref().is_err_and(|error| error.kind() == ErrorKind::PermissionDenied);
        if !is_folder && !is_hidden && !takes(&path) {
            if mentions(path.file_name()?.as_encoded_bytes(), b".ocp.") {
                skipped.add(path);
            }
            return None;
        }
        if let Ok(metadata) = &metadata
            && is_linked
            && (kind == LINK && self.has_own_path(&path, is_folder) || !self.is_new(FileId::of(&path, metadata)))
        {
            return None;
        }
        if is_folder {
            self.levels.push(Level { path, is_linked, listing: None });
            return None;
        }
        Some(Input::found(&path, metadata))
    }

    /// Whether the walk reaches a link's target without any link. It is then reported under its own name.
    fn has_own_path(&self, link: &Path, is_folder: bool) -> bool {
        let (Ok(target), Some(real_root)) = (link.canonicalize(), &self.real_root) else { return false };
        target.strip_prefix(real_root).is_ok_and(|within| {
            let mut way = within.ancestors().filter(|step| !step.as_os_str().is_empty());
            (is_folder || takes(&target)) && !way.any(|step| self.excludes(&self.root.join(step)))
        })
    }

    fn is_new(&mut self, id: FileId) -> bool {
        let is_new = self.visited.entry(id.device).or_default().insert(id.number);
        self.visits += 1;
        // Measuring takes a pass over the sets, so it is done only when they may have doubled.
        if self.visits.is_power_of_two() {
            self.visited_memory = 8 * self.visited.values().map(RoaringTreemap::serialized_size).sum::<usize>();
        }
        is_new
    }
}

fn mentions(name: &[u8], part: &[u8]) -> bool {
    name.windows(part.len()).any(|window| window.eq_ignore_ascii_case(part))
}

fn takes(path: &Path) -> bool {
    Name::of(path).is_ocp && !is_apple_double(path)
}

/// macOS keeps the attributes of `NAME` in `._NAME` on foreign disks. A document may have such a name too.
fn is_apple_double(path: &Path) -> bool {
    let mut head = [0; APPLE_DOUBLE.len()];
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._"))
        && path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut head)).is_ok()
        && head == APPLE_DOUBLE
}
