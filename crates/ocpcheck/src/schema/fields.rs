//! An object's members by the fields of its shape: how the record rules read a record.

use super::shape::{Conditional, MAX_FIELDS};
use super::{Shape, Slot, Type};
use crate::json::{Handle, Json, Value};

/// An object on a tape, or one that the scanner has accepted. Of a repeated key, the last counts.
pub(crate) trait Fields<'t>: Sized {
    type Value: Json<'t>;

    fn get(&self, slot: Slot) -> Option<Self::Value>;

    /// The text of a member that is a string and need not be unescaped, which is quicker to get than its value.
    #[inline(always)]
    fn plain_text(&self, slot: Slot) -> Option<&'t [u8]> {
        self.get(slot)?.plain_text()
    }

    /// Whether a member is a string among `words`.
    #[inline(always)]
    fn is_among(&self, slot: Slot, words: &[&str]) -> bool {
        match self.plain_text(slot) {
            Some(text) => words.iter().any(|word| word.as_bytes() == text),
            None => self.get(slot).is_some_and(|value| value.is_among(words)),
        }
    }

    /// A member that is an object, of a field whose keys the schema names.
    fn object(&self, slot: Slot) -> Option<Self>;

    /// Some `fields` of each item of `run.signals`, if the scanner has kept them.
    fn kept_items<const N: usize>(
        &self,
        _slot: Slot,
        _fields: [Slot; N],
    ) -> Option<impl Iterator<Item = [Option<Self::Value>; N]>> {
        None::<std::iter::Empty<_>>
    }

    /// The length of a member that is already known to be an array of distinct strings.
    #[inline(always)]
    fn distinct_items(&self, _slot: Slot) -> Option<usize> {
        None
    }
}

impl Conditional {
    /// The field that the `if` looks at.
    pub(super) fn subject(&self) -> Slot {
        let (Conditional::Requires { when, .. } | Conditional::Nulls { when, .. }) = self;
        *when
    }

    /// Whether the `if` holds for this value of its [`subject`](Self::subject).
    #[inline(always)]
    pub(super) fn applies<'t>(&self, value: impl Json<'t>) -> bool {
        match self {
            Conditional::Requires { is, .. } => value.is(is),
            Conditional::Nulls { .. } => value.boolean() == Some(true),
        }
    }

    /// The fields of an object that break this `if`/`then`.
    #[inline(always)]
    pub(super) fn breaches<'t>(&self, object: &impl Fields<'t>) -> impl Iterator<Item = Slot> {
        let applies = object.get(self.subject()).is_some_and(|value| self.applies(value));
        let slots = match self {
            Conditional::Requires { then, .. } => *then,
            Conditional::Nulls { then, .. } => std::slice::from_ref(then),
        };
        slots[..if applies { slots.len() } else { 0 }].iter().copied().filter(move |&slot| match self {
            Conditional::Requires { .. } => object.get(slot).is_none(),
            Conditional::Nulls { .. } => object.get(slot).is_some_and(|value| !value.is_null()),
        })
    }
}

/// The [`Fields`] of an object on a tape.
pub(crate) struct Taped<'t> {
    pub(super) shape: &'static Shape,
    pub(super) object: Value<'t>,
    /// A bit for each field that is present.
    pub(super) present: u32,
    values: [Handle<'t>; MAX_FIELDS],
}

impl<'t> Taped<'t> {
    #[inline]
    pub fn of(shape: &'static Shape, object: Value<'t>) -> Self {
        let mut taped = Self { shape, object, present: 0, values: [object.handle(); MAX_FIELDS] };
        for (key, value) in object.written_members() {
            if let Some(slot) = shape.find(key) {
                taped.present |= 1 << slot.0;
                taped.values[slot.0] = value.handle();
            }
        }
        taped
    }
}

impl<'t> Fields<'t> for Taped<'t> {
    type Value = Value<'t>;

    #[inline]
    fn get(&self, slot: Slot) -> Option<Value<'t>> {
        (self.present >> slot.0 & 1 == 1).then(|| self.object.with_handle(self.values[slot.0]))
    }

    fn object(&self, slot: Slot) -> Option<Self> {
        let Type::Object(shape @ Shape { others: None, .. }) = self.shape.field(slot).of else { return None };
        self.get(slot).filter(|value| value.is_object()).map(|object| Self::of(shape, object))
    }
}
