//! Decodes an archive member by member, and deals with what a crash or a bad copy has done to it.
//!
//! A decoder takes any bytes for codes. The zeros after a cut, and a member that was appended to a torn one, often repeat
//! earlier text, and so would make up whole records. The input is therefore fed in [stretches](CompressedBytes), and what lies
//! between two of them is looked at first.

use super::archive::DecoderBudget;
use super::codec::Codec;
use super::compressed::{CompressedBytes, HOLE};
use super::damage::{DamageKind, Recovery};
use super::probe::{self, Start};
use super::{Archive, Failing};
use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read};

static ZEROS: [u8; 512] = [0; 512];
/// The most output of zeros that waits to be trusted: a block of zstd.
const HELD: usize = 128 << 10;
/// A whole member may end with this many zeros of its last field.
const OWN_ZEROS: u64 = 3;
/// The length of an xz member without content.
const SHORTEST_XZ: u64 = 32;
/// A gzip writer gives a long run of zeros only for the longest matches, which expand more than this.
const ZEROS_EXPAND: u64 = 32;

impl Archive {
    /// A reader of the content, which fails at the first damage.
    pub fn decode(self, reader: impl Read, max_memory: u64) -> io::Result<impl Read> {
        MemberReader::new(self, reader, DecoderBudget::to_check(max_memory), None)
    }
}

/// Reads an archive's content. Every byte that was decoded comes before an error, and errors have the validator's kinds.
pub(super) struct MemberReader<R> {
    archive: Archive,
    budget: DecoderBudget,
    compressed: CompressedBytes<R>,
    codec: Box<dyn Codec>,
    recovery: Option<Recovery>,
    /// Whether a member that starts inside another ends that one at once. Otherwise it only explains a later error.
    stops_at_tear: bool,
    state: State,
    member: Member,
    /// Zeros that have been read, and that the codec has not taken yet.
    zeros: u64,
    /// Output that comes before any other.
    held: VecDeque<u8>,
    /// The last byte that was given, if any was.
    last_byte: Option<u8>,
}

enum State {
    Unopened,
    InMember,
    AfterMember,
    Ended(Option<Failing>),
}

/// What is known of the current member. All offsets count compressed bytes.
#[derive(Default)]
struct Member {
    start: u64,
    /// How far the input had been read at the member's latest output.
    decoded_until: Option<u64>,
    /// Where another member seems to start inside this one.
    tear: Option<u64>,
    /// Where the member has zeros that no writer would give.
    hole: Option<u64>,
}

impl<R: Read> MemberReader<R> {
    pub fn new(archive: Archive, reader: R, budget: DecoderBudget, recovery: Option<Recovery>) -> io::Result<Self> {
        Ok(Self {
            archive,
            budget,
            compressed: CompressedBytes::new(reader, archive.signature()),
            codec: archive.codec(budget)?,
            recovery,
            stops_at_tear: false,
            state: State::Unopened,
            member: Member::default(),
            zeros: 0,
            held: VecDeque::new(),
            last_byte: None,
        })
    }

    /// The offset of the next byte that the codec will take.
    fn offset(&self) -> u64 {
        self.compressed.offset() - self.zeros
    }

    fn probe(&mut self) -> Start {
        probe::start(self.archive, &mut self.compressed, self.budget)
    }

    fn open(&mut self) {
        self.stops_at_tear =
            self.recovery.is_some() && !probe::is_compressed_twice(self.archive, &mut self.compressed, self.budget);
        self.begin_member();
    }

    fn begin_member(&mut self) {
        let is_first = matches!(self.state, State::Unopened);
        (self.state, self.zeros) = (State::InMember, 0);
        self.member = Member { start: self.offset(), ..Member::default() };
        self.compressed.peek(1);
        self.compressed.begin_stretch();
        if !is_first && let Err(error) = self.codec.reset() {
            self.end(Some(error));
        }
    }

    /// Decodes into `out`, and returns how many bytes that gave, which may be none.
    fn decode(&mut self, out: &mut [u8]) -> usize {
        let step = if self.zeros > 0 {
            let step = self.codec.step(&ZEROS[..self.zeros.min(ZEROS.len() as u64) as usize], out);
            self.zeros -= step.read as u64;
            step
        } else {
            let step = self.codec.step(self.compressed.stretch(), out);
            self.compressed.consume(step.read);
            step
        };
        if let Some(&last) = out[..step.written].last() {
            (self.last_byte, self.member.decoded_until) = (Some(last), Some(self.offset()));
        }
        match step.has_ended {
            _ if step.is_stalled() => self.cross_gap(),
            Ok(false) => {}
            Ok(true) => self.state = State::AfterMember,
            Err(error) => self.fail(error),
        }
        step.written
    }

