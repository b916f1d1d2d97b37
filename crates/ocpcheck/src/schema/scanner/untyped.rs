//! The scanner in values that the tables do not describe: `ext` payloads and unknown members.

use super::values::unsure_value;
use super::{HAS_UNSURE_OTHERS, Scanner, string};
use crate::json::token::bare_scalar;
use crate::json::{Cursor, Skim};
use crate::schema::Within;
use foldhash::fast::RandomState;
use std::hash::BuildHasher;

/// The deepest nesting that is scanned. It keeps the scanner's recursion small and far from the limit on nesting.
const DEEPEST: u32 = 64;

/// In strict mode, the hashes of the keys of the objects that are open, other than their fields.
#[derive(Default)]
pub(super) struct OpenKeys {
    hashes: Vec<u64>,
    pub hasher: RandomState,
}

impl OpenKeys {
    /// Forgets the keys from this one on, of objects that were not read to their end.
    #[inline(always)]
    pub fn forget(&mut self, opened: usize) {
        self.hashes.truncate(opened);
    }

    /// Call when an object opens, and give the result to [`close`](Self::close).
    #[inline(always)]
    pub fn open(&self) -> usize {
        self.hashes.len()
    }

    /// Ends an object, and declines the record if the object may have had a key twice.
    #[inline(always)]
    pub fn close(&mut self, opened: usize) -> Option<()> {
        let is_distinct = self.hashes.len() <= opened + 1 || are_distinct(&mut self.hashes[opened..]);
        self.forget(opened);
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

impl Scanner {
    /// Reads an object. `member` gets each key and the index of its value, and reads that value.
    #[inline(always)]
    pub(super) fn members(
        &mut self,
        bytes: &[u8],
        at: usize,
        mut member: impl FnMut(&mut Self, &[u8], usize) -> Option<usize>,
    ) -> Option<usize> {
        let keys = self.open_keys.open();
        let end = Cursor::at_opening(bytes, at).members(
            #[inline(always)]
            |key, at| member(self, &key.text(), at),
        )?;
        self.open_keys.close(keys).map(|()| end)
    }

    #[inline(always)]
    pub(super) fn note_key(&mut self, key: &[u8]) {
        if self.options.is_strict {
            self.open_keys.hashes.push(self.open_keys.hasher.hash_one(key));
        }
    }

    /// Reads the value of an unknown member of the object with this number, and notes if the walker must see it.
    #[inline(always)]
    pub(super) fn unknown_member(&mut self, bytes: &[u8], at: usize, key: &[u8], number: u8) -> Option<usize> {
        self.note_key(key);
        let keys = self.open_keys.open();
        self.any(bytes, at, Within::Document.member(key), 0).or_else(|| {
            self.open_keys.forget(keys);
            self.found[usize::from(number)].unsure |= HAS_UNSURE_OTHERS;
            Some(unsure_value(bytes, at)?.end)
        })
    }

    /// Reads the value of a member that is no field, in an object that stands `within`.
    #[inline(always)]
    pub(super) fn other_member(
        &mut self,
        bytes: &[u8],
        at: usize,
        key: &[u8],
        within: Within,
        depth: u32,
    ) -> Option<usize> {
        if within == Within::Ext && (self.options.is_suspect_extension)(key) {
            return None;
        }
        self.note_key(key);
        self.any(bytes, at, within.member(key), depth)
    }

    #[inline(always)]
    fn any(&mut self, bytes: &[u8], at: usize, within: Within, depth: u32) -> Option<usize> {
        match *bytes.get(at)? {
            b'"' => Some(string(bytes, at)?.end).filter(|end| end - at - 2 <= self.longest_text),
            b'{' | b'[' if within == Within::Payload && !self.options.checks_payloads() => {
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
        Cursor::at_opening(bytes, at).items(|at| self.any(bytes, at, within, depth))
    }
}
