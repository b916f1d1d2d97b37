//! The temporary files of all targets, for a program that removes them when a signal ends it.
//!
//! Nothing is locked or kept unless the program asks for it, so a host that forks is not affected.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

static IS_ENDING: OnceLock<Arc<AtomicBool>> = OnceLock::new();
static PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// The lock on the list of temporary files. While it is held, [`remove_temporaries`] waits.
pub(super) struct Temporaries(Option<MutexGuard<'static, Vec<PathBuf>>>);

impl Temporaries {
    pub fn lock() -> Self {
        Self(IS_ENDING.get().map(|_| PATHS.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    /// Lists a temporary file, and forgets the files that have been renamed or removed since.
    pub fn add(&mut self, path: &Path) {
        if let Some(paths) = &mut self.0 {
            paths.retain(|path| !matches!(path.try_exists(), Ok(false)));
            paths.push(path.into());
        }
    }
}

/// Starts to keep the list. Once `is_ending` is set, no target is replaced: the signal may have cut off its input too.
pub fn track_temporaries(is_ending: Arc<AtomicBool>) {
    IS_ENDING.get_or_init(|| is_ending);
}

/// Replaces files, unless a signal has come. One that comes now waits, so that all of them are replaced, and whole.
pub(super) fn unless_ending(replace: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let _temporaries = Temporaries::lock();
    let is_ending = IS_ENDING.get().is_some_and(|flag| flag.load(Ordering::SeqCst));
    if is_ending { Err(io::Error::other("interrupted by a signal")) } else { replace() }
}

/// Removes the listed files. The process must then end, since any other work on a target waits for good.
pub fn remove_temporaries() {
    let temporaries = Temporaries::lock();
    for path in temporaries.0.iter().flat_map(|paths| paths.iter()) {
        drop(std::fs::remove_file(path));
    }
    std::mem::forget(temporaries);
}
