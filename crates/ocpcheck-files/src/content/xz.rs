use super::codec::{Codec, MIB, Step, TABLES};
use liblzma::stream::{Action, Error, Status, Stream};
use std::io::{self, ErrorKind};

/// Every budget allows a dictionary of this size.
const SMALL_DICTIONARY: u64 = 2 * MIB;
/// The longest run of zeros that a chunk's codes take without giving output.
const QUIET_CODES: usize = 8;

/// The sizes that the format can give a dictionary, from 2 MiB to 4 GiB.
fn dictionaries() -> impl Iterator<Item = u64> {
    (0..=22).map(|step| ((2 + step % 2) * MIB) << (step / 2))
}

pub(super) struct Xz {
    /// The decoder. It is `None` between members, so that two dictionaries are never held.
    stream: Option<Stream>,
    /// The member's dictionary, unless that is small.
    dictionary: u64,
    largest_dictionary: u64,
    /// How many zeros in a row have been read since the last output.
    quiet_zeros: usize,
}

impl Xz {
    pub fn new(largest_dictionary: u64) -> Self {
        Self { stream: None, dictionary: 0, largest_dictionary, quiet_zeros: 0 }
    }
}

impl Codec for Xz {
    fn step(&mut self, input: &[u8], output: &mut [u8]) -> Step {
        let stream = match &mut self.stream {
            Some(stream) => stream,
            none => match Stream::new_stream_decoder(SMALL_DICTIONARY + TABLES, 0) {
                Ok(stream) => none.insert(stream),
                Err(error) => return Step { read: 0, written: 0, has_ended: Err(explain(error)) },
            },
        };
        let input = if let [0, ..] = input { &input[..1] } else { input };
        let (read, written) = (stream.total_in(), stream.total_out());
        let mut status = stream.process(input, output, Action::Run);
        if let Err(Error::MemLimit) = status {
            // The decoder refuses any limit below what it needs, and goes on once it has that.
            self.dictionary =
                dictionaries().find(|size| stream.set_memlimit(size + TABLES).is_ok()).unwrap_or(u64::MAX / 8);
            status = if self.dictionary <= self.largest_dictionary { Ok(Status::Ok) } else { Err(Error::Mem) };
        }
        let has_ended = status.map(|status| status == Status::StreamEnd).map_err(explain);
        let (read, written) = ((stream.total_in() - read) as usize, (stream.total_out() - written) as usize);
        self.quiet_zeros = if written == 0 && matches!(input, [] | [0]) { self.quiet_zeros + read } else { 0 };
        Step { read, written, has_ended }
    }

    fn reset(&mut self) -> io::Result<()> {
        (self.stream, self.dictionary) = (None, 0);
        Ok(())
    }

    fn window(&self) -> u64 {
        self.dictionary
    }

    /// A flushed chunk often ends with zeros. Only after a whole chunk does the decoder take more zeros without output
    /// than any code has: as the block's end and its checksum of 8 bytes.
    fn vouches_for_output(&mut self, mut has_failed: bool) -> bool {
        while !has_failed && self.quiet_zeros <= QUIET_CODES {
            let step = self.step(&[0], &mut [0]);
            has_failed = step.written > 0 || step.read == 0 || step.has_ended.is_err();
        }
        self.quiet_zeros > QUIET_CODES
    }
}

fn explain(error: Error) -> io::Error {
    match error {
        Error::Mem => io::Error::new(ErrorKind::OutOfMemory, "there is no memory for its xz dictionary"),
        Error::Options => {
            io::Error::new(ErrorKind::Unsupported, "it has an xz filter that is not built in; use `xz -dc`")
        }
        error => io::Error::other(error),
    }
}
