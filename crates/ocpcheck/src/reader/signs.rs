//! The signs by which some bytes pass for a record, a member or a document: their keys, and their place on a line.

use super::brackets::{Brackets, Landmark};
use super::feed::{Feed, Measured};
use crate::halt::Result;
use crate::json::token::{self, StringEnd};
use crate::json::{Restart, text};
use crate::limits::{LOOK_AHEAD, MAX_RECORD};
use crate::rules::{List, Member, MemberSet};
use crate::schema::document::is_field_name;
use crate::schema::{Shape, Versions};
use std::collections::BTreeSet;
use strum::VariantArray;

/// A longer key is none of the schema's, and a longer indent is none of a log's.
pub(super) const SHORT: usize = 256;
/// A record stands inside the document and its list.
pub(crate) const RECORD_DEPTH: usize = 2;

/// Where the reading stands.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Within {
    /// No root object has begun.
    #[default]
    Preamble,
    Members,
    List(List),
    /// The root object has ended, or the rest of the input is lost.
    End,
}

/// What the document has shown of itself so far.
#[derive(Default)]
pub(super) struct Layout {
    pub within: Within,
    /// OCP's members that have come, as far as they were not lost.
    pub members: MemberSet,
    pub first_member: Option<Member>,
    /// How far the latest record and the latest member were indented, if they started a line.
    pub record_indent: Option<u64>,
    pub member_indent: Option<u64>,
    /// The offsets of objects ahead that are known not to close. Reading each to where that shows would not be linear.
    pub torn: BTreeSet<u64>,
    /// A look-ahead has shown that the records and members before this offset stand inside no value.
    pub looked_until: u64,
}

/// A short key, and where its value starts.
pub(super) struct ShortKey {
    pub text: Vec<u8>,
    pub value: u64,
    /// The value's first byte.
    pub first: u8,
}

impl ShortKey {
    pub fn member(&self) -> Option<Member> {
        telling(Member::named(&self.text), self.first)
    }

    /// Whether the schema has the key inside some record or member, and not at the top level.
    pub fn is_inner(&self) -> bool {
        Member::in_any_version(&self.text).is_none() && self.is_field()
    }

    fn is_field(&self) -> bool {
        str::from_utf8(&self.text).is_ok_and(is_field_name)
    }
}

/// The member, if it tells a document from other objects and its value starts as it should, with the byte `first`.
/// `ext`, `kind` and `flow` tell nothing, since other objects have them too.
pub(super) fn telling(member: Option<Member>, first: u8) -> Option<Member> {
    member.filter(|member| match member {
        Member::Ocp => first == b'"',
        Member::List(_) => first == b'[',
        _ => member.header_shape().is_some() && first == b'{',
    })
}

/// What the members of an object say about it.
#[derive(Default)]
pub(super) struct Traits {
    /// Those of its keys that the schema has anywhere.
    keys: Vec<Vec<u8>>,
    /// Whether it has a [`telling`] member. Its later members are then not read.
    pub has_member: bool,
    /// The last object that is an item of one of its members.
    pub last_item: Option<u64>,
}

impl Traits {
    /// Whether the object has what a shape requires in all of these versions.
    pub fn fits(&self, (shape, versions): (&Shape, Versions)) -> bool {
        let mut required = shape.fields.iter().filter(|it| it.required && it.versions & versions == versions);
        required.all(|field| self.keys.iter().any(|key| key == field.name.as_bytes()))
    }

    /// How many of its keys are fields of the list's records.
    pub fn likeness(&self, list: List) -> usize {
        self.keys.iter().filter(|key| list.schema().0.find(key).is_some()).count()
    }

    /// Whether the object is more like a record of another list, whose start may have been lost. A node has all that a
    /// group needs, and an artifact all that a node needs.
    pub fn is_of_other_list(&self, list: List, members: MemberSet) -> bool {
        let must_fit = self.fits(list.schema());
        let mut others = List::VARIANTS.iter().filter(|&&other| !members.has(Member::List(other)));
        others.any(|&other| self.likeness(other) > self.likeness(list) && (!must_fit || self.fits(other.schema())))
    }
}

