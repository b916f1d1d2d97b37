//! Every member that names another record, and the finding for when that record does not exist.

use super::{Check, Notes, Record};
use crate::finding::{Code, Collector};
use crate::halt::Result;
use crate::index::{Key, Namespace, Resolved};
use crate::json::{Path, Shown, Value, text};
use std::fmt;
use strum::VariantArray;

#[derive(Clone, Copy, PartialEq, Eq, VariantArray)]
pub(crate) enum Reference {
    From,
    To,
    AttemptNode,
    EventNode,
    EventAttempt,
    Group,
    Artifact,
    Producer,
    Writer,
    Consumer,
    LaunchedBy,
    Parent,
    FromAttempt,
    ToAttempt,
    Cause,
    Via,
}

/// What a member that is no string means.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Otherwise {
    Dangles,
    /// Unless it is null or missing.
    DanglesIfSet,
    Ignored,
}

impl Reference {
    /// The code, the namespace that is named, and the keys from the record to the member.
    #[inline(always)]
    fn describe(self) -> (Code, Namespace, &'static [&'static str], Otherwise) {
        use {Namespace::*, Otherwise::*};
        match self {
            Self::From => (Code::E110, Node, &["from"], Dangles),
            Self::To => (Code::E111, Node, &["to"], Dangles),
            Self::AttemptNode => (Code::E112, Node, &["node"], Dangles),
            Self::EventNode => (Code::E113, Node, &["node"], Ignored),
            Self::EventAttempt => (Code::E114, Attempt, &["attempt"], Ignored),
            Self::Group => (Code::E115, Group, &["group"], Ignored),
            Self::Artifact => (Code::E117, Artifact, &["artifact"], Ignored),
            Self::Producer => (Code::E118, Attempt, &["producer"], Dangles),
            Self::Writer => (Code::E118, Attempt, &["writers"], Dangles),
            Self::Consumer => (Code::E118, Attempt, &["consumers"], Dangles),
            Self::LaunchedBy => (Code::E119, Attempt, &["origin", "launched_by"], DanglesIfSet),
            Self::Parent => (Code::E120, Group, &["parent"], DanglesIfSet),
            Self::FromAttempt => (Code::E123, Attempt, &["from_attempt"], DanglesIfSet),
            Self::ToAttempt => (Code::E123, Attempt, &["to_attempt"], DanglesIfSet),
            Self::Cause => (Code::W140, Attempt, &["cause", "ref"], Ignored),
            Self::Via => (Code::W141, Node, &["outcome", "via"], Ignored),
        }
    }

    pub fn tagged(tag: u8) -> Self {
        Self::VARIANTS[usize::from(tag)]
    }

    /// Notes the reference for the index. Returns its key if it is a string.
    #[inline(always)]
    pub(super) fn follow(self, value: Option<Value<'_>>, check: &mut Check<'_>, notes: &mut Notes) -> Option<Key> {
        self.follow_item(value, 0, check, notes)
    }

    #[inline(always)]
    pub(super) fn follow_item(
        self,
        value: Option<Value<'_>>,
        item: u32,
        check: &mut Check<'_>,
        notes: &mut Notes,
    ) -> Option<Key> {
        let (_, namespace, _, otherwise) = self.describe();
        if let Some(id) = value.and_then(Value::text) {
            return Some(notes.facts.refer(namespace, id, self as u8, item));
        }
        let is_set = || value.is_some_and(|value| !value.is_null());
        if otherwise == Otherwise::Dangles || otherwise == Otherwise::DanglesIfSet && is_set() {
            self.report_no_id(value, item, check);
        }
        None
    }

    #[cold]
    fn report_no_id(self, value: Option<Value<'_>>, item: u32, check: &mut Check<'_>) {
        let (code, namespace, ..) = self.describe();
        let message = format_args!("expected the id of one of the {namespace}s, but this is {}", Shown(value));
        self.with_path(item, |path| check.report(code, path, message));
    }

    /// Lends the path from the record to the member, or to its `item` if it is a list.
    pub(super) fn with_path<T>(self, item: u32, then: impl FnOnce(&Path<'_>) -> T) -> T {
        let (_, _, keys, _) = self.describe();
        let outer = Path::Root.key(keys[0]);
        match keys.get(1) {
            Some(inner) => then(&outer.key(inner)),
            None if matches!(self, Self::Writer | Self::Consumer) => then(&outer.index(item as usize)),
            None => then(&outer),
        }
    }

    /// Reports, under `code`, on the member of a record that has left memory.
    pub(super) fn report(
        self,
        code: Code,
        record: Record,
        item: u32,
        findings: &mut Collector<'_>,
        message: impl FnOnce() -> String,
    ) {
        record.report(code.bucket(), findings, || (self.with_path(item, |path| path.steps()), message()));
    }

    pub fn report_dangling<T: AsRef<[u8]>>(
        self,
        record: Record,
        item: u32,
        id: impl FnOnce() -> T,
        findings: &mut Collector<'_>,
    ) {
        let (code, namespace, ..) = self.describe();
        self.report(code, record, item, findings, || format!("no {namespace} has the id {}", text::quoted(&id())));
    }
}

impl fmt::Display for Namespace {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(["node", "attempt", "group", "artifact"][*self as usize])
    }
}

/// Reports the references that came before their list, or within it, and name nothing.
pub(super) fn dangling(index: &Resolved<'_>, findings: &mut Collector<'_>) -> Result<()> {
    let target = |tag| Reference::tagged(tag).describe().1;
    index.dangling(
        |site| target(site.tag),
        |site| {
            let id = || index.name(target(site.tag), site.first);
            Reference::tagged(site.tag).report_dangling(site.into(), site.second, id, findings);
        },
    )
}
