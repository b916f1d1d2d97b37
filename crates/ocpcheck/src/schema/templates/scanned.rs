//! A record that the scanner has accepted, as the record rules and the walker see it.

use super::steps::{Container, IS_FAULTY, IS_PLAIN, Interior, LANES, OTHERS, ValueRange};
use crate::json::{Json, Parser, Path, Raw};
use crate::schema::shape::slots;
use crate::schema::{ExtScope, Fields, Observer, Slot, Type, Versions, Walker};
use std::collections::BTreeMap;

/// The record, or an object inside it.
pub(crate) struct Scanned<'t> {
    containers: &'t [Container],
    object: &'t Container,
    /// The bytes from the object's opening brace on.
    bytes: &'t [u8],
}

impl<'t> Scanned<'t> {
    #[inline(always)]
    pub(super) fn new(containers: &'t [Container], object: &'t Container, bytes: &'t [u8]) -> Self {
        Self { containers, object, bytes }
    }

    /// Whether the walker has nothing to judge.
    #[inline(always)]
    pub fn is_sure(&self) -> bool {
        self.object.unsure == 0
    }

    /// Has the walker judge the values that the scanner was not sure of, and what the object lacks.
    pub fn walk_unsure<O: Observer>(
        &self,
        walker: &mut Walker<'_, O>,
        parser: &mut Parser,
        versions: Versions,
        path: &Path<'_>,
    ) {
        let Container { contents: Interior::Members(shape), unsure, present, .. } = *self.object else { return };
        if unsure & 1 << OTHERS != 0 {
            // As on a tape: in the order of their keys, and the last of each key.
            let members = Raw::object(self.bytes).entries();
            for (key, value) in members.filter(|(key, _)| shape.find(key).is_none()).collect::<BTreeMap<_, _>>() {
                walk(&Type::Any, &key, value, walker, parser, versions, path);
            }
        }
        for slot in slots(unsure & ((1 << OTHERS) - 1)) {
            let field = shape.field(slot);
            let versions = versions & field.versions;
            if let Some(object) = self.object(slot) {
                object.walk_unsure(walker, parser, versions, &path.key(field.name));
            } else if let Some(value) = self.get(slot) {
                walk(&field.of, field.name.as_bytes(), value, walker, parser, versions, path);
            }
        }
        if unsure & IS_FAULTY != 0 {
            walker.required(shape, present as u32, versions, path);
            walker.conditional(shape, self, versions, path);
        }
    }
}

/// Has the walker judge the value of the member `key` of the object at `path`.
#[inline(always)]
fn walk<O: Observer>(
    of: &Type,
    key: &[u8],
    value: Raw<'_>,
    walker: &mut Walker<'_, O>,
    parser: &mut Parser,
    versions: Versions,
    path: &Path<'_>,
) {
    let (within, path) = (ExtScope::Document.member(key), path.key(key));
    let walked = parser.parse(value.bytes, |value| walker.value(of, value, versions, within, &path));
    walked.expect("the scanner has read the value");
}

/// The value at a slot of the object that starts `bytes`, and of which a container has noted this.
#[inline(always)]
fn field<'t>(bytes: &'t [u8], present: u64, spans: &[ValueRange; LANES], slot: Slot) -> Option<Raw<'t>> {
    let (ValueRange { start, end }, has_escapes) = (spans[slot.0], present & IS_PLAIN << slot.0 == 0);
    (present >> slot.0 & 1 == 1).then(|| Raw { bytes: &bytes[start as usize..end as usize], has_escapes })
}

impl<'t> Fields<'t> for Scanned<'t> {
    type Value = Raw<'t>;

    #[inline(always)]
    fn get(&self, slot: Slot) -> Option<Raw<'t>> {
        field(self.bytes, self.object.present, &self.object.spans, slot)
    }

    #[inline(always)]
    fn plain_text(&self, slot: Slot) -> Option<&'t [u8]> {
        let span = self.object.spans[slot.0];
        let is_plain = self.object.present & IS_PLAIN << slot.0 != 0;
        is_plain.then(|| &self.bytes[span.start as usize + 1..(span.end - 1) as usize])
    }

    #[inline(always)]
    fn distinct_items(&self, slot: Slot) -> Option<usize> {
        let is_sure = (self.object.present as u32 & !self.object.unsure) >> slot.0 & 1 == 1;
        let is_set = matches!(self.object.type_at(slot.0 as u8), Type::Array { unique: true, .. });
        (is_sure && is_set).then(|| self.object.set_lengths[slot.0].into())
    }

    fn kept_items<const N: usize>(
        &self,
        slot: Slot,
        fields: [Slot; N],
    ) -> Option<impl Iterator<Item = [Option<Raw<'t>>; N]>> {
        let array = self.get(slot).filter(|_| self.object.unsure & 1 << slot.0 == 0)?;
        let items = self.containers.get(usize::from(self.object.inner[slot.0]))?.items.iter();
        Some(items.map(move |(start, present, spans)| {
            fields.map(|slot| field(&array.bytes[*start as usize..], *present, spans, slot))
        }))
    }

    #[inline(always)]
    fn object(&self, slot: Slot) -> Option<Self> {
        let value = self.get(slot).filter(|value| value.is_object())?;
        let object = self.containers.get(usize::from(self.object.inner[slot.0])).filter(|it| it.is_plain_object)?;
        Some(Self::new(self.containers, object, value.bytes))
    }
}
