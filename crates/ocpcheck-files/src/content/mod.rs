//! From a file or a stream to its content: decompressed, and split into lines.

mod checksums;
mod codecs;
mod compressed;
mod damage;
pub(crate) mod hint;
pub(crate) mod lines;
mod members;
mod readers;

pub(crate) use checksums::PassedLines;
pub(crate) use codecs::Archive;
pub(crate) use damage::DamageLog;
pub use damage::{Damage, DamageKind};
pub(crate) use readers::Failing;
pub use readers::{Blocking, Progress, head_of};

use checksums::{ChecksumsFirst, SameBytes};
use compressed::LiveInput;
use hint::{HEAD, Hint};
use members::ArchiveReader;
use ocpcheck::journal::Journal;
use ocpcheck::private::WaitingBytes;
use readers::{Counted, ReadAhead};
use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::sync::Arc;

/// The least that the budget must have beside a decoder, which is far less than any check needs.
const LEAST_BESIDE_ARCHIVE: u64 = 8 << 20;
/// How far a member is looked for in an input that starts as neither an archive nor JSON does.
const SEARCHED: usize = 512 << 10;

/// The bytes of an [`Input`](crate::Input), decompressed on another thread if need be.
///
/// Its errors have the kinds that [`Validator`](ocpcheck::Validator) understands. If the input could not be opened,
/// every read says why. Damage in the middle of an archive fails one read, and the next goes on after it.
pub struct Content {
    bytes: Supply,
    memory: u64,
    /// Whether a read may wait for another process.
    pub(crate) may_stall: bool,
    /// The first bytes that were read.
    head: Vec<u8>,
}

/// Where the bytes of a [`Content`] come from.
enum Supply {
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

/// How a file ends, for a writer that would append to it.
#[derive(PartialEq, Eq)]
pub(crate) enum Ending {
    Whole,
    /// The content lacks a line feed at its end.
    WithinLine,
    /// Nothing that is added could be read. An archive's last member is cut or corrupt, or has bytes after it that would
    /// hide a member from the codec's tool.
    Torn,
}

impl Archive {
    /// A reader of the content of a document, on the caller's thread.
    pub fn decode(self, reader: impl Read, max_memory: u64) -> io::Result<impl Read> {
        ArchiveReader::new(self, Vec::new(), reader, None, Decompression::within(max_memory))
    }

    /// The archive that starts with `head`, or else has a member in it, after first bytes that are damaged.
    pub fn find(head: &[u8], max_memory: u64) -> Option<Self> {
        let is_unknown = |hint| hint == Hint::Foreign(hint::BINARY.into());
        let may_be_damaged = || !hint::is_plain(head) && Hint::of(head).is_none_or(is_unknown);
        Self::of(head).or_else(|| may_be_damaged().then(|| compressed::find_archive(head, max_memory))?)
    }

    /// How a file of this archive ends. It decodes only the last member, and moves the file's offset.
    pub fn ending(self, mut file: &File, max_memory: u64) -> io::Result<Ending> {
        file.seek(SeekFrom::Start(compressed::last_member(self, file, max_memory)?))?;
        let mut members = ArchiveReader::new(self, Vec::new(), file, None, Decompression::within(max_memory))?;
        match io::copy(&mut members, &mut io::sink()) {
            Err(error) if !members.is_torn && error.kind() != ErrorKind::UnexpectedEof => Err(error),
            read if read.is_err() || members.is_torn => Ok(Ending::Torn),
            _ => Ok(if members.is_within_line { Ending::WithinLine } else { Ending::Whole }),
        }
    }
}

/// How an input is read if it is an archive.
#[derive(Default)]
pub(crate) struct Decompression {
    /// The budget that bounds a decoder's window.
    pub max_memory: u64,
    pub is_rewrite: bool,
    /// Is told of an archive's damage, in a salvage.
    pub recovery: Option<DamageLog>,
    pub is_journal: bool,
    /// Whether a file tells of a corrupt member before it gives that member's bytes.
    pub has_checksums_first: bool,
    /// Where the archive of a stream waits, so that its checksums can come first.
    pub waiting: Option<WaitingBytes>,
}

impl Decompression {
    pub fn within(max_memory: u64) -> Self {
        Self { max_memory, ..Self::default() }
    }

