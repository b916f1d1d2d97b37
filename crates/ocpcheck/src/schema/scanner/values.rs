//! The scanner in the value of a field.

use super::literal::{Ahead, ahead};
use super::short::{short_number, short_string};
use super::table::{Accepts, FieldType};
use super::{Read, Scanner, string};
use crate::json::token::{self, bare_scalar};
use crate::json::{Cursor, Syntax, text};
use crate::limits::{KIB, MAX_DEPTH, METADATA};
use crate::schema::Within;
use crate::schema::shape::is_hash;
use crate::schema::timestamp::Timestamp;
use fearless_simd::{Simd, dispatch};
use std::hash::BuildHasher;

/// A value that the walker must judge may be this long. A longer one needs a tape within the budget.
pub(super) const LONGEST_UNSURE: usize = 4 * KIB;
/// The most items that a set may have here, which bounds the memory for their hashes.
const LARGEST_SET: usize = 1024;

/// Reads a short value other than a string, and checks only its syntax.
#[inline(never)]
pub(super) fn unsure_value(bytes: &[u8], at: usize) -> Option<Read> {
    let short = &bytes[..bytes.len().min(at + LONGEST_UNSURE)];
    let end = match short[at] {
        // With this many containers around it, a value is far from the limit on nesting wherever it stands.
        b'{' | b'[' => at + Syntax::measure(&short[at..], MAX_DEPTH / 2, false).ok()?,
        _ => bare_scalar(short, at)?,
    };
    Some(Read { is_sure: false, ..Read::sure(end) })
}

/// Whether the string with this spelling has at most `max` code points.
#[inline(never)]
fn has_at_most(spelling: &[u8], has_escapes: bool, max: usize) -> bool {
    // A code point takes the most bytes as two `\u` escapes.
    spelling.len() / 12 <= max
        && (text::length(spelling) <= max || has_escapes && text::length(&text::unescape(spelling)) <= max)
}

impl Scanner {
    /// The length of a scalar that is surely valid, and has no escapes.
    #[inline(always)]
    pub(super) fn short_value<S: Simd>(&self, simd: S, ahead: &Ahead, of: &FieldType) -> Option<u32> {
        let length = match of.accepts {
            Accepts::Text { min, max } => {
                short_string(simd, ahead).filter(|length| (u32::from(min)..=u32::from(max)).contains(&(length - 2)))
            }
            Accepts::Word(words) => words.accept(simd, ahead, self.options.versions),
            Accepts::Timestamp => self.timestamp.starts(simd, ahead).then_some(self.timestamp.length()),
            Accepts::Integer { allows_zero } if allows_zero || ahead[0] != b'0' => short_number(simd, ahead, true),
            Accepts::Amount => short_number(simd, ahead, false),
            Accepts::Boolean if ahead[0] != b'n' => token::literal_length(ahead).map(|length| length as u32),
            _ => None,
        };
        length.or_else(|| (of.or_null && ahead.starts_with(b"null")).then_some(4))
    }

    /// Reads any value that [`short_value`](Self::short_value) has not accepted.
    #[inline(always)]
    pub(super) fn any_value(&mut self, bytes: &[u8], at: usize, of: &FieldType) -> Option<Read> {
        let keys = self.open_keys.open();
        let sure = match (of.accepts, *bytes.get(at)?) {
            (Accepts::Object(number), b'{') => {
                let end = at + self.object(&bytes[at..], number)?;
                return Some(Read { is_sure: self.is_sure(number), ..Read::sure(end) });
            }
            (Accepts::Alternative(number), b'{') => {
                self.object(&bytes[at..], number).filter(|_| self.is_sure(number)).map(|length| at + length)
            }
            (accepts, b'"') => return self.text(bytes, at, accepts),
            (Accepts::Map(values), b'{') => self.map(bytes, at, values),
            (Accepts::Set { items, min }, b'[') => self.set(bytes, at, items, min),
            (Accepts::Opaque { is_ext }, b'{') => {
                self.any_object(bytes, at, if is_ext { Within::Ext } else { Within::Document }, 0)
            }
            (Accepts::Array { items, min, is_pair }, b'[') => self.array(bytes, at, items, min, is_pair),
            (Accepts::Amount, b'0'..=b'9')
            | (Accepts::Scalar { .. }, b'-' | b'0'..=b'9')
            | (Accepts::Scalar { allows_boolean: true, .. }, b't' | b'f') => bare_scalar(bytes, at),
            _ => None,
        };
        sure.map(Read::sure).or_else(|| {
            self.open_keys.forget(keys);
            unsure_value(bytes, at)
        })
    }

