//! Marks the records whose links could close a cycle, so that its finding can name them.

use super::Namespace;
use crate::spill::{Pack, Unpacker};

/// The records of one batch that state a link which must be on no cycle. Each states one, within one namespace.
#[derive(Default)]
pub(super) struct LinkingRecords {
    /// The number of the namespace.
    pub namespace: u8,
    /// A bit for each record.
    pub bits: Vec<u8>,
}

impl LinkingRecords {
    #[inline(always)]
    pub fn insert(&mut self, namespace: Namespace, record: u32) {
        let byte = record as usize / 8;
        if byte >= self.bits.len() {
            self.bits.resize(byte + 8, 0);
            self.namespace = namespace as u8;
        }
        self.bits[byte] |= 1 << (record % 8);
    }

    pub fn pack(&self, out: &mut Vec<u8>) {
        out.pack(self.namespace);
        out.pack_bytes(&self.bits);
    }

    pub fn unpack(&mut self, packed: &mut Unpacker<'_>) {
        self.namespace = packed.small() as u8;
        packed.bytes().clone_into(&mut self.bits);
    }
}
