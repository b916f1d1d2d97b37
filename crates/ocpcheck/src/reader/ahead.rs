//! Reads on from a place at which the reading might resume, as if it did.
//!
//! An object inside a lost record can look just like a record. What gives it away comes after it: the brackets that
//! close the lost record are too many for the document.

use super::brackets::{Brackets, Mark};
use super::feed::Feed;
use super::signs::Layout;
use crate::halt::Result;
use crate::json::Skim;
use crate::limits::{LOOK_AHEAD, MIB};
use crate::rules::{Member, MemberSet};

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
pub(super) enum Outcome {
    /// All of it is as the rest of the document would be.
    Sound,
    /// The document ends in it, and nothing but another document follows.
    Finished,
    /// Other damage has come, or the end of the input.
    Damaged,
    /// A surplus bracket, a misplaced key or a repeated member shows the place to be inside some value.
    Nested,
}

pub(super) struct Ahead {
    pub outcome: Outcome,
    /// Where it has ended: at the start of any damaged record or value.
    pub end: u64,
    /// How many bytes of records, and of members that only a document has, were sound.
    pub sound: u64,
    /// How many such members it has met.
    pub members: usize,
    /// Those, and the members that came before.
    pub all: MemberSet,
    /// The last whole object that it has met in the first of those members.
    pub last_item: Option<u64>,
}

struct LookAhead<'l, 'r> {
    feed: &'l mut Feed<'r>,
    layout: &'l Layout,
    members: MemberSet,
    count: usize,
    /// The offset of the next byte, and of the first.
    at: u64,
    start: u64,
    untelling: u64,
    last_item: Option<u64>,
}

/// Reads on from `start`, in a document that has had these `members`.
pub(super) fn look(feed: &mut Feed<'_>, layout: &Layout, members: MemberSet, start: u64, due: Due) -> Result<Ahead> {
    let mut ahead = LookAhead { feed, layout, members, count: 0, at: start, start, untelling: 0, last_item: None };
    let outcome = ahead.run(due)?;
    Ok(Ahead {
        outcome,
        end: ahead.at,
        sound: ahead.sound(),
        members: ahead.count,
        all: ahead.members,
        last_item: ahead.last_item,
    })
}

impl LookAhead<'_, '_> {
    fn sound(&self) -> u64 {
        self.at - self.start - self.untelling.min(UNTELLING)
    }

    fn run(&mut self, mut due: Due) -> Result<Outcome> {
        // After a second item the place is known to be in an array, and a misplaced key is new damage.
        let mut items = if due == Due::Key { 2 } else { usize::from(due == Due::AfterItem) };
        // Likewise, after a key the place is known to be in an object.
        let mut has_key = false;
        while self.sound() < LOOK_AHEAD as u64 {
            let (at, byte) = self.feed.token_at(self.at)?;
            self.at = at;
            due = match (due, byte) {
                (Due::Item, Some(b'"')) if items == 1 && self.feed.key_at(at)?.is_some() => return Ok(Outcome::Nested),
                (Due::AfterItem, Some(b'}')) if items == 1 => return Ok(Outcome::Nested),
                (Due::AfterMember, Some(b']')) | (Due::Key, Some(b'{' | b'[')) if !has_key => {
                    return Ok(Outcome::Nested);
                }
                (Due::Item | Due::AfterItem, Some(b']')) => self.step(Due::AfterMember),
                (Due::AfterItem, Some(b',')) => self.step(Due::Item),
                (Due::AfterMember, Some(b',')) => self.step(Due::Key),
                (Due::Key | Due::AfterMember, Some(b'}')) => return self.after_root(),
                (Due::Item, Some(first)) => match self.pass_value(at, first, LOOK_AHEAD)? {
                    Ok(()) => {
                        items += 1;
                        self.last_item = if self.count == 1 && first == b'{' { Some(at) } else { self.last_item };
                        Due::AfterItem
                    }
                    Err(outcome) => return Ok(outcome),
                },
                (Due::Key, Some(b'"')) => match self.member()? {
                    Ok(due) => {
                        (items, has_key) = (items + 2, true);
                        due
                    }
                    Err(outcome) => return Ok(outcome),
                },
                _ => return Ok(Outcome::Damaged),
            };
        }
        Ok(Outcome::Sound)
    }

    fn step(&mut self, due: Due) -> Due {
        self.at += 1;
        due
    }

    fn after_root(&mut self) -> Result<Outcome> {
        let (at, byte) = self.feed.token_after_root(self.at + 1)?;
        self.at = at;
        Ok(match byte {
            None if self.feed.input.is_at_gap() => Outcome::Damaged,
            None => Outcome::Finished,
            Some(b'{') if self.feed.starts_document(at)?.is_some() => Outcome::Finished,
            Some(b',' | b']' | b'}') => Outcome::Nested,
            Some(_) => Outcome::Damaged,
        })
    }

    /// Passes over a member, or into a list.
    fn member(&mut self) -> Result<std::result::Result<Due, Outcome>> {
        let (start, Some(key)) = (self.at, self.feed.key_at(self.at)?) else { return Ok(Err(Outcome::Damaged)) };
        let Some(member) = key.member() else {
            let passed = self.pass_value(key.value, key.first, UNTELLING as usize)?;
            self.untelling += self.at - start;
            return Ok(passed.map(|()| Due::AfterMember));
        };
        if self.members.has(member) {
            return Ok(Err(Outcome::Nested));
        }
        self.members.add(member);
        self.count += 1;
        if let Member::List(_) = member {
            self.at = key.value;
            return Ok(Ok(self.step(Due::Item)));
        }
        Ok(self.pass_value(key.value, key.first, LOOK_AHEAD)?.map(|()| Due::AfterMember))
    }

    /// Passes over a value whose brackets pair, be it JSON or not. One that is longer than `longest` counts as sound.
    fn pass_value(&mut self, start: u64, first: u8, longest: usize) -> Result<std::result::Result<(), Outcome>> {
        self.at = start;
        if !matches!(first, b'{' | b'[' | b'"') {
            self.at = self.feed.word_end(start)?;
            return Ok(if self.at > start { Ok(()) } else { Err(Outcome::Damaged) });
        }
        if self.layout.torn.contains(&start) {
            return Ok(Err(Outcome::Damaged));
        }
        let bytes = self.feed.peek(start, 1)?;
        if let Some(Ok(skim)) = (first != b'"').then(|| Skim::over(&bytes[..bytes.len().min(longest)], None)) {
            self.at += skim.length as u64;
            return Ok(Ok(()));
        }
        let mut brackets = Brackets::new(start, longest);
        let outcome = match brackets.pair(self.feed)? {
            Mark::Closed => Ok(()),
            Mark::Limit(at) if at - start >= longest as u64 => Err(Outcome::Sound),
            _ => return Ok(Err(Outcome::Damaged)),
        };
        self.at = brackets.at;
        Ok(outcome)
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
