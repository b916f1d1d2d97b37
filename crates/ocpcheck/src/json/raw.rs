//! A value as the bytes that spell it, read only as far as somebody asks.

use super::cursor::{Cursor, Key, value_end};
use super::token::{self, StringEnd};
use super::{Json, Number, Parser, Value, text};
use std::borrow::Cow;

/// The bytes of one value, which are known to be well-formed.
#[derive(Clone, Copy)]
pub(crate) struct Raw<'t> {
    pub bytes: &'t [u8],
    /// Whether a string may have an escape. It means nothing for other values.
    pub has_escapes: bool,
}

impl<'t> Raw<'t> {
    /// A well-formed value, of which only the members will be asked for.
    pub fn object(bytes: &'t [u8]) -> Self {
        Self { bytes, has_escapes: true }
    }

    /// Reads the value at which the cursor stands.
    #[inline(always)]
    fn read(self, cursor: &mut Cursor<'t>) -> Option<Self> {
        let start = cursor.at;
        let (end, has_escapes) = match self.bytes[start] {
            b'"' if let StringEnd::Closed { end, has_escapes } = token::string(self.bytes, start + 1) => {
                (end, has_escapes)
            }
            b'a'..=b'z' => (start + token::literal_length(&self.bytes[start..])?, false),
            _ => (value_end(self.bytes, start)?, false),
        };
        cursor.at = end;
        Some(Self { bytes: &self.bytes[start..end], has_escapes })
    }

    /// The keys and values of an object. Any other value has none.
    #[inline]
    pub fn members(self) -> impl Iterator<Item = (Key<'t>, Self)> + Clone {
        let mut cursor = Cursor::at_opening(self.bytes, 0);
        std::iter::from_fn(move || Some((cursor.next_member()??, self.read(&mut cursor)?))).fuse()
    }
}

impl<'t> Json<'t> for Raw<'t> {
    #[inline(always)]
    fn text(self) -> Option<Cow<'t, [u8]>> {
        let [b'"', inside @ .., _] = self.bytes else { return None };
        Some(if self.has_escapes { Cow::Owned(text::unescape(inside)) } else { Cow::Borrowed(inside) })
    }

    #[inline(always)]
    fn plain_text(self) -> Option<&'t [u8]> {
        if let ([b'"', inside @ .., _], false) = (self.bytes, self.has_escapes) { Some(inside) } else { None }
    }

    #[inline(always)]
    fn is_among(self, words: &[&str]) -> bool {
        #[inline(never)]
        fn unescaped_is_among(raw: Raw<'_>, words: &[&str]) -> bool {
            raw.text().is_some_and(|text| words.iter().any(|word| word.as_bytes() == &*text))
        }
        match self.plain_text() {
            Some(text) => words.iter().any(|word| word.as_bytes() == text),
            None => unescaped_is_among(self, words),
        }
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

    fn is_truthy(self) -> bool {
        match self.bytes {
            [b'[', ..] => Cursor::at_opening(self.bytes, 0).next_item() == Some(true),
            _ => self.on_tape(|value| value.is_truthy()),
        }
    }

    fn has_members(self) -> bool {
        matches!(Cursor::at_opening(self.bytes, 0).next_member(), Some(Some(_)))
    }

    #[inline]
    fn items(self) -> impl Iterator<Item = Self> + Clone {
        let mut cursor = Cursor::at_opening(self.bytes, 0);
        std::iter::from_fn(move || cursor.next_item()?.then(|| self.read(&mut cursor))?).fuse()
    }

    fn get(self, key: &str) -> Option<Self> {
        self.pick([key])[0]
    }

    fn pick<const N: usize>(self, keys: [&str; N]) -> [Option<Self>; N] {
        let mut values = [None; N];
        for (key, value) in self.entries() {
            if let Some(index) = keys.iter().position(|wanted| text::same(wanted.as_bytes(), &key)) {
                values[index] = Some(value);
            }
        }
        values
    }

    #[inline]
    fn entries(self) -> impl Iterator<Item = (Cow<'t, [u8]>, Self)> + Clone {
        self.members().map(|(key, value)| (key.text(), value))
    }

    fn spelling(self) -> Option<&'t [u8]> {
        Some(self.bytes)
    }

    #[cold]
    fn on_tape<T>(self, read: impl FnMut(Value<'_>) -> T) -> T {
        Parser::default().parse(self.bytes, read).expect("a raw value is well-formed")
    }
}
