//! Checks a value against the tables, for several versions at once.

use super::shape::{Conditional, Words};
use super::timestamp::Timestamp;
use super::{Members, Shape, Slot, Type, Versions};
use crate::json::{Kind, Path, Value, canonical, text};
use crate::limits::STACK;

/// One way in which a value departs from the schema.
#[derive(Clone, Copy)]
pub(crate) enum Violation<'a> {
    WrongType {
        expected: &'static str,
        or_null: bool,
    },
    Required(&'static str),
    NotInEnum(Words),
    /// The string does not have this form.
    Pattern(&'static str),
    /// The string does not have a timestamp's form.
    TimestampPattern,
    Empty,
    MaxLength(usize),
    Minimum(f64),
    Maximum(f64),
    MinItems(usize),
    MaxItems(usize),
    UniqueItems(Value<'a>),
    AnyOf {
        expected: &'static str,
        alternatives: &'static [Type],
    },
    /// No error: a word outside an open vocabulary.
    NotRecommended(Words),
    /// No error: a timestamp of the right shape that names no real time.
    Unreal,
}

pub(crate) trait Observer {
    fn violation(&mut self, versions: Versions, path: &Path<'_>, value: Value<'_>, violation: Violation<'_>);

    /// A key that the tables do not name, or an array or object that the walk does not enter.
    fn undescribed(&mut self, value: Value<'_>);

    /// Whether to look for [`Violation::Unreal`].
    fn wants_real_timestamps(&self) -> bool;
}

pub(crate) struct Walker<'o, O> {
    observer: &'o mut O,
    /// Set while an alternative of an `anyOf` is tried: whether it holds so far.
    trial: Option<bool>,
}

impl<'o, O: Observer> Walker<'o, O> {
    pub fn new(observer: &'o mut O) -> Self {
        Self { observer, trial: None }
    }

    /// Checks `members.object`, which must be an object, and fills in its members.
    #[inline(always)]
    pub fn object<'t>(&mut self, shape: &Shape, members: &mut Members<'t>, versions: Versions, path: &Path<'_>) {
        // Of a repeated key only the last value counts, so nothing is reported before all have been seen.
        let doubtful = gather(shape, members);
        if doubtful.has_unknown {
            self.unknown_members(shape, members.object, versions, path);
        }
        for slot in slots(doubtful.slots) {
            let (field, value) = (shape.field(slot), members.at(slot));
            let versions = versions & field.versions;
            match field.of {
                Type::Object(shape) if value.is_object() && !versions.is_empty() => {
                    self.nested(shape, value, versions, &path.key(field.name));
                }
                _ if self.is_plainly_valid(&field.of, value, versions) => {}
                _ => self.value(&field.of, value, versions, &path.key(field.name)),
            }
        }
        for field in slots(shape.required & !members.present).map(|slot| shape.field(slot)) {
            self.report(versions & field.versions, path, members.object, Violation::Required(field.name));
        }
        if let Some((applies, conditional)) = &shape.conditional {
            self.conditional(shape, conditional, members, versions & *applies, path);
        }
    }

    #[inline(never)]
    fn nested(&mut self, shape: &Shape, object: Value<'_>, versions: Versions, path: &Path<'_>) {
        self.object(shape, &mut Members::none(object), versions, path);
    }

    #[inline(never)]
    fn unknown_members(&mut self, shape: &Shape, object: Value<'_>, versions: Versions, path: &Path<'_>) {
        for (key, value) in object.pairs().filter(|(key, _)| key.plain_text().and_then(|key| shape.find(key)).is_none())
        {
            self.observer.undescribed(key);
            self.observer.undescribed(value);
        }
        if let Some(others) = &shape.others {
            for (key, value) in object.members() {
                self.value(others, value, versions, &path.key(key));
            }
        }
    }

    /// Settles the commonest cases without a call or a path. False means only that [`value`](Self::value) must look.
    #[inline(always)]
    fn is_plainly_valid(&self, of: &Type, value: Value<'_>, versions: Versions) -> bool {
        let of = match of {
            Type::Nullable(_) | Type::AnyOf { alternatives: [_, Type::Null], .. } if value.is_null() => return true,
            &Type::Nullable(inner) | &Type::AnyOf { alternatives: [inner, Type::Null], .. } => inner,
            _ => of,
        };
        match *of {
            Type::Boolean => value.boolean().is_some(),
            Type::Timestamp => {
                !self.observer.wants_real_timestamps() && value.text().and_then(Timestamp::parse).is_some()
            }
            Type::ByVersion(variants) => variants
                .iter()
                .all(|(applies, variant)| (versions & *applies).is_empty() || is_valid_text(variant, value)),
            _ => is_valid_text(of, value),
        }
    }

    #[inline(always)]
    fn conditional(
        &mut self,
        shape: &Shape,
        rule: &Conditional,
        members: &Members<'_>,
        versions: Versions,
        path: &Path<'_>,
    ) {
        match *rule {
            Conditional::Requires { when, is, then } if members.get(when).is_some_and(|value| value.is(is)) => {
                for &slot in then.iter().filter(|&&slot| members.get(slot).is_none()) {
                    self.report(versions, path, members.object, Violation::Required(shape.field(slot).name));
                }
            }
            Conditional::Nulls { when, then } if members.get(when).and_then(Value::boolean) == Some(true) => {
                if let Some(value) = members.get(then) {
                    self.value(&Type::Null, value, versions, &path.key(shape.field(then).name));
                }
            }
            _ => {}
        }
    }

    pub fn value(&mut self, of: &Type, value: Value<'_>, versions: Versions, path: &Path<'_>) {
        self.check(of, false, value, versions, path);
    }

    fn check(&mut self, of: &Type, or_null: bool, value: Value<'_>, versions: Versions, path: &Path<'_>) {
        if versions.is_empty() {
            return self.observer.undescribed(value);
        }
        let mut report = |violation| self.report(versions, path, value, violation);
        match (*of, value.kind()) {
            (Type::Any, _) | (Type::Opaque, Kind::Object(_)) => self.observer.undescribed(value),
            (Type::Boolean | Type::Feature, Kind::Bool(_))
            | (Type::Null | Type::Nullable(_) | Type::SignalValue { .. }, Kind::Null)
            | (Type::Feature, Kind::Text(_))
            | (Type::Feature | Type::SignalValue { .. }, Kind::Number(_)) => {}
            (Type::Text { min: 1.., .. }, Kind::Text(b"")) => report(Violation::Empty),
            (Type::Text { max, .. } | Type::SignalValue { max }, Kind::Text(text)) => check_length(text, max, report),
            (Type::Vocabulary { max, recommended }, Kind::Text(text)) => {
                if !value.is_among(recommended) {
                    check_length(text, max, &mut report);
                    report(Violation::NotRecommended(recommended));
                }
            }
            (Type::Enum(words), _) => {
                if !value.is_among(words) {
                    report(Violation::NotInEnum(words));
                }
            }
            (Type::Timestamp, Kind::Text(text)) => match Timestamp::parse(text) {
                None => report(Violation::TimestampPattern),
                Some(timestamp) if self.observer.wants_real_timestamps() && !timestamp.is_real() => {
                    self.observer.violation(versions, path, value, Violation::Unreal);
                }
                Some(_) => {}
            },
            (Type::ConfigurationId, Kind::Text(text)) => {
                let digits = text.strip_prefix(b"cfg_").filter(|digits| digits.len() == 12);
                if !digits.is_some_and(|digits| digits.iter().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))) {
                    report(Violation::Pattern("'cfg_' and 12 lower-case hex digits"));
                }
            }
            (Type::Integer { min }, Kind::Number(number)) => {
                if !number.is_whole() {
                    report(Violation::WrongType { expected: of.name(), or_null });
                }
                check_range(number.approximate(), min as f64, f64::INFINITY, report);
            }
            (Type::Number { min, max }, Kind::Number(number)) => check_range(number.approximate(), min, max, report),
            (Type::Object(shape), Kind::Object(_)) => self.nested(shape, value, versions, path),
            (Type::Array { items, min, unique }, Kind::Array(length)) => {
                if length < min {
                    report(Violation::MinItems(min));
                }
                if unique
                    && length > 1
                    && let Some((_, item)) = canonical::repeats(value).next()
                {
                    report(Violation::UniqueItems(item));
                }
                self.items(items, value, length, versions, path);
            }
            (Type::Pair(items), Kind::Array(length)) => {
                if length != 2 {
                    report(if length < 2 { Violation::MinItems(2) } else { Violation::MaxItems(2) });
                }
                self.items(items, value, 2, versions, path);
            }
            (Type::Nullable(inner), _) => self.check(inner, true, value, versions, path),
            (Type::AnyOf { alternatives, expected }, _) => {
                if !alternatives.iter().any(|alternative| self.holds(alternative, value, versions, path)) {
                    self.report(versions, path, value, Violation::AnyOf { expected, alternatives });
                }
            }
            (Type::ByVersion(variants), _) => {
                for (applies, variant) in variants.iter().filter(|(applies, _)| !(versions & *applies).is_empty()) {
                    if !self.is_plainly_valid(variant, value, versions) {
                        self.check(variant, or_null, value, versions & *applies, path);
                    }
                }
            }
            _ => report(Violation::WrongType { expected: of.name(), or_null }),
        }
    }

    fn items(&mut self, of: &Type, array: Value<'_>, count: usize, versions: Versions, path: &Path<'_>) {
        for (index, item) in array.items().take(count).enumerate() {
            if !self.is_plainly_valid(of, item, versions) {
                self.value(of, item, versions, &path.index(index));
            }
        }
    }

    fn holds(&mut self, of: &Type, value: Value<'_>, versions: Versions, path: &Path<'_>) -> bool {
        let outer = self.trial.replace(true);
        // Workflows nest through here, at some KiB of stack a level.
        stacker::maybe_grow(STACK, 4 * STACK, || self.value(of, value, versions, path));
        std::mem::replace(&mut self.trial, outer) == Some(true)
    }

    #[cold]
    fn report(&mut self, versions: Versions, path: &Path<'_>, value: Value<'_>, violation: Violation<'_>) {
        if versions.is_empty() {
            return;
        }
        match &mut self.trial {
            Some(holds) => *holds = false,
            None => {
                // The walk may not enter a value that is of the wrong kind.
                if !matches!(violation, Violation::Required(_)) {
                    self.observer.undescribed(value);
                }
                self.observer.violation(versions, path, value, violation);
            }
        }
    }
}

