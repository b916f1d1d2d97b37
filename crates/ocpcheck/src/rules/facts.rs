//! What the records of one batch leave for the rules that span batches.

use crate::index::{IdFacts, Ids};
use crate::schema::timestamp::{Instant, Instants};
use crate::schema::{Version, Versions};
use std::time::Duration;
use strum::{IntoStaticStr, VariantArray};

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
