//! The form in which a batch's facts are spooled once the ids have left memory.

use super::facts::Expectation;
use super::mentions::Mentioned;
use super::{Definition, Id, IdFacts, Mention, Namespace, NotedReference};
use crate::halt::{Halt, Result};
use crate::json::Position;
use crate::spill::{Pack, SpoolReader, Unpacker};
use strum::{EnumCount, VariantArray};

/// A mention's shard and namespace are packed in one byte, so there can be no more shards than this.
pub(super) const MOST_SHARDS: usize = 256 / Namespace::COUNT;

/// Fills [`IdFacts::packed`]. `shard_of` gives the shard of a hash.
pub(super) fn pack(facts: &mut IdFacts, shards: usize, shard_of: impl Fn(u64) -> usize) {
    let (by_shard, out) = (&mut facts.packed.mentions, &mut facts.packed.rest);
    by_shard.resize_with(shards, Vec::new);
    by_shard.iter_mut().for_each(Vec::clear);
    out.clear();
    out.pack(facts.mentions.entries.len() as u64);
    for entry in &facts.mentions.entries {
        let shard = shard_of(entry.hash);
        by_shard[shard].push(entry.namespace as u8);
        by_shard[shard].pack_bytes(facts.mentions.text_of(entry));
        out.push((shard * Namespace::COUNT + entry.namespace as usize) as u8);
    }
    out.pack(facts.positions.len() as u64);
    facts.positions.iter().fold(Position::START, |previous, &position| {
        out.pack_position(position, previous);
        position
    });
    pack_all(&facts.definitions, out, |it| (it.record, [it.id.0]));
    let references = &mut facts.packed.references;
    references.clear();
    pack_all(&facts.references, references, |it| (it.record, [it.id.0, it.member.into(), it.item]));
    out.pack_bytes(references);
    out.pack(facts.linking_records.namespace);
    out.pack_bytes(&facts.linking_records.bits);
    for (links, expected) in facts.links.iter().zip(&facts.expected) {
        pack_all(links, out, |ends| (ends[0].0, [ends[1].0]));
        pack_all(expected, out, |it| (it.record, [it.member.into(), it.ends[0].0, it.ends[1].0]));
    }
}

/// Packs items as their `numbers`. The first number changes little from item to item, so its difference is packed.
#[inline]
fn pack_all<T, const N: usize>(items: &[T], out: &mut Vec<u8>, numbers: impl Fn(&T) -> (u32, [u32; N])) {
    out.pack(items.len() as u64);
    items.iter().map(numbers).fold(0, |previous, (first, others)| {
        out.pack(first.wrapping_sub(previous));
        others.into_iter().for_each(|number| out.pack(number));
        first
    });
}

#[inline]
fn unpack_all<T, const N: usize>(items: &mut Vec<T>, packed: &mut Unpacker<'_>, item: impl Fn(u32, [u32; N]) -> T) {
    let mut first = 0u32;
    items.extend((0..packed.small()).map(|_| {
        first = first.wrapping_add(packed.small());
        item(first, std::array::from_fn(|_| packed.small()))
    }));
}

/// Begins to undo [`pack`] with what must be done in order: takes the numbers of the batch's mentions out of the
/// `numbers` of each shard. `join` makes an id of a shard and a number.
pub(super) fn unpack_ids(
    facts: &mut IdFacts,
    mut packed: Unpacker<'_>,
    numbers: &mut [SpoolReader<'_>],
    join: impl Fn(usize, u32) -> Id,
) -> Result<()> {
    let routes = packed.bytes();
    facts.ids.reserve_exact(routes.len());
    facts.mentions.reserve(routes.len(), 0);
    for route in routes.iter().map(|&route| usize::from(route)) {
        let shard = route / Namespace::COUNT;
        let number = numbers[shard].next(|packed| packed.word())?;
        facts.ids.push(join(shard, number.ok_or_else(|| Halt::Internal("an id has no number".into()))?));
        facts.mentions.entries.push(Mentioned::blank(Namespace::VARIANTS[route % Namespace::COUNT]));
    }
    packed.0.clone_into(&mut facts.packed.rest);
    Ok(())
}

/// Undoes the rest of [`pack`], but for the text of the ids.
pub(super) fn unpack_rest(facts: &mut IdFacts, with_references: bool) {
    let (packed, mut position) = (&mut Unpacker(&facts.packed.rest), Position::START);
    facts.positions.extend((0..packed.small()).map(|_| {
        position = packed.position(position);
        position
    }));
    unpack_all(&mut facts.definitions, packed, |record, [id]| Definition { record, id: Mention(id) });
    let mut references = Unpacker(packed.bytes());
    if with_references {
        unpack_all(&mut facts.references, &mut references, |record, [id, member, item]| NotedReference {
            record,
            id: Mention(id),
            namespace: facts.mentions.namespace(Mention(id)),
            member: member as u8,
            item,
        });
    }
    facts.linking_records.namespace = packed.small() as u8;
    packed.bytes().clone_into(&mut facts.linking_records.bits);
    for (kind, (links, expected)) in facts.links.iter_mut().zip(&mut facts.expected).enumerate() {
        facts.stated_kinds.insert(kind);
        facts.expected_kinds.insert(kind);
        unpack_all(links, packed, |subject, [object]| [subject, object].map(Mention));
        unpack_all(expected, packed, |record, [member, ends @ ..]: [u32; 3]| Expectation {
            record,
            member: member as u8,
            ends: ends.map(Mention),
        });
    }
    facts.references.iter().for_each(|reference| facts.mentions.entries[reference.id.0 as usize].is_referenced = true);
}
