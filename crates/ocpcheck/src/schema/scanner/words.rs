//! The words of one field, found without a loop.

use super::literal::{Ahead, Literal};
use super::short::short_string;
use crate::json::{Parser, Path, Value};
use crate::schema::{Field, Observer, Type, Versions, Violation, Walker};
use fearless_simd::Simd;

const BUCKETS: usize = 64;

/// A perfect hash from the spelling of a word, in its quotes, to what the walker says of it.
pub(super) struct Words {
    multiplier: u64,
    buckets: [Word; BUCKETS],
}

#[derive(Clone, Copy)]
struct Word {
    spelling: Literal<1>,
    /// The versions in which the walker finds fault with the word.
    faulty: Versions,
}

struct Faulty(Versions);

impl Observer for Faulty {
    fn violation(&mut self, versions: Versions, _: &Type, _: &Path<'_>, _: Option<Value<'_>>, _: Violation<'_>) {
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

/// Mixes a spelling's length with its first four bytes, and with the four before its closing quote.
#[inline(always)]
fn bucket(spelling: &Ahead, length: usize, multiplier: u64) -> usize {
    let four = |at: usize| spelling[at..].first_chunk().map_or(0, |&bytes| u64::from(u32::from_le_bytes(bytes)));
    let mixed = (four(0) << 32 | four(length.wrapping_sub(5) % 32)).wrapping_add(length as u64);
    (mixed.wrapping_mul(multiplier) >> (64 - BUCKETS.ilog2())) as usize
}

impl Words {
    pub fn new(field: &Field, parser: &mut Parser) -> Self {
        let mut words = of(&field.of);
        words.sort_unstable();
        words.dedup();
        let judged = words.iter().map(|word| {
            let (quoted, mut padded, mut faulty) =
                (format!("\"{word}\""), [0; size_of::<Ahead>()], Faulty(Versions::NONE));
            padded[..quoted.len()].copy_from_slice(quoted.as_bytes());
            let mut walker = Walker::new(&mut faulty, field.of, field.versions);
            parser.parse(quoted.as_bytes(), |word| walker.check(&field.of, word, &Path::Root)).expect("it is JSON");
            (padded, quoted.len(), faulty.0)
        });
        let judged: Vec<_> = judged.collect();
        let is_perfect = |&multiplier: &u64| {
            let taken =
                judged.iter().fold(0u64, |taken, (word, length, _)| taken | 1 << bucket(word, *length, multiplier));
            taken.count_ones() as usize == judged.len()
        };
        let mut multipliers = (1..10_000u64).map(|of| of.wrapping_mul(0x9E37_79B9_7F4A_7C15) | 1);
        let multiplier = multipliers.find(is_perfect).expect("the words differ in their lengths or their ends");
        let mut buckets = [Word { spelling: Literal::NEVER, faulty: Versions::ALL }; BUCKETS];
        for (word, length, faulty) in &judged {
            let bucket = &mut buckets[bucket(word, *length, multiplier)];
            bucket.spelling.learn(word, *length);
            bucket.faulty = *faulty;
        }
        Self { multiplier, buckets }
    }

    /// The length of a word with which none of the `versions` finds fault.
    #[inline(always)]
    pub fn accept<S: Simd>(&self, simd: S, ahead: &Ahead, versions: Versions) -> Option<u32> {
        let length = short_string(simd, ahead)?;
        let word = &self.buckets[bucket(ahead, length as usize, self.multiplier)];
        (word.spelling.starts(simd, ahead) && (word.faulty & versions).is_empty()).then_some(length)
    }
}
