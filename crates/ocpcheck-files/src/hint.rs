//! Recognises by its first bytes an input that is something other than an OCP document.

use crate::archive::Archive;
use ocpcheck::{Report, Status};
use serde::{Deserialize, Serialize};

/// How many of an input's first bytes a hint looks at.
pub(crate) const HEAD: usize = 512;
pub(crate) const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
pub(crate) const APPLE_DOUBLE: &[u8] = b"\x00\x05\x16\x07";

/// What an input seems to be, if not one OCP document.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Hint {
    /// Another kind of file.
    Foreign(Foreign),
    /// An array of objects.
    Array,
    /// An object that is spread over several lines.
    Pretty,
}

/// A kind of file that is not read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Foreign {
    GitLfsPointer,
    GitAnnexPointer,
    AppleDouble,
    Tar,
    Zip,
    /// 7z, RAR or cpio.
    OtherBundle,
    Lz4,
    Lz4Java,
    HadoopLz4,
    Snappy,
    SnappyJava,
    HadoopSnappy,
    RawSnappy,
    Lzop,
    Compress,
    Lzma,
    Lzip,
    Zlib,
    CompressedTwice,
    JsonSequence,
    ServerSentEvents,
    HttpResponse,
    FramedMessages,
    Markup,
    Table,
    /// No text, and nothing that is known.
    Binary,
}

const SIGNATURES: &[(&[u8], Foreign)] = &[
    (b"version https://git-lfs.", Foreign::GitLfsPointer),
    (b"/annex/objects/", Foreign::GitAnnexPointer),
    (APPLE_DOUBLE, Foreign::AppleDouble),
    (b"PK\x03\x04", Foreign::Zip),
    (b"7z\xBC\xAF\x27\x1C", Foreign::OtherBundle),
    (b"Rar!\x1A\x07", Foreign::OtherBundle),
    (b"070701", Foreign::OtherBundle),
    (b"\x04\x22\x4D\x18", Foreign::Lz4),
    (b"\x02\x21\x4C\x18", Foreign::Lz4),
    (b"LZ4Block", Foreign::Lz4Java),
    (b"\xFF\x06\0\0sNaPpY", Foreign::Snappy),
    (b"\x82SNAPPY\0", Foreign::SnappyJava),
    (b"\x89LZO\0", Foreign::Lzop),
    (b"\x1F\x9D", Foreign::Compress),
    (b"\x5D\x00\x00", Foreign::Lzma),
    (b"LZIP", Foreign::Lzip),
    (b"\x1E{", Foreign::JsonSequence),
    (b"data:", Foreign::ServerSentEvents),
    (b"event:", Foreign::ServerSentEvents),
    (b"HTTP/", Foreign::HttpResponse),
    (b"Content-Length:", Foreign::FramedMessages),
    (b"<!", Foreign::Markup),
    (b"<?xml", Foreign::Markup),
    (b"<html", Foreign::Markup),
    (b"PAR1", Foreign::Table),
    (b"SQLite format 3", Foreign::Table),
];

impl Hint {
    /// Whether a hint could explain this report, so that the first bytes are worth fetching.
    pub fn could_explain(report: &Report) -> bool {
        // Reading goes on past damage, and may find a document inside another kind of file.
        let is_no_document = report.ocp_json().is_none() || report.flaw().is_some();
        report.status() != Status::Unchecked && !report.is_ok() && is_no_document
    }

    pub fn of(head: &[u8]) -> Option<Self> {
        let head = &head[..head.len().min(HEAD)];
        let text = head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(head).trim_ascii_start();
        if head.get(257..263).is_some_and(|magic| matches!(magic, b"ustar\0" | b"ustar ")) {
            return Some(Hint::Foreign(Foreign::Tar));
        }
        if let Some(&(_, foreign)) = SIGNATURES.iter().find(|(signature, _)| text.starts_with(signature)) {
            return Some(Hint::Foreign(foreign));
        }
        if let Some(foreign) = unsigned_codec(head) {
            return Some(Hint::Foreign(foreign));
        }
        if head.len() >= Archive::MAGIC && Archive::of(head).is_some() {
            return Some(Hint::Foreign(Foreign::CompressedTwice));
        }
        if is_noise(head) {
            return Some(Hint::Foreign(Foreign::Binary));
        }
        match text {
            [b'[', rest @ ..] if rest.trim_ascii_start().starts_with(b"{") => Some(Hint::Array),
            [b'{', ..] => {
                let (first, rest) = text.split_at(memchr::memchr(b'\n', text)?);
                let goes_on = matches!(first.trim_ascii_end().last(), Some(b'{' | b'[' | b','));
                // After a line that was merely cut off, the next one starts a document of its own.
                (goes_on && matches!(rest.get(1), Some(b' ' | b'\t' | b'"'))).then_some(Hint::Pretty)
            }
            _ => None,
        }
    }
}

