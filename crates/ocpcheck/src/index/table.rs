//! One shard of one namespace: each id's text stored once, and numbered in the order of arrival.
//!
//! A look-up touches two cache lines: a bucket, and the entry that the bucket points to. Entries stand in chunks that
//! never move, so a table grows without copying them.
//!
//! The buckets are not hashbrown's, because those cannot be prefetched and keep tags and places in two cache lines.

use super::mentions;
use crate::budget::Meter;
use crate::halt::Result;
use crate::json::text;
use crate::json::token::equal_bytes;
use crate::limits::KIB;
use crate::spill::{Block, Store};
use foldhash::fast::RandomState;

const SLOTS: usize = 12;
/// A table doubles when its buckets hold this many ids on average. Few of them are full then.
const MAX_LOAD: usize = 9;
/// No entry starts later than this in its chunk.
const CHUNK: usize = 8 * KIB;
/// An entry starts with its number within the chunk and its length, in two bytes each.
const HEAD: usize = 4;
/// This length says that the id is all the rest of its chunk.
const LONG: u16 = u16::MAX;

/// Starts loading the cache line at this address, without waiting for it.
#[expect(unsafe_code, reason = "numbering ids is bound by cache misses, as the graph log shows")]
#[inline(always)]
fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch changes nothing that a program can observe.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: every AArch64 processor has `prfm`, and it changes nothing that a program can observe.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub(super) struct SlotLine {
    /// A byte of the hash for each slot, or zero if it is free. The last byte is the number of slots in use.
    tags: [u8; 16],
    /// For each slot, its chunk's index times [`CHUNK`], plus its entry's place in that.
    places: [u32; SLOTS],
}

impl SlotLine {
    #[inline(always)]
    fn used(&self) -> usize {
        usize::from(self.tags[15])
    }

    /// A bit for each slot that may hold an id with this hash.
    #[inline(always)]
    fn candidates(&self, hash: u64) -> u32 {
        equal_bytes(&self.tags, &[tag(hash); 16]) & ((1 << SLOTS) - 1)
    }
}

#[inline(always)]
fn tag(hash: u64) -> u8 {
    ((hash >> 56) as u8).max(1)
}

struct Chunk {
    /// The number of the chunk's first id.
    first: u32,
    bytes: Vec<u8>,
}

/// The number within its chunk, and the text, of the entry that starts `bytes`.
#[inline(always)]
fn entry(bytes: &[u8]) -> Option<(u32, &[u8])> {
    let ([a, b, c, d], rest) = bytes.split_first_chunk::<HEAD>()?;
    let length = u16::from_ne_bytes([*c, *d]);
    Some((u16::from_ne_bytes([*a, *b]).into(), if length == LONG { rest } else { rest.get(..length.into())? }))
}

/// An entry that may be that of an id.
#[derive(Clone, Copy)]
pub(super) struct Candidate<'t> {
    /// The number of its chunk's first id.
    first: u32,
    /// The rest of its chunk.
    bytes: &'t [u8],
}

impl Candidate<'_> {
    /// The entry's number, if it is that of `id`.
    #[inline(always)]
    pub fn number_of(self, id: &[u8]) -> Option<u32> {
        let (number, text) = entry(self.bytes)?;
        text::same(id, text).then_some(self.first + number)
    }
}

/// The text of each entry of a chunk.
fn texts(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (_, text) = entry(bytes)?;
        bytes = &bytes[HEAD + text.len()..];
        Some(text)
    })
}

#[derive(Default)]
pub(super) struct Table {
    /// No bucket, or a power of two of them. An id that finds its bucket full goes to the next.
    buckets: Vec<SlotLine>,
    chunks: Vec<Chunk>,
    len: u32,
    /// The capacity of all chunks.
    chunk_bytes: usize,
}

impl Table {
    pub fn bytes(&self) -> usize {
        size_of_val(&self.buckets[..]) + self.chunks.capacity() * size_of::<Chunk>() + self.chunk_bytes
    }

    /// Forgets all ids. Only a table of one chunk keeps its memory, so that little is held between documents.
    pub fn clear(&mut self) {
        match &mut self.chunks[..] {
            _ if self.len == 0 => {}
            [only] if only.bytes.capacity() <= KIB => {
                self.buckets.fill(SlotLine::default());
                only.bytes.clear();
                self.len = 0;
            }
            _ => *self = Self::default(),
        }
    }

