//! Reads the assembled document out of the journal.

use super::contents::Contents;
use super::layout::Layout;
use crate::halt::{Halt, Result};
use crate::limits::KIB;
use std::io::{Read, Write};
use std::ops::Range;

/// Copying this many bytes that are not wanted takes about as long as another read.
const GAP: u64 = 4 * KIB as u64;
/// Spans are read together up to this length, which stays in the cache.
const REACH: u64 = 128 * KIB as u64;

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
