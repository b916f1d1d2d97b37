//! Finds where the reading resumes after damage.
//!
//! A value whose brackets still pair is lost as a whole. Otherwise the search goes through the bytes for a record, a
//! member or the end of the list, and takes the first that the [look-ahead](super::ahead) bears out. A candidate that
//! the damaged value has *swallowed*, by taking it for a part of its own, needs more signs than one that stands free.

use super::ahead::{Due, LookAhead, Prospect};
use super::brackets::{Brackets, Landmark};
use super::feed::{Feed, Measured};
use super::signs::{Layout, RECORD_DEPTH, SHORT, ShortKey, Within};
use super::stretch::Trail;
use crate::halt::Result;
use crate::json::Restart;
use crate::json::token::is_space;
use crate::limits::{BATCH, KIB, LOOK_AHEAD, MAX_DEPTH, MAX_RECORD};
use crate::rules::{List, Member, MemberSet};

/// So many sound bytes bear out a candidate although other damage follows them.
const SOUND: u64 = 4 * KIB as u64;
/// An object that is open this near to where the pairing stops is quick to read again, and is not noted as torn.
const NEAR: u64 = KIB as u64;
/// No swallowed member or document is sought deeper than this, since each may take a look-ahead of its own.
const DEEPEST: usize = 16;

/// What a search ends with.
#[derive(Clone, Copy)]
pub(super) enum SearchEnd {
    /// The reading goes on at this offset.
    Resume(u64, Restart),
    /// Another document starts at this offset, or has started before it.
    Document(u64),
    /// The search may go on at this offset.
    Nothing(u64),
}

/// What stands before a candidate.
struct Before {
    /// How far its line is indented, if nothing but a comma comes before it there.
    indent: Option<u64>,
    /// The two bytes before it that are no white space.
    tokens: [u8; 2],
    /// Whether it follows a word, or its line starts as no JSON does.
    is_in_text: bool,
}

pub(super) struct Search<'s, 'r> {
    pub feed: &'s mut Feed<'r>,
    pub layout: &'s mut Layout,
    pub trail: &'s mut Trail,
    /// The reading resumes no sooner than here, so that it cannot fail at the same place again.
    pub floor: u64,
    /// Whether a member may resume the reading.
    pub takes_members: bool,
    /// Whether the input is only cut off, as far as is known. A bracket in its last string then ends nothing.
    pub is_cut: bool,
    pub doubts: Doubts,
}

/// What a search has learnt. It spares a look-ahead for each candidate, which would not be linear.
#[derive(Default)]
pub(super) struct Doubts {
    /// The damage starts with this byte, and has only commas and white space before this offset.
    first: Option<u8>,
    blank_until: u64,
    /// Whether the search is in the value of a damaged member, and not in what may be a record.
    is_in_member: bool,
    /// Whether that member is one of the header, which has no member like the document's.
    is_in_header: bool,
    /// Whether the log's indents show nothing.
    is_flat: bool,
    /// The candidates before this offset stand inside some value.
    nested_until: u64,
    /// Damage at this offset comes too soon for any candidate before it that its line does not vouch for.
    doubtful_until: u64,
    /// Where the latest whole object ends that was no record.
    after_object: Option<u64>,
    /// Where the latest object ends that only the look-ahead has spoken against.
    after_record: Option<u64>,
    /// For each depth in a damaged value, the offset of the latest object that was met there.
    items: [u64; DEEPEST],
}

impl Search<'_, '_> {
    fn list(&self) -> Option<List> {
        if let Within::List(list) = self.layout.within { Some(list) } else { None }
    }

    /// Where the value starts of the record or the member at `start`.
    fn value_of(&mut self, start: u64) -> Result<Option<(u64, u8)>> {
        Ok(match self.layout.within {
            Within::List(_) | Within::Preamble => self.feed.token_at(start).map(|(at, first)| Some((at, first?)))?,
            Within::Members => self.feed.key_at(start)?.map(|key| (key.value, key.first)),
            Within::End => None,
        })
    }

