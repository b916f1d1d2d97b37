//! The precautions of strict mode that apply to any value.

use super::Check;
use super::rule::Rule;
use crate::finding::{Code, Condition};
use crate::halt::Result;
use crate::json::{Kind, Path, Stream, Value, text};
use crate::schema::Version::V0_1;
use crate::schema::{Type, Version, Versions};
use hashbrown::HashSet;

/// The longest string that passes for metadata, in code points.
const METADATA: usize = 500;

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

/// `root` describes the value at which `path` starts.
pub(super) fn check(root: &Type, value: Value<'_>, path: &Path<'_>, check: &mut Check<'_>) {
    match value.kind() {
        Kind::Text(text) if text.len() > METADATA && text::length(text) > METADATA => {
            let is_capped = |version| check.described.contains(version) && root.caps(path, version);
            report_long(Version::ALL.into_iter().filter(|&version| !is_capped(version)).collect(), path, check);
        }
        Kind::Array(_) => {
            for (index, item) in value.items().enumerate() {
                self::check(root, item, &path.index(index), check);
            }
        }
        Kind::Object(written) => {
            let members = value.members();
            if members.len() < written {
                let is_last = |key, member: Value<'_>| {
                    members
                        .binary_search_by_key(&key, |&(key, _)| key)
                        .is_ok_and(|at| members[at].1.index() == member.index())
                };
                for (key, _) in value.written_members().filter(|&(key, member)| !is_last(key, member)) {
                    report_repeated(key, &path.key(key), check);
                }
            }
            for (key, member) in members {
                self::check(root, member, &path.key(key), check);
            }
        }
        _ => {}
    }
}

fn report_long(versions: Versions, path: &Path<'_>, check: &mut Check<'_>) {
    let bucket = Code::X004.when(Condition::METADATA_ONLY & Condition::ruled_by(versions));
    // The text itself is not shown: it may be what the profile promises to leave out.
    check.report_in(
        bucket,
        path,
        format_args!("expected at most {METADATA} characters under 'metadata_only', found more"),
    );
}

fn report_repeated(key: &[u8], path: &Path<'_>, check: &mut Check<'_>) {
    check.report(Code::X006, path, format_args!("the object has the key {} more than once", text::quoted(key)));
}

pub(super) fn streamed_text(stream: &mut Stream<'_, '_>, path: &Path<'_>, check: &mut Check<'_>) -> Result<()> {
    if stream.is_longer_than(METADATA)? {
        report_long(Versions::ALL, path, check);
    }
    check.proceed()
}

/// The keys so far of an object that is streamed.
#[derive(Default)]
pub(crate) struct StreamedKeys {
    keys: HashSet<Box<[u8]>>,
    pub bytes: usize,
}

impl StreamedKeys {
    /// Returns the bytes that remembering the key takes.
    pub fn insert(&mut self, key: &[u8], path: &Path<'_>, check: &mut Check<'_>) -> usize {
        if !check.options.strict || !check.admits(Code::X006.bucket()) {
            return 0;
        }
        if !self.keys.insert(key.into()) {
            report_repeated(key, path, check);
            return 0;
        }
        // The allocation, and a slot in a table that is growing.
        let bytes = key.len() + 96;
        self.bytes += bytes;
        bytes
    }
}
