//! Keeps the NUL bytes that a crash leaves after a cut archive from being taken for its content.
//!
//! To gzip and xz they are valid codes, which often repeat earlier text, and so would make up whole records.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A whole gzip file ends with up to this many zeros, which are part of its length.
const OWN_ZEROS: u64 = 3;
const READ: usize = 32 << 10;

/// The compressed bytes. Zeros are held back until it is known whether anything follows them.
pub(super) struct Padded<R> {
    reader: BufReader<R>,
    zeros: u64,
    is_in_padding: Arc<AtomicBool>,
}

/// The decoder's output, up to where it starts to come from the padding.
struct Guarded<D> {
    decoder: D,
    is_in_padding: Arc<AtomicBool>,
}

/// Padding after a whole archive gives no output, and so goes unnoticed.
pub(super) fn guard<R: Read, D: Read>(reader: R, decode: impl FnOnce(Padded<R>) -> D) -> impl Read {
    let (reader, is_in_padding) = (BufReader::with_capacity(READ, reader), Arc::<AtomicBool>::default());
    Guarded { decoder: decode(Padded { reader, zeros: 0, is_in_padding: is_in_padding.clone() }), is_in_padding }
}

impl<R: Read> Read for Padded<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        loop {
            let bytes = self.reader.fill_buf()?;
            match bytes.iter().rposition(|&byte| byte != 0) {
                Some(last) if self.zeros == 0 => return (&mut self.reader).take(last as u64 + 1).read(out),
                Some(_) => break,
                None if bytes.is_empty() => {
                    self.is_in_padding.fetch_or(self.zeros > OWN_ZEROS, Relaxed);
                    break;
                }
                None => {
                    let count = bytes.len();
                    self.zeros += count as u64;
                    self.reader.consume(count);
                }
            }
        }
        io::repeat(0).take(self.zeros).read(out).inspect(|&count| self.zeros -= count as u64)
    }
}

impl<D: Read> Read for Guarded<D> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        match self.decoder.read(out) {
            Ok(1..) if self.is_in_padding.load(Relaxed) => {
                Err(io::Error::new(ErrorKind::UnexpectedEof, "the archive ends in NUL bytes, as a crash leaves"))
            }
            read => read,
        }
    }
}