    /// Resumes after the record or member at `start`, if its brackets pair and a separator follows. Bytes that were
    /// overwritten may pair by chance, but a mere `NaN` needs no look-ahead. Here its first letters are sign enough, since
    /// the record is lost whatever else it holds; `NonNumbers` must prove that the whole word is the only fault.
    pub fn past_pair(&mut self, start: u64, fault: u64) -> Result<Option<SearchEnd>> {
        let is_record = self.list().is_some();
        let end = match self.value_of(start)?.filter(|_| self.layout.within != Within::Preamble) {
            Some((value, b'{' | b'[' | b'"')) => self.pair(value)?.ok(),
            Some((value, _)) => Some(self.feed.word_end(value)?).filter(|&end| end > value),
            None => None,
        };
        let Some(end) = end else { return Ok(None) };
        let Some((next, restart)) = self.feed.after(end, is_record)? else { return Ok(None) };
        let is_nan = matches!(self.feed.peek(fault, 3)?.first_chunk(), Some(b"NaN" | b"Inf" | b"-In"));
        if !is_nan && next >= self.layout.looked_until {
            let due = if is_record { Due::AfterItem } else { Due::AfterMember };
            let ahead = LookAhead::new(self.feed, self.layout, self.layout.members, end, due)?;
            match ahead.prospect {
                Prospect::Nested => return Ok(None),
                Prospect::Sound => self.layout.looked_until = ahead.end.saturating_sub(LOOK_AHEAD as u64 / 2),
                _ => self.layout.looked_until = ahead.end,
            }
        }
        Ok(Some(if is_record { SearchEnd::Resume(end, Restart::AfterItem) } else { SearchEnd::Resume(next, restart) }))
    }

    /// Searches the record or member at `start`, which the framer has begun to read.
    pub fn swallowed(&mut self, start: u64) -> Result<SearchEnd> {
        self.doubts.blank_until = start;
        self.doubts.first = self.feed.token_at(start)?.1;
        while let (comma, Some(b',')) = self.feed.token_at(self.doubts.blank_until)? {
            self.doubts.blank_until = comma + 1;
        }
        self.doubts.blank_until = self.feed.token_at(self.doubts.blank_until)?.0;
        let Some((value, first @ (b'{' | b'['))) = self.value_of(start)? else { return Ok(SearchEnd::Nothing(start)) };
        let indent = if self.list().is_some() { self.layout.record_indent } else { self.layout.member_indent };
        self.doubts.is_in_member = self.layout.within == Within::Members;
        self.doubts.is_in_header = self.feed.key_at(start)?.is_some_and(|key| key.member().is_some());
        self.doubts.is_flat = self.feed.is_flat(value, indent.unwrap_or(0))?;
        match first {
            b'{' => self.object(value, value > start),
            _ => self.pass(value, first),
        }
    }

    /// Searches from `at` to the end of the input, and past its gaps.
    pub fn free(&mut self, mut at: u64) -> Result<SearchEnd> {
        (self.doubts.is_in_member, self.doubts.is_in_header) = (false, false);
        loop {
            if at > self.trail.position.offset + BATCH as u64 {
                self.trail.pass_to(at - SHORT as u64, self.feed)?;
            }
            let bytes = self.feed.peek(at, 1)?;
            let bytes = &bytes[..bytes.len().min(BATCH)];
            let Some(index) = bytes.iter().position(|byte| matches!(byte, b'{' | b'[' | b'"' | b']' | b'}')) else {
                at += bytes.len() as u64;
                if bytes.is_empty() && !self.trail.pass_gap(self.feed) {
                    return Ok(SearchEnd::Nothing(at));
                }
                continue;
            };
            let (byte, candidate) = (bytes[index], at + index as u64);
            at = match self.candidate(candidate, byte)? {
                SearchEnd::Nothing(next) => next.max(candidate + 1),
                found => return Ok(found),
            };
        }
    }

