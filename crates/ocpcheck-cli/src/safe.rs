//! Keeps users' text from acting on a terminal, a log viewer or an XML parser.

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};
use std::borrow::Cow;
use std::io::{self, Write};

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

/// Compact JSON whose strings are safe too. JSON itself escapes only the first 32 controls.
struct SafeFormatter {
    /// How many objects are open.
    depth: usize,
    /// Whether the outermost object is written without its braces.
    is_bare: bool,
}

impl SafeFormatter {
    fn brace<W: ?Sized + Write>(&self, out: &mut W, brace: &[u8]) -> io::Result<()> {
        if self.is_bare && self.depth == 0 { Ok(()) } else { out.write_all(brace) }
    }
}

impl Formatter for SafeFormatter {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, text: &str) -> io::Result<()> {
        if is_inert(text) {
            return out.write_all(text.as_bytes());
        }
        let escape = |scalar| if is_active(scalar) { format!("\\u{:04x}", scalar as u32) } else { scalar.into() };
        out.write_all(text.chars().map(escape).collect::<String>().replace(RUNNER_COMMAND, "##\\u005b").as_bytes())
    }

    fn write_raw_fragment<W: ?Sized + Write>(&mut self, out: &mut W, text: &str) -> io::Result<()> {
        self.write_string_fragment(out, text)
    }

    fn begin_object<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.brace(out, b"{").map(|()| self.depth += 1)
    }

    fn end_object<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth -= 1;
        self.brace(out, b"}")
    }
}

/// A value as JSON on one line.
pub fn json(value: &impl Serialize) -> String {
    serialize(value, false)
}

/// An object's members without its braces, so that a long array can be streamed beside them.
pub fn json_members(object: &impl Serialize) -> String {
    serialize(object, true)
}

fn serialize(value: &impl Serialize, is_bare: bool) -> String {
    let mut out = Serializer::with_formatter(Vec::with_capacity(512), SafeFormatter { depth: 0, is_bare });
    value.serialize(&mut out).expect("a report's keys are strings");
    String::from_utf8(out.into_inner()).expect("JSON is UTF-8")
}
