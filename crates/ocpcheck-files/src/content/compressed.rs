//! An archive's compressed bytes, and the look ahead that finds where its members start.

use super::{Archive, Failing};
use memchr::memmem::{self, Finder};
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};

const READ: usize = 32 << 10;
/// A file is searched from its end in steps of this size.
const STEP: u64 = 64 << 10;
/// A run of this many zeros may be a hole that a crash has left.
pub(super) const HOLE: usize = 16;
/// The first bytes stay in the buffer up to this offset, so that they can be decoded again.
const KEPT_START: u64 = 1 << 10;
/// How far a probe looks. zstd's first output may take a block of 128 KiB.
const REACH: usize = 160 << 10;
/// How many bytes of decoded text prove a member. Chance gives neither so many, nor a line of JSON.
const PROOF: usize = 256;
/// How many distinct bytes that text needs, since chance does repeat a few.
const VARIETY: usize = 8;

/// Whether the next bytes start a member, which need not be whole.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum MemberStart {
    No,
    /// Nothing is wrong with the bytes, but there are too few to tell.
    Maybe,
    Yes,
}

/// An input whose next bytes may not have been written yet. Only a pipe, of which this is a handle, can tell.
pub(super) struct LiveInput(pub Option<File>);

impl LiveInput {
    /// Whether nothing arrives for a tenth of a second, so that the writer has most likely said all that it has to say.
    pub fn pauses(&self) -> bool {
        #[cfg(unix)]
        if let Some(pipe) = &self.0 {
            use rustix::event::{PollFd, PollFlags, Timespec, poll};
            let pause = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };
            return rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(pipe, PollFlags::IN)], Some(&pause))) == Ok(0);
        }
        false
    }
}

/// Hands out compressed bytes in portions. A portion ends where a member may start, and before zeros that may be a crash's.
pub(super) struct CompressedBytes<R> {
    reader: R,
    live: Option<LiveInput>,
    buffer: Vec<u8>,
    /// Where the unread bytes start and end in the buffer, and where the current portion ends.
    start: usize,
    end: usize,
    portion_end: usize,
    offset: u64,
    /// The last four bytes that were read past, as a little-endian number.
    pub last_word: u32,
    has_ended: bool,
    /// The error of a read that failed. Such a read looks like the end, so that the bytes before it are still decoded.
    pub failure: Option<Failing>,
    archive: Archive,
    /// The budget of the decoders that look ahead.
    max_memory: u64,
    signature: Finder<'static>,
    hole: Finder<'static>,
}

impl<R: Read> CompressedBytes<R> {
    /// A reader of an archive whose `head` has been read already.
    pub fn new(archive: Archive, head: Vec<u8>, reader: R, live: Option<LiveInput>, max_memory: u64) -> Self {
        Self {
            reader,
            live,
            start: 0,
            end: head.len(),
            buffer: head,
            portion_end: 0,
            offset: 0,
            last_word: 0,
            has_ended: false,
            failure: None,
            archive,
            max_memory,
            signature: Finder::new(archive.signature()),
            hole: Finder::new(&[0; HOLE]),
        }
    }

    /// The offset of the next byte.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The unread bytes. There are at least `count`, unless the input ends first.
    pub fn peek(&mut self, count: usize) -> &[u8] {
        while self.end - self.start < count && !self.has_ended {
            if self.start > 0 && self.offset > KEPT_START {
                self.buffer.copy_within(self.start..self.end, 0);
                self.portion_end = self.portion_end.saturating_sub(self.start);
                (self.start, self.end) = (0, self.end - self.start);
            }
            if self.buffer.len() < self.end + READ / 2 {
                self.buffer.resize(self.end + READ, 0);
            }
            match self.reader.read(&mut self.buffer[self.end..]) {
                Ok(count) => (self.end, self.has_ended) = (self.end + count, count == 0),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => (self.has_ended, self.failure) = (true, Some(Failing(error))),
            }
        }
        &self.buffer[self.start..self.end]
    }

    pub fn is_at_end(&mut self) -> bool {
        self.peek(1).is_empty()
    }

    pub fn consume(&mut self, count: usize) {
        for &byte in &self.buffer[self.start + count.saturating_sub(4)..self.start + count] {
            self.last_word = self.last_word >> 8 | u32::from(byte) << 24;
        }
        self.start += count;
        self.offset += count as u64;
    }

    /// What is left of the current portion. This never waits for input.
    pub fn portion(&self) -> &[u8] {
        &self.buffer[self.start..self.portion_end.max(self.start)]
    }

