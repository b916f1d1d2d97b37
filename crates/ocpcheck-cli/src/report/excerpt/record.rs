//! Shows a record or a top-level member, from its start or from a field.

use super::tokens::{Token, Tokens};
use crate::safe;
use std::ops::Range;

/// In characters.
const WIDTH: usize = 110;

/// Reads one value.
pub fn skip(tokens: &mut Tokens<'_>) {
    let mut depth = 0;
    while tokens.next().is_some_and(|token| !ends_value(&token, &mut depth, tokens)) {}
}

/// Whether the token that has just been read leaves no bracket open, and no number or word unfinished.
fn ends_value(token: &Token, depth: &mut usize, tokens: &mut Tokens<'_>) -> bool {
    let is_in_word = |byte: u8| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte);
    match *token {
        Token::Byte(b'{' | b'[') => *depth += 1,
        Token::Byte(b'}' | b']') => *depth = depth.saturating_sub(1),
        Token::Byte(b':') => return false,
        Token::Byte(_) if tokens.peek_byte().is_some_and(is_in_word) => return false,
        _ => {}
    }
    *depth == 0
}

#[derive(Clone)]
pub struct Excerpt {
    pub text: String,
    /// The part of the file that is shown in full.
    pub span: Range<u64>,
}

/// One line from here, `depth` brackets into the record, towards the record's end.
pub fn show(tokens: &mut Tokens<'_>, mut depth: usize) -> Option<Excerpt> {
    let mut span = tokens.offset()..tokens.offset();
    let mut text = String::from(if depth > 0 { "… " } else { "" });
    tokens.peek()?;
    let is_whole = loop {
        let Some(token) = tokens.next() else { break false };
        match &token {
            Token::Text(raw) => text.extend(["\"", &String::from_utf8_lossy(raw), "\""]),
            Token::Private => text.push_str("\"…\""),
            Token::Byte(byte) => text.push(char::from(*byte)),
        }
        if let Some((cut, _)) = text.char_indices().nth(WIDTH) {
            text.truncate(cut);
            break false;
        }
        span.end = tokens.offset();
        let is_last = ends_value(&token, &mut depth, tokens);
        // The key of a top-level member is followed by its value.
        if tokens.peek() != Some(b':') && is_last {
            break true;
        }
        if tokens.offset() > span.end {
            text.push(' ');
        }
    };
    Some(Excerpt { text: format!("{}{}", safe::line(&text), if is_whole { "" } else { "…" }), span })
}
