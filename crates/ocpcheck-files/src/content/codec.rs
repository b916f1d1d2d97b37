//! What the four decompressors have in common.

use std::io;

pub(super) const MIB: u64 = 1 << 20;
/// A decoder's tables and buffers, beside its window.
pub(super) const TABLES: u64 = 384 << 10;

/// Decodes the members of an archive, one after the other, from bytes that it is given.
///
/// The libraries' own readers drop the output of a read that meets an error, and so are not used.
pub(super) trait Codec: Send {
    /// Takes some input, gives some output, or both. Doing neither means that it needs more input.
    fn step(&mut self, input: &[u8], output: &mut [u8]) -> Step;

    /// Gets ready for another member.
    fn reset(&mut self) -> io::Result<()>;

    /// How much earlier output the current member asks the decoder to keep, if that may be more than the budget allows.
    fn window(&self) -> u64 {
        0
    }

    /// How many more bytes the decoder will pass over, as it does those of zstd's skippable frames.
    fn skipping(&self) -> u64 {
        0
    }

    /// Whether all output so far is surely the member's, although the last input was zeros. No step may follow.
    fn vouches_for_output(&mut self, _has_failed: bool) -> bool {
        false
    }
}

pub(super) struct Step {
    pub read: usize,
    /// How many bytes were decoded before any error.
    pub written: usize,
    /// Whether the member has ended, and passed its checks.
    pub has_ended: io::Result<bool>,
}

impl Step {
    pub fn is_stalled(&self) -> bool {
        self.read + self.written == 0 && matches!(self.has_ended, Ok(false))
    }
}

/// Runs a codec that decodes whole blocks. Its output is drained before it gets more input, so that an error in the next
/// block cannot take that output with it, and the input that has been read ends with the block.
pub(super) fn by_blocks(input: &[u8], output: &mut [u8], mut run: impl FnMut(&[u8], &mut [u8]) -> Step) -> Step {
    let drained = run(&[], output);
    if !drained.is_stalled() || input.is_empty() {
        return drained;
    }
    // zstd counts a frame's last byte as read only after the output, so decoding it may look like no progress.
    let fed = run(input, &mut []);
    if fed.is_stalled() { run(&[], output) } else { fed }
}
