//! What templates are made of: steps, and the objects and arrays through which the steps lead.

use crate::schema::observation::{CONFIGURATION, SIGNAL};
use crate::schema::shape::MAX_FIELDS;
use crate::schema::{Shape, Type, Versions};
use fearless_simd::prelude::*;
use fearless_simd::u8x32;

/// The bytes of one vector.
pub(super) const LANES: usize = 32;

/// Fixed text of up to `N` vectors.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Literal<const N: usize> {
    vectors: [[u8; LANES]; N],
    length: u8,
}

impl<const N: usize> Literal<N> {
    /// A literal that matches nothing, since it is longer than its vectors.
    pub const NEVER: Self = Self { length: u8::MAX, vectors: [[0; LANES]; N] };

    /// Becomes the first `length` of these bytes. It then matches nothing if it is too long, or if there are not `N`
    /// vectors of bytes.
    #[inline(always)]
    pub fn replace(&mut self, bytes: &[u8], length: usize) {
        match bytes.as_chunks().0.first_chunk() {
            Some(vectors) if length <= N * LANES => (self.length, self.vectors) = (length as u8, *vectors),
            _ => self.forget(),
        }
    }

    #[inline(always)]
    pub fn forget(&mut self) {
        self.length = Self::NEVER.length;
    }

    #[inline(always)]
    pub fn length(&self) -> u32 {
        self.length.into()
    }

    #[inline(always)]
    pub fn starts<S: Simd, const BYTES: usize>(&self, simd: S, bytes: &[u8; BYTES]) -> bool {
        self.compare::<S, false>(simd, bytes)
    }

    /// Whether the bytes start with the [`form`] that this literal holds.
    #[inline(always)]
    pub fn is_form_of<S: Simd>(&self, simd: S, bytes: &[u8; 2 * LANES]) -> bool {
        self.compare::<S, true>(simd, bytes)
    }

    #[inline(always)]
    fn compare<S: Simd, const IS_FORM: bool>(&self, simd: S, bytes: &[u8]) -> bool {
        for (index, (ours, theirs)) in self.vectors.iter().zip(bytes.as_chunks().0).enumerate() {
            let theirs = u8x32::load_array_ref(simd, theirs);
            let theirs = if IS_FORM { (theirs - b'0').max(9) } else { theirs };
            let same = theirs.simd_eq(u8x32::load_array_ref(simd, ours)).to_bitmask() as u32;
            if (index * LANES) as u32 + same.trailing_ones() >= self.length() {
                return true;
            }
            if same != u32::MAX {
                break;
            }
        }
        false
    }
}

/// A byte as it stands in a form: all digits are one byte, which stands for no other.
pub(super) fn form(byte: u8) -> u8 {
    byte.wrapping_sub(b'0').max(9)
}

/// The index of a step.
pub(super) type StepId = u16;
pub(super) const NO_STEP: StepId = StepId::MAX;

/// The fixed text from the end of one value into the next, such as `, "node": "`, and the hole for that value.
///
/// All that a match usually reads is in the step's first cache line.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Step {
    /// The bits that the value adds to [`Container::present`].
    pub bits: u64,
    pub hole: Hole,
    /// The bits in [`Container::present`] with which the step needs a closer look, such as that of a repeated field.
    pub doubted: u32,
    /// A bit for each lane of the first vector that lies past the text.
    pub unused_lanes: u32,
    /// The first of the steps that may follow.
    pub next: StepId,
    /// The step to try if this one does not match.
    pub other: StepId,
    /// The value's slot in its container.
    pub slot: u8,
    /// The index in the text at which the value starts.
    pub value: u8,
    /// The length of the text, which is below [`LONGEST_STEP`] unless the step is blank.
    pub length: u8,
    /// How many others are tried before this one.
    pub rank: u8,
    pub text: Literal<2>,
    pub id: StepId,
    /// Where this step and its others start.
    pub from: Point,
}

/// A step's text is shorter than this.
pub(super) const LONGEST_STEP: usize = 2 * LANES;

