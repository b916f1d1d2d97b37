//! A text that is made of spans of another, with literal bytes between them: the document of a journal, or what remains
//! of a document or a journal without its cuts. It is never copied, and any thread can read any range of it.

use crate::halt::{self, Halt, Result};
use crate::json::Position;
use crate::limits::{BATCH, KIB};
use crate::pipeline::Validator;
use crate::reader::{Input, Ranges};
use crate::spill::{ByteLog, Pack, Store, Unpacker, WaitingBytes, read_in_pieces};
use serde::{Deserialize, Serialize};
use std::io::{self, Write};
use std::ops::Range;
use std::sync::{Mutex, OnceLock};

/// A section ends once its steps take this many bytes, so that looking one up is quick.
const MOST_PACKED: usize = 16 * KIB;
/// Copying this many bytes that are not wanted takes about as long as another read.
const GAP: u64 = 6 * KIB as u64;
/// Spans are read together up to this length, which stays in the cache.
const REACH: u64 = 128 * KIB as u64;

/// Bytes that can be read again at any offset.
pub(crate) trait Rereadable: Sync {
    fn length(&self) -> u64;

    /// Fills `out` with the bytes from `offset` on.
    fn read(&self, offset: u64, out: &mut [u8]) -> Result<()>;

    /// Shows some of the bytes, piece by piece.
    fn pieces(&self, bytes: Range<u64>, show: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        read_in_pieces(bytes, |offset, out| self.read(offset, out), show)
    }

    /// Where notes about the bytes are spooled.
    fn store(&self) -> &Store;
}

impl Rereadable for WaitingBytes {
    fn length(&self) -> u64 {
        self.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.read_at(offset, out)
    }

    fn store(&self) -> &Store {
        self.store()
    }
}

/// Some bytes of a text. Their positions are right if they stand on one line. Spans sort in the order of the text.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Span {
    pub position: Position,
    pub length: u64,
}

impl Span {
    pub fn end(self) -> u64 {
        self.position.offset + self.length
    }

    /// The position that lies `distance` bytes into the span.
    pub fn at(self, distance: u64) -> Position {
        Position { column: self.position.column + distance, offset: self.position.offset + distance, ..self.position }
    }

    /// The bytes from `start` to `end`, both counted from the start of this span.
    pub fn part(self, start: u64, end: u64) -> Self {
        Self { position: self.at(start), length: end - start }
    }

    /// Each record's span is spooled several times, so it does without postcard, which takes twice as long.
    #[inline(always)]
    pub fn pack(self, out: &mut Vec<u8>) {
        let Position { line, column, offset } = self.position;
        [line, column, offset, self.length].into_iter().for_each(|number| out.pack(number));
    }

    #[inline(always)]
    pub fn unpack(packed: &mut Unpacker<'_>) -> Self {
        let position = Position { line: packed.number(), column: packed.number(), offset: packed.number() };
        Self { position, length: packed.number() }
    }
}

/// Spans of a text, with literals between them. Every call must be given the same text, or its store.
#[derive(Default)]
pub(crate) struct Splice {
    /// Each step is a span and the literal after it.
    steps: ByteLog<BATCH>,
    /// Steps are read by sections. This is where each starts and the last ends, in the splice and among the steps.
    bounds: Vec<(u64, u64)>,
    /// A section ends once it has this many bytes of the splice.
    section_size: u64,
    /// The packed steps of the section that is being made, and the length of the splice with them.
    packed: Vec<u8>,
    pub length: u64,
    /// The buffers that no thread is reading into.
    spare: Mutex<Vec<Vec<u8>>>,
}

impl Splice {
    /// A splice whose first bytes count as standing at `position`. It can be read once it is [finished](Self::finish).
    pub fn new(position: Position, section_size: usize) -> Self {
        let mut splice = Self { bounds: vec![(0, 0)], section_size: section_size as u64, ..Self::default() };
        Span { position, length: 0 }.pack(&mut splice.packed);
        splice
    }

    /// Adds a literal, and then a span.
    #[inline(always)]
    pub fn add(&mut self, literal: &[u8], span: Span, store: &Store) -> Result<()> {
        self.packed.pack_bytes(literal);
        self.length += literal.len() as u64;
        if self.packed.len() >= MOST_PACKED || self.length >= self.bounds[self.bounds.len() - 1].0 + self.section_size {
            self.end_section(store)?;
        }
        span.pack(&mut self.packed);
        self.length += span.length;
        Ok(())
    }

    /// Ends the splice with a literal.
    pub fn finish(mut self, literal: &[u8], store: &Store) -> Result<Self> {
        self.packed.pack_bytes(literal);
        self.length += literal.len() as u64;
        self.end_section(store).map(|()| self)
    }

    fn end_section(&mut self, store: &Store) -> Result<()> {
        self.steps.append(&std::mem::take(&mut self.packed), store)?;
        // Twice, because the vector grows by doubling.
        store.meter.change(0, 2 * size_of::<(u64, u64)>());
        self.bounds.push((self.length, self.steps.len()));
        Ok(())
    }

    /// The section that holds an offset of the splice, or else the last.
    fn section_at(&self, offset: u64) -> usize {
        self.bounds[1..self.bounds.len() - 1].partition_point(|&(start, _)| start <= offset)
    }