    fn candidate(&mut self, at: u64, byte: u8) -> Result<SearchEnd> {
        let may_end = !self.is_cut && at >= self.floor;
        Ok(match (byte, self.layout.within) {
            (b'{', _) if matches!(self.feed.token_at(at + 1)?.1, Some(b'"' | b'}')) => self.object(at, false)?,
            (b'[', Within::List(_)) => match self.feed.token_at(at + 1)? {
                (item, Some(b'{')) if self.feed.first_key(item)?.is_some() => self.pass(at, byte)?,
                _ => SearchEnd::Nothing(at),
            },
            (b'"', _)
                if self.takes_members
                    && let Some(key) = self.feed.key_at(at)? =>
            {
                self.member(at, &key, None)?
            }
            (b']', Within::List(_)) if may_end && self.ends_list(at)? => SearchEnd::Resume(at, Restart::AfterItem),
            (b'}', Within::Members) if may_end && self.feed.token_after_root(at + 1)?.1.is_none() => {
                if self.feed.input.is_at_gap() {
                    SearchEnd::Nothing(at)
                } else {
                    SearchEnd::Resume(at, Restart::AfterMember)
                }
            }
            _ => SearchEnd::Nothing(at),
        })
    }

    /// Takes the object at `at` for a document or a record, or else passes it.
    fn object(&mut self, at: u64, is_swallowed: bool) -> Result<SearchEnd> {
        if let Some(found) = self.document(at, is_swallowed)? {
            return Ok(found);
        }
        if !self.layout.torn.contains(&at)
            && let Some(list) = self.list()
            && let Measured::Whole(end) = self.feed.measure(at, RECORD_DEPTH, MAX_RECORD)?
        {
            if self.is_record(list, at, end)? {
                return Ok(SearchEnd::Resume(at, Restart::Item));
            }
            self.doubts.after_object = Some(end);
        }
        self.pass(at, b'{')
    }

    /// Goes past an array or object that resumes nothing. Only one that has not closed by itself is searched.
    fn pass(&mut self, start: u64, first: u8) -> Result<SearchEnd> {
        let list = self.list();
        match self.pair(start)? {
            Ok(end) if first == b'[' => {
                if list.is_some() {
                    self.inside(start, &[])
                } else {
                    Ok(SearchEnd::Nothing(end))
                }
            }
            Ok(end) if matches!(self.feed.token_at(end)?.1, Some(b',' | b']' | b'}')) => Ok(SearchEnd::Nothing(end)),
            Ok(end) => {
                let traits = self.feed.traits(start, MAX_RECORD)?;
                if self.feed.has_swallowed(&traits, list)? {
                    self.inside(start, &[])
                } else {
                    Ok(SearchEnd::Nothing(end))
                }
            }
            Err(open) => self.inside(start, &open),
        }
    }

    /// Where the value at `start` ends, or else the offsets of the brackets that stay open in it.
    fn pair(&mut self, start: u64) -> Result<std::result::Result<u64, Vec<(u64, u8)>>> {
        if self.layout.torn.contains(&start) {
            return Ok(Err(Vec::new()));
        }
        let mut brackets = Brackets::new(start, MAX_RECORD);
        // At a limit, the inner half may yet close within their own limits.
        let (depth, until) = match brackets.pair(self.feed)? {
            Landmark::Closed => return Ok(Ok(brackets.at)),
            Landmark::Limit(_) => (MAX_DEPTH / 2, start + MAX_RECORD as u64 / 2),
            _ => (MAX_DEPTH, u64::MAX),
        };
        self.layout.torn = self.layout.torn.split_off(&start);
        let open = brackets.open.iter().take(depth).map(|&(offset, _)| offset);
        self.layout.torn.extend(open.filter(|&offset| offset < until && offset + NEAR < brackets.at));
        Ok(Err(brackets.open))
    }

