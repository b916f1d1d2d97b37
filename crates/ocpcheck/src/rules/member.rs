//! OCP's top-level members: their names and their types.

use super::{Check, List};
use crate::finding::{Breach, Code, Condition, Constraint};
use crate::json::Path;
use crate::schema::document::{DOCUMENT, PRIVACY, PRODUCER, RUN};
use crate::schema::{Field, Shape, Slot, Type, Versions};
use strum::VariantArray;

/// One of OCP's top-level members.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Member {
    Ocp,
    Kind,
    Producer,
    Privacy,
    Run,
    Flow,
    List(List),
    Ext,
}

impl Member {
    /// Every member. `kind` comes before those that it makes required.
    pub const ALL: [Self; 13] = {
        use {self::List::*, Member::*};
        let [groups, nodes, edges] = [List(Groups), List(Nodes), List(Edges)];
        [
            Ocp,
            Kind,
            Producer,
            Privacy,
            Run,
            Flow,
            Ext,
            groups,
            nodes,
            edges,
            List(Attempts),
            List(Artifacts),
            List(Events),
        ]
    };

    /// The member's index in [`ALL`](Self::ALL).
    #[inline]
    fn number(self) -> usize {
        match self {
            Member::Ocp => 0,
            Member::Kind => 1,
            Member::Producer => 2,
            Member::Privacy => 3,
            Member::Run => 4,
            Member::Flow => 5,
            Member::Ext => 6,
            Member::List(list) => 7 + list as usize,
        }
    }

    /// The member with this key, if it is OCP's whatever the version. See [`named_from_0_4`](Self::named_from_0_4).
    pub fn named(key: &[u8]) -> Option<Self> {
        match key {
            b"ocp" => Some(Member::Ocp),
            b"producer" => Some(Member::Producer),
            b"privacy" => Some(Member::Privacy),
            b"run" => Some(Member::Run),
            b"ext" => Some(Member::Ext),
            _ => List::VARIANTS.iter().copied().find(|list| list.name().as_bytes() == key).map(Member::List),
        }
    }

    /// `kind` or `flow`. Below 0.4 these are unknown members: of any size, and harmless if repeated.
    pub fn named_from_0_4(key: &[u8]) -> Option<Self> {
        [Member::Kind, Member::Flow].into_iter().find(|member| member.name().as_bytes() == key)
    }

    pub const fn name(self) -> &'static str {
        match self {
            Member::Ocp => "ocp",
            Member::Kind => "kind",
            Member::Flow => "flow",
            Member::Producer => "producer",
            Member::Privacy => "privacy",
            Member::Run => "run",
            Member::List(list) => list.name(),
            Member::Ext => "ext",
        }
    }

    pub(super) fn field(self) -> &'static Field {
        const SLOTS: [Slot; Member::ALL.len()] = {
            let (mut slots, mut number) = ([DOCUMENT.slot("ocp"); _], 0);
            while number < slots.len() {
                (slots[number], number) = (DOCUMENT.slot(Member::ALL[number].name()), number + 1);
            }
            slots
        };
        DOCUMENT.field(SLOTS[self.number()])
    }

    /// Whether a document's lack of this member is a fault, or settles anything.
    pub fn is_missed(self) -> bool {
        !matches!(self, Member::Ext | Member::List(_)) || self.field().required
    }

    /// The shape of `producer`, `privacy` or `run`, which together are the header.
    pub fn header_shape(self) -> Option<&'static Shape> {
        match self {
            Member::Producer => Some(&PRODUCER),
            Member::Privacy => Some(&PRIVACY),
            Member::Run => Some(&RUN),
            _ => None,
        }
    }

    /// Reports a list or an `ext` whose value, starting with `first`, is of the wrong type.
    pub fn check_type(self, first: u8, check: &mut Check<'_>) {
        let (field, path) = (self.field(), Path::Root.key(self.name()));
        let found = match first {
            b'{' => "an object",
            b'[' => "an array",
            b'"' => "a string",
            b'n' => "null",
            b't' | b'f' => "a boolean",
            b'-' | b'0'..=b'9' => "a number",
            // A syntax error, which has the last word.
            _ => return,
        };
        if found != field.of.name() {
            let message = format_args!("expected {}, found {found}", field.of.name());
            let bucket = Code::E010.when(Condition::declared(field.versions));
            check.report_breach(Breach { bucket, constraint: Constraint::Keyword("type"), path: &path }, message);
            if let Member::List(list) = self {
                list.report_not_an_array(found, check);
            }
        }
    }
}

impl List {
    /// The shape of the list's records, and the versions that have the list.
    pub fn schema(self) -> (&'static Shape, Versions) {
        let field = Member::List(self).field();
        match field.of {
            Type::Array { items: &Type::Object(shape), .. } => (shape, field.versions),
            _ => unreachable!("every list is an array of objects in the document's shape"),
        }
    }
}

/// A set of OCP's members.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct MemberSet(u16);

impl MemberSet {
    pub const NONE: Self = Self(0);

    pub fn has(self, member: Member) -> bool {
        self.0 >> member.number() & 1 == 1
    }

    pub fn add(&mut self, member: Member) {
        self.0 |= 1 << member.number();
    }
}
