//! Wording that the formats share.

use ocpcheck::Code;

/// A cause as `--ignore` takes it. Only a CI runner's `##[` in a quoted key still needs an escape.
pub fn cause_name(code: Code, pattern: &str) -> String {
    format!("{code}:{}", pattern.replace("##[", r"##\x5b"))
}

pub fn plural(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
