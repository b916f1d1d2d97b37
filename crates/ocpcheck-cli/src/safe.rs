//! Keeps users' text from acting on a terminal, a log viewer or an XML parser.

use std::borrow::Cow;

fn is_active(scalar: char) -> bool {
    // Besides the controls: marks that reorder or break a line, and the two characters that XML forbids.
    scalar.is_control()
        || matches!(scalar, '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FFFE}' | '\u{FFFF}')
}

/// A CI runner takes these characters for a command anywhere in a line.
const RUNNER_COMMAND: &str = "##[";

fn is_inert(text: &str) -> bool {
    // Nearly all text is printable ASCII. A fold has no early exit, so it takes many bytes at a time.
    let is_plain = text.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~') & (byte != b'#'));
    is_plain || !text.contains(is_active) && !text.contains(RUNNER_COMMAND)
}

/// The text on one line, with whatever could act spelled as an escape.
pub fn line(text: &str) -> Cow<'_, str> {
    if is_inert(text) {
        return text.into();
    }
    let mut safe = String::new();
    for scalar in text.chars() {
        if is_active(scalar) { safe.extend(scalar.escape_default()) } else { safe.push(scalar) }
    }
    safe.replace(RUNNER_COMMAND, "##\\u{5b}").into()
}

/// Like [`line`], for JSON text: JSON itself escapes only the first 32 controls.
pub fn json<'t>(text: impl Into<Cow<'t, str>>) -> Cow<'t, str> {
    let text = text.into();
    if is_inert(&text) {
        return text;
    }
    let escape = |scalar| if is_active(scalar) { format!("\\u{:04x}", scalar as u32) } else { scalar.into() };
    text.chars().map(escape).collect::<String>().replace(RUNNER_COMMAND, "##\\u005b").into()
}
