//! The rules for folders: which files are inputs, and which are reported as skipped.

use super::name::{is_part, is_unfinished_part, mentions};
use super::{FileId, Input, Kind, Name, TEMPORARY_PREFIX};
use crate::content::hint::{APPLE_DOUBLE, without_mark};
use glob::{MatchOptions, Pattern};
use ocpcheck::Options;
use ocpcheck::private::{
    MAX_EMPTY_CONTENT, MAX_EMPTY_FILE, RECOGNISED_WITHIN, SHOWN_SKIPPED, starts_as_document, value_end,
};
use std::ffi::OsStr;
use std::fs::Metadata;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// The rules for folders, with the patterns and the kind of one [`Inputs`](super::Inputs).
#[derive(Clone, Debug)]
pub struct FolderRules {
    pub(super) include: Vec<Pattern>,
    pub(super) exclude: Vec<Pattern>,
    /// The kind of every input, whatever its name says.
    pub(super) kind: Option<Kind>,
    /// The files that the command writes, or reads for an option. Their content makes no inputs of them.
    pub(super) own_files: Vec<PathBuf>,
    pub(super) options: Options,
}

/// What a file in a folder is.
pub(super) enum Role {
    Input(Kind),
    /// JSON Lines with no document. It is an input only if the folder has no other.
    Empty,
    /// The file may hold documents, so the user is told that it was not read.
    Skipped,
    Unrelated,
}

