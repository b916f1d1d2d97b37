//! Gives each of many inputs its target in one folder, and makes sure that no target is an input or serves two.

use crate::input::{Clash, Guard, InputSource, path_from};
use crate::staging::refusal;
use crate::{Input, Inputs, Kind, Skipped, waiting_bytes};
use ocpcheck::Options;
use ocpcheck::private::WaitingBytes;
use std::ffi::OsStr;
use std::io::{self, BufRead, Seek, Write};
use std::path::{Path, PathBuf};

/// How the list spells each kind.
const KINDS: [(Kind, &str); 3] = [(Kind::Document, "d"), (Kind::Lines, "l"), (Kind::Journal, "j")];

/// The inputs of `ocpcheck migrate --out`, each with its target.
///
/// The folders are walked once, before anything is written, so the results may go into one of them.
#[derive(Debug)]
pub struct Plan {
    /// For each input its path, its target, its kind, and why it cannot be read if that is known. Each ends with a NUL.
    list: WaitingBytes,
    size: Option<u64>,
    skipped: Vec<Skipped>,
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
        let mut plan = Self { list: waiting_bytes("the list of paths", options), size: Some(0), skipped: Vec::new() };
        for path in paths {
            let (path, mut inputs) = (path.as_ref(), Inputs::new(options));
            if path.as_os_str() == "-" {
                return Err(refusal("standard input has no name to give its result"));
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
                    if let InputSource::Unreadable(error) = &input.source { error.to_string() } else { String::new() };
                plan.size = plan.size.zip(input.size()).map(|(sum, size)| sum + size);
                let (_, kind) = KINDS.iter().find(|(kind, _)| *kind == input.kind()).expect("every kind is listed");
                for field in [input.path().as_os_str(), target.as_os_str(), kind.as_ref(), failure.as_ref()] {
                    plan.list.write_all(field.as_encoded_bytes())?;
                    plan.list.write_all(&[0])?;
                }
            }
            plan.skipped.extend(Some(inputs.skipped()).filter(|skipped| skipped.count() > 0).cloned());
        }
        plan.refuse_clashes()?;
        Ok(plan)
    }

    /// Fails if a target serves two inputs, or is one. An input that cannot be read writes nothing.
    fn refuse_clashes(&mut self) -> io::Result<()> {
        let (mut guard, mut clash) = (Guard::default(), None);
        for (number, entry) in self.iter()?.enumerate() {
            let (input, target) = entry?;
            // Two hard links to one file may both be replaced.
            if !matches!(input.source, InputSource::Unreadable(_))
                && let Some(Clash::SamePlace(earlier)) = guard.add(number, &target)
            {
                clash = clash.or(Some((earlier, input.path)));
            }
        }
        let overwritten = self.iter()?.find_map(|entry| entry.and_then(|it| guard.target_of(&it.0)).transpose());
        let mut entry = |number| self.iter()?.nth(number).expect("the guard has only the plan's numbers");
        if let Some(number) = overwritten.transpose()? {
            return Err(refusal(format!("{} {}", entry(number)?.1.display(), Guard::OVERWRITES_INPUT)));
        }
        let Some((earlier, second)) = clash else { return Ok(()) };
        let (first, target) = entry(earlier)?;
        let [first, second, target] = [first.path(), &second, &target].map(Path::display);
        Err(refusal(format!("{first} and {second} would both be written to {target}")))
    }

    /// Each input with its target, in order. The target's folder may not exist yet.
    pub fn iter(&mut self) -> io::Result<impl Iterator<Item = io::Result<(Input, PathBuf)>>> {
        self.list.rewind()?;
        let mut fields = (&mut self.list).split(0);
        Ok(std::iter::from_fn(move || {
            let [path, target, kind, failure] = [fields.next()?, fields.next()?, fields.next()?, fields.next()?];
            Some(path.map(path_from).and_then(|path| {
                let (mut input, kind, failure) = (Input::file(path), kind?, failure?);
                input.name.kind =
                    KINDS.iter().find(|(_, letter)| letter.as_bytes() == kind).map_or(input.kind(), |it| it.0);
                input.reserved = WaitingBytes::MEMORY;
                if !failure.is_empty() {
                    input.source = InputSource::Unreadable(io::Error::other(String::from_utf8_lossy(&failure)));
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
