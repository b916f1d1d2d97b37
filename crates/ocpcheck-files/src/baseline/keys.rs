//! A document's key: its path from the baseline's folder, with `/` between names on every system.

use crate::Document;
use std::ffi::OsStr;
use std::fmt::Write;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

#[derive(Clone, Debug)]
pub(super) struct DocumentKeys {
    /// The baseline's folder, without links.
    base: PathBuf,
    /// The latest file, and what the keys in its folder start with. Finding that takes system calls.
    latest: Option<(Arc<Path>, String)>,
}

impl DocumentKeys {
    pub fn beside(baseline: &Path) -> io::Result<Self> {
        let baseline = std::path::absolute(baseline)?;
        Ok(Self { base: baseline.parent().unwrap_or(&baseline).canonicalize()?, latest: None })
    }

    /// The key of a file, or of a stream that is named after one. `-` and URLs are keys as they stand.
    pub fn by_path(&mut self, document: &Document) -> String {
        let names_file = || document.path.as_os_str() != "-" && !document.file().contains("://");
        self.key(document, document.has_path || names_file())
    }

    /// The key of a file, or a stream's name as it stands.
    pub fn by_name(&mut self, document: &Document) -> String {
        self.key(document, document.has_path)
    }

    fn key(&mut self, document: &Document, is_path: bool) -> String {
        let mut key = String::with_capacity(128);
        if !is_path || self.push_file(&document.path, &mut key).is_none() {
            push_name(document.path.as_os_str(), &mut key);
        }
        if let Some(start) = document.start {
            write!(key, ":{}", start.line).expect("a string takes any text");
        }
        key
    }

    /// Appends the key of a file, unless its path has no last name.
    fn push_file(&mut self, path: &Arc<Path>, key: &mut String) -> Option<()> {
        let (folder, name) = path.parent().zip(path.file_name())?;
        let latest =
            self.latest.take().filter(|(latest, _)| Arc::ptr_eq(latest, path) || latest.parent() == Some(folder));
        let prefix = latest.map_or_else(|| self.prefix(folder), |(_, prefix)| prefix);
        key.push_str(&prefix);
        push_name(name, key);
        self.latest = Some((path.clone(), prefix));
        Some(())
    }

    /// Links are resolved only as far as that leads closer to the baseline. So a project may be reached through a link,
    /// and may link to logs that lie elsewhere, and its keys still do not depend on where it is.
    fn prefix(&self, folder: &Path) -> String {
        let folder = Path::new(".").join(folder);
        let folder = std::path::absolute(&folder).unwrap_or(folder);
        let ways = folder.ancestors().filter_map(|ancestor| {
            let rest = folder.strip_prefix(ancestor).ok()?;
            let is_downward = rest.components().all(|step| matches!(step, Component::Normal(_)));
            Some(is_downward.then(|| ancestor.canonicalize().ok())??.join(rest))
        });
        let shared = |way: &PathBuf| way.components().zip(self.base.components()).take_while(|(a, b)| a == b).count();
        // Of equals this takes the last, which has the fewest links resolved.
        let way = ways.max_by_key(shared).unwrap_or_else(|| folder.clone());
        let mut prefix = "../".repeat(self.base.components().count() - shared(&way));
        for step in way.components().skip(shared(&way)) {
            push_name(step.as_os_str(), &mut prefix);
            prefix.push('/');
        }
        prefix
    }
}

/// Bytes that are not UTF-8 are spelled out, so that two such names do not share a key.
fn push_name(name: &OsStr, key: &mut String) {
    for chunk in name.as_encoded_bytes().utf8_chunks() {
        key.push_str(chunk.valid());
        key.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
    }
}
