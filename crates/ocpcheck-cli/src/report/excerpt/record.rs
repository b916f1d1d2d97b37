//! Shows a record or a top-level member, from its start or from a field.

use super::source::{is_private, skip_space};
use crate::safe;
use ocpcheck::private::value_end;
use std::ops::Range;

/// The most characters of an excerpt.
const WIDTH: usize = 110;

#[derive(Clone)]
pub struct Excerpt {
    pub text: String,
    /// The part of the file that is shown in full.
    pub span: Range<u64>,
}

/// One line of `bytes`, which start at `offset` in the file and `depth` brackets into the record, towards the record's
/// end. Also returns how many bytes it used.
///
/// It counts brackets for itself, because it starts inside a value and may stop at any token.
pub fn show(bytes: &[u8], offset: u64, mut depth: usize) -> (Option<Excerpt>, usize) {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
    let mut text = String::with_capacity(2 * WIDTH) + if depth > 0 { "… " } else { "" };
    let (mut at, mut shown) = (skip_space(bytes, 0), 0);
    if at == bytes.len() {
        return (None, at);
    }
    let is_whole = loop {
        let Some(&byte) = bytes.get(at) else { break false };
        if byte == b'"' {
            let end = value_end(bytes, at);
            let spelling = end.map(|end| &bytes[at + 1..end - 1]).filter(|spelling| !is_private(spelling));
            text.extend(["\"", &spelling.map_or("…".into(), String::from_utf8_lossy), "\""]);
            at = end.unwrap_or(bytes.len());
        } else {
            text.push(char::from(byte));
            at += 1;
        }
        if text.len() > WIDTH
            && let Some((cut, _)) = text.char_indices().nth(WIDTH)
        {
            text.truncate(cut);
            break false;
        }
        match byte {
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        let is_unfinished = byte == b':' || is_in_word(&byte) && bytes.get(at).is_some_and(is_in_word);
        (shown, at) = (at, skip_space(bytes, at));
        // The key of a top-level member is followed by its value.
        if depth == 0 && !is_unfinished && bytes.get(at) != Some(&b':') {
            break true;
        }
        if at > shown {
            text.push(' ');
        }
    };
    let text = format!("{}{}", safe::line(&text), if is_whole { "" } else { "…" });
    (Some(Excerpt { text, span: offset..offset + shown as u64 }), at)
}
