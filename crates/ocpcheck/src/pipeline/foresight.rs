//! What the bytes of a small document show of its version before they are read. Sorted keys put `ocp` after the lists,
//! and wording the findings that only other versions would have is much of checking such a document.

use crate::finding::Condition;
use crate::json::token::skip_space;
use crate::lazy::Lazy;
use crate::schema::{Version, Versions};
use memchr::memmem::Finder;

const KEY: &[u8] = br#""ocp""#;

/// The cases that are open for a document of these bytes, however it nests and wherever it is cut.
pub(super) fn cases(json: &[u8]) -> Condition {
    // The one `ocp` may stand inside another member, and the document then has none.
    let missing = Condition::unknown(Version::V0_1);
    only_version(json).map_or(Condition::ALWAYS, |version| Condition::declared(Versions::only(version)) | missing)
}

/// The value of `ocp`, if no other bytes can spell that key.
fn only_version(json: &[u8]) -> Option<Version> {
    static FINDERS: Lazy<[Finder<'_>; 2]> = Lazy::new(|| [KEY, br"\u00"].map(Finder::new));
    let [key, escape] = &*FINDERS;
    // From its closing quote, which another could share.
    let after = &json[key.find(json)? + KEY.len() - 1..];
    let may_be_letter = |at: usize| matches!(json.get(at + escape.needle().len()), Some(b'6' | b'7'));
    // Most documents have no backslash, which is quicker to learn.
    if key.find(after).is_some() || memchr::memchr(b'\\', json).is_some() && escape.find_iter(json).any(may_be_letter) {
        return None;
    }
    let value = after[skip_space(after, 1)..].strip_prefix(b":")?;
    let text = value[skip_space(value, 0)..].strip_prefix(b"\"")?;
    Version::named(&text[..memchr::memchr(b'"', text)?])
}
