//! Checks a record's syntax and schema in one pass over its bytes, with no tape.
//!
//! It reports nothing. It accepts a record, with the place of each field and a list of the values that it is not sure
//! of, which the walker then judges; or it declines the record, which then gets a tape. Every function that reads takes
//! the index of a value and returns the index after it, or `None` to decline.

mod literal;
mod plan;
mod scanned;
mod untyped;
mod values;
mod words;

pub(crate) use scanned::Scanned;

use super::shape::Conditional;
use super::{Shape, Versions, Within};
use crate::json::token::{self, NumberPart, StringEnd};
use crate::limits::METADATA;
use literal::{Literal, Template, ahead};
use plan::{Accepts, NUMBERS, Object, PLAN, Plan, Step};
use untyped::{Untyped, with_key};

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
    spelling: Literal<2>,
    length: u8,
    next: Next,
}

/// What follows a gap.
#[derive(Clone, Copy)]
struct Next {
    /// The number of the field whose value it is, or [`CLOSED`] or [`OTHER`].
    field: u8,
    /// The field's bit in its object.
    bit: u32,
    step: Step,
}

impl Next {
    const fn of(field: u8) -> Self {
        Self { field, bit: 0, step: Step { accepts: Accepts::Nothing, or_null: false } }
    }
}

/// In place of a field's number: the object has ended.
const CLOSED: u8 = u8::MAX;
/// In place of a field's number: a member that is no field has been read, with its value.
const OTHER: u8 = u8::MAX - 1;
const NO_GAPS: [Gap; 2] = [Gap { spelling: Literal::NEVER, length: 0, next: Next::of(CLOSED) }; 2];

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
    /// It is a value that the walker must judge, or an object that has one or lacks a required field.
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
    /// The latest timestamp that was accepted for its form alone, in its quotes.
    timestamp: Template,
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
            timestamp: Template::NEVER,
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
fn bare_scalar(bytes: &[u8], at: usize) -> Option<usize> {
    if *bytes.get(at)? > b'9' {
        return token::literal_length(&bytes[at..]).map(|length| at + length);
    }
    let (end, part) = token::number(bytes, at, NumberPart::Nothing);
    part.is_last().then_some(end)
}

impl Scanner {
    /// Turns to the records of a list. What it has learned of the producer's habits is kept.
    pub fn prepare(&mut self, shape: &Shape, vigilance: Vigilance) {
        (self.record, self.vigilance) = (self.plan.record(shape), vigilance);
        if vigilance.is_strict {
            self.timestamp = Template::NEVER;
        }
        self.longest_text = if vigilance.minds_long_text { METADATA } else { usize::MAX };
    }

    /// Reads the record at `at`, and returns it with the index after it. The bytes need not end with the record, but
    /// one that is followed by fewer than [`PADDING`](crate::json::PADDING) may be declined.
    #[inline(always)]
    pub fn scan<'t>(&'t mut self, bytes: &'t [u8], at: usize) -> Option<(Scanned<'t>, usize)> {
        self.untyped.forget_keys(0);
        let end = self.object(bytes, at, self.record)?;
        u32::try_from(end).ok()?;
        Some((Scanned::new(self, bytes, self.record), end))
    }

    /// The hottest loop of a check. All that is rare stands in other functions, so that this one's state fits in registers.
    #[inline(never)]
    fn object(&mut self, bytes: &[u8], mut at: usize, number: u8) -> Option<usize> {
        let keys = self.untyped.open_keys();
        let (mut after, mut present) = (number, 0);
        self.found[usize::from(number)].unsure = 0;
        loop {
            let (here, [latest, earlier]) = (ahead(bytes, at)?, &self.gaps[usize::from(after)]);
            let (start, next) = if latest.spelling.starts(here) {
                (at + usize::from(latest.length), latest.next)
            } else if earlier.spelling.starts(here) {
                (at + usize::from(earlier.length), earlier.next)
            } else {
                self.learn_gap(bytes, at, number, after)?
            };
            if next.field >= OTHER {
                (at, after) = (start, Object::after_other(number));
                if next.field == CLOSED {
                    break;
                }
                continue;
            }
            if present & next.bit != 0 {
                return None;
            }
            let value = ahead(bytes, start)?;
            if let Some(length) = self.usual_value(value, next.step) {
                at = start + length;
                self.spans[usize::from(next.field)] = Span { start: start as u32, end: at as u32, has_escapes: false };
            } else if token::is_space(value[0]) {
                // The gap has more white space at its end than the one that was learned.
                self.gaps[usize::from(after)] = NO_GAPS;
                continue;
            } else {
                at = self.unusual_field(bytes, start, number, next.field, next.bit)?;
            }
            (after, present) = (next.field, present | next.bit);
        }
        self.untyped.close_keys(keys)?;
        self.found[usize::from(number)].present = present;
        match &self.plan.objects[usize::from(number)].shape.conditional {
            Some((_, conditional)) if self.breaks(conditional, bytes, number) => None,
            _ => Some(at),
        }
    }

    /// Reads a gap byte by byte, and remembers it. Returns the index after it, and what follows.
    #[inline(never)]
    fn learn_gap(&mut self, bytes: &[u8], at: usize, number: u8, after: u8) -> Option<(usize, Next)> {
        let object = &self.plan.objects[usize::from(number)];
        let (end, next) = match untyped::gap(bytes, at, after == number)? {
            (end, None) => (end, Next::of(CLOSED)),
            (end, Some(key)) => match with_key(bytes, key, |key| object.shape.find(key)) {
                Some(slot) => {
                    let field = object.first + slot.0 as u8;
                    (end, Next { field, bit: 1 << slot.0, step: self.plan.steps[usize::from(field)] })
                }
                None => {
                    let end = with_key(bytes, key, |key| self.other_member(bytes, end, key, Within::Document, 0))?;
                    return Some((end, Next::of(OTHER)));
                }
            },
        };
        if let Some(spelling) = Literal::new(ahead(bytes, at)?, end - at) {
            let gaps = &mut self.gaps[usize::from(after)];
            *gaps = [Gap { spelling, length: (end - at) as u8, next }, gaps[0]];
        }
        Some((end, next))
    }

    /// Reads the value of a field of the object with this number, and notes where it stands and whether it is sure.
    #[inline(never)]
    fn unusual_field(&mut self, bytes: &[u8], at: usize, number: u8, field: u8, bit: u32) -> Option<usize> {
        let read = self.unusual_value(bytes, at, self.plan.steps[usize::from(field)])?;
        self.spans[usize::from(field)] = Span { start: at as u32, end: read.end as u32, has_escapes: read.has_escapes };
        if !read.is_sure {
            self.found[usize::from(number)].unsure |= bit;
        }
        Some(read.end)
    }

    /// Whether the walker has nothing to judge in the latest object with this number.
    #[inline(always)]
    fn is_sure(&self, number: u8) -> bool {
        Scanned::new(self, &[], number).is_sure()
    }

    #[inline(never)]
    fn breaks(&self, conditional: &Conditional, bytes: &[u8], number: u8) -> bool {
        conditional.breaches(&Scanned::new(self, bytes, number)).next().is_some()
    }
}
