//! From arguments to bytes: folders, archives and lines.

mod archive;
mod folder;
pub mod lines;
mod pump;

pub use archive::{Archive, Window};
pub use folder::expand;
pub use pump::Pump;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

pub enum Input {
    Stdin,
    /// `size` is known for a regular file, not for a named pipe.
    File {
        path: PathBuf,
        size: Option<u64>,
    },
    Unreadable {
        path: PathBuf,
        error: io::Error,
    },
}

impl Input {
    pub fn size(&self) -> Option<u64> {
        match self {
            Input::Stdin => {
                stdin_file()?.metadata().ok().filter(|metadata| metadata.is_file()).map(|metadata| metadata.len())
            }
            Input::File { size, .. } => *size,
            Input::Unreadable { .. } => Some(0),
        }
    }

    pub fn open(self) -> Box<dyn Read + Send> {
        match self {
            Input::Stdin => Box::new(widened(io::stdin())),
            Input::File { path, .. } => match File::open(path) {
                Ok(file) => Box::new(widened(file)),
                Err(error) => Box::new(Failing(io::Error::other(error))),
            },
            Input::Unreadable { error, .. } => Box::new(Failing(io::Error::other(error))),
        }
    }
}

fn stdin_file() -> Option<File> {
    same_file::Handle::stdin().ok()?.as_file().try_clone().ok()
}

/// A pipe's default 64 KiB would make the producer and the checker take turns.
#[cfg(target_os = "linux")]
fn widened<T: std::os::fd::AsFd>(input: T) -> T {
    // Anything but a pipe refuses, and needs no widening.
    let _ = rustix::pipe::fcntl_setpipe_size(&input, 1 << 20);
    input
}

#[cfg(not(target_os = "linux"))]
fn widened<T>(input: T) -> T {
    input
}

/// A reader that only fails, so that the failure gets a report like any other.
pub struct Failing(pub io::Error);

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::new(self.0.kind(), self.0.to_string()))
    }
}

/// What a file's name says of it. Only its content says whether it is compressed.
pub struct Name {
    /// In lower case, without an archive's extension.
    plain: String,
    pub looks_compressed: bool,
}

impl Name {
    pub fn of(path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        let plain = [".gz", ".zst", ".zstd"].iter().find_map(|extension| name.strip_suffix(extension));
        Self { looks_compressed: plain.is_some(), plain: plain.unwrap_or(&name).to_owned() }
    }

    pub fn is_json_lines(&self) -> bool {
        self.plain.ends_with(".jsonl") || self.plain.ends_with(".ndjson")
    }

    fn is_ocp(&self) -> bool {
        self.plain.ends_with(".ocp.json") || self.plain.ends_with(".ocp.jsonl")
    }
}
