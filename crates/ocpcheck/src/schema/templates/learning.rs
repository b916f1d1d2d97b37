//! Learns a step from bytes that no step has matched. Nothing that is learned depends on a document or its options.

use super::matching::{Progress, SHORT_TEXT, Templates, ahead};
use super::steps::{
    BRACKET, HAS_NOTED_KEYS, IS_DOUBTFUL, IS_PLAIN, KEY, LANES, LONGEST_STEP, NO_CONTAINER, NO_STEP, OTHERS,
};
use super::steps::{
    Container, ContainerId, Hole, Interior, Literal, Point, Step, StepId, accepts_any_amount, is_kept, is_recurring,
    main_type,
};
use super::values::Values;
use crate::json::token::{self, StringEnd};
use crate::json::{Cursor, Json, Raw};
use crate::limits::METADATA;
use crate::schema::walk::NO_FIELDS;
use crate::schema::{ExtScope, Shape, Type, Versions};

/// With this many steps, which take 256 KiB, all are forgotten.
pub(super) const MOST_STEPS: usize = 2048;
/// With this many steps from one point, those are forgotten. Any object's keys and words in one spelling are fewer.
const MOST_OTHERS: u8 = 48;
/// A value inside more containers goes to the walker. Only workflows nest so deep.
const DEEPEST: u8 = 16;

/// A step that matches nothing.
fn blank_step(from: Point) -> Step {
    let (hole, text, [id, next, other]) = (Hole::Other, Literal::NEVER, [NO_STEP; 3]);
    let ([doubted, unused_lanes], [rank, slot, value]) = ([0; 2], [0; 3]);
    Step { hole, bits: 0, doubted, unused_lanes, id, next, other, from, rank, slot, value, length: u8::MAX, text }
}

impl Templates {
    /// The container of the objects of this shape that stand in no other.
    pub fn root(&mut self, shape: &'static Shape) -> ContainerId {
        if let Some(&(_, root)) = self.roots.iter().find(|(known, _)| std::ptr::eq(*known, shape)) {
            return root;
        }
        self.roots.push((shape, self.containers.len() as ContainerId));
        self.containers.push(Container::new(Interior::Members(shape)));
        self.containers.len() as ContainerId - 1
    }

    #[inline(always)]
    pub fn first_step(&mut self, from: Point) -> StepId {
        match *self.first_step_mut(from) {
            NO_STEP => self.add_blank_step(from),
            step => step,
        }
    }

    #[inline(always)]
    fn first_step_mut(&mut self, from: Point) -> &mut StepId {
        let container = &mut self.containers[usize::from(from.container)];
        &mut container.first_steps[usize::from(from.is_at_value)][usize::from(from.slot) % LANES]
    }

    /// Gives a point a first step that matches nothing, so that other steps can lead there.
    #[cold]
    fn add_blank_step(&mut self, from: Point) -> StepId {
        let id = self.steps.len() as StepId;
        self.steps.push(Step { id, ..blank_step(from) });
        *self.first_step_mut(from) = id;
        id
    }

    /// Reads on to the next value, and returns a step that matches there, or a point that lies further on.
    #[inline(always)]
    pub fn learn(&mut self, record: &[u8], stuck: Progress, values: &mut Values) -> Option<Progress> {
        let from = self.steps[usize::from(stuck.step)].from;
        let container = &mut self.containers[usize::from(from.container)];
        let (bytes, at) = (&record[container.start as usize..], stuck.at as usize);
        // Without these bytes, no step has been tried.
        ahead::<{ 4 * LANES }>(bytes, at)?;
        if from.is_at_value {
            return Some(Progress { step: self.add_step(stuck.step, from.slot, &bytes[at..], 0)?, ..stuck });
        }
        let mut cursor =
            if from.slot == BRACKET { Cursor::at_opening(bytes, at) } else { Cursor::after_value(bytes, at) };
        let slot = match container.contents {
            _ if from.slot == KEY => {
                let colon = token::skip_space(bytes, at);
                cursor.at = token::skip_space(bytes, colon + 1);
                (bytes.get(colon) == Some(&b':') && cursor.at < bytes.len()).then_some(OTHERS)?
            }
            Interior::Members(shape) => match cursor.next_member()?.map(|key| (key, key.text())) {
                None => BRACKET,
                Some((_, text)) if let Some(slot) = shape.find(&text) => slot.0 as u8,
                Some((key, text)) => {
                    // A step reads the next such key, unless this one is too special for it.
                    if note_other_key(container, &text, values) && !key.has_escapes && text.is_ascii() {
                        self.add_step(stuck.step, KEY, &bytes[at..], key.start - at);
                    }
                    let step = self.first_step(Point { slot: OTHERS, is_at_value: true, ..from });
                    return Some(Progress { step, at: cursor.at as u32 });
                }
            },
            _ if !cursor.next_item()? => BRACKET,
            Interior::Items { .. } => OTHERS,
            Interior::Pair(_) => [BRACKET, 0].iter().position(|&previous| previous == from.slot)? as u8,
        };
        let value = cursor.at - usize::from(slot == BRACKET);
        if let Some(step) = self.add_step(stuck.step, slot, &bytes[at..], value - at) {
            return Some(Progress { step, ..stuck });
        }
        let step = self.first_step(Point { slot, is_at_value: true, ..from });
        Some(Progress { step, at: value as u32 })
    }

