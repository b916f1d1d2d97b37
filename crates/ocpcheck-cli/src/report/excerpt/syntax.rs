//! The text around a syntax error, with a caret under it.
//!
//! Beside damage it is not known which quotes open a string, nor where in the document the bytes stand. So no value is
//! shown: only punctuation, the schema's keys, `NaN` and `Infinity`, and the character at which the syntax fails.

use super::Bytes;
use crate::safe;
use ocpcheck::Position;
use ocpcheck::private::Visibility;

/// How many characters are shown on each side of the error.
const AROUND: usize = 50;
/// How many bytes are read on each side.
pub const READ: u64 = 1 << 10;

/// The line of text and the line with its caret.
pub fn excerpt(bytes: &mut Bytes, position: Position) -> Option<Vec<String>> {
    let back = (position.column - 1).min(position.offset).min(READ);
    let window = bytes.read(position.offset - back, back + READ)?;
    let (before, rest) = window.split_at_checked(back as usize)?;
    let rest = rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())].trim_ascii_end();
    let failing = number_word(rest).unwrap_or_else(|| rest.utf8_chunks().next().map_or(0, first_length));
    let (failing, after) = rest.split_at(if rest.starts_with(b"\"") { 0 } else { failing });

    let before: Vec<_> = mask(before.trim_ascii_start()).chars().collect();
    let before: String = before[before.len().saturating_sub(AROUND)..].iter().collect();
    let after: String = mask(after).chars().take(AROUND).collect();
    let line = format!("{before}{}{after}", safe::line(&String::from_utf8_lossy(failing)));
    (!line.is_empty()).then(|| vec![line, format!("{}^", " ".repeat(before.chars().count()))])
}

/// The length of the first character, or of the first bytes that are none.
fn first_length(chunk: std::str::Utf8Chunk<'_>) -> usize {
    chunk.valid().chars().next().map_or(chunk.invalid().len(), char::len_utf8)
}

/// The length of the `NaN` or `Infinity` that is the first word of `bytes`.
fn number_word(bytes: &[u8]) -> Option<usize> {
    let is_first = |word: &&str| {
        bytes.strip_prefix(word.as_bytes()).is_some_and(|rest| rest.first().is_none_or(|next| b",]} ".contains(next)))
    };
    ["NaN", "Infinity", "-Infinity"].into_iter().find(is_first).map(str::len)
}

/// The bytes with `…` for what is hidden. Punctuation between hidden bytes goes too, as it may be that of a sentence.
fn mask(bytes: &[u8]) -> String {
    // `hidden` is the length of the text up to its last `…`, unless a quote has come since.
    let (mut text, mut hidden, mut at) = (String::new(), None, 0);
    while let rest @ [first, ..] = &bytes[at..] {
        let is_value_due = hidden.is_none() && text.trim_end().ends_with([':', ',', '[']);
        let shown = match first {
            b'"' => key(rest).unwrap_or(1),
            b'{' | b'}' | b'[' | b']' | b',' | b':' | b' ' | b'\t' | b'\r' => 1,
            _ => number_word(rest).filter(|_| is_value_due).unwrap_or(0),
        };
        match (shown, hidden) {
            (0, Some(length)) => text.truncate(length),
            (0, None) => {
                text.push('…');
                hidden = Some(text.len());
            }
            _ if !first.is_ascii_whitespace() => text.extend(rest[..shown].iter().copied().map(char::from)),
            _ if !text.ends_with(' ') => text.push(' '),
            _ => {}
        }
        hidden = hidden.filter(|_| *first != b'"');
        at += if *first == b'\\' { rest.len().min(2) } else { shown.max(1) };
    }
    text
}

/// The length, with its quotes, of the schema's key that starts `bytes`.
fn key(bytes: &[u8]) -> Option<usize> {
    let (key, rest) = bytes[1..].split_at(memchr::memchr(b'"', &bytes[1..])?);
    (rest[1..].trim_ascii_start().starts_with(b":") && Visibility::HIDDEN.shows_key(key)).then_some(key.len() + 2)
}
