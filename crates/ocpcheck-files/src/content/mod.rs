//! From an input to its bytes, decompressed.

mod checksums;
mod codecs;
mod compressed;
mod damage;
mod ending;
mod members;
mod probe;
mod read_ahead;

pub(crate) use crate::archive::Archive;
pub(crate) use checksums::PassedLines;
pub(crate) use damage::DamageLog;
pub use damage::{Damage, DamageKind};
pub(crate) use ending::ArchiveEnd;

use crate::hint::{self, Foreign, HEAD, Hint};
use crate::input::{self, InputSource};
use crate::progress::Counted;
use crate::{Blocking, Input, Kind, Progress};
use checksums::{ChecksumsFirst, SameBytes};
use codecs::DecoderBudget;
use compressed::LiveInput;
use members::ArchiveReader;
use ocpcheck::Options;
use ocpcheck::private::WaitingBytes;
use read_ahead::ReadAhead;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;

/// The least that the budget must have beside a decoder, which is far less than any check needs.
const LEAST_BESIDE_ARCHIVE: u64 = 8 << 20;
/// How far a member is looked for in an input that starts as neither an archive nor JSON does.
const SEARCHED: usize = 512 << 10;

/// The bytes of an [`Input`], decompressed on another thread if need be.
///
/// Its errors have the kinds that [`Validator`](ocpcheck::Validator) understands. If the input could not be opened,
/// every read says why. Damage in the middle of an archive fails one read, and the next goes on after it.
pub struct Content {
    bytes: Bytes,
    memory: u64,
    /// Whether a read may wait for another process.
    pub(crate) may_stall: bool,
    /// The first bytes that were read.
    head: Vec<u8>,
}

enum Bytes {
    /// An uncompressed regular file, and the offset at which its content starts.
    File(File, u64),
    Stream(Box<dyn Read + Send>),
    ReadAhead(ReadAhead),
}

/// The member of an archive that bytes come from.
#[derive(Clone, Default)]
pub(crate) struct MemberOrigin {
    /// The offset of the member's first byte in the content.
    pub start: u64,
    /// Why the member's bytes may be altered, once that is known.
    pub corruption: Option<Arc<str>>,
}

impl Input {
    /// Opens the input, and waits for its first bytes. The options' budget bounds a decompressor's window.
    #[doc(hidden)]
    pub fn open(self, options: &Options) -> Content {
        self.open_with(options.max_memory, None)
    }

    pub(crate) fn open_with(self, max_memory: u64, progress: Option<&Progress>) -> Content {
        self.unpack(Decompression::to_check(max_memory), progress)
    }

    /// Opens the input for a gate. A compressed file of JSON Lines tells of a corrupt member before it gives its bytes.
    /// Any other input has one verdict, which comes after its last checksum.
    ///
    /// A reader that is no live pipe, such as a download, counts as a file: its archive is first copied to `waiting`.
    pub(crate) fn open_for_gate(
        self,
        max_memory: u64,
        progress: Option<&Progress>,
        waiting: Option<WaitingBytes>,
    ) -> Content {
        let has_checksums_first = self.kind() == Kind::Lines;
        let waiting = waiting.filter(|_| has_checksums_first && matches!(self.source, InputSource::Reader(_)));
        self.unpack(Decompression { has_checksums_first, waiting, ..Decompression::to_check(max_memory) }, progress)
    }

    /// Opens the input for a writer. A `recovery` is told of an archive's damage.
    pub(crate) fn open_to_rewrite(
        self,
        max_memory: u64,
        progress: Option<&Progress>,
        recovery: Option<DamageLog>,
    ) -> Content {
        let budget = DecoderBudget::to_rewrite(max_memory);
        self.unpack(Decompression { budget, recovery, ..Decompression::to_check(max_memory) }, progress)
    }

    fn unpack(self, mut how: Decompression, progress: Option<&Progress>) -> Content {
        how.is_journal = self.kind() == Kind::Journal;
        let content = match self.source {
            InputSource::Reader(reader) => Ok(Content::of_stream(reader, LiveInput(None), how, progress)),
            InputSource::Stdin => input::stdin().and_then(|file| Content::of_file(file, how, progress)),
            InputSource::File { .. } => File::open(&self.path).and_then(|file| Content::of_file(file, how, progress)),
            InputSource::Unreadable(error) => Err(error),
        };
        content.unwrap_or_else(|error| Content::failing(io::Error::other(error), false))
    }
}

impl Archive {
    /// A reader of the content of a document, on the caller's thread.
    pub fn decode(self, reader: impl Read, max_memory: u64) -> io::Result<impl Read> {
        ArchiveReader::new(self, Vec::new(), reader, None, Decompression::to_check(max_memory))
    }

