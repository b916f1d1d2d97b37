//! Takes documents to a file or a stream: compressed if the name says so, and only whole ones at a time.

use super::appending::Appended;
use super::{Access, Target, regular_place, unless_ending};
use crate::content::Archive;
use crate::wording::{refusal, waiting_bytes};
use flate2::write::GzEncoder;
use ocpcheck::Options;
use ocpcheck::private::WaitingBytes;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

/// So many bytes of documents are gathered for one write, or for one member of an archive that is appended to.
const BUFFER: usize = 128 << 10;
/// What the compressors take at their default levels, with their output.
const GZIP_MEMORY: u64 = 1 << 20;
const ZSTD_MEMORY: u64 = 4 << 20;

/// Where a result goes.
#[non_exhaustive]
pub enum Destination<'d> {
    /// A file, which is replaced if it exists. It may not be the input, under any name or link.
    File(&'d Path),
    /// A stream, such as standard output. A result that errors would forbid waits in [`Options::temp_dir`] for its
    /// verdict.
    Stream(&'d mut dyn Write),
}

impl<'d> Destination<'d> {
    pub(crate) fn path(&self) -> Option<&'d Path> {
        if let Self::File(path) = self { Some(path) } else { None }
    }

    /// What errors call a file. A stream has no name.
    pub(crate) fn name(&self) -> Option<String> {
        self.path().map(|path| path.display().to_string())
    }
}

impl std::fmt::Debug for Destination<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::File(path) => out.debug_tuple("File").field(path).finish(),
            Self::Stream(_) => out.write_str("Stream"),
        }
    }
}

/// What becomes of the bytes that a file holds. A stream, a pipe or a device is always added to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// They are replaced in one step, by the commit.
    Replace,
    Append,
    /// It must have none when the first are appended, since it takes only one document.
    Fill,
}

/// Documents on their way. Dropping it discards all that has not been released. After an error it takes nothing more.
pub(crate) struct Sink<'d> {
    destination: OpenDestination<'d>,
    /// What a live destination gets only when the sink is finished.
    waiting: Option<Box<WaitingBytes>>,
    /// What errors call the destination. Without a name they are passed on as they are.
    name: Option<String>,
    archive: Option<Archive>,
    /// The compressor of the member that is open.
    member: Option<Compressor>,
    buffer: Vec<u8>,
    /// How many of the buffer's bytes belong to documents that have ended.
    whole: usize,
    /// Whether a live destination has had the start of the current document.
    is_within_document: bool,
    /// Whether any bytes have gone to the destination.
    has_written: bool,
    has_failed: bool,
}

enum OpenDestination<'d> {
    File(Target),
    Appended(Box<Appended>),
    Stream(&'d mut dyn Write),
}

/// A compressor writes to memory, so that dropping it adds nothing to the destination.
enum Compressor {
    Gzip(GzEncoder<Vec<u8>>),
    Zstd(zstd::Encoder<'static, Vec<u8>>),
}

impl<'d> Sink<'d> {
    /// Opens a destination. A new file is no more open than `limit`.
    pub fn open<'to: 'd>(
        to: Destination<'to>,
        name: Option<String>,
        mode: Mode,
        limit: Option<&Access>,
        options: &Options,
    ) -> io::Result<Self> {
        let archive = to.path().map(compression).transpose()?.flatten();
        let open_file = |path| match mode {
            Mode::Replace => Target::stage(path, None, limit).map(OpenDestination::File),
            _ if regular_place(path)?.is_none() => Target::live(path).map(OpenDestination::File),
            _ => Ok(OpenDestination::Appended(
                Appended::open(path, archive, mode == Mode::Fill, limit, options.max_memory)?.into(),
            )),
        };
        let destination = match to {
            Destination::Stream(stream) => OpenDestination::Stream(stream),
            Destination::File(path) => open_file(path).map_err(|error| blame(&name, error))?,
        };
        Ok(Self {
            destination,
            waiting: None,
            name,
            archive,
            member: None,
            buffer: Vec::new(),
            whole: 0,
            is_within_document: false,
            has_written: false,
            has_failed: false,
        })
    }

