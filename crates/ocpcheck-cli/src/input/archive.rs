//! gzip and zstd, recognised by their first bytes.

use super::Failing;
use flate2::read::MultiGzDecoder;
use std::io::{self, ErrorKind, Read};
use zstd::zstd_safe::{self, zstd_sys::ZSTD_ErrorCode};

/// The largest zstd window that a memory budget allows.
#[derive(Clone, Copy)]
pub struct Window {
    log: u32,
}

impl Window {
    pub fn within(max_memory: u64) -> Self {
        Self { log: (max_memory / 8).clamp(1 << 21, 1 << 31).ilog2() }
    }

    fn bytes(self) -> u64 {
        1 << self.log
    }
}

#[derive(Clone, Copy)]
pub enum Archive {
    Gzip,
    Zstd,
}

impl Archive {
    pub fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x1F, 0x8B, ..] => Some(Archive::Gzip),
            // The second is a skippable frame, with which pzstd starts.
            [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => Some(Archive::Zstd),
            // No JSON starts so: these are archives that are cut off within their first bytes.
            [0x1F] => Some(Archive::Gzip),
            [0x28] | [0x28, 0xB5] | [0x28, 0xB5, 0x2F] => Some(Archive::Zstd),
            _ => None,
        }
    }

    /// Looks at the first bytes, and returns a reader that still has them.
    pub fn sniff(mut reader: Box<dyn Read + Send>) -> (Option<Self>, Box<dyn Read + Send>) {
        let mut head = Vec::new();
        if let Err(error) = reader.by_ref().take(4).read_to_end(&mut head) {
            reader = Box::new(Failing(error));
        }
        (Self::of(&head), Box::new(io::Cursor::new(head).chain(reader)))
    }

    /// What decompressing takes, buffers included.
    pub fn memory(self, window: Window) -> u64 {
        (1 << 20) + if let Archive::Zstd = self { window.bytes() } else { 0 }
    }

    pub fn decode<'r>(self, reader: impl Read + Send + 'r, window: Window) -> impl Read + Send + 'r {
        let inner: io::Result<Box<dyn Read + Send>> = match self {
            Archive::Gzip => Ok(Box::new(MultiGzDecoder::new(reader))),
            Archive::Zstd => zstd::Decoder::new(reader)
                .and_then(|mut decoder| decoder.window_log_max(window.log).map(|()| Box::new(decoder) as _)),
        };
        Decoder { inner: inner.unwrap_or_else(|error| Box::new(Failing(error))), archive: self, window }
    }
}

/// Gives a decompressor's errors the kinds that the validator understands.
struct Decoder<'r> {
    inner: Box<dyn Read + Send + 'r>,
    archive: Archive,
    window: Window,
}

impl Read for Decoder<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).map_err(|error| {
            let name = if let Archive::Gzip = self.archive { "gzip" } else { "zstd" };
            let too_large = (ZSTD_ErrorCode::ZSTD_error_frameParameter_windowTooLarge as usize).wrapping_neg();
            if error.raw_os_error().is_some() {
                error
            } else if error.kind() == ErrorKind::UnexpectedEof {
                io::Error::new(ErrorKind::UnexpectedEof, format!("the {name} archive ends early"))
            } else if error.to_string() == zstd_safe::get_error_name(too_large) {
                let message = format!(
                    "its zstd window is over {} MiB; set --max-memory to 8 times the window: 64MiB for level 19, 1GiB for --long",
                    self.window.bytes() >> 20
                );
                io::Error::new(ErrorKind::OutOfMemory, message)
            } else {
                io::Error::new(ErrorKind::InvalidData, format!("{name}: {error}"))
            }
        })
    }
}
