//! The members that stand in for those that a salvaged document has lost.

use crate::json::{Fault, Frame, Framer, Position, Raw, text};
use std::collections::HashMap;
use std::fmt;

/// Top-level members, such as `ocp` and `run`, for a salvaged document that has lost its own. The default has none.
#[derive(Clone, Debug, Default)]
pub struct Header {
    pub(crate) members: Vec<HeaderMember>,
    /// The index of the member with each key.
    pub(super) indexes: HashMap<Vec<u8>, usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct HeaderMember {
    /// The key, unescaped.
    pub key: Vec<u8>,
    /// The member from its key to the end of its value, as it was written.
    pub bytes: Vec<u8>,
    /// Where the value starts among the bytes.
    value_start: usize,
}

impl HeaderMember {
    pub fn value(&self) -> Raw<'_> {
        Raw::object(&self.bytes[self.value_start..])
    }
}

/// Why some bytes are no [`Header`]. It prints as the cause and the place.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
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

impl Header {
    /// The value of the member with this key.
    pub(crate) fn get(&self, key: &str) -> Option<Raw<'_>> {
        self.indexes.get(key.as_bytes()).map(|&index| self.members[index].value())
    }

    /// Reads one JSON object, in which no key comes twice.
    pub fn parse(json: &[u8]) -> Result<Self, HeaderError> {
        let (mut header, mut framer) = (Self::default(), Framer::new(Vec::new(), usize::MAX));
        framer.feed(json);
        framer.end_input();
        let (mut start, mut value_start) = (0, 0);
        loop {
            match framer.next().map_err(|fault| HeaderError::of(*fault, framer.frontier()))? {
                Frame::Root { first, position } if first != b'{' => {
                    return Err(HeaderError::at(position, "expected a JSON object, in UTF-8"));
                }
                Frame::Member { position, .. } => {
                    if header.indexes.insert(framer.key().to_vec(), header.members.len()).is_some() {
                        let cause = format_args!("the member {} appears twice", text::quoted(framer.key()));
                        return Err(HeaderError::at(position, cause));
                    }
                    (start, value_start) = (position.offset as usize, (framer.offset() - position.offset) as usize);
                }
                Frame::MemberEnd => {
                    let bytes = json[start..framer.offset() as usize].into();
                    header.members.push(HeaderMember { key: framer.key().into(), bytes, value_start });
                }
                Frame::End => return Ok(header),
                _ => {}
            }
        }
    }
}
