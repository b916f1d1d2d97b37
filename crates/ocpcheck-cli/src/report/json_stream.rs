//! Writes one JSON value of any size, piece by piece, with a line for each item of its long arrays.
//!
//! struson writes into a buffer, which is handed on between two items. The text is then whole strings, so that it can
//! be made [safe](safe::json).

use crate::safe;
use ocpcheck_files::Members;
use serde::Serialize;
use serde_json::value::RawValue;
use std::cell::RefCell;
use std::io::{self, Write};
use std::rc::Rc;
use struson::writer::{JsonStreamWriter, JsonWriter};

/// struson keeps its writer until the value ends, so the buffer is shared with it.
#[derive(Clone, Default)]
pub struct Buffer(Rc<RefCell<Vec<u8>>>);

impl Write for Buffer {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.borrow_mut().write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct JsonStream {
    pub json: JsonStreamWriter<Buffer>,
    buffer: Buffer,
    /// The line break and indent that come before the next token, unless that is a comma.
    line_start: &'static str,
}

impl Default for JsonStream {
    fn default() -> Self {
        let buffer = Buffer::default();
        Self { json: JsonStreamWriter::new(buffer.clone()), buffer, line_start: "" }
    }
}

impl JsonStream {
    pub fn value(&mut self, value: &impl Serialize) -> io::Result<()> {
        self.json.serialize_value(value).map_err(io::Error::other)
    }

    /// Writes a value that is JSON text already. struson has no such call, so a `null` of its own holds the place.
    pub fn raw_value(&mut self, text: &str) -> io::Result<()> {
        self.json.null_value()?;
        let mut buffer = self.buffer.0.borrow_mut();
        let start = buffer.len() - "null".len();
        buffer.truncate(start);
        buffer.write_all(text.as_bytes())
    }

    /// Starts a member whose value is an array.
    pub fn begin_array(&mut self, name: &str) -> io::Result<()> {
        self.json.name(name)?;
        self.json.begin_array()
    }

    /// Hands on what has been written, and puts `line_start` before what follows.
    pub fn new_line(&mut self, out: &mut dyn Write, line_start: &'static str) -> io::Result<()> {
        self.hand_on(out)?;
        self.line_start = line_start;
        Ok(())
    }

    /// Hands on what has been written.
    pub fn hand_on(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let mut buffer = self.buffer.0.borrow_mut();
        lower_escapes(&mut buffer);
        let text = safe::json(str::from_utf8(&buffer).map_err(io::Error::other)?);
        let (comma, rest) = text.split_at(text.starts_with(',').into());
        [comma, std::mem::take(&mut self.line_start), rest]
            .iter()
            .try_for_each(|part| out.write_all(part.as_bytes()))?;
        buffer.clear();
        Ok(())
    }

    /// Ends the outermost object, and its line.
    pub fn finish(&mut self, out: &mut dyn Write) -> io::Result<()> {
        self.json.end_object()?;
        self.hand_on(out)?;
        writeln!(out)
    }
}

impl Members for JsonStream {
    type Error = io::Error;

    fn member(&mut self, name: &str, value: &impl Serialize) -> io::Result<()> {
        self.json.name(name)?;
        self.value(value)
    }

    fn raw_member(&mut self, name: &str, value: Option<&RawValue>) -> io::Result<()> {
        self.json.name(name)?;
        self.raw_value(value.map_or("null", RawValue::get))
    }
}

/// struson spells `\u001F` where the `jsonl` format and Python's reports have `\u001f`.
fn lower_escapes(mut text: &mut [u8]) {
    while let Some(backslash) = memchr::memchr(b'\\', text) {
        let length = if text[backslash + 1] == b'u' { r"\u0000".len() } else { r"\n".len() };
        text[backslash..backslash + length].make_ascii_lowercase();
        text = &mut text[backslash + length..];
    }
}
