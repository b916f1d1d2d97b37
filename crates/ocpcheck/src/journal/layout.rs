//! The assembled document, as the spans of the journal that make it up and the punctuation between them.

use super::contents::Contents;
use super::series::Latest;
use super::text::Span;
use crate::budget::Budget;
use crate::halt::Result;
use crate::json::Position;
use crate::rewrite::Selection;
use crate::rules::List;
use crate::spill::{Block, Pack, Store, Unpacker};
use strum::VariantArray;

/// A section has no more steps than this, so that looking one up is quick.
const MAX_STEPS: usize = 2048;

/// A part of the document that is gathered at once. Each of its steps is some punctuation and then a span.
struct Section {
    /// Where the section starts in the document.
    offset: u64,
    steps: Block,
}

pub(super) struct Layout<'p> {
    store: &'p Store,
    sections: Vec<Section>,
    /// Whether the journal has X015. Most have none, and need no search for it.
    pub has_undone_attempts: bool,
}

struct Builder<'p> {
    layout: Layout<'p>,
    /// A section ends once it has this many bytes of the document, and no step has more.
    size: u64,
    /// The section in hand: its packed steps, their number, and its part of the document.
    steps: Vec<u8>,
    count: usize,
    range: std::ops::Range<u64>,
    /// The punctuation that comes before the next span.
    punctuation: Vec<u8>,
}

impl Builder<'_> {
    #[inline]
    fn add(&mut self, mut span: Span) -> Result<()> {
        loop {
            let length = span.length.min(self.size);
            self.steps.pack_bytes(&self.punctuation);
            Span { length, ..span }.pack(&mut self.steps);
            (self.count, self.range.end) = (self.count + 1, self.range.end + self.punctuation.len() as u64 + length);
            self.punctuation.clear();
            if self.count == MAX_STEPS || self.range.end - self.range.start >= self.size {
                self.end_section()?;
            }
            if length == span.length {
                return Ok(());
            }
            span = Span { position: span.at(length), length: span.length - length };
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
    /// A table of ids may take `room` bytes.
    pub fn new(
        contents: &'p Contents<'_>,
        without: Option<&Selection<'_>>,
        budget: &Budget,
        room: usize,
    ) -> Result<Self> {
        let (store, size) = (&*contents.store, 4 * budget.batch as u64);
        let layout = Self { store, sections: Vec::new(), has_undone_attempts: false };
        let mut out = Builder { layout, size, steps: Vec::new(), count: 0, range: 0..0, punctuation: Vec::new() };
        let root = Span { position: contents.root.unwrap_or(Position::START), length: 0 };
        out.add(root)?;
        out.punctuation.push(b'{');
        let mut before_member: &[u8] = b"";
        contents.members.each_latest(store, room, &mut |Latest { span: member, .. }| {
            out.punctuation.extend(std::mem::replace(&mut before_member, b",\n"));
            out.add(member)?;
            let opens = |list: &&List| contents.openings[**list as usize] == Some(member.position);
            let Some(&list) = List::VARIANTS.iter().find(opens) else { return Ok(()) };
            out.punctuation.extend([b"\"", list.name().as_bytes(), b"\":["].concat());
            let mut before_record: &[u8] = b"\n";
            let mut indexes = 0..;
            contents.lists[list as usize].each_latest(
                store,
                room,
                &mut |Latest { span: record, was_undone, .. }| {
                    out.layout.has_undone_attempts |= was_undone;
                    if without.zip(indexes.next()).is_some_and(|(selection, index)| selection.of(list).contains(index))
                    {
                        return Ok(());
                    }
                    out.punctuation.extend(std::mem::replace(&mut before_record, b",\n"));
                    out.add(record)
                },
            )?;
            out.punctuation.push(b']');
            Ok(())
        })?;
        out.punctuation.extend(b"}\n");
        out.add(root)?;
        if out.count > 0 {
            out.end_section()?;
        }
        Ok(out.layout)
    }

    /// Calls `each` with the punctuation and the span of a section's steps. Returns false if there is no such section.
    #[inline]
    pub fn read(&self, section: usize, buffer: &mut Vec<u8>, mut each: impl FnMut(&[u8], Span)) -> Result<bool> {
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
