//! The scanner, which matches a record, or `producer`, `privacy` or `run`, against templates that it has learned.
//!
//! A template is a record's bytes with holes for the values that vary. Keys, punctuation, white space, words, booleans
//! and nulls are its fixed text, so that a match needs no look-up of any of them. It is a chain of [`Step`]s, one for each
//! value. All templates share the steps that follow a field, so their number does not multiply with the sets of keys,
//! the words or the lengths of arrays. Where no step matches, one is learned from the bytes, and the match goes on.
//!
//! The scanner reports nothing. It accepts a record, with the place of each field and the values that it is not sure of,
//! which the walker then judges; or it declines the record, which then gets a tape. Every function that reads returns
//! `None` to decline.

mod learning;
mod matching;
mod scanned;
mod steps;
mod values;

pub(crate) use scanned::Scanned;
pub(crate) use values::ScanOptions;

use super::Shape;
use fearless_simd::{Level, Simd, dispatch};
use matching::{Progress, Stop, Templates};
use std::convert::Infallible;
use std::ops::Range;
use steps::{
    Container, ContainerId, HAS_NOTED_KEYS, Hole, IS_FAULTY, IS_PLAIN, Interior, NO_STEP, OTHERS, Point, Step, StepId,
};
use values::{LONGEST_UNSURE, Values};

pub(crate) struct Scanner {
    level: Level,
    templates: Templates,
    /// The container of the records in hand, and their first step.
    root: ContainerId,
    first: StepId,
    values: Values,
}

impl Default for Scanner {
    fn default() -> Self {
        Self { level: Level::new(), templates: Templates::EMPTY, root: 0, first: NO_STEP, values: Values::default() }
    }
}

impl Scanner {
    /// Turns to objects of this shape, such as the records of a list. Steps hold under any options, and are kept.
    pub fn prepare(&mut self, shape: &'static Shape, options: ScanOptions) {
        if !std::mem::replace(&mut self.values.options, options).is_like(&options) {
            let templates = &mut self.templates;
            (templates.versions, templates.is_strict) = (options.versions, options.is_strict);
            self.values.forget();
            templates.timestamp.forget();
            templates.containers.iter_mut().for_each(|container| container.latest.forget());
        }
        self.root = self.templates.root(shape);
        self.first = self.templates.first_step(Point::opening(self.root));
    }

    /// Selects the instructions that compare 32 bytes: the processor's best, or for a test those that every one has.
    pub fn choose_vectors(&mut self, is_baseline: bool) {
        self.level = if is_baseline { Level::baseline() } else { Level::new() };
    }

