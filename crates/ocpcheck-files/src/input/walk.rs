//! Finds the inputs in a folder: depth first, in sorted order, through links, each file once.

use super::folder::{FolderRules, Role};
use super::name::{holds_parts, mentions, subfolder_holds_parts};
use super::{FileId, Input, Name, Skipped, path_from};
use ocpcheck::private::NameSorter;
use roaring::RoaringTreemap;
use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// A listing's entry is a name, a NUL and one of these. The NUL keeps the order that of the names.
const FILE: u8 = b'f';
const FOLDER: u8 = b'd';
const LINK: u8 = b'l';
/// A folder this small is listed in memory, however much its parents hold.
const MIN_ROOM: usize = 32 << 10;

pub(super) enum Found {
    Input(Input),
    /// Empty JSON Lines, which get no row.
    Empty(Input),
    /// The walk has entered this folder.
    Folder(PathBuf),
}

struct OpenFolder {
    path: PathBuf,
    /// Whether a link leads to this folder, or to one above it.
    is_linked: bool,
    holds_parts: bool,
    /// Whether the walk also reaches this folder by its own path, on which it holds no parts.
    is_for_parts_only: bool,
    /// The folder's entries that are still to come, or `None` until it is read.
    listing: Option<NameSorter>,
}

pub(super) struct Walk<'a> {
    root: PathBuf,
    root_id: FileId,
    real_root: Option<PathBuf>,
    rules: &'a FolderRules,
    levels: Vec<OpenFolder>,
    /// The numbers, by device, of the root and of what links led to. All else has only one path from the root.
    visited: HashMap<u64, RoaringTreemap>,
    visits: u64,
    visited_memory: usize,
    has_input: bool,
    has_empty: bool,
    /// Whether this is the second walk of a folder that has nothing but empty JSON Lines.
    takes_empty: bool,
    /// What earlier walks have skipped, from which a second walk counts on.
    skipped_before: Skipped,
}

impl<'a> Walk<'a> {
    pub fn new(root: PathBuf, metadata: &Metadata, rules: &'a FolderRules, skipped: &Skipped) -> Self {
        let mut walk = Self {
            root_id: FileId::of(&root, metadata),
            real_root: root.canonicalize().ok(),
            root,
            rules,
            levels: Vec::new(),
            visited: HashMap::new(),
            visits: 0,
            visited_memory: 0,
            has_input: false,
            has_empty: false,
            takes_empty: false,
            skipped_before: skipped.clone(),
        };
        walk.start();
        walk
    }

    fn start(&mut self) {
        let holds_parts = holds_parts(&self.root) || self.real_root.as_deref().is_some_and(holds_parts);
        let path = self.root.clone();
        self.levels = vec![OpenFolder { path, is_linked: false, holds_parts, is_for_parts_only: false, listing: None }];
        self.visited = HashMap::from([(self.root_id.device, RoaringTreemap::from_iter([self.root_id.number]))]);
    }

    pub fn memory(&self) -> usize {
        self.visited_memory + self.levels.iter().flat_map(|level| &level.listing).map(NameSorter::memory).sum::<usize>()
    }

    /// Whether a file at this path, in the folder that the walk has just entered, would be an input by its name.
    pub fn would_take(&self, path: &Path) -> bool {
        let is_special = || path.metadata().is_ok_and(|metadata| !metadata.is_file());
        self.name(path).is_ocp && !self.rules.excludes(&self.root, path) && !is_special()
    }

    /// What the name of a file in the innermost folder says.
    fn name(&self, path: &Path) -> Name {
        let is_among_parts = self.levels.last().is_some_and(|level| level.holds_parts);
        self.rules.with_includes(&self.root, path, Name::within(path.file_name().unwrap_or_default(), is_among_parts))
    }

    /// What the name says of a file that the walk reaches by its [own path](Self::own_path).
    fn own_name(&self, own_path: &Path) -> Name {
        let within = self.real_root.as_ref().and_then(|root| own_path.strip_prefix(root).ok());
        self.rules.with_includes(&self.root, &self.root.join(within.unwrap_or(own_path)), Name::of(own_path))
    }

    pub fn next(&mut self, skipped: &mut Skipped) -> Option<Found> {
        while !self.levels.is_empty() {
            let found = self.step(skipped).unwrap_or_else(|error| {
                self.levels.pop().map(|level| Found::Input(Input::unreadable(&level.path, error)))
            });
            self.has_input |= matches!(found, Some(Found::Input(_)));
            if found.is_some() {
                return found;
            }
        }
        if !self.has_input && self.has_empty && !self.takes_empty {
            // Walking again takes no memory, as a list of the empty files would.
            (self.takes_empty, *skipped) = (true, self.skipped_before.clone());
            self.start();
            return self.next(skipped);
        }
        let has_input = std::mem::replace(&mut self.has_input, true);
        (!has_input).then(|| Found::Input(Input::unreadable(&self.root, self.rules.no_input())))
    }

