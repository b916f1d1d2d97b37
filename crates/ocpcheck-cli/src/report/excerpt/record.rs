//! Finds a field in a record or a top-level member, and shows it.

use super::path::Step;
use super::tokens::{Token, Tokens, decode};
use crate::safe;
use std::ops::Range;

/// In characters.
const WIDTH: usize = 110;

/// An item of an array, or a member of an object with its key.
pub struct Field {
    pub start: u64,
    pub end: u64,
    /// How many of the record's arrays and objects stand around it.
    pub depth: usize,
}

/// Follows a finding's path from its position as far as it exists. Nothing if that is the record itself.
pub fn find(tokens: &mut Tokens<'_>, steps: &[Step]) -> Option<Field> {
    // A position is the key of a top-level member, one step from the root, or a record, two steps from it.
    let is_member = tokens.peek()? == b'"';
    let steps = steps.get(if is_member { 1 } else { 2 }..).filter(|steps| !steps.is_empty())?;
    if is_member {
        tokens.next();
        // A record may be a string too, but no colon follows it.
        tokens.next().filter(|token| matches!(token, Token::Byte(b':')))?;
    }
    // A later member with the same key, which would be the one that counts, may lie out of reach.
    inside(tokens, steps, 1).filter(|_| !tokens.is_out_of_reach())
}

/// Reads one value, and returns the deepest field in it that `steps` lead to.
fn inside(tokens: &mut Tokens<'_>, steps: &[Step], depth: usize) -> Option<Field> {
    let (Some((step, rest)), Some(opening @ (b'{' | b'['))) = (steps.split_first(), tokens.peek()) else {
        skip(tokens);
        return None;
    };
    tokens.next();
    let mut found = None;
    for index in 0.. {
        if matches!(tokens.peek(), Some(b'}' | b']')) {
            tokens.next();
            break;
        }
        let start = tokens.offset();
        let is_wanted = if opening == b'[' {
            *step == Step::Index(index)
        } else {
            let (key, _colon) = (tokens.next(), tokens.next());
            matches!((key, step), (Some(Token::Text(raw)), Step::Key(key)) if decode(&raw).as_ref() == Some(key))
        };
        if is_wanted {
            found = inside(tokens, rest, depth + 1).or_else(|| Some(Field { start, end: tokens.offset(), depth }));
        } else {
            skip(tokens);
        }
        if !matches!(tokens.next(), Some(Token::Byte(b','))) {
            break;
        }
    }
    found
}

fn skip(tokens: &mut Tokens<'_>) {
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
