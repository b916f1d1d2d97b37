//! gzip, zstd, xz and bzip2, recognised by their first bytes.

use super::Failing;
use super::gzip::Gzip;
use super::zstd::Zstd;
use liblzma::stream::{CONCATENATED, Stream};
use std::io::{self, BufReader, ErrorKind, Read};

const MIB: u64 = 1 << 20;
const READ: usize = 32 << 10;
/// A decoder's tables and buffers, beside its window.
const TABLES: u64 = 384 << 10;
/// Four bytes for each byte of the largest block.
const BZIP2_BLOCK: u64 = 3_600_000;

#[derive(Clone, Copy)]
pub(crate) enum Archive {
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

impl Archive {
    /// How many bytes tell the archives apart. No JSON starts as one does.
    pub const MAGIC: usize = 4;

    /// Fewer bytes than a whole signature are an archive that is cut off.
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

    fn name(self) -> &'static str {
        match self {
            Archive::Gzip => "gzip",
            Archive::Zstd => "zstd",
            Archive::Xz => "xz",
            Archive::Bzip2 => "bzip2",
        }
    }

    /// The most earlier output that the decoder may keep under this budget.
    fn window(self, max_memory: u64) -> u64 {
        let share = |parts: u64| 1 << (max_memory / parts).clamp(2 * MIB, 2048 * MIB).ilog2();
        match self {
            Archive::Gzip => 0,
            // xz uses 8 MiB by default, even for a small file.
            Archive::Xz if max_memory >= 32 * MIB => share(4),
            Archive::Xz | Archive::Zstd => share(8),
            Archive::Bzip2 => BZIP2_BLOCK,
        }
    }

    pub fn memory(self, max_memory: u64) -> u64 {
        self.window(max_memory) + if let Archive::Zstd | Archive::Xz = self { TABLES } else { TABLES / 3 }
    }

    pub fn decode<'r>(self, reader: impl Read + Send + 'r, max_memory: u64) -> impl Read + Send + 'r {
        let (reader, window) = (BufReader::with_capacity(READ, Packed(reader)), self.window(max_memory));
        let inner: io::Result<Box<dyn Read + Send>> = match self {
            Archive::Gzip => Ok(Box::new(Gzip::new(reader))),
            Archive::Zstd => Zstd::new(reader, window).map(|decoder| Box::new(decoder) as _),
            Archive::Xz => Stream::new_stream_decoder(window + TABLES, CONCATENATED)
                .map(|stream| Box::new(liblzma::bufread::XzDecoder::new_stream(reader, stream)) as _)
                .map_err(io::Error::from),
            Archive::Bzip2 => Ok(Box::new(bzip2::bufread::MultiBzDecoder::new(reader))),
        };
        Decoder { inner: inner.unwrap_or_else(|error| Box::new(Failing(error))), archive: self, window }
    }
}

/// Marks the errors of the reader under a decoder, which say nothing about the archive.
struct Packed<R>(R);

#[derive(Debug)]
struct ReadError(io::Error);

impl std::fmt::Display for ReadError {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(out)
    }
}

impl std::error::Error for ReadError {}

impl<R: Read> Read for Packed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.0.read(buffer) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                read => return read.map_err(|error| io::Error::other(ReadError(error))),
            }
        }
    }
}

/// Gives a decompressor's errors the kinds that the validator understands.
struct Decoder<'r> {
    inner: Box<dyn Read + Send + 'r>,
    archive: Archive,
    window: u64,
}

impl Decoder<'_> {
    fn explain(&self, error: io::Error) -> io::Error {
        use liblzma::stream::Error as Xz;
        let error = match error.downcast::<ReadError>() {
            Ok(ReadError(error)) => return error,
            Err(error) => error,
        };
        let name = self.archive.name();
        match (error.kind(), error.get_ref().and_then(|inner| inner.downcast_ref::<Xz>())) {
            (_, Some(Xz::MemLimit)) => {
                let advice = "set --max-memory to 4 times the dictionary: 32MiB for xz's default, 256MiB for -9";
                let message = format!("its xz dictionary is over {} MiB; {advice}", self.window / MIB);
                io::Error::new(ErrorKind::OutOfMemory, message)
            }
            (_, Some(Xz::Mem)) => io::Error::new(ErrorKind::OutOfMemory, "there is no memory for its xz dictionary"),
            (_, Some(Xz::Options)) => io::Error::other("it has an xz filter that is not built in; use `xz -dc`"),
            (ErrorKind::UnexpectedEof, _) => io::Error::new(error.kind(), format!("the {name} archive ends early")),
            (ErrorKind::OutOfMemory | ErrorKind::Unsupported, _) => error,
            _ => {
                let cause = error.to_string();
                io::Error::new(ErrorKind::InvalidData, format!("{name}: {}", cause.trim_start_matches("bzip2: ")))
            }
        }
    }
}

impl Read for Decoder<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).map_err(|error| self.explain(error))
    }
}
