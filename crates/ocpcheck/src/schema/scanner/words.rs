//! The words of one field, found without a loop.

use super::literal::{Ahead, Literal, ahead};
use crate::json::{Parser, Path, Value};
use crate::schema::{Field, Observer, Type, Versions, Violation, Walker};

const BUCKETS: usize = 64;

/// A perfect hash from the spelling of a word, in its quotes, to what the walker says of it.
pub(super) struct Words {
    multiplier: u64,
    buckets: [Word; BUCKETS],
}

#[derive(Clone, Copy)]
struct Word {
    spelling: Literal,
    /// The versions in which the walker finds fault with it.
    faulty: Versions,
}

struct Faulty(Versions);

impl Observer for Faulty {
    fn violation(&mut self, versions: Versions, _: &Path<'_>, _: Option<Value<'_>>, _: Violation<'_>) {
        self.0 = self.0 | versions;
    }
}

/// Every word that some version has for a type.
pub(super) fn of(of: &Type) -> Vec<&'static str> {
    match of {
        Type::Enum(words) | Type::Vocabulary { recommended: words, .. } => words.to_vec(),
        Type::Nullable(_) | Type::ByVersion(_) => of.parts().into_iter().flat_map(self::of).collect(),
        _ => Vec::new(),
    }
}

/// Mixes a spelling's length with its last 8 bytes, or all of a shorter one.
#[inline(always)]
fn bucket(spelling: &Ahead, length: usize, multiplier: u64) -> Option<usize> {
    let tail = u64::from_le_bytes(*spelling.get(length.saturating_sub(8)..)?.first_chunk()?);
    let mixed = (tail << (8 * 8usize.saturating_sub(length))).wrapping_add(length as u64).wrapping_mul(multiplier);
    Some((mixed >> (64 - BUCKETS.ilog2())) as usize)
}

impl Words {
    pub fn new(field: &Field, parser: &mut Parser) -> Self {
        let mut words = of(&field.of);
        words.sort_unstable();
        words.dedup();
        let judged = words.iter().map(|word| {
            let (quoted, mut padded, mut faulty) = (format!("\"{word}\""), Ahead::default(), Faulty(Versions::NONE));
            padded[..quoted.len()].copy_from_slice(quoted.as_bytes());
            let mut walker = Walker::new(&mut faulty, field.of, field.versions);
            parser.parse(quoted.as_bytes(), |word| walker.check(&field.of, word, &Path::Root)).expect("it is JSON");
            (padded, quoted.len(), faulty.0)
        });
        let judged: Vec<_> = judged.collect();
        let bucket = |spelling, length, multiplier| bucket(spelling, length, multiplier).expect("it was padded");
        let is_perfect = |&multiplier: &u64| {
            let taken =
                judged.iter().fold(0u64, |taken, (word, length, _)| taken | 1 << bucket(word, *length, multiplier));
            taken.count_ones() as usize == judged.len()
        };
        let mut multipliers = (1..10_000u64).map(|step| step.wrapping_mul(0x9E37_79B9_7F4A_7C15) | 1);
        let multiplier = multipliers.find(is_perfect).expect("the words differ in their lengths or their ends");
        let mut buckets = [Word { spelling: Literal::NEVER, faulty: Versions::ALL }; BUCKETS];
        for (word, length, faulty) in &judged {
            let spelling = Literal::new(word, *length).expect("it was padded");
            buckets[bucket(word, *length, multiplier)] = Word { spelling, faulty: *faulty };
        }
        Self { multiplier, buckets }
    }

    /// Whether the string `bytes[start..end]` is a word with which none of the `versions` finds fault.
    #[inline(always)]
    pub fn accept(&self, bytes: &[u8], start: usize, end: usize, versions: Versions) -> bool {
        let Some(spelling) = ahead(bytes, start) else { return false };
        let Some(bucket) = bucket(spelling, end - start, self.multiplier) else { return false };
        let word = &self.buckets[bucket];
        word.spelling.starts(spelling) & (word.faulty & versions).is_empty()
    }
}
