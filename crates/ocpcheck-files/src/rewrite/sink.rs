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

#[derive(Clone, Copy)]
enum Compression {
    None,
    Gzip,
    Zstd,
}

/// A result on its way. Dropping it discards the result, as far as that has not been released.
pub(crate) enum Sink<'d> {
    Plain(Outlet<'d>),
    Gzip(GzEncoder<Outlet<'d>>),
    Zstd(zstd::Encoder<'static, Outlet<'d>>),
}

pub(crate) struct Outlet<'d> {
    end: End<'d>,
    /// The bytes, if they can be neither released nor staged, and the options that chose their folder.
    waiting: Option<Box<(SpooledTempFile, Options)>>,
}

enum End<'d> {
    File(Target),
    Stream(&'d mut dyn Write),
}

impl<'d> Sink<'d> {
    /// A sink for the result of `input`.
    pub(super) fn open_for(
        input: &Input,
        to: Destination<'d>,
        release: Release,
        options: &Options,
    ) -> io::Result<Self> {
        let (compression, end) = End::open(to, |path| Target::atomic(path, input))?;
        let must_wait = release == Release::AfterVerdict && !end.is_staged();
        let spool = || Box::new((tempfile::spooled_tempfile_in(WAITING, temp_dir(options)), options.clone()));
        Self::new(compression, Outlet { end, waiting: must_wait.then(spool) })
    }

    /// A sink whose bytes do not wait. `target` opens a file.
    pub fn open(to: Destination<'d>, target: impl FnOnce(&Path) -> io::Result<Target>) -> io::Result<Self> {
        let (compression, end) = End::open(to, target)?;
        Self::new(compression, Outlet { end, waiting: None })
    }

    fn new(compression: Compression, outlet: Outlet<'d>) -> io::Result<Self> {
        Ok(match compression {
            Compression::None => Self::Plain(outlet),
            Compression::Gzip => Self::Gzip(GzEncoder::new(outlet, flate2::Compression::default())),
            Compression::Zstd => {
                let mut encoder = zstd::Encoder::new(outlet, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                Self::Zstd(encoder)
            }
        })
    }

    fn parts(&self) -> (Compression, &Outlet<'d>) {
        match self {
            Self::Plain(outlet) => (Compression::None, outlet),
            Self::Gzip(encoder) => (Compression::Gzip, encoder.get_ref()),
            Self::Zstd(encoder) => (Compression::Zstd, encoder.get_ref()),
        }
    }

    pub fn is_compressed(&self) -> bool {
        !matches!(self, Self::Plain(_))
    }

    /// Whether the destination gets nothing before the commit.
    pub fn is_staged(&self) -> bool {
        self.parts().1.end.is_staged()
    }

    /// Hands all bytes so far to a destination that is not staged. An archive's member ends here, so that the file is
    /// whole whenever the process ends, and can be appended to.
    pub fn write_out(self) -> io::Result<Self> {
        if self.is_staged() {
            return Ok(self);
        }
        let (compression, mut outlet) = (self.parts().0, self.finish()?);
        outlet.end.writer().flush()?;
        Self::new(compression, outlet)
    }

    /// What the sink takes of the budget.
    pub fn memory(&self) -> u64 {
        let compressor = match self {
            Self::Plain(_) => 0,
            Self::Gzip(_) => GZIP_MEMORY,
            Self::Zstd(_) => ZSTD_MEMORY,
        };
        compressor + 2 * WAITING as u64
    }

    /// Ends the compression.
    pub fn finish(self) -> io::Result<Outlet<'d>> {
        match self {
            Self::Plain(outlet) => Ok(outlet),
            Self::Gzip(encoder) => encoder.finish(),
            Self::Zstd(encoder) => encoder.finish(),
        }
    }

    pub fn commit(self) -> io::Result<()> {
        self.finish()?.commit()
    }
}

impl Outlet<'_> {
    /// Meets the errors that a full disk would give the commit, and replaces nothing yet.
    pub fn sync(mut self) -> io::Result<Self> {
        match &mut self.end {
            End::File(target) => target.sync()?,
            End::Stream(stream) => stream.flush()?,
        }
        Ok(self)
    }

    pub fn commit(self) -> io::Result<()> {
        let Self { mut end, waiting } = self;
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

/// The compression that a name asks for. Refuses a name that promises a compression which is only read.
fn compression(path: &Path) -> io::Result<Compression> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    match &*extension {
        "xz" | "bz2" | "bzip2" => {
            Err(invalid(format!("{} must be named .gz or .zst to be compressed", path.display())))
        }
        "gz" | "gzip" => Ok(Compression::Gzip),
        "zst" | "zstd" => Ok(Compression::Zstd),
        _ => Ok(Compression::None),
    }
}

impl<'d> End<'d> {
    fn open(to: Destination<'d>, target: impl FnOnce(&Path) -> io::Result<Target>) -> io::Result<(Compression, Self)> {
        Ok(match to {
            Destination::File(path) => (compression(path)?, End::File(target(path)?)),
            Destination::Stream(stream) => (Compression::None, End::Stream(stream)),
        })
    }

    fn is_staged(&self) -> bool {
        matches!(self, End::File(target) if target.is_staged())
    }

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

impl<'d> From<Destination<'d>> for crate::staging::Destination<'d> {
    fn from(to: Destination<'d>) -> Self {
        match to {
            Destination::File(path) => Self::File(path),
            Destination::Stream(stream) => Self::Stream(stream),
        }
    }
}
