//! What one batch says about ids.
//!
//! Every mention and link is charged before it is kept. Past the allowance they are only counted, so that the caller learns
//! what room to make before it has the record checked again.

use super::mentions::{Id, Mention, Mentions, Namespace};
use crate::json::Position;
use foldhash::fast::RandomState;
use std::borrow::Cow;
use strum::EnumCount;

/// How many kinds of link the index has room for.
pub(crate) const LINK_KINDS: usize = 10;

/// A fact about two ids, its subject and its object. A record can state a link, or expect that another record does.
pub(crate) trait Link {
    /// An end is a [`Mention`] while a batch is checked, and an [`Id`] in the final pass.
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
    /// The objects since the last [`Mention::NONE`] count, sorted.
    Set,
}

/// A set of the numbers of kinds of link, or of namespaces. A batch has few of them, and the others then cost nothing.
#[derive(Clone, Copy, Default)]
pub(super) struct Kinds(u16);

impl Kinds {
    #[inline(always)]
    pub fn insert(&mut self, number: usize) {
        self.0 |= 1 << number;
    }

    #[inline(always)]
    pub fn iter(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let first = std::num::NonZero::new(self.0)?.trailing_zeros();
            self.0 &= self.0 - 1;
            Some(first as usize)
        })
    }
}

/// What a mention takes at most, from the rule that notes it to the end of its commit or its replay: its entry, its
/// reference, its look-up, its place in a table, and the form in which it is spooled.
const PER_MENTION: usize = 88;
/// An id's text is held in the batch, and in a table or twice on its way to a spool.
const PER_BYTE: usize = 3;
/// A link is held in a list that doubles, once more with its ids numbered, and in the tail of a spool.
const PER_LINK: usize = 32;

/// What the rules have noted in a batch, whether or not there was room to keep it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Charge {
    pub bytes: usize,
    mentions: u32,
    links: u32,
}

impl Charge {
    #[inline(always)]
    fn with_mention(self, id: &[u8]) -> Self {
        Self { bytes: self.bytes + PER_MENTION + PER_BYTE * id.len(), mentions: self.mentions + 1, ..self }
    }

    /// The total length of the mentioned ids.
    pub(super) fn text(self) -> usize {
        (self.bytes - PER_MENTION * self.mentions as usize - PER_LINK * self.links as usize) / PER_BYTE
    }
}

/// The records of one batch that state a link which must be on no cycle, so that a cycle's finding can name them. Each
/// states one, within one namespace.
#[derive(Default)]
pub(super) struct LinkingRecords {
    /// The number of the namespace.
    pub namespace: u8,
    /// A bit for each record.
    pub bits: Vec<u8>,
}

/// What a worker must know of the index. It changes only while no batch is in flight.
#[derive(Clone, Copy, Default)]
pub(crate) struct Phase {
    /// For each namespace, whether all its ids have been defined.
    pub(super) closed: [bool; Namespace::COUNT],
    /// Whether the ids have left memory, and are numbered only at the end.
    pub(super) is_spilled: bool,
}

/// The fact that a record has an id. Records are counted from the start of the batch.
#[derive(Clone, Copy)]
pub(crate) struct Definition {
    pub record: u32,
    pub id: Mention,
}

/// The fact that a member of a record names an id.
#[derive(Clone, Copy)]
pub(crate) struct NotedReference {
    pub record: u32,
    pub id: Mention,
    pub namespace: Namespace,
    /// The caller's number for the member, below 32, and the place in it if it is a list.
    pub member: u8,
    pub item: u32,
}

/// The fact that a member of a record expects a link.
#[derive(Clone, Copy)]
pub(super) struct Expectation {
    pub record: u32,
    pub member: u8,
    pub ends: [Mention; 2],
}

/// A mention on its way to its number.
#[derive(Clone, Copy)]
pub(super) struct LookUp {
    pub hash: u64,
    /// The index of the mention's table among those of its stripe.
    pub table: u32,
    pub mention: u32,
}

/// A batch's facts with their ids numbered, in the form in which the index keeps them.
#[derive(Default)]
pub(super) struct Numbered {
    /// The ids that are named while their namespace is open, and the references to them.
    pub awaited: Vec<(Namespace, Id)>,
    pub forward: Vec<u8>,
    pub links: [Vec<u8>; LINK_KINDS],
    pub expected: [Vec<u8>; LINK_KINDS],
}

