//! The types that the schemas of the document, of `run` and of `flow` all use.

use super::Version::V0_2;
use super::shape::{Content, Words, optional};
use super::{Field, Shape, Type};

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
    optional("tier", TIER).since(V0_2),
    EXT,
]);
