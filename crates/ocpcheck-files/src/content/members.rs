//! Decodes an archive member by member, and deals with what a crash or a bad copy has done to it.
//!
//! A decoder takes any bytes for codes. The zeros after a cut, and a member that was appended to a torn one, often repeat
//! earlier text, and so would make up whole records. The input is therefore fed in [portions](CompressedBytes), and what lies
//! between two of them is looked at first.

use super::codecs::{Codec, MIB};
use super::compressed::{CompressedBytes, HOLE, LiveInput, MemberStart};
use super::damage::DamageKind;
use super::{Archive, Decompression, Failing, MemberOrigin};
use ocpcheck::Gap;
use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Seek};

static ZEROS: [u8; 512] = [0; 512];
/// The most output that waits to be trusted: a block of zstd.
const HELD: usize = 128 << 10;
/// A whole member may end with this many zeros of its last field.
const OWN_ZEROS: u64 = 3;
/// The length of a zstd frame without content.
const SHORTEST_ZSTD: u64 = 9;
/// A gzip writer gives a long run of zeros only for the longest matches, which expand more than this.
const ZEROS_EXPAND: u64 = 32;
/// In a live input, damage is told after so many bytes without a member, as none may ever come.
const PATIENCE: u64 = 1 << 20;

/// Reads an archive's content. Every byte that was decoded comes before an error, and errors have the validator's kinds.
/// Damage that a member follows is a [`Gap`].
pub(super) struct ArchiveReader<R> {
    archive: Archive,
    how: Decompression,
    compressed: CompressedBytes<R>,
    codec: Box<dyn Codec>,
    /// Whether the archive stores another, whose members are then no tears.
    is_compressed_twice: bool,
    stage: Stage,
    member: ArchiveMember,
    pub origin: MemberOrigin,
    /// Zeros that have been read, and that the codec has not taken yet.
    zeros: u64,
    /// Output that comes before any other. It waits while the member may have a tear before it.
    held: VecDeque<u8>,
    /// How many bytes have been given.
    given: u64,
    /// Whether the last of those is no line feed.
    pub is_within_line: bool,
    /// Whether the archive has damage, or zeros after which no member could be appended.
    pub is_torn: bool,
}

enum Stage {
    BeforeMember,
    InMember,
    AfterMember,
    /// The next member is searched for, from the offset `from` on.
    Damaged {
        kind: DamageKind,
        cause: String,
        from: u64,
        is_told: bool,
    },
    Ended(Option<Failing>),
}

/// What is known of the current member. All offsets count compressed bytes.
#[derive(Default)]
struct ArchiveMember {
    start: u64,
    /// How far the input had been read at the member's latest output.
    decoded_until: Option<u64>,
    /// Where another member may start inside this one, until that proves to be chance.
    tear: Option<u64>,
    /// Where the member has zeros that no writer would give.
    hole: Option<u64>,
}

impl<R: Read> ArchiveReader<R> {
    /// A reader of the archive whose `head` has been read from `reader` already.
    pub fn new(
        archive: Archive,
        head: Vec<u8>,
        reader: R,
        live: Option<LiveInput>,
        how: Decompression,
    ) -> io::Result<Self> {
        Ok(Self {
            archive,
            compressed: CompressedBytes::new(archive, head, reader, live, how.max_memory),
            codec: archive.codec(how.max_memory)?,
            how,
            is_compressed_twice: false,
            stage: Stage::BeforeMember,
            member: ArchiveMember::default(),
            origin: MemberOrigin::default(),
            zeros: 0,
            held: VecDeque::new(),
            given: 0,
            is_within_line: false,
            is_torn: false,
        })
    }