    /// Begins a portion with the next byte, whatever that is.
    pub fn begin_portion(&mut self) {
        let (bytes, signature) = (&self.buffer[self.start..self.end], self.signature.needle());
        let Some(rest) = bytes.get(1..bytes.len().min(READ)) else { return };
        let begun = |length: &usize| rest.ends_with(&signature[..*length]);
        let end = self.signature.find(rest);
        let end = end.unwrap_or_else(|| rest.len() - (1..signature.len()).rev().find(begun).unwrap_or(0));
        let end = self.hole.find(&rest[..end]).unwrap_or(end);
        self.portion_end = self.start + 1 + rest[..end].iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    }

    pub fn is_live(&self) -> bool {
        self.live.is_some()
    }

    /// Whether a pipe has paused with fewer unread bytes than a signature has.
    pub fn has_paused(&self) -> bool {
        self.end - self.start < self.signature.needle().len() && self.live.as_ref().is_some_and(LiveInput::pauses)
    }

    /// Makes a portion of a few zeros or a part of a signature, if a pipe pauses after them. They then end a flush: a
    /// writer pauses neither within a signature nor within a crash's zeros. Returns whether it has.
    pub fn begin_portion_before_pause(&mut self) -> bool {
        let mut wanted = 1;
        while self.is_live() && self.peek(wanted).len() >= wanted {
            let (bytes, signature) = (&self.buffer[self.start..self.end], self.signature.needle());
            let rest = &bytes[bytes.iter().take(HOLE).take_while(|&&byte| byte == 0).count()..];
            if bytes.len() >= HOLE || rest.len() >= signature.len() || !signature.starts_with(rest) {
                break;
            } else if self.live.as_ref().is_some_and(LiveInput::pauses) {
                self.portion_end = self.end;
                return true;
            }
            wanted = bytes.len() + 1;
        }
        false
    }

    /// Reads past zeros, and counts them.
    pub fn skip_zeros(&mut self) -> u64 {
        let start = self.offset;
        while let count @ 1.. = self.peek(1).iter().take_while(|&&byte| byte == 0).count() {
            self.consume(count);
        }
        self.offset - start
    }

    /// Reads past the next byte, which has been peeked at, and on to where a member may start. This never waits.
    pub fn skip_portion(&mut self) {
        self.begin_portion();
        self.consume(self.portion().len());
        self.consume(self.buffer[self.start..self.end].iter().take_while(|&&byte| byte == 0).count());
    }

    /// Whether the next bytes are the signature. It waits for more only while they may be.
    fn is_at_signature(&mut self) -> bool {
        (0..self.signature.needle().len())
            .all(|at| self.peek(at + 1).get(at).copied() == Some(self.signature.needle()[at]))
    }

    /// Whether a member starts here, and the next bytes do not have its signature only by chance.
    pub fn member_start(&mut self) -> MemberStart {
        if !self.is_at_signature() {
            return MemberStart::No;
        }
        let archive = self.archive;
        match archive {
            Archive::Bzip2 if !is_bzip2_header(self.peek(10)) => MemberStart::No,
            // These headers are too long to come by chance.
            Archive::Xz | Archive::Bzip2 => MemberStart::Yes,
            Archive::Gzip | Archive::Zstd => self.decode_start(),
        }
    }

    /// Tries whether the next bytes decode to text, as far as the next signature or the end.
    fn decode_start(&mut self) -> MemberStart {
        let Ok(mut codec) = self.archive.codec(self.max_memory) else { return MemberStart::No };
        let (mut output, mut written) = ([0; PROOF], 0);
        let (mut read, mut end) = (0, 0);
        while read < REACH {
            let step = codec.step(&self.peek(0)[read..end], &mut output[written..]);
            (read, written) = (read + step.read, written + step.written);
            let text = output[..written].split(|byte| (1..b'\t').contains(byte)).next().unwrap_or_default();
            let has_line = memmem::find(text, b"\":").is_some() && memmem::find(text, b"}\n").is_some();
            match step.has_ended {
                _ if has_line || text.len() == PROOF && is_prose(text) => return MemberStart::Yes,
                _ if text.len() < written => return MemberStart::No,
                Ok(true) => return MemberStart::Yes,
                Err(_) => return MemberStart::No,
                Ok(false) if written == PROOF => return MemberStart::Maybe,
                Ok(false) if step.is_stalled() => {
                    let (signature, bytes, from) = (self.archive.signature(), self.peek(read + 1), read.max(1));
                    end = memmem::find(&bytes[from..], signature).map_or(bytes.len(), |at| from + at);
                    if end == read {
                        return MemberStart::Maybe;
                    }
                }
                Ok(false) => {}
            }
        }
        MemberStart::No
    }

