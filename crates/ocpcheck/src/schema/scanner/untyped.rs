//! The scanner in values that the tables do not describe: `ext` payloads and unknown members.

use super::{Scanner, string};
use crate::json::token::{bare_scalar, is_space};
use crate::json::{Skim, text};
use crate::schema::Within;
use foldhash::fast::RandomState;
use std::hash::BuildHasher;

/// Deeper values get a tape, which keeps the scanner's recursion small and far from the limit on nesting.
const DEEPEST: u32 = 64;

/// In strict mode, the hashes of the keys of the objects that are open, other than their fields.
#[derive(Default)]
pub(super) struct Untyped {
    hashes: Vec<u64>,
    hasher: RandomState,
}

impl Untyped {
    /// Forgets the keys from this one on, of objects that were not read to their end.
    #[inline(always)]
    pub fn forget_keys(&mut self, opened: usize) {
        self.hashes.truncate(opened);
    }

    /// Call when an object opens, and give the result to [`close_keys`](Self::close_keys).
    #[inline(always)]
    pub fn open_keys(&self) -> usize {
        self.hashes.len()
    }

    /// Declines if the object may have had a key twice.
    #[inline(always)]
    pub fn close_keys(&mut self, opened: usize) -> Option<()> {
        let is_distinct = self.hashes.len() <= opened + 1 || are_distinct(&mut self.hashes[opened..]);
        self.forget_keys(opened);
        is_distinct.then_some(())
    }
}

#[inline(never)]
fn are_distinct(hashes: &mut [u64]) -> bool {
    if hashes.len() <= 8 {
        return (1..hashes.len()).all(|at| !hashes[..at].contains(&hashes[at]));
    }
    hashes.sort_unstable();
    hashes.is_sorted_by(|left, right| left < right)
}

/// Where a key stands, without its quotes.
#[derive(Clone, Copy)]
pub(super) struct Key {
    start: usize,
    end: usize,
    has_escapes: bool,
}

/// Lends a key, unescaped.
#[inline(always)]
pub(super) fn with_key<T>(bytes: &[u8], key: Key, mut then: impl FnMut(&[u8]) -> T) -> T {
    #[cold]
    #[inline(never)]
    fn unescaped<T>(spelling: &[u8], then: &mut dyn FnMut(&[u8]) -> T) -> T {
        then(&text::unescape(spelling))
    }
    let spelling = &bytes[key.start..key.end];
    if key.has_escapes { unescaped(spelling, &mut then) } else { then(spelling) }
}

/// The index of the first byte from `at` on that is no white space, and that byte.
#[inline(always)]
fn next_byte(bytes: &[u8], mut at: usize) -> Option<(usize, u8)> {
    loop {
        let byte = *bytes.get(at)?;
        if !is_space(byte) {
            return Some((at, byte));
        }
        at += 1;
    }
}

/// Reads from the brace that `opens` an object, or else from the end of a member, to the next value.
/// Returns its index and its key; or the index after the object, and no key.
#[inline(always)]
pub(super) fn gap(bytes: &[u8], at: usize, opens: bool) -> Option<(usize, Option<Key>)> {
    let key = match (if opens { (at, *bytes.get(at)?) } else { next_byte(bytes, at)? }, opens) {
        ((at, b'{'), true) | ((at, b','), false) => next_byte(bytes, at + 1)?,
        ((at, b'}'), false) => return Some((at + 1, None)),
        _ => return None,
    };
    let (start, read) = match (key, opens) {
        ((at, b'"'), _) => (at + 1, string(bytes, at)?),
        ((at, b'}'), true) => return Some((at + 1, None)),
        _ => return None,
    };
    let (colon, b':') = next_byte(bytes, read.end)? else { return None };
    Some((next_byte(bytes, colon + 1)?.0, Some(Key { start, end: read.end - 1, has_escapes: read.has_escapes })))
}

impl Scanner {
    /// Reads an object. `member` gets each key and the index of its value, and reads that.
    #[inline(always)]
    pub(super) fn members(
        &mut self,
        bytes: &[u8],
        at: usize,
        mut member: impl FnMut(&mut Self, &[u8], usize) -> Option<usize>,
    ) -> Option<usize> {
        let keys = self.untyped.open_keys();
        let mut next = gap(bytes, at, true)?;
        while let (value, Some(key)) = next {
            next = gap(
                bytes,
                with_key(
                    bytes,
                    key,
                    #[inline(always)]
                    |key| member(self, key, value),
                )?,
                false,
            )?;
        }
        self.untyped.close_keys(keys).map(|()| next.0)
    }

    /// Reads an array. `item` gets the index of each item, and reads it.
    #[inline(always)]
    pub(super) fn items(
        &mut self,
        bytes: &[u8],
        at: usize,
        mut item: impl FnMut(&mut Self, usize) -> Option<usize>,
    ) -> Option<usize> {
        let (mut at, first) = next_byte(bytes, at + 1)?;
        if first == b']' {
            return Some(at + 1);
        }
        loop {
            match next_byte(bytes, item(self, at)?)? {
                (comma, b',') => at = next_byte(bytes, comma + 1)?.0,
                (after, last) => return (last == b']').then_some(after + 1),
            }
        }
    }

    #[inline(always)]
    pub(super) fn note_key(&mut self, key: &[u8]) {
        if self.vigilance.is_strict {
            self.untyped.hashes.push(self.untyped.hasher.hash_one(key));
        }
    }

    /// The value of a member that is no field, in an object that stands `within`.
    #[inline(always)]
    pub(super) fn other_member(
        &mut self,
        bytes: &[u8],
        at: usize,
        key: &[u8],
        within: Within,
        depth: u32,
    ) -> Option<usize> {
        if within == Within::Ext && (self.vigilance.minds_extension)(key) {
            return None;
        }
        self.note_key(key);
        self.any(bytes, at, within.member(key), depth)
    }

    #[inline(always)]
    fn any(&mut self, bytes: &[u8], at: usize, within: Within, depth: u32) -> Option<usize> {
        match *bytes.get(at)? {
            b'"' => Some(string(bytes, at)?.end).filter(|end| end - at - 2 <= self.longest_text),
            b'{' | b'[' if within == Within::Payload && !self.vigilance.minds_payloads() => {
                Skim::over(&bytes[at..], None).ok().map(|skim| at + skim.length)
            }
            b'{' | b'[' if depth == DEEPEST => None,
            b'{' => self.any_object(bytes, at, within, depth + 1),
            b'[' => self.any_array(bytes, at, within.item(), depth + 1),
            _ => bare_scalar(bytes, at),
        }
    }

    #[inline(never)]
    pub(super) fn any_object(&mut self, bytes: &[u8], at: usize, within: Within, depth: u32) -> Option<usize> {
        self.members(
            bytes,
            at,
            #[inline(always)]
            |scanner, key, at| scanner.other_member(bytes, at, key, within, depth),
        )
    }

    #[inline(never)]
    fn any_array(&mut self, bytes: &[u8], at: usize, within: Within, depth: u32) -> Option<usize> {
        self.items(bytes, at, |scanner, at| scanner.any(bytes, at, within, depth))
    }
}
