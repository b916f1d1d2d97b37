//! The quick way through a document that fits in one batch, of which the reader's frames would be much of the time.
//!
//! Its members are checked where they stand, for as long as they are the usual ones and prove whole. The reader then
//! passes over those, and takes up the rest as in any document.

use super::batch::{Shared, Task};
use super::commit::Commit;
use super::document::{Document, Root};
use super::scratch::Scratch;
use crate::finding::Condition;
use crate::halt::Result;
use crate::index::Index;
use crate::json::token::{self, ends_member, skip_space};
use crate::json::{Cursor, Frame, PADDING, Position};
use crate::reader::{Examiner, Items, Reader, Start};
use crate::rules::{List, Member};
use crate::schema::{Version, Versions};
use memchr::memmem::Finder;
use once_cell::race::OnceBox;

/// The cases that are open for a document of these bytes, however it nests and wherever it is cut. Sorted keys put `ocp`
/// after the lists, and wording the findings that only other versions would have is much of checking such a document.
pub(super) fn foresee(json: &[u8]) -> Condition {
    // The one `ocp` may stand inside another member, and the document then has none.
    let missing = Condition::unknown(Version::V0_1);
    only_version(json).map_or(Condition::ALWAYS, |version| Condition::declared(Versions::only(version)) | missing)
}

/// The value of `ocp`, if no other bytes can spell that key.
fn only_version(json: &[u8]) -> Option<Version> {
    // Without its opening quote, the key is found by bytes that seldom stand together.
    static FINDERS: OnceBox<[Finder<'_>; 2]> = OnceBox::new();
    let [key, escape] = FINDERS.get_or_init(|| [&br#"ocp""#[..], br"\u00"].map(Finder::new).into());
    let mut ends = key.find_iter(json).filter(|&at| json[..at].ends_with(b"\"")).map(|at| at + key.needle().len());
    let after = &json[ends.next()?..];
    let may_be_letter = |at: usize| matches!(json.get(at + escape.needle().len()), Some(b'6' | b'7'));
    // Most documents have no backslash, which is quicker to learn.
    if ends.next().is_some() || memchr::memchr(b'\\', json).is_some() && escape.find_iter(json).any(may_be_letter) {
        return None;
    }
    let value = after[skip_space(after, 0)..].strip_prefix(b":")?;
    let text = value[skip_space(value, 0)..].strip_prefix(b"\"")?;
    Version::named(&text[..memchr::memchr(b'"', text)?])
}

pub(super) struct Small<'s, 'd, 'i> {
    pub document: &'s mut Document<'d>,
    pub index: &'s mut Index<'i>,
    pub scratch: &'s mut Scratch,
    pub shared: &'s Shared<'s>,
}

impl Small<'_, '_, '_> {
    /// Checks what it can of a `reader` that has all its bytes and has read none. Returns whether that was everything.
    pub fn check(mut self, reader: &mut Reader<'_>) -> Result<bool> {
        let (framer, mut members) = (&reader.feed.framer, 0);
        let checked = self.members(&framer.unread_padded()[..framer.unread().len() + PADDING], &mut members);
        while members > 0 && !matches!(checked, Ok(true)) {
            match (reader.next()?, reader.member) {
                (Frame::Member { .. }, Some(Member::List(list))) => reader.split(list),
                (Frame::MemberEnd, _) => members -= 1,
                _ => {}
            }
        }
        checked
    }

    /// Checks members and adds them to the `count`. Returns whether the document has ended after them.
    fn members(&mut self, padded: &[u8], count: &mut usize) -> Result<bool> {
        let json = &padded[..padded.len() - PADDING];
        let mut cursor = Cursor::at_opening(json, skip_space(json, 0));
        let root = Root { first: b'{', position: Position::START.after(&json[..cursor.at]) };
        let mut passed = root.position;
        while let Some(key) = cursor.next_member() {
            let Some(key) = key else { return Ok(*count > 0 && skip_space(json, cursor.at) == json.len()) };
            let Some(member) = Member::named(key.spelling).filter(|&member| !self.document.members.has(member)) else {
                break;
            };
            let position = passed.after(&json[passed.offset as usize..key.start]);
            (passed, self.document.root) = (position, Some(root));
            let length = match (member, json[cursor.at]) {
                (Member::List(list), b'[') => {
                    passed = passed.after(&json[key.start..=cursor.at]);
                    self.list(list, &padded[cursor.at + 1..], position, &mut passed)?
                }
                (Member::Ocp, b'"') => self.version(&json[cursor.at..], position, cursor.at as u64)?,
                (Member::Producer | Member::Privacy | Member::Run, b'{') => {
                    self.document.begin_member(member, position);
                    self.scratch.scan_header(member, &padded[cursor.at..], position, self.document, self.shared)
                }
                _ => None,
            };
            let Some(length) = length else { break };
            (cursor.at, *count) = (cursor.at + length, *count + 1);
            self.document.members.add(member);
            self.document.declared.commit_run(self.index)?;
            self.document.proceed()?;
        }
        Ok(false)
    }

    /// Checks `ocp`, whose key is at `position` and whose string starts `json`. Returns the string's length.
    fn version(&mut self, json: &[u8], position: Position, offset: u64) -> Result<Option<usize>> {
        let token::StringEnd::Closed { end, .. } = token::string(json, 1) else { return Ok(None) };
        if !ends_member(&json[end..]) {
            return Ok(None);
        }
        let fact =
            self.document.check_held(Member::Ocp, position, &json[..end], offset, &mut self.scratch.tools.parser)?;
        self.document.learn(fact);
        Ok(Some(end))
    }

    /// Checks a list whose key is at `position`, if it is all one batch. Its `bytes` start after the bracket, where the
    /// position is `passed`. Returns the list's length.
    fn list(&mut self, list: List, bytes: &[u8], position: Position, passed: &mut Position) -> Result<Option<usize>> {
        let (Scratch { tools, checked, unused, .. }, shared) = (&mut *self.scratch, self.shared);
        let task = Task { list, filter: self.document.findings.filter(), phase: self.index.phase() };
        let (length, offset, longest_tape) = (bytes.len() - PADDING, passed.offset, shared.budget.large_record);
        let items = Items {
            bytes,
            length,
            offset,
            start: Start::AfterBracket,
            is_followed: false,
            until: length,
            longest_tape,
        };
        shared.examine(items, task, tools, checked)?;
        let end = skip_space(&bytes[..length], checked.records.consumed());
        if self.index.should_spill() || !bytes[end..length].strip_prefix(b"]").is_some_and(ends_member) {
            return Ok(None);
        }
        self.document.begin_member(Member::List(list), position);
        self.document.begin_list(list, position);
        let position = std::mem::replace(passed, passed.join(checked.records.end.unwrap_or(Position::START)));
        Commit { checked, bytes, position, task, tools, unused, shared }.run(self.document, self.index)?;
        self.document.end_list(list, self.index);
        Ok(Some(end + 2))
    }
}