    /// The archive that starts with `head`, or else has a member in it, after first bytes that are damaged.
    pub fn find(head: &[u8], max_memory: u64) -> Option<Self> {
        let may_be_damaged =
            || !hint::is_plain(head) && matches!(Hint::of(head), None | Some(Hint::Foreign(Foreign::Binary)));
        let budget = DecoderBudget::to_check(max_memory);
        Self::of(head).or_else(|| may_be_damaged().then(|| probe::find_archive(head, budget))?)
    }
}

/// How an input is read if it is an archive.
struct Decompression {
    budget: DecoderBudget,
    recovery: Option<DamageLog>,
    is_journal: bool,
    has_checksums_first: bool,
    /// Where the archive of a stream waits, so that its checksums can come first.
    waiting: Option<WaitingBytes>,
}

impl Decompression {
    fn to_check(max_memory: u64) -> Self {
        Self {
            budget: DecoderBudget::to_check(max_memory),
            recovery: None,
            is_journal: false,
            has_checksums_first: false,
            waiting: None,
        }
    }

    /// Tells an archive by the input's `head`. To find one whose start is damaged, it adds to that from the `rest`.
    fn recognise(
        &self,
        head: &mut Vec<u8>,
        mut rest: impl Read,
        live: Option<&LiveInput>,
    ) -> io::Result<Option<Archive>> {
        // A live input is not waited for. Without a pipe to ask, a whole line of text is taken for a pause.
        let pauses = |head: &[u8], live: &LiveInput| {
            live.pauses() || live.0.is_none() && head.ends_with(b"\n") && !hint::is_binary(head)
        };
        while Archive::of(head).is_none()
            && !hint::is_plain(head)
            && head.len() < SEARCHED
            && !live.is_some_and(|live| pauses(head, live))
        {
            let mut piece = [0; 16 << 10];
            match rest.read(&mut piece) {
                Ok(0) => break,
                Ok(count) => head.extend(&piece[..count]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Archive::find(head, self.budget.max_memory))
    }
}

impl Content {
    fn new(bytes: Bytes, may_stall: bool) -> Self {
        Self { bytes, memory: 0, may_stall, head: Vec::new() }
    }

    fn failing(error: io::Error, may_stall: bool) -> Self {
        Self::new(Bytes::Stream(Box::new(Failing(error))), may_stall)
    }

    fn of_file(mut file: File, how: Decompression, progress: Option<&Progress>) -> io::Result<Self> {
        // A file of /proc claims to be empty, and some network file systems cannot seek.
        let is_regular = file.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0);
        let Some(start) = is_regular.then(|| file.stream_position().ok()).flatten() else {
            // A pipe's default 64 KiB would make the producer and the checker take turns. Anything else refuses.
            #[cfg(target_os = "linux")]
            let _ = rustix::pipe::fcntl_setpipe_size(&file, 1 << 20);
            let live = LiveInput(file.try_clone().ok());
            return Ok(Self::of_stream(Box::new(Blocking(file)), live, how, progress));
        };
        let mut head = Vec::with_capacity(Archive::MAGIC);
        (&file).take(Archive::MAGIC as u64).read_to_end(&mut head)?;
        let archive = how.recognise(&mut head, &file, None)?;
        file.seek(SeekFrom::Start(start))?;
        progress.inspect(|progress| progress.follow(&file));
        Ok(match archive {
            Some(archive) if how.has_checksums_first => {
                let size = file.metadata()?.len();
                Self::with_checksums_first(archive, how, SameBytes::new(file, start), size, 0)
            }
            Some(archive) => Self::of_archive(archive, how, 0, false, |how| {
                Ok(ReadAhead::start(
                    ArchiveReader::new(archive, Vec::new(), file, None, how)?,
                    |it| it.origin.clone(),
                    false,
                ))
            }),
            None => Self::new(Bytes::File(file, start), false),
        })
    }

    fn of_stream(
        mut reader: Box<dyn Read + Send>,
        live: LiveInput,
        mut how: Decompression,
        progress: Option<&Progress>,
    ) -> Self {
        if let Some(progress) = progress {
            reader = Box::new(Counted(reader, progress.clone()));
        }
        // Only a signature is waited for. What comes with it is kept together, for a hint.
        let mut ahead = BufReader::with_capacity(HEAD, reader);
        let mut head = Vec::with_capacity(HEAD);
        let sniffed = ahead.by_ref().take(Archive::MAGIC as u64).read_to_end(&mut head);
        head.extend(ahead.buffer());
        reader = ahead.into_inner();
        let archive =
            sniffed.and_then(|_| how.recognise(&mut head, &mut reader, Some(&live))).unwrap_or_else(|error| {
                reader = Box::new(Failing(error));
                Archive::of(&head)
            });
        if let Some((archive, mut waiting)) = archive.zip(how.waiting.take()) {
            return match io::copy(&mut (&head[..]).chain(reader), &mut waiting) {
                Ok(size) => {
                    Self::with_checksums_first(archive, how, SameBytes::new(waiting, 0), size, WaitingBytes::MEMORY)
                }
                Err(error) => Self::failing(io::Error::other(error), false),
            };
        }
        match archive {
            Some(archive) => Self::of_archive(archive, how, head.len() as u64, true, |how| {
                Ok(ReadAhead::start(
                    ArchiveReader::new(archive, head, reader, Some(live), how)?,
                    |it| it.origin.clone(),
                    true,
                ))
            }),
            None => Self::new(Bytes::Stream(Box::new(io::Cursor::new(head).chain(reader))), true),
        }
    }

    /// Decodes an archive of this `size`, whose bytes take `more` memory.
    fn with_checksums_first<F: Read + Seek + Send + 'static>(
        archive: Archive,
        how: Decompression,
        bytes: SameBytes<F>,
        size: u64,
        more: u64,
    ) -> Self {
        Self::of_archive(archive, how, ChecksumsFirst::<F>::memory(size) + more, false, |how| {
            let members = ArchiveReader::new(archive, Vec::new(), bytes, None, how)?;
            Ok(ReadAhead::start(ChecksumsFirst::new(members), |it| it.origin.clone(), false))
        })
    }

