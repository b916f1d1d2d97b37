//! Why bytes cannot be read as one JSON document, in words that say what to mend.

use super::Position;
use crate::limits::{MAX_DEPTH, MAX_RECORD, MIB};

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// The bytes are not JSON.
    Malformed { position: Position, cause: String },
    /// The input ends inside the document.
    Cut,
    /// Another document follows the first.
    SecondDocument(Position),
    /// The document passes a limit of `limits.rs`.
    Limit { position: Position, cause: String },
    /// A top-level key is longer than the framer was allowed to keep.
    LongKey { position: Position, length: usize },
}

pub(super) const TRAILING_COMMA: &str = "a trailing comma, which JSON does not allow";
pub(super) const BAD_WORD: &str = "a word that is not true, false or null";
pub(super) const BAD_NUMBER: &str = "a malformed number";

impl Fault {
    #[cold]
    pub(super) fn malformed(position: Position, cause: impl Into<String>) -> Box<Self> {
        Fault::Malformed { position, cause: cause.into() }.into()
    }

    #[cold]
    pub(super) fn too_deep(position: Position) -> Box<Self> {
        Fault::Limit { position, cause: format!("arrays and objects nest deeper than the limit of {MAX_DEPTH}") }.into()
    }

    #[cold]
    pub fn too_long(position: Position) -> Box<Self> {
        let cause = format!("a record or key is longer than the limit of {} MiB", MAX_RECORD / MIB);
        Fault::Limit { position, cause }.into()
    }
}

/// The cause when `byte` stands where `expected` should.
#[cold]
pub(super) fn unexpected(byte: u8, expected: &str) -> String {
    match byte {
        b'/' | b'#' => "a comment, which JSON does not allow".into(),
        b'`' => "a backtick; if the JSON stands in a Markdown code fence, remove the fence".into(),
        b'\'' => "single quotes; JSON strings need double quotes".into(),
        0xFE | 0xFF => "the input is not UTF-8: it looks like UTF-16; save it as UTF-8".into(),
        0 => "a NUL byte: the input is not UTF-8 (UTF-16 looks like this), or a write was torn".into(),
        0x80.. => format!("expected {expected}, found byte 0x{byte:02X}: a character outside quotes, or not UTF-8"),
        b' '..=b'~' => format!("expected {expected}, found '{}'", char::from(byte)),
        _ => format!("expected {expected}, found control character U+{byte:04X}"),
    }
}

/// The cause when no value starts with `byte`.
#[cold]
pub(crate) fn no_value(byte: u8) -> String {
    let hint = if matches!(byte, b'N' | b'I') { " (NaN, Infinity and None are not JSON)" } else { "" };
    unexpected(byte, "a value") + hint
}

/// The cause when a string cannot go on with `byte`.
#[cold]
pub(super) fn in_string(byte: u8) -> String {
    match byte {
        0 => unexpected(byte, "a quote"),
        b'\\' => "an invalid escape; write a backslash as \\\\".into(),
        b'\n' | b'\r' => "a line break inside a string: a quote is missing, or a write was torn".into(),
        0x80.. => "the input is not UTF-8; save it as UTF-8".into(),
        _ => format!("control character U+{byte:04X} in a string; escape it"),
    }
}