    /// Keeps the bytes from a live destination until the end. The options are those of the check beside which they wait.
    pub fn withhold(&mut self, options: &Options) {
        if self.is_live() {
            self.waiting = Some(Box::new(waiting_bytes("the result", options)));
        }
    }

    /// Whether the destination can get bytes before the commit, as all but a file that is replaced can.
    pub fn is_live(&self) -> bool {
        !matches!(&self.destination, OpenDestination::File(target) if target.is_staged())
    }

    /// What the sink takes of the budget.
    pub fn memory(&self) -> u64 {
        let compressor = match self.archive {
            None => 0,
            Some(Archive::Gzip) => GZIP_MEMORY,
            Some(_) => ZSTD_MEMORY,
        };
        compressor + BUFFER as u64 + self.waiting.as_ref().map_or(0, |_| WaitingBytes::MEMORY)
    }

    /// What has been done to the file since the last call that its user should hear of, a sentence each.
    pub fn take_notes(&mut self) -> Vec<String> {
        self.destination.appended().map(|file| std::mem::take(&mut file.notes)).unwrap_or_default()
    }

    /// Notes that a document has ended, and so may be released.
    pub fn end_document(&mut self) -> io::Result<()> {
        self.whole = self.buffer.len();
        if self.is_within_document { self.write_out() } else { Ok(()) }
    }

    /// Hands the documents that have ended to a live destination. An archive's member ends with them, so that the file
    /// is whole whenever the process ends.
    pub fn write_out(&mut self) -> io::Result<()> {
        self.write_or_abandon(|sink| if sink.whole > 0 && sink.is_live() { sink.release(sink.whole) } else { Ok(()) })
    }

    /// Writes all bytes, and meets the errors that a full disk would give the commit. It replaces nothing yet.
    pub fn finish(&mut self) -> io::Result<()> {
        self.write_or_abandon(|sink| {
            // An archive of nothing is an empty member, since gzip and zstd refuse an empty file.
            let lacks_member = !sink.has_written && sink.destination.appended().is_none_or(|file| file.is_empty());
            if !sink.buffer.is_empty() || sink.member.is_some() || sink.archive.is_some() && lacks_member {
                sink.release(sink.buffer.len())?;
            }
            sink.waiting.take().map_or(Ok(()), |mut waiting| waiting.copy_to(sink.destination.writer()))?;
            if let OpenDestination::File(target) = &sink.destination {
                target.sync()
            } else {
                sink.destination.writer().flush()
            }
        })
    }

    /// Gives the files that are replaced their names, once all the sinks have been [finished](Self::finish).
    pub fn commit_all(sinks: impl IntoIterator<Item = Self>) -> io::Result<()> {
        let mut staged = sinks.into_iter().filter(|sink| !sink.is_live()).peekable();
        let replace = |sink: Self| match sink.destination {
            OpenDestination::File(target) => target.replace().map_err(|error| blame(&sink.name, error)),
            _ => Ok(()),
        };
        if staged.peek().is_some() { unless_ending(|| staged.try_for_each(replace)) } else { Ok(()) }
    }

    /// Replaces no file before all the sinks are written.
    pub fn finish_and_commit(mut sinks: Vec<Self>) -> io::Result<()> {
        sinks.iter_mut().try_for_each(Self::finish)?;
        Self::commit_all(sinks)
    }

    /// Runs a step that writes. If it fails, a file that is appended to loses the part of a document that it has got.
    fn write_or_abandon(&mut self, step: impl FnOnce(&mut Self) -> io::Result<()>) -> io::Result<()> {
        let outcome = if self.has_failed { Err(io::Error::other("an earlier write failed")) } else { step(self) };
        outcome.map_err(|error| {
            self.has_failed = true;
            self.destination.appended().into_iter().for_each(Appended::abandon_turn);
            blame(&self.name, error)
        })
    }

    /// Makes room in the buffer. A live destination gets the start of a document only if that fills the buffer alone.
    fn make_room(&mut self) -> io::Result<()> {
        if self.is_live() && self.whole > 0 {
            return self.release(self.whole);
        }
        self.is_within_document = self.is_live();
        self.pass_on(self.buffer.len(), false)
    }

