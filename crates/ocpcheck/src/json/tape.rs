//! simd-json's tape, for the values that the scanner leaves.

use super::Value;
use super::odd::Oddities;
use crate::limits::MAX_DEPTH;
use simd_json::{Buffers, INPUT_PADDING, Node};

/// A parsed value, borrowed from the parser's scratch space.
pub(super) struct Tape<'t> {
    pub nodes: &'t [Node<'t>],
    pub oddities: &'t Oddities,
}

/// simd-json with reusable scratch space.
pub(crate) struct Parser {
    /// simd-json unescapes in place, so it works on a copy.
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

impl Parser {
    /// Parses one value and lends it to `read`. Returns `None` if the bytes are malformed or nest too deep.
    pub fn parse<T>(&mut self, json: &[u8], mut read: impl FnMut(Value<'_>) -> T) -> Option<T> {
        self.load(json);
        self.parse_copy(&Oddities::default(), &mut read).or_else(|| {
            self.load(json);
            let oddities = Oddities::mend(&mut self.copy, self.buffers.structural_indexes());
            if oddities.is_empty() { None } else { self.parse_copy(&oddities, &mut read) }
        })
    }

    /// About the length of the longest value so far, to which its memory is proportional.
    pub fn capacity(&self) -> usize {
        self.copy.capacity()
    }

    fn load(&mut self, json: &[u8]) {
        self.copy.clear();
        self.copy.reserve(json.len() + INPUT_PADDING);
        self.copy.extend_from_slice(json);
        self.copy.extend_from_slice(&[b' '; INPUT_PADDING]);
    }

    fn parse_copy<T>(&mut self, oddities: &Oddities, read: impl FnOnce(Value<'_>) -> T) -> Option<T> {
        let length = self.copy.len() - INPUT_PADDING;
        let mut tape = std::mem::replace(&mut self.spare, simd_json::Tape(Vec::new())).reset();
        let result = simd_json::fill_tape_padded(&mut self.copy, length, &mut self.buffers, &mut tape).ok().map(|()| {
            oddities.mark(&mut tape.0);
            read(Value::root(&Tape { nodes: &tape.0, oddities }))
        });
        self.spare = tape.reset();
        result
    }
}
