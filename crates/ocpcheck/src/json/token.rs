//! The grammar of strings, numbers and white space. The framer and the scanner both read by it.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i8x16, u8x16};

#[inline(always)]
pub(crate) fn is_space(byte: u8) -> bool {
    byte <= b' ' && matches!(byte, b' ' | b'\n' | b'\r' | b'\t')
}

/// The first index from `at` on that holds no white space.
#[inline(always)]
pub(crate) fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    while bytes.get(at).is_some_and(|&byte| is_space(byte)) {
        at += 1;
    }
    at
}

/// Whether the bytes after a member's value start with a proper separator.
#[inline]
pub(crate) fn ends_member(after: &[u8]) -> bool {
    let at = skip_space(after, 0);
    after.get(at) == Some(&b'}') || after.get(at) == Some(&b',') && after.get(skip_space(after, at + 1)) == Some(&b'"')
}

/// Sixteen bytes as a vector. Outside the scanner, vectors have this width and the baseline's instructions: SSE2 on
/// x86-64 and NEON on AArch64. Choosing wider ones at run time would cost a call for each short token.
#[inline(always)]
fn vector<S: Simd>(simd: S, bytes: &[u8; 16]) -> i8x16<S> {
    u8x16::load_array_ref(simd, bytes).bitcast()
}

/// A bit for each byte that is the same in both.
#[inline(always)]
pub(crate) fn equal_bytes(left: &[u8; 16], right: &[u8; 16]) -> u32 {
    dispatch!(Level::baseline(), simd => vector(simd, left).simd_eq(vector(simd, right)).to_bitmask() as u32)
}

/// How far a string could be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StringEnd {
    /// The string is whole, and `end` is just past its closing quote.
    Closed { end: usize, has_escapes: bool },
    /// The bytes ran out inside the string. Reading can go on from this index, which is never inside an escape or a character.
    Open(usize),
    /// The escape, character or byte at this index is not allowed.
    Invalid(usize),
}

/// Reads a string from `at`, which is past its opening quote.
#[inline(always)]
pub(crate) fn string(bytes: &[u8], at: usize) -> StringEnd {
    let at = skip_plain(bytes, at);
    match bytes.get(at) {
        Some(b'"') => StringEnd::Closed { end: at + 1, has_escapes: false },
        _ => rest_of_string(bytes, at),
    }
}

/// A bit for each byte that is a quote or a backslash, or is not printable ASCII.
#[inline(always)]
pub(crate) fn stops<S: Simd>(bytes: impl SimdInt<S, Element = i8>) -> u32 {
    // Flipping one bit moves the quote just above the control characters. The comparison is signed, so bytes past ASCII
    // are below it too.
    ((bytes ^ 2).simd_lt((b'"' ^ 2) as i8 + 1) | bytes.simd_eq(b'\\' as i8)).to_bitmask() as u32
}

/// The [`stops`] among sixteen bytes.
#[inline(always)]
pub(super) fn stops_in(bytes: &[u8; 16]) -> u32 {
    dispatch!(Level::baseline(), simd => stops(vector(simd, bytes)))
}

/// A bit for each byte that is a digit.
#[inline(always)]
pub(crate) fn digit_bits<S: Simd>(bytes: impl SimdInt<S, Element = i8>) -> u32 {
    // Adding this moves the digits to the bottom of the signed range.
    (bytes + (0x80 - b'0') as i8).simd_lt(i8::MIN + 10).to_bitmask() as u32
}

/// How many digits start these sixteen bytes.
#[inline(always)]
pub(super) fn leading_digits(bytes: &[u8; 16]) -> usize {
    (dispatch!(Level::baseline(), simd => digit_bits(vector(simd, bytes))) as u16).trailing_ones() as usize
}

/// Skips to the first of the [`stops`].
#[inline(always)]
pub(crate) fn skip_plain(bytes: &[u8], mut at: usize) -> usize {
    while let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        match stops_in(chunk) {
            0 => at += 16,
            stops => return at + stops.trailing_zeros() as usize,
        }
    }
    match (bytes.last_chunk(), bytes.len().checked_sub(at)) {
        (Some(last), Some(left)) => at + ((stops_in(last) | 1 << 16) >> (16 - left)).trailing_zeros() as usize,
        _ => {
            at + bytes
                .iter()
                .skip(at)
                .take_while(|byte| matches!(byte, b' ' | b'!' | b'#'..=b'[' | b']'..=0x7F))
                .count()
        }
    }
}

