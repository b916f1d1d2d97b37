use std::io::{self, BufRead, ErrorKind, Read};
use zstd::stream::raw::{DParameter, Decoder, Operation};
use zstd::zstd_safe::{self, zstd_sys::ZSTD_ErrorCode};

const MAX_HEADER: usize = 18;
const MAX_WINDOW: u64 = 1 << 31;

/// Reads frame after frame, and keeps each frame's header, so that a refusal can name the budget that would do.
pub(super) struct Zstd<R> {
    reader: R,
    decoder: Decoder<'static>,
    /// Empty between frames.
    header: Vec<u8>,
    /// The last read filled its buffer within a frame, so the decoder may hold more.
    has_output: bool,
}

impl<R: BufRead> Zstd<R> {
    pub fn new(reader: R, window: u64) -> io::Result<Self> {
        let mut decoder = Decoder::new()?;
        decoder.set_parameter(DParameter::WindowLogMax(window.ilog2()))?;
        Ok(Self { reader, decoder, header: Vec::new(), has_output: false })
    }
}

impl<R: BufRead> Read for Zstd<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !buffer.is_empty() {
            let input = if self.has_output { &[] } else { self.reader.fill_buf()? };
            if input.is_empty() && !self.has_output {
                return if self.header.is_empty() { Ok(0) } else { Err(ErrorKind::UnexpectedEof.into()) };
            }
            let known = self.header.len();
            self.header.extend(input.iter().take(MAX_HEADER - known));
            let step = self.decoder.run_on_buffers(input, buffer).map_err(|error| explain(error, &self.header))?;
            self.reader.consume(step.bytes_read);
            self.header.truncate(if step.remaining == 0 { 0 } else { known + step.bytes_read });
            self.has_output = step.remaining > 0 && step.bytes_written == buffer.len();
            if step.bytes_written > 0 {
                return Ok(step.bytes_written);
            }
        }
        Ok(0)
    }
}

/// The window that a frame asks for, by RFC 8878, section 3.1.1.1.
fn window(header: &[u8]) -> Option<u64> {
    let is_single_segment = header.get(4)? & 0x20 != 0;
    if is_single_segment {
        return zstd_safe::get_frame_content_size(header).ok()?;
    }
    let descriptor = u64::from(*header.get(5)?);
    let base = 1 << (10 + (descriptor >> 3));
    Some(base + base / 8 * (descriptor & 7))
}

fn explain(error: io::Error, header: &[u8]) -> io::Error {
    let is = |code: ZSTD_ErrorCode| error.to_string() == zstd_safe::get_error_name((code as usize).wrapping_neg());
    if is(ZSTD_ErrorCode::ZSTD_error_dictionary_wrong) {
        let message = "it was compressed with a zstd dictionary; pipe it through `zstd -dc -D DICTIONARY`";
        io::Error::new(ErrorKind::Unsupported, message)
    } else if is(ZSTD_ErrorCode::ZSTD_error_memory_allocation) {
        io::Error::new(ErrorKind::OutOfMemory, "there is no memory for its zstd window")
    } else if is(ZSTD_ErrorCode::ZSTD_error_frameParameter_windowTooLarge) {
        let message = match window(header).filter(|&window| window <= MAX_WINDOW) {
            Some(window) => {
                let mib = window.next_power_of_two() >> 20;
                format!(
                    "its zstd window takes {mib} MiB, and may have an eighth of the budget; use --max-memory {}MiB",
                    8 * mib
                )
            }
            None => "its zstd window is over 2 GiB, which no --max-memory allows".into(),
        };
        io::Error::new(ErrorKind::OutOfMemory, message)
    } else {
        error
    }
}
