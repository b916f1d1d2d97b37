//! Tokens that are valid JSON but that simd-json refuses: huge numbers, and strings with lone surrogate escapes.
//!
//! Each is overwritten by a harmless token of the same length. After parsing, its node becomes a NaN that carries
//! an index into a side table. No JSON text parses to NaN.

use super::{frame, is_space, text};
use simd_json::{Node, StaticNode};

pub(super) enum Odd {
    Text(Vec<u8>),
    Number(String),
}

#[derive(Default)]
pub(super) struct Oddities {
    /// With the index of each token's node on the tape.
    tokens: Vec<(usize, Odd)>,
}

impl Oddities {
    /// Overwrites the odd tokens of `json`, whose tokens start at `starts`.
    pub fn mend(json: &mut [u8], starts: &[u32]) -> Self {
        let mut tokens = Vec::new();
        let mut backslash = memchr::memchr(b'\\', json).unwrap_or(usize::MAX);
        let mut node = 0;
        for (token, &start) in starts.iter().enumerate() {
            let (start, end) = (start as usize, starts.get(token + 1).map_or(json.len(), |&end| end as usize));
            let Some(&first) = json.get(start).filter(|_| end <= json.len()) else { break };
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
    pub fn get(&self, mark: f64) -> &Odd {
        &self.tokens[mark.to_bits() as u32 as usize].1
    }
}

/// Turns `\uD…` escapes into `\u0…`, one byte at a time, so that a parser still checks the rest of the string.
#[derive(Default)]
pub(super) enum SurrogateMender {
    #[default]
    Plain,
    Backslash,
    U,
}

impl SurrogateMender {
    /// Returns whether it changed the byte.
    #[inline]
    pub fn feed(&mut self, byte: &mut u8) -> bool {
        let surrogate = matches!((&*self, *byte), (Self::U, b'd' | b'D'));
        *self = match (&*self, *byte) {
            (Self::Backslash, b'u') => Self::U,
            (Self::Plain, b'\\') => Self::Backslash,
            _ => Self::Plain,
        };
        if surrogate {
            *byte = b'0';
        }
        surrogate
    }
}

fn mend_string(token: &mut [u8]) -> Option<Odd> {
    if token[0] != b'"' || !token.windows(3).any(|three| three.eq_ignore_ascii_case(b"\\ud")) {
        return None;
    }
    let text = text::unescape(&token[1..frame::closing_quote(token, 0)]);
    let mut mender = SurrogateMender::default();
    for byte in token {
        mender.feed(byte);
    }
    Some(Odd::Text(text))
}

fn mend_number(token: &mut [u8]) -> Option<Odd> {
    let length = token.iter().rposition(|&byte| !is_space(byte))? + 1;
    let token = &mut token[..length];
    let ordinary = length < 19 && !token.iter().any(|byte| byte.eq_ignore_ascii_case(&b'e'));
    if ordinary || !is_number(token) {
        return None;
    }
    let odd = Odd::Number(String::from_utf8_lossy(token).into_owned());
    token.fill(b' ');
    token[0] = b'0';
    Some(odd)
}

fn is_number(token: &[u8]) -> bool {
    let digits = |part: &[u8]| !part.is_empty() && part.iter().all(u8::is_ascii_digit);
    let mut parts = token.strip_prefix(b"-").unwrap_or(token).splitn(2, |byte| byte.eq_ignore_ascii_case(&b'e'));
    let mut mantissa = parts.next().unwrap_or_default().splitn(2, |&byte| byte == b'.');
    mantissa.next().is_some_and(|whole| digits(whole) && (whole[0] != b'0' || whole.len() == 1))
        && mantissa.next().is_none_or(digits)
        && parts.next().is_none_or(|exponent| match exponent {
            [b'+' | b'-', unsigned @ ..] | unsigned => digits(unsigned),
        })
}
