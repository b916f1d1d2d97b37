//! The bare parse of JSON Lines: simd-json's tape for each line, with no check at all.

use simd_json::{Buffers, Tape};

/// Parses each line that ends in `bytes`, in place. Returns how many bytes the well-formed lines have.
pub fn parse_lines(mut bytes: &mut [u8], buffers: &mut Buffers) -> usize {
    let (mut spare, mut parsed) = (Tape::null(), 0);
    while let Some(length) = memchr::memchr(b'\n', bytes) {
        let (line, rest) = bytes.split_at_mut(length + 1);
        let mut tape = spare.reset();
        if simd_json::fill_tape(&mut line[..length], buffers, &mut tape).is_ok() {
            parsed += length;
        }
        (spare, bytes) = (tape.reset(), rest);
    }
    parsed
}
