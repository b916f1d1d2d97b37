//! What a record rule may ask of a value, whether it is on a tape or still raw bytes.

use super::{Number, Value};
use std::borrow::Cow;

/// A JSON value as the rules read it. It has no `Display`, because it may be private: see `schema/shown.rs`.
pub(crate) trait Json<'t>: Copy {
    /// The text of a string, unescaped.
    fn text(self) -> Option<Cow<'t, [u8]>>;

    /// The text of a string, unless it must be unescaped first. It spares the hot paths the cost of a [`Cow`].
    fn plain_text(self) -> Option<&'t [u8]>;

    /// Whether the value is a string among `words`, which are letters, digits and `_`.
    fn is_among(self, words: &[&str]) -> bool;

    fn number(self) -> Option<Number<'t>>;

    fn boolean(self) -> Option<bool>;

    fn is_null(self) -> bool;

    fn is_array(self) -> bool;

    fn is_object(self) -> bool;

    /// Whether the value is an object with a member.
    fn has_members(self) -> bool;

    /// Whether the value is other than null, false, 0 and what is empty.
    fn is_truthy(self) -> bool;

    /// An array's items. Any other value has none.
    fn items(self) -> impl Iterator<Item = Self> + Clone;

    /// An object's last member of this name.
    fn get(self, key: &str) -> Option<Self>;

    /// An object's members with their keys unescaped, in the order of writing and repeated ones included. Any other
    /// value has none.
    fn entries(self) -> impl Iterator<Item = (Cow<'t, [u8]>, Self)> + Clone;

    /// The keys of the [`entries`](Self::entries).
    fn keys(self) -> impl Iterator<Item = Cow<'t, [u8]>> + Clone {
        self.entries().map(|(key, _)| key)
    }

    /// The value's bytes, unless it is on a tape.
    fn spelling(self) -> Option<&'t [u8]> {
        None
    }

    /// Lends the value on a tape, which may take parsing it.
    fn on_tape<T>(self, read: impl FnMut(Value<'_>) -> T) -> T;

    /// The members with these keys, as by [`get`](Self::get), which raw bytes find in one pass.
    fn pick<const N: usize>(self, keys: [&str; N]) -> [Option<Self>; N] {
        keys.map(|key| self.get(key))
    }

    #[inline(always)]
    fn is(self, word: &str) -> bool {
        self.is_among(&[word])
    }
}
