//! The vocabulary in which the schema tables are written, and the types that all of the tables use.

use super::{Version, Versions};

pub(crate) type Words = &'static [&'static str];

/// What the schema asks of one value.
#[derive(Clone, Copy)]
pub(crate) enum Type {
    Any,
    /// `ocp`. A schema applies only to the version that selects it, so its `const` always holds.
    Version,
    Boolean,
    /// A string of `min` to `max` code points, where `min` is 0 or 1.
    Text {
        min: usize,
        max: usize,
        content: Content,
    },
    /// A string from an open vocabulary: a word that is not `recommended` draws a warning.
    Vocabulary {
        max: usize,
        recommended: Words,
    },
    Enum(Words),
    Timestamp,
    /// This prefix, then 12 lower-case hex digits.
    Hash {
        prefix: &'static str,
        /// The hash's form in words, for a message.
        form: &'static str,
    },
    Integer {
        min: u64,
    },
    Number {
        min: f64,
        max: f64,
    },
    /// A string, a number or a boolean.
    Feature,
    /// A string of at most `max` code points, a number or null.
    SignalValue {
        max: usize,
    },
    Object(&'static Shape),
    /// An object whose members are not looked at.
    Opaque,
    Array {
        items: &'static Type,
        min: usize,
        unique: bool,
    },
    /// An array of exactly two items.
    Pair(&'static Type),
    Null,
    /// `"type": [T, "null"]`: the constraints of `T` are reported one by one.
    Nullable(&'static Type),
    /// `anyOf`: one error if no alternative holds, whatever is wrong inside.
    AnyOf {
        alternatives: &'static [Type],
        expected: &'static str,
    },
    /// A type for each set of versions, where they differ.
    ByVersion(&'static [(Versions, Type)]),
}

/// What a [`Type::Text`] holds, which decides what a report may show of it.
#[derive(Clone, Copy)]
pub(crate) enum Content {
    /// Free text, such as a title, a path or a command.
    Private,
    /// An id or a reference; or the producer's name or version.
    Id,
    /// The hash of a commit.
    Commit,
}

/// What the keys of an object's other members are, which decides whether a report may show them and their values.
#[derive(Clone, Copy)]
pub(crate) enum Keys {
    Private,
    Ids,
    /// The schema names these keys. Any others are private.
    Named(Words),
}

/// Whether a text has the form of a [`Type::Hash`] with this prefix.
pub(super) fn is_hash(text: &[u8], prefix: &str) -> bool {
    let digits = text.strip_prefix(prefix.as_bytes()).filter(|digits| digits.len() == 12);
    digits.is_some_and(|digits| digits.iter().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f')))
}

/// The `max` of a string that the schema does not cap.
pub(crate) const UNCAPPED: usize = usize::MAX;

#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub name: &'static str,
    pub of: Type,
    /// The versions that have the field. To the others it is an unknown member.
    pub versions: Versions,
    pub required: bool,
    ends: KeyEnds,
}

pub(crate) const fn optional(name: &'static str, of: Type) -> Field {
    assert!(name.len() <= 24, "`Shape::find` compares three words of 8 bytes");
    Field { name, of, versions: Versions::ALL, required: false, ends: KeyEnds::of(name.as_bytes()) }
}

pub(crate) const fn required(name: &'static str, of: Type) -> Field {
    Field { required: true, ..optional(name, of) }
}

impl Field {
    pub const fn since(self, version: Version) -> Self {
        Self { versions: Versions::since(version), ..self }
    }
}

/// A string that no report shows.
pub(super) const fn text(max: usize) -> Type {
    Type::Text { min: 0, max, content: Content::Private }
}

/// A string that reports may show.
pub(super) const fn id(max: usize) -> Type {
    Type::Text { min: 0, max, content: Content::Id }
}

pub(super) const fn array(items: &'static Type) -> Type {
    Type::Array { items, min: 0, unique: false }
}

pub(super) const fn set(items: &'static Type, min: usize) -> Type {
    Type::Array { items, min, unique: true }
}

pub(super) const ID: Type = Type::Text { min: 1, max: 200, content: Content::Id };
pub(super) const REFERENCE: Type = id(200);
pub(super) const SHORT_TEXT: Type = text(500);
pub(super) const COUNT: Type = Type::Integer { min: 0 };
pub(super) const ORDINAL: Type = Type::Integer { min: 1 };
pub(super) const AMOUNT: Type = Type::Number { min: 0.0, max: f64::INFINITY };
pub(super) const EXT: Field = optional("ext", Type::Opaque);

pub(crate) const TIERS: Words = &["verified", "heuristic", "reported"];
pub(super) const TIER: Type = Type::Enum(TIERS);
pub(super) const OUTCOME_TIERS: Words = &["verified", "reported", "heuristic", "asserted"];

pub(super) static MODEL_REF: Shape = Shape::new(&[
    optional("raw", text(200)),
    optional("id", text(200)),
    optional("family", text(100)),
    optional("provider", text(100)),
    optional("tier", TIER).since(Version::V0_2),
    EXT,
]);

/// A key's length with its first and last bytes. It tells keys of up to 16 bytes apart without a loop.
#[derive(Clone, Copy, PartialEq, Eq)]
struct KeyEnds(u64, u64, usize);

impl KeyEnds {
    #[inline(always)]
    const fn of(key: &[u8]) -> Self {
        if let (Some(head), Some(tail)) = (key.first_chunk(), key.last_chunk()) {
            Self(u64::from_le_bytes(*head), u64::from_le_bytes(*tail), key.len())
        } else if let (Some(head), Some(tail)) = (key.first_chunk(), key.last_chunk()) {
            Self(u32::from_le_bytes(*head) as u64, u32::from_le_bytes(*tail) as u64, key.len())
        } else if let (Some(head), Some(tail)) = (key.first(), key.last()) {
            Self(*head as u64 | (key[key.len() / 2] as u64) << 8, *tail as u64, key.len())
        } else {
            Self(0, 0, 0)
        }
    }

    #[inline(always)]
    const fn bucket(self, multiplier: u64) -> usize {
        (self.0.wrapping_add(self.1.rotate_left(23)).wrapping_mul(multiplier) >> (64 - BUCKETS.ilog2())) as usize
    }
}

const BUCKETS: usize = 128;
pub(super) const MAX_FIELDS: usize = 24;
const NO_FIELD: u8 = u8::MAX;

/// An `if`/`then` of the schema.
#[derive(Clone, Copy)]
pub(crate) enum Conditional {
    /// When member `when` is the string `is`, the members `then` are required.
    Requires { when: Slot, is: &'static str, then: &'static [Slot] },
    /// When member `when` is true, member `then` must be null.
    Nulls { when: Slot, then: Slot },
}

/// What the schema asks of an object.
pub(crate) struct Shape {
    pub fields: &'static [Field],
    /// The type of the members that are no fields: the schema's `additionalProperties`.
    pub others: Option<Type>,
    pub(super) keys: Keys,
    pub conditional: Option<(Versions, Conditional)>,
    /// A bit for each required field.
    pub(super) required: u32,
    /// A perfect hash from keys to fields, found at compile time.
    multiplier: u64,
    buckets: [u8; BUCKETS],
}

/// A field's index in its shape.
#[derive(Clone, Copy)]
pub(crate) struct Slot(pub(super) usize);

impl Slot {
    pub fn index(self) -> usize {
        self.0
    }

    /// The slot of the field with this name. It fails to compile if there is none.
    pub(super) const fn among(fields: &[Field], name: &str) -> Self {
        let mut index = 0;
        while !fields[index].name.as_bytes().eq_ignore_ascii_case(name.as_bytes()) {
            index += 1;
        }
        Self(index)
    }
}

impl Shape {
    pub const fn new(fields: &'static [Field]) -> Self {
        assert!(fields.len() <= MAX_FIELDS);
        let mut multiplier: u64 = 0x9E37_79B9_7F4A_7C15;
        'search: loop {
            multiplier = multiplier.wrapping_mul(0xD134_2543_DE82_EF95).wrapping_add(2);
            let (mut buckets, mut required, mut index) = ([NO_FIELD; BUCKETS], 0, 0);
            while index < fields.len() {
                let bucket = fields[index].ends.bucket(multiplier);
                if buckets[bucket] != NO_FIELD {
                    continue 'search;
                }
                buckets[bucket] = index as u8;
                required |= (fields[index].required as u32) << index;
                index += 1;
            }
            return Self {
                fields,
                others: None,
                keys: Keys::Private,
                conditional: None,
                required,
                multiplier,
                buckets,
            };
        }
    }

    pub const fn others(self, keys: Keys, of: Type) -> Self {
        Self { others: Some(of), keys, ..self }
    }

    pub const fn conditional(self, versions: Versions, conditional: Conditional) -> Self {
        Self { conditional: Some((versions, conditional)), ..self }
    }

    pub const fn slot(&self, name: &str) -> Slot {
        Slot::among(self.fields, name)
    }

    #[inline(always)]
    pub fn find(&self, key: &[u8]) -> Option<Slot> {
        let middle = |key: &[u8]| key.get(8..)?.first_chunk::<8>().copied();
        let ends = KeyEnds::of(key);
        let index = usize::from(self.buckets[ends.bucket(self.multiplier)]);
        let field = self.fields.get(index).filter(|_| index < MAX_FIELDS)?;
        (field.ends == ends && (key.len() <= 16 || middle(field.name.as_bytes()) == middle(key))).then_some(Slot(index))
    }

    /// Every slot, in order.
    pub fn slots(&self) -> impl Iterator<Item = Slot> + use<> {
        (0..self.fields.len()).map(Slot)
    }

    pub fn field(&self, slot: Slot) -> &'static Field {
        &self.fields[slot.0]
    }
}

/// The slots whose bits are set.
#[inline]
pub(super) fn slots(mut bits: u32) -> impl Iterator<Item = Slot> {
    std::iter::from_fn(move || {
        let slot = (bits != 0).then(|| Slot(bits.trailing_zeros() as usize));
        bits &= bits.wrapping_sub(1);
        slot
    })
}

impl Type {
    /// The JSON type, for a message.
    pub fn name(&self) -> &'static str {
        match self {
            Type::Boolean => "true or false",
            Type::Integer { .. } => "an integer",
            Type::Number { .. } => "a number",
            Type::Feature => "a string, a number or a boolean",
            Type::SignalValue { .. } => "a string, a number or null",
            Type::Object(_) | Type::Opaque => "an object",
            Type::Array { .. } | Type::Pair(_) => "an array",
            Type::Null => "null",
            _ => "a string",
        }
    }

    /// The types that describe a value of this type in some version, or a part of such a value.
    pub(super) fn parts(&self) -> Vec<&'static Type> {
        match *self {
            Type::Object(shape) => shape.fields.iter().map(|field| &field.of).chain(&shape.others).collect(),
            Type::Array { items: part, .. } | Type::Pair(part) | Type::Nullable(part) => vec![part],
            Type::AnyOf { alternatives, .. } => alternatives.iter().collect(),
            Type::ByVersion(variants) => variants.iter().map(|(_, variant)| variant).collect(),
            _ => Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::schema::document::{ATTEMPT, COST};

    #[test]
    fn a_key_one_byte_off_names_no_field() {
        for shape in [&ATTEMPT, &COST] {
            assert!(shape.find(b"").is_none());
            for field in shape.fields {
                assert_eq!(shape.find(field.name.as_bytes()).map(|slot| shape.field(slot).name), Some(field.name));
                for (at, byte) in (0..field.name.len()).flat_map(|at| (b'A'..=b'Z').map(move |byte| (at, byte))) {
                    let mut key = field.name.as_bytes().to_vec();
                    key[at] = byte;
                    assert!(shape.find(&key).is_none(), "{}", String::from_utf8_lossy(&key));
                }
            }
        }
    }
}
