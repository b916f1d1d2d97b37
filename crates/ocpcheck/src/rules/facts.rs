//! What the records of one batch leave for the rules that span batches.

use crate::index::{IdFacts, Ids, LINK_KINDS, Mention, Namespace};
use crate::schema::timestamp::{Instant, Instants};
use crate::schema::{Version, Versions};
use std::time::Duration;
use strum::{EnumCount, IntoStaticStr, VariantArray};

#[derive(Default)]
pub(crate) struct Facts {
    pub ids: IdFacts,
    pub times: Times,
    pub(super) instants: Instants,
    pub elements: Elements,
}

impl Facts {
    /// Forgets all facts, to gather those of another batch of the document that has these `ids`.
    pub fn reset(&mut self, ids: &Ids<'_>) {
        ids.reset(&mut self.ids);
        (self.times.first, self.times.last, self.elements.bits) = (None, None, 0);
        self.times.early.clear();
        self.elements.firsts.clear();
    }
}

/// The times of a batch's events. Those that cannot be read are left out.
#[derive(Debug, Default)]
pub(crate) struct Times {
    /// The time of the batch's first event, with the index of that event.
    pub(super) first: Option<(u32, Instant)>,
    pub(super) last: Option<Instant>,
    pub(super) early: Vec<Early>,
}

/// An event that is earlier than the one before it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Early {
    pub record: u32,
    pub(super) by: Duration,
}

/// What a capability speaks of. Its name in snake case is the capability's key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Element {
    Groups,
    Events,
    Artifacts,
    EdgesDep,
    EdgesSpawn,
    EdgesLaunch,
    EdgesArtifact,
    CostUsd,
    CostTokens,
    OutcomeEvidence,
    Task,
    /// A configuration in 0.3, where only `run` can have one.
    #[strum(serialize = "configuration")]
    RunConfiguration,
    /// A configuration from 0.4 on, where the `flow` of a flow document can have one too.
    Configuration,
    Signals,
    Slate,
    Receipt,
    Flow,
}

impl Element {
    pub(super) fn name(self) -> &'static str {
        self.into()
    }

    /// The bits of the elements that have this capability's key, `among` some bits.
    pub(super) fn bits_named(key: &[u8], among: u32) -> u32 {
        let elements = Self::VARIANTS.iter().filter(|element| among & element.bit() != 0);
        elements.filter(|element| element.name().as_bytes() == key).map(|element| element.bit()).sum()
    }

    /// The versions in which E180 covers the element.
    pub(super) fn versions(self) -> Versions {
        match self {
            Element::RunConfiguration => Versions::only(Version::V0_3),
            Element::Configuration | Element::Flow => Versions::since(Version::V0_4),
            Element::Task | Element::Signals | Element::Slate | Element::Receipt => Versions::since(Version::V0_3),
            _ => Versions::since(Version::V0_2),
        }
    }

    pub(super) fn bit(self) -> u32 {
        1 << self as u8
    }
}

/// The elements that a batch has.
#[derive(Debug, Default)]
pub(crate) struct Elements {
    bits: u32,
    /// Each element with the first record that has it.
    pub firsts: Vec<(u32, Element)>,
}

impl Elements {
    #[inline(always)]
    pub(super) fn lacks(&self, element: Element) -> bool {
        self.bits & element.bit() == 0
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, element: Element, record: u32) {
        if self.lacks(element) {
            self.bits |= element.bit();
            self.firsts.push((record, element));
        }
    }
}

/// Numbers the kinds of link between ids that rules keep in the index. Each is defined in the file of its rule.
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
pub(super) fn mention_name(name: &[u8], facts: &mut IdFacts) -> Mention {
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
                number: $crate::rules::facts::KindNumber::$name as usize,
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
