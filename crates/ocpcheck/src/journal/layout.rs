//! The assembled document, as the spans of the journal that make it up and the punctuation between them. Any thread can
//! read any range of it.

use super::contents::Contents;
use super::pieces::{Odd, Oddities, Oddity, Span};
use super::series::{Found, Replaced};
use crate::budget::Budget;
use crate::halt::Result;
use crate::json::Position;
use crate::limits::{BATCH, KIB};
use crate::rewrite::{Rereadable, Selection};
use crate::rules::List;
use crate::spill::{ByteLog, Pack, Unpacker};
use std::ops::Range;
use strum::VariantArray;

/// A section ends once its steps take this many bytes, so that looking one up is quick.
const MOST_PACKED: usize = 16 * KIB;
/// Copying this many bytes that are not wanted takes about as long as another read.
const GAP: u64 = 6 * KIB as u64;
/// Spans are read together up to this length, which stays in the cache.
const REACH: u64 = 128 * KIB as u64;

pub(super) struct Layout<'l> {
    contents: &'l Contents<'l>,
    /// The document as steps, each of which is a span and the punctuation after it.
    steps: ByteLog<BATCH>,
    /// The steps are read by sections. This is where each starts and where the last ends, in the document and among the steps.
    bounds: Vec<(u64, u64)>,
    /// A section ends once it has this many bytes of the document.
    section_size: u64,
    /// The packed steps of the section that is being laid out, and the length of the document with them.
    packed: Vec<u8>,
    length: u64,
    /// The attempts that have X015, which shows only once their versions are brought together.
    pub undone: Oddities,
}

impl<'l> Layout<'l> {
    /// Lays out the document of a journal's contents, `without` the records of a selection.
    pub fn new(contents: &'l Contents<'l>, without: Option<&Selection<'_>>, budget: &Budget) -> Result<Self> {
        let (store, section_size, room) = (&*contents.store, budget.batch as u64, budget.join / 2);
        let (steps, packed, undone) = Default::default();
        let mut out = Self { contents, steps, bounds: vec![(0, 0)], section_size, packed, length: 0, undone };
        let root = Span { position: contents.root.unwrap_or(Position::START), length: 0 };
        root.pack(&mut out.packed);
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
                    out.undone.add(Odd { oddity, span, distance: 0, text: &id }, 0, store)
                }
            })?;
            due.push(b']');
            Ok(())
        })?;
        due.extend(b"}\n");
        out.add(&due, root)?;
        out.packed.pack_bytes(b"");
        out.end_section().map(|()| out)
    }

    /// Ends the latest step with some punctuation, and begins the next with a span.
    #[inline(always)]
    fn add(&mut self, punctuation: &[u8], span: Span) -> Result<()> {
        self.packed.pack_bytes(punctuation);
        self.length += punctuation.len() as u64;
        if self.packed.len() >= MOST_PACKED || self.length >= self.bounds[self.bounds.len() - 1].0 + self.section_size {
            self.end_section()?;
        }
        span.pack(&mut self.packed);
        self.length += span.length;
        Ok(())
    }

    fn end_section(&mut self) -> Result<()> {
        self.steps.append(&self.packed, &self.contents.store)?;
        self.packed.clear();
        // Twice, because the vector grows by doubling.
        self.contents.store.meter.change(0, 2 * size_of::<(u64, u64)>());
        self.bounds.push((self.length, self.steps.len()));
        Ok(())
    }

    /// The section that holds an offset of the document, or else the last.
    fn section_at(&self, offset: u64) -> usize {
        self.bounds[1..self.bounds.len() - 1].partition_point(|&(start, _)| start <= offset)
    }

    /// The steps of a section, each with its offset in the document. They are read into the `buffer`.
    #[inline]
    fn steps<'b>(
        &self,
        section: usize,
        buffer: &'b mut Vec<u8>,
    ) -> Result<impl Iterator<Item = (u64, Span, &'b [u8])>> {
        let ((mut offset, start), (_, end)) = (self.bounds[section], self.bounds[section + 1]);
        buffer.resize((end - start) as usize, 0);
        self.steps.read_at(start, buffer, &self.contents.store)?;
        let mut packed = Unpacker(buffer);
        Ok(std::iter::from_fn(move || {
            let (start, span, punctuation) =
                (offset, (!packed.is_empty()).then(|| Span::unpack(&mut packed))?, packed.bytes());
            offset += span.length + punctuation.len() as u64;
            Some((start, span, punctuation))
        }))
    }

    /// Turns offsets in the document into positions in the journal. It is quickest for offsets that ascend.
    pub fn locator(&self) -> impl FnMut(u64) -> Result<Position> {
        let (mut loaded, mut buffer, mut spans) = (None, Vec::new(), Vec::new());
        move |offset| {
            let section = self.section_at(offset);
            if loaded != Some(section) {
                spans = self.steps(section, &mut buffer)?.map(|(start, span, _)| (start, span)).collect();
                loaded = Some(section);
            }
            let (start, span) = spans[spans.partition_point(|&(start, _)| start <= offset) - 1];
            Ok(span.at((offset - start).min(span.length)))
        }
    }

    /// Reads some bytes of the document from `offset` on, and returns how many. At its end there are none.
    pub fn read_at(&self, out: &mut [u8], offset: u64) -> Result<usize> {
        let (section, mut buffer) = (self.section_at(offset), Vec::new());
        let end = self.bounds[section + 1].0.clamp(offset, offset + out.len() as u64);
        // Ranges of the journal, each with its index in `out`.
        let mut wanted = Vec::new();
        for (start, span, punctuation) in self.steps(section, &mut buffer)?.take_while(|&(start, ..)| start < end) {
            let (from, to) = (start.max(offset), end.min(start + span.length));
            if from < to {
                let source = span.position.offset + from - start;
                wanted.push((source..source + to - from, (from - offset) as usize));
            }
            for (at, &byte) in (start + span.length..end).zip(punctuation).filter(|&(at, _)| at >= offset) {
                out[(at - offset) as usize] = byte;
            }
        }
        wanted.sort_unstable_by_key(|(range, _)| range.start);
        let mut rest = &wanted[..];
        while let Some(&(Range { start, .. }, _)) = rest.first() {
            let is_near = |pair: &&[(Range<u64>, usize)]| {
                pair[1].0.start - pair[0].0.end <= GAP && pair[1].0.end - start <= REACH
            };
            let (together, later) = rest.split_at(1 + rest.windows(2).take_while(is_near).count());
            let length = (together[together.len() - 1].0.end - start) as usize;
            buffer.resize(buffer.len().max(length), 0);
            self.contents.read(start, &mut buffer[..length])?;
            for (range, index) in together {
                let span = &buffer[(range.start - start) as usize..(range.end - start) as usize];
                out[*index..][..span.len()].copy_from_slice(span);
            }
            rest = later;
        }
        Ok((end - offset) as usize)
    }
}