impl Step {
    /// Whether the step's text starts these bytes.
    #[inline(always)]
    pub fn starts<S: Simd>(&self, simd: S, bytes: &[u8; 4 * LANES]) -> bool {
        let [ours, theirs] = [&self.text.vectors[0], &bytes.as_chunks().0[0]].map(|it| u8x32::load_array_ref(simd, it));
        ours.simd_eq(theirs).to_bitmask() as u32 | self.unused_lanes == u32::MAX
            && (usize::from(self.length) <= LANES || self.text.starts(simd, bytes))
    }
}

/// What a step reads after its fixed text. That text includes the value's first byte, unless the byte is a digit.
#[derive(Clone, Copy)]
pub(super) enum Hole {
    /// Nothing: the value is a word, a boolean or null, and is part of the text. The walker has judged it.
    Fixed {
        faulty: Versions,
    },
    /// A string. One of plain ASCII is valid if it has `min` to `max` bytes.
    Text {
        min: u8,
        max: u16,
    },
    Timestamp,
    /// A number. One without a sign or an exponent is valid if it starts with a digit from `least` on, and has no
    /// fraction or may have one.
    Number {
        least: u8,
        may_have_fraction: bool,
    },
    /// A string that is none of the words that its field has in any version.
    OtherWord,
    /// No value, but the key of a member that is no field. It may be data, so it is never fixed text.
    OtherKey,
    /// Any other value that has no steps inside.
    Other,
    /// An object or an array, which the steps from `first` on read, from its opening bracket. An object whose members
    /// the schema does not describe has no steps, and its container only remembers its spelling.
    Open {
        inner: ContainerId,
        first: StepId,
    },
    /// An object that may be one of those that are [remembered](is_recurring). Otherwise steps read it.
    Recurring {
        inner: ContainerId,
    },
    /// Nothing: the text ends with a closing bracket. The step's value is the container that it closes.
    Close {
        required: u32,
    },
    /// Nothing: the text ends with the record's closing brace.
    End {
        required: u32,
    },
}

/// The index of a container.
pub(super) type ContainerId = u16;
pub(super) const NO_CONTAINER: ContainerId = ContainerId::MAX;

/// The slot of an array's items, and of an object's members that are no fields.
pub(super) const OTHERS: u8 = MAX_FIELDS as u8;
/// In place of a slot: the container's own bracket.
pub(super) const BRACKET: u8 = OTHERS + 1;
/// In place of a slot: the key of a member that is no field.
pub(super) const KEY: u8 = BRACKET + 1;
/// The bit in [`Container::unsure`] of one that lacks what is required, or breaks its `if`/`then`.
pub(super) const IS_FAULTY: u32 = 1 << BRACKET;
/// The bit in [`Container::present`] of one that has an unsure value, or whose `if` may hold.
pub(super) const IS_DOUBTFUL: u64 = 1 << 30;
/// The bit in [`Container::present`] of an object that has noted keys for strict mode.
pub(super) const HAS_NOTED_KEYS: u64 = 1 << 31;
/// The bit in [`Container::present`] that says that slot 0 holds a string without escapes. The other slots' follow.
pub(super) const IS_PLAIN: u64 = 1 << 32;

/// A place between two tokens of a container.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub container: ContainerId,
    pub slot: u8,
    /// Whether the place is at the slot's value or the closing bracket, or else after that value or at the opening one.
    pub is_at_value: bool,
}

impl Point {
    pub fn opening(container: ContainerId) -> Self {
        Self { container, slot: BRACKET, is_at_value: false }
    }
}

