//! From an input to its bytes, decompressed.

mod archive;
mod bzip2;
mod codec;
mod compressed;
mod damage;
mod gzip;
mod members;
mod probe;
mod read_ahead;
mod xz;
mod zstd;

pub(crate) use crate::archive::Archive;
pub(crate) use damage::Recovery;
pub use damage::{Damage, DamageKind};

use crate::hint::{BYTE_ORDER_MARK, HEAD, Hint};
use crate::input::{self, Source};
use crate::progress::Counted;
use crate::{Blocking, Input, Progress};
use archive::DecoderBudget;
use members::MemberReader;
use ocpcheck::Options;
use read_ahead::ReadAhead;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

/// The least that the budget must have beside a decoder, which is far less than any check needs.
const LEAST_BESIDE_ARCHIVE: u64 = 8 << 20;
/// How far a salvage looks for a member in an input that starts as neither an archive nor a journal does.
const SEARCHED: u64 = 512 << 10;

/// The bytes of an [`Input`], decompressed on another thread if need be.
///
/// Its errors have the kinds that [`Validator`](ocpcheck::Validator) understands. If the input could not be opened,
/// every read says why.
pub struct Content {
    bytes: Bytes,
    memory: u64,
    /// Whether a read may wait for another process.
    may_stall: bool,
    /// The first bytes that were read.
    head: Vec<u8>,
}

enum Bytes {
    /// An uncompressed regular file, and the offset at which its content starts.
    File(File, u64),
    Stream(Box<dyn Read + Send>),
    ReadAhead(ReadAhead),
}

impl Input {
    /// Opens the input, and waits for its first bytes. The options' budget bounds a decompressor's window.
    pub fn open(self, options: &Options) -> Content {
        self.open_with(options.max_memory, None)
    }

    pub(crate) fn open_with(self, max_memory: u64, progress: Option<&Progress>) -> Content {
        self.unpack(Decompression { budget: DecoderBudget::to_check(max_memory), recovery: None }, progress)
    }

    /// Opens the input for a writer. With a `recovery`, a damaged archive gives all that it can.
    pub(crate) fn open_to_rewrite(
        self,
        max_memory: u64,
        progress: Option<&Progress>,
        recovery: Option<Recovery>,
    ) -> Content {
        self.unpack(Decompression { budget: DecoderBudget::to_rewrite(max_memory), recovery }, progress)
    }

    fn unpack(self, how: Decompression, progress: Option<&Progress>) -> Content {
        let content = match self.source {
            Source::Reader(reader) => Ok(Content::of_stream(reader, how, progress)),
            Source::Stdin => input::stdin().and_then(|file| Content::of_file(file, how, progress)),
            Source::File { .. } => File::open(&self.path).and_then(|file| Content::of_file(file, how, progress)),
            Source::Unreadable(error) => Err(error),
        };
        content.unwrap_or_else(|error| Content::failing(io::Error::other(error), false))
    }
}

/// How an input is read if it is an archive.
struct Decompression {
    budget: DecoderBudget,
    recovery: Option<Recovery>,
}

impl Decompression {
    /// Tells an archive by the input's `head`. To find one whose start is damaged, it adds to that from the `rest`.
    fn recognise(&self, head: &mut Vec<u8>, rest: impl Read) -> io::Result<Option<Archive>> {
        let (archive, resumes) = (Archive::of(head), self.recovery.as_ref().is_some_and(|recovery| recovery.resumes));
        let text = head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(head).trim_ascii_start();
        if archive.is_some() || !resumes || matches!(text, [] | [b'{', ..]) {
            return Ok(archive);
        }
        rest.take(SEARCHED).read_to_end(head)?;
        Ok(if Hint::of(head).is_some() { None } else { probe::find_archive(head, self.budget) })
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
            return Ok(Self::of_stream(Box::new(Blocking(file)), how, progress));
        };
        let mut head = Vec::with_capacity(Archive::MAGIC);
        (&file).take(Archive::MAGIC as u64).read_to_end(&mut head)?;
        let archive = how.recognise(&mut head, &file)?;
        file.seek(SeekFrom::Start(start))?;
        progress.inspect(|progress| progress.follow(&file));
        Ok(match archive {
            Some(archive) => Self::of_archive(archive, file, how, false),
            None => Self::new(Bytes::File(file, start), false),
        })
    }

    fn of_stream(mut reader: Box<dyn Read + Send>, how: Decompression, progress: Option<&Progress>) -> Self {
        if let Some(progress) = progress {
            reader = Box::new(Counted(reader, progress.clone()));
        }
        // Only a signature is waited for. What comes with it is kept together, for a hint.
        let mut ahead = BufReader::with_capacity(HEAD, reader);
        let mut head = Vec::with_capacity(HEAD);
        let sniffed = ahead.by_ref().take(Archive::MAGIC as u64).read_to_end(&mut head);
        head.extend(ahead.buffer());
        reader = ahead.into_inner();
        let archive = sniffed.and_then(|_| how.recognise(&mut head, &mut reader)).unwrap_or_else(|error| {
            reader = Box::new(Failing(error));
            Archive::of(&head)
        });
        let reader = io::Cursor::new(head).chain(reader);
        match archive {
            Some(archive) => Self::of_archive(archive, reader, how, true),
            None => Self::new(Bytes::Stream(Box::new(reader)), true),
        }
    }

    fn of_archive(archive: Archive, reader: impl Read + Send + 'static, how: Decompression, may_stall: bool) -> Self {
        let max_memory = how.budget.max_memory;
        // Under so tight a limit on address space, even starting the thread may abort the process.
        if max_memory < archive.memory(max_memory) + LEAST_BESIDE_ARCHIVE {
            let error = io::Error::new(io::ErrorKind::OutOfMemory, "the memory budget is too small to decompress it");
            return Self::failing(error, may_stall);
        }
        let memory = ReadAhead::MEMORY + archive.memory(max_memory);
        match MemberReader::new(archive, reader, how.budget, how.recovery) {
            Ok(members) => {
                Self { memory, ..Self::new(Bytes::ReadAhead(ReadAhead::start(members, may_stall)), may_stall) }
            }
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
            Bytes::Stream(reader) if self.may_stall => {
                Self { bytes: Bytes::ReadAhead(ReadAhead::start(reader, true)), memory: ReadAhead::MEMORY, ..self }
            }
            _ => self,
        }
    }

    /// Whether a read would return without waiting for another process.
    pub(crate) fn is_ready(&self) -> bool {
        !self.may_stall || matches!(&self.bytes, Bytes::ReadAhead(reader) if reader.is_ready())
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
