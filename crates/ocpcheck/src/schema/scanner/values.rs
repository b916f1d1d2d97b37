//! The scanner in the value of a field.

use super::literal::{Ahead, Template, ahead};
use super::plan::{Accepts, Step};
use super::{Read, Scanner, bare_scalar, string};
use crate::json::Syntax;
use crate::json::token::{self, lanes};
use crate::limits::{KIB, MAX_DEPTH, METADATA};
use crate::schema::Within;
use crate::schema::timestamp::Timestamp;
use wide::i8x16;

/// A value that the walker must judge may be this long. A longer one needs a tape within the budget.
const LONGEST_UNSURE: usize = 4 * KIB;
/// A set may have this many items, since they are compared pair by pair.
const LARGEST_SET: usize = 64;

/// The length, with its quotes, of a string of printable ASCII without escapes that ends within these bytes.
#[inline(always)]
fn short_string(ahead: &Ahead) -> Option<usize> {
    let (chunks, _) = ahead.as_chunks();
    let pair = |first: usize| token::stops(&chunks[first]) | token::stops(&chunks[first + 1]) << 16;
    // The first stop is the opening quote.
    let last = match pair(0) & !1 {
        0 => 32 + pair(2).trailing_zeros(),
        stops => stops.trailing_zeros(),
    } as usize;
    (ahead[0] == b'"' && ahead.get(last) == Some(&b'"')).then_some(last + 1)
}

/// The length of up to 15 digits that no fraction or exponent follows.
#[inline(always)]
fn integer(ahead: &Ahead, allows_zero: bool) -> Option<usize> {
    let first = ahead.first_chunk::<16>()?;
    let digits =
        i8x16::splat(b'0' as i8 - 1).simd_lt(lanes(first)) & lanes(first).simd_lt(i8x16::splat(b'9' as i8 + 1));
    let count = digits.to_bitmask().trailing_ones() as usize;
    let starts_well = if first[0] == b'0' { allows_zero && count == 1 } else { count > 0 };
    (starts_well && !matches!(first.get(count)?, b'.' | b'e' | b'E')).then_some(count)
}

/// A short value other than a string, of which only the syntax is checked here.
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
    /// The length of a scalar of one of the commonest kinds that is surely valid, and has no escapes. It makes no call.
    #[inline(always)]
    pub(super) fn usual_value(&self, ahead: &Ahead, step: Step) -> Option<usize> {
        let length = match step.accepts {
            Accepts::Text { min, max } => {
                short_string(ahead).filter(|length| (usize::from(min)..=usize::from(max)).contains(&(length - 2)))
            }
            Accepts::Word(table) => {
                let words = self.plan.words.get(usize::from(table))?;
                short_string(ahead).filter(|&length| words.accept(ahead, length, self.vigilance.versions))
            }
            Accepts::Timestamp => self.timestamp.starts(ahead).then_some(self.timestamp.length),
            Accepts::Integer { allows_zero } => integer(ahead, allows_zero),
            Accepts::Boolean if ahead[0] != b'n' => token::literal_length(ahead),
            _ => None,
        };
        length.or_else(|| (step.or_null && ahead.starts_with(b"null")).then_some(4))
    }

    /// Any value that [`usual_value`](Self::usual_value) has passed over.
    #[inline(always)]
    pub(super) fn unusual_value(&mut self, bytes: &[u8], at: usize, step: Step) -> Option<Read> {
        let keys = self.untyped.open_keys();
        let sure = match (step.accepts, *bytes.get(at)?) {
            (Accepts::Object(number), b'{') => {
                let end = self.object(bytes, at, number)?;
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
            self.untyped.forget_keys(keys);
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
            Accepts::Timestamp => self.accepts_timestamp(text, ahead(bytes, at)?),
            _ => false,
        };
        (is_sure || read.end - at <= LONGEST_UNSURE).then_some(Read { is_sure, ..read })
    }

    /// Whether a timestamp has its form depends only on where its digits stand. So the next that has them in the same
    /// places needs only a comparison, unless it must also be real.
    fn accepts_timestamp(&mut self, text: &[u8], spelling: &Ahead) -> bool {
        let Some(timestamp) = Timestamp::parse(text) else { return false };
        if self.vigilance.is_strict {
            return timestamp.is_real();
        }
        const { assert!(size_of::<Ahead>() < METADATA, "what is accepted without a call is never long") };
        self.timestamp = Template::new(spelling, text.len() + 2).unwrap_or(Template::NEVER);
        true
    }

    /// A value that has no slot in which the walker could be asked about it.
    #[inline(always)]
    fn sure_value(&mut self, bytes: &[u8], at: usize, field: u8) -> Option<Read> {
        let step = self.plan.steps[usize::from(field)];
        match self.usual_value(ahead(bytes, at)?, step) {
            Some(length) => Some(Read::sure(at + length)),
            None => self.unusual_value(bytes, at, step).filter(|read| read.is_sure),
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
        let end = self.items(bytes, at, |scanner, at| {
            // Without escapes, strings are equal only if their spellings are.
            let end = scanner.sure_value(bytes, at, items).filter(|read| !read.has_escapes)?.end;
            let is_new = scanner.items.iter().all(|earlier| bytes[earlier.clone()] != bytes[at..end]);
            scanner.items.push(at..end);
            (is_new && scanner.items.len() <= LARGEST_SET).then_some(end)
        })?;
        (self.items.len() >= usize::from(min)).then_some(end)
    }
}
