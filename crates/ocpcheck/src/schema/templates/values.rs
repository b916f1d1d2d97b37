//! Reads the values that a step's hole does not take in a few vector instructions: rare spellings, sets, and what the
//! schema does not describe. Each function takes the index of a value, and returns the index after it.

use super::steps::{self, Container, IS_PLAIN, LANES, Literal, accepts_any_amount, main_type};
use crate::json::token::{self, StringEnd, bare_scalar};
use crate::json::{Cursor, Skim, Syntax, text};
use crate::limits::{KIB, MAX_DEPTH, METADATA};
use crate::schema::shape::is_hash;
use crate::schema::timestamp::Timestamp;
use crate::schema::{ExtScope, Type, Versions};
use foldhash::fast::RandomState;
use hashbrown::HashMap;
use std::hash::BuildHasher;

/// A value that the walker must judge may be this long. A longer one needs a tape within the budget.
pub(super) const LONGEST_UNSURE: usize = 4 * KIB;
/// The most items that a set may have here, which bounds the memory for their hashes.
const LARGEST_SET: usize = 1024;
/// So many recurring objects are remembered, of at most [`LONGEST_RECURRING`] bytes each.
const MOST_RECURRING: usize = 256;
const LONGEST_RECURRING: usize = 2 * KIB;
/// The deepest nesting that is read in a value without a type. It keeps the recursion small.
const DEEPEST: u32 = 64;

/// What the scanner must look out for, besides the schema.
#[derive(Clone, Copy)]
pub(crate) struct ScanOptions {
    /// The OCP versions that the document may still turn out to have.
    pub versions: Versions,
    /// Whether repeated keys, and timestamps that name no real time, draw findings.
    pub is_strict: bool,
    pub checks_long_text: bool,
    /// Whether a key of an `ext` may draw a finding.
    pub is_suspect_extension: fn(&[u8]) -> bool,
}

impl ScanOptions {
    /// Whether all that is sure under these options is sure under the `other`.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let key = |it: &Self| (it.versions, it.is_strict, it.checks_long_text, it.is_suspect_extension as usize);
        key(self) == key(other)
    }
}

pub(super) struct Values {
    pub options: ScanOptions,
    /// In strict mode, the hashes of the keys of the objects that are open, other than their fields.
    keys: Vec<u64>,
    /// The hashes of the items of the set in hand.
    items: Vec<u64>,
    hasher: RandomState,
    /// Sure spellings of recurring objects, by their first bytes. Of two that start alike, the later is kept.
    recurring: HashMap<[u8; LANES], Box<[u8]>>,
}

impl Default for Values {
    fn default() -> Self {
        let (versions, is_suspect_extension) = (Versions::ALL, |_: &[u8]| true);
        let options = ScanOptions { versions, is_strict: false, checks_long_text: true, is_suspect_extension };
        Self { options, keys: Vec::new(), items: Vec::new(), hasher: RandomState::default(), recurring: HashMap::new() }
    }
}

/// The text between the quotes of the string at `at`, and whether it has escapes.
#[inline(always)]
fn string(bytes: &[u8], at: usize) -> Option<(&[u8], bool)> {
    let StringEnd::Closed { end, has_escapes } = token::string(bytes, at + 1) else { return None };
    Some((&bytes[at + 1..end - 1], has_escapes))
}

/// Whether the string with this spelling has at most `max` code points.
#[inline(never)]
fn has_at_most(spelling: &[u8], has_escapes: bool, max: usize) -> bool {
    // A code point takes the most bytes as two `\u` escapes.
    spelling.len() / 12 <= max
        && (text::length(spelling) <= max || has_escapes && text::length(&text::unescape(spelling)) <= max)
}

/// Reads a short value other than a string, and checks only its syntax.
#[inline(never)]
fn unsure_value(bytes: &[u8], at: usize) -> Option<usize> {
    let short = &bytes[..bytes.len().min(at + LONGEST_UNSURE)];
    match short[at] {
        // With this many containers around it, a value is far from the limit on nesting wherever it stands.
        b'{' | b'[' => Some(at + Syntax::measure(&short[at..], MAX_DEPTH / 2, false).ok()?),
        _ => bare_scalar(short, at),
    }
}

impl Values {
    #[inline(always)]
    pub fn forget_keys(&mut self) {
        self.keys.clear();
    }

    /// The length of the recurring object that starts `bytes`, if it has been sure before.
    pub fn recall(&self, bytes: &[u8]) -> Option<u32> {
        let known = self.recurring.get(bytes.first_chunk()?)?;
        bytes.starts_with(known).then_some(known.len() as u32)
    }

    pub fn remember(&mut self, spelling: &[u8]) {
        if let Some(&start) = spelling.first_chunk().filter(|_| spelling.len() <= LONGEST_RECURRING) {
            if self.recurring.len() == MOST_RECURRING {
                self.forget();
            }
            self.recurring.insert(start, spelling.into());
        }
    }

    pub fn forget(&mut self) {
        self.recurring.clear();
    }

