//! The paths that a command is given, and the inputs that they stand for.

use super::folder::FolderRules;
use super::walk::{Found, Walk};
use super::{FileId, Input, Kind, Skipped, path_from, stdin};
use crate::content::Blocking;
use crate::content::hint::without_mark;
use crate::wording::refusal;
use glob::Pattern;
use ocpcheck::Options;
use ocpcheck::private::{MAX_PATH, WaitingBytes};
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};

/// The inputs that a command's arguments stand for. Long lists and listings wait on disk, so any number fits the budget.
#[derive(Debug)]
pub struct Inputs {
    /// The paths that have been added, each ending with a NUL.
    paths: WaitingBytes,
    /// The rules by which its folders are walked. They also serve a folder that is listed by other means.
    #[doc(hidden)]
    pub rules: FolderRules,
    pub(crate) stdin_name: PathBuf,
    has_stdin: bool,
    /// Files that are read without being checked.
    pub(super) protected: Vec<FileId>,
    /// What the latest [`iter`](Self::iter) has passed over.
    #[doc(hidden)]
    pub skipped: Skipped,
}

fn pattern(glob: &str) -> io::Result<Pattern> {
    Pattern::new(glob.strip_prefix("./").unwrap_or(glob).trim_end_matches('/')).map_err(|error| refusal(error.msg))
}

impl Inputs {
    /// Starts with no input. The options give the budget and the folder to spill to.
    pub fn new(options: &Options) -> Self {
        let mut options = options.clone();
        options.fit_to_machine();
        Self {
            paths: crate::waiting_bytes("the list of paths", &options),
            stdin_name: "-".into(),
            has_stdin: false,
            protected: Vec::new(),
            skipped: Skipped::default(),
            rules: FolderRules {
                include: Vec::new(),
                exclude: Vec::new(),
                kind: None,
                own_files: vec!["/dev/stdout".into()],
                options,
            },
        }
    }

    /// Adds a file, a folder, or `-` for standard input.
    pub fn add(&mut self, path: impl AsRef<Path>) -> io::Result<()> {
        self.add_bytes(path.as_ref().as_os_str().as_encoded_bytes())
    }

    fn add_bytes(&mut self, path: &[u8]) -> io::Result<()> {
        if path.contains(&0) {
            return Err(refusal("a path holds a NUL byte; give one path a line, in UTF-8"));
        }
        self.has_stdin |= path == b"-";
        self.paths.write_all(path).and_then(|()| self.paths.write_all(&[0]))
    }

    /// Adds the files and folders that a file, or `-` for standard input, names one a line. Returns their number.
    ///
    /// Blank lines are skipped. Add the other paths first, so that standard input is refused as both list and document.
    pub fn add_list(&mut self, list: impl AsRef<Path>) -> io::Result<u64> {
        let list = list.as_ref();
        let file = match list.as_os_str() == "-" {
            true if self.has_stdin => return Err(refusal("standard input cannot be both the list and a document")),
            true => stdin()?,
            false => File::open(list)?,
        };
        self.protected.push(FileId::of(list, &file.metadata()?));
        let (mut reader, mut line, mut count) = (BufReader::new(Blocking(file)), Vec::new(), 0);
        while reader.by_ref().take(MAX_PATH).read_until(b'\n', &mut line)? > 0 {
            if line.len() as u64 == MAX_PATH {
                return Err(refusal("a line is too long to be a path; give one path a line"));
            }
            let path = if count == 0 { without_mark(&line) } else { &line };
            let path = path.strip_suffix(b"\n").unwrap_or(path);
            let path = path.strip_suffix(b"\r").unwrap_or(path);
            if !path.trim_ascii().is_empty() {
                self.add_bytes(if path == b"-" { b"./-" } else { path })?;
                count += 1;
            }
            line.clear();
        }
        Ok(count)
    }

