//! The findings of the schema walk: departures from the schema, the keys of every `ext`, and the precautions of strict
//! mode that apply to any value.

use super::Check;
use super::rule::Rule;
use crate::finding::{Breach, Bucket, Code, Condition, Constraint};
use crate::json::Path;
use crate::limits::METADATA;
use crate::schema::Version::{V0_1, V0_2, V0_3};
use crate::schema::{Departure, Observer, Versions, Violation, shown_id};

pub(super) static E010: Rule = Rule {
    since: V0_1,
    summary: "The document fits the JSON Schema of its version: required members, types, lengths and closed lists of words.",
    mend: "Change the value at the path to what the message expects, or add the member that it names.",
    example: &[r#""nodes": [{"id": «7|"7"», "kind": "impl"}]"#],
};

pub(super) static E011: Rule = Rule {
    since: V0_1,
    summary: "The checker could load the schema. ocpcheck has the schemas built in, so it never reports this.",
    mend: "If another checker reports it, reinstall that checker. The document is not at fault.",
    example: &[],
};

pub(super) static W001: Rule = Rule {
    since: V0_1,
    summary: "The checker skipped the schema for want of a library. ocpcheck needs none, so it never reports this.",
    mend: "If another checker reports it, install its JSON Schema library. The document is not at fault.",
    example: &[],
};

pub(super) static W200: Rule = Rule {
    since: V0_2,
    summary: "A word in an open vocabulary, such as `node.kind` or `event.type`, is one of the recommended ones.",
    mend: "Correct the word if it is a typo. A word of your own is valid, and the warning can then be ignored.",
    example: &[r#""nodes": [{"id": "build", "kind": "«imlp|impl»"}]"#],
};

pub(super) static X003: Rule = Rule {
    since: V0_1,
    summary: "A timestamp names a date and a time that exist. The schema checks only its shape.",
    mend: "Write the time with a date library. A leap second or hour 24 belongs to the next minute or day.",
    example: &[r#""run": {"id": "r1", "started_at": "2026-02-«30|28»T09:00:00Z"}"#],
};

impl Observer for Check<'_> {
    fn departure(&mut self, departure: &Departure<'_>) {
        let Departure { violation, versions, path, .. } = *departure;
        let error = |constraint| Breach { bucket: Code::E010.when(Condition::declared(versions)), constraint, path };
        let breach = match violation {
            Violation::NotRecommended(_) => Code::W200.when(Condition::ruled_by(versions)).at(path),
            Violation::Unreal => Code::X003.when(Condition::ruled_by(versions)).at(path),
            Violation::Required(name) => error(Constraint::Required(name)),
            _ => error(Constraint::Keyword(violation.into())),
        };
        self.report_breach(breach, format_args!("{departure}"));
    }

    fn extension(&mut self, key: &[u8], path: &Path<'_>) {
        if let Some((prefix, code, successor)) = retired(key) {
            let message = format_args!("{} has the retired prefix '{prefix}'; expected {successor}", shown_id(key));
            self.report(*code, path, message);
        }
    }

    #[inline]
    fn is_strict(&self) -> bool {
        self.options.strict
    }

    fn repeated_key(&mut self, key: &[u8], path: &Path<'_>) {
        self.report(Code::X006, path, format_args!("the object has the key {} more than once", shown_id(key)));
    }

    /// The string is not shown: it may be what the profile promises to leave out.
    fn long_text(&mut self, uncapped: Versions, path: &Path<'_>) {
        let message = format_args!("expected at most {METADATA} characters under 'metadata_only', found more");
        self.report_in(long_text(uncapped), path, message);
    }
}

pub(super) static E181: Rule = Rule {
    since: V0_1,
    summary: "No `ext` key starts with the retired prefixes `dagr.` or `ocp.`.",
    mend: "For `dagr.` write `dev.loopmath.`, or `dev.dagr.` before 0.3. For `ocp.` write `io.orchestrationcontextprotocol.`.",
    example: &[r#""ext": {"«ocp|io.orchestrationcontextprotocol».note": 1}"#],
};

pub(super) static W182: Rule = Rule {
    since: V0_3,
    summary: "No `ext` key starts with `dev.dagr.`, which was loopmath's prefix before 0.3.",
    mend: "Write `dev.loopmath.` instead.",
    example: &[r#""ext": {"dev.«dagr|loopmath».note": 1}"#],
};

/// Each retired prefix of a key, with its code and its successor.
const RETIRED: [(&str, Code, &str); 3] = [
    ("dagr.", Code::E181, "'dev.loopmath.', or 'dev.dagr.' before 0.3"),
    ("ocp.", Code::E181, "'io.orchestrationcontextprotocol.'"),
    ("dev.dagr.", Code::W182, "'dev.loopmath.'"),
];

#[inline(always)]
pub(super) fn retired(key: &[u8]) -> Option<&'static (&'static str, Code, &'static str)> {
    RETIRED.iter().find(|(prefix, ..)| key.starts_with(prefix.as_bytes()))
}

/// A function that tells whether a key of an `ext` may draw a finding in this document.
pub(super) fn suspect_ext_keys(check: &Check<'_>) -> fn(&[u8]) -> bool {
    match check.admits(Code::W182.bucket()) {
        true => |key| retired(key).is_some(),
        false => |key| retired(key).is_some_and(|&(_, code, _)| code != Code::W182),
    }
}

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
