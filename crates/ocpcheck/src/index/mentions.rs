//! The kinds of id, and the ids that one batch mentions.

use crate::json::text;
use foldhash::fast::RandomState;
use std::fmt;
use std::hash::{BuildHasher, Hasher};
use strum::{EnumCount, VariantArray};

/// A kind of id. Ids are unique within their namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount, VariantArray)]
pub(crate) enum Namespace {
    Node,
    Attempt,
    Group,
    Artifact,
}

impl fmt::Display for Namespace {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(["node", "attempt", "group", "artifact"][*self as usize])
    }
}

/// The number of an id within its namespace. Numbers are dense, so they index sets and arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Id(pub u32);

impl Id {
    /// An id that its closed namespace lacks.
    pub(super) const UNKNOWN: Self = Self(u32::MAX);
    /// The number of [`Mention::NONE`].
    pub(super) const NONE: Self = Self(u32::MAX - 1);
}

/// An id as a batch knows it, before it has a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mention(pub(super) u32);

impl Mention {
    /// Stands for no id.
    pub const NONE: Self = Self(u32::MAX);

    /// The number of the id, given those of all the batch's mentions.
    #[inline(always)]
    pub(super) fn id(self, ids: &[Id]) -> Id {
        ids.get(self.0 as usize).copied().unwrap_or(Id::NONE)
    }
}

/// What a batch knows of an id that it mentions.
pub(super) struct Mentioned {
    pub hash: u64,
    /// Where the id starts in the text of all entries.
    start: u32,
    length: u32,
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
    pub(super) entries: Vec<Mentioned>,
    text: Vec<u8>,
    /// Indexes into `entries` by hash. They may be stale.
    cache: [u32; CACHE],
}

impl Default for Mentions {
    fn default() -> Self {
        Self { hasher: RandomState::default(), entries: Vec::new(), text: Vec::new(), cache: [0; CACHE] }
    }
}

#[inline(always)]
pub(super) fn hash(hasher: &RandomState, text: &[u8]) -> u64 {
    let mut state = hasher.build_hasher();
    // The usual lengths of an id, for which the hasher would make a call. At most 17 ids of such a length share both
    // ends, so the length need not be hashed.
    if let Some([head, tail]) = text::ends(text) {
        state.write_u128(u128::from_ne_bytes(head));
        state.write_u128(u128::from_ne_bytes(tail));
    } else if let Some([head, tail]) = text::ends(text) {
        state.write_u64(u64::from_ne_bytes(head));
        state.write_u64(u64::from_ne_bytes(tail));
    } else {
        state.write(text);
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
    pub(super) fn add(&mut self, namespace: Namespace, text: &[u8], is_referenced: bool) -> Mention {
        let hash = hash(&self.hasher, text);
        let cached = &mut self.cache[((hash >> 40) as usize ^ namespace as usize) % CACHE];
        if let Some(entry) = self.entries.get_mut(*cached as usize)
            && (entry.hash == hash && entry.namespace == namespace)
            && text::same(&self.text[entry.start as usize..entry.start as usize + entry.length as usize], text)
        {
            entry.is_referenced |= is_referenced;
            return Mention(*cached);
        }
        let (mention, start, length) = (self.entries.len() as u32, self.text.len() as u32, text.len() as u32);
        *cached = mention;
        self.entries.push(Mentioned { hash, start, length, namespace, is_referenced, is_pinned: false });
        text::append(text, &mut self.text);
        Mention(mention)
    }

    /// Adds a mention of which only the namespace is known.
    #[inline(always)]
    pub(super) fn push_blank(&mut self, namespace: Namespace) {
        self.entries.push(Mentioned {
            hash: 0,
            start: 0,
            length: 0,
            namespace,
            is_referenced: false,
            is_pinned: false,
        });
    }

    #[inline(always)]
    pub(super) fn entry_mut(&mut self, mention: Mention) -> &mut Mentioned {
        &mut self.entries[mention.0 as usize]
    }

    pub fn text(&self, mention: Mention) -> &[u8] {
        self.text_of(&self.entries[mention.0 as usize])
    }

    #[inline]
    pub(super) fn namespace(&self, mention: Mention) -> Namespace {
        self.entries[mention.0 as usize].namespace
    }

    #[inline(always)]
    pub(super) fn text_of(&self, entry: &Mentioned) -> &[u8] {
        &self.text[entry.start as usize..entry.start as usize + entry.length as usize]
    }
}
