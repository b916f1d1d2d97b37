//! Gives a row of JSON Lines its true line, which the worker that read a byte range could not know.

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

/// An object's members, in order. Values stay text, since `ocp` may be any JSON, such as a number too large to parse.
struct Members;

impl<'de> Visitor<'de> for Members {
    type Value = Vec<(&'de str, &'de RawValue)>;

    fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("a row")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

pub(super) fn renumber(row: &str, line: u64) -> serde_json::Result<String> {
    let mut out = String::with_capacity(row.len() + 8);
    for (key, value) in serde_json::Deserializer::from_str(row).deserialize_map(Members)? {
        out.extend([if out.is_empty() { "{\"" } else { ",\"" }, key, "\":"]);
        match (key, value.get()) {
            ("path", name) => out.extend([name.rsplit_once(':').unwrap_or_default().0, ":", &line.to_string(), "\""]),
            (_, text) if key != "ocp" && text.contains("\"line\":") => {
                let mut value = serde_json::from_str(text)?;
                set_lines(&mut value, line);
                out += &value.to_string();
            }
            (_, text) => out += text,
        }
    }
    Ok(out + "}")
}

fn set_lines(value: &mut Value, line: u64) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| set_lines(item, line)),
        Value::Object(members) => members.iter_mut().for_each(|(key, member)| match key.as_str() {
            "line" => *member = line.into(),
            _ => set_lines(member, line),
        }),
        _ => {}
    }
}
