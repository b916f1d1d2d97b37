//! Checks a record's syntax and schema in one pass over its bytes, with no tape.
//!
//! It reports nothing. It accepts a record, with the place of each field and a list of the scalars that it is not sure
//! of, which the walker then judges; or it declines the record, which then gets a tape. Every function that reads takes
//! the index of a value and returns the index after it, or `None` to decline.

mod literal;
mod plan;
mod scanned;
mod untyped;
mod words;

pub(crate) use scanned::Scanned;

use super::timestamp::Timestamp;
use super::{Shape, Versions, Within};
use crate::json::token::{self, NumberPart, StringEnd, lanes};
use crate::limits::{KIB, METADATA};
use literal::{Literal, ahead};
use plan::{Accepts, NUMBERS, Object, PLAN, Plan};
use untyped::Untyped;
use wide::i8x16;

/// A scalar that the walker must judge may be this long. A longer one needs a tape within the budget.
const LONGEST_UNSURE: usize = 4 * KIB;
/// A set may have this many items, since they are compared pair by pair.
const LARGEST_SET: usize = 64;

/// What the scanner must look out for, besides the schema.
#[derive(Clone, Copy)]
pub(crate) struct Vigilance {
    /// Those whose schema may apply.
    pub versions: Versions,
    /// Repeated keys, and timestamps that name no real time.
    pub is_strict: bool,
    pub minds_long_text: bool,
    /// Whether a key of an `ext` may draw a finding.
    pub minds_extension: fn(&[u8]) -> bool,
}

/// The bytes that led from one value to the next, such as `, "kind": `. A producer repeats itself, so comparing these
/// nearly always replaces skipping white space, reading the key and looking it up.
#[derive(Clone, Copy)]
struct Gap {
    spelling: Literal,
    length: u8,
    /// The number of the field whose value follows, or [`CLOSED`].
    next: u8,
}

/// In place of a field's number: the object has ended.
const CLOSED: u8 = u8::MAX;
/// In place of a field's number: a member that is no field has been read, with its value.
const OTHER: u8 = u8::MAX - 1;
const NO_GAPS: [Gap; 2] = [Gap { spelling: Literal::NEVER, length: 0, next: CLOSED }; 2];

/// Where a field's value stands.
#[derive(Clone, Copy, Default)]
struct Span {
    start: u32,
    end: u32,
    has_escapes: bool,
}

/// For an object, a bit for each field.
#[derive(Clone, Copy, Default)]
struct Found {
    present: u32,
    /// It is a scalar that the walker must judge, or an object that has one or lacks a required field.
    unsure: u32,
}

/// A value that has been read.
#[derive(Clone, Copy)]
struct Read {
    end: usize,
    has_escapes: bool,
    is_sure: bool,
}

impl Read {
    #[inline(always)]
    fn sure(end: usize) -> Self {
        Self { end, has_escapes: false, is_sure: true }
    }
}

/// The arrays are indexed by the numbers of the [`Plan`].
pub(crate) struct Scanner {
    plan: &'static Plan,
    /// The number of the records of the list in hand.
    record: u8,
    vigilance: Vigilance,
    /// The longest spelling of a string that is accepted anywhere.
    longest_text: usize,
    /// The two latest gaps that followed each field, or opened each object.
    gaps: [[Gap; 2]; NUMBERS],
    spans: [Span; NUMBERS],
    found: [Found; NUMBERS],
    /// Where the items of the set in hand stand.
    items: Vec<std::ops::Range<usize>>,
    untyped: Untyped,
}

impl Default for Scanner {
    fn default() -> Self {
        Self {
            plan: &PLAN,
            record: 0,
            vigilance: Vigilance {
                versions: Versions::ALL,
                is_strict: true,
                minds_long_text: true,
                minds_extension: |_| true,
            },
            longest_text: 0,
            gaps: [NO_GAPS; NUMBERS],
            spans: [Span::default(); NUMBERS],
            found: [Found::default(); NUMBERS],
            items: Vec::new(),
            untyped: Untyped::default(),
        }
    }
}