    /// Reads the value at a slot of the container that starts `bytes`, and notes there what it is like. A timestamp
    /// leaves its `form`.
    #[inline(always)]
    pub fn read(
        &mut self,
        container: &mut Container,
        slot: u8,
        bytes: &[u8],
        at: u32,
        form: &mut Literal<2>,
    ) -> Option<u32> {
        let (of, at, keys) = (main_type(container.type_at(slot)), at as usize, self.open_keys());
        let sure = match (bytes[at], of) {
            (b'"', _) => {
                let (text, has_escapes) = string(bytes, at)?;
                container.present |= if has_escapes { 0 } else { IS_PLAIN << slot };
                if !self.accepts_text(of, text, has_escapes) {
                    container.doubt(slot);
                    (text.len() + 2 <= LONGEST_UNSURE).then_some(())?;
                } else if matches!(of, Type::Timestamp) && !self.options.is_strict {
                    // Whether a timestamp has its form depends only on where its digits stand.
                    let spelling = bytes[at + 1..].first_chunk::<{ 2 * LANES }>()?;
                    form.replace(&spelling.map(steps::form), text.len() + 1);
                }
                Some(at + text.len() + 2)
            }
            (b'{', Type::Opaque) | (_, Type::Any) => {
                self.any(bytes, at, ExtScope::Document.member(container.name_at(slot).as_bytes()), 0)
            }
            (b'[', &Type::Array { items: items @ Type::Text { .. }, min, unique: true }) => {
                let end = self.set(bytes, at, items).filter(|_| self.items.len() >= min);
                container.set_lengths[usize::from(slot)] = self.items.len() as u16;
                end
            }
            (b'0'..=b'9', _) if accepts_any_amount(of) => bare_scalar(bytes, at),
            (b'-', Type::Feature | Type::SignalValue { .. }) => bare_scalar(bytes, at),
            _ => None,
        };
        let end = sure.or_else(|| {
            self.keys.truncate(keys);
            container.doubt(slot);
            unsure_value(bytes, at)
        });
        end.map(|end| end as u32)
    }

    /// Whether the walker surely finds nothing in the string with this spelling.
    #[inline(always)]
    fn accepts_text(&self, of: &Type, text: &[u8], has_escapes: bool) -> bool {
        let fits = |max: usize| text.len() <= max || has_at_most(text, has_escapes, max);
        match *of {
            _ if self.options.checks_long_text && !fits(METADATA) => false,
            Type::Text { min: min @ ..=1, max, .. } => text.len() >= min && fits(max),
            Type::SignalValue { max } => fits(max),
            Type::Any | Type::Feature => true,
            Type::Hash { prefix, .. } => is_hash(text, prefix),
            Type::Timestamp => Timestamp::parse(text).is_some_and(|time| !self.options.is_strict || time.is_real()),
            _ => false,
        }
    }

    /// Reads an array of strings. It is not sure of one in which two items have the same hash.
    #[inline(never)]
    fn set(&mut self, bytes: &[u8], at: usize, items: &Type) -> Option<usize> {
        self.items.clear();
        // A bit for each hash so far, so that most items need no search.
        let mut seen = [0u64; 32];
        Cursor::at_opening(bytes, at).items(|at| {
            // Without escapes, strings are equal only if their spellings are.
            let (text, false) = string(bytes, at).filter(|_| bytes[at] == b'"')? else { return None };
            let hash = self.hasher.hash_one(text);
            let (word, bit) = (&mut seen[(hash >> 59) as usize], 1 << (hash % 64));
            let is_new = *word & bit == 0 || !self.items.contains(&hash);
            *word |= bit;
            self.items.push(hash);
            let is_sure = is_new && self.items.len() <= LARGEST_SET && self.accepts_text(items, text, false);
            is_sure.then_some(at + text.len() + 2)
        })
    }

    /// Reads a value without a type, such as an `ext`, if the walker surely finds nothing in it.
    #[inline(always)]
    fn any(&mut self, bytes: &[u8], at: usize, within: ExtScope, depth: u32) -> Option<usize> {
        let ScanOptions { is_strict, checks_long_text, .. } = self.options;
        match *bytes.get(at)? {
            b'"' => {
                let (text, _) = string(bytes, at)?;
                (!checks_long_text || text.len() <= METADATA).then_some(at + text.len() + 2)
            }
            b'{' | b'[' if within == ExtScope::Payload && !is_strict && !checks_long_text => {
                Skim::over(&bytes[at..], None).ok().map(|skim| at + skim.length)
            }
            b'{' | b'[' if depth == DEEPEST => None,
            b'{' => self.any_object(bytes, at, within, depth + 1),
            b'[' => self.any_array(bytes, at, within.item(), depth + 1),
            _ => bare_scalar(bytes, at),
        }
    }

    #[inline(never)]
    fn any_object(&mut self, bytes: &[u8], at: usize, within: ExtScope, depth: u32) -> Option<usize> {
        let keys = self.open_keys();
        let end = Cursor::at_opening(bytes, at).members(
            #[inline(always)]
            |key, at| {
                let key = key.text();
                if within == ExtScope::Ext && (self.options.is_suspect_extension)(&key) {
                    return None;
                }
                if self.options.is_strict {
                    self.note_key(&key);
                }
                self.any(bytes, at, within.member(&key), depth)
            },
        )?;
        self.close_keys(keys).map(|()| end)
    }

    #[inline(never)]
    fn any_array(&mut self, bytes: &[u8], at: usize, within: ExtScope, depth: u32) -> Option<usize> {
        Cursor::at_opening(bytes, at).items(|at| self.any(bytes, at, within, depth))
    }

    /// Call before an object notes its first key, and give the result to [`close_keys`](Self::close_keys).
    #[inline(always)]
    pub fn open_keys(&self) -> usize {
        self.keys.len()
    }

    #[inline(always)]
    pub fn note_key(&mut self, key: &[u8]) {
        self.keys.push(self.hasher.hash_one(key));
    }

    /// Forgets the keys of an object that has ended. Returns `None` if it may have had one twice.
    #[inline(always)]
    pub fn close_keys(&mut self, opened: usize) -> Option<()> {
        let is_distinct = self.keys.len() <= opened + 1 || are_distinct(&mut self.keys[opened..]);
        self.keys.truncate(opened);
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
