//! Follows steps through a record. This is the hottest loop of a check, so it calls nothing: at all that is rare it
//! stops, and its state then fits in registers.

use super::steps::{Container, ContainerId, Hole, IS_DOUBTFUL, Interior, LANES, LONGEST_STEP, Literal, Step, StepId};
use crate::json::token::{digit_bits, stops};
use crate::schema::{ExtScope, Shape, Versions};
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

    /// Follows steps `from` some progress, or else from the opening brace of a record of this `root`.
    #[inline(always)]
    pub fn follow<S: Simd>(
        &mut self,
        simd: S,
        record: &[u8],
        (root, first): (ContainerId, StepId),
        from: Option<Progress>,
    ) -> (Stop, Progress) {
        let (steps, containers) = (&self.steps[..], &mut self.containers[..]);
        let (mut step, mut container, mut bytes, mut at, mut present);
        if let Some(from) = from {
            step = &steps[usize::from(from.step)];
            container = &mut containers[usize::from(step.from.container)];
            (bytes, at, present) = (&record[container.start as usize..], from.at as usize, container.present);
        } else {
            (step, container) = (&steps[usize::from(first)], &mut containers[usize::from(root)]);
            (bytes, at, present, container.unsure) = (record, 0, 0, 0);
        }
        let stop = 'steps: loop {
            let Some(window) = ahead::<{ 4 * LANES }>(bytes, at) else { break Stop::Mismatch };
            while !step.starts(simd, window) {
                let Some(other) = steps.get(usize::from(step.other)) else { break 'steps Stop::Mismatch };
                step = other;
            }
            if present as u32 & step.doubted != 0 {
                break Stop::Doubt;
            }
            // The remainder shows the compiler that the window holds what follows the text.
            let length = usize::from(step.length) % LONGEST_STEP;
            let (after, Some(value)) = (at + length, window[length..].first_chunk::<{ 2 * LANES }>()) else {
                break Stop::Doubt;
            };
            let (start, end) = match step.hole {
                Hole::Text { min, max } => match plain_text(simd, value, bytes, after, min, max) {
                    Some(length) => (after - 1, after + length + 1),
                    None => break Stop::Doubt,
                },
                Hole::Fixed { faulty } => {
                    if !(faulty & self.versions).is_empty() {
                        (container.unsure, present) = (container.unsure | 1 << step.slot, present | IS_DOUBTFUL);
                    }
                    (at + usize::from(step.value), after)
                }
                Hole::Timestamp if self.timestamp.is_form_of(simd, value) => {
                    (after - 1, after + self.timestamp.length() as usize)
                }
                Hole::Number { least, may_have_fraction } if value[0] >= least => {
                    let Some(length) = plain_number(simd, value, may_have_fraction) else { break Stop::Doubt };
                    (after, after + length as usize)
                }
                Hole::OtherKey => {
                    let length = plain_text(simd, value, bytes, after, 0, u16::MAX).filter(|_| !self.is_strict);
                    match (length.and_then(|length| bytes.get(after..after + length)), container.contents) {
                        (Some(key), Interior::Members(shape)) if is_other_key(shape, key) => {
                            (after, after + key.len() + 1)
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
                        let end = start + container.latest.length() as usize;
                        container = &mut containers[usize::from(step.from.container)];
                        (start, end)
                    } else if let Some(first) = steps.get(usize::from(first)) {
                        container.open(outer_start + start as u32);
                        (bytes, at, present, step) = (&bytes[start..], 0, 0, first);
                        continue;
                    } else {
                        return (Stop::Doubt, Progress { at: at as u32, step: step.id });
                    }
                }
                Hole::Close { required } if required & !present as u32 == 0 => {
                    let inner_start = container.start as usize;
                    container.present = present;
                    container.latest.replace(bytes, after);
                    let parent = container.parent;
                    container = &mut containers[usize::from(parent)];
                    (bytes, present) = (&record[container.start as usize..], container.present);
                    (inner_start - container.start as usize, inner_start - container.start as usize + after)
                }
                Hole::End { required } if required & !present as u32 == 0 => {
                    at = after;
                    break Stop::End;
                }
                Hole::Timestamp | Hole::Number { .. } | Hole::Close { .. } | Hole::End { .. } => break Stop::Doubt,
                Hole::OtherWord | Hole::Other | Hole::Recurring { .. } => break Stop::Doubt,
            };
            container.place(step.slot, start as u32, end as u32);
            // The narrow index shows the compiler that no sum overflows.
            (at, present, step) = (end as u32 as usize, present | step.bits, &steps[usize::from(step.next)]);
        };
        container.present = present;
        (stop, Progress { at: at as u32, step: step.id })
    }
}

/// Whether a member with this key is no field, and means nothing to any rule.
#[inline(always)]
fn is_other_key(shape: &Shape, key: &[u8]) -> bool {
    (shape.fields.is_empty() || shape.find(key).is_none()) && ExtScope::Document.member(key) != ExtScope::Ext
}

/// `N` bytes from `at` on, if there are enough.
#[inline(always)]
pub(super) fn ahead<const N: usize>(bytes: &[u8], at: usize) -> Option<&[u8; N]> {
    bytes.get(at..at + N)?.first_chunk()
}

/// The bytes that follow a step's text.
type ValueBytes = [u8; 2 * LANES];

#[inline(always)]
fn vector<S: Simd>(simd: S, bytes: &ValueBytes) -> i8x32<S> {
    u8x32::load_array_ref(simd, &bytes.as_chunks().0[0]).bitcast()
}

/// The length of the string whose `text` starts at `at`, if it has `min` to `max` bytes of printable ASCII and no escape.
#[inline(always)]
fn plain_text<'b, S: Simd>(
    simd: S,
    mut text: &'b ValueBytes,
    bytes: &'b [u8],
    at: usize,
    min: u8,
    max: u16,
) -> Option<usize> {
    let mut plain = stops(vector(simd, text)).trailing_zeros() as usize;
    if text[plain] == b'"' {
        return (plain as u8 >= min).then_some(plain);
    }
    let mut length = plain;
    while plain == LANES {
        text = ahead(bytes, at + length)?;
        plain = stops(vector(simd, text)).trailing_zeros() as usize;
        length += plain;
    }
    (text[plain] == b'"' && length <= max.into()).then_some(length)
}

/// The length of a number that has no sign and no exponent.
#[inline(always)]
fn plain_number<S: Simd>(simd: S, number: &ValueBytes, may_have_fraction: bool) -> Option<u32> {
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
