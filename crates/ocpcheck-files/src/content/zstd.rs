use super::codec::{Codec, Step, by_blocks};
use crate::wording::window_too_large;
use std::io::{self, ErrorKind};
use zstd::stream::raw::{DParameter, Decoder, Operation};
use zstd::zstd_safe::{self, zstd_sys::ZSTD_ErrorCode};

const MAX_HEADER: usize = 18;
const MAX_WINDOW: u64 = 1 << 31;

pub(super) struct Zstd {
    decoder: Decoder<'static>,
    /// The frame's header, so that a refusal can name the budget that would do.
    header: Vec<u8>,
    /// Whether the decoder may hold output. It fails if it is asked for some too often in vain.
    may_have_output: bool,
    least_advised: u64,
}

impl Zstd {
    pub fn new(window: u64, least_advised: u64) -> io::Result<Self> {
        let mut decoder = Decoder::new()?;
        decoder.set_parameter(DParameter::WindowLogMax(window.ilog2()))?;
        Ok(Self { decoder, header: Vec::new(), may_have_output: false, least_advised })
    }
}

impl Codec for Zstd {
    fn step(&mut self, input: &[u8], output: &mut [u8]) -> Step {
        by_blocks(input, output, |input, output| {
            if input.is_empty() && !self.may_have_output {
                return Step { read: 0, written: 0, has_ended: Ok(false) };
            }
            let known = self.header.len();
            self.header.extend(input.iter().take(MAX_HEADER - known));
            match self.decoder.run_on_buffers(input, output) {
                Ok(status) => {
                    self.header.truncate(known + status.bytes_read);
                    self.may_have_output = status.bytes_written == output.len();
                    Step {
                        read: status.bytes_read,
                        written: status.bytes_written,
                        has_ended: Ok(status.remaining == 0),
                    }
                }
                Err(error) => {
                    Step { read: 0, written: 0, has_ended: Err(explain(error, &self.header, self.least_advised)) }
                }
            }
        })
    }

    fn reset(&mut self) -> io::Result<()> {
        self.header.clear();
        self.may_have_output = false;
        self.decoder.reinit()
    }

    fn may_be_last_check(&self, error: &io::Error) -> bool {
        has_code(error, ZSTD_ErrorCode::ZSTD_error_checksum_wrong)
    }

    /// Zeros are no valid end of a stream of codes, so a block that they complete is right, or has them as NUL bytes.
    fn vouches_for_output(&mut self, has_failed: bool) -> bool {
        !has_failed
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

fn has_code(error: &io::Error, code: ZSTD_ErrorCode) -> bool {
    error.to_string() == zstd_safe::get_error_name((code as usize).wrapping_neg())
}

fn explain(error: io::Error, header: &[u8], least_advised: u64) -> io::Error {
    let is = |code| has_code(&error, code);
    if is(ZSTD_ErrorCode::ZSTD_error_dictionary_wrong) {
        let message = "it was compressed with a zstd dictionary; pipe it through `zstd -dc -D DICTIONARY`";
        io::Error::new(ErrorKind::Unsupported, message)
    } else if is(ZSTD_ErrorCode::ZSTD_error_memory_allocation) {
        io::Error::new(ErrorKind::OutOfMemory, "there is no memory for its zstd window")
    } else if is(ZSTD_ErrorCode::ZSTD_error_frameParameter_windowTooLarge) {
        let message = match window(header).filter(|&window| window <= MAX_WINDOW) {
            Some(window) => {
                let mib = window.next_power_of_two() >> 20;
                let needs = format!("its zstd window takes {mib} MiB, and may have an eighth of the budget");
                window_too_large(&needs, Some(((8 * mib) << 20).max(least_advised)))
            }
            None => window_too_large("its zstd window", None),
        };
        io::Error::new(ErrorKind::OutOfMemory, message)
    } else {
        error
    }
}
