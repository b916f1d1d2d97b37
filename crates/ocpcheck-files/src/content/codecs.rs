//! gzip, zstd, xz and bzip2: how each is recognised, its decoder behind one trait, and the memory that it may take.

use crate::wording::more_memory;
use flate2::{Decompress, FlushDecompress};
use liblzma::stream::{Action, Error, Status, Stream};
use std::io::{self, ErrorKind};
use zstd::zstd_safe::zstd_sys::ZSTD_ErrorCode;
use zstd::zstd_safe::{self, DCtx, DParameter, ErrorCode, InBuffer, OutBuffer, ResetDirective};

pub(super) const MIB: u64 = 1 << 20;
/// A decoder's tables and buffers, beside its window.
const TABLES: u64 = 384 << 10;
/// The memory of bzip2's decoder: four bytes for each byte of the largest block.
const BZIP2_BLOCK: u64 = 3_600_000;
/// The largest window that any budget allows.
const MAX_WINDOW: u64 = if usize::BITS > 32 { 2048 * MIB } else { 1024 * MIB };
/// From this budget on, an xz dictionary may take a quarter of it. xz uses 8 MiB by default.
const ROOMY_BUDGET: u64 = 32 * MIB;

/// A compression that is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Archive {
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

impl Archive {
    pub const ALL: [Self; 4] = [Archive::Gzip, Archive::Zstd, Archive::Xz, Archive::Bzip2];
    /// How many bytes tell the archives apart. No JSON starts as one does.
    pub const MAGIC: usize = 4;

    /// The archive that starts with `head`. Fewer bytes than a whole signature are an archive that is cut off.
    pub fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x1F, 0x8B, ..] | [0x1F] => Some(Archive::Gzip),
            [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x28] | [0x28, 0xB5] | [0x28, 0xB5, 0x2F] => Some(Archive::Zstd),
            // A skippable frame, with which pzstd starts.
            [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => Some(Archive::Zstd),
            [0xFD, b'7', b'z', b'X', ..] | [0xFD] | [0xFD, b'7'] | [0xFD, b'7', b'z'] => Some(Archive::Xz),
            [b'B', b'Z', b'h', b'1'..=b'9', ..] | b"B" | b"BZ" | b"BZh" => Some(Archive::Bzip2),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Archive::Gzip => "gzip",
            Archive::Zstd => "zstd",
            Archive::Xz => "xz",
            Archive::Bzip2 => "bzip2",
        }
    }

    /// The first bytes of every member that has content.
    pub fn signature(self) -> &'static [u8] {
        match self {
            Archive::Gzip => b"\x1F\x8B\x08",
            Archive::Zstd => b"\x28\xB5\x2F\xFD",
            Archive::Xz => b"\xFD7zXZ\0",
            Archive::Bzip2 => b"BZh",
        }
    }

    /// The most earlier output that the decoder may keep under this budget.
    pub(super) fn window(self, max_memory: u64) -> u64 {
        let share = |parts: u64| (max_memory / parts).clamp(2 * MIB, MAX_WINDOW);
        match self {
            Archive::Gzip => 0,
            Archive::Xz if max_memory >= ROOMY_BUDGET => share(4),
            Archive::Xz => share(8),
            // zstd's tool gives windows in powers of two, so any more would be reserved in vain.
            Archive::Zstd => 1 << share(8).ilog2(),
            Archive::Bzip2 => BZIP2_BLOCK,
        }
    }

    pub fn memory(self, max_memory: u64) -> u64 {
        self.window(max_memory) + if let Archive::Zstd | Archive::Xz = self { TABLES } else { TABLES / 3 }
    }

    pub(super) fn codec(self, max_memory: u64) -> io::Result<Box<dyn Codec>> {
        let largest = || self.window(max_memory).max(mappable());
        Ok(match self {
            Archive::Gzip => Box::new(Gzip(Decompress::new_gzip(GZIP_WINDOW_BITS))),
            Archive::Zstd => Box::new(Zstd::new(largest())?),
            Archive::Xz => Box::new(Xz { largest_dictionary: largest(), ..Xz::default() }),
            Archive::Bzip2 => Box::new(Bzip2(None)),
        })
    }

    /// Refuses a member whose `window` does not fit, and names a budget that holds it, or else the `least_advised`.
    pub(super) fn refuse_window(self, window: u64, least_advised: u64) -> io::Error {
        let (what, enough) = match self {
            Archive::Xz => ("its xz dictionary", 4 * window),
            _ => ("its zstd window", 8 * window.next_power_of_two()),
        };
        if window > MAX_WINDOW {
            return io::Error::new(
                ErrorKind::Unsupported,
                format!("{what} is over 2 GiB, which no --max-memory allows"),
            );
        }
        let needs = format!("{what} takes {} MiB, which is too much of the budget", window.div_ceil(MIB));
        io::Error::new(ErrorKind::OutOfMemory, format!("{needs}; {}", more_memory(enough.max(least_advised))))
    }
}

