//! What a file's name says of it. Only its content says whether it is compressed.

use std::path::Path;

const ARCHIVES: [&str; 7] = [".gz", ".zst", ".xz", ".bz2", ".gzip", ".zstd", ".bzip2"];
const EXTENSIONS: [(&str, Kind); 4] =
    [(".json", Kind::Document), (".jsonl", Kind::Lines), (".ndjson", Kind::Lines), (".journal", Kind::Journal)];

/// What an input holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// One document.
    Document,
    /// JSON Lines: one document a line.
    Lines,
    /// A [journal](ocpcheck::journal): one piece of a document a line.
    Journal,
}

#[derive(Clone, Copy)]
pub(crate) struct Name {
    pub kind: Kind,
    /// Whether a folder's walk takes the file.
    pub is_ocp: bool,
    pub looks_compressed: bool,
}

impl Name {
    pub fn of(path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        let (mut plain, mut looks_compressed) = (without_rotation(&name), false);
        while let Some(rest) = ARCHIVES.iter().find_map(|extension| plain.strip_suffix(extension)) {
            (plain, looks_compressed) = (without_rotation(rest), true);
        }
        let known = EXTENSIONS.iter().find_map(|&(extension, kind)| Some((plain.strip_suffix(extension)?, kind)));
        // logrotate's `extension` setting puts the number before the extension.
        let is_ocp = known.is_some_and(|(stem, _)| without_rotation(stem).ends_with(".ocp"));
        // Other programs name their files `.journal` too.
        let kind = known.map(|(_, kind)| kind).filter(|&kind| is_ocp || kind != Kind::Journal);
        Self { kind: kind.unwrap_or(Kind::Document), is_ocp, looks_compressed }
    }
}

/// Strips the numbers and dates that rotating a log appends, such as `.1`, `-20260301` or `.2026-03-01t12`.
fn without_rotation(mut name: &str) -> &str {
    while let Some((rest, last)) = name.rsplit_once(['.', '-', '_', ':'])
        && last.starts_with(|first: char| first.is_ascii_digit())
        && last != "7z"
        && last.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b't' | b'z'))
    {
        name = rest;
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_survive_compression_and_rotation() {
        let endings = ["", ".gz", ".XZ", ".bz2", ".1", ".12.zst", ".gz.1", "-20260301", "-2026-03-01-1772366400.gz"];
        for (extension, kind) in EXTENSIONS {
            let inside = [format!("a.ocp.1{extension}.gz"), format!("a.ocp-20260301{extension}")];
            for name in endings.map(|ending| format!("a.ocp{extension}{ending}")).iter().chain(&inside) {
                let read = Name::of(name.as_ref());
                assert!(read.is_ocp && read.kind == kind, "{name}");
            }
        }
        for name in ["a.json", "a.ocp", "a.ocp.json.bak", "a.ocp.json~", "a.ocp.json.7z", "a.ocp.json.tar.gz", "1.2"] {
            assert!(!Name::of(name.as_ref()).is_ocp, "{name}");
        }
    }
}