/// A batch's facts in the form in which they wait while the ids are spilled.
#[derive(Default)]
pub(super) struct Packed {
    /// The ids that are mentioned, for each shard.
    pub mentions: Vec<Vec<u8>>,
    pub rest: Vec<u8>,
    /// Scratch space for packing the references.
    pub references: Vec<u8>,
}

#[derive(Default)]
pub(crate) struct IdFacts {
    pub mentions: Mentions,
    /// The record that is being checked.
    pub record: u32,
    /// The bytes that the mentions may be charged, unless room has been granted.
    pub allowance: usize,
    charge: Charge,
    /// The mentions for which the caller has made room.
    granted: Option<Charge>,
    /// The position of each record, as if the input started with the batch. It is empty until one is needed.
    pub positions: Vec<Position>,
    /// The references into a closed namespace that name nothing.
    pub dangling: Vec<NotedReference>,
    pub(super) definitions: Vec<Definition>,
    pub references: Vec<NotedReference>,
    pub(super) referenced_namespaces: Kinds,
    pub(super) stated_kinds: Kinds,
    pub(super) expected_kinds: Kinds,
    pub(super) links: [Vec<[Mention; 2]>; LINK_KINDS],
    pub(super) linking_records: LinkingRecords,
    pub(super) expected: [Vec<Expectation>; LINK_KINDS],
    /// The number of each mention's id.
    pub(super) ids: Vec<Id>,
    /// Scratch space for numbering: the mentions of each stripe.
    pub(super) by_stripe: Vec<Vec<LookUp>>,
    pub(super) numbered: Numbered,
    pub(super) packed: Packed,
}

impl IdFacts {
    pub(super) fn reset(&mut self, hasher: &RandomState) {
        self.mentions.reset(hasher);
        self.positions.clear();
        self.dangling.clear();
        self.definitions.clear();
        self.references.clear();
        self.referenced_namespaces = Kinds::default();
        std::mem::take(&mut self.stated_kinds).iter().for_each(|kind| self.links[kind].clear());
        self.linking_records.bits.clear();
        std::mem::take(&mut self.expected_kinds).iter().for_each(|kind| self.expected[kind].clear());
        self.ids.clear();
        (self.charge, self.granted) = (Charge::default(), None);
    }

    pub fn charge(&self) -> Charge {
        self.charge
    }

    /// Whether mentions have been left out. The facts must then not be numbered or committed.
    #[inline(always)]
    pub fn is_overdrawn(&self) -> bool {
        self.charge.bytes > self.allowance && self.granted.is_none()
    }

    /// Lifts the allowance for a record that has been found to have this `charge`.
    pub fn grant(&mut self, charge: Charge) {
        self.granted = Some(charge);
    }

    pub fn is_granted(&self) -> bool {
        self.granted.is_some()
    }

    /// Charges a mention. Returns whether it may be kept.
    #[inline(always)]
    fn admits(&mut self, id: &[u8]) -> bool {
        self.charge = self.charge.with_mention(id);
        self.charge.bytes <= self.allowance || self.use_grant()
    }

    /// Charges a link. Returns whether it may be kept.
    #[inline(always)]
    fn admits_link(&mut self) -> bool {
        self.charge.bytes += PER_LINK;
        self.charge.links += 1;
        !self.is_overdrawn()
    }

    /// Sizes the lists at once, since doubling would take up to three times as much. It is not done before they need
    /// it, when the walker's sets are gone.
    #[cold]
    #[inline(never)]
    fn use_grant(&mut self) -> bool {
        let Some((mentions, text)) = self.granted.map(|it| (it.mentions as usize, it.text())) else { return false };
        self.mentions.reserve(mentions, text);
        self.references.reserve_exact(mentions.saturating_sub(self.references.len()));
        true
    }

    #[inline(always)]
    pub fn define(&mut self, namespace: Namespace, id: &[u8]) -> Mention {
        if !self.admits(id) {
            return Mention::NONE;
        }
        let id = self.mentions.add(namespace, id, false);
        self.definitions.push(Definition { record: self.record, id });
        id
    }

