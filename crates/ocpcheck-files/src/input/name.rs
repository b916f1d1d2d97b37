//! What a file's name says of it. Only its content says whether it is compressed.

use serde::{Deserialize, Serialize};
use std::ffi::OsStr;
use std::path::Path;

const ARCHIVES: [&str; 7] = [".gz", ".zst", ".xz", ".bz2", ".gzip", ".zstd", ".bzip2"];
/// How many times its size an archive is assumed to hold.
const EXPANSION: u64 = 16;
/// Compressions that are not read. JSON with such a name is still reported as skipped.
const OTHER_ARCHIVES: [&str; 12] =
    [".deflate", ".snappy", ".sz", ".lz4", ".lzo", ".lz", ".lzma", ".br", ".z", ".zz", ".zip", ".7z"];
const EXTENSIONS: [(&str, Kind); 4] =
    [(".json", Kind::Document), (".jsonl", Kind::Lines), (".ndjson", Kind::Lines), (".journal", Kind::Journal)];

/// What an input holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Kind {
    /// One document.
    Document,
    /// JSON Lines: one document a line.
    Lines,
    /// A [journal](ocpcheck::journal): one piece of a document a line.
    Journal,
}

/// What a file's name says of it.
#[derive(Clone, Copy)]
pub(crate) struct Name {
    pub kind: Kind,
    /// Whether a folder's walk takes the file, whatever it holds.
    pub is_ocp: bool,
    /// Whether the name ends in `.json`, `.jsonl` or `.ndjson`, but for compression and rotation.
    pub is_json: bool,
    /// Whether a folder's walk that does not take the file says so.
    pub may_hold_documents: bool,
    pub looks_compressed: bool,
}

impl Name {
    /// How many bytes there are likely to be to check in a file of this name and size.
    pub fn expected_bytes(self, size: u64) -> u64 {
        if self.looks_compressed { size.saturating_mul(EXPANSION) } else { size }
    }

    pub fn of(path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default();
        match Self::within(name, false) {
            alone if alone.is_ocp || !path.parent().is_some_and(holds_parts) => alone,
            _ => Self::within(name, true),
        }
    }

    /// Reads the name of a file. It `is_among_parts` if its folder [`holds_parts`].
    pub fn within(name: &OsStr, is_among_parts: bool) -> Self {
        let lower = name.to_string_lossy().to_ascii_lowercase();
        let (mut plain, mut looks_compressed) = (without_rotation(&lower), false);
        while let Some(rest) = ARCHIVES.iter().find_map(|extension| plain.strip_suffix(extension)) {
            (plain, looks_compressed) = (without_rotation(rest), true);
        }
        let known = split_extension(plain);
        // logrotate's `extension` setting puts the number before the extension.
        let has_ocp_name = known.is_some_and(|(stem, _)| without_rotation(stem).ends_with(".ocp"));
        let is_part = is_among_parts && is_part(name) && !has_ocp_name;
        let kind = match known {
            _ if is_part => Kind::Lines,
            // Other programs name their files `.journal` too.
            Some((_, kind)) if has_ocp_name || kind != Kind::Journal => kind,
            _ => Kind::Document,
        };
        let unpacked = OTHER_ARCHIVES.iter().find_map(|extension| plain.strip_suffix(extension)).unwrap_or(plain);
        let is_json = split_extension(without_rotation(unpacked)).is_some_and(|(_, kind)| kind != Kind::Journal);
        let may_hold_documents = is_json || lower.contains(".ocp.") || is_among_parts && !is_bookkeeping(name);
        Self { kind, is_ocp: has_ocp_name || is_part, is_json, may_hold_documents, looks_compressed }
    }
}

fn split_extension(name: &str) -> Option<(&str, Kind)> {
    EXTENSIONS.iter().find_map(|&(extension, kind)| Some((name.strip_suffix(extension)?, kind)))
}

/// Whether a folder's `part-*` files are JSON Lines. Spark and Hadoop write a folder in place of the file that they are
/// asked for, with a subfolder for each partition.
pub(super) fn holds_parts(folder: &Path) -> bool {
    folder.iter().fold(false, subfolder_holds_parts)
}

/// Whether a subfolder [`holds_parts`], given whether its parent does.
pub(super) fn subfolder_holds_parts(parent_holds_parts: bool, name: &OsStr) -> bool {
    let as_file = Name::within(name, false);
    as_file.is_ocp && as_file.is_json || parent_holds_parts && !is_bookkeeping(name)
}

/// Whether a file is a part that a job has not committed, as in `_temporary`. Its name must not make it an input.
pub(super) fn is_unfinished_part(path: &Path) -> bool {
    let is_staging = |folder: &Path| folder.ends_with("_temporary") || holds_parts(folder);
    path.file_name().is_some_and(is_part) && path.ancestors().skip(1).any(is_staging)
}

pub(super) fn is_part(name: &OsStr) -> bool {
    name.as_encoded_bytes().get(..5).is_some_and(|start| start.eq_ignore_ascii_case(b"part-"))
}

/// Whether a name among parts is such as `_SUCCESS`, `_temporary` or `.part-0.crc`. `_day=1` is a partition.
fn is_bookkeeping(name: &OsStr) -> bool {
    let name = name.as_encoded_bytes();
    name.starts_with(b".") || name.starts_with(b"_") && !name.contains(&b'=')
}

/// Whether a name contains `part`, in any letter case.
pub(super) fn mentions(name: &[u8], part: &[u8]) -> bool {
    name.windows(part.len()).any(|window| window.eq_ignore_ascii_case(part))
}

/// Strips the numbers and dates that rotating a log appends, such as `.1`, `-20260301+0000` or `.2026-03-01t12`.
fn without_rotation(mut name: &str) -> &str {
    const SEPARATORS: [char; 5] = ['.', '-', '_', ':', '+'];
    while let Some((rest, last)) = name.rsplit_once(SEPARATORS)
        && last.starts_with(|first: char| first.is_ascii_digit())
        && last != "7z"
        && last.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b't' | b'z'))
    {
        // The sign of a zone may have a separator before it.
        let is_signed = name[rest.len()..].starts_with(['+', '-']);
        name = rest.strip_suffix(SEPARATORS).filter(|_| is_signed).unwrap_or(rest);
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
        for zone in ["+0000", "-0500", "_+0100", "--0500", "T12:00:00+01:00", "T120000Z"] {
            for name in [format!("a.ocp.jsonl-20260301{zone}.gz"), format!("a.ocp-20260301{zone}.jsonl")] {
                let read = Name::of(name.as_ref());
                assert!(read.is_ocp && read.kind == Kind::Lines, "{name}");
            }
        }
        for name in ["a.json", "a.ocp", "a.ocp.json.bak", "a.ocp.json~", "a.ocp.json.7z", "a.ocp.json.tar.gz", "1.2"] {
            assert!(!Name::of(name.as_ref()).is_ocp, "{name}");
        }
    }
}
