//! "Did you mean": the id or the recommended word of which a wrong one looks like a typo.

use crate::limits::KIB;
use crate::schema::shown_id;
use std::fmt;

/// Each message searches all ids, so among more than these, or more bytes of them, none is suggested.
const MOST_IDS: usize = 10_000;
const MOST_BYTES: usize = 256 * KIB;
/// A longer id is not typed by hand.
const LONGEST: usize = 80;

/// The recommended word of which `typed` looks like a typo.
pub(super) fn nearest_word(typed: &[u8], words: &[&'static str]) -> Option<&'static str> {
    let typed = str::from_utf8(typed).ok().filter(|typed| typed.len() <= 64)?.to_lowercase();
    let is_near = |distance, word: &str| distance <= word.len().div_ceil(4);
    // The lengths alone rule out most words.
    let length = typed.chars().count();
    let similar = words.iter().copied().filter(|word| is_near(length.abs_diff(word.len()), word));
    let distances = similar.map(|word| (strsim::osa_distance(&typed, word), word));
    distances.filter(|&(distance, word)| is_near(distance, word)).min().map(|(_, word)| word)
}

/// The ids that a dangling reference may have meant. No suggestion depends on their order.
#[derive(Default)]
pub(crate) struct KnownIds(Vec<(Letters, Box<[u8]>)>);

impl KnownIds {
    /// Keeps all of so many distinct `ids`, or none if they are too many.
    pub fn of((count, ids): (usize, impl Iterator<Item = impl AsRef<[u8]>>)) -> Self {
        let (mut kept, mut bytes) = (Vec::new(), 0);
        for id in ids.take(if count <= MOST_IDS { count } else { 0 }).filter(|id| id.as_ref().len() <= LONGEST) {
            bytes += id.as_ref().len();
            if bytes > MOST_BYTES {
                return Self::default();
            }
            kept.push((Letters::of(id.as_ref()), id.as_ref().into()));
        }
        Self(kept)
    }

    /// The one id that is nearest to `typed`. Where several are as near, as among numbered ids, any would be a guess.
    fn nearest(&self, typed: &[u8]) -> Option<&[u8]> {
        let letters = Letters::of(typed);
        // One edit turns a very short id into any other.
        for edits in 0..=(typed.len() / 3).min(2) {
            let similar = self.0.iter().filter(|(its, _)| its.are_near(letters));
            let mut near = similar.map(|(_, id)| &**id).filter(|id| is_within(edits, typed, id));
            if let Some(id) = near.next() {
                return near.next().is_none().then_some(id);
            }
        }
        None
    }

    /// The message for a reference to a `noun` that does not exist.
    pub fn no_such(&self, noun: impl fmt::Display, typed: &[u8], out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "no {noun} has the id {}", shown_id(typed))?;
        self.nearest(typed).map_or(Ok(()), |id| write!(out, "; did you mean {}?", shown_id(id)))
    }
}

/// The bytes that an id has, as a set of 64, which rules out most ids in a few instructions.
#[derive(Clone, Copy)]
struct Letters(u64);

impl Letters {
    fn of(id: &[u8]) -> Self {
        Self(id.iter().fold(0, |set, byte| set | 1 << (byte.to_ascii_uppercase() % 64)))
    }

    /// Whether each set has at most two bytes that the other lacks.
    fn are_near(self, other: Self) -> bool {
        let less_one = |set: u64| set & set.wrapping_sub(1);
        less_one(less_one(self.0 & !other.0)) | less_one(less_one(other.0 & !self.0)) == 0
    }
}

/// Whether so many edits make two ids equal but for letter case. An edit adds, drops or changes a byte, or swaps two.
///
/// strsim fills a whole table on the heap for each pair, which is too slow for thousands of ids in each message.
fn is_within(edits: usize, left: &[u8], right: &[u8]) -> bool {
    if left.len().abs_diff(right.len()) > edits {
        return false;
    }
    let common = left.iter().zip(right).take_while(|(left, right)| left.eq_ignore_ascii_case(right)).count();
    let (left, right) = (&left[common..], &right[common..]);
    let is_swap = matches!((left, right), ([a, b, ..], [c, d, ..]) if [*a, *b].eq_ignore_ascii_case(&[*d, *c]));
    let mut skips = [(1, 1), (1, 0), (0, 1)].into_iter().chain(is_swap.then_some((2, 2)));
    left.is_empty()
        || right.is_empty()
        || edits > 0 && skips.any(|(a, b)| is_within(edits - 1, &left[a..], &right[b..]))
}
