//! Puts a record or a top-level member on one line, without what is hidden, and finds a finding's field in that line.
//!
//! The bytes are read strictly, since they may be damaged or may have changed since the check. The line ends where they
//! stop being JSON.

use crate::safe;
use ocpcheck::private::{Cursor, Key, Step, Visibility, value_end};
use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};

/// The most characters of an excerpt.
const WIDTH: usize = 110;
/// A record whose line has more bytes or fields than this is shown from its start.
const LONGEST_LINE: usize = 1 << 20;
const MOST_FIELDS: usize = 100_000;
/// Workflows nest, but deeper arrays and objects are left out.
const DEEPEST: usize = 64;

#[derive(Default)]
pub struct Masked {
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
    pub fn of(bytes: &[u8], document: Visibility, steps: &[Step<'_>]) -> Self {
        let (mut masked, start) = (Self::default(), bytes.len() - bytes.trim_ascii_start().len());
        let member = Cursor::at_key(bytes, start);
        let (depth, place) = match (&member, steps) {
            (Some((key, _)), _) => (1, document.member(&key.text())),
            (None, [Step::Key(list), Step::Index(_), ..]) => (2, document.member(list).item()),
            _ => (0, document),
        };
        (masked.depth, masked.has_fields) = (depth, depth > 0 && steps.len() > depth);
        let at = member.map_or(start, |(key, value)| masked.key(bytes, document, key, value));
        masked.is_whole = masked.value(bytes, at, place, 0, 0).is_some();
        masked.wants_more = !masked.is_whole && !masked.is_full();
        masked
    }

    /// Whether the line reaches far enough for a finding with these steps.
    pub fn serves(&self, steps: &[Step<'_>]) -> bool {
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
    pub fn excerpt(&self, steps: &[Step<'_>]) -> Option<(usize, String)> {
        let mut field = [0, 0];
        for step in steps.iter().skip(self.depth).take_while(|_| self.is_whole && self.has_fields) {
            let name = match *step {
                Step::Key(key) => self.name(field[0], key),
                Step::Index(index) => self.name(field[0], index),
                Step::Omitted => break,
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
