//! Wording that the formats share.

pub use ocpcheck_files::wording::plural;

use ocpcheck::Code;

/// A cause as `--ignore` takes it. Only a CI runner's `##[` in a quoted key still needs an escape.
pub fn cause_name(code: Code, pattern: &str) -> String {
    format!("{code}:{}", pattern.replace("##[", r"##\x5b"))
}

/// The start of a rule's summary, for a list of rules.
pub fn first_sentence(code: Code) -> &'static str {
    code.summary().split_inclusive(". ").next().unwrap_or_default().trim_end()
}

/// A JSON string's text, or any other JSON as it is.
pub fn unquoted(json: &str) -> String {
    serde_json::from_str(json).unwrap_or_else(|_| json.into())
}
