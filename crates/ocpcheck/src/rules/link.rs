//! Declares the kinds of link between ids that rules keep in the index. Each is defined in the file of its rule.

use crate::index::{IdFacts, LINK_KINDS, Mention, Namespace};
use strum::EnumCount;

/// Gives each kind its number.
#[derive(EnumCount)]
pub(super) enum KindNumber {
    Dependency,
    Parent,
    RanAt,
    LaunchedBy,
    Launch,
    Produced,
    Consumed,
    Vertex,
    Takes,
}

const _: () = assert!(KindNumber::COUNT <= LINK_KINDS);

/// Gets a number for a name that is no record's id. Being only mentioned, it cannot be taken for one. It stands among
/// the artifacts' ids because no search for cycles, whose memory grows with the numbers, runs over those.
pub(super) fn name(name: &[u8], facts: &mut IdFacts) -> Mention {
    let mention = facts.mention(Namespace::Artifact, name);
    facts.pin(mention)
}

/// `Name { subject in Namespace, object }, Row` defines a struct with those two fields, and makes it a
/// [`Link`](crate::index::Link). The [`Row`](crate::index::Row) says which objects of one subject count.
macro_rules! define_link {
    ($(#[$doc:meta])* $name:ident { $subject:ident in $namespace:ident, $object:ident }, $row:ident) => {
        $(#[$doc])*
        pub(super) struct $name<End = $crate::index::Id> {
            pub $subject: End,
            pub $object: End,
        }

        impl<End> $crate::index::Link for $name<End> {
            type End = End;

            const KIND: $crate::index::LinkKind = $crate::index::LinkKind {
                number: $crate::rules::link::KindNumber::$name as usize,
                subject: $crate::index::Namespace::$namespace,
                row: $crate::index::Row::$row,
            };

            fn from_ends([$subject, $object]: [End; 2]) -> Self {
                Self { $subject, $object }
            }

            fn into_ends(self) -> [End; 2] {
                [self.$subject, self.$object]
            }
        }
    };
}

pub(super) use define_link;
