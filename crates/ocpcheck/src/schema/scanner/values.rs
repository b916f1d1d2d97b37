//! The scanner in the value of a field.

use super::literal::{Ahead, ahead};
use super::short::{short_number, short_string};
use super::table::{Accepts, FieldType};
use super::{Read, Scanner, string};
use crate::json::token::{self, bare_scalar};
use crate::json::{Cursor, Syntax};
use crate::limits::{KIB, MAX_DEPTH, METADATA};
use crate::schema::Within;
use crate::schema::timestamp::Timestamp;
use fearless_simd::{Simd, dispatch};

/// A value that the walker must judge may be this long. A longer one needs a tape within the budget.
const LONGEST_UNSURE: usize = 4 * KIB;
/// A set may have this many items, since they are compared pair by pair.
const LARGEST_SET: usize = 64;

/// Reads a short value other than a string, and checks only its syntax.
#[inline(never)]
fn unsure_value(bytes: &[u8], at: usize) -> Option<Read> {
    let short = &bytes[..bytes.len().min(at + LONGEST_UNSURE)];
    let end = match short[at] {
        // With this many containers around it, a value is far from the limit on nesting wherever it stands.
        b'{' | b'[' => at + Syntax::measure(&short[at..], MAX_DEPTH / 2, false).ok()?,
        _ => bare_scalar(short, at)?,
    };
    Some(Read { is_sure: false, ..Read::sure(end) })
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
            (accepts, b'"') => return self.text(bytes, at, accepts),
            (Accepts::Map(values), b'{') => self.map(bytes, at, values),
            (Accepts::Set { items, min }, b'[') => self.set(bytes, at, items, min),
            (Accepts::Opaque { is_ext }, b'{') => {
                self.any_object(bytes, at, if is_ext { Within::Ext } else { Within::Document }, 0)
            }
            (Accepts::Amount, b'0'..=b'9') => bare_scalar(bytes, at),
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
        let is_sure = match accepts {
            _ if text.len() > self.longest_text => false,
            Accepts::Text { min, max } => (usize::from(min)..=usize::from(max)).contains(&text.len()),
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
    fn set(&mut self, bytes: &[u8], at: usize, items: u8, min: u8) -> Option<usize> {
        self.items.clear();
        let end = Cursor::at_opening(bytes, at).items(|at| {
            // Without escapes, strings are equal only if their spellings are.
            let end = self.sure_value(bytes, at, items).filter(|read| !read.has_escapes)?.end;
            let is_new = self.items.iter().all(|earlier| bytes[earlier.clone()] != bytes[at..end]);
            self.items.push(at..end);
            (is_new && self.items.len() <= LARGEST_SET).then_some(end)
        })?;
        (self.items.len() >= usize::from(min)).then_some(end)
    }
}
