//! The values that a type accepts in every version, in a form that is quick to test. Derived at compile time.

use super::Type;
use super::shape::Words;
use crate::json::{Value, text};

#[derive(Clone, Copy)]
pub(super) struct Sure {
    /// Of a string, in bytes.
    lengths: (usize, usize),
    words: Words,
    /// Of an integer.
    least: u64,
}

impl Sure {
    const NOTHING: Self = Self { lengths: (usize::MAX, 0), words: &[], least: u64::MAX };

    pub const fn of(of: &Type) -> Self {
        match *of {
            Type::Text { min, max } => Self { lengths: (min, max), ..Self::NOTHING },
            Type::Enum(words) | Type::Vocabulary { recommended: words, .. } => Self { words, ..Self::NOTHING },
            Type::Integer { min } => Self { least: min, ..Self::NOTHING },
            Type::Nullable(inner) => Self::of(inner),
            Type::ByVersion(variants @ [(_, first), ..]) => {
                let (words, mut count) = (Self::of(first).words, 0);
                while count < words.len() && all_accept(variants, words[count].as_bytes()) {
                    count += 1;
                }
                Self { words: words.split_at(count).0, ..Self::NOTHING }
            }
            _ => Self::NOTHING,
        }
    }

    /// False means only that the walk must look.
    #[inline(always)]
    pub fn accepts(&self, value: Value<'_>) -> bool {
        match value.plain_text() {
            Some(text) => self.has_length(text) || self.words.iter().any(|word| text::same(word.as_bytes(), text)),
            None => value.unsigned().is_some_and(|integer| integer >= self.least && integer < u64::MAX),
        }
    }

    #[inline(always)]
    const fn has_length(&self, text: &[u8]) -> bool {
        self.lengths.0 <= text.len() && text.len() <= self.lengths.1
    }
}

const fn all_accept<T>(mut variants: &[(T, Type)], word: &[u8]) -> bool {
    while let [(_, variant), rest @ ..] = variants {
        let (sure, mut index) = (Sure::of(variant), 0);
        while index < sure.words.len() && !sure.words[index].as_bytes().eq_ignore_ascii_case(word) {
            index += 1;
        }
        if index == sure.words.len() && !sure.has_length(word) {
            return false;
        }
        variants = rest;
    }
    true
}
