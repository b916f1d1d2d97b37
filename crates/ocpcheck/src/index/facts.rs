//! What one batch says about ids.

use super::ids::Probe;
use super::journal::{self, Origin, Site};
use super::keys::{Key, Keys};
use super::{Ids, Namespace, Phase};
use crate::json::Position;
use crate::spill::{Pack, Unpacker};
use strum::{EnumCount, VariantArray};

/// The number of an id that is not in its closed namespace.
pub(super) const UNKNOWN: u32 = u32::MAX;
/// The number of [`Key::NONE`].
pub(super) const NOTHING: u32 = u32::MAX - 1;

/// Pairs of ids, kept for the final pass.
#[derive(Clone, Copy, EnumCount, VariantArray)]
pub(crate) enum Relation {
    /// An edge's `from` and `to`.
    Dependency,
    /// A group and its parent.
    Parent,
    /// An edge's `to` and `from`, in that order because one node may launch millions.
    Launch,
    /// An attempt and its node.
    AttemptNode,
    /// An artifact and its producer.
    Producer,
    /// An artifact and one of its consumers. [`Key::NONE`] starts a new list.
    Consumer,
}

impl Relation {
    /// The namespace of a pair's first id.
    pub(super) fn namespace(self) -> Namespace {
        match self {
            Relation::Dependency | Relation::Launch => Namespace::Node,
            Relation::Parent => Namespace::Group,
            Relation::AttemptNode => Namespace::Attempt,
            Relation::Producer | Relation::Consumer => Namespace::Artifact,
        }
    }
}

/// Pairs of ids that the final pass compares with a [`Relation`]. Each keeps its site.
#[derive(Clone, Copy, EnumCount)]
pub(crate) enum Claim {
    /// An attempt ran at a node.
    RanAt,
    /// An attempt launched one at a node.
    Launched,
    /// An artifact has this producer.
    ProducedBy,
    /// An artifact has this consumer.
    ConsumedBy,
}

/// `first` is a key. `second` is a key too, but in a reference it is the caller's own.
#[derive(Clone, Copy)]
pub(crate) struct Fact {
    pub record: u32,
    pub tag: u8,
    pub first: u32,
    pub second: u32,
}

/// A batch's facts with their ids numbered, in the form in which the index keeps them.
#[derive(Default)]
pub(super) struct Digest {
    /// The ids that are named while their namespace is open.
    pub awaited: Vec<(Namespace, u32)>,
    pub references: Vec<u8>,
    pub claims: [Vec<u8>; Claim::COUNT],
    pub relations: [Vec<u8>; Relation::COUNT],
}

pub(crate) struct Facts {
    pub keys: Keys,
    /// The record that is being checked, counted from the start of the batch.
    pub record: u32,
    /// Of each record. Empty until somebody needs them.
    pub positions: Vec<Position>,
    /// The references into a closed namespace that name nothing.
    pub dangling: Vec<Fact>,
    pub(super) definitions: Vec<Fact>,
    references: Vec<Fact>,
    claims: [Vec<Fact>; Claim::COUNT],
    relations: [Vec<Fact>; Relation::COUNT],
    /// Of each key.
    pub(super) numbers: Vec<u32>,
    /// Scratch space for numbering, by stripe.
    pub(super) probes: Vec<Vec<Probe>>,
    pub(super) digest: Digest,
}

impl Facts {
    pub fn new(ids: &Ids<'_>) -> Self {
        let (record, positions, dangling, definitions, references, claims, relations, numbers, probes, digest) =
            Default::default();
        let keys = Keys::new(ids.hasher.clone());
        Self { keys, record, positions, dangling, definitions, references, claims, relations, numbers, probes, digest }
    }

    pub fn clear(&mut self) {
        self.keys.clear();
        self.positions.clear();
        self.dangling.clear();
        self.numbers.clear();
        self.lists_mut().for_each(Vec::clear);
    }

    fn lists(&self) -> impl Iterator<Item = &Vec<Fact>> {
        [&self.definitions, &self.references].into_iter().chain(&self.claims).chain(&self.relations)
    }

    fn lists_mut(&mut self) -> impl Iterator<Item = &mut Vec<Fact>> {
        [&mut self.definitions, &mut self.references].into_iter().chain(&mut self.claims).chain(&mut self.relations)
    }

    #[inline]
    pub fn define(&mut self, namespace: Namespace, id: &[u8]) -> Key {
        let key = self.keys.add(namespace, id);
        self.definitions.push(Fact { record: self.record, tag: 0, first: key.0, second: 0 });
        key
    }

