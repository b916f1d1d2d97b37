//! What a folder's walk has passed over.

use super::name::mentions;
use ocpcheck::private::SHOWN_SKIPPED;
use std::path::Path;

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

    pub(super) fn add(&mut self, path: &Path) {
        self.add_with(path, "");
    }

    pub(super) fn add_empty(&mut self, path: &Path) {
        self.add_with(path, " (empty)");
    }

    fn add_with(&mut self, path: &Path, remark: &str) {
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
