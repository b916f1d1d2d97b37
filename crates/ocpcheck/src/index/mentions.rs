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

/// An id of up to so many bytes stands in its [`Mentioned`].
const SHORT: usize = 32;

/// What a batch knows of an id that it mentions.
#[derive(Clone, Copy)]
pub(super) struct Mentioned {
    /// The text of a short id. For a long one, the first bytes say where it starts in [`Mentions::long_ids`].
    text: [u8; SHORT],
    pub hash: u64,
    length: u32,
    pub namespace: Namespace,
    /// Whether a reference names the id.
    pub is_referenced: bool,
    /// Whether the id needs a number even if it is never defined.
    pub is_pinned: bool,
}

impl Mentioned {
    /// A mention of which only the namespace is known.
    #[inline(always)]
    pub fn blank(namespace: Namespace) -> Self {
        Self { text: [0; SHORT], hash: 0, length: 0, namespace, is_referenced: false, is_pinned: false }
    }

    #[inline(always)]
    fn text<'m>(&'m self, long_ids: &'m [u8]) -> &'m [u8] {
        let ([a, b, c, d, ..], length) = (self.text, self.length as usize);
        self.text.get(..length).unwrap_or_else(|| &long_ids[u32::from_ne_bytes([a, b, c, d]) as usize..][..length])
    }
}

/// Neighbouring records name the same ids, so a small cache saves most look-ups in the large tables.
const CACHE: usize = 512;

pub(crate) struct Mentions {
    hasher: RandomState,
    pub(super) entries: Vec<Mentioned>,
    long_ids: Vec<u8>,
    /// Indexes into `entries` by hash. They may be stale.
    cache: [u32; CACHE],
}

impl Default for Mentions {
    fn default() -> Self {
        Self { hasher: RandomState::default(), entries: Vec::new(), long_ids: Vec::new(), cache: [0; CACHE] }
    }
}

#[inline(always)]
pub(super) fn hash(hasher: &RandomState, text: &[u8]) -> u64 {
    let mut state = hasher.build_hasher();
    // The usual lengths of an id, for which the hasher would make a call. At most 17 ids of such a length share both
    // ends, so the length need not be hashed.
    let word = |at: usize| u64::from_ne_bytes(text[at..at + 8].try_into().unwrap_or_default());
    match text.len() {
        length @ 16..=SHORT => {
            state.write_u64(word(0));
            state.write_u64(word(8));
            state.write_u64(word(length - 16));
            state.write_u64(word(length - 8));
        }
        length @ 8..16 => {
            state.write_u64(word(0));
            state.write_u64(word(length - 8));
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
        self.long_ids.clear();
    }

    /// Makes room for `count` mentions in all, whose ids have `text` bytes.
    pub(super) fn reserve(&mut self, count: usize, text: usize) {
        self.entries.reserve_exact(count.saturating_sub(self.entries.len()));
        self.long_ids.reserve_exact(text.saturating_sub(self.long_ids.len()));
    }

    #[inline(always)]
    pub(super) fn add(&mut self, namespace: Namespace, text: &[u8], is_referenced: bool) -> Mention {
        match text.len() {
            16..=SHORT => self.add_known::<16>(namespace, text, is_referenced),
            _ => self.add_other(namespace, text, is_referenced),
        }
    }

    #[inline(never)]
    fn add_other(&mut self, namespace: Namespace, text: &[u8], is_referenced: bool) -> Mention {
        match text.len() {
            8..16 => self.add_known::<8>(namespace, text, is_referenced),
            4..8 => self.add_known::<4>(namespace, text, is_referenced),
            2..4 => self.add_known::<2>(namespace, text, is_referenced),
            _ => self.add_known::<0>(namespace, text, is_referenced),
        }
    }

    /// Adds an id that is known to have `N` to twice as many bytes, and so is copied and compared as its two ends.
    /// An id of any length may be given with an `N` of 0.
    #[inline(always)]
    fn add_known<const N: usize>(&mut self, namespace: Namespace, text: &[u8], is_referenced: bool) -> Mention {
        let (hash, length) = (hash(&self.hasher, text), text.len());
        let cached = &mut self.cache[((hash >> 40) as usize ^ namespace as usize) % CACHE];
        let mention = Mention(*cached);
        if let Some(entry) = self.entries.get_mut(mention.0 as usize)
            && (entry.hash == hash && entry.length == length as u32 && entry.namespace == namespace)
            && if N > 0 { text::starts::<N>(text, &entry.text) } else { entry.text(&self.long_ids) == text }
        {
            entry.is_referenced |= is_referenced;
            return mention;
        }
        let mention = Mention(self.entries.len() as u32);
        *cached = mention.0;
        let entry = self.entries.push_mut(Mentioned {
            hash,
            length: length as u32,
            is_referenced,
            ..Mentioned::blank(namespace)
        });
        if N > 0 {
            entry.text[..N].copy_from_slice(&text[..N]);
            entry.text[length - N..length].copy_from_slice(&text[length - N..]);
        } else if let Some(short) = entry.text.get_mut(..length) {
            short.copy_from_slice(text);
        } else {
            entry.text[..4].copy_from_slice(&(self.long_ids.len() as u32).to_ne_bytes());
            self.long_ids.extend_from_slice(text);
        }
        mention
    }

    #[inline(always)]
    pub fn text(&self, mention: Mention) -> &[u8] {
        self.text_of(&self.entries[mention.0 as usize])
    }

    #[inline]
    pub(super) fn namespace(&self, mention: Mention) -> Namespace {
        self.entries[mention.0 as usize].namespace
    }

    #[inline(always)]
    pub(super) fn text_of<'m>(&'m self, entry: &'m Mentioned) -> &'m [u8] {
        entry.text(&self.long_ids)
    }
}