/// The largest window that may be mapped, of which a short member touches little. A limit on address space counts it all.
fn mappable() -> u64 {
    #[cfg(target_os = "linux")]
    if let Some(limit) = rustix::process::getrlimit(rustix::process::Resource::As).current {
        return MAX_WINDOW.min(limit / 8);
    }
    MAX_WINDOW
}

/// Decodes the members of an archive, one after the other, from bytes that it is given.
///
/// The libraries' own readers drop the output of a read that meets an error, and so are not used.
pub(super) trait Codec: Send {
    /// Takes some input, gives some output, or both. Doing neither means that it needs more input.
    fn step(&mut self, input: &[u8], output: &mut [u8]) -> Decoded;

    /// Gets ready for another member.
    fn reset(&mut self) -> io::Result<()>;

    /// How much earlier output the current member asks the decoder to keep, if that may be more than the budget allows.
    fn window(&self) -> u64 {
        0
    }

    /// How many more bytes the decoder will pass over, as it does those of zstd's skippable frames.
    fn skipping(&self) -> u64 {
        0
    }

    /// Whether all output so far is surely the member's, although the last input was zeros. No step may follow.
    fn vouches_for_output(&mut self, _has_failed: bool) -> bool {
        false
    }
}

pub(super) struct Decoded {
    pub read: usize,
    /// How many bytes were decoded before any error.
    pub written: usize,
    /// Whether the member has ended, and passed its checks.
    pub has_ended: io::Result<bool>,
}

impl Decoded {
    pub fn is_stalled(&self) -> bool {
        self.read + self.written == 0 && matches!(self.has_ended, Ok(false))
    }
}

/// Runs a codec that decodes whole blocks. Its output is drained before it gets more input, so that an error in the next
/// block cannot take that output with it, and the input that has been read ends with the block.
fn by_blocks(input: &[u8], output: &mut [u8], mut run: impl FnMut(&[u8], &mut [u8]) -> Decoded) -> Decoded {
    let drained = run(&[], output);
    if !drained.is_stalled() || input.is_empty() {
        return drained;
    }
    // zstd counts a frame's last byte as read only after the output, so decoding it may look like no progress.
    let fed = run(input, &mut []);
    if fed.is_stalled() { run(&[], output) } else { fed }
}

const GZIP_WINDOW_BITS: u8 = 15;

struct Gzip(Decompress);

impl Codec for Gzip {
    fn step(&mut self, input: &[u8], output: &mut [u8]) -> Decoded {
        let (read, written) = (self.0.total_in(), self.0.total_out());
        let status = self.0.decompress(input, output, FlushDecompress::None);
        Decoded {
            read: (self.0.total_in() - read) as usize,
            written: (self.0.total_out() - written) as usize,
            has_ended: match status {
                Ok(status) => Ok(status == flate2::Status::StreamEnd),
                Err(error) => Err(io::Error::other(error.message().unwrap_or("invalid data").to_owned())),
            },
        }
    }

    fn reset(&mut self) -> io::Result<()> {
        self.0 = Decompress::new_gzip(GZIP_WINDOW_BITS);
        Ok(())
    }
}

struct Bzip2(Option<bzip2::Decompress>);

