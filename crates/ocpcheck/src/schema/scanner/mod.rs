//! Checks the syntax and schema of a record, or of `producer`, `privacy` or `run`, in one pass with no tape.
//!
//! It reports nothing. It accepts a record, with the place of each field and a list of the values that it is not sure
//! of, which the walker then judges; or it declines the record, which then gets a tape. Every function that reads takes
//! the index of a value and returns the index after it, or `None` to decline.

mod literal;
mod scanned;
mod short;
mod table;
mod untyped;
mod values;
mod words;

pub(crate) use scanned::Scanned;

use super::shape::{Conditional, MAX_FIELDS};
use super::{Shape, Versions};
use crate::json::cursor::{Cursor, Key};
use crate::json::token::{self, StringEnd};
use crate::limits::METADATA;
use fearless_simd::{Level, Simd, dispatch};
use literal::{LANES, Literal, Template, ahead};
use table::{FieldType, HEADER, NUMBERS, Object, RECORDS, ScanTable};
use untyped::OpenKeys;
use values::LONGEST_UNSURE;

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
    /// For a reader that wants only the places of a record's fields, and no finding.
    pub const PLACES_ONLY: Self =
        Self { versions: Versions::ALL, is_strict: false, checks_long_text: false, is_suspect_extension: |_| false };

    fn checks_payloads(&self) -> bool {
        self.is_strict || self.checks_long_text
    }

    fn is_like(&self, other: &Self) -> bool {
        let key = |it: &Self| (it.versions, it.is_strict, it.checks_long_text, it.is_suspect_extension as usize);
        key(self) == key(other)
    }
}

/// The bytes that led from one value to the next, such as `, "kind": `. A producer repeats itself, so comparing these
/// nearly always replaces skipping white space, reading the key and looking it up.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Gap {
    spelling: Literal<1>,
    /// The number of the field whose value follows, or [`CLOSED`] or [`OTHER`].
    field: u8,
    /// The field's bit in its object.
    bit: u32,
    of: FieldType,
}

/// The object that a field had last, if it was short. The same bytes again need not be read, and the spans and bits of
/// their fields still stand.
#[derive(Clone, Copy)]
struct Repeat {
    spelling: Literal<4>,
    is_sure: bool,
}

/// In place of a field's number: the object has ended.
const CLOSED: u8 = u8::MAX;
/// In place of a field's number: a member that is no field has been read, with its value.
const OTHER: u8 = u8::MAX - 1;
const NO_GAPS: [Gap; 2] = [Gap { spelling: Literal::NEVER, field: CLOSED, bit: 0, of: FieldType::NOTHING }; 2];
/// The bit in [`Found::unsure`] of an object that breaks its `if`/`then`. No field has it.
const BREAKS_CONDITIONAL: u32 = 1 << MAX_FIELDS;
/// The bit in [`Found::unsure`] of an object in whose unknown members the walker may find something.
const HAS_UNSURE_OTHERS: u32 = BREAKS_CONDITIONAL << 1;

/// Where a field's value stands, counted from the brace of its object.
#[derive(Clone, Copy, Default)]
struct Span {
    start: u32,
    end: u32,
}

/// What the scanner found in an object, as a bit for each field.
#[derive(Clone, Copy, Default)]
struct Found {
    present: u32,
    /// The fields that the walker must judge, or that are objects which have such a field or lack a required one.
    unsure: u32,
    /// The fields that are strings with an escape.
    escaped: u32,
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

/// The scanner, with what it has learned of a producer's spelling. The arrays are indexed by the numbers of the [`ScanTable`].
pub(crate) struct Scanner {
    table: &'static ScanTable,
    level: Level,
    /// The number of the records of the list in hand.
    record: u8,
    options: ScanOptions,
    /// The longest spelling of a string that is accepted anywhere.
    longest_text: usize,
    /// The two latest gaps that followed each field, or opened each object.
    gaps: [[Gap; 2]; NUMBERS],
    /// The latest timestamp that was accepted for its form alone, in its quotes.
    timestamp: Template,
    repeats: [Repeat; NUMBERS],
    spans: [Span; NUMBERS],
    found: [Found; NUMBERS],
    /// The hashes of the items of the set in hand.
    items: Vec<u64>,
    /// The length of the latest set that was accepted, by the number of its items.
    set_lengths: [u16; NUMBERS],
    open_keys: OpenKeys,
}

impl Default for Scanner {
    /// A scanner for the lists' records.
    fn default() -> Self {
        Self::new(&RECORDS)
    }
}

impl Scanner {
    /// A scanner for `producer`, `privacy` and `run`.
    pub fn for_header() -> Self {
        Self::new(&HEADER)
    }

