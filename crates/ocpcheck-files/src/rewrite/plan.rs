//! Gives each of many inputs its target in one folder, and makes sure that no target is an input or serves two.

use super::invalid;
use crate::identity::{FileId, destination};
use crate::input::{Source, cannot_spill, path_from, temp_dir};
use crate::{Input, Inputs, Kind, Skipped};
use ocpcheck::Options;
use std::ffi::OsStr;
use std::hash::{BuildHasher, Hash, RandomState};
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use tempfile::SpooledTempFile;

/// The list stays in memory up to this size.
const LIST: usize = 128 << 10;
/// How the list spells each kind.
const KINDS: [(Kind, &str); 3] = [(Kind::Document, "d"), (Kind::Lines, "l"), (Kind::Journal, "j")];

/// The inputs of `ocpcheck migrate --out`, each with its target.
///
/// The folders are walked once, before anything is written, so the results may go into one of them.
#[derive(Debug)]
pub struct Plan {
    /// For each input its path, its target, its kind, and why it cannot be read if that is known. Each ends with a NUL.
    list: SpooledTempFile,
    size: Option<u64>,
    skipped: Vec<Skipped>,
}

/// Hashes of what tells files apart. They take 16 or 24 bytes for each input, where paths would take hundreds.
#[derive(Default)]
struct Identities {
    hasher: RandomState,
    inputs: Vec<u64>,
    /// The hashes of the targets that exist.
    existing: Vec<u64>,
    places: Vec<u64>,
}

impl Identities {
    fn hash(&self, value: impl Hash) -> u64 {
        self.hasher.hash_one(value)
    }

    fn add(&mut self, input: &Input, target: &Path) -> io::Result<()> {
        let place = place(target);
        let hashes = [input.id()?, FileId::at(&place)].map(|id| id.map(|id| self.hash(id)));
        self.inputs.extend(hashes[0]);
        self.existing.extend(hashes[1]);
        self.places.push(self.hash(place));
        Ok(())
    }

    /// Fails if a target is an input, or serves two. The plan is read only then, for the names.
    fn refuse_clashes(mut self, plan: &mut Plan) -> io::Result<()> {
        self.inputs.sort_unstable();
        self.places.sort_unstable();
        if let Some(&hash) = self.existing.iter().find(|hash| self.inputs.binary_search(hash).is_ok()) {
            for entry in plan.iter()? {
                let (_, target) = entry?;
                if FileId::at(&place(&target)).is_some_and(|id| self.hash(id) == hash) {
                    return Err(invalid(format!("{} would overwrite an input", target.display())));
                }
            }
        }
        let Some(&[hash, _]) = self.places.windows(2).find(|pair| pair[0] == pair[1]) else { return Ok(()) };
        let mut first = None;
        for entry in plan.iter()? {
            let (input, target) = entry?;
            if self.hash(place(&target)) == hash
                && let Some(first) = first.replace(input.path.clone())
            {
                let [first, second, target] = [&*first, input.path(), &target].map(Path::display);
                return Err(invalid(format!("{first} and {second} would both be written to {target}")));
            }
        }
        Ok(())
    }
}

