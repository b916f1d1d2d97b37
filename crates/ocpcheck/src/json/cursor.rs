//! Steps over the members of an object, or the items of an array, in bytes that are at hand.
//!
//! The cursor reads only what stands between the values: brackets, commas, keys and colons. Its caller reads each value,
//! as closely as it needs to. `None` says that the bytes are malformed or end too soon, and never why: only the framer
//! words and places a fault.

use super::text;
use super::token::{self, StringEnd, is_space};
use std::borrow::Cow;

/// The key of a member.
#[derive(Clone, Copy)]
pub struct Key<'b> {
    /// The index of the key's opening quote.
    pub start: usize,
    /// The bytes between the key's quotes.
    pub spelling: &'b [u8],
    /// Whether the spelling has a backslash.
    pub has_escapes: bool,
}

impl<'b> Key<'b> {
    /// The key with its escapes resolved.
    #[inline(always)]
    pub fn text(self) -> Cow<'b, [u8]> {
        if self.has_escapes { Cow::Owned(text::unescape(self.spelling)) } else { Cow::Borrowed(self.spelling) }
    }
}

/// A place in an array or object: at its opening bracket, just after one of its values, or past its closing bracket.
#[derive(Clone, Copy)]
pub struct Cursor<'b> {
    bytes: &'b [u8],
    /// The index of the next byte to read. Whoever reads a value sets it to the index after that value.
    pub at: usize,
    is_at_opening: bool,
}

impl<'b> Cursor<'b> {
    /// A cursor on the opening bracket at the index `at`.
    #[inline(always)]
    pub fn at_opening(bytes: &'b [u8], at: usize) -> Self {
        Self { bytes, at, is_at_opening: true }
    }

    /// A cursor that goes on after a value, which ends just before the index `at`.
    #[inline(always)]
    pub fn after_value(bytes: &'b [u8], at: usize) -> Self {
        Self { bytes, at, is_at_opening: false }
    }

    /// Moves to the start of the next item and returns true, or past the closing bracket and returns false.
    #[inline(always)]
    pub fn next_item(&mut self) -> Option<bool> {
        self.next(b'[', b']')
    }

    /// Moves to the value of the next member and returns its key, or past the closing brace and returns no key.
    #[inline(always)]
    pub fn next_member(&mut self) -> Option<Option<Key<'b>>> {
        if !self.next(b'{', b'}')? {
            return Some(None);
        }
        self.key().map(Some)
    }

    /// The key that starts at the index `at`, and the index of its value.
    pub fn at_key(bytes: &'b [u8], at: usize) -> Option<(Key<'b>, usize)> {
        let mut cursor = Self::after_value(bytes, at);
        cursor.peek()?;
        Some((cursor.key()?, cursor.at))
    }

    #[inline(always)]
    fn key(&mut self) -> Option<Key<'b>> {
        let start = self.at;
        (self.bytes[start] == b'"').then_some(())?;
        let StringEnd::Closed { end, has_escapes } = token::string(self.bytes, start + 1) else { return None };
        self.at = end;
        (self.peek()? == b':').then(|| self.at += 1)?;
        self.peek()?;
        Some(Key { start, spelling: &self.bytes[start + 1..end - 1], has_escapes })
    }

    /// Reads the rest of an array, and returns the index after it. `item` gets the index of each item, and returns the
    /// index after that item.
    #[inline(always)]
    pub fn items(mut self, mut item: impl FnMut(usize) -> Option<usize>) -> Option<usize> {
        while self.next_item()? {
            self.at = item(self.at)?;
        }
        Some(self.at)
    }

    /// Reads the rest of an object, and returns the index after it. `member` gets each key and the index of its value,
    /// and returns the index after that value.
    #[inline(always)]
    pub fn members(mut self, mut member: impl FnMut(Key<'b>, usize) -> Option<usize>) -> Option<usize> {
        while let Some(key) = self.next_member()? {
            self.at = member(key, self.at)?;
        }
        Some(self.at)
    }

    /// Reads the bracket or comma that is due, and returns whether a member or item follows.
    #[inline(always)]
    fn next(&mut self, opening: u8, closing: u8) -> Option<bool> {
        if std::mem::take(&mut self.is_at_opening) {
            (*self.bytes.get(self.at)? == opening).then(|| self.at += 1)?;
            let is_empty = self.peek()? == closing;
            self.at += usize::from(is_empty);
            return Some(!is_empty);
        }
        let byte = self.peek()?;
        self.at += 1;
        if byte == b',' { self.peek().map(|_| true) } else { (byte == closing).then_some(false) }
    }

    /// Skips white space, and returns the byte after it.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = *self.bytes.get(self.at)?;
            if !is_space(byte) {
                return Some(byte);
            }
            self.at += 1;
        }
    }
}

/// The index after the value at `at`, whose syntax has been checked before: this only counts brackets. A number or word
/// may end with the bytes, but a string, array or object that is cut off has no end.
#[inline]
pub fn value_end(bytes: &[u8], start: usize) -> Option<usize> {
    let (mut at, mut depth) = (start, 0usize);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'"' => {
                let StringEnd::Closed { end, .. } = token::string(bytes, at + 1) else { return None };
                at = end - 1;
            }
            b'{' | b'[' => depth += 1,
            b'}' | b']' | b',' | ..=b' ' if depth == 0 => break,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
        if depth == 0 && matches!(byte, b'"' | b'}' | b']') {
            break;
        }
    }
    (depth == 0 && at > start).then_some(at)
}

/// Where some bytes start among the `outer` ones, of which they are a part.
pub(crate) fn index_in(outer: &[u8], part: &[u8]) -> usize {
    part.as_ptr().addr() - outer.as_ptr().addr()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn members(json: &str) -> Option<(Vec<(String, &str)>, usize)> {
        let mut members = Vec::new();
        let end = Cursor::at_opening(json.as_bytes(), 0).members(|key, at| {
            let end = value_end(json.as_bytes(), at)?;
            members.push((String::from_utf8(key.text().into()).unwrap(), &json[at..end]));
            Some(end)
        })?;
        Some((members, end))
    }

    #[test]
    fn it_gives_each_key_and_value() {
        let json = r#"{ "a" : [1, {"b": "]"}] ,"\u0063":-1.5,"d":"\"" } "#;
        let expected = [("a", r#"[1, {"b": "]"}]"#), ("c", "-1.5"), ("d", r#""\"""#)];
        assert_eq!(members(json), Some((expected.map(|(key, value)| (key.into(), value)).into(), json.len() - 1)));
        assert_eq!(members("{ }"), Some((Vec::new(), 3)));
        (0..json.len() - 1).for_each(|cut| assert_eq!(members(&json[..cut]), None, "{cut}"));
    }

    #[test]
    fn it_refuses_wrong_punctuation() {
        for json in ["[]", "{]", "{,}", r#"{"a":1,}"#, r#"{"a" 1}"#, r#"{"a":}"#, r#"{"a":1 "b":2}"#, "{a:1}"] {
            assert_eq!(members(json), None, "{json}");
        }
        let end = |json: &[u8]| Cursor::at_opening(json, 0).items(|at| value_end(json, at));
        assert_eq!([end(b"[ ]"), end(b"[1 , []]")], [Some(3), Some(8)]);
        assert_eq!([end(b"[1,]"), end(b"[,1]"), end(b"[1 2]"), end(b"[1}"), end(b"{}")], [None; 5]);
    }
}
