//! Adds to a file that other gates may add to as well, and that may be rotated or deleted meanwhile.

use super::Access;
use crate::content::{Archive, Ending, head_of};
use crate::input::{FileId, destination};
use crate::wording::refusal;
use serde::de::IgnoredAny;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
#[cfg(unix)]
use xattr::FileExt;

/// A plain file has this attribute during each turn. It tells half a document, which a killed gate has left, from a last
/// line that only lacks its line feed. Where there are no extended attributes, the line's syntax tells.
#[cfg(unix)]
const MARK: &str = "user.ocpcheck.writing";

/// A file that is written in turns. A turn holds the file's lock, and is cut off again unless it is ended.
pub(super) struct Appended {
    path: PathBuf,
    file: File,
    /// The compression that the name promises.
    archive: Option<Archive>,
    /// How open the file may be if it is made anew.
    limit: Option<Access>,
    max_memory: u64,
    /// The file's length when it was last known to end well. Any other length is the work of another writer.
    sound_length: Option<u64>,
    /// The bytes that the current turn has added.
    turn: Option<Range<u64>>,
    /// Whether the file takes one document only, and so must still be empty when that comes.
    must_be_empty: bool,
    /// What has been done to the file that its user should hear of.
    pub notes: Vec<String>,
}

impl Appended {
    /// Opens or creates the file, and makes sure that it can be added to.
    pub fn open(
        path: &Path,
        archive: Option<Archive>,
        must_be_empty: bool,
        limit: Option<&Access>,
        max_memory: u64,
    ) -> io::Result<Self> {
        let mut appended = Self {
            path: path.into(),
            file: open(path, limit, None)?,
            archive,
            limit: limit.cloned(),
            max_memory,
            sound_length: None,
            turn: None,
            must_be_empty,
            notes: Vec::new(),
        };
        appended.lock_sound_file()?;
        drop(appended.file.unlock());
        Ok(appended)
    }

    pub fn is_empty(&self) -> bool {
        self.sound_length == Some(0)
    }

    /// Begins a turn, unless one is under way. Returns whether the file's last line must be ended first.
    pub fn begin_turn(&mut self) -> io::Result<bool> {
        if self.turn.is_some() {
            return Ok(false);
        }
        let (length, end) = self.lock_sound_file()?;
        if self.must_be_empty && length > 0 {
            drop(self.file.unlock());
            return Err(refusal(format!(
                "{} takes one document, and another writer has filled it",
                self.path.display()
            )));
        }
        self.turn = Some(length..length);
        #[cfg(unix)]
        drop(self.archive.is_none().then(|| self.file.set_xattr(MARK, b"1")));
        Ok(end == Ending::WithinLine)
    }

    /// Keeps what the turn has added, and lets other writers in.
    pub fn end_turn(&mut self) {
        if let Some(turn) = self.turn.take() {
            self.sound_length = Some(turn.end);
            self.unlock();
        }
    }

    /// Cuts off what the turn has added. If that fails, the next writer finds the file torn.
    pub fn abandon_turn(&mut self) {
        let Some(turn) = self.turn.take() else { return };
        // A writer that takes no lock may have added bytes too, and those must stay.
        let is_ours = self.file.metadata().is_ok_and(|metadata| metadata.len() == turn.end);
        if turn.is_empty() || is_ours && self.file.set_len(turn.start).is_ok() {
            self.unlock();
        } else {
            drop(self.file.unlock());
        }
    }

    fn unlock(&self) {
        #[cfg(unix)]
        drop(self.archive.is_none().then(|| self.file.remove_xattr(MARK)));
        drop(self.file.unlock());
    }

    /// Locks the file that the path names now, which is a new one if the old one is torn. Returns its length and its end.
    fn lock_sound_file(&mut self) -> io::Result<(u64, Ending)> {
        loop {
            // A file system without locks still serves one writer.
            while self.file.lock().is_err_and(|error| error.kind() == ErrorKind::Interrupted) {}
            match self.inspect() {
                Ok(Some(found)) => return Ok(found),
                Ok(None) => drop(self.file.unlock()),
                Err(error) => {
                    drop(self.file.unlock());
                    return Err(error);
                }
            }
            self.file = open(&self.path, self.limit.as_ref(), Some(&self.file))?;
            self.sound_length = None;
        }
    }

    /// The length and the end of the locked file, or `None` if the path does not name it any more.
    fn inspect(&mut self) -> io::Result<Option<(u64, Ending)>> {
        let metadata = self.file.metadata()?;
        if FileId::at(&self.path) != Some(FileId::of(&self.path, &metadata)) {
            return Ok(None);
        }
        let length = metadata.len();
        match if length == 0 || self.sound_length == Some(length) { Ending::Whole } else { self.end()? } {
            Ending::Torn => self.set_aside().map(|()| None),
            Ending::WithinLine => Ok(Some((length, Ending::WithinLine))),
            Ending::Whole => Ok(Some((*self.sound_length.insert(length), Ending::Whole))),
        }
    }

