//! Whole records among some bytes, which are taken without the framer, and the separator that stands between them.

use super::frames::Reader;
use crate::json::token::skip_space;
use crate::json::{PADDING, Position, Skim};
use crate::rules::List;
use crate::schema::{ScanOptions, Scanned, Scanner, Versions};
use memchr::memmem::{Finder, FinderRev};
use std::cell::Cell;
use std::ops::Range;

/// A separator has at most this many bytes.
const LONGEST: usize = 64;

/// Bytes that start between two items of a list, unless they were cut at a wrong guess.
#[derive(Clone, Copy)]
pub(crate) struct Items<'b> {
    /// `length` bytes of input, and at least [`PADDING`] more.
    pub bytes: &'b [u8],
    pub length: usize,
    /// The offset of the first byte in the input.
    pub offset: u64,
    pub start: Start,
    /// Whether a record that ends with the bytes is known to be one.
    pub is_followed: bool,
    /// No record is begun from this index on.
    pub until: usize,
    /// The length of the longest record that may get a tape.
    pub longest_tape: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Start {
    /// No comma comes before the first record.
    AfterBracket,
    AfterRecord,
    /// The bytes are one record, whose syntax the framer has checked.
    OneRecord,
}

impl<'b> Items<'b> {
    /// The record that takes the first `length` bytes, and that may get a tape.
    pub fn one_record(bytes: &'b [u8], length: usize, offset: u64) -> Self {
        Self {
            bytes,
            length,
            offset,
            start: Start::OneRecord,
            is_followed: true,
            until: length,
            longest_tape: usize::MAX,
        }
    }

    /// Where the record after index `at` starts, unless the list or the bytes end first.
    #[inline(always)]
    pub fn next_record(&self, at: usize) -> Option<usize> {
        let bytes = &self.bytes[..self.length];
        match bytes.get(at..) {
            _ if at == 0 => {}
            Some([b',', b'\n' | b' ', b'{', ..]) => return Some(at + 2),
            Some([b',', b'{', ..]) => return Some(at + 1),
            _ => {}
        }
        let mut next = skip_space(bytes, at);
        if at > 0 || self.start == Start::AfterRecord {
            bytes.get(next).filter(|&&byte| byte == b',')?;
            next = skip_space(bytes, next + 1);
        }
        bytes.get(next).filter(|&&byte| byte != b']').map(|_| next)
    }

    /// Whether a value that ends at `end` may be taken for a record. The reader judges one that no separator follows.
    #[inline(always)]
    pub fn ends_record(&self, end: usize) -> bool {
        let bytes = &self.bytes[..self.length];
        bytes.get(end) == Some(&b',')
            || end == self.length && self.is_followed
            || matches!(bytes.get(skip_space(bytes, end)), Some(b',' | b']'))
    }
}

/// Finds where records end, and checks only their syntax. Matching the scanner's templates takes half as long as a skim.
pub(crate) struct RecordFinder(Box<Scanner>);

thread_local!(static SPARE: Cell<Option<RecordFinder>> = const { Cell::new(None) });

impl RecordFinder {
    /// Lends this thread's finder, which keeps its templates from one call to the next.
    pub fn lend<T>(then: impl FnOnce(&mut Self) -> T) -> T {
        let mut finder = SPARE.try_with(Cell::take).ok().flatten().unwrap_or_else(|| Self(Box::default()));
        let result = then(&mut finder);
        SPARE.try_with(|spare| spare.set(Some(finder))).ok();
        result
    }

    /// Turns to the records of a list.
    #[inline]
    pub fn prepare(&mut self, list: List) {
        let (versions, is_suspect_extension) = (Versions::ALL, |_: &[u8]| false);
        let options = ScanOptions { versions, is_strict: false, checks_long_text: false, is_suspect_extension };
        self.0.prepare(list.schema().0, options);
    }

    /// The index after the array or object at `start` of some `padded` bytes, and its fields if a template has matched.
    #[inline]
    pub fn find<'b>(&'b mut self, padded: &'b [u8], start: usize) -> Option<(usize, Option<Scanned<'b>>)> {
        matches!(padded[start], b'{' | b'[').then_some(())?;
        match self.0.scan(padded, start) {
            Some((fields, end)) => Some((end, Some(fields))),
            None => Some((start + Skim::over(&padded[start..], None).ok()?.length, None)),
        }
    }
}

