//! Puts syntax errors in words that say what to mend.

use struson::reader::SyntaxErrorKind;

pub(crate) const TRAILING_COMMA: &str = "a trailing comma, which JSON does not allow";
pub(crate) const NOT_UTF8: &str = "the input is not UTF-8; save it as UTF-8";

/// The cause when `byte` stands where `expected` should.
pub(crate) fn unexpected(byte: u8, expected: &str) -> String {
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

/// The cause of struson's error, which it placed at `byte`.
pub(super) fn of(kind: SyntaxErrorKind, byte: u8) -> String {
    use SyntaxErrorKind::*;
    match kind {
        TrailingCommaNotEnabled => TRAILING_COMMA.into(),
        MissingComma => unexpected(byte, "',' or a closing bracket"),
        MissingColon => unexpected(byte, "':' after the key"),
        ExpectingMemberNameOrObjectEnd => unexpected(byte, "a key in double quotes"),
        InvalidLiteral | TrailingDataAfterLiteral => "a word that is not true, false or null".into(),
        MalformedNumber | TrailingDataAfterNumber => "a malformed number".into(),
        UnknownEscapeSequence | MalformedEscapeSequence => "an invalid escape; write a backslash as \\\\".into(),
        NotEscapedControlCharacter if matches!(byte, b'\n' | b'\r') => {
            "a line break inside a string: a quote is missing, or a write was torn".into()
        }
        NotEscapedControlCharacter if byte != 0 => format!("control character U+{byte:04X} in a string; escape it"),
        _ if matches!(byte, b'N' | b'I') => unexpected(byte, "a value") + " (NaN, Infinity and None are not JSON)",
        _ => unexpected(byte, "a value"),
    }
}
