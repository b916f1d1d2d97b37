//! The kinds of id, and the numbers that stand for ids.

use std::fmt;
use strum::{EnumCount, VariantArray};

/// A kind of id. Ids are unique within their namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount, VariantArray)]
pub(crate) enum Namespace {
    Node,
    Attempt,
    Group,
    Artifact,
}

impl fmt::Display for Namespace {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(["node", "attempt", "group", "artifact"][*self as usize])
    }
}

/// The number of an id within its namespace. Numbers are dense, so they index sets and arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Id(pub u32);

impl Id {
    /// An id that its closed namespace lacks.
    pub(super) const UNKNOWN: Self = Self(u32::MAX);
    /// The number of [`Mention::NONE`](super::Mention::NONE).
    pub(super) const NONE: Self = Self(u32::MAX - 1);
}