    fn new(table: &'static ScanTable) -> Self {
        Self {
            table,
            level: Level::new(),
            record: 0,
            options: ScanOptions {
                versions: Versions::ALL,
                is_strict: true,
                checks_long_text: true,
                is_suspect_extension: |_| true,
            },
            longest_text: 0,
            gaps: [NO_GAPS; NUMBERS],
            timestamp: Template::NEVER,
            repeats: [Repeat { spelling: Literal::NEVER, is_sure: false }; NUMBERS],
            spans: [Span::default(); NUMBERS],
            found: [Found::default(); NUMBERS],
            items: Vec::new(),
            set_lengths: [0; NUMBERS],
            open_keys: OpenKeys::default(),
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

impl Scanner {
    /// Turns to objects of this shape, such as the records of a list. The spellings that the scanner has learned are kept.
    pub fn prepare(&mut self, shape: &Shape, options: ScanOptions) {
        if !options.is_like(&self.options) {
            self.timestamp = Template::NEVER;
            self.repeats.iter_mut().for_each(|repeat| repeat.spelling.forget());
        }
        (self.record, self.options) = (self.table.root(shape), options);
        self.longest_text = if options.checks_long_text { METADATA } else { usize::MAX };
    }

    /// Selects the instructions that compare 32 bytes: the processor's best, or for a test those that every one has.
    pub fn choose_vectors(&mut self, is_baseline: bool) {
        self.level = if is_baseline { Level::baseline() } else { Level::new() };
    }

    /// Reads the record at `at`, and returns it with the index after it. The bytes need not end with the record, but
    /// one that is followed by fewer than [`PADDING`](crate::json::PADDING) may be declined.
    #[inline(always)]
    pub fn scan<'t>(&'t mut self, bytes: &'t [u8], at: usize) -> Option<(Scanned<'t>, usize)> {
        self.open_keys.forget(0);
        let bytes = bytes.get(at..)?;
        let length = self.object(bytes, self.record)?;
        Some((Scanned::new(self, bytes, self.record), at + length))
    }

    /// Reads the object with this number, which starts `bytes`.
    #[inline(always)]
    fn object(&mut self, bytes: &[u8], number: u8) -> Option<usize> {
        dispatch!(self.level, simd => self.fields(simd, bytes, number))
    }

    /// The hottest loop of a check. All that is rare stands in other functions, so that this one's state fits in registers.
    #[inline(always)]
    fn fields<S: Simd>(&mut self, simd: S, bytes: &[u8], number: u8) -> Option<usize> {
        let (bytes, keys) = (&bytes[..bytes.len().min(u32::MAX as usize)], self.open_keys.open());
        let (mut at, mut after, mut present) = (0, number, 0);
        self.found[usize::from(number)] = Found::default();
        loop {
            let (here, [latest, earlier]) = (ahead(bytes, at)?, &self.gaps[usize::from(after)]);
            let (start, gap) = if latest.spelling.starts(simd, here) {
                (at + latest.spelling.length(), latest)
            } else if earlier.spelling.starts(simd, here) {
                (at + earlier.spelling.length(), earlier)
            } else {
                (self.learn_gap(bytes, at as usize, number, after)? as u32, &self.gaps[usize::from(after)][0])
            };
            let (field, bit) = (gap.field, gap.bit);
            if field >= OTHER {
                (at, after) = (start, Object::after_other(number));
                if field == CLOSED {
                    break;
                }
                continue;
            }
            let value = ahead(bytes, start)?;
            at = if present & bit == 0
                && let Some(length) = self.short_value(simd, value, &gap.of)
            {
                start + length
            } else if present & bit == 0
                && let Repeat { spelling, is_sure } = &self.repeats[usize::from(field)]
                && spelling.starts(simd, &bytes[start as usize..])
            {
                self.found[usize::from(number)].unsure |= if *is_sure { 0 } else { bit };
                start + spelling.length()
            } else if token::is_space(value[0]) {
                // The gap has more white space at its end than the one that was learned.
                self.gaps[usize::from(after)] = NO_GAPS;
                continue;
            } else if present & bit != 0 && self.options.is_strict {
                return None;
            } else {
                self.any_field(bytes, start as usize, number, field, bit)? as u32
            };
            self.spans[usize::from(field)] = Span { start, end: at };
            (after, present) = (field, present | bit);
        }
        self.open_keys.close(keys)?;
        // The walker's list of unknown members takes memory in proportion to the object.
        if at as usize > LONGEST_UNSURE && self.found[usize::from(number)].unsure & HAS_UNSURE_OTHERS != 0 {
            return None;
        }
        self.found[usize::from(number)].present = present;
        if let Some((_, conditional)) = &self.table.objects[usize::from(number)].shape.conditional
            && self.breaks(conditional, bytes, number)
        {
            self.found[usize::from(number)].unsure |= BREAKS_CONDITIONAL;
        }
        Some(at as usize)
    }

    /// Reads a gap byte by byte, and makes it the latest of those `after` a field. Returns the index after it.
    #[inline(never)]
    fn learn_gap(&mut self, bytes: &[u8], at: usize, number: u8, after: u8) -> Option<usize> {
        let object = &self.table.objects[usize::from(number)];
        let mut cursor = if after == number { Cursor::at_opening(bytes, at) } else { Cursor::after_value(bytes, at) };
        let (key, mut end) = (cursor.next_member()?.map(Key::text), cursor.at);
        let (field, bit) = match key {
            None => (CLOSED, 0),
            Some(key) if let Some(slot) = object.shape.find(&key) => (object.first + slot.0 as u8, 1 << slot.0),
            Some(key) => {
                end = self.unknown_member(bytes, end, &key, number)?;
                (OTHER, 0)
            }
        };
        let [latest, earlier] = &mut self.gaps[usize::from(after)];
        if latest.spelling.length() as usize <= LANES {
            *earlier = *latest;
        }
        (latest.field, latest.bit, latest.of) = (field, bit, self.table.types[usize::from(field)]);
        latest.spelling.learn(&bytes[at..], if field == OTHER { usize::MAX } else { end - at });
        Some(end)
    }

    /// Reads the value of a field of the object with this number, and notes whether it is sure. It hides any earlier
    /// value of that field.
    #[inline(never)]
    fn any_field(&mut self, bytes: &[u8], at: usize, number: u8, field: u8, bit: u32) -> Option<usize> {
        self.repeats[usize::from(field)].spelling.forget();
        let read = self.any_value(bytes, at, &self.table.types[usize::from(field)])?;
        if bytes[at] == b'{' {
            let repeat = &mut self.repeats[usize::from(field)];
            repeat.spelling.learn(&bytes[at..], read.end - at);
            repeat.is_sure = read.is_sure;
        }
        let found = &mut self.found[usize::from(number)];
        found.unsure = if read.is_sure { found.unsure & !bit } else { found.unsure | bit };
        found.escaped = if read.has_escapes { found.escaped | bit } else { found.escaped & !bit };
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

#[cfg(test)]
mod tests;