#[inline(never)]
fn rest_of_string(bytes: &[u8], mut at: usize) -> StringEnd {
    let mut has_escapes = false;
    loop {
        let rest = bytes.get(at..).unwrap_or_default();
        at += match rest {
            [] | [b'\\'] => return StringEnd::Open(at),
            [b'"', ..] => return StringEnd::Closed { end: at + 1, has_escapes },
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
            [b'\\', b'u', digits @ ..] if digits.iter().take(4).all(u8::is_ascii_hexdigit) => match digits.len() {
                ..4 => return StringEnd::Open(at),
                _ => 6,
            },
            [b'\\' | 0..=0x1F, ..] => return StringEnd::Invalid(at),
            [0..=0x7F, ..] => 1,
            // One accented letter is not worth the vectors of `valid_text`.
            [0xC2..=0xDF, 0x80..=0xBF, ..=0x7F, ..] => 2,
            _ if let Some(length) = valid_text(rest) => length,
            _ => {
                let length = rest.iter().position(u8::is_ascii).unwrap_or(rest.len());
                match str::from_utf8(&rest[..length]) {
                    Ok(_) => length,
                    Err(error) if error.error_len().is_none() && length == rest.len() => {
                        return StringEnd::Open(at + error.valid_up_to());
                    }
                    Err(error) => return StringEnd::Invalid(at + error.valid_up_to()),
                }
            }
        };
        has_escapes |= rest[0] == b'\\';
        at = skip_plain(bytes, at);
    }
}

/// The length of some valid UTF-8 that starts `bytes` and has no quote, backslash or control character. Text that is
/// not ASCII is so checked many bytes at a time, and only a fault or a cut is sought character by character.
#[inline]
fn valid_text(bytes: &[u8]) -> Option<usize> {
    // The bound keeps a string with a fault far ahead from being searched again for each character before it.
    const FARTHEST: usize = 1024;
    let near = &bytes[..bytes.len().min(FARTHEST)];
    let text = &near[..memchr::memchr2(b'"', b'\\', near).unwrap_or(near.len())];
    let valid = simdutf8::compat::from_utf8(text).map_or_else(|error| error.valid_up_to(), str::len);
    let has_control = text[..valid].iter().fold(false, |found, &byte| found | (byte < b' '));
    (valid > 0 && !has_control).then_some(valid)
}

/// The part of a number that was read last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NumberPart {
    Nothing,
    Minus,
    Zero,
    Whole,
    Point,
    Fraction,
    E,
    ExponentSign,
    Exponent,
}

impl NumberPart {
    /// Whether a number may end here.
    #[inline(always)]
    pub fn is_last(self) -> bool {
        matches!(self, Self::Zero | Self::Whole | Self::Fraction | Self::Exponent)
    }
}

/// Reads a number on from `at` for as long as the grammar allows.
#[inline(always)]
pub(crate) fn number(bytes: &[u8], mut at: usize, mut part: NumberPart) -> (usize, NumberPart) {
    // Most numbers are positive integers.
    if part == NumberPart::Nothing && matches!(bytes.get(at), Some(b'1'..=b'9')) {
        (at, part) = (at + 1, NumberPart::Whole);
        while bytes.get(at).is_some_and(u8::is_ascii_digit) {
            at += 1;
        }
        if !matches!(bytes.get(at), Some(b'.' | b'e' | b'E')) {
            return (at, part);
        }
    }
    any_number(bytes, at, part)
}

#[inline(never)]
fn any_number(bytes: &[u8], mut at: usize, mut part: NumberPart) -> (usize, NumberPart) {
    use NumberPart::*;
    while let Some(&byte) = bytes.get(at) {
        part = match (part, byte) {
            (Whole | Fraction | Exponent, b'0'..=b'9') => part,
            (Nothing, b'-') => Minus,
            (Nothing | Minus, b'0') => Zero,
            (Nothing | Minus, b'1'..=b'9') => Whole,
            (Zero | Whole, b'.') => Point,
            (Point, b'0'..=b'9') => Fraction,
            (Zero | Whole | Fraction, b'e' | b'E') => E,
            (E, b'+' | b'-') => ExponentSign,
            (E | ExponentSign, b'0'..=b'9') => Exponent,
            _ => break,
        };
        at += 1;
    }
    (at, part)
}

/// The index after the number or word at `at`. What follows shows whether it really ends there.
#[inline(always)]
pub(crate) fn bare_scalar(bytes: &[u8], at: usize) -> Option<usize> {
    if *bytes.get(at)? > b'9' {
        return literal_length(&bytes[at..]).map(|length| at + length);
    }
    let (end, part) = number(bytes, at, NumberPart::Nothing);
    part.is_last().then_some(end)
}

/// The length of the `true`, `false` or `null` that starts `bytes`.
#[inline(always)]
pub(crate) fn literal_length(bytes: &[u8]) -> Option<usize> {
    // Whole words compare in one instruction, which patterns do not.
    let head = bytes.first_chunk::<4>()?;
    if head == b"true" || head == b"null" { Some(4) } else { bytes.starts_with(b"false").then_some(5) }
}

/// The one of `true`, `false` and `null` that starts with this byte.
#[inline(always)]
pub(crate) fn literal(first: u8) -> Option<&'static [u8]> {
    match first {
        b't' => Some(b"true"),
        b'f' => Some(b"false"),
        b'n' => Some(b"null"),
        _ => None,
    }
}