impl Codec for Bzip2 {
    fn step(&mut self, input: &[u8], output: &mut [u8]) -> Decoded {
        let decoder = self.0.get_or_insert_with(|| bzip2::Decompress::new(false));
        by_blocks(input, output, |input, output| {
            let (read, written) = (decoder.total_in(), decoder.total_out());
            let has_ended = match decoder.decompress(input, output) {
                Ok(bzip2::Status::MemNeeded) => {
                    Err(io::Error::new(ErrorKind::OutOfMemory, "there is no memory for bzip2"))
                }
                Ok(status) => Ok(status == bzip2::Status::StreamEnd),
                Err(error) => Err(io::Error::other(error.to_string().trim_start_matches("bzip2: ").to_owned())),
            };
            let (read, written) = ((decoder.total_in() - read) as usize, (decoder.total_out() - written) as usize);
            Decoded { read, written, has_ended }
        })
    }

    fn reset(&mut self) -> io::Result<()> {
        self.0 = None;
        Ok(())
    }
}

/// Every budget allows a dictionary of this size.
const SMALL_DICTIONARY: u64 = 2 * MIB;
/// The longest run of zeros that a chunk's codes take without giving output.
const QUIET_CODES: usize = 8;

/// The sizes that the format can give a dictionary, from 2 MiB to 4 GiB.
fn dictionaries() -> impl Iterator<Item = u64> {
    (0..=22).map(|step| ((2 + step % 2) * MIB) << (step / 2))
}

#[derive(Default)]
struct Xz {
    /// The decoder. It is `None` between members, so that two dictionaries are never held.
    stream: Option<Stream>,
    /// The member's dictionary, unless that is small.
    dictionary: u64,
    largest_dictionary: u64,
    /// How many zeros in a row have been read since the last output.
    quiet_zeros: usize,
}

impl Codec for Xz {
    fn step(&mut self, input: &[u8], output: &mut [u8]) -> Decoded {
        let stream = match &mut self.stream {
            Some(stream) => stream,
            none => match Stream::new_stream_decoder(SMALL_DICTIONARY + TABLES, 0) {
                Ok(stream) => none.insert(stream),
                Err(error) => return Decoded { read: 0, written: 0, has_ended: Err(explain_xz(error)) },
            },
        };
        let input = if let [0, ..] = input { &input[..1] } else { input };
        let (read, written) = (stream.total_in(), stream.total_out());
        let mut status = stream.process(input, output, Action::Run);
        if let Err(Error::MemLimit) = status {
            // The decoder refuses any limit below what it needs, and goes on once it has that.
            self.dictionary =
                dictionaries().find(|size| stream.set_memlimit(size + TABLES).is_ok()).unwrap_or(u64::MAX / 8);
            status = if self.dictionary <= self.largest_dictionary { Ok(Status::Ok) } else { Err(Error::Mem) };
        }
        let has_ended = status.map(|status| status == Status::StreamEnd).map_err(explain_xz);
        let (read, written) = ((stream.total_in() - read) as usize, (stream.total_out() - written) as usize);
        self.quiet_zeros = if written == 0 && matches!(input, [] | [0]) { self.quiet_zeros + read } else { 0 };
        Decoded { read, written, has_ended }
    }

    fn reset(&mut self) -> io::Result<()> {
        (self.stream, self.dictionary) = (None, 0);
        Ok(())
    }

    fn window(&self) -> u64 {
        self.dictionary
    }

    /// A flushed chunk often ends with zeros. Only after a whole chunk does the decoder take more zeros without output
    /// than any code has: as the block's end and its checksum of 8 bytes.
    fn vouches_for_output(&mut self, mut has_failed: bool) -> bool {
        while !has_failed && self.quiet_zeros <= QUIET_CODES {
            let step = self.step(&[0], &mut [0]);
            has_failed = step.written > 0 || step.read == 0 || step.has_ended.is_err();
        }
        self.quiet_zeros > QUIET_CODES
    }
}

