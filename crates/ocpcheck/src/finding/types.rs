//! A finding with the steps of its path, and the parts from which the collector makes one.

use super::{Code, Condition, Level};
use crate::json::{Path, Position, text};
use crate::limits::{SHOWN_ID, SHOWN_KEY, SHOWN_PATH};
use crate::spill::{Pack, Unpacker};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::fmt;

/// One breach of one rule. Its path and message hold no control character, and long values in them are shortened.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The level of `code`.
    pub level: Level,
    /// The rule.
    pub code: Code,
    /// Where the finding is in the document, such as `$['nodes'][3]['group']`.
    pub path: String,
    /// What is wrong, for people: the wording may change in any release.
    pub message: String,
    /// The start of the record, else of the top-level member, or the place of a syntax error.
    #[serde(flatten)]
    pub position: Position,
    /// The id of the group, node, attempt or artifact that it is in, if that is a string. It may hold any character.
    /// One that is longer than the schema allows is shortened.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record_id: Option<String>,
    /// For E121 and E122, up to 20 links of one cycle, each after the one that leads to it. The first is the *suspect*: the
    /// link that is most likely wrong. Other findings have none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub related: Vec<Related>,
    #[serde(skip)]
    steps: Steps,
}

/// One link of a cycle: an edge, or a group with its parent. Its ids are shortened as a [`Finding::record_id`] is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Related {
    /// The record that states the link, such as `$['edges'][7]`.
    pub path: String,
    /// The edge's `from`, or the group's `id`.
    pub from: String,
    /// The edge's `to`, or the group's `parent`.
    pub to: String,
    /// The index of the record in the list that is the finding's path.
    #[doc(hidden)]
    #[serde(skip)]
    pub index: u64,
}

impl Related {
    fn texts(&self) -> [&String; 3] {
        [&self.path, &self.from, &self.to]
    }
}

impl Finding {
    /// Puts a finding in words. Its `path` starts from the record of its `place`, or else from the document.
    pub(super) fn new(code: Code, place: Place<'_>, path: &Path<'_>, message: String, related: &[Related]) -> Self {
        let record = place.record.map_or(String::new(), |(list, index)| format!("['{list}'][{index}]"));
        Self {
            level: code.level(),
            code,
            path: format!("${record}{}", path.steps()),
            message,
            position: place.position,
            record_id: (place.id)().map(|id| text::shortened(&id, SHOWN_ID)),
            related: related.into(),
            steps: Steps::new(place.record, path),
        }
    }

    /// The finding's [`path`](Self::path) as keys and indexes, from the document on.
    #[doc(hidden)]
    pub fn steps(&self) -> impl Iterator<Item = PathStep<'_>> + Clone {
        self.steps.iter()
    }

    /// The bytes that the finding holds on the heap, with the allocator's overhead.
    pub(super) fn weight(&self) -> usize {
        let texts =
            self.path.capacity() + self.message.capacity() + self.record_id.as_ref().map_or(0, String::capacity);
        let related: usize = self.related.iter().flat_map(Related::texts).map(|text| text.len() + 48).sum();
        texts + related + self.steps.0.len() + 64
    }

    /// Serializes all of the finding, for a spool. Its own `Serialize` gives the JSON of reports, which has less.
    pub(super) fn pack<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Self { level: _, code, position, path, message, record_id, related, steps } = self;
        let links: Vec<_> = related.iter().map(|link| (link, link.index)).collect();
        (code, position, path, message, record_id, links, steps).serialize(out)
    }

    pub(super) fn unpack<'d, D: Deserializer<'d>>(packed: D) -> Result<Self, D::Error> {
        let (code, position, path, message, record_id, links, steps): (Code, _, _, _, _, Vec<_>, _) =
            Deserialize::deserialize(packed)?;
        let related = links.into_iter().map(|(link, index)| Related { index, ..link }).collect();
        Ok(Self { level: code.level(), code, position, path, message, record_id, related, steps })
    }

    /// The key by which findings are sorted for the report.
    pub(crate) fn order(&self) -> (u64, Code, &str, &str) {
        (self.position.offset, self.code, &self.path, &self.message)
    }
}

/// Findings that are counted together: whether they hold is settled for all of them at once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Bucket {
    pub code: Code,
    pub condition: Condition,
}

/// Which of the schema's constraints an E010 is about.
#[derive(Clone, Copy)]
pub(crate) enum Constraint {
    None,
    Keyword(&'static str),
    /// The keyword `required`, with the name of the member that is missing.
    Required(&'static str),
}

/// A finding without its place and its message.
#[derive(Clone, Copy)]
pub(crate) struct Breach<'a> {
    pub bucket: Bucket,
    pub constraint: Constraint,
    /// The path from the record, or else from the document.
    pub path: &'a Path<'a>,
}

impl Bucket {
    /// A finding of this bucket that is not about the schema.
    pub fn at<'a>(self, path: &'a Path<'a>) -> Breach<'a> {
        Breach { bucket: self, constraint: Constraint::None, path }
    }
}

/// The pattern that stands for the causes of a code that are not kept apart.
pub(super) const ANY: &str = "*";
/// Separates the pattern from the constraint in the key of a cause. No pattern holds it.
const CONSTRAINT_MARK: char = '\0';

impl Breach<'_> {
    /// Appends bytes that are equal only for equal buckets and keys, among the records of one list.
    #[inline]
    pub(super) fn write_identity(&self, out: &mut Vec<u8>) {
        let (kind, name) = match self.constraint {
            Constraint::None => (0, ""),
            Constraint::Keyword(keyword) => (1, keyword),
            Constraint::Required(name) => (2, name),
        };
        out.extend_from_slice(&self.bucket.condition.to_bytes());
        out.extend_from_slice(&[self.bucket.code as u8, kind, name.len() as u8]);
        out.extend_from_slice(name.as_bytes());
        self.path.write_identity(out);
    }

