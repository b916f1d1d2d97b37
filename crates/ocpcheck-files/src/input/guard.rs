//! The one guard against overwriting: it keeps targets from replacing inputs, or each other.
//!
//! It stands with the inputs, and not in the writer, because it must see all of them before the first target is opened.

use super::walk::Found;
use super::{FileId, Input, InputSource, Inputs, stdin};
use crate::wording::refusal;
use std::collections::HashMap;
use std::fs;
use std::hash::BuildHasher;
use std::io;
use std::path::{Path, PathBuf};

/// The most links that Linux follows in one path.
const MAX_LINKS: usize = 40;

/// Where a file written to `path` would be, whether or not it exists: a real folder and a name that is no link.
///
/// `None` if there is no such place, as for `/dev/stdout`, which names an open file.
pub(crate) fn destination(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { break };
        let folder = folder.canonicalize()?;
        let ends_in_name = path.as_os_str().as_encoded_bytes().ends_with(name.as_encoded_bytes());
        if !ends_in_name || folder.starts_with("/proc") || folder == Path::new("/dev/fd") {
            break;
        }
        match fs::read_link(folder.join(name)) {
            Ok(next) => path = folder.join(next),
            Err(_) => return Ok(Some(folder.join(name))),
        }
    }
    Ok(None)
}

/// Where a file would be, although its folders may not exist yet.
fn place(path: &Path) -> PathBuf {
    match (destination(path), path.parent(), path.file_name()) {
        (Ok(Some(place)), ..) => place,
        (Err(_), Some(folder), Some(name)) => {
            // The folder may lead back through `..` to one that exists.
            let path = place(folder).join(name);
            destination(&path).ok().flatten().unwrap_or(path)
        }
        (_, Some(folder), None) => {
            let folder = place(folder);
            folder.parent().unwrap_or(&folder).into()
        }
        _ => path.into(),
    }
}

/// Knows targets by the numbers that they are given, under any name or link.
#[derive(Default)]
pub(crate) struct Guard {
    /// The numbers by the hashes of places and of files, which take 16 bytes where a path would take hundreds.
    targets: HashMap<u64, usize>,
}

/// The number of an earlier target that another one clashes with.
pub(crate) enum Clash {
    SamePlace(usize),
    /// The two are hard links to one file, or one of them names it as an open file.
    SameFile(usize),
}

impl Guard {
    pub const OVERWRITES_INPUT: &str = "would overwrite an input";

    /// Adds a target. Pipes and devices may be shared.
    pub fn add(&mut self, number: usize, target: &Path) -> Option<Clash> {
        let place = place(target);
        let metadata = place.metadata().ok();
        if metadata.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return None;
        }
        let file = metadata.map(|metadata| self.targets.hasher().hash_one(FileId::of(&place, &metadata)));
        let same_file = file.and_then(|file| self.targets.insert(file, number)).map(Clash::SameFile);
        self.targets.insert(self.targets.hasher().hash_one(&place), number).map(Clash::SamePlace).or(same_file)
    }

    /// The number of the target that is this input, or that would be once it is written.
    pub fn target_of(&self, input: &Input) -> io::Result<Option<usize>> {
        Ok(match input.source {
            InputSource::Unreadable(_) => self.find(place(&input.path)),
            _ => input.id()?.and_then(|id| self.find(id)),
        })
    }

    fn find(&self, key: impl std::hash::Hash) -> Option<usize> {
        self.targets.get(&self.targets.hasher().hash_one(key)).copied()
    }
}

/// A few targets with their guard.
struct Targets<'t> {
    paths: Vec<&'t Path>,
    guard: Guard,
}

impl<'t> Targets<'t> {
    fn of(paths: impl IntoIterator<Item = &'t Path>) -> io::Result<Self> {
        let mut targets = Self { paths: Vec::from_iter(paths), guard: Guard::default() };
        for (number, path) in targets.paths.iter().enumerate() {
            if let Some(Clash::SamePlace(earlier) | Clash::SameFile(earlier)) = targets.guard.add(number, path) {
                targets.refuse(Some(earlier), "would overwrite another output")?;
            }
        }
        Ok(targets)
    }