    /// Goes on after a stretch. The output of the zeros that follow it is kept only if they prove to be the member's.
    fn cross_gap(&mut self) {
        let (start, zeros) = (self.offset(), self.compressed.skip_zeros());
        self.zeros = zeros;
        let has_ended = self.decode_zeros();
        if let Ok(true) = has_ended {
            self.keep_held();
            self.state = State::AfterMember;
            return;
        }
        let start_of_next = self.probe();
        if start_of_next != Start::No {
            self.member.tear.get_or_insert(self.compressed.offset());
        }
        if self.compressed.is_at_end() || start_of_next == Start::Yes && self.stops_at_tear {
            return self.break_off(zeros, has_ended.err());
        }
        let is_sparse = (self.held.len() as u64) < ZEROS_EXPAND * (zeros - self.zeros);
        // The other codecs notice a hole by themselves. gzip may decode on to the end, and then look merely cut.
        if self.archive == Archive::Gzip && zeros >= HOLE as u64 && is_sparse {
            self.member.hole.get_or_insert(start);
        }
        self.keep_held();
        match has_ended {
            Ok(_) => self.compressed.begin_stretch(),
            Err(error) => self.fail(error),
        }
    }

    /// Feeds zeros to the codec while their output can be held. Returns whether the member has ended.
    fn decode_zeros(&mut self) -> io::Result<bool> {
        let mut output = [0; 1024];
        while self.held.len() <= HELD {
            let step = self.codec.step(&ZEROS[..self.zeros.min(ZEROS.len() as u64) as usize], &mut output);
            self.zeros -= step.read as u64;
            self.held.extend(&output[..step.written]);
            if step.is_stalled() {
                break;
            } else if step.has_ended? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn keep_held(&mut self) {
        if let Some(&last) = self.held.back() {
            (self.last_byte, self.member.decoded_until) = (Some(last), Some(self.offset()));
        }
    }

    /// Deals with a member that lacks its end. After it came so many `zeros`, which gave this `error`, and then nothing or a member.
    fn break_off(&mut self, zeros: u64, error: Option<io::Error>) {
        if self.held.is_empty() || self.codec.vouches_for_output(error.is_some()) {
            self.keep_held();
        } else {
            self.held.clear();
        }
        self.zeros = 0;
        if let Some(error) = error.filter(|error| zeros <= OWN_ZEROS && self.codec.may_be_last_check(error)) {
            self.member.tear = None;
            return self.fail(error);
        }
        if let Some(hole) = self.member.hole {
            return self.damaged(DamageKind::Corrupt, &format!("a run of NUL bytes starts at offset {hole}"));
        }
        if let Some(tear) = self.member.tear {
            return self.damaged(DamageKind::Torn, &torn_at(tear));
        }
        let how = if zeros > OWN_ZEROS { "in NUL bytes, as a crash leaves" } else { "early" };
        let mut message = format!("the {} archive ends {how}", self.archive.name());
        let undecoded = self.offset() - self.member.decoded_until.unwrap_or(self.member.start);
        if self.recovery.is_some() && matches!(self.archive, Archive::Zstd | Archive::Bzip2) && undecoded > 1 {
            message +=
                &format!(", and its last {undecoded} compressed bytes were not read, as they are no whole block");
        }
        self.end(Some(io::Error::new(ErrorKind::UnexpectedEof, message)));
    }

    /// Deals with a member that the codec has refused.
    fn fail(&mut self, error: io::Error) {
        let may_be_sound = matches!(error.kind(), ErrorKind::OutOfMemory | ErrorKind::Unsupported);
        // In a later member that may be a flipped bit too, which must not cost a salvage the earlier ones.
        if may_be_sound && (self.recovery.is_none() || self.member.start == 0) {
            return self.end(Some(error));
        }
        match self.member.tear {
            Some(tear) => self.damaged(DamageKind::Torn, &torn_at(tear)),
            None => self.damaged(DamageKind::Corrupt, &error.to_string()),
        }
    }

    /// Ends the member, and goes on at the next if that is wanted.
    fn damaged(&mut self, kind: DamageKind, cause: &str) {
        let cause = format!("{}: {cause}", self.archive.name());
        let error = Some(io::Error::new(ErrorKind::InvalidData, cause.clone()));
        let Some(recovery) = self.recovery.clone() else { return self.end(error) };
        while !self.compressed.is_at_end()
            && (self.compressed.offset() == self.member.start || self.probe() == Start::No)
        {
            self.compressed.skip_stretch();
        }
        let (mut start, next) = (self.member.start, self.compressed.offset());
        if self.member.decoded_until.is_some() {
            recovery.note(kind, start..next, &cause);
            start = next;
        }
        if !recovery.resumes {
            self.compressed.drain();
            if start < self.compressed.offset() {
                recovery.note(DamageKind::Unread, start..self.compressed.offset(), &cause);
            }
        } else if start < next {
            recovery.note(DamageKind::Skipped, start..next, &cause);
        }
        if self.compressed.is_at_end() {
            return self.end(error);
        }
        // The end of one line and the start of another must not be taken for a line.
        if self.last_byte.is_some_and(|last| last != b'\n') {
            self.held.push_back(b'\n');
            self.last_byte = Some(b'\n');
        }
        self.begin_member();
    }

    /// Goes on after a whole member. Another may follow, or the zeros that the codec's own tool accepts.
    fn leave_member(&mut self) {
        let start = self.offset();
        let zeros = std::mem::take(&mut self.zeros) + self.compressed.skip_zeros();
        let is_padding = zeros == 0 || self.archive == Archive::Xz && zeros.is_multiple_of(4);
        if self.compressed.is_at_end() {
            let is_accepted = is_padding || matches!(self.archive, Archive::Gzip | Archive::Bzip2);
            let message = format!("the {} archive ends in NUL bytes, as a crash leaves", self.archive.name());
            return self.end((!is_accepted).then(|| io::Error::new(ErrorKind::UnexpectedEof, message)));
        }
        // xz allows zeros between members, but a crash leaves the same where a whole member was never written.
        let recovery = self.recovery.clone().filter(|_| zeros >= SHORTEST_XZ);
        if is_padding && self.may_be_at_member() && recovery.as_ref().is_none_or(|recovery| !recovery.resumes) {
            recovery
                .inspect(|recovery| recovery.note(DamageKind::Skipped, start..start + zeros, "xz: they are NUL bytes"));
            return self.begin_member();
        }
        self.member = Member { start, ..Member::default() };
        let resumes = self.recovery.as_ref().is_some_and(|recovery| recovery.resumes);
        let cause =
            if resumes { "they are no member" } else { "other data follows the last member, and was not checked" };
        self.damaged(DamageKind::Skipped, cause);
    }

    /// Whether the next bytes start as a member does. They may be fewer than a signature, and zeros may follow those.
    fn may_be_at_member(&mut self) -> bool {
        let bytes = self.compressed.peek(Archive::MAGIC);
        let head = &bytes[..bytes.len().min(Archive::MAGIC)];
        let length = head.iter().position(|&byte| byte == 0).unwrap_or(head.len());
        let is_skippable = matches!(head[..length], [0x50..=0x5F] | [0x50..=0x5F, 0x2A] | [0x50..=0x5F, 0x2A, 0x4D]);
        Archive::of(&head[..length]) == Some(self.archive) || self.archive == Archive::Zstd && is_skippable
    }

    /// Ends the content. A failure of the reader explains whatever seemed wrong with the archive's end.
    fn end(&mut self, error: Option<io::Error>) {
        self.state = State::Ended(self.compressed.failure.take().or(error.map(Failing)));
    }
}

fn torn_at(offset: u64) -> String {
    format!("a member breaks off, and another starts at offset {offset}")
}

impl<R: Read> Read for MemberReader<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.held.is_empty() && !out.is_empty() {
            match &mut self.state {
                State::Unopened => self.open(),
                State::InMember => {
                    if let count @ 1.. = self.decode(out) {
                        return Ok(count);
                    }
                }
                State::AfterMember => self.leave_member(),
                State::Ended(None) => return Ok(0),
                State::Ended(Some(failure)) => return failure.read(out),
            }
        }
        self.held.read(out)
    }
}
