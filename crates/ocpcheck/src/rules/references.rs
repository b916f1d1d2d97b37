//! Every member that names another record, and the finding for when that record does not exist.

use super::typos::KnownIds;
use super::{Check, Facts, List, Lists, lists};
use crate::finding::{Code, Collector, Place};
use crate::halt::Result;
use crate::index::{IdFacts, Index, Mention, Namespace, Resolved, Site};
use crate::json::{Json, Path};
use crate::schema::{Fields, Slot, shown_if_any};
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
    Supersedes,
    /// A key of `transfer_tokens`.
    Transfer,
    /// A signal's `at_attempt`, which is in `run` and not in a record. Its item is the signal.
    AtAttempt,
}

/// A kind of record that defines or names ids.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Holder {
    Record(List),
    /// An item of `run.signals`.
    Signal,
}

impl Holder {
    pub fn all() -> impl Iterator<Item = Self> {
        List::VARIANTS.iter().copied().map(Self::Record).chain([Self::Signal])
    }

    /// The keys from the document to the array of these records.
    pub fn keys(self) -> Vec<&'static str> {
        match self {
            Self::Record(list) => vec![list.name()],
            Self::Signal => Reference::AtAttempt.describe().2[..2].into(),
        }
    }
}

/// What a member that is no string means.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Otherwise {
    Dangles,
    /// The member dangles, unless it is null or missing.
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
            Self::Supersedes => (Code::X007, Artifact, &["supersedes"], Ignored),
            Self::Transfer => (Code::X007, Attempt, &["transfer_tokens"], Ignored),
            Self::AtAttempt => (Code::X007, Attempt, &["run", "signals", "at_attempt"], Ignored),
        }
    }

    /// The kind of record that has this member.
    fn holder(self) -> Holder {
        use Reference::*;
        Holder::Record(match self {
            Parent => List::Groups,
            Group => List::Nodes,
            From | To | FromAttempt | ToAttempt | Artifact => List::Edges,
            AttemptNode | LaunchedBy | Cause | Via => List::Attempts,
            Producer | Writer | Consumer | Supersedes | Transfer => List::Artifacts,
            EventNode | EventAttempt => List::Events,
            AtAttempt => return Holder::Signal,
        })
    }

    /// Calls `each` with the id that a record defines, and with every id that it names.
    pub fn each_id<'t>(holder: Holder, record: impl Json<'t>, mut each: impl FnMut(&[u8])) {
        if matches!(holder, Holder::Record(list) if list.namespace().is_some()) {
            record.get("id").and_then(Json::text).inspect(|id| each(id));
        }
        for &reference in Self::VARIANTS.iter().filter(|reference| reference.holder() == holder) {
            let keys = &reference.describe().2[if holder == Holder::Signal { 2 } else { 0 }..];
            let Some(value) = keys.iter().try_fold(record, |value, key| value.get(key)) else { continue };
            match reference {
                Self::Writer | Self::Consumer => value.items().filter_map(Json::text).for_each(|id| each(&id)),
                Self::Transfer => value.keys().for_each(|id| each(&id)),
                _ => value.text().into_iter().for_each(|id| each(&id)),
            }
        }
    }

    /// The member that the index knows by this number.
    pub fn numbered(number: u8) -> Self {
        Self::VARIANTS[usize::from(number)]
    }

    /// Notes the reference at this `slot` of an object for the index. Returns its id if it is a string.
    #[inline(always)]
    pub(super) fn follow<'t>(
        self,
        object: &impl Fields<'t>,
        slot: Slot,
        check: &mut Check<'_>,
        facts: &mut Facts,
    ) -> Option<Mention> {
        let (_, namespace, _, otherwise) = self.describe();
        if let Some(id) = object.plain_text(slot) {
            return Some(facts.ids.refer(namespace, id, self as u8, 0));
        }
        let value = object.get(slot);
        if value.is_none() && otherwise != Otherwise::Dangles { None } else { self.follow_item(value, 0, check, facts) }
    }

    /// Like [`follow`](Self::follow), for any value, which may be an `item` of a list.
    #[inline(never)]
    pub(super) fn follow_item<'t>(
        self,
        value: Option<impl Json<'t>>,
        item: u32,
        check: &mut Check<'_>,
        facts: &mut Facts,
    ) -> Option<Mention> {
        let (_, namespace, _, otherwise) = self.describe();
        if let Some(id) = value.and_then(Json::text) {
            return Some(facts.ids.refer(namespace, &id, self as u8, item));
        }
        let is_set = || value.is_some_and(|value| !value.is_null());
        if otherwise == Otherwise::Dangles || otherwise == Otherwise::DanglesIfSet && is_set() {
            self.report_no_id(&shown_if_any("nodes.id", value), item, check);
        }
        None
    }

    /// Notes a reference that is known to be a string.
    pub(super) fn note(self, id: &[u8], item: u32, facts: &mut IdFacts) {
        facts.refer(self.describe().1, id, self as u8, item);
    }

    /// Notes each key of an object as a reference.
    pub(super) fn note_keys<'t>(self, object: impl Json<'t>, facts: &mut IdFacts) {
        facts.refer_to_set(self.describe().1, object.keys(), self as u8);
    }

    #[cold]
    fn report_no_id(self, found: &dyn fmt::Display, item: u32, check: &mut Check<'_>) {
        let (code, namespace, ..) = self.describe();
        let message = format_args!("expected the id of one of the {namespace}s, but this is {found}");
        self.with_path(item, |path| check.report(code, path, message));
    }

    /// Lends the path from the record to the member, or to its `item` if it is a list.
    fn with_path<T>(self, item: u32, then: impl FnOnce(&Path<'_>) -> T) -> T {
        let (_, _, keys, _) = self.describe();
        let outer = Path::Root.key(keys[0]);
        match keys.get(1) {
            Some(list) if self == Self::AtAttempt => then(&outer.key(list).index(item as usize).key(keys[2])),
            Some(inner) => then(&outer.key(inner)),
            None if matches!(self, Self::Writer | Self::Consumer) => then(&outer.index(item as usize)),
            None => then(&outer),
        }
    }

    /// Like [`with_path`](Self::with_path), for a reference that may be a key. `id` reads it.
    fn with_path_to<T: AsRef<[u8]>>(self, item: u32, id: impl FnOnce() -> T, then: impl FnOnce(&Path<'_>)) {
        self.with_path(item, |path| if self == Self::Transfer { then(&path.key(&id())) } else { then(path) });
    }

    /// Reports, under `code`, on this member of a record that has left memory.
    pub(super) fn report_at(
        self,
        site: &Site,
        code: Code,
        message: impl fmt::Display,
        index: &Resolved<'_>,
        findings: &mut Collector<'_>,
    ) {
        self.with_path(0, |path| lists::report_at(site, code.bucket().at(path), message, index, findings));
    }

    /// Reports that this member of the record at `place` names an id that its closed namespace lacks.
    /// Given the document's `ids`, the message suggests the nearest.
    pub fn report_dangling(
        self,
        place: Place<'_>,
        item: u32,
        id: &[u8],
        ids: Option<(&Index<'_>, &Lists)>,
        findings: &mut Collector<'_>,
    ) {
        let (code, namespace, ..) = self.describe();
        let message = fmt::from_fn(|out| {
            let known = ids.map(|(index, lists)| {
                lists.known_ids[namespace as usize].get_or_init(|| KnownIds::of(index.defined_names(namespace)))
            });
            known.unwrap_or(&KnownIds::default()).no_such(namespace, id, out)
        });
        self.with_path_to(item, || id, |path| findings.add(place, code.bucket().at(path), message));
    }
}

/// Reports the references that came before their list, or within it, and name nothing.
pub(super) fn dangling(index: &Resolved<'_>, lists: &Lists, findings: &mut Collector<'_>) -> Result<()> {
    index.dangling(
        |member| Reference::numbered(member).describe().1,
        |site, member, item, id| {
            let reference = Reference::numbered(member);
            let (code, namespace, ..) = reference.describe();
            let name = || index.name(namespace, id);
            let known = || KnownIds::of(index.defined_names(namespace));
            let known = || lists.known_ids[namespace as usize].get_or_init(known);
            let message = fmt::from_fn(|out| known().no_such(namespace, &name(), out));
            reference.with_path_to(item, name, |path| match reference {
                Reference::AtAttempt => findings.add(site.position.into(), code.bucket().at(path), message),
                _ => lists::report_at(site, code.bucket().at(path), message, index, findings),
            });
        },
    )
}
