//! A glimpse of the input at a finding, with `…` for all that a report may not show.

use super::Row;
use crate::safe;
use ocpcheck::private::{Cursor, Key, PathStep, Visibility, value_end};
use ocpcheck::{Code, Finding, Options, Position};
use ocpcheck_files::{Content, Input};
use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::hash::{BuildHasher, Hash, RandomState};
use std::io::{self, BufReader, Read};
use std::path::Path;

/// The bytes that are read of a record at first. Nearly all records are shorter.
const FIRST_WINDOW: u64 = 1 << 10;

pub struct Excerpts<'d> {
    bytes: Option<&'d mut ReopenedFile>,
    document: Visibility,
    /// The record of the latest finding, with its offset. A record is read once, however many findings it has.
    latest: Option<(u64, Masked)>,
}

/// The excerpt of a finding.
#[derive(Default)]
pub struct Excerpt {
    pub lines: Vec<String>,
    /// The offset of the record that it shows, and where in that it starts. No excerpt is printed twice in a row.
    pub start: Option<(u64, usize)>,
}

impl<'d> Excerpts<'d> {
    /// The excerpts from the `bytes` of a row's file. Without those there are none.
    pub fn of(row: &Row<'_>, bytes: Option<&'d mut ReopenedFile>) -> Self {
        Self { bytes, document: Visibility::document(row.report.version()), latest: None }
    }

    /// A finding's excerpt, if it has one. Ask in the order of the findings' offsets.
    pub fn lines(&mut self, finding: &Finding) -> Option<Excerpt> {
        let (bytes, offset) = (self.bytes.as_mut()?, finding.position.offset);
        bytes.forget_before(offset.saturating_sub(READ));
        if finding.code == Code::E001 {
            return Some(Excerpt { lines: around_error(bytes, finding.position)?, start: None });
        }
        let steps: Vec<_> = finding.steps().collect();
        self.latest.take_if(|(latest, masked)| *latest != offset || !masked.serves(&steps));
        let mut size = FIRST_WINDOW;
        while self.latest.is_none() {
            let window = bytes.read(offset, size)?;
            let masked = Masked::of(&window, self.document, &steps);
            if !masked.wants_more || window.len() < size as usize || size == bytes.reach() {
                self.latest = Some((offset, masked));
            }
            size = bytes.reach().min(4 * size);
        }
        let (start, line) = self.latest.as_ref()?.1.excerpt(&steps)?;
        Some(Excerpt { lines: vec![line], start: Some((offset, start)) })
    }
}

/// The most bytes of a record that are read from a plain file, and from an archive.
const PLAIN_REACH: u64 = 8 << 20;
const ARCHIVE_REACH: u64 = 256 << 10;

/// A document's file, read once more for its excerpts.
pub enum ReopenedFile {
    /// The file is buffered, since most excerpts stand close to the one before. `offset` is that of its next byte.
    Plain { file: BufReader<File>, offset: u64 },
    /// An archive is read from its start towards its end. `kept` has what has been decompressed from `offset` on.
    Archive { content: Box<Content>, kept: VecDeque<u8>, offset: u64 },
}

impl ReopenedFile {
    pub fn plain(path: &Path) -> Option<Self> {
        Some(Self::Plain { file: BufReader::new(File::open(path).ok()?), offset: 0 })
    }

    /// `max_memory` bounds the decompressor's window, as it does in a check.
    pub fn archive(path: &Path, max_memory: u64) -> Self {
        let mut options = Options::default();
        options.max_memory = max_memory;
        Self::Archive { content: Input::file(path).open(&options).into(), kept: VecDeque::new(), offset: 0 }
    }

    /// The most memory that it keeps.
    pub fn memory(&self) -> u64 {
        if let Self::Archive { content, .. } = self { content.memory() + 4 * ARCHIVE_REACH } else { 0 }
    }

