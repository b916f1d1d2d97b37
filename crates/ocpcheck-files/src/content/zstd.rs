use super::codec::{Codec, Step, by_blocks};
use std::io::{self, ErrorKind};
use zstd::zstd_safe::zstd_sys::ZSTD_ErrorCode;
use zstd::zstd_safe::{self, DCtx, DParameter, ErrorCode, InBuffer, OutBuffer, ResetDirective};

const MAX_HEADER: usize = 18;

pub(super) struct Zstd {
    decoder: DCtx<'static>,
    /// The frame's first bytes, which have its header.
    header: Vec<u8>,
    /// How many bytes of the frame have been read.
    read: u64,
    /// Whether the decoder may hold output. It fails if it is asked for some too often in vain.
    may_have_output: bool,
}

impl Zstd {
    pub fn new(largest_window: u64) -> io::Result<Self> {
        let mut decoder = DCtx::try_create().ok_or(ErrorKind::OutOfMemory)?;
        decoder.set_parameter(DParameter::WindowLogMax(largest_window.ilog2())).map_err(explain)?;
        Ok(Self { decoder, header: Vec::new(), read: 0, may_have_output: false })
    }
}

impl Codec for Zstd {
    fn step(&mut self, input: &[u8], output: &mut [u8]) -> Step {
        by_blocks(input, output, |input, output| {
            if input.is_empty() && !self.may_have_output {
                return Step { read: 0, written: 0, has_ended: Ok(false) };
            }
            let (known, room) = (self.header.len(), output.len());
            self.header.extend(input.iter().take(MAX_HEADER - known));
            let (mut input, mut output) = (InBuffer::around(input), OutBuffer::around(output));
            match self.decoder.decompress_stream(&mut output, &mut input) {
                Ok(remaining) => {
                    let (read, written) = (input.pos(), output.pos());
                    self.header.truncate(known + read);
                    self.read += read as u64;
                    self.may_have_output = written == room;
                    Step { read, written, has_ended: Ok(remaining == 0) }
                }
                Err(code) => Step { read: 0, written: 0, has_ended: Err(explain(code)) },
            }
        })
    }

    fn reset(&mut self) -> io::Result<()> {
        self.header.clear();
        (self.read, self.may_have_output) = (0, false);
        self.decoder.reset(ResetDirective::SessionOnly).map(drop).map_err(explain)
    }

    /// The header has it, by RFC 8878, section 3.1.1.1.
    fn window(&self) -> u64 {
        match self.header[..] {
            [0x28, _, _, _, flags, ..] if flags & 0x20 != 0 => {
                zstd_safe::get_frame_content_size(&self.header).ok().flatten().unwrap_or(0).min(u64::MAX / 16)
            }
            [0x28, _, _, _, _, descriptor, ..] => (8 + u64::from(descriptor & 7)) << (7 + (descriptor >> 3)),
            _ => 0,
        }
    }

    fn skipping(&self) -> u64 {
        let [0x50..=0x5F, _, _, _, a, b, c, d, ..] = self.header[..] else { return 0 };
        (8 + u64::from(u32::from_le_bytes([a, b, c, d]))).saturating_sub(self.read)
    }

    /// Zeros are no valid end of a stream of codes, so a block that they complete is right, or has them as NUL bytes.
    fn vouches_for_output(&mut self, has_failed: bool) -> bool {
        !has_failed
    }
}

fn explain(code: ErrorCode) -> io::Error {
    // The library returns its codes negated.
    let is = |known: ZSTD_ErrorCode| code == (known as usize).wrapping_neg();
    if is(ZSTD_ErrorCode::ZSTD_error_dictionary_wrong) {
        let message = "it was compressed with a zstd dictionary; pipe it through `zstd -dc -D DICTIONARY`";
        io::Error::new(ErrorKind::Unsupported, message)
    } else if is(ZSTD_ErrorCode::ZSTD_error_memory_allocation)
        || is(ZSTD_ErrorCode::ZSTD_error_frameParameter_windowTooLarge)
    {
        io::Error::new(ErrorKind::OutOfMemory, "there is no memory for its zstd window")
    } else {
        io::Error::other(zstd_safe::get_error_name(code))
    }
}