fn explain_xz(error: Error) -> io::Error {
    match error {
        Error::Mem => io::Error::new(ErrorKind::OutOfMemory, "there is no memory for its xz dictionary"),
        Error::Options => {
            io::Error::new(ErrorKind::Unsupported, "it has an xz filter that is not built in; use `xz -dc`")
        }
        error => io::Error::other(error),
    }
}

const MAX_ZSTD_HEADER: usize = 18;

struct Zstd {
    decoder: DCtx<'static>,
    /// The frame's first bytes, which have its header.
    header: Vec<u8>,
    /// How many bytes of the frame have been read.
    read: u64,
    /// Whether the decoder may hold output. It fails if it is asked for some too often in vain.
    may_have_output: bool,
}

impl Zstd {
    fn new(largest_window: u64) -> io::Result<Self> {
        let mut decoder = DCtx::try_create().ok_or(ErrorKind::OutOfMemory)?;
        decoder.set_parameter(DParameter::WindowLogMax(largest_window.ilog2())).map_err(explain_zstd)?;
        Ok(Self { decoder, header: Vec::new(), read: 0, may_have_output: false })
    }
}

impl Codec for Zstd {
    fn step(&mut self, input: &[u8], output: &mut [u8]) -> Decoded {
        by_blocks(input, output, |input, output| {
            if input.is_empty() && !self.may_have_output {
                return Decoded { read: 0, written: 0, has_ended: Ok(false) };
            }
            let (known, room) = (self.header.len(), output.len());
            self.header.extend(input.iter().take(MAX_ZSTD_HEADER - known));
            let (mut input, mut output) = (InBuffer::around(input), OutBuffer::around(output));
            match self.decoder.decompress_stream(&mut output, &mut input) {
                Ok(remaining) => {
                    let (read, written) = (input.pos(), output.pos());
                    self.header.truncate(known + read);
                    self.read += read as u64;
                    self.may_have_output = written == room;
                    Decoded { read, written, has_ended: Ok(remaining == 0) }
                }
                Err(code) => Decoded { read: 0, written: 0, has_ended: Err(explain_zstd(code)) },
            }
        })
    }

    fn reset(&mut self) -> io::Result<()> {
        self.header.clear();
        (self.read, self.may_have_output) = (0, false);
        self.decoder.reset(ResetDirective::SessionOnly).map(drop).map_err(explain_zstd)
    }

    /// The header has it, by RFC 8878, section 3.1.1.1.
    fn window(&self) -> u64 {
        match self.header[..] {
            [0x28, _, _, _, flags, ..] if flags & 0x20 != 0 => {
                zstd_safe::get_frame_content_size(&self.header).ok().flatten().unwrap_or(0).min(u64::MAX / 16)
            }
            [0x28, _, _, _, _, descriptor, ..] => (8 + u64::from(descriptor & 7)) << (7 + (descriptor >> 3)),
            _ => 0,
        }
    }

    fn skipping(&self) -> u64 {
        let [0x50..=0x5F, _, _, _, a, b, c, d, ..] = self.header[..] else { return 0 };
        (8 + u64::from(u32::from_le_bytes([a, b, c, d]))).saturating_sub(self.read)
    }

    /// Zeros are no valid end of a stream of codes, so a block that they complete is right, or has them as NUL bytes.
    fn vouches_for_output(&mut self, has_failed: bool) -> bool {
        !has_failed
    }
}

fn explain_zstd(code: ErrorCode) -> io::Error {
    // The library returns its codes negated.
    let is = |known: ZSTD_ErrorCode| code == (known as usize).wrapping_neg();
    if is(ZSTD_ErrorCode::ZSTD_error_dictionary_wrong) {
        let message = "it was compressed with a zstd dictionary; pipe it through `zstd -dc -D DICTIONARY`";
        io::Error::new(ErrorKind::Unsupported, message)
    } else if is(ZSTD_ErrorCode::ZSTD_error_memory_allocation)
        || is(ZSTD_ErrorCode::ZSTD_error_frameParameter_windowTooLarge)
    {
        io::Error::new(ErrorKind::OutOfMemory, "there is no memory for its zstd window")
    } else {
        io::Error::other(zstd_safe::get_error_name(code))
    }
}