/// The whole records at the front of some [`Items`].
#[derive(Default)]
pub(crate) struct Records {
    /// The range of each record among the bytes.
    pub ranges: Vec<Range<usize>>,
    /// Where the last record ends, as if the input started with the bytes. [`measure`](Self::measure) works it out.
    pub end: Option<Position>,
}

impl Records {
    /// How many bytes the records take, with what stands between them.
    pub fn consumed(&self) -> usize {
        self.ranges.last().map_or(0, |record| record.end)
    }

    pub fn measure(&mut self, bytes: &[u8]) {
        self.end = Some(Position::START.after(&bytes[..self.consumed()]));
    }

    /// Finds the records of a list by their syntax alone.
    pub fn skim(&mut self, items: Items<'_>, list: List) {
        self.ranges.clear();
        RecordFinder::lend(|finder| {
            finder.prepare(list);
            while let Some(start) = items.next_record(self.consumed())
                && self.consumed() < items.until
                && let Some((end, _)) = finder.find(&items.bytes[..items.length + PADDING], start)
                && items.ends_record(end)
            {
                self.ranges.push(start..end);
            }
        });
        self.measure(items.bytes);
    }

    /// How far the last record is indented among the `bytes`, if it starts a line.
    pub(super) fn indent(&self, bytes: &[u8]) -> Option<u64> {
        let (last, earlier) = self.ranges.split_last()?;
        let gap = &bytes[earlier.last().map_or(0, |earlier| earlier.end)..last.start];
        gap.iter().rev().position(|&byte| byte == b'\n').map(|indent| indent as u64)
    }
}

/// The records at the front of some [`Items`] whose only fault is `NaN` or `Infinity`. A producer that writes one may do
/// so in every record, so any thread can find these, and they need no search.
#[derive(Default)]
pub(crate) struct NonNumbers {
    pub(super) records: Records,
    /// For each record, the position of its first fault, as if the input started with the bytes, and the byte there.
    faults: Vec<(Position, u8)>,
    copy: Vec<u8>,
}

impl NonNumbers {
    /// A longer record, or one with more such words, is left to the search.
    const LONGEST: usize = 2048;
    const MOST: usize = 16;

    /// Finds them if that `is_allowed`, and returns the items after them.
    #[inline]
    pub(super) fn find<'b>(&mut self, items: Items<'b>, is_allowed: bool) -> Items<'b> {
        self.records.ranges.clear();
        self.faults.clear();
        let mut latest = Position::START;
        while is_allowed
            && let Some(start) = items.next_record(self.records.consumed())
            && let Some((fault, length)) = self.patch(&items.bytes[start..items.length])
            && let end = start + length
            && items.next_record(end).map_or(end == items.length && items.is_followed, |next| items.bytes[next] == b'{')
        {
            latest = latest.after(&items.bytes[latest.offset as usize..start + fault]);
            self.faults.push((latest, items.bytes[start + fault]));
            self.records.ranges.push(start..end);
        }
        self.records.measure(items.bytes);
        let count = self.records.consumed();
        let (bytes, length, offset) = (&items.bytes[count..], items.length - count, items.offset + count as u64);
        Items { bytes, length, offset, until: items.until.saturating_sub(count), ..items }
    }

    /// Skims a copy of the object that starts `bytes`, with a zero for each such word. Returns the index of the first,
    /// and the object's length.
    fn patch(&mut self, bytes: &[u8]) -> Option<(usize, usize)> {
        let (bytes, copy, mut first) = (&bytes[..bytes.len().min(Self::LONGEST)], &mut self.copy, None);
        copy.clear();
        copy.extend_from_slice(bytes);
        copy.extend_from_slice(&[0; PADDING]);
        for _ in (0..Self::MOST).take_while(|_| bytes[0] == b'{') {
            let at = match Skim::over(copy, None) {
                Ok(skim) => return Some((first?, skim.length)),
                Err(at) => at,
            };
            let word = [&b"NaN"[..], b"Infinity"].into_iter().find(|word| copy[at..].starts_with(word))?;
            matches!(copy[..at].trim_ascii_end().last(), Some(b':' | b',' | b'[')).then_some(())?;
            // Blanks come first, so that whatever is glued to the word still fails.
            copy[at..at + word.len()].fill(b' ');
            copy[at + word.len() - 1] = b'0';
            first = first.or(Some(at));
        }
        None
    }

    /// Each record's length, and the position and the first byte of its fault, if the bytes start at `start`.
    pub fn each(&self, start: Position) -> impl Iterator<Item = (u64, Position, u8)> {
        let each = self.records.ranges.iter().zip(&self.faults);
        each.map(move |(record, &(fault, byte))| (record.len() as u64, start.join(fault), byte))
    }
}

