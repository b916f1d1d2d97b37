//! The assembled document, as the spans of the journal that make it up and the punctuation between them, and the
//! reading of its bytes out of the journal.

use super::contents::Contents;
use super::pieces::{Odd, Oddities, Oddity, Span};
use super::series::{Found, Replaced};
use crate::budget::Budget;
use crate::halt::{Halt, Result};
use crate::json::Position;
use crate::limits::KIB;
use crate::rewrite::{Rereadable, Selection};
use crate::rules::List;
use crate::spill::{Block, Pack, Store, Unpacker};
use std::io::{Read, Write};
use std::ops::Range;
use strum::VariantArray;

/// A section has no more steps than this, so that looking one up is quick.
const MAX_STEPS: usize = 2048;
/// Copying this many bytes that are not wanted takes about as long as another read.
const GAP: u64 = 4 * KIB as u64;
/// Spans are read together up to this length, which stays in the cache.
const REACH: u64 = 128 * KIB as u64;

/// A part of the document that is gathered at once. Each of its steps is some punctuation and then a span.
struct Section {
    /// Where the section starts in the document.
    offset: u64,
    steps: Block,
}

pub(super) struct Layout<'p> {
    store: &'p Store,
    sections: Vec<Section>,
    /// The attempts that have X015, which shows only once their versions are brought together.
    pub undone: Oddities,
}

struct Builder<'p> {
    layout: Layout<'p>,
    /// A section ends once it has this many bytes of the document, and no step has more.
    size: u64,
    /// The section in hand: its packed steps, their number, and its part of the document.
    steps: Vec<u8>,
    count: usize,
    range: Range<u64>,
}

impl Builder<'_> {
    /// Adds a span, and the punctuation that comes before it.
    #[inline(always)]
    fn add(&mut self, mut punctuation: &[u8], mut span: Span) -> Result<()> {
        loop {
            let length = span.length.min(self.size);
            self.steps.pack_bytes(punctuation);
            Span { length, ..span }.pack(&mut self.steps);
            (self.count, self.range.end) = (self.count + 1, self.range.end + punctuation.len() as u64 + length);
            if self.count == MAX_STEPS || self.range.end - self.range.start >= self.size {
                self.end_section()?;
            }
            if length == span.length {
                return Ok(());
            }
            (punctuation, span) = (b"", span.part(length, span.length));
        }
    }

    fn end_section(&mut self) -> Result<()> {
        self.layout.store.meter.change(0, 2 * size_of::<u64>());
        self.layout.sections.push(Section { offset: self.range.start, steps: self.layout.store.put(&self.steps)? });
        self.steps.clear();
        (self.count, self.range.start) = (0, self.range.end);
        Ok(())
    }
}

impl<'p> Layout<'p> {
    /// Lays out the document of a journal's contents, `without` the records of a selection.
    pub fn new(contents: &'p Contents<'_>, without: Option<&Selection<'_>>, budget: &Budget) -> Result<Self> {
        let (store, size, room) = (&*contents.store, 4 * budget.batch as u64, budget.join / 2);
        let layout = Self { store, sections: Vec::new(), undone: Oddities::default() };
        let mut out = Builder { layout, size, steps: Vec::new(), count: 0, range: 0..0 };
        let root = Span { position: contents.root.unwrap_or(Position::START), length: 0 };
        out.add(b"", root)?;
        // The punctuation that is due before the next member.
        let mut due = b"{".to_vec();
        contents.members.each(store, room, false, |index, member| {
            let Found::Latest(member) = member else { return Ok(()) };
            due.extend(if index > 0 { &b",\n"[..] } else { b"" });
            out.add(&std::mem::take(&mut due), member)?;
            let opens = |list: &&List| contents.openings[**list as usize] == Some(member.position);
            let Some(&list) = List::VARIANTS.iter().find(opens) else { return Ok(()) };
            due = [b"\"", list.name().as_bytes(), b"\":["].concat();
            contents.lists[list as usize].each(store, room, false, |index, record| match record {
                _ if without.is_some_and(|selection| selection.of(list).contains(index)) => Ok(()),
                Found::Latest(record) if due.is_empty() => out.add(b",\n", record),
                Found::Latest(record) => out.add(&[&std::mem::take(&mut due)[..], b"\n"].concat(), record),
                Found::Replaced(Replaced { span, settlement, undone_by, .. }) => {
                    let oddity = Oddity::Undone { index, line: span.position.line, earlier: settlement };
                    let Some((span, id)) = undone_by else { return Ok(()) };
                    out.layout.undone.add(Odd { oddity, span, distance: 0, text: &id }, 0, store)
                }
            })?;
            due.push(b']');
            Ok(())
        })?;
        due.extend(b"}\n");
        out.add(&due, root)?;
        if out.count > 0 {
            out.end_section()?;
        }
        Ok(out.layout)
    }

