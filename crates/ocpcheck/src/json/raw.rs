//! A value as the bytes that spell it, read only as far as somebody asks.

use super::token::{self, StringEnd, skip_space};
use super::{Json, Number, Parser, Value, text};
use std::borrow::Cow;
use std::fmt;

/// The bytes of one value, which are known to be well-formed.
#[derive(Clone, Copy)]
pub(crate) struct Raw<'t> {
    pub bytes: &'t [u8],
    /// False if it is a string without an escape.
    pub has_escapes: bool,
}

impl<'t> Raw<'t> {
    /// A well-formed value, of which only the members will be asked for.
    pub fn object(bytes: &'t [u8]) -> Self {
        Self { bytes, has_escapes: true }
    }

    /// The well-formed value that starts `bytes`.
    #[inline]
    fn first(bytes: &'t [u8]) -> Self {
        if bytes.first() == Some(&b'"')
            && let StringEnd::Closed { end, has_escapes } = token::string(bytes, 1)
        {
            return Self { bytes: &bytes[..end], has_escapes };
        }
        let (mut at, mut depth) = (0, 0usize);
        while let Some(&byte) = bytes.get(at) {
            match byte {
                b'"' if let StringEnd::Closed { end, .. } = token::string(bytes, at + 1) => at = end - 1,
                b'{' | b'[' => depth += 1,
                b'}' | b']' | b',' | ..=b' ' if depth == 0 => break,
                b'}' | b']' => depth -= 1,
                _ => {}
            }
            at += 1;
            if depth == 0 && matches!(byte, b'}' | b']') {
                break;
            }
        }
        Self { bytes: &bytes[..at], has_escapes: false }
    }

    /// An array's items, or an object's keys and values in turn, if it starts with the bracket `opening`.
    #[inline]
    fn contents(self, opening: u8) -> impl Iterator<Item = Self> + Clone {
        // What is left starts with the bracket, comma or colon that precedes the next one.
        let mut rest = if self.bytes.first() == Some(&opening) { self.bytes } else { &[] };
        std::iter::from_fn(move || {
            rest = rest.get(skip_space(rest, skip_space(rest, 0) + 1)..)?;
            let next = Some(Self::first(rest)).filter(|next| !next.bytes.is_empty())?;
            rest = &rest[next.bytes.len()..];
            Some(next)
        })
    }
}

impl<'t> Json<'t> for Raw<'t> {
    #[inline(always)]
    fn text(self) -> Option<Cow<'t, [u8]>> {
        let [b'"', inside @ .., _] = self.bytes else { return None };
        Some(if self.has_escapes { Cow::Owned(text::unescape(inside)) } else { Cow::Borrowed(inside) })
    }

    #[inline(always)]
    fn is_among(self, words: &[&str]) -> bool {
        self.text().is_some_and(|text| words.iter().any(|word| word.as_bytes() == &*text))
    }

    #[inline]
    fn number(self) -> Option<Number<'t>> {
        // Nearly every number is an integer too short to overflow.
        let digit = |sum: u64, byte: &u8| byte.is_ascii_digit().then(|| sum * 10 + u64::from(byte - b'0'));
        match self.bytes {
            bytes
                if bytes.len() < 20
                    && let Some(integer) = bytes.iter().try_fold(0, digit) =>
            {
                Some(Number::Integer(integer.into()))
            }
            [b'-' | b'0'..=b'9', ..] => str::from_utf8(self.bytes).ok().map(Number::parse),
            _ => None,
        }
    }

    #[inline(always)]
    fn boolean(self) -> Option<bool> {
        matches!(self.bytes, [b't' | b'f', ..]).then(|| self.bytes[0] == b't')
    }

    #[inline(always)]
    fn is_null(self) -> bool {
        matches!(self.bytes, [b'n', ..])
    }

    #[inline(always)]
    fn is_array(self) -> bool {
        matches!(self.bytes, [b'[', ..])
    }

    #[inline(always)]
    fn is_object(self) -> bool {
        matches!(self.bytes, [b'{', ..])
    }

    fn has_members(self) -> bool {
        self.contents(b'{').next().is_some()
    }

    #[inline]
    fn items(self) -> impl Iterator<Item = Self> + Clone {
        self.contents(b'[')
    }

    fn get(self, key: &str) -> Option<Self> {
        let (mut contents, mut last) = (self.contents(b'{'), None);
        while let Some((name, value)) = contents.next().zip(contents.next()) {
            last = if name.is(key) { Some(value) } else { last };
        }
        last
    }

    fn keys(self) -> impl Iterator<Item = Cow<'t, [u8]>> + Clone {
        self.contents(b'{').step_by(2).filter_map(Self::text)
    }

    #[cold]
    fn on_tape<T>(self, read: impl FnMut(Value<'_>) -> T) -> T {
        Parser::default().parse(self.bytes, read).expect("a raw value is well-formed")
    }
}

impl fmt::Display for Raw<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.text() {
            Some(text) => text::quoted(&text).fmt(out),
            None => self.on_tape(|value| value.fmt(out)),
        }
    }
}