    /// Lists the innermost folder, or takes its next entry. An error is that folder's.
    fn step(&mut self, skipped: &mut Skipped) -> io::Result<Option<Found>> {
        if self.rules.options.cancel.is_cancelled() {
            return Err(io::Error::other("cancelled"));
        }
        let last = self.levels.len() - 1;
        let Some(listing) = &mut self.levels[last].listing else {
            self.levels[last].listing = Some(self.list(&self.levels[last])?);
            return Ok(Some(Found::Folder(self.levels[last].path.clone())));
        };
        let Some(mut name) = listing.pop()? else {
            self.levels.pop();
            return Ok(None);
        };
        let kind = name[name.len() - 1];
        name.truncate(name.len() - 2);
        let path = self.levels[last].path.join(path_from(name));
        Ok(if self.rules.excludes(&self.root, &path) { None } else { self.visit(path, kind, skipped) })
    }

    fn list(&self, folder: &OpenFolder) -> io::Result<NameSorter> {
        let options = &self.rules.options;
        // Past this much memory, the listings of the open folders go to disk.
        let room = (options.max_memory / 128).clamp(1 << 17, 1 << 28) as usize;
        let room = room.saturating_sub(self.memory() - self.visited_memory).max(MIN_ROOM);
        let mut listing = NameSorter::new(room, crate::waiting_bytes("the folder's listing", options));
        for entry in fs::read_dir(&folder.path)? {
            let entry = entry?;
            let mut name = entry.file_name().into_encoded_bytes();
            let kind = match entry.file_type() {
                Ok(kind) if kind.is_dir() => FOLDER,
                Ok(kind) if !kind.is_symlink() => FILE,
                // Following it will show what it is, or why that is unknown.
                _ => LINK,
            };
            let may_be_any = folder.holds_parts || !self.rules.include.is_empty();
            if kind != FILE || may_be_any || mentions(&name, b".ocp") || mentions(&name, b"json") {
                name.extend([0, kind]);
                listing.push(&name)?;
            }
        }
        listing.sort()?;
        Ok(listing)
    }

    fn visit(&mut self, path: PathBuf, kind: u8, skipped: &mut Skipped) -> Option<Found> {
        let (level, name, metadata) = (self.levels.last()?, self.name(&path), path.metadata());
        let is_linked = level.is_linked || kind == LINK;
        if metadata.as_ref().map_or(kind == FOLDER, Metadata::is_dir) {
            self.enter(path, metadata.ok(), kind == LINK);
            return None;
        }
        let is_taken = |walk: &Self, target: &Path| {
            let role = walk.rules.role(target, walk.own_name(target), metadata.as_ref().ok());
            matches!(role, Role::Input(_) | Role::Empty)
        };
        let is_taken_elsewhere = || {
            Name::within(path.file_name().unwrap_or_default(), false).is_ocp
                || self.own_path(&path).is_some_and(|own| is_taken(self, &own))
        };
        if level.is_for_parts_only && (!name.is_ocp || is_taken_elsewhere()) {
            return None;
        }
        // A link that may not be followed could lead to a folder of documents.
        if kind == LINK && metadata.as_ref().is_err_and(|error| error.kind() == ErrorKind::PermissionDenied) {
            return Some(Found::Input(Input::found(&path, metadata)));
        }
        let role = self.rules.role(&path, name, metadata.as_ref().ok());
        if let (Role::Input(_) | Role::Empty, Ok(metadata), true) = (&role, &metadata, is_linked) {
            let has_own_row = kind == LINK && self.own_path(&path).is_some_and(|target| is_taken(self, &target));
            if has_own_row || !self.is_new(FileId::of(&path, metadata)) {
                return None;
            }
        }
        match role {
            Role::Empty if !self.takes_empty => {
                self.has_empty = true;
                skipped.add(&path, " (empty)");
                Some(Found::Empty(Input::found(&path, metadata)))
            }
            Role::Empty => Some(Found::Input(Input { name, ..Input::found(&path, metadata) })),
            Role::Input(kind) => Some(Found::Input(Input { name, ..Input::found(&path, metadata) }.with_kind(kind))),
            Role::Skipped => {
                skipped.add(&path, "");
                None
            }
            Role::Unrelated => None,
        }
    }

    /// Enters a subfolder of the innermost folder, unless another path leads the walk there.
    fn enter(&mut self, path: PathBuf, metadata: Option<Metadata>, is_link: bool) {
        let (Some(parent), Some(name)) = (self.levels.last(), path.file_name()) else { return };
        let is_linked = parent.is_linked || is_link;
        let target_holds_parts = is_link && path.canonicalize().is_ok_and(|target| holds_parts(&target));
        let holds_parts = target_holds_parts || subfolder_holds_parts(parent.holds_parts, name);
        let has_own_path = is_link && self.own_path(&path).is_some();
        let is_for_parts_only = has_own_path || parent.is_for_parts_only && !is_link;
        // Only the name of a link can make parts of files that the walk passes over on their own path.
        if is_for_parts_only && (target_holds_parts || !holds_parts) {
            return;
        }
        if is_linked && metadata.is_some_and(|metadata| !self.is_new(FileId::of(&path, &metadata))) {
            return;
        }
        self.levels.push(OpenFolder { path, is_linked, holds_parts, is_for_parts_only, listing: None });
    }

    /// A link's target, if the walk reaches it without any link. It is then reported under its own name.
    fn own_path(&self, link: &Path) -> Option<PathBuf> {
        let target = link.canonicalize().ok()?;
        let within = target.strip_prefix(self.real_root.as_ref()?).ok()?;
        (!self.rules.excludes_way_to(&self.root, within)).then_some(target)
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