impl Feed<'_> {
    /// The key whose quote stands at `offset`, if it is short and a colon follows.
    pub(super) fn key_at(&mut self, offset: u64) -> Result<Option<ShortKey>> {
        let mut wanted = 2;
        let (text, end) = loop {
            let bytes = self.peek(offset, wanted)?;
            let bytes = &bytes[..bytes.len().min(SHORT)];
            match bytes.starts_with(b"\"").then(|| token::string(bytes, 1)) {
                Some(StringEnd::Closed { end, .. }) => break (text::unescape(&bytes[1..end - 1]), end),
                Some(StringEnd::Open(_)) if (wanted..SHORT).contains(&bytes.len()) => wanted = bytes.len() + 1,
                _ => return Ok(None),
            }
        };
        let (colon, Some(b':')) = self.token_near(offset + end as u64)? else { return Ok(None) };
        let (value, first) = self.token_near(colon + 1)?;
        Ok(first.map(|first| ShortKey { text, value, first }))
    }

    /// The first key of the object at `offset`.
    pub(super) fn first_key(&mut self, offset: u64) -> Result<Option<ShortKey>> {
        let (quote, _) = self.token_near(offset + 1)?;
        self.key_at(quote)
    }

    /// The traits of the object at `offset`, as far as its brackets pair within `longest` bytes.
    pub(super) fn traits(&mut self, offset: u64, longest: usize) -> Result<Traits> {
        let (mut brackets, mut traits) = (Brackets::new(offset, longest).with_keys(), Traits::default());
        loop {
            match (brackets.next(self)?, &brackets.open[..]) {
                (Landmark::Key(quote), [_]) if let Some(key) = self.key_at(quote)? => {
                    if key.member().is_some() {
                        return Ok(Traits { has_member: true, ..traits });
                    } else if key.is_field() && !traits.keys.contains(&key.text) {
                        traits.keys.push(key.text);
                    }
                }
                (Landmark::Object(item), [_, (_, b'['), _]) => traits.last_item = Some(item),
                (Landmark::Key(_) | Landmark::Object(_), _) => {}
                _ => return Ok(traits),
            }
        }
    }

    /// Whether an object with these traits was torn, and has taken in the rest of its list or of the document.
    pub(super) fn has_swallowed(&mut self, traits: &Traits, list: Option<List>) -> Result<bool> {
        Ok(match (list, traits.last_item) {
            (Some(list), Some(item)) if !traits.has_member => self.traits(item, MAX_RECORD)?.fits(list.schema()),
            _ => traits.has_member,
        })
    }

    /// Where the reading goes on after a record or a member that ends at `end`, if a proper separator follows it.
    pub(super) fn after(&mut self, end: u64, is_record: bool) -> Result<Option<(u64, Restart)>> {
        Ok(match (self.token_at(end)?, is_record) {
            ((at, Some(b']')), true) => Some((at, Restart::AfterItem)),
            ((at, Some(b'}')), false) => Some((at, Restart::AfterMember)),
            ((comma, Some(b',')), _) => match (self.token_at(comma + 1)?, is_record) {
                ((at, Some(b'{') | None), true) => Some((at, Restart::Item)),
                ((at, Some(b'"') | None), false) => Some((at, Restart::Key)),
                _ => None,
            },
            _ => None,
        })
    }

    /// Whether the value of a key has the required members of OCP's `member`, or starts with a record that has them.
    /// It is `None` for a list that has no whole record to show that.
    pub(super) fn is_like(&mut self, member: Member, key: &ShortKey) -> Result<Option<bool>> {
        let (start, schema) = match (member, member.header_shape()) {
            (Member::List(list), _) => match self.token_at(key.value + 1)? {
                (start, Some(b'{')) if let Measured::Whole(_) = self.measure(start, RECORD_DEPTH, MAX_RECORD)? => {
                    (start, list.schema())
                }
                (_, Some(b'[' | b'"')) => return Ok(Some(false)),
                _ => return Ok(None),
            },
            (_, Some(shape)) => (key.value, (shape, Versions::ALL)),
            _ => return Ok(Some(true)),
        };
        Ok(Some(self.traits(start, 16 * LOOK_AHEAD)?.fits(schema)))
    }

    /// The first member of the document that starts at the brace at `offset`, if one does: that member is
    /// [`telling`], and no comma or closing bracket follows the object.
    pub(super) fn starts_document(&mut self, offset: u64) -> Result<Option<Member>> {
        let Some((member, key)) = self.first_key(offset)?.and_then(|key| Some((key.member()?, key))) else {
            return Ok(None);
        };
        let mut brackets = Brackets::new(offset, LOOK_AHEAD);
        let is_inner = matches!(brackets.pair(self)?, Landmark::Closed)
            && matches!(self.token_after_root(brackets.at)?.1, Some(b',' | b']' | b'}'));
        Ok((!is_inner && self.is_like(member, &key)? != Some(false)).then_some(member))
    }

    /// Whether the first object from `offset` on has its keys on lines that are indented no further than `indent`. In
    /// such a log the indent does not show how deep a line stands.
    pub(super) fn is_flat(&mut self, offset: u64, indent: u64) -> Result<bool> {
        let mut at = offset;
        while let Some(&byte) = self.peek(at, 1)?.first().filter(|_| at < offset + SHORT as u64) {
            at += 1;
            if byte == b'{' {
                let (key, _) = self.token_near(at)?;
                let space = ((key - at) as usize).min(SHORT);
                let line_break = memchr::memrchr(b'\n', &self.peek(at, space)?[..space]);
                return Ok(line_break.is_some_and(|line_break| (space - line_break - 1) as u64 <= indent));
            }
        }
        Ok(false)
    }
}