#[inline(always)]
fn string(bytes: &[u8], at: usize) -> Option<Read> {
    match token::string(bytes, at + 1) {
        StringEnd::Closed { end, has_escapes } => Some(Read { end, has_escapes, is_sure: true }),
        _ => None,
    }
}

/// A number or a word. The gap that must follow shows whether it really ends there.
#[inline(always)]
fn bare_scalar(bytes: &[u8], at: usize, first: u8) -> Option<usize> {
    if let Some(word) = token::literal(first) {
        return bytes[at..].starts_with(word).then_some(at + word.len());
    }
    let (end, part) = token::number(bytes, at, NumberPart::Nothing);
    part.is_last().then_some(end)
}

/// Up to 15 digits, with no fraction or exponent.
#[inline(always)]
fn integer(bytes: &[u8], at: usize, allows_zero: bool) -> Option<usize> {
    let ahead = bytes.get(at..at + 16)?.first_chunk::<16>()?;
    let digits =
        i8x16::splat(b'0' as i8 - 1).simd_lt(lanes(ahead)) & lanes(ahead).simd_lt(i8x16::splat(b'9' as i8 + 1));
    let count = digits.to_bitmask().trailing_ones() as usize;
    let starts_well = if ahead[0] == b'0' { allows_zero && count == 1 } else { count > 0 };
    (starts_well && !matches!(ahead.get(count)?, b'.' | b'e' | b'E')).then_some(at + count)
}

impl Scanner {
    /// Turns to the records of a list. What it has learned of the producer's habits is kept.
    pub fn prepare(&mut self, shape: &Shape, vigilance: Vigilance) {
        (self.record, self.vigilance) = (self.plan.record(shape), vigilance);
        self.longest_text = if vigilance.minds_long_text { METADATA } else { usize::MAX };
    }

