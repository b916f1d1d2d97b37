//! The text around a syntax error, with a caret under it.
//!
//! The line may start gigabytes earlier, so it is not known which quotes open a string. Instead, every stretch between
//! two quotes is left out if it is long, whichever side of them it is on.

use super::source::{METADATA_BYTES, Source, is_private};
use crate::safe;
use ocpcheck::Position;
use std::ops::Range;

/// How many bytes are shown on each side of the error.
const AROUND: usize = 50;
/// How many bytes are read on each side: enough to tell whether a string that reaches into the shown part is long.
pub const READ: u64 = (AROUND + METADATA_BYTES + 2) as u64;

/// The line of text and the line with its caret. `is_line` says that the error concerns one line of the file alone.
pub fn excerpt(source: &mut Source<'_>, position: Position, is_line: bool) -> Option<Vec<String>> {
    let in_line = position.column - 1;
    let in_document = if is_line { in_line.min(position.offset) } else { position.offset };
    let (back, mut bytes) = (in_document.min(READ), Vec::new());
    source.read_at(position.offset - back, back + READ, &mut bytes)?;
    let at = back as usize;
    let line_end = memchr::memchr(b'\n', bytes.get(at..)?).map_or(bytes.len(), |length| at + length);
    if is_line {
        bytes.truncate(line_end);
    }

    // A line break that the producer failed to escape makes the rest of a string a line of its own.
    let may_be_rest = is_line && !bytes.trim_ascii_start().starts_with(b"{") && is_private(&bytes);
    let hidden = private_stretches(&bytes, back == in_document && !may_be_rest);
    let show = |range: Range<usize>| {
        let mut shown = Vec::new();
        for index in range.clone() {
            match hidden.iter().find(|stretch| stretch.contains(&index)) {
                None => shown.push(bytes[index]),
                // A stretch that holds the error gets one mark, above the caret.
                Some(stretch) if stretch.contains(&at) && index != at => {}
                Some(stretch) if index == stretch.start.max(range.start) => shown.extend("…".bytes()),
                Some(_) => {}
            }
        }
        safe::line(String::from_utf8_lossy(&shown).trim_end_matches('\r')).into_owned()
    };
    let before = show(at - in_line.min(back).min(AROUND as u64) as usize..at);
    let is_hidden = hidden.iter().any(|stretch| stretch.contains(&at));
    let after = if is_hidden && at == line_end { "…".into() } else { show(at..line_end.min(at + AROUND)) };
    let lines = vec![format!("{before}{after}"), format!("{}^", " ".repeat(before.chars().count()))];
    Some(lines).filter(|lines| !lines[0].trim().is_empty())
}

/// The ranges that may be long strings. `starts_document` says that `bytes` do not start inside a string.
fn private_stretches(bytes: &[u8], starts_document: bool) -> Vec<Range<usize>> {
    let may_open = |quote: usize| bytes[..quote].trim_ascii_end().last().is_none_or(|byte| b"{[,:".contains(byte));
    let may_close =
        |quote: usize| bytes[quote + 1..].trim_ascii_start().first().is_none_or(|byte| b"}],:".contains(byte));
    // Backslashes at the very start may be the rest of a longer run, so the byte after them may be escaped.
    let mut index = if starts_document { 0 } else { 1 + bytes.iter().take_while(|&&byte| byte == b'\\').count() };
    let (mut stretches, mut last_quote, mut is_open) = (Vec::new(), None, false);
    while let Some(&byte) = bytes.get(index) {
        // A quote between words is taken for one that the producer failed to escape.
        if byte == b'"' && (may_open(index) || may_close(index)) {
            match last_quote.replace(index) {
                Some(quote) if is_private(&bytes[quote + 1..index]) => stretches.push(quote + 1..index),
                None if !starts_document || is_private(&bytes[..index]) => stretches.push(0..index),
                _ => {}
            }
            is_open = may_open(index);
        } else if byte == b'"' {
            is_open = !is_open;
        }
        index += if byte == b'\\' { 2 } else { 1 };
    }
    match last_quote {
        // A string that is cut off may have been of any length.
        Some(quote) if is_open || is_private(&bytes[quote + 1..]) => stretches.push(quote + 1..bytes.len()),
        None if !starts_document => stretches.push(0..bytes.len()),
        _ => {}
    }
    stretches
}
