use super::codec::{Codec, Step, by_blocks};
use bzip2::{Decompress, Status};
use std::io::{self, ErrorKind};

/// After the signature and the level, a member has the mark of a block or of its end.
const MARKS: [&[u8]; 2] = [b"1AY&SY", b"\x17\x72\x45\x38\x50\x90"];
pub(super) const HEADER: usize = 10;

pub(super) fn is_header(bytes: &[u8]) -> bool {
    matches!(bytes, [b'B', b'Z', b'h', b'1'..=b'9', rest @ ..] if MARKS.iter().any(|mark| rest.starts_with(mark)))
}

pub(super) struct Bzip2(Option<Decompress>);

impl Bzip2 {
    pub fn new() -> Self {
        Self(None)
    }
}

impl Codec for Bzip2 {
    fn step(&mut self, input: &[u8], output: &mut [u8]) -> Step {
        let decoder = self.0.get_or_insert_with(|| Decompress::new(false));
        by_blocks(input, output, |input, output| {
            let (read, written) = (decoder.total_in(), decoder.total_out());
            let has_ended = match decoder.decompress(input, output) {
                Ok(Status::MemNeeded) => Err(io::Error::new(ErrorKind::OutOfMemory, "there is no memory for bzip2")),
                Ok(status) => Ok(status == Status::StreamEnd),
                Err(error) => Err(io::Error::other(error.to_string().trim_start_matches("bzip2: ").to_owned())),
            };
            let (read, written) = ((decoder.total_in() - read) as usize, (decoder.total_out() - written) as usize);
            Step { read, written, has_ended }
        })
    }

    fn reset(&mut self) -> io::Result<()> {
        self.0 = None;
        Ok(())
    }
}
