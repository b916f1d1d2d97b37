//! What a report may show of a document: the one place that turns a value into text for people.
//!
//! Documents are private, and reports end up in CI logs. So a value cannot be formatted. A message or an excerpt asks
//! here, and the answer follows from the value's type in the schema's tables. What they do not describe is hidden.

use super::document::DOCUMENT;
use super::shape::{Content, Keys};
use super::timestamp::Timestamp;
use super::{Type, Version, Versions};
use crate::json::canonical::IDENTITY_MARK;
use crate::json::{Json, Kind, Number, Path, Raw, Value, text, token};
use crate::limits::{SHOWN_VALUE, SHOWN_WORD};
use std::fmt::{self, Display};

/// What may be shown of the value at one place of a document.
#[derive(Clone, Copy)]
pub struct Visibility {
    of: Type,
    /// To other versions a field is an unknown member.
    versions: Versions,
}

impl Visibility {
    /// A place of which nothing is shown.
    pub const HIDDEN: Self = Self::of(Type::Any);
    /// The place of an id or a reference.
    pub(crate) const ID: Self = Self::of(super::shape::REFERENCE);
    /// A place that the tables take for free text, but where a rule has found a word from a list to be due.
    pub(crate) const WORD: Self = Self::of(Type::Enum(&[]));

    pub(crate) const fn of(of: Type) -> Self {
        Self { of, versions: Versions::ALL }
    }

    /// A whole document. If its version is unknown, only the members that every version has are shown.
    pub fn document(version: Option<Version>) -> Self {
        Self { of: Type::Object(&DOCUMENT), versions: Versions::only(version.unwrap_or(Version::V0_1)) }
    }

    /// The place with these keys, such as `attempts.outcome.result`. An array stands for its items.
    pub(crate) fn at(keys: &str) -> Self {
        let step = |place: Self, key: &str| {
            let mut place = place.member(key.as_bytes());
            while let Type::Array { .. } | Type::Pair(_) = place.of {
                place = place.item();
            }
            place
        };
        let place = keys.split('.').fold(Self::of(Type::Object(&DOCUMENT)), step);
        debug_assert!(!matches!(place.of, Type::Any), "the schema has no {keys}");
        place
    }

    pub(crate) fn along(self, path: &Path<'_>) -> Self {
        match *path {
            Path::Root => self,
            Path::Key(parent, key) => self.along(parent).member(key),
            Path::Index(parent, _) => self.along(parent).item(),
        }
    }

    /// The member with this key, if the value is an object.
    pub fn member(self, key: &[u8]) -> Self {
        Self { of: self.of.member(key, self.versions).unwrap_or(Type::Any), ..self }
    }

    /// An item, if the value is an array.
    pub fn item(self) -> Self {
        match self.of {
            Type::Array { items, .. } | Type::Pair(items) => Self { of: *items, ..self },
            _ => Self::HIDDEN,
        }
    }

    /// Whether anything may be shown inside an array or an object that opens with this `bracket`.
    pub fn shows_inside(self, bracket: u8) -> bool {
        match (self.of.plain(), bracket) {
            (Type::Object(shape), b'{') => shape.others.is_none() || !matches!(shape.keys, Keys::Private),
            (Type::Array { .. } | Type::Pair(_), b'[') => true,
            _ => false,
        }
    }

    /// Whether an object's key may be shown, outside the path of a finding.
    pub fn shows_key(self, key: &[u8]) -> bool {
        self.of.member(key, self.versions).is_some() || str::from_utf8(key).is_ok_and(super::document::is_field_name)
    }

    /// An object's key for a message whose path does not have it.
    pub(crate) fn show_key(self, key: &[u8]) -> impl Display {
        text::Quoted { text: key, limit: if self.shows_key(key) { SHOWN_VALUE } else { 0 } }
    }

    /// Whether these bytes spell a string, a number, a boolean or null that may be shown. Strings must be well-formed.
    pub fn shows_spelling(self, bytes: &[u8]) -> bool {
        match (Raw { bytes, has_escapes: true }).text() {
            Some(text) => self.shows_text(&text),
            None => self.shows_scalars() && token::bare_scalar(bytes, 0) == Some(bytes.len()),
        }
    }

    /// Whether a number, a boolean or null may be shown.
    fn shows_scalars(self) -> bool {
        match self.of {
            Type::Object(shape) => !std::ptr::eq(shape, &DOCUMENT),
            Type::Any | Type::Opaque => false,
            _ => true,
        }
    }

    #[inline]
    pub(crate) fn shows_text(self, text: &[u8]) -> bool {
        match self.of.plain() {
            Type::Text { content: Content::Id, .. } => !text::is_long(text),
            Type::Text { content: Content::Commit, .. } => {
                is_word(text, 0) || text.len() <= 64 && text.iter().all(u8::is_ascii_hexdigit)
            }
            Type::Version | Type::Enum(_) | Type::Vocabulary { .. } | Type::Hash { .. } => is_word(text, 0),
            // Only what starts as a date does may have a blank, lest two words pass for a timestamp.
            Type::Timestamp => {
                let is_dated = || text.trim_ascii_start().first().is_some_and(u8::is_ascii_digit);
                Timestamp::parse(text).is_some() || is_word(text, is_dated().into())
            }
            _ => text.is_empty(),
        }
    }