    /// Does one step of a read. It is `None` if that gave no bytes, and the content has not ended.
    pub fn step(&mut self, out: &mut [u8]) -> io::Result<Option<usize>> {
        let mut count = 0;
        match &mut self.stage {
            _ if !self.held.is_empty() && self.member.tear.is_none() => count = self.held.read(out)?,
            Stage::BeforeMember => self.begin_member(),
            Stage::InMember => count = self.decode(out),
            Stage::AfterMember => self.leave_member(),
            Stage::Damaged { .. } => self.find_member()?,
            Stage::Ended(None) => return Ok(Some(0)),
            Stage::Ended(Some(failure)) => return failure.read(out).map(Some),
        }
        let Some(&last) = out[..count].last() else { return Ok(None) };
        (self.given, self.is_within_line) = (self.given + count as u64, last != b'\n');
        Ok(Some(count))
    }

    /// Whether the current member may give more bytes.
    pub fn is_in_member(&self) -> bool {
        matches!(self.stage, Stage::InMember) || !self.held.is_empty()
    }

    /// Whether the content has ended for a cause that says nothing of the archive, such as a failed read.
    pub fn is_given_up(&self) -> bool {
        matches!(&self.stage, Stage::Ended(Some(Failing(error))) if error.kind() != ErrorKind::UnexpectedEof)
    }

    /// The offset of the next byte that the codec will take.
    fn offset(&self) -> u64 {
        self.compressed.offset() - self.zeros
    }

    fn begin_member(&mut self) {
        (self.stage, self.zeros) = (Stage::InMember, 0);
        self.member = ArchiveMember { start: self.offset(), ..ArchiveMember::default() };
        self.origin = MemberOrigin { start: self.given, corruption: None };
        self.compressed.peek(1);
        self.compressed.begin_portion();
        if let Err(error) = self.codec.reset() {
            self.end(Some(error));
        }
    }

    /// How many bytes the member has decoded to.
    fn decoded(&self) -> u64 {
        self.given - self.origin.start + self.held.len() as u64
    }

    /// Decodes into `out`, and returns how many bytes that gave, which may be none.
    fn decode(&mut self, out: &mut [u8]) -> usize {
        let step = if self.zeros > 0 {
            let step = self.codec.step(&ZEROS[..self.zeros.min(ZEROS.len() as u64) as usize], out);
            self.zeros -= step.read as u64;
            step
        } else {
            let step = self.codec.step(self.compressed.portion(), out);
            self.compressed.consume(step.read);
            step
        };
        let mut count = step.written;
        if self.member.tear.is_some() {
            self.held.extend(&out[..std::mem::take(&mut count)]);
            self.member.tear.take_if(|_| self.held.len() > HELD);
        } else if count > 0 {
            self.member.decoded_until = Some(self.offset());
        }
        // A window takes memory only as far as it is filled.
        let kept = self.codec.window().min(self.decoded() + count as u64);
        match step.has_ended {
            _ if kept > self.archive.window(self.how.max_memory) => self.end(Some(self.refuse_window())),
            _ if step.is_stalled() => self.leave_portion(),
            Ok(false) => {}
            Ok(true) => self.end_member(),
            Err(error) => self.fail(error),
        }
        count
    }

    fn refuse_window(&self) -> io::Error {
        // A rewrite's buffers and compressor must fit beside the window too.
        self.archive.refuse_window(self.codec.window(), if self.how.is_rewrite { 48 * MIB } else { 32 * MIB })
    }

    fn end_member(&mut self) {
        (self.stage, self.member.tear) = (Stage::AfterMember, None);
    }

    /// Goes on after a portion. The output of the zeros that follow it is kept only if they prove to be the member's.
    fn leave_portion(&mut self) {
        if self.compressed.begin_portion_before_pause() {
            return;
        }
        let (start, zeros, held) = (self.offset(), self.compressed.skip_zeros(), self.held.len());
        self.zeros = zeros;
        let has_ended = self.decode_zeros();
        if let Ok(true) = has_ended {
            return self.end_member();
        }
        match self.start_of_next() {
            MemberStart::No if !self.compressed.is_at_end() => {}
            MemberStart::No => return self.break_off(zeros, has_ended.err(), None),
            MemberStart::Maybe => drop(self.member.tear.get_or_insert(self.compressed.offset())),
            MemberStart::Yes => return self.break_off(zeros, has_ended.err(), Some(self.compressed.offset())),
        }
        let is_sparse = ((self.held.len() - held) as u64) < ZEROS_EXPAND * (zeros - self.zeros);
        // The other codecs notice a hole by themselves. gzip may decode on to the end, and then look merely cut.
        if self.archive == Archive::Gzip && zeros >= HOLE as u64 && is_sparse {
            self.member.hole.get_or_insert(start);
        }
        match has_ended {
            Ok(_) => self.compressed.begin_portion(),
            Err(error) => self.fail(error),
        }
    }

