//! Facts about two ids, such as a dependency edge.

use super::Namespace;

/// How many kinds of link the index has room for.
pub(crate) const LINK_KINDS: usize = 10;

/// A fact about two ids, its subject and its object. A record can state a link, or expect that another record does.
pub(crate) trait Link {
    /// An end is a [`Mention`](super::Mention) while a batch is checked, and an [`Id`](super::Id) in the final pass.
    type End;

    const KIND: LinkKind;

    fn from_ends(ends: [Self::End; 2]) -> Self;

    /// The subject, then the object.
    fn into_ends(self) -> [Self::End; 2];
}

#[derive(Clone, Copy)]
pub(crate) struct LinkKind {
    /// The kind's own number, below [`LINK_KINDS`].
    pub number: usize,
    pub subject: Namespace,
    pub row: Row,
}

/// Which of the objects that are stated for one subject count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Row {
    /// Every object counts, in document order.
    All,
    /// Only the last object counts.
    Last,
    /// The objects since the last [`Mention::NONE`](super::Mention::NONE) count, sorted.
    Set,
}
