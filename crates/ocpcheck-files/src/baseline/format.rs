//! The stored form: JSON with a line for each cause, so that a change is a small diff.

use super::counts::{CauseKey, Counts};
use crate::hint::{BYTE_ORDER_MARK, HEAD};
use ocpcheck::Pattern;
use serde::Deserialize;
use serde_json::{Number, json};
use std::cell::Cell;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use struson::reader::{JsonReader, JsonReaderPosition, JsonStreamReader, ReaderError, ReaderSettings, ValueType};
use struson::serde::DeserializerError::{self, Custom};

const VERSION: u64 = 1;

pub(super) fn write(counts: &Counts, out: &mut impl Write) -> io::Result<()> {
    write!(out, "{{\n  \"baseline\": \"ocpcheck\",\n  \"version\": {VERSION},\n  \"documents\": {{")?;
    let comma = |index| if index == 0 { "" } else { "," };
    for (index, key) in counts.keys().into_iter().enumerate() {
        write!(out, "{}\n    {}: [", comma(index), json!(key))?;
        for (index, (kind, count)) in counts.of(key).enumerate() {
            let (code, pattern, constraint) = (kind.code, json!(kind.pattern), json!(kind.constraint));
            let cause = format_args!(r#""code": "{code}", "pattern": {pattern}, "constraint": {constraint}"#);
            write!(out, "{}\n      {{{cause}, \"count\": {count}}}", comma(index))?;
        }
        write!(out, "\n    ]")?;
    }
    write!(out, "\n  }}\n}}\n")
}

/// Whether a file starts as a baseline of any version does, or is blank. The rest may be damaged, as by a merge.
pub(super) fn is_replaceable(file: impl Read) -> io::Result<bool> {
    let mut head = Vec::new();
    file.take(HEAD as u64).read_to_end(&mut head)?;
    let is_whole = head.len() < HEAD;
    head.retain(|byte| !byte.is_ascii_whitespace());
    let head = head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&head);
    Ok(head.is_empty() && is_whole || head.starts_with(br#"{"baseline":"ocpcheck""#))
}

pub(super) fn read(file: impl Read, counts: &mut Counts) -> io::Result<()> {
    let mut file = BufReader::new(file);
    if file.fill_buf()?.starts_with(BYTE_ORDER_MARK) {
        file.consume(BYTE_ORDER_MARK.len());
    }
    let has_ended = Cell::new(false);
    let settings = ReaderSettings { track_path: false, ..Default::default() };
    let mut json = JsonStreamReader::new_custom(file.chain(EndMark(&has_ended)), settings);
    read_root(&mut json, counts).map_err(|error| placed(error, json.current_position(false), has_ended.get()))?;
    let end = json.current_position(false);
    json.consume_trailing_whitespace().map_err(|error| placed(error.into(), end, false))
}

/// Notes that a read has reached it. struson words a cut by the token that is missing, as it does any other fault.
struct EndMark<'c>(&'c Cell<bool>);

impl Read for EndMark<'_> {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.set(true);
        Ok(0)
    }
}

fn read_root(json: &mut impl JsonReader, counts: &mut Counts) -> Result<(), DeserializerError> {
    if json.peek()? != ValueType::Object {
        return Err(Custom("expected a baseline, as --write-baseline writes it".into()));
    }
    json.begin_object()?;
    let mut missing = vec!["baseline", "version", "documents"];
    while json.has_next()? {
        let name = json.next_name_owned()?;
        match name.as_str() {
            "baseline" if json.next_str()? == "ocpcheck" => {}
            "version" => {
                let version = json.next_number_as_str()?;
                if version.parse() != Ok(VERSION) {
                    let known = format!("this release of ocpcheck reads version {VERSION}");
                    return Err(Custom(format!("{known}, but it has version {version}")));
                }
            }
            "documents" => read_documents(json, counts)?,
            _ => return Err(Custom(format!("this is no baseline: unexpected member {name:?}"))),
        }
        missing.retain(|missing| *missing != name);
    }
    json.end_object()?;
    missing.first().map_or(Ok(()), |name| Err(Custom(format!("missing field `{name}`"))))
}

/// Takes one document at a time, so that only the compact form of the whole baseline is in memory.
fn read_documents(json: &mut impl JsonReader, counts: &mut Counts) -> Result<(), DeserializerError> {
    json.begin_object()?;
    while json.has_next()? {
        let key = json.next_name_owned()?;
        if counts.has(&key) {
            return Err(Custom(format!("the document {key:?} comes twice")));
        }
        let causes = json.deserialize_next::<Vec<StoredCause>>()?.into_iter().map(StoredCause::parse);
        let causes = causes.collect::<Result<Vec<_>, _>>().map_err(Custom)?;
        counts.add(&key, causes).map_err(|error| Custom(error.to_string()))?;
    }
    Ok(json.end_object()?)
}

/// Words an error with its line and column, counted from 1. One that has no place of its own stands at `reached`.
fn placed(error: DeserializerError, reached: JsonReaderPosition, has_ended: bool) -> io::Error {
    use ErrorKind::{InvalidData, UnexpectedEof};
    let (kind, cause, place) = match error {
        DeserializerError::ReaderError(error) => match error {
            ReaderError::IoError { error, .. } if error.kind() != InvalidData => return error,
            ReaderError::IoError { error, location } => (InvalidData, error.to_string(), location),
            ReaderError::SyntaxError(error) if has_ended => (UnexpectedEof, "EOF while parsing".into(), error.location),
            ReaderError::SyntaxError(error) => (InvalidData, format!("not JSON ({})", error.kind), error.location),
            ReaderError::UnexpectedValueType { expected, actual, location } => {
                (InvalidData, format!("invalid type: {actual}, expected {expected}").to_lowercase(), location)
            }
            ReaderError::UnsupportedNumberValue { location, .. } => {
                (InvalidData, "number out of range".into(), location)
            }
            _ => (InvalidData, "this is no baseline".into(), reached),
        },
        error => (InvalidData, error.to_string(), reached),
    };
    let place = place.line_pos.map(|place| format!(" at line {} column {}", place.line + 1, place.column + 1));
    io::Error::new(kind, cause + &place.unwrap_or_default())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a cause")]
struct StoredCause {
    code: String,
    pattern: String,
    constraint: Option<String>,
    count: Number,
}

impl StoredCause {
    fn parse(self) -> Result<(CauseKey, u64), String> {
        let code = self.code.parse().map_err(|_| format!("no rule has the code {:?}", self.code))?;
        let pattern = self.pattern.parse::<Pattern>().map_err(|error| error.to_string())?.to_string();
        let count = self.count.as_u64().ok_or_else(|| format!("invalid value: {}, expected a count", self.count))?;
        Ok((CauseKey { code, pattern, constraint: self.constraint }, count))
    }
}