    /// Whether the first member stores another archive, whose members are then not this archive's. It is false once the
    /// first bytes have been given up.
    pub fn is_compressed_twice(&mut self) -> bool {
        if self.offset > KEPT_START || self.start as u64 != self.offset {
            return false;
        }
        let read = std::mem::take(&mut self.start);
        self.offset = 0;
        let is_twice = self.stores_archive();
        self.consume(read);
        is_twice
    }

    /// Whether the member that starts here decodes to another archive's signature.
    fn stores_archive(&mut self) -> bool {
        let Ok(mut codec) = self.archive.codec(self.max_memory) else { return false };
        let (mut output, mut read, mut head) = ([0; 4096], 0, Vec::new());
        while read < REACH {
            let has_ended = self.peek(read + 1).len() == read;
            let step = codec.step(&self.peek(0)[read..], &mut output);
            read += step.read;
            head.extend(output[..step.written].iter().take(self.signature.needle().len() - head.len()));
            if step.has_ended.is_err() || !self.signature.needle().starts_with(&head) || has_ended && step.is_stalled()
            {
                return false;
            }
            if matches!(step.has_ended, Ok(true)) {
                break;
            }
        }
        head == self.signature.needle()
    }
}

impl<R: Read + Seek> CompressedBytes<R> {
    /// Goes on at this offset.
    pub fn seek(&mut self, offset: u64) {
        (self.start, self.end, self.portion_end, self.offset) = (0, 0, 0, offset);
        self.failure = self.reader.seek(SeekFrom::Start(offset)).err().map(Failing);
        self.has_ended = self.failure.is_some();
    }
}

/// After the signature and the level, a member of bzip2 has the mark of a block or of its end.
fn is_bzip2_header(bytes: &[u8]) -> bool {
    matches!(bytes.get(3), Some(b'1'..=b'9'))
        && matches!(bytes.get(4..10), Some(b"1AY&SY" | b"\x17\x72\x45\x38\x50\x90"))
}

/// Whether bytes are varied UTF-8 without control characters, which may start and end within a character.
fn is_prose(bytes: &[u8]) -> bool {
    let bytes = &bytes[bytes.iter().take(3).take_while(|&&byte| byte & 0xC0 == 0x80).count()..];
    str::from_utf8(bytes).err().is_none_or(|error| error.error_len().is_none())
        && bytes.iter().all(|byte| *byte >= b' ' || byte.is_ascii_whitespace())
        && (0..=u8::MAX).filter(|byte| bytes.contains(byte)).nth(VARIETY - 1).is_some()
}

/// The kind of archive that has the first member in `bytes`, for an input whose very first bytes are damaged.
pub(super) fn find_archive(bytes: &[u8], max_memory: u64) -> Option<Archive> {
    let first_member = |archive: Archive| {
        let mut compressed = CompressedBytes::new(archive, Vec::new(), bytes, None, max_memory);
        while !compressed.is_at_end() {
            if compressed.member_start() == MemberStart::Yes {
                return Some((compressed.offset(), archive));
            }
            compressed.skip_portion();
        }
        None
    };
    Archive::ALL.into_iter().filter_map(first_member).min_by_key(|&(offset, _)| offset).map(|(_, archive)| archive)
}

/// The offset of the last member that surely is one, or else 0.
pub(super) fn last_member(archive: Archive, mut file: &File, max_memory: u64) -> io::Result<u64> {
    let (signature, mut bytes) = (archive.signature(), Vec::new());
    for step in (0..file.metadata()?.len().div_ceil(STEP)).rev() {
        bytes.clear();
        file.seek(SeekFrom::Start(step * STEP))?;
        file.take(STEP + signature.len() as u64 - 1).read_to_end(&mut bytes)?;
        for at in memchr::memmem::rfind_iter(&bytes, signature) {
            let offset = file.seek(SeekFrom::Start(step * STEP + at as u64))?;
            let mut compressed = CompressedBytes::new(archive, Vec::new(), file, None, max_memory);
            if compressed.member_start() == MemberStart::Yes {
                return Ok(offset);
            }
        }
    }
    Ok(0)
}