    /// Within folders, skips each file and folder whose name or path matches. `*` stops at a `/`, and `**` does not.
    pub fn exclude(&mut self, glob: &str) -> io::Result<()> {
        self.rules.exclude.push(pattern(glob)?);
        Ok(())
    }

    /// Within folders, also takes each file whose name or path matches, as in [`exclude`](Self::exclude), which wins.
    pub fn include(&mut self, glob: &str) -> io::Result<()> {
        self.rules.include.push(pattern(glob)?);
        Ok(())
    }

    /// Says what every input holds, whatever its name.
    pub fn set_kind(&mut self, kind: Kind) {
        self.rules.kind = Some(kind);
    }

    /// Says what reports call standard input. The name gives its kind, as a file's does.
    pub fn set_stdin_name(&mut self, name: impl Into<PathBuf>) {
        self.stdin_name = name.into();
    }

    /// The inputs in order. Each call walks the folders anew. A folder with no input gives one that is unreadable.
    pub fn iter(&mut self) -> io::Result<impl Iterator<Item = Input>> {
        Ok(self.expand()?.filter_map(|found| if let Found::Input(input) = found { Some(input) } else { None }))
    }

    pub(super) fn expand(&mut self) -> io::Result<Expansion<'_>> {
        self.paths.rewind()?;
        self.skipped = Skipped::default();
        let Self { paths, rules, stdin_name, skipped, .. } = self;
        let reserved = (2 * paths.len()).min(WaitingBytes::MEMORY);
        Ok(Expansion { paths: Some(paths), walk: None, rules, stdin_name, skipped, reserved })
    }
}

/// Goes through the paths, and walks those that are folders.
pub(super) struct Expansion<'a> {
    /// The paths that are still to come, or `None` after a failed read.
    paths: Option<&'a mut WaitingBytes>,
    pub walk: Option<Walk<'a>>,
    rules: &'a FolderRules,
    stdin_name: &'a Path,
    skipped: &'a mut Skipped,
    reserved: u64,
}

impl Iterator for Expansion<'_> {
    type Item = Found;

    fn next(&mut self) -> Option<Found> {
        let mut input = loop {
            match self.walk.as_mut().and_then(|walk| walk.next(self.skipped)) {
                Some(Found::Input(input)) => break input,
                Some(other) => return Some(other),
                None => self.walk = None,
            }
            let mut path = Vec::new();
            if let Err(error) = self.paths.as_mut()?.read_until(0, &mut path) {
                self.paths = None;
                break Input::unreadable("the list of paths".as_ref(), error);
            }
            path.pop()?;
            if path == b"-" {
                break Input::stdin(self.stdin_name);
            }
            let path = path_from(path);
            match path.metadata() {
                Ok(folder) if folder.is_dir() => self.walk = Some(Walk::new(path, &folder, self.rules, self.skipped)),
                metadata => break Input::found(&path, metadata.map_err(|error| blame_the_shell(&path, error))),
            }
        };
        input.name.kind = self.rules.kind.unwrap_or(input.name.kind);
        input.reserved = self.reserved + self.walk.as_ref().map_or(0, Walk::memory) as u64;
        Some(Found::Input(input))
    }
}

/// Explains a missing file whose name a shell should have expanded.
fn blame_the_shell(path: &Path, error: io::Error) -> io::Error {
    let text = path.to_string_lossy();
    let cause = if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::InvalidFilename) {
        return error;
    } else if text.starts_with("~/") {
        "the shell did not expand the ~; leave out the quotes, or write the whole path"
    } else if !text.contains(['*', '?', '[']) {
        return error;
    } else if glob::glob(&text).is_ok_and(|mut paths| paths.any(|path| path.is_ok())) {
        "the shell did not expand this pattern; leave out the quotes, or name the folder"
    } else {
        "the pattern matched no file; check the path, or name the folder"
    };
    io::Error::new(error.kind(), format!("{error}: {cause}"))
}