    #[inline(always)]
    fn text(&mut self, bytes: &[u8], at: usize, accepts: Accepts) -> Option<Read> {
        let read = string(bytes, at)?;
        let text = &bytes[at + 1..read.end - 1];
        let fits = |max: usize| text.len() <= max || has_at_most(text, read.has_escapes, max);
        let is_sure = match accepts {
            _ if !fits(self.longest_text) => false,
            Accepts::Text { min, max } => text.len() >= min.into() && fits(max.into()),
            Accepts::Scalar { max, .. } => fits(max.into()),
            Accepts::Hash(prefix) => is_hash(text, prefix),
            Accepts::Timestamp => self.accepts_timestamp(text, ahead(bytes, at as u32)?),
            _ => false,
        };
        (is_sure || read.end - at <= LONGEST_UNSURE).then_some(Read { is_sure, ..read })
    }

    /// Whether a timestamp has its form depends only on where its digits stand. So the next that has them in the same
    /// places needs only a comparison, unless it must also be real.
    fn accepts_timestamp(&mut self, text: &[u8], spelling: &Ahead) -> bool {
        let Some(timestamp) = Timestamp::parse(text) else { return false };
        if self.options.is_strict {
            return timestamp.is_real();
        }
        const { assert!(size_of::<Ahead>() < METADATA, "what is accepted without a call is never long") };
        self.timestamp.learn(spelling, text.len() + 2);
        true
    }

    /// Reads a value that has no slot in which the walker could be asked about it.
    #[inline(always)]
    fn sure_value(&mut self, bytes: &[u8], at: usize, field: u8) -> Option<Read> {
        let (of, value) = (&self.table.types[usize::from(field)], ahead(bytes, at as u32)?);
        match dispatch!(self.level, simd => self.short_value(simd, value, of)) {
            Some(length) => Some(Read::sure(at + length as usize)),
            None => self.any_value(bytes, at, of).filter(|read| read.is_sure),
        }
    }

    #[inline(never)]
    fn map(&mut self, bytes: &[u8], at: usize, values: u8) -> Option<usize> {
        self.members(bytes, at, |scanner, key, at| {
            scanner.note_key(key);
            // The keys inside a member named `ext` are extensions, whatever else the schema says of it.
            Some(scanner.sure_value(bytes, at, values).filter(|_| Within::Document.member(key) != Within::Ext)?.end)
        })
    }

    #[inline(never)]
    fn array(&mut self, bytes: &[u8], at: usize, items: u8, min: u8, is_pair: bool) -> Option<usize> {
        let mut length = 0;
        let end = Cursor::at_opening(bytes, at).items(|at| {
            length += 1;
            Some(self.sure_value(bytes, at, items)?.end)
        })?;
        (length >= usize::from(min) && (!is_pair || length == 2)).then_some(end)
    }

    /// Reads an array of strings. It is not sure of one in which two items have the same hash.
    #[inline(never)]
    fn set(&mut self, bytes: &[u8], at: usize, items: u8, min: u8) -> Option<usize> {
        self.items.clear();
        // A bit for each hash so far, so that most items need no search.
        let mut seen = [0u64; 32];
        let end = Cursor::at_opening(bytes, at).items(|at| {
            // Without escapes, strings are equal only if their spellings are.
            let end = self.sure_value(bytes, at, items).filter(|read| !read.has_escapes)?.end;
            let hash = self.open_keys.hasher.hash_one(&bytes[at..end]);
            let (word, bit) = (&mut seen[(hash >> 59) as usize], 1 << (hash % 64));
            let is_new = *word & bit == 0 || !self.items.contains(&hash);
            *word |= bit;
            self.items.push(hash);
            (is_new && self.items.len() <= LARGEST_SET).then_some(end)
        })?;
        self.set_lengths[usize::from(items)] = self.items.len() as u16;
        (self.items.len() >= usize::from(min)).then_some(end)
    }
}
