use super::codec::{Codec, MIB, Step, TABLES};
use crate::wording::window_too_large;
use liblzma::stream::{Action, Error, Status, Stream};
use std::io::{self, ErrorKind};

/// From this budget on, a dictionary may take a quarter of it. xz uses 8 MiB by default, even for a small file.
const ROOMY_BUDGET: u64 = 32 * MIB;

/// The sizes that the format can give a dictionary, from 2 MiB to 2 GiB.
fn dictionaries() -> impl Iterator<Item = u64> {
    (0..=20).map(|step| ((2 + step % 2) * MIB) << (step / 2))
}

/// The largest dictionary that this budget allows.
pub(super) fn window(max_memory: u64) -> u64 {
    let share = max_memory / if max_memory >= ROOMY_BUDGET { 4 } else { 8 };
    dictionaries().take_while(|&size| size <= share).last().unwrap_or(2 * MIB)
}

pub(super) struct Xz {
    /// The decoder. It is `None` between members, so that two dictionaries are never held.
    stream: Option<Stream>,
    window: u64,
    least_advised: u64,
    /// How many zeros in a row have been read since the last output.
    quiet_zeros: usize,
}

impl Xz {
    pub fn new(window: u64, least_advised: u64) -> Self {
        Self { stream: None, window, least_advised, quiet_zeros: 0 }
    }
}

impl Codec for Xz {
    fn step(&mut self, input: &[u8], output: &mut [u8]) -> Step {
        let stream = match &mut self.stream {
            Some(stream) => stream,
            none => match Stream::new_stream_decoder(self.window + TABLES, 0) {
                Ok(stream) => none.insert(stream),
                Err(error) => return Step { read: 0, written: 0, has_ended: Err(explain(error)) },
            },
        };
        let input = if let [0, ..] = input { &input[..1] } else { input };
        let (read, written) = (stream.total_in(), stream.total_out());
        let has_ended = match stream.process(input, output, Action::Run) {
            Ok(status) => Ok(status == Status::StreamEnd),
            Err(Error::MemLimit) => Err(too_large(stream, self.least_advised)),
            Err(error) => Err(explain(error)),
        };
        let (read, written) = ((stream.total_in() - read) as usize, (stream.total_out() - written) as usize);
        self.quiet_zeros = if written == 0 && matches!(input, [] | [0]) { self.quiet_zeros + read } else { 0 };
        Step { read, written, has_ended }
    }

    fn reset(&mut self) -> io::Result<()> {
        self.stream = None;
        Ok(())
    }

    /// A flushed chunk often ends with zeros. Only after a whole chunk does the decoder copy a stored one, or take
    /// more zeros without output than any code has: as the block's end and its checksum of 8 bytes.
    fn vouches_for_output(&mut self, has_failed: bool) -> bool {
        if has_failed {
            return self.quiet_zeros > 8;
        }
        const STORED_CHUNK: &[u8] = b"\x02\x00\x07\xF8\xF9\xFA\xFB\xFC\xFD\xFE\xFF";
        let mut output = [0; 16];
        let step = self.step(STORED_CHUNK, &mut output);
        step.has_ended.is_ok() && output[..step.written] == STORED_CHUNK[3..]
    }
}

fn too_large(stream: &mut Stream, least_advised: u64) -> io::Error {
    // The decoder refuses any limit below what it needs.
    let message = match dictionaries().find(|size| stream.set_memlimit(size + TABLES).is_ok()) {
        Some(size) => {
            let needs = format!("its xz dictionary takes {} MiB, which is too much of the budget", size / MIB);
            window_too_large(&needs, Some((4 * size).max(least_advised)))
        }
        None => window_too_large("its xz dictionary", None),
    };
    io::Error::new(ErrorKind::OutOfMemory, message)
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
