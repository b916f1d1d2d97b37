//! The stored form: JSON with a line for each cause, so that a change is a small diff.

use super::entries::{BaselineEntry, Entries};
use crate::content::head_of;
use crate::content::hint::{BYTE_ORDER_MARK, HEAD, without_mark};
use hashbrown::{HashMap, hash_map};
use ocpcheck::{KnownCause, Pattern};
use serde::Deserialize;
use serde_json::{Number, json};
use std::cell::Cell;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use struson::reader::{JsonReader, JsonReaderPosition, JsonStreamReader, ReaderError, ReaderSettings, ValueType};
use struson::serde::DeserializerError::{self, Custom};

/// The version that is written. Every earlier one is read too.
const VERSION: u64 = 2;
/// Reading remembers the stored spellings of so many causes.
const REMEMBERED_CAUSES: usize = 256;

pub(super) fn write(entries: &Entries, out: &mut impl Write) -> io::Result<()> {
    write!(out, "{{\n  \"baseline\": \"ocpcheck\",\n  \"version\": {VERSION},\n  \"documents\": {{")?;
    let comma = |index| if index == 0 { "" } else { "," };
    for (index, entry) in entries.sorted().enumerate() {
        let (key, run, by) = (json!(entry.key), json!(entry.run), if entry.follows_run { "run" } else { "path" });
        write!(out, "{}\n    {key}: {{\"run\": {run}, \"by\": \"{by}\", \"causes\": [", comma(index))?;
        for (index, known) in entry.causes.iter().enumerate() {
            let (code, pattern, constraint) = known.cause();
            let (pattern, constraint, count) = (json!(pattern), json!(constraint), known.count);
            let cause = format_args!(r#""code": "{code}", "pattern": {pattern}, "constraint": {constraint}"#);
            write!(out, "{}\n      {{{cause}, \"count\": {count}}}", comma(index))?;
        }
        write!(out, "\n    ]}}")?;
    }
    write!(out, "\n  }}\n}}\n")
}

/// Whether a file starts as a baseline of any version does, or is blank. The rest may be damaged, as by a merge.
pub(super) fn is_replaceable(file: impl Read) -> io::Result<bool> {
    let mut head = head_of(file, HEAD)?;
    let is_whole = head.len() < HEAD;
    head.retain(|byte| !byte.is_ascii_whitespace());
    let head = without_mark(&head);
    Ok(head.is_empty() && is_whole || head.starts_with(br#"{"baseline":"ocpcheck""#))
}

pub(super) fn read(file: impl Read, entries: &mut Entries) -> io::Result<()> {
    let mut file = BufReader::new(file);
    if file.fill_buf()?.starts_with(BYTE_ORDER_MARK) {
        file.consume(BYTE_ORDER_MARK.len());
    }
    let has_ended = Cell::new(false);
    let settings = ReaderSettings { track_path: false, ..Default::default() };
    let mut json = JsonStreamReader::new_custom(file.chain(EndMark(&has_ended)), settings);
    read_root(&mut json, entries).map_err(|error| placed(error, json.current_position(false), has_ended.get()))?;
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

fn read_root(json: &mut impl JsonReader, entries: &mut Entries) -> Result<(), DeserializerError> {
    if json.peek()? != ValueType::Object {
        return Err(Custom("expected a baseline, as --write-baseline writes it".into()));
    }
    json.begin_object()?;
    let (mut version, mut form) = (0, None);
    let mut missing = vec!["baseline", "version", "documents"];
    while json.has_next()? {
        let name = json.next_name_owned()?;
        match name.as_str() {
            "baseline" if json.next_str()? == "ocpcheck" => {}
            "version" => {
                let written = json.next_number_as_str()?;
                version = written.parse().ok().filter(|version| (1..=VERSION).contains(version)).ok_or_else(|| {
                    Custom(format!(
                        "this release of ocpcheck reads versions 1 to {VERSION}, but it has version {written}"
                    ))
                })?;
            }
            "documents" => form = read_documents(json, entries)?,
            _ => return Err(Custom(format!("this is no baseline: unexpected member {name:?}"))),
        }
        missing.retain(|missing| *missing != name);
    }
    json.end_object()?;
    match (missing.first(), form) {
        (Some(name), _) => Err(Custom(format!("missing field `{name}`"))),
        (_, Some(form)) if form != version => {
            Err(Custom(format!("it has version {version}, but entries of version {form}")))
        }
        _ => Ok(()),
    }
}

/// Takes one document at a time, so that only the compact form of the whole baseline is in memory. Returns the version
/// whose form the entries have, since `version` may come after them.
fn read_documents(json: &mut impl JsonReader, entries: &mut Entries) -> Result<Option<u64>, DeserializerError> {
    // Most causes are those of earlier documents, and need not be parsed again.
    let (mut form, mut parsed) = (None, HashMap::<(String, String, Option<String>), KnownCause>::new());
    let (mut key, mut causes) = (String::new(), Vec::new());
    json.begin_object()?;
    while json.has_next()? {
        json.next_name()?.clone_into(&mut key);
        if entries.at(&key).is_some() {
            return Err(Custom(format!("the document {key:?} comes twice")));
        }
        let stored = match *form.get_or_insert(if json.peek()? == ValueType::Object { 2 } else { 1 }) {
            1 => StoredEntry { run: None, by: By::Path, causes: json.deserialize_next()? },
            _ => json.deserialize_next()?,
        };
        if parsed.len() > REMEMBERED_CAUSES {
            parsed.clear();
        }
        causes.clear();
        for StoredCause { code, pattern, constraint, count } in stored.causes {
            let count = count.as_u64().ok_or_else(|| Custom(format!("invalid value: {count}, expected a count")))?;
            let cause = match parsed.entry((code, pattern, constraint)) {
                hash_map::Entry::Occupied(known) => known.into_mut(),
                hash_map::Entry::Vacant(new) => {
                    let cause = entries.share(parse_cause(new.key()).map_err(Custom)?);
                    new.insert(cause.clone())
                }
            };
            causes.push(cause.with_count(count));
        }
        let entry =
            BaselineEntry { key: &key, follows_run: stored.by == By::Run, run: stored.run.as_deref(), causes: &causes };
        entries.add(entry).map_err(|error| Custom(error.to_string()))?;
    }
    json.end_object()?;
    Ok(form)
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an entry")]
struct StoredEntry {
    run: Option<String>,
    by: By,
    causes: Vec<StoredCause>,
}

/// What an entry finds its document by.
#[derive(Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
enum By {
    Run,
    Path,
}

fn parse_cause((code, pattern, constraint): &(String, String, Option<String>)) -> Result<KnownCause, String> {
    let code = code.parse().map_err(|_| format!("no rule has the code {code:?}"))?;
    let pattern = pattern.parse::<Pattern>().map_err(|error| error.to_string())?.to_string();
    Ok(KnownCause::new(code, &pattern, constraint.as_deref(), 0))
}
