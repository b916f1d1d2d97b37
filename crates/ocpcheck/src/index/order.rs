//! The order of the nodes and of the groups, and the records that state links between them. Only a cycle asks for these.

use super::facts::LinkingRecords;
use super::{IdFacts, Namespace, Origin};
use crate::halt::Result;
use crate::spill::{Pack, Spool, Store, Unpacker};
use roaring::RoaringBitmap;
use strum::EnumCount;

/// The rank of an id that has none.
const UNRANKED: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Order {
    /// For each namespace in which cycles are searched, the number of each id that a record defines.
    definitions: [Spool; Namespace::COUNT],
    /// For each such namespace and each batch, the index of its first record, and the bits of its [`LinkingRecords`].
    linking_records: [Spool; Namespace::COUNT],
}

impl Order {
    /// Takes in the next batch, whose ids have their numbers.
    pub fn take(&mut self, facts: &IdFacts, origin: Origin, store: &Store) -> Result<()> {
        let namespace = facts.definitions.first().map(|first| facts.mentions.namespace(first.id));
        if let Some(namespace @ (Namespace::Node | Namespace::Group)) = namespace {
            let numbers = facts.definitions.iter().flat_map(|definition| facts.id(definition.id).0.to_ne_bytes());
            self.definitions[namespace as usize].append(store, |out| out.extend(numbers))?;
        }
        let LinkingRecords { namespace, bits } = &facts.linking_records;
        if bits.is_empty() {
            return Ok(());
        }
        self.linking_records[usize::from(*namespace)].append(store, |out| {
            out.pack(origin.first);
            out.pack_bytes(bits);
        })
    }

    /// Counts the defined ids that are `wanted`, in the order of their first records. Returns the rank of each number
    /// below `keys`, and how many have one.
    pub fn ranks(
        &self,
        namespace: Namespace,
        keys: usize,
        wanted: impl Fn(u32) -> bool,
        store: &Store,
    ) -> Result<(Vec<u32>, u32)> {
        let (mut ranks, mut count) = (vec![UNRANKED; keys], 0);
        self.definitions[namespace as usize].read(store, |block| {
            for number in block.as_chunks().0.iter().map(|&bytes| u32::from_ne_bytes(bytes)) {
                if ranks[number as usize] == UNRANKED && wanted(number) {
                    (ranks[number as usize], count) = (count, count + 1);
                }
            }
            Ok(())
        })?;
        Ok((ranks, count))
    }

    /// The indexes of the records that state these `links`, which are numbered in the document's order.
    pub fn records(&self, namespace: Namespace, links: &RoaringBitmap, store: &Store) -> Result<Vec<u64>> {
        let (mut records, mut wanted, mut link) = (Vec::new(), links.iter().peekable(), 0);
        self.linking_records[namespace as usize].read(store, |block| {
            let mut batches = Unpacker(block);
            while !batches.is_empty() && wanted.peek().is_some() {
                let (first, bits) = (batches.number(), batches.bytes());
                for record in (0..8 * bits.len()).filter(|record| bits[record / 8] >> (record % 8) & 1 == 1) {
                    records.extend(wanted.next_if_eq(&link).map(|_| first + record as u64));
                    link += 1;
                }
            }
            Ok(())
        })?;
        Ok(records)
    }
}