    /// The most bytes that may be read of one record.
    fn reach(&self) -> u64 {
        if let Self::Plain { .. } = self { PLAIN_REACH } else { ARCHIVE_REACH }
    }

    /// Says that no byte before `start` will be read any more.
    fn forget_before(&mut self, start: u64) {
        if let Self::Archive { content, kept, offset } = self {
            let passed = start.saturating_sub(*offset);
            let dropped = passed.min(kept.len() as u64);
            kept.drain(..dropped as usize);
            // An archive that fails ends there, and its report says so.
            drop(io::copy(&mut content.take(passed - dropped), &mut io::sink()));
            *offset += passed;
        }
    }

    /// Up to `count` bytes from `start`. They are fewer only at the end of the input.
    fn read(&mut self, start: u64, count: u64) -> Option<Vec<u8>> {
        let mut bytes = Vec::with_capacity(count as usize);
        match self {
            Self::Plain { file, offset } => {
                file.seek_relative(start.checked_signed_diff(*offset)?).ok()?;
                let read = file.take(count).read_to_end(&mut bytes);
                *offset = start + bytes.len() as u64;
                read.ok()?;
            }
            Self::Archive { content, kept, offset } => {
                let first = start.checked_sub(*offset)?;
                drop(io::copy(&mut content.take((first + count).saturating_sub(kept.len() as u64)), kept));
                let [first, end] = [first, first + count].map(|index| kept.len().min(index as usize));
                bytes.extend(kept.range(first..end));
            }
        }
        Some(bytes)
    }
}

/// The most characters of an excerpt.
const WIDTH: usize = 110;
/// A record whose line has more bytes or fields than this is shown from its start.
const LONGEST_LINE: usize = 1 << 20;
const MOST_FIELDS: usize = 100_000;
/// Workflows nest, but deeper arrays and objects are left out.
const DEEPEST: usize = 64;

/// A record or a top-level member on one line, without what is hidden.
///
/// The bytes are read strictly, since they may be damaged or may have changed since the check. The line ends where they
/// stop being JSON.
#[derive(Default)]
struct Masked {
    line: String,
    /// Where each field starts and ends in the line, by a hash of its parent's start and its key or index.
    fields: HashMap<u64, [u32; 2]>,
    hasher: RandomState,
    /// How many steps of a finding's path lead to the line's value.
    depth: usize,
    /// Whether the line goes on past the width of an excerpt, for the sake of the fields there.
    has_fields: bool,
    is_whole: bool,
    /// Whether the line ends only because the bytes do, or stop being JSON.
    pub wants_more: bool,
}

