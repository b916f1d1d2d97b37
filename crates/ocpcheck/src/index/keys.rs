//! The ids that one batch mentions.

use super::Namespace;
use crate::json::text;
use foldhash::fast::RandomState;
use std::hash::{BuildHasher, Hasher};

/// A mention of an id, valid within its batch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Key(pub u32);

impl Key {
    /// Stands for no id.
    pub const NONE: Self = Self(u32::MAX);
}

pub(super) struct Entry {
    pub hash: u64,
    start: u32,
    end: u32,
    pub namespace: Namespace,
    /// It needs a number even if it is never defined.
    pub pinned: bool,
}

/// Neighbouring records name the same ids, so a small cache saves most probes of the large tables.
const CACHE: usize = 512;

pub(crate) struct Keys {
    hasher: RandomState,
    pub(super) entries: Vec<Entry>,
    text: Vec<u8>,
    /// Indexes into `entries`, by hash. They may be stale.
    cache: [u32; CACHE],
}

#[inline(always)]
pub(super) fn hash(hasher: &RandomState, text: &[u8]) -> u64 {
    let mut state = hasher.build_hasher();
    match (text.len(), text.first_chunk(), text.last_chunk()) {
        // The usual length of an id, for which the hasher would make a call.
        (..=32, Some(&head), Some(&tail)) => {
            state.write_u128(u128::from_ne_bytes(head));
            state.write_u128(u128::from_ne_bytes(tail));
            // At most 17 ids share both ends, so leaving the length out costs little even then.
        }
        _ => state.write(text),
    }
    state.finish()
}

impl Keys {
    pub(super) fn new(hasher: RandomState) -> Self {
        Self { hasher, entries: Vec::new(), text: Vec::new(), cache: [0; CACHE] }
    }

    pub(super) fn clear(&mut self) {
        self.entries.clear();
        self.text.clear();
    }

    #[inline(always)]
    pub fn add(&mut self, namespace: Namespace, text: &[u8]) -> Key {
        let hash = hash(&self.hasher, text);
        let line = ((hash >> 40) as usize + namespace as usize) % CACHE;
        if let Some(entry) = self.entries.get(self.cache[line] as usize)
            && (entry.hash == hash && entry.namespace == namespace && text::same(self.text_of(entry), text))
        {
            return Key(self.cache[line]);
        }
        self.cache[line] = self.entries.len() as u32;
        self.push(namespace, hash, text)
    }

    #[inline(never)]
    pub(super) fn push(&mut self, namespace: Namespace, hash: u64, text: &[u8]) -> Key {
        let start = self.text.len() as u32;
        self.text.extend_from_slice(text);
        self.entries.push(Entry { hash, start, end: self.text.len() as u32, namespace, pinned: false });
        Key(self.entries.len() as u32 - 1)
    }

    /// Makes the key comparable with others even if it names nothing.
    #[inline]
    pub fn pin(&mut self, key: Key) -> Key {
        self.entries[key.0 as usize].pinned = true;
        key
    }

    pub fn text(&self, key: Key) -> &[u8] {
        self.text_of(&self.entries[key.0 as usize])
    }

    #[inline]
    pub(super) fn namespace(&self, key: Key) -> Namespace {
        self.entries[key.0 as usize].namespace
    }

    #[inline]
    pub(super) fn text_of(&self, entry: &Entry) -> &[u8] {
        &self.text[entry.start as usize..entry.end as usize]
    }
}