    /// Reads the record at `at`, and returns it with the index after it. The bytes need not end with the record, but
    /// one that is followed by fewer than [`PADDING`](crate::json::PADDING) may be declined.
    #[inline(always)]
    pub fn scan<'t>(&'t mut self, bytes: &'t [u8], at: usize) -> Option<(Scanned<'t>, usize)> {
        self.untyped.clear();
        let end = self.object(bytes, at, self.record)?.end;
        u32::try_from(end).ok()?;
        Some((Scanned::new(self, bytes, self.record), end))
    }

    #[inline(never)]
    fn object(&mut self, bytes: &[u8], mut at: usize, number: u8) -> Option<Read> {
        let (plan, keys) = (self.plan, self.untyped.open_keys());
        let object = &plan.objects[usize::from(number)];
        let (mut after, mut found) = (number, Found::default());
        loop {
            let ahead = ahead(bytes, at)?;
            let (start, field) = match &self.gaps[usize::from(after)] {
                [gap, _] | [_, gap] if gap.spelling.starts(ahead) => (at + usize::from(gap.length), gap.next),
                _ => self.learn_gap(bytes, at, object, after, after == number)?,
            };
            if field >= OTHER {
                (at, after) = (start, object.after_other());
                if field == CLOSED {
                    break;
                }
                continue;
            }
            let Some(read) = self.value(bytes, start, field) else {
                // The gap may have matched one that has more white space at its end.
                bytes.get(start).filter(|&&byte| token::is_space(byte))?;
                self.gaps[usize::from(after)] = NO_GAPS;
                continue;
            };
            let slot = field - object.first;
            if found.present >> slot & 1 == 1 {
                return None;
            }
            found.present |= 1 << slot;
            found.unsure |= u32::from(!read.is_sure) << slot;
            self.spans[usize::from(field)] =
                Span { start: start as u32, end: read.end as u32, has_escapes: read.has_escapes };
            (at, after) = (read.end, field);
        }
        self.untyped.close_keys(keys)?;
        self.found[usize::from(number)] = found;
        if let Some((_, conditional)) = &object.shape.conditional
            && conditional.breaches(&Scanned::new(self, bytes, number)).next().is_some()
        {
            return None;
        }
        Some(Read { is_sure: found.unsure | object.shape.required & !found.present == 0, ..Read::sure(at) })
    }

    /// Reads a gap byte by byte, and remembers it. Returns the index after it, and what follows.
    #[inline(never)]
    fn learn_gap(&mut self, bytes: &[u8], at: usize, object: &Object, after: u8, opens: bool) -> Option<(usize, u8)> {
        let (end, next) = match untyped::gap(bytes, at, opens)? {
            (end, None) => (end, CLOSED),
            (end, Some(key)) => match object.shape.find(&key) {
                Some(slot) => (end, object.first + slot.0 as u8),
                None => return Some((self.other_member(bytes, end, &key, Within::Document, 0)?, OTHER)),
            },
        };
        if let Some(spelling) = Literal::new(ahead(bytes, at)?, end - at) {
            let gaps = &mut self.gaps[usize::from(after)];
            *gaps = [Gap { spelling, length: (end - at) as u8, next }, gaps[0]];
        }
        Some((end, next))
    }

    #[inline(always)]
    fn value(&mut self, bytes: &[u8], at: usize, field: u8) -> Option<Read> {
        let (step, first) = (self.plan.steps[usize::from(field)], *bytes.get(at)?);
        let read = match (step.accepts, first) {
            (Accepts::Text { min, max }, b'"') => {
                let (read, lengths) = (string(bytes, at)?, usize::from(min)..=usize::from(max).min(self.longest_text));
                Some(read).filter(|read| lengths.contains(&(read.end - at - 2)))
            }
            (Accepts::Word(table), b'"') => {
                let words = &self.plan.words[usize::from(table)];
                Some(string(bytes, at)?).filter(|read| words.accept(bytes, at, read.end, self.vigilance.versions))
            }
            (Accepts::Timestamp, b'"') => Some(string(bytes, at)?).filter(|read| {
                let text = &bytes[at + 1..read.end - 1];
                let is_real = |timestamp: Timestamp<'_>| timestamp.is_real() && text.len() <= METADATA;
                Timestamp::parse(text).is_some_and(|timestamp| !self.vigilance.is_strict || is_real(timestamp))
            }),
            (Accepts::Integer { allows_zero }, _) => integer(bytes, at, allows_zero).map(Read::sure),
            (Accepts::Amount, b'0'..=b'9') | (Accepts::Boolean, b't' | b'f') => {
                bare_scalar(bytes, at, first).map(Read::sure)
            }
            (Accepts::Object(number), b'{') => return self.object(bytes, at, number),
            (Accepts::Map(values), b'{') => return self.map(bytes, at, values).map(Read::sure),
            (Accepts::Set { items, min }, b'[') => return self.set(bytes, at, items, min).map(Read::sure),
            (Accepts::Opaque { is_ext }, b'{') => {
                let within = if is_ext { Within::Ext } else { Within::Document };
                return self.any_object(bytes, at, within, 0).map(Read::sure);
            }
            _ => None,
        };
        match read {
            None if step.or_null && bytes[at..].starts_with(b"null") => Some(Read::sure(at + 4)),
            None => unsure_scalar(bytes, at),
            read => read,
        }
    }

    /// A value that has no slot in which the walker could be asked about it.
    #[inline(never)]
    fn sure_value(&mut self, bytes: &[u8], at: usize, field: u8) -> Option<Read> {
        self.value(bytes, at, field).filter(|read| read.is_sure)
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

#[inline(never)]
fn unsure_scalar(bytes: &[u8], at: usize) -> Option<Read> {
    let read = match bytes[at] {
        b'"' => string(bytes, at)?,
        first => Read::sure(bare_scalar(bytes, at, first)?),
    };
    (read.end - at <= LONGEST_UNSURE).then_some(Read { is_sure: false, ..read })
}