    /// Adds the step that starts `bytes`, after the `last` of those from its point. The value of this `slot`, or the
    /// closing bracket, is at the index `value`. Returns `None` if that is malformed, or too far on for one step.
    #[cold]
    fn add_step(&mut self, last: StepId, slot: u8, bytes: &[u8], value: usize) -> Option<StepId> {
        let Step { from, rank, length: last_length, .. } = self.steps[usize::from(last)];
        if value + 1 >= LONGEST_STEP {
            return None;
        }
        // A few blank steps may follow before the next is learned.
        let is_full = self.steps.len() + 8 > MOST_STEPS;
        if is_full {
            self.steps.clear();
            self.containers.iter_mut().for_each(|container| container.first_steps = [[NO_STEP; LANES]; 2]);
        }
        let (mut step, length) = match slot {
            BRACKET => (self.closing_step(from), 1),
            KEY => {
                let next = self.first_step(Point { slot, ..from });
                (Step { hole: Hole::OtherKey, next, slot, ..blank_step(from) }, 1)
            }
            _ => self.value_step(from, slot, &bytes[value..])?,
        };
        let length = Some(value + length).filter(|&length| length < LONGEST_STEP)?;
        (step.value, step.length) = (value as u8, length as u8);
        step.unused_lanes = u32::MAX.unbounded_shl(length as u32);
        step.text.replace(bytes, length);
        if is_full || rank == MOST_OTHERS || last_length == u8::MAX {
            let id = self.first_step(from);
            self.steps[usize::from(id)] = Step { id, ..step };
            return Some(id);
        }
        let id = self.steps.len() as StepId;
        self.steps[usize::from(last)].other = id;
        self.steps.push(Step { id, rank: rank + 1, ..step });
        Some(id)
    }

    fn closing_step(&mut self, from: Point) -> Step {
        let container = &self.containers[usize::from(from.container)];
        let (parent, slot, required) = (container.parent, container.slot, container.required());
        // An object that is remembered or kept always gets a closer look, at which that is done.
        let is_noted = is_recurring(container.contents) || is_kept(container.contents);
        let doubted = if is_noted { u32::MAX } else { (IS_DOUBTFUL | HAS_NOTED_KEYS) as u32 };
        let step = Step { doubted, slot, ..blank_step(from) };
        if parent == NO_CONTAINER {
            return Step { hole: Hole::End { required }, ..step };
        }
        let next = self.first_step(Point { container: parent, slot, is_at_value: false });
        Step { hole: Hole::Close { required }, bits: self.bits(parent, slot, None), next, ..step }
    }

    /// The step for the value that starts `bytes`, without its text; and how much of the value belongs to that text.
    fn value_step(&mut self, from: Point, slot: u8, bytes: &[u8]) -> Option<(Step, usize)> {
        let of = self.containers[usize::from(from.container)].type_at(slot);
        let fixed = token::literal_length(bytes).or_else(|| word(of, bytes, 0)).map(|length| &bytes[..length]);
        let (hole, length) = match fixed {
            Some(spelling) => (Hole::Fixed { faulty: judge(of, spelling) }, spelling.len()),
            None => (self.hole(from.container, slot, bytes[0])?, usize::from(!bytes[0].is_ascii_digit())),
        };
        let plain = if bytes[0] == b'"' { IS_PLAIN << slot } else { 0 };
        let (bits, doubted) = (self.bits(from.container, slot, fixed) | plain, u32::from(slot != OTHERS) << slot);
        let next = self.first_step(Point { slot, is_at_value: false, ..from });
        Some((Step { hole, bits, doubted, next, slot, ..blank_step(from) }, length))
    }

    /// The bits that a value at this slot adds to its container's. `fixed` is its spelling, if it has only one.
    fn bits(&self, container: ContainerId, slot: u8, fixed: Option<&[u8]>) -> u64 {
        let may_apply = match self.containers[usize::from(container)].contents {
            Interior::Members(Shape { conditional: Some((_, conditional)), .. }) => {
                conditional.subject().0 == usize::from(slot)
                    && fixed.is_none_or(|bytes| conditional.applies(Raw { bytes, has_escapes: false }))
            }
            _ => false,
        };
        1 << slot | if may_apply { IS_DOUBTFUL } else { 0 }
    }

