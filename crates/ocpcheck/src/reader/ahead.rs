//! Reads on from a place at which the reading might resume, as if it did.
//!
//! An object inside a lost record can look just like a record. What gives it away comes after it: the brackets that
//! close the lost record are too many for the document.

use super::brackets::{Brackets, Landmark};
use super::feed::Feed;
use super::signs::Layout;
use crate::halt::Result;
use crate::json::Skim;
use crate::limits::{LOOK_AHEAD, MIB};
use crate::rules::{Member, MemberSet};
use std::ops::ControlFlow::{self, Break, Continue};

/// Members that any object may have prove nothing. They lengthen the look-ahead by up to this many bytes.
const UNTELLING: u64 = 16 * MIB as u64;

/// What is due where the look-ahead stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Due {
    Item,
    AfterItem,
    Key,
    AfterMember,
}

/// Why the look-ahead has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Prospect {
    /// All of it is as the rest of the document would be.
    Sound,
    /// The document ends in it, and nothing but another document follows.
    Finished,
    /// Other damage has come, or the end of the input.
    Damaged,
    /// A surplus bracket, a misplaced key or a repeated member shows the place to be inside some value.
    Nested,
}

pub(super) struct LookAhead {
    pub prospect: Prospect,
    /// Where it has started, and where it stands or has ended: at the start of any damaged record or value.
    start: u64,
    pub end: u64,
    /// How many of the bytes are of members that any object may have.
    untelling: u64,
    /// How many members it has met that only a document has.
    pub members: usize,
    /// Those, and the members that came before.
    pub all: MemberSet,
    /// The last whole object that it has met in the first of those members.
    pub last_item: Option<u64>,
}

impl LookAhead {
    /// Reads on from `start`, in a document that has had these `members`.
    pub fn new(feed: &mut Feed<'_>, layout: &Layout, members: MemberSet, start: u64, mut due: Due) -> Result<Self> {
        use {Due::*, Prospect::*};
        let mut ahead =
            Self { prospect: Sound, start, end: start, untelling: 0, members: 0, all: members, last_item: None };
        // After a second item the place is known to be in an array, and a misplaced key is new damage.
        let mut items = if due == Key { 2 } else { usize::from(due == AfterItem) };
        // Likewise, after a key the place is known to be in an object.
        let mut has_key = false;
        while ahead.sound() < LOOK_AHEAD as u64 {
            let (at, byte) = feed.token_at(ahead.end)?;
            ahead.end = at;
            let next = match (due, byte) {
                (Item, Some(b'"')) if items == 1 && feed.key_at(at)?.is_some() => Break(Nested),
                (AfterItem, Some(b'}')) if items == 1 => Break(Nested),
                (AfterMember, Some(b']')) | (Key, Some(b'{' | b'[')) if !has_key => Break(Nested),
                (Item | AfterItem, Some(b']')) => ahead.go_on(at + 1, AfterMember),
                (AfterItem, Some(b',')) => ahead.go_on(at + 1, Item),
                (AfterMember, Some(b',')) => ahead.go_on(at + 1, Key),
                (Key | AfterMember, Some(b'}')) => Break(ahead.after_root(feed)?),
                (Item, Some(first)) => ahead.pass_value(feed, layout, (at, first), LOOK_AHEAD)?.map_continue(|()| {
                    items += 1;
                    ahead.last_item = if ahead.members == 1 && first == b'{' { Some(at) } else { ahead.last_item };
                    AfterItem
                }),
                (Key, Some(b'"')) => {
                    (items, has_key) = (items + 2, true);
                    ahead.member(feed, layout)?
                }
                _ => Break(Damaged),
            };
            match next {
                Continue(next) => due = next,
                Break(prospect) => return Ok(Self { prospect, ..ahead }),
            }
        }
        Ok(ahead)
    }

    /// How many bytes of records, and of members that only a document has, were sound.
    pub fn sound(&self) -> u64 {
        self.end - self.start - self.untelling.min(UNTELLING)
    }

    fn go_on(&mut self, offset: u64, due: Due) -> ControlFlow<Prospect, Due> {
        self.end = offset;
        Continue(due)
    }

    fn after_root(&mut self, feed: &mut Feed<'_>) -> Result<Prospect> {
        let (at, byte) = feed.token_after_root(self.end + 1)?;
        self.end = at;
        Ok(match byte {
            None if feed.input.is_at_gap() => Prospect::Damaged,
            None => Prospect::Finished,
            Some(b'{') if feed.starts_document(at)?.is_some() => Prospect::Finished,
            Some(b',' | b']' | b'}') => Prospect::Nested,
            Some(_) => Prospect::Damaged,
        })
    }

    /// Passes over a member, or into a list.
    fn member(&mut self, feed: &mut Feed<'_>, layout: &Layout) -> Result<ControlFlow<Prospect, Due>> {
        let (start, Some(key)) = (self.end, feed.key_at(self.end)?) else { return Ok(Break(Prospect::Damaged)) };
        let Some(member) = key.member() else {
            let passed = self.pass_value(feed, layout, (key.value, key.first), UNTELLING as usize)?;
            self.untelling += self.end - start;
            return Ok(passed.map_continue(|()| Due::AfterMember));
        };
        if self.all.has(member) {
            return Ok(Break(Prospect::Nested));
        }
        self.all.add(member);
        self.members += 1;
        if let Member::List(_) = member {
            return Ok(self.go_on(key.value + 1, Due::Item));
        }
        Ok(self.pass_value(feed, layout, (key.value, key.first), LOOK_AHEAD)?.map_continue(|()| Due::AfterMember))
    }

    /// Passes over the value with this offset and first byte if its brackets pair, be it JSON or not. One that is longer
    /// than `longest` counts as sound.
    fn pass_value(
        &mut self,
        feed: &mut Feed<'_>,
        layout: &Layout,
        (start, first): (u64, u8),
        longest: usize,
    ) -> Result<ControlFlow<Prospect>> {
        self.end = start;
        if !matches!(first, b'{' | b'[' | b'"') {
            self.end = feed.word_end(start)?;
            return Ok(if self.end > start { Continue(()) } else { Break(Prospect::Damaged) });
        }
        if layout.torn.contains(&start) {
            return Ok(Break(Prospect::Damaged));
        }
        let bytes = feed.peek(start, 1)?;
        if let Some(Ok(skim)) = (first != b'"').then(|| Skim::over(&bytes[..bytes.len().min(longest)], None)) {
            self.end += skim.length as u64;
            return Ok(Continue(()));
        }
        let mut brackets = Brackets::new(start, longest);
        let passed = match brackets.pair(feed)? {
            Landmark::Closed => Continue(()),
            Landmark::Limit(at) if at - start >= longest as u64 => Break(Prospect::Sound),
            _ => return Ok(Break(Prospect::Damaged)),
        };
        self.end = brackets.at;
        Ok(passed)
    }
}

impl Feed<'_> {
    /// Where the number or the bare word at `offset` ends.
    pub(super) fn word_end(&mut self, offset: u64) -> Result<u64> {
        const LONGEST: u64 = 64;
        let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"+-.\\".contains(byte) || !byte.is_ascii();
        let mut end = offset;
        while end < offset + LONGEST && self.peek(end, 1)?.first().is_some_and(is_in_word) {
            end += 1;
        }
        Ok(end)
    }
}