/// Recognises a compression that has no signature, by how it starts to store JSON.
fn unsigned_codec(head: &[u8]) -> Option<Foreign> {
    if starts_json(head) || !is_binary(head) {
        return None;
    }
    if is_zlib(head) {
        return Some(Foreign::Zlib);
    }
    // Hadoop puts the length of a block, and then that of its first compressed piece, before the codec's own bytes.
    if let [0, a, b, c, 0, d, e, f, piece @ ..] = head
        && [a, b, c] != [&0; 3]
        && [d, e, f] != [&0; 3]
    {
        return if is_snappy(piece) {
            Some(Foreign::HadoopSnappy)
        } else {
            is_lz4(piece).then_some(Foreign::HadoopLz4)
        };
    }
    is_snappy(head).then_some(Foreign::RawSnappy)
}

fn starts_json(text: &[u8]) -> bool {
    matches!(text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text).trim_ascii_start(), [b'{' | b'[', ..])
}

/// Whether an input is surely no archive: it starts with JSON, or with lines of text and then JSON, or is blank so far.
pub(crate) fn is_plain(head: &[u8]) -> bool {
    let text = head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(head).trim_ascii_start();
    let banner = || text.split(|&byte| byte < b'\t').next().unwrap_or_default();
    matches!(text, [] | [b'{' | b'[', ..]) || memchr::memmem::find(banner(), b"\n{").is_some()
}

/// Whether `head` is neither JSON nor text in any usual encoding, even with the NULs of a crash in it.
fn is_noise(head: &[u8]) -> bool {
    let is_wide =
        matches!(head, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [0, 0, 0xFE, 0xFF, ..] | [b'{', 0, ..] | [0, b'{', ..]);
    let is_object = head.strip_prefix(b"{").is_some_and(|rest| rest.trim_ascii_start().starts_with(b"\""));
    let controls = head.iter().filter(|byte| matches!(byte, 1..=8 | 0x0E..=0x1A | 0x1C..=0x1F | 0x7F)).count();
    let invalid: usize = head.utf8_chunks().map(|chunk| chunk.invalid().len()).sum();
    let nuls = head.iter().filter(|&&byte| byte == 0).count();
    !is_wide && !is_object && controls + nuls > 0 && 10 * (controls + invalid) > head.len() - nuls
}

/// Whether `head` is no text. Text too may start as a codec's bytes do, such as with zlib's `x^`.
pub(crate) fn is_binary(head: &[u8]) -> bool {
    head.iter().any(|&byte| byte < b'\t') || str::from_utf8(head).is_err_and(|error| error.error_len().is_some())
}

/// The header of RFC 1950 names deflate and a window of up to 32 KiB, and is a multiple of 31.
fn is_zlib(head: &[u8]) -> bool {
    matches!(*head, [method, flags, _, ..] if method & 0x8F == 8 && u16::from_be_bytes([method, flags]).is_multiple_of(31))
}

/// Snappy starts with the length as a varint, and then the tag of a literal, after which a long one has its length.
fn is_snappy(bytes: &[u8]) -> bool {
    let Some(last) = bytes.iter().take(5).position(|byte| byte & 0x80 == 0) else { return false };
    let [tag, rest @ ..] = &bytes[last + 1..] else { return false };
    bytes[last] > 0 && tag % 4 == 0 && rest.get(usize::from(tag / 4).saturating_sub(59)..).is_some_and(starts_json)
}

/// An LZ4 block starts with a token that counts its literals. A count of 15 goes on in the next bytes.
fn is_lz4(bytes: &[u8]) -> bool {
    match bytes {
        [0xF0..=0xFF, rest @ ..] => {
            rest.iter().position(|&byte| byte != 0xFF).is_some_and(|last| starts_json(&rest[last + 1..]))
        }
        [0x10..=0xEF, rest @ ..] => starts_json(rest),
        _ => false,
    }
}