    /// Searches what the value at `start` has swallowed. The brackets at `open` are known not to close.
    fn inside(&mut self, start: u64, open: &[(u64, u8)]) -> Result<SearchEnd> {
        self.doubts.items = Default::default();
        let (mut brackets, mut passed) = (Brackets::new(start, MAX_RECORD).with_keys(), start + 1);
        loop {
            let (mark, depth) = (brackets.next(self.feed)?, brackets.open.len());
            if let (Landmark::Object(at), Some(item)) = (&mark, self.doubts.items.get_mut(depth)) {
                *item = *at;
            }
            let found = match mark {
                Landmark::Closed => return Ok(SearchEnd::Nothing(brackets.at)),
                Landmark::Broken(at) | Landmark::Limit(at) => return Ok(SearchEnd::Nothing(at.max(passed))),
                Landmark::Object(at) | Landmark::Key(at) if at < passed => continue,
                Landmark::Object(at)
                    if depth <= DEEPEST
                        && let Some(found) = self.document(at, true)? =>
                {
                    found
                }
                Landmark::Object(at) => match (self.list(), brackets.open[depth - 2]) {
                    (Some(list), (array, b'[')) if open.binary_search(&(at, b'{')).is_err() => {
                        self.swallowed_record(list, at, at - array)?
                    }
                    _ => continue,
                },
                Landmark::Key(at) => match self.feed.key_at(at)?.filter(|_| self.takes_members && depth <= DEEPEST) {
                    Some(key) => self.member(at, &key, Some(depth))?,
                    None => continue,
                },
            };
            match found {
                SearchEnd::Nothing(next) => passed = next,
                found => return Ok(found),
            }
        }
    }

    /// Judges an item that stands at this `distance` from the start of its array.
    fn swallowed_record(&mut self, list: List, at: u64, distance: u64) -> Result<SearchEnd> {
        // Where records start lines, a long way without one that does is more likely the damaged record's own.
        let far = if self.layout.record_indent.is_some() { 16 * LOOK_AHEAD } else { LOOK_AHEAD };
        if !self.layout.torn.contains(&at)
            && (distance >= far as u64 || self.layout.record_indent.is_some() && self.is_vouched(at)?)
            && let Measured::Whole(end) = self.feed.measure(at, RECORD_DEPTH, MAX_RECORD)?
        {
            let is_record = self.is_record(list, at, end)?;
            self.doubts.after_object = Some(end);
            return Ok(if is_record { SearchEnd::Resume(at, Restart::Item) } else { SearchEnd::Nothing(end) });
        }
        Ok(SearchEnd::Nothing(at))
    }

    /// Whether the reading resumes at the well-formed object from `at` to `end`.
    fn is_record(&mut self, list: List, at: u64, end: u64) -> Result<bool> {
        if at < self.floor.max(self.doubts.nested_until) {
            return Ok(false);
        }
        let (traits, (next, byte)) = (self.feed.traits(at, MAX_RECORD)?, self.feed.token_at(end)?);
        let is_followed = matches!(byte, Some(b',' | b']'));
        let is_between_commas = match self.doubts.after_object {
            Some(before) if is_followed && before >= self.trail.position.offset => {
                self.feed.after(before, true)? == Some((at, Restart::Item))
            }
            _ => false,
        };
        if !(traits.fits(list.schema()) || is_between_commas && traits.likeness(list) > 0)
            || traits.is_of_other_list(list, self.layout.members)
            || !is_followed && self.feed.has_swallowed(&traits, Some(list))?
        {
            return Ok(false);
        }
        let (before, is_vouched) = (self.before(at)?, self.is_vouched(at)?);
        // A log line may end with a copy of a record.
        if before.is_in_text && next > end && matches!(self.feed.peek(end, 1)?, [b'\r' | b'\n', ..]) {
            return Ok(false);
        }
        self.doubts.after_record = Some(end);
        Ok(self.bear_out(end, Due::AfterItem, self.layout.members, is_vouched)?.is_some())
    }

    /// Whether its place vouches for the record or the bracket at `at`: only separators come before it, or it starts a
    /// line as a record would. A stray line can make any object of a damaged record start a line.
    fn is_vouched(&mut self, at: u64) -> Result<bool> {
        let (before, indent) = (self.before(at)?, self.layout.record_indent);
        let is_separated = self.doubts.first != Some(b'{') || indent.is_some() && before.tokens == *b"},";
        Ok(at == self.doubts.blank_until || self.starts_line(&before, indent) && is_separated)
    }

