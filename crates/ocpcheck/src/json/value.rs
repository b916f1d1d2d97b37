//! What a rule may ask of a value, whether it is on a tape or still raw bytes, and the value on a tape.

use super::odd::{OddToken, OddTokens};
use super::{Number, text};
use simd_json::{Node, StaticNode};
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

/// A parsed value, borrowed from the parser's scratch space.
pub(super) struct Tape<'t> {
    pub nodes: &'t [Node<'t>],
    pub odd_tokens: &'t OddTokens,
}

/// A value on a tape.
#[derive(Clone, Copy)]
pub(crate) struct Value<'t> {
    tape: &'t Tape<'t>,
    node: &'t Node<'t>,
}

/// A [`Value`] without its tape, at half the size.
#[derive(Clone, Copy)]
pub(crate) struct Handle<'t>(&'t Node<'t>);

/// The nodes that follow a node and belong to it.
#[inline(always)]
fn descendants(node: &Node<'_>) -> usize {
    match node {
        Node::Object { count, .. } | Node::Array { count, .. } => *count,
        _ => 0,
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Kind<'t> {
    Null,
    Bool(bool),
    Number(Number<'t>),
    Text(&'t [u8]),
    /// An array, with the number of its items.
    Array(usize),
    /// An object, with the number of its members as written, repeated keys included.
    Object(usize),
}

impl<'t> Value<'t> {
    pub(super) fn root(tape: &'t Tape<'t>) -> Self {
        Self { tape, node: &tape.nodes[0] }
    }

    /// The values that stand side by side in `nodes`.
    #[inline(always)]
    fn siblings(tape: &'t Tape<'t>, mut nodes: &'t [Node<'t>]) -> impl Iterator<Item = Self> + Clone {
        std::iter::from_fn(move || {
            let (node, rest) = nodes.split_first()?;
            nodes = &rest[descendants(node)..];
            Some(Self { tape, node })
        })
    }

    #[inline]
    pub fn handle(self) -> Handle<'t> {
        Handle(self.node)
    }

    /// The value of the same tape that has this handle.
    #[inline]
    pub fn with_handle(self, Handle(node): Handle<'t>) -> Self {
        Self { node, ..self }
    }

    /// A number for the value, which grows in the order of writing.
    #[inline]
    pub fn index(self) -> usize {
        (std::ptr::from_ref(self.node).addr() - self.tape.nodes.as_ptr().addr()) / size_of::<Node<'_>>()
    }

    /// The nodes of an array's or an object's contents.
    #[inline(always)]
    fn inside(self) -> &'t [Node<'t>] {
        &self.tape.nodes[self.index() + 1..][..descendants(self.node)]
    }

    #[inline]
    pub fn kind(self) -> Kind<'t> {
        match *self.node {
            Node::String(text) => Kind::Text(text.as_bytes()),
            Node::Object { len, .. } => Kind::Object(len),
            Node::Array { len, .. } => Kind::Array(len),
            Node::Static(StaticNode::Null) => Kind::Null,
            Node::Static(StaticNode::Bool(truth)) => Kind::Bool(truth),
            Node::Static(StaticNode::U64(integer)) => Kind::Number(Number::Integer(integer.into())),
            Node::Static(StaticNode::I64(integer)) => Kind::Number(Number::Integer(integer.into())),
            Node::Static(StaticNode::F64(float)) if float.is_nan() => self.odd_kind(float),
            Node::Static(StaticNode::F64(float)) => Kind::Number(Number::Float(float)),
        }
    }

    #[cold]
    fn odd_kind(self, mark: f64) -> Kind<'t> {
        match self.tape.odd_tokens.get(mark) {
            OddToken::Text(text) => Kind::Text(text),
            OddToken::Number(token) => Kind::Number(Number::parse(token)),
        }
    }

    #[inline(always)]
    pub fn text(self) -> Option<&'t [u8]> {
        match *self.node {
            Node::String(text) => Some(text.as_bytes()),
            _ if self.tape.odd_tokens.is_empty() => None,
            _ => self.odd_text(),
        }
    }

    #[cold]
    #[inline(never)]
    fn odd_text(self) -> Option<&'t [u8]> {
        if let Kind::Text(text) = self.kind() { Some(text) } else { None }
    }

    /// An object's members as written, repeated keys included. Any other value has none.
    #[inline(always)]
    pub fn written_members(self) -> impl Iterator<Item = (&'t [u8], Self)> + Clone {
        let mut nodes = if self.is_object() { self.inside() } else { &[] };
        std::iter::from_fn(move || {
            let [key, node, rest @ ..] = nodes else { return None };
            nodes = match node {
                Node::Object { count, .. } | Node::Array { count, .. } => rest.get(*count..)?,
                _ => rest,
            };
            Some((Self { node: key, ..self }.text().unwrap_or_default(), Self { node, ..self }))
        })
    }

    /// An object's members in the order of their keys. Of a repeated key, the last one counts.
    pub fn members(self) -> Vec<(&'t [u8], Self)> {
        let mut members = Vec::with_capacity(if let Kind::Object(count) = self.kind() { count } else { 0 });
        members.extend(self.written_members());
        members.sort_unstable_by_key(|&(key, value)| (key, std::cmp::Reverse(value.index())));
        members.dedup_by_key(|(key, _)| *key);
        members
    }

    /// The text of the member `key`, if that is a string.
    #[inline]
    pub fn get_text(self, key: &str) -> Option<&'t [u8]> {
        self.get(key)?.text()
    }

    /// The items of a member that is an array.
    pub fn get_items(self, key: &str) -> impl Iterator<Item = Self> + Clone + use<'t> {
        Self::siblings(self.tape, self.get(key).filter(|list| list.is_array()).map_or(&[], Self::inside))
    }
}