    pub fn get(&self, number: u32) -> Option<&[u8]> {
        let chunk = &self.chunks[self.chunks.partition_point(|chunk| chunk.first <= number).checked_sub(1)?];
        texts(&chunk.bytes).nth((number - chunk.first) as usize)
    }

    #[inline(always)]
    fn home(&self, hash: u64) -> usize {
        hash as usize & self.buckets.len().wrapping_sub(1)
    }

    /// The bucket at which a look-up begins, which starts to load.
    #[inline(always)]
    pub fn first_bucket(&self, hash: u64) -> Option<&SlotLine> {
        self.buckets.get(self.home(hash)).inspect(|&bucket| prefetch(bucket))
    }

    /// The entry of that bucket which most likely has this hash, and which starts to load.
    #[inline(always)]
    pub fn likeliest(&self, bucket: &SlotLine, hash: u64) -> Option<Candidate<'_>> {
        let candidate = self.candidate(*bucket.places.get(bucket.candidates(hash).trailing_zeros() as usize)?)?;
        // An entry of the usual length may reach into the next cache line.
        [0, 28].into_iter().for_each(|ahead| prefetch(candidate.bytes.as_ptr().wrapping_add(ahead)));
        Some(candidate)
    }

    #[inline(always)]
    fn candidate(&self, place: u32) -> Option<Candidate<'_>> {
        let chunk = self.chunks.get(place as usize / CHUNK)?;
        Some(Candidate { first: chunk.first, bytes: chunk.bytes.get(place as usize % CHUNK..)? })
    }

    #[inline(always)]
    pub fn find(&self, hash: u64, id: &[u8]) -> Option<u32> {
        let mut at = self.home(hash);
        loop {
            let bucket = self.buckets.get(at)?;
            let mut candidates = bucket.candidates(hash);
            while let Some(&place) = bucket.places.get(candidates.trailing_zeros() as usize) {
                match self.candidate(place)?.number_of(id) {
                    Some(number) => return Some(number),
                    None => candidates &= candidates - 1,
                }
            }
            if bucket.used() < SLOTS {
                return None;
            }
            at = self.home(at as u64 + 1);
        }
    }

    /// Adds an id that is not there yet. Returns `None` if the entries would outgrow their 32-bit places.
    #[inline(always)]
    pub fn insert(&mut self, hash: u64, id: &[u8], hasher: &RandomState, meter: &Meter) -> Option<u32> {
        let is_crowded = self.len as usize >= MAX_LOAD * self.buckets.len();
        let is_full =
            self.chunks.last().is_none_or(|chunk| chunk.bytes.capacity() - chunk.bytes.len() < HEAD + id.len());
        if is_crowded || is_full {
            let before = self.bytes();
            is_crowded.then(|| self.rehash(hasher));
            is_full.then(|| self.add_chunk(HEAD + id.len()));
            meter.change(before, self.bytes());
        }
        let (index, chunk) = (self.chunks.len() - 1, self.chunks.last_mut()?);
        let place = u32::try_from(index * CHUNK + chunk.bytes.len()).ok()?;
        let head = [(self.len - chunk.first) as u16, u16::try_from(id.len()).unwrap_or(LONG)];
        chunk.bytes.extend_from_slice(head.map(u16::to_ne_bytes).as_flattened());
        text::append(id, &mut chunk.bytes);
        prefetch(chunk.bytes.as_ptr_range().end.wrapping_add(64));
        self.occupy(hash, place);
        self.len += 1;
        Some(self.len - 1)
    }

    #[inline(always)]
    fn occupy(&mut self, hash: u64, place: u32) {
        let mut at = self.home(hash);
        while self.buckets[at].used() >= SLOTS {
            at = self.home(at as u64 + 1);
        }
        let bucket = &mut self.buckets[at];
        let slot = bucket.used();
        (bucket.tags[slot], bucket.places[slot], bucket.tags[15]) = (tag(hash), place, slot as u8 + 1);
    }

    /// Starts a chunk. The first are small, as most tables stay so. An entry longer than a chunk fills one alone.
    #[inline(never)]
    fn add_chunk(&mut self, needed: usize) {
        if let Some(full) = self.chunks.last_mut().filter(|full| full.bytes.capacity() - full.bytes.len() > KIB / 4) {
            self.chunk_bytes -= full.bytes.capacity();
            full.bytes.shrink_to_fit();
            self.chunk_bytes += full.bytes.capacity();
        }
        let bytes = Vec::with_capacity((self.chunk_bytes / 2).clamp(KIB / 4, CHUNK).max(needed));
        self.chunk_bytes += bytes.capacity();
        self.chunks.push(Chunk { first: self.len, bytes });
    }

    /// Makes buckets with room to spare from the entries, after the old ones have been freed.
    #[inline(never)]
    fn rehash(&mut self, hasher: &RandomState) {
        self.buckets = Vec::new();
        self.buckets = vec![SlotLine::default(); (self.len as usize / MAX_LOAD + 1).next_power_of_two()];
        let chunks = std::mem::take(&mut self.chunks);
        for (index, chunk) in chunks.iter().enumerate() {
            let mut place = index * CHUNK;
            for text in texts(&chunk.bytes) {
                self.occupy(mentions::hash(hasher, text), place as u32);
                place += HEAD + text.len();
            }
        }
        self.chunks = chunks;
    }

    pub fn store(self, store: &Store) -> Result<Stored> {
        drop(self.buckets);
        let (mut bytes, mut chunks) = (Vec::with_capacity(self.chunk_bytes), Vec::with_capacity(self.chunks.len()));
        for chunk in self.chunks {
            chunks.push(StoredChunk { first: chunk.first, start: bytes.len() });
            bytes.extend_from_slice(&chunk.bytes);
        }
        store.meter.change(0, size_of_val(&chunks[..]));
        Ok(Stored { entries: store.put(&bytes)?, chunks, len: self.len })
    }
}