    fn refuse(&self, number: Option<usize>, cause: &str) -> io::Result<()> {
        let Some(target) = number.map(|number| self.paths[number].display()) else { return Ok(()) };
        Err(refusal(format!("{target} {cause}")))
    }

    /// Fails if one of the targets is the input.
    fn spare(&self, input: &Input) -> io::Result<()> {
        self.refuse(self.guard.target_of(input)?, Guard::OVERWRITES_INPUT)
    }

    /// The number and the place of each target, with the folder that it is in.
    fn places(&self) -> impl Iterator<Item = (usize, FileId, PathBuf)> {
        self.paths.iter().enumerate().filter_map(|(number, path)| {
            let place = destination(path).ok()??;
            Some((number, FileId::at(place.parent()?)?, place))
        })
    }
}

impl Input {
    /// The file that the input is read from, if that is known.
    fn id(&self) -> io::Result<Option<FileId>> {
        Ok(match self.source {
            InputSource::File { id, .. } => Some(id),
            InputSource::Stdin => Some(FileId::of("-".as_ref(), &stdin()?.metadata()?)),
            // A reader may be named after the file that it reads.
            InputSource::Reader(_) | InputSource::Unreadable(_) => FileId::at(&self.path),
        })
    }

    /// Fails if writing these files would replace the input or each other, under any name or link.
    #[doc(hidden)]
    pub fn refuse_as_targets<'t>(&self, paths: impl IntoIterator<Item = &'t Path>) -> io::Result<()> {
        Targets::of(paths)?.spare(self)
    }
}

impl Inputs {
    /// Makes [`refuse_as_targets`](Self::refuse_as_targets) guard one more file that is read, such as a catalog.
    /// No folder then gives that file for its content.
    #[doc(hidden)]
    pub fn protect(&mut self, path: impl AsRef<Path>) {
        self.protected.extend(FileId::at(path.as_ref()));
        self.rules.own_files.push(path.as_ref().into());
    }

    /// Fails if writing these files would replace an input or each other, under any name or link, or would put a new
    /// input into one of the folders. Pipes and devices may be shared. It walks the folders once, and writes nothing.
    /// From then on, no folder gives one of these files for its content.
    #[doc(hidden)]
    pub fn refuse_as_targets<'t>(&mut self, paths: impl IntoIterator<Item = &'t Path>) -> io::Result<()> {
        let targets = Targets::of(paths)?;
        if targets.guard.targets.is_empty() && targets.places().next().is_none() {
            return Ok(());
        }
        self.survey(targets.paths, |_| {})
    }

    /// Like [`refuse_as_targets`](Self::refuse_as_targets), and shows `each` every input, and `None` for every folder.
    pub(crate) fn survey<'t>(
        &mut self,
        targets: impl IntoIterator<Item = &'t Path>,
        mut each: impl FnMut(Option<&Input>),
    ) -> io::Result<()> {
        let targets = Targets::of(targets)?;
        self.protected.iter().try_for_each(|id| targets.refuse(targets.guard.find(id), Guard::OVERWRITES_INPUT))?;
        self.rules.own_files.extend(targets.paths.iter().map(PathBuf::from));
        let places = Vec::from_iter(targets.places());
        let mut expansion = self.expand()?;
        while let Some(found) = expansion.next() {
            match found {
                Found::Input(input) => {
                    targets.spare(&input)?;
                    each(Some(&input));
                }
                Found::Empty(input) => targets.spare(&input)?,
                Found::Folder(folder) => {
                    each(None);
                    let walk = expansion.walk.as_ref().expect("only a walk finds folders");
                    let here = FileId::at(&folder);
                    let is_taken =
                        |path: &Path| path.file_name().is_some_and(|name| walk.would_take(&folder.join(name)));
                    if let Some((number, _, path)) =
                        places.iter().find(|(_, id, path)| Some(*id) == here && is_taken(path))
                    {
                        let new = "would be read as an input; write it to another folder, or under another name";
                        targets.refuse(Some(*number), if path.is_file() { Guard::OVERWRITES_INPUT } else { new })?;
                    }
                }
            }
        }
        Ok(())
    }
}