    /// Whether a member starts here that the current one does not merely hold as data.
    fn start_of_next(&mut self) -> MemberStart {
        let start = self.compressed.member_start();
        if start == MemberStart::Yes && self.member.start == 0 && self.decoded() == 0 {
            self.is_compressed_twice = self.compressed.is_compressed_twice();
        }
        match start {
            _ if self.is_compressed_twice => MemberStart::No,
            MemberStart::Yes if self.codec.skipping() >= SHORTEST_ZSTD => MemberStart::Maybe,
            start => start,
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

    /// Whether a gzip member's decoder has taken the trailer for codes, as it may after a flipped bit. The last four
    /// bytes are then about the length of the content, and their zeros have given output.
    fn has_overrun(&self, zeros: u64) -> bool {
        let (length, decoded) = (u64::from(self.compressed.last_word), self.decoded());
        self.archive == Archive::Gzip && (1..=OWN_ZEROS).contains(&zeros) && length.abs_diff(decoded) <= decoded / 4
    }

    /// Deals with a member that lacks its end. After it came so many `zeros`, which gave this `error`, and then nothing,
    /// or a member at the offset `next`.
    fn break_off(&mut self, zeros: u64, mut error: Option<io::Error>, next: Option<u64>) {
        if error.is_none() && !self.held.is_empty() && self.has_overrun(zeros) {
            error = Some(io::Error::other("its data does not end before its checksum"));
        }
        if self.held.is_empty() || self.member.tear.is_some() || !self.codec.vouches_for_output(error.is_some()) {
            self.held.clear();
        } else {
            (error, self.member.decoded_until) = (None, Some(self.offset()));
        }
        // So few zeros may be the member's own, and then its last field is wrong.
        if let Some(error) = error.filter(|_| zeros <= OWN_ZEROS) {
            return self.fail(error);
        }
        if let Some(hole) = self.member.hole {
            return self.damaged(DamageKind::Corrupt, &format!("a run of NUL bytes starts at offset {hole}"));
        }
        if let Some(tear) = self.member.tear.or(next) {
            return self.damaged(DamageKind::Torn, &torn_at(tear));
        }
        let how = if zeros > OWN_ZEROS { "in NUL bytes, as a crash leaves" } else { "early" };
        let mut message = format!("the {} archive ends {how}", self.archive.name());
        let undecoded = self.offset() - self.member.decoded_until.unwrap_or(self.member.start);
        if self.how.recovery.is_some() && matches!(self.archive, Archive::Zstd | Archive::Bzip2) && undecoded > 1 {
            message +=
                &format!(", and its last {undecoded} compressed bytes were not read, as they are no whole block");
        }
        self.end(Some(io::Error::new(ErrorKind::UnexpectedEof, message)));
    }

    /// Deals with a member that the codec has refused.
    fn fail(&mut self, mut error: io::Error) {
        if error.kind() == ErrorKind::OutOfMemory && self.codec.window() > self.archive.window(self.how.max_memory) {
            error = self.refuse_window();
        }
        match (error.kind(), self.member.tear) {
            (_, Some(tear)) => self.damaged(DamageKind::Torn, &torn_at(tear)),
            (ErrorKind::OutOfMemory, _) => self.end(Some(error)),
            // In a later member that is more likely a flipped bit than another way to compress.
            (ErrorKind::Unsupported, _) if self.member.start == 0 => self.end(Some(error)),
            _ => self.damaged(DamageKind::Corrupt, &error.to_string()),
        }
    }

    /// Ends a member that is not whole.
    fn damaged(&mut self, kind: DamageKind, cause: &str) {
        let cause = format!("{}: {cause}", self.archive.name());
        if self.member.tear.take().is_some() {
            self.held.clear();
        }
        let kind = if self.member.decoded_until.is_some() || self.decoded() > 0 { kind } else { DamageKind::Skipped };
        self.origin.corruption = (kind == DamageKind::Corrupt).then(|| cause.as_str().into());
        (self.stage, self.is_torn) = (Stage::Damaged { kind, cause, from: self.offset(), is_told: false }, true);
    }

    /// Skips to the member after the damage, and fails once with the gap.
    fn find_member(&mut self) -> io::Result<()> {
        let Stage::Damaged { kind, ref cause, from, is_told } = self.stage else { return Ok(()) };
        let cause = cause.clone();
        loop {
            let is_overdue = self.compressed.is_live() && self.compressed.offset() - from > PATIENCE;
            if !is_told && (is_overdue || self.compressed.has_paused()) {
                self.stage = Stage::Damaged { kind, cause: cause.clone(), from, is_told: true };
                return Err(self.gap(cause));
            }
            if self.compressed.is_at_end()
                || self.compressed.offset() > self.member.start && self.compressed.member_start() != MemberStart::No
            {
                break;
            }
            self.compressed.skip_portion();
        }
        self.how.recovery.iter().for_each(|log| log.note(kind, self.member.start..self.compressed.offset(), &cause));
        if self.compressed.is_at_end() {
            self.end((!is_told).then(|| io::Error::new(ErrorKind::InvalidData, cause)));
            return Ok(());
        }
        self.stage = Stage::BeforeMember;
        if is_told { Ok(()) } else { Err(self.gap(cause)) }
    }

    fn gap(&mut self, cause: String) -> io::Error {
        // A journal is copied and read again, and there the halves of two lines must not be taken for a line.
        if self.how.is_journal && self.is_within_line {
            self.held.push_back(b'\n');
        }
        Gap(cause).into()
    }

    /// Goes on after a whole member. Another may follow, or the zeros that the codec's own tool accepts.
    fn leave_member(&mut self) {
        let start = self.offset();
        let zeros = std::mem::take(&mut self.zeros) + self.compressed.skip_zeros();
        let is_padding = zeros == 0 || self.archive == Archive::Xz && zeros.is_multiple_of(4);
        self.is_torn |= !is_padding;
        if self.compressed.is_at_end() {
            let is_accepted = is_padding || matches!(self.archive, Archive::Gzip | Archive::Bzip2);
            let message = format!("the {} archive ends in NUL bytes, as a crash leaves", self.archive.name());
            self.end((!is_accepted).then(|| io::Error::new(ErrorKind::UnexpectedEof, message)));
        } else if is_padding && self.may_be_at_member() {
            self.stage = Stage::BeforeMember;
        } else {
            (self.member, self.origin.start) = (ArchiveMember { start, ..ArchiveMember::default() }, self.given);
            self.damaged(DamageKind::Skipped, "other data follows a member, and was not checked");
        }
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
        if self.member.tear.take().is_some() {
            self.held.clear();
        }
        self.stage = Stage::Ended(self.compressed.failure.take().or(error.map(Failing)));
    }
}

impl<R: Read + Seek> ArchiveReader<R> {
    /// Begins the current member once more.
    pub fn repeat_member(&mut self) {
        self.compressed.seek(self.member.start);
        self.given = self.origin.start;
        self.begin_member();
    }
}

fn torn_at(offset: u64) -> String {
    format!("a member breaks off, and another starts at offset {offset}")
}

impl<R: Read> Read for ArchiveReader<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while !out.is_empty() {
            if let Some(count) = self.step(out)? {
                return Ok(count);
            }
        }
        Ok(0)
    }
}
