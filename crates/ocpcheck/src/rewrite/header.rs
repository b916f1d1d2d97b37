//! The members that stand in for lost ones, and whether what is left of a document is a flow, which needs no `nodes`.

use crate::json::{Fault, Frame, Framer, Json, Position, Raw, text};
use crate::schema::Version;
use std::collections::HashMap;
use std::fmt;

/// Top-level members, such as `ocp` and `run`, for a salvaged document that has lost its own. The default has none.
#[derive(Clone, Debug, Default)]
pub struct Header {
    /// Each from its key to the end of its value, as it was written.
    pub(super) members: Vec<Box<[u8]>>,
    /// The index of the member with each key.
    pub(super) keys: HashMap<Vec<u8>, usize>,
}

/// Why some bytes are no [`Header`]. It prints as the cause and the place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeaderError(String);

impl HeaderError {
    fn at(position: Position, cause: impl fmt::Display) -> Self {
        Self(format!("{cause} [line {}, column {}]", position.line, position.column))
    }

    fn of(fault: Fault, end: Position) -> Self {
        match fault {
            Fault::Malformed { position, cause } => Self::at(position, format_args!("not JSON: {cause}")),
            Fault::Limit { position, cause } => Self::at(position, cause),
            Fault::LongKey { position, .. } => Self::at(position, "a key is too long"),
            Fault::SecondDocument(position) => Self::at(position, "a second object follows the first"),
            Fault::Cut => Self::at(end, "it ends before its object does"),
        }
    }
}

impl fmt::Display for HeaderError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for HeaderError {}

impl Header {
    /// The key and the bytes of each member, in order.
    pub(crate) fn members(&self) -> Vec<(&[u8], &[u8])> {
        let mut keys: Vec<_> = self.keys.iter().collect();
        keys.sort_unstable_by_key(|&(_, &index)| index);
        keys.into_iter().map(|(key, &index)| (&key[..], &self.members[index][..])).collect()
    }

    /// Reads one JSON object, in which no key comes twice.
    pub fn parse(json: &[u8]) -> Result<Self, HeaderError> {
        let (mut header, mut framer) = (Self::default(), Framer::new(Vec::new(), usize::MAX));
        framer.feed(json);
        framer.end_input();
        let mut start = 0;
        loop {
            match framer.next().map_err(|fault| HeaderError::of(*fault, framer.frontier()))? {
                Frame::Root { first, position } if first != b'{' => {
                    return Err(HeaderError::at(position, "expected a JSON object, in UTF-8"));
                }
                Frame::Member { position, .. } => {
                    if header.keys.insert(framer.key().to_vec(), header.members.len()).is_some() {
                        let cause = format_args!("the member {} appears twice", text::quoted(framer.key()));
                        return Err(HeaderError::at(position, cause));
                    }
                    start = position.offset as usize;
                }
                Frame::MemberEnd => header.members.push(json[start..framer.position().offset as usize].into()),
                Frame::End => return Ok(header),
                _ => {}
            }
        }
    }
}

/// What `kind` and `ocp` say, as far as they have been met.
#[derive(Default)]
pub(super) struct KindAndVersion {
    says_flow: bool,
    /// The version whose rules apply.
    ruling: Option<Version>,
}

impl KindAndVersion {
    pub fn of_header(header: &Header) -> Self {
        let mut noted = Self::default();
        for (key, member) in header.members() {
            let object = [b"{", member, b"}"].concat();
            let value = str::from_utf8(key).ok().and_then(|key| Raw::object(&object).get(key));
            noted.note(key, value.map_or(&[], |value| value.bytes));
        }
        noted
    }

    /// Takes in a top-level member, in place of any earlier one with its key. A value that is no string may be empty.
    pub fn note(&mut self, key: &[u8], value: &[u8]) {
        let text = || value.starts_with(b"\"").then(|| Raw::object(value).text()).flatten().unwrap_or_default();
        match key {
            b"kind" => self.says_flow = *text() == *b"flow",
            b"ocp" => self.ruling = Some(Version::ruling(&text())),
            _ => {}
        }
    }

    /// Sorted keys put `kind` before `ocp`, so a document whose version is lost is taken at its word.
    pub fn is_flow(&self) -> bool {
        self.says_flow && self.ruling.is_none_or(|version| version >= Version::V0_4)
    }
}