impl<'t> Json<'t> for Value<'t> {
    #[inline]
    fn text(self) -> Option<Cow<'t, [u8]>> {
        self.text().map(Cow::Borrowed)
    }

    #[inline]
    fn plain_text(self) -> Option<&'t [u8]> {
        self.text()
    }

    #[inline(always)]
    fn is_among(self, words: &[&str]) -> bool {
        // An odd string has a surrogate's escape, and so spells no word.
        matches!(self.node, Node::String(text) if words.iter().any(|word| text::same(word.as_bytes(), text.as_bytes())))
    }

    #[inline]
    fn number(self) -> Option<Number<'t>> {
        if let Kind::Number(number) = self.kind() { Some(number) } else { None }
    }

    #[inline]
    fn boolean(self) -> Option<bool> {
        if let Node::Static(StaticNode::Bool(truth)) = self.node { Some(*truth) } else { None }
    }

    #[inline]
    fn is_null(self) -> bool {
        matches!(self.node, Node::Static(StaticNode::Null))
    }

    #[inline]
    fn is_array(self) -> bool {
        matches!(self.node, Node::Array { .. })
    }

    #[inline]
    fn is_object(self) -> bool {
        matches!(self.node, Node::Object { .. })
    }

    fn is_truthy(self) -> bool {
        match self.kind() {
            Kind::Null => false,
            Kind::Bool(truth) => truth,
            Kind::Number(number) => number.approximate() != 0.0,
            Kind::Text(text) => !text.is_empty(),
            Kind::Array(length) | Kind::Object(length) => length > 0,
        }
    }

    fn has_members(self) -> bool {
        self.is_object() && self.is_truthy()
    }

    #[inline]
    fn items(self) -> impl Iterator<Item = Self> + Clone {
        Self::siblings(self.tape, if self.is_array() { self.inside() } else { &[] })
    }

    #[inline(always)]
    fn get(self, key: &str) -> Option<Self> {
        let mut last = None;
        for (name, value) in self.written_members() {
            if text::same(name, key.as_bytes()) {
                last = Some(value);
            }
        }
        last
    }

    fn entries(self) -> impl Iterator<Item = (Cow<'t, [u8]>, Self)> + Clone {
        self.written_members().map(|(key, value)| (key.into(), value))
    }

    fn on_tape<T>(self, mut read: impl FnMut(Value<'_>) -> T) -> T {
        read(self)
    }
}