struct StoredChunk {
    first: u32,
    start: usize,
}

/// A table's entries in a store.
pub(super) struct Stored {
    entries: Block,
    chunks: Vec<StoredChunk>,
    pub len: u32,
}

impl Stored {
    /// The most memory that the table takes once it is loaded.
    pub fn bytes(&self) -> usize {
        self.entries.len() + 2 * size_of::<SlotLine>() * (self.len as usize / MAX_LOAD + 1)
    }

    fn chunk(&self, index: usize, store: &Store) -> Result<Chunk> {
        let StoredChunk { first, start } = self.chunks[index];
        let end = self.chunks.get(index + 1).map_or(self.entries.len(), |next| next.start);
        let mut bytes = Vec::with_capacity(end - start);
        store.read(&self.entries, start..end, &mut bytes)?;
        Ok(Chunk { first, bytes })
    }

    pub fn load(self, store: &Store, hasher: &RandomState) -> Result<Table> {
        let chunks = (0..self.chunks.len()).map(|index| self.chunk(index, store)).collect::<Result<_>>()?;
        let mut table = Table { chunks, len: self.len, chunk_bytes: self.entries.len(), ..Table::default() };
        table.rehash(hasher);
        store.meter.change(size_of_val(&self.chunks[..]), 0);
        Ok(table)
    }

    pub fn get(&self, number: u32, store: &Store) -> Option<Vec<u8>> {
        let index = self.chunks.partition_point(|chunk| chunk.first <= number).checked_sub(1)?;
        let chunk = self.chunk(index, store).ok()?;
        texts(&chunk.bytes).nth((number - chunk.first) as usize).map(<[u8]>::to_vec)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_of_any_length_keep_their_numbers() {
        let lengths = [0, 1, 300, CHUNK - HEAD, CHUNK, 65_534, 65_535, 65_536, 100_000];
        let long = lengths.into_iter().map(|length| "x".repeat(length));
        let ids: Vec<_> =
            (0..3000).map(|at| format!("a{at}")).chain(long).chain((0..3000).map(|at| format!("{at:040}"))).collect();
        let (hasher, mut table) = (RandomState::default(), Table::default());
        let hash = |id: &String| mentions::hash(&hasher, id.as_bytes());
        table.insert(hash(&ids[1]), ids[1].as_bytes(), &hasher, &Meter::default());
        table.clear();
        for (id, number) in ids.iter().zip(0..) {
            assert_eq!(table.find(hash(id), id.as_bytes()), None);
            assert_eq!(table.insert(hash(id), id.as_bytes(), &hasher, &Meter::default()), Some(number));
        }
        for (id, number) in ids.iter().zip(0..) {
            assert_eq!((table.find(hash(id), id.as_bytes()), table.get(number)), (Some(number), Some(id.as_bytes())));
        }
    }
}
