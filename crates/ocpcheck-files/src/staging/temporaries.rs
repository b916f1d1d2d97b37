//! The temporary files of all targets, for a program that removes them when a signal ends it.
//!
//! Nothing is locked or kept unless the program asks for it, so a host that forks is not affected.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

static IS_ENDING: OnceLock<Arc<AtomicBool>> = OnceLock::new();
static PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// The lock on the list of temporary files. While it is held, [`remove_all`] waits.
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

pub(super) fn track(is_ending: Arc<AtomicBool>) {
    IS_ENDING.get_or_init(|| is_ending);
}

pub(super) fn is_ending() -> bool {
    IS_ENDING.get().is_some_and(|flag| flag.load(Ordering::SeqCst))
}

/// Removes the listed files. It keeps the lock for good, so that no target is created or committed afterwards.
pub(super) fn remove_all() {
    let temporaries = Temporaries::lock();
    for path in temporaries.0.iter().flat_map(|paths| paths.iter()) {
        drop(std::fs::remove_file(path));
    }
    std::mem::forget(temporaries);
}