#[inline(always)]
fn is_valid_text(of: &Type, value: Value<'_>) -> bool {
    match *of {
        Type::Text { min, max } => value.plain_text().is_some_and(|text| (min..=max).contains(&text.len())),
        Type::Enum(words) | Type::Vocabulary { recommended: words, .. } => value.is_among(words),
        _ => false,
    }
}

/// What a first look at an object's members leaves open.
struct Doubtful {
    slots: u32,
    has_unknown: bool,
}

/// Fills in the members, and settles those that are surely valid. The hottest loop of the walk.
#[inline(never)]
fn gather(shape: &Shape, members: &mut Members<'_>) -> Doubtful {
    let (mut settled, mut doubtful) = (0, Doubtful { slots: 0, has_unknown: false });
    for (key, value) in members.object.pairs() {
        let Some(slot) = key.plain_text().and_then(|key| shape.find(key)) else {
            doubtful.has_unknown = true;
            continue;
        };
        members.places[slot.0] = value.place();
        if shape.field(slot).sure.accepts(value) {
            settled |= 1 << slot.0;
        } else {
            doubtful.slots |= 1 << slot.0;
        }
    }
    members.present = settled | doubtful.slots;
    doubtful
}

/// The slots whose bits are set.
#[inline]
fn slots(mut bits: u32) -> impl Iterator<Item = Slot> {
    std::iter::from_fn(move || {
        let slot = (bits != 0).then(|| Slot(bits.trailing_zeros() as usize));
        bits &= bits.wrapping_sub(1);
        slot
    })
}

fn check_length<'a>(text: &[u8], max: usize, mut report: impl FnMut(Violation<'a>)) {
    if text.len() > max && text::length(text) > max {
        report(Violation::MaxLength(max));
    }
}

fn check_range<'a>(number: f64, min: f64, max: f64, mut report: impl FnMut(Violation<'a>)) {
    if number < min {
        report(Violation::Minimum(min));
    } else if number > max {
        report(Violation::Maximum(max));
    }
}

impl Type {
    /// The JSON type, for a message.
    pub fn name(&self) -> &'static str {
        match self {
            Type::Boolean => "true or false",
            Type::Integer { .. } => "an integer",
            Type::Number { .. } => "a number",
            Type::Feature => "a string, a number or a boolean",
            Type::SignalValue { .. } => "a string, a number or null",
            Type::Object(_) | Type::Opaque => "an object",
            Type::Array { .. } | Type::Pair(_) => "an array",
            Type::Null => "null",
            _ => "a string",
        }
    }
}
