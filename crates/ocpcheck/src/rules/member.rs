//! OCP's top-level members: their names and their types.

use super::{Check, List};
use crate::finding::{Breach, Code, Condition, Constraint};
use crate::json::Path;
use crate::schema::document::DOCUMENT;
use crate::schema::{Field, Shape, Type, Versions};
use strum::{EnumCount, EnumDiscriminants, IntoDiscriminant};

/// One of OCP's top-level members.
#[derive(Clone, Copy, PartialEq, Eq, EnumDiscriminants)]
pub(crate) enum Member {
    Ocp,
    Kind,
    Producer,
    Privacy,
    Run,
    Flow,
    Ext,
    List(List),
}

impl Member {
    /// Every member, in the order of the fields of [`DOCUMENT`]. `kind` comes before those that it makes required.
    pub const ALL: [Self; DOCUMENT.fields.len()] = {
        use {self::List::*, Member::*};
        let [groups, nodes, edges, attempts] = [List(Groups), List(Nodes), List(Edges), List(Attempts)];
        let [artifacts, events] = [List(Artifacts), List(Events)];
        [Ocp, Kind, Producer, Privacy, Run, Flow, Ext, groups, nodes, edges, attempts, artifacts, events]
    };

    /// The member's index in [`ALL`](Self::ALL).
    #[inline]
    fn number(self) -> usize {
        match self {
            Member::List(list) => Self::ALL.len() - List::COUNT + list as usize,
            _ => self.discriminant() as usize,
        }
    }

    /// The member with this key in any version.
    pub fn in_any_version(key: &[u8]) -> Option<Self> {
        DOCUMENT.find(key).map(|slot| Self::ALL[slot.index()])
    }

    /// The member with this key, if it is read as OCP's whatever the version.
    pub fn named(key: &[u8]) -> Option<Self> {
        Self::in_any_version(key)
            .filter(|member| matches!(member, Member::List(_)) || member.versions() == Versions::ALL)
    }

    pub fn name(self) -> &'static str {
        self.field().name
    }

    /// The versions that have the member. To the others, one that is no list is an unknown member: of any size, and
    /// harmless if repeated.
    pub fn versions(self) -> Versions {
        self.field().versions
    }

    pub(super) fn field(self) -> &'static Field {
        &DOCUMENT.fields[self.number()]
    }

    /// Whether a document's lack of this member is a fault, or settles anything.
    pub fn is_missed(self) -> bool {
        !matches!(self, Member::Ext | Member::List(_)) || self.field().required
    }

    /// The shape of `producer`, `privacy` or `run`, which together are the header.
    pub fn header_shape(self) -> Option<&'static Shape> {
        match (self, self.field().of) {
            (Member::Producer | Member::Privacy | Member::Run, Type::Object(shape)) => Some(shape),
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

const _: () = assert!(Member::ALL.len() <= u16::BITS as usize, "a set has a bit for each member");

impl MemberSet {
    pub const NONE: Self = Self(0);

    pub fn has(self, member: Member) -> bool {
        self.0 >> member.number() & 1 == 1
    }

    pub fn add(&mut self, member: Member) {
        self.0 |= 1 << member.number();
    }
}
