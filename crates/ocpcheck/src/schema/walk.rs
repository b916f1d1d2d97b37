//! The one judge of a value on a tape. It checks the tables for several versions at once, and on the same walk shows
//! its observer the keys of each `ext`, and what strict mode looks for.

use super::shape::{Conditional, UNCAPPED, Words, is_hash, slots};
use super::timestamp::Timestamp;
use super::{Fields, Shape, Taped, Type, Version, Versions};
use crate::json::{Json, Kind, Path, Value, canonical, text};
use crate::limits::STACK;

/// The way in which a value departs from the schema. An error converts to the name of the schema's keyword.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "camelCase")]
pub(crate) enum Violation<'a> {
    Type {
        expected: &'static str,
        or_null: bool,
    },
    Required(&'static str),
    Enum(Words),
    /// The string does not have this form.
    Pattern(&'static str),
    #[strum(to_string = "pattern")]
    TimestampPattern,
    /// The string is empty.
    MinLength,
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
    /// No error, and only in strict mode: a timestamp of the right shape that names no real time.
    Unreal,
}

/// A violation, with its place and the versions whose schema it breaks.
#[derive(Clone, Copy)]
pub(crate) struct Departure<'a> {
    pub violation: Violation<'a>,
    pub versions: Versions,
    /// The type of the value at which `path` starts.
    pub root: &'a Type,
    pub path: &'a Path<'a>,
    /// The value at `path`. It is absent only for [`Violation::Required`].
    pub value: Option<Value<'a>>,
}

