//! Looks ahead in compressed bytes, to tell the start of a member from bytes that only have its signature by chance.

use super::Archive;
use super::codecs::DecoderBudget;
use super::compressed::CompressedBytes;
use memchr::memmem;
use std::io::Read;

/// How far a probe looks. zstd's first output may take a block of 128 KiB.
const REACH: usize = 160 << 10;
/// How many bytes of decoded text prove a member. Chance gives neither so many, nor a line of JSON.
const PROOF: usize = 256;
/// How many distinct bytes that text needs, since chance does repeat a few.
const VARIETY: usize = 8;

/// Whether the next bytes start a member, which need not be whole.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum MemberStart {
    No,
    /// Nothing is wrong with the bytes, but there are too few to tell.
    Maybe,
    Yes,
}

pub(super) fn start(
    archive: Archive,
    compressed: &mut CompressedBytes<impl Read>,
    budget: DecoderBudget,
) -> MemberStart {
    if !compressed.is_at_signature() {
        return MemberStart::No;
    }
    match archive {
        Archive::Bzip2 if !is_bzip2_header(compressed.peek(10)) => MemberStart::No,
        // These headers are too long to come by chance.
        Archive::Xz | Archive::Bzip2 => MemberStart::Yes,
        Archive::Gzip | Archive::Zstd => decode_start(archive, compressed, budget),
    }
}

/// After the signature and the level, a member of bzip2 has the mark of a block or of its end.
fn is_bzip2_header(bytes: &[u8]) -> bool {
    matches!(bytes.get(3), Some(b'1'..=b'9'))
        && matches!(bytes.get(4..10), Some(b"1AY&SY" | b"\x17\x72\x45\x38\x50\x90"))
}

/// Tries whether the next bytes decode to text, as far as the next signature or the end.
fn decode_start(archive: Archive, compressed: &mut CompressedBytes<impl Read>, budget: DecoderBudget) -> MemberStart {
    let Ok(mut codec) = archive.codec(budget) else { return MemberStart::No };
    let (mut output, mut written) = ([0; PROOF], 0);
    let (mut read, mut end) = (0, 0);
    while read < REACH {
        let step = codec.step(&compressed.peek(0)[read..end], &mut output[written..]);
        (read, written) = (read + step.read, written + step.written);
        let text = output[..written].split(|byte| (1..b'\t').contains(byte)).next().unwrap_or_default();
        let has_line = memmem::find(text, b"\":").is_some() && memmem::find(text, b"}\n").is_some();
        match step.has_ended {
            _ if has_line || text.len() == PROOF && is_prose(text) => return MemberStart::Yes,
            _ if text.len() < written => return MemberStart::No,
            Ok(true) => return MemberStart::Yes,
            Err(_) => return MemberStart::No,
            Ok(false) if written == PROOF => return MemberStart::Maybe,
            Ok(false) if step.is_stalled() => {
                let (bytes, from) = (compressed.peek(read + 1), read.max(1));
                end = memmem::find(&bytes[from..], archive.signature()).map_or(bytes.len(), |at| from + at);
                if end == read {
                    return MemberStart::Maybe;
                }
            }
            Ok(false) => {}
        }
    }
    MemberStart::No
}

/// Whether bytes are varied UTF-8 without control characters, which may start and end within a character.
fn is_prose(bytes: &[u8]) -> bool {
    let bytes = &bytes[bytes.iter().take(3).take_while(|&&byte| byte & 0xC0 == 0x80).count()..];
    str::from_utf8(bytes).err().is_none_or(|error| error.error_len().is_none())
        && bytes.iter().all(|byte| *byte >= b' ' || byte.is_ascii_whitespace())
        && (0..=u8::MAX).filter(|byte| bytes.contains(byte)).nth(VARIETY - 1).is_some()
}

/// Whether the member that starts here stores another archive, whose members are then not this archive's.
pub(super) fn is_compressed_twice(
    archive: Archive,
    compressed: &mut CompressedBytes<impl Read>,
    budget: DecoderBudget,
) -> bool {
    let Ok(mut codec) = archive.codec(budget) else { return false };
    let (mut output, mut read, mut head) = ([0; 4096], 0, Vec::new());
    while read < REACH {
        let has_ended = compressed.peek(read + 1).len() == read;
        let step = codec.step(&compressed.peek(0)[read..], &mut output);
        read += step.read;
        head.extend(output[..step.written].iter().take(archive.signature().len() - head.len()));
        if step.has_ended.is_err() || !archive.signature().starts_with(&head) || has_ended && step.is_stalled() {
            return false;
        }
        if matches!(step.has_ended, Ok(true)) {
            break;
        }
    }
    head == archive.signature()
}

/// The kind of archive that has the first member in `bytes`, for an input whose very first bytes are damaged.
pub(super) fn find_archive(bytes: &[u8], budget: DecoderBudget) -> Option<Archive> {
    let first_member = |archive: Archive| {
        let mut compressed = CompressedBytes::new(Vec::new(), bytes, None, archive.signature());
        while !compressed.is_at_end() {
            if start(archive, &mut compressed, budget) == MemberStart::Yes {
                return Some((compressed.offset(), archive));
            }
            compressed.skip_portion();
        }
        None
    };
    Archive::ALL.into_iter().filter_map(first_member).min_by_key(|&(offset, _)| offset).map(|(_, archive)| archive)
}
