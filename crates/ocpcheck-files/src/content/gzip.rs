use super::codec::{Codec, Step};
use flate2::{Decompress, FlushDecompress, Status};
use std::io;

const WINDOW_BITS: u8 = 15;

pub(super) struct Gzip(Decompress);

impl Gzip {
    pub fn new() -> Self {
        Self(Decompress::new_gzip(WINDOW_BITS))
    }
}

impl Codec for Gzip {
    fn step(&mut self, input: &[u8], output: &mut [u8]) -> Step {
        let (read, written) = (self.0.total_in(), self.0.total_out());
        let status = self.0.decompress(input, output, FlushDecompress::None);
        Step {
            read: (self.0.total_in() - read) as usize,
            written: (self.0.total_out() - written) as usize,
            has_ended: match status {
                Ok(status) => Ok(status == Status::StreamEnd),
                Err(error) => Err(io::Error::other(error.message().unwrap_or("invalid data").to_owned())),
            },
        }
    }

    fn reset(&mut self) -> io::Result<()> {
        *self = Self::new();
        Ok(())
    }
}
