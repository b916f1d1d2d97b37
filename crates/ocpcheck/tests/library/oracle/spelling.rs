//! Writes a value as JSON with some key order, white space and escaping.

use super::Choices;
use serde_json::Value;
use std::fmt::Write;

pub fn spell(value: &Value, choices: &mut Choices<'_>) -> Vec<u8> {
    let mut out = String::new();
    write(value, choices, &mut out);
    out.into_bytes()
}

fn write(value: &Value, choices: &mut Choices<'_>, out: &mut String) {
    let space = choices.pick(&["", "", "", " ", "\n", "\r\n\t"]);
    *out += space;
    match value {
        Value::String(text) => string(text, choices, out),
        Value::Array(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                *out += if index == 0 { "" } else { "," };
                write(item, choices, out);
            }
            *out += &format!("{space}]");
        }
        Value::Object(members) => {
            let mut members: Vec<_> = members.iter().collect();
            out.push('{');
            while !members.is_empty() {
                let (key, member) = members.remove(choices.below(members.len()));
                *out += space;
                string(key, choices, out);
                *out += &format!("{space}:");
                write(member, choices, out);
                *out += if members.is_empty() { "" } else { "," };
            }
            out.push('}');
        }
        scalar => *out += &scalar.to_string(),
    }
    *out += space;
}

fn string(text: &str, choices: &mut Choices<'_>, out: &mut String) {
    if !choices.one_in(8) {
        return *out += &Value::from(text).to_string();
    }
    out.push('"');
    text.encode_utf16().for_each(|unit| write!(out, "\\u{unit:04X}").unwrap());
    out.push('"');
}