    /// Notes a reference to an id. `member` and `item` come back with the reference if it dangles.
    #[inline(always)]
    pub fn refer(&mut self, namespace: Namespace, id: &[u8], member: u8, item: u32) -> Mention {
        if !self.admits(id) {
            return Mention::NONE;
        }
        let id = self.mentions.add(namespace, id, true);
        self.referenced_namespaces.insert(namespace as usize);
        self.references.push(NotedReference { record: self.record, id, namespace, member, item });
        id
    }

    /// Refers once to each distinct one of `ids`, in their sorted order.
    pub fn refer_to_set<'t>(
        &mut self,
        namespace: Namespace,
        ids: impl Iterator<Item = Cow<'t, [u8]>> + Clone,
        member: u8,
    ) {
        let charge = ids.clone().fold(self.charge, |charge, id| charge.with_mention(&id));
        if charge.bytes > self.allowance && !self.is_granted() {
            self.charge = charge;
            return;
        }
        let mut sorted = Vec::with_capacity((charge.mentions - self.charge.mentions) as usize);
        sorted.extend(ids);
        sorted.sort_unstable();
        sorted.dedup();
        for id in sorted {
            self.refer(namespace, &id, member, 0);
        }
    }

    /// Mentions an id that neither is defined here nor needs to exist.
    pub fn mention(&mut self, namespace: Namespace, id: &[u8]) -> Mention {
        if self.admits(id) { self.mentions.add(namespace, id, false) } else { Mention::NONE }
    }

    /// Makes a mention comparable with others even if it names nothing.
    #[inline(always)]
    pub fn pin(&mut self, id: Mention) -> Mention {
        if let Some(entry) = self.mentions.entries.get_mut(id.0 as usize) {
            entry.is_pinned = true;
        }
        id
    }

    #[inline(always)]
    pub fn state<L: Link<End = Mention>>(&mut self, link: L) {
        if self.admits_link() {
            self.stated_kinds.insert(L::KIND.number);
            self.links[L::KIND.number].push(link.into_ends());
        }
    }

    /// States the record's one link that must be on no cycle, and notes the record, so that a cycle can be placed.
    #[inline(always)]
    pub fn state_acyclic<L: Link<End = Mention>>(&mut self, link: L) {
        let ends = link.into_ends();
        // Links are matched to their records by counting, so none may be dropped for lack of a number.
        self.pin(ends[0]);
        let (LinkingRecords { namespace, bits }, byte) = (&mut self.linking_records, self.record as usize / 8);
        if byte >= bits.len() {
            bits.resize(byte + 8, 0);
            *namespace = L::KIND.subject as u8;
        }
        bits[byte] |= 1 << (self.record % 8);
        self.state(L::from_ends(ends));
    }

    /// Keeps a link with the site of the record, for the final pass to compare with those that are stated.
    #[inline(always)]
    pub fn expect<L: Link<End = Mention>>(&mut self, link: L, member: u8) {
        if self.admits_link() {
            self.expected_kinds.insert(L::KIND.number);
            self.expected[L::KIND.number].push(Expectation { record: self.record, member, ends: link.into_ends() });
        }
    }

    /// Whether some fact will outlive the batch's bytes together with its site.
    pub fn needs_positions(&self, phase: Phase) -> bool {
        phase.is_spilled
            || self.expected_kinds.iter().next().is_some()
            || self.referenced_namespaces.iter().any(|namespace| !phase.closed[namespace])
    }

    #[inline(always)]
    pub(super) fn id(&self, mention: Mention) -> Id {
        mention.id(&self.ids)
    }

    /// The facts in words, with each id as its text, for comparing two ways of gathering them.
    #[cfg(feature = "internals")]
    pub fn describe(&self) -> String {
        let show = |id: Mention| {
            let entry = self.mentions.entries.get(id.0 as usize);
            entry.map(|entry| (entry.namespace, self.mentions.text_of(entry)))
        };
        let definitions: Vec<_> = self.definitions.iter().map(|it| (it.record, show(it.id))).collect();
        let references: Vec<_> =
            self.references.iter().map(|it| (it.record, show(it.id), it.member, it.item)).collect();
        let links = self.links.each_ref().map(|all| all.iter().map(|ends| ends.map(show)).collect::<Vec<_>>());
        let expected = (self.expected.each_ref())
            .map(|all| all.iter().map(|it| (it.record, it.member, it.ends.map(show))).collect::<Vec<_>>());
        format!("{definitions:?} {references:?} {links:?} {expected:?}")
    }
}