    /// Calls `each` with the punctuation and the span of a section's steps. Returns false if there is no such section.
    #[inline]
    fn read(&self, section: usize, buffer: &mut Vec<u8>, mut each: impl FnMut(&[u8], Span)) -> Result<bool> {
        let Some(Section { steps, .. }) = self.sections.get(section) else { return Ok(false) };
        self.store.read(steps, 0..steps.len(), buffer)?;
        let mut packed = Unpacker(buffer);
        while !packed.is_empty() {
            each(packed.bytes(), Span::unpack(&mut packed));
        }
        Ok(true)
    }

    /// Turns offsets in the document into positions in the journal. It is quickest for offsets that ascend.
    pub fn locator(&self) -> impl FnMut(u64) -> Result<Position> {
        let (mut loaded, mut buffer, mut spans) = (None, Vec::new(), Vec::new());
        move |offset| {
            // A section starts with punctuation, and the one before may end with the empty span of a list's key.
            let section = self.sections.partition_point(|section| section.offset < offset).saturating_sub(1);
            if loaded.take() != Some(section) {
                spans.clear();
                let mut end = self.sections[section].offset;
                self.read(section, &mut buffer, |punctuation, span| {
                    let start = end + punctuation.len() as u64;
                    spans.push((start, span));
                    end = start + span.length;
                })?;
            }
            loaded = Some(section);
            let (start, span) = spans[spans.partition_point(|&(start, _)| start <= offset).saturating_sub(1)];
            Ok(span.at(offset.saturating_sub(start).min(span.length)))
        }
    }
}

/// Reads the assembled document, a section at a time.
pub(super) struct Gather<'g, 'o> {
    contents: &'g Contents<'g>,
    layout: &'g Layout<'g>,
    /// Where the document is also written, for `assemble`.
    copy: Option<&'o mut dyn Write>,
    next_section: usize,
    /// The bytes of the current section, and the range of them that has not been read.
    bytes: Vec<u8>,
    unread: Range<usize>,
    /// Ranges of the journal, each with its index in `bytes`.
    wanted: Vec<(Range<u64>, usize)>,
    buffer: Vec<u8>,
}

/// The bytes of a range, for which `buffer` grows if need be.
fn room(buffer: &mut Vec<u8>, range: Range<usize>) -> &mut [u8] {
    if buffer.len() < range.end {
        buffer.resize(range.end, 0);
    }
    &mut buffer[range]
}

impl<'g, 'o> Gather<'g, 'o> {
    pub fn new(contents: &'g Contents<'g>, layout: &'g Layout<'g>, copy: Option<&'o mut dyn Write>) -> Self {
        let (bytes, wanted, buffer) = Default::default();
        Self { contents, layout, copy, next_section: 0, bytes, unread: 0..0, wanted, buffer }
    }

    /// Gathers the bytes of the next section. Returns false at the end of the document.
    fn next_section(&mut self) -> Result<bool> {
        let (bytes, wanted, buffer) = (&mut self.bytes, &mut self.wanted, &mut self.buffer);
        let (mut end, mut steps) = (0, Vec::new());
        wanted.clear();
        let exists = self.layout.read(self.next_section, &mut steps, |punctuation, span| {
            let start = end + punctuation.len();
            room(bytes, end..start + span.length as usize)[..punctuation.len()].copy_from_slice(punctuation);
            wanted.extend((span.length > 0).then_some((span.position.offset..span.end(), start)));
            end = start + span.length as usize;
        })?;
        wanted.sort_unstable_by_key(|(range, _)| range.start);
        let mut rest = &wanted[..];
        while let Some((Range { start, .. }, _)) = rest.first() {
            let is_near = |pair: &&[(Range<u64>, usize)]| {
                pair[1].0.start - pair[0].0.end <= GAP && pair[1].0.end - start <= REACH
            };
            let (together, later) = rest.split_at(1 + rest.windows(2).take_while(is_near).count());
            let read = room(buffer, 0..(together[together.len() - 1].0.end - start) as usize);
            self.contents.read(*start, read)?;
            for (range, index) in together {
                let span = &read[(range.start - start) as usize..(range.end - start) as usize];
                bytes[*index..][..span.len()].copy_from_slice(span);
            }
            rest = later;
        }
        if let Some(copy) = &mut self.copy {
            copy.write_all(&bytes[..end]).map_err(Halt::Write)?;
        }
        (self.next_section, self.unread) = (self.next_section + 1, 0..end);
        Ok(exists)
    }

    /// Gives the next bytes of the document. Returns 0 at its end.
    pub fn fill(&mut self, out: &mut [u8]) -> Result<usize> {
        while self.unread.is_empty() {
            if !self.next_section()? {
                return Ok(0);
            }
        }
        let count = (&self.bytes[self.unread.clone()]).read(out).unwrap_or_default();
        self.unread.start += count;
        Ok(count)
    }
}