    /// Lets `start` begin the decoding, which takes `more` memory beside the decoder and its buffers.
    fn of_archive(
        archive: Archive,
        how: Decompression,
        more: u64,
        may_stall: bool,
        start: impl FnOnce(Decompression) -> io::Result<ReadAhead>,
    ) -> Self {
        let max_memory = how.budget.max_memory;
        // Under so tight a limit on address space, even starting the thread may abort the process.
        if max_memory < archive.memory(max_memory) + LEAST_BESIDE_ARCHIVE {
            let error = io::Error::new(io::ErrorKind::OutOfMemory, "the memory budget is too small to decompress it");
            return Self::failing(error, may_stall);
        }
        let memory = ReadAhead::MEMORY + archive.memory(max_memory) + more;
        match start(how) {
            Ok(reader) => Self { memory, ..Self::new(Bytes::ReadAhead(reader), may_stall) },
            Err(error) => Self::failing(error, may_stall),
        }
    }

    /// The bytes that decompressing takes, which belong in [`Options::reserved_memory`].
    pub fn memory(&self) -> u64 {
        self.memory
    }

    /// The file itself if it is regular and not compressed, for [`validate_file`](ocpcheck::Validator::validate_file).
    pub fn as_file(&self) -> Option<&File> {
        if let Bytes::File(file, _) = &self.bytes { Some(file) } else { None }
    }

    /// Moves the reading of a pipe to another thread, so that [`is_ready`](Self::is_ready) can tell when it pauses.
    pub(crate) fn read_ahead(self) -> Self {
        match self.bytes {
            Bytes::Stream(reader) if self.may_stall => Self {
                bytes: Bytes::ReadAhead(ReadAhead::start(reader, |_| MemberOrigin::default(), true)),
                memory: ReadAhead::MEMORY,
                ..self
            },
            _ => self,
        }
    }

    /// Whether a read would return without waiting for another process.
    pub(crate) fn is_ready(&self) -> bool {
        !self.may_stall || matches!(&self.bytes, Bytes::ReadAhead(reader) if reader.is_ready())
    }

    /// The member of the latest byte that was read. In a file it may be a later one, but never one after an error.
    pub(crate) fn origin(&self) -> Option<&MemberOrigin> {
        if let Bytes::ReadAhead(reader) = &self.bytes { Some(reader.origin()) } else { None }
    }

    /// What the bytes read so far show the input to be.
    pub(crate) fn hint(&self) -> Option<Hint> {
        Hint::of(&self.head)
    }

    /// Like [`hint`](Self::hint), after a check that may have read the file for itself.
    pub(crate) fn into_hint(mut self) -> Option<Hint> {
        if let Bytes::File(file, start) = &mut self.bytes {
            let end = file.stream_position().ok()?;
            file.seek(SeekFrom::Start(*start)).ok()?;
            file.take(HEAD as u64).read_to_end(&mut self.head).ok()?;
            file.seek(SeekFrom::Start(end)).ok()?;
        }
        self.hint()
    }
}

impl Read for Content {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match &mut self.bytes {
            Bytes::File(file, _) => file.read(buffer),
            Bytes::Stream(reader) => reader.read(buffer),
            Bytes::ReadAhead(reader) => reader.read(buffer),
        }?;
        self.head.extend_from_slice(&buffer[..count.min(HEAD - self.head.len())]);
        Ok(count)
    }
}

impl std::fmt::Debug for Content {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Content").field("memory", &self.memory).finish_non_exhaustive()
    }
}

/// A reader that only fails, so that the failure gets a report like any other.
pub(crate) struct Failing(pub io::Error);

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::new(self.0.kind(), self.0.to_string()))
    }
}
