//! simd-json's tape, for the values that the scanner leaves.

use super::odd::OddTokens;
use super::token::{self, StringEnd};
use super::value::{Tape, Value};
use crate::limits::MAX_DEPTH;
use simd_json::{Buffers, INPUT_PADDING, Node, StaticNode};

/// simd-json with reusable scratch space.
pub(crate) struct Parser {
    /// A copy of the value's bytes, since simd-json unescapes in place.
    copy: Vec<u8>,
    buffers: Buffers,
    spare: simd_json::Tape<'static>,
}

impl Default for Parser {
    fn default() -> Self {
        // Whatever is parsed here stands inside the document's own object.
        let buffers = Buffers::with_max_depth(0, MAX_DEPTH - 1);
        Self { copy: Vec::new(), buffers, spare: simd_json::Tape(Vec::new()) }
    }
}

/// The node of a word, a short integer or a string without escapes, for which setting simd-json going is not worth it.
#[inline]
fn plain_scalar(json: &[u8]) -> Option<Node<'_>> {
    let is_plain = || token::string(json, 1) == StringEnd::Closed { end: json.len(), has_escapes: false };
    Some(match json {
        [b'"', text @ .., _] if is_plain() => Node::String(str::from_utf8(text).ok()?),
        b"null" => Node::Static(StaticNode::Null),
        b"true" | b"false" => Node::Static(StaticNode::Bool(json == b"true")),
        b"0" | [b'1'..=b'9', ..] => Node::Static(StaticNode::U64(str::from_utf8(json).ok()?.parse().ok()?)),
        _ => return None,
    })
}

impl Parser {
    /// Parses one value and lends it to `read`. Returns `None` if the bytes are malformed or nest too deep.
    pub fn parse<T>(&mut self, json: &[u8], mut read: impl FnMut(Value<'_>) -> T) -> Option<T> {
        if let Some(node) = plain_scalar(json) {
            return Some(read(Value::root(&Tape { nodes: &[node], odd_tokens: &OddTokens::default() })));
        }
        self.load(json);
        self.parse_copy(&OddTokens::default(), &mut read).or_else(|| {
            self.load(json);
            let odd_tokens = OddTokens::mend(&mut self.copy, self.buffers.structural_indexes());
            if odd_tokens.is_empty() { None } else { self.parse_copy(&odd_tokens, &mut read) }
        })
    }

    /// About the length of the longest value so far, to which the parser's memory is proportional.
    pub fn capacity(&self) -> usize {
        self.copy.capacity()
    }

    fn load(&mut self, json: &[u8]) {
        self.copy.clear();
        self.copy.reserve(json.len() + INPUT_PADDING);
        self.copy.extend_from_slice(json);
        self.copy.extend_from_slice(&[b' '; INPUT_PADDING]);
    }

    fn parse_copy<T>(&mut self, odd_tokens: &OddTokens, read: impl FnOnce(Value<'_>) -> T) -> Option<T> {
        let length = self.copy.len() - INPUT_PADDING;
        let mut tape = std::mem::replace(&mut self.spare, simd_json::Tape(Vec::new())).reset();
        let result = simd_json::fill_tape_padded(&mut self.copy, length, &mut self.buffers, &mut tape).ok().map(|()| {
            odd_tokens.mark(&mut tape.0);
            read(Value::root(&Tape { nodes: &tape.0, odd_tokens }))
        });
        self.spare = tape.reset();
        result
    }
}