    /// The memory that decoding an archive takes. Under too tight a limit on address space, even starting its thread
    /// may abort the process, so such a budget is refused.
    fn memory(&self, archive: Archive) -> io::Result<u64> {
        if self.max_memory < archive.memory(self.max_memory) + LEAST_BESIDE_ARCHIVE {
            return Err(io::Error::new(ErrorKind::OutOfMemory, "the memory budget is too small to decompress it"));
        }
        Ok(ReadAhead::MEMORY + archive.memory(self.max_memory))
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
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Archive::find(head, self.max_memory))
    }
}

impl Content {
    fn new(bytes: Supply, may_stall: bool) -> Self {
        Self { bytes, memory: 0, may_stall, head: Vec::new() }
    }

    pub(crate) fn failing(error: io::Error, may_stall: bool) -> Self {
        Self::new(Supply::Stream(Box::new(Failing(error))), may_stall)
    }

    pub(crate) fn of_file(mut file: File, how: Decompression, progress: Option<&Progress>) -> io::Result<Self> {
        // A file of /proc claims to be empty, and some network file systems cannot seek.
        let is_regular = file.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0);
        let Some(start) = is_regular.then(|| file.stream_position().ok()).flatten() else {
            // A pipe's default 64 KiB would make the producer and the checker take turns. Anything else refuses.
            #[cfg(target_os = "linux")]
            let _ = rustix::pipe::fcntl_setpipe_size(&file, 1 << 20);
            let pipe = file.try_clone().ok();
            return Ok(Self::of_stream(Box::new(Blocking(file)), pipe, how, progress));
        };
        let mut head = head_of(&file, Archive::MAGIC)?;
        let archive = how.recognise(&mut head, &file, None)?;
        file.seek(SeekFrom::Start(start))?;
        progress.inspect(|progress| progress.follow(&file));
        let content = match archive {
            Some(archive) if how.has_checksums_first => {
                let size = file.metadata()?.len();
                Self::with_checksums_first(archive, SameBytes::new(file, start), size, how)
            }
            Some(archive) => Self::of_archive(archive, Vec::new(), file, None, how),
            None => Ok(Self::new(Supply::File(file, start), false)),
        };
        Ok(content.unwrap_or_else(|error| Self::failing(error, false)))
    }

    /// `pipe` is a second handle on the stream, which can tell when it pauses.
    pub(crate) fn of_stream(
        mut reader: Box<dyn Read + Send>,
        pipe: Option<File>,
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
        let live = LiveInput(pipe);
        let archive =
            sniffed.and_then(|_| how.recognise(&mut head, &mut reader, Some(&live))).unwrap_or_else(|error| {
                reader = Box::new(Failing(error));
                Archive::of(&head)
            });
        let Some(archive) = archive else {
            return Self::new(Supply::Stream(Box::new(io::Cursor::new(head).chain(reader))), true);
        };
        let Some(mut waiting) = how.waiting.take() else {
            return Self::of_archive(archive, head, reader, Some(live), how)
                .unwrap_or_else(|it| Self::failing(it, true));
        };
        let copied = io::copy(&mut (&head[..]).chain(reader), &mut waiting).map_err(io::Error::other);
        match copied.and_then(|size| Self::with_checksums_first(archive, SameBytes::new(waiting, 0), size, how)) {
            Ok(content) => Self { memory: content.memory + WaitingBytes::MEMORY, ..content },
            Err(error) => Self::failing(error, false),
        }
    }

    /// Decodes an archive whose `head` has been read from `reader` already.
    fn of_archive(
        archive: Archive,
        head: Vec<u8>,
        reader: impl Read + Send + 'static,
        live: Option<LiveInput>,
        how: Decompression,
    ) -> io::Result<Self> {
        let (memory, may_stall) = (how.memory(archive)? + head.len() as u64, live.is_some());
        let members = ArchiveReader::new(archive, head, reader, live, how)?;
        let reader = ReadAhead::start(members, |it| it.origin.clone(), may_stall);
        Ok(Self { memory, ..Self::new(Supply::ReadAhead(reader), may_stall) })
    }

    /// Decodes an archive of this `size`, each member to its end before any of its bytes is given.
    fn with_checksums_first<F: Read + Seek + Send + 'static>(
        archive: Archive,
        bytes: SameBytes<F>,
        size: u64,
        how: Decompression,
    ) -> io::Result<Self> {
        let memory = how.memory(archive)? + ChecksumsFirst::<F>::memory(size);
        let members = ChecksumsFirst::new(ArchiveReader::new(archive, Vec::new(), bytes, None, how)?);
        let reader = ReadAhead::start(members, |it| it.origin.clone(), false);
        Ok(Self { memory, ..Self::new(Supply::ReadAhead(reader), false) })
    }

    /// The bytes that decompressing takes, which the caller should lease.
    pub fn memory(&self) -> u64 {
        self.memory
    }

    pub(crate) fn as_journal(&mut self) -> Journal<'_> {
        match self {
            Self { bytes: Supply::File(file, _), .. } => Journal::file(file),
            _ => Journal::reader(self),
        }
    }

    /// The file itself if it is regular and not compressed, for [`validate_file`](ocpcheck::Validator::validate_file).
    pub fn as_file(&self) -> Option<&File> {
        if let Supply::File(file, _) = &self.bytes { Some(file) } else { None }
    }

    /// Moves the reading of a pipe to another thread, so that [`is_ready`](Self::is_ready) can tell when it pauses.
    pub(crate) fn read_ahead(self) -> Self {
        match self.bytes {
            Supply::Stream(reader) if self.may_stall => Self {
                bytes: Supply::ReadAhead(ReadAhead::start(reader, |_| MemberOrigin::default(), true)),
                memory: ReadAhead::MEMORY,
                ..self
            },
            _ => self,
        }
    }

    /// Whether a read would return without waiting for another process.
    pub(crate) fn is_ready(&self) -> bool {
        !self.may_stall || matches!(&self.bytes, Supply::ReadAhead(reader) if reader.is_ready())
    }

    /// The member of the latest byte that was read. In a file it may be a later one, but never one after an error.
    pub(crate) fn origin(&self) -> Option<&MemberOrigin> {
        if let Supply::ReadAhead(reader) = &self.bytes { Some(reader.origin()) } else { None }
    }

    /// What the bytes read so far show the input to be.
    pub(crate) fn hint(&self) -> Option<Hint> {
        Hint::of(&self.head)
    }

    /// Like [`hint`](Self::hint), after a check that may have read the file for itself.
    pub(crate) fn into_hint(mut self) -> Option<Hint> {
        if let Supply::File(file, start) = &mut self.bytes {
            let end = file.stream_position().ok()?;
            file.seek(SeekFrom::Start(*start)).ok()?;
            self.head.clear();
            file.take(HEAD as u64).read_to_end(&mut self.head).ok()?;
            file.seek(SeekFrom::Start(end)).ok()?;
        }
        self.hint()
    }
}

impl Read for Content {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match &mut self.bytes {
            Supply::File(file, _) => file.read(buffer),
            Supply::Stream(reader) => reader.read(buffer),
            Supply::ReadAhead(reader) => reader.read(buffer),
        }?;
        self.head.extend_from_slice(&buffer[..count.min(HEAD - self.head.len())]);
        Ok(count)
    }
}

/// What a file that has just been opened is, if a line that is appended to it could never be read.
pub fn non_journal_form(file: &File) -> io::Result<Option<&'static str>> {
    let head = head_of(file, file.metadata()?.len().min(HEAD as u64) as usize)?;
    let is_foreign = matches!(Hint::of(&head), Some(Hint::Foreign(_)));
    Ok(Archive::of(&head).map(|_| "compressed").or(is_foreign.then_some("compressed, or another kind of file")))
}