    /// `tag` and `item` come back with the reference if it dangles.
    #[inline(always)]
    pub fn refer(&mut self, namespace: Namespace, id: &[u8], tag: u8, item: u32) -> Key {
        let key = self.keys.add(namespace, id);
        self.references.push(Fact { record: self.record, tag, first: key.0, second: item });
        key
    }

    #[inline]
    pub fn claim(&mut self, claim: Claim, tag: u8, first: Key, second: Key) {
        self.claims[claim as usize].push(Fact { record: self.record, tag, first: first.0, second: second.0 });
    }

    #[inline]
    pub fn relate(&mut self, relation: Relation, first: Key, second: Key) {
        self.relations[relation as usize].push(Fact { record: 0, tag: 0, first: first.0, second: second.0 });
    }

    /// Whether some fact will outlive the batch's bytes together with its site.
    pub fn needs_positions(&self, phase: Phase) -> bool {
        let is_open = |fact: &Fact| !phase.closed[self.keys.namespace(Key(fact.first)) as usize];
        let has_claims = self.claims.iter().any(|claims| !claims.is_empty());
        let has_open_keys = || self.keys.entries.iter().any(|entry| !phase.closed[entry.namespace as usize]);
        phase.evicted || has_claims || has_open_keys() && self.references.iter().any(is_open)
    }

    pub(super) fn site(&self, fact: &Fact, origin: Origin) -> Site {
        let (index, position) = (origin.first + u64::from(fact.record), self.positions[fact.record as usize]);
        Site { list: origin.list, index, position, tag: fact.tag, first: self.numbers[fact.first as usize], second: 0 }
    }

    /// Fills the digest, once the keys have their numbers. `dangles` knows the answer for a closed namespace.
    pub(super) fn digest(&mut self, dangles: impl Fn(Namespace, u32) -> Option<bool>) {
        let Self { keys, numbers, positions, digest, .. } = self;
        let number = |key: u32| numbers.get(key as usize).copied().unwrap_or(NOTHING);

        let mut any_dangles = false;
        digest.awaited.clear();
        for (entry, &number) in keys.entries.iter().zip(&*numbers) {
            match dangles(entry.namespace, number) {
                None => digest.awaited.push((entry.namespace, number)),
                Some(dangles) => any_dangles |= dangles,
            }
        }

        let unsettled = if any_dangles || !digest.awaited.is_empty() { &self.references[..] } else { &[] };
        let forward = unsettled.iter().filter_map(|fact| {
            match dangles(keys.namespace(Key(fact.first)), number(fact.first)) {
                None => return Some(Fact { first: number(fact.first), ..*fact }),
                Some(true) => self.dangling.push(*fact),
                Some(false) => {}
            }
            None
        });
        journal::encode(forward, positions, &mut digest.references);

        let renumber = |fact: &Fact| {
            Some(Fact { first: number(fact.first), second: number(fact.second), ..*fact })
                .filter(|fact| fact.first != UNKNOWN)
        };
        for (claims, out) in self.claims.iter().zip(&mut digest.claims) {
            journal::encode(claims.iter().filter_map(renumber), positions, out);
        }
        for (pairs, out) in self.relations.iter().zip(&mut digest.relations) {
            out.clear();
            for pair in pairs.iter().filter_map(renumber) {
                out.extend_from_slice([pair.first.to_ne_bytes(), pair.second.to_ne_bytes()].as_flattened());
            }
        }
    }

    /// Writes all but the keys.
    pub(super) fn pack(&self, out: &mut Vec<u8>) {
        out.pack(self.positions.len() as u64);
        self.positions.iter().fold(Position::START, |previous, &position| {
            out.pack_position(position, previous);
            position
        });
        for list in self.lists() {
            out.pack(list.len() as u64);
            list.iter().fold(0, |previous, fact| {
                for number in [fact.record - previous, fact.tag.into(), fact.first, fact.second] {
                    out.pack(number);
                }
                fact.record
            });
        }
    }

    pub(super) fn unpack(&mut self, packed: &mut Unpacker<'_>) {
        let mut position = Position::START;
        for _ in 0..packed.number() {
            position = packed.position(position);
            self.positions.push(position);
        }
        for list in self.lists_mut() {
            let mut record = 0;
            for _ in 0..packed.number() {
                record += packed.small();
                list.push(Fact { record, tag: packed.small() as u8, first: packed.small(), second: packed.small() });
            }
        }
    }
}
