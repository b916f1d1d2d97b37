//! Guesses where one record ends and the next begins, without reading what comes before.
//!
//! A guess is proved when the batch before it, which started at a proved place, ends there with a whole record.

use crate::json::token::skip_space;
use memchr::memmem::{Finder, FinderRev};
use std::ops::Range;

/// A separator has at most this many bytes.
const LONGEST: usize = 64;

/// What the producer writes from a record's closing brace up to the end of the next one's first key, as far as that is
/// always the same: for example `},\n  {"id"`. It seldom stands inside a record.
pub(crate) struct Separator {
    forward: Finder<'static>,
    backward: FinderRev<'static>,
}

/// If a closing brace, a comma and an opening brace start `bytes`, the index after them.
fn between_objects(bytes: &[u8]) -> Option<usize> {
    let comma = skip_space(bytes, 1);
    let opening = skip_space(bytes, comma + 1);
    ([bytes.first()?, bytes.get(comma)?, bytes.get(opening)?] == [&b'}', &b',', &b'{']).then_some(opening + 1)
}

impl Separator {
    /// Learns the separator from what follows each of these records among `bytes`.
    pub fn learn(bytes: &[u8], records: &[Range<usize>]) -> Option<Self> {
        let spelling = |record: &Range<usize>| {
            let rest = &bytes[record.end - 1..];
            let key_end = memchr::memchr_iter(b'"', &rest[..rest.len().min(LONGEST)]).nth(1).map(|quote| quote + 1);
            between_objects(rest).map(|opened| &rest[..key_end.unwrap_or(opened.min(LONGEST))])
        };
        let common = records.iter().filter_map(spelling).reduce(|common, next| {
            &common[..common.iter().zip(next).take_while(|(ours, theirs)| ours == theirs).count()]
        })?;
        Some(Self { forward: Finder::new(common).into_owned(), backward: FinderRev::new(common).into_owned() })
    }

    /// The index after the first closing brace that seems to end a record.
    pub fn first(&self, bytes: &[u8]) -> Option<usize> {
        self.forward.find_iter(bytes).find(|&at| between_objects(&bytes[at..]).is_some()).map(|at| at + 1)
    }

    /// The index after the last closing brace that seems to end a record.
    pub fn last(&self, bytes: &[u8]) -> Option<usize> {
        self.backward.rfind_iter(bytes).find(|&at| between_objects(&bytes[at..]).is_some()).map(|at| at + 1)
    }
}
