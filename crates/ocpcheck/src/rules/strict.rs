//! The precautions of strict mode that apply to any value.

use super::Check;
use super::rule::Rule;
use crate::finding::{Bucket, Code, Condition};
use crate::json::Path;
use crate::limits::METADATA;
use crate::schema::Version::V0_1;
use crate::schema::{Versions, shown_id};

/// Makes the example of X004 without spelling out 500 characters.
macro_rules! tenfold {
    ($text:expr) => {
        concat!($text, $text, $text, $text, $text, $text, $text, $text, $text, $text)
    };
}

pub(super) static X004: Rule = Rule {
    since: V0_1,
    summary: "Under the privacy profile `metadata_only`, a string that the schema does not cap has at most 500 characters. \
              A longer one may be a prompt or a transcript.",
    mend: "Store the text elsewhere and record a reference to it, or declare the profile `full`.",
    example: &[concat!(
        r#""ext": {"com.example.prompt": "«"#,
        tenfold!("You are a careful engineer. Read the issue and fix it. "),
        r#"|prompts/17.txt»"}"#
    )],
};

pub(super) static X006: Rule = Rule {
    since: V0_1,
    summary: "No object has a key twice. ocpcheck takes the last value, but other readers may take the first.",
    mend: "Keep one of the two members.",
    example: &[r#""nodes": [{"id": "build", «"kind": "plan", |»"kind": "impl"}]"#],
};

fn long_text(uncapped: Versions) -> Bucket {
    Code::X004.when(Condition::METADATA_ONLY & Condition::ruled_by(uncapped))
}

/// Whether a long string may draw a finding in this document.
pub(super) fn checks_long_text(check: &Check<'_>) -> bool {
    check.admits(long_text(Versions::ALL))
}

/// Reports a long string without showing it: it may be what the profile promises to leave out.
pub(super) fn report_long_text(uncapped: Versions, path: &Path<'_>, check: &mut Check<'_>) {
    let message = format_args!("expected at most {METADATA} characters under 'metadata_only', found more");
    check.report_in(long_text(uncapped), path, message);
}

pub(super) fn report_repeated_key(key: &[u8], path: &Path<'_>, check: &mut Check<'_>) {
    check.report(Code::X006, path, format_args!("the object has the key {} more than once", shown_id(key)));
}