impl Reader<'_> {
    /// Goes on after the records that are lost for their `NaN`s.
    pub(super) fn pass_lost(&mut self, lost: &NonNumbers) {
        if !lost.faults.is_empty() {
            self.pass_indented(&lost.records, self.layout.record_indent);
            self.losses.count += lost.faults.len() as u64;
            self.losses.resumed = Some(self.feed.framer.offset());
        }
    }

    /// After [`Frame::Between`](crate::json::Frame::Between): the unread bytes, up to any record that is known as torn.
    pub(super) fn items(&self, is_first: bool) -> Items<'_> {
        let (framer, start) = (&self.feed.framer, if is_first { Start::AfterBracket } else { Start::AfterRecord });
        let length = (framer.unread().len() as u64).min(self.sure_until() - framer.offset()) as usize;
        let (bytes, offset) = (framer.unread_padded(), framer.offset());
        Items { bytes, length, offset, start, is_followed: false, until: length, longest_tape: 0 }
    }

    pub(super) fn sure_until(&self) -> u64 {
        self.layout.torn.range(self.feed.framer.offset()..).next().copied().unwrap_or(u64::MAX)
    }

    /// After [`Frame::Between`](crate::json::Frame::Between): goes past the whole `records` that are at hand, and
    /// returns the offset from which their ranges count.
    pub fn skim(&mut self, list: List, is_first: bool, records: &mut Records) -> u64 {
        let offset = self.feed.framer.offset();
        records.skim(self.items(is_first), list);
        self.pass(records);
        offset
    }

    /// Goes on after some `records` that were found among the [`items`](Self::items).
    pub(super) fn pass(&mut self, records: &Records) {
        self.pass_indented(records, records.indent(self.feed.framer.unread()));
    }

    pub(super) fn pass_indented(&mut self, records: &Records, indent: Option<u64>) {
        if let Some(end) = records.end.filter(|_| !records.ranges.is_empty()) {
            self.layout.record_indent = indent;
            self.feed.framer.skip_to(self.feed.framer.position().join(end));
            self.keep();
        }
    }
}

/// What the producer writes from a record's closing brace up to the end of the next one's first key, as far as that is
/// always the same: for example `},\n  {"id"`. It seldom stands inside a record.
pub(super) struct Separator {
    forward: Finder<'static>,
    backward: FinderRev<'static>,
}

/// If a closing brace, a comma and an opening brace start `bytes`, the index after them.
fn between_objects(bytes: &[u8]) -> Option<usize> {
    let comma = skip_space(bytes, 1);
    let opening = skip_space(bytes, comma + 1);
    ([bytes.first()?, bytes.get(comma)?, bytes.get(opening)?] == [&b'}', &b',', &b'{']).then_some(opening + 1)
}

impl Separator {
    /// Learns the separator from what follows each of these records among `bytes`.
    pub fn learn(bytes: &[u8], records: &[Range<usize>]) -> Option<Self> {
        let spelling = |record: &Range<usize>| {
            let rest = &bytes[record.end - 1..];
            let key_end = memchr::memchr_iter(b'"', &rest[..rest.len().min(LONGEST)]).nth(1).map(|quote| quote + 1);
            between_objects(rest).map(|opened| &rest[..key_end.unwrap_or(opened.min(LONGEST))])
        };
        let common = records.iter().filter_map(spelling).reduce(|common, next| {
            &common[..common.iter().zip(next).take_while(|(ours, theirs)| ours == theirs).count()]
        })?;
        Some(Self { forward: Finder::new(common).into_owned(), backward: FinderRev::new(common).into_owned() })
    }

    /// The index after the first closing brace that seems to end a record.
    pub fn first(&self, bytes: &[u8]) -> Option<usize> {
        self.forward.find_iter(bytes).find(|&at| between_objects(&bytes[at..]).is_some()).map(|at| at + 1)
    }

    /// The index after the last closing brace that seems to end a record.
    pub fn last(&self, bytes: &[u8]) -> Option<usize> {
        self.backward.rfind_iter(bytes).find(|&at| between_objects(&bytes[at..]).is_some()).map(|at| at + 1)
    }
}