impl Masked {
    /// Reads what starts `bytes`, which stand at the position of a finding with these `steps`.
    pub fn of(bytes: &[u8], document: Visibility, steps: &[PathStep<'_>]) -> Self {
        let (mut masked, start) = (Self::default(), bytes.len() - bytes.trim_ascii_start().len());
        let member = Cursor::at_key(bytes, start);
        let (depth, place) = match (&member, steps) {
            (Some((key, _)), _) => (1, document.member(&key.text())),
            (None, [PathStep::Key(list), PathStep::Index(_), ..]) => (2, document.member(list).item()),
            _ => (0, document),
        };
        (masked.depth, masked.has_fields) = (depth, depth > 0 && steps.len() > depth);
        let at = member.map_or(start, |(key, value)| masked.key(bytes, document, key, value));
        masked.is_whole = masked.value(bytes, at, place, 0, 0).is_some();
        masked.wants_more = !masked.is_whole && !masked.is_full();
        masked
    }

    /// Whether the line reaches far enough for a finding with these steps.
    pub fn serves(&self, steps: &[PathStep<'_>]) -> bool {
        self.has_fields || self.depth == 0 || steps.len() <= self.depth
    }

    fn is_full(&self) -> bool {
        self.line.len() > if self.has_fields { LONGEST_LINE } else { 4 * WIDTH } || self.fields.len() > MOST_FIELDS
    }

    /// Appends brackets, commas, colons and white space that a cursor has stepped over.
    fn punctuation(&mut self, bytes: &[u8]) {
        for run in bytes.chunk_by(|left, right| left.is_ascii_whitespace() && right.is_ascii_whitespace()) {
            self.line.push(if run[0].is_ascii_whitespace() { ' ' } else { run[0].into() });
        }
    }

    /// Appends a key of the object at `place`, and all up to the index of its `value`, which it returns.
    fn key(&mut self, bytes: &[u8], place: Visibility, key: Key<'_>, value: usize) -> usize {
        let spelling = if place.shows_key(&key.text()) { String::from_utf8_lossy(key.spelling) } else { "…".into() };
        self.line.extend(["\"", &spelling, "\""]);
        self.punctuation(&bytes[key.start + key.spelling.len() + 2..value]);
        value
    }

    /// Appends the value at `at`, whose field starts at the index `field` of the line. Returns the index after it.
    fn value(&mut self, bytes: &[u8], at: usize, place: Visibility, field: usize, depth: usize) -> Option<usize> {
        let first = *bytes.get(at).filter(|_| !self.is_full())?;
        if !place.shows_inside(first) || depth == DEEPEST {
            let end = value_end(bytes, at);
            let hidden = match (first, end.map(|end| &bytes[at..end])) {
                (_, Some(whole)) if matches!(whole, b"{}" | b"[]") || place.shows_spelling(whole) => {
                    &*String::from_utf8_lossy(whole)
                }
                (b'"', Some(_)) => "\"…\"",
                (b'{', Some(_)) => "{…}",
                (b'[', Some(_)) => "[…]",
                (_, whole) => whole.map(|_| "…")?,
            };
            self.line.push_str(hidden);
            return end;
        }
        let mut cursor = Cursor::at_opening(bytes, at);
        for index in 0_u64.. {
            let before = cursor.at;
            let key = if first == b'{' { cursor.next_member()?.map(Some) } else { cursor.next_item()?.then_some(None) };
            self.punctuation(&bytes[before..key.flatten().map_or(cursor.at, |key| key.start)]);
            let (Some(key), start) = (key, self.line.len()) else { break };
            let (inner, name) = match key {
                Some(key) => {
                    self.key(bytes, place, key, cursor.at);
                    (place.member(&key.text()), self.name(field, &*key.text()))
                }
                None => (place.item(), self.name(field, index)),
            };
            cursor.at = self.value(bytes, cursor.at, inner, start, depth + 1)?;
            // Of a repeated key the last counts.
            self.fields.insert(name, [start, self.line.len()].map(|index| index as u32));
        }
        Some(cursor.at)
    }

    fn name(&self, parent: usize, step: impl Hash) -> u64 {
        self.hasher.hash_one((parent, step))
    }

    /// The line from its start if that shows the field at a finding's path, else from that field on; and where it starts.
    pub fn excerpt(&self, steps: &[PathStep<'_>]) -> Option<(usize, String)> {
        let mut field = [0, 0];
        for step in steps.iter().skip(self.depth).take_while(|_| self.is_whole && self.has_fields) {
            let name = match *step {
                PathStep::Key(key) => self.name(field[0], key),
                PathStep::Index(index) => self.name(field[0], index),
                PathStep::Omitted => break,
            };
            let Some(inner) = self.fields.get(&name) else { break };
            field = inner.map(|index| index as usize);
        }
        let reach = |text: &str, width| text.char_indices().nth(width).map_or(text.len(), |(index, _)| index);
        let (start, before) = if field[1] <= reach(&self.line, WIDTH) { (0, "") } else { (field[0], "… ") };
        let rest = &self.line[start..];
        let shown = &rest[..reach(rest, WIDTH - before.chars().count())];
        let after = if self.is_whole && shown.len() == rest.len() || shown.ends_with('…') { "" } else { "…" };
        (!shown.is_empty()).then(|| (start, format!("{before}{}{after}", safe::line(shown))))
    }
}

/// How many characters are shown on each side of a syntax error.
const AROUND: usize = 50;
/// How many bytes are read on each side.
const READ: u64 = 1 << 10;

/// The text around a syntax error, and a line with a caret under it.
///
/// Beside damage it is not known which quotes open a string, nor where in the document the bytes stand. So no value is
/// shown: only punctuation, the schema's keys, `NaN` and `Infinity`, and the character at which the syntax fails.
fn around_error(bytes: &mut ReopenedFile, position: Position) -> Option<Vec<String>> {
    let back = (position.column - 1).min(position.offset).min(READ);
    let window = bytes.read(position.offset - back, back + READ)?;
    let (before, rest) = window.split_at_checked(back as usize)?;
    let rest = rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())].trim_ascii_end();
    let failing = number_word(rest).unwrap_or_else(|| rest.utf8_chunks().next().map_or(0, first_length));
    let (failing, after) = rest.split_at(if rest.starts_with(b"\"") { 0 } else { failing });

    let before: Vec<_> = mask(before.trim_ascii_start()).chars().collect();
    let before: String = before[before.len().saturating_sub(AROUND)..].iter().collect();
    let after: String = mask(after).chars().take(AROUND).collect();
    let line = format!("{before}{}{after}", safe::line(&String::from_utf8_lossy(failing)));
    (!line.is_empty()).then(|| vec![line, format!("{}^", " ".repeat(before.chars().count()))])
}

/// The length of the first character, or of the first bytes that are none.
fn first_length(chunk: std::str::Utf8Chunk<'_>) -> usize {
    chunk.valid().chars().next().map_or(chunk.invalid().len(), char::len_utf8)
}

/// The length of the `NaN` or `Infinity` that is the first word of `bytes`.
fn number_word(bytes: &[u8]) -> Option<usize> {
    let is_first = |word: &&str| {
        bytes.strip_prefix(word.as_bytes()).is_some_and(|rest| rest.first().is_none_or(|next| b",]} ".contains(next)))
    };
    ["NaN", "Infinity", "-Infinity"].into_iter().find(is_first).map(str::len)
}

/// The bytes with `…` for what is hidden. Punctuation between hidden bytes goes too, as it may be that of a sentence.
fn mask(bytes: &[u8]) -> String {
    // `hidden` is the length of the text up to its last `…`, unless a quote has come since.
    let (mut text, mut hidden, mut at) = (String::new(), None, 0);
    while let rest @ [first, ..] = &bytes[at..] {
        let is_value_due = hidden.is_none() && text.trim_end().ends_with([':', ',', '[']);
        let shown = match first {
            b'"' => key(rest).unwrap_or(1),
            b'{' | b'}' | b'[' | b']' | b',' | b':' | b' ' | b'\t' | b'\r' => 1,
            _ => number_word(rest).filter(|_| is_value_due).unwrap_or(0),
        };
        match (shown, hidden) {
            (0, Some(length)) => text.truncate(length),
            (0, None) => {
                text.push('…');
                hidden = Some(text.len());
            }
            _ if !first.is_ascii_whitespace() => text.extend(rest[..shown].iter().copied().map(char::from)),
            _ if !text.ends_with(' ') => text.push(' '),
            _ => {}
        }
        hidden = hidden.filter(|_| *first != b'"');
        at += if *first == b'\\' { rest.len().min(2) } else { shown.max(1) };
    }
    text
}

/// The length, with its quotes, of the schema's key that starts `bytes`.
fn key(bytes: &[u8]) -> Option<usize> {
    let (key, rest) = bytes[1..].split_at(memchr::memchr(b'"', &bytes[1..])?);
    (rest[1..].trim_ascii_start().starts_with(b":") && Visibility::HIDDEN.shows_key(key)).then_some(key.len() + 2)
}
