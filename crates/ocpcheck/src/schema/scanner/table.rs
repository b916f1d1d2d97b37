//! The schema's tables, flattened for the scanner: each field of each object has a number.

use super::words::{self, Words};
use crate::json::Parser;
use crate::lazy::Lazy;
use crate::schema::document::{DOCUMENT, PRIVACY, PRODUCER, RUN};
use crate::schema::{Field, Shape, Type};

/// Fields and objects are numbered in one byte, so that arrays of this length need no bounds check.
pub(super) const NUMBERS: usize = 256;

/// The values that the scanner accepts for a field, as the walker does in every version.
#[derive(Clone, Copy)]
pub(super) enum Accepts {
    Nothing,
    /// A string of `min` to `max` code points.
    Text {
        min: u8,
        max: u16,
    },
    /// A word of this table.
    Word(&'static Words),
    Timestamp,
    /// Up to 15 digits.
    Integer {
        allows_zero: bool,
    },
    /// A number without a minus sign.
    Amount,
    Boolean,
    /// This prefix, then 12 lower-case hex digits.
    Hash(&'static &'static str),
    /// A string of up to `max` code points, any number, and a boolean if it `allows_boolean`.
    Scalar {
        max: u16,
        allows_boolean: bool,
    },
    /// The object of this number.
    Object(u8),
    /// The object of this number, as the first alternative of an `anyOf`. The walker judges it whole or not at all.
    Alternative(u8),
    /// An array of at least `min` items, or a pair, each of which is accepted for the field of this number.
    Array {
        items: u8,
        min: u8,
        is_pair: bool,
    },
    /// An object with any keys, each of whose values is accepted for the field of this number.
    Map(u8),
    /// Distinct strings, each of which is accepted for the field of this number.
    Set {
        items: u8,
        min: u8,
    },
    /// Any object.
    Opaque {
        is_ext: bool,
    },
}

#[derive(Clone, Copy)]
pub(super) struct FieldType {
    pub accepts: Accepts,
    pub or_null: bool,
}

impl FieldType {
    pub const NOTHING: Self = Self { accepts: Accepts::Nothing, or_null: false };
}

#[derive(Clone, Copy)]
pub(super) struct Object {
    pub shape: &'static Shape,
    /// The number of its first field. The two numbers before it are its own and [`Object::after_other`].
    pub first: u8,
}

impl Object {
    /// The number under which the scanner remembers what follows a member that is not a field.
    #[inline(always)]
    pub fn after_other(number: u8) -> u8 {
        number + 1
    }
}

pub(super) struct ScanTable {
    pub types: [FieldType; NUMBERS],
    pub objects: [Object; NUMBERS],
    /// The numbers of the objects at which a scan can start.
    roots: Vec<u8>,
    count: usize,
    /// The objects whose fields are being numbered. One that nests in itself, as a workflow does, goes to the walker.
    open: Vec<&'static Shape>,
}

/// The table of the lists' records.
pub(super) static RECORDS: Lazy<ScanTable> = Lazy::new(|| {
    ScanTable::new(DOCUMENT.fields.iter().filter_map(|field| match field.of {
        Type::Array { items: &Type::Object(shape), .. } => Some(shape),
        _ => None,
    }))
});

/// The table of the top-level members that every run has.
pub(super) static HEADER: Lazy<ScanTable> = Lazy::new(|| ScanTable::new([&PRODUCER, &PRIVACY, &RUN]));

impl ScanTable {
    fn new(roots: impl IntoIterator<Item = &'static Shape>) -> Self {
        let mut table = Self {
            types: [FieldType::NOTHING; NUMBERS],
            objects: [Object { shape: &DOCUMENT, first: 0 }; NUMBERS],
            roots: Vec::new(),
            count: 0,
            open: Vec::new(),
        };
        let parser = &mut Parser::default();
        table.roots = roots.into_iter().map(|shape| table.add_object(shape, parser)).collect();
        table
    }

