//! Canonical JSON: keys sorted by code point, no white space, the fewest escapes.

use super::{Json, Kind, Number, Value, text, token};
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use std::hash::BuildHasher;

/// Where canonical JSON goes.
pub(crate) trait Output {
    fn put(&mut self, bytes: &[u8]);

    fn number(&mut self, number: Number<'_>) {
        match number {
            Number::Integer(digit @ 0..10) => self.put(&[b'0' + digit as u8]),
            _ => self.put(number.to_string().as_bytes()),
        }
    }

    fn text(&mut self, text: &[u8]) {
        self.put(b"\"");
        let (plain, rest) = text.split_at(token::skip_plain(text, 0));
        self.put(plain);
        let special = |byte: &u8| matches!(byte, b'"' | b'\\' | 0..0x20);
        for run in rest.split_inclusive(special) {
            let Some((last, plain)) = run.split_last().filter(|(last, _)| special(last)) else {
                self.put(run);
                continue;
            };
            self.put(plain);
            match b"\"\\\x08\t\n\x0C\r".iter().position(|byte| byte == last) {
                Some(short) => self.put(&[b'\\', b"\"\\btnfr"[short]]),
                None => self.put(format!("\\u{last:04x}").as_bytes()),
            }
        }
        self.put(b"\"");
    }

    /// Writes `items` between the two `brackets`, with commas.
    fn list<T>(&mut self, brackets: &[u8; 2], items: impl IntoIterator<Item = T>, mut write: impl FnMut(&mut Self, T)) {
        self.put(&brackets[..1]);
        for (index, item) in items.into_iter().enumerate() {
            self.put(if index == 0 { b"" } else { b"," });
            write(self, item);
        }
        self.put(&brackets[1..]);
    }

    fn key(&mut self, key: &[u8]) {
        self.text(key);
        self.put(b":");
    }

    fn value(&mut self, value: Value<'_>) {
        match value.kind() {
            Kind::Null => self.put(b"null"),
            Kind::Bool(truth) => self.put(if truth { b"true" } else { b"false" }),
            Kind::Number(number) => self.number(number),
            Kind::Text(text) => self.text(text),
            Kind::Array(_) => self.list(b"[]", value.items(), Self::value),
            Kind::Object(_) => self.list(b"{}", value.members(), |out, (key, member)| {
                out.key(key);
                out.value(member);
            }),
        }
    }
}

impl Output for Vec<u8> {
    fn put(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }
}

struct IdentityBytes(Vec<u8>);

impl Output for IdentityBytes {
    fn put(&mut self, bytes: &[u8]) {
        self.0.put(bytes);
    }

    fn number(&mut self, number: Number<'_>) {
        match number {
            // Spelling out a larger float would let `1e300` take 300 bytes.
            Number::Float(float) if number.is_whole() && float.abs() < 1e38 => self.put(number.digits().as_bytes()),
            _ => self.0.number(number),
        }
    }
}

/// The first byte of an [`identity`]. No string starts with it.
pub(crate) const IDENTITY_MARK: u8 = 0xFF;

/// Bytes that are equal when two values are. `1` equals `1.0`, and an absent value equals null.
pub(crate) fn identity<'t>(value: Option<impl Json<'t>>) -> Vec<u8> {
    let mut out = IdentityBytes(vec![IDENTITY_MARK]);
    match value {
        Some(value) => value.on_tape(|value| out.value(value)),
        None => out.put(b"null"),
    }
    out.0
}

/// Whether two values are equal in the sense of [`identity`].
#[inline(always)]
pub(crate) fn equal<'t, J: Json<'t>>(left: Option<J>, right: Option<J>) -> bool {
    match left.and_then(J::plain_text).zip(right.and_then(J::plain_text)) {
        Some((left, right)) => text::same(left, right),
        None => equal_values(left, right),
    }
}

#[inline(never)]
fn equal_values<'t, J: Json<'t>>(left: Option<J>, right: Option<J>) -> bool {
    match (left.and_then(J::text), right.and_then(J::text)) {
        (None, None) => identity(left) == identity(right),
        (Some(left), Some(right)) => left == right,
        _ => false,
    }
}

/// The items of an array that equal an earlier one, with their indexes.
pub(crate) fn repeats<'t, J: Json<'t>>(array: J) -> impl Iterator<Item = (usize, J)> {
    const FEW: usize = 8;
    let count = array.items().count();
    // Sized at once, because a table that grows is held twice for a moment.
    let mut seen = (count > FEW).then(|| (HashTable::with_capacity(count), RandomState::default()));
    array.items().enumerate().filter(move |&(index, item)| match &mut seen {
        Some((seen, hasher)) => {
            let hash = |item: &J| hasher.hash_one(item.text().unwrap_or_else(|| identity(Some(*item)).into()));
            match seen.entry(hash(&item), |&earlier| equal(Some(earlier), Some(item)), hash) {
                Entry::Occupied(_) => true,
                Entry::Vacant(free) => {
                    free.insert(item);
                    false
                }
            }
        }
        None => array.items().take(index).any(|earlier| equal(Some(earlier), Some(item))),
    })
}