    /// How the file ends. It fails if the bytes are not what the name says.
    fn end(&mut self) -> io::Result<Ending> {
        let mut last_byte = [0];
        self.file.seek(SeekFrom::End(-1))?;
        if self.file.read_exact(&mut last_byte).is_err() {
            // A file that may only be written is taken on trust.
            return Ok(Ending::Whole);
        }
        self.file.rewind()?;
        let found = Archive::of(&head_of(&self.file, Archive::MAGIC)?);
        let ending = found.map(|archive| archive.ending(&self.file, self.max_memory)).transpose()?;
        if found != self.archive {
            let [named, found] = [self.archive, found].map(|archive| archive.map_or("plain text", Archive::name));
            let path = self.path.display();
            return Err(refusal(format!("{path} is named as {named}, but holds {found}; rename or remove it")));
        }
        Ok(match ending {
            Some(ending) => ending,
            None if last_byte == *b"\n" => Ending::Whole,
            None if self.is_last_line_torn()? => Ending::Torn,
            None => Ending::WithinLine,
        })
    }

    /// Whether a last line that has no line feed is half a document.
    fn is_last_line_torn(&self) -> io::Result<bool> {
        #[cfg(unix)]
        if let Ok(mark) = self.file.get_xattr(MARK) {
            return Ok(mark.is_some());
        }
        ends_in_half_an_object(&self.file)
    }

    /// Renames the file as a rotation would: `a.ocp.jsonl.gz` becomes `a.ocp.jsonl.1.gz`, or takes the next free number.
    fn set_aside(&mut self) -> io::Result<()> {
        let place = destination(&self.path)?.unwrap_or_else(|| self.path.clone());
        let numbered = |number: u64| match place.extension().filter(|_| self.archive.is_some()) {
            Some(extension) => place.with_extension(number.to_string()).with_added_extension(extension),
            None => place.with_added_extension(number.to_string()),
        };
        let aside = (1..).map(numbered).find(|path| path.symlink_metadata().is_err()).expect("a number is free");
        let part = if self.archive.is_some() { "member" } else { "line" };
        let name = aside.file_name().unwrap_or_default().display();
        fs::rename(&place, &aside).map_err(|error| {
            io::Error::new(error.kind(), format!("it ends in a torn {part}, and cannot be renamed to {name}: {error}"))
        })?;
        let path = self.path.display();
        self.notes.push(format!("{path} ended in a torn {part}; it was renamed to {name}, and begun anew"));
        Ok(())
    }
}

impl Write for Appended {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let turn = self.turn.as_mut().expect("a file is written in a turn");
        self.file.write(bytes).inspect(|&count| turn.end += count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Appended {
    fn drop(&mut self) {
        self.abandon_turn();
    }
}

/// Whether the file's last line starts an object, and is not whole JSON.
fn ends_in_half_an_object(mut file: &File) -> io::Result<bool> {
    let (mut line_start, mut block) = (file.metadata()?.len(), Vec::new());
    while line_start > 0 && !block.contains(&b'\n') {
        let start = line_start.saturating_sub(64 << 10);
        block.resize((line_start - start) as usize, 0);
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(&mut block)?;
        line_start = start + memchr::memrchr(b'\n', &block).map_or(0, |line_feed| line_feed as u64 + 1);
    }
    file.seek(SeekFrom::Start(line_start))?;
    let mut line = BufReader::new(file);
    Ok(line.fill_buf()?.starts_with(b"{") && serde_json::from_reader::<_, IgnoredAny>(line).is_err())
}

/// Opens a file to append to. A new one is no more open than `limit`, or else as open as the `old` one that it follows.
fn open(path: &Path, limit: Option<&Access>, old: Option<&File>) -> io::Result<File> {
    let (mut options, old) = (Access::options(old.is_some(), limit), old.and_then(Access::of_file));
    options.append(true).read(true);
    if let Some(old) = old
        && let Ok(new) = options.clone().create_new(true).open(destination(path)?.as_deref().unwrap_or(path))
    {
        old.pass_to(&new);
        return Ok(new);
    }
    match options.create(true).open(path) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => options.read(false).open(path),
        opened => opened,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_half(bytes: &[u8]) -> bool {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(bytes).unwrap();
        ends_in_half_an_object(&file).unwrap()
    }

    #[test]
    fn without_a_mark_the_syntax_tells_a_torn_line_from_a_whole_one() {
        let short = r#"{"a": [-1.5e3, {"b": "é}\n"}], "c": true}"#.as_bytes();
        let long = format!(r#"{{"a": "{}"}}"#, "x".repeat(200_000)).into_bytes();
        for before in [&b""[..], b"{}\n"] {
            for cut in 1..=short.len() {
                assert_eq!(is_half(&[before, &short[..cut]].concat()), cut < short.len(), "{cut}");
            }
            assert!(!is_half(&[before, &long].concat()));
            assert!(is_half(&[before, &long[..long.len() - 1]].concat()));
        }
        assert!(!is_half(b"{\n  \"a\": 1\n}"));
    }
}