/// Is told what a [`Walker`] meets.
pub(crate) trait Observer {
    fn departure(&mut self, departure: &Departure<'_>);

    /// Takes a key of an `ext`.
    fn extension(&mut self, _key: &[u8], _path: &Path<'_>) {}

    /// Whether to look for what only strict mode reports.
    fn is_strict(&self) -> bool {
        false
    }

    /// In strict mode, takes a member that a later one with the same key hides.
    fn repeated_key(&mut self, _key: &[u8], _path: &Path<'_>) {}

    /// In strict mode, takes a string that is too long to pass for metadata, with the versions that do not cap it.
    fn long_text(&mut self, _uncapped: Versions, _path: &Path<'_>) {}
}

impl<F: FnMut(&Departure<'_>)> Observer for F {
    fn departure(&mut self, departure: &Departure<'_>) {
        self(departure);
    }
}

/// Where a value stands with respect to `ext`, which any object may have at any depth.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum ExtScope {
    #[default]
    Document,
    /// The value is that of an `ext` member, so its keys are extensions' names.
    Ext,
    /// The value is inside an extension, where an `ext` is somebody else's business.
    Payload,
}

impl ExtScope {
    /// Where the value of this member of an object stands.
    #[inline]
    pub fn member(self, key: &[u8]) -> Self {
        match self {
            ExtScope::Document if key == b"ext" => ExtScope::Ext,
            ExtScope::Document => ExtScope::Document,
            ExtScope::Ext | ExtScope::Payload => ExtScope::Payload,
        }
    }

    /// Where an item of an array stands.
    #[inline]
    pub fn item(self) -> Self {
        if self == ExtScope::Document { ExtScope::Document } else { ExtScope::Payload }
    }
}

pub(super) static NO_FIELDS: Shape = Shape::new(&[]);

/// Walks a value and the tables side by side.
pub(crate) struct Walker<'o, O> {
    observer: &'o mut O,
    /// The type of the value at which paths start, and the versions that give it that type.
    root: Type,
    versions: Versions,
    /// Set while an alternative of an `anyOf` is tried: the versions in which it has failed so far.
    trial: Option<Versions>,
    depth: usize,
}

impl<'o, O: Observer> Walker<'o, O> {
    pub fn new(observer: &'o mut O, root: Type, versions: Versions) -> Self {
        Self { observer, root, versions, trial: None, depth: 0 }
    }

    /// Checks a value that is not inside an `ext`.
    pub fn check(&mut self, of: &Type, value: Value<'_>, path: &Path<'_>) {
        self.value(of, value, self.versions, ExtScope::Document, path);
    }

    /// Checks the object at which paths start.
    pub fn check_object(&mut self, fields: &Taped<'_>) {
        self.object(fields, self.versions, ExtScope::Document, &Path::Root);
    }

    pub(super) fn value(&mut self, of: &Type, value: Value<'_>, versions: Versions, within: ExtScope, path: &Path<'_>) {
        let contents = self.check_alone(of, false, value, versions, path);
        match value.kind() {
            Kind::Text(text) if self.is_strict() && text::is_long(text) => {
                let is_capped = |version| self.versions.contains(version) && self.root.caps(path, version);
                self.observer
                    .long_text(Version::ALL.into_iter().filter(|&version| !is_capped(version)).collect(), path);
            }
            Kind::Array(_) | Kind::Object(_)
                if contents.is_some() || self.is_strict() || self.trial.is_none() && within != ExtScope::Payload =>
            {
                self.depth += 1;
                match self.depth % 32 {
                    0 => {
                        stacker::maybe_grow(STACK, 4 * STACK, || self.contents(contents, value, versions, within, path))
                    }
                    _ => self.contents(contents, value, versions, within, path),
                }
                self.depth -= 1;
            }
            _ => {}
        }
    }

    fn is_strict(&self) -> bool {
        self.observer.is_strict() && self.trial.is_none()
    }

    /// Walks an array or an object. `of` is its type, if it has one that describes its contents.
    fn contents(&mut self, of: Option<&Type>, value: Value<'_>, versions: Versions, within: ExtScope, path: &Path<'_>) {
        if value.is_object() {
            let shape = if let Some(&Type::Object(shape)) = of { shape } else { &NO_FIELDS };
            return self.object(&Taped::of(shape, value), versions, within, path);
        }
        for (index, item) in value.items().enumerate() {
            let of = match of {
                Some(Type::Array { items, .. }) => items,
                Some(Type::Pair(items)) if index < 2 => items,
                _ => &Type::Any,
            };
            self.value(of, item, versions, within.item(), &path.index(index));
        }
    }

    fn object(&mut self, fields: &Taped<'_>, versions: Versions, within: ExtScope, path: &Path<'_>) {
        let shape = fields.shape;
        if matches!(fields.object.kind(), Kind::Object(written) if written > fields.present.count_ones() as usize) {
            self.other_members(shape, fields.object, versions, within, path);
        }
        for (field, value) in slots(fields.present).filter_map(|slot| Some((shape.field(slot), fields.get(slot)?))) {
            let within = within.member(field.name.as_bytes());
            self.value(&field.of, value, versions & field.versions, within, &path.key(field.name));
        }
        self.required(shape, fields.present, versions, path);
        self.conditional(shape, fields, versions, path);
    }

    /// Reports the fields that break the shape's `if`/`then`.
    pub(super) fn conditional<'t>(
        &mut self,
        shape: &Shape,
        object: &impl Fields<'t>,
        versions: Versions,
        path: &Path<'_>,
    ) {
        let Some((applies, conditional)) = &shape.conditional else { return };
        for slot in conditional.breaches(object) {
            let (name, versions) = (shape.field(slot).name, versions & *applies);
            match (conditional, object.get(slot)) {
                (Conditional::Nulls { .. }, Some(value)) => {
                    value.on_tape(|value| self.check_alone(&Type::Null, false, value, versions, &path.key(name)));
                }
                _ => self.report(versions, path, None, Violation::Required(name)),
            }
        }
    }

    /// Reports the required fields whose bits are not among `present`.
    pub(super) fn required(&mut self, shape: &Shape, present: u32, versions: Versions, path: &Path<'_>) {
        for field in slots(shape.required & !present).map(|slot| shape.field(slot)) {
            self.report(versions & field.versions, path, None, Violation::Required(field.name));
        }
    }

    /// Walks the members that are not fields of the shape, and those that a later one hides.
    fn other_members(
        &mut self,
        shape: &Shape,
        object: Value<'_>,
        versions: Versions,
        within: ExtScope,
        path: &Path<'_>,
    ) {
        let members = object.members();
        if self.is_strict() {
            let last = |key| members.binary_search_by_key(&key, |&(key, _)| key).map(|at| members[at].1.index());
            for (key, _) in object.written_members().filter(|&(key, value)| last(key) != Ok(value.index())) {
                self.observer.repeated_key(key, &path.key(key));
            }
        }
        for (key, value) in members.into_iter().filter(|(key, _)| shape.find(key).is_none()) {
            let path = path.key(key);
            if within == ExtScope::Ext && self.trial.is_none() {
                self.observer.extension(key, &path);
            }
            self.value(shape.others.as_ref().unwrap_or(&Type::Any), value, versions, within.member(key), &path);
        }
    }

    /// Checks a value against its type without entering it. Returns the type that describes its contents, if one does.
    fn check_alone<'y>(
        &mut self,
        of: &'y Type,
        or_null: bool,
        value: Value<'_>,
        versions: Versions,
        path: &Path<'_>,
    ) -> Option<&'y Type> {
        if versions.is_empty() {
            return None;
        }
        let mut report = |violation| self.report(versions, path, Some(value), violation);
        match (*of, value.kind()) {
            (Type::Any | Type::Version, _)
            | (Type::Opaque, Kind::Object(_))
            | (Type::Boolean | Type::Feature, Kind::Bool(_))
            | (Type::Null | Type::Nullable(_) | Type::SignalValue { .. }, Kind::Null)
            | (Type::Feature, Kind::Text(_))
            | (Type::Feature | Type::SignalValue { .. }, Kind::Number(_)) => {}
            (Type::Text { min: 1.., .. }, Kind::Text(b"")) => report(Violation::MinLength),
            (Type::Text { max, .. } | Type::SignalValue { max }, Kind::Text(text)) => check_length(text, max, report),
            (Type::Vocabulary { max, recommended }, Kind::Text(text)) => {
                if !value.is_among(recommended) {
                    check_length(text, max, &mut report);
                    report(Violation::NotRecommended(recommended));
                }
            }
            (Type::Enum(words), _) => {
                if !value.is_among(words) {
                    report(Violation::Enum(words));
                }
            }
            (Type::Timestamp, Kind::Text(text)) => match Timestamp::parse(text) {
                None => report(Violation::TimestampPattern),
                Some(timestamp) if self.observer.is_strict() && !timestamp.is_real() => {
                    let (violation, root) = (Violation::Unreal, &self.root);
                    self.observer.departure(&Departure { violation, versions, root, path, value: Some(value) });
                }
                Some(_) => {}
            },
            (Type::Hash { prefix, form }, Kind::Text(text)) => {
                if !is_hash(text, prefix) {
                    report(Violation::Pattern(form));
                }
            }
            (Type::Integer { min }, Kind::Number(number)) => {
                if !number.is_whole() {
                    report(Violation::Type { expected: of.name(), or_null });
                }
                check_range(number.approximate(), min as f64, f64::INFINITY, report);
            }
            (Type::Number { min, max }, Kind::Number(number)) => check_range(number.approximate(), min, max, report),
            (Type::Object(_), Kind::Object(_)) => return Some(of),
            (Type::Array { min, unique, .. }, Kind::Array(length)) => {
                if length < min {
                    report(Violation::MinItems(min));
                }
                if unique && let Some((_, item)) = canonical::repeats(value).next() {
                    report(Violation::UniqueItems(item));
                }
                return Some(of);
            }
            (Type::Pair(_), Kind::Array(length)) => {
                if length != 2 {
                    report(if length < 2 { Violation::MinItems(2) } else { Violation::MaxItems(2) });
                }
                return Some(of);
            }
            (Type::Nullable(inner), _) => return self.check_alone(inner, true, value, versions, path),
            (Type::AnyOf { alternatives, expected }, _) => {
                let mut failed = versions;
                for alternative in alternatives {
                    if !failed.is_empty() {
                        failed = self.fails_in(alternative, value, failed, path);
                    }
                }
                let violation = Violation::AnyOf { expected, alternatives };
                if value.is_object() {
                    // The message names a fault inside the object, which may differ between the versions.
                    failed
                        .iter()
                        .for_each(|version| self.report(Versions::only(version), path, Some(value), violation));
                } else {
                    self.report(failed, path, Some(value), violation);
                }
            }
            (Type::ByVersion(variants), _) => {
                for (applies, variant) in variants {
                    let contents = self.check_alone(variant, or_null, value, versions & *applies, path);
                    debug_assert!(contents.is_none(), "versions differ only in strings");
                }
            }
            _ => report(Violation::Type { expected: of.name(), or_null }),
        }
        None
    }

    /// The versions, among these, in which a value is not of a type.
    fn fails_in(&mut self, of: &Type, value: Value<'_>, versions: Versions, path: &Path<'_>) -> Versions {
        let outer = self.trial.replace(Versions::NONE);
        self.value(of, value, versions, ExtScope::Payload, path);
        std::mem::replace(&mut self.trial, outer).unwrap_or(versions)
    }

    #[cold]
    fn report(&mut self, versions: Versions, path: &Path<'_>, value: Option<Value<'_>>, violation: Violation<'_>) {
        match &mut self.trial {
            _ if versions.is_empty() => {}
            Some(failed) => *failed = *failed | versions,
            None => self.observer.departure(&Departure { violation, versions, root: &self.root, path, value }),
        }
    }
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
    /// Calls `each` with the departures of a value from this type.
    pub fn judge(&self, value: Value<'_>, versions: Versions, mut each: impl FnMut(&Departure<'_>)) {
        // One walker serves all callers.
        let mut each: &mut dyn FnMut(&Departure<'_>) = &mut each;
        Walker::new(&mut each, *self, versions).check(self, value, &Path::Root);
    }

    /// Whether the schema of `version` bounds the length of a string at `path` within this type. Only a long
    /// string is asked about.
    fn caps(&self, path: &Path<'_>, version: Version) -> bool {
        self.at(path, version).iter().any(|of| match **of {
            Type::Text { max, .. } | Type::Vocabulary { max, .. } | Type::SignalValue { max } => max != UNCAPPED,
            Type::Enum(_) | Type::Hash { .. } => true,
            _ => false,
        })
    }

    /// The types that may describe the value at `path`.
    fn at(&self, path: &Path<'_>, version: Version) -> Vec<&Type> {
        let (Path::Key(parent, _) | Path::Index(parent, _)) = path else { return self.alternatives(version) };
        let found = self.at(parent, version).into_iter().filter_map(|of| match (of, path) {
            (Type::Object(shape), Path::Key(_, key)) => match shape.find(key).map(|slot| shape.field(slot)) {
                Some(field) => field.versions.contains(version).then_some(&field.of),
                None => shape.others.as_ref(),
            },
            (Type::Array { items, .. } | Type::Pair(items), Path::Index(..)) => Some(*items),
            _ => None,
        });
        found.flat_map(|of| of.alternatives(version)).collect()
    }

    /// The plain types that this one stands for in a version.
    fn alternatives(&self, version: Version) -> Vec<&Type> {
        match self {
            Type::Nullable(inner) => inner.alternatives(version),
            Type::AnyOf { alternatives, .. } => alternatives.iter().collect(),
            Type::ByVersion(all) => {
                all.iter().filter(|(applies, _)| applies.contains(version)).map(|(_, of)| of).collect()
            }
            plain => vec![plain],
        }
    }
}
