//! A record that the scanner has accepted, as the record rules and the walker see it.

use super::table::{Accepts, Object};
use super::{BREAKS_CONDITIONAL, Found, HAS_UNSURE_OTHERS, Scanner};
use crate::json::{Json, Parser, Path, Raw};
use crate::schema::shape::slots;
use crate::schema::{Fields, Observer, Slot, Type, Versions, Walker, Within};
use std::collections::BTreeMap;

/// The record, or an object inside it.
pub(crate) struct Scanned<'t> {
    scanner: &'t Scanner,
    /// The bytes from the object's opening brace on.
    bytes: &'t [u8],
    object: &'t Object,
    found: &'t Found,
}

impl<'t> Scanned<'t> {
    #[inline(always)]
    pub(super) fn new(scanner: &'t Scanner, bytes: &'t [u8], number: u8) -> Self {
        let number = usize::from(number);
        Self { scanner, bytes, object: &scanner.table.objects[number], found: &scanner.found[number] }
    }

    /// Whether the walker has nothing to judge.
    #[inline(always)]
    pub fn is_sure(&self) -> bool {
        self.found.unsure | self.object.shape.required & !self.found.present == 0
    }

    /// Has the walker judge the values that the scanner was not sure of, and what the object lacks.
    pub fn walk_unsure<O: Observer>(
        &self,
        walker: &mut Walker<'_, O>,
        parser: &mut Parser,
        versions: Versions,
        path: &Path<'_>,
    ) {
        if self.found.unsure & HAS_UNSURE_OTHERS != 0 {
            self.walk_others(walker, parser, versions, path);
        }
        for slot in slots(self.found.unsure & !(BREAKS_CONDITIONAL | HAS_UNSURE_OTHERS)) {
            let field = self.object.shape.field(slot);
            let (versions, path) = (versions & field.versions, path.key(field.name));
            if let Some(object) = self.object(slot) {
                object.walk_unsure(walker, parser, versions, &path);
            } else {
                let within = Within::Document.member(field.name.as_bytes());
                let judge = |raw: Raw<'_>| {
                    parser.parse(raw.bytes, |value| walker.value(&field.of, value, versions, within, &path))
                };
                self.get(slot).and_then(judge).expect("the scanner has read the value");
            }
        }
        walker.required(self.object.shape, self.found.present, versions, path);
        if self.found.unsure & BREAKS_CONDITIONAL != 0 {
            walker.conditional(self.object.shape, self, versions, path);
        }
    }

    /// Shows the walker the unknown members as a tape would: in the order of their keys, and the last of each key.
    fn walk_others<O: Observer>(
        &self,
        walker: &mut Walker<'_, O>,
        parser: &mut Parser,
        versions: Versions,
        path: &Path<'_>,
    ) {
        let mut others = BTreeMap::new();
        for (key, value) in Raw::object(self.bytes).members().map(|(key, value)| (key.text(), value)) {
            if self.object.shape.find(&key).is_some() {
                continue;
            }
            // The scanner has been sure of every scalar, or it would have declined the record.
            if value.is_object() || value.is_array() {
                others.insert(key, value);
            } else {
                others.remove(&key);
            }
        }
        for (key, raw) in others {
            let (within, path) = (Within::Document.member(&key), path.key(&*key));
            let walked = parser.parse(raw.bytes, |value| walker.value(&Type::Any, value, versions, within, &path));
            walked.expect("the scanner has read the value");
        }
    }

    #[inline(always)]
    fn number(&self, slot: Slot) -> usize {
        usize::from(self.object.first.wrapping_add(slot.0 as u8))
    }
}

impl<'t> Fields<'t> for Scanned<'t> {
    type Value = Raw<'t>;

    #[inline(always)]
    fn get(&self, slot: Slot) -> Option<Raw<'t>> {
        (self.found.present >> slot.0 & 1 == 1).then(|| {
            let span = self.scanner.spans[self.number(slot)];
            Raw {
                bytes: &self.bytes[span.start as usize..span.end as usize],
                has_escapes: self.found.escaped >> slot.0 & 1 == 1,
            }
        })
    }

    #[inline(always)]
    fn distinct_items(&self, slot: Slot) -> Option<usize> {
        let Accepts::Set { items, .. } = self.scanner.table.types[self.number(slot)].accepts else { return None };
        let is_sure = (self.found.present & !self.found.unsure) >> slot.0 & 1 == 1;
        is_sure.then(|| self.scanner.set_lengths[usize::from(items)].into())
    }

    #[inline(always)]
    fn object(&self, slot: Slot) -> Option<Self> {
        let value = self.get(slot).filter(|value| value.is_object())?;
        let Accepts::Object(number) = self.scanner.table.types[self.number(slot)].accepts else { return None };
        Some(Self::new(self.scanner, value.bytes, number))
    }
}