    fn starts_line(&self, before: &Before, indent: Option<u64>) -> bool {
        !self.doubts.is_flat && before.indent.is_some_and(|its| its <= indent.unwrap_or(0))
    }

    fn before(&mut self, at: u64) -> Result<Before> {
        let bytes = self.feed.bytes(at.saturating_sub(SHORT as u64).max(self.trail.position.offset)..at)?;
        let line = memchr::memrchr(b'\n', &bytes).map(|line_break| &bytes[line_break + 1..]);
        let first = line.map_or(self.doubts.first.filter(|_| at > self.doubts.blank_until), |line| {
            line.trim_ascii().first().copied()
        });
        let follows_word = matches!(bytes[..], [.., word, b' '] if word.is_ascii_alphabetic());
        let is_in_text = follows_word || first.is_some_and(|first| !b"{}]\",\0".contains(&first));
        let line = line.filter(|line| matches!(line.trim_ascii(), [] | [b',']));
        let mut tokens = bytes.iter().rev().copied().filter(|&byte| !is_space(byte));
        let (last, second) = (tokens.next().unwrap_or(b' '), tokens.next().unwrap_or(b' '));
        Ok(Before {
            indent: line.map(|line| (line.len() - line.trim_ascii_start().len()) as u64),
            tokens: [second, last],
            is_in_text,
        })
    }

    /// Looks ahead from a candidate, and returns what that shows unless it speaks against it.
    fn bear_out(&mut self, start: u64, due: Due, members: MemberSet, is_vouched: bool) -> Result<Option<LookAhead>> {
        if !is_vouched && start < self.doubts.doubtful_until {
            return Ok(None);
        }
        let ahead = LookAhead::new(self.feed, self.layout, members, start, due)?;
        match ahead.prospect {
            // A member that is repeated later says nothing about those in between.
            Prospect::Nested if ahead.members == 0 => self.doubts.nested_until = ahead.end,
            Prospect::Nested => {}
            Prospect::Damaged if !is_vouched && ahead.sound() < SOUND => {
                self.doubts.doubtful_until = ahead.end;
            }
            _ => return Ok(Some(ahead)),
        }
        Ok(None)
    }

    /// Whether the bracket at `at` ends the list.
    fn ends_list(&mut self, at: u64) -> Result<bool> {
        let is_inner = match self.feed.after(at + 1, false)? {
            Some((key, Restart::Key)) => self.feed.key_at(key)?.is_some_and(|key| key.is_inner()),
            _ => false,
        };
        if is_inner || at < self.doubts.nested_until {
            return Ok(false);
        }
        let follows_record = self.doubts.after_record.is_some_and(|end| (end..=end + 1).contains(&at));
        let is_vouched = follows_record || self.is_vouched(at)?;
        Ok(self.bear_out(at, Due::AfterItem, self.layout.members, is_vouched)?.is_some())
    }

