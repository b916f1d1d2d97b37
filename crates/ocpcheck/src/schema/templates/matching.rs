//! Follows steps through a record. This is the hottest loop of a check, so it calls nothing: at all that is rare it
//! stops, and its state then fits in registers.

use super::steps::{Container, ContainerId, Contents, Hole, LANES, Literal, Step, StepId};
use crate::json::token::{digit_bits, stops};
use crate::schema::{Shape, Versions, Within};
use fearless_simd::prelude::*;
use fearless_simd::{i8x32, u8x32};

/// The most digits that every reader takes for the same integer.
const LONGEST_INTEGER: u32 = 15;
/// A [`Hole::Text`] allows at least so many characters.
pub(super) const SHORT_TEXT: usize = LANES;

/// All that a thread has learned, and the options that the loop reads.
pub(super) struct Templates {
    pub steps: Vec<Step>,
    pub containers: Vec<Container>,
    /// The containers at which a scan starts.
    pub roots: Vec<(&'static Shape, ContainerId)>,
    /// The OCP versions that the document may still turn out to have.
    pub versions: Versions,
    /// Whether the keys of members that are no fields must be noted.
    pub is_strict: bool,
    /// The form of the latest timestamp that was accepted for its form alone, with its closing quote.
    pub timestamp: Literal<2>,
}

/// A step to try, at an index that counts from the opening bracket of the step's container.
#[derive(Clone, Copy)]
pub(super) struct Progress {
    pub at: u32,
    pub step: StepId,
}

#[derive(Clone, Copy)]
pub(super) enum Stop {
    /// The record has ended here, and is sure.
    End,
    /// Neither this step nor one before it from the same point matches.
    Mismatch,
    /// This step's text matches, but its value or its container needs a closer look.
    Doubt,
}

impl Templates {
    pub const EMPTY: Self = Self {
        steps: Vec::new(),
        containers: Vec::new(),
        roots: Vec::new(),
        versions: Versions::ALL,
        is_strict: false,
        timestamp: Literal::NEVER,
    };

