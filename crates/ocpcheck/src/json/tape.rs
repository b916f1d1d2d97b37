use super::odd::Oddities;
use super::{Value, is_space};
use crate::limits::{KIB, MAX_DEPTH};
use simd_json::{Buffers, INPUT_PADDING, Node};

/// What the bytes given to a [`Parser`] hold.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Layout {
    /// The `[` or `,` that precedes an array item, then one or more whole items.
    #[default]
    Items,
    /// One value.
    Value,
}

/// Parsed values, borrowed from the parser's scratch space.
pub(crate) struct Tape<'t> {
    pub(super) nodes: &'t [Node<'t>],
    pub(super) oddities: &'t Oddities,
    layout: Layout,
    /// The address of the parsed copy, into which the strings point.
    base: usize,
    /// Where each token starts.
    tokens: &'t [u32],
}

impl Tape<'_> {
    /// The items, or the one value.
    #[inline]
    pub fn values(&self) -> impl Iterator<Item = Value<'_>> {
        Value::run(self, &self.nodes[usize::from(self.layout == Layout::Items)..])
    }

    /// The one value of [`Layout::Value`].
    pub fn first(&self) -> Value<'_> {
        self.values().next().expect("a tape is never empty")
    }

    /// Notes where each of the [`values`](Self::values) starts in `json`, the bytes that were parsed.
    pub fn locate(&self, json: &[u8], starts: &mut Starts) {
        starts.offsets.clear();
        starts.are_keys = true;
        for value in self.values() {
            let Some(key) = value.pairs().next().and_then(|(key, _)| key.plain_text()) else {
                starts.are_keys = false;
                return self.locate_by_tokens(json, &mut starts.offsets);
            };
            starts.offsets.push((key.as_ptr().addr() - self.base) as u32);
        }
    }

    #[cold]
    fn locate_by_tokens(&self, json: &[u8], starts: &mut Vec<u32>) {
        starts.clear();
        let mut depth = 0;
        for &token in &self.tokens[usize::from(self.layout == Layout::Items)..] {
            match json.get(token as usize) {
                Some(b']' | b'}') => depth -= 1,
                Some(b',' | b':') | None => {}
                Some(first) => {
                    if depth == 0 {
                        starts.push(token);
                    }
                    depth += i32::from(matches!(first, b'[' | b'{'));
                }
            }
        }
    }
}

/// Where the values of a tape start. Most batches never ask, so the last step waits until one does.
#[derive(Default)]
pub(crate) struct Starts {
    offsets: Vec<u32>,
    /// The offsets are those of each object's first key, which the tape gives for free.
    are_keys: bool,
}

impl Starts {
    pub fn len(&self) -> usize {
        self.offsets.len()
    }

    pub fn offsets(&self, json: &[u8]) -> impl Iterator<Item = usize> {
        self.offsets.iter().map(|&offset| match self.are_keys {
            true => json[..offset as usize].iter().rposition(|&byte| byte == b'{').unwrap_or(0),
            false => offset as usize,
        })
    }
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
        // Growing to this size step by step would be much of a small document's time.
        const SMALL: usize = 4 * KIB;
        // Whatever is parsed here stands inside the document's own object.
        let buffers = Buffers::with_max_depth(SMALL, MAX_DEPTH - 1);
        Self { copy: Vec::with_capacity(SMALL), buffers, spare: simd_json::Tape(Vec::with_capacity(SMALL / 8)) }
    }
}

impl Parser {
    /// Parses `json` and lends the tape to `read`. Returns `None` if the bytes are malformed or nest too deep.
    pub fn parse<T>(&mut self, json: &[u8], layout: Layout, mut read: impl FnMut(&Tape<'_>) -> T) -> Option<T> {
        self.load(json, layout);
        self.parse_copy(layout, &Oddities::default(), &mut read).or_else(|| {
            self.load(json, layout);
            let oddities = Oddities::mend(&mut self.copy, self.buffers.structural_indexes());
            if oddities.is_empty() { None } else { self.parse_copy(layout, &oddities, &mut read) }
        })
    }

    fn load(&mut self, json: &[u8], layout: Layout) {
        self.copy.clear();
        self.copy.reserve(json.len() + 1 + INPUT_PADDING);
        self.copy.extend_from_slice(json);
        if layout == Layout::Items {
            if let Some(separator) = self.copy.iter_mut().find(|byte| !is_space(**byte)) {
                *separator = b'[';
            }
            self.copy.push(b']');
        }
        self.copy.extend_from_slice(&[b' '; INPUT_PADDING]);
    }

    fn parse_copy<T>(&mut self, layout: Layout, oddities: &Oddities, read: impl FnOnce(&Tape<'_>) -> T) -> Option<T> {
        let (base, length) = (self.copy.as_ptr().addr(), self.copy.len() - INPUT_PADDING);
        let mut tape = std::mem::replace(&mut self.spare, simd_json::Tape(Vec::new())).reset();
        let parsed = simd_json::fill_tape_padded(&mut self.copy, length, &mut self.buffers, &mut tape).is_ok();
        // A comma with no item after it would pass for an empty array.
        let result = (parsed && (layout == Layout::Value || tape.0.len() > 1)).then(|| {
            oddities.mark(&mut tape.0);
            read(&Tape { nodes: &tape.0, oddities, layout, base, tokens: self.buffers.structural_indexes() })
        });
        self.spare = tape.reset();
        result
    }
}
