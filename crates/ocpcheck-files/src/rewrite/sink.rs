//! Takes a result to its destination: compressed if its name says so, and out of sight until it is committed.

use super::{Destination, invalid};
use crate::input::{cannot_spill, temp_dir};
use crate::{Input, Target};
use flate2::write::GzEncoder;
use ocpcheck::Options;
use std::io::{self, BufRead, BufReader, Seek, Write};
use std::path::Path;
use tempfile::SpooledTempFile;

/// A result that waits for its verdict stays in memory up to this size, and is then copied in pieces of this size.
const WAITING: usize = 128 << 10;
/// What the compressors take at their default levels.
const GZIP_MEMORY: u64 = 512 << 10;
const ZSTD_MEMORY: u64 = 4 << 20;

/// When a stream, a pipe or a device gets the bytes. A file always gets them when they are committed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Release {
    AtOnce,
    AfterVerdict,
}

/// Dropping it discards the result, as far as that has not been released.
pub(super) enum Sink<'d> {
    Plain(Outlet<'d>),
    Gzip(GzEncoder<Outlet<'d>>),
    Zstd(zstd::Encoder<'static, Outlet<'d>>),
}

pub(super) struct Outlet<'d> {
    end: End<'d>,
    /// The bytes, if they can be neither released nor staged, and the options that chose their folder.
    waiting: Option<Box<(SpooledTempFile, Options)>>,
}

enum End<'d> {
    File(Target),
    Stream(&'d mut dyn Write),
}

impl<'d> Sink<'d> {
    /// For the result of `input`.
    pub fn open_for(input: &Input, to: Destination<'d>, release: Release, options: &Options) -> io::Result<Self> {
        let (extension, end) = match to {
            Destination::File(path) => (extension(path)?, End::File(Target::atomic(path, input)?)),
            Destination::Stream(stream) => (String::new(), End::Stream(stream)),
        };
        let must_wait = release == Release::AfterVerdict && !matches!(&end, End::File(target) if target.is_staged());
        let spool = || Box::new((tempfile::spooled_tempfile_in(WAITING, temp_dir(options)), options.clone()));
        let outlet = Outlet { end, waiting: must_wait.then(spool) };
        Ok(match &*extension {
            "gz" | "gzip" => Self::Gzip(GzEncoder::new(outlet, flate2::Compression::default())),
            "zst" | "zstd" => {
                let mut encoder = zstd::Encoder::new(outlet, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                Self::Zstd(encoder)
            }
            _ => Self::Plain(outlet),
        })
    }

    /// What it takes of the budget.
    pub fn memory(&self) -> u64 {
        let compressor = match self {
            Self::Plain(_) => 0,
            Self::Gzip(_) => GZIP_MEMORY,
            Self::Zstd(_) => ZSTD_MEMORY,
        };
        compressor + 2 * WAITING as u64
    }

    pub fn commit(self) -> io::Result<()> {
        let Outlet { mut end, waiting } = match self {
            Self::Plain(outlet) => outlet,
            Self::Gzip(encoder) => encoder.finish()?,
            Self::Zstd(encoder) => encoder.finish()?,
        };
        if let Some((mut spool, _)) = waiting.map(|waiting| *waiting) {
            spool.rewind()?;
            let mut spool = BufReader::with_capacity(WAITING, spool);
            while let bytes @ [_, ..] = spool.fill_buf()? {
                let count = bytes.len();
                end.writer().write_all(bytes)?;
                spool.consume(count);
            }
        }
        match end {
            End::File(target) => target.commit(),
            End::Stream(stream) => stream.flush(),
        }
    }
}

/// In lower case. Refuses a name that promises a compression which is only read.
fn extension(path: &Path) -> io::Result<String> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    match &*extension {
        "xz" | "bz2" | "bzip2" => {
            Err(invalid(format!("{} must be named .gz or .zst to be compressed", path.display())))
        }
        _ => Ok(extension),
    }
}

impl End<'_> {
    fn writer(&mut self) -> &mut dyn Write {
        match self {
            End::File(target) => target,
            End::Stream(stream) => stream,
        }
    }
}

impl Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Plain(outlet) => outlet.write(bytes),
            Self::Gzip(encoder) => encoder.write(bytes),
            Self::Zstd(encoder) => encoder.write(bytes),
        }
    }

    /// Committing flushes. Doing so after each of many lines would cost writes, and spoil the compression.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Write for Outlet<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.waiting.as_deref_mut() {
            Some((spool, options)) => spool.write(bytes).map_err(|error| cannot_spill("the result", options, &error)),
            None => self.end.writer().write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