    /// Replaces `key` with the text that tells its cause from others of its code: the pattern, then any constraint.
    #[inline]
    pub(super) fn write_key(&self, list: Option<&str>, key: &mut String) {
        key.clear();
        key.extend(list.into_iter().flat_map(|list| [list, "[*]"]));
        self.path.write_pattern(key);
        if key.is_empty() {
            key.push('$');
        }
        match self.constraint {
            Constraint::None => {}
            Constraint::Keyword(keyword) => key.extend([CONSTRAINT_MARK.encode_utf8(&mut [0]), keyword]),
            Constraint::Required(name) => key.extend([CONSTRAINT_MARK.encode_utf8(&mut [0]), "required:", name]),
        }
    }
}

/// The *key* of a cause, which tells it from the other causes of its code.
pub(super) fn join_key(pattern: &str, constraint: Option<&str>) -> String {
    constraint.map_or(pattern.into(), |constraint| format!("{pattern}{CONSTRAINT_MARK}{constraint}"))
}

/// The pattern and the constraint in the key of a cause.
pub(super) fn split_key(key: &str) -> (&str, Option<&str>) {
    key.split_once(CONSTRAINT_MARK).map_or((key, None), |(pattern, constraint)| (pattern, Some(constraint)))
}

/// Where a finding stands.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub position: Position,
    /// The name of its record's list, and the record's index.
    pub record: Option<(&'static str, u64)>,
    /// Reads the record's id. It is called only for a finding that may be listed.
    pub id: &'a dyn Fn() -> Option<Vec<u8>>,
}

impl From<Position> for Place<'_> {
    /// A place that is outside the lists' records.
    fn from(position: Position) -> Self {
        Self { position, record: None, id: &|| None }
    }
}

/// Where a rule puts what it finds in the record or member in hand.
pub(crate) trait Sink {
    /// Takes a finding in a record, whose number `record` counts from the start of the batch.
    fn add(&mut self, record: u32, breach: Breach<'_>, message: fmt::Arguments<'_>);

    /// Whether more findings are of no use.
    fn has_halted(&self) -> bool {
        false
    }
}

/// One step of the way from a document to a value, for code that acts on a finding. Its path's text is only for people.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PathStep<'s> {
    /// An unescaped key. It is UTF-8, except that it may hold lone surrogates.
    Key(&'s [u8]),
    /// An index into an array.
    Index(u64),
    /// Stands last, for a key that is too long to show or the rest of a path that is.
    Omitted,
}

/// The steps of one path, packed into one allocation.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Steps(Box<[u8]>);

impl Steps {
    /// The steps to a `record`, given as its list and its index, and from there along a `path`.
    pub fn new(record: Option<(&str, u64)>, path: &Path<'_>) -> Self {
        let mut packed = Vec::with_capacity(64);
        if let Some((list, index)) = record {
            packed.put(&(PathStep::Key(list.as_bytes()), PathStep::Index(index)));
        }
        push_path(path, &mut packed);
        Self(packed.as_slice().into())
    }

    pub fn iter(&self) -> impl Iterator<Item = PathStep<'_>> + Clone {
        let mut rest = Unpacker(&self.0);
        std::iter::from_fn(move || (!rest.is_empty()).then(|| rest.take()))
    }
}

impl fmt::Debug for Steps {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_list().entries(self.iter()).finish()
    }
}

/// Packs the steps of a path. Returns false once a step has been omitted.
fn push_path(path: &Path<'_>, packed: &mut Vec<u8>) -> bool {
    let (parent, step) = match *path {
        Path::Root => return true,
        Path::Key(parent, key) if key.len() > SHOWN_KEY && text::length(key) > SHOWN_KEY => (parent, PathStep::Omitted),
        Path::Key(parent, key) => (parent, PathStep::Key(key)),
        Path::Index(parent, index) => (parent, PathStep::Index(index as u64)),
    };
    if !push_path(parent, packed) {
        return false;
    }
    let step = if packed.len() > SHOWN_PATH { PathStep::Omitted } else { step };
    packed.put(&step);
    step != PathStep::Omitted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_come_back_as_they_were_until_a_key_is_too_long() {
        let (key, long) = (Path::Root.key("it's"), "é".repeat(SHOWN_KEY + 1));
        let steps = Steps::new(Some(("nodes", 300)), &key.index(7));
        assert!(steps.iter().eq([
            PathStep::Key(b"nodes"),
            PathStep::Index(300),
            PathStep::Key(b"it's"),
            PathStep::Index(7)
        ]));
        assert!(Steps::new(None, &key.key(&long).key("x")).iter().eq([PathStep::Key(b"it's"), PathStep::Omitted]));
    }
}
