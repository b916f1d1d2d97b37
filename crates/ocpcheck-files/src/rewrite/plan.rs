//! Gives each of many inputs its target in one folder, and makes sure that no target is an input or serves two.

use crate::input::{Clash, Guard, InputSource, path_from};
use crate::wording::refusal;
use crate::{Input, Inputs, Kind, Skipped, waiting_bytes};
use ocpcheck::Options;
use ocpcheck::private::WaitingBytes;
use std::ffi::{OsStr, OsString};
use std::io::{self, BufRead, Seek, Write};
use std::path::{Path, PathBuf};

/// What the list has of one input: its path, its kind, why it cannot be read if that is known, and its target.
type Listed = (OsString, Kind, Option<String>, OsString);

/// The inputs of `ocpcheck migrate --out`, each with its target.
///
/// The folders are walked once, before anything is written, so the results may go into one of them.
#[derive(Debug)]
pub struct Plan {
    /// A [`Listed`] for each input, packed so that only its last byte is a NUL.
    list: WaitingBytes,
    /// The bytes of all inputs before decompression, unless one is a pipe.
    pub size: Option<u64>,
    /// What the walks have passed over, for each folder that has any.
    pub skipped: Vec<Skipped>,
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
                let failure = if let InputSource::Unreadable(error) = &input.source { Some(error) } else { None };
                let listed: Listed =
                    (input.path().into(), input.kind(), failure.map(ToString::to_string), target.into());
                plan.list.write_all(&postcard::to_allocvec_cobs(&listed).map_err(io::Error::other)?)?;
                plan.size = plan.size.zip(input.size()).map(|(sum, size)| sum + size);
            }
            plan.skipped.extend(Some(inputs.skipped).filter(|skipped| skipped.count() > 0));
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
        Ok((&mut self.list).split(0).map(|packed| {
            let (path, kind, failure, target): Listed =
                postcard::from_bytes_cobs(&mut packed?).map_err(io::Error::other)?;
            let mut input = Input { reserved: WaitingBytes::MEMORY, ..Input::file(path).with_kind(kind) };
            if let Some(failure) = failure {
                input.source = InputSource::Unreadable(io::Error::other(failure));
            }
            Ok((input, target.into()))
        }))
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