    /// The value for a message. Of what is hidden it gives the type, and of a string the length.
    pub(crate) fn show<'t>(self, value: impl Json<'t>) -> impl Display {
        fmt::from_fn(move |out| match value.text() {
            Some(text) => self.write_text(&text, out),
            None => value.on_tape(|value| self.write_other(value, out)),
        })
    }

    fn write_text(self, text: &[u8], out: &mut impl fmt::Write) -> fmt::Result {
        match text::length(text) {
            _ if self.shows_text(text) => write!(out, "{}", text::quoted(text)),
            1 => out.write_str("a string of 1 character"),
            length => write!(out, "a string of {length} characters"),
        }
    }

    fn write_other(self, value: Value<'_>, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (value.kind(), self.shows_scalars()) {
            (Kind::Null, _) => out.write_str("null"),
            (Kind::Bool(truth), true) => write!(out, "{truth}"),
            (Kind::Bool(_), false) => out.write_str("a boolean"),
            (Kind::Number(Number::Huge(token)), true) => out.write_str(&cut_number(token.as_bytes())),
            (Kind::Number(number), true) => write!(out, "{number}"),
            (Kind::Number(_), false) => out.write_str("a number"),
            (Kind::Array(_), _) => out.write_str("an array"),
            _ => out.write_str("an object"),
        }
    }

    /// Like [`show`](Self::show), for a string's text or an [`identity`](crate::json::canonical::identity).
    pub(crate) fn show_identity(self, text: &[u8]) -> String {
        match text {
            [IDENTITY_MARK, b'[', ..] => "an array".into(),
            [IDENTITY_MARK, b'{', ..] => "an object".into(),
            [IDENTITY_MARK, scalar @ ..] if self.shows_scalars() => cut_number(scalar),
            [IDENTITY_MARK, ..] => "no string".into(),
            _ => fmt::from_fn(|out| self.write_text(text, out)).to_string(),
        }
    }
}

fn cut_number(digits: &[u8]) -> String {
    let (head, rest) = digits.split_at(digits.len().min(SHOWN_VALUE));
    format!("{}{}", head.escape_ascii(), if rest.is_empty() { "" } else { "…" })
}

/// Whether a text is short enough for a word, and has no white space but so many `blanks`.
fn is_word(text: &[u8], blanks: usize) -> bool {
    let mut spaces = text::code_points(text).filter_map(char::from_u32).filter(|scalar| scalar.is_whitespace());
    text.len() <= SHOWN_WORD && spaces.by_ref().take(blanks).all(|space| space == ' ') && spaces.next().is_none()
}

impl Type {
    /// The type without null and versions. Alternatives differ in nothing that could be shown, except in their members.
    #[inline]
    fn plain(self) -> Self {
        match self {
            Type::Nullable(inner)
            | Type::AnyOf { alternatives: [inner, ..], .. }
            | Type::ByVersion([(_, inner), ..]) => inner.plain(),
            plain => plain,
        }
    }

    /// The type of a member whose key is no private text.
    fn member(self, key: &[u8], versions: Versions) -> Option<Self> {
        match self {
            Type::AnyOf { alternatives, .. } => alternatives.iter().find_map(|of| of.member(key, versions)),
            Type::Object(shape) => match (shape.find(key).map(|slot| shape.field(slot)), shape.keys) {
                (Some(field), _) => (!(field.versions & versions).is_empty()).then_some(field.of),
                (None, Keys::Ids) => shape.others.filter(|_| !text::is_long(key)),
                (None, Keys::Named(names)) => shape.others.filter(|_| names.iter().any(|name| name.as_bytes() == key)),
                (None, Keys::Private) => None,
            },
            _ => None,
        }
    }
}

/// The value at the place with these [`keys`](Visibility::at), for a message.
pub(crate) fn shown<'t>(keys: &'static str, value: impl Json<'t>) -> impl Display {
    shown_if_any(keys, Some(value))
}

/// Like [`shown`], for a member that may be missing.
pub(crate) fn shown_if_any<'t>(keys: &'static str, value: Option<impl Json<'t>>) -> impl Display {
    fmt::from_fn(move |out| match value {
        Some(value) => Visibility::at(keys).show(value).fmt(out),
        None => out.write_str("missing"),
    })
}

/// An id or a reference, or a key that is in the finding's path. Nothing of a long one is shown.
pub(crate) fn shown_id(id: &(impl AsRef<[u8]> + ?Sized)) -> impl Display {
    text::quoted(id)
}
