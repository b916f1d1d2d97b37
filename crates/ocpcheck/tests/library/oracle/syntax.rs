//! serde_json and struson as the judges of syntax. Where serde_json only skips values it takes lone surrogates, huge
//! numbers and any depth. struson can be told to take the last two.

use super::Outcome;
use ocpcheck::{Code, Reason};
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;
use struson::reader::{JsonReader, JsonStreamReader, ReaderError, ReaderSettings, SyntaxErrorKind};

const MEMBERS: [&str; 11] =
    ["ocp", "producer", "privacy", "run", "groups", "nodes", "edges", "attempts", "artifacts", "events", "ext"];

pub fn compare(json: &[u8], outcome: &Outcome) {
    let shown = String::from_utf8_lossy(json);
    // The first listed difference: a byte order mark is skipped.
    let text = str::from_utf8(json).ok().map(|text| text.strip_prefix('\u{FEFF}').unwrap_or(text));
    let text = text.filter(|text| serde_json::from_str::<IgnoredAny>(text).is_ok());
    if let Some(is_json) = struson_accepts(json.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(json)) {
        assert_eq!(text.is_some(), is_json, "the judges differ on {shown}");
    }
    match outcome.reason {
        None => {}
        // The second: nesting past 1,024 is refused.
        Some(Reason::Limit) => return assert!(json.iter().filter(|byte| b"[{".contains(byte)).count() > 1024),
        Some(_) => panic!("{outcome:?} for {shown}"),
    }
    // The third: one of OCP's top-level members may not come twice.
    let is_accepted = text.is_some_and(|text| !repeats_a_member(text));
    let is_refused = outcome.counts.iter().any(|&(code, _)| code == Code::E001);
    assert_eq!(is_refused, !is_accepted, "{outcome:?} for {shown}");

    for finding in &outcome.findings {
        let before = &json[..finding.position.offset as usize];
        let mut lines = before.split(|&byte| byte == b'\n');
        let (column, line) = (1 + lines.next_back().unwrap().len() as u64, 1 + lines.count() as u64);
        assert_eq!((finding.position.line, finding.position.column), (line, column), "{finding:?} for {shown}");
        assert!(!finding.path.contains(char::is_control) && !finding.message.contains(char::is_control));
    }
}

/// `None` at a lone surrogate, which JSON's grammar allows and struson does not read past.
fn struson_accepts(json: &[u8]) -> Option<bool> {
    let settings = ReaderSettings { max_nesting_depth: None, restrict_number_values: false, ..Default::default() };
    let mut reader = JsonStreamReader::new_custom(json, settings);
    match reader.skip_value().and_then(|()| reader.consume_trailing_whitespace()) {
        Err(ReaderError::SyntaxError(error)) if error.kind == SyntaxErrorKind::UnpairedSurrogatePairEscapeSequence => {
            None
        }
        result => Some(result.is_ok()),
    }
}

fn repeats_a_member(text: &str) -> bool {
    let keys = serde_json::Deserializer::from_str(text).deserialize_map(Keys).unwrap_or_default();
    MEMBERS.iter().any(|member| keys.iter().filter(|key| key == member).count() > 1)
}

/// The keys of an object, less those with a lone surrogate.
struct Keys;

impl<'de> Visitor<'de> for Keys {
    type Value = Vec<String>;

    fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Vec<String>, A::Error> {
        let mut keys = Vec::new();
        while let Some((key, IgnoredAny)) = map.next_entry::<&RawValue, IgnoredAny>()? {
            keys.extend(serde_json::from_str::<String>(key.get()));
        }
        Ok(keys)
    }
}
