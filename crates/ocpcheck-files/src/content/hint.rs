//! Recognises by its first bytes an input that is something other than an OCP document.

use super::Archive;
use ocpcheck::{Report, Status};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// How many of an input's first bytes a hint looks at.
pub(crate) const HEAD: usize = 512;
pub(crate) const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
pub(crate) const APPLE_DOUBLE: &[u8] = b"\x00\x05\x16\x07";

/// What an input seems to be, if not one OCP document.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Hint {
    /// Another kind of file. The sentence says which, and how to get documents out of it.
    Foreign(Cow<'static, str>),
    /// An array of objects.
    Array,
    /// An object that is spread over several lines.
    Pretty,
}

/// The sentence for what is no text, and nothing that is known.
pub(super) const BINARY: &str = "this is binary data";

/// The kinds of files that are not read: how each may start, and its sentence.
const SIGNATURES: &[(&[&[u8]], &str)] = &[
    (&[b"version https://git-lfs."], "this is a Git LFS pointer; fetch the document with `git lfs pull`"),
    (&[b"/annex/objects/"], "this is a git-annex pointer; fetch the document with `git annex get`"),
    (&[APPLE_DOUBLE], "this is an AppleDouble file, in which macOS keeps another file's attributes; leave it out"),
    (&[b"PK\x03\x04"], "this is a zip archive of files; unpack it, and name the folder"),
    (
        &[b"7z\xBC\xAF\x27\x1C", b"Rar!\x1A\x07", b"070701"],
        "this is an archive of files; unpack it, and name the folder",
    ),
    (&[b"\x04\x22\x4D\x18", b"\x02\x21\x4C\x18"], "this is compressed with lz4; pipe it through `lz4 -dc`"),
    (
        &[b"LZ4Block"],
        "this is compressed with lz4-java's LZ4 blocks, as in Spark; decompress it with that library first",
    ),
    (&[b"\xFF\x06\0\0sNaPpY"], "this is compressed with Snappy; pipe it through `snzip -dc`"),
    (&[b"\x82SNAPPY\0"], "this is compressed with snappy-java's Snappy; pipe it through `snzip -dc`"),
    (&[b"\x89LZO\0"], "this is compressed with lzop; pipe it through `lzop -dc`"),
    (&[b"\x1F\x9D"], "this is compressed with compress; pipe it through `gzip -dc`"),
    (&[b"\x5D\x00\x00"], "this is compressed with lzma; pipe it through `xz -dc`"),
    (&[b"LZIP"], "this is compressed with lzip; pipe it through `lzip -dc`"),
    (
        &[b"\x1E{"],
        "this is a JSON text sequence; remove its separators with `tr -d '\\036' | jq -c .`, and use `validate --lines`",
    ),
    (
        &[b"data:", b"event:"],
        "these are server-sent events; keep their data with `sed -n 's/^data://p'`, and use `validate --lines`",
    ),
    (&[b"HTTP/"], "this starts with HTTP headers; save the body alone"),
    (&[b"Content-Length:"], "these messages are framed by headers; remove those, and use `validate --lines`"),
    (&[b"<!", b"<?xml", b"<html"], "this is HTML or XML; if a download gave an error page, fetch the document again"),
    (&[b"PAR1", b"SQLite format 3"], "this is a table or a database; export its documents as JSON Lines"),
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
        if let Some(sentence) = foreign(head) {
            return Some(Hint::Foreign(sentence.into()));
        }
        let text = without_mark(head).trim_ascii_start();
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

/// The bytes after any byte order mark.
pub(crate) fn without_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes)
}

/// The sentence for another kind of file, if `head` starts one.
fn foreign(head: &[u8]) -> Option<&'static str> {
    if head.get(257..263).is_some_and(|magic| matches!(magic, b"ustar\0" | b"ustar ")) {
        return Some("this is a tar archive of files; unpack it, and name the folder");
    }
    let text = without_mark(head).trim_ascii_start();
    let signed = SIGNATURES.iter().find(|(starts, _)| starts.iter().any(|start| text.starts_with(start)));
    let is_archive = head.len() >= Archive::MAGIC && Archive::of(head).is_some();
    (signed.map(|&(_, sentence)| sentence))
        .or_else(|| unsigned_codec(head))
        .or(is_archive.then_some("this is compressed twice; decompress it once"))
        .or_else(|| is_noise(head).then_some(BINARY))
}

/// Recognises a compression that has no signature, by how it starts to store JSON.
fn unsigned_codec(head: &[u8]) -> Option<&'static str> {
    if starts_json(head) || !is_binary(head) {
        return None;
    }
    if is_zlib(head) {
        return Some("this is compressed with zlib, as Hadoop's .deflate files are; pipe it through `pigz -dcz`");
    }
    // Hadoop puts the length of a block, and then that of its first compressed piece, before the codec's own bytes.
    if let [0, a, b, c, 0, d, e, f, piece @ ..] = head
        && [a, b, c] != [&0; 3]
        && [d, e, f] != [&0; 3]
    {
        return if is_snappy(piece) {
            Some("this is compressed with Hadoop's Snappy codec; pipe it through `hadoop fs -text`")
        } else {
            is_lz4(piece).then_some("this is compressed with Hadoop's LZ4 codec; pipe it through `hadoop fs -text`")
        };
    }
    is_snappy(head).then_some("this is compressed with Snappy, without framing; decompress it first")
}

fn starts_json(text: &[u8]) -> bool {
    matches!(without_mark(text).trim_ascii_start(), [b'{' | b'[', ..])
}

/// Whether an input is surely no archive: it starts with JSON, or with lines of text and then JSON, or is blank so far.
pub(crate) fn is_plain(head: &[u8]) -> bool {
    let text = without_mark(head).trim_ascii_start();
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