impl FolderRules {
    /// The inputs of a folder that is on no file system, with their kinds, in the order of a walk.
    ///
    /// `files` has every file at any depth, with its size. Their paths, those that `open` is given and those that are
    /// returned start within `root`. Files go by their names: only small JSON Lines and files named `._*` are opened.
    /// It fails if there is no input.
    pub fn select<R: Read + Send + 'static>(
        &self,
        root: &Path,
        mut files: Vec<(PathBuf, u64)>,
        open: impl Fn(&Path) -> R,
        skipped: &mut Skipped,
    ) -> io::Result<Vec<(PathBuf, Kind)>> {
        files.retain(|(within, _)| !self.excludes_way_to(root, within));
        files.sort();
        let with_role = |(within, size): (PathBuf, u64)| {
            let path = root.join(&within);
            let name = self.with_includes(root, &path, Name::of(&path));
            (self.role_by_name(&path, name, Some(size), || Input::reader(&path, open(&within))), within)
        };
        let files: Vec<_> = files.into_iter().map(with_role).collect();
        let (has_document, mut inputs) = (files.iter().any(|(role, _)| matches!(role, Role::Input(_))), Vec::new());
        for (role, within) in files {
            match role {
                Role::Input(kind) => inputs.push((within, kind)),
                Role::Empty if has_document => skipped.add(&root.join(within), " (empty)"),
                Role::Empty => inputs.push((within, Kind::Lines)),
                Role::Skipped => skipped.add(&root.join(within), ""),
                Role::Unrelated => {}
            }
        }
        if inputs.is_empty() { Err(self.no_input()) } else { Ok(inputs) }
    }

    /// Decides what a file on disk is. Without `metadata` it cannot be read.
    pub(super) fn role(&self, path: &Path, name: Name, metadata: Option<&Metadata>) -> Role {
        let size = metadata.filter(|metadata| metadata.is_file()).map(Metadata::len);
        match (self.role_by_name(path, name, size, || Input::file(path)), metadata) {
            // Opening a pipe or a device may wait for ever.
            (Role::Input(_), Some(metadata)) if !metadata.is_file() => Role::Skipped,
            (Role::Skipped, Some(metadata)) if metadata.is_file() && name.is_json && !is_unfinished_part(path) => {
                let is_own = || self.own_files.iter().any(|own| FileId::at(own) == Some(FileId::of(path, metadata)));
                let input = Input { name, ..Input::file(path) }.with_kind(self.kind.unwrap_or(name.kind));
                let kind = input.shown_kind(&self.options).filter(|_| !is_own());
                kind.map_or(Role::Skipped, |kind| Role::Input(self.kind.unwrap_or(kind)))
            }
            (role, _) => role,
        }
    }

    /// Decides what a file's name makes of it. `size` is known for a regular file, and no other kind is opened.
    fn role_by_name(&self, path: &Path, name: Name, size: Option<u64>, input: impl Fn() -> Input) -> Role {
        if !name.is_ocp {
            return if name.may_hold_documents { Role::Skipped } else { Role::Unrelated };
        }
        let head = |length| Some(input().head(length, &self.options)).filter(|(_, is_sound)| *is_sound).map(|it| it.0);
        // macOS keeps the attributes of `NAME` in `._NAME` on foreign disks. A document may have such a name too.
        if path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._"))
            && size.is_some()
            && head(APPLE_DOUBLE.len() as u64).is_some_and(|head| head == APPLE_DOUBLE)
        {
            return Role::Skipped;
        }
        let kind = self.kind.unwrap_or(name.kind);
        let could_be_empty = kind == Kind::Lines && size.is_some_and(|size| size <= MAX_EMPTY_FILE);
        if could_be_empty && head(MAX_EMPTY_CONTENT).is_some_and(|head| is_blank(&head)) {
            return Role::Empty;
        }
        Role::Input(kind)
    }

    pub(super) fn excludes(&self, root: &Path, path: &Path) -> bool {
        matches_any(&self.exclude, root, path)
    }

    /// A file's `name`, which counts as an OCP name if a pattern includes the file.
    pub(super) fn with_includes(&self, root: &Path, path: &Path, name: Name) -> Name {
        let is_temporary = |name: &OsStr| name.as_encoded_bytes().starts_with(TEMPORARY_PREFIX.as_bytes());
        let is_included = || matches_any(&self.include, root, path) && !path.file_name().is_some_and(is_temporary);
        Name { is_ocp: name.is_ocp || is_included(), ..name }
    }

    /// Whether a path within the root, or a folder on the way to it, is excluded.
    pub fn excludes_way_to(&self, root: &Path, within: &Path) -> bool {
        let mut way = within.ancestors().filter(|step| !step.as_os_str().is_empty());
        way.any(|step| self.excludes(root, &root.join(step)))
    }

    /// The error of a folder that gives nothing.
    pub(super) fn no_input(&self) -> io::Error {
        let but = if self.exclude.is_empty() { "" } else { ", but for those excluded" };
        let included = if self.include.is_empty() { "" } else { ", and none that is included" };
        io::Error::other(format!(
            "the folder has no *.ocp.json, *.ocp.jsonl or *.ocp.journal file, compressed or not{included}{but}"
        ))
    }
}

impl Input {
    /// Whether the first bytes of the input show an OCP document, whatever its name. It must be no pipe.
    #[doc(hidden)]
    pub fn shows_document(self, options: &Options) -> bool {
        self.shown_kind(options).is_some()
    }

    /// What the input holds, if its first bytes show a document. In JSON Lines any line may show it.
    fn shown_kind(self, options: &Options) -> Option<Kind> {
        let (kind, is_part) = (self.kind(), self.path.file_name().is_some_and(is_part));
        let (head, _) = self.head(RECOGNISED_WITHIN, options);
        let mut lines = head.split(|&byte| byte == b'\n');
        // Spark names its JSON Lines `part-*.json`.
        let is_line = |line: &[u8]| line.len() == head.len() || line.starts_with(b"{") && value_end(line, 0).is_some();
        let kind = if is_part && lines.clone().next().is_some_and(is_line) { Kind::Lines } else { kind };
        (starts_as_document(&head) || kind == Kind::Lines && lines.any(starts_as_document)).then_some(kind)
    }

    /// Up to `length` bytes of the content, and whether reading them met no error.
    fn head(self, length: u64, options: &Options) -> (Vec<u8>, bool) {
        let mut head = Vec::with_capacity(length as usize);
        let is_sound = self.open(options).take(length).read_to_end(&mut head).is_ok();
        (head, is_sound)
    }
}

