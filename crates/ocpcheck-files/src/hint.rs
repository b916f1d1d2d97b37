//! Recognises by its first bytes an input that is something other than an OCP document, and names the way out.

use crate::content::Archive;
use ocpcheck::{Report, Status};

/// How many first bytes are looked at.
pub(crate) const HEAD: usize = 512;
pub(crate) const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
pub(crate) const APPLE_DOUBLE: &[u8] = b"\x00\x05\x16\x07";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hint {
    /// Another kind of file, with the advice for it.
    Foreign(&'static str),
    /// An array of objects.
    Array,
    /// An object that is spread over several lines.
    Pretty,
}

const UNPACK: &str = "this is an archive of files; unpack it, and name the folder";
const EVENTS: &str = "these are server-sent events; keep their data with `sed -n 's/^data://p'`, and use --lines";
const MARKUP: &str = "this is HTML or XML; if a download gave an error page, fetch the document again";
const TABLE: &str = "this is a table or a database; export its documents as JSON Lines";

const SIGNATURES: &[(&[u8], &str)] = &[
    (b"version https://git-lfs.", "this is a Git LFS pointer; fetch the document with `git lfs pull`"),
    (b"/annex/objects/", "this is a git-annex pointer; fetch the document with `git annex get`"),
    (APPLE_DOUBLE, "this is an AppleDouble file, in which macOS keeps another file's attributes; leave it out"),
    (b"PK\x03\x04", "this is a zip archive of files; unpack it, and name the folder"),
    (b"7z\xBC\xAF\x27\x1C", UNPACK),
    (b"Rar!\x1A\x07", UNPACK),
    (b"070701", UNPACK),
    (b"\x04\x22\x4D\x18", "this is compressed with lz4; pipe it through `lz4 -dc`"),
    (b"\x1F\x9D", "this is compressed with compress; pipe it through `gzip -dc`"),
    (b"\x5D\x00\x00", "this is compressed with lzma; pipe it through `xz -dc`"),
    (b"LZIP", "this is compressed with lzip; pipe it through `lzip -dc`"),
    (b"\x1E", "this is a JSON text sequence; remove its separators with `tr -d '\\036' | jq -c .`, and use --lines"),
    (b"data:", EVENTS),
    (b"event:", EVENTS),
    (b"HTTP/", "this starts with HTTP headers; save the body alone"),
    (b"Content-Length:", "these messages are framed by headers; remove those, and use --lines"),
    (b"<!", MARKUP),
    (b"<?xml", MARKUP),
    (b"<html", MARKUP),
    (b"PAR1", TABLE),
    (b"SQLite format 3", TABLE),
];

impl Hint {
    /// Whether a hint could explain this report, so that the first bytes are worth fetching.
    pub fn could_explain(report: &Report) -> bool {
        report.status() != Status::Unchecked && !report.is_ok() && report.ocp_json().is_none()
    }

    pub fn of(head: &[u8]) -> Option<Self> {
        let head = &head[..head.len().min(HEAD)];
        let text = head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(head).trim_ascii_start();
        if head.get(257..263).is_some_and(|magic| matches!(magic, b"ustar\0" | b"ustar ")) {
            return Some(Hint::Foreign("this is a tar archive of files; unpack it, and name the folder"));
        }
        if let Some((_, advice)) = SIGNATURES.iter().find(|(signature, _)| text.starts_with(signature)) {
            return Some(Hint::Foreign(advice));
        }
        if head.len() >= Archive::MAGIC && Archive::of(head).is_some() {
            return Some(Hint::Foreign("this is compressed twice; decompress it once"));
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
