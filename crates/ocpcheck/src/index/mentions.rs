//! The ids that one batch mentions.

use super::Namespace;
use crate::json::text;
use foldhash::fast::RandomState;
use std::hash::{BuildHasher, Hasher};

/// An id as a batch knows it, before it has a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mention(pub(super) u32);

impl Mention {
    /// Stands for no id.
    pub const NONE: Self = Self(u32::MAX);
}

pub(super) struct Entry {
    pub hash: u64,
    /// Where the id starts in the text of all entries.
    start: u32,
    end: u32,
    pub namespace: Namespace,
    /// Whether a reference names the id.
    pub is_referenced: bool,
    /// Whether the id needs a number even if it is never defined.
    pub is_pinned: bool,
}

/// Neighbouring records name the same ids, so a small cache saves most look-ups in the large tables.
const CACHE: usize = 512;

pub(crate) struct Mentions {
    hasher: RandomState,
    pub(super) entries: Vec<Entry>,
    text: Vec<u8>,
    /// Indexes into `entries` by hash, each after some more bits of that hash. They may be stale.
    cache: [(u32, u32); CACHE],
}

impl Default for Mentions {
    fn default() -> Self {
        Self { hasher: RandomState::default(), entries: Vec::new(), text: Vec::new(), cache: [(0, 0); CACHE] }
    }
}

#[inline(always)]
pub(super) fn hash(hasher: &RandomState, text: &[u8]) -> u64 {
    let mut state = hasher.build_hasher();
    match (text.len(), text.first_chunk(), text.last_chunk()) {
        // The usual length of an id, for which the hasher would make a call. At most 17 ids share both ends, so the
        // length need not be hashed.
        (..=32, Some(&head), Some(&tail)) => {
            state.write_u128(u128::from_ne_bytes(head));
            state.write_u128(u128::from_ne_bytes(tail));
        }
        _ => state.write(text),
    }
    state.finish()
}

impl Mentions {
    /// Forgets all mentions, and hashes as the tables of the document in hand do.
    pub(super) fn reset(&mut self, hasher: &RandomState) {
        self.hasher = hasher.clone();
        self.entries.clear();
        self.text.clear();
    }

    /// Makes room for `count` mentions in all, whose ids have `text` bytes.
    pub(super) fn reserve(&mut self, count: usize, text: usize) {
        self.entries.reserve_exact(count.saturating_sub(self.entries.len()));
        self.text.reserve_exact(text.saturating_sub(self.text.len()));
    }

    #[inline(always)]
    pub(super) fn add(&mut self, namespace: Namespace, text: &[u8]) -> Mention {
        let hash = hash(&self.hasher, text);
        let line = ((hash >> 40) as usize + namespace as usize) % CACHE;
        let (tag, index) = self.cache[line];
        if tag == hash as u32
            && let Some(entry) = self.entries.get(index as usize)
            && (entry.namespace == namespace && text::same(self.text_of(entry), text))
        {
            return Mention(index);
        }
        self.cache[line] = (hash as u32, self.entries.len() as u32);
        self.push(namespace, hash, text)
    }

    /// Adds a mention of which only the namespace is known.
    #[inline(always)]
    pub(super) fn push_blank(&mut self, namespace: Namespace) {
        self.entries.push(Entry { hash: 0, start: 0, end: 0, namespace, is_referenced: false, is_pinned: false });
    }

    #[inline(always)]
    fn push(&mut self, namespace: Namespace, hash: u64, text: &[u8]) -> Mention {
        let start = self.text.len() as u32;
        text::append(text, &mut self.text);
        let end = self.text.len() as u32;
        self.entries.push(Entry { hash, start, end, namespace, is_referenced: false, is_pinned: false });
        Mention(self.entries.len() as u32 - 1)
    }

    #[inline(always)]
    pub(super) fn entry_mut(&mut self, mention: Mention) -> &mut Entry {
        &mut self.entries[mention.0 as usize]
    }

    pub fn text(&self, mention: Mention) -> &[u8] {
        self.text_of(&self.entries[mention.0 as usize])
    }

    #[inline]
    pub(super) fn namespace(&self, mention: Mention) -> Namespace {
        self.entries[mention.0 as usize].namespace
    }

    #[inline]
    pub(super) fn text_of(&self, entry: &Entry) -> &[u8] {
        &self.text[entry.start as usize..entry.end as usize]
    }
}