    /// Passes on the buffer's first bytes, which end a document, and leaves the destination whole.
    fn release(&mut self, count: usize) -> io::Result<()> {
        self.pass_on(count, true)?;
        self.is_within_document = false;
        self.destination.appended().into_iter().for_each(Appended::end_turn);
        self.destination.writer().flush()
    }

    /// Passes on the buffer's first bytes in one write.
    fn pass_on(&mut self, count: usize, ends_member: bool) -> io::Result<()> {
        // A last line that has not ended would swallow the first document.
        let line_feed: &[u8] =
            if self.destination.appended().map_or(Ok(false), Appended::begin_turn)? { b"\n" } else { b"" };
        let bytes = &self.buffer[..count];
        let out = if let Some(waiting) = &mut self.waiting { waiting } else { self.destination.writer() };
        match self.archive {
            None => [line_feed, bytes].iter().try_for_each(|bytes| out.write_all(bytes))?,
            Some(archive) => {
                let mut member = self.member.take().map_or_else(|| Compressor::begin(archive), Ok)?;
                member.compress(line_feed)?;
                let compressed = member.compress(bytes)?;
                if ends_member {
                    out.write_all(&member.end()?)?;
                } else {
                    out.write_all(compressed)?;
                    compressed.clear();
                    self.member = Some(member);
                }
            }
        }
        self.buffer.drain(..count);
        (self.whole, self.has_written) = (0, true);
        Ok(())
    }
}

impl Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.buffer.len() == BUFFER && !bytes.is_empty() {
            self.write_or_abandon(Self::make_room)?;
        }
        let count = bytes.len().min(BUFFER - self.buffer.len());
        self.buffer.reserve_exact(BUFFER - self.buffer.len());
        self.buffer.extend_from_slice(&bytes[..count]);
        Ok(count)
    }

    /// Does nothing: see [`write_out`](Sink::write_out). A flush for each of many lines would spoil the compression.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl OpenDestination<'_> {
    fn appended(&mut self) -> Option<&mut Appended> {
        if let OpenDestination::Appended(file) = self { Some(file) } else { None }
    }

    fn writer(&mut self) -> &mut dyn Write {
        match self {
            OpenDestination::File(target) => target,
            OpenDestination::Appended(file) => file,
            OpenDestination::Stream(stream) => stream,
        }
    }
}

impl Compressor {
    fn begin(archive: Archive) -> io::Result<Self> {
        if archive == Archive::Gzip {
            return Ok(Self::Gzip(GzEncoder::new(Vec::new(), flate2::Compression::default())));
        }
        let mut encoder = zstd::Encoder::new(Vec::new(), zstd::DEFAULT_COMPRESSION_LEVEL)?;
        encoder.include_checksum(true)?;
        Ok(Self::Zstd(encoder))
    }

    /// Takes the bytes, and returns the output so far.
    fn compress(&mut self, bytes: &[u8]) -> io::Result<&mut Vec<u8>> {
        match self {
            Self::Gzip(encoder) => encoder.write_all(bytes).map(|()| encoder.get_mut()),
            Self::Zstd(encoder) => encoder.write_all(bytes).map(|()| encoder.get_mut()),
        }
    }

    fn end(self) -> io::Result<Vec<u8>> {
        match self {
            Self::Gzip(encoder) => encoder.finish(),
            Self::Zstd(encoder) => encoder.finish(),
        }
    }
}

/// The compression that a name asks for. Refuses a name that promises a compression which is only read.
fn compression(path: &Path) -> io::Result<Option<Archive>> {
    match &*path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase() {
        "xz" | "bz2" | "bzip2" => {
            Err(refusal(format!("{} must be named .gz or .zst to be compressed", path.display())))
        }
        "gz" | "gzip" => Ok(Some(Archive::Gzip)),
        "zst" | "zstd" => Ok(Some(Archive::Zstd)),
        _ => Ok(None),
    }
}

/// Names the destination in an error, unless that is a refusal, which speaks for itself.
fn blame(name: &Option<String>, error: io::Error) -> io::Error {
    match name {
        Some(name) if error.kind() != ErrorKind::InvalidInput || error.raw_os_error().is_some() => {
            io::Error::new(error.kind(), format!("cannot write {name}: {error}"))
        }
        _ => error,
    }
}