/// What the schema asks of a container's contents.
#[derive(Clone, Copy)]
pub(super) enum Interior {
    Members(&'static Shape),
    Items { of: &'static Type, is_needed: bool },
    Pair(&'static Type),
}

/// Where a value stands, counted from the opening bracket of its container.
#[derive(Clone, Copy, Default)]
pub(super) struct ValueRange {
    pub start: u32,
    pub end: u32,
}

/// The objects or arrays at one place in the schema, such as the `model` of an attempt's `setting`, and what the latest
/// of them held. The sets of bits have one for each slot.
pub(super) struct Container {
    pub contents: Interior,
    pub parent: ContainerId,
    /// Its slot in the parent.
    pub slot: u8,
    pub depth: u8,
    /// Whether the walker can judge its members one by one. Otherwise it judges the container whole.
    pub is_plain_object: bool,
    /// The containers at each slot.
    pub inner: [ContainerId; LANES],
    /// The first step from each [`Point`].
    pub first_steps: [[StepId; LANES]; 2],

    /// The index of the opening bracket in the record.
    pub start: u32,
    pub present: u64,
    /// The values that the walker must judge.
    pub unsure: u32,
    pub spans: [ValueRange; LANES],
    /// The length of each array that is known to have distinct items.
    pub set_lengths: [u16; LANES],
    /// Where the object's keys start among those that are noted for strict mode.
    pub noted_keys: usize,
    /// For an array whose items [are kept](is_kept): where each starts in it, its slots and its spans.
    pub items: Vec<(u32, u64, [ValueRange; LANES])>,
    /// The latest spelling, if it was short and sure. The same bytes again need not be read, and the rest still stands.
    pub latest: Literal<4>,
}

impl Container {
    pub fn new(contents: Interior) -> Self {
        Self {
            contents,
            parent: NO_CONTAINER,
            slot: 0,
            depth: 0,
            is_plain_object: true,
            inner: [NO_CONTAINER; LANES],
            first_steps: [[NO_STEP; LANES]; 2],
            start: 0,
            present: 0,
            unsure: 0,
            spans: [ValueRange::default(); LANES],
            set_lengths: [0; LANES],
            noted_keys: 0,
            items: Vec::new(),
            latest: Literal::NEVER,
        }
    }

    #[inline(always)]
    pub fn open(&mut self, start: u32) {
        (self.start, self.unsure) = (start, 0);
        self.items.clear();
        self.latest.forget();
    }

    /// Notes where the value at a slot stands.
    #[inline(always)]
    pub fn place(&mut self, slot: u8, start: u32, end: u32) {
        self.spans[usize::from(slot) % LANES] = ValueRange { start, end };
    }

    /// Leaves the value at a slot to the walker.
    pub fn doubt(&mut self, slot: u8) {
        (self.unsure, self.present) = (self.unsure | 1 << slot, self.present | IS_DOUBTFUL);
    }

    /// The slots that must be present.
    pub fn required(&self) -> u32 {
        match self.contents {
            Interior::Members(shape) => shape.required,
            Interior::Items { is_needed, .. } => u32::from(is_needed) << OTHERS,
            Interior::Pair(_) => 0b11,
        }
    }

    /// The type of the value at a slot.
    pub fn type_at(&self, slot: u8) -> &'static Type {
        match self.contents {
            Interior::Members(shape) => match shape.fields.get(usize::from(slot)) {
                Some(field) => &field.of,
                None => shape.others.as_ref().unwrap_or(&Type::Any),
            },
            Interior::Items { of: items, .. } | Interior::Pair(items) => items,
        }
    }

    /// The name of the field at a slot, or nothing.
    pub fn name_at(&self, slot: u8) -> &'static str {
        match self.contents {
            Interior::Members(shape) if let Some(field) = shape.fields.get(usize::from(slot)) => field.name,
            _ => "",
        }
    }
}

/// Whether the long spellings of such a container are remembered. The runs of an archive share a few configurations,
/// which hold many of their values. No rule may ask for the fields of such an object.
pub(super) fn is_recurring(contents: Interior) -> bool {
    matches!(contents, Interior::Members(shape) if std::ptr::eq(shape, &CONFIGURATION))
}

/// Whether the fields of each such item of an array are kept, so that the rules need not read the items again.
pub(super) fn is_kept(contents: Interior) -> bool {
    matches!(contents, Interior::Members(shape) if std::ptr::eq(shape, &SIGNAL))
}

/// A type that accepts no more than `of` does, and has no alternatives.
pub(super) fn main_type(of: &'static Type) -> &'static Type {
    match of {
        Type::Nullable(inner) => inner,
        Type::AnyOf { alternatives: [first, ..], .. } => first,
        _ => of,
    }
}

/// Whether a type accepts every number that has no minus sign.
pub(super) fn accepts_any_amount(of: &Type) -> bool {
    matches!(
        of,
        Type::Number { min: ..=0.0, max: f64::INFINITY } | Type::Any | Type::Feature | Type::SignalValue { .. }
    )
}
