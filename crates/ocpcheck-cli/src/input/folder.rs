use super::{Input, Name};
use std::io;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// The inputs that an argument stands for.
pub fn expand(argument: &Path) -> Box<dyn Iterator<Item = Input>> {
    if argument.as_os_str() == "-" {
        return Box::new(std::iter::once(Input::Stdin));
    }
    let metadata = argument.metadata();
    if !metadata.as_ref().is_ok_and(|metadata| metadata.is_dir()) {
        return Box::new(std::iter::once(file(argument.into(), metadata)));
    }
    let folder = argument.to_owned();
    let mut found = (WalkDir::new(argument).min_depth(1).sort_by_file_name().into_iter())
        .filter_map(move |entry| match entry {
            Ok(entry) if entry.file_type().is_dir() || !Name::of(entry.path()).is_ocp() => None,
            Ok(entry) => Some(file(entry.path().into(), entry.path().metadata())),
            Err(error) => Some(Input::Unreadable { path: error.path().unwrap_or(&folder).into(), error: error.into() }),
        })
        .peekable();
    let none = found.peek().is_none().then(|| Input::Unreadable {
        path: argument.into(),
        error: io::Error::other("the folder has no *.ocp.json or *.ocp.jsonl file, compressed or not"),
    });
    Box::new(found.chain(none))
}

fn file(path: PathBuf, metadata: io::Result<std::fs::Metadata>) -> Input {
    match metadata {
        Ok(metadata) => Input::File { path, size: metadata.is_file().then_some(metadata.len()) },
        Err(error) => Input::Unreadable { path, error },
    }
}