    #[inline(always)]
    pub fn follow<S: Simd>(&mut self, simd: S, record: &[u8], from: Progress) -> (Stop, Progress) {
        let (steps, containers) = (&self.steps[..], &mut self.containers[..]);
        let mut step = &steps[usize::from(from.step)];
        let mut container = &mut containers[usize::from(step.from.container)];
        let (mut bytes, mut at, mut present) = (&record[container.start as usize..], from.at, container.present);
        let stop = 'steps: loop {
            let Some(window) = ahead::<{ 2 * LANES }>(bytes, at) else { break Stop::Mismatch };
            while !step.text.starts(simd, window) {
                let Some(other) = steps.get(usize::from(step.other)) else { break 'steps Stop::Mismatch };
                step = other;
            }
            if present & step.doubted != 0 {
                break Stop::Doubt;
            }
            let after = at + step.text.length();
            let (start, end) = match step.hole {
                Hole::Text { min, max } => match plain_text(simd, bytes, after, min, max) {
                    Some(length) => (after - 1, after + length + 1),
                    None => break Stop::Doubt,
                },
                Hole::Fixed { faulty } if (faulty & self.versions).is_empty() => (at + u32::from(step.value), after),
                Hole::Timestamp => match ahead(bytes, after) {
                    Some(text) if self.timestamp.is_form_of(simd, text) => (after - 1, after + self.timestamp.length()),
                    _ => break Stop::Doubt,
                },
                Hole::Number { least, may_have_fraction } => {
                    let number = ahead(bytes, after).filter(|number| number[0] >= least);
                    let Some(length) = number.and_then(|number| plain_number(simd, number, may_have_fraction)) else {
                        break Stop::Doubt;
                    };
                    (after, after + length)
                }
                Hole::OtherKey => {
                    let length = plain_text(simd, bytes, after, 0, u16::MAX).filter(|_| !self.is_strict);
                    let key = length.and_then(|length| bytes.get(after as usize..(after + length) as usize));
                    match (key, container.contents) {
                        (Some(key), Contents::Members(shape)) if is_other_key(shape, key) => {
                            (after, after + key.len() as u32 + 1)
                        }
                        _ => {
                            let Some(other) = steps.get(usize::from(step.other)) else { break Stop::Mismatch };
                            step = other;
                            continue;
                        }
                    }
                }
                Hole::Open { inner, first } => {
                    let (start, outer_start) = (after - 1, container.start);
                    container.present = present;
                    container = &mut containers[usize::from(inner)];
                    if ahead::<{ 4 * LANES }>(bytes, start).is_some_and(|text| container.latest.starts(simd, text)) {
                        let end = start + container.latest.length();
                        container = &mut containers[usize::from(step.from.container)];
                        (start, end)
                    } else if let Some(first) = steps.get(usize::from(first)) {
                        container.open(outer_start + start);
                        (bytes, at, present, step) = (&bytes[start as usize..], 0, 0, first);
                        continue;
                    } else {
                        return (Stop::Doubt, Progress { at, step: step.id });
                    }
                }
                Hole::Close { required } if required & !present == 0 => {
                    let inner_start = container.start;
                    container.present = present;
                    container.latest.replace(bytes, after as usize);
                    let parent = container.parent;
                    container = &mut containers[usize::from(parent)];
                    (bytes, present) = (&record[container.start as usize..], container.present);
                    (inner_start - container.start, inner_start - container.start + after)
                }
                Hole::End { required } if required & !present == 0 => {
                    at = after;
                    break Stop::End;
                }
                _ => break Stop::Doubt,
            };
            container.place(step.slot, start, end);
            (at, present, step) = (end, present | step.bits, &steps[usize::from(step.next)]);
        };
        container.present = present;
        (stop, Progress { at, step: step.id })
    }
}

/// Whether a member with this key is no field, and means nothing to any rule.
#[inline(always)]
fn is_other_key(shape: &Shape, key: &[u8]) -> bool {
    (shape.fields.is_empty() || shape.find(key).is_none()) && Within::Document.member(key) != Within::Ext
}

/// `N` bytes from `at` on, if there are enough. The index is narrow, so that no sum can overflow.
#[inline(always)]
pub(super) fn ahead<const N: usize>(bytes: &[u8], at: u32) -> Option<&[u8; N]> {
    bytes.get(at as usize..at as usize + N)?.first_chunk()
}

#[inline(always)]
fn vector<S: Simd>(simd: S, bytes: &[u8; LANES + 1]) -> i8x32<S> {
    u8x32::load_array_ref(simd, &bytes.as_chunks().0[0]).bitcast()
}

/// The length of the string whose text starts at `at`, if it has `min` to `max` bytes of printable ASCII and no escape.
#[inline(always)]
fn plain_text<S: Simd>(simd: S, bytes: &[u8], at: u32, min: u8, max: u16) -> Option<u32> {
    let mut text = ahead(bytes, at)?;
    let mut plain = stops(vector(simd, text)).trailing_zeros();
    if text[plain as usize] == b'"' {
        return (plain as u8 >= min).then_some(plain);
    }
    let mut length = plain;
    while plain == LANES as u32 {
        text = ahead(bytes, at + length)?;
        plain = stops(vector(simd, text)).trailing_zeros();
        length += plain;
    }
    (text[plain as usize] == b'"' && length <= max.into()).then_some(length)
}

/// The length of a number that has no sign and no exponent.
#[inline(always)]
fn plain_number<S: Simd>(simd: S, number: &[u8; LANES + 1], may_have_fraction: bool) -> Option<u32> {
    let digits = digit_bits(vector(simd, number));
    let mut length = digits.trailing_ones();
    if !(1..=if number[0] == b'0' { 1 } else { LONGEST_INTEGER }).contains(&length) {
        return None;
    }
    if number[length as usize] == b'.' && may_have_fraction {
        length += 1 + std::num::NonZero::new((digits >> (length + 1)).trailing_ones())?.get();
    }
    // The next step looks closer at what follows. It must only be no further part of the number.
    number.get(length as usize).filter(|&&next| !matches!(next, b'.' | b'0'..=b'9' | b'e' | b'E')).map(|_| length)
}