    /// The number of an object at which a scan can start.
    pub fn root(&self, shape: &Shape) -> u8 {
        let has_shape = |&number: &u8| std::ptr::eq(self.objects[usize::from(number)].shape, shape);
        self.roots.iter().copied().find(has_shape).expect("the table starts at this shape")
    }

    fn take_numbers(&mut self, count: usize) -> u8 {
        self.count += count;
        // The scanner keeps the last two numbers for its own use.
        assert!(self.count <= NUMBERS - 2, "the objects have more fields than one byte can number");
        (self.count - count) as u8
    }

    fn add_object(&mut self, shape: &'static Shape, parser: &mut Parser) -> u8 {
        let number = self.take_numbers(2 + shape.fields.len());
        self.objects[usize::from(number)] = Object { shape, first: number + 2 };
        self.open.push(shape);
        for (field, index) in shape.fields.iter().zip(usize::from(number) + 2..) {
            self.types[index] = self.field_type(field, parser);
        }
        self.open.pop();
        number
    }

    /// Numbers the items of an array, or the values of a map.
    fn add_part(&mut self, whole: &Field, of: Type, parser: &mut Parser) -> u8 {
        let (number, mut part) = (self.take_numbers(1), *whole);
        part.of = of;
        self.types[usize::from(number)] = self.field_type(&part, parser);
        number
    }

    fn field_type(&mut self, field: &Field, parser: &mut Parser) -> FieldType {
        let (of, or_null) = match field.of {
            Type::Nullable(&inner) | Type::AnyOf { alternatives: &[inner, Type::Null], .. } => (inner, true),
            of => (of, false),
        };
        let or_null = or_null || matches!(of, Type::SignalValue { .. });
        let accepts = match of {
            // A receipt is rare, and has more fields than there are numbers left.
            Type::Object(_) if field.name == "receipt" => Accepts::Nothing,
            _ if !words::of(&of).is_empty() => Accepts::Word(Box::leak(Box::new(Words::new(field, parser)))),
            Type::Text { min: min @ ..=1, max, .. } => {
                Accepts::Text { min: min as u8, max: max.min(u16::MAX.into()) as u16 }
            }
            Type::Timestamp => Accepts::Timestamp,
            Type::Integer { min: min @ ..=1 } => Accepts::Integer { allows_zero: min == 0 },
            Type::Number { min: ..=0.0, max: f64::INFINITY } => Accepts::Amount,
            Type::Boolean => Accepts::Boolean,
            Type::Hash { prefix, .. } => Accepts::Hash(Box::leak(Box::new(prefix))),
            Type::Feature => Accepts::Scalar { max: u16::MAX, allows_boolean: true },
            Type::SignalValue { max } => {
                Accepts::Scalar { max: max.min(u16::MAX.into()) as u16, allows_boolean: false }
            }
            Type::Object(shape @ Shape { others: None, .. }) if !or_null => {
                Accepts::Object(self.add_object(shape, parser))
            }
            Type::Object(shape @ Shape { others: None, .. })
            | Type::AnyOf { alternatives: &[Type::Object(shape @ Shape { others: None, .. }), ..], .. }
                if !self.open.iter().any(|&open| std::ptr::eq(open, shape)) =>
            {
                Accepts::Alternative(self.add_object(shape, parser))
            }
            Type::Object(Shape { others: Some(values), fields: [], .. }) => {
                Accepts::Map(self.add_part(field, *values, parser))
            }
            Type::Array { items: items @ Type::Text { .. }, min: min @ ..=1, unique: true } => {
                Accepts::Set { items: self.add_part(field, *items, parser), min: min as u8 }
            }
            Type::Array { items, min: min @ ..=1, unique: false } => {
                Accepts::Array { items: self.add_part(field, *items, parser), min: min as u8, is_pair: false }
            }
            Type::Pair(items) => Accepts::Array { items: self.add_part(field, *items, parser), min: 2, is_pair: true },
            Type::Opaque => Accepts::Opaque { is_ext: field.name == "ext" },
            _ => Accepts::Nothing,
        };
        FieldType { accepts, or_null }
    }
}