    /// The hole for the values at this slot that start with the byte `first`, and are no fixed text.
    fn hole(&mut self, container: ContainerId, slot: u8, first: u8) -> Option<Hole> {
        let outer = &self.containers[usize::from(container)];
        let (of, can_nest) = (outer.type_at(slot), outer.depth < DEEPEST);
        let text = |min: usize, max: usize| Hole::Text { min: min as u8, max: max.min(METADATA) as u16 };
        let number = |least, may_have_fraction| Hole::Number { least, may_have_fraction };
        let mut open = |contents| {
            let inner = self.inner(container, slot, contents);
            Hole::Open { inner, first: self.first_step(Point::opening(inner)) }
        };
        Some(match (first, *main_type(of)) {
            (b'"', Type::Text { min: min @ ..=1, max: max @ SHORT_TEXT.., .. }) => text(min, max),
            (b'"', Type::SignalValue { max: max @ SHORT_TEXT.. }) => text(0, max),
            (b'"', Type::Any | Type::Feature) => text(0, usize::MAX),
            (b'"', Type::Timestamp) => Hole::Timestamp,
            (b'"', Type::Enum(_) | Type::Vocabulary { .. } | Type::ByVersion(_)) => Hole::OtherWord,
            (b'0'..=b'9', Type::Integer { min: min @ ..=1 }) => number(b'0' + min as u8, false),
            (b'0'..=b'9', of) if accepts_any_amount(&of) => number(b'0', true),
            (b'0'..=b'9', _) => number(u8::MAX, false),
            (b'{', Type::Object(shape)) if is_recurring(Interior::Members(shape)) => {
                Hole::Recurring { inner: self.inner(container, slot, Interior::Members(shape)) }
            }
            (b'{', Type::Object(shape)) if can_nest => open(Interior::Members(shape)),
            (b'[', Type::Array { items, min: min @ ..=1, unique: false }) if can_nest => {
                open(Interior::Items { of: items, is_needed: min == 1 })
            }
            (b'[', Type::Pair(items)) if can_nest => open(Interior::Pair(items)),
            (b'{', Type::Opaque) => {
                Hole::Open { inner: self.inner(container, slot, Interior::Members(&NO_FIELDS)), first: NO_STEP }
            }
            (b'"' | b'-' | b'{' | b'[', _) => Hole::Other,
            _ => return None,
        })
    }

    /// The container at a slot of another.
    fn inner(&mut self, parent: ContainerId, slot: u8, contents: Interior) -> ContainerId {
        let id = self.containers.len() as ContainerId;
        let outer = &mut self.containers[usize::from(parent)];
        if outer.inner[usize::from(slot)] != NO_CONTAINER {
            return outer.inner[usize::from(slot)];
        }
        outer.inner[usize::from(slot)] = id;
        let is_plain_object =
            !is_recurring(contents) && matches!(outer.type_at(slot), Type::Object(Shape { others: None, .. }));
        let depth = outer.depth + 1;
        self.containers.push(Container { parent, slot, depth, is_plain_object, ..Container::new(contents) });
        id
    }
}

/// Takes in the key of a member that is no field. Returns whether there was nothing to note.
fn note_other_key(container: &mut Container, key: &[u8], values: &mut Values) -> bool {
    // The keys inside a member named `ext` are extensions, whatever else the schema says of it.
    let is_ext = ExtScope::Document.member(key) == ExtScope::Ext;
    if is_ext {
        container.doubt(OTHERS);
    }
    if values.options.is_strict {
        if container.present & HAS_NOTED_KEYS == 0 {
            (container.present, container.noted_keys) = (container.present | HAS_NOTED_KEYS, values.open_keys());
        }
        values.note_key(key);
    }
    !is_ext && !values.options.is_strict
}

/// The length of the value at `at`, if it is a word that some version has for this type.
pub(super) fn word(of: &Type, bytes: &[u8], at: u32) -> Option<usize> {
    fn has(of: &Type, text: &[u8]) -> bool {
        match of {
            Type::Enum(words) | Type::Vocabulary { recommended: words, .. } => {
                words.iter().any(|word| word.as_bytes() == text)
            }
            Type::Nullable(inner) => has(inner, text),
            Type::ByVersion(variants) => variants.iter().any(|(_, variant)| has(variant, text)),
            _ => false,
        }
    }
    let value = bytes.get(at as usize..)?.first_chunk::<LANES>().filter(|value| value[0] == b'"')?;
    let StringEnd::Closed { end, .. } = token::string(value, 1) else { return None };
    has(of, &value[1..end - 1]).then_some(end)
}

/// The versions in which the walker finds fault with a word, a boolean or null.
fn judge(of: &Type, spelling: &[u8]) -> Versions {
    let mut faulty = Versions::NONE;
    let raw = Raw { bytes: spelling, has_escapes: false };
    raw.on_tape(|value| of.judge(value, Versions::ALL, |departure| faulty = faulty | departure.versions));
    faulty
}
