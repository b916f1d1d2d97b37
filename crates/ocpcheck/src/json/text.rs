//! Strings are held as WTF-8: UTF-8 that also encodes lone surrogates, which JSON's escapes can spell.

use crate::limits::{METADATA, SHOWN_VALUE};
use std::fmt::{self, Write};
use unicode_general_category::{GeneralCategory as Category, get_general_category};

/// `left == right`, without the call to `memcmp` that would cost more than comparing an id or a word does.
#[inline(always)]
pub(crate) fn same(left: &[u8], right: &[u8]) -> bool {
    #[inline(never)]
    fn other(left: &[u8], right: &[u8]) -> bool {
        left == right
    }
    match left.len() {
        length if length != right.len() => false,
        16..=32 => starts::<16>(left, right),
        8..16 => starts::<8>(left, right),
        4..8 => starts::<4>(left, right),
        2..4 => starts::<2>(left, right),
        _ => other(left, right),
    }
}

/// Whether `left`, which has `N` to twice as many bytes, starts `right`.
#[inline(always)]
pub(crate) fn starts<const N: usize>(left: &[u8], right: &[u8]) -> bool {
    let tail = left.len() - N;
    left[..N] == right[..N] && left[tail..][..N] == right[tail..][..N]
}

/// Appends `text`, without the call to `memcpy` that would cost more than copying an id does.
#[inline(always)]
pub(crate) fn append(text: &[u8], out: &mut Vec<u8>) {
    // More than the text is written at first, which must not make the vector grow.
    let (16..=32, 32..) = (text.len(), out.capacity() - out.len()) else { return out.extend_from_slice(text) };
    let end = out.len() + text.len();
    out.extend_from_slice(&text[..16]);
    out.extend_from_slice(&text[..16]);
    out[end - 16..end].copy_from_slice(&text[text.len() - 16..]);
    out.truncate(end);
}

/// The number of code points.
pub(crate) fn length(text: &[u8]) -> usize {
    bytecount::num_chars(text)
}

pub(crate) fn code_points(text: &[u8]) -> impl Iterator<Item = u32> {
    text.chunk_by(|_, next| next & 0xC0 == 0x80).map(|bytes| match bytes {
        [ascii] => u32::from(*ascii),
        _ => {
            let lead = u32::from(bytes[0]) & (0x7F >> bytes.len().min(7));
            bytes[1..].iter().fold(lead, |point, byte| point << 6 | u32::from(byte & 0x3F))
        }
    })
}

/// Decodes what stands between the quotes of a well-formed string.
pub(crate) fn unescape(raw: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(raw.len());
    unescape_into(raw, &mut text);
    text
}

/// Like [`unescape`], replacing the contents of `text`.
pub(crate) fn unescape_into(mut raw: &[u8], text: &mut Vec<u8>) {
    text.clear();
    while let Some(at) = memchr::memchr(b'\\', raw) {
        text.extend_from_slice(&raw[..at]);
        let (point, length) = escape(&raw[at..]);
        push_code_point(point, text);
        raw = &raw[at + length..];
    }
    text.extend_from_slice(raw);
}

/// Appends a code point, which may be a lone surrogate.
pub(crate) fn push_code_point(point: u32, text: &mut Vec<u8>) {
    match char::from_u32(point) {
        Some(scalar) => text.extend_from_slice(scalar.encode_utf8(&mut [0; 4]).as_bytes()),
        None => text.extend([0xED, 0x80 | (point >> 6 & 0x3F) as u8, 0x80 | (point & 0x3F) as u8]),
    }
}

/// The code point of the escape that starts `raw`, and how many bytes spell it.
fn escape(raw: &[u8]) -> (u32, usize) {
    let unit = |at: usize| {
        let digits = raw.get(at..at + 6)?.strip_prefix(b"\\u")?;
        digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)?))
    };
    match (unit(0), unit(6), raw.get(1)) {
        (Some(high @ 0xD800..0xDC00), Some(low @ 0xDC00..0xE000), _) => {
            (0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00), 12)
        }
        (Some(unit), ..) => (unit, 6),
        (.., Some(b'b')) => (0x08, 2),
        (.., Some(b't')) => (0x09, 2),
        (.., Some(b'n')) => (0x0A, 2),
        (.., Some(b'f')) => (0x0C, 2),
        (.., Some(b'r')) => (0x0D, 2),
        (.., Some(&itself)) => (u32::from(itself), 2),
        (.., None) => (0x5C, 1),
    }
}