    /// Reads the record at `at`, and returns it with the index after it. The bytes need not end with the record, but
    /// one that is followed by fewer than [`PADDING`](crate::json::PADDING) may be declined.
    pub fn scan<'t>(&'t mut self, bytes: &'t [u8], at: usize) -> Option<(Scanned<'t>, usize)> {
        let mut end = None;
        self.scan_each(bytes, at, |_, range| {
            end = Some(range.end);
            None
        });
        end.map(|end| (self.scanned(&bytes[at..]), end))
    }

    /// Like [`scan`](Self::scan), for one record after another, until one is declined. `take` gets each record with its
    /// range, and returns the start of the next, if the scanner should go on.
    #[inline(always)]
    pub fn scan_each(
        &mut self,
        bytes: &[u8],
        at: usize,
        take: impl FnMut(&Scanned<'_>, Range<usize>) -> Option<usize>,
    ) {
        let bytes = &bytes[..bytes.len().min(i32::MAX as usize)];
        dispatch!(self.level, simd => self.records(simd, bytes, at, take));
    }

    #[inline(always)]
    fn records<S: Simd>(
        &mut self,
        simd: S,
        bytes: &[u8],
        mut at: usize,
        mut take: impl FnMut(&Scanned<'_>, Range<usize>) -> Option<usize>,
    ) -> Option<Infallible> {
        // Only a record that was declined leaves keys behind.
        self.values.forget_keys();
        loop {
            let (record, mut from) = (bytes.get(at..)?, None);
            let end = loop {
                let progress = match self.templates.follow(simd, record, (self.root, self.first), from) {
                    (Stop::End, end) => break end.at,
                    (Stop::Mismatch, stuck) => self.learn(record, stuck)?,
                    (Stop::Doubt, doubted) => self.take_step(record, doubted)?,
                };
                if progress.step == NO_STEP {
                    break progress.at;
                }
                from = Some(progress);
            };
            at = take(&self.scanned(record), at..at + end as usize)?;
        }
    }

    #[inline(always)]
    fn scanned<'t>(&'t self, record: &'t [u8]) -> Scanned<'t> {
        let containers = &self.templates.containers;
        Scanned::new(containers, &containers[usize::from(self.root)], record)
    }

    #[inline(always)]
    fn container(&mut self, id: ContainerId) -> &mut Container {
        &mut self.templates.containers[usize::from(id)]
    }

    #[inline(never)]
    fn learn(&mut self, record: &[u8], stuck: Progress) -> Option<Progress> {
        let progress = self.templates.learn(record, stuck, &mut self.values);
        // Learning may have forgotten all steps.
        self.first = self.templates.first_step(Point::opening(self.root));
        progress
    }

    /// Takes a step whose text matches, whatever its value is. After the record's last step there is none.
    #[inline(never)]
    fn take_step(&mut self, record: &[u8], Progress { at, step: id }: Progress) -> Option<Progress> {
        let templates = &mut self.templates;
        let step = &templates.steps[usize::from(id)];
        let Step { hole, slot, from, bits, next, other, .. } = *step;
        let container = &mut templates.containers[usize::from(from.container)];
        let (bytes, start, after) =
            (&record[container.start as usize..], at + u32::from(step.value), at + u32::from(step.length));
        let is_other_kind = match hole {
            Hole::Close { .. } | Hole::End { .. } => return self.close(id, bytes, after),
            _ if container.present as u32 & step.doubted != 0 => {
                // The last value of a repeated field counts, but in strict mode the walker must see both.
                container.present &= !((1 | IS_PLAIN) << slot);
                container.unsure &= !(1 << slot);
                return (!self.values.options.is_strict).then_some(Progress { at, step: id });
            }
            Hole::Number { .. } => !bytes.get(start as usize)?.is_ascii_digit(),
            Hole::OtherWord => learning::word(container.type_at(slot), bytes, start).is_some(),
            _ => false,
        };
        if is_other_kind {
            return if other == NO_STEP {
                self.learn(record, Progress { at, step: id })
            } else {
                Some(Progress { at, step: other })
            };
        }
        let end = match hole {
            Hole::Recurring { .. } if let Some(length) = self.values.recall(&bytes[start as usize..]) => start + length,
            Hole::Recurring { inner } => {
                let start = container.start + start;
                self.container(inner).open(start);
                self.container(inner).present = 0;
                return Some(Progress { at: 0, step: self.templates.first_step(Point::opening(inner)) });
            }
            _ => self.values.read(container, slot, bytes, start, &mut templates.timestamp)?,
        };
        container.place(slot, start, end);
        // Reading the value has shown whether it is plain.
        container.present |= bits % IS_PLAIN;
        if let (Hole::Open { inner, .. }, 0) = (hole, container.unsure & 1 << slot) {
            self.container(inner).latest.replace(&bytes[start as usize..], (end - start) as usize);
        }
        Some(Progress { at: end, step: next })
    }

    /// Takes the step that closes a container which may have a fault, and which takes the first `length` bytes.
    #[inline(never)]
    fn close(&mut self, step: StepId, bytes: &[u8], length: u32) -> Option<Progress> {
        let Step { slot, from, bits, next, .. } = self.templates.steps[usize::from(step)];
        let containers = &mut self.templates.containers;
        let container = &containers[usize::from(from.container)];
        if container.present & HAS_NOTED_KEYS != 0 {
            self.values.close_keys(container.noted_keys)?;
        }
        let breaks_conditional = match container.contents {
            Interior::Members(Shape { conditional: Some((_, conditional)), .. }) => {
                conditional.breaches(&Scanned::new(containers, container, bytes)).next().is_some()
            }
            _ => false,
        };
        let container = &mut containers[usize::from(from.container)];
        if breaks_conditional || container.required() & !container.present as u32 != 0 {
            container.unsure |= IS_FAULTY;
        }
        // The walker takes memory in proportion to what it judges at once.
        let is_judged_whole = container.unsure & if container.is_plain_object { 1 << OTHERS } else { u32::MAX } != 0;
        if is_judged_whole && length as usize > LONGEST_UNSURE {
            return None;
        }
        let (inner_start, parent, is_sure) = (container.start, container.parent, container.unsure == 0);
        let is_kept = is_sure && steps::is_kept(container.contents);
        let kept = if is_kept { Some((container.present, container.spans)) } else { None };
        if is_sure && steps::is_recurring(container.contents) {
            self.values.remember(&bytes[..length as usize]);
        } else if is_sure && !is_kept {
            container.latest.replace(bytes, length as usize);
        }
        let Some(outer) = containers.get_mut(usize::from(parent)) else {
            return Some(Progress { at: length, step: NO_STEP });
        };
        let start = inner_start - outer.start;
        outer.place(slot, start, start + length);
        outer.present |= bits;
        outer.items.extend(kept.map(|(present, spans)| (start, present, spans)));
        if !is_sure {
            outer.doubt(slot);
        }
        Some(Progress { at: start + length, step: next })
    }
}

#[cfg(test)]
mod tests;
