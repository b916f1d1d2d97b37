//! The stored form: JSON with a line for each cause, so that a change is a small diff.

use super::counts::{Counts, Kind};
use crate::hint::{BYTE_ORDER_MARK, HEAD};
use ocpcheck::Pattern;
use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, Visitor};
use serde_json::json;
use std::fmt;
use std::io::{self, BufRead, BufReader, Read, Write};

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
    let mut json = serde_json::Deserializer::from_reader(file);
    json.deserialize_map(Root(counts))?;
    Ok(json.end()?)
}

struct Root<'c>(&'c mut Counts);

impl<'de> Visitor<'de> for Root<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a baseline, as --write-baseline writes it")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        let mut missing = vec!["baseline", "version", "documents"];
        while let Some(name) = members.next_key::<String>()? {
            match name.as_str() {
                "baseline" if members.next_value::<String>()? == "ocpcheck" => {}
                "version" => match members.next_value()? {
                    VERSION => {}
                    other => {
                        let known = format_args!("this release of ocpcheck reads version {VERSION}");
                        return Err(de::Error::custom(format_args!("{known}, but it has version {other}")));
                    }
                },
                "documents" => members.next_value_seed(Documents(self.0))?,
                _ => return Err(de::Error::custom(format_args!("this is no baseline: unexpected member {name:?}"))),
            }
            missing.retain(|missing| *missing != name);
        }
        missing.first().map_or(Ok(()), |name| Err(de::Error::missing_field(name)))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a cause")]
struct Entry {
    code: String,
    pattern: String,
    constraint: Option<String>,
    count: u64,
}

impl Entry {
    fn parse(self) -> Result<(Kind, u64), String> {
        let code = self.code.parse().map_err(|_| format!("no rule has the code {:?}", self.code))?;
        let pattern = self.pattern.parse::<Pattern>().map_err(|error| error.to_string())?.to_string();
        Ok((Kind { code, pattern, constraint: self.constraint }, self.count))
    }
}

/// Takes one document at a time, so that only the compact form of the whole is in memory.
struct Documents<'c>(&'c mut Counts);

impl<'de> DeserializeSeed<'de> for Documents<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Documents<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object with the causes of each document")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut documents: A) -> Result<(), A::Error> {
        while let Some(key) = documents.next_key::<String>()? {
            if self.0.has(&key) {
                return Err(de::Error::custom(format_args!("the document {key:?} comes twice")));
            }
            let entries = documents.next_value::<Vec<Entry>>()?.into_iter().map(Entry::parse);
            let causes = entries.collect::<Result<Vec<_>, _>>().map_err(de::Error::custom)?;
            self.0.add(&key, causes).map_err(de::Error::custom)?;
        }
        Ok(())
    }
}