/// Text in quotes as Python's `repr` writes it, so that nothing in it can act on a terminal.
pub(crate) struct Quoted<'a> {
    pub text: &'a [u8],
    /// The most code points that are shown.
    pub limit: usize,
}

/// Whether a string is too long to pass for metadata.
pub(crate) fn is_long(text: &[u8]) -> bool {
    text.len() > METADATA && (text.len() > 4 * METADATA || length(text) > METADATA)
}

/// Quotes an id, a key or an argument. Nothing of a long one is shown, since it may be a prompt or a transcript.
pub(crate) fn quoted(text: &(impl AsRef<[u8]> + ?Sized)) -> Quoted<'_> {
    let text = text.as_ref();
    Quoted { text, limit: if is_long(text) { 0 } else { SHOWN_VALUE } }
}

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let head = &self.text[..self.text.len().min(4 * self.limit + 4)];
        let quote = if head.contains(&b'\'') && !head.contains(&b'"') { '"' } else { '\'' };
        out.write_char(quote)?;
        let mut points = code_points(head);
        for point in points.by_ref().take(self.limit) {
            match char::from_u32(point) {
                Some(special) if special == quote || special == '\\' => write!(out, "\\{special}"),
                Some('\t') => out.write_str("\\t"),
                Some('\n') => out.write_str("\\n"),
                Some('\r') => out.write_str("\\r"),
                Some(plain) if is_printable(plain) => out.write_char(plain),
                _ if point <= 0xFF => write!(out, "\\x{point:02x}"),
                _ if point <= 0xFFFF => write!(out, "\\u{point:04x}"),
                _ => write!(out, "\\U{point:08x}"),
            }?;
        }
        if points.next().is_some() {
            out.write_char('…')?;
        }
        out.write_char(quote)
    }
}

/// Up to `limit` code points of a string, or none of a long one. A lone surrogate becomes U+FFFD.
pub(crate) fn shortened(text: &[u8], limit: usize) -> String {
    let mut scalars = code_points(text).map(|point| char::from_u32(point).unwrap_or(char::REPLACEMENT_CHARACTER));
    let mut shown: String = scalars.by_ref().take(if is_long(text) { 0 } else { limit }).collect();
    shown.extend(scalars.next().map(|_| '…'));
    shown
}

/// Text from elsewhere, such as an error, on one line and with nothing that could act on a terminal.
pub(crate) fn plain(text: impl fmt::Display) -> String {
    text.to_string().chars().map(|scalar| if is_printable(scalar) { scalar } else { ' ' }).collect()
}

fn is_printable(scalar: char) -> bool {
    use Category::*;
    (' '..='~').contains(&scalar)
        || !matches!(
            get_general_category(scalar),
            Control | Format | PrivateUse | Unassigned | LineSeparator | ParagraphSeparator | SpaceSeparator
        )
}

/// Whether a code point is a letter, a number or `_`.
pub(crate) fn is_word(point: u32) -> bool {
    char::from_u32(point)
        .is_some_and(|scalar| scalar == '_' || get_general_category(scalar).abbreviation().starts_with(['L', 'N']))
}

#[cfg(test)]
mod tests {
    #[test]
    fn same_sees_every_byte() {
        for length in 0..70 {
            let text = vec![b'a'; length];
            assert!(super::same(&text, &text.clone()));
            assert!(!super::same(&text, &vec![b'a'; length + 1]));
            for at in 0..length {
                let mut other = text.clone();
                other[at] = b'b';
                assert!(!super::same(&text, &other), "byte {at} of {length}");
            }
        }
    }
}