    /// The steps of a section, each with its offset in the splice. They are read into the `buffer`.
    #[inline]
    fn steps<'b>(
        &self,
        section: usize,
        buffer: &'b mut Vec<u8>,
        store: &Store,
    ) -> Result<impl Iterator<Item = (u64, Span, &'b [u8])>> {
        let ((mut offset, start), (_, end)) = (self.bounds[section], self.bounds[section + 1]);
        let packed = room(buffer, end - start);
        self.steps.read_at(start, packed, store)?;
        let mut packed = Unpacker(packed);
        Ok(std::iter::from_fn(move || {
            let (start, span, literal) =
                (offset, (!packed.is_empty()).then(|| Span::unpack(&mut packed))?, packed.bytes());
            offset += span.length + literal.len() as u64;
            Some((start, span, literal))
        }))
    }

    /// Turns offsets in the splice into positions in its text. It is quickest for offsets that ascend.
    pub fn locator(&self, store: &Store) -> impl FnMut(u64) -> Result<Position> {
        let (mut loaded, mut buffer, mut spans) = (None, Vec::new(), Vec::new());
        move |offset| {
            let section = self.section_at(offset);
            if loaded != Some(section) {
                spans = self.steps(section, &mut buffer, store)?.map(|(start, span, _)| (start, span)).collect();
                loaded = Some(section);
            }
            let (start, span) = spans[spans.partition_point(|&(start, _)| start <= offset) - 1];
            Ok(span.at((offset - start).min(span.length)))
        }
    }

    /// Reads some bytes from `offset` on, and returns how many. At the end there are none.
    fn read_at(&self, text: &dyn Rereadable, out: &mut [u8], offset: u64) -> Result<usize> {
        if offset >= self.length {
            return Ok(0);
        }
        let (section, spare) = (self.section_at(offset), || self.spare.lock().expect("nothing panics under the lock"));
        let end = self.bounds[section + 1].0.min(offset + out.len() as u64);
        // Ranges of the text, each with its index in `out`.
        let (mut wanted, mut buffer) = (Vec::new(), spare().pop().unwrap_or_default());
        for (start, span, literal) in self.steps(section, &mut buffer, text.store())?.take_while(|step| step.0 < end) {
            let (from, to) = (start.max(offset), end.min(start + span.length));
            if from < to {
                let source = span.position.offset + from - start;
                wanted.push((source..source + to - from, (from - offset) as usize));
            }
            for (at, &byte) in (start + span.length..end).zip(literal).filter(|&(at, _)| at >= offset) {
                out[(at - offset) as usize] = byte;
            }
        }
        gather(text, &mut wanted, out, &mut buffer)?;
        spare().push(buffer);
        Ok((end - offset) as usize)
    }

    /// Gives the bytes in order, as a reader does, and also writes them to `copy`.
    pub fn reader(&self, text: &dyn Rereadable, mut copy: impl Write) -> impl FnMut(&mut [u8]) -> Result<usize> {
        let mut offset = 0;
        move |out| {
            let count = self.read_at(text, out, offset)?;
            offset += count as u64;
            Ok(copy.write_all(&out[..count]).map(|()| count).map_err(Halt::Write)?)
        }
    }

    /// Writes all the bytes to `out`.
    pub fn copy_to(&self, text: &dyn Rereadable, out: &mut dyn Write) -> Result<()> {
        drain(self.reader(text, out))
    }

    /// Lends the splice as an input, and returns any halt of its reading in place of the result. Each thread gathers
    /// the bytes that it checks, unless all must also go to a `copy`. The `validator` is lent on, to show the compiler
    /// that it outlives the input.
    pub fn lend_input<'s, T>(
        &self,
        text: &dyn Rereadable,
        validator: &'s Validator,
        copy: Option<&mut dyn Write>,
        read: impl for<'r> FnOnce(&'r &'s Validator, Input<'r>) -> T,
    ) -> Result<T> {
        if let Some(copy) = copy {
            let mut reader = self.reader(text, copy);
            let result = halt::lend_reader(&mut reader, |bytes| read(&validator, Input::stream(bytes)))?;
            // A check may end before its document does.
            return drain(reader).map(|()| result);
        }
        let failure = OnceLock::new();
        let read_at = |out: &mut [u8], offset| {
            self.read_at(text, out, offset).map_err(|halt| {
                failure.get_or_init(|| halt);
                io::ErrorKind::Other.into()
            })
        };
        let result = read(&validator, Input::of_ranges(Ranges::Gathered(&read_at)));
        failure.into_inner().map_or(Ok(result), Err)
    }
}

fn drain(mut reader: impl FnMut(&mut [u8]) -> Result<usize>) -> Result<()> {
    let mut buffer = vec![0; 2 * BATCH];
    while reader(&mut buffer)? > 0 {}
    Ok(())
}

/// The first bytes of a buffer, which grows if need be.
fn room(buffer: &mut Vec<u8>, length: u64) -> &mut [u8] {
    buffer.resize(buffer.len().max(length as usize), 0);
    &mut buffer[..length as usize]
}

/// Copies each `wanted` range of a text to its index in `out`. Those that stand near each other take one read.
fn gather(
    text: &dyn Rereadable,
    wanted: &mut [(Range<u64>, usize)],
    out: &mut [u8],
    buffer: &mut Vec<u8>,
) -> Result<()> {
    wanted.sort_unstable_by_key(|(range, _)| range.start);
    let mut rest = &wanted[..];
    while let Some(&(Range { start, end }, index)) = rest.first() {
        let is_near =
            |pair: &&[(Range<u64>, usize)]| pair[1].0.start - pair[0].0.end <= GAP && pair[1].0.end - start <= REACH;
        let (together, later) = rest.split_at(1 + rest.windows(2).take_while(is_near).count());
        rest = later;
        let [_, .., (last, _)] = together else {
            text.read(start, &mut out[index..][..(end - start) as usize])?;
            continue;
        };
        let read = room(buffer, last.end - start);
        text.read(start, read)?;
        for (range, index) in together {
            let span = &read[(range.start - start) as usize..(range.end - start) as usize];
            out[*index..][..span.len()].copy_from_slice(span);
        }
    }
    Ok(())
}