    /// Judges the key at `at`, which may stand at some `depth` in a value that has swallowed it.
    fn member(&mut self, at: u64, key: &ShortKey, depth: Option<usize>) -> Result<SearchEnd> {
        let (nothing, resume) = (SearchEnd::Nothing(at), SearchEnd::Resume(at, Restart::Key));
        let is_first = at == self.doubts.blank_until && self.layout.within != Within::End;
        let Some(member) = key.member().filter(|_| at >= self.floor) else {
            let is_free = depth.is_none() && self.layout.within == Within::Members;
            if !is_free || at < self.floor.max(self.doubts.nested_until) || !is_first && key.is_inner() {
                return Ok(nothing);
            }
            let before = self.before(at)?;
            let is_separated = is_first || before.indent.is_some() || before.tokens[1] == b',';
            let ahead = if is_separated { self.bear_out(at, Due::Key, self.layout.members, is_first)? } else { None };
            let is_member =
                ahead.as_ref().is_some_and(|it| is_first || it.members > 0 || it.prospect == Prospect::Finished);
            self.doubts.nested_until = self.doubts.nested_until.max(ahead.map_or(0, |ahead| ahead.end));
            return Ok(if is_member { resume } else { nothing });
        };

        let (before, is_repeated) = (self.before(at)?, self.layout.members.has(member));
        let starts_line =
            self.starts_line(&before, self.layout.member_indent) && (depth.is_none() || before.tokens[1] == b',');
        let has_lines = match (member, self.feed.token_at(key.value + 1)?) {
            (Member::List(_), (item, Some(b'{'))) => {
                self.before(item).map(|it| it.tokens[1] == b'[' && self.starts_line(&it, self.layout.record_indent))?
            }
            _ => false,
        };
        let is_like = self.feed.is_like(member, key)? != Some(false);
        let is_swallowed = depth.is_some() && !starts_line;
        let is_inner = before.tokens[1] == b'{' || before.indent > self.layout.member_indent.or(Some(u64::MAX));
        if is_swallowed && (is_repeated || !is_like || is_inner) {
            return Ok(nothing);
        }
        // To doubt a list's name because of more damage soon after it would cost the whole list.
        let is_separated = depth.is_none() && !is_repeated && before.tokens[1] == b',' && is_like;
        let is_vouched =
            is_first || starts_line || has_lines || is_separated || depth == Some(1) && self.doubts.is_in_header;
        let members = if is_repeated { MemberSet::NONE } else { self.layout.members };
        let is_in_member = depth.is_some() && self.doubts.is_in_member;
        let Some(ahead) = self.bear_out(at, Due::Key, members, is_vouched || is_in_member)? else { return Ok(nothing) };
        if is_swallowed && !is_vouched && self.may_be_copy(member, &ahead, depth)? {
            return Ok(nothing);
        }
        Ok(if is_repeated { SearchEnd::Document(at) } else { resume })
    }

    /// Whether a member that stands at some `depth` in a damaged value may be that value's own, despite the look `ahead`.
    fn may_be_copy(&mut self, member: Member, ahead: &LookAhead, depth: Option<usize>) -> Result<bool> {
        let follows_list = match (self.list(), depth.and_then(|depth| self.doubts.items.get(depth + 2))) {
            (Some(list), Some(&item)) if item > 0 => self.feed.traits(item, LOOK_AHEAD)?.fits(list.schema()),
            _ => false,
        };
        let required = [Member::Ocp, Member::Producer, Member::Privacy, Member::Run, Member::List(List::Nodes)];
        let lacking = required.into_iter().filter(|&member| !ahead.all.has(member)).count();
        let is_doubtful = match ahead.prospect {
            // A mere cut would explain this, and an end that leaves the document without its required members.
            Prospect::Damaged => ahead.members < 2 || !self.doubts.is_in_member || self.is_cut,
            Prospect::Finished => {
                !follows_list && (ahead.members < 2 || lacking > usize::from(self.doubts.is_in_member))
            }
            _ => false,
        };
        let Member::List(list) = member else { return Ok(is_doubtful) };
        // After a torn array of copies come the records of another list, or the end of the list and its next member.
        let is_mixed = match ahead.last_item {
            Some(item) => self.feed.traits(item, LOOK_AHEAD)?.is_of_other_list(list, MemberSet::NONE),
            None => false,
        };
        Ok(is_doubtful || is_mixed || ahead.members > 1 && !follows_list && !self.doubts.is_in_member)
    }

    /// What follows if a document starts at `at`. It is the input's own while no other has shown a member.
    fn document(&mut self, at: u64, is_swallowed: bool) -> Result<Option<SearchEnd>> {
        let Some(member) = self.feed.starts_document(at)? else { return Ok(None) };
        let first_member = self.layout.first_member;
        Ok(match first_member {
            None if at < self.floor || is_swallowed && self.before(at)?.indent != Some(0) => None,
            None => Some(SearchEnd::Resume(at, Restart::Root)),
            // A workflow starts with its `edges`, and an `ext` with any list that it copies.
            Some(first) if is_swallowed && matches!(member, Member::List(_)) && member != first => None,
            Some(_) => Some(SearchEnd::Document(at)),
        })
    }
}
