//! Tells whether two names lead to one file.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

/// The most links that Linux follows in one path.
const MAX_LINKS: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FileId {
    pub device: u64,
    pub number: u64,
}

impl FileId {
    #[cfg(unix)]
    pub fn of(_: &Path, metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self { device: metadata.dev(), number: metadata.ino() }
    }

    #[cfg(not(unix))]
    pub fn of(path: &Path, _: &Metadata) -> Self {
        use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
        let path = path.canonicalize().unwrap_or_else(|_| path.into());
        Self { device: 0, number: BuildHasherDefault::<DefaultHasher>::default().hash_one(path) }
    }

    pub fn at(path: &Path) -> Option<Self> {
        Some(Self::of(path, &path.metadata().ok()?))
    }
}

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
pub(crate) fn place(path: &Path) -> PathBuf {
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