/// Whether a pattern matches the name, the path within the root, or the path as reports show it.
fn matches_any(patterns: &[Pattern], root: &Path, path: &Path) -> bool {
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    patterns.iter().any(|pattern| {
        let shown = path.strip_prefix(".").unwrap_or(path);
        let forms = [path.file_name().map(Path::new), path.strip_prefix(root).ok(), Some(shown)];
        forms.into_iter().flatten().any(|form| pattern.matches_with(&form.to_string_lossy(), options))
    })
}

fn is_blank(content: &[u8]) -> bool {
    (content.len() as u64) < MAX_EMPTY_CONTENT && without_mark(content).iter().all(|byte| b" \t\r\n".contains(byte))
}

/// The files in folders that may hold documents but are no inputs, and empty JSON Lines. It prints as a sentence.
#[derive(Clone, Debug, Default)]
pub struct Skipped {
    count: u64,
    first: Vec<String>,
    /// Whether some skipped file has no `.ocp.` in its name.
    has_other_name: bool,
}

impl Skipped {
    /// How many files were skipped.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Counts a file, which the sentence names with the `remark` after it.
    pub(super) fn add(&mut self, path: &Path, remark: &str) {
        self.count += 1;
        self.has_other_name |= !mentions(path.file_name().unwrap_or_default().as_encoded_bytes(), b".ocp.");
        if self.first.len() < SHOWN_SKIPPED {
            self.first.push(format!("{}{remark}", path.display()));
        }
    }
}

impl std::fmt::Display for Skipped {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let files = if self.count == 1 { "file" } else { "files" };
        let which = if self.has_other_name { "that could be meant as input" } else { "with .ocp. in the name" };
        write!(out, "skipped {} {files} {which}: {}", self.count, self.first.join(", "))?;
        match self.count - self.first.len() as u64 {
            0 => Ok(()),
            more => write!(out, " and {more} more"),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Inputs, Skipped};
    use std::io::Cursor;
    use std::path::Path;

    #[test]
    fn a_list_of_files_gives_what_the_walk_of_their_folder_gives() {
        let mixed: &[(&str, &[u8])] = &[
            ("a.ocp.json", b""),
            ("a/b.ocp.journal", b"{}"),
            ("._a.ocp.json", b"\0\x05\x16\x07"),
            ("day.ocp.jsonl/h=1/part-0", b"{}"),
            ("day.ocp.jsonl/h=1/part-1", b"\n"),
            ("day.ocp.jsonl/_SUCCESS", b""),
            ("old/deep/c.ocp.json", b"{}"),
            ("runs.jsonl", b"{}"),
        ];
        let empty: &[(&str, &[u8])] = &[("a.ocp.jsonl", b""), ("b.json", b"")];
        for (files, counts) in [(mixed, (3, 3)), (empty, (1, 1))] {
            let folder = tempfile::tempdir().unwrap();
            let root = folder.path();
            for (name, bytes) in files {
                std::fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
                std::fs::write(root.join(name), bytes).unwrap();
            }
            let mut inputs = Inputs::new(&ocpcheck::Options::default());
            inputs.add(root).and_then(|()| inputs.exclude("old")).unwrap();
            let within = |path: &Path| path.strip_prefix(root).unwrap().to_owned();
            let walked: Vec<_> = inputs.iter().unwrap().map(|input| (within(input.path()), input.kind())).collect();

            let list = files.iter().map(|(name, bytes)| (name.into(), bytes.len() as u64)).collect();
            let open = |path: &Path| Cursor::new(files.iter().find(|(name, _)| path == *name).unwrap().1);
            let mut skipped = Skipped::default();
            assert_eq!(inputs.rules.select(root, list, open, &mut skipped).unwrap(), walked);
            assert_eq!(skipped.to_string(), inputs.skipped.to_string());
            assert_eq!((walked.len(), skipped.count()), counts);
        }
    }
}
