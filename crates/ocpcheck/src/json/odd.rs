//! Tokens that are valid JSON but that simd-json refuses: huge numbers, and strings with lone surrogate escapes.
//!
//! Each is overwritten by a harmless token of the same length. After parsing, its node becomes a NaN that carries
//! an index into a side table. No JSON text parses to NaN.

use super::text;
use super::token::{self, NumberPart, StringEnd};
use simd_json::{Node, StaticNode};

pub(super) enum OddToken {
    Text(Box<[u8]>),
    Number(Box<str>),
}

#[derive(Default)]
pub(super) struct OddTokens {
    /// The tokens that were overwritten, each with the index of its node on the tape.
    tokens: Vec<(usize, OddToken)>,
}

impl OddTokens {
    /// Overwrites the odd tokens of `json`, whose tokens start at `starts`.
    pub fn mend(json: &mut [u8], starts: &[u32]) -> Self {
        let mut tokens = Vec::new();
        let mut backslash = memchr::memchr(b'\\', json).unwrap_or(usize::MAX);
        let mut node = 0;
        for (token, &start) in starts.iter().enumerate() {
            let (start, end) = (start as usize, starts.get(token + 1).map_or(json.len(), |&end| end as usize));
            let Some(&first) = json.get(start).filter(|_| end <= json.len()) else { break };
            if !tokens.is_empty() && tokens.len() == tokens.capacity() {
                // It doubles, but not past the tokens that are left, of which every other is punctuation.
                tokens.reserve_exact(tokens.len().min((starts.len() - token).div_ceil(2)));
            }
            if backslash < end {
                tokens.extend(mend_string(&mut json[start..end]).map(|odd| (node, odd)));
                backslash = memchr::memchr(b'\\', &json[end..]).map_or(usize::MAX, |found| end + found);
            } else if first == b'-' || first.is_ascii_digit() {
                tokens.extend(mend_number(&mut json[start..end]).map(|odd| (node, odd)));
            }
            node += usize::from(!matches!(first, b',' | b':' | b']' | b'}'));
        }
        Self { tokens }
    }

    pub fn is_empty(&self) -> bool {
        self.tokens.is_empty()
    }

    pub fn mark(&self, nodes: &mut [Node<'_>]) {
        for (index, (node, _)) in self.tokens.iter().enumerate() {
            nodes[*node] = Node::Static(StaticNode::from(f64::from_bits(f64::NAN.to_bits() | index as u64)));
        }
    }

    /// The token behind a NaN that [`mark`](Self::mark) left.
    #[cold]
    pub fn get(&self, mark: f64) -> &OddToken {
        &self.tokens[mark.to_bits() as u32 as usize].1
    }
}

fn mend_string(token: &mut [u8]) -> Option<OddToken> {
    if token[0] != b'"' || !token.windows(3).any(|three| three.eq_ignore_ascii_case(b"\\ud")) {
        return None;
    }
    let StringEnd::Closed { end, .. } = token::string(token, 1) else { return None };
    let text = text::unescape(&token[1..end - 1]);
    token[1..end - 1].fill(b' ');
    Some(OddToken::Text(text.into()))
}

fn mend_number(token: &mut [u8]) -> Option<OddToken> {
    let (length, part) = token::number(token, 0, NumberPart::Nothing);
    let is_number = part.is_last() && token::skip_space(token, length) == token.len();
    let token = &mut token[..length];
    if !is_number || length < 19 && !token.iter().any(|byte| byte.eq_ignore_ascii_case(&b'e')) {
        return None;
    }
    let odd = OddToken::Number(String::from_utf8_lossy(token).into());
    token.fill(b' ');
    token[0] = b'0';
    Some(odd)
}
