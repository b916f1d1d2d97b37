//! The grammar of strings, numbers and white space. The framer and the scanner both read by it.

use wide::i8x16;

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

/// Sixteen bytes as a vector. It is SSE2 on x86-64 and NEON on AArch64, which every such processor has.
#[inline(always)]
pub(crate) fn lanes(bytes: &[u8; 16]) -> i8x16 {
    i8x16::from_array(bytes.map(u8::cast_signed))
}

/// How far a string could be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StringEnd {
    /// `end` is just past the closing quote.
    Closed { end: usize, has_escapes: bool },
    /// The bytes ran out. Reading can go on from this index, which is never inside an escape or a character.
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
        _ => unusual_string(bytes, at),
    }
}

/// Skips printable ASCII other than the quote and the backslash. It may stop early within 16 bytes of the end.
#[inline(always)]
fn skip_plain(bytes: &[u8], mut at: usize) -> usize {
    while let Some(chunk) = bytes.get(at..at + 16).and_then(<[u8]>::first_chunk).map(lanes) {
        // The comparison is signed, so bytes past ASCII are below the space too.
        let unprintable = chunk.simd_lt(i8x16::splat(b' ' as i8));
        let stops = chunk.simd_eq(i8x16::splat(b'"' as i8)) | chunk.simd_eq(i8x16::splat(b'\\' as i8)) | unprintable;
        match stops.to_bitmask() {
            0 => at += 16,
            stops => return at + stops.trailing_zeros() as usize,
        }
    }
    at
}

#[inline(never)]
fn unusual_string(bytes: &[u8], mut at: usize) -> StringEnd {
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
            [b'\\' | ..b' ', ..] => return StringEnd::Invalid(at),
            [..0x80, ..] => 1,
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
#[inline]
pub(crate) fn number(bytes: &[u8], mut at: usize, mut part: NumberPart) -> (usize, NumberPart) {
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