/// Where a file would be, although its folders may not exist yet.
fn place(path: &Path) -> PathBuf {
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

/// `NAME.ocp.json` or `NAME.ocp.jsonl`, compressed if the input's name says that it is.
/// What rotating a log has added becomes part of NAME, so that `a.ocp.json.1.gz` gives `a.1.ocp.json.gz`.
fn target_name(name: &OsStr, kind: Kind) -> PathBuf {
    let (mut stem, mut rotation, mut archive) = (name.as_encoded_bytes(), Vec::new(), None);
    while let Some(dot) = stem.iter().rposition(|&byte| byte == b'.').filter(|&dot| dot > 0) {
        let part = &stem[dot + 1..];
        let (word, date) = part.split_at(part.iter().position(|byte| b"-_".contains(byte)).unwrap_or(part.len()));
        let kept = match &word.to_ascii_lowercase()[..] {
            [b'0'..=b'9', ..] => &stem[dot..],
            _ if date.get(1).is_some_and(|byte| !byte.is_ascii_digit()) => break,
            b"ocp" | b"json" | b"jsonl" | b"ndjson" => date,
            word @ (b"gz" | b"gzip" | b"zst" | b"zstd" | b"xz" | b"bz2" | b"bzip2") => {
                archive = archive.or(Some(if word.starts_with(b"gz") { ".gz" } else { ".zst" }));
                date
            }
            _ => break,
        };
        rotation.splice(..0, kept.iter().copied());
        stem = &stem[..dot];
    }
    let extension = if kind == Kind::Lines { ".ocp.jsonl" } else { ".ocp.json" };
    path_from([stem, &rotation, extension.as_bytes(), archive.unwrap_or("").as_bytes()].concat())
}

impl Plan {
    /// Takes files and folders as [`Inputs`] does. A folder's files keep their subfolders within `out`.
    /// A `kind` says what every input holds, whatever its name.
    ///
    /// Fails with [`InvalidInput`](io::ErrorKind::InvalidInput) for `-`, if a target is an input under any name or link,
    /// and if two inputs have one target. It writes nothing there, and makes no folder.
    pub fn new(
        paths: impl IntoIterator<Item: AsRef<Path>>,
        kind: Option<Kind>,
        out: &Path,
        options: &Options,
    ) -> io::Result<Self> {
        let mut list = BufWriter::new(tempfile::spooled_tempfile_in(LIST, temp_dir(options)));
        let cannot_spill = |error| cannot_spill("the list of paths", options, &error);
        let (mut identities, mut size, mut skipped) = (Identities::default(), Some(0), Vec::new());
        for path in paths {
            let (path, mut inputs) = (path.as_ref(), Inputs::new(options));
            if path.as_os_str() == "-" {
                return Err(invalid("standard input has no name to give its result"));
            }
            inputs.add(path)?;
            if let Some(kind) = kind {
                inputs.set_kind(kind);
            }
            for input in inputs.iter()? {
                let subfolder = input.path().strip_prefix(path).ok().and_then(Path::parent).unwrap_or(Path::new(""));
                let target =
                    out.join(subfolder).join(target_name(input.path().file_name().unwrap_or_default(), input.kind()));
                let failure =
                    if let Source::Unreadable(error) = &input.source { error.to_string() } else { String::new() };
                if failure.is_empty() {
                    identities.add(&input, &target)?;
                }
                size = size.zip(input.size()).map(|(sum, size)| sum + size);
                let (_, kind) = KINDS.iter().find(|(kind, _)| *kind == input.kind()).expect("every kind is listed");
                for field in [input.path().as_os_str(), target.as_os_str(), kind.as_ref(), failure.as_ref()] {
                    list.write_all(field.as_encoded_bytes())
                        .and_then(|()| list.write_all(&[0]))
                        .map_err(cannot_spill)?;
                }
            }
            skipped.extend(Some(inputs.skipped()).filter(|skipped| skipped.count() > 0).cloned());
        }
        let mut plan = Self { list: list.into_inner().map_err(|error| cannot_spill(error.into()))?, size, skipped };
        identities.refuse_clashes(&mut plan)?;
        Ok(plan)
    }

    /// Each input with its target, in order. The target's folder may not exist yet.
    pub fn iter(&mut self) -> io::Result<impl Iterator<Item = io::Result<(Input, PathBuf)>>> {
        self.list.rewind()?;
        let mut fields = BufReader::new(&mut self.list).split(0);
        Ok(std::iter::from_fn(move || {
            let [path, target, kind, failure] = [fields.next()?, fields.next()?, fields.next()?, fields.next()?];
            Some(path.map(path_from).and_then(|path| {
                let (mut input, kind, failure) = (Input::file(path), kind?, failure?);
                input.name.kind =
                    KINDS.iter().find(|(_, letter)| letter.as_bytes() == kind).map_or(input.kind(), |it| it.0);
                input.reserved = 2 * LIST as u64;
                if !failure.is_empty() {
                    input.source = Source::Unreadable(io::Error::other(String::from_utf8_lossy(&failure)));
                }
                Ok((input, path_from(target?)))
            }))
        }))
    }

    /// The bytes of all inputs before decompression, unless one is a pipe.
    pub fn size(&self) -> Option<u64> {
        self.size
    }

    /// What the walks have passed over, for each folder that has any.
    pub fn skipped(&self) -> &[Skipped] {
        &self.skipped
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_keeps_the_name_and_its_rotation() {
        let names = [
            ("a.ocp.json", "a.ocp.json"),
            ("a.json", "a.ocp.json"),
            ("a", "a.ocp.json"),
            ("run.v2.txt", "run.v2.txt.ocp.json"),
            ("v0.1.JSON", "v0.1.ocp.json"),
            ("a.ocp.json.gz", "a.ocp.json.gz"),
            ("a.ocp.json.xz", "a.ocp.json.zst"),
            ("a.ocp.json.2.gz", "a.2.ocp.json.gz"),
            ("a.ocp.json-20260301.bz2", "a-20260301.ocp.json.zst"),
            ("a.json-schema.json", "a.json-schema.ocp.json"),
            ("a.ocp.jsonl-20260301+0000.gz", "a-20260301+0000.ocp.jsonl.gz"),
            ("day.ocp.jsonl/part-00000-c000.json", "part-00000-c000.ocp.jsonl"),
            ("a.ndjson", "a.ocp.jsonl"),
        ];
        for (name, target) in names {
            assert_eq!(target_name(Path::new(name).file_name().unwrap(), Input::file(name).kind()), Path::new(target));
        }
    }
}
