//! Keeps outputs from replacing inputs.

use super::walk::Found;
use super::{Input, Inputs, Source, stdin};
use crate::identity::{FileId, destination};
use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

const INPUT: &str = "would overwrite an input";

/// The targets, by each way in which an input could turn out to be one.
#[derive(Default)]
struct Targets<'t> {
    existing: HashMap<FileId, &'t Path>,
    destinations: HashMap<PathBuf, &'t Path>,
    /// The destinations in each folder.
    folders: HashMap<FileId, Vec<PathBuf>>,
}

fn refuse(target: Option<&&Path>, cause: &str) -> io::Result<()> {
    let refusal = |target: &&Path| io::Error::new(io::ErrorKind::InvalidInput, format!("{} {cause}", target.display()));
    target.map(refusal).map_or(Ok(()), Err)
}

impl<'t> Targets<'t> {
    fn of(paths: impl IntoIterator<Item = &'t Path>) -> io::Result<Self> {
        let mut targets = Self::default();
        paths.into_iter().try_for_each(|path| targets.add(path))?;
        Ok(targets)
    }

    fn add(&mut self, target: &'t Path) -> io::Result<()> {
        const TWICE: &str = "would overwrite another output";
        let metadata = target.metadata().ok();
        let is_special = metadata.as_ref().is_some_and(|metadata| !metadata.is_file());
        if let Some(metadata) = metadata.filter(|_| !is_special) {
            refuse(self.existing.insert(FileId::of(target, &metadata), target).as_ref(), TWICE)?;
        }
        // A target in a folder that does not exist is no input, and creating it will say what is wrong.
        if let Ok(Some(path)) = destination(target) {
            if let Some(folder) = path.parent().and_then(FileId::at) {
                self.folders.entry(folder).or_default().push(path.clone());
            }
            refuse(self.destinations.insert(path, target).filter(|_| !is_special).as_ref(), TWICE)?;
        }
        Ok(())
    }

    /// Fails if one of the targets is the input.
    fn spare(&self, input: &Input) -> io::Result<()> {
        let target = match input.source {
            Source::Unreadable(_) => {
                destination(&input.path).ok().flatten().and_then(|path| self.destinations.get(&path))
            }
            _ => input.id()?.and_then(|id| self.existing.get(&id)),
        };
        refuse(target, INPUT)
    }
}

impl Input {
    /// The file that the input is read from, if that is known.
    pub(crate) fn id(&self) -> io::Result<Option<FileId>> {
        Ok(match self.source {
            Source::File { id, .. } => Some(id),
            Source::Stdin => Some(FileId::of("-".as_ref(), &stdin()?.metadata()?)),
            // A reader may be named after the file that it reads.
            Source::Reader(_) | Source::Unreadable(_) => FileId::at(&self.path),
        })
    }

    /// Fails if writing this file would replace the input, under any name or link.
    pub fn refuse_as_target(&self, path: &Path) -> io::Result<()> {
        self.refuse_as_targets([path])
    }

    /// Fails if writing these files would replace the input or each other.
    pub(crate) fn refuse_as_targets<'t>(&self, paths: impl IntoIterator<Item = &'t Path>) -> io::Result<()> {
        Targets::of(paths)?.spare(self)
    }
}

impl Inputs {
    /// Makes [`refuse_as_targets`](Self::refuse_as_targets) guard one more file that is read, such as a catalog.
    pub fn protect(&mut self, path: impl AsRef<Path>) {
        self.protected.extend(FileId::at(path.as_ref()));
    }

    /// Fails if writing these files would replace an input or each other, under any name or link, or would put a new
    /// input into one of the folders. Pipes and devices may be shared. It walks the folders once, and writes nothing.
    pub fn refuse_as_targets<'t>(&mut self, paths: impl IntoIterator<Item = &'t Path>) -> io::Result<()> {
        let targets = Targets::of(paths)?;
        if targets.existing.is_empty() && targets.destinations.is_empty() {
            return Ok(());
        }
        self.walk_sparing(&targets, |_| {})
    }

    /// Like [`refuse_as_targets`](Self::refuse_as_targets), and shows `each` every input, and `None` for every folder.
    pub(crate) fn survey<'t>(
        &mut self,
        targets: impl IntoIterator<Item = &'t Path>,
        each: impl FnMut(Option<&Input>),
    ) -> io::Result<()> {
        self.walk_sparing(&Targets::of(targets)?, each)
    }

    fn walk_sparing(&mut self, targets: &Targets<'_>, mut each: impl FnMut(Option<&Input>)) -> io::Result<()> {
        self.protected.iter().try_for_each(|id| refuse(targets.existing.get(id), INPUT))?;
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
                    let here = FileId::at(&folder).and_then(|id| targets.folders.get(&id));
                    let is_taken =
                        |path: &&PathBuf| path.file_name().is_some_and(|name| walk.would_take(&folder.join(name)));
                    if let Some(path) = here.into_iter().flatten().find(is_taken) {
                        let new = "would be read as an input; write it to another folder, or under another name";
                        refuse(targets.destinations.get(path), if path.is_file() { INPUT } else { new })?;
                    }
                }
            }
        }
        Ok(())
    }
}
